//! Attention over one long sequence in int8, with both of its products on the kernels of [`super::tile`].
//!
//! A head's keys and values are packed in blocks of [`BLOCK`]. Keys lose their mean, which no softmax sees, and are
//! rotated and rounded as inputs are. Values have a mean and a step for each column of each block. Attention weights
//! are rounded against their own block's greatest, and whatever that rounds away falls on the block's mean value.

use super::Isa;
use super::lanes::{LANES, Lanes};
use super::quantise::{Limit, rotate_and_round};
use super::tile::{self, Integers, PANEL, QUAD, STACK_STEP, TILE_COLUMNS, TILE_PANELS, TILE_ROWS, Tile, ZERO_POINT};

/// Keys in one block.
pub const BLOCK: usize = 256;

/// The most queries that attend at once: their scores for a block fill a tile.
pub const BAND: usize = TILE_ROWS * TILE_COLUMNS / BLOCK;

/// The most columns in a head, which like every `depth` here is a multiple of 64.
const DEEPEST: usize = super::attend::WIDEST_HEAD;

/// Added to scores: from `BLOCK − n` on, it lets `n` keys through.
static MASKS: [f32; 2 * BLOCK] = {
    let (mut masks, mut i) = ([0.0; 2 * BLOCK], BLOCK);
    while i < 2 * BLOCK {
        masks[i] = f32::NEG_INFINITY;
        i += 1;
    }
    masks
};

/// The bytes of a block: the keys' panels, and then the panels of the values' transpose.
pub const fn block_bytes(depth: usize) -> usize {
    2 * BLOCK * depth
}

/// The numbers of a block: each key's step, and then each value column's step, mean, and sum of bytes.
pub const fn block_numbers(depth: usize) -> usize {
    BLOCK + 3 * depth
}

/// The same columns of `len` rows that lie `stride` apart.
#[derive(Clone, Copy)]
pub struct Columns<'a> {
    pub numbers: &'a [f32],
    pub stride: usize,
    pub width: usize,
    pub len: usize,
}

impl<'a> Columns<'a> {
    #[inline(always)]
    fn row(&self, row: usize) -> &'a [f32] {
        &self.numbers[row * self.stride..][..self.width]
    }

    fn block(&self, index: usize) -> Self {
        Self {
            numbers: &self.numbers[index * BLOCK * self.stride..],
            len: BLOCK.min(self.len - index * BLOCK),
            ..*self
        }
    }
}

/// One head of a packed sequence.
#[derive(Clone, Copy)]
pub struct Packed<'a> {
    pub bytes: &'a [u8],
    pub numbers: &'a [f32],
    pub depth: usize,
    /// The number of keys; at least one.
    pub len: usize,
}

/// Packs one head's `keys` and `values` into whole blocks of `bytes` and `numbers`.
pub fn pack(isa: Isa, keys: Columns<'_>, values: Columns<'_>, depth: usize, bytes: &mut [u8], numbers: &mut [f32]) {
    // Any vector may be taken from all keys, so the mean of a sample serves.
    let (mut mean, sample) = ([0.0; DEEPEST], (0..keys.len).step_by(keys.len.div_ceil(128)));
    let share = 1.0 / sample.len() as f32;
    sample.for_each(|key| mean.iter_mut().zip(keys.row(key)).for_each(|(mean, x)| *mean += x * share));

    let (mut row, mut rounded) = ([0.0; DEEPEST], [0; DEEPEST]);
    let blocks = bytes.chunks_exact_mut(block_bytes(depth)).zip(numbers.chunks_exact_mut(block_numbers(depth)));
    for (index, (bytes, numbers)) in blocks.enumerate() {
        let ((key_panels, value_panels), (steps, columns)) =
            (bytes.split_at_mut(BLOCK * depth), numbers.split_at_mut(BLOCK));
        let (keys, lines) = (keys.block(index), key_panels.as_chunks_mut::<QUAD>().0.as_chunks_mut::<PANEL>().0);
        steps[keys.len..].fill(0.0);
        for key in 0..keys.len {
            row.iter_mut().zip(keys.row(key)).zip(&mean).for_each(|((out, x), mean)| *out = x - mean);
            row[keys.width..depth].fill(0.0);
            steps[key] = rotate_and_round(isa, &mut row[..depth], Limit::None, &mut rounded[..depth]).0;
            for (line, quad) in
                lines[key / PANEL * depth / QUAD..].iter_mut().zip(rounded[..depth].as_chunks::<QUAD>().0)
            {
                line[key % PANEL] = (u32::from_ne_bytes(quad.map(i8::cast_unsigned)) ^ FLIP).to_ne_bytes();
            }
        }
        pack_values(isa, values.block(index), value_panels, columns);
    }
}

