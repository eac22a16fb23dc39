//! Finds the weights with the lowest WER, or the highest BLEU, by a pattern search that moves one at a time.

use super::utterance::{Choices, Utterance};
use super::{Files, Rescorer, Settings};
use crate::base::{Error, Monitor, Result};
use crate::metrics::{Bleu, Errors, Transcripts, word_errors};
use crate::search::lattice::{Path, Weights};
use crate::text::Lines;

/// Each round's step, as a multiple of the finest.
const STRIDES: [f64; 4] = [8.0, 4.0, 2.0, 1.0];
/// The most passes over all weights in one round.
const PASSES: usize = 10;

/// The outcome of [`Rescorer::tune`].
#[derive(Clone, Debug)]
pub struct Tuned {
    /// The best settings that were found.
    pub settings: Settings,
    /// "WER", or "BLEU" for translations.
    pub metric: &'static str,
    /// That of the first pass's own scores, in percent.
    pub before: f64,
    /// That with the best settings.
    pub after: f64,
}

/// The right text of each utterance: by its id, or for translations by its number among the lines, from 0.
fn references(mut lines: Lines, utterances: &[Utterance], monitor: &Monitor) -> Result<Vec<String>> {
    let (name, mut ids) = (lines.name().to_owned(), std::collections::HashSet::new());
    if let Some(Utterance { id, .. }) = utterances.iter().find(|utterance| !ids.insert(&utterance.id)) {
        return Err(Error::bad_input(format!("two utterances have the id {id:?}, so their references are not known")));
    }
    let missing = |id: &str, form| Error::bad_input(format!("there is no reference for {id:?}; {form}")).at(&name);
    if !utterances[0].is_translation() {
        let all = Transcripts::read(lines)?;
        let find = |id| all.get(id).map(str::to_lowercase).ok_or_else(|| missing(id, "each line must be `ID TEXT`"));
        return utterances.iter().map(|utterance| find(&utterance.id)).collect();
    }
    let all = std::iter::from_fn(|| lines.next_text().map(|line| line.map(String::from)).transpose());
    let all = all.collect::<Result<Vec<_>>>()?;
    if all.iter().skip(utterances.len()).any(|line| !line.trim().is_empty()) {
        monitor.warn(format_args!("{name} has {} lines, and the lists have {} sentences", all.len(), utterances.len()));
    }
    let find = |id: &str| {
        let line = id.parse().ok().and_then(|number: usize| all.get(number));
        line.cloned().ok_or_else(|| missing(id, "the first line is that of sentence 0"))
    };
    utterances.iter().map(|utterance| find(&utterance.id)).collect()
}

/// Those of `from` that are `steps` away in one weight, each way. `scale` is the first pass's language weight.
fn neighbours(from: Weights, steps: f64, scale: f64, has_lm: bool) -> Vec<Weights> {
    let moved = |value: f64, step: f64| ((value + step) * 1e4).round() / 1e4 + 0.0;
    let mut all = Vec::new();
    for steps in [steps, -steps] {
        all.push(Weights { lm_weight: moved(from.lm_weight, steps * scale / 20.0).clamp(0.0, 1e4), ..from });
        all.push(Weights { word_bonus: moved(from.word_bonus, steps * scale / 4.0).clamp(-1e4, 1e4), ..from });
        if has_lm {
            all.push(Weights { lm_share: moved(from.lm_share, steps * 0.05).clamp(0.0, 1.0), ..from });
            all.push(Weights { unknown_penalty: moved(from.unknown_penalty, steps).clamp(-1e3, 1e3), ..from });
        }
    }
    all
}

impl Rescorer {
    /// Starts from the present settings. `references` has `ID TEXT` lines or, for a Moses list, a line for each source.
    pub fn tune(&self, files: Files, references: Lines, monitor: &Monitor) -> Result<Tuned> {
        let utterances = files.read(monitor)?.collect::<Result<Vec<_>>>()?;
        let first = utterances.first().ok_or_else(|| Error::bad_input("there is nothing to tune on"))?;
        let (is_translation, references, threads) =
            (first.is_translation(), self::references(references, &utterances, monitor)?, self.pool()?);
        let score_all = |weights: &Weights| -> Result<Vec<Choices>> {
            let score = |(index, utterance): (usize, &Utterance)| {
                monitor.progress("rescoring", index as u64, Some(utterances.len() as u64))?;
                self.score(utterance, weights, monitor).map_err(|error| error.at(&utterance.id))
            };
            threads.map(utterances.iter().enumerate().collect(), score).into_iter().collect()
        };
        // Lower is better.
        let loss = |all: &[&Choices], weights: &Weights| {
            let texts = threads.map(all.iter().zip(&utterances).collect(), |(choices, utterance)| {
                utterance.words.text(&choices.best(weights))
            });
            let pairs = references.iter().zip(&texts);
            match is_translation {
                true => -pairs.map(|(reference, text)| Bleu::of(reference, text)).sum::<Bleu>().score(),
                false => pairs
                    .map(|(reference, text)| word_errors(reference, &text.to_lowercase()))
                    .sum::<Errors>()
                    .percent(),
            }
        };
        let mut weights = self.weights(first);
        let unscored = Vec::from_iter(utterances.iter().map(|utterance| &utterance.choices));
        let before = loss(&unscored, &Settings::default().weights(&first.defaults, 0.0));
        let scored = score_all(&weights)?;
        let scored = Vec::from_iter(&scored);
        let (mut least, scale) = (loss(&scored, &weights), first.defaults.lm_weight.max(0.01));
        for stride in STRIDES {
            for _ in 0..PASSES {
                monitor.check()?;
                let trials = neighbours(weights, stride, scale, self.lm.is_some());
                let best =
                    trials.into_iter().map(|trial| (loss(&scored, &trial), trial)).min_by(|a, b| a.0.total_cmp(&b.0));
                let Some(better) = best.filter(|(loss, _)| *loss < least) else { break };
                (least, weights) = better;
            }
        }
        // Pruning depends on the weights.
        if self.is_pruned() && matches!(first.choices, Choices::Lattice(_)) {
            least = loss(&Vec::from_iter(&score_all(&weights)?), &weights);
        }
        let Weights { lm_weight, lm_share, word_bonus, unknown_penalty } = weights;
        let settings = Settings {
            lm_weight: Some(lm_weight),
            lm_share: self.lm.as_ref().map(|_| lm_share),
            word_bonus: Some(word_bonus),
            unknown_penalty: self.lm.as_ref().map(|_| unknown_penalty),
            with_old_lm: self.lm.as_ref().map(|_| self.old_lm.is_some()),
            ..self.settings
        };
        let metric = if is_translation { "BLEU" } else { "WER" };
        Ok(Tuned { settings, metric, before: before.abs(), after: least.abs() })
    }
}

impl Choices {
    /// The best sentence, or an empty one if there is none.
    fn best(&self, weights: &Weights) -> Path {
        let total = |path: &Path| weights.total(&path.scores);
        match self {
            Self::List(paths) => paths.iter().min_by(|a, b| total(b).total_cmp(&total(a))).cloned(),
            Self::Lattice(lattice) => lattice.best(1, weights).pop(),
        }
        .unwrap_or_default()
    }
}
