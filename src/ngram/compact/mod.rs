//! The compact layout: a trie, first word first, packed into bits, with Elias-Fano lists and quantised values.
//!
//! An n-gram is followed in the file by everything that extends it, so a search that finds one has mostly loaded
//! what the next word needs too. From trigrams on, a word is stored as its *key*: its rank among the words that
//! follow the word before it, which is far smaller than its token. One search among the bigrams gives the key, and
//! the searches of the longer contexts are then independent. `docs/file-format.md` gives the bits.
//! Every read is checked, so any file and any state are safe.

mod build;
mod codes;
mod deep;
mod list;
mod quantise;
mod step;

use bytemuck::{Pod, Zeroable};

use super::MAX_ORDER;
use super::bits::{Bits, mask, partition_point};
use super::fast::MAX_WORDS;
use crate::base::{Array, Container, Error, Result};
use crate::text::Token;
use codes::{BLOCK, POSITION_BITS, Sequence, WIDTH_BITS, read_count, read_key};

/// The widths that a quantised value may have.
pub const BITS: std::ops::RangeInclusive<u8> = 4..=16;

/// A word's own values, which are exact, and its bigrams.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
struct Unigram {
    score: f32,
    backoff: f32,
    first_block: u32,
    bigrams: u32,
}

impl Unigram {
    fn is_context(&self) -> bool {
        self.bigrams != 0 || self.backoff != 0.0
    }
}

/// How the values of one order are coded.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
struct Coding {
    /// Where its codebooks start among the values.
    scores: u32,
    backoffs: u32,
    /// The code of the back-off that goes without saying.
    usual: u16,
    score_width: u8,
    backoff_width: u8,
}

/// The successors of a context of two words or more.
#[derive(Clone, Copy, Default)]
struct List {
    position: u64,
    len: u32,
}

/// Up to [`BLOCK`] successors of one context: their keys, where their nodes start, and the nodes.
#[derive(Clone, Copy, Default)]
struct Block {
    position: u64,
    len: u32,
    /// What its keys are counted from.
    base: u32,
}

/// What a list of several blocks starts with: the first key and the offset of each block but the first.
#[derive(Clone, Copy)]
struct Directory {
    key_width: u32,
    offset_width: u32,
    entries: u64,
    end: u64,
}

/// A model's n-grams, read in place. A *node* is the position of an n-gram's score, which its *context* follows:
/// its back-off and its successors.
#[derive(Clone, Debug)]
pub struct Compact {
    order: usize,
    unigrams: Array<Unigram>,
    /// For each block of bigrams, its first token above its position.
    blocks: Array<u64>,
    nodes: Array<u8>,
    values: Array<f32>,
    /// By order.
    codings: [Coding; MAX_ORDER + 1],
    /// Whether some n-gram's last two words are no bigram.
    has_gaps: bool,
}

impl Compact {
    /// Reads in place what [`Self::build`] stored, for a model with `counts` n-grams of each order.
    pub fn load(container: &Container, counts: &[u64]) -> Result<Self> {
        let damaged = || Error::bad_input("the model file is damaged: its n-grams have an impossible size");
        let (unigrams, nodes) = (container.array("ngram.unigrams")?, container.array::<u8>("ngram.nodes")?);
        let directory = container.array::<u32>("ngram.directory")?;
        let (&gaps, stored) = directory.split_first().ok_or_else(damaged)?;
        let stored: &[Coding] = bytemuck::try_cast_slice(stored).map_err(|_| damaged())?;
        let longer = counts.iter().skip(1).fold(0, |total: u64, &count| total.saturating_add(count));
        if counts.len() != stored.len() + 1
            || counts.len() > MAX_ORDER
            || counts[0] != unigrams.len() as u64
            || unigrams.len() > MAX_WORDS
            || longer / 8 > nodes.len() as u64
            || counts.iter().any(|&count| count > u32::MAX.into())
            || stored.iter().any(|coding| coding.score_width.max(coding.backoff_width) > *BITS.end())
        {
            return Err(damaged());
        }
        let mut codings = [Coding::default(); MAX_ORDER + 1];
        codings[2..][..stored.len()].copy_from_slice(stored);
        let (blocks, values) = (container.array("ngram.blocks")?, container.array("ngram.values")?);
        Ok(Self { order: counts.len(), unigrams, blocks, nodes, values, codings, has_gaps: gaps != 0 })
    }

