//! Rounding rows to eight bits, after a rotation that spreads outliers over all columns.
//!
//! Rotating inputs and weights alike leaves their products as they were. Afterwards a row looks
//! Gaussian however spiky it was, so one scale suits the whole of it.

use super::lanes::{LANES, Lanes};

/// The longest Hadamard transform. Longer rows are cut into windows.
const WINDOW: usize = 512;

/// The columns over which a bounded product is summed in sixteen bits. They make two *halves*: the first two of every
/// four columns, and the others.
pub const STRETCH: usize = 32;
/// The greatest Euclidean length of a half of rounded weights, and of inputs. Their product bounds the sum, by Cauchy and
/// Schwarz, and fits in an `i16`. A Gaussian row's longest half is about this long anyway.
pub const HALF_LENGTHS: [f32; 2] = [218.0, 150.0];

/// What rounded numbers keep to, besides ±127. Each limit can make the step coarser.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    None,
    /// The length of a half of weights.
    Weights,
    /// The sum of each even number and the next lies within ±128.
    Pairs,
    /// That, and the length of a half of inputs.
    Inputs,
}

/// Fixed random signs, without which a row of equal numbers would become one spike. They are part of the file format.
static SIGNS: [f32; WINDOW] = {
    let (mut signs, mut state, mut i) = ([1.0; WINDOW], 1u32, 0);
    while i < WINDOW {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        signs[i] = if state >> 31 == 1 { -1.0 } else { 1.0 };
        i += 1;
    }
    signs
};

/// One stage of the transform within a vector.
#[inline(always)]
fn butterfly<V: Lanes, const BIT: usize>(x: V) -> V {
    x.mul_add(V::splat(1.0).blend::<BIT>(V::splat(-1.0)), x.swap::<BIT>())
}

/// Two stages of the transform between vectors.
#[inline(always)]
fn butterflies<V: Lanes>([a, b, c, d]: [V; 4]) -> [V; 4] {
    let [a, b, c, d] = [a + b, a - b, c + d, c - d];
    [a + c, b + d, a - c, b - d]
}

/// The orthonormal Walsh-Hadamard transform of `window × signs`; the length is a power of two from 64 on.
#[inline(always)]
fn hadamard<V: Lanes>(window: &mut [f32], signs: &[f32; WINDOW]) {
    let scale = V::splat(1.0 / (window.len() as f32).sqrt());
    let vectors = window.as_chunks_mut::<LANES>().0;
    for (four, signs) in vectors.as_chunks_mut::<4>().0.iter_mut().zip(signs.as_chunks::<{ 4 * LANES }>().0) {
        let mut x = [scale; 4];
        for i in 0..4 {
            let signed = V::from_array(four[i]) * V::load(&signs[i * LANES..]) * scale;
            x[i] = butterfly::<V, 8>(butterfly::<V, 4>(butterfly::<V, 2>(butterfly::<V, 1>(signed))));
        }
        let x = butterflies(x);
        *four = [x[0].to_array(), x[1].to_array(), x[2].to_array(), x[3].to_array()];
    }
    match vectors.len() / 4 {
        2 => across::<V, 2>(vectors),
        4 => across::<V, 4>(vectors),
        8 => across::<V, 8>(vectors),
        _ => {}
    }
}

/// The stages of the transform between `N` fours of vectors, in one pass.
#[inline(always)]
fn across<V: Lanes, const N: usize>(vectors: &mut [[f32; LANES]]) {
    let fours = &mut vectors.as_chunks_mut::<4>().0[..N];
    for place in 0..4 {
        let mut x = [V::splat(0.0); N];
        for i in 0..N {
            x[i] = V::from_array(fours[i][place]);
        }
        for stage in 0..N.ilog2() {
            for low in 0..N {
                if low >> stage & 1 == 0 {
                    let high = low | 1 << stage;
                    (x[low], x[high]) = (x[low] + x[high], x[low] - x[high]);
                }
            }
        }
        for i in 0..N {
            fours[i][place] = x[i].to_array();
        }
    }
}