/// Adds the zero point to four bytes at once.
const FLIP: u32 = ZERO_POINT as u32 * 0x0101_0101;

kernel! {
    /// Writes the panels of one block's `values`, and the step, mean and sum of bytes of each column.
    pub fn pack_values<V>(values: Columns<'_>, panels: &mut [u8], columns: &mut [f32]) {
        let (depth, zero) = (columns.len() / 3, V::splat(0.0));
        for (first, panel) in (0..).step_by(PANEL).zip(panels.chunks_exact_mut(BLOCK * PANEL)) {
            let (mut copies, mut sums, mut peaks) = ([zero; BLOCK], zero, V::splat(1e-30));
            for key in 0..values.len {
                copies[key] = V::load(&values.row(key)[first.min(values.width)..]);
                sums = sums + copies[key];
            }
            let means = sums * V::splat(1.0 / values.len as f32);
            for copy in &mut copies[..values.len] {
                *copy = *copy - means;
                peaks = copy.abs().max(peaks);
            }
            let (factors, mut totals) = (V::splat(127.0) / peaks, zero);
            for (four, line) in copies.as_chunks::<QUAD>().0.iter().zip(panel.as_chunks_mut::<{ QUAD * PANEL }>().0) {
                let mut quads = [FLIP; PANEL];
                for key in 0..QUAD {
                    // The sum's lowest byte is the rounded number.
                    let shifted = four[key].mul_add(factors, V::splat(ROUNDER));
                    totals = totals + (shifted - V::splat(ROUNDER));
                    let lanes = shifted.to_array();
                    for lane in 0..PANEL {
                        quads[lane] ^= (lanes[lane].to_bits() & 0xff) << (8 * key);
                    }
                }
                for lane in 0..PANEL {
                    line[lane * QUAD..][..QUAD].copy_from_slice(&quads[lane].to_le_bytes());
                }
            }
            (peaks * V::splat(1.0 / 127.0)).store(&mut columns[first..][..PANEL]);
            means.store(&mut columns[depth + first..][..PANEL]);
            totals.store(&mut columns[2 * depth + first..][..PANEL]);
        }
    }
}

/// Adding this rounds a small number to an integer, which is left in the lowest bits.
const ROUNDER: f32 = 12_582_912.0;

/// A band of queries on its way through a sequence.
#[repr(C, align(64))]
pub struct Band {
    queries: [i8; BAND * DEEPEST],
    /// The current block's rounded weights, less the offset that centres them in a byte.
    weights: [[i8; BLOCK]; BAND],
    /// `[rows, depth]`: the weighted values so far.
    sums: [f32; BAND * DEEPEST],
    /// What turns a row's products with keys into base-2 exponents.
    steps: [f32; BAND],
    query_totals: [i32; BAND],
    weight_totals: [i32; BAND],
    /// The greatest exponent and the sum of the weights: of the current block, and of all so far.
    block_peaks: [f32; BAND],
    block_masses: [f32; BAND],
    peaks: [f32; BAND],
    masses: [f32; BAND],
    rows: usize,
}

impl Default for Band {
    fn default() -> Self {
        Self {
            queries: [0; BAND * DEEPEST],
            weights: [[0; BLOCK]; BAND],
            sums: [0.0; BAND * DEEPEST],
            steps: [0.0; BAND],
            query_totals: [0; BAND],
            weight_totals: [0; BAND],
            block_peaks: [0.0; BAND],
            block_masses: [0.0; BAND],
            peaks: [0.0; BAND],
            masses: [0.0; BAND],
            rows: 0,
        }
    }
}

