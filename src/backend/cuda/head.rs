//! The output head. Logits stay on the device, in f32, a bounded number of rows at a time.

use std::sync::Arc;

use super::arguments::{CHUNK, Gather, Logits, Move, NO_SLOT, Query, Select};
use super::layout::bucket;
use super::memory::{Allocation, Format, Parcel};
use super::operations::product;
use super::parts::Parts;
use super::queue::View;
use super::seam::{Address, Driver, Stream};
use super::{Cuda, Vector, expect_size};
use crate::backend::Linear;
use crate::base::{Error, ErrorKind, Result};
use crate::lm::{Candidate, Rows, check_batch};
use crate::text::Token;

/// The most bytes of logits that are held at once.
const LOGITS_BUDGET: usize = 256 << 20;

pub struct Head {
    format: Format,
    /// Shrinks when the card has no room for it.
    budget: usize,
    slots: Allocation,
    states: Allocation,
    logits: Allocation,
    masses: Allocation,
    shortlists: Allocation,
    queries: Allocation,
    results: Allocation,
    parts: Parts,
    parcel: Parcel,
    /// The pool and the slots whose logits are on the device.
    computed: (Address, Vec<u32>),
    /// Within `score`: the distinct slots, the row of each slot or `NO_SLOT`, and what is asked of the rows.
    distinct: Vec<u32>,
    row_of_slot: Vec<u32>,
    asked: Vec<Query>,
}

impl Head {
    pub fn new(driver: &Arc<dyn Driver>, format: Format) -> Self {
        let empty = || Allocation::empty(driver);
        Self {
            format,
            budget: LOGITS_BUDGET,
            slots: empty(),
            states: empty(),
            logits: empty(),
            masses: empty(),
            shortlists: empty(),
            queries: empty(),
            results: empty(),
            parts: Parts::new(driver),
            parcel: Parcel::default(),
            computed: (Address::NULL, Vec::new()),
            distinct: Vec::new(),
            row_of_slot: Vec::new(),
            asked: Vec::new(),
        }
    }

    /// To be called when a pool may change.
    pub fn forget_logits(&mut self) {
        self.computed.1.clear();
    }

