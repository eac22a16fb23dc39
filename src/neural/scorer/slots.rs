//! Hands out the slots of some pools, which all grow together.

use crate::backend::{Backend, Pool, Queue};
use crate::base::{Error, ErrorKind, Result};

/// The first size of a pool. Smaller ones would only be copied a few times more.
const FIRST_SIZE: usize = 64;

pub struct Slots {
    pools: Vec<Pool>,
    /// Slots that were given back. They go out again first, since their memory is already in use.
    free: Vec<u32>,
    /// Slots from here on were never handed out.
    fresh: usize,
    size: usize,
}

impl Slots {
    pub fn new(pools: Vec<Pool>) -> Self {
        Self { pools, free: Vec::new(), fresh: 0, size: 0 }
    }

    /// Appends `count` unused slots to `out`. On failure it takes none.
    pub fn take<B: Backend>(&mut self, queue: &mut B::Queue, count: usize, out: &mut Vec<u32>) -> Result<()> {
        let reused = count.min(self.free.len());
        let needed = self.fresh + (count - reused);
        if needed > self.size {
            if needed > i32::MAX as usize {
                return Err(Error::out_of_memory(usize::MAX));
            }
            let mut grow = |size| self.pools.iter().try_for_each(|&pool| queue.reserve(pool, size)).map(|()| size);
            self.size = match grow(needed.max(self.size + self.size / 2).max(FIRST_SIZE)) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => grow(needed)?,
                grown => grown?,
            };
        }
        out.extend(self.free.drain(self.free.len() - reused..));
        out.extend(self.fresh as u32..needed as u32);
        self.fresh = needed;
        Ok(())
    }

    pub fn give_back(&mut self, slots: &[u32]) {
        self.free.extend_from_slice(slots);
        // With nothing in use, start again in order: a sequence's keys then lie side by side.
        if self.free.len() == self.fresh {
            self.free.clear();
            self.fresh = 0;
        }
    }
}
