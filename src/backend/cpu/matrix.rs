//! Matrices in panels, as products read them and files store them.
//!
//! An int8 matrix stands for `shifts × directionᵀ + scales × rotation⁻¹(bytes) × factors`. Each part
//! removes one way in which plain rounding damages a network, and none needs sample data:
//!
//! - `direction` is what all rows have in common. It is kept in f32, for it often meets huge inputs.
//! - `factors` even out the columns. Huge inputs tend to meet tiny weights, so they even out the inputs too.
//! - The rotation spreads what outliers remain over all columns.

use std::sync::Arc;

use super::kernels::quantise::{Limit, rotate_and_round, rotate_back};
use super::kernels::tile::{DEPTH_STEP, PANEL, QUAD, ZERO_POINT};
use super::kernels::{Isa, LANES};
use crate::backend::Weights;
use crate::base::{Array, ArrayBuilder, Bytes, Error, Precision, Result, try_filled};

/// The most columns whose int8 products cannot overflow an `i32`.
const MOST_INT8_COLUMNS: usize = 1 << 17;

/// The most rows that `direction` and `factors` are estimated from.
const SAMPLE: usize = 8192;

/// The parts of an int8 matrix, in the order of its bytes. Rows are padded to panels, and columns to `depth`.
#[derive(Debug)]
pub(super) struct Int8 {
    pub depth: usize,
    pub panels: Bytes,
    /// `[rows]`.
    pub scales: Array<f32>,
    /// `[rows]`.
    pub shifts: Array<f32>,
    /// `[depth]`.
    pub factors: Array<f32>,
    /// `[depth]`.
    pub direction: Array<f32>,
    isa: Isa,
}

#[derive(Debug)]
pub(super) enum Panels {
    F32(Array<f32>),
    Int8(Int8),
}

/// A matrix that the CPU can multiply by.
#[derive(Clone, Debug)]
pub struct Matrix {
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) panels: Arc<Panels>,
}

/// The bytes of a packed matrix, or `None` if there can be no such matrix.
fn packed_len(rows: usize, columns: usize, precision: Precision) -> Option<usize> {
    let rows = rows.checked_next_multiple_of(PANEL).filter(|&rows| rows > 0 && columns > 0)?;
    if precision != Precision::Int8 {
        return rows.checked_mul(columns)?.checked_mul(size_of::<f32>());
    }
    let depth = (columns <= MOST_INT8_COLUMNS).then(|| columns.next_multiple_of(DEPTH_STEP))?;
    rows.checked_mul(depth + 2 * size_of::<f32>())?.checked_add(2 * depth * size_of::<f32>())
}

impl Matrix {
    /// Views what [`Self::pack`] gave. Whatever the bytes hold, products stay within them.
    pub(crate) fn view(rows: usize, columns: usize, precision: Precision, bytes: &Bytes) -> Result<Self> {
        if packed_len(rows, columns, precision) != Some(bytes.len()) {
            let len = bytes.len();
            return Err(Error::bad_input(format!(
                "{len} bytes are not a packed {rows} by {columns} {precision} matrix"
            )));
        }
        let panels = if precision == Precision::Int8 {
            let (padded, depth) = (rows.next_multiple_of(PANEL), columns.next_multiple_of(DEPTH_STEP));
            let mut end = 0;
            let mut next = |len: usize| {
                end += len;
                bytes.slice(end - len..end).expect("the length was checked")
            };
            let panels = next(padded * depth);
            let [scales, shifts, factors, direction] =
                [padded, padded, depth, depth].map(|len| Array::new(next(len * size_of::<f32>())));
            let (scales, shifts, factors, direction) = (scales?, shifts?, factors?, direction?);
            Panels::Int8(Int8 { depth, panels, scales, shifts, factors, direction, isa: Isa::best() })
        } else {
            Panels::F32(Array::new(bytes.clone())?)
        };
        Ok(Self { rows, columns, panels: Arc::new(panels) })
    }

    pub(crate) fn precision(&self) -> Precision {
        match *self.panels {
            Panels::F32(_) => Precision::F32,
            Panels::Int8(_) => Precision::Int8,
        }
    }

    /// The bytes of `weights` in f32 or int8 panels.
    pub(crate) fn pack(weights: &Weights, precision: Precision) -> Result<Bytes> {
        let (rows, columns) = (weights.rows(), weights.columns());
        let len = packed_len(rows, columns, precision).ok_or_else(|| {
            Error::unsupported(format!("int8 matrices have up to {MOST_INT8_COLUMNS} columns, not {columns}; use f32"))
        })?;
        let mut packed = ArrayBuilder::<f32>::zeroed(len / size_of::<f32>())?;
        if precision == Precision::Int8 {
            pack_int8(weights, &mut packed)?;
        } else {
            let mut plain = try_filled(0.0, PANEL * columns)?;
            for (first, panel) in (0..rows).step_by(PANEL).zip(packed.chunks_exact_mut(PANEL * columns)) {
                let plain = &mut plain[..PANEL.min(rows - first) * columns];
                weights.read_rows(first, plain)?;
                for (lane, row) in plain.chunks_exact(columns).enumerate() {
                    panel.as_chunks_mut::<PANEL>().0.iter_mut().zip(row).for_each(|(line, &x)| line[lane] = x);
                }
            }
        }
        Ok(packed.freeze().bytes().clone())
    }

