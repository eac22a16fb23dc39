//! The operations, with their shapes checked.

use std::mem::take;

use super::attention::{self, Angles, Queries};
use super::convolution::Windows;
use super::head::{Head, StatePool, Workspace};
use super::kernels::Isa;
use super::kernels::rows::{apply, filter, gate, normalise};
use super::keys::AnyKeys;
use super::memory::Stretch;
use super::product::{Product, Rounded};
use super::stores::{Current, Store, Table, key_pool, pick, refill, state_pool};
use super::team::Team;
use super::{Cpu, check_size};
use crate::backend::{
    Activation, Addend, Attention, Batch, Buffer, Convolution, Embedding, Keys, Linear, Norm, NormKind, Placement,
    Pool, Queue,
};
use crate::base::{Error, Precision, Result};
use crate::lm::{Candidate, Rows};
use crate::text::Token;

/// Enough rows to pay for reading the weights, and few enough to stay in the caches.
const ROW_BUDGET: usize = 512;

fn position_row(table: &[f32], width: usize, position: u32) -> Result<&[f32]> {
    let most = table.len() / width;
    let past = || Error::invalid(format!("position {position} is past the model's {most} positions"));
    table.chunks_exact(width).nth(position as usize).ok_or_else(past)
}

/// The function that applies `norm` to a row of `columns`.
fn normaliser(isa: Isa, norm: &Norm<Cpu>, columns: usize) -> Result<impl Fn(&[f32], &mut [f32]) + Sync> {
    check_size("gains", norm.gain.len(), columns)?;
    check_size("biases", norm.bias.as_ref().map_or(columns, |bias| bias.len()), columns)?;
    let (centres, bias) = (norm.kind == NormKind::Layer, norm.bias.as_deref().unwrap_or_default());
    Ok(move |row: &[f32], out: &mut [f32]| normalise(isa, row, centres, norm.epsilon, &norm.gain, bias, out))
}

/// One scorer's buffers, pools and threads.
pub struct CpuQueue {
    isa: Isa,
    precision: Precision,
    team: Team,
    tables: Vec<Table>,
    pools: Vec<Store>,
    batch: Current,
    rounded: Rounded,
    /// Both halves of a gated layer.
    wide: Stretch<f32>,
    angles: Angles,
    head: Workspace,
}

impl CpuQueue {
    pub(super) fn new(Cpu { isa, precision }: Cpu, threads: usize) -> Result<Self> {
        Ok(Self {
            isa,
            precision,
            team: Team::new(threads)?,
            tables: Vec::new(),
            pools: Vec::new(),
            batch: Current::default(),
            rounded: Rounded::default(),
            wide: Stretch::default(),
            angles: Angles::default(),
            head: Workspace::default(),
        })
    }

    fn head<'a>(&'a mut self, linear: &'a Linear<Cpu>, pool: Pool) -> Result<Head<'a>> {
        let pool = state_pool(&mut self.pools, pool)?;
        Ok(Head { isa: self.isa, team: &mut self.team, linear, pool, work: &mut self.head })
    }
}

impl Queue<Cpu> for CpuQueue {
    fn buffer(&mut self, columns: usize) -> Buffer {
        self.tables.push(Table { columns: columns.max(1), values: Stretch::default() });
        Buffer(self.tables.len() - 1)
    }

    fn stream(&mut self, columns: usize) -> Buffer {
        self.buffer(columns)
    }

    fn key_pool(&mut self, attention: &Attention<Cpu>) -> Pool {
        self.pools.push(Store::Keys(AnyKeys::new(attention, self.precision)));
        Pool(self.pools.len() - 1)
    }

    fn state_pool(&mut self, columns: usize) -> Pool {
        self.pools.push(Store::States(StatePool::new(columns)));
        Pool(self.pools.len() - 1)
    }

    fn reserve(&mut self, pool: Pool, slots: usize) -> Result<()> {
        match self.pools.get_mut(pool.0) {
            Some(Store::Keys(keys)) => keys.reserve(slots),
            _ => state_pool(&mut self.pools, pool)?.reserve(slots),
        }
    }

    fn row_budget(&self) -> usize {
        ROW_BUDGET
    }

