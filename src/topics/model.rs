//! A trained model: each word's counts in its few topics, read in place.
//!
//! p(word | k) = (n(word, k) + beta) * scale(k), where scale(k) = 1 / (n(k) + words * beta).

use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::language::Commonest;
use super::{KIND, MAX_TOPICS};
use crate::base::{Array, Bytes, Container, Error, Input, LoadMode, Monitor, Result};
use crate::text::{Token, Vocabulary, terms};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Metadata {
    pub topics: usize,
    /// Of the training text, without the words that were left out.
    pub documents: usize,
    pub tokens: usize,
    pub iterations: usize,
    pub seed: u64,
    pub beta: f64,
    pub perplexity: Option<f32>,
    #[serde(default)]
    pub commonest: Commonest,
}

/// n(word, k): a mean over states of the chain.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Count {
    pub topic: u32,
    pub count: f32,
}

/// The counts of word `i` are `entries[starts[i]..starts[i + 1]]`.
pub(super) struct Counts {
    pub starts: Vec<u32>,
    pub entries: Vec<Count>,
}

impl Default for Counts {
    fn default() -> Self {
        Self { starts: vec![0], entries: Vec::new() }
    }
}

/// The held-out perplexity of one state of the chain.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize)]
#[repr(C)]
pub struct Checkpoint {
    /// The iterations before it.
    pub iteration: u32,
    /// Of each held-out document's second half, given its first.
    pub perplexity: f32,
}

/// An LDA model, immutable. Clones share it. Topics are numbered from the largest down.
#[derive(Clone, Debug)]
pub struct TopicModel {
    container: Arc<Container>,
    pub(super) metadata: Metadata,
    vocabulary: Vocabulary,
    starts: Array<u32>,
    entries: Array<Count>,
    unigrams: Array<f32>,
    alpha: Array<f32>,
    pub(super) scales: Array<f32>,
    shares: Array<f32>,
    curve: Array<Checkpoint>,
}

impl TopicModel {
    pub(super) fn new(
        metadata: &Metadata,
        vocabulary: &Vocabulary,
        counts: &Counts,
        alpha: &[f64],
        curve: &[Checkpoint],
    ) -> Result<Self> {
        let mut totals = vec![0.0; alpha.len()];
        counts.entries.iter().for_each(|entry| totals[entry.topic as usize] += f64::from(entry.count));
        let mut by_size: Vec<usize> = (0..alpha.len()).collect();
        by_size.sort_by(|&a, &b| totals[b].total_cmp(&totals[a]));
        let mut ranks = vec![0; alpha.len()];
        by_size.iter().zip(0..).for_each(|(&topic, rank)| ranks[topic] = rank);
        let entries: Vec<_> =
            counts.entries.iter().map(|entry| Count { topic: ranks[entry.topic as usize], ..*entry }).collect();

        let (size, beta_sum) = (totals.iter().sum::<f64>(), metadata.beta * vocabulary.len() as f64);
        let ranked = |value: &dyn Fn(usize) -> f64| {
            Array::copy_of(&by_size.iter().map(|&topic| value(topic) as f32).collect::<Vec<_>>())
        };
        let mut model = Self {
            container: Arc::new(Container::new(KIND, metadata)?),
            metadata: metadata.clone(),
            vocabulary: vocabulary.clone(),
            starts: Array::copy_of(&counts.starts)?,
            entries: Array::copy_of(&entries)?,
            unigrams: Array::copy_of(&[])?,
            alpha: ranked(&|topic| alpha[topic])?,
            scales: ranked(&|topic| 1.0 / (totals[topic] + beta_sum))?,
            shares: ranked(&|topic| totals[topic] / size)?,
            curve: Array::copy_of(curve)?,
        };
        let blend = model.blend(&model.shares);
        let unigrams: Vec<f32> = (0..vocabulary.len() as Token).map(|token| blend.of(model.counts(token))).collect();
        model.unigrams = Array::copy_of(&unigrams)?;

        let container = Arc::make_mut(&mut model.container);
        vocabulary.store(container);
        container.insert("words.starts", model.starts.bytes().clone());
        container.insert("words.counts", model.entries.bytes().clone());
        container.insert("words.unigrams", model.unigrams.bytes().clone());
        container.insert("topics.alpha", model.alpha.bytes().clone());
        container.insert("topics.scales", model.scales.bytes().clone());
        container.insert("topics.shares", model.shares.bytes().clone());
        container.insert("curve", model.curve.bytes().clone());
        Ok(model)
    }

    /// Opens a `.lugha` file. One that is compressed or piped is read into memory.
    pub fn open(path: &Path, mode: LoadMode) -> Result<Self> {
        let mapped = path.is_file().then(|| Bytes::open(path, mode)).transpose()?;
        let bytes = match mapped.filter(|bytes| Container::has_magic(bytes)) {
            Some(bytes) => bytes,
            None => {
                let (mut input, mut bytes) = (Input::open(path)?, Vec::new());
                let failed = |cause| Error::io(path.display(), &cause);
                input.by_ref().take(8).read_to_end(&mut bytes).map_err(failed)?;
                if Container::has_magic(&bytes) {
                    input.read_to_end(&mut bytes).map_err(failed)?;
                }
                Bytes::copy_of(&bytes)?
            }
        };
        Container::parse(&bytes).and_then(Self::from_container).map_err(|error| error.at(path.display()))
    }

