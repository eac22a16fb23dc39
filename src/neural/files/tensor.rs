//! A tensor that is still in its file. Each is mapped by itself, so that its pages go when it has been converted.

use std::fs::File;
use std::sync::Arc;

use bytemuck::Pod;

use crate::backend::{Element, Weights};
use crate::base::{Array, ArrayBuilder, Bytes, Error, LoadMode, Result, try_filled};

/// Where a tensor's numbers lie.
#[derive(Clone, Debug)]
pub struct Tensor {
    pub file: Arc<File>,
    /// In bytes, of the first number.
    pub offset: usize,
    /// The number format, or the name of one that cannot hold weights.
    pub element: Result<Element, String>,
    pub shape: Vec<usize>,
    /// In numbers, between neighbours along each axis.
    pub strides: Vec<usize>,
}

impl Tensor {
    /// Fails unless the numbers can be weights. With a stride of zero, a few bytes could fill any amount of memory.
    pub fn check(&self) -> Result<()> {
        self.element()?;
        if self.shape.iter().copied().fold(1, usize::saturating_mul) > self.extent() {
            return Err(Error::bad_input("it has more places than stored numbers; save it with .contiguous()"));
        }
        Ok(())
    }

    fn element(&self) -> Result<Element> {
        let unsupported =
            |name| Error::unsupported(format!("its numbers are {name}, not float32, float16 or bfloat16"));
        self.element.clone().map_err(unsupported)
    }

    /// How many numbers lie from the first to the last.
    pub fn extent(&self) -> usize {
        let reaches =
            self.shape.iter().zip(&self.strides).map(|(len, step)| len.saturating_sub(1).saturating_mul(*step));
        if self.shape.contains(&0) { 0 } else { reaches.fold(1, usize::saturating_add) }
    }

    pub fn transposed(mut self) -> Self {
        self.shape.reverse();
        self.strides.reverse();
        self
    }

    /// Whether both hold the same numbers, as tied weights that were saved twice do.
    pub fn equals(&self, other: &Self) -> Result<bool> {
        if (&self.element, &self.shape, &self.strides) != (&other.element, &other.shape, &other.strides) {
            return Ok(false);
        }
        Ok(Arc::ptr_eq(&self.file, &other.file) && self.offset == other.offset || *self.map()? == *other.map()?)
    }

    /// The numbers, row by row.
    pub fn to_vec(&self) -> Result<Vec<f32>> {
        self.check()?;
        if let (&[planes, rows, columns], &[plane, down, across]) = (&self.shape[..], &self.strides[..]) {
            let stored = Self { shape: vec![self.extent()], strides: vec![1], ..self.clone() }.to_vec()?;
            let mut values = try_filled(0.0, planes.saturating_mul(rows).saturating_mul(columns))?;
            for (index, out) in values.chunks_exact_mut(columns).enumerate() {
                let row = &stored[index / rows * plane + index % rows * down..];
                out.iter_mut().enumerate().for_each(|(column, out)| *out = row[column * across]);
            }
            return Ok(values);
        }
        let weights = self.weights()?;
        let mut values = try_filled(0.0, weights.rows() * weights.columns())?;
        weights.read_rows(0, &mut values)?;
        Ok(values)
    }

    fn map(&self) -> Result<Bytes> {
        let len = self.extent().saturating_mul(self.element()?.size());
        Bytes::from_file(&self.file, self.offset as u64, Some(len as u64), LoadMode::Map)
    }

    /// Rows and columns, and the stride of each. A vector is one row.
    fn layout(&self) -> Result<([usize; 2], [usize; 2])> {
        match (&self.shape[..], &self.strides[..]) {
            (&[len], &[stride]) => Ok(([1, len], [len, stride])),
            (&[rows, columns], &[down, across]) => Ok(([rows, columns], [down, across])),
            _ => Err(Error::bad_input(format!("a tensor of shape {:?} is not a matrix", self.shape))),
        }
    }

    /// The row-major matrix: in place if the file has it so.
    fn weights(&self) -> Result<Weights> {
        match self.layout()? {
            ([rows, columns], strides) if strides == [columns, 1] => {
                Weights::plain(rows, columns, self.element()?, self.map()?)
            }
            _ => copy(std::slice::from_ref(self)),
        }
    }

    /// Writes the numbers row by row, in square tiles so that a transposition stays in the cache.
    fn gather<T: Pod>(&self, out: &mut [T]) -> Result<()> {
        const TILE: usize = 32;
        let ([rows, columns], [down, across]) = self.layout()?;
        let numbers = Array::<T>::new(self.map()?)?;
        if [down, across] == [columns, 1] {
            out.copy_from_slice(&numbers);
            return Ok(());
        }
        for top in (0..rows).step_by(TILE) {
            for left in (0..columns).step_by(TILE) {
                for row in top..rows.min(top + TILE) {
                    let cells = &mut out[row * columns..][left..columns.min(left + TILE)];
                    (left..).zip(cells).for_each(|(column, cell)| *cell = numbers[row * down + column * across]);
                }
            }
        }
        Ok(())
    }
}

/// One matrix of the rows of all `parts`, which are equally wide.
pub fn stack(parts: &[Tensor]) -> Result<Weights> {
    if let [whole] = parts { whole.weights() } else { copy(parts) }
}

fn copy(parts: &[Tensor]) -> Result<Weights> {
    let sizes = parts.iter().map(|part| Ok(part.layout()?.0)).collect::<Result<Vec<_>>>()?;
    let (rows, columns) = (sizes.iter().map(|size| size[0]).sum::<usize>(), sizes[0][1]);
    let mixed = parts.iter().any(|part| part.element != parts[0].element);
    let element = if mixed { Element::F32 } else { parts[0].element()? };
    let mut bytes = ArrayBuilder::<u8>::zeroed(rows.saturating_mul(columns).saturating_mul(element.size()))?;
    let mut rest = &mut bytes[..];
    for (part, [rows, columns]) in parts.iter().zip(sizes) {
        let out;
        (out, rest) = rest.split_at_mut(rows * columns * element.size());
        // Arrays of bytes need no alignment, which not every file gives its tensors.
        match element {
            _ if mixed => part.weights()?.read_rows(0, bytemuck::cast_slice_mut(out))?,
            Element::F32 => part.gather::<[u8; 4]>(bytemuck::cast_slice_mut(out))?,
            Element::F16 | Element::Bf16 => part.gather::<[u8; 2]>(bytemuck::cast_slice_mut(out))?,
        }
    }
    Weights::plain(rows, columns, element, bytes.freeze().bytes().clone())
}
