//! Finds the weights that give the fewest errors with Whisper.
//!
//! Encodings are too large to keep for a whole set, so a round takes each batch of windows through all
//! its trials, which share the encoder's work and most of the decoder's. The first round is a coarse grid,
//! and the later ones try the neighbours of the best point.

use std::path::Path;
use std::sync::Arc;

use super::fusion::Fusion;
use super::{SAMPLING_RATE, Whisper};
use crate::audio::Recording;
use crate::base::{Monitor, Result};
use crate::engine::transcribe::{Event, Settings, Tuned, text_of};
use crate::lm::Model;
use crate::metrics::{Errors, character_errors, normalise, word_errors};
use crate::neural::Network;

/// The first round multiplies the default weights by each of these, and adds each of those to the bonus.
const SCALES: [f32; 3] = [0.5, 1.0, 2.0];
const BONUSES: [f32; 2] = [-1.5, 1.5];
const ROUNDS: usize = 2;
/// The decoder's states that are kept for other trials, and the windows that they are shared among.
const SHARED_STATES: usize = 4096;
const BATCH_SIZE: usize = 4;

#[derive(Clone, Copy, Default)]
struct Outcome {
    words: Errors,
    characters: u64,
}

impl Outcome {
    /// Character errors are many more than word errors, and so less a matter of luck.
    fn cost(&self) -> u64 {
        5 * self.words.total() + self.characters
    }
}

struct Tuner<'a> {
    whisper: Whisper,
    fusion: Fusion,
    given: &'a Settings,
    examples: &'a [(&'a Path, &'a str)],
    monitor: &'a Monitor,
}

fn rounded(value: f32) -> f32 {
    (value * 1e3).round() / 1e3
}

impl Tuner<'_> {
    /// The errors under each of `trials`.
    fn round(&mut self, number: usize, trials: &[Settings]) -> Result<Vec<Outcome>> {
        let mut passes =
            trials.iter().map(|settings| self.fusion.with_settings(settings)).collect::<Result<Vec<_>>>()?;
        let Self { examples, monitor, .. } = *self;
        let (quiet, stage) = (monitor.clone().with_progress(|_| {}), format!("round {number}"));
        let mut recordings = examples.iter().map(|(path, _)| Recording::open(path, SAMPLING_RATE));
        let (mut outcomes, mut words) = (vec![Outcome::default(); trials.len()], vec![Vec::new(); trials.len()]);
        self.whisper.run(&mut recordings, &mut passes, &quiet, &mut |trial, example, event| {
            match event {
                Event::Segment(segment) => words[trial].extend(segment.words),
                Event::Failed(error) => return Err(error),
                Event::Done(_) => {
                    let [reference, text] = [examples[example].1, &text_of(&words[trial])].map(normalise);
                    outcomes[trial].words += word_errors(&reference, &text);
                    outcomes[trial].characters += character_errors(&reference, &text).total();
                    words[trial].clear();
                    if trial + 1 == trials.len() {
                        monitor.progress(&stage, example as u64 + 1, Some(examples.len() as u64))?;
                    }
                }
            }
            Ok(())
        })?;
        for (settings, outcome) in trials.iter().zip(&outcomes) {
            let mut values = format!("lm_weights {:?}", settings.lm_weights);
            if self.fusion.has_words() {
                let costs = settings.word_costs();
                values += &format!(", word_bonus {}, unknown_penalty {}", costs.word_bonus, costs.unknown_penalty);
            }
            monitor.note(format_args!("WER {:.2} with {values}", outcome.words.percent()));
        }
        Ok(outcomes)
    }

    /// `settings` with the weights of `lms` multiplied, and the costs moved, wherever the user left them open.
    fn moved(&self, settings: &Settings, lms: &[usize], scale: f32, bonus: f32, penalty: f32) -> Settings {
        let mut moved = settings.clone();
        for &lm in lms.iter().filter(|&&lm| lm >= self.given.lm_weights.len()) {
            moved.lm_weights[lm] = rounded(settings.lm_weights[lm] * scale);
        }
        if self.fusion.has_words() {
            let costs = settings.word_costs();
            moved.word_bonus = self.given.word_bonus.or(Some(rounded(costs.word_bonus + bonus)));
            moved.unknown_penalty =
                self.given.unknown_penalty.or(Some(rounded(costs.unknown_penalty + penalty).max(0.0)));
            moved.spelling_weight = Some(costs.spelling_weight);
        }
        moved
    }

    fn neighbours(&self, best: &Settings) -> Vec<Settings> {
        let mut points = Vec::new();
        for way in [1.0, -1.0] {
            points.extend((0..best.lm_weights.len()).map(|lm| self.moved(best, &[lm], 1.4f32.powf(way), 0.0, 0.0)));
            points.push(self.moved(best, &[], 1.0, 1.5 * way, 0.0));
            points.push(self.moved(best, &[], 1.0, 0.0, 4.0 * way));
        }
        points
    }
}

/// Tunes whichever of the weights, `word_bonus` and `unknown_penalty` apply, and are not given in `settings`.
pub fn tune(
    network: &Arc<Network>,
    lms: &[Arc<dyn Model>],
    settings: &Settings,
    threads: usize,
    examples: &[(&Path, &str)],
    monitor: &Monitor,
) -> Result<Tuned> {
    let mut whisper = Whisper::new(network, settings, threads, monitor)?;
    whisper.listener.remembers = true;
    whisper.listener.batch_size = settings.batch_size.unwrap_or(BATCH_SIZE);
    whisper.decoder.lock().allowance = SHARED_STATES;
    let fusion = Fusion::new(network.info(), lms, settings, monitor)?;
    let mut tuner = Tuner { whisper, fusion, given: settings, examples, monitor };

    let (start, all) =
        (Settings { lm_weights: settings.weights(lms.len()), ..settings.clone() }, Vec::from_iter(0..lms.len()));
    let grid = SCALES.iter().flat_map(|&scale| BONUSES.map(|bonus| tuner.moved(&start, &all, scale, bonus, 0.0)));
    let without = Settings { lm_weights: vec![0.0; lms.len()], ..settings.clone() };
    let mut proposed: Vec<Settings> = [without].into_iter().chain(grid).collect();
    let (mut tried, mut outcomes, mut best) = (Vec::new(), Vec::<Outcome>::new(), 0);
    for round in 0..=ROUNDS {
        let first = tried.len();
        for point in proposed {
            if !tried.contains(&point) {
                tried.push(point);
            }
        }
        if tried.len() == first {
            break;
        }
        outcomes.extend(tuner.round(round + 1, &tried[first..])?);
        best = (1..tried.len()).min_by_key(|&trial| outcomes[trial].cost()).unwrap_or(0);
        proposed = tuner.neighbours(&tried[best]);
    }
    if outcomes[best].words.total() > outcomes[0].words.total() && settings.lm_weights.is_empty() {
        monitor.warn("the language model does not help on these recordings, so its weight is set to 0");
        best = 0;
    }
    Ok(Tuned { settings: tried.swap_remove(best), before: outcomes[0].words, after: outcomes[best].words })
}
