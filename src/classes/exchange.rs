//! The exchange algorithm: each word in turn moves to the class that makes a bigram model of the classes likeliest.
//!
//! With f(n) = n ln n, the log-likelihood is a constant, plus f of the count of each pair of classes, less twice f of
//! the count of each class. A prior on spelling is added to it.
//!
//! For a batch of words, threads shortlist classes by the counts as they stood before it. One
//! thread then compares each shortlist exactly, and moves the word. So the likelihood never falls, and the number of
//! threads changes nothing.

use foldhash::HashMap;

use super::lists::Lists;
use super::spelling::Spelling;
use super::{InduceOptions, Text};
use crate::base::{Monitor, Result, Threads, try_filled};

/// The counts of pairs take 16 bytes for each, which is 1.6 GB at this many classes.
pub const MAX_CLASSES: usize = 10_000;
const SHORTLIST: usize = 4;
/// Counts below this have f in a table.
const TABLED: usize = 1 << 18;
/// The words that one job shortlists for.
const JOB: usize = 16;
/// It stops once a pass gains less than this for each word of text, which is 0.01% of the perplexity.
const SETTLED: f64 = 1e-4;

/// A word or a class, and how often it stands on one side of some word.
type Neighbour = (u32, u32);

/// The words before and after each word, but for the word itself.
struct Bigrams {
    sides: [Lists<Neighbour>; 2],
    repeats: Vec<u32>,
}

impl Bigrams {
    fn of(text: &Text) -> Self {
        let mut counts = HashMap::<[u32; 2], u32>::default();
        text.tokens.windows(2).for_each(|pair| *counts.entry([pair[0], pair[1]]).or_default() += 1);
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_unstable();
        let mut repeats = vec![0; text.words.len() + 1];
        counts.extract_if(.., |([a, b], _)| a == b).for_each(|([word, _], count)| repeats[word as usize] = count);
        let side = |side: usize| counts.iter().map(|(pair, count)| (pair[1 - side], (pair[side], *count))).collect();
        Self { sides: [0, 1].map(|at| Lists::of(repeats.len(), side(at))), repeats }
    }
}

/// The classes on each side of one word.
struct Sides {
    lists: [Vec<Neighbour>; 2],
    /// Zeros, one for each class, to add up in.
    sums: Vec<u32>,
}

impl Sides {
    fn new(width: usize) -> Self {
        Self { lists: Default::default(), sums: vec![0; width] }
    }

    fn gather(&mut self, word: usize, bigrams: &Bigrams, classes: &[u32]) {
        for (list, side) in self.lists.iter_mut().zip(&bigrams.sides) {
            list.clear();
            for &(other, count) in &side[word] {
                let class = classes[other as usize];
                if self.sums[class as usize] == 0 {
                    list.push((class, 0));
                }
                self.sums[class as usize] += count;
            }
            list.iter_mut().for_each(|(class, count)| *count = std::mem::take(&mut self.sums[*class as usize]));
        }
    }
}

struct Counts {
    /// The classes, and last the sentence boundary's.
    width: usize,
    /// `pairs[0][a * width + b]` counts class a before b, and so does `pairs[1][b * width + a]`.
    pairs: [Vec<u32>; 2],
    /// For each of `pairs`, f(n + 1) - f(n). Most words meet most of their neighbours once.
    steps: [Vec<f32>; 2],
    totals: Vec<u32>,
    table: Vec<f64>,
}

impl Counts {
    fn new(width: usize, tokens: usize) -> Result<Self> {
        let table = (0..TABLED.min(2 * tokens + 2)).map(|n| n as f64 * (n.max(1) as f64).ln()).collect();
        let (pairs, steps) = (|| try_filled(0, width * width), || try_filled(0.0, width * width));
        Ok(Self { width, pairs: [pairs()?, pairs()?], steps: [steps()?, steps()?], totals: vec![0; width], table })
    }

    /// f(n + more) - f(n).
    #[inline]
    fn rise(&self, n: u32, more: u32) -> f64 {
        let (n, sum) = (n as usize, n as usize + more as usize);
        match self.table.get(sum) {
            Some(high) => high - self.table[n],
            None => sum as f64 * (sum as f64).ln() - n as f64 * (n.max(1) as f64).ln(),
        }
    }

    fn add_pair(&mut self, first: u32, second: u32, change: i32) {
        let places =
            [(first, second), (second, first)].map(|(row, column)| row as usize * self.width + column as usize);
        let count = self.pairs[0][places[0]].wrapping_add_signed(change);
        let step = self.rise(count, 1) as f32;
        for (side, place) in places.into_iter().enumerate() {
            (self.pairs[side][place], self.steps[side][place]) = (count, step);
        }
    }

    /// Adds a word to `class`, or with a `sign` of -1 takes it out.
    fn add(&mut self, class: u32, word: &Word<'_>, sign: i32) {
        word.sides[0].iter().for_each(|&(before, count)| self.add_pair(before, class, sign * count as i32));
        word.sides[1].iter().for_each(|&(after, count)| self.add_pair(class, after, sign * count as i32));
        self.add_pair(class, class, sign * word.repeats as i32);
        self.totals[class as usize] = self.totals[class as usize].wrapping_add_signed(sign * word.count as i32);
    }

