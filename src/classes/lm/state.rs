//! The readings of a history, and the step from them by one word.

use std::hash::{Hash, Hasher};

use super::ClassModel;
use super::members::BETWEEN;
use crate::base::Result;
use crate::lm::backoff::Backoff;
use crate::lm::{Lookup, Model, Rows};
use crate::text::Token;

/// The readings that a state keeps.
const KEPT: usize = 4;
/// The readings that a step compares.
const COMPARED: usize = 16;
/// No kept reading weighs less, so that a long phrase can always be left.
const LEAST_WEIGHT: f32 = 1e-20;

/// One way to cut a history into members of classes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Reading<S> {
    /// After the class of the member that the last word is in.
    pub classes: S,
    /// How far that member has come.
    pub node: u32,
    /// The bits of its share.
    weight: u32,
}

impl<S> Reading<S> {
    pub fn weight(&self) -> f64 {
        f32::from_bits(self.weight).into()
    }
}

/// The likeliest readings of a history.
#[derive(Clone, Copy, Eq)]
pub struct State<S: Eq> {
    readings: [Reading<S>; KEPT],
    len: u8,
}

impl<S: Eq> State<S> {
    pub(super) fn readings(&self) -> &[Reading<S>] {
        &self.readings[..self.len.into()]
    }
}

impl<S: Eq> PartialEq for State<S> {
    fn eq(&self, other: &Self) -> bool {
        self.readings() == other.readings()
    }
}

impl<S: Eq + Hash> Hash for State<S> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.readings().iter().for_each(|reading| reading.hash(hasher));
    }
}

impl<S: Copy + Eq> State<S> {
    fn certain(classes: S, node: u32) -> Self {
        Self { readings: [Reading { classes, node, weight: 1_f32.to_bits() }; KEPT], len: 1 }
    }
}

/// The readings after one more word, with the probability of each.
struct Candidates<S> {
    all: [(f64, S, u32); COMPARED],
    len: usize,
    total: f64,
}

impl<S: Copy + Eq> Candidates<S> {
    fn add(&mut self, probability: f64, classes: S, node: u32) {
        if probability <= 0.0 || !probability.is_finite() {
            return;
        }
        self.total += probability;
        if let Some(same) = self.all[..self.len].iter_mut().find(|old| (old.1, old.2) == (classes, node)) {
            same.0 += probability;
            return;
        }
        if self.len == COMPARED {
            self.prune();
        }
        self.all[self.len] = (probability, classes, node);
        self.len += 1;
    }

    /// Keeps the likeliest, and among them one that is between members, from which any word may follow.
    fn prune(&mut self) {
        let all = &mut self.all[..self.len];
        all.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        if let Some(between @ KEPT..) = all.iter().position(|candidate| candidate.2 == BETWEEN) {
            all.swap(between, KEPT - 1);
        }
        self.len = self.len.min(KEPT);
    }

    fn into_state(mut self) -> State<S> {
        self.prune();
        let (kept, mut state) = (&self.all[..self.len], State::certain(self.all[0].1, BETWEEN));
        let sum: f64 = kept.iter().map(|candidate| candidate.0).sum();
        for (reading, &(probability, classes, node)) in state.readings.iter_mut().zip(kept) {
            *reading = Reading { classes, node, weight: ((probability / sum) as f32).max(LEAST_WEIGHT).to_bits() };
        }
        State { len: self.len.max(1) as u8, ..state }
    }
}

impl<L: Backoff + Model> Lookup for ClassModel<L> {
    type State = State<L::State>;

    fn start(&self, sentence_start: bool) -> Self::State {
        State::certain(self.history.start(sentence_start), BETWEEN)
    }

    fn step(&self, from: &Self::State, token: Token) -> (f32, Self::State) {
        let openings = self.tables.openings(token);
        if let ([Reading { classes, node: BETWEEN, .. }], [branch]) = (from.readings(), openings) {
            let (score, next) = self.history.step(classes, branch.label);
            return (score + branch.score, State::certain(next, branch.node));
        }
        let mut next = Candidates { all: [(0.0, self.history.start(false), BETWEEN); COMPARED], len: 0, total: 0.0 };
        for reading in from.readings() {
            if reading.node == BETWEEN {
                for branch in openings {
                    let (score, classes) = self.history.step(&reading.classes, branch.label);
                    next.add(reading.weight() * f64::from(score + branch.score).exp(), classes, branch.node);
                }
            } else {
                let branches = self.tables.continuations(reading.node);
                let onward = &branches[branches.partition_point(|branch| branch.label < token)..];
                for branch in onward.iter().take_while(|branch| branch.label == token) {
                    next.add(reading.weight() * f64::from(branch.score).exp(), reading.classes, branch.node);
                }
            }
        }
        (next.total.ln() as f32, next.into_state())
    }

    fn add_row(&self, from: &Self::State, weight: f32, rows: &mut Rows, row: usize) -> Result<()> {
        let (width, tokens) = (rows.width(), (0..self.history.info().vocabulary().len() as Token).collect::<Vec<_>>());
        let (mut scores, mut classes, mut words) = (vec![0.0; tokens.len()], vec![0.0; tokens.len()], vec![0.0; width]);
        for reading in from.readings() {
            let add = |sum: &mut f64, score: f32| *sum += reading.weight() * f64::from(score).exp();
            if reading.node == BETWEEN {
                self.history.scores_after(&reading.classes, &tokens, &mut scores);
                classes.iter_mut().zip(&scores).for_each(|(sum, &score)| add(sum, score));
            }
            for branch in self.tables.continuations(reading.node) {
                words.get_mut(branch.label as usize).into_iter().for_each(|sum| add(sum, branch.score));
            }
        }
        for ((word, within), out) in (0..).zip(words).zip(&mut rows.dense_mut()?[row * width..]) {
            let opening = self.tables.openings(word).iter();
            let opening = opening.map(|by| classes.get(by.label as usize).unwrap_or(&0.0) * f64::from(by.score).exp());
            *out += weight * (within + opening.sum::<f64>()).ln() as f32;
        }
        Ok(())
    }
}
