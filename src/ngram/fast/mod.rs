//! The fast layout: a trie, first word first, in which each context's successors are a small hash table.
//!
//! A look-up reads one cache line for each context, and that line also says where the next word's
//! search goes. A [`State`] names every suffix of the history that is a context, so the searches of one
//! step are independent: their cache misses overlap, with each other and with the next step's.
//! Orders too high for a state to hold that many are walked through suffix links instead.
//! `docs/file-format.md` gives the bytes. Every index is checked, so any file and any state are safe.

mod batch;
#[allow(unsafe_code)]
mod bucket;
mod build;
mod list;

use std::hint::select_unpredictable;

use super::{MAX_ORDER, State, UNKNOWN};
use crate::base::{Array, Container, Error, Result, prefetch};
use crate::text::Token;
pub use bucket::MAX_WORDS;
use bucket::{Bucket, Inner, LANES, Leaf, SHAPES, Shape, Span, Word};

/// The contexts that a state can hold: the slot of the last word, of the last two, and so on, with zero for one that
/// has neither successors nor a back-off. In a linked model the first is the longest context's, and the rest are zero.
const CONTEXTS: usize = super::state::SLOTS;

impl State {
    fn linked(slot: u32) -> Self {
        let mut state = Self::default();
        state.slots[0] = slot;
        state
    }
}

/// A model's n-grams, read in place. A slot is four times a bucket's index, plus a lane.
#[derive(Clone, Debug)]
pub struct Layout {
    order: usize,
    words: u32,
    /// An empty bucket, the unigrams by token, and then each order below the top.
    inner: Array<Inner>,
    /// An empty bucket, and then the top order, unless that is 1.
    leaves: Array<Leaf>,
    /// In a linked model, for each inner slot, that of its longest proper suffix that is a context.
    links: Array<u32>,
    /// The first slot whose successors are leaves.
    last_contexts: u32,
    shapes: [Shape; SHAPES],
}

/// `buckets.get(index)`, in the form that compiles to one comparison.
#[inline(always)]
fn at<B>(buckets: &[B], index: u32) -> Option<&B> {
    if (index as usize) < buckets.len() { Some(&buckets[index as usize]) } else { None }
}

#[inline(always)]
fn unigram_slot(token: Token) -> u32 {
    token + LANES as u32
}

/// `slot` if its n-gram can matter as a context, and otherwise zero.
#[inline(always)]
fn if_context(slot: u32, key: u32) -> u32 {
    select_unpredictable(!key.is_multiple_of(SHAPES as u32), slot, 0)
}

impl Layout {
    /// Reads in place what [`Self::store`] wrote, for a model with `counts` n-grams of each order.
    pub fn load(container: &Container, counts: &[u64]) -> Result<Self> {
        let damaged = || Error::bad_input("the model file is damaged: its n-grams have an impossible size");
        let (inner, leaves) = (container.array::<Inner>("ngram.inner")?, container.array::<Leaf>("ngram.leaves")?);
        let directory = container.array::<u32>("ngram.directory")?;
        let (&last_contexts, shapes) = directory.split_first().ok_or_else(damaged)?;
        let shapes = bytemuck::try_pod_read_unaligned(bytemuck::cast_slice(shapes)).map_err(|_| damaged())?;
        let total = counts.iter().fold(0, |total: u64, &count| total.saturating_add(count));
        if !(1..=MAX_ORDER).contains(&counts.len())
            || counts[0] > MAX_WORDS as u64
            || total > ((inner.len() + leaves.len()) * LANES) as u64
        {
            return Err(damaged());
        }
        let links = container.array("ngram.links")?;
        Ok(Self { order: counts.len(), words: counts[0] as u32, inner, leaves, links, last_contexts, shapes })
    }

    /// Adds the layout's sections to `container`.
    pub fn store(&self, container: &mut Container) -> Result<()> {
        let directory = [&[self.last_contexts], bytemuck::cast_slice(&self.shapes)].concat();
        container.insert("ngram.directory", Array::<u32>::copy_of(&directory)?.bytes().clone());
        container.insert("ngram.inner", self.inner.bytes().clone());
        container.insert("ngram.leaves", self.leaves.bytes().clone());
        container.insert("ngram.links", self.links.bytes().clone());
        Ok(())
    }

    fn is_linked(&self) -> bool {
        self.order > CONTEXTS + 1
    }

    #[inline(always)]
    fn known(&self, token: Token) -> Token {
        if token < self.words { token } else { UNKNOWN }
    }

    /// The bucket and lane of `slot`; `None` only for a damaged file or a foreign state.
    #[inline(always)]
    fn entry(&self, slot: u32) -> Option<(&Inner, usize)> {
        Some((at(&self.inner, slot >> 2)?, slot as usize % LANES))
    }

    #[inline(always)]
    fn try_context(&self, slot: u32) -> Option<(Span, f32)> {
        let (bucket, lane) = self.entry(slot)?;
        let shape = self.shapes[bucket.keys[lane] as usize % SHAPES];
        Some((Span { first: bucket.successors[lane], shape }, bucket.backoffs[lane]))
    }

