//! The fast layout: a trie, first word first, in which each context's successors are a small hash table.
//!
//! A look-up reads one cache line for each context, and that line also says where the next word's
//! search goes. A [`State`] names every suffix of the history that is a context, so the searches of one
//! step are independent: their cache misses overlap, and no branch depends on their results.
//! Orders too high for a state to hold that many are walked through suffix links instead.
//! `docs/file-format.md` gives the bytes. Every index is checked, so any file and any state are safe.

mod batch;
#[allow(unsafe_code)]
mod bucket;
mod build;
mod list;

use std::hash::{Hash, Hasher};
use std::hint::select_unpredictable;

use bytemuck::{Pod, Zeroable};

use super::{MAX_ORDER, UNKNOWN};
use crate::base::{Array, Container, Error, Result};
use crate::text::Token;
use bucket::{Bucket, Found, Inner, LANES, Leaf, MAX_WORDS, SHAPES, Shape, Span, Word, bucket_at};

/// The contexts that a state can hold.
const CONTEXTS: usize = 6;

/// As much of a history as can still matter to an n-gram model. It has this size at every order.
///
/// States of one model are equal when their bytes are. All zeros is the empty context. Bytes that
/// no model gave are safe, and give meaningless scores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct State {
    /// The slot of the last word, of the last two, and so on; zero for one that has neither successors
    /// nor a back-off. In a linked model the first is the slot of the longest context, and the rest are zero.
    slots: [u32; CONTEXTS],
}

impl Hash for State {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        bytemuck::cast::<_, [u64; CONTEXTS / 2]>(self.slots).into_iter().for_each(|pair| hasher.write_u64(pair));
    }
}

impl State {
    fn linked(slot: u32) -> Self {
        let mut state = Self::default();
        state.slots[0] = slot;
        state
    }
}

/// Calls `$fixed::<N>` for a model whose states hold `N` contexts, or `$linked`.
macro_rules! by_order {
    ($layout:ident, $fixed:ident, $linked:ident, $($argument:expr),*) => {
        match $layout.order {
            1 => $layout.$fixed::<0>($($argument),*),
            2 => $layout.$fixed::<1>($($argument),*),
            3 => $layout.$fixed::<2>($($argument),*),
            4 => $layout.$fixed::<3>($($argument),*),
            5 => $layout.$fixed::<4>($($argument),*),
            6 => $layout.$fixed::<5>($($argument),*),
            7 => $layout.$fixed::<6>($($argument),*),
            _ => $layout.$linked($($argument),*),
        }
    };
}
use by_order;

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

#[inline(always)]
fn unigram_slot(token: Token) -> u32 {
    token + LANES as u32
}

/// `slot` if its n-gram can matter as a context, and otherwise zero.
#[inline(always)]
fn if_context(slot: u32, key: u32) -> u32 {
    select_unpredictable(!key.is_multiple_of(SHAPES as u32), slot, 0)
}

/// The listed score, or else the backed-off one.
#[inline(always)]
fn listed_or<B: Bucket>(found: &Found<'_, B>, backed_off: f32) -> f32 {
    // As integers, because x86 compilers choose between floats by branching.
    f32::from_bits(select_unpredictable(found.lanes != 0, found.score().to_bits(), backed_off.to_bits()))
}

impl Found<'_, Inner> {
    /// The slot of the n-gram, if it is listed and can matter as a context.
    #[inline(always)]
    fn context(&self) -> u32 {
        if_context(self.slot(), select_unpredictable(self.lanes != 0, self.bucket.keys[self.lane()], 0))
    }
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

    /// The successors and back-off of the context in `slot`. Slot zero has none of either.
    #[inline(always)]
    fn context(&self, slot: u32) -> (Span, f32) {
        let (bucket, lane) = (bucket_at(&self.inner, slot >> 2), slot as usize % LANES);
        let shape = self.shapes[bucket.keys[lane] as usize % SHAPES];
        (Span { first: bucket.successors[lane], shape }, bucket.backoffs[lane])
    }

    /// The score of a known token with no context, and its slot if it can matter as a context.
    #[inline(always)]
    fn unigram(&self, token: Token) -> (f32, u32) {
        let slot = unigram_slot(token);
        let (bucket, lane) = (bucket_at(&self.inner, slot >> 2), slot as usize % LANES);
        (bucket.scores[lane], if_context(slot, bucket.keys[lane]))
    }

    /// The score of `token` after `from`, and the state that follows.
    #[inline]
    pub fn step(&self, from: &State, token: Token) -> (f32, State) {
        by_order!(self, step_fixed, step_linked, from, self.known(token))
    }

    /// Goes from the shortest context to the longest, keeping the last listed score and the back-offs
    /// since. A search needs nothing from the shorter ones, so a pruned suffix is no special case.
    #[inline(always)]
    fn step_fixed<const N: usize>(&self, from: &State, token: Token) -> (f32, State) {
        let word = Word::new(token);
        let mut next = State::default();
        let mut score;
        (score, next.slots[0]) = self.unigram(token);
        for level in 0..N {
            let (span, backoff) = self.context(from.slots[level]);
            if level + 1 < N {
                let found = span.find(&self.inner, word);
                (score, next.slots[level + 1]) = (listed_or(&found, score + backoff), found.context());
            } else {
                score = listed_or(&span.find(&self.leaves, word), score + backoff);
            }
        }
        (score, next)
    }

    fn link(&self, slot: u32) -> u32 {
        self.links.get(slot as usize).copied().unwrap_or(0)
    }

    fn step_linked(&self, from: &State, token: Token) -> (f32, State) {
        let (score, slot) = self.walk(from.slots[0], token, &self.links);
        (score, State::linked(slot))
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
                let found = span.find(&self.leaves, word);
                top_score = (found.lanes != 0).then(|| found.score());
            } else {
                let found = span.find(&self.inner, word);
                if found.lanes != 0 {
                    let next = if found.context() == 0 { link(found.slot()) } else { found.slot() };
                    return (top_score.unwrap_or(backoffs + found.score()), next);
                }
            }
            backoffs += backoff;
            slot = link(slot);
        }
        let (score, next) = self.unigram(token);
        (top_score.unwrap_or(backoffs + score), next)
    }
}
