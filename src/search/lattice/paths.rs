//! The best paths of a lattice that differ in their words, by A* search with exact estimates.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::{HashMap, HashSet};

use super::{Lattice, Link, Scores, Weights};

/// One sentence.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Path {
    /// Places in the caller's list of words.
    pub words: Vec<u32>,
    /// The sums of its links.
    pub scores: Scores,
}

/// The best score from each node to the end.
pub(super) struct Futures(Vec<f64>);

impl Futures {
    pub fn new(lattice: &Lattice, score: impl Fn(&Link) -> f64) -> Self {
        let mut futures = Self(vec![f64::NEG_INFINITY; lattice.nodes() as usize]);
        for link in lattice.links().iter().rev() {
            futures.0[link.from as usize] = futures.of(link.from).max(score(link) + futures.of(link.to));
        }
        futures
    }

    pub fn of(&self, node: u32) -> f64 {
        if node == Link::END { 0.0 } else { self.0[node as usize] }
    }
}

/// The start of a path: its last link and the visit before it, and the number of its sequence of words.
struct Visit<'a> {
    last: Option<(&'a Link, usize)>,
    said: usize,
}

fn path_to(visits: &[Visit<'_>], last: usize) -> Path {
    let mut path = Path::default();
    for (link, _) in std::iter::successors(visits[last].last, |&(_, before)| visits[before].last) {
        path.words.extend(link.word);
        path.scores += link.scores;
    }
    path.words.reverse();
    path
}

impl Lattice {
    /// Up to `count` sentences, best first, each by its best path.
    pub fn best(&self, count: usize, weights: &Weights) -> Vec<Path> {
        let futures = Futures::new(self, |link| weights.total(&link.scores));
        let (mut visits, mut paths) = (vec![Visit { last: None, said: 0 }], Vec::new());
        let (mut sequences, mut seen) = (HashMap::default(), HashSet::default());
        // A visit is ranked by what it has lost against the best path. A best link loses exactly nothing, and ties go
        // to the later node, so the search never spreads over equal paths. Losses are not negative, so their bits sort.
        let mut queue = BinaryHeap::from_iter((self.nodes() > 0).then_some((Reverse(0_u64), 0, 0)));
        while let Some((Reverse(loss), node, visit)) = queue.pop().filter(|_| paths.len() < count) {
            let said = visits[visit].said;
            if !seen.insert((node, said)) {
                continue;
            }
            if node == Link::END {
                paths.push(path_to(&visits, visit));
                continue;
            }
            for link in self.leaving(node) {
                let loss =
                    f64::from_bits(loss) + (futures.of(node) - (weights.total(&link.scores) + futures.of(link.to)));
                if loss.is_finite() {
                    let fresh = sequences.len() + 1;
                    let said = link.word.map_or(said, |word| *sequences.entry((said, word)).or_insert(fresh));
                    queue.push((Reverse(loss.to_bits()), link.to, visits.len()));
                    visits.push(Visit { last: Some((link, visit)), said });
                }
            }
        }
        paths
    }
}
