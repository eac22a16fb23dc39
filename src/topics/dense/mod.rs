//! The Gibbs step for few topics, with whole rows of counts and hardly a branch.
//!
//! One word's draw is a long chain of dependent operations. So documents are taken in bundles, and a bundle in rounds of
//! one word from each of its documents. No word is twice in a round, so its draws are independent, and the processor
//! overlaps them. The weights see changes to n(k) only at the next bundle.

mod bundle;

use std::cmp::Reverse;

use super::step::{Sampler, Smoothing};
use crate::base::{Result, try_filled, try_reserve, with_wide_vectors};
use bundle::{BUNDLE, Bundle, LANES, Line, Occurrence, Rows};

/// The most topics for which whole rows are quicker than lists.
pub const MOST_TOPICS: usize = 160;
/// The most occurrences of a word: its counts are f32.
pub const MOST_OCCURRENCES: usize = 1 << 24;
/// Words in the order in which they are redrawn.
#[derive(Default)]
pub struct Schedule {
    words: Vec<Occurrence>,
    /// The number of words in each round.
    rounds: Vec<u8>,
    /// The number of rounds in each bundle.
    bundles: Vec<u32>,
    /// The documents of the bundles.
    documents: Vec<u32>,
}

pub struct Dense {
    rows: Rows,
    bundle: Box<Bundle>,
}

impl Sampler for Dense {
    type Cell = Schedule;

    fn new(frequencies: &[usize], topics: usize) -> Result<Self> {
        let lines = topics.div_ceil(LANES);
        let rows = Rows { counts: try_filled(Line::default(), frequencies.len() * lines)?, lines };
        Ok(Self { rows, bundle: bytemuck::zeroed_box() })
    }

    fn add(&mut self, mut runs: Vec<(u32, &[(u32, u16)])>) -> Result<Schedule> {
        let mut cell = Schedule::default();
        try_reserve(&mut cell.words, runs.iter().map(|run| run.1.len()).sum())?;
        // Documents of like lengths keep the rounds full.
        runs.sort_by_key(|run| Reverse(run.1.len()));
        cell.documents.extend(runs.iter().map(|run| run.0));
        for bundle in runs.chunks_mut(BUNDLE) {
            let earlier = cell.rounds.len();
            while bundle.iter().any(|run| !run.1.is_empty()) {
                let start = cell.words.len();
                for (seat, (_, words)) in (0..).zip(&mut *bundle) {
                    // The commonest words go first, since they are what may hold the bundle up.
                    let is_free = |&(word, _): &(u32, u16)| cell.words[start..].iter().all(|other| other.word != word);
                    let next = if words.first().is_some_and(is_free) {
                        words.split_off_first()
                    } else if words.last().is_some_and(is_free) {
                        words.split_off_last()
                    } else {
                        None
                    };
                    if let Some(&(word, topic)) = next {
                        self.rows.of_mut(word)[usize::from(topic)] += 1.0;
                        cell.words.push(Occurrence { word, topic: topic as u8, seat });
                    }
                }
                cell.rounds.push((cell.words.len() - start) as u8);
            }
            cell.bundles.push((cell.rounds.len() - earlier) as u32);
        }
        Ok(cell)
    }

    fn redraw(
        &mut self,
        cell: &mut Schedule,
        documents: &mut [i32],
        totals: &mut [i32],
        priors: &Smoothing,
        random: &mut fastrand::Rng,
    ) {
        let (rows, bundle) = (&mut self.rows, &mut *self.bundle);
        bundle.alpha[..totals.len()].copy_from_slice(&priors.alpha);
        let (mut words, mut rounds) = (&mut cell.words[..], cell.rounds.iter());
        for (first, &len) in (0..).step_by(BUNDLE).zip(&cell.bundles) {
            with_wide_vectors!(bundle.seat(&cell.documents[first..], documents, totals, priors.beta_sum));
            for &size in rounds.by_ref().take(len as usize) {
                with_wide_vectors!(bundle.sum(words, size.into(), rows, priors.beta));
                let moving = with_wide_vectors!(bundle.round.draw(random)) & ((1 << size) - 1);
                let round = words.split_off_mut(..size.into()).expect("the rounds make up the words");
                with_wide_vectors!(bundle.shift(round, moving, rows, documents, totals, priors.beta));
            }
        }
    }

    fn word(&self, word: usize, mut visit: impl FnMut(u16, i32)) {
        let counts = (0..).zip(self.rows.of(word as u32).iter().copied());
        counts.filter(|&(_, count)| count > 0.0).for_each(|(topic, count)| visit(topic, count as i32));
    }
}
