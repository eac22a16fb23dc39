//! Many independent steps at once: ask for every cache line that they need, and only then read any.

use std::hint::select_unpredictable;

use super::bucket::{Bucket, LANES, SPILLED, Word};
use super::{CONTEXTS, Inner, Layout, State, at, if_context, unigram_slot};
use crate::base::prefetch;
use crate::text::Token;

/// A batch this short is not worth clearing room for more.
const SHORT: usize = 16;
/// The most steps in flight. They ask for more lines than a processor can wait for at once.
const LONG: usize = 32;

/// One context's search for one step's token.
#[derive(Clone, Copy, Default)]
struct Search {
    /// First the context's slot, and then the bucket to search.
    index: u32,
    backoff: f32,
    lanes: u16,
    step: u16,
}

impl Layout {
    /// A step for each pair of `from` and `tokens`. The slices are equally long.
    pub fn step_batch(&self, from: &[State], tokens: &[Token], scores: &mut [f32], next: &mut [State]) {
        if from.len() <= SHORT {
            self.step_parts::<SHORT>(from, tokens, scores, next);
        } else {
            self.step_parts::<LONG>(from, tokens, scores, next);
        }
    }

    fn step_parts<const N: usize>(&self, from: &[State], tokens: &[Token], scores: &mut [f32], next: &mut [State]) {
        let mut searches = [[Search::default(); N]; CONTEXTS];
        let mut known = [0; N];
        let outputs = scores.chunks_mut(N).zip(next.chunks_mut(N));
        for ((from, tokens), (scores, next)) in from.chunks(N).zip(tokens.chunks(N)).zip(outputs) {
            known.iter_mut().zip(tokens).for_each(|(known, &token)| *known = self.known(token));
            if self.is_linked() {
                self.step_linked(from, &known, scores, next);
            } else {
                self.step_part(from, &known, scores, next, &mut searches[..self.order - 1]);
            }
        }
    }

    /// Each pass takes one level of all steps, and lists only the contexts that are there, so that
    /// the loops are short and have no branch that is hard to predict.
    fn step_part<const N: usize>(
        &self,
        from: &[State],
        tokens: &[Token; N],
        scores: &mut [f32],
        next: &mut [State],
        searches: &mut [[Search; N]],
    ) {
        let (inner, leaves) = (&self.inner[..], &self.leaves[..]);
        let mut lens = [0; CONTEXTS];
        for (level, (searches, len)) in searches.iter_mut().zip(&mut lens).enumerate() {
            for (step, state) in from.iter().enumerate() {
                (searches[*len % N].index, searches[*len % N].step) = (state.slots[level], step as u16);
                prefetch(inner, state.slots[level] >> 2);
                *len += usize::from(state.slots[level] != 0);
            }
        }
        tokens[..from.len()].iter().for_each(|&token| prefetch(inner, unigram_slot(token) >> 2));
        for (level, (searches, len)) in searches.iter_mut().zip(lens).enumerate() {
            if level + 2 < self.order {
                self.locate(inner, &mut searches[..len], tokens);
            } else {
                self.locate(leaves, &mut searches[..len], tokens);
            }
        }

        for ((score, next), &token) in scores.iter_mut().zip(&mut *next).zip(tokens) {
            *next = State::default();
            (*score, next.slots[0]) = self.unigram(token);
        }
        let mut unfinished = 0;
        for (level, (searches, len)) in searches.iter().zip(lens).enumerate() {
            unfinished |= if level + 2 < self.order {
                resolve(inner, &searches[..len], tokens, scores, |step, bucket: &Inner, slot, is_listed| {
                    let key = select_unpredictable(is_listed, bucket.keys[slot as usize % LANES], 0);
                    next[step].slots[level + 1] = if_context(slot, key);
                })
            } else {
                resolve(leaves, &searches[..len], tokens, scores, |_, _, _, _| {})
            };
        }
        while unfinished != 0 {
            let step = unfinished.trailing_zeros() as usize;
            (scores[step], next[step]) = self.step_in_full(&from[step], tokens[step]);
            unfinished &= unfinished - 1;
        }
    }

    /// Turns each search's context into the bucket to read, and asks for that.
    #[inline(always)]
    fn locate<B, const N: usize>(&self, buckets: &[B], searches: &mut [Search], tokens: &[Token; N]) {
        for search in searches {
            let (span, backoff) = self.context(search.index);
            let index = span.home(Word::new(tokens[search.step as usize % N]));
            prefetch(buckets, index);
            *search = Search { index, backoff, lanes: span.shape.lanes as u16, step: search.step };
        }
    }

    /// Asks for the lines of each step's first two searches, which are all that most steps need.
    fn step_linked(&self, from: &[State], tokens: &[Token], scores: &mut [f32], next: &mut [State]) {
        let slots = || from.iter().map(|state| state.slots[0]);
        let ask = |slot: u32, token: Token| {
            let home = self.context(slot).0.home(Word::new(token));
            if slot < self.last_contexts { prefetch(&self.inner, home) } else { prefetch(&self.leaves, home) }
        };
        for slot in slots() {
            prefetch(&self.inner, slot >> 2);
            prefetch(&self.links, slot);
        }
        for (slot, &token) in slots().zip(tokens) {
            ask(slot, token);
            prefetch(&self.inner, self.link(slot) >> 2);
            prefetch(&self.links, self.link(slot));
        }
        slots().zip(tokens).for_each(|(slot, &token)| ask(self.link(slot), token));
        for ((slot, &token), (score, next)) in slots().zip(tokens).zip(scores.iter_mut().zip(next)) {
            let step = self.walk(slot, token, &self.links);
            (*score, *next) = (step.0, State::linked(step.1));
        }
    }
}

/// Reads each search's bucket, updates its step's score, and tells `note` the step, the bucket, a slot and whether
/// the word is there. Gives one bit for each step whose bucket spilled, and asks for the bucket after that one.
#[inline(always)]
fn resolve<B: Bucket, const N: usize>(
    buckets: &[B],
    searches: &[Search],
    tokens: &[Token; N],
    scores: &mut [f32],
    mut note: impl FnMut(usize, &B, u32, bool),
) -> u32 {
    const { assert!(N <= u32::BITS as usize) };
    // As integers, because x86 compilers choose between floats by branching.
    let scores: &mut [u32] = bytemuck::cast_slice_mut(scores);
    let mut unfinished = 0;
    for &Search { index, backoff, lanes, step } in searches {
        let step = step as usize % N;
        if let Some(bucket) = at(buckets, index)
            && let found = bucket.matches(Word::new(tokens[step])) & u32::from(lanes)
            // "Found, or not spilled" as one test, which nearly always passes.
            && bucket.keys()[0] & SPILLED | found != SPILLED
        {
            let lane = (found | 1 << LANES).trailing_zeros() as usize % LANES;
            let backed_off = f32::from_bits(scores[step]) + backoff;
            scores[step] = select_unpredictable(found != 0, bucket.score_bits(lane), backed_off.to_bits());
            note(step, bucket, index << 2 | lane as u32, found != 0);
        } else {
            prefetch(buckets, index.wrapping_add(1));
            unfinished |= 1 << step;
        }
    }
    unfinished
}
