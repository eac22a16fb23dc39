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
    /// Stands in for a bucket outside the file, which only a damaged file or state names.
    const EMPTY: &'static Self;

    fn keys(&self) -> &[u32; LANES];
    fn keys_mut(&mut self) -> &mut [u32; LANES];
    fn scores(&self) -> &[f32; LANES];
}

macro_rules! bucket {
    ($name:ident, $empty:expr) => {
        impl Bucket for $name {
            const EMPTY: &'static Self = &$empty;

            #[inline(always)]
            fn keys(&self) -> &[u32; LANES] {
                &self.keys
            }

            fn keys_mut(&mut self) -> &mut [u32; LANES] {
                &mut self.keys
            }

            #[inline(always)]
            fn scores(&self) -> &[f32; LANES] {
                &self.scores
            }
        }
    };
}

bucket!(Inner, Inner { keys: [0; LANES], scores: [0.0; LANES], backoffs: [0.0; LANES], successors: [0; LANES] });
bucket!(Leaf, Leaf { keys: [0; LANES], scores: [0.0; LANES] });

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
    pub key: u32,
    hash: u32,
}

impl Word {
    /// `token` is below [`MAX_WORDS`].
    #[inline(always)]
    pub fn new(token: Token) -> Self {
        // Fibonacci hashing spreads runs of ids, such as the commonest words, more evenly than chance would.
        Self { key: (token + 1) << WORD_SHIFT, hash: token.wrapping_mul(0x9e37_79b1) }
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

/// The end of a search. If `lanes` is zero, the word is not listed.
pub struct Found<'a, B> {
    pub bucket: &'a B,
    index: u32,
    pub lanes: u32,
}

impl<B: Bucket> Found<'_, B> {
    #[inline(always)]
    pub fn lane(&self) -> usize {
        self.lanes.trailing_zeros() as usize % LANES
    }

    #[inline(always)]
    pub fn slot(&self) -> u32 {
        self.index << 2 | self.lane() as u32
    }

    #[inline(always)]
    pub fn score(&self) -> f32 {
        self.bucket.scores()[self.lane()]
    }
}

#[inline(always)]
pub fn bucket_at<B: Bucket>(buckets: &[B], index: u32) -> &B {
    buckets.get(index as usize).unwrap_or_else(|| outside())
}

/// Out of line, so that the bounds check is a predicted branch and adds nothing to a load's latency.
#[cold]
#[inline(never)]
fn outside<B: Bucket>() -> &'static B {
    B::EMPTY
}

impl Span {
    /// The bucket in which the search for `word` starts.
    #[inline(always)]
    pub fn home(self, word: Word) -> u32 {
        self.first.wrapping_add(word.home(self.shape.buckets))
    }

    /// Searches for `word`. Unless its bucket spilled, no branch depends on whether it is there.
    #[inline(always)]
    pub fn find<B: Bucket>(self, buckets: &[B], word: Word) -> Found<'_, B> {
        self.find_at_home(buckets, word).unwrap_or_else(|| self.find_spilled(buckets, word))
    }

    /// As [`Self::find`], but gives up where the search would go on to another bucket.
    #[inline(always)]
    pub fn find_at_home<B: Bucket>(self, buckets: &[B], word: Word) -> Option<Found<'_, B>> {
        let index = self.home(word);
        let bucket = bucket_at(buckets, index);
        let lanes = matching_lanes(bucket.keys(), word.key) & self.shape.lanes;
        (bucket.keys()[0] & SPILLED | lanes != SPILLED).then_some(Found { bucket, index, lanes })
    }

    /// Linear probing from the bucket after the word's own, wrapping round.
    #[cold]
    #[inline(never)]
    fn find_spilled<B: Bucket>(self, buckets: &[B], word: Word) -> Found<'_, B> {
        let home = word.home(self.shape.buckets);
        for step in (home + 1..self.shape.buckets).chain(0..home) {
            let index = self.first.wrapping_add(step);
            let bucket = bucket_at(buckets, index);
            let lanes = matching_lanes(bucket.keys(), word.key);
            if bucket.keys()[0] & SPILLED | lanes != SPILLED {
                return Found { bucket, index, lanes };
            }
        }
        Found { bucket: B::EMPTY, index: 0, lanes: 0 }
    }

    /// Calls `visit` with the word, score and slot of each successor.
    pub fn list<B: Bucket>(self, buckets: &[B], mut visit: impl FnMut(Token, f32, u32)) {
        let own = buckets.iter().enumerate().skip(self.first as usize).take(self.shape.buckets as usize);
        for (index, bucket) in own {
            for lane in (0..LANES).filter(|lane| self.shape.lanes >> lane & 1 != 0) {
                if let Some(token) = token_of(bucket.keys()[lane]) {
                    visit(token, bucket.scores()[lane], (index * LANES + lane) as u32);
                }
            }
        }
    }
}

#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
fn matching_lanes_plain(keys: &[u32; LANES], key: u32) -> u32 {
    (0..LANES).map(|lane| u32::from((keys[lane] ^ key) >> WORD_SHIFT == 0) << lane).sum()
}

#[cfg(not(target_arch = "x86_64"))]
use matching_lanes_plain as matching_lanes;

/// One bit for each lane that holds the word of `key`.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn matching_lanes(keys: &[u32; LANES], key: u32) -> u32 {
    use std::arch::x86_64::*;
    // SAFETY: every x86-64 processor has SSE2.
    unsafe {
        let words = _mm_srli_epi32::<{ WORD_SHIFT as i32 }>(bytemuck::cast(*keys));
        _mm_movemask_ps(_mm_castsi128_ps(_mm_cmpeq_epi32(words, _mm_set1_epi32((key >> WORD_SHIFT) as i32)))) as u32
    }
}

/// Starts loading bucket `index` into the cache, wherever that lies.
#[inline(always)]
pub fn prefetch<B>(buckets: &[B], index: u32) {
    let address = buckets.as_ptr().wrapping_add(index as usize);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint, which faults at no address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch is a hint, which faults at no address.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vector_and_plain_comparisons_agree() {
        let mut random = fastrand::Rng::with_seed(1);
        let words = [0, 1, 2, MAX_WORDS as Token - 1];
        for _ in 0..1000 {
            let keys = [0; LANES].map(|_| Word::new(words[random.usize(..4)]).key | random.u32(..1 << WORD_SHIFT));
            let key = Word::new(words[random.usize(..4)]).key;
            assert_eq!(matching_lanes(&keys, key), matching_lanes_plain(&keys, key));
        }
    }
}