    /// Makes room for the logits of as many of `rows` as fit, and returns that number.
    fn make_room(&mut self, stream: &mut dyn Stream, head: &Linear<Cuda>, rows: usize) -> Result<usize> {
        let row_size = head.weight.rows.next_multiple_of(8) * size_of::<f32>();
        loop {
            let group = rows.clamp(1, 1 << (self.budget / row_size).clamp(1, 16384).ilog2());
            if bucket(group) * row_size > self.logits.size() {
                self.forget_logits();
            }
            match self.logits.fit(stream, bucket(group) * row_size) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory && group > 1 => self.budget = group / 2 * row_size,
                outcome => return outcome.map(|_| group),
            }
        }
    }

    /// Starts on the logits of `slots`, for which there is room, unless they are already there.
    fn compute(
        &mut self,
        stream: &mut (dyn Stream + 'static),
        head: &Linear<Cuda>,
        pool: View,
        slots: &[u32],
    ) -> Result<Logits> {
        let (width, rows) = (head.weight.rows, bucket(slots.len()));
        let logits = Logits {
            values: self.logits.address(),
            bias: Vector::optional(head.bias.as_ref(), width, "the head's bias")?,
            masses: self.masses.fit_loosely(stream, rows * width.div_ceil(CHUNK) * 8)?,
            width: width as i32,
            stride: width.next_multiple_of(8) as i32,
        };
        if self.computed.0 == pool.address && self.computed.1 == slots {
            return Ok(logits);
        }
        self.forget_logits();
        expect_size(pool.columns, head.weight.columns, "the head's input")?;
        check_slots(slots, pool)?;
        self.parcel.clear();
        self.parcel.push_padded(slots, rows, NO_SLOT);
        let arguments = Move {
            buffer: self.states.fit(stream, rows * pool.columns * self.format.size())?,
            pool: pool.address,
            slots: self.parcel.send(stream, &mut self.slots)?,
            rows: rows as i32,
            width: pool.columns as i32,
            stride: pool.columns as i32,
            to_pool: 0,
        };
        stream.cells("move", rows, pool.columns, &arguments)?;
        // The matrix's rows of padding make the product's sizes multiples of eight, as tensor cores need.
        let mut product = product(&head.weight, arguments.buffer, rows, logits.values);
        (product.shape.m, product.shape.ldc, product.shape.wide) =
            (logits.stride as usize, logits.stride as usize, true);
        stream.multiply(&product)?;
        self.computed.0 = pool.address;
        self.computed.1.extend_from_slice(slots);
        Ok(logits)
    }

    pub fn prepare(
        &mut self,
        stream: &mut (dyn Stream + 'static),
        head: &Linear<Cuda>,
        pool: View,
        slots: &[u32],
    ) -> Result<()> {
        let group = self.make_room(stream, head, slots.len())?;
        slots.chunks(group).take(1).try_for_each(|slots| self.compute(stream, head, pool, slots).map(drop))
    }

    pub fn score(
        &mut self,
        stream: &mut (dyn Stream + 'static),
        head: &Linear<Cuda>,
        pool: View,
        slots: &[u32],
        tokens: &[Token],
        out: &mut [f32],
    ) -> Result<()> {
        check_batch(slots.len(), &[tokens.len(), out.len()], tokens, head.weight.rows)?;
        check_slots(slots, pool)?;
        let mut distinct = std::mem::take(&mut self.distinct);
        distinct.clear();
        self.asked.clear();
        self.row_of_slot.resize(self.row_of_slot.len().max(pool.rows), NO_SLOT);
        for (&slot, &token) in slots.iter().zip(tokens) {
            let row = &mut self.row_of_slot[slot as usize];
            if *row == NO_SLOT {
                *row = distinct.len() as u32;
                distinct.push(slot);
            }
            self.asked.push(Query { row: *row, token });
        }
        distinct.iter().for_each(|&slot| self.row_of_slot[slot as usize] = NO_SLOT);

        let queries = self.queries.fit_loosely(stream, size_of_val(&self.asked[..]))?;
        stream.upload(queries, bytemuck::cast_slice(&self.asked))?;
        let results = self.results.fit_loosely(stream, size_of_val(out))?;
        let group = self.make_room(stream, head, distinct.len())?;
        for (first, slots) in (0..).step_by(group).zip(distinct.chunks(group)) {
            let logits = self.compute(stream, head, pool, slots)?;
            stream.blocks("weigh", [head.weight.rows.div_ceil(CHUNK), slots.len()], 256, &logits)?;
            let (count, rows) = (out.len() as i32, slots.len() as i32);
            stream.threads(
                "gather",
                out.len(),
                &Gather { logits, queries, out: results, count, first, rows, unused: 0 },
            )?;
        }
        self.distinct = distinct;
        stream.download(results, bytemuck::cast_slice_mut(out))?;
        self.check_finite(out.iter().copied())
    }

    pub fn add_rows(
        &mut self,
        stream: &mut (dyn Stream + 'static),
        head: &Linear<Cuda>,
        pool: View,
        slots: &[u32],
        weight: f32,
        out: &mut [f32],
    ) -> Result<()> {
        let width = head.weight.rows;
        expect_size(out.len(), slots.len() * width, "rows of scores")?;
        let group = self.make_room(stream, head, slots.len())?;
        for (slots, out) in slots.chunks(group).zip(out.chunks_mut(group * width)) {
            let logits = self.compute(stream, head, pool, slots)?;
            self.forget_logits();
            for kernel in ["weigh", "log_softmax"] {
                stream.blocks(kernel, [width.div_ceil(CHUNK), slots.len()], 256, &logits)?;
            }
            let scores = Format::F32.download(stream, logits.values, slots.len() * logits.stride as usize)?;
            for (scores, out) in scores.chunks(logits.stride as usize).zip(out.chunks_mut(width)) {
                self.check_finite(scores.iter().copied().take(1))?;
                out.iter_mut().zip(scores).for_each(|(sum, score)| *sum += weight * score);
            }
        }
        Ok(())
    }

    pub fn best(
        &mut self,
        stream: &mut (dyn Stream + 'static),
        head: &Linear<Cuda>,
        pool: View,
        slots: &[u32],
        (weight, rows): (f32, &Rows),
        out: &mut [Candidate],
    ) -> Result<()> {
        let (width, k) = (head.weight.rows, out.len().checked_div(slots.len()).unwrap_or(0));
        rows.check_shape(slots.len(), width)?;
        expect_size(out.len(), slots.len() * k, "places for winners")?;
        if k == 0 {
            return Ok(());
        }
        let (chunks, group) = (width.div_ceil(CHUNK), self.make_room(stream, head, slots.len())?);
        let results = self.results.fit_loosely(stream, size_of_val(out))?;
        let shortlists = self.shortlists.fit_loosely(stream, group * chunks * k.min(CHUNK) * size_of::<u64>())?;
        for (first, slots) in (0..).step_by(group).zip(slots.chunks(group)) {
            let logits = self.compute(stream, head, pool, slots)?;
            let [parts, terms, entries] = self.parts.send(stream, rows, first..first + slots.len())?;
            let out = results + first * k * size_of::<Candidate>();
            let arguments = Select { logits, parts, terms, entries, shortlists, out, k: k as i32, weight };
            stream.blocks("shortlist", [chunks, slots.len()], 256, &arguments)?;
            stream.blocks("winners", [slots.len(), 1], 256, &arguments)?;
        }
        stream.download(results, bytemuck::cast_slice_mut(out))?;
        self.check_finite(out.iter().step_by(k).map(|winner| winner.score))
    }

    /// The kernels give NaN for a row with a non-finite logit, and plus infinity for one with a NaN added.
    fn check_finite(&self, mut scores: impl Iterator<Item = f32>) -> Result<()> {
        if scores.all(|score| score < f32::INFINITY) {
            return Ok(());
        }
        let remedy =
            if self.format == Format::F16 { ", or it overflows f16: try the precision bf16 or f32" } else { "" };
        Err(Error::bad_input(format!("the network gave a non-finite logit; its weights may be damaged{remedy}")))
    }
}

pub(super) fn check_slots(slots: &[u32], pool: View) -> Result<()> {
    match slots.iter().copied().max() {
        Some(slot) if slot as usize >= pool.rows => {
            Err(Error::invalid(format!("slot {slot} is not below {}", pool.rows)))
        }
        _ => Ok(()),
    }
}
