//! The chain's state, cut up so that threads never meet.
//!
//! Documents fall into P groups and words into P stripes, which makes P x P cells. The cells of one diagonal share
//! no document and no word, so they are sampled side by side, and P diagonals make an iteration. Within a diagonal,
//! each cell sees only its own changes to the topics' totals; all other counts are exact. P depends on the corpus
//! alone, and each stripe has its own random numbers, so the number of threads changes nothing.

use super::corpus::Documents;
use super::sampler::{Entry, Occurrence, Sampler, Smoothing, add, listed, row_size};
use crate::base::{Monitor, Result, Threads, try_filled, try_reserve};

/// The fewest words in a cell, on average.
const CELL_SIZE: usize = 1 << 14;
/// The fewest words that a document has in a cell, on average, where that leaves threads enough to do.
const RUN_SIZE: usize = 16;

/// One group's words of one stripe.
#[derive(Clone, Default)]
struct Cell {
    words: Vec<Occurrence>,
    /// Each document's place in its group, and how many of `words` are its.
    runs: Vec<(u32, u32)>,
}

/// Every P-th word, in the order of their frequencies.
struct Stripe {
    rows: Vec<Entry>,
    /// Where each word's row starts.
    starts: Vec<u32>,
    /// One for each group.
    cells: Vec<Cell>,
    sampler: Sampler,
}

/// A topic for each word of the corpus, and the counts that follow.
pub struct Grid {
    stripes: Vec<Stripe>,
    /// n(document, k), `[documents, topics]` for each group.
    groups: Vec<Vec<i32>>,
    /// n(k).
    totals: Vec<i32>,
}

impl Grid {
    /// Gives the words of `documents`, which are numbered below `words`, topics at random.
    pub fn new(documents: &Documents, words: usize, topics: usize, seed: u64) -> Result<Self> {
        let size = documents.tokens.len();
        let parts = (size / CELL_SIZE).isqrt().min((size / documents.len() / RUN_SIZE).max(8));
        let parts = 1 << parts.clamp(1, 64).ilog2();
        let mut random = fastrand::Rng::with_seed(seed);
        let mut frequencies = try_filled(0, words)?;
        documents.tokens.iter().for_each(|&token| frequencies[token as usize] += 1);
        let mut stripes = Vec::new();
        for first in 0..parts {
            let (mut starts, mut end) = (Vec::new(), 0);
            for &frequency in frequencies.iter().skip(first).step_by(parts) {
                starts.push(end as u32);
                end += row_size(topics.min(frequency));
            }
            let (rows, cells) = (try_filled(Entry::UNUSED, end)?, vec![Cell::default(); parts]);
            stripes.push(Stripe {
                rows,
                starts,
                cells,
                sampler: Sampler::new(fastrand::Rng::with_seed(random.u64(..))),
            });
        }

        let (mut groups, mut totals) = (vec![Vec::new(); parts], vec![0; topics]);
        let (mut before, mut sorted) = (0, Vec::new());
        for document in documents.iter() {
            let group = (before as u64 * parts as u64 / size as u64) as usize;
            before += document.len();
            let counts = &mut groups[group];
            let first = counts.len();
            try_reserve(counts, topics)?;
            counts.resize(first + topics, 0);
            // In this order a word's row is fetched once, and neighbours have lists of like lengths.
            document.clone_into(&mut sorted);
            sorted.sort_unstable();
            for &token in &sorted {
                let stripe = &mut stripes[token as usize % parts];
                let (row, topic) = (stripe.starts[token as usize / parts], random.u16(..topics as u16));
                add(&mut stripe.rows, row, topic);
                counts[first + usize::from(topic)] += 1;
                totals[usize::from(topic)] += 1;
                let (cell, place) = (&mut stripe.cells[group], (first / topics) as u32);
                try_reserve(&mut cell.words, 1)?;
                cell.words.push(Occurrence { row, topic });
                match cell.runs.last_mut() {
                    Some((last, len)) if *last == place => *len += 1,
                    _ => cell.runs.push((place, 1)),
                }
            }
        }
        Ok(Self { stripes, groups, totals })
    }

    /// Redraws the topic of every word once.
    pub fn iterate(&mut self, priors: &Smoothing, threads: &Threads, monitor: &Monitor) -> Result<()> {
        let (parts, topics) = (self.groups.len(), self.totals.len());
        for shift in 0..parts {
            monitor.check()?;
            let mut groups: Vec<_> = self.groups.iter_mut().enumerate().collect();
            groups.rotate_left(shift);
            threads.map(self.stripes.iter_mut().zip(groups).collect(), |(stripe, (group, counts))| {
                stripe.sampler.totals.clone_from(&self.totals);
                let Cell { words, runs } = &mut stripe.cells[group];
                let mut rest = &mut words[..];
                for &(place, len) in &*runs {
                    let (run, after) = rest.split_at_mut(len as usize);
                    let document = &mut counts[place as usize * topics..][..topics];
                    stripe.sampler.redraw(run, document, &mut stripe.rows, priors);
                    rest = after;
                }
            });
            for (topic, total) in self.totals.iter_mut().enumerate() {
                *total += self.stripes.iter().map(|stripe| stripe.sampler.totals[topic] - *total).sum::<i32>();
            }
        }
        Ok(())
    }

    /// The topics that `word` has, and how often.
    pub fn word(&self, word: usize) -> &[Entry] {
        let stripe = &self.stripes[word % self.stripes.len()];
        listed(&stripe.rows, stripe.starts[word / self.stripes.len()])
    }

    /// n(document, k) of each document.
    pub fn documents(&self) -> impl Iterator<Item = &[i32]> {
        self.groups.iter().flat_map(|group| group.chunks_exact(self.totals.len()))
    }

    /// n(k).
    pub fn totals(&self) -> &[i32] {
        &self.totals
    }
}
