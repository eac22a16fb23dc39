//! One scorer's memory on the device, and the recording and replay of its runs.

use std::sync::Arc;

use foldhash::HashMap;

use super::head::Head;
use super::layout::{Bounds, Index, Layout, bucket, pack};
use super::memory::{Allocation, Format, Parcel};
use super::seam::{Address, Driver, Stream};
use super::{Cuda, expect_size};
use crate::backend::{
    Activation, Addend, Attention, Batch, Buffer, Convolution, Embedding, Linear, Norm, Placement, Pool, Queue,
};
use crate::base::{Error, ErrorKind, Result};
use crate::lm::{Candidate, Rows};
use crate::text::Token;

/// Past this many rows, kernels outlast their launches, and a graph saves nothing.
const MOST_RECORDED_ROWS: usize = 2048;
/// Past this many rows, products get no faster.
const MOST_ROWS: usize = 16384;

/// A buffer or a pool.
struct Store {
    memory: Allocation,
    columns: usize,
    format: Format,
    /// A buffer's rows before padding, or a pool's slots.
    rows: usize,
}

/// Where a buffer or a pool is now.
#[derive(Clone, Copy)]
pub(super) struct View {
    pub address: Address,
    pub columns: usize,
    pub rows: usize,
}

impl View {
    /// The rows that launches on a buffer cover.
    pub fn padded(&self) -> usize {
        bucket(self.rows)
    }
}

/// What one run did besides launching, which a replay has to repeat.
#[derive(Clone)]
struct Effects {
    allowed: Bounds,
    written: Vec<Buffer>,
}

enum Program {
    /// It has run once at this size, so its memory and its cuBLAS plans exist.
    Warm,
    Recorded(usize, Effects),
}

/// The [`Queue`] of the CUDA back end.
pub struct CudaQueue {
    pub(super) stream: Box<dyn Stream>,
    pub(super) format: Format,
    /// The batch of the current run, which lies at [`Self::batch_at`].
    pub(super) layout: Layout,
    driver: Arc<dyn Driver>,
    free_memory: usize,
    buffers: Vec<Store>,
    pools: Vec<Store>,
    /// A product's output or input, within one operation.
    scratch: Allocation,
    batch: Allocation,
    batch_rows: usize,
    bounds: Bounds,
    parcel: Parcel,
    effects: Effects,
    /// `None` if nothing is to be recorded.
    programs: Option<HashMap<(u32, Layout), Program>>,
    /// Whether memory has moved since the recordings were made.
    moved: bool,
    head: Head,
}

impl CudaQueue {
    pub(super) fn new(driver: &Arc<dyn Driver>, format: Format, replays: bool) -> Result<Self> {
        Ok(Self {
            stream: Arc::clone(driver).stream()?,
            format,
            layout: Layout::default(),
            driver: Arc::clone(driver),
            free_memory: driver.free_memory()?,
            buffers: Vec::new(),
            pools: Vec::new(),
            scratch: Allocation::empty(driver),
            batch: Allocation::empty(driver),
            batch_rows: 0,
            bounds: Bounds::default(),
            parcel: Parcel::default(),
            effects: Effects { allowed: Bounds::UNLIMITED, written: Vec::new() },
            programs: replays.then(HashMap::default),
            moved: false,
            head: Head::new(driver, format),
        })
    }

    fn new_store(&self, columns: usize, format: Format) -> Store {
        Store { memory: Allocation::empty(&self.driver), columns, format, rows: 0 }
    }

    /// A buffer to read, which must have been made with `format`.
    pub(super) fn input(&self, buffer: Buffer, format: Format) -> Result<View> {
        let store = &self.buffers[buffer.0];
        if store.format != format {
            return Err(Error::invalid("a residual stream and a buffer of activations were mistaken for each other"));
        }
        Ok(View { address: store.memory.address(), columns: store.columns, rows: store.rows })
    }

