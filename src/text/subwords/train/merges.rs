//! Byte-pair encoding: joins the commonest pair of neighbouring symbols, again and again.
//!
//! Each pair lists the words that hold it, so a merge touches only those. The queue is lazy: an entry whose count has
//! fallen is put back when it comes to the top.

use std::collections::BinaryHeap;

use foldhash::HashMap;

use crate::base::{Monitor, Result};

type Pair = (u32, u32);

#[derive(Default)]
struct Occurrences {
    count: u64,
    /// The words that have held the pair.
    words: Vec<usize>,
}

/// What was learned.
#[derive(Default)]
pub struct Learned {
    /// The alphabet, and then each new symbol in the order of its making.
    pub symbols: Vec<String>,
    pub merges: Vec<(String, String)>,
}

#[derive(Default)]
pub struct Learner {
    learned: Learned,
    numbers: HashMap<String, u32>,
    words: Vec<(Vec<u32>, u64)>,
    pairs: HashMap<Pair, Occurrences>,
}

impl Learner {
    /// Starts with the symbols of `alphabet`. Words may bring others.
    pub fn new(alphabet: impl IntoIterator<Item = String>) -> Self {
        let mut learner = Self::default();
        alphabet.into_iter().for_each(|letter| _ = learner.number(&letter));
        learner
    }

    fn number(&mut self, symbol: &str) -> u32 {
        self.numbers.get(symbol).copied().unwrap_or_else(|| {
            self.learned.symbols.push(symbol.into());
            *self.numbers.entry(symbol.into()).or_insert(self.learned.symbols.len() as u32 - 1)
        })
    }

    /// Adds a word that occurs `count` times, as its characters, with `mark` attached to the last.
    pub fn add(&mut self, word: &str, mark: &str, count: u64) {
        let (body, last) = word.split_at(word.char_indices().next_back().map_or(0, |(at, _)| at));
        let mut symbols: Vec<u32> = body.chars().map(|letter| self.number(letter.encode_utf8(&mut [0; 4]))).collect();
        symbols.push(self.number(&format!("{last}{mark}")));
        symbols.windows(2).for_each(|pair| self.raise((pair[0], pair[1]), self.words.len(), count));
        self.words.push((symbols, count));
    }

    fn raise(&mut self, pair: Pair, word: usize, count: u64) {
        let occurrences = self.pairs.entry(pair).or_default();
        occurrences.count += count;
        if occurrences.words.last() != Some(&word) {
            occurrences.words.push(word);
        }
    }

    /// Replaces `pair` by `both` in one word, and adds the pairs whose counts rise to `risen`.
    fn merge(&mut self, word: usize, pair: Pair, both: u32, risen: &mut Vec<Pair>) {
        let (mut symbols, count) = std::mem::take(&mut self.words[word]);
        let (mut read, mut written) = (0, 0_usize);
        while read < symbols.len() {
            let is_pair = symbols[read..].starts_with(&[pair.0, pair.1]);
            if is_pair {
                let before = written.checked_sub(1).map(|at| ((symbols[at], pair.0), (symbols[at], both)));
                let after = symbols.get(read + 2).map(|&next| ((pair.1, next), (both, next)));
                for (old, new) in before.into_iter().chain(after) {
                    self.pairs.entry(old).and_modify(|occurrences| occurrences.count -= count);
                    self.raise(new, word, count);
                    risen.push(new);
                }
            }
            symbols[written] = if is_pair { both } else { symbols[read] };
            (read, written) = (read + 1 + usize::from(is_pair), written + 1);
        }
        symbols.truncate(written);
        self.words[word] = (symbols, count);
    }

    /// Merges until `is_full(symbols, merges)`, or no pair occurs `least` times. Of pairs with equal counts, that
    /// with the greatest `rank` comes first; one with none is never merged.
    pub fn learn<R: Ord>(
        mut self,
        is_full: impl Fn(usize, usize) -> bool,
        least: u64,
        rank: impl Fn(Pair, &str, &str) -> Option<R>,
        monitor: &Monitor,
    ) -> Result<Learned> {
        let (mut queue, mut risen) = (BinaryHeap::new(), self.pairs.keys().copied().collect::<Vec<_>>());
        while !is_full(self.learned.symbols.len(), self.learned.merges.len()) {
            let name = |symbol: u32| &self.learned.symbols[symbol as usize];
            let count_of = |pair: Pair| self.pairs.get(&pair).map(|found| found.count).filter(|&count| count >= least);
            risen.sort_unstable();
            risen.dedup();
            queue.extend(
                risen
                    .drain(..)
                    .filter_map(|pair| Some((count_of(pair)?, rank(pair, name(pair.0), name(pair.1))?, pair))),
            );
            let Some((count, order, pair)) = queue.pop() else { break };
            if count_of(pair) != Some(count) {
                queue.extend(count_of(pair).map(|count| (count, order, pair)));
                continue;
            }
            let (left, right) = (name(pair.0).clone(), name(pair.1).clone());
            let both = self.number(&format!("{left}{right}"));
            self.learned.merges.push((left, right));
            for word in self.pairs.remove(&pair).unwrap_or_default().words {
                self.merge(word, pair, both, &mut risen);
            }
            monitor.progress("merging", self.learned.merges.len() as u64, None)?;
        }
        Ok(self.learned)
    }
}
