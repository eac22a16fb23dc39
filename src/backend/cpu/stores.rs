//! What a queue holds between operations: its buffers, its pools and its batch.

use super::check_size;
use super::head::StatePool;
use super::keys::AnyKeys;
use super::memory::Stretch;
use crate::backend::{Buffer, Pool, Span};
use crate::base::{Error, Result, try_reserve};
use crate::text::Token;

/// A `[rows, columns]` buffer or stream.
pub struct Table {
    pub columns: usize,
    pub values: Stretch<f32>,
}

impl Table {
    pub fn rows(&self) -> usize {
        self.values.len() / self.columns
    }

    /// Readies it for `rows` of `columns` to be written.
    pub fn shape(&mut self, rows: usize, columns: usize) -> Result<&mut [f32]> {
        check_size("output columns", self.columns, columns)?;
        self.values.reuse(rows.saturating_mul(columns))
    }

    /// Its values, which must be `rows` of `columns`.
    pub fn expect(&self, rows: usize, columns: usize) -> Result<&[f32]> {
        check_size("input columns", self.columns, columns)?;
        check_size("rows", self.rows(), rows)?;
        Ok(&self.values)
    }
}

pub fn pick<const N: usize>(tables: &mut [Table], buffers: [Buffer; N]) -> Result<[&mut Table; N]> {
    let unknown = |_| Error::invalid("an operation's buffers must be different ones of its queue");
    tables.get_disjoint_mut(buffers.map(|buffer| buffer.0)).map_err(unknown)
}

/// A pool of either kind.
pub enum Store {
    Keys(AnyKeys),
    States(StatePool),
}

pub fn key_pool(pools: &mut [Store], pool: Pool) -> Result<&mut AnyKeys> {
    match pools.get_mut(pool.0) {
        Some(Store::Keys(keys)) => Ok(keys),
        _ => Err(Error::invalid(format!("{pool:?} is not a key pool of this queue"))),
    }
}

pub fn state_pool(pools: &mut [Store], pool: Pool) -> Result<&mut StatePool> {
    match pools.get_mut(pool.0) {
        Some(Store::States(states)) => Ok(states),
        _ => Err(Error::invalid(format!("{pool:?} is not a state pool of this queue"))),
    }
}

/// A copy of the batch that is being run.
#[derive(Default)]
pub struct Current {
    pub tokens: Vec<Token>,
    pub positions: Vec<u32>,
    pub slots: Vec<u32>,
    pub own: (Vec<u32>, Vec<Span>),
    pub source: (Vec<u32>, Vec<Span>),
}

pub fn refill<T: Copy>(mut items: Vec<T>, from: &[T]) -> Result<Vec<T>> {
    items.clear();
    try_reserve(&mut items, from.len())?;
    items.extend_from_slice(from);
    Ok(items)
}
