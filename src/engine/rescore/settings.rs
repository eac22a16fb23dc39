//! The rescorer's settings, and the TOML file that holds them.

use std::path::Path;

use super::utterance::Defaults;
use crate::base::{Result, check_range};
use crate::engine::settings_file;
use crate::search::lattice::Weights;

/// How the scores are weighed, and how widely a network searches. Scores are natural logarithms.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The weight of the language score, beside the acoustic score's 1. Unset, it is the first pass's if the file
    /// shows that. Otherwise it is 10, or 0.5 for a list without language scores, or 0.1 for translations.
    pub lm_weight: Option<f64>,
    /// How much of the old model's score the new one's replaces, from 0 to 1. Unset, it is a half; or 1 if the old
    /// model is given, or the file has no language scores.
    pub lm_share: Option<f64>,
    /// Added for each word. Unset, it is the first pass's if the file shows that.
    pub word_bonus: Option<f64>,
    /// Taken from the new model's score for each word that it lacks.
    pub unknown_penalty: Option<f64>,
    /// The most histories that go on from a node of a lattice. Unset, an n-gram keeps all and a network
    /// [`Self::HISTORIES`].
    pub histories: Option<usize>,
    /// Where histories are limited, a link is dropped if it promises this much less than the best, in units of the
    /// language score.
    pub beam_threshold: Option<f64>,
    /// Whether the weights were tuned with the old model given. If this is set, they serve only in that way.
    pub with_old_lm: Option<bool>,
}

impl Settings {
    /// The default of `histories` for a network.
    pub const HISTORIES: usize = 4;
    /// The default of `beam_threshold`.
    pub const BEAM_THRESHOLD: f64 = 15.0;

    /// Reads a TOML file.
    pub fn read(path: &Path) -> Result<Self> {
        let settings: Self = settings_file::read(path)?;
        settings.check().map(|()| settings).map_err(|error| error.at(path.display()))
    }

    /// Writes a TOML file that [`Self::read`] takes.
    pub fn write(&self, path: &Path) -> Result<()> {
        settings_file::write(self, path)
    }

    /// These settings, and those of `other` where these are unset.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self {
            lm_weight: self.lm_weight.or(other.lm_weight),
            lm_share: self.lm_share.or(other.lm_share),
            word_bonus: self.word_bonus.or(other.word_bonus),
            unknown_penalty: self.unknown_penalty.or(other.unknown_penalty),
            histories: self.histories.or(other.histories),
            with_old_lm: self.with_old_lm.or(other.with_old_lm),
            beam_threshold: self.beam_threshold.or(other.beam_threshold),
        }
    }

    /// Fails, naming the setting, if one is out of range.
    pub fn check(&self) -> Result<()> {
        let ranges = [
            ("lm_weight", self.lm_weight, 0.0, 1e4),
            ("lm_share", self.lm_share, 0.0, 1.0),
            ("word_bonus", self.word_bonus, -1e4, 1e4),
            ("unknown_penalty", self.unknown_penalty, -1e3, 1e3),
            ("histories", self.histories.map(|count| count as f64), 1.0, 1e6),
            ("beam_threshold", self.beam_threshold, 0.0, 1e6),
        ];
        ranges.into_iter().try_for_each(|(name, value, least, most)| {
            value.map_or(Ok(()), |value| check_range(name, value, least..=most))
        })
    }

    /// With `defaults` for what is unset. `share` is that of `lm_share`.
    pub(super) fn weights(&self, defaults: &Defaults, share: f64) -> Weights {
        Weights {
            lm_weight: self.lm_weight.unwrap_or(defaults.lm_weight),
            lm_share: self.lm_share.unwrap_or(share),
            word_bonus: self.word_bonus.unwrap_or(defaults.word_bonus),
            unknown_penalty: self.unknown_penalty.unwrap_or(0.0),
        }
    }
}
