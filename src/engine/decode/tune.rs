//! Finds the weights that give the fewest word errors, by a pattern search that moves one at a time.

use std::collections::HashMap;

use super::lists::Lists;
use super::{Decoder, Fitted, Settings, is_network};
use crate::base::{Error, Monitor, Result};
use crate::engine::emissions::Emissions;
use crate::metrics::{Errors, character_errors, word_errors};

/// Each round's step, as a multiple of a knob's finest.
const STRIDES: [i32; 3] = [4, 2, 1];
/// The most passes over all knobs in one round.
const PASSES: usize = 3;
/// The most searches with a network, after the first.
const SEARCHES: usize = 3;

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

fn rank((words, characters): &Outcome) -> (u64, u64) {
    (words.total(), *characters)
}

struct Trials<'a> {
    decoder: &'a Decoder,
    utterances: Vec<&'a [f32]>,
    references: Vec<String>,
    threads: usize,
    monitor: &'a Monitor,
    knobs: Vec<Knob>,
    lists: Option<Lists>,
    searches: usize,
    /// By the number of steps that each knob is turned.
    outcomes: HashMap<Vec<i32>, Outcome>,
}

impl Trials<'_> {
    fn settings(&self, point: &[i32]) -> Option<Settings> {
        let own = self.decoder.settings();
        let mut settings = Settings { lm_weights: own.weights(self.decoder.lms().len()), ..own.clone() };
        self.knobs.iter().zip(point).all(|(knob, &steps)| knob.turn(&mut settings, steps)).then_some(settings)
    }

    fn count_errors(&self, texts: &[String]) -> Outcome {
        let mut outcome = Outcome::default();
        for (text, reference) in texts.iter().map(|text| text.to_lowercase()).zip(&self.references) {
            outcome.0 += word_errors(reference, &text);
            outcome.1 += character_errors(reference, &text).total();
        }
        outcome
    }

    /// The errors of a search under `settings`. What it finds joins the lists, if there are any.
    fn search(&mut self, settings: &Settings) -> Result<Outcome> {
        self.searches += 1;
        let decoder = self.decoder.with_settings(&Settings { n_best: 1, ..settings.clone() })?;
        let (monitor, stage) = (self.monitor.clone(), format!("trial {}", self.searches));
        let monitor = self.monitor.clone().with_progress(move |progress| {
            // Cancellation is seen by the decoder's own next check.
            let _ = monitor.progress(&stage, progress.done, progress.total);
        });
        let found = decoder.decode_batch(&self.utterances, decoder.alphabet.len(), self.threads, &monitor)?;
        let texts: Vec<String> = found.iter().map(|hypotheses| hypotheses[0].text.clone()).collect();
        if let Some(lists) = &mut self.lists {
            lists.merge(&decoder, found)?;
            self.outcomes.clear();
        }
        Ok(self.count_errors(&texts))
    }

    /// The errors under `settings`: of the lists' choices if there are lists, or else of a search.
    fn judge(&mut self, settings: &Settings) -> Result<Outcome> {
        let Some(lists) = &mut self.lists else { return self.search(settings) };
        let texts = lists.choose(&self.decoder.with_settings(settings)?, self.threads, self.monitor)?;
        Ok(self.count_errors(&texts))
    }

    /// The errors at `point`, to be minimised; `None` if it is out of range.
    fn run(&mut self, point: &[i32]) -> Result<Option<(u64, u64)>> {
        let Some(settings) = self.settings(point) else { return Ok(None) };
        if !self.outcomes.contains_key(point) {
            let outcome = self.judge(&settings)?;
            self.outcomes.insert(point.to_vec(), outcome);
        }
        Ok(Some(rank(&self.outcomes[point])))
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

    /// The best point that the pattern search reaches from `point`.
    fn optimise(&mut self, mut point: Vec<i32>) -> Result<Vec<i32>> {
        self.run(&point)?;
        for stride in STRIDES {
            for _ in 0..PASSES {
                let mut moved = false;
                for knob in 0..point.len() {
                    moved |= self.descend(&mut point, knob, stride)?;
                }
                if !moved {
                    break;
                }
            }
        }
        Ok(point)
    }

    /// The settings at a point that was tried, or lies between two that were.
    fn settings_within(&self, point: &[i32]) -> Settings {
        self.settings(point).expect("the search stays in range")
    }

    /// Lets the lists propose points and the search judge them, and returns the search's best. The lists know
    /// nothing of pruning, so if they insist on a point that lost, the one halfway to it is searched.
    fn alternate(&mut self, origin: Vec<i32>) -> Result<Tuned> {
        let before = self.search(&self.settings_within(&origin))?;
        let mut searched = vec![origin.clone()];
        let (mut best, mut after) = (origin, before);
        for _ in 0..SEARCHES {
            let mut point = self.optimise(best.clone())?;
            while point != best && searched.contains(&point) {
                point.iter_mut().zip(&best).for_each(|(steps, best)| *steps = best + (*steps - best) / 2);
            }
            if point == best {
                break;
            }
            let outcome = self.search(&self.settings_within(&point))?;
            searched.push(point.clone());
            if rank(&outcome) < rank(&after) {
                (best, after) = (point, outcome);
            }
        }
        Ok(Tuned { settings: self.settings_within(&best), before: before.0, after: after.0 })
    }
}

/// Tunes the language models' weights, the word bonus and the costs of unknown words on `examples`, each
/// of which is an utterance and its right text. Letter case is ignored. The search's width is left alone.
/// With a network among the models, the trials choose from n-best lists, which a few searches check and add to.
pub fn tune(decoder: &Decoder, examples: &[(&Emissions, &str)], threads: usize, monitor: &Monitor) -> Result<Tuned> {
    if decoder.lms().is_empty() {
        return Err(Error::invalid("there is nothing to tune without a language model"));
    }
    if examples.iter().all(|(_, reference)| reference.trim().is_empty()) {
        return Err(Error::bad_input("the references have no words to tune on"));
    }
    for (index, (emissions, _)) in examples.iter().enumerate().filter(|(_, (emissions, _))| emissions.frames > 0) {
        decoder.alphabet.check_columns(emissions.columns, format_args!("utterance {index}"))?;
    }
    let mut knobs: Vec<Knob> = (0..decoder.lms().len()).map(Knob::Weight).chain([Knob::WordBonus]).collect();
    if decoder.lms().iter().any(|fitted| fitted.word_bridge().is_some()) {
        knobs.extend([Knob::UnknownPenalty, Knob::SpellingWeight]);
    } else if decoder.lexicon.is_some() && decoder.lms().iter().any(Fitted::is_over_words) {
        knobs.push(Knob::UnknownPenalty);
    }
    let origin = vec![0; knobs.len()];
    let utterances: Vec<&[f32]> = examples.iter().map(|(emissions, _)| &emissions.values[..]).collect();
    let has_network = decoder.lms().iter().any(is_network);
    let mut trials = Trials {
        lists: has_network.then(|| Lists::new(decoder, &utterances, threads, monitor)).transpose()?,
        decoder,
        utterances,
        references: examples.iter().map(|(_, reference)| reference.to_lowercase()).collect(),
        threads,
        monitor,
        knobs,
        searches: 0,
        outcomes: HashMap::new(),
    };
    if has_network {
        return trials.alternate(origin);
    }
    let best = trials.optimise(origin.clone())?;
    let [before, after] = [&origin, &best].map(|point| trials.outcomes[point].0);
    Ok(Tuned { settings: trials.settings_within(&best), before, after })
}