    fn run(&mut self, batch: &Batch<'_>, _: Option<u32>, operations: &dyn Fn(&mut Self) -> Result<()>) -> Result<()> {
        let old = take(&mut self.batch);
        self.batch = Current {
            tokens: refill(old.tokens, batch.tokens)?,
            positions: refill(old.positions, batch.positions)?,
            slots: refill(old.slots, batch.slots)?,
            own: (refill(old.own.0, batch.own.slots)?, refill(old.own.1, batch.own.spans)?),
            source: (refill(old.source.0, batch.source.slots)?, refill(old.source.1, batch.source.spans)?),
        };
        operations(self)
    }

    fn embed(&mut self, embedding: &Embedding<Cpu>, out: Buffer) -> Result<()> {
        let ([out], Current { tokens, positions, slots, .. }) = (pick(&mut self.tables, [out])?, &self.batch);
        let (vocabulary, width) = (embedding.table.rows, embedding.table.columns);
        let context = out.columns / width;
        check_size("tokens", tokens.len(), slots.len() * context)?;
        if embedding.positions.is_some() {
            check_size("positions", positions.len(), slots.len())?;
        }
        let out = out.shape(slots.len(), context * width)?;
        self.team.for_rows(out.chunks_exact_mut(width), 8 * width, |index, out, _| {
            let token = tokens[index] as usize;
            if token >= vocabulary {
                return Err(Error::invalid(format!("token {token} is outside the vocabulary of {vocabulary}")));
            }
            embedding.table.read_rows(token, out);
            out.iter_mut().for_each(|x| *x *= embedding.scale);
            if let Some(table) = &embedding.positions {
                let row = position_row(table, width, positions[index / context])?;
                out.iter_mut().zip(row).for_each(|(x, added)| *x += added);
            }
            Ok(())
        })
    }

    fn begin(&mut self, input: Buffer, addend: Addend<'_, Cpu>, out: Buffer) -> Result<()> {
        let (positions, rows) = (&self.batch.positions, self.batch.slots.len());
        let (input, others, out) = match addend {
            Addend::Positions(table) => {
                let [input, out] = pick(&mut self.tables, [input, out])?;
                check_size("positions", positions.len(), rows)?;
                (input, &**table, out)
            }
            Addend::Rows(others) => {
                let [input, others, out] = pick(&mut self.tables, [input, others, out])?;
                (input, others.expect(rows, out.columns)?, out)
            }
        };
        let (width, by_position) = (out.columns, matches!(addend, Addend::Positions(_)));
        let pairs = input.expect(rows, width)?.chunks_exact(width).zip(out.shape(rows, width)?.chunks_exact_mut(width));
        self.team.for_rows(pairs, width, |index, (row, out), _| {
            let other = position_row(others, width, if by_position { positions[index] } else { index as u32 })?;
            out.iter_mut().zip(*row).zip(other).for_each(|((out, x), other)| *out = x + other);
            Ok(())
        })
    }

    fn norm(&mut self, stream: Buffer, norm: Option<&Norm<Cpu>>, placement: Placement, out: Buffer) -> Result<()> {
        let [stream, out] = pick(&mut self.tables, [stream, out])?;
        let (isa, columns) = (self.isa, stream.columns);
        let out = out.shape(stream.rows(), columns)?;
        let Some(norm) = norm else {
            out.copy_from_slice(&stream.values);
            return Ok(());
        };
        let normalise = normaliser(isa, norm, columns)?;
        let rows = stream.values.chunks_exact_mut(columns).zip(out.chunks_exact_mut(columns));
        self.team.for_rows(rows, columns, |_, (row, out), _| {
            normalise(row, out);
            if placement == Placement::Stream {
                row.copy_from_slice(out);
            }
            Ok(())
        })
    }

    fn norm_in_place(&mut self, buffer: Buffer, norm: &Norm<Cpu>, activation: Activation) -> Result<()> {
        let ([table], isa) = (pick(&mut self.tables, [buffer])?, self.isa);
        let (columns, normalise) = (table.columns, normaliser(isa, norm, table.columns)?);
        self.team.for_rows(table.values.chunks_exact_mut(columns), 4 * columns, |_, row, scratch| {
            let normal = scratch.floats.reuse(columns)?;
            normalise(row, normal);
            apply(isa, normal, activation, row);
            Ok(())
        })
    }

