//! From n-grams in any order, perhaps repeated or without their contexts, to sorted tables.

use crate::base::{ArrayBuilder, Error, Monitor, Result, Threads, try_reserve};
use crate::ngram::parts::collect;
use crate::ngram::tables::{Table, Tables};
use crate::text::{Token, Vocabulary};

/// Stands for the score of a context that the file lacks, until that is worked out.
const MISSING: f32 = f32::NAN;

/// The n-grams of one order. Each is its tokens, then the bits of its score and of its back-off.
pub struct Records {
    order: usize,
    fields: Vec<u32>,
}

impl Records {
    pub fn new(order: usize) -> Self {
        Self { order, fields: Vec::new() }
    }

    pub fn order(&self) -> usize {
        self.order
    }

    pub fn len(&self) -> usize {
        self.fields.len() / (self.order + 2)
    }

    pub fn push(&mut self, tokens: &[Token], score: f32, backoff: f32) -> Result<()> {
        try_reserve(&mut self.fields, self.order + 2)?;
        self.fields.extend_from_slice(tokens);
        self.fields.extend([score.to_bits(), backoff.to_bits()]);
        Ok(())
    }

    pub fn append(&mut self, other: &Self) -> Result<()> {
        try_reserve(&mut self.fields, other.fields.len())?;
        self.fields.extend_from_slice(&other.fields);
        Ok(())
    }

    /// Each n-gram's tokens, score and back-off.
    pub fn iter(&self) -> impl Iterator<Item = (&[Token], f32, f32)> {
        self.fields.chunks_exact(self.order + 2).map(|record| {
            let (tokens, values) = record.split_at(self.order);
            (tokens, f32::from_bits(values[0]), f32::from_bits(values[1]))
        })
    }

    /// Sorts the n-grams, and merges those that are listed twice with the same values.
    fn sort(&mut self, vocabulary: &Vocabulary) -> Result<()> {
        let (order, len) = (self.order, self.len());
        if u32::try_from(len).is_err() {
            return Err(Error::unsupported(format!("there are more than 2^32 {order}-grams")));
        }
        if self.iter().is_sorted_by(|a, b| a.0 < b.0) {
            return Ok(());
        }
        // A key is as many leading tokens as fit in 96 bits, then the index. Most orders fit whole.
        let bits = vocabulary.len().next_power_of_two().ilog2() as usize;
        let packed = order.min(96 / bits);
        let record = |key: u128| &self.fields[key as u32 as usize * (order + 2)..][..order + 2];
        let mut keys = collect((0..len).map(|index| {
            let tokens = record(index as u128)[..packed].iter();
            tokens.fold(0, |key, &token| key << bits | u128::from(token)) << 32 | index as u128
        }))?;
        keys.sort_unstable();
        for ties in keys.chunk_by_mut(|a, b| a >> 32 == b >> 32).filter(|ties| ties.len() > 1) {
            ties.sort_unstable_by(|&a, &b| record(a)[packed..order].cmp(&record(b)[packed..order]));
        }
        let mut sorted = Vec::new();
        try_reserve(&mut sorted, self.fields.len())?;
        keys.iter().for_each(|&key| sorted.extend_from_slice(record(key)));

        let (width, mut kept) = (order + 2, 0);
        for start in (width..sorted.len()).step_by(width) {
            let (last, next) = (&sorted[kept..][..width], &sorted[start..][..width]);
            if last[..order].iter().ne(&next[..order]) {
                kept += width;
                sorted.copy_within(start..start + width, kept);
            } else if last != next {
                let words: Vec<_> =
                    next[..order].iter().map(|&token| String::from_utf8_lossy(vocabulary.word(token))).collect();
                return Err(listed_twice(&words.join(" ")));
            }
        }
        sorted.truncate(kept + width);
        self.fields = sorted;
        Ok(())
    }

    /// For each of these sorted n-grams, where its successors start in `higher`; and the contexts of `higher` that are missing here.
    fn match_contexts(&self, higher: &Self) -> Result<(ArrayBuilder<u32>, Self)> {
        let mut starts = ArrayBuilder::zeroed(self.len() + 1)?;
        let mut missing = Self::new(self.order);
        let mut contexts = higher.iter().map(|(tokens, ..)| &tokens[..self.order]).peekable();
        let mut passed = 0;
        for (start, own) in starts.iter_mut().zip(self.iter().map(|(tokens, ..)| Some(tokens)).chain([None])) {
            while let Some(context) = contexts.next_if(|&context| own.is_none_or(|own| context < own)) {
                missing.push(context, MISSING, 0.0)?;
            }
            *start = passed;
            while contexts.next_if(|&context| own.is_some_and(|own| context.iter().eq(own))).is_some() {
                passed += 1;
            }
        }
        Ok((starts, missing))
    }
}

pub fn listed_twice(ngram: &str) -> Error {
    Error::bad_input(format!("the n-gram {ngram:?} is listed twice, with different values"))
}

/// The tables of `orders`, whose unigrams are the vocabulary. A missing context gets the score that
/// backing off gives it and no back-off of its own, which changes no result.
pub fn into_tables(
    mut orders: Vec<Records>,
    vocabulary: Vocabulary,
    threads: &Threads,
    monitor: &Monitor,
) -> Result<Tables> {
    let top = orders.len();
    let sorted = threads.map(orders.iter_mut().collect(), |records| {
        monitor.progress("sorting", records.order as u64 - 1, Some(top as u64))?;
        records.sort(&vocabulary)
    });
    sorted.into_iter().collect::<Result<()>>()?;

    let mut tables = Vec::new();
    let mut higher: Option<Records> = None;
    while let Some(mut records) = orders.pop() {
        monitor.check()?;
        let mut starts = ArrayBuilder::zeroed(0)?;
        if let Some(higher) = &higher {
            let missing;
            (starts, missing) = records.match_contexts(higher)?;
            if missing.len() > 0 {
                records.append(&missing)?;
                records.sort(&vocabulary)?;
                starts = records.match_contexts(higher)?.0;
            }
        }
        let mut table = Table { starts, ..Table::zeroed(records.len(), higher.is_none())? };
        let (words, scores, backoffs) = (&mut table.words[..], &mut table.scores[..], &mut table.backoffs[..]);
        for (index, (tokens, score, backoff)) in records.iter().enumerate() {
            (words[index], scores[index]) = (tokens[tokens.len() - 1], score);
            if let Some(place) = backoffs.get_mut(index) {
                *place = backoff;
            }
        }
        tables.insert(0, table);
        higher = Some(records);
    }

    let mut tables =
        Tables { vocabulary, orders: tables, composed: true, normalised: false, scratch: Default::default() };
    for order in 2..top {
        for index in 0..tables.orders[order - 1].len() {
            if tables.orders[order - 1].scores[index].is_nan() {
                tables.orders[order - 1].scores[index] = tables.backed_off(&tables.ngram(order, index));
            }
        }
    }
    tables.normalised = tables.looks_normalised();
    Ok(tables)
}
