//! Models whose scores are pure look-ups, and the [`Scorer`] that serves any of them.

use std::hash::Hash;
use std::sync::Arc;

use super::{Context, Model, Rows, Scorer, StateId, StateTable, check_batch};
use crate::base::Result;
use crate::text::Token;

/// A pure look-up: no allocation, no failure, and a small plain state.
pub trait Lookup: Send + Sync {
    /// As much of a history as can still matter.
    type State: Copy + Eq + Hash + Send;

    /// The state at the start of a sentence, or with no context at all.
    fn start(&self, sentence_start: bool) -> Self::State;

    /// The score of `token` after `from`, and the state that follows.
    fn step(&self, from: &Self::State, token: Token) -> (f32, Self::State);

    /// Adds `weight` times the score of every token after `from` to `row`: by default, one step at a time.
    fn add_row(&self, from: &Self::State, weight: f32, rows: &mut Rows, row: usize) -> Result<()> {
        let width = rows.width();
        let sums = &mut rows.dense_mut()?[row * width..][..width];
        (0..).zip(sums).for_each(|(token, sum)| *sum += weight * self.step(from, token).0);
        Ok(())
    }
}

/// The [`Scorer`] of a [`Lookup`] that has no faster way to batches than one step at a time.
pub struct LookupScorer<L: Lookup> {
    model: Arc<L>,
    states: StateTable<L::State>,
}

impl<L: Lookup + Model> LookupScorer<L> {
    /// A scorer with no states yet.
    pub fn new(model: Arc<L>) -> Self {
        Self { model, states: StateTable::default() }
    }

    /// The state that `id` names.
    pub fn state(&self, id: StateId) -> Result<&L::State> {
        self.states.get(id)
    }

    fn width(&self) -> usize {
        self.model.info().vocabulary().len()
    }
}

impl<L: Lookup + Model> Scorer for LookupScorer<L> {
    fn start(&mut self, context: &Context<'_>) -> Result<StateId> {
        check_batch(0, &[], context.prompt, self.width())?;
        let start = self.model.start(context.sentence_start);
        Ok(self.states.id(context.prompt.iter().fold(start, |state, &token| self.model.step(&state, token).1)))
    }

    fn score(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32]) -> Result<()> {
        check_batch(from.len(), &[tokens.len(), out.len()], tokens, self.width())?;
        for ((&from, &token), out) in from.iter().zip(tokens).zip(out) {
            *out = self.model.step(self.states.get(from)?, token).0;
        }
        Ok(())
    }

    fn advance(&mut self, from: &[StateId], tokens: &[Token], next: &mut [StateId]) -> Result<()> {
        check_batch(from.len(), &[tokens.len(), next.len()], tokens, self.width())?;
        for ((&from, &token), next) in from.iter().zip(tokens).zip(next) {
            *next = self.states.id(self.model.step(self.states.get(from)?, token).1);
        }
        Ok(())
    }

    fn step(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32], next: &mut [StateId]) -> Result<()> {
        check_batch(from.len(), &[tokens.len(), out.len(), next.len()], tokens, self.width())?;
        for (((&from, &token), out), next) in from.iter().zip(tokens).zip(out).zip(next) {
            let (score, state) = self.model.step(self.states.get(from)?, token);
            (*out, *next) = (score, self.states.id(state));
        }
        Ok(())
    }

    fn finish(&mut self, from: &[StateId], out: &mut [f32]) -> Result<()> {
        self.score(from, &vec![self.model.info().end; from.len()], out)
    }

    fn add_rows(&mut self, from: &[StateId], weight: f32, rows: &mut Rows) -> Result<()> {
        rows.check_shape(from.len(), self.width())?;
        if weight == 0.0 {
            return Ok(());
        }
        from.iter().enumerate().try_for_each(|(row, &id)| self.model.add_row(self.states.get(id)?, weight, rows, row))
    }

    fn retain(&mut self, live: &[StateId]) -> Result<()> {
        self.states.retain(live)
    }
}