    /// The successors and back-off of the context in `slot`. Slot zero has none of either.
    #[inline(always)]
    fn context(&self, slot: u32) -> (Span, f32) {
        self.try_context(slot).unwrap_or((Span::NONE, 0.0))
    }

    /// The score of the n-gram in `slot`, and that slot if it can matter as a context.
    #[inline(always)]
    fn try_ngram(&self, slot: u32) -> Option<(f32, u32)> {
        self.entry(slot).map(|(bucket, lane)| (bucket.scores[lane], if_context(slot, bucket.keys[lane])))
    }

    #[inline(always)]
    fn ngram(&self, slot: u32) -> (f32, u32) {
        self.try_ngram(slot).unwrap_or_default()
    }

    #[inline(always)]
    fn unigram(&self, token: Token) -> (f32, u32) {
        self.ngram(unigram_slot(token))
    }

    /// The usual step, in which no bucket spilled. Its length decides the rate of dependent steps,
    /// because the next step's loads can start only once the processor's window reaches them. So it
    /// makes no calls, and leaves everything rare to [`Self::step_in_full`].
    #[inline(always)]
    pub fn step_quickly(&self, from: &State, token: Token) -> Option<(f32, State)> {
        if token >= self.words || self.is_linked() {
            return None;
        }
        let word = Word::new(token);
        let mut next = State::default();
        let mut score;
        (score, next.slots[0]) = self.try_ngram(unigram_slot(token))?;
        // Written out, so that each level has its own branches to predict and its slot in a register.
        macro_rules! level {
            ($($level:literal)*) => {$(
                if $level + 2 > self.order {
                    return Some((score, next));
                }
                // The two shortest contexts are nearly always there, and slot zero is harmless.
                if $level < 2 || from.slots[$level] != 0 {
                    let (span, backoff) = self.try_context(from.slots[$level])?;
                    let index = span.home(word);
                    if $level + 2 == self.order || $level + 1 == CONTEXTS {
                        let leaf = at(&self.leaves, index)?;
                        return match leaf.lane(word, span.shape.lanes) {
                            Some(lane) => Some((leaf.scores[lane], next)),
                            None => (!leaf.has_spilled()).then_some((score + backoff, next)),
                        };
                    }
                    let bucket = at(&self.inner, index)?;
                    match bucket.lane(word, span.shape.lanes) {
                        Some(lane) => {
                            score = bucket.scores[lane];
                            // Most long contexts have one bucket of successors, so the next step's line is known now.
                            if $level + 3 < self.order {
                                prefetch(&self.inner, bucket.successors[lane]);
                            } else {
                                prefetch(&self.leaves, bucket.successors[lane]);
                            }
                            next.slots[($level + 1) % CONTEXTS] = if_context((index << 2) + lane as u32, bucket.keys[lane]);
                        }
                        None if bucket.has_spilled() => return None,
                        None => score += backoff,
                    }
                }
            )*};
        }
        level!(0 1 2 3 4 5);
        Some((score, next))
    }

    /// Any step. It goes from the shortest context to the longest, keeping the last listed score and the
    /// back-offs since. A search needs nothing from the shorter ones, so a pruned suffix is no special case.
    #[cold]
    #[inline(never)]
    pub fn step_in_full(&self, from: &State, token: Token) -> (f32, State) {
        let token = self.known(token);
        if self.is_linked() {
            let (score, slot) = self.walk(from.slots[0], token, &self.links);
            return (score, State::linked(slot));
        }
        let word = Word::new(token);
        let mut next = State::default();
        let mut score;
        (score, next.slots[0]) = self.unigram(token);
        for (level, &slot) in from.slots[..self.order - 1].iter().enumerate() {
            let (span, backoff) = self.context(slot);
            score += backoff;
            if level + 2 == self.order {
                score = span.find(&self.leaves, word).map_or(score, |found| found.0);
            } else if let Some((_, slot)) = span.find(&self.inner, word) {
                (score, next.slots[level + 1]) = self.ngram(slot);
            }
        }
        (score, next)
    }

    fn link(&self, slot: u32) -> u32 {
        self.links.get(slot as usize).copied().unwrap_or(0)
    }

    /// Follows `links` from the context in `slot` until `token` is listed: two searches a step, on average.
    fn walk(&self, mut slot: u32, token: Token, links: &[u32]) -> (f32, u32) {
        let link = |slot: u32| links.get(slot as usize).copied().unwrap_or(0);
        let word = Word::new(token);
        let (mut backoffs, mut top_score) = (0.0, None);
        // The bound stops a cycle in a damaged file.
        for _ in 0..self.order {
            if slot == 0 {
                break;
            }
            let (span, backoff) = self.context(slot);
            if slot >= self.last_contexts {
                // A leaf is no context, so the walk goes on for the next state.
                top_score = span.find(&self.leaves, word).map(|found| found.0);
            } else if let Some((score, found)) = span.find(&self.inner, word) {
                let next = if self.ngram(found).1 == 0 { link(found) } else { found };
                return (top_score.unwrap_or(backoffs + score), next);
            }
            backoffs += backoff;
            slot = link(slot);
        }
        let (score, next) = self.unigram(token);
        (top_score.unwrap_or(backoffs + score), next)
    }
}
