//! Counts n-grams without hashing or comparing them.
//!
//! Given the corpus positions sorted by the n-gram that starts there, one stable counting sort by
//! the word before each gives them sorted by (n+1)-gram. Each new n-gram thereby knows its suffix,
//! which is all that Kneser-Ney's adjusted counts and its interpolation need. An order costs three
//! linear passes, whatever its length.

use std::slice::IterMut;

use bytemuck::{Pod, Zeroable};

use crate::base::{ArrayBuilder, Monitor, Result, Threads, try_filled, try_reserve};
use crate::ngram::parts::{self, cut};
use crate::ngram::{END, START};
use crate::text::Token;

/// A distinct n-gram.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Gram {
    /// The last word.
    pub word: Token,
    /// The index, in the order below, of all words but the last. Zero for unigrams.
    pub context: u32,
    /// The index, in the order below, of all words but the first. Zero for unigrams.
    pub suffix: u32,
    pub count: u32,
}

/// The sorted n-grams of one order.
pub struct Level {
    pub grams: ArrayBuilder<Gram>,
    /// Those that start with word `w` are `firsts[w]..firsts[w + 1]`.
    firsts: Vec<u32>,
}

/// A place where an n-gram starts.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Occurrence {
    position: u32,
    gram: u32,
}

/// What one part of the occurrences has seen before its n-grams, for one word.
#[derive(Clone, Copy)]
struct Tally {
    occurrences: u32,
    grams: u32,
    /// The n-gram before which the word was last seen.
    last: u32,
}

pub struct Counter<'a> {
    tokens: &'a [Token],
    words: usize,
    /// Every occurrence of the latest order, sorted by n-gram.
    sorted: ArrayBuilder<Occurrence>,
    spare: ArrayBuilder<Occurrence>,
    /// The word before each of `sorted`.
    before: ArrayBuilder<Token>,
}

/// The running totals of `len` sizes, from zero to their sum.
fn starts(len: usize, size: impl Fn(usize) -> u32) -> Result<Vec<u32>> {
    let mut starts = try_filled(0, len + 1)?;
    (0..len).for_each(|index| starts[index + 1] = starts[index] + size(index));
    Ok(starts)
}

impl<'a> Counter<'a> {
    /// Counts the unigrams of a [`super::Corpus`] with this many `words`.
    pub fn new(tokens: &'a [Token], words: usize) -> Result<(Self, Level)> {
        let mut counts = try_filled(0, words)?;
        tokens[1..].iter().for_each(|&token| counts[token as usize] += 1);
        let mut next = starts(words, |word| counts[word])?;
        let len = tokens.len() - 1;
        let mut sorted = ArrayBuilder::zeroed(len)?;
        let places = &mut sorted[..];
        for (&gram, position) in tokens[1..].iter().zip(1..) {
            places[next[gram as usize] as usize] = Occurrence { position, gram };
            next[gram as usize] += 1;
        }
        let unigram = |word: Token| Gram { word, context: 0, suffix: 0, count: counts[word as usize] };
        let level = Level { grams: parts::collect((0..words as Token).map(unigram))?, firsts: starts(words, |_| 1)? };
        Ok((
            Self { tokens, words, sorted, spare: ArrayBuilder::zeroed(len)?, before: ArrayBuilder::zeroed(len)? },
            level,
        ))
    }

    /// Gives the memory back once the top order is counted.
    pub fn release(&mut self) -> Result<()> {
        (self.sorted, self.spare) = (ArrayBuilder::zeroed(0)?, ArrayBuilder::zeroed(0)?);
        self.before = ArrayBuilder::zeroed(0)?;
        Ok(())
    }

    /// Counts the order above `lower`, the latest. Also gives the adjusted counts of `lower`: how many
    /// distinct words precede each n-gram or, if it starts with `<s>`, how often it occurs.
    pub fn extend(
        &mut self,
        lower: &Level,
        threads: &Threads,
        monitor: &Monitor,
    ) -> Result<(Level, ArrayBuilder<u32>)> {
        // Each part has arrays as long as the vocabulary, so it must be a good deal longer than that.
        let size = self.sorted.len().div_ceil(threads.count()).max(8 * self.words);
        let bounds = parts::by_key(&self.sorted, size, |occurrence| occurrence.gram);
        let mut adjusted = ArrayBuilder::zeroed(lower.grams.len())?;
        let tallies = self.tally(&bounds, &mut adjusted, threads)?;
        for index in lower.firsts[START as usize] as usize..lower.firsts[START as usize + 1] as usize {
            adjusted[index] = lower.grams[index].count;
        }
        monitor.check()?;
        let places = starts(self.words, |word| tallies.iter().map(|part| part[word].occurrences).sum())?;
        let firsts = starts(self.words, |word| tallies.iter().map(|part| part[word].grams).sum())?;
        self.scatter(&bounds, &tallies, threads)?;
        self.sorted.truncate(places[self.words] as usize);
        monitor.check()?;

        let mut grams = ArrayBuilder::zeroed(firsts[self.words] as usize)?;
        let bounds = parts::by_load(&places, 1 << 17);
        let occurrence_parts = cut(&mut self.sorted, bounds.iter().map(|&word| places[word] as usize));
        let gram_parts = cut(&mut grams, bounds.iter().map(|&word| firsts[word] as usize));
        threads.map(bounds.windows(2).zip(occurrence_parts.zip(gram_parts)).collect(), |(words, (sorted, grams))| {
            let by_word = |starts: &[u32], word: usize| starts[word] as usize;
            let occurrences = cut(sorted, (words[0]..=words[1]).map(|word| by_word(&places, word)));
            let gram_bounds = (words[0]..=words[1]).map(|word| by_word(&firsts, word));
            for ((occurrences, grams), word) in occurrences.zip(cut(grams, gram_bounds.clone())).zip(words[0]..) {
                group(occurrences, grams, firsts[word]);
            }
            // A loop of its own, without branches, so that many of these cache misses overlap.
            let lower_grams = &lower.grams[..];
            for gram in &mut *grams {
                Gram { word: gram.word, context: gram.context, .. } = lower_grams[gram.suffix as usize];
            }
            for (grams, word) in cut(grams, gram_bounds).zip(words[0]..) {
                find_contexts(grams, lower_grams, lower.firsts[word]);
            }
        });
        Ok((Level { grams, firsts }, adjusted))
    }