    #[inline(always)]
    fn bits(&self) -> Bits<'_> {
        Bits(&self.nodes)
    }

    #[inline(always)]
    fn words(&self) -> u32 {
        self.unigrams.len() as u32
    }

    #[inline(always)]
    fn unigram(&self, token: Token) -> Unigram {
        let unigram = self.unigrams.get(token as usize).copied().unwrap_or_default();
        Unigram { bigrams: unigram.bigrams.min(self.words()), ..unigram }
    }

    #[inline(always)]
    fn value(&self, codebook: u32, code: u64) -> f32 {
        self.values.get(codebook.wrapping_add(code as u32) as usize).copied().unwrap_or(0.0)
    }

    /// The score of the n-gram of `order` at `node`, and its context; zero if that cannot matter.
    #[inline(always)]
    fn node(&self, order: usize, node: u64) -> (f32, u64) {
        let (coding, field) = (&self.codings[order], self.bits().peek(node));
        let is_context = order < self.order && field >> coding.score_width & 3 != build::BARE;
        let context = (node + u64::from(coding.score_width)) & mask(POSITION_BITS);
        (self.value(coding.scores, field & mask(coding.score_width.into())), if is_context { context } else { 0 })
    }

    /// The back-off and successors of `context`, which has `order` words.
    #[inline(always)]
    fn context(&self, order: usize, context: u64) -> (f32, List) {
        let (coding, field) = (&self.codings[order], self.bits().peek(context));
        if field & 1 == build::USUAL {
            return (self.value(coding.backoffs, coding.usual.into()), List { position: context + 1, len: 1 });
        }
        let (len, position) = read_count(self.bits(), context + 2 + u64::from(coding.backoff_width));
        let backoff = self.value(coding.backoffs, field >> 2 & mask(coding.backoff_width.into()));
        (backoff, List { position, len: len.min(self.words()) })
    }

    #[inline(always)]
    fn directory(&self, list: List) -> Directory {
        let field = self.bits().peek(list.position);
        let [key_width, offset_width] = [field, field >> WIDTH_BITS].map(|field| (field & mask(WIDTH_BITS)) as u32);
        let entries = list.position + 2 * u64::from(WIDTH_BITS);
        let end = entries + u64::from((list.len - 1) / BLOCK) * u64::from(key_width + offset_width);
        Directory { key_width, offset_width, entries, end }
    }

    /// Block `index` of `list`.
    #[inline(always)]
    fn block(&self, list: List, index: u32) -> Block {
        let len = (list.len - index * BLOCK).min(BLOCK);
        if list.len <= BLOCK {
            return Block { position: list.position, len, base: 0 };
        }
        let Directory { key_width, offset_width, entries, end } = self.directory(list);
        let Some(entry) = index.checked_sub(1) else { return Block { position: end, len, base: 0 } };
        let entry = entries + u64::from(entry) * u64::from(key_width + offset_width);
        let offset = self.bits().read(entry + u64::from(key_width), offset_width) & mask(POSITION_BITS);
        Block { position: end + offset, len, base: self.bits().read(entry, key_width) as u32 }
    }

    /// The block of `list` that has `key`, if any has.
    #[inline(always)]
    fn block_for(&self, list: List, key: u32) -> Block {
        if list.len <= BLOCK {
            return self.block(list, 0);
        }
        let Directory { key_width, offset_width, entries, .. } = self.directory(list);
        let first_key = |entry| self.bits().read(entries + entry * u64::from(key_width + offset_width), key_width);
        self.block(
            list,
            partition_point(((list.len - 1) / BLOCK).into(), |entry| first_key(entry) <= key.into()) as u32,
        )
    }

    /// Block `index` of the bigrams that start with `first`.
    #[inline(always)]
    fn bigram_block(&self, first: &Unigram, index: u32) -> Block {
        let entry = self.blocks.get(first.first_block.wrapping_add(index) as usize).copied().unwrap_or(0);
        let len = (first.bigrams - index * BLOCK).min(BLOCK);
        Block { position: entry & mask(POSITION_BITS), len, base: (entry >> POSITION_BITS) as u32 }
    }

    /// The index of the block that has `token` after `first`, if any has.
    #[inline(always)]
    fn bigram_block_for(&self, first: &Unigram, token: Token) -> u32 {
        let own = self.blocks.get(first.first_block as usize..);
        let own = own.and_then(|rest| rest.get(1..first.bigrams.div_ceil(BLOCK) as usize)).unwrap_or_default();
        own.partition_point(|entry| entry >> POSITION_BITS <= token.into()) as u32
    }

    /// The node of n-gram `index` in a block of two or more n-grams of `order`, whose keys end at `position`.
    #[inline(always)]
    fn node_in(&self, order: usize, block: Block, position: u64, index: u32) -> u64 {
        if order == self.order {
            return position + u64::from(index * u32::from(self.codings[order].score_width));
        }
        let offsets = Sequence::open(self.bits(), position, block.len - 1);
        offsets.end() + index.checked_sub(1).map_or(0, |index| offsets.get(self.bits(), index))
    }

    /// The index in `block` and the node of the n-gram of `order` that has `key`.
    #[inline(always)]
    fn find(&self, order: usize, block: Block, key: u32) -> Option<(u32, u64)> {
        let key = key.checked_sub(block.base)?;
        match block.len {
            0 => None,
            1 => Some(read_key(self.bits(), block.position)).filter(|only| only.0 == key).map(|only| (0, only.1)),
            len => {
                let keys = Sequence::open(self.bits(), block.position, len);
                keys.find(self.bits(), key.into()).map(|index| (index, self.node_in(order, block, keys.end(), index)))
            }
        }
    }

    /// The key and node of n-gram `index` of `block`, whose n-grams have `order` words.
    #[inline]
    fn entry(&self, order: usize, block: Block, index: u32) -> (u32, u64) {
        let (key, node) = if block.len == 1 {
            read_key(self.bits(), block.position)
        } else {
            let keys = Sequence::open(self.bits(), block.position, block.len);
            (keys.get(self.bits(), index) as u32, self.node_in(order, block, keys.end(), index))
        };
        (block.base.wrapping_add(key), node)
    }

    /// The key and node of successor `index` of `list`.
    #[inline]
    fn successor(&self, order: usize, list: List, index: u32) -> (u32, u64) {
        self.entry(order, self.block(list, index / BLOCK), index % BLOCK)
    }

    /// The token and node of the bigram of this `rank` among those that start with `first`.
    #[inline]
    fn bigram(&self, first: &Unigram, rank: u32) -> (Token, u64) {
        self.entry(2, self.bigram_block(first, rank / BLOCK), rank % BLOCK)
    }

    /// The key of `token` after `previous`, whose block `index` would have it, and the node of their bigram.
    /// A token that makes no bigram is keyed after all that do.
    #[inline(always)]
    fn key_of(&self, previous: &Unigram, index: u32, token: Token) -> (u32, Option<u64>) {
        match self.find(2, self.bigram_block(previous, index), token) {
            Some((lane, node)) => (index * BLOCK + lane, Some(node)),
            None => (previous.bigrams + token, None),
        }
    }

    /// The token that `key` stands for after `previous`.
    #[inline]
    fn token_of(&self, previous: &Unigram, key: u32) -> Token {
        key.checked_sub(previous.bigrams).unwrap_or_else(|| self.bigram(previous, key).0)
    }
}
