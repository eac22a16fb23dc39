//! A model as sorted arrays: a trie, first word first, that is independent of any layout.

use std::ops::Range;

use crate::base::{ArrayBuilder, Error, Result, Scratch};
use crate::text::{Token, Vocabulary};

/// The n-grams of one order, sorted by their tokens. Values are natural logarithms.
pub struct Table {
    /// Each n-gram's last word. Unigram `i` is token `i`.
    pub words: ArrayBuilder<Token>,
    pub scores: ArrayBuilder<f32>,
    /// Empty at the top order.
    pub backoffs: ArrayBuilder<f32>,
    /// N-gram `i` is the context of `starts[i]..starts[i + 1]` in the next order. Empty at the top order.
    pub starts: ArrayBuilder<u32>,
}

impl Table {
    /// A table of `len` zeroed n-grams.
    pub fn zeroed(len: usize, is_top: bool) -> Result<Self> {
        Ok(Self {
            words: ArrayBuilder::zeroed(len)?,
            scores: ArrayBuilder::zeroed(len)?,
            backoffs: ArrayBuilder::zeroed(if is_top { 0 } else { len })?,
            starts: ArrayBuilder::zeroed(if is_top { 0 } else { len + 1 })?,
        })
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    fn release(&self) {
        [&self.words, &self.starts].into_iter().for_each(ArrayBuilder::release);
        [&self.scores, &self.backoffs].into_iter().for_each(ArrayBuilder::release);
    }

    /// Where the successors of n-gram `index` lie in the next order.
    pub fn successors(&self, index: usize) -> Range<usize> {
        self.starts[index] as usize..self.starts[index + 1] as usize
    }
}

/// A whole model. Every n-gram's context is listed; its suffix need not be.
pub struct Tables {
    /// It starts with the three markers.
    pub vocabulary: Vocabulary,
    /// Unigrams first. There is at least one order.
    pub orders: Vec<Table>,
    /// Whether text is put in NFC before its words are looked up.
    pub composed: bool,
    /// Whether the probabilities after each context sum to one.
    pub normalised: bool,
    /// The room that a layout of these tables may take.
    pub scratch: Scratch,
}

impl Tables {
    /// Where the arrays are files, drops the pages that have been read. A reader that calls this after every
    /// [`Self::wave`] n-grams keeps to the budget.
    pub fn release(&self) {
        self.orders.iter().for_each(Table::release);
    }

    /// How many n-grams a layout's builder may work on at once, at up to 64 bytes each.
    pub fn wave(&self) -> usize {
        (self.scratch.budget() / 4 / 64).min(1 << 22)
    }

    /// Fails if an n-gram is listed twice or a value is not a number, as only in the tables of a damaged file.
    pub fn check(&self) -> Result<()> {
        let has_nan = |table: &Table| table.scores.iter().chain(&*table.backoffs).any(|value| value.is_nan());
        let has_repeats = |pair: &[Table]| {
            let words = &pair[1].words[..];
            pair[0].starts.windows(2).any(|ends| !words[ends[0] as usize..ends[1] as usize].is_sorted_by(|a, b| a < b))
        };
        if self.orders.iter().any(has_nan) || self.orders.windows(2).any(has_repeats) {
            return Err(Error::bad_input("the model file is damaged: it lists an n-gram twice, or without a number"));
        }
        Ok(())
    }

    /// The index of `ngram` in its order.
    fn find(&self, ngram: &[Token]) -> Option<usize> {
        let (&first, rest) = ngram.split_first()?;
        rest.iter().zip(self.orders.windows(2)).try_fold(first as usize, |context, (word, pair)| {
            let range = pair[0].successors(context);
            Some(range.start + pair[1].words[range].binary_search(word).ok()?)
        })
    }

    /// The score of the last word of `ngram` after the others, by the back-off rule. Slow.
    pub fn score(&self, ngram: &[Token]) -> f32 {
        self.find(ngram).map_or_else(|| self.backed_off(ngram), |index| self.orders[ngram.len() - 1].scores[index])
    }

    /// What [`Self::score`] would be if `ngram`, of two words or more, were not listed.
    pub fn backed_off(&self, ngram: &[Token]) -> f32 {
        let context = &ngram[..ngram.len() - 1];
        let backoff = self.find(context).map_or(0.0, |index| self.orders[context.len() - 1].backoffs[index]);
        self.score(&ngram[1..]) + backoff
    }

    /// The words of n-gram `index` of `order`.
    pub fn ngram(&self, order: usize, mut index: usize) -> Vec<Token> {
        let mut words = vec![self.orders[order - 1].words[index]; order];
        for (word, table) in words.iter_mut().zip(&self.orders[..order - 1]).rev() {
            index = table.starts.partition_point(|&start| start as usize <= index) - 1;
            *word = table.words[index];
        }
        words
    }

    /// Whether the unigrams, and evenly spaced contexts of each order, sum to one within the rounding of a file.
    pub fn looks_normalised(&self) -> bool {
        const SAMPLES: usize = 500;
        const TOLERANCE: f64 = 1e-3;
        let probability = |score: f32| f64::from(score).exp();
        let is_one = |sum: f64| (sum - 1.0).abs() <= TOLERANCE;
        let context_sum = |order: usize, index: usize| {
            let (contexts, next) = (&self.orders[order - 1], &self.orders[order]);
            let mut ngram = self.ngram(order, index);
            let (mut listed, mut shorter) = (0.0, 0.0);
            for successor in contexts.successors(index) {
                ngram.push(next.words[successor]);
                listed += probability(next.scores[successor]);
                shorter += probability(self.score(&ngram[1..]));
                ngram.pop();
            }
            // Nothing follows the end of a sentence, so toolkits put any back-off there.
            let is_end = ngram.last() == Some(&super::END);
            if is_end { 1.0 } else { listed + probability(contexts.backoffs[index]) * (1.0 - shorter) }
        };
        is_one(self.orders[0].scores.iter().copied().map(probability).sum())
            && (1..self.orders.len()).all(|order| {
                let len = self.orders[order - 1].len();
                (0..len).step_by(len / SAMPLES + 1).all(|index| is_one(context_sum(order, index)))
            })
    }
}
