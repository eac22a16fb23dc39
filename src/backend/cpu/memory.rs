//! Working memory: aligned, reserved fallibly, and backed only where it has been touched.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};

use bytemuck::Pod;

use crate::base::{ArrayBuilder, Result};

/// An array that keeps its memory when it shrinks.
#[derive(Debug, Default)]
pub struct Stretch<T> {
    memory: Option<ArrayBuilder<T>>,
    len: usize,
}

impl<T: Pod> Stretch<T> {
    /// Sets the length, keeping the items that stay. New items are zero, or what was there before.
    pub fn resize(&mut self, len: usize) -> Result<&mut [T]> {
        let capacity = self.memory.as_ref().map_or(0, |memory| memory.len());
        if len > capacity {
            let mut larger = ArrayBuilder::zeroed(len.max(2 * capacity)).or_else(|_| ArrayBuilder::zeroed(len))?;
            larger[..self.len].copy_from_slice(self);
            self.memory = Some(larger);
        }
        self.len = len;
        Ok(self)
    }

    /// Sets the length, for a caller that will overwrite the items.
    pub fn reuse(&mut self, len: usize) -> Result<&mut [T]> {
        self.len = 0;
        self.resize(len)
    }
}

impl<T: Pod> Deref for Stretch<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.memory.as_ref().map_or(&[], |memory| &memory[..self.len])
    }
}

impl<T: Pod> DerefMut for Stretch<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        self.memory.as_mut().map_or(&mut [], |memory| &mut memory[..self.len])
    }
}

/// A row-major table of which several threads write different rectangles.
pub struct Grid<'a, T> {
    start: *mut T,
    rows: usize,
    columns: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: it only hands out parts of a `&mut [T]`, and those who take them keep them apart.
unsafe impl<T: Send> Sync for Grid<'_, T> {}

impl<'a, T> Grid<'a, T> {
    pub fn new(table: &'a mut [T], columns: usize) -> Self {
        Self { start: table.as_mut_ptr(), rows: table.len() / columns, columns, borrow: PhantomData }
    }

    /// Some columns of one row.
    ///
    /// # Safety
    /// No part that overlaps them is in use at the same time.
    pub unsafe fn part(&self, row: usize, columns: Range<usize>) -> &'a mut [T] {
        assert!(row < self.rows && columns.start <= columns.end && columns.end <= self.columns);
        // SAFETY: it lies within the table, and the caller promises that nobody else has it.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(row * self.columns + columns.start), columns.len()) }
    }

    /// The rows of a rectangle.
    ///
    /// # Safety
    /// As for [`Self::part`].
    pub unsafe fn rectangle(&self, rows: Range<usize>, columns: Range<usize>) -> Vec<&'a mut [T]> {
        // SAFETY: the caller's promise.
        rows.map(|row| unsafe { self.part(row, columns.clone()) }).collect()
    }
}
