//! The chain's state, cut up so that threads never meet.
//!
//! Documents fall into P groups and words into P stripes, which makes P x P cells. The cells of one diagonal share
//! no document and no word, so they are sampled side by side, and P diagonals make an iteration. Within a diagonal,
//! each cell sees only its own changes to the topics' totals; all other counts are exact. P depends on the corpus
//! alone, and each stripe has its own random numbers, so the number of threads changes nothing.

use super::corpus::Documents;
use super::dense::{self, Dense};
use super::sparse::Sparse;
use super::step::{Sampler, Smoothing};
use crate::base::{Monitor, Result, Threads, try_filled, try_reserve};

/// The fewest words in a cell, on average.
const CELL_SIZE: usize = 1 << 14;
/// The fewest words that a document has in a cell, on average, where that leaves threads enough to do.
const RUN_SIZE: usize = 16;
/// The most counts in whole rows for each word of the text.
const DENSE_COUNTS: usize = 8;

/// Every P-th word, in the order of their frequencies.
struct Stripe<S: Sampler> {
    sampler: S,
    /// One for each group.
    cells: Vec<S::Cell>,
    /// n(k), as this stripe sees it.
    totals: Vec<i32>,
    random: fastrand::Rng,
}

enum Stripes {
    Dense(Vec<Stripe<Dense>>),
    Sparse(Vec<Stripe<Sparse>>),
}

/// One group's words of one stripe, before a sampler has them.
#[derive(Clone, Default)]
struct Dealt {
    /// Places in the stripe, and topics.
    words: Vec<(u32, u16)>,
    /// Each document's place in its group, and how many of `words` are its.
    runs: Vec<(u32, u32)>,
}

/// A topic for each word of the corpus, and the counts that follow.
pub struct Grid {
    stripes: Stripes,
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

        let mut dealt = vec![vec![Dealt::default(); parts]; parts];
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
                let topic = random.u16(..topics as u16);
                counts[first + usize::from(topic)] += 1;
                totals[usize::from(topic)] += 1;
                let (cell, place) = (&mut dealt[token as usize % parts][group], (first / topics) as u32);
                try_reserve(&mut cell.words, 1)?;
                cell.words.push((token / parts as u32, topic));
                match cell.runs.last_mut() {
                    Some((last, len)) if *last == place => *len += 1,
                    _ => cell.runs.push((place, 1)),
                }
            }
        }
        // A corpus of one cell is small, and keeps the sampler in which nothing lags.
        let is_dense = parts > 1
            && topics <= dense::MOST_TOPICS
            && words * topics <= size.saturating_mul(DENSE_COUNTS)
            && frequencies.iter().all(|&frequency| frequency <= dense::MOST_OCCURRENCES);
        let stripes = if is_dense {
            Stripes::Dense(Stripe::all(dealt, &frequencies, topics, &mut random)?)
        } else {
            Stripes::Sparse(Stripe::all(dealt, &frequencies, topics, &mut random)?)
        };
        Ok(Self { stripes, groups, totals })
    }

    /// Redraws the topic of every word once.
    pub fn iterate(&mut self, priors: &Smoothing, threads: &Threads, monitor: &Monitor) -> Result<()> {
        for shift in 0..self.groups.len() {
            monitor.check()?;
            let mut groups: Vec<_> = self.groups.iter_mut().map(|group| &mut group[..]).enumerate().collect();
            groups.rotate_left(shift);
            match &mut self.stripes {
                Stripes::Dense(stripes) => redraw_diagonal(stripes, groups, &mut self.totals, priors, threads),
                Stripes::Sparse(stripes) => redraw_diagonal(stripes, groups, &mut self.totals, priors, threads),
            }
        }
        Ok(())
    }

    /// Calls `visit` with each topic that `word` has, and its count.
    pub fn word(&self, word: usize, visit: impl FnMut(u16, i32)) {
        let (stripe, word) = (word % self.groups.len(), word / self.groups.len());
        match &self.stripes {
            Stripes::Dense(stripes) => stripes[stripe].sampler.word(word, visit),
            Stripes::Sparse(stripes) => stripes[stripe].sampler.word(word, visit),
        }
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

impl<S: Sampler> Stripe<S> {
    /// Makes the stripes from their cells.
    fn all(
        dealt: Vec<Vec<Dealt>>,
        frequencies: &[usize],
        topics: usize,
        random: &mut fastrand::Rng,
    ) -> Result<Vec<Self>> {
        let parts = dealt.len();
        let stripe = |(first, cells): (usize, Vec<Dealt>)| {
            let mut sampler =
                S::new(&frequencies.iter().skip(first).step_by(parts).copied().collect::<Vec<_>>(), topics)?;
            let cell = |Dealt { words, runs }| {
                let mut rest = &words[..];
                let run = |(place, len)| (place, rest.split_off(..len as usize).expect("the runs make up the words"));
                sampler.add(runs.into_iter().map(run).collect())
            };
            let cells = cells.into_iter().map(cell).collect::<Result<_>>()?;
            Ok(Self { sampler, cells, totals: Vec::new(), random: fastrand::Rng::with_seed(random.u64(..)) })
        };
        dealt.into_iter().enumerate().map(stripe).collect()
    }
}

/// Redraws each stripe's cell of the group beside it in `groups`, which are numbers and n(document, k).
fn redraw_diagonal<S: Sampler>(
    stripes: &mut [Stripe<S>],
    groups: Vec<(usize, &mut [i32])>,
    totals: &mut [i32],
    priors: &Smoothing,
    threads: &Threads,
) {
    threads.map(stripes.iter_mut().zip(groups).collect(), |(stripe, (group, documents))| {
        totals.clone_into(&mut stripe.totals);
        stripe.sampler.redraw(&mut stripe.cells[group], documents, &mut stripe.totals, priors, &mut stripe.random);
    });
    for (topic, total) in totals.iter_mut().enumerate() {
        *total += stripes.iter().map(|stripe| stripe.totals[topic] - *total).sum::<i32>();
    }
}
