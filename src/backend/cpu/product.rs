//! Matrix products: rounding the inputs, cutting the work into tiles, and sharing those between threads.

use std::ops::Range;

use super::kernels::Isa;
use super::kernels::quantise::{balance, rotate_and_round};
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

/// A row of input, and its places in a [`Rounded`].
struct Row<'a> {
    input: &'a [f32],
    bytes: &'a mut [i8],
    scale: &'a mut f32,
    shift: &'a mut f32,
    total: &'a mut i32,
}

impl Rounded {
    /// Makes room for `input`, which is whole rows of `columns`.
    fn rows<'a>(
        &'a mut self,
        input: &'a [f32],
        columns: usize,
        depth: usize,
    ) -> Result<impl ExactSizeIterator<Item = Row<'a>>> {
        let rows = input.len() / columns;
        // An odd number of cache lines, so that the rows of a tile fall in different cache sets.
        self.stride = depth | 64;
        let bytes = self.bytes.reuse(rows.next_multiple_of(16) * self.stride)?.chunks_mut(self.stride);
        let numbers = self.scales.reuse(rows)?.iter_mut().zip(self.shifts.reuse(rows)?).zip(self.totals.reuse(rows)?);
        let rows = input.chunks_exact(columns).zip(bytes).zip(numbers);
        Ok(rows.map(|((input, bytes), ((scale, shift), total))| Row { input, bytes, scale, shift, total }))
    }
}

impl Row<'_> {
    fn round(&mut self, isa: Isa, matrix: &Int8, floats: &mut Stretch<f32>) -> Result<()> {
        let balanced = floats.reuse(matrix.depth)?;
        *self.shift = balance(isa, self.input, &matrix.factors, &matrix.direction, balanced);
        (*self.scale, *self.total) =
            rotate_and_round(isa, balanced, isa.limits_pairs(), &mut self.bytes[..matrix.depth]);
        Ok(())
    }
}

/// A layer and its input, ready to give any part of the result.
pub struct Product<'a> {
    isa: Isa,
    linear: &'a Linear<Cpu>,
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
        if let Panels::Int8(matrix) = &*linear.weight.panels {
            let rows = rounded.rows(input, linear.weight.columns, matrix.depth)?;
            team.for_rows(rows, 2 * matrix.depth, |_, row, scratch| row.round(isa, matrix, &mut scratch.floats))?;
        }
        Self::of(isa, linear, input, rounded)
    }

    /// As [`Self::new`], on this thread alone, with `floats` to work in.
    pub fn alone(
        isa: Isa,
        floats: &mut Stretch<f32>,
        linear: &'a Linear<Cpu>,
        input: &'a [f32],
        rounded: &'a mut Rounded,
    ) -> Result<Self> {
        if let Panels::Int8(matrix) = &*linear.weight.panels {
            rounded
                .rows(input, linear.weight.columns, matrix.depth)?
                .try_for_each(|mut row| row.round(isa, matrix, floats))?;
        }
        Self::of(isa, linear, input, rounded)
    }

    fn of(isa: Isa, linear: &'a Linear<Cpu>, input: &'a [f32], rounded: &'a Rounded) -> Result<Self> {
        let outputs = linear.weight.rows;
        check_size("biases", linear.bias.as_ref().map_or(outputs, |bias| bias.len()), outputs)?;
        Ok(Self { isa, linear, input, rounded, activation: Activation::Identity, accumulate: false })
    }

    pub fn rows(&self) -> usize {
        self.input.len() / self.linear.weight.columns
    }

    /// Writes the `outputs` of the rows from `first` on, one row to each of `out`, on this thread.
    pub fn compute(&self, first: usize, outputs: Range<usize>, out: &mut [&mut [f32]], tile: &mut Tile) {
        let bias = self.linear.bias.as_deref();
        for left in (outputs.start / PANEL * PANEL..outputs.end).step_by(TILE_COLUMNS) {
            let (start, end) = (left.max(outputs.start), outputs.end.min(left + TILE_COLUMNS));
            let panels = |depth: usize| left * depth..end.next_multiple_of(PANEL) * depth;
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
                        let job = Integers { inputs, stride: *stride, totals: &totals[rows], weights, depth };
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
        let (rows, depth) = (self.rows(), self.linear.weight.columns);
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
