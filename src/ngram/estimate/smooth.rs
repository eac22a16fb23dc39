//! Turns adjusted counts into interpolated probabilities and back-off weights (Chen and Goodman, 1998).

use super::count::Gram;
use crate::base::{ArrayBuilder, Result, Threads};
use crate::ngram::START;
use crate::ngram::parts::{self, cut};
use crate::ngram::tables::Table;

/// What is taken from an adjusted count of 0, 1, 2, and 3 or more.
#[derive(Clone, Copy)]
pub struct Discounts([f64; 4]);

impl Discounts {
    pub const FALLBACK: Self = Self([0.0, 0.5, 1.0, 1.5]);

    /// The closed-form estimate from one order's counts of counts, if it gives usable discounts.
    pub fn estimate(adjusted: &[u32]) -> Option<Self> {
        let having = |count: u32| adjusted.iter().map(|&other| u32::from(other == count)).sum::<u32>();
        let having = [0, having(1), having(2), having(3), having(4)].map(f64::from);
        let y = having[1] / (having[1] + 2.0 * having[2]);
        let discount = |k: usize| k as f64 - (k + 1) as f64 * y * having[k + 1] / having[k];
        // A discount of zero would forbid every unseen word.
        let is_usable = |k: usize| having[k] > 0.0 && discount(k) > 0.0 && discount(k) <= k as f64;
        (1..=3).all(is_usable).then(|| Self([0.0, discount(1), discount(2), discount(3)]))
    }

    #[inline]
    fn of(&self, count: u32) -> f64 {
        self.0[count.min(3) as usize]
    }

    /// Smooths the successors of one context. `probabilities` holds theirs after the shorter context, and
    /// gets the interpolated ones. Gives the back-off weight. A pruned n-gram's whole count goes to that.
    #[inline]
    fn interpolate(&self, counts: &[u32], keep: Option<&[u8]>, probabilities: &mut [f32]) -> f64 {
        let (mut total, mut freed) = (0.0, 0.0);
        for (index, &count) in counts.iter().enumerate() {
            total += f64::from(count);
            freed += if keep.is_none_or(|keep| keep[index] != 0) { self.of(count) } else { f64::from(count) };
        }
        for (probability, &count) in probabilities.iter_mut().zip(counts) {
            *probability = ((f64::from(count) - self.of(count) + freed * f64::from(*probability)) / total) as f32;
        }
        freed / total
    }
}

/// Builds the tables of a model, lowest order first.
pub struct Smoother<'a> {
    threads: &'a Threads,
    /// The scores of the last table are still plain probabilities, for the next order to interpolate with.
    tables: Vec<Table>,
}

impl<'a> Smoother<'a> {
    pub fn new(threads: &'a Threads) -> Self {
        Self { threads, tables: Vec::new() }
    }

    /// Adds the next order. `keep` is zero for each n-gram that will be pruned.
    pub fn add_order(
        &mut self,
        grams: &[Gram],
        adjusted: &[u32],
        keep: Option<&[u8]>,
        discounts: Discounts,
        is_top: bool,
    ) -> Result<()> {
        let mut table = Table::zeroed(grams.len(), is_top)?;
        let Some(lower) = self.tables.last_mut() else {
            let predictable = keep.map_or(grams.len(), |keep| keep.iter().filter(|&&keep| keep != 0).count()) - 1;
            table.words.iter_mut().zip(grams).for_each(|(word, gram)| *word = gram.word);
            table.scores.fill(1.0 / predictable as f32);
            discounts.interpolate(adjusted, keep, &mut table.scores);
            table.scores[START as usize] = 0.0;
            self.tables.push(table);
            return Ok(());
        };
        let bounds = parts::by_key(grams, 1 << 15, |gram| gram.context);
        let contexts = lower.len();
        let first_context = |bound: usize| match bound {
            0 => 0,
            _ => grams.get(bound).map_or(contexts, |gram| gram.context as usize),
        };
        let context_bounds = || bounds.iter().copied().map(first_context);
        let outputs = cut(&mut table.words, bounds.iter().copied()).zip(cut(&mut table.scores, bounds.iter().copied()));
        let context_outputs = cut(&mut lower.backoffs, context_bounds()).zip(cut(&mut lower.starts, context_bounds()));
        let shorter = &lower.scores[..];
        let jobs = bounds.windows(2).zip(outputs.zip(context_outputs)).collect();
        self.threads.map(jobs, |(range, ((words, probabilities), (backoffs, starts)))| {
            let (offset, first) = (range[0], first_context(range[0]));
            // Until the loop after this one, `starts` holds each context's number of successors.
            for ((gram, word), probability) in grams[offset..].iter().zip(words).zip(&mut *probabilities) {
                (*word, *probability) = (gram.word, shorter[gram.suffix as usize]);
                starts[gram.context as usize - first] += 1;
            }
            let mut start = offset;
            for (place, backoff) in starts.iter_mut().zip(backoffs) {
                let end = start + std::mem::replace(place, start as u32) as usize;
                let (keep, probabilities) =
                    (keep.map(|keep| &keep[start..end]), &mut probabilities[start - offset..end - offset]);
                if end > start {
                    *backoff = logarithm(discounts.interpolate(&adjusted[start..end], keep, probabilities));
                }
                start = end;
            }
        });
        lower.starts[contexts] = grams.len() as u32;
        take_logarithms(&mut lower.scores, self.threads);
        self.tables.push(table);
        Ok(())
    }

    pub fn finish(mut self) -> Vec<Table> {
        if let Some(top) = self.tables.last_mut() {
            take_logarithms(&mut top.scores, self.threads);
        }
        self.tables
    }
}

/// In double precision, so that the rounded result is the same with every system's mathematics library.
fn logarithm(value: f64) -> f32 {
    value.ln() as f32
}

fn take_logarithms(values: &mut ArrayBuilder<f32>, threads: &Threads) {
    threads.map(values.chunks_mut(1 << 16).collect(), |chunk| {
        chunk.iter_mut().for_each(|value| *value = logarithm(f64::from(*value)));
    });
}
