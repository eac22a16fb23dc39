//! Many independent steps at once, with each cache line asked for well before it is read.

use super::bucket::{Word, prefetch};
use super::{Layout, State, by_order, unigram_slot};
use crate::text::Token;

/// How many steps lie between asking for a line and reading it.
const DISTANCE: usize = 8;

impl Layout {
    /// [`Self::step`] for each pair of `from` and `tokens`. The slices are equally long.
    pub fn step_batch(&self, from: &[State], tokens: &[Token], scores: &mut [f32], next: &mut [State]) {
        by_order!(self, batch_fixed, batch_linked, from, tokens, scores, next);
    }

    fn batch_fixed<const N: usize>(&self, from: &[State], tokens: &[Token], scores: &mut [f32], next: &mut [State]) {
        pipeline(
            from.len(),
            |index| from[index].slots[..N].iter().for_each(|slot| prefetch(&self.inner, slot >> 2)),
            |index| {
                let token = self.known(tokens[index]);
                prefetch(&self.inner, unigram_slot(token) >> 2);
                for level in 0..N {
                    let home = self.context(from[index].slots[level]).0.home(Word::new(token));
                    if level + 1 < N { prefetch(&self.inner, home) } else { prefetch(&self.leaves, home) }
                }
            },
            |index| (scores[index], next[index]) = self.step_fixed::<N>(&from[index], self.known(tokens[index])),
        );
    }

    fn batch_linked(&self, from: &[State], tokens: &[Token], scores: &mut [f32], next: &mut [State]) {
        pipeline(
            from.len(),
            |index| {
                prefetch(&self.inner, from[index].slots[0] >> 2);
                prefetch(&self.links, from[index].slots[0]);
            },
            |index| {
                let slot = from[index].slots[0];
                let home = self.context(slot).0.home(Word::new(self.known(tokens[index])));
                if slot < self.last_contexts {
                    prefetch(&self.inner, home)
                } else {
                    prefetch(&self.leaves, home)
                }
                prefetch(&self.inner, self.link(slot) >> 2);
            },
            |index| (scores[index], next[index]) = self.step_linked(&from[index], self.known(tokens[index])),
        );
    }
}

/// Runs three stages on each index below `len`, each [`DISTANCE`] indices behind the one before.
#[inline(always)]
fn pipeline(len: usize, first: impl Fn(usize), second: impl Fn(usize), mut third: impl FnMut(usize)) {
    for lead in 0..len + 2 * DISTANCE {
        if lead < len {
            first(lead);
        }
        if lead.wrapping_sub(DISTANCE) < len {
            second(lead - DISTANCE);
        }
        if lead >= 2 * DISTANCE {
            third(lead - 2 * DISTANCE);
        }
    }
}
