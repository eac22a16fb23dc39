//! Runs the chain, and averages its last states into a model.

use super::corpus::{Corpus, Documents};
use super::grid::Grid;
use super::model::{Checkpoint, Count, Counts, Metadata, TopicModel};
use super::step::Smoothing;
use super::{MAX_TOPICS, priors};
use crate::base::{Error, Monitor, Result, Threads, try_reserve};

/// The iterations from one fitting of the priors to the next, and before the first.
const FIT_INTERVAL: usize = 10;
/// The most documents that are held out unasked.
const HELD_OUT_LIMIT: usize = 500;

/// Which priors are fitted to the text during training.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    /// Both stay as they are given.
    Neither,
    /// Each topic gets an alpha of its own.
    Alpha,
    /// Beta is fitted too.
    Both,
}

/// What to train.
#[derive(Clone, Debug)]
pub struct TrainOptions {
    /// From 1 to [`MAX_TOPICS`].
    pub topics: usize,
    /// How often the topic of every word is redrawn.
    pub iterations: usize,
    /// The prior count of each topic in a document.
    pub alpha: f64,
    /// The prior count of each word in a topic.
    pub beta: f64,
    /// Which of those two are only starting points.
    pub fit: Fit,
    /// The model is the mean of this many states from the last third of the iterations, or of all of those if fewer.
    pub samples: usize,
    /// Words to leave out, in any letter case.
    pub stop_words: Vec<String>,
    /// Words seen less often are left out.
    pub min_count: u64,
    /// Words found in a larger share of the documents are left out.
    pub max_share: f64,
    /// Of the other words, this many of the commonest are left out.
    pub drop_commonest: usize,
    /// Of the rest, only this many of the commonest are kept.
    pub max_words: Option<usize>,
    /// The iterations between measurements of held-out perplexity. With zero there are none, and no text is held out.
    pub measure_every: usize,
    /// Equal seeds give equal models.
    pub seed: u64,
    /// Zero means one for each core. One spawns none.
    pub threads: usize,
}

impl Default for TrainOptions {
    fn default() -> Self {
        Self {
            topics: 50,
            iterations: 300,
            alpha: 0.1,
            beta: 0.01,
            fit: Fit::Alpha,
            samples: 10,
            stop_words: Vec::new(),
            min_count: 2,
            max_share: 1.0,
            drop_commonest: 0,
            max_words: None,
            measure_every: 10,
            seed: 1,
            threads: 1,
        }
    }
}

impl TrainOptions {
    /// Fails if the options make no sense.
    pub fn check(&self) -> Result<()> {
        let message = if !(1..=MAX_TOPICS).contains(&self.topics) {
            format!("there are {} topics, but there must be from 1 to {MAX_TOPICS}", self.topics)
        } else if self.iterations == 0 || self.samples == 0 {
            "there must be at least one iteration and one sample".into()
        } else if !priors::RANGE.contains(&self.alpha) || !priors::RANGE.contains(&self.beta) {
            format!("alpha and beta must be from {} to {}", priors::RANGE.start(), priors::RANGE.end())
        } else if !(self.max_share > 0.0 && self.max_share <= 1.0) {
            format!("the share of documents is {}, but it must be above 0 and at most 1", self.max_share)
        } else {
            return Ok(());
        };
        Err(Error::invalid(message))
    }

    /// Whether the state after `iteration` goes into the model.
    fn is_sample(&self, iteration: usize) -> bool {
        let (span, left) = (self.iterations.div_ceil(3), self.iterations - iteration);
        let gap = (span / self.samples).max(1);
        left < span && left.is_multiple_of(gap) && left / gap < self.samples
    }
}

