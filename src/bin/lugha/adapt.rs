//! The options by which subcommands adapt their language model.

use std::path::PathBuf;
use std::sync::Arc;

use lugha::ErrorKind;
use lugha::base::LoadMode;
use lugha::engine::adapt::{Adaptation, CacheOptions, HotWords, Session, TopicOptions};
use lugha::lm::Model;
use lugha::text::{Lines, read_to_string};
use lugha::topics::TopicModel;

use crate::common::{Failure, Terminal};

/// Adaptation to the text so far, which scoring has too.
#[derive(clap::Args)]
#[command(next_help_heading = "Adaptation")]
pub struct ContextArguments {
    /// A model from `lugha topics train`: favour the words of the topics of the text so far
    #[arg(long, value_name = "FILE")]
    topics: Option<PathBuf>,
    /// Take the topics from this text instead, and keep them fixed
    #[arg(long, value_name = "FILE", requires = "topics")]
    topic_text: Option<PathBuf>,
    /// How strongly the topics count, from 0 to 2
    #[arg(long, value_name = "X", requires = "topics", default_value_t = TopicOptions::POWER)]
    topic_power: f32,
    /// A word counts half as much towards the topics after this many more
    #[arg(long, value_name = "WORDS", requires = "topics", default_value_t = TopicOptions::HALF_LIFE)]
    topic_half_life: f32,
    /// Favour the words of the text so far
    #[arg(long)]
    cache: bool,
    /// The cache's share of the probability
    #[arg(long, value_name = "X", requires = "cache", default_value_t = CacheOptions::default().weight)]
    cache_weight: f32,
    /// A word counts half as much in the cache after this many more
    #[arg(long, value_name = "WORDS", requires = "cache", default_value_t = CacheOptions::default().half_life)]
    cache_half_life: f32,
}

/// All adaptation that a search has.
#[derive(clap::Args)]
#[command(next_help_heading = "Adaptation")]
pub struct AdaptArguments {
    /// Words and phrases to favour: one a line, with an optional weight after a tab
    #[arg(long, value_name = "FILE")]
    hot_words: Option<PathBuf>,
    /// Multiplies the weights of all hot words
    #[arg(long, value_name = "X", requires = "hot_words", default_value_t = 1.0)]
    hot_word_weight: f32,
    /// Search each utterance twice, the second time with the topics of the first result
    #[arg(long, requires = "topics", conflicts_with = "topic_text")]
    first_pass: bool,
    #[command(flatten)]
    context: ContextArguments,
}

/// A setting that is out of range is bad usage.
fn usage(error: lugha::Error) -> Failure {
    if error.kind() == ErrorKind::InvalidArgument { Failure::Usage(error.to_string()) } else { error.into() }
}

impl ContextArguments {
    fn adaptation(&self, first_pass: bool) -> lugha::Result<Adaptation> {
        let topics = |path: &PathBuf| -> lugha::Result<_> {
            let (model, text) =
                (TopicModel::open(path, LoadMode::Map)?, self.topic_text.as_deref().map(read_to_string));
            let (power, half_life) = (self.topic_power, self.topic_half_life);
            Ok(TopicOptions { model, power, half_life, text: text.transpose()?, first_pass })
        };
        let cache = self.cache.then_some(CacheOptions { weight: self.cache_weight, half_life: self.cache_half_life });
        Ok(Adaptation { topics: self.topics.as_ref().map(topics).transpose()?, cache, ..Adaptation::default() })
    }

    /// `lm`, with these options on top of those of its recipe.
    pub fn model(&self, lm: Arc<dyn Model>, terminal: &Terminal) -> Result<Arc<dyn Model>, Failure> {
        Ok(Session::new(Some(lm), &self.adaptation(false)?, terminal.monitor()).map_err(usage)?.into_model()?)
    }
}

impl AdaptArguments {
    /// The session of `lm`, with these options on top of those of its recipe.
    pub fn session(&self, lm: Option<Arc<dyn Model>>, terminal: &Terminal) -> Result<Session, Failure> {
        let mut adaptation = self.context.adaptation(self.first_pass)?;
        if let Some(path) = &self.hot_words {
            adaptation.hot_words =
                Some(HotWords::read(Lines::open(path)?)?.scaled(self.hot_word_weight).map_err(usage)?);
        }
        Session::new(lm, &adaptation, terminal.monitor()).map_err(usage)
    }

    /// The files that the options name, which no output may replace.
    #[cfg(feature = "neural")]
    pub fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.hot_words.iter().chain(&self.context.topics).chain(&self.context.topic_text)
    }
}
