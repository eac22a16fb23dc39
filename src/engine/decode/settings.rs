//! The decoder's settings, and the TOML file that holds them.

use std::path::Path;

use crate::base::{Error, Result};
use crate::compose::bridge::WordCosts;
use crate::engine::settings_file;
use crate::search::ctc::Options;

/// How widely to search, and how much the language models count. Scores are natural logarithms.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// One for each language model. Those left out get [`Self::LM_WEIGHT`] over the number of models.
    pub lm_weights: Vec<f32>,
    /// Added for every word, as long as some language model has a weight.
    pub word_bonus: f32,
    /// What a word model charges for a run of unknown words, before its weight.
    pub unknown_penalty: f32,
    /// How much of the surprisal of an unknown word's letters a word model charges, before its weight.
    pub spelling_weight: f32,
    /// The most prefixes that are kept from one frame to the next.
    pub beam: usize,
    /// How far below the best prefix another may fall.
    pub beam_threshold: f32,
    /// How far below a frame's best token another is still tried.
    pub token_threshold: f32,
    /// How many hypotheses to give.
    pub n_best: usize,
    /// The number of frames after which the best prefix's past is fixed, and its rivals are dropped.
    pub max_delay: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            lm_weights: Vec::new(),
            word_bonus: 0.0,
            unknown_penalty: 8.0,
            spelling_weight: 1.2,
            beam: 100,
            beam_threshold: 13.0,
            token_threshold: 6.0,
            n_best: 1,
            max_delay: 1500,
        }
    }
}

impl Settings {
    /// The weight of a single language model, unless `lm_weights` gives another.
    pub const LM_WEIGHT: f32 = 0.5;

    /// Reads a TOML file. Settings that it leaves out get their defaults.
    pub fn read(path: &Path) -> Result<Self> {
        settings_file::read(path)
    }

    /// As [`Self::read`], but settings that the file leaves out stay as they are here.
    pub(crate) fn read_over(&self, path: &Path) -> Result<Self> {
        settings_file::read_over(self, path)
    }

    /// Writes a TOML file that [`Self::read`] takes.
    pub fn write(&self, path: &Path) -> Result<()> {
        settings_file::write(self, path)
    }

    /// The weight of each of `count` language models.
    pub fn weights(&self, count: usize) -> Vec<f32> {
        (0..count).map(|lm| self.lm_weights.get(lm).copied().unwrap_or(Self::LM_WEIGHT / count as f32)).collect()
    }

    /// Fails unless all settings are in range, and suit `count` language models.
    pub fn check(&self, count: usize) -> Result<()> {
        self.search_options().check()?;
        if self.lm_weights.len() > count {
            let given = self.lm_weights.len();
            return Err(Error::invalid(format!("there are more weights ({given}) than language models ({count})")));
        }
        if let Some(weight) = self.lm_weights.iter().find(|weight| !(0.0..=100.0).contains(*weight)) {
            return Err(Error::invalid(format!("a language model's weight is {weight}; use 0 to 100")));
        }
        WordCosts { word_bonus: self.word_bonus, ..self.word_costs() }.check()
    }

    /// The search adds the word bonus itself, once for all models.
    pub(super) fn word_costs(&self) -> WordCosts {
        WordCosts {
            unknown_penalty: self.unknown_penalty,
            spelling_weight: self.spelling_weight,
            ..WordCosts::default()
        }
    }

    pub(super) fn search_options(&self) -> Options {
        let Self { beam, beam_threshold, token_threshold, n_best, max_delay, .. } = *self;
        Options { beam, beam_threshold, token_threshold, n_best, max_delay }
    }
}
