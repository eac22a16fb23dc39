//! A matrix as a file stores it, before a back end takes it.

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use super::cpu::Matrix;
use crate::base::{Array, ArrayBuilder, Bytes, Container, Error, Precision, Result, try_filled};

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

#[derive(Clone, Debug)]
enum Form {
    /// Row by row.
    Plain(Element),
    /// In the CPU's panels.
    Packed(Matrix),
}

/// Whether a stored matrix is packed, and its precision, by its number in the file.
const STORED_FORMS: [(bool, Precision); 5] = [
    (false, Precision::F32),
    (false, Precision::F16),
    (false, Precision::Bf16),
    (true, Precision::F32),
    (true, Precision::Int8),
];

/// A `[rows, columns]` matrix. For a product, rows are outputs and columns are inputs.
#[derive(Clone, Debug)]
pub struct Weights {
    rows: usize,
    columns: usize,
    form: Form,
    bytes: Bytes,
}

impl Weights {
    /// A row-major matrix in `bytes`.
    pub(crate) fn plain(rows: usize, columns: usize, element: Element, bytes: Bytes) -> Result<Self> {
        if bytes.is_empty() || rows.saturating_mul(columns).saturating_mul(element.size()) != bytes.len() {
            let len = bytes.len();
            return Err(Error::bad_input(format!("{len} bytes are not a {rows} by {columns} matrix of {element:?}")));
        }
        Ok(Self { rows, columns, form: Form::Plain(element), bytes })
    }

    fn packed(rows: usize, columns: usize, precision: Precision, bytes: Bytes) -> Result<Self> {
        Ok(Self { rows, columns, form: Form::Packed(Matrix::view(rows, columns, precision, &bytes)?), bytes })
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

    /// The format of the numbers.
    pub fn precision(&self) -> Precision {
        match &self.form {
            Form::Plain(Element::F32) => Precision::F32,
            Form::Plain(Element::F16) => Precision::F16,
            Form::Plain(Element::Bf16) => Precision::Bf16,
            Form::Packed(matrix) => matrix.precision(),
        }
    }

    /// The matrix as the CPU multiplies by it, if it is stored so.
    pub(super) fn as_packed(&self) -> Option<&Matrix> {
        match &self.form {
            Form::Plain(_) => None,
            Form::Packed(matrix) => Some(matrix),
        }
    }

    /// Writes consecutive whole rows, from `first` on, to `out`. Int8 weights come back as nearly as they were.
    pub fn read_rows(&self, first: usize, out: &mut [f32]) -> Result<()> {
        if !out.len().is_multiple_of(self.columns) || first.saturating_add(out.len() / self.columns) > self.rows {
            let (len, rows, columns) = (out.len(), self.rows, self.columns);
            return Err(Error::invalid(format!(
                "{len} numbers from row {first} on are not whole rows of a {rows} by {columns} matrix"
            )));
        }
        let element = match &self.form {
            Form::Plain(element) => element,
            Form::Packed(matrix) => {
                matrix.read_rows(first, out);
                return Ok(());
            }
        };
        let start = first * self.columns * element.size();
        let bytes = self.bytes.slice(start..start + out.len() * element.size()).expect("the rows were checked");
        match element {
            Element::F32 => bytemuck::cast_slice_mut(out).copy_from_slice(&bytes),
            Element::F16 => Array::<f16>::new(bytes)?.convert_to_f32_slice(out),
            Element::Bf16 => Array::<bf16>::new(bytes)?.convert_to_f32_slice(out),
        }
        Ok(())
    }

    /// The form that a file of this precision stores: f32 and int8 packed for the CPU to use in place,
    /// f16 and bf16 plain. Equal weights give equal bytes on every processor.
    pub fn to_precision(&self, precision: Precision) -> Result<Self> {
        let packed = matches!(precision, Precision::F32 | Precision::Int8);
        if self.stored_form() == (packed, precision) {
            return Ok(self.clone());
        }
        if packed {
            return Self::packed(self.rows, self.columns, precision, Matrix::pack(self, precision)?);
        }
        let mut halves = ArrayBuilder::<u16>::zeroed(self.rows * self.columns)?;
        let mut row = try_filled(0.0, self.columns)?;
        for (index, out) in halves.chunks_exact_mut(self.columns).enumerate() {
            self.read_rows(index, &mut row)?;
            if precision == Precision::Bf16 {
                bytemuck::cast_slice_mut::<_, bf16>(out).convert_from_f32_slice(&row);
            } else if let Some(weight) = row.iter().find(|weight| weight.abs() > f16::MAX.to_f32()) {
                return Err(Error::bad_input(format!("the weight {weight} is too large for f16; use bf16 or f32")));
            } else {
                bytemuck::cast_slice_mut::<_, f16>(out).convert_from_f32_slice(&row);
            }
        }
        let element = if precision == Precision::Bf16 { Element::Bf16 } else { Element::F16 };
        Self::plain(self.rows, self.columns, element, halves.freeze().bytes().clone())
    }

    fn stored_form(&self) -> (bool, Precision) {
        (self.as_packed().is_some(), self.precision())
    }

    /// Adds the section `name`, and `name.shape` with three `u64`: rows, columns and the number of the form.
    pub fn store(&self, container: &mut Container, name: &str) -> Result<()> {
        let form = STORED_FORMS.iter().position(|&form| form == self.stored_form()).expect("every form is listed");
        let shape = [self.rows, self.columns, form].map(|number| number as u64);
        container.insert(&format!("{name}.shape"), Bytes::from_owner(bytemuck::cast::<_, [u8; 24]>(shape)));
        container.insert(name, self.bytes.clone());
        Ok(())
    }

    /// Views what [`Self::store`] stored, in place. Its size is checked against its shape; no weight is read.
    pub fn load(container: &Container, name: &str) -> Result<Self> {
        let (shape, bytes) = (container.section(&format!("{name}.shape"))?, container.section(name)?.clone());
        let shape = bytemuck::try_pod_read_unaligned::<[u64; 3]>(shape).unwrap_or([u64::MAX; 3]);
        let [rows, columns, form] = shape.map(|number| usize::try_from(number).unwrap_or(usize::MAX));
        match STORED_FORMS.get(form) {
            Some(&(true, precision)) => Self::packed(rows, columns, precision, bytes),
            Some((false, Precision::F16)) => Self::plain(rows, columns, Element::F16, bytes),
            Some((false, Precision::Bf16)) => Self::plain(rows, columns, Element::Bf16, bytes),
            Some((false, _)) => Self::plain(rows, columns, Element::F32, bytes),
            None => Err(Error::bad_input("its form is not one that this Lugha knows")),
        }
        .map_err(|error| error.at(format_args!("the model file is damaged: matrix {name:?}")))
    }
}
