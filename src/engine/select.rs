//! Selects text by cross-entropy difference, after Moore and Lewis: how much better a model of the target predicts a
//! sentence than a model of the text that it comes from.

use std::io::Cursor;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::score::SentenceScorer;
use crate::base::{Error, Input, Monitor, Result};
use crate::corpus::{Amount, Held};
use crate::lm::{Model, ScorerOptions};
use crate::ngram::{EstimateOptions, estimate};
use crate::text::{Lines, Segmenter, terms};

/// The order of the character models that are estimated from text.
const ORDER: usize = 5;
/// The sentences that are scored at once.
const BATCH: usize = 2048;

/// What sentences should be like.
pub enum Target {
    /// This text. Character models are estimated from it, and from as much of the candidates, without letter case or
    /// punctuation. They serve for another language as well as for another topic.
    Text(Vec<Lines>),
    /// The first of these models rather than the second. They score sentences as they stand.
    Models([Arc<dyn Model>; 2]),
}

/// Which sentences to keep.
#[derive(Clone, Copy, Debug)]
pub enum Cut {
    /// Those whose difference is below this.
    Below(f32),
    /// So many with the lowest.
    Best(Amount),
}

impl Cut {
    /// Whether each sentence stays, given their [`differences`].
    pub fn apply(self, differences: &[f32]) -> Vec<bool> {
        let mut ranked: Vec<usize> = (0..differences.len()).filter(|&at| differences[at] < f32::INFINITY).collect();
        match self {
            Self::Below(threshold) => ranked.retain(|&at| differences[at] < threshold),
            Self::Best(amount) => {
                ranked.sort_by(|&a, &b| differences[a].total_cmp(&differences[b]));
                ranked.truncate(amount.of(ranked.len()));
            }
        }
        let mut stays = vec![false; differences.len()];
        ranked.into_iter().for_each(|at| stays[at] = true);
        stays
    }
}

fn folded(line: &str) -> String {
    let mut text = Vec::new();
    terms(line, |term| text.extend(b" ".iter().chain(term)));
    String::from_utf8_lossy(text.trim_ascii()).into_owned()
}

/// The half of the candidates that `sentence` and its copies are in.
fn half(sentence: &str) -> usize {
    (xxh3_64(sentence.as_bytes()) >> 63) as usize
}

fn characters_of(text: String, name: &str, threads: usize) -> Result<Arc<dyn Model>> {
    let options =
        EstimateOptions { order: ORDER, segmenter: Some(Segmenter::characters()), threads, ..Default::default() };
    // The line end keeps text from being taken for the signature of a compressed file.
    let lines = Input::new(name, Cursor::new(format!("\n{text}"))).map(Lines::new);
    Ok(Arc::new(estimate([lines], &options, &Monitor::default())?))
}

/// A model of `texts`, and one of about as much from each half of the candidates. A sentence is scored by the other
/// half's, since a model that has seen it would favour it.
fn estimate_all(
    texts: Vec<Lines>,
    candidates: &mut Held,
    threads: usize,
    monitor: &Monitor,
) -> Result<Vec<Arc<dyn Model>>> {
    let (mut target, mut size, mut samples) = (String::new(), 0, [String::new(), String::new()]);
    for mut lines in texts {
        while let Some(line) = lines.next_text()? {
            target.extend([&folded(line), "\n"]);
        }
    }
    candidates.each("measuring", monitor, |row| {
        size += row[0].len();
        Ok(())
    })?;
    let (share, mut random) = (2.0 * target.len() as f64 / size as f64, fastrand::Rng::with_seed(1));
    candidates.each("sampling", monitor, |row| {
        let sentence = folded(&row[0]);
        let sample = &mut samples[half(&sentence)];
        if !sentence.is_empty() && (sample.is_empty() || random.f64() < share) {
            sample.extend([&sentence, "\n"]);
        }
        Ok(())
    })?;
    if samples.iter().any(String::is_empty) {
        return Err(Error::bad_input("there are too few sentences to select from; give a model of general text"));
    }
    let [first, second] = samples;
    let texts = [(target, "the target's text"), (second, "the candidates"), (first, "the candidates")];
    texts.into_iter().map(|(text, name)| characters_of(text, name, threads)).collect()
}

/// The bits for each character of each of `sentences`, their ends included.
fn entropies(scorer: &mut SentenceScorer, sentences: &[&str]) -> Result<Vec<f32>> {
    let (info, mut tokens) = (scorer.info(), vec![Vec::new(); sentences.len()]);
    sentences.iter().zip(&mut tokens).try_for_each(|(sentence, tokens)| info.tokenizer.encode(sentence, tokens))?;
    let scores = scorer.score(&tokens.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
    let bits = |(scores, sentence): (Vec<f32>, &&str)| {
        let total: f64 = scores.into_iter().map(f64::from).sum();
        (-total * std::f64::consts::LOG2_E / (sentence.chars().count() + 1) as f64) as f32
    };
    Ok(scores.into_iter().zip(sentences).map(bits).collect())
}

/// For the first line of each of `candidates`, its bits per character under the target's model less those under the
/// general one. Below zero, it is more like the target. A line with no words gets infinity.
pub fn differences(candidates: &mut Held, target: Target, threads: usize, monitor: &Monitor) -> Result<Vec<f32>> {
    let (models, folds) = match target {
        Target::Text(texts) => (estimate_all(texts, candidates, threads, monitor)?, true),
        Target::Models(models) => (models.into(), false),
    };
    let scorer = |model| SentenceScorer::new(model, &ScorerOptions { threads });
    let (mut scorers, mut all) = (models.iter().map(scorer).collect::<Result<Vec<_>>>()?, Vec::new());
    let mut score = |batch: Vec<String>| -> Result<()> {
        let mut differences = vec![f32::INFINITY; batch.len()];
        for general in 1..scorers.len() {
            let is_due =
                |&at: &usize| batch[at].contains(char::is_alphanumeric) && (!folds || half(&batch[at]) == general - 1);
            let (due, sentences): (Vec<usize>, Vec<&str>) =
                (0..batch.len()).filter(is_due).map(|at| (at, &*batch[at])).unzip();
            let (own, other) = (entropies(&mut scorers[0], &sentences)?, entropies(&mut scorers[general], &sentences)?);
            let finite = due.into_iter().zip(own.into_iter().zip(other)).filter(|(_, (own, _))| own.is_finite());
            finite.for_each(|(at, (own, other))| differences[at] = own - other);
        }
        all.extend(differences);
        Ok(())
    };
    let mut batch = Vec::new();
    candidates.each("scoring", monitor, |mut row| {
        batch.push(if folds { folded(&row[0]) } else { row.swap_remove(0) });
        if batch.len() == BATCH { score(std::mem::take(&mut batch)) } else { Ok(()) }
    })?;
    score(batch).map(|()| all)
}
