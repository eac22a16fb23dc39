//! Turns each order's tallies into a table.
//!
//! An n-gram is interpolated with its suffix. So each smoothed n-gram deals one record to each of
//! its extensions: that first word, its own context, its last word and its probability. The sort that
//! ordered the extensions' occurrences orders these too, and then they meet their tallies one by one.

use super::buckets::{self, Buckets, Dealer, Dealt, Format, Lane, inconsistent};
use super::column::{Column, Item};
use super::count::{Counted, KEPT, Stage};
use super::discounts::{Discounts, Successor};
use crate::base::{Draft, Drain, Result, Scratch, Spool, SpoolWriter, try_filled};
use crate::ngram::parts::collect;
use crate::ngram::tables::Table;
use crate::ngram::{END, START};
use crate::text::Token;

const SUFFIX: Format = Format { width: 4, key: 0 };

/// The bits of a mark, which is what the next order must know of an n-gram.
const IS_KEPT: u8 = 1;
const IS_CONTEXT: u8 = 2;

fn mark(is_kept: bool, is_context: bool) -> u8 {
    (u8::from(is_kept) * IS_KEPT) | (u8::from(is_context) * IS_CONTEXT)
}

/// Builds the tables of a model, lowest order first.
pub struct Smoother<'a> {
    buckets: &'a Buckets<'a>,
    scratch: &'a Scratch,
    /// The last still lacks its back-offs and starts.
    tables: Vec<Table>,
    /// Each lane's share of the last table, and its marks, which cover the pruned n-grams too.
    bounds: Vec<usize>,
    marks: Vec<Spool<u8>>,
    suffixes: Dealt,
}

/// The running totals of `sizes`, from zero to their sum.
fn running_totals(sizes: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut totals = vec![0];
    sizes.for_each(|size| totals.push(totals[totals.len() - 1] + size));
    totals
}

impl<'a> Smoother<'a> {
    /// Smooths the unigrams of words that occur `counts` times, of which the first `kept` are not pruned.
    pub fn new(
        buckets: &'a Buckets<'a>,
        scratch: &'a Scratch,
        (counts, kept): (&[u64], usize),
        mut counted: Vec<Counted>,
        stage: Stage,
        discounts: Discounts,
    ) -> Result<Self> {
        let uniform = Successor { word: 0, tally: 0, probability: 1.0 / (kept - 1) as f32 };
        let mut unigrams = try_filled(uniform, counts.len())?;
        for (lane, counted) in counted.iter_mut().enumerate() {
            let mut tallies = buckets.pool.drain(std::mem::take(&mut counted.tallies))?;
            for word in buckets.words(lane) {
                let is_predicted = counts[word] > 0 && word != START as usize;
                let count = if is_predicted { tallies.item()?.ok_or_else(inconsistent)? & !KEPT } else { 0 };
                let tally = count | (u32::from(word < kept) * KEPT);
                unigrams[word] = Successor { word: word as Token, tally, ..uniform };
            }
        }
        discounts.interpolate(&mut unigrams);
        unigrams[START as usize].probability = 0.0;
        let lanes = buckets.map(counted.into_iter().enumerate(), |(lane, counted)| {
            let mut onward = Onward::new(buckets, counted.extensions)?;
            for unigram in unigrams[buckets.words(lane)].iter().filter(|_| stage.higher > 0) {
                onward.pass(unigram, 0, counts[unigram.word as usize] > 0 && unigram.word != END, true)?;
            }
            onward.finish()
        })?;
        let table = Table {
            words: collect(0..kept as Token)?,
            scores: collect(unigrams[..kept].iter().map(|unigram| f64::from(unigram.probability).stored()))?,
            ..Table::zeroed(0, true)?
        };
        let bounds = (0..lanes.len()).map(|lane| buckets.words(lane).start.min(kept)).chain([kept]).collect();
        let (marks, dealt): (Vec<_>, Vec<_>) = lanes.into_iter().unzip();
        Ok(Self { buckets, scratch, tables: vec![table], bounds, marks, suffixes: buckets::join(dealt) })
    }

    /// Adds the next order.
    pub fn add_order(&mut self, counted: Vec<Counted>, stage: Stage, discounts: Discounts) -> Result<()> {
        let (buckets, scratch) = (self.buckets, self.scratch);
        let bounds = running_totals(counted.iter().map(|lane| lane.kept));
        let numbers = running_totals(counted.iter().map(|lane| lane.len));
        let (len, contexts) = (bounds[counted.len()], self.bounds[counted.len()]);
        let (mut words, mut scores) = (Draft::new(scratch, len)?, Draft::new(scratch, len)?);
        let (mut backoffs, mut starts) = (Draft::new(scratch, contexts)?, Draft::new(scratch, contexts + 1)?);
        let inputs =
            buckets.split(std::mem::take(&mut self.suffixes)).into_iter().zip(counted).zip(self.marks.drain(..));
        let ngram_parts = words.parts(&bounds).into_iter().zip(scores.parts(&bounds));
        let context_parts = backoffs.parts(&self.bounds).into_iter().zip(starts.parts(&self.bounds));
        let jobs = inputs.zip(ngram_parts.zip(context_parts)).enumerate();
        let lanes =
            buckets.map(jobs, |(index, (((lane, counted), marks), ((words, scores), (backoffs, starts))))| {
                let smoother = LaneSmoother {
                    stage,
                    discounts,
                    marks: buckets.pool.drain(marks)?,
                    onward: Onward::new(buckets, counted.extensions)?,
                    number: numbers[index] as u32,
                    start: bounds[index] as u32,
                    words: Column::new(words),
                    scores: Column::new(scores),
                    backoffs: Column::new(backoffs),
                    starts: Column::new(starts),
                };
                smoother.run(lane, buckets.pool.drain(counted.tallies)?)
            })?;
        starts.write(contexts, &[len as u32])?;
        let lower = &mut self.tables[stage.order - 2];
        (lower.backoffs, lower.starts) = (backoffs.finish()?, starts.finish()?);
        self.tables.push(Table { words: words.finish()?, scores: scores.finish()?, ..Table::zeroed(0, true)? });
        let (marks, dealt): (Vec<_>, Vec<_>) = lanes.into_iter().unzip();
        (self.bounds, self.marks, self.suffixes) = (bounds, marks, buckets::join(dealt));
        Ok(())
    }

