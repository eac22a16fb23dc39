//! Rescoring: the n-best lists and lattices of another system's first pass, under any language model.

mod files;
mod formats;
mod lm;
mod output;
mod settings;
mod tune;
mod utterance;

use std::sync::Arc;

pub use formats::{Files, Source};
pub use settings::Settings;
pub use tune::Tuned;
pub use utterance::Utterance;

use self::lm::Lm;
use self::utterance::{Choices, Extras};
use crate::base::{Error, Monitor, Result, Threads, check_range};
use crate::lm::Model;
use crate::search::lattice::{self, Pruning, Scores, Weights};

/// A sentence after rescoring. Scores are natural logarithms.
#[derive(Clone, Debug, PartialEq)]
pub struct Hypothesis {
    /// Its words, with a space between them.
    pub text: String,
    /// What hypotheses are ranked by.
    pub score: f64,
    /// The acoustic or translation model's part of that.
    pub acoustic: f64,
    /// The new language model's own score, with no weight.
    pub lm: f64,
    /// Its line of a Moses list, with that as one more feature, and the new total.
    pub moses_line: Option<String>,
}

/// The outcome for one utterance.
#[derive(Clone, Debug, PartialEq)]
pub struct Rescored {
    /// The utterance's name or number.
    pub id: String,
    /// Whether it is from a Moses list.
    pub is_translation: bool,
    /// Best first. There is none if the lattice has no path.
    pub hypotheses: Vec<Hypothesis>,
}

/// Language models and settings to rescore with. Threads may share it.
pub struct Rescorer {
    lm: Option<Lm>,
    old_lm: Option<Lm>,
    settings: Settings,
    threads: usize,
}

impl Rescorer {
    /// The most hypotheses that may be asked for.
    pub const N_BEST_LIMIT: usize = 100_000;

    /// Without `lm` it only weighs the first pass's scores anew. `old_lm` is the first pass's language model: with it,
    /// just that model's part of the old scores is replaced. Zero `threads` means one for each core.
    pub fn new(
        lm: Option<Arc<dyn Model>>,
        old_lm: Option<Arc<dyn Model>>,
        settings: Settings,
        threads: usize,
    ) -> Result<Self> {
        let threads = Threads::resolve(threads)?;
        let [lm, old_lm] = [lm, old_lm].map(|model| model.map(|model| Lm::new(model, threads)));
        if old_lm.as_ref().is_some_and(|old| lm.is_none() || !old.is_look_up()) {
            return Err(Error::invalid("the old language model must be an n-gram, and needs a new one to replace it"));
        }
        let mut rescorer = Self { lm, old_lm, settings, threads };
        rescorer.set_settings(settings).map(|()| rescorer)
    }

    /// The present settings.
    pub fn settings(&self) -> Settings {
        self.settings
    }

    /// Changes the settings.
    pub fn set_settings(&mut self, settings: Settings) -> Result<()> {
        if settings.lm_share.is_some() && self.lm.is_none() {
            return Err(Error::invalid("the settings are for rescoring with a language model, and none is given"));
        }
        if let Some(tuned) = settings.with_old_lm.filter(|&tuned| tuned != self.old_lm.is_some()) {
            let how = if tuned { "with" } else { "without" };
            return Err(Error::invalid(format!("the settings were tuned {how} the old language model; use them so")));
        }
        settings.check().map(|()| self.settings = settings)
    }

    fn weights(&self, utterance: &Utterance) -> Weights {
        let share = if self.old_lm.is_some() || !utterance.defaults.has_lm { 1.0 } else { 0.5 };
        let weights = self.settings.weights(&utterance.defaults, share);
        if self.lm.is_some() { weights } else { Weights { lm_share: 0.0, ..weights } }
    }

    fn is_pruned(&self) -> bool {
        self.lm.as_ref().is_some_and(|lm| !lm.is_look_up() || self.settings.histories.is_some())
    }

    /// Utterances go side by side under an n-gram. A network takes all the threads for each.
    fn pool(&self) -> Result<Threads> {
        Threads::new(if self.lm.as_ref().is_none_or(Lm::is_look_up) { self.threads } else { 1 })
    }