/// Trains a model on `corpus`. Perplexity is measured on `held_out`; with none, on one document in fifty, up to 500,
/// which are then not trained on.
pub fn train(
    corpus: Corpus,
    held_out: Option<&Corpus>,
    options: &TrainOptions,
    monitor: &Monitor,
) -> Result<TopicModel> {
    options.check()?;
    if corpus.len() < 2 {
        let message = match corpus.len() {
            0 => "there are no documents to train on",
            _ => "the text is all one document; part documents with blank lines, or give their length, as in --lines 1",
        };
        return Err(Error::bad_input(message));
    }
    let gap = corpus.len().div_ceil(HELD_OUT_LIMIT).max(50);
    let is_trained = |index: usize| held_out.is_some() || options.measure_every == 0 || index % gap != gap - 1;
    let vocabulary = corpus.vocabulary(is_trained, options)?;
    if vocabulary.is_empty() {
        return Err(Error::bad_input("the stop words and the limits on frequency leave no words to train on"));
    }
    let documents = corpus.select(is_trained, &vocabulary)?;
    let measured = match held_out {
        Some(other) => other.select(|_| true, &vocabulary)?,
        None => corpus.select(|index| !is_trained(index), &vocabulary)?,
    };
    let commonest = corpus.commonest();
    drop(corpus);
    if held_out.is_none() && measured.len() > 0 {
        monitor.note(format_args!("holding out {} documents to measure perplexity on", measured.len()));
    } else if held_out.is_some() && measured.iter().all(|document| document.len() < 2) {
        return Err(Error::bad_input("no held-out document has two words of the training text"));
    }

    let (threads, words) = (Threads::new(options.threads)?, vocabulary.len());
    let mut grid = Grid::new(&documents, words, options.topics, options.seed)?;
    let mut metadata = Metadata {
        topics: options.topics,
        documents: documents.len(),
        tokens: documents.tokens.len(),
        iterations: options.iterations,
        seed: options.seed,
        beta: options.beta,
        perplexity: None,
        commonest,
    };
    drop(documents);
    let (mut alpha, mut sum, mut curve) = (vec![options.alpha; options.topics], Sum::default(), Vec::new());
    let perplexity = |sum: &Sum, metadata: &Metadata, alpha: &[f64]| -> Result<Option<f32>> {
        Ok(completion(&TopicModel::new(metadata, &vocabulary, &sum.mean(), alpha, &[])?, &measured, &threads))
    };
    for iteration in 1..=options.iterations {
        monitor.progress("sampling topics", iteration as u64 - 1, Some(options.iterations as u64))?;
        let (beta, beta_sum) = (metadata.beta as f32, (metadata.beta * words as f64) as f32);
        let smoothing = Smoothing { alpha: alpha.iter().map(|&alpha| alpha as f32).collect(), beta, beta_sum };
        grid.iterate(&smoothing, &threads, monitor)?;
        if iteration.is_multiple_of(FIT_INTERVAL) && options.fit != Fit::Neither {
            priors::fit_alpha(&grid, &mut alpha);
            if options.fit == Fit::Both {
                priors::fit_beta(&grid, words, &mut metadata.beta);
            }
        }
        if options.is_sample(iteration) {
            sum = sum.plus(&grid, words)?;
        }
        let is_due =
            iteration == 1 || iteration == options.iterations || iteration.is_multiple_of(options.measure_every);
        if is_due && options.measure_every > 0 && measured.len() > 0 {
            let found = perplexity(&Sum::default().plus(&grid, words)?, &metadata, &alpha)?;
            curve.extend(found.map(|perplexity| Checkpoint { iteration: iteration as u32, perplexity }));
        }
    }
    metadata.perplexity = perplexity(&sum, &metadata, &alpha)?;
    TopicModel::new(&metadata, &vocabulary, &sum.mean(), &alpha, &curve)
}

/// The perplexity of the second half of each document, given the mixture that its first half shows.
fn completion(model: &TopicModel, documents: &Documents, threads: &Threads) -> Option<f32> {
    let scored = threads.map(documents.iter().collect(), |document| {
        let (seen, unseen) = document.split_at(document.len() / 2);
        let mixture = model.infer(&seen.iter().map(|&token| (token, 1.0)).collect::<Vec<_>>())?;
        Some((model.log_likelihood(&mixture, unseen), unseen.len()))
    });
    let (total, words) = scored.into_iter().flatten().fold((0.0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
    // Single precision hides the last digits, in which systems' logarithms differ.
    (words > 0).then(|| (-total / words as f64).exp() as f32)
}

/// n(word, k), summed over some states of the chain.
#[derive(Default)]
struct Sum {
    counts: Counts,
    states: usize,
}

impl Sum {
    fn plus(&self, grid: &Grid, words: usize) -> Result<Self> {
        let (mut sum, mut added) = (Counts::default(), vec![0.0; grid.totals().len()]);
        let mut now = Vec::new();
        for word in 0..words {
            let earlier =
                self.counts.starts.get(word..word + 2).map_or(0..0, |ends| ends[0] as usize..ends[1] as usize);
            let earlier = &self.counts.entries[earlier];
            now.clear();
            grid.word(word, |topic, count| now.push((u32::from(topic), count as f32)));
            try_reserve(&mut sum.entries, earlier.len() + now.len())?;
            now.iter().for_each(|&(topic, count)| added[topic as usize] = count);
            let mut take = |topic: u32| std::mem::take(&mut added[topic as usize]);
            sum.entries.extend(earlier.iter().map(|old| Count { count: old.count + take(old.topic), ..*old }));
            let new = now.iter().map(|&(topic, _)| Count { topic, count: take(topic) });
            sum.entries.extend(new.filter(|entry| entry.count > 0.0));
            let end = u32::try_from(sum.entries.len());
            sum.starts.push(end.map_err(|_| Error::unsupported("a model is limited to 2^32 pairs of word and topic"))?);
        }
        Ok(Self { counts: sum, states: self.states + 1 })
    }

    fn mean(&self) -> Counts {
        let entries = self.counts.entries.iter().map(|sum| Count { count: sum.count / self.states as f32, ..*sum });
        Counts { starts: self.counts.starts.clone(), entries: entries.collect() }
    }
}
