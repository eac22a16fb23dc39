//! One head of attention for a few queries, over keys and values that lie anywhere in a pool.

use super::lanes::{LANES, Lanes, prefetch};

/// The most columns in a head.
pub const WIDEST_HEAD: usize = 256;

/// The most queries that attend at once.
pub const TOGETHER: usize = 4;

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

/// The view that some queries have of one head of a pool.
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
    /// `out = softmax(scale × query · keys + scores) values` for each of `queries`. On entry each has a row of
    /// `scores` with the slots' biases, padded to a multiple of [`LANES`]; it is left in proportion to the weights.
    pub fn attend<V>(head: &Head<'_>, queries: &[&[f32]], scores: &mut [f32], out: &mut [&mut [f32]]) {
        match head.pool {
            Entries::Singles(pool) => attend_in::<V, _>(head, pool, queries, scores, out),
            Entries::Halves(pool) => attend_in::<V, _>(head, pool, queries, scores, out),
        }
    }
}

#[inline(always)]
fn attend_in<V: Lanes, T: Stored>(
    head: &Head<'_>,
    pool: &[T],
    queries: &[&[f32]],
    scores: &mut [f32],
    out: &mut [&mut [f32]],
) {
    // A constant width unrolls the loops and keeps the queries in registers.
    if V::ROOMY && head.layout.width == 64 && queries.len() == TOGETHER {
        return attend_at::<V, T, TOGETHER, 4>(head, pool, 64, queries, scores, out);
    }
    for (row, scores) in scores.chunks_exact_mut(head.slots.len().next_multiple_of(LANES)).enumerate() {
        let (query, out) = (&queries[row..], &mut out[row..]);
        match head.layout.width {
            64 => attend_at::<V, T, 1, 4>(head, pool, 64, query, scores, out),
            128 => attend_at::<V, T, 1, 8>(head, pool, 128, query, scores, out),
            width => attend_at::<V, T, 1, { WIDEST_HEAD / LANES }>(head, pool, width, query, scores, out),
        }
    }
}

/// The first `R` queries, whose `width` is at most `MOST` vectors.
#[inline(always)]
fn attend_at<V: Lanes, T: Stored, const R: usize, const MOST: usize>(
    head: &Head<'_>,
    pool: &[T],
    width: usize,
    queries: &[&[f32]],
    scores: &mut [f32],
    out: &mut [&mut [f32]],
) {
    let (layout, vectors, zero) = (Layout { width, ..head.layout }, width / LANES, V::splat(0.0));
    let padded = head.slots.len().next_multiple_of(LANES);
    let mut scaled = [[zero; MOST]; R];
    for r in 0..R {
        for i in 0..vectors {
            scaled[r][i] = V::load(&queries[r][i * LANES..]) * V::splat(head.scale);
        }
        scores[r * padded..][head.slots.len()..padded].fill(f32::MIN);
    }

    // One upcoming entry is fetched for each key, so that memory and arithmetic overlap.
    let mut upcoming = head.upcoming.iter();
    let mut peaks = [V::splat(f32::MIN); R];
    let mut products = [[zero; LANES]; R];
    for (block, slots) in head.slots.chunks(LANES).enumerate() {
        for (lane, &slot) in slots.iter().enumerate() {
            if let Some(&slot) = upcoming.next() {
                let entry = pool.as_ptr().wrapping_add(layout.offset(slot, head.head)).cast::<[u8; 64]>();
                for line in 0..2 * width * size_of::<T>() / 64 {
                    prefetch(entry.wrapping_add(line));
                }
            }
            let mut sums = [zero; R];
            for (i, key) in pool[layout.offset(slot, head.head)..][..width].as_chunks().0.iter().enumerate() {
                for r in 0..R {
                    sums[r] = scaled[r][i].mul_add(T::widen(key), sums[r]);
                }
            }
            for r in 0..R {
                products[r][lane] = sums[r];
            }
        }
        for r in 0..R {
            // In the padding, whatever product is left over vanishes beside the least number.
            let scores = &mut scores[r * padded + block * LANES..][..LANES];
            let total = sum_each(&products[r]) + V::load(scores);
            peaks[r] = peaks[r].max(total);
            total.store(scores);
        }
    }

    let mut totals = [zero; R];
    for r in 0..R {
        let peak = V::splat(peaks[r].greatest());
        for scores in scores[r * padded..][..padded].as_chunks_mut().0 {
            let weights = (V::from_array(*scores) - peak).exp();
            totals[r] = totals[r] + weights;
            *scores = weights.to_array();
        }
    }

    let mut sums = [[zero; MOST]; R];
    for (at, &slot) in head.slots.iter().enumerate() {
        for (i, value) in pool[layout.offset(slot, head.head) + width..][..width].as_chunks().0.iter().enumerate() {
            for r in 0..R {
                sums[r][i] = V::splat(scores[r * padded + at]).mul_add(T::widen(value), sums[r][i]);
            }
        }
    }
    for r in 0..R {
        let share = V::splat(1.0 / totals[r].sum());
        for i in 0..vectors {
            (sums[r][i] * share).store(&mut out[r][i * LANES..]);
        }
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
