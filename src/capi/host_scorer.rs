//! The [`Scorer`] of a host model. It numbers the host's states, and checks all that the host returns.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::host::HostModel;
use crate::base::{Error, ErrorKind, Result, try_filled};
use crate::lm::{Context, Model, Rows, Scorer, StateId, StateTable, check_batch};
use crate::text::Token;

/// The most scores that one `rows` callback is asked for, unless a single row has more.
const ROWS_LIMIT: usize = 1 << 24;

pub(super) struct HostScorer {
    model: Arc<HostModel>,
    width: usize,
    ids: StateTable<u64>,
    /// The states in `ids`. Each is owed one release.
    held: HashSet<u64>,
}

impl HostScorer {
    pub fn new(model: Arc<HostModel>) -> Self {
        Self { width: model.info().vocabulary().len(), model, ids: StateTable::default(), held: HashSet::default() }
    }

    fn host_states(&self, ids: &[StateId]) -> Result<Vec<u64>> {
        ids.iter().map(|&id| self.ids.get(id).copied()).collect()
    }

    /// Numbers the states that the host has just made. One that is held already goes back at once.
    fn adopt(&mut self, mut states: Vec<u64>, ids: &mut [StateId]) {
        ids.iter_mut().zip(&states).for_each(|(id, &state)| *id = self.ids.id(state));
        states.retain(|&state| !self.held.insert(state));
        self.release(&states);
    }

    fn release(&self, states: &[u64]) {
        if let (Some(release), false) = (self.model.table.release, states.is_empty()) {
            let _ = self.model.call("release", |data| {
                // SAFETY: the host's callback, with an array of the length given.
                unsafe { release(data, states.as_ptr(), states.len()) };
                0
            });
        }
    }

    /// Hands `visit` the index and the row of each of `states`.
    fn for_each_row(&self, states: &[u64], mut visit: impl FnMut(usize, &[f32])) -> Result<()> {
        let batch = (ROWS_LIMIT / self.width).max(1);
        for (first, states) in (0..).step_by(batch).zip(states.chunks(batch)) {
            let mut scores = try_filled(f32::NAN, states.len() * self.width)?;
            if let Some(rows) = self.model.table.rows {
                // SAFETY: the host's callback, with room for a row for each state.
                let call = |data| unsafe { rows(data, states.as_ptr(), states.len(), scores.as_mut_ptr()) };
                self.model.call("rows", call)?;
                check_scores("rows", &scores)?;
            } else {
                let tokens: Vec<Token> = (0..self.width as Token).collect();
                for (&state, row) in states.iter().zip(scores.chunks_exact_mut(self.width)) {
                    self.score_pairs(&vec![state; self.width], &tokens, row)?;
                }
            }
            (first..).zip(scores.chunks_exact(self.width)).for_each(|(index, row)| visit(index, row));
        }
        Ok(())
    }

    /// The slices are equally long, and not empty.
    fn score_pairs(&self, states: &[u64], tokens: &[Token], out: &mut [f32]) -> Result<()> {
        if let Some(score) = self.model.table.score {
            out.fill(f32::NAN);
            // SAFETY: the host's callback, with arrays of the length given.
            let call = |data| unsafe { score(data, states.as_ptr(), tokens.as_ptr(), states.len(), out.as_mut_ptr()) };
            self.model.call("score", call)?;
            return check_scores("score", out);
        }
        // Each distinct state's row is asked for once, and serves all its pairs.
        let (mut distinct, mut pairs) = (Vec::new(), HashMap::<u64, Vec<usize>>::default());
        for (index, &state) in states.iter().enumerate() {
            let entry = pairs.entry(state);
            if matches!(entry, Entry::Vacant(_)) {
                distinct.push(state);
            }
            entry.or_default().push(index);
        }
        self.for_each_row(&distinct, |index, row| {
            pairs[&distinct[index]].iter().for_each(|&pair| out[pair] = row[tokens[pair] as usize]);
        })
    }
}

/// Scores start as NaN, so that one which the host leaves unset is caught too.
fn check_scores(callback: &str, scores: &[f32]) -> Result<()> {
    match scores.iter().find(|&&score| score.is_nan() || score == f32::INFINITY) {
        Some(score) => {
            let message = format!("the host's `{callback}` gave the score {score}, or left one unset");
            Err(Error::new(ErrorKind::Callback, message))
        }
        None => Ok(()),
    }
}

impl Scorer for HostScorer {
    fn start(&mut self, context: &Context<'_>) -> Result<StateId> {
        let Context { sentence_start, prompt, source, .. } = *context;
        let start = self.model.table.start.expect("checked when the model was made");
        let (mut state, mut id) = (0, [StateId::default()]);
        // SAFETY: the host's callback, with an array of the length given.
        let call = |data| unsafe { start(data, sentence_start, source.as_ptr(), source.len(), &mut state) };
        self.model.call("start", call)?;
        self.adopt(vec![state], &mut id);
        for &token in prompt {
            self.advance(&{ id }, &[token], &mut id)?;
        }
        Ok(id[0])
    }

    fn score(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32]) -> Result<()> {
        check_batch(from.len(), &[tokens.len(), out.len()], tokens, self.width)?;
        if from.is_empty() { Ok(()) } else { self.score_pairs(&self.host_states(from)?, tokens, out) }
    }

    fn advance(&mut self, from: &[StateId], tokens: &[Token], next: &mut [StateId]) -> Result<()> {
        check_batch(from.len(), &[tokens.len(), next.len()], tokens, self.width)?;
        if from.is_empty() {
            return Ok(());
        }
        let advance = self.model.table.advance.expect("checked when the model was made");
        let (from, mut states) = (self.host_states(from)?, vec![0; from.len()]);
        // SAFETY: the host's callback, with arrays of the length given.
        let call = |data| unsafe { advance(data, from.as_ptr(), tokens.as_ptr(), from.len(), states.as_mut_ptr()) };
        self.model.call("advance", call)?;
        self.adopt(states, next);
        Ok(())
    }

    fn finish(&mut self, from: &[StateId], out: &mut [f32]) -> Result<()> {
        self.score(from, &vec![self.model.info().end; from.len()], out)
    }

    fn add_rows(&mut self, from: &[StateId], weight: f32, rows: &mut Rows) -> Result<()> {
        rows.check_shape(from.len(), self.width)?;
        let states = self.host_states(from)?;
        if weight == 0.0 {
            return Ok(());
        }
        let sums = rows.dense_mut()?;
        self.for_each_row(&states, |index, row| {
            // A forbidden token stays forbidden under a negative weight.
            let weighted = row.iter().map(|&score| if score.is_finite() { weight * score } else { score });
            sums[index * row.len()..].iter_mut().zip(weighted).for_each(|(sum, score)| *sum += score);
        })
    }

    fn retain(&mut self, live: &[StateId]) -> Result<()> {
        let kept: HashSet<u64> = self.host_states(live)?.into_iter().collect();
        self.ids.retain(live)?;
        let gone: Vec<u64> = self.held.difference(&kept).copied().collect();
        self.held = kept;
        self.release(&gone);
        Ok(())
    }
}

impl Drop for HostScorer {
    fn drop(&mut self) {
        self.release(&self.held.iter().copied().collect::<Vec<_>>());
    }
}
