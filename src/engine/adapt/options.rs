//! What a session adapts, and how strongly.

use super::HotWords;
use crate::base::{Error, Result, check_range};
use crate::topics::TopicModel;

/// The longest half-life, in words. A session's work for each utterance grows with it.
const HALF_LIFE_LIMIT: f32 = 100_000.0;

/// The kinds of adaptation to turn on. Each replaces the same kind in a recipe, and the recipe's others stay.
#[derive(Clone, Debug, Default)]
pub struct Adaptation {
    /// Reweighting by topics.
    pub topics: Option<TopicOptions>,
    /// A cache of recent words.
    pub cache: Option<CacheOptions>,
    /// Words and phrases to favour.
    pub hot_words: Option<HotWords>,
    /// Whether the weights of the language model, which must be a mixture, follow the text.
    pub online: bool,
}

/// Multiplies each word's probability by (p(word | topics) / p(word)) to a power.
#[derive(Clone, Debug)]
pub struct TopicOptions {
    /// The topics.
    pub model: TopicModel,
    /// The power, from 0 to 2.
    pub power: f32,
    /// A word counts half as much towards the topics after this many more of the topic model's words.
    pub half_life: f32,
    /// Text that fixes the topics, in place of what is observed.
    pub text: Option<String>,
    /// Whether a search runs twice on each utterance, the second time with the topics of its first result.
    pub first_pass: bool,
}

/// Mixes the frequencies of recent words, and of pairs of them, into the language model.
#[derive(Clone, Copy, Debug, serde::Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table under the heading [cache]")]
pub struct CacheOptions {
    /// The cache's share of the probability, from 0 to 0.9.
    pub weight: f32,
    /// A token counts half as much after this many more.
    pub half_life: f32,
}

impl TopicOptions {
    /// The default of `power`.
    pub const POWER: f32 = 0.7;
    /// The default of `half_life`.
    pub const HALF_LIFE: f32 = 100.0;

    /// The defaults, with the topics following what is observed.
    pub fn new(model: TopicModel) -> Self {
        Self { model, power: Self::POWER, half_life: Self::HALF_LIFE, text: None, first_pass: false }
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.first_pass && self.text.is_some() {
            return Err(Error::invalid(
                "the topics can come from a given text or from a first pass, but not from both",
            ));
        }
        check_range("the topics' power", self.power, 0.0..=2.0)?;
        check_range("the topics' half-life", self.half_life, 1.0..=HALF_LIFE_LIMIT)
    }
}

impl Default for CacheOptions {
    fn default() -> Self {
        Self { weight: 0.15, half_life: 200.0 }
    }
}

impl CacheOptions {
    pub(super) fn check(&self) -> Result<()> {
        check_range("the cache's weight", self.weight, 0.0..=0.9)?;
        check_range("the cache's half-life", self.half_life, 1.0..=HALF_LIFE_LIMIT)
    }
}