    /// The utterance's choices with all their scores.
    fn score(&self, utterance: &Utterance, weights: &Weights, monitor: &Monitor) -> Result<Choices> {
        let apply = |lm: Option<&Lm>, choices: &Choices, pruning: Option<&Pruning>| {
            let spelt =
                lm.map(|lm| lm.spellings(&utterance.words.names).map(|spellings| (lm, spellings))).transpose()?;
            match (choices, spelt) {
                (Choices::List(paths), spelt) => {
                    let mut paths = paths.clone();
                    spelt.map_or(Ok(()), |(lm, spellings)| lm.score(&mut paths, &spellings))?;
                    Ok(Choices::List(paths))
                }
                (Choices::Lattice(lattice), None) => Ok(Choices::Lattice(lattice.clone())),
                (Choices::Lattice(lattice), Some((lm, spellings))) => {
                    lm.expand(lattice, &spellings, pruning, monitor).map(Choices::Lattice)
                }
            }
        };
        monitor.check()?;
        let mut choices = apply(self.old_lm.as_ref(), &utterance.choices, None)?;
        if self.old_lm.is_some() {
            // A sentence that the old model forbids has nothing to take away.
            let age = |scores: &mut Scores| scores.old = if scores.new.is_finite() { scores.new } else { 0.0 };
            match &mut choices {
                Choices::List(paths) => paths.iter_mut().for_each(|path| age(&mut path.scores)),
                Choices::Lattice(lattice) => lattice.scores_mut().for_each(age),
            }
        }
        let pruning = self.is_pruned().then(|| Pruning {
            weights: *weights,
            histories: self.settings.histories.unwrap_or(Settings::HISTORIES),
            threshold: self.settings.beam_threshold.unwrap_or(Settings::BEAM_THRESHOLD),
        });
        let mut choices = apply(self.lm.as_ref(), &choices, pruning.as_ref())?;
        if let (Choices::List(paths), Extras::Moses(all)) = (&mut choices, &utterance.extras) {
            paths.iter_mut().zip(all).for_each(|(path, extras)| path.scores.new *= extras.scale);
        }
        Ok(choices)
    }

    /// The `count` best sentences, and the scores of the first.
    fn rank(
        &self,
        utterance: &Utterance,
        choices: &Choices,
        count: usize,
        weights: &Weights,
    ) -> Result<(Rescored, Scores)> {
        let mut found;
        let paths = match choices {
            Choices::List(paths) => paths,
            Choices::Lattice(lattice) => {
                found = lattice.best(count, weights);
                // Only the best path of a pruned lattice is sure to have its own scores.
                if let Some(lm) = self.lm.as_ref().filter(|_| self.is_pruned() && count > 1) {
                    lm.score(&mut found, &lm.spellings(&utterance.words.names)?)?;
                }
                &found
            }
        };
        let mut ranked: Vec<(f64, usize)> = paths.iter().map(|path| weights.total(&path.scores)).zip(0..).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let hypothesis = |(score, index): (f64, usize)| {
            let path @ lattice::Path { scores, .. } = &paths[index];
            let text = utterance.words.text(path);
            let moses = if let Extras::Moses(all) = &utterance.extras { Some(&all[index]) } else { None };
            let lm = scores.new / moses.map_or(1.0, |extras| extras.scale);
            let moses_line = moses.map(|extras| extras.line(&utterance.id, self.lm.as_ref().map(|_| lm), score));
            Hypothesis { text, score, acoustic: scores.acoustic, lm, moses_line }
        };
        let best = ranked.first().map(|&(_, index)| paths[index].scores).unwrap_or_default();
        let hypotheses = ranked.into_iter().take(count).map(hypothesis).collect();
        Ok((Rescored { id: utterance.id.clone(), is_translation: utterance.is_translation(), hypotheses }, best))
    }

    fn check_n_best(n_best: usize) -> Result<()> {
        check_range("n_best", n_best, 1..=Self::N_BEST_LIMIT)
    }

    /// The `n_best` sentences of one utterance.
    pub fn rescore(&self, utterance: &Utterance, n_best: usize, monitor: &Monitor) -> Result<Rescored> {
        Self::check_n_best(n_best)?;
        let weights = self.weights(utterance);
        self.rank(utterance, &self.score(utterance, &weights, monitor)?, n_best, &weights).map(|(rescored, _)| rescored)
    }
}
