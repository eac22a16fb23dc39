//! One head of attention for one query, over keys and values that lie anywhere in a pool.

use super::lanes::{LANES, Lanes, prefetch};

/// The most columns in a head.
pub const WIDEST_HEAD: usize = 256;

/// Neighbouring slots whose entries for one head lie together.
pub const SLOT_GROUP: usize = 16;

/// Where things lie in a pool: `[slots / 16, heads, 16, key and value, width]`. A head's entries are then
/// not a power of two apart, which caches handle badly, and the pool grows at its end.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub heads: usize,
    /// The head's width, padded with zeros to a multiple of [`LANES`].
    pub width: usize,
}

impl Layout {
    /// The start of a key, which its value follows.
    #[inline(always)]
    pub fn offset(self, slot: u32, head: usize) -> usize {
        let slot = slot as usize;
        ((slot / SLOT_GROUP * self.heads + head) * SLOT_GROUP + slot % SLOT_GROUP) * 2 * self.width
    }
}

/// A number in a pool.
pub trait Stored: Sized {
    fn widen<V: Lanes>(numbers: &[Self; LANES]) -> V;
}

impl Stored for f32 {
    #[inline(always)]
    fn widen<V: Lanes>(numbers: &[Self; LANES]) -> V {
        V::from_array(*numbers)
    }
}

impl Stored for u16 {
    #[inline(always)]
    fn widen<V: Lanes>(numbers: &[Self; LANES]) -> V {
        V::from_halves(numbers)
    }
}

/// All that a pool holds.
#[derive(Clone, Copy)]
pub enum Entries<'a> {
    Singles(&'a [f32]),
    /// The bits of f16 numbers.
    Halves(&'a [u16]),
}

/// One query's view of one head of a pool.
pub struct Head<'a> {
    pub pool: Entries<'a>,
    pub layout: Layout,
    pub head: usize,
    /// The slots to attend to; at least one.
    pub slots: &'a [u32],
    /// Slots that will be wanted soon.
    pub upcoming: &'a [u32],
    /// The factor on `query · key`.
    pub scale: f32,
}

kernel! {
    /// `out = softmax(scale × query · keys + scores) values`. On entry `scores` holds each slot's bias, and then
    /// padding to a multiple of [`LANES`].
    pub fn attend<V>(head: &Head<'_>, query: &[f32], scores: &mut [f32], out: &mut [f32]) {
        match head.pool {
            Entries::Singles(pool) => attend_in::<V, _>(head, pool, query, scores, out),
            Entries::Halves(pool) => attend_in::<V, _>(head, pool, query, scores, out),
        }
    }
}

#[inline(always)]
fn attend_in<V: Lanes, T: Stored>(head: &Head<'_>, pool: &[T], query: &[f32], scores: &mut [f32], out: &mut [f32]) {
    // A constant width unrolls the loops and keeps the query in registers.
    match head.layout.width {
        64 => attend_at::<V, T, 4>(head, pool, 64, query, scores, out),
        128 => attend_at::<V, T, 8>(head, pool, 128, query, scores, out),
        width => attend_at::<V, T, { WIDEST_HEAD / LANES }>(head, pool, width, query, scores, out),
    }
}

#[inline(always)]
fn attend_at<V: Lanes, T: Stored, const MOST: usize>(
    head: &Head<'_>,
    pool: &[T],
    width: usize,
    query: &[f32],
    scores: &mut [f32],
    out: &mut [f32],
) {
    let (layout, vectors, zero) = (Layout { width, ..head.layout }, width / LANES, V::splat(0.0));
    for &slot in head.upcoming {
        let entry = pool.as_ptr().wrapping_add(layout.offset(slot, head.head));
        for line in 0..2 * width * size_of::<T>() / 64 {
            prefetch(entry.cast::<[u8; 64]>().wrapping_add(line));
        }
    }
    let mut scaled = [zero; MOST];
    for i in 0..vectors {
        scaled[i] = V::load(&query[i * LANES..]) * V::splat(head.scale);
    }

    scores[head.slots.len()..].fill(f32::MIN);
    let mut peaks = V::splat(f32::MIN);
    for (slots, scores) in head.slots.chunks(LANES).zip(scores.as_chunks_mut().0) {
        let mut products = [zero; LANES];
        for (product, &slot) in products.iter_mut().zip(slots) {
            let key = &pool[layout.offset(slot, head.head)..][..width];
            let mut sum = zero;
            for (&query, key) in scaled.iter().zip(key.as_chunks().0) {
                sum = query.mul_add(T::widen(key), sum);
            }
            *product = sum;
        }
        let total = sum_each(&products) + V::from_array(*scores);
        peaks = peaks.max(total);
        *scores = total.to_array();
    }

    let peak = V::splat(peaks.greatest());
    let mut total = zero;
    for scores in scores.as_chunks_mut().0 {
        let weights = (V::from_array(*scores) - peak).exp();
        total = total + weights;
        *scores = weights.to_array();
    }

    let mut sums = [zero; MOST];
    for (&slot, &weight) in head.slots.iter().zip(&*scores) {
        let value = &pool[layout.offset(slot, head.head) + width..][..width];
        for (sum, value) in sums.iter_mut().zip(value.as_chunks().0) {
            *sum = V::splat(weight).mul_add(T::widen(value), *sum);
        }
    }
    let share = V::splat(1.0 / total.sum());
    for i in 0..vectors {
        (sums[i] * share).store(&mut out[i * LANES..]);
    }
}

/// Lane `i` is the sum of the lanes of `x[i]`.
#[inline(always)]
fn sum_each<V: Lanes>(x: &[V; LANES]) -> V {
    let mut fours = [x[0]; 4];
    for (four, x) in fours.iter_mut().zip(x.as_chunks::<4>().0) {
        *four = x[0].fold::<1>(x[1]).fold::<2>(x[2].fold::<1>(x[3]));
    }
    fours[0].fold::<4>(fours[1]).fold::<8>(fours[2].fold::<4>(fours[3]))
}
