//! The operations, with their shapes checked.

use std::mem::take;

use super::attention::{self, Angles, KeyPool, Queries};
use super::head::{Head, StatePool, Workspace};
use super::kernels::Isa;
use super::kernels::rows::{gate, normalise};
use super::memory::Stretch;
use super::product::{Product, Rounded};
use super::team::Team;
use super::{Cpu, check_size};
use crate::backend::{
    Activation, Attention, Batch, Buffer, Convolution, Embedding, Keys, Linear, Norm, NormKind, Placement, Pool, Queue,
    Span,
};
use crate::base::{Error, Precision, Result, try_reserve};
use crate::lm::{Candidate, Rows};
use crate::text::Token;

/// Enough rows to pay for reading the weights, and few enough to stay in the caches.
const ROW_BUDGET: usize = 512;

/// A `[rows, columns]` buffer or stream.
struct Table {
    columns: usize,
    values: Stretch<f32>,
}

impl Table {
    fn rows(&self) -> usize {
        self.values.len() / self.columns
    }

    /// Readies it for `rows` of `columns` to be written.
    fn shape(&mut self, rows: usize, columns: usize) -> Result<&mut [f32]> {
        check_size("output columns", self.columns, columns)?;
        self.values.reuse(rows.saturating_mul(columns))
    }

    /// Its values, which must be `rows` of `columns`.
    fn expect(&self, rows: usize, columns: usize) -> Result<&[f32]> {
        check_size("input columns", self.columns, columns)?;
        check_size("rows", self.rows(), rows)?;
        Ok(&self.values)
    }
}

fn pick<const N: usize>(tables: &mut [Table], buffers: [Buffer; N]) -> Result<[&mut Table; N]> {
    let unknown = |_| Error::invalid("an operation's buffers must be different ones of its queue");
    tables.get_disjoint_mut(buffers.map(|buffer| buffer.0)).map_err(unknown)
}

enum Store {
    Keys(KeyPool),
    States(StatePool),
}

fn key_pool(pools: &mut [Store], pool: Pool) -> Result<&mut KeyPool> {
    match pools.get_mut(pool.0) {
        Some(Store::Keys(keys)) => Ok(keys),
        _ => Err(Error::invalid(format!("{pool:?} is not a key pool of this queue"))),
    }
}

fn state_pool(pools: &mut [Store], pool: Pool) -> Result<&mut StatePool> {
    match pools.get_mut(pool.0) {
        Some(Store::States(states)) => Ok(states),
        _ => Err(Error::invalid(format!("{pool:?} is not a state pool of this queue"))),
    }
}

/// A copy of the batch that is being run.
#[derive(Default)]
struct Current {
    tokens: Vec<Token>,
    positions: Vec<u32>,
    slots: Vec<u32>,
    own: (Vec<u32>, Vec<Span>),
    source: (Vec<u32>, Vec<Span>),
}

fn refill<T: Copy>(mut items: Vec<T>, from: &[T]) -> Result<Vec<T>> {
    items.clear();
    try_reserve(&mut items, from.len())?;
    items.extend_from_slice(from);
    Ok(items)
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
    /// Both halves of a gated layer, or the windows of a convolution.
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
        self.pools.push(Store::Keys(KeyPool::new(attention, self.precision)));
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
                let (position, most) = (positions[index / context], table.len() / width);
                let past = || Error::invalid(format!("position {position} is past the model's {most} positions"));
                let row = table.chunks_exact(width).nth(position as usize).ok_or_else(past)?;
                out.iter_mut().zip(row).for_each(|(x, added)| *x += added);
            }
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
        check_size("gains", norm.gain.len(), columns)?;
        check_size("biases", norm.bias.as_ref().map_or(columns, |bias| bias.len()), columns)?;
        let rows = stream.values.chunks_exact_mut(columns).zip(out.chunks_exact_mut(columns));
        self.team.for_rows(rows, columns, |_, (row, out), _| {
            let bias = norm.bias.as_deref().unwrap_or_default();
            normalise(isa, row, norm.kind == NormKind::Layer, norm.epsilon, &norm.gain, bias, out);
            if placement == Placement::Stream {
                row.copy_from_slice(out);
            }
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
        let &Convolution { ref linear, kernel, stride, padding, groups } = convolution;
        let (channels, outputs, depth) = (input.columns, linear.weight.rows, linear.weight.columns);
        if stride == 0 || !channels.is_multiple_of(groups) || !outputs.is_multiple_of(groups) {
            return Err(Error::invalid(format!(
                "a convolution of {channels} channels to {outputs} cannot have {groups} groups and stride {stride}"
            )));
        }
        let (group_inputs, group_outputs) = (channels / groups, outputs / groups);
        check_size("weights for each output", depth, kernel.saturating_mul(group_inputs))?;
        // Each output frame's sequence, and the frame of its first tap, counting the padding.
        let mut rest = input.expect(frames.iter().sum(), channels)?;
        let mut windows = Vec::new();
        for &len in frames {
            let sequence = rest.split_off(..len * channels).expect("the frames were counted");
            try_reserve(&mut windows, convolution.output_frames(len))?;
            windows.extend((0..convolution.output_frames(len)).map(|frame| (sequence, frame * stride)));
        }
        let out = out.shape(windows.len(), outputs)?;
        for (windows, out) in windows.chunks(ROW_BUDGET).zip(out.chunks_mut(ROW_BUDGET * outputs)) {
            for group in 0..groups {
                let unfolded = self.wide.reuse(windows.len() * depth)?;
                self.team.for_rows(unfolded.chunks_exact_mut(depth), depth, |row, taps, _| {
                    let (sequence, first) = windows[row];
                    for (frame, tap) in (first..).zip(taps.chunks_exact_mut(group_inputs)) {
                        match frame.checked_sub(padding).and_then(|frame| sequence.chunks_exact(channels).nth(frame)) {
                            Some(frame) => tap.copy_from_slice(&frame[group * group_inputs..][..group_inputs]),
                            None => tap.fill(0.0),
                        }
                    }
                    Ok(())
                })?;
                let mut product = Product::new(self.isa, &mut self.team, linear, unfolded, &mut self.rounded)?;
                product.activation = activation;
                product.write(&mut self.team, group * group_outputs..(group + 1) * group_outputs, out)?;
            }
        }
        Ok(())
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
        pool.store(&mut self.team, &qkv.values, columns, slots)?;
        let relative = attention.relative.as_ref().map(|bias| (bias, &positions[..]));
        let queries = Queries { rows: &qkv.values, columns, keys: Keys { slots: &own.0, spans: &own.1 }, relative };
        pool.attend(self.isa, &mut self.team, attention, &queries, out.shape(slots.len(), width)?)
    }

    fn store(&mut self, keys_and_values: Buffer, pool: Pool) -> Result<()> {
        let ([input], pool) = (pick(&mut self.tables, [keys_and_values])?, key_pool(&mut self.pools, pool)?);
        pool.store(
            &mut self.team,
            input.expect(self.batch.slots.len(), pool.columns())?,
            input.columns,
            &self.batch.slots,
        )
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
