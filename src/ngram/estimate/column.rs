//! Writes one lane's part of a table's array, an item at a time.

use bytemuck::Pod;

use crate::base::{DraftPart, Result};

/// The items that are stored in one go. Logarithms overlap in such a loop, as they cannot between unpredictable branches.
const PENDING: usize = 1 << 14;

/// A value, and the form in which a table holds it.
pub trait Item: Copy {
    type Stored: Pod;

    fn stored(self) -> Self::Stored;
}

impl Item for u32 {
    type Stored = u32;

    fn stored(self) -> u32 {
        self
    }
}

/// A probability or weight.
impl Item for f64 {
    type Stored = f32;

    /// In double precision, so that the rounded result is the same with every system's mathematics library.
    fn stored(self) -> f32 {
        self.ln() as f32
    }
}

pub struct Column<'a, T: Item> {
    part: DraftPart<'a, T::Stored>,
    pending: Vec<T>,
}

impl<'a, T: Item> Column<'a, T> {
    pub fn new(part: DraftPart<'a, T::Stored>) -> Self {
        Self { part, pending: Vec::new() }
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) -> Result<()> {
        self.pending.push(item);
        if self.pending.len() == PENDING { self.flush() } else { Ok(()) }
    }

    /// Writes what is pending. It must follow the last item.
    #[inline(never)]
    pub fn flush(&mut self) -> Result<()> {
        self.part.extend(self.pending.drain(..).map(T::stored))
    }
}
