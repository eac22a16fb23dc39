//! The [`Scorer`] of an n-gram model: prefetched batches, and rows as sums of shared parts.

use std::sync::Arc;

use foldhash::HashMap;

use super::{END, NgramModel, State};
use crate::base::Result;
use crate::lm::backoff::Backoff;
use crate::lm::expectation::Expectations;
use crate::lm::{Context, Entry, Lookup, Model, Rows, Scorer, StateId, StateTable, Vector, check_batch};
use crate::text::Token;

/// The steps looked up at once: enough to hide the start of the prefetching, and few enough to stay in the cache.
const BATCH: usize = 256;
/// A context with this many successors gets a [`Vector`], which a device keeps, instead of entries in each row.
const VECTOR_LEN: usize = 32;
/// About the most bytes of corrections that one scorer keeps.
const CACHE_SIZE: usize = 64 << 20;

/// How a context's row differs from its back-off plus the row of the next shorter context.
enum Correction {
    Few(Box<[Entry]>),
    Many(Arc<Vector>),
    /// No finite difference does it: the context allows a token that backing off would forbid.
    Impossible,
}

pub struct NgramScorer {
    model: Arc<NgramModel>,
    width: usize,
    states: StateTable<State>,
    /// The inputs and results of the latest batch.
    from: Vec<State>,
    scores: Vec<f32>,
    next: Vec<State>,
    corrections: HashMap<State, Correction>,
    corrections_size: usize,
    expectations: Expectations<State>,
}

impl NgramScorer {
    pub fn new(model: Arc<NgramModel>) -> Self {
        Self {
            width: model.info().vocabulary().len(),
            model,
            states: StateTable::default(),
            from: vec![State::default(); BATCH],
            scores: vec![0.0; BATCH],
            next: vec![State::default(); BATCH],
            corrections: HashMap::default(),
            corrections_size: 0,
            expectations: Expectations::default(),
        }
    }

    /// Steps from the first `tokens.len()` of `self.from`.
    fn look_up(&mut self, tokens: &[Token]) -> Result<()> {
        let len = tokens.len();
        self.model.step_batch(&self.from[..len], tokens, &mut self.scores[..len], &mut self.next[..len])
    }

    /// Steps, and keeps the results that there is room for.
    fn run(
        &mut self,
        from: &[StateId],
        tokens: &[Token],
        mut out: Option<&mut [f32]>,
        mut next: Option<&mut [StateId]>,
    ) -> Result<()> {
        let len = from.len();
        let lens =
            [tokens.len(), out.as_ref().map_or(len, |out| out.len()), next.as_ref().map_or(len, |next| next.len())];
        check_batch(len, &lens, tokens, self.width)?;
        for start in (0..len).step_by(BATCH) {
            let range = start..len.min(start + BATCH);
            for (state, &id) in self.from.iter_mut().zip(&from[range.clone()]) {
                *state = *self.states.get(id)?;
            }
            self.look_up(&tokens[range.clone()])?;
            if let Some(out) = &mut out {
                out[range.clone()].copy_from_slice(&self.scores[..range.len()]);
            }
            if let Some(next) = &mut next {
                next[range].iter_mut().zip(&self.next).for_each(|(id, &state)| *id = self.states.id(state));
            }
        }
        Ok(())
    }

    /// Puts the correction of `context`, which backs off to `shorter`, in the cache.
    fn correct(&mut self, context: State, backoff: f32, shorter: State) -> Result<()> {
        let (mut tokens, mut values) = (Vec::new(), Vec::new());
        self.model.successors(&context, |token, score| {
            tokens.push(token);
            values.push(score);
        });
        self.from[..tokens.len().min(BATCH)].fill(shorter);
        for (tokens, values) in tokens.chunks(BATCH).zip(values.chunks_mut(BATCH)) {
            self.look_up(tokens)?;
            for (value, score) in values.iter_mut().zip(&self.scores) {
                // Where both are minus infinity, subtracting would give NaN.
                *value = if *value == backoff + score { 0.0 } else { *value - (backoff + score) };
            }
        }
        let size = size_of::<(State, Correction)>() + size_of::<Vector>() + tokens.len() * size_of::<Entry>();
        let correction = if values.contains(&f32::INFINITY) {
            Correction::Impossible
        } else if tokens.len() < VECTOR_LEN {
            Correction::Few(tokens.into_iter().zip(values).map(|(token, score)| Entry { token, score }).collect())
        } else {
            Correction::Many(Vector::sparse(tokens, values))
        };
        self.corrections.insert(context, correction);
        self.corrections_size += size;
        Ok(())
    }

