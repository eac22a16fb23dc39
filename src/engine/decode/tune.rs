//! Finds the weights that give the fewest word errors, by a pattern search that moves one at a time.

use std::collections::HashMap;

use super::{Decoder, Settings};
use crate::base::{Error, Monitor, Result};
use crate::engine::emissions::Emissions;
use crate::metrics::{Errors, character_errors, word_errors};
use crate::text::Units;

/// Each round's step, as a multiple of a knob's finest.
const STRIDES: [i32; 3] = [4, 2, 1];
/// The most passes over all knobs in one round.
const PASSES: usize = 3;

/// The outcome of [`tune`].
#[derive(Clone, Debug)]
pub struct Tuned {
    /// The best settings that were found.
    pub settings: Settings,
    /// Word errors with the decoder's own settings.
    pub before: Errors,
    /// Word errors with the best.
    pub after: Errors,
}

#[derive(Clone, Copy)]
enum Knob {
    Weight(usize),
    WordBonus,
    UnknownPenalty,
    SpellingWeight,
}

impl Knob {
    /// Turns the setting by `steps`, and says whether it is still in range.
    fn turn(self, settings: &mut Settings, steps: i32) -> bool {
        let (value, step, range) = match self {
            Self::Weight(lm) => (&mut settings.lm_weights[lm], 0.05, 0.0..=100.0),
            Self::WordBonus => (&mut settings.word_bonus, 0.25, -1e3..=1e3),
            Self::UnknownPenalty => (&mut settings.unknown_penalty, 1.0, -1e3..=1e3),
            Self::SpellingWeight => (&mut settings.spelling_weight, 0.1, 0.0..=1e3),
        };
        if steps != 0 {
            *value = ((*value + step * steps as f32) * 1e3).round() / 1e3 + 0.0;
        }
        range.contains(value)
    }
}

/// Word errors, and the character errors that decide between equals.
type Outcome = (Errors, u64);

struct Trials<'a> {
    decoder: &'a Decoder,
    utterances: Vec<&'a [f32]>,
    references: Vec<String>,
    threads: usize,
    monitor: &'a Monitor,
    knobs: Vec<Knob>,
    /// By the number of steps that each knob is turned.
    outcomes: HashMap<Vec<i32>, Outcome>,
}

impl Trials<'_> {
    fn settings(&self, point: &[i32]) -> Option<Settings> {
        let own = self.decoder.settings();
        let mut settings = Settings { lm_weights: own.weights(self.decoder.lms.len()), ..own.clone() };
        self.knobs.iter().zip(point).all(|(knob, &steps)| knob.turn(&mut settings, steps)).then_some(settings)
    }

    /// The errors at `point`, to be minimised; `None` if it is out of range.
    fn run(&mut self, point: &[i32]) -> Result<Option<(u64, u64)>> {
        let Some(settings) = self.settings(point) else { return Ok(None) };
        if !self.outcomes.contains_key(point) {
            let (monitor, stage) = (self.monitor.clone(), format!("trial {}", self.outcomes.len() + 1));
            let monitor = self.monitor.clone().with_progress(move |progress| {
                // Cancellation is seen by the decoder's own next check.
                let _ = monitor.progress(&stage, progress.done, progress.total);
            });
            let decoder = self.decoder.with_settings(&Settings { n_best: 1, ..settings })?;
            let results = decoder.decode_batch(&self.utterances, decoder.alphabet.len(), self.threads, &monitor)?;
            let mut outcome = Outcome::default();
            for (hypotheses, reference) in results.iter().zip(&self.references) {
                let text = hypotheses[0].text.to_lowercase();
                outcome.0 += word_errors(reference, &text);
                outcome.1 += character_errors(reference, &text).total();
            }
            self.outcomes.insert(point.to_vec(), outcome);
        }
        let (words, characters) = &self.outcomes[point];
        Ok(Some((words.total(), *characters)))
    }

    /// Moves `point` along one knob for as long as that helps, and says whether it did.
    fn descend(&mut self, point: &mut Vec<i32>, knob: usize, stride: i32) -> Result<bool> {
        let start = point[knob];
        for stride in [stride, -stride] {
            loop {
                let mut next = point.clone();
                next[knob] += stride;
                match (self.run(&next)?, self.run(point)?) {
                    (Some(there), Some(here)) if there < here => *point = next,
                    _ => break,
                }
            }
        }
        Ok(point[knob] != start)
    }
}

/// Tunes the language models' weights, the word bonus and the costs of unknown words on `examples`, each
/// of which is an utterance and its right text. Letter case is ignored. The search's width is left alone.
pub fn tune(decoder: &Decoder, examples: &[(&Emissions, &str)], threads: usize, monitor: &Monitor) -> Result<Tuned> {
    if decoder.lms.is_empty() {
        return Err(Error::invalid("there is nothing to tune without a language model"));
    }
    if examples.iter().all(|(_, reference)| reference.trim().is_empty()) {
        return Err(Error::bad_input("the references have no words to tune on"));
    }
    for (index, (emissions, _)) in examples.iter().enumerate().filter(|(_, (emissions, _))| emissions.frames > 0) {
        decoder.alphabet.check_columns(emissions.columns, format_args!("utterance {index}"))?;
    }
    let mut knobs: Vec<Knob> = (0..decoder.lms.len()).map(Knob::Weight).chain([Knob::WordBonus]).collect();
    if decoder.lms.iter().any(|fitted| fitted.word_bridge().is_some()) {
        knobs.extend([Knob::UnknownPenalty, Knob::SpellingWeight]);
    } else if decoder.lexicon.is_some() && decoder.lms.iter().any(|f| f.lm.info().tokenizer.units() == Units::Words) {
        knobs.push(Knob::UnknownPenalty);
    }
    let origin = vec![0; knobs.len()];
    let mut trials = Trials {
        decoder,
        utterances: examples.iter().map(|(emissions, _)| &emissions.values[..]).collect(),
        references: examples.iter().map(|(_, reference)| reference.to_lowercase()).collect(),
        threads,
        monitor,
        knobs,
        outcomes: HashMap::new(),
    };
    let mut point = origin.clone();
    trials.run(&point)?;
    for stride in STRIDES {
        for _ in 0..PASSES {
            let mut moved = false;
            for knob in 0..point.len() {
                moved |= trials.descend(&mut point, knob, stride)?;
            }
            if !moved {
                break;
            }
        }
    }
    let settings = trials.settings(&point).expect("the search stays in range");
    Ok(Tuned { settings, before: trials.outcomes[&origin].0, after: trials.outcomes[&point].0 })
}