    pub fn finish(self) -> Vec<Table> {
        self.tables
    }
}

/// What one lane passes on to the next order.
struct Onward<'a> {
    extensions: Drain<'a, Token>,
    dealer: Dealer<'a>,
    marks: SpoolWriter<'a, u8>,
}

impl<'a> Onward<'a> {
    fn new(buckets: &'a Buckets<'a>, extensions: Spool<Token>) -> Result<Self> {
        let pool = buckets.pool;
        Ok(Self { extensions: pool.drain(extensions)?, dealer: buckets.dealer()?, marks: pool.writer()? })
    }

    /// `context` is any number that only this n-gram's context has.
    #[inline(always)]
    fn pass(&mut self, ngram: &Successor, context: u32, is_context: bool, extends: bool) -> Result<()> {
        for _ in 0..if extends { ngram.count() } else { 0 } {
            let first = self.extensions.item()?.ok_or_else(inconsistent)?;
            let record = [first, context, ngram.word, ngram.probability.to_bits()];
            self.dealer.place(first, SUFFIX.width)?.copy_from_slice(&record);
        }
        self.marks.push(mark(ngram.is_kept(), is_context))
    }

    fn finish(self) -> Result<(Spool<u8>, Dealt)> {
        Ok((self.marks.finish()?, self.dealer.finish()?))
    }
}

/// Smooths the n-grams of one lane, whose contexts are the same lane's n-grams of the order below.
struct LaneSmoother<'a> {
    stage: Stage,
    discounts: Discounts,
    marks: Drain<'a, u8>,
    onward: Onward<'a>,
    /// The index of the next n-gram, among all and among those that are kept.
    number: u32,
    start: u32,
    words: Column<'a, Token>,
    scores: Column<'a, f64>,
    backoffs: Column<'a, f64>,
    starts: Column<'a, u32>,
}

impl LaneSmoother<'_> {
    fn run(mut self, lane: Lane<'_>, mut tallies: Drain<'_, u32>) -> Result<(Spool<u8>, Dealt)> {
        // N-grams share a context if they share the first word, and their suffixes share one.
        let (mut successors, mut current) = (Vec::new(), (0, 0));
        lane.sorted(SUFFIX, |first, records| {
            for &[_, context, word, probability] in records.as_chunks().0 {
                if (first, context) != current {
                    self.add_context(current.0, &mut successors)?;
                    current = (first, context);
                }
                let tally = tallies.item()?.ok_or_else(inconsistent)?;
                successors.push(Successor { word, tally, probability: f32::from_bits(probability) });
            }
            Ok(())
        })?;
        self.add_context(current.0, &mut successors)?;
        if self.next_context()?.is_some() {
            return Err(inconsistent());
        }
        self.words.flush()?;
        self.scores.flush()?;
        self.backoffs.flush()?;
        self.starts.flush()?;
        self.onward.finish()
    }

    /// Goes past the lower n-grams that nothing follows, and says of the next context whether it is kept.
    #[inline(always)]
    fn next_context(&mut self) -> Result<Option<bool>> {
        while let Some(mark) = self.marks.item()? {
            if mark & IS_CONTEXT != 0 {
                return Ok(Some(mark & IS_KEPT != 0));
            }
            if mark & IS_KEPT != 0 {
                self.backoffs.push(1.0)?;
                self.starts.push(self.start)?;
            }
        }
        Ok(None)
    }

    /// Writes the next context, which starts with `first`, and takes its `successors`.
    #[inline(always)]
    fn add_context(&mut self, first: Token, successors: &mut Vec<Successor>) -> Result<()> {
        if successors.is_empty() {
            return Ok(());
        }
        let backoff = self.discounts.interpolate(successors);
        if self.next_context()?.ok_or_else(inconsistent)? {
            self.backoffs.push(backoff)?;
            self.starts.push(self.start)?;
        }
        for successor in &*successors {
            if successor.is_kept() {
                self.words.push(successor.word)?;
                self.scores.push(successor.probability.into())?;
                self.start += 1;
            }
            if self.stage.higher > 0 {
                self.onward.pass(successor, self.number, successor.word != END, self.stage.extends(first))?;
            }
        }
        self.number += successors.len() as u32;
        successors.clear();
        Ok(())
    }
}