    /// A row is the unigrams, plus each context's back-off on every token, plus each context's correction.
    fn add_row(&mut self, state: State, weight: f32, rows: &mut Rows, row: usize) -> Result<()> {
        if self.corrections_size > CACHE_SIZE {
            self.corrections.clear();
            self.corrections_size = 0;
        }
        let (mut contexts, mut context, mut constant) = (Vec::new(), state, 0.0);
        while let Some((backoff, shorter)) =
            self.model.back_off(&context).filter(|_| contexts.len() < self.model.order())
        {
            if !self.corrections.contains_key(&context) {
                self.correct(context, backoff, shorter)?;
            }
            constant += backoff;
            contexts.push(std::mem::replace(&mut context, shorter));
        }
        let corrections = contexts.iter().map(|context| &self.corrections[context]);
        if corrections.clone().any(|correction| matches!(correction, Correction::Impossible)) {
            let sums = &mut rows.dense_mut()?[row * self.width..][..self.width];
            sums.iter_mut().zip(0..).for_each(|(sum, token)| *sum += weight * self.model.step(&state, token).0);
            return Ok(());
        }
        rows.add_constant(row, weight * constant);
        rows.add_vector(row, weight, self.model.unigram_vector());
        for correction in corrections.rev() {
            match correction {
                Correction::Few(entries) => {
                    entries.iter().for_each(|at| rows.add_entry(row, at.token, weight * at.score))
                }
                Correction::Many(vector) => rows.add_vector(row, weight, vector),
                Correction::Impossible => {}
            }
        }
        Ok(())
    }
}

impl Scorer for NgramScorer {
    fn start(&mut self, context: &Context<'_>) -> Result<StateId> {
        check_batch(0, &[], context.prompt, self.width)?;
        let start = self.model.start(context.sentence_start);
        Ok(self.states.id(context.prompt.iter().fold(start, |state, &token| self.model.step(&state, token).1)))
    }

    fn score(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32]) -> Result<()> {
        self.run(from, tokens, Some(out), None)
    }

    fn advance(&mut self, from: &[StateId], tokens: &[Token], next: &mut [StateId]) -> Result<()> {
        self.run(from, tokens, None, Some(next))
    }

    fn step(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32], next: &mut [StateId]) -> Result<()> {
        self.run(from, tokens, Some(out), Some(next))
    }

    fn finish(&mut self, from: &[StateId], out: &mut [f32]) -> Result<()> {
        check_batch(from.len(), &[out.len()], &[], self.width)?;
        let mut batches = from.chunks(BATCH).zip(out.chunks_mut(BATCH));
        batches.try_for_each(|(from, out)| self.score(from, &[END; BATCH][..from.len()], out))
    }

    fn add_rows(&mut self, from: &[StateId], weight: f32, rows: &mut Rows) -> Result<()> {
        rows.check_shape(from.len(), self.width)?;
        if weight == 0.0 {
            return Ok(());
        }
        from.iter().enumerate().try_for_each(|(row, &id)| self.add_row(*self.states.get(id)?, weight, rows, row))
    }

    fn expect(&mut self, from: &[StateId], factors: &Vector, out: &mut [f64]) -> Result<()> {
        check_batch(from.len(), &[out.len()], &[], self.width)?;
        for (&id, out) in from.iter().zip(out) {
            *out = self.expectations.of(&*self.model, &self.model.excesses, *self.states.get(id)?, factors);
        }
        Ok(())
    }

    fn retain(&mut self, live: &[StateId]) -> Result<()> {
        self.states.retain(live)
    }
}