/// Equal windows that cover a row whose length is a multiple of 64. The last may overlap the one before.
#[inline(always)]
fn windows(len: usize) -> impl DoubleEndedIterator<Item = std::ops::Range<usize>> {
    let size = WINDOW.min(1 << len.ilog2());
    (1..=len.div_ceil(size)).map(move |count| len.min(count * size)).map(move |end| end - size..end)
}

kernel! {
    /// Rotates `row`, whose length is a multiple of 64, and rounds it to `out`. Returns the step and the sum of
    /// `out`. The instruction set changes nothing.
    pub fn rotate_and_round<V>(row: &mut [f32], limit: Limit, out: &mut [i8]) -> (f32, i32) {
        for window in windows(row.len()) {
            hadamard::<V>(&mut row[window], &SIGNS);
        }
        let limit_pairs = matches!(limit, Limit::Pairs | Limit::Inputs);
        // The floor keeps the reciprocal finite for a row of zeros.
        let (mut highs, mut lows) = ([V::splat(1e-30); 2], [V::splat(0.0); 2]);
        let fours = row.as_chunks::<LANES>().0.as_chunks::<4>().0;
        for four in fours {
            for i in 0..4 {
                let x = V::from_array(four[i]);
                // Rounding the two of a pair adds at most one to their sum.
                let (high, low) = if limit_pairs { (x.max(x + x.swap::<1>()), x.min(x + x.swap::<1>())) } else { (x, x) };
                (highs[i % 2], lows[i % 2]) = (high.max(highs[i % 2]), low.min(lows[i % 2]));
            }
        }
        let mut peak = highs[0].max(highs[1]).max(V::splat(0.0) - lows[0].min(lows[1])).greatest();
        if let Limit::Weights | Limit::Inputs = limit {
            let (shrink, mut longest) = (V::splat(1.0 / peak), V::splat(0.0));
            for &[a, b] in row.as_chunks::<LANES>().0.as_chunks::<{ STRETCH / LANES }>().0 {
                let (a, b) = (V::from_array(a) * shrink, V::from_array(b) * shrink);
                let squares = a * a + b * b;
                let squares = squares + squares.swap::<8>();
                let squares = squares + squares.swap::<4>();
                longest = longest.max(squares + squares.swap::<1>());
            }
            // Rounding sixteen numbers adds at most two to their length.
            let most = HALF_LENGTHS[usize::from(limit == Limit::Inputs)] - 2.01;
            peak *= (127.0 / most * longest.greatest().sqrt()).max(1.0);
        }
        let factor = V::splat(127.0 / peak);
        for (four, out) in fours.iter().zip(out.as_chunks_mut::<LANES>().0.as_chunks_mut::<4>().0) {
            let mut scaled = [factor; 4];
            for i in 0..4 {
                scaled[i] = V::from_array(four[i]) * factor;
            }
            *out = V::round_four(scaled);
        }
        (peak / 127.0, V::sum_bytes(out))
    }
}

kernel! {
    /// Undoes the rotation of [`rotate_and_round`].
    pub fn rotate_back<V>(row: &mut [f32]) {
        for window in windows(row.len()).rev() {
            hadamard::<V>(&mut row[window.clone()], &[1.0; WINDOW]);
            for (chunk, &signs) in row[window].as_chunks_mut().0.iter_mut().zip(SIGNS.as_chunks().0) {
                *chunk = (V::from_array(*chunk) * V::from_array(signs)).to_array();
            }
        }
    }
}

kernel! {
    /// Writes `row × factors` to `out`, with zeros after it, and returns `row · direction`, which is not finite
    /// if any of `row` is not. The other slices are as long as `out`, a multiple of 64.
    pub fn balance<V>(row: &[f32], factors: &[f32], direction: &[f32], out: &mut [f32]) -> f32 {
        let mut sums = V::splat(0.0);
        for_parts!(row.len(), |part| {
            sums = part.load::<V>(row).mul_add(part.load(direction), sums);
            part.store(part.load::<V>(row) * part.load(factors), out);
        });
        out[row.len()..].fill(0.0);
        sums.sum()
    }
}
