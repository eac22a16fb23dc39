//! The scorer of a class model: that of any look-up, with sums over the vocabulary taken class by class.

use std::sync::Arc;

use super::ClassModel;
use super::members::BETWEEN;
use crate::base::Result;
use crate::lm::backoff::Backoff;
use crate::lm::expectation::Expectations;
use crate::lm::{Context, LookupScorer, Model, Rows, Scorer, StateId, Vector, check_batch};
use crate::text::Token;

pub struct ClassScorer<L: Backoff + Model> {
    model: Arc<ClassModel<L>>,
    steps: LookupScorer<ClassModel<L>>,
    expectations: Expectations<L::State>,
    /// The id of the factors that were given last, and their mean over the first words of each class.
    factors: Option<(u64, Arc<Vector>)>,
}

impl<L: Backoff + Model> ClassScorer<L> {
    pub fn new(model: Arc<ClassModel<L>>) -> Self {
        Self { steps: LookupScorer::new(Arc::clone(&model)), model, expectations: Default::default(), factors: None }
    }
}

impl<L: Backoff + Model> Scorer for ClassScorer<L> {
    fn start(&mut self, context: &Context<'_>) -> Result<StateId> {
        self.steps.start(context)
    }

    fn score(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32]) -> Result<()> {
        self.steps.score(from, tokens, out)
    }

    fn advance(&mut self, from: &[StateId], tokens: &[Token], next: &mut [StateId]) -> Result<()> {
        self.steps.advance(from, tokens, next)
    }

    fn step(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32], next: &mut [StateId]) -> Result<()> {
        self.steps.step(from, tokens, out, next)
    }

    fn finish(&mut self, from: &[StateId], out: &mut [f32]) -> Result<()> {
        self.steps.finish(from, out)
    }

    fn add_rows(&mut self, from: &[StateId], weight: f32, rows: &mut Rows) -> Result<()> {
        self.steps.add_rows(from, weight, rows)
    }

    fn expect(&mut self, from: &[StateId], factors: &Vector, out: &mut [f64]) -> Result<()> {
        let ClassModel { history, tables, excesses, .. } = &*self.model;
        check_batch(from.len(), &[out.len()], &[], 0)?;
        check_batch(tables.words.len(), &[factors.values().len()], &[], 0)?;
        self.factors.take_if(|(id, _)| *id != factors.id());
        let (_, by_class) = self.factors.get_or_insert_with(|| {
            let mut means = vec![0.0; history.info().vocabulary().len()];
            for (word, factor) in (0..).zip(factors.values()) {
                for branch in tables.openings(word) {
                    means
                        .get_mut(branch.label as usize)
                        .into_iter()
                        .for_each(|mean| *mean += branch.score.exp() * factor);
                }
            }
            (factors.id(), Vector::dense(means))
        });
        for (&id, out) in from.iter().zip(out) {
            *out = 0.0;
            for reading in self.steps.state(id)?.readings() {
                let onward = tables.continuations(reading.node).iter();
                let onward = onward.map(|by| by.score.exp() * factors.values().get(by.label as usize).unwrap_or(&0.0));
                let sum = match reading.node {
                    BETWEEN => self.expectations.of(&**history, excesses, reading.classes, by_class),
                    _ => onward.map(f64::from).sum(),
                };
                *out += reading.weight() * sum;
            }
        }
        Ok(())
    }

    fn retain(&mut self, live: &[StateId]) -> Result<()> {
        self.steps.retain(live)
    }
}
