//! Steps of a model whose order is too high for a state to hold all its contexts.
//!
//! The state holds the longest. Links to the shorter ones would double the file, so they are found again when a step
//! backs off: the nodes lie in the order of their words, so a position gives its words by a descent from the first.

use super::Compact;
use super::codes::POSITION_BITS;
use crate::ngram::bits::{mask, partition_point};
use crate::ngram::{MAX_ORDER, State};
use crate::text::Token;

/// A context of one word or more.
#[derive(Clone, Copy)]
pub(super) struct Deep {
    pub len: usize,
    first: Token,
    pub last: Token,
    /// Zero for one word.
    pub position: u64,
}

impl From<Deep> for State {
    fn from(Deep { len, first, last, position }: Deep) -> Self {
        Self { slots: [len as u32, first, last, position as u32, (position >> 32) as u32, 0] }
    }
}

/// The words of a context, each as a token and as its key after the one before.
struct Path {
    tokens: [Token; MAX_ORDER],
    keys: [u32; MAX_ORDER],
}

impl Compact {
    /// The longest context of `state`, unless that is empty.
    pub(super) fn deepest(&self, state: &State) -> Option<Deep> {
        let [len, first, last, low, high, _] = state.slots;
        let position = (u64::from(high) << 32 | u64::from(low)) & mask(POSITION_BITS);
        (1..self.order).contains(&(len as usize)).then_some(Deep { len: len as usize, first, last, position })
    }

    fn word_context(&self, word: Token) -> Option<Deep> {
        self.unigram(word).is_context().then_some(Deep { len: 1, first: word, last: word, position: 0 })
    }

    /// `None` only for a damaged file or a foreign state.
    fn path(&self, context: Deep) -> Option<Path> {
        let last_before = |len: u32, node: &dyn Fn(u32) -> u64| {
            (partition_point(len.into(), |index| node(index as u32) < context.position) as u32).checked_sub(1)
        };
        let mut path = Path { tokens: [context.first; MAX_ORDER], keys: [0; MAX_ORDER] };
        let first = self.unigram(context.first);
        path.keys[1] = last_before(first.bigrams, &|rank| self.bigram(&first, rank).1)?;
        let mut node;
        (path.tokens[1], node) = self.bigram(&first, path.keys[1]);
        for len in 2..context.len {
            let list = self.context(len, self.node(len, node).1).1;
            let index = last_before(list.len, &|index| self.successor(len + 1, list, index).1)?;
            (path.keys[len], node) = self.successor(len + 1, list, index);
            path.tokens[len] = self.token_of(&self.unigram(path.tokens[len - 1]), path.keys[len]);
        }
        Some(path)
    }

    /// The words of `path` from `start` up to `end`, which are two or more, if they matter as a context.
    fn part(&self, path: &Path, start: usize, end: usize) -> Option<Deep> {
        let (first, rank) = (self.unigram(path.tokens[start]), path.keys[start + 1]);
        let context_at = |len: usize, node: u64| Some(self.node(len, node).1).filter(|&position| position != 0);
        let mut position = context_at(2, (rank < first.bigrams).then(|| self.bigram(&first, rank).1)?)?;
        for (&key, len) in path.keys[start + 2..end].iter().zip(2..) {
            let block = self.block_for(self.context(len, position).1, key);
            position = context_at(len + 1, self.find(len + 1, block, key)?.1)?;
        }
        Some(Deep { len: end - start, first: path.tokens[start], last: path.tokens[end - 1], position })
    }

    /// The proper suffixes of `context` that matter, longest first. Nothing is read until one is asked for.
    pub(super) fn suffixes(&self, context: Deep) -> impl Iterator<Item = Deep> {
        let mut path = None;
        (1..context.len).filter_map(move |start| match context.len - start {
            1 => self.word_context(context.last),
            _ => self.part(path.get_or_insert_with(|| self.path(context)).as_ref()?, start, context.len),
        })
    }

    /// Searches ever shorter contexts until it has both the score and the next state.
    pub(super) fn step_deep(&self, from: &State, token: Token) -> (f32, State) {
        let (mut backoffs, mut score) = (0.0, None);
        if let Some(longest) = self.deepest(from) {
            let previous = self.unigram(longest.last);
            let (key, bigram) = self.key_of(&previous, self.bigram_block_for(&previous, token), token);
            for context in std::iter::once(longest).chain(self.suffixes(longest)) {
                let (backoff, node) = if context.len == 1 {
                    (previous.backoff, bigram)
                } else {
                    let (backoff, list) = self.context(context.len, context.position);
                    (backoff, self.find(context.len + 1, self.block_for(list, key), key).map(|found| found.1))
                };
                if let Some((listed, position)) = node.map(|node| self.node(context.len + 1, node)) {
                    let score = *score.get_or_insert(backoffs + listed);
                    if position != 0 {
                        return (score, Deep { len: context.len + 1, last: token, position, ..context }.into());
                    }
                }
                backoffs += backoff;
            }
        }
        let next = self.word_context(token).map(State::from).unwrap_or_default();
        (score.unwrap_or(backoffs + self.unigram(token).score), next)
    }
}
