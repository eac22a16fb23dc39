//! The options by which subcommands adapt their language model.

use std::path::PathBuf;
use std::sync::Arc;

use lugha::ErrorKind;
use lugha::base::LoadMode;
use lugha::classes::Members;
use lugha::engine::adapt::{Adaptation, CacheOptions, HotWords, Session, TopicOptions};
use lugha::engine::classes::replace_members;
use lugha::lm::Model;
use lugha::text::{Lines, read_to_string};
use lugha::topics::TopicModel;

use crate::common::{Failure, Terminal, usage};

/// The members of classes.
#[derive(clap::Args)]
pub struct MemberArguments {
    /// Fill a class, or a word's place, with the words and phrases of FILE: one a line, with an optional weight after a tab
    #[arg(long, value_name = "CLASS=FILE", value_parser = parse_members)]
    members: Vec<(String, PathBuf)>,
}

impl MemberArguments {
    /// Replaces those of `lms` that have one of the classes.
    pub fn fill(&self, lms: &mut [Arc<dyn Model>], terminal: &Terminal) -> Result<(), Failure> {
        for (at, (name, path)) in self.members.iter().enumerate() {
            if self.members[..at].iter().any(|(earlier, _)| earlier == name) {
                return Err(Failure::Usage(format!("--members names {name} twice; put all its members in one file")));
            }
            replace_members(lms, name, &Members::read(Lines::open(path)?)?, terminal.monitor())?;
        }
        Ok(())
    }
}

/// Adaptation to the text so far, which scoring has too.
#[derive(clap::Args)]
#[command(next_help_heading = "Adaptation")]
pub struct ContextArguments {
    #[command(flatten)]
    members: MemberArguments,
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

fn parse_members(text: &str) -> Result<(String, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(name, path)| !name.is_empty() && !path.is_empty());
    parts
        .map(|(name, path)| (name.into(), path.into()))
        .ok_or("name the class and the file, as in '<contact>=names.txt'")
}

/// A setting that is out of range is bad usage.
fn out_of_range(error: lugha::Error) -> Failure {
    if error.kind() == ErrorKind::InvalidArgument { usage(error) } else { error.into() }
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
    pub fn model(&self, mut lm: Arc<dyn Model>, terminal: &Terminal) -> Result<Arc<dyn Model>, Failure> {
        self.members.fill(std::slice::from_mut(&mut lm), terminal)?;
        Ok(Session::new(Some(lm), &self.adaptation(false)?, terminal.monitor()).map_err(out_of_range)?.into_model()?)
    }
}

impl AdaptArguments {
    /// Fills the classes of `lms`, and gives the session of the first, with these options on top of its recipe's.
    pub fn session(&self, lms: &mut [Arc<dyn Model>], terminal: &Terminal) -> Result<Session, Failure> {
        self.context.members.fill(lms, terminal)?;
        let mut adaptation = self.context.adaptation(self.first_pass)?;
        if let Some(path) = &self.hot_words {
            adaptation.hot_words =
                Some(HotWords::read(Lines::open(path)?)?.scaled(self.hot_word_weight).map_err(out_of_range)?);
        }
        Session::new(lms.first().cloned(), &adaptation, terminal.monitor()).map_err(out_of_range)
    }

    /// The files that the options name, which no output may replace.
    #[cfg(feature = "neural")]
    pub fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        let members = self.context.members.members.iter().map(|(_, path)| path);
        self.hot_words.iter().chain(&self.context.topics).chain(&self.context.topic_text).chain(members)
    }
}
