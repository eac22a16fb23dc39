//! Kudo's unigram model: start from all repeated substrings, and in turn fit their probabilities by EM and drop those
//! that the text can best do without.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::{Counted, LONGEST_PIECE, parts};
use crate::base::{Monitor, Result};

const MOST_SEEDS: usize = 1_000_000;
/// Words are taken in parts of this many characters, whose probabilities cannot underflow.
const LONGEST_WORD: usize = 28;
const LEAST_PROBABILITY: f64 = 1e-10;
/// A piece that is expected less often is dropped.
const RARE: f64 = 0.5;

/// A piece's place in a word, in characters.
#[derive(Clone, Copy)]
struct Edge {
    start: u8,
    end: u8,
    piece: u32,
}

/// The ways to cut a word: its edges, sorted by their starts.
struct Lattice {
    len: usize,
    edges: Vec<Edge>,
}

impl Lattice {
    fn new(word: &str, numbers: &HashMap<&str, u32>) -> Self {
        let places: Vec<usize> = word.char_indices().map(|(at, _)| at).chain([word.len()]).collect();
        let len = places.len() - 1;
        let spans =
            (0..len).flat_map(|start| (start + 1..=len.min(start + LONGEST_PIECE)).map(move |end| (start, end)));
        let edge = |(start, end): (usize, usize)| {
            Some(Edge { start: start as u8, end: end as u8, piece: *numbers.get(&word[places[start]..places[end]])? })
        };
        Self { len, edges: spans.filter_map(edge).collect() }
    }

    /// Adds `count` times each piece's expected number of uses to `expected`, by the forward-backward method.
    fn expect(&self, count: f64, probabilities: &[f64], expected: &mut [f64]) {
        let (mut forward, mut backward) = ([0.0; LONGEST_WORD + 1], [0.0; LONGEST_WORD + 1]);
        forward[0] = 1.0;
        for edge in &self.edges {
            forward[edge.end as usize] += forward[edge.start as usize] * probabilities[edge.piece as usize];
        }
        backward[self.len] = count / forward[self.len];
        for edge in self.edges.iter().rev() {
            let onward = probabilities[edge.piece as usize] * backward[edge.end as usize];
            backward[edge.start as usize] += onward;
            expected[edge.piece as usize] += forward[edge.start as usize] * onward;
        }
    }

    /// The pieces of the likeliest cut that does without `banned`, from the last to the first.
    fn best(&self, probabilities: &[f64], banned: Option<usize>) -> impl Iterator<Item = usize> + use<> {
        let mut best = [(0.0, None::<Edge>); LONGEST_WORD + 1];
        best[0].0 = 1.0;
        for &edge in self.edges.iter().filter(|edge| Some(edge.piece as usize) != banned) {
            let probability = best[edge.start as usize].0 * probabilities[edge.piece as usize];
            if probability > best[edge.end as usize].0 {
                best[edge.end as usize] = (probability, Some(edge));
            }
        }
        std::iter::successors(best[self.len].1, move |edge| best[edge.start as usize].1).map(|edge| edge.piece as usize)
    }
}

/// The substrings of two or more characters that repeat and are not always followed by the same character, with their
/// counts: the inner nodes of the text's suffix tree. Each of `followed` is a word and the character after it.
fn seeds<'a>(followed: &'a Counted) -> Vec<(&'a str, u64)> {
    let cut_short = |text: &'a str| text.char_indices().nth(LONGEST_PIECE + 1).map_or(text, |(at, _)| &text[..at]);
    let mut suffixes: Vec<(&str, u64)> = Vec::new();
    for (word, count) in followed {
        suffixes.extend(word.char_indices().map(|(at, _)| (cut_short(&word[at..]), *count)));
    }
    suffixes.sort_unstable();
    // The last suffix and its prefixes at which the tree branches, with their counts so far and which of the two each is.
    let (mut open, mut found) = (Vec::<(&str, u64, bool)>::new(), Vec::new());
    for (suffix, count) in suffixes.into_iter().chain([("", 0)]) {
        let last = open.last().map_or("", |&(last, ..)| last);
        let shared: usize =
            last.chars().zip(suffix.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum();
        while let Some((prefix, below, branches)) = open.pop_if(|(prefix, ..)| prefix.len() > shared) {
            if branches && below >= 2 && prefix.chars().nth(1).is_some() {
                found.push((prefix, below));
            }
            match open.last_mut() {
                Some((parent, total, _)) if parent.len() >= shared => *total += below,
                _ => open.push((&prefix[..shared], below, true)),
            }
        }
        match open.last_mut() {
            Some((same, total, _)) if *same == suffix => *total += count,
            _ => open.push((suffix, count, false)),
        }
    }
    found
}

fn digamma(x: f64) -> f64 {
    if x < 7.0 {
        digamma(x + 1.0) - 1.0 / x
    } else {
        x.ln() - 0.5 / x - 1.0 / (12.0 * x * x) + 1.0 / (120.0 * x.powi(4))
    }
}

struct Trainer<'a> {
    /// The characters come first, and are never dropped.
    pieces: Vec<&'a str>,
    letters: usize,
    /// Zero for a piece that has been dropped.
    probabilities: Vec<f64>,
    words: Vec<(Lattice, f64)>,
}

