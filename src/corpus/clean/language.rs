//! Tells foreign lines by their spelling, given a sample of the language.
//!
//! A model of letters in context predicts its own language far better than the letters' bare frequencies do, and
//! another language worse. That gain is compared with the one on held-out lines of the sample.

use std::rc::Rc;

use foldhash::HashMap;

use crate::base::{Error, Result};
use crate::text::{Lines, terms};

/// The letters that one is predicted from.
const CONTEXT: usize = 3;
/// A word is foreign below this share of the usual gain.
const LEAST_GAIN: f64 = 0.45;
/// A word counts for or against its line by no more than this, in nats, so that one name or loan word cannot sink it.
const MOST_EVIDENCE: f64 = 3.0;
/// A line needs this much evidence against it: more than one word can give.
const FOREIGN: f64 = 3.5;
/// The least and the most words that are taken from a sample.
const SAMPLE: (usize, usize) = (200, 300_000);

/// The words of `line` between spaces, less numbers and, unless all are so, those with a capital: they may be names.
fn words(line: &str) -> Vec<Vec<char>> {
    let has_small = line.split(' ').any(|word| word.starts_with(char::is_lowercase));
    let mut words = Vec::new();
    for (at, word) in line.split(' ').enumerate() {
        if !(word.contains(char::is_numeric) || (at > 0 && has_small && word.contains(char::is_uppercase))) {
            terms(word, |term| words.push(format!(" {} ", String::from_utf8_lossy(term)).chars().collect()));
        }
    }
    words
}

/// Up to four characters, packed.
fn key(letters: &[char]) -> u128 {
    letters.iter().fold(0, |key, &letter| key << 32 | u128::from(letter))
}

/// A Witten-Bell model of the letters within words.
#[derive(Default)]
struct Letters {
    counts: HashMap<u128, u32>,
    /// For each context, the letters that have followed it, and the distinct ones.
    contexts: HashMap<u128, (u32, u32)>,
}

impl Letters {
    fn add(&mut self, word: &[char]) {
        for (at, start) in
            (1..word.len()).flat_map(|at| (at.saturating_sub(CONTEXT)..=at).map(move |start| (at, start)))
        {
            let (count, context) = (
                self.counts.entry(key(&word[start..=at])).or_default(),
                self.contexts.entry(key(&word[start..at])).or_default(),
            );
            *context = (context.0 + 1, context.1 + u32::from(*count == 0));
            *count += 1;
        }
    }

    /// The log-probability of `word`, and the same by bare frequencies. A letter that was never seen is as unlikely
    /// under both, so the second is given a floor.
    fn scores(&self, word: &[char]) -> (f64, f64) {
        let mut sums = (0.0, 0.0);
        for at in 1..word.len() {
            let mut probability = 1e-3;
            for start in (at.saturating_sub(CONTEXT)..=at).rev() {
                let Some(&(total, distinct)) = self.contexts.get(&key(&word[start..at])) else { break };
                let count = self.counts.get(&key(&word[start..=at])).copied().unwrap_or(0);
                probability = (f64::from(count) + f64::from(distinct) * probability) / f64::from(total + distinct);
                sums.1 += if start == at { probability.max(1e-4).ln() } else { 0.0 };
            }
            sums.0 += probability.ln();
        }
        sums
    }

    /// The model of `sample`, and its mean gain for each letter of a held-out tenth.
    fn learn(mut sample: Lines) -> Result<(Self, f64)> {
        let mut all = Vec::new();
        while let Some(line) = sample.next_text()?.filter(|_| all.len() < SAMPLE.1) {
            all.extend(words(line));
        }
        if all.len() < SAMPLE.0 {
            let message = format!("a sample of a language needs {} words, but this has {}", SAMPLE.0, all.len());
            return Err(Error::bad_input(message).at(sample.name()));
        }
        let (mut model, (first, held_out)) = (Self::default(), all.split_at(all.len() * 9 / 10));
        first.iter().for_each(|word| model.add(word));
        let gain: f64 = held_out.iter().map(|word| model.scores(word)).map(|(own, bare)| own - bare).sum();
        held_out.iter().for_each(|word| model.add(word));
        Ok((model, gain / held_out.iter().map(|word| word.len() - 1).sum::<usize>() as f64))
    }
}

pub struct Language {
    own: Letters,
    usual_gain: f64,
    others: Rc<[Letters]>,
}

impl Language {
    /// One for each of `samples`, to be told from those of `foreign` too.
    pub fn learn(samples: Vec<Lines>, foreign: Vec<Lines>) -> Result<Vec<Self>> {
        let others: Rc<[Letters]> =
            foreign.into_iter().map(|sample| Ok(Letters::learn(sample)?.0)).collect::<Result<_>>()?;
        let language = |(own, usual_gain)| Self { own, usual_gain, others: Rc::clone(&others) };
        samples.into_iter().map(|sample| Letters::learn(sample).map(language)).collect()
    }

    pub fn is_foreign(&self, line: &str) -> bool {
        let mut against = vec![0.0; 1 + self.others.len()];
        for word in words(line) {
            let (own, bare) = self.own.scores(&word);
            let expected = bare + LEAST_GAIN * self.usual_gain * (word.len() - 1) as f64;
            let rivals = [expected].into_iter().chain(self.others.iter().map(|other| other.scores(&word).0));
            against
                .iter_mut()
                .zip(rivals)
                .for_each(|(sum, rival)| *sum += (rival - own).clamp(-MOST_EVIDENCE, MOST_EVIDENCE));
        }
        against.into_iter().any(|evidence| evidence > FOREIGN)
    }
}