    /// Writes whole rows, which the matrix must have, from `first` on.
    pub(crate) fn read_rows(&self, first: usize, out: &mut [f32]) {
        let mut rotated = Vec::new();
        for (row, out) in (first..).zip(out.chunks_exact_mut(self.columns)) {
            let (panel, lane) = (row / PANEL, row % PANEL);
            match &*self.panels {
                Panels::F32(panels) => {
                    let lines = panels[panel * PANEL * self.columns..].as_chunks::<PANEL>().0;
                    out.iter_mut().zip(lines).for_each(|(out, line)| *out = line[lane]);
                }
                Panels::Int8(matrix) => {
                    rotated.resize(matrix.depth, 0.0);
                    let quads =
                        matrix.panels[panel * PANEL * matrix.depth..][..PANEL * matrix.depth].as_chunks::<QUAD>();
                    for (quad, line) in rotated.as_chunks_mut().0.iter_mut().zip(quads.0.as_chunks::<PANEL>().0) {
                        *quad = line[lane].map(|byte| (i32::from(byte) - ZERO_POINT) as f32);
                    }
                    rotate_back(matrix.isa, &mut rotated);
                    let (scale, shift) = (matrix.scales[row], matrix.shifts[row]);
                    let parts = rotated.iter().zip(&*matrix.factors).zip(&*matrix.direction);
                    for (out, ((x, factor), direction)) in out.iter_mut().zip(parts) {
                        *out = x * scale * factor + shift * direction;
                    }
                }
            }
        }
    }
}

/// A dot product that vectorises, and is the same on every processor.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let mut sums = [0.0; LANES];
    for (a, b) in a.as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.iter().sum()
}

/// Writes each column's mean and deviation over the rows, which are first brought to one length so that
/// the small ones, such as the queries of a fused projection, count as much as the others.
fn describe_columns(weights: &Weights, means: &mut [f32], deviations: &mut [f32]) -> Result<()> {
    let mut row = try_filled(0.0, means.len())?;
    let mut moments = try_filled([0.0f64; 2], weights.columns())?;
    let mut count = 0.0;
    for index in (0..weights.rows()).step_by(weights.rows().div_ceil(SAMPLE)) {
        weights.read_rows(index, &mut row[..weights.columns()])?;
        let length = dot(&row, &row).sqrt();
        if length.is_normal() {
            let factor = 1.0 / f64::from(length);
            count += 1.0;
            for ([sum, squares], &x) in moments.iter_mut().zip(&row) {
                *sum += f64::from(x) * factor;
                *squares += (f64::from(x) * factor) * (f64::from(x) * factor);
            }
        }
    }
    // A column that is flat in the sample may not be so in the other rows.
    let floor = 0.01 / (weights.columns() as f32).sqrt();
    deviations.fill(floor);
    for ((mean, deviation), [sum, squares]) in means.iter_mut().zip(deviations).zip(moments) {
        let (first, second) = (sum / f64::max(count, 1.0), squares / f64::max(count, 1.0));
        (*mean, *deviation) = (first as f32, floor.max((second - first * first).sqrt() as f32));
    }
    Ok(())
}

fn pack_int8(weights: &Weights, packed: &mut [f32]) -> Result<()> {
    let (padded, depth) = (weights.rows().next_multiple_of(PANEL), weights.columns().next_multiple_of(DEPTH_STEP));
    let (panels, rest) = packed.split_at_mut(padded * depth / size_of::<f32>());
    let lines: &mut [[[u8; QUAD]; PANEL]] = bytemuck::cast_slice_mut(panels);
    let (scales, rest) = rest.split_at_mut(padded);
    let (shifts, rest) = rest.split_at_mut(padded);
    let (factors, direction) = rest.split_at_mut(depth);
    describe_columns(weights, direction, factors)?;

    let reciprocals: Vec<f32> = factors.iter().map(|factor| 1.0 / factor).collect();
    let common: Vec<f32> = direction.iter().zip(&reciprocals).map(|(mean, reciprocal)| mean * reciprocal).collect();
    let common_square = dot(&common, &common).max(1e-12);
    let (isa, mut row, mut bytes) = (Isa::best(), vec![0.0; depth], vec![0; depth]);
    for index in 0..weights.rows() {
        row[weights.columns()..].fill(0.0);
        weights.read_rows(index, &mut row[..weights.columns()])?;
        row.iter_mut().zip(&reciprocals).for_each(|(x, reciprocal)| *x *= reciprocal);
        // By least squares, so that what is left to round is never longer than the row.
        let shift = dot(&row, &common) / common_square;
        if !shift.is_finite() {
            return Err(Error::bad_input(format!("row {index} of the matrix holds a non-finite weight")));
        }
        row.iter_mut().zip(&common).for_each(|(x, common)| *x -= shift * common);
        (scales[index], shifts[index]) = (rotate_and_round(isa, &mut row, Limit::Weights, &mut bytes).0, shift);
        for (line, quad) in lines[index / PANEL * depth / QUAD..].iter_mut().zip(bytes.as_chunks::<QUAD>().0) {
            line[index % PANEL] = quad.map(|byte| (i32::from(byte) + ZERO_POINT) as u8);
        }
    }
    Ok(())
}
