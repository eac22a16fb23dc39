//! Matrix products: rounding the inputs, cutting the work into tiles, and sharing those between threads.

use std::ops::Range;

use super::kernels::Isa;
use super::kernels::quantise::balance;
use super::kernels::tile::{self, Epilogue, Floats, Integers, PANEL, Scales, TILE_COLUMNS, TILE_ROWS, Tile};
use super::matrix::{Int8, Panels};
use super::memory::{Grid, Stretch};
use super::team::Team;
use super::{Cpu, check_size};
use crate::backend::{Activation, Linear};
use crate::base::Result;

/// The bytes of input that should stay in the second-level cache while weights stream past.
const CACHED_INPUT: usize = 512 << 10;

/// The input of an int8 product, each row rounded by itself.
#[derive(Default)]
pub struct Rounded {
    bytes: Stretch<i8>,
    stride: usize,
    scales: Stretch<f32>,
    shifts: Stretch<f32>,
    totals: Stretch<i32>,
}

/// One row's places in a [`Rounded`].
struct Row<'a> {
    bytes: &'a mut [i8],
    scale: &'a mut f32,
    shift: &'a mut f32,
    total: &'a mut i32,
}

impl Rounded {
    /// Makes room for `rows` of `depth`.
    fn rows(&mut self, rows: usize, depth: usize) -> Result<impl ExactSizeIterator<Item = Row<'_>>> {
        // An odd number of cache lines, so that the rows of a tile fall in different cache sets.
        self.stride = tile::input_len(depth).next_multiple_of(64) | 64;
        let bytes = self.bytes.reuse(rows.next_multiple_of(16) * self.stride)?.chunks_mut(self.stride);
        let numbers = self.scales.reuse(rows)?.iter_mut().zip(self.shifts.reuse(rows)?).zip(self.totals.reuse(rows)?);
        Ok(bytes.zip(numbers).map(|(bytes, ((scale, shift), total))| Row { bytes, scale, shift, total }))
    }
}

impl Row<'_> {
    fn round(&mut self, isa: Isa, matrix: &Int8, input: &[f32], floats: &mut Stretch<f32>) -> Result<()> {
        let balanced = floats.reuse(matrix.depth)?;
        *self.shift = balance(isa, input, &matrix.factors, &matrix.direction, balanced);
        (*self.scale, *self.total) = tile::round_input(isa, balanced, self.bytes);
        Ok(())
    }
}

/// What a thread needs to gather and round an input by itself.
#[derive(Default)]
pub struct Gathered {
    input: Stretch<f32>,
    balanced: Stretch<f32>,
    rounded: Rounded,
}

/// Where the rows of an input come from.
pub trait Source {
    /// Row `index`: where it lies, or else written to `spare`.
    fn row<'a>(&'a self, index: usize, spare: &'a mut [f32]) -> &'a [f32];
}

/// A layer and its input, ready to give any part of the result.
pub struct Product<'a> {
    isa: Isa,
    linear: &'a Linear<Cpu>,
    rows: usize,
    /// Only an f32 product reads this, and only an int8 one the next.
    input: &'a [f32],
    rounded: &'a Rounded,
    pub activation: Activation,
    /// Whether results are added to what is there.
    pub accumulate: bool,
}

impl<'a> Product<'a> {
    /// `input` is whole rows. For int8 they are rounded into `rounded`.
    pub fn new(
        isa: Isa,
        team: &mut Team,
        linear: &'a Linear<Cpu>,
        input: &'a [f32],
        rounded: &'a mut Rounded,
    ) -> Result<Self> {
        let columns = linear.weight.columns;
        let rows = input.len() / columns;
        if let Panels::Int8(matrix) = &*linear.weight.panels {
            team.for_rows(rounded.rows(rows, matrix.depth)?, 2 * matrix.depth, |index, row, scratch| {
                row.round(isa, matrix, &input[index * columns..][..columns], &mut scratch.floats)
            })?;
        }
        Self::of(isa, linear, rows, input, rounded)
    }

    /// As [`Self::new`], on this thread alone, for the first `rows` of `source`.
    pub fn gather(
        isa: Isa,
        linear: &'a Linear<Cpu>,
        source: &impl Source,
        rows: usize,
        work: &'a mut Gathered,
    ) -> Result<Self> {
        let (Gathered { input, balanced, rounded }, columns) = (work, linear.weight.columns);
        if let Panels::Int8(matrix) = &*linear.weight.panels {
            for (index, mut row) in rounded.rows(rows, matrix.depth)?.enumerate() {
                row.round(isa, matrix, source.row(index, input.reuse(columns)?), balanced)?;
            }
        } else {
            for (index, row) in input.reuse(rows * columns)?.chunks_exact_mut(columns).enumerate() {
                row.copy_from_slice(source.row(index, balanced.reuse(columns)?));
            }
        }
        Self::of(isa, linear, rows, input, rounded)
    }

