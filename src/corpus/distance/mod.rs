//! Lexical distances between languages, after Naira and others: the mean, over concepts, of the Levenshtein distance
//! between their words for each character of the longer.

mod heat_map;
mod lists;

pub use lists::{Columns, WordLists};

use crate::base::{Monitor, Result, Threads};
use crate::text::near::edits_within;

/// A matrix of distances, from 0 to 100.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Distances {
    /// The names of its rows and columns.
    pub languages: Vec<String>,
    /// The concepts that any of them has a word for.
    pub concepts: usize,
    /// `None` where two languages have no concept in common.
    pub distances: Vec<Vec<Option<f64>>>,
    /// The concepts that both have a word for.
    pub shared: Vec<Vec<usize>>,
}

/// Of the nearest two, where a language has several words for a concept.
fn distance(ours: &[Vec<char>], theirs: &[Vec<char>]) -> f64 {
    let pairs = ours.iter().flat_map(|a| theirs.iter().map(move |b| (a, b, a.len().max(b.len()))));
    pairs.filter_map(|(a, b, longer)| Some(edits_within(a, b, longer)? as f64 / longer as f64)).fold(1.0, f64::min)
}

impl Distances {
    /// Compares every two of `lists`. A concept that one of them lacks counts as the mean of those that both have.
    pub fn new(lists: &WordLists, threads: &Threads, monitor: &Monitor) -> Result<Self> {
        let count = lists.languages.len();
        let compare = |a: usize, b: usize| {
            let (ours, theirs) = (&lists.words[a], &lists.words[b]);
            let both = ours.iter().filter_map(|(concept, words)| Some(distance(words, theirs.get(concept)?)));
            let (sum, shared) = both.fold((0.0, 0), |(sum, shared), distance| (sum + distance, shared + 1));
            ((shared > 0).then(|| 100.0 * sum / shared as f64), shared)
        };
        let mut lower: Vec<Vec<_>> = Vec::new();
        for rows in (0..count).collect::<Vec<_>>().chunks(4 * threads.count()) {
            monitor.progress("comparing", lower.len().pow(2) as u64, Some(count.pow(2) as u64))?;
            lower.extend(threads.map(rows.to_vec(), |a| (0..=a).map(|b| compare(a, b)).collect()));
        }
        let row = |a: usize| (0..count).map(|b| lower[a.max(b)][a.min(b)]).unzip();
        let (distances, shared) = (0..count).map(row).unzip();
        let concepts = lists.words.iter().flat_map(|words| words.keys()).collect::<foldhash::HashSet<_>>().len();
        Ok(Self { languages: lists.languages.clone(), concepts, distances, shared })
    }
}