    /// A buffer of activations with a row for each row of the batch.
    pub(super) fn batch_input(&self, buffer: Buffer) -> Result<View> {
        let view = self.input(buffer, self.format)?;
        expect_size(view.rows, self.batch_rows, "a buffer's rows").map(|()| view)
    }

    /// A buffer to overwrite with `rows`, or with a row for each row of the batch.
    pub(super) fn output(&mut self, buffer: Buffer, format: Format, rows: Option<usize>) -> Result<View> {
        let (store, rows) = (&mut self.buffers[buffer.0], rows.unwrap_or(self.batch_rows));
        let size = bucket(rows) * store.columns * store.format.size();
        self.moved |= size > store.memory.size();
        store.rows = 0;
        store.memory.fit(&mut *self.stream, size)?;
        store.rows = rows;
        if !self.effects.written.contains(&buffer) {
            self.effects.written.push(buffer);
        }
        self.input(buffer, format)
    }

    /// Room for `len` numbers, until the end of the operation.
    pub(super) fn scratch(&mut self, len: usize) -> Result<Address> {
        self.moved |= len * self.format.size() > self.scratch.size();
        self.scratch.fit(&mut *self.stream, len * self.format.size())
    }

    pub(super) fn pool(&self, pool: Pool) -> View {
        let store = &self.pools[pool.0];
        View { address: store.memory.address(), columns: store.columns, rows: store.rows }
    }

    /// The address of one of the batch's arrays.
    pub(super) fn batch_at(&self, offset: usize) -> Address {
        self.batch.address() + offset
    }

    /// Fails unless the batch's values of one kind are below `count`, now and in every replay.
    pub(super) fn require(&mut self, index: Index, count: usize) -> Result<()> {
        self.effects.allowed.limit(index, count);
        self.bounds.check(&self.effects.allowed)
    }

    /// Runs, records or replays a program on the batch that has just been uploaded.
    fn run_program(
        &mut self,
        programs: &mut HashMap<(u32, Layout), Program>,
        program: u32,
        operations: &dyn Fn(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if std::mem::take(&mut self.moved) {
            programs.values_mut().for_each(|program| *program = Program::Warm);
            self.stream.forget_recordings()?;
        }
        let key = (program, self.layout);
        match programs.get(&key) {
            None => {
                operations(self)?;
                programs.insert(key, Program::Warm);
                Ok(())
            }
            Some(Program::Warm) => {
                self.stream.begin_recording()?;
                let (outcome, recording) = (operations(self), self.stream.end_recording());
                // Any thread of the host spoils a recording by waiting for the whole device. Nothing has run yet.
                let Ok(recording) = outcome.and(recording) else { return operations(self) };
                programs.insert(key, Program::Recorded(recording, self.effects.clone()));
                self.stream.replay(recording)
            }
            Some(Program::Recorded(recording, effects)) => {
                self.bounds.check(&effects.allowed)?;
                effects.written.iter().for_each(|buffer| self.buffers[buffer.0].rows = self.batch_rows);
                self.stream.replay(*recording)
            }
        }
    }

    /// When memory has run out, gives back the buffers, so that a smaller batch finds room, and forgets the programs.
    fn recover(&mut self, error: &Error) {
        if error.kind() != ErrorKind::OutOfMemory {
            return;
        }
        self.programs.iter_mut().for_each(HashMap::clear);
        self.moved = true;
        let _ = self.stream.synchronize();
        self.scratch = Allocation::empty(&self.driver);
        for store in &mut self.buffers {
            (store.memory, store.rows) = (Allocation::empty(&self.driver), 0);
        }
    }
}

impl Queue<Cuda> for CudaQueue {
    fn buffer(&mut self, columns: usize) -> Buffer {
        self.buffers.push(self.new_store(columns, self.format));
        Buffer(self.buffers.len() - 1)
    }

    fn stream(&mut self, columns: usize) -> Buffer {
        self.buffers.push(self.new_store(columns, Format::F32));
        Buffer(self.buffers.len() - 1)
    }