    fn of(isa: Isa, linear: &'a Linear<Cpu>, rows: usize, input: &'a [f32], rounded: &'a Rounded) -> Result<Self> {
        let outputs = linear.weight.rows;
        check_size("biases", linear.bias.as_ref().map_or(outputs, |bias| bias.len()), outputs)?;
        Ok(Self { isa, linear, rows, input, rounded, activation: Activation::Identity, accumulate: false })
    }

    /// Writes the `outputs` of the rows from `first` on, one row to each of `out`, on this thread.
    pub fn compute(&self, first: usize, outputs: Range<usize>, out: &mut [&mut [f32]], tile: &mut Tile) {
        let bias = self.linear.bias.as_deref();
        for left in (outputs.start / PANEL * PANEL..outputs.end).step_by(TILE_COLUMNS) {
            let (start, end) = (left.max(outputs.start), outputs.end.min(left + TILE_COLUMNS));
            let whole =
                out.len() >= 16 && left + TILE_COLUMNS <= self.linear.weight.rows && self.isa.wants_whole_tiles();
            let right = if whole { left + TILE_COLUMNS } else { end.next_multiple_of(PANEL) };
            let panels = |depth: usize| left * depth..right * depth;
            for (top, out) in (first..).step_by(TILE_ROWS).zip(out.chunks_mut(TILE_ROWS)) {
                let rows = top..top + out.len();
                let scales = match &*self.linear.weight.panels {
                    Panels::F32(weights) => {
                        let depth = self.linear.weight.columns;
                        let inputs = &self.input[top * depth..rows.end * depth];
                        tile::multiply_floats(
                            self.isa,
                            &Floats { inputs, weights: &weights[panels(depth)], depth },
                            tile,
                        );
                        None
                    }
                    Panels::Int8(matrix) => {
                        let (Rounded { bytes, stride, scales, shifts, totals }, depth) = (self.rounded, matrix.depth);
                        let (inputs, weights) = (&bytes[top * stride..], &matrix.panels[panels(depth)]);
                        let job = Integers {
                            inputs,
                            stride: *stride,
                            totals: &totals[rows],
                            weights,
                            depth,
                            is_bounded: true,
                        };
                        tile::multiply_integers(self.isa, &job, tile);
                        Some(Scales {
                            row_scales: &scales[top..],
                            row_shifts: &shifts[top..],
                            column_scales: &matrix.scales[start..],
                            column_shifts: &matrix.shifts[start..],
                        })
                    }
                };
                let epilogue = Epilogue {
                    skip: start - left,
                    scales,
                    bias: bias.map_or(&[], |bias| &bias[start..]),
                    activation: self.activation,
                    accumulate: self.accumulate,
                };
                tile::finish(self.isa, tile, &epilogue, out, start - outputs.start, end - start);
            }
        }
    }

    /// Writes the `outputs` of every row to the same columns of `out`, which is `[rows, all outputs]`.
    pub fn write(&self, team: &mut Team, outputs: Range<usize>, out: &mut [f32]) -> Result<()> {
        let (rows, depth) = (self.rows, self.linear.weight.columns);
        let row_bytes = if matches!(*self.linear.weight.panels, Panels::F32(_)) { 4 * depth } else { depth };
        let band = (CACHED_INPUT / row_bytes / TILE_ROWS).max(1) * TILE_ROWS;
        let (bands, tiles) = (rows.div_ceil(band), outputs.len().div_ceil(TILE_COLUMNS));
        // With few rows the time goes into reading the weights.
        let work = rows.max(16).saturating_mul(outputs.len() * row_bytes);
        let strips = team.tasks(work, 512 << 10).div_ceil(bands.max(1)).min(tiles);
        let edge = |strip: usize| outputs.end.min(outputs.start + strip * tiles / strips * TILE_COLUMNS);
        let grid = Grid::new(out, self.linear.weight.rows);
        team.run(bands * strips, |task, scratch| {
            let (top, columns) = (task / strips * band, edge(task % strips)..edge(task % strips + 1));
            // SAFETY: each task has its own band of rows or its own strip of columns.
            let mut out = unsafe { grid.rectangle(top..rows.min(top + band), columns.clone()) };
            self.compute(top, columns, &mut out, &mut scratch.tile);
            Ok(())
        })
    }
}