    /// What the log-likelihood gains if a word that is in no class joins `class`.
    fn gain(&self, class: u32, word: &Word<'_>) -> f64 {
        let (mut gain, mut within, row) = (0.0, word.repeats, class as usize * self.width);
        for (side, pairs) in word.sides.iter().zip(self.pairs.iter().rev()) {
            for &(other, count) in side {
                match other == class {
                    true => within += count,
                    false => gain += self.rise(pairs[row + other as usize], count),
                }
            }
        }
        gain + self.rise(self.pairs[0][row + class as usize], within)
            - 2.0 * self.rise(self.totals[class as usize], word.count)
    }

    /// The classes but its `own` that a word would gain most by, nearly: it has not left its own.
    fn shortlist(&self, own: u32, word: &Word<'_>, prior: impl Fn(u32) -> f64) -> Vec<u32> {
        let classes = self.width - 1;
        let mut gains: Vec<f64> = self.totals[..classes].iter().map(|&n| -2.0 * self.rise(n, word.count)).collect();
        let mut singles = vec![0.0; classes];
        for ((side, pairs), steps) in word.sides.iter().zip(&self.pairs).zip(&self.steps) {
            for &(other, count) in side {
                let row = other as usize * self.width;
                if count == 1 {
                    singles.iter_mut().zip(&steps[row..]).for_each(|(sum, step)| *sum += step);
                } else {
                    gains.iter_mut().zip(&pairs[row..]).for_each(|(sum, &n)| *sum += self.rise(n, count));
                }
            }
        }
        if word.repeats > 0 {
            let within = self.pairs[0].iter().step_by(self.width + 1);
            gains.iter_mut().zip(within).for_each(|(sum, &n)| *sum += self.rise(n, word.repeats));
        }
        let mut best = [(f64::NEG_INFINITY, own); SHORTLIST];
        for ((gain, single), class) in gains.into_iter().zip(singles).zip(0..) {
            let gain = gain + f64::from(single) + prior(class);
            if gain > best[SHORTLIST - 1].0 && class != own {
                best[SHORTLIST - 1] = (gain, class);
                best.sort_by(|a, b| b.0.total_cmp(&a.0));
            }
        }
        best.iter().map(|&(_, class)| class).filter(|&class| class != own).collect()
    }
}

/// What moving one word changes.
struct Word<'a> {
    sides: &'a [Vec<Neighbour>; 2],
    count: u32,
    repeats: u32,
}

/// The class of each word, of `count` classes.
pub fn cluster(text: &Text, count: usize, options: &InduceOptions, monitor: &Monitor) -> Result<Vec<u32>> {
    let (passes, threads) = (options.iterations, Threads::new(options.threads)?);
    let (words, bigrams) = (text.words.len(), Bigrams::of(text));
    let mut classes: Vec<u32> = (0..words).map(|word| (word % count) as u32).chain([count as u32]).collect();
    let mut counts = Counts::new(count + 1, text.tokens.len())?;
    for (word, &class) in classes.iter().enumerate() {
        let after = bigrams.sides[1][word].iter().copied().chain([(word as u32, bigrams.repeats[word])]);
        after.for_each(|(other, times)| counts.add_pair(class, classes[other as usize], times as i32));
        counts.totals[class as usize] += text.counts.get(word).unwrap_or(&0);
    }
    let mut prior = Spelling::new(&text.words, &classes, count, options.spelling_weight)?;
    let mut sides = Sides::new(count + 1);
    for pass in 0..passes {
        let (mut gained, mut first) = (0.0, 0);
        while first < words {
            monitor.progress("exchanging", (pass * words + first) as u64, Some((passes * words) as u64))?;
            // Moving a common word changes most, so their batches are short.
            let batch = first..words.min(first + (first / 4).clamp(2 * JOB, 1024));
            let jobs = batch.clone().step_by(JOB).map(|start| start..batch.end.min(start + JOB)).collect();
            let shortlists = threads.map(jobs, |job| {
                let mut sides = Sides::new(count + 1);
                let shortlist = |at: usize| {
                    sides.gather(at, &bigrams, &classes);
                    let word = Word { sides: &sides.lists, count: text.counts[at], repeats: bigrams.repeats[at] };
                    counts.shortlist(classes[at], &word, |class| prior.gain(at, class))
                };
                job.map(shortlist).collect::<Vec<_>>()
            });
            for (at, shortlist) in batch.clone().zip(shortlists.into_iter().flatten()) {
                let own = classes[at];
                if counts.totals[own as usize] == text.counts[at] {
                    continue;
                }
                sides.gather(at, &bigrams, &classes);
                let word = Word { sides: &sides.lists, count: text.counts[at], repeats: bigrams.repeats[at] };
                counts.add(own, &word, -1);
                prior.add(at, own, -1);
                let gain = |class| counts.gain(class, &word) + prior.gain(at, class);
                let staying = gain(own);
                let gains = shortlist.into_iter().map(|class| (gain(class), class));
                let best = gains.fold((staying, own), |best, other| if other.0 > best.0 + 1e-6 { other } else { best });
                counts.add(best.1, &word, 1);
                prior.add(at, best.1, 1);
                (classes[at], gained) = (best.1, gained + best.0 - staying);
            }
            first = batch.end;
        }
        if gained < SETTLED * text.tokens.len() as f64 {
            break;
        }
    }
    classes.truncate(words);
    Ok(classes)
}
