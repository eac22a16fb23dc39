//! What a user may choose about transcription, and the TOML file that holds those choices.

use std::path::Path;
use std::str::FromStr;

use crate::base::{Error, Result, check_range};
use crate::compose::bridge::WordCosts;
use crate::engine::{decode, settings_file};

/// What Whisper writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    /// What was said.
    #[default]
    Transcribe,
    /// Its translation into English.
    Translate,
}

impl FromStr for Task {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "transcribe" => Ok(Self::Transcribe),
            "translate" => Ok(Self::Translate),
            _ => Err(Error::invalid(format!("{text:?} is not a task; use transcribe or translate"))),
        }
    }
}

/// The settings of a [`super::Transcriber`]. One that is `None` gets the default of the model's family:
/// Whisper's is given here, and that of a CTC model in [`decode::Settings`].
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The language of the speech, as a code or an English name. Without one, Whisper detects each recording's.
    pub language: Option<String>,
    /// Whisper only: [`Task::Transcribe`].
    pub task: Option<Task>,
    /// Whisper only: text that it takes to have gone before each window. Of a long one, the end is kept.
    pub prompt: Option<String>,
    /// Live hypotheses: 5, or 12 beside a language model. One is greedy search.
    pub beam: Option<usize>,
    /// How far below the best hypothesis another may fall: any amount, or 5 beside a language model.
    pub beam_threshold: Option<f32>,
    /// Windows in progress at one time: 8 on the CPU and 32 on a GPU. On the CPU it never changes the results.
    pub batch_size: Option<usize>,
    /// Whisper only: the power of the length that divides a hypothesis's total: 1, or 0 beside a language model.
    pub length_penalty: Option<f32>,
    /// One for each language model. Those left out share [`Self::LM_WEIGHT`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lm_weights: Vec<f32>,
    /// Added for each word. With Whisper it is added before the model's weight: see [`Self::WORD_COSTS`].
    pub word_bonus: Option<f32>,
    /// What a word model charges for a word that it lacks, besides its spelling.
    pub unknown_penalty: Option<f32>,
    /// How much of the surprisal of such a word's letters it charges.
    pub spelling_weight: Option<f32>,
    /// Whisper only: how much of a word's rarity such a model forgives, as Whisper has charged for it already.
    pub unigram_discount: Option<f32>,
    /// Whisper only: added for each letter, which keeps a heavy word model from leaving speech out.
    pub letter_bonus: Option<f32>,
}

impl Settings {
    /// The weight of a single language model beside Whisper. A word model has more, and other costs, if the language that is
    /// given, or that the model was fine-tuned for, is a rare one: see docs/transcription.md.
    pub const LM_WEIGHT: f32 = 0.13;
    /// The defaults of the settings of the same names beside Whisper.
    pub const WORD_COSTS: WordCosts = WordCosts::WHISPER;
    /// The most windows in a batch.
    pub const BATCH_LIMIT: usize = 1024;

    /// The weight of each of `count` language models beside Whisper. One that is left out gets its share of `total`.
    pub(super) fn weights(&self, count: usize, total: f32) -> Vec<f32> {
        (0..count).map(|lm| self.lm_weights.get(lm).copied().unwrap_or(total / count as f32)).collect()
    }

    /// What the bridge from a word model to Whisper charges.
    pub(super) fn word_costs(&self) -> WordCosts {
        let word_bonus = self.word_bonus.unwrap_or(Self::WORD_COSTS.word_bonus);
        WordCosts {
            word_bonus,
            run_penalty: word_bonus,
            letter_bonus: self.letter_bonus.unwrap_or(Self::WORD_COSTS.letter_bonus),
            unknown_penalty: self.unknown_penalty.unwrap_or(Self::WORD_COSTS.unknown_penalty),
            spelling_weight: self.spelling_weight.unwrap_or(Self::WORD_COSTS.spelling_weight),
            unigram_discount: self.unigram_discount.unwrap_or(Self::WORD_COSTS.unigram_discount),
        }
    }

    /// The settings of the search over a CTC model's output.
    pub fn for_ctc(&self) -> decode::Settings {
        let default = decode::Settings::default();
        decode::Settings {
            lm_weights: self.lm_weights.clone(),
            word_bonus: self.word_bonus.unwrap_or(default.word_bonus),
            unknown_penalty: self.unknown_penalty.unwrap_or(default.unknown_penalty),
            spelling_weight: self.spelling_weight.unwrap_or(default.spelling_weight),
            beam: self.beam.unwrap_or(default.beam),
            beam_threshold: self.beam_threshold.unwrap_or(default.beam_threshold),
            ..default
        }
    }

    /// Fails, naming the setting, if one is out of range whatever the model, or does not suit `count` language models.
    pub fn check(&self, count: usize) -> Result<()> {
        self.batch_size.map_or(Ok(()), |size| check_range("the batch size", size, 1..=Self::BATCH_LIMIT))?;
        self.length_penalty.map_or(Ok(()), |power| check_range("the length penalty", power, -10.0..=10.0))?;
        self.word_costs().check()?;
        self.for_ctc().check(count)
    }

    /// Reads a TOML file whose keys are the names of the fields.
    pub fn read(path: &Path) -> Result<Self> {
        let settings: Self = settings_file::read(path)?;
        settings.check(settings.lm_weights.len()).map_err(|error| error.at(path.display()))?;
        Ok(settings)
    }

    /// Writes the settings that are given, for [`Self::read`].
    pub fn write(&self, path: &Path) -> Result<()> {
        settings_file::write(self, path)
    }

    /// These settings, with those of `fallback` in place of any that are not given.
    #[must_use]
    pub fn or(self, fallback: Self) -> Self {
        Self {
            language: self.language.or(fallback.language),
            task: self.task.or(fallback.task),
            prompt: self.prompt.or(fallback.prompt),
            beam: self.beam.or(fallback.beam),
            beam_threshold: self.beam_threshold.or(fallback.beam_threshold),
            batch_size: self.batch_size.or(fallback.batch_size),
            length_penalty: self.length_penalty.or(fallback.length_penalty),
            lm_weights: if self.lm_weights.is_empty() { fallback.lm_weights } else { self.lm_weights },
            word_bonus: self.word_bonus.or(fallback.word_bonus),
            unknown_penalty: self.unknown_penalty.or(fallback.unknown_penalty),
            spelling_weight: self.spelling_weight.or(fallback.spelling_weight),
            unigram_discount: self.unigram_discount.or(fallback.unigram_discount),
            letter_bonus: self.letter_bonus.or(fallback.letter_bonus),
        }
    }
}
