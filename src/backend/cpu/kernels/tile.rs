//! One tile of a matrix product, and what is done to it on its way out.
//!
//! Weights come in *panels* of sixteen outputs. An f32 panel is `[depth, 16]`. An int8 panel is
//! `[depth / 4, 16, 4]`, with 128 added to each weight: a 64-byte line of it is an operand of VNNI,
//! and sixteen lines are one of AMX.

use super::Isa;
use super::isa::Kind;
use super::lanes::{LANES, Lanes, prefetch, prefetch_to_write};
use super::quantise::{Limit, STRETCH, rotate_and_round};
use super::rows::{activate, rough_gelu};
use crate::backend::Activation;

/// Outputs in one panel.
pub const PANEL: usize = LANES;
/// Neighbouring inputs whose int8 weights lie together.
pub const QUAD: usize = 4;
/// The depth of an int8 panel is a multiple of this.
pub const DEPTH_STEP: usize = 64;
/// The stored byte of the weight zero.
pub const ZERO_POINT: i32 = 128;
/// The most panels in a tile.
pub const TILE_PANELS: usize = 4;
/// The most columns in a tile.
pub const TILE_COLUMNS: usize = TILE_PANELS * PANEL;
/// The most rows in a tile.
pub const TILE_ROWS: usize = 128;
/// Stacked panels start at multiples of this many rows.
pub const STACK_STEP: usize = 16;

/// Some rows of a [`Tile`].
pub(super) type Sums = [[f32; TILE_COLUMNS]];

/// Raw sums: numbers after an f32 product, and the bits of an `i32` after an int8 one.
#[repr(C, align(64))]
pub struct Tile(pub [[f32; TILE_COLUMNS]; TILE_ROWS]);

impl Default for Tile {
    fn default() -> Self {
        Self([[0.0; TILE_COLUMNS]; TILE_ROWS])
    }
}

/// The operands of an f32 tile.
pub struct Floats<'a> {
    /// `[rows, depth]`.
    pub inputs: &'a [f32],
    /// Whole panels.
    pub weights: &'a [f32],
    pub depth: usize,
}

/// The operands of an int8 tile.
pub struct Integers<'a> {
    /// `[rows, stride]`, within ±127 and see [`Isa::limits_pairs`]. AMX wants it to go on to a multiple of sixteen rows.
    pub inputs: &'a [i8],
    pub stride: usize,
    /// `[rows]`: the sum of each row's inputs.
    pub totals: &'a [i32],
    /// Whole panels.
    pub weights: &'a [u8],
    pub depth: usize,
    /// Whether the weights keep to [`Limit::Weights`], and [`round_input`] wrote the inputs.
    pub is_bounded: bool,
}

impl Integers<'_> {
    #[inline]
    pub(super) fn rows(&self) -> usize {
        self.totals.len()
    }

    #[inline]
    pub(super) fn panels(&self) -> usize {
        self.weights.len() / (self.depth * PANEL)
    }
}

/// The bytes that [`round_input`] may write for a row of `depth`.
pub fn input_len(depth: usize) -> usize {
    depth + depth / STRETCH * size_of::<[i16; 2]>()
}

/// Rotates and rounds `row` as the input of a bounded product. Returns the step, and the sum of the rounded numbers.
pub fn round_input(isa: Isa, row: &mut [f32], out: &mut [i8]) -> (f32, i32) {
    let limit = if isa.limits_pairs() { Limit::Inputs } else { Limit::None };
    let rounded = rotate_and_round(isa, row, limit, &mut out[..row.len()]);
    #[cfg(target_arch = "x86_64")]
    if isa.kind() == Kind::Avx2 {
        // SAFETY: an `Isa` exists only if the processor has it.
        unsafe { super::avx2::append_offsets(out, row.len()) };
    }
    rounded
}

/// Writes the exact products of inputs and weights. Panels beyond the tile's width are stacked: each four start
/// below the four before, at the next multiple of [`STACK_STEP`] rows.
pub fn multiply_integers(isa: Isa, job: &Integers<'_>, tile: &mut Tile) {
    let height = job.rows().next_multiple_of(STACK_STEP);
    assert!(job.panels().div_ceil(TILE_PANELS) * height <= TILE_ROWS && job.depth.is_multiple_of(DEPTH_STEP));
    let len = if job.is_bounded { input_len(job.depth) } else { job.depth };
    assert!(len <= job.stride && job.rows() * job.stride <= job.inputs.len());
    #[cfg(target_arch = "x86_64")]
    if isa.kind() == Kind::Amx && super::amx::suits(job) {
        // SAFETY: the sizes have just been checked, and an `Isa` exists only if the processor has it.
        return unsafe { super::amx::multiply(job, tile) };
    }
    for (level, weights) in job.weights.chunks(TILE_COLUMNS * job.depth).enumerate() {
        multiply_level(isa, &Integers { weights, ..*job }, &mut tile.0[level * height..]);
    }
}

/// At most [`TILE_PANELS`] panels of a job that has been checked.
fn multiply_level(isa: Isa, job: &Integers<'_>, tile: &mut Sums) {
    // SAFETY: the sizes have been checked, and an `Isa` exists only if the processor has it.
    #[allow(unused_unsafe)]
    unsafe {
        match isa.kind() {
            Kind::Scalar => super::scalar::multiply(job, tile),
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 if job.is_bounded => super::avx2::multiply_bounded(job, tile),
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => super::avx2::multiply(job, tile),
            #[cfg(target_arch = "x86_64")]
            Kind::AvxVnni => super::avx2::multiply_with_vnni(job, tile),
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 | Kind::Amx => super::avx512::multiply(job, tile),
            #[cfg(target_arch = "aarch64")]
            Kind::Neon => super::neon::multiply(job, tile),
            #[cfg(target_arch = "aarch64")]
            Kind::NeonDot => super::neon::multiply_with_dot(job, tile),
        }
    }
}

