//! Streams that are written once and read once. Their blocks come from a pool, stay in memory while
//! the budget has room, and otherwise lie in the pool's one file. What has been read is used again,
//! so memory and disk hold only the data that is still to be read.

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytemuck::Pod;

use super::{Scratch, ScratchFile};
use crate::base::Result;
use crate::base::mapping::Piece;

/// The blocks that are taken from the system at once: one huge page, if the blocks are large.
const SLAB: usize = 64;

/// The blocks of one job's spools. Besides those that the budget covers, each writer and each drain holds one.
#[derive(Debug)]
pub struct Pool {
    scratch: Scratch,
    block_size: usize,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    free: Vec<Piece>,
    /// The full blocks in memory, and the most that there have been, which is what the budget is charged for.
    held: usize,
    claimed: usize,
    file: Option<Arc<ScratchFile>>,
    file_len: u64,
    free_offsets: Vec<u64>,
}

#[derive(Debug)]
enum Block {
    Memory(Piece),
    File(Arc<ScratchFile>, u64),
}

impl Pool {
    /// A pool whose blocks are so small that a thousand of them take an eighth of the budget.
    pub fn new(scratch: &Scratch) -> Self {
        let block_size = 1 << (scratch.budget() >> 13).clamp(512, 32 << 10).ilog2();
        Self { scratch: scratch.clone(), block_size, state: Mutex::default() }
    }

    /// The bytes in a block, at least 512.
    pub fn block_size(&self) -> usize {
        self.block_size
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self, state: &mut State) -> Result<Piece> {
        if state.free.is_empty() {
            state.free = Piece::many(SLAB, self.block_size)?;
        }
        Ok(state.free.pop().expect("a slab has pieces"))
    }

    /// Stores the first `size` bytes of `piece`, which is left ready to be filled again.
    fn store(&self, piece: &mut Piece, size: usize) -> Result<Block> {
        let mut state = self.state();
        if state.held == state.claimed && self.scratch.claim(self.block_size) {
            state.claimed += 1;
        }
        if state.held < state.claimed {
            state.held += 1;
            return Ok(Block::Memory(std::mem::replace(piece, self.take(&mut state)?)));
        }
        let file = state.file.clone().map_or_else(|| self.scratch.file().map(Arc::new), Ok)?;
        state.file = Some(Arc::clone(&file));
        let offset = state.free_offsets.pop().unwrap_or(state.file_len);
        state.file_len = state.file_len.max(offset + self.block_size as u64);
        drop(state);
        file.write(&piece.items()[..size], offset)?;
        Ok(Block::File(file, offset))
    }

    /// Makes `piece` hold the `size` bytes of `block`.
    fn load(&self, block: Block, size: usize, piece: &mut Piece) -> Result<()> {
        match block {
            Block::Memory(held) => {
                let mut state = self.state();
                state.held -= 1;
                state.free.push(std::mem::replace(piece, held));
            }
            Block::File(file, offset) => {
                file.read(&mut piece.items_mut()[..size], offset)?;
                self.state().free_offsets.push(offset);
            }
        }
        Ok(())
    }

    /// Starts a spool.
    pub fn writer<T: Pod>(&self) -> Result<SpoolWriter<'_, T>> {
        Ok(SpoolWriter { pool: self, piece: self.take(&mut self.state())?, len: 0, spool: Spool::default() })
    }

    /// Starts to read `spool`, which this pool's writers made.
    pub fn drain<T: Pod>(&self, spool: Spool<T>) -> Result<Drain<'_, T>> {
        Ok(Drain { pool: self, piece: self.take(&mut self.state())?, next: 0, len: 0, spool })
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.scratch.give_back(self.state().claimed * self.block_size);
    }
}

/// A finished stream.
#[derive(Debug)]
pub struct Spool<T> {
    /// Each block, and the items in it.
    blocks: VecDeque<(Block, usize)>,
    item: PhantomData<T>,
}

impl<T> Default for Spool<T> {
    fn default() -> Self {
        Self { blocks: VecDeque::new(), item: PhantomData }
    }
}

impl<T> Spool<T> {
    /// Puts `other` at the end, without copying its items.
    pub fn append(&mut self, mut other: Self) {
        self.blocks.append(&mut other.blocks);
    }
}

/// Writes a [`Spool`].
#[derive(Debug)]
pub struct SpoolWriter<'a, T> {
    pool: &'a Pool,
    piece: Piece,
    len: usize,
    spool: Spool<T>,
}

impl<T: Pod> SpoolWriter<'_, T> {
    /// Appends `count` items for the caller to fill. They share a block, so they must fit in one.
    #[inline(always)]
    pub fn append(&mut self, count: usize) -> Result<&mut [T]> {
        if self.len + count > self.piece.items::<T>().len() {
            self.store()?;
        }
        self.len += count;
        Ok(&mut self.piece.items_mut()[self.len - count..self.len])
    }

    /// Appends one item.
    #[inline(always)]
    pub fn push(&mut self, item: T) -> Result<()> {
        self.append(1).map(|place| place[0] = item)
    }

    /// Appends any number of items, across blocks.
    pub fn extend(&mut self, mut items: &[T]) -> Result<()> {
        while !items.is_empty() {
            let room = (self.piece.items::<T>().len() - self.len).max(1);
            let (first, rest) = items.split_at(room.min(items.len()));
            self.append(first.len())?.copy_from_slice(first);
            items = rest;
        }
        Ok(())
    }

    #[cold]
    fn store(&mut self) -> Result<()> {
        let len = std::mem::take(&mut self.len);
        if len > 0 {
            self.spool.blocks.push_back((self.pool.store(&mut self.piece, len * size_of::<T>())?, len));
        }
        Ok(())
    }

    /// The stream of all that was appended.
    pub fn finish(mut self) -> Result<Spool<T>> {
        self.store()?;
        self.pool.state().free.push(self.piece);
        Ok(self.spool)
    }
}

/// Reads a [`Spool`], and frees it as it goes.
#[derive(Debug)]
pub struct Drain<'a, T> {
    pool: &'a Pool,
    piece: Piece,
    next: usize,
    len: usize,
    spool: Spool<T>,
}

impl<T: Pod> Drain<'_, T> {
    /// Moves to the next block, if there is one.
    #[cold]
    fn load(&mut self) -> Result<bool> {
        let Some((block, len)) = self.spool.blocks.pop_front() else { return Ok(false) };
        self.pool.load(block, len * size_of::<T>(), &mut self.piece)?;
        (self.next, self.len) = (0, len);
        Ok(true)
    }

    /// The next item.
    #[inline(always)]
    pub fn item(&mut self) -> Result<Option<T>> {
        if self.next == self.len && !self.load()? {
            return Ok(None);
        }
        self.next += 1;
        Ok(Some(self.piece.items()[self.next - 1]))
    }

    /// Gives `visit` all that is left, a block at a time.
    #[inline(always)]
    pub fn each_block(mut self, mut visit: impl FnMut(&[T]) -> Result<()>) -> Result<()> {
        while self.next < self.len || self.load()? {
            visit(&self.piece.items()[std::mem::replace(&mut self.next, self.len)..self.len])?;
        }
        self.pool.state().free.push(self.piece);
        Ok(())
    }
}
