//! ROUGE-1, -2, -L and -Lsum: those of rouge-score without stemming on English, and with the words of any script.

use std::iter::Sum;
use std::ops::Add;

use foldhash::HashMap;
use unicode_normalization::char::is_combining_mark;

use super::normalise::folded;
use super::overlap::Overlap;
use crate::base::{Error, Result};
use crate::text::{is_letter, is_unspaced};

/// Precision, recall and their harmonic mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Agreement {
    /// The share of the hypothesis that the reference has.
    pub precision: f64,
    /// The share of the reference that the hypothesis has.
    pub recall: f64,
    /// The F-measure.
    pub f: f64,
}

impl From<Overlap> for Agreement {
    fn from(Overlap { reference, hypothesis, shared }: Overlap) -> Self {
        let share = |whole: u64| shared as f64 / whole.max(1) as f64;
        Self { precision: share(hypothesis), recall: share(reference), f: 2.0 * share(reference + hypothesis) }
    }
}

/// The scores of one text, or their sums over many.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rouge {
    sums: [Agreement; 4],
    texts: u64,
}

/// The runs of letters and digits in `text`, without letter case. In a script with no spaces, each letter is a word.
fn words(text: &str) -> Vec<String> {
    let letters = folded(text);
    let joins = |&a: &char, &b: &char| {
        is_letter(a) && is_letter(b) && (is_combining_mark(b) || !(is_unspaced(a) || is_unspaced(b)))
    };
    letters.chunk_by(joins).filter(|run| is_letter(run[0])).map(|run| run.iter().collect()).collect()
}

/// The places in `reference` of a longest common subsequence. Among several, it is the one that rouge-score takes.
fn common(reference: &[u32], hypothesis: &[u32]) -> Vec<usize> {
    let width = hypothesis.len();
    // One bit for each cell: whether the way back from it passes over a word of the hypothesis.
    let (mut row, mut skips) = (vec![0_u32; width + 1], vec![0_u64; (reference.len() * width).div_ceil(64)]);
    for (down, word) in reference.iter().enumerate() {
        let mut diagonal = 0;
        for (across, other) in hypothesis.iter().enumerate() {
            let (left, above, cell) = (row[across], row[across + 1], down * width + across);
            skips[cell / 64] |= u64::from(left > above) << (cell % 64);
            (row[across + 1], diagonal) = (if word == other { diagonal + 1 } else { left.max(above) }, above);
        }
    }
    let (mut down, mut across, mut places) = (reference.len(), width, Vec::new());
    while down > 0 && across > 0 {
        let cell = (down - 1) * width + across - 1;
        if reference[down - 1] == hypothesis[across - 1] {
            (down, across) = (down - 1, across - 1);
            places.push(down);
        } else if skips[cell / 64] >> (cell % 64) & 1 == 1 {
            across -= 1;
        } else {
            down -= 1;
        }
    }
    places
}

impl Rouge {
    /// The names of the four measures.
    pub const NAMES: [&str; 4] = ["rouge1", "rouge2", "rougeL", "rougeLsum"];
    /// The most words in a text, as comparing two takes the product of their lengths.
    pub const MOST_WORDS: usize = 20_000;

    /// Compares two texts, each given as its sentences. Only ROUGE-Lsum heeds where those end.
    pub fn of(reference: &[&str], hypothesis: &[&str]) -> Result<Self> {
        let mut numbers = HashMap::default();
        let mut number = |word| {
            let next = numbers.len() as u32;
            *numbers.entry(word).or_insert(next)
        };
        let sentences = [reference, hypothesis].map(|text| {
            let numbered = text.iter().map(|sentence| words(sentence).into_iter().map(&mut number).collect());
            numbered.filter(|words: &Vec<u32>| !words.is_empty()).collect::<Vec<_>>()
        });
        let [reference, hypothesis] = sentences.each_ref().map(|sentences| sentences.concat());
        if reference.len().max(hypothesis.len()) > Self::MOST_WORDS {
            return Err(Error::bad_input(format!("ROUGE takes texts of up to {} words", Self::MOST_WORDS)));
        }
        let [unigrams, bigrams] = Overlap::orders(&reference, &hypothesis);
        // The words of each sentence of the reference that are in its subsequence with any of the hypothesis.
        let united = sentences[0].iter().flat_map(|sentence| {
            let mut is_common = vec![false; sentence.len()];
            sentences[1].iter().flat_map(|other| common(sentence, other)).for_each(|place| is_common[place] = true);
            sentence.iter().zip(is_common).filter(|word| word.1).map(|word| *word.0)
        });
        let [Overlap { shared, .. }] = Overlap::orders(&united.collect::<Vec<_>>(), &hypothesis);
        let longest = Overlap { shared: common(&reference, &hypothesis).len() as u64, ..unigrams };
        Ok(Self { sums: [unigrams, bigrams, longest, Overlap { shared, ..unigrams }].map(Into::into), texts: 1 })
    }

    /// For each of [`Self::NAMES`], the means over the texts, in percent.
    pub fn means(&self) -> [Agreement; 4] {
        let mean = |sum: f64| 100.0 * sum / self.texts.max(1) as f64;
        self.sums.map(|sum| Agreement { precision: mean(sum.precision), recall: mean(sum.recall), f: mean(sum.f) })
    }
}

impl Add for Rouge {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        for (sum, more) in self.sums.iter_mut().zip(other.sums) {
            *sum = Agreement {
                precision: sum.precision + more.precision,
                recall: sum.recall + more.recall,
                f: sum.f + more.f,
            };
        }
        Self { texts: self.texts + other.texts, ..self }
    }
}

impl Sum for Rouge {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}