kernel! {
    /// Writes the products of inputs and weights, each summed in the order of its inputs.
    pub fn multiply_floats<V>(job: &Floats<'_>, tile: &mut Tile) {
        let (rows, panels) = (job.inputs.len() / job.depth, job.weights.len() / (job.depth * PANEL));
        if V::ROOMY && panels == TILE_PANELS {
            for_row_blocks!(rows, 6, |row, R| float_block::<V, R, TILE_PANELS>(job, row, 0, tile));
            return;
        }
        for panel in 0..panels {
            for_row_blocks!(rows, 6, |row, R| float_block::<V, R, 1>(job, row, panel, tile));
        }
    }
}

/// `R` rows from `row` on, by `P` panels from `panel` on.
#[inline(always)]
fn float_block<V: Lanes, const R: usize, const P: usize>(job: &Floats<'_>, row: usize, panel: usize, tile: &mut Tile) {
    let (depth, panel_len) = (job.depth, job.depth * PANEL);
    let inputs = job.inputs[row * depth..][..R * depth].as_ptr();
    let weights = job.weights[panel * panel_len..][..P * panel_len].as_ptr();
    let mut sums = [[V::splat(0.0); P]; R];
    for k in 0..depth {
        let mut lines = [V::splat(0.0); P];
        for p in 0..P {
            let line = weights.wrapping_add(p * panel_len + k * PANEL);
            prefetch(line.wrapping_add(32 * PANEL));
            // SAFETY: the line lies in the slice that `weights` came from.
            lines[p] = unsafe { V::read(line) };
        }
        for r in 0..R {
            // SAFETY: the number lies in the slice that `inputs` came from.
            let input = V::splat(unsafe { *inputs.add(r * depth + k) });
            for p in 0..P {
                sums[r][p] = input.mul_add(lines[p], sums[r][p]);
            }
        }
    }
    for r in 0..R {
        for p in 0..P {
            sums[r][p].store(&mut tile.0[row + r][(panel + p) * PANEL..][..PANEL]);
        }
    }
}

/// What turns integer sums into numbers: `sum × row scale × column scale + row shift × column shift`.
pub struct Scales<'a> {
    pub row_scales: &'a [f32],
    pub row_shifts: &'a [f32],
    pub column_scales: &'a [f32],
    pub column_shifts: &'a [f32],
}

/// How the columns of a tile from `skip` on become results. The slices start at that column.
pub struct Epilogue<'a> {
    pub skip: usize,
    /// Present after an int8 product.
    pub scales: Option<Scales<'a>>,
    /// Empty for none.
    pub bias: &'a [f32],
    pub activation: Activation,
    /// Whether results are added to what is there.
    pub accumulate: bool,
}

kernel! {
    /// Writes the first `width` results of each row to `out[row][start..]`.
    pub fn finish<V>(tile: &Tile, epilogue: &Epilogue<'_>, out: &mut [&mut [f32]], start: usize, width: usize) {
        // Constants here give the usual cases loops without tests.
        match (width, epilogue.activation) {
            (TILE_COLUMNS, Activation::Identity) => finish_with::<V>(tile, epilogue, Activation::Identity, out, start, TILE_COLUMNS),
            (TILE_COLUMNS, Activation::Relu) => finish_with::<V>(tile, epilogue, Activation::Relu, out, start, TILE_COLUMNS),
            (TILE_COLUMNS, Activation::Gelu) => finish_with::<V>(tile, epilogue, Activation::Gelu, out, start, TILE_COLUMNS),
            (_, activation) => finish_with::<V>(tile, epilogue, activation, out, start, width),
        }
    }
}

#[inline(always)]
fn finish_with<V: Lanes>(
    tile: &Tile,
    epilogue: &Epilogue<'_>,
    activation: Activation,
    out: &mut [&mut [f32]],
    start: usize,
    width: usize,
) {
    let &Epilogue { skip, ref scales, bias, accumulate, .. } = epilogue;
    let [mut biases, mut factors, mut shifts] = [[V::splat(0.0); TILE_PANELS]; 3];
    for_parts!(width, |part| {
        let index = part.start / LANES;
        if !bias.is_empty() {
            biases[index] = part.load(bias);
        }
        if let Some(scales) = scales {
            (factors[index], shifts[index]) = (part.load(scales.column_scales), part.load(scales.column_shifts));
        }
    });
    for (row, (sums, out)) in tile.0.iter().zip(out).enumerate() {
        let (sums, (out, later)) = (&sums[skip..][..width], out[start..].split_at_mut(width));
        let of_row = scales.as_ref().map(|scales| (scales.row_scales[row], scales.row_shifts[row]));
        for_parts!(width, |part| {
            let (index, sums) = (part.start / LANES, part.load::<V>(sums));
            let result = match of_row {
                Some((factor, shift)) => {
                    let rest = shifts[index].mul_add(V::splat(shift), biases[index]);
                    let sums = sums.convert_integers().mul_add(factors[index] * V::splat(factor), rest);
                    if activation == Activation::Gelu { rough_gelu(sums) } else { activate(sums, activation) }
                }
                None => activate(sums + biases[index], activation),
            };
            part.store(if accumulate { result + part.load(out) } else { result }, out);
            if later.len() >= TILE_COLUMNS {
                prefetch_to_write(later.as_ptr().wrapping_add(part.start));
            }
        });
    }
}