    fn linear(&mut self, input: Buffer, linear: &Linear<Cpu>, activation: Activation, out: Buffer) -> Result<()> {
        let [input, out] = pick(&mut self.tables, [input, out])?;
        let (isa, rows, outputs) = (self.isa, input.rows(), linear.weight.rows);
        let input = input.expect(rows, linear.weight.columns)?;
        let mut product = Product::new(isa, &mut self.team, linear, input, &mut self.rounded)?;
        if 2 * out.columns != outputs {
            product.activation = activation;
            return product.write(&mut self.team, 0..outputs, out.shape(rows, outputs)?);
        }
        let both = self.wide.reuse(rows * outputs)?;
        product.write(&mut self.team, 0..outputs, both)?;
        self.team.for_rows(out.shape(rows, outputs / 2)?.chunks_exact_mut(outputs / 2), outputs, |row, out, _| {
            gate(isa, &both[row * outputs..][..outputs], activation, out);
            Ok(())
        })
    }

    fn merge(
        &mut self,
        input: Buffer,
        linear: &Linear<Cpu>,
        stream: Buffer,
        norm: &Norm<Cpu>,
        placement: Placement,
        out: Buffer,
    ) -> Result<()> {
        let [input, sums, _] = pick(&mut self.tables, [input, stream, out])?;
        check_size("columns in the stream", sums.columns, linear.weight.rows)?;
        let input = input.expect(sums.rows(), linear.weight.columns)?;
        let mut product = Product::new(self.isa, &mut self.team, linear, input, &mut self.rounded)?;
        product.accumulate = true;
        product.write(&mut self.team, 0..sums.columns, &mut sums.values)?;
        self.norm(stream, Some(norm), placement, out)
    }

    fn convolve(
        &mut self,
        input: Buffer,
        frames: &[usize],
        convolution: &Convolution<Cpu>,
        activation: Activation,
        out: Buffer,
    ) -> Result<()> {
        let [input, out] = pick(&mut self.tables, [input, out])?;
        if convolution.stride == 0 {
            return Err(Error::invalid("a convolution cannot have stride 0"));
        }
        let rows = frames.iter().map(|&len| convolution.output_frames(len)).sum();
        let (channels, out) = (input.columns, out.shape(rows, convolution.linear.weight.rows)?);
        let windows = Windows::new(convolution, input.expect(frames.iter().sum(), channels)?, channels, frames)?;
        windows.convolve(self.isa, &mut self.team, activation, out)
    }

    fn filter(
        &mut self,
        samples: Buffer,
        filters: Buffer,
        stride: usize,
        activation: Activation,
        out: Buffer,
    ) -> Result<()> {
        let [samples, filters, out] = pick(&mut self.tables, [samples, filters, out])?;
        let (isa, channels, taps) = (self.isa, filters.columns, filters.rows().saturating_sub(1));
        if taps == 0 || stride == 0 {
            return Err(Error::invalid("a filter needs at least one tap and a stride"));
        }
        let (samples, filters) = (samples.expect(samples.rows(), 1)?, &*filters.values);
        let out = out.shape(samples.windows(taps).step_by(stride).len(), channels)?;
        self.team.for_rows(out.chunks_exact_mut(channels), 4 * channels, |row, out, _| {
            filter(isa, &samples[row * stride..][..taps], filters, activation, out);
            Ok(())
        })
    }