    /// Fills `before`, and counts those words for each part and, as `adjusted`, for each n-gram.
    fn tally(&mut self, bounds: &[usize], adjusted: &mut [u32], threads: &Threads) -> Result<Vec<Vec<Tally>>> {
        let (tokens, sorted, words) = (self.tokens, &self.sorted[..], self.words);
        let (len, first) = (adjusted.len(), sorted.first().map_or(0, |occurrence| occurrence.gram as usize));
        let first_gram = |&bound: &usize| sorted.get(bound).map_or(len, |occurrence| occurrence.gram as usize);
        let outputs = cut(&mut self.before, bounds.iter().copied())
            .zip(cut(&mut adjusted[first..], bounds.iter().map(first_gram)));
        let tallies = threads.map(bounds.windows(2).zip(outputs).collect(), |(range, (before, adjusted))| {
            let sorted = &sorted[range[0]..range[1]];
            before.iter_mut().zip(sorted).for_each(|(word, at)| *word = tokens[at.position as usize - 1]);
            let mut tallies = try_filled(Tally { occurrences: 0, grams: 0, last: u32::MAX }, words)?;
            let first = sorted[0].gram;
            for (&word, at) in before.iter().zip(sorted) {
                let tally = &mut tallies[word as usize];
                let is_new = u32::from(tally.last != at.gram);
                *tally = Tally { occurrences: tally.occurrences + 1, grams: tally.grams + is_new, last: at.gram };
                adjusted[(at.gram - first) as usize] += is_new;
            }
            // No n-gram reaches back into the sentence before.
            tallies[END as usize] = Tally { occurrences: 0, grams: 0, last: u32::MAX };
            Ok(tallies)
        });
        tallies.into_iter().collect()
    }

    /// Moves every occurrence one word to the left, and sorts them stably by that word.
    fn scatter(&mut self, bounds: &[usize], tallies: &[Vec<Tally>], threads: &Threads) -> Result<()> {
        let mut cursors: Vec<Vec<IterMut<'_, Occurrence>>> = tallies.iter().map(|_| Vec::new()).collect();
        cursors.iter_mut().try_for_each(|part| try_reserve(part, self.words))?;
        let mut rest = &mut self.spare[..];
        for word in 0..self.words {
            for (part, tallies) in cursors.iter_mut().zip(tallies) {
                let places = rest.split_off_mut(..tallies[word].occurrences as usize);
                part.push(places.expect("occurrences only get fewer").iter_mut());
            }
        }
        let (sorted, before) = (&self.sorted[..], &self.before[..]);
        threads.map(bounds.windows(2).zip(cursors).collect(), |(range, mut cursors)| {
            for (&word, at) in before[range[0]..range[1]].iter().zip(&sorted[range[0]..range[1]]) {
                if let Some(place) = cursors[word as usize].next() {
                    *place = Occurrence { position: at.position - 1, gram: at.gram };
                }
            }
        });
        std::mem::swap(&mut self.sorted, &mut self.spare);
        Ok(())
    }
}

/// Makes an n-gram of each run of equal suffixes among one first word's occurrences, numbered from `first`.
fn group(occurrences: &mut [Occurrence], grams: &mut [Gram], first: u32) {
    let Some(mut suffix) = occurrences.first().map(|occurrence| occurrence.gram) else { return };
    let mut index = 0;
    for occurrence in occurrences {
        index += usize::from(occurrence.gram != suffix);
        suffix = std::mem::replace(&mut occurrence.gram, first + index as u32);
        grams[index].suffix = suffix;
        grams[index].count += 1;
    }
}

/// Turns the context of each n-gram's suffix into its own context: that with the first word put
/// before it. The n-grams share that word, which starts `lower[candidate..]`, and both lists ascend.
fn find_contexts(grams: &mut [Gram], lower: &[Gram], mut candidate: u32) {
    for gram in grams {
        candidate += u32::from(lower[candidate as usize].suffix != gram.context);
        // Only an n-gram that ends a sentence is the context of nothing.
        while lower[candidate as usize].suffix != gram.context {
            candidate += 1;
        }
        gram.context = candidate;
    }
}