impl Band {
    /// Takes at most [`BAND`] `queries`, whose products with keys are to be multiplied by `scale`.
    pub fn ask(&mut self, isa: Isa, queries: Columns<'_>, scale: f32, depth: usize) {
        let (mut row, factor) = ([0.0; DEEPEST], scale * std::f32::consts::LOG2_E);
        self.rows = queries.len;
        for (index, bytes) in self.queries[..queries.len * depth].chunks_exact_mut(depth).enumerate() {
            row.iter_mut().zip(queries.row(index)).for_each(|(out, x)| *out = x * factor);
            row[queries.width..depth].fill(0.0);
            (self.steps[index], self.query_totals[index]) = rotate_and_round(
                isa,
                &mut row[..depth],
                if isa.limits_pairs() { Limit::Pairs } else { Limit::None },
                bytes,
            );
        }
    }

    /// Multiplies the queries by the keys of one block.
    fn score(&self, isa: Isa, block: &[u8], depth: usize, tile: &mut Tile) {
        let (totals, weights) = (&self.query_totals[..self.rows], &block[..BLOCK * depth]);
        tile::multiply_integers(
            isa,
            &Integers { inputs: &self.queries, stride: depth, totals, weights, depth, is_bounded: false },
            tile,
        );
    }

    /// Writes each query's weighted mean of the values of `head` to its row of `out`.
    pub fn attend(&mut self, isa: Isa, head: Packed<'_>, tile: &mut Tile, out: &mut [&mut [f32]]) {
        // Weights go from zero to just under twice this.
        let (depth, offset) = (head.depth, if isa.limits_pairs() { 64.0 } else { 127.0 });
        self.sums[..self.rows * depth].fill(0.0);
        (self.peaks, self.masses) = ([f32::MIN; BAND], [0.0; BAND]);
        let blocks = head.bytes.chunks_exact(block_bytes(depth)).zip(head.numbers.chunks_exact(block_numbers(depth)));
        for (first, (bytes, numbers)) in (0..).step_by(BLOCK).zip(blocks) {
            self.score(isa, bytes, depth, tile);
            weigh(isa, self, tile, numbers, &MASKS[BLOCK - BLOCK.min(head.len - first)..], offset);
            let (inputs, totals) = (self.weights.as_flattened(), &self.weight_totals[..self.rows]);
            let job = Integers {
                inputs,
                stride: BLOCK,
                totals,
                weights: &bytes[BLOCK * depth..],
                depth: BLOCK,
                is_bounded: false,
            };
            tile::multiply_integers(isa, &job, tile);
            absorb(isa, self, tile, &numbers[BLOCK..], offset);
        }
        for ((out, sums), mass) in out.iter_mut().zip(self.sums.chunks_exact(depth)).zip(self.masses) {
            let share = 1.0 / mass;
            out.iter_mut().zip(sums).for_each(|(out, sum)| *out = sum * share);
        }
    }

    /// Writes `scale × query · key` to `out`, which is `[rows, keys]`.
    pub fn scores(&self, isa: Isa, head: Packed<'_>, tile: &mut Tile, out: &mut [f32]) {
        let (depth, height) = (head.depth, self.rows.next_multiple_of(STACK_STEP));
        let blocks = head.bytes.chunks_exact(block_bytes(depth)).zip(head.numbers.chunks_exact(block_numbers(depth)));
        for (first, (bytes, numbers)) in (0..).step_by(BLOCK).zip(blocks) {
            self.score(isa, bytes, depth, tile);
            for (row, out) in out.chunks_exact_mut(head.len).enumerate() {
                let factor = self.steps[row] * std::f32::consts::LN_2;
                let levels = out[first..].chunks_mut(TILE_COLUMNS).zip(numbers[..BLOCK].chunks(TILE_COLUMNS));
                for (level, (out, steps)) in levels.enumerate() {
                    for ((out, step), sum) in out.iter_mut().zip(steps).zip(&tile.0[level * height + row]) {
                        *out = sum.to_bits().cast_signed() as f32 * step * factor;
                    }
                }
            }
        }
    }
}

/// Two to the power of each lane, within 0.2%, which is finer than the bytes that it is rounded to. Lanes are under 100.
#[inline(always)]
fn rough_exp2<V: Lanes>(x: V) -> V {
    let x = V::splat(-40.0).max(x);
    let shifted = x + V::splat(ROUNDER + 127.0);
    let rest = x - (shifted - V::splat(ROUNDER + 127.0));
    rest.polynomial([0.238_429, 0.703_448, 1.000_443]) * shifted.shift_to_exponent()
}

