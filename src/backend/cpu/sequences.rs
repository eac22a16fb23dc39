//! The pool of an int8 queue for attention over whole sequences, which are packed once for all their queries.

use foldhash::HashMap;

use super::attention::{Queries, check_slots};
use super::kernels::Isa;
use super::kernels::rows::softmax;
use super::kernels::sequence::{BAND, BLOCK, Columns, Packed, block_bytes, block_numbers, pack};
use super::kernels::tile::DEPTH_STEP;
use super::memory::{Grid, Stretch};
use super::team::Team;
use super::{Cpu, check_size};
use crate::backend::Attention;
use crate::base::{Error, Result};

/// The blocks of one sequence, head by head.
#[derive(Default)]
struct Sequence {
    len: usize,
    bytes: Stretch<u8>,
    numbers: Stretch<f32>,
}

/// One layer's keys and values.
pub struct SequencePool {
    heads: usize,
    head_width: usize,
    slots: usize,
    /// Each sequence, by its first slot.
    sequences: HashMap<u32, Sequence>,
}

impl SequencePool {
    pub fn new(attention: &Attention<Cpu>) -> Self {
        Self { heads: attention.kv_heads, head_width: attention.head_width, slots: 0, sequences: HashMap::default() }
    }

    /// The columns of `[keys | values]`.
    pub fn columns(&self) -> usize {
        2 * self.heads * self.head_width
    }

    fn depth(&self) -> usize {
        self.head_width.next_multiple_of(DEPTH_STEP)
    }

    /// Memory is taken only when a sequence is stored.
    pub fn reserve(&mut self, slots: usize) {
        self.slots = self.slots.max(slots);
    }

    /// Stores the `[keys | values]` that end each of `rows`, which has `columns`. Position zero starts a sequence.
    pub fn store(
        &mut self,
        isa: Isa,
        team: &mut Team,
        (rows, columns): (&[f32], usize),
        slots: &[u32],
        positions: &[u32],
    ) -> Result<()> {
        check_slots(slots, self.slots)?;
        check_size("positions", positions.len(), slots.len())?;
        let mut overwritten: Vec<Sequence> = slots.iter().filter_map(|slot| self.sequences.remove(slot)).collect();
        let (heads, width, depth, mut first) = (self.heads, self.head_width, self.depth(), 0);
        for len in positions.chunk_by(|_, &next| next != 0).map(<[u32]>::len) {
            let mut sequence = Sequence { len, ..overwritten.pop().unwrap_or_default() };
            let [bytes, numbers] = [block_bytes(depth), block_numbers(depth)].map(|size| size * len.div_ceil(BLOCK));
            let bytes = sequence.bytes.reuse(heads * bytes)?.chunks_exact_mut(bytes);
            let numbers = sequence.numbers.reuse(heads * numbers)?.chunks_exact_mut(numbers);
            let rows = &rows[(first + 1) * columns - self.columns()..];
            team.for_rows(bytes.zip(numbers), 8 * len * depth, |head, (bytes, numbers), _| {
                let part = |head: usize| Columns { numbers: &rows[head * width..], stride: columns, width, len };
                pack(isa, part(head), part(heads + head), depth, bytes, numbers);
                Ok(())
            })?;
            self.sequences.insert(slots[first], sequence);
            first += len;
        }
        Ok(())
    }

    fn find(&self, slots: &[u32]) -> Result<&Sequence> {
        let sequence = slots.first().and_then(|first| self.sequences.get(first));
        let sequence = sequence.filter(|sequence| sequence.len == slots.len());
        sequence.ok_or_else(|| Error::invalid("a list of keys is not one whole sequence of its pool"))
    }

    /// The keys and values that query head `head` attends to.
    fn head<'a>(&self, sequence: &'a Sequence, attention: &Attention<Cpu>, head: usize) -> Packed<'a> {
        let shared = head / (attention.heads / self.heads);
        let (bytes, numbers) = (sequence.bytes.len() / self.heads, sequence.numbers.len() / self.heads);
        Packed {
            bytes: &sequence.bytes[shared * bytes..][..bytes],
            numbers: &sequence.numbers[shared * numbers..][..numbers],
            depth: self.depth(),
            len: sequence.len,
        }
    }

    fn check(&self, attention: &Attention<Cpu>) -> Result<()> {
        check_size("heads of keys", self.heads, attention.kv_heads)?;
        check_size("columns in a head", self.head_width, attention.head_width)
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
        self.check(attention)?;
        let (&Attention { heads, head_width: width, scale, .. }, stride) = (attention, queries.columns);
        let (mut bands, mut first, mut work) = (Vec::new(), 0, 0usize);
        for band in queries.lists()?.chunk_by(|a, b| std::ptr::eq(*a, *b)).flat_map(|run| run.chunks(BAND)) {
            bands.push((first..first + band.len(), self.find(band[0])?));
            (first, work) = (first + band.len(), work.saturating_add(band[0].len() * heads * width));
        }
        // Tasks go by head first, so that a head's keys stay in the cache for all its bands.
        let (jobs, grid) = (heads * bands.len(), Grid::new(out, heads * width));
        let tasks = team.tasks(work, 16 << 10).min(jobs);
        team.run(tasks, |task, scratch| {
            for job in task * jobs / tasks..(task + 1) * jobs / tasks {
                let (head, (rows, sequence)) = (job / bands.len(), &bands[job % bands.len()]);
                let numbers = &queries.rows[rows.start * stride + head * width..];
                scratch.band.ask(isa, Columns { numbers, stride, width, len: rows.len() }, scale, self.depth());
                // SAFETY: each job has its own band of rows or its own head.
                let mut out = unsafe { grid.rectangle(rows.clone(), head * width..(head + 1) * width) };
                scratch.band.attend(isa, self.head(sequence, attention, head), &mut scratch.tile, &mut out);
            }
            Ok(())
        })
    }

    /// See [`crate::backend::Queue::attention_weights`].
    pub fn weights(
        &self,
        isa: Isa,
        team: &mut Team,
        (attention, head): (&Attention<Cpu>, usize),
        queries: &[f32],
        slots: &[u32],
        out: &mut [f32],
    ) -> Result<()> {
        self.check(attention)?;
        let keys = self.head(self.find(slots)?, attention, head);
        let (width, stride) = (self.head_width, attention.heads * self.head_width);
        team.for_rows(out.chunks_mut(BAND * keys.len), 4 * BAND * keys.len, |band, out, scratch| {
            let (numbers, len) = (&queries[band * BAND * stride + head * width..], out.len() / keys.len);
            scratch.band.ask(isa, Columns { numbers, stride, width, len }, attention.scale, keys.depth);
            scratch.band.scores(isa, keys, &mut scratch.tile, out);
            out.chunks_exact_mut(keys.len).for_each(|row| softmax(isa, row));
            Ok(())
        })
    }
}
