//! Listing a layout: one context's successors, or everything as sorted tables.

use super::{Layout, State, unigram_slot};
use crate::base::{Error, Monitor, Result};
use crate::ngram::parts::collect;
use crate::ngram::tables::Table;
use crate::text::Token;

impl Layout {
    /// The slot of the longest context of `state`, and the state without it; `None` for the empty context.
    fn longest(&self, state: &State) -> Option<(u32, State)> {
        if self.is_linked() {
            // Suffixes lie earlier in the file; insisting on that stops a cycle in a damaged one.
            let slot = state.slots[0];
            return (slot != 0).then(|| (slot, State::linked(self.link(slot).min(slot - 1))));
        }
        let level = state.slots[..self.order - 1].iter().rposition(|&slot| slot != 0)?;
        let mut shorter = *state;
        Some((std::mem::take(&mut shorter.slots[level]), shorter))
    }

    /// The back-off of the longest context of `state`, and the state without it.
    pub fn back_off(&self, state: &State) -> Option<(f32, State)> {
        self.longest(state).map(|(slot, shorter)| (self.context(slot).1, shorter))
    }

    /// Calls `visit` with each word listed after the longest context of `state`, and its score.
    pub fn successors(&self, state: &State, mut visit: impl FnMut(Token, f32)) {
        match self.longest(state) {
            Some((slot, _)) => self.list(slot, |token, score, _| visit(token, score)),
            None => (0..self.words).for_each(|token| visit(token, self.unigram(token).0)),
        }
    }

    /// Calls `visit` with the word, score and slot of each successor of the context in `slot`.
    pub(super) fn list(&self, slot: u32, mut visit: impl FnMut(Token, f32, u32)) {
        let span = self.context(slot).0;
        let visit = |token, score, slot| {
            if token < self.words {
                visit(token, score, slot);
            }
        };
        if slot < self.last_contexts { span.list(&self.inner, visit) } else { span.list(&self.leaves, visit) }
    }

    /// The tables that this layout was built from, which have `counts` n-grams.
    pub fn tables(&self, counts: &[u64], monitor: &Monitor) -> Result<Vec<Table>> {
        let damaged = || Error::bad_input("the model file is damaged: its n-grams do not match their counts");
        let mut lower = Table::zeroed(self.words as usize, self.order == 1)?;
        for token in 0..self.words {
            (lower.words[token as usize], lower.scores[token as usize]) = (token, self.unigram(token).0);
        }
        let mut contexts = collect((0..self.words).map(unigram_slot))?;
        let (mut tables, mut successors) = (Vec::new(), Vec::new());
        for order in 2..=self.order {
            monitor.progress("listing", order as u64 - 1, Some(self.order as u64))?;
            let mut table = Table::zeroed(counts[order - 1] as usize, order == self.order)?;
            let mut slots = crate::base::ArrayBuilder::zeroed(table.len())?;
            let mut places = table.words.iter_mut().zip(table.scores.iter_mut()).zip(slots.iter_mut());
            let mut len = 0;
            for ((&context, backoff), end) in contexts.iter().zip(&mut *lower.backoffs).zip(&mut lower.starts[1..]) {
                self.list(context, |token, score, slot| successors.push(((token, score), slot)));
                successors.sort_unstable_by_key(|&((token, _), _)| token);
                len += successors.len();
                for successor in successors.drain(..) {
                    let ((word, score), slot) = places.next().ok_or_else(damaged)?;
                    ((*word, *score), *slot) = successor;
                }
                (*backoff, *end) = (self.context(context).1, len as u32);
            }
            if len != table.len() {
                return Err(damaged());
            }
            tables.push(std::mem::replace(&mut lower, table));
            contexts = slots;
        }
        tables.push(lower);
        Ok(tables)
    }
}