impl Trainer<'_> {
    /// The pieces of several characters that are left.
    fn longer(&self) -> Vec<usize> {
        (self.letters..self.pieces.len()).filter(|&piece| self.probabilities[piece] > 0.0).collect()
    }

    /// Keeps the first `most` of `ranked`.
    fn keep(&mut self, ranked: &[usize], most: usize) {
        ranked.iter().skip(most).for_each(|&piece| self.probabilities[piece] = 0.0);
        for (lattice, _) in &mut self.words {
            lattice.edges.retain(|edge| self.probabilities[edge.piece as usize] > 0.0);
        }
    }

    /// One round of EM. Rare pieces are dropped, while more than `least` are left.
    fn fit(&mut self, least: usize) {
        let mut expected = vec![0.0; self.pieces.len()];
        self.words.iter().for_each(|(lattice, count)| lattice.expect(*count, &self.probabilities, &mut expected));
        let mut ranked = self.longer();
        ranked.sort_by(|&a, &b| expected[b].total_cmp(&expected[a]));
        self.keep(&ranked, ranked.partition_point(|&piece| expected[piece] >= RARE).max(least));
        let total: f64 = expected.iter().sum();
        for (probability, count) in self.probabilities.iter_mut().zip(expected).filter(|(old, _)| **old > 0.0) {
            // The variational Bayes update, which favours a sparse model.
            *probability = (digamma(count.max(RARE)).exp() / total).max(LEAST_PROBABILITY);
        }
    }

    /// Keeps the `most` pieces whose loss would lower the likelihood of the text most.
    fn prune(&mut self, most: usize) {
        let mut uses = vec![0.0; self.pieces.len()];
        for (lattice, count) in &self.words {
            lattice.best(&self.probabilities, None).for_each(|piece| uses[piece] += count);
        }
        let (total, mut ranked) = (uses.iter().sum::<f64>(), self.longer());
        let numbers =
            (0..self.letters).chain(ranked.iter().copied()).map(|piece| (self.pieces[piece], piece as u32)).collect();
        let mut losses = vec![f64::NEG_INFINITY; self.pieces.len()];
        for &piece in ranked.iter().filter(|&&piece| uses[piece] > 0.0) {
            // Its uses would go to the pieces of its next best cut.
            let others: Vec<_> =
                Lattice::new(self.pieces[piece], &numbers).best(&self.probabilities, Some(piece)).collect();
            let new_total = total + uses[piece] * (others.len() - 1) as f64;
            let instead: f64 = others.iter().map(|&other| ((uses[other] + uses[piece]) / new_total).ln()).sum();
            losses[piece] = uses[piece] * ((uses[piece] / total).ln() - instead);
        }
        ranked.sort_by(|&a, &b| losses[b].total_cmp(&losses[a]));
        self.keep(&ranked, most);
    }
}

/// The `letters` of `words` and up to `room` longer pieces, with their log probabilities, the likeliest first.
/// `followed` is as for [`seeds`].
pub fn train(
    words: &Counted,
    followed: &Counted,
    letters: &Counted,
    room: usize,
    monitor: &Monitor,
) -> Result<Vec<(String, f32)>> {
    let is_full = |part: &str, _: &str| part.len() >= LONGEST_WORD && part.chars().count() >= LONGEST_WORD;
    let words: Vec<(&str, u64)> =
        words.iter().flat_map(|(word, count)| parts(word, is_full).map(|part| (part, *count))).collect();
    let mut longer = seeds(followed);
    longer.iter_mut().for_each(|(piece, count)| *count *= piece.chars().count() as u64);
    longer.sort_unstable_by_key(|&(piece, cover)| (Reverse(cover), piece));
    longer.truncate(MOST_SEEDS.max(room));
    let (pieces, covers): (Vec<&str>, Vec<u64>) =
        letters.iter().map(|(letter, count)| (letter.as_str(), *count)).chain(longer).unzip();
    let (numbers, total) = (pieces.iter().copied().zip(0..).collect(), covers.iter().sum::<u64>() as f64);
    let mut trainer = Trainer {
        probabilities: covers.iter().map(|&cover| (cover as f64 / total).max(LEAST_PROBABILITY)).collect(),
        words: words.iter().map(|&(word, count)| (Lattice::new(word, &numbers), count as f64)).collect(),
        letters: letters.len(),
        pieces,
    };
    // The last tenth is dropped by probability alone.
    let goal = room + (room + letters.len()) / 10;
    for round in 0.. {
        monitor.progress("pruning pieces", round, None)?;
        (0..2).for_each(|_| trainer.fit(room));
        match trainer.longer().len() {
            left if left > goal => trainer.prune(goal.max(left * 3 / 4)),
            _ => break,
        }
    }
    let by_probability =
        |pieces: &mut [usize]| pieces.sort_by(|&a, &b| trainer.probabilities[b].total_cmp(&trainer.probabilities[a]));
    let mut kept = trainer.longer();
    by_probability(&mut kept);
    kept.truncate(room);
    kept.extend(0..letters.len());
    by_probability(&mut kept);
    Ok(kept.into_iter().map(|piece| (trainer.pieces[piece].into(), trainer.probabilities[piece].ln() as f32)).collect())
}
