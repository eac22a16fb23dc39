//! Arrays that are written once, into memory or a file, and then read in place.
//!
//! A file is filled by writing, never through a mapping, where a full disk would be a signal and not an error.

use bytemuck::Pod;

use super::{Scratch, ScratchFile};
use crate::base::{Array, ArrayBuilder, Result, try_filled, try_reserve};

/// An array of known length, whose parts are written side by side. What is not written is zero.
#[derive(Debug)]
pub struct Draft<T>(Place<ArrayBuilder<T>, (ScratchFile, usize)>);

#[derive(Debug)]
enum Place<M, F> {
    Memory(M),
    File(F),
}

impl<T: Pod> Draft<T> {
    /// An array of `len` items, in memory if the budget has room.
    pub fn new(scratch: &Scratch, len: usize) -> Result<Self> {
        if scratch.claim(len.saturating_mul(size_of::<T>())) {
            return Ok(Self(Place::Memory(ArrayBuilder::zeroed(len)?)));
        }
        Ok(Self(Place::File((scratch.file()?, len))))
    }

    /// A writer for the part between each two of `bounds`, which ascend.
    pub fn parts(&mut self, bounds: &[usize]) -> Vec<DraftPart<'_, T>> {
        let parts = bounds.windows(2);
        match &mut self.0 {
            Place::Memory(array) => {
                let mut rest = &mut array[bounds[0]..];
                let mut next = |len| rest.split_off_mut(..len).expect("the bounds lie within the array");
                parts.map(|part| DraftPart(Place::Memory(next(part[1] - part[0])))).collect()
            }
            Place::File((file, _)) => {
                let file = &*file;
                parts.map(|part| DraftPart(Place::File((file, (part[0] * size_of::<T>()) as u64)))).collect()
            }
        }
    }

    /// Writes `items` from index `start` on.
    pub fn write(&mut self, start: usize, items: &[T]) -> Result<()> {
        self.parts(&[start, start + items.len()])[0].extend(items.iter().copied())
    }

    /// The array. If it is a file, [`ArrayBuilder::release`] drops the pages that have been read.
    pub fn finish(self) -> Result<ArrayBuilder<T>> {
        match self.0 {
            Place::Memory(array) => Ok(array),
            Place::File((file, len)) => file.map(len),
        }
    }
}

impl ScratchFile {
    fn map<T: Pod>(self, len: usize) -> Result<ArrayBuilder<T>> {
        self.file.set_len((len * size_of::<T>()) as u64).map_err(|cause| self.scratch.failed(&cause))?;
        ArrayBuilder::of_nameless_file(self.file, len).map_err(|cause| self.scratch.failed(&cause))
    }
}

/// Fills one part of a [`Draft`] from its start.
#[derive(Debug)]
pub struct DraftPart<'a, T>(Place<&'a mut [T], (&'a ScratchFile, u64)>);

impl<T: Pod> DraftPart<'_, T> {
    /// Has `fill` write the next `len` items, which start as zeros. Each call may be a system call.
    pub fn fill(&mut self, len: usize, fill: impl FnOnce(&mut [T])) -> Result<()> {
        let mut buffer = Vec::new();
        fill(match &mut self.0 {
            Place::Memory(rest) => rest.split_off_mut(..len).expect("the part has room"),
            Place::File(_) => {
                buffer = try_filled(T::zeroed(), len)?;
                &mut buffer
            }
        });
        if let Place::File((file, offset)) = &mut self.0 {
            file.write(bytemuck::cast_slice(&buffer), *offset)?;
            *offset += size_of_val(&buffer[..]) as u64;
        }
        Ok(())
    }

    /// Writes the next `items`.
    pub fn extend(&mut self, items: impl ExactSizeIterator<Item = T>) -> Result<()> {
        self.fill(items.len(), |places| places.iter_mut().zip(items).for_each(|(place, item)| *place = item))
    }
}

/// An array of unknown length, which moves to a file when it outgrows the budget.
#[derive(Debug)]
pub struct Sink<T> {
    scratch: Scratch,
    place: Place<Vec<T>, ScratchFile>,
    len: usize,
}

impl<T: Pod> Sink<T> {
    /// An empty array.
    pub fn new(scratch: &Scratch) -> Self {
        Self { scratch: scratch.clone(), place: Place::Memory(Vec::new()), len: 0 }
    }

    /// The number of items so far.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Appends `items`. Each call may be a system call.
    pub fn extend(&mut self, items: &[T]) -> Result<()> {
        // Memory is claimed twice, since finishing copies the items.
        if let Place::Memory(held) = &self.place
            && !self.scratch.claim(2 * size_of_val(items))
        {
            let file = self.scratch.file()?;
            file.write(bytemuck::cast_slice(held), 0)?;
            self.scratch.give_back(2 * size_of_val(&held[..]));
            self.place = Place::File(file);
        }
        match &mut self.place {
            Place::Memory(held) => try_reserve(held, items.len()).map(|()| held.extend_from_slice(items))?,
            Place::File(file) => file.write(bytemuck::cast_slice(items), (self.len * size_of::<T>()) as u64)?,
        }
        self.len += items.len();
        Ok(())
    }

    /// The whole array.
    pub fn finish(self) -> Result<Array<T>> {
        match self.place {
            Place::Memory(held) => Array::copy_of(&held),
            Place::File(file) => Ok(file.map(self.len)?.freeze()),
        }
    }
}
