//! Buckets of four n-grams, and the search of one context's buckets for a word.

use bytemuck::{Pod, Zeroable};

use crate::text::Token;

/// The n-grams in a bucket.
pub const LANES: usize = 4;

/// A key is `(word + 1) << WORD_SHIFT | SPILLED | shape`. A free lane's is zero.
const WORD_SHIFT: u32 = 7;
/// Set in the first key of a bucket that was full when another n-gram hashed or moved on to it.
pub const SPILLED: u32 = 1 << 6;
/// The shapes that a key can name.
pub const SHAPES: usize = 64;
/// The words that a key can name.
pub const MAX_WORDS: usize = (1 << (32 - WORD_SHIFT)) - 1;

/// A bucket of n-grams that can be contexts: one cache line.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Inner {
    pub keys: [u32; LANES],
    pub scores: [f32; LANES],
    pub backoffs: [f32; LANES],
    /// The first bucket of each n-gram's successors.
    pub successors: [u32; LANES],
}

/// A bucket of the top order: half a cache line.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Leaf {
    pub keys: [u32; LANES],
    pub scores: [f32; LANES],
}

pub trait Bucket: Pod + Send {
    /// The keys come first in both kinds of bucket, and the scores second.
    #[inline(always)]
    fn keys(&self) -> &[u32; LANES] {
        &bytemuck::cast_slice(std::slice::from_ref(self))[0]
    }

    fn keys_mut(&mut self) -> &mut [u32; LANES] {
        &mut bytemuck::cast_slice_mut(std::slice::from_mut(self))[0]
    }

    #[inline(always)]
    fn score_bits(&self, lane: usize) -> u32 {
        bytemuck::cast_slice::<_, [u32; LANES]>(std::slice::from_ref(self))[1][lane]
    }

    /// One bit for each lane that holds `word`.
    #[inline(always)]
    fn matches(&self, word: Word) -> u32 {
        matching_lanes(self.keys(), word.number)
    }

    /// The one of `lanes` that holds `word`.
    #[inline(always)]
    fn lane(&self, word: Word, lanes: u32) -> Option<usize> {
        let found = self.matches(word) & lanes;
        (found != 0).then(|| found.trailing_zeros() as usize)
    }

    /// Whether a search that fails here goes on to the next bucket.
    #[inline(always)]
    fn has_spilled(&self) -> bool {
        self.keys()[0] & SPILLED != 0
    }
}

impl Bucket for Inner {}
impl Bucket for Leaf {}

/// The room that a context's successors take: some lanes of one bucket, or all lanes of several.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Shape {
    pub buckets: u32,
    /// One bit for each lane.
    pub lanes: u32,
}

/// A word in the two forms that a search needs.
#[derive(Clone, Copy)]
pub struct Word {
    /// The token plus one.
    number: u32,
    hash: u32,
}

impl Word {
    /// `token` is below [`MAX_WORDS`].
    #[inline(always)]
    pub fn new(token: Token) -> Self {
        // Fibonacci hashing spreads runs of ids, such as the commonest words, more evenly than chance would.
        Self { number: token + 1, hash: token.wrapping_mul(0x9e37_79b1) }
    }

    /// The key of an n-gram that ends in this word, before its shape is added.
    pub fn key(self) -> u32 {
        self.number << WORD_SHIFT
    }

    /// Where the search starts, in a table of this many `buckets`.
    #[inline(always)]
    pub fn home(self, buckets: u32) -> u32 {
        ((u64::from(self.hash) * u64::from(buckets)) >> 32) as u32
    }
}

/// The word of a lane, unless it is free.
pub fn token_of(key: u32) -> Option<Token> {
    (key >> WORD_SHIFT).checked_sub(1)
}

/// The successors of one context.
#[derive(Clone, Copy)]
pub struct Span {
    pub first: u32,
    pub shape: Shape,
}

impl Span {
    /// No successors: no lanes of the empty bucket.
    pub const NONE: Self = Self { first: 0, shape: Shape { buckets: 1, lanes: 0 } };

    /// The bucket in which the search for `word` starts.
    #[inline(always)]
    pub fn home(self, word: Word) -> u32 {
        self.first.wrapping_add(word.home(self.shape.buckets))
    }

    /// The score and slot of `word`, by linear probing from its own bucket, wrapping round.
    #[inline]
    pub fn find<B: Bucket>(self, buckets: &[B], word: Word) -> Option<(f32, u32)> {
        let mut step = word.home(self.shape.buckets);
        for _ in 0..self.shape.buckets {
            let index = self.first.wrapping_add(step);
            let bucket = buckets.get(index as usize)?;
            match bucket.lane(word, self.shape.lanes) {
                Some(lane) => return Some((f32::from_bits(bucket.score_bits(lane)), index << 2 | lane as u32)),
                None if !bucket.has_spilled() => return None,
                None => {}
            }
            step = if step + 1 == self.shape.buckets { 0 } else { step + 1 };
        }
        None
    }

    /// Calls `visit` with the word, score and slot of each successor.
    pub fn list<B: Bucket>(self, buckets: &[B], mut visit: impl FnMut(Token, f32, u32)) {
        let own = buckets.iter().enumerate().skip(self.first as usize).take(self.shape.buckets as usize);
        for (index, bucket) in own {
            for lane in (0..LANES).filter(|lane| self.shape.lanes >> lane & 1 != 0) {
                if let Some(token) = token_of(bucket.keys()[lane]) {
                    visit(token, f32::from_bits(bucket.score_bits(lane)), (index * LANES + lane) as u32);
                }
            }
        }
    }
}

#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
fn matching_lanes_plain(keys: &[u32; LANES], number: u32) -> u32 {
    (0..LANES).map(|lane| u32::from(keys[lane] >> WORD_SHIFT == number) << lane).sum()
}

#[cfg(not(target_arch = "x86_64"))]
use matching_lanes_plain as matching_lanes;

/// One bit for each lane that holds the word with this `number`.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn matching_lanes(keys: &[u32; LANES], number: u32) -> u32 {
    use std::arch::x86_64::*;
    // SAFETY: every x86-64 processor has SSE2.
    unsafe {
        let words = _mm_srli_epi32::<{ WORD_SHIFT as i32 }>(bytemuck::cast(*keys));
        _mm_movemask_ps(_mm_castsi128_ps(_mm_cmpeq_epi32(words, _mm_set1_epi32(number as i32)))) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vector_and_plain_comparisons_agree() {
        let mut random = fastrand::Rng::with_seed(1);
        let words = [0, 1, 2, MAX_WORDS as Token - 1];
        for _ in 0..1000 {
            let keys = [0; LANES].map(|_| Word::new(words[random.usize(..4)]).key() | random.u32(..1 << WORD_SHIFT));
            let number = Word::new(words[random.usize(..4)]).number;
            assert_eq!(matching_lanes(&keys, number), matching_lanes_plain(&keys, number));
        }
    }
}
