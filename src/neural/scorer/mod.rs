//! The [`Scorer`] of every network. `advance` only notes a history; a scoring call evaluates the
//! histories that it needs in one batch, keeps their final states in a pool, and runs the head on those.
//!
//! All vectors here are kept between calls, so a step allocates nothing once they have grown.

mod prefixes;
mod rows;
mod slots;
mod sources;
mod table;
mod tree;
mod windows;

use std::sync::Arc;

pub use prefixes::Prefixes;
pub use rows::{RunRows, in_runs};
pub use windows::Windows;

use crate::backend::{Backend, Linear, Pool, Queue};
use crate::base::{Error, Result};
use crate::lm::{Alignment, Candidate, Context, Rows, Scorer, StateId, check_batch};
use crate::text::Token;

/// No node, slot or source.
const NONE: u32 = u32::MAX;

fn no_alignment() -> Error {
    Error::unsupported("of the networks, only Whisper aligns its tokens with a source")
}

/// The states of one kind of network, and the way to evaluate them. Tokens come checked.
pub trait Histories<B: Backend>: Send {
    /// The state before the prompt, and what of the prompt is still to be read.
    fn start<'a>(&mut self, context: &Context<'a>) -> Result<(StateId, &'a [Token])>;

    fn advance(&mut self, from: StateId, token: Token) -> Result<StateId>;

    /// The pool of final states.
    fn pool(&self) -> Pool;

    /// Evaluates what `states` still need, and appends the slot of each in [`Self::pool`] to `slots`.
    fn evaluate(&mut self, queue: &mut B::Queue, states: &[StateId], slots: &mut Vec<u32>) -> Result<()>;

    fn align(&mut self, _queue: &mut B::Queue, _states: &[StateId]) -> Result<Alignment> {
        Err(no_alignment())
    }

    fn retain(&mut self, live: &[StateId]) -> Result<()>;
}

/// What turns a final state into scores.
pub struct Head<B: Backend> {
    pub linear: Linear<B>,
    pub width: usize,
    pub end: Token,
}

pub struct NetworkScorer<B: Backend, H> {
    // First, so that a device finishes its work before the weights can go.
    queue: B::Queue,
    histories: H,
    head: Arc<Head<B>>,
    slots: Vec<u32>,
    ends: Vec<Token>,
}

impl<B: Backend, H: Histories<B>> NetworkScorer<B, H> {
    pub fn new(queue: B::Queue, histories: H, head: Arc<Head<B>>) -> Self {
        Self { queue, histories, head, slots: Vec::new(), ends: Vec::new() }
    }

    /// Fills `self.slots` for `from`, and says whether there are any.
    fn evaluate(&mut self, from: &[StateId]) -> Result<bool> {
        self.slots.clear();
        self.histories.evaluate(&mut self.queue, from, &mut self.slots)?;
        Ok(!from.is_empty())
    }
}

impl<B: Backend, H: Histories<B>> Scorer for NetworkScorer<B, H> {
    fn start(&mut self, context: &Context<'_>) -> Result<StateId> {
        check_batch(0, &[], context.prompt, self.head.width)?;
        let (start, rest) = self.histories.start(context)?;
        rest.iter().try_fold(start, |state, &token| self.histories.advance(state, token))
    }

    fn score(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32]) -> Result<()> {
        check_batch(from.len(), &[tokens.len(), out.len()], tokens, self.head.width)?;
        if self.evaluate(from)? {
            self.queue.score(&self.head.linear, self.histories.pool(), &self.slots, tokens, out)?;
        }
        Ok(())
    }

    fn advance(&mut self, from: &[StateId], tokens: &[Token], next: &mut [StateId]) -> Result<()> {
        check_batch(from.len(), &[tokens.len(), next.len()], tokens, self.head.width)?;
        for ((&from, &token), next) in from.iter().zip(tokens).zip(next) {
            *next = self.histories.advance(from, token)?;
        }
        Ok(())
    }

    fn finish(&mut self, from: &[StateId], out: &mut [f32]) -> Result<()> {
        let mut ends = std::mem::take(&mut self.ends);
        ends.resize(from.len(), self.head.end);
        let scored = self.score(from, &ends, out);
        self.ends = ends;
        scored
    }

    fn add_rows(&mut self, from: &[StateId], weight: f32, rows: &mut Rows) -> Result<()> {
        rows.check_shape(from.len(), self.head.width)?;
        if weight != 0.0 && self.evaluate(from)? {
            self.queue.add_rows(&self.head.linear, self.histories.pool(), &self.slots, weight, rows.dense_mut()?)?;
        }
        Ok(())
    }

    fn prepare(&mut self, from: &[StateId]) -> Result<()> {
        if self.evaluate(from)? {
            self.queue.prepare(&self.head.linear, self.histories.pool(), &self.slots)?;
        }
        Ok(())
    }

    fn best(&mut self, from: &[StateId], weight: f32, rows: &mut Rows, k: usize, out: &mut [Candidate]) -> Result<()> {
        rows.check_shape(from.len(), self.head.width)?;
        // The rows by themselves serve for a weight of zero or no winners, and refuse a wrong length.
        if weight == 0.0 || out.is_empty() || from.len().checked_mul(k) != Some(out.len()) {
            return rows.best(k, out);
        }
        self.evaluate(from)?;
        self.queue.best(&self.head.linear, self.histories.pool(), &self.slots, weight, rows, out)
    }

    fn align(&mut self, states: &[StateId]) -> Result<Alignment> {
        self.evaluate(states)?;
        self.histories.align(&mut self.queue, states)
    }

    fn retain(&mut self, live: &[StateId]) -> Result<()> {
        self.histories.retain(live)
    }
}
