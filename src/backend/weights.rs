//! A matrix as a file stores it, before a back end takes it.

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use crate::base::{Array, Bytes, Error, Result};

/// The number format of a plain matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Element {
    /// Single precision.
    F32,
    /// IEEE half precision.
    F16,
    /// Brain floating point.
    Bf16,
}

impl Element {
    /// Bytes in one number.
    pub fn size(self) -> usize {
        if self == Self::F32 { 4 } else { 2 }
    }
}

/// A `[rows, columns]` matrix. For a product, rows are outputs and columns are inputs.
#[derive(Clone, Debug)]
pub struct Weights {
    rows: usize,
    columns: usize,
    element: Element,
    bytes: Bytes,
}

impl Weights {
    /// A row-major matrix in `bytes`.
    pub fn plain(rows: usize, columns: usize, element: Element, bytes: Bytes) -> Result<Self> {
        if bytes.is_empty() || rows.saturating_mul(columns).saturating_mul(element.size()) != bytes.len() {
            let len = bytes.len();
            return Err(Error::bad_input(format!("{len} bytes are not a {rows} by {columns} matrix of {element:?}")));
        }
        Ok(Self { rows, columns, element, bytes })
    }

    /// A copy of the row-major `values`.
    pub fn from_f32(rows: usize, columns: usize, values: &[f32]) -> Result<Self> {
        Self::plain(rows, columns, Element::F32, Bytes::copy_of(bytemuck::cast_slice(values))?)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Writes consecutive whole rows, from `first` on, to `out`.
    pub fn read_rows(&self, first: usize, out: &mut [f32]) -> Result<()> {
        let start = first * self.columns * self.element.size();
        let bytes = self.bytes.slice(start..start + out.len() * self.element.size());
        let bytes = bytes.ok_or_else(|| Error::invalid(format!("the matrix has only {} rows", self.rows)))?;
        match self.element {
            Element::F32 => bytemuck::cast_slice_mut(out).copy_from_slice(&bytes),
            Element::F16 => Array::<f16>::new(bytes)?.convert_to_f32_slice(out),
            Element::Bf16 => Array::<bf16>::new(bytes)?.convert_to_f32_slice(out),
        }
        Ok(())
    }
}