    fn key_pool(&mut self, attention: &Attention<Cuda>) -> Pool {
        self.state_pool(2 * attention.kv_heads * attention.head_width)
    }

    fn state_pool(&mut self, columns: usize) -> Pool {
        self.pools.push(self.new_store(columns, self.format));
        Pool(self.pools.len() - 1)
    }

    fn reserve(&mut self, pool: Pool, slots: usize) -> Result<()> {
        let store = &mut self.pools[pool.0];
        if slots > store.rows {
            let larger = Allocation::new(&self.driver, slots.saturating_mul(store.columns * store.format.size()))?;
            self.stream.copy(store.memory.address(), larger.address(), store.memory.size())?;
            self.stream.synchronize()?;
            (store.memory, store.rows) = (larger, slots);
            self.moved = true;
        }
        Ok(())
    }

    fn row_budget(&self) -> usize {
        let row_size: usize = self.buffers.iter().map(|store| store.columns * store.format.size()).sum();
        // Most of the card is left for the pools.
        1 << (self.free_memory / 8 / row_size.max(1)).clamp(64, MOST_ROWS).ilog2()
    }

    fn run(
        &mut self,
        batch: &Batch<'_>,
        program: Option<u32>,
        operations: &dyn Fn(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.head.forget_logits();
        (self.layout, self.bounds) = pack(batch, &mut self.parcel)?;
        self.batch_rows = batch.rows();
        self.effects.allowed = Bounds::UNLIMITED;
        self.effects.written.clear();
        self.moved |= self.parcel.bytes().len() > self.batch.size();
        let outcome = self.parcel.send(&mut *self.stream, &mut self.batch).and_then(|_| {
            let program = program.filter(|_| (1..=MOST_RECORDED_ROWS).contains(&self.layout.rows));
            let (Some(program), Some(mut programs)) = (program, self.programs.take_if(|_| program.is_some())) else {
                return operations(self);
            };
            let outcome = self.run_program(&mut programs, program, operations);
            self.programs = Some(programs);
            outcome
        });
        outcome.inspect_err(|error| self.recover(error))
    }

    fn embed(&mut self, embedding: &Embedding<Cuda>, out: Buffer) -> Result<()> {
        self.launch_embed(embedding, out)
    }

    fn begin(&mut self, input: Buffer, addend: Addend<'_, Cuda>, out: Buffer) -> Result<()> {
        self.launch_begin(input, &addend, out)
    }

    fn norm(&mut self, stream: Buffer, norm: Option<&Norm<Cuda>>, placement: Placement, out: Buffer) -> Result<()> {
        self.launch_norm(stream, None, norm, placement, out)
    }

    fn norm_in_place(&mut self, buffer: Buffer, norm: &Norm<Cuda>, activation: Activation) -> Result<()> {
        self.launch_norm_in_place(buffer, norm, activation)
    }

    fn linear(&mut self, input: Buffer, linear: &Linear<Cuda>, activation: Activation, out: Buffer) -> Result<()> {
        self.launch_linear(input, linear, activation, out)
    }

    fn merge(
        &mut self,
        input: Buffer,
        linear: &Linear<Cuda>,
        stream: Buffer,
        norm: &Norm<Cuda>,
        placement: Placement,
        out: Buffer,
    ) -> Result<()> {
        self.launch_accumulate(input, &linear.weight, stream)?;
        self.launch_norm(stream, linear.bias.as_ref(), Some(norm), placement, out)
    }

    fn convolve(
        &mut self,
        input: Buffer,
        frames: &[usize],
        convolution: &Convolution<Cuda>,
        activation: Activation,
        out: Buffer,
    ) -> Result<()> {
        self.launch_convolution(input, frames, convolution, activation, out)
    }

    fn filter(
        &mut self,
        samples: Buffer,
        filters: Buffer,
        stride: usize,
        activation: Activation,
        out: Buffer,
    ) -> Result<()> {
        self.launch_filter(samples, filters, stride, activation, out)
    }

    fn self_attend(&mut self, qkv: Buffer, attention: &Attention<Cuda>, pool: Pool, out: Buffer) -> Result<()> {
        let (qkv, pool) = (self.batch_input(qkv)?, self.pool(pool));
        expect_size(qkv.columns, attention.heads * attention.head_width + pool.columns, "queries, keys and values")?;
        self.launch_rotation(qkv, attention)?;
        self.launch_store(qkv, pool)?;
        self.require(Index::OwnKey, pool.rows)?;
        self.launch_attention(qkv, attention, attention.relative.as_ref(), self.layout.own, pool, out)
    }

    fn store(&mut self, keys_and_values: Buffer, pool: Pool) -> Result<()> {
        let (rows, pool) = (self.batch_input(keys_and_values)?, self.pool(pool));
        expect_size(rows.columns, pool.columns, "rows to be stored")?;
        self.launch_store(rows, pool)
    }

    fn cross_attend(&mut self, queries: Buffer, attention: &Attention<Cuda>, pool: Pool, out: Buffer) -> Result<()> {
        let (queries, pool) = (self.batch_input(queries)?, self.pool(pool));
        expect_size(queries.columns, attention.heads * attention.head_width, "queries")?;
        self.require(Index::SourceKey, pool.rows)?;
        self.launch_attention(queries, attention, None, self.layout.source, pool, out)
    }

    fn keep(&mut self, states: Buffer, pool: Pool) -> Result<()> {
        self.store(states, pool)
    }

    fn prepare(&mut self, head: &Linear<Cuda>, pool: Pool, slots: &[u32]) -> Result<()> {
        let pool = self.pool(pool);
        self.head.prepare(&mut *self.stream, head, pool, slots)
    }

    fn score(
        &mut self,
        head: &Linear<Cuda>,
        pool: Pool,
        slots: &[u32],
        tokens: &[Token],
        out: &mut [f32],
    ) -> Result<()> {
        let pool = self.pool(pool);
        self.head.score(&mut *self.stream, head, pool, slots, tokens, out)
    }

    fn add_rows(&mut self, head: &Linear<Cuda>, pool: Pool, slots: &[u32], weight: f32, out: &mut [f32]) -> Result<()> {
        let pool = self.pool(pool);
        self.head.add_rows(&mut *self.stream, head, pool, slots, weight, out)
    }

    fn best(
        &mut self,
        head: &Linear<Cuda>,
        pool: Pool,
        slots: &[u32],
        weight: f32,
        rows: &Rows,
        out: &mut [Candidate],
    ) -> Result<()> {
        let pool = self.pool(pool);
        self.head.best(&mut *self.stream, head, pool, slots, (weight, rows), out)
    }

    fn attention_weights(
        &mut self,
        queries: Buffer,
        attention: &Attention<Cuda>,
        head: usize,
        pool: Pool,
        slots: &[u32],
        out: &mut [f32],
    ) -> Result<()> {
        let (queries, pool) = (self.input(queries, self.format)?, self.pool(pool));
        self.download_weights(queries, attention, head, pool, slots, out)
    }

    fn write(&mut self, buffer: Buffer, values: &[f32]) -> Result<()> {
        let Store { columns, format, .. } = self.buffers[buffer.0];
        expect_size(values.len() % columns, 0, "what is left over after whole rows")?;
        let view =
            self.output(buffer, format, Some(values.len() / columns)).inspect_err(|error| self.recover(error))?;
        self.stream.upload(view.address, format.encode(values, &mut Vec::new()))
    }

    fn read(&mut self, buffer: Buffer) -> Result<Vec<f32>> {
        let store = &self.buffers[buffer.0];
        store.format.download(&mut *self.stream, store.memory.address(), store.rows * store.columns)
    }
}

impl Drop for CudaQueue {
    fn drop(&mut self) {
        // Memory must outlive the work that uses it. A failure here has nobody left to tell.
        let _ = self.stream.synchronize();
    }
}