kernel! {
    /// Turns a block's products with keys into rounded weights.
    pub fn weigh<V>(band: &mut Band, tile: &Tile, steps: &[f32], masks: &[f32], offset: f32) {
        const VECTORS: usize = BLOCK / LANES;
        let (steps, masks) = (&steps.as_chunks::<LANES>().0[..VECTORS], &masks.as_chunks::<LANES>().0[..VECTORS]);
        let (height, top) = (band.rows.next_multiple_of(STACK_STEP), (2.0 * offset - 1.0).log2());
        for row in 0..band.rows {
            let (mut scores, mut peaks) = ([V::splat(0.0); VECTORS], [V::splat(f32::MIN); TILE_PANELS]);
            for level in 0..VECTORS / TILE_PANELS {
                let sums = tile.0[level * height + row].as_chunks::<LANES>().0;
                for panel in 0..TILE_PANELS {
                    let i = level * TILE_PANELS + panel;
                    let sums = V::from_array(sums[panel]).convert_integers();
                    scores[i] = sums.mul_add(V::from_array(steps[i]), V::from_array(masks[i]));
                    peaks[panel] = peaks[panel].max(scores[i]);
                }
            }
            let peak = peaks[0].max(peaks[1]).max(peaks[2].max(peaks[3])).greatest();
            let (step, mut masses) = (V::splat(band.steps[row]), [V::splat(0.0); 2]);
            let places = band.weights[row].as_chunks_mut::<LANES>().0.as_chunks_mut::<4>().0;
            for (mut four, out) in scores.as_chunks::<4>().0.iter().copied().zip(places) {
                for i in 0..4 {
                    let weights = rough_exp2((four[i] - V::splat(peak)).mul_add(step, V::splat(top)));
                    (masses[i % 2], four[i]) = (masses[i % 2] + weights, weights - V::splat(offset));
                }
                *out = V::round_four(four);
            }
            (band.block_peaks[row], band.block_masses[row]) = (peak * band.steps[row], (masses[0] + masses[1]).sum());
            band.weight_totals[row] = V::sum_bytes(&band.weights[row]);
        }
    }
}

kernel! {
    /// Adds a block's products with values to the band's sums. `columns` describes the values.
    pub fn absorb<V>(band: &mut Band, tile: &Tile, columns: &[f32], offset: f32) {
        // What was there and what comes now are brought to the greater of their peaks.
        let (mut fades, mut shares) = ([0.0; BAND], [0.0; BAND]);
        for first in (0..band.rows).step_by(LANES) {
            let (old, new) = (V::load(&band.peaks[first..]), V::load(&band.block_peaks[first..]));
            let (peaks, ln_2) = (old.max(new), V::splat(std::f32::consts::LN_2));
            let (fade, share) = (((old - peaks) * ln_2).exp(), ((new - peaks) * ln_2).exp());
            let masses = V::load(&band.masses[first..]).mul_add(fade, V::load(&band.block_masses[first..]) * share);
            masses.store(&mut band.masses[first..]);
            peaks.store(&mut band.peaks[first..]);
            fade.store(&mut fades[first..]);
            share.store(&mut shares[first..]);
        }
        let (depth, height) = (columns.len() / 3, band.rows.next_multiple_of(STACK_STEP));
        for first in (0..depth).step_by(LANES) {
            let (steps, means) = (V::load(&columns[first..][..LANES]), V::load(&columns[depth + first..][..LANES]));
            let restored = V::load(&columns[2 * depth + first..][..LANES]) * V::splat(offset);
            for (row, products) in tile.0[first / TILE_COLUMNS * height..][..band.rows].iter().enumerate() {
                let products = V::load(&products[first % TILE_COLUMNS..][..LANES]).convert_integers() + restored;
                let block = products.mul_add(steps, means * V::splat(band.block_masses[row]));
                let sums = &mut band.sums[row * depth + first..][..LANES];
                block.mul_add(V::splat(shares[row]), V::load(sums) * V::splat(fades[row])).store(sums);
            }
        }
    }
}