    /// The model in a container of kind [`KIND`]. The time that it takes does not grow with the vocabulary.
    #[doc(hidden)]
    pub fn from_container(container: Container) -> Result<Self> {
        if container.kind() != KIND {
            return Err(Error::bad_input(format!("this is a model of kind {:?}, not a topic model", container.kind())));
        }
        let model = Self {
            metadata: container.metadata()?,
            vocabulary: Vocabulary::load(&container)?,
            starts: container.array("words.starts")?,
            entries: container.array("words.counts")?,
            unigrams: container.array("words.unigrams")?,
            alpha: container.array("topics.alpha")?,
            scales: container.array("topics.scales")?,
            shares: container.array("topics.shares")?,
            curve: container.array("curve")?,
            container: Arc::new(container),
        };
        let (topics, words) = (model.topics(), model.vocabulary.len());
        let is_sound = |values: &[f32]| values.len() == topics && values.iter().all(|v| v.is_finite() && *v >= 0.0);
        if !(1..=MAX_TOPICS).contains(&topics)
            || ![&model.alpha, &model.scales, &model.shares].iter().all(|values| is_sound(values))
            || (model.starts.len(), model.unigrams.len()) != (words + 1, words)
        {
            return Err(Error::bad_input("the model file is damaged: its topics do not match its words"));
        }
        Ok(model)
    }

    /// Writes a `.lugha` file.
    pub fn save(&self, path: &Path, monitor: &Monitor) -> Result<()> {
        self.container.save(path, monitor)
    }

    /// The number of topics.
    pub fn topics(&self) -> usize {
        self.metadata.topics
    }

    /// The words, in lower case and from the commonest down.
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// The token of `word`, whatever its letter case and the punctuation round it. Of a word with several parts,
    /// such as "anti-virus", it is that of the rarest part that the model knows.
    pub fn token(&self, word: &[u8]) -> Option<Token> {
        let mut rarest = None;
        terms(str::from_utf8(word).ok()?, |term| rarest = rarest.max(self.vocabulary.token(term)));
        rarest
    }

    /// Appends to `out` the words of `text` that the model knows.
    pub fn encode(&self, text: &str, out: &mut Vec<Token>) {
        terms(text, |term| out.extend(self.vocabulary.token(term)));
    }

    /// Writes p(`token` | k) for each topic k to the start of `out`.
    pub fn probabilities(&self, token: Token, out: &mut [f32]) {
        out.iter_mut().zip(self.scales.iter()).for_each(|(out, scale)| *out = self.beta() * scale);
        for entry in self.counts(token) {
            if let (Some(out), Some(scale)) = (out.get_mut(entry.topic as usize), self.scales.get(entry.topic as usize))
            {
                *out += entry.count * scale;
            }
        }
    }

    /// p(word) for each word: its probability under [`Self::shares`].
    pub fn unigrams(&self) -> &[f32] {
        &self.unigrams
    }

    /// Each topic's share of the training text.
    pub fn shares(&self) -> &[f32] {
        &self.shares
    }

    /// Each topic's prior count in a document.
    pub fn alpha(&self) -> &[f32] {
        &self.alpha
    }

    /// Each word's prior count in a topic.
    pub fn beta(&self) -> f32 {
        self.metadata.beta as f32
    }

    /// Held-out perplexity in the course of training.
    pub fn curve(&self) -> &[Checkpoint] {
        &self.curve
    }

    /// The model's own held-out perplexity. As a mean of several states, it does better than the curve's last.
    pub fn perplexity(&self) -> Option<f32> {
        self.metadata.perplexity
    }

    /// For each of `topics`, up to `most` of the words that it was given, the likeliest first, with p(word | topic).
    pub fn top_words(&self, topics: Range<usize>, most: usize) -> Vec<Vec<(Token, f32)>> {
        let topics = topics.start..topics.end.min(self.topics());
        let mut lists = vec![Vec::new(); topics.len()];
        for (token, counts) in (0..).zip(self.all_counts()) {
            for entry in counts.iter().filter(|entry| topics.contains(&(entry.topic as usize))) {
                let topic = entry.topic as usize;
                lists[topic - topics.start].push((token, (entry.count + self.beta()) * self.scales[topic]));
            }
        }
        for list in &mut lists {
            list.sort_by(|a, b| b.1.total_cmp(&a.1));
            list.truncate(most);
        }
        lists
    }

    /// None for a token that is no word.
    #[inline]
    pub(super) fn counts(&self, token: Token) -> &[Count] {
        match self.starts.get(token as usize..) {
            Some(&[start, end, ..]) => self.counts_between(start, end),
            _ => &[],
        }
    }

    /// The counts of each word in turn.
    pub(super) fn all_counts(&self) -> impl Iterator<Item = &[Count]> {
        self.starts.windows(2).map(|ends| self.counts_between(ends[0], ends[1]))
    }

    #[inline]
    fn counts_between(&self, start: u32, end: u32) -> &[Count] {
        let counts = self.entries.get(start as usize..end as usize);
        // The limit keeps a damaged file from making every word's list as long as the file.
        counts.filter(|counts| counts.len() <= self.topics()).unwrap_or_default()
    }
}
