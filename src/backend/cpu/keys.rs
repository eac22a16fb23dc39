//! The two forms in which a queue keeps keys and values, and the choice between them.

use super::Cpu;
use super::attention::{KeyPool, Queries};
use super::kernels::Isa;
use super::sequences::SequencePool;
use super::team::Team;
use crate::backend::Attention;
use crate::base::{Precision, Result};

/// One layer's keys and values.
pub enum AnyKeys {
    Slots(KeyPool),
    Sequences(SequencePool),
}

impl AnyKeys {
    /// The form depends on the layer alone, so that a row's result never depends on its batch.
    pub fn new(attention: &Attention<Cpu>, precision: Precision) -> Self {
        let fits = super::attention::check(attention).is_ok() && attention.relative.is_none();
        match attention.whole_sequences && fits && precision == Precision::Int8 {
            true => Self::Sequences(SequencePool::new(attention)),
            false => Self::Slots(KeyPool::new(attention, precision)),
        }
    }

    /// The columns of `[keys | values]`.
    pub fn columns(&self) -> usize {
        match self {
            Self::Slots(pool) => pool.columns(),
            Self::Sequences(pool) => pool.columns(),
        }
    }

    pub fn reserve(&mut self, slots: usize) -> Result<()> {
        match self {
            Self::Slots(pool) => pool.reserve(slots)?,
            Self::Sequences(pool) => pool.reserve(slots),
        }
        Ok(())
    }

    /// Stores the `[keys | values]` that end each of `rows`, which has `columns`.
    pub fn store(
        &mut self,
        isa: Isa,
        team: &mut Team,
        (rows, columns): (&[f32], usize),
        slots: &[u32],
        positions: &[u32],
    ) -> Result<()> {
        match self {
            Self::Slots(pool) => pool.store(team, rows, columns, slots),
            Self::Sequences(pool) => pool.store(isa, team, (rows, columns), slots, positions),
        }
    }

    /// Writes `[rows, heads × head_width]` to `out`.
    pub fn attend(
        &self,
        isa: Isa,
        team: &mut Team,
        attention: &Attention<Cpu>,
        queries: &Queries<'_>,
        out: &mut [f32],
    ) -> Result<()> {
        match self {
            Self::Slots(pool) => pool.attend(isa, team, attention, queries, out),
            Self::Sequences(pool) => pool.attend(isa, team, attention, queries, out),
        }
    }

    /// See [`crate::backend::Queue::attention_weights`].
    pub fn weights(
        &self,
        isa: Isa,
        team: &mut Team,
        head: (&Attention<Cpu>, usize),
        queries: &[f32],
        slots: &[u32],
        out: &mut [f32],
    ) -> Result<()> {
        match self {
            Self::Slots(pool) => pool.weights(isa, team, head, queries, slots, out),
            Self::Sequences(pool) => pool.weights(isa, team, head, queries, slots, out),
        }
    }
}