    fn self_attend(&mut self, qkv: Buffer, attention: &Attention<Cpu>, pool: Pool, out: Buffer) -> Result<()> {
        attention::check(attention)?;
        let ([qkv, out], pool) = (pick(&mut self.tables, [qkv, out])?, key_pool(&mut self.pools, pool)?);
        let Current { positions, slots, own, .. } = &self.batch;
        let width = attention.heads * attention.head_width;
        let columns = width + pool.columns();
        qkv.expect(slots.len(), columns)?;
        if attention.rotary.is_some() || attention.relative.is_some() {
            check_size("positions", positions.len(), slots.len())?;
        }
        if let Some(frequencies) = &attention.rotary {
            let turned = width + pool.columns() / 2;
            self.angles.rotate(self.isa, frequencies, positions, &mut qkv.values, columns, turned)?;
        }
        pool.store(self.isa, &mut self.team, (&qkv.values, columns), slots, positions)?;
        let relative = attention.relative.as_ref().map(|bias| (bias, &positions[..]));
        let queries = Queries { rows: &qkv.values, columns, keys: Keys { slots: &own.0, spans: &own.1 }, relative };
        pool.attend(self.isa, &mut self.team, attention, &queries, out.shape(slots.len(), width)?)
    }

    fn store(&mut self, keys_and_values: Buffer, pool: Pool) -> Result<()> {
        let ([input], pool) = (pick(&mut self.tables, [keys_and_values])?, key_pool(&mut self.pools, pool)?);
        let Current { positions, slots, .. } = &self.batch;
        let rows = input.expect(slots.len(), pool.columns())?;
        pool.store(self.isa, &mut self.team, (rows, input.columns), slots, positions)
    }

    fn cross_attend(&mut self, queries: Buffer, attention: &Attention<Cpu>, pool: Pool, out: Buffer) -> Result<()> {
        attention::check(attention)?;
        let ([queries, out], pool) = (pick(&mut self.tables, [queries, out])?, key_pool(&mut self.pools, pool)?);
        let (rows, columns) = (queries.rows(), attention.heads * attention.head_width);
        let keys = Keys { slots: &self.batch.source.0, spans: &self.batch.source.1 };
        let queries = Queries { rows: queries.expect(rows, columns)?, columns, keys, relative: None };
        pool.attend(self.isa, &mut self.team, attention, &queries, out.shape(rows, columns)?)
    }

    fn keep(&mut self, states: Buffer, pool: Pool) -> Result<()> {
        let ([states], pool) = (pick(&mut self.tables, [states])?, state_pool(&mut self.pools, pool)?);
        pool.keep(states.expect(self.batch.slots.len(), pool.columns)?, &self.batch.slots)
    }

    fn score(
        &mut self,
        head: &Linear<Cpu>,
        pool: Pool,
        slots: &[u32],
        tokens: &[Token],
        out: &mut [f32],
    ) -> Result<()> {
        self.head(head, pool)?.score(slots, tokens, out)
    }

    fn add_rows(&mut self, head: &Linear<Cpu>, pool: Pool, slots: &[u32], weight: f32, out: &mut [f32]) -> Result<()> {
        self.head(head, pool)?.add_rows(slots, weight, out)
    }

    fn best(
        &mut self,
        head: &Linear<Cpu>,
        pool: Pool,
        slots: &[u32],
        weight: f32,
        rows: &Rows,
        out: &mut [Candidate],
    ) -> Result<()> {
        self.head(head, pool)?.best(slots, weight, rows, out)
    }

    fn attention_weights(
        &mut self,
        queries: Buffer,
        attention: &Attention<Cpu>,
        head: usize,
        pool: Pool,
        slots: &[u32],
        out: &mut [f32],
    ) -> Result<()> {
        attention::check(attention)?;
        let ([queries], pool) = (pick(&mut self.tables, [queries])?, key_pool(&mut self.pools, pool)?);
        attention.check_weights(head, queries.rows(), slots, out)?;
        let queries = queries.expect(queries.rows(), attention.heads * attention.head_width)?;
        pool.weights(self.isa, &mut self.team, (attention, head), queries, slots, out)
    }

    fn write(&mut self, buffer: Buffer, values: &[f32]) -> Result<()> {
        let [table] = pick(&mut self.tables, [buffer])?;
        check_size("numbers", values.len(), values.len().next_multiple_of(table.columns))?;
        table.values.reuse(values.len())?.copy_from_slice(values);
        Ok(())
    }

    fn read(&mut self, buffer: Buffer) -> Result<Vec<f32>> {
        let [table] = pick(&mut self.tables, [buffer])?;
        refill(Vec::new(), &table.values)
    }
}
