//! The families of language model, and the task of training any of them.

pub mod feed_forward;
pub mod transformer;

use std::ops::Range;

use fastrand::Rng;
use lugha::Result;
use lugha::base::Monitor;
use serde_json::{Value, json};
use tch::{Device, Reduction, Tensor};

use crate::corpus::Corpus;
use crate::dropout::Noise;
use crate::fit::optimizer::Method;
use crate::fit::{Defaults, Score, Task};
use crate::torch;
use crate::weights::{Parameter, Weights};

/// Runs of places in a corpus, whose tokens are to be predicted.
pub type Batch = Vec<Range<u32>>;

/// A network that predicts each token of a sentence from those before it.
pub trait Family: serde::Serialize {
    /// The default size of a step.
    const BATCH_TOKENS: usize;
    /// Whether `transformers` has a class for it.
    const IS_IN_TRANSFORMERS: bool;

    /// Its `config.json`, less what the tokeniser decides.
    fn config(&self) -> Value;

    fn parameters(&self, vocabulary: usize) -> Vec<Parameter>;

    /// The most tokens in a sentence, with its end, if the network takes sentences whole.
    fn max_length(&self) -> Option<usize> {
        None
    }

    /// About how many values the backward pass needs for each token, besides the logits.
    fn activations(&self) -> usize;

    /// All of `corpus` in batches of about `tokens`. Their number must not depend on `random`.
    fn batches(&self, corpus: &Corpus, tokens: usize, random: &mut Rng) -> Vec<Batch>;

    /// `[tokens, vocabulary]`, in the order of `batch`.
    fn logits(&self, weights: &Weights, corpus: &Corpus, batch: &Batch, noise: &mut Noise<'_>) -> Tensor;

    /// The weights with the names and shapes that go with [`Self::config`].
    fn published(&self, weights: &Weights) -> Weights;
}

/// Training a `family` to predict text.
pub struct Modelling<'a, F> {
    pub family: &'a F,
    pub vocabulary: usize,
    pub train: Corpus,
    pub dev: Corpus,
    pub device: Device,
}

impl<F: Family> Modelling<'_, F> {
    /// The mean cross-entropy in nats, and the number of tokens.
    fn entropy(&self, weights: &Weights, corpus: &Corpus, batch: &Batch, noise: &mut Noise<'_>) -> (Tensor, usize) {
        let places = batch.iter().cloned().flatten();
        let targets = torch::indices(places.map(|place| corpus.tokens[place as usize]), self.device);
        let logits = self.family.logits(weights, corpus, batch, noise);
        (logits.cross_entropy_loss::<Tensor>(&targets, None, Reduction::Mean, -1, 0.0), targets.numel())
    }
}

impl<F: Family> Task for Modelling<'_, F> {
    type Part = Batch;
    const MEASURE: &'static str = "bits per character";

    fn defaults(&self) -> Defaults {
        Defaults { batch_tokens: F::BATCH_TOKENS, optimizer: Method::Muon, muon_rate: 0.005 }
    }

    fn identity(&self) -> Value {
        let mut identity = json!(self.family);
        identity["kind of model"] = self.family.config()["model_type"].take();
        identity["text or tokeniser"] = json!([self.train.checksum(), self.vocabulary]);
        identity["dev text or tokeniser"] = self.dev.checksum().into();
        identity
    }

    fn parameters(&self) -> Vec<Parameter> {
        self.family.parameters(self.vocabulary)
    }

    fn activations(&self, batch_tokens: usize) -> u64 {
        let longest = self.train.sentences().map(<[_]>::len).max().min(self.family.max_length()).unwrap_or(0);
        let tokens = (batch_tokens + longest).min(self.train.len() as usize);
        tokens as u64 * (self.family.activations() + 3 * self.vocabulary) as u64
    }

    fn epoch(&self, batch_tokens: usize, random: &mut Rng) -> Vec<Vec<Batch>> {
        self.family.batches(&self.train, batch_tokens, random).into_iter().map(|batch| vec![batch]).collect()
    }

    fn loss(&self, weights: &Weights, batch: &Batch, noise: &mut Noise<'_>) -> Result<(Tensor, usize)> {
        Ok(self.entropy(weights, &self.train, batch, noise))
    }

    fn measure_of(&self, loss: f64) -> f64 {
        loss * self.train.bits_per_nat()
    }

    fn validate(&self, weights: &Weights, batch_tokens: usize, monitor: &Monitor) -> Result<(f64, Option<Score>)> {
        let mut nats = 0.0;
        for batch in self.family.batches(&self.dev, batch_tokens, &mut Rng::with_seed(0)) {
            monitor.check()?;
            let (mean, tokens) = self.entropy(weights, &self.dev, &batch, &mut Noise::None);
            nats += mean.double_value(&[]) * tokens as f64;
        }
        Ok((nats / f64::from(self.dev.len()) * self.dev.bits_per_nat(), None))
    }
}
