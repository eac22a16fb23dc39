//! What a user may choose about translation, and the TOML file that holds those choices.

use std::path::Path;
use std::str::FromStr;

use crate::base::{Device, Error, Result, check_range};
use crate::compose::bridge::WordCosts;
use crate::engine::settings_file;
use crate::search::seq2seq::Stopping;

/// What to do with a line that is longer than the model can take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LongInput {
    /// Translate its sentences one by one, and join the results. So too with any line of over 64
    /// tokens, of which a translator would leave sentences out.
    #[default]
    Split,
    /// Fail. Every other line goes to the model whole.
    Refuse,
}

impl FromStr for LongInput {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "split" => Ok(Self::Split),
            "refuse" => Ok(Self::Refuse),
            _ => Err(Error::invalid(format!("{text:?} is not a way to treat long input; use split or refuse"))),
        }
    }
}

/// The settings of a [`super::Translator`]. One that is `None` takes its value from the model's
/// generation config or, where that is silent, the default given here.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Text to put before every source, such as T5's task.
    pub prefix: Option<String>,
    /// The language of the sources, for a model that has language tags or named tasks.
    pub source_language: Option<String>,
    /// The language to translate into, likewise.
    pub target_language: Option<String>,
    /// What to do with a line that is too long for the model: split it.
    pub long_input: Option<LongInput>,
    /// Live hypotheses for each sentence: 4, or `n_best` if that is more. One is greedy search.
    pub beam: Option<usize>,
    /// Translations for each line: 1.
    pub n_best: Option<usize>,
    /// Sentences in progress at one time: 32 on the CPU and 128 on a GPU.
    pub batch_size: Option<usize>,
    /// The fewest tokens in a translation: 0.
    pub min_length: Option<usize>,
    /// The most tokens in a translation, its end included: 256, or three times the source's if that is more.
    pub max_length: Option<usize>,
    /// The power of the length that divides a translation's total: 1.
    pub length_penalty: Option<f32>,
    /// When a sentence's search stops: [`Stopping::Heuristic`].
    pub stopping: Option<Stopping>,
    /// Multiplies the log-probability of a token that has already been written: 1.
    pub repetition_penalty: Option<f32>,
    /// No run of this many tokens is written twice: 0, which allows any.
    pub no_repeat_ngram: Option<usize>,
    /// The weight of the language model, beside the translator's 1: [`Self::LM_WEIGHT`].
    pub lm_weight: Option<f32>,
    /// Added to a word-level language model's score of each word, before `lm_weight`: see [`Self::WORD_COSTS`].
    pub word_bonus: Option<f32>,
    /// What such a model charges for a word that it lacks, besides its spelling.
    pub unknown_penalty: Option<f32>,
}

impl Settings {
    /// The default of `lm_weight`.
    pub const LM_WEIGHT: f32 = 0.15;
    /// The defaults of `word_bonus` and `unknown_penalty`.
    pub const WORD_COSTS: WordCosts = WordCosts::TRANSLATION;

    /// What the bridge to a word-level language model charges.
    pub(super) fn word_costs(&self) -> WordCosts {
        WordCosts {
            word_bonus: self.word_bonus.unwrap_or(Self::WORD_COSTS.word_bonus),
            unknown_penalty: self.unknown_penalty.unwrap_or(Self::WORD_COSTS.unknown_penalty),
            ..Self::WORD_COSTS
        }
    }

    /// Fails, naming the setting, if one is out of range whatever the model.
    pub fn check(&self) -> Result<()> {
        self.lm_weight.map_or(Ok(()), |weight| check_range("the language model's weight", weight, 0.0..=1e3))?;
        self.word_costs().check()?;
        super::defaults::options(self, None, Device::Cpu).check()
    }

    /// Reads a TOML file whose keys are the names of the fields.
    pub fn read(path: &Path) -> Result<Self> {
        let settings: Self = settings_file::read(path)?;
        settings.check().map_err(|error| error.at(path.display()))?;
        Ok(settings)
    }

    /// Writes the settings that are not `None`, for [`Self::read`].
    pub fn write(&self, path: &Path) -> Result<()> {
        settings_file::write(self, path)
    }

    /// These settings, with those of `fallback` in place of any that are `None`.
    #[must_use]
    pub fn or(self, fallback: Self) -> Self {
        Self {
            prefix: self.prefix.or(fallback.prefix),
            source_language: self.source_language.or(fallback.source_language),
            target_language: self.target_language.or(fallback.target_language),
            long_input: self.long_input.or(fallback.long_input),
            beam: self.beam.or(fallback.beam),
            n_best: self.n_best.or(fallback.n_best),
            batch_size: self.batch_size.or(fallback.batch_size),
            min_length: self.min_length.or(fallback.min_length),
            max_length: self.max_length.or(fallback.max_length),
            length_penalty: self.length_penalty.or(fallback.length_penalty),
            stopping: self.stopping.or(fallback.stopping),
            repetition_penalty: self.repetition_penalty.or(fallback.repetition_penalty),
            no_repeat_ngram: self.no_repeat_ngram.or(fallback.no_repeat_ngram),
            lm_weight: self.lm_weight.or(fallback.lm_weight),
            word_bonus: self.word_bonus.or(fallback.word_bonus),
            unknown_penalty: self.unknown_penalty.or(fallback.unknown_penalty),
        }
    }
}
