//! Encoder-decoders: the task of teaching one to write a target for a source, be that text or speech.

pub mod batches;
pub mod characters;
mod copies;
pub mod head;
pub mod names;
pub mod network;
pub mod parallel;
pub mod pretrained;
pub mod speech;
#[cfg(test)]
mod tests;
pub mod tuning;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use fastrand::Rng;
use lugha::base::Monitor;
use lugha::text::Token;
use lugha::{Error, Result};
use serde_json::{Value, json};
use tch::{Device, Tensor};

use crate::dropout::Noise;
use crate::export::Export;
use crate::fit::{self, Defaults, Places, Report, Score, Settings, Task};
use crate::output::Output;
use crate::values;
use crate::weights::{Parameter, Weights};
use batches::{Group, Inputs};
use network::Network;
use tuning::Tuning;

/// The options that `translator` and `finetune` share.
#[derive(clap::Args)]
pub struct Data {
    /// Sentences and their translations, line for line. Give it again to mix in more
    #[arg(long, required = true, num_args = 2, value_names = ["SOURCE", "TARGET"])]
    pub train: Vec<PathBuf>,
    /// Held-out pairs, which decide when to stop and which weights to keep
    #[arg(long, required = true, num_args = 2, value_names = ["SOURCE", "TARGET"])]
    pub dev: Vec<PathBuf>,
    #[command(flatten)]
    pub output: Output,
    /// The most dev pairs to validate on. Of more, an evenly spaced sample is taken
    #[arg(long, default_value_t = 1000, value_parser = values::count(1..=u32::MAX as u64), value_name = "N")]
    pub dev_size: usize,
    /// Pairs with more tokens than this on a side are left out
    #[arg(long, default_value_t = 256, value_parser = values::count(2..=8192), value_name = "N")]
    pub max_length: usize,
    /// The share of each target token's probability that is spread over the vocabulary
    #[arg(long, default_value_t = 0.1, value_parser = values::share, value_name = "X")]
    pub label_smoothing: f64,
}

impl Data {
    pub fn inputs(&self) -> impl Iterator<Item = &PathBuf> + Clone {
        self.train.iter().chain(&self.dev)
    }

    /// At most `--dev-size` of `all`.
    pub fn sample<T>(&self, all: Vec<T>) -> Vec<T> {
        let (len, size) = (all.len(), self.dev_size);
        all.into_iter().enumerate().filter(|(index, _)| index * size % len < size).map(|(_, one)| one).collect()
    }
}

/// What the encoder is given.
pub enum Source<'a> {
    Tokens(&'a [Token]),
    /// `[frames, mel bins]`.
    Frames(Tensor),
}

/// Sources with their targets. There is at least one.
pub trait Examples {
    /// Whether each source is so large that it goes through the network alone.
    const ARE_LARGE: bool;

    fn len(&self) -> usize;

    /// The rows that the encoder makes of a source.
    fn source_len(&self, index: usize) -> usize;

    /// With `random`, it may be varied.
    fn source(&self, index: usize, random: Option<&mut Rng>) -> Result<Source<'_>>;

    /// What the decoder is given before every target: its start token, and any others that it is not to predict.
    fn prompt(&self) -> &[Token];

    /// With its end token.
    fn target(&self, index: usize) -> &[Token];

    /// Of the source and the target.
    fn checksum(&self, index: usize) -> u64;

    /// How near to the targets the library's own search comes with `network`.
    fn score(&self, network: Arc<lugha::neural::Network>, threads: usize, monitor: &Monitor) -> Result<Score>;
}

/// Training a `network` on examples.
pub struct Learning<'a, E> {
    pub network: Network,
    pub tuning: Tuning,
    pub export: Export,
    pub train: E,
    pub dev: E,
    pub data: &'a Data,
    pub defaults: Defaults,
    /// That of the network: see [`Task::identity`].
    pub identity: Value,
    pub device: Device,
}

fn checksums(examples: &impl Examples) -> Vec<u64> {
    (0..examples.len()).map(|index| examples.checksum(index)).collect()
}

impl<E: Examples> Learning<'_, E> {
    pub fn run(&self, settings: &Settings, monitor: &Monitor) -> Result<Report> {
        let trained = HashSet::<u64>::from_iter(checksums(&self.train));
        match (checksums(&self.dev).iter().filter(|sum| trained.contains(sum)).count(), self.dev.len()) {
            (0, _) => {}
            (seen, all) if seen < all => {
                monitor.warn(format_args!("{seen} of the {all} dev pairs are also trained on"))
            }
            _ => return Err(Error::invalid("the dev pairs are also trained on, so they cannot show when to stop")),
        }
        fit::fit(self, settings, self.device, &Places::of(&self.data.output.output), monitor, |weights, file| {
            self.export.write(file, &self.published(weights), monitor)
        })
    }

    fn published(&self, weights: &Weights) -> Weights {
        self.network.names.published(self.tuning.view(weights).merged())
    }

    fn entropy(
        &self,
        weights: &Weights,
        examples: &E,
        part: &[Group],
        noise: &mut Noise<'_>,
    ) -> Result<(Tensor, usize)> {
        let inputs = Inputs::new(examples, part, noise.random(), self.device)?;
        let (states, head) = self.network.forward(&self.tuning.view(weights), &inputs, noise);
        let loss = head::cross_entropy(&states, &head, &inputs.labels, self.data.label_smoothing);
        Ok((loss, inputs.labels.numel()))
    }
}

impl<E: Examples> Task for Learning<'_, E> {
    type Part = Vec<Group>;
    const MEASURE: &'static str = "nats per token";

    fn defaults(&self) -> Defaults {
        self.defaults
    }

    fn pretrained_from(&self) -> Option<f64> {
        (self.tuning.pretrained_len() > 0).then(|| (self.network.stacks[names::DECODER].vocabulary as f64).ln())
    }

    fn identity(&self) -> Value {
        let sum = |examples| format!("{:016x}", xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(&checksums(examples))));
        let mut identity = self.identity.clone();
        identity["label_smoothing"] = self.data.label_smoothing.into();
        identity["training set, tokeniser or language"] = json!([sum(&self.train), self.train.prompt()]);
        identity["dev set or tokeniser"] = sum(&self.dev).into();
        identity
    }

    fn parameters(&self) -> Vec<Parameter> {
        self.tuning.parameters.clone()
    }

    fn activations(&self, batch_tokens: usize) -> u64 {
        let sizes = (0..self.train.len()).map(|index| batches::size(&self.train, index));
        let (longest, all) = (sizes.clone().max().unwrap_or(0), sizes.sum());
        let rows = if E::ARE_LARGE { longest } else { (batch_tokens + longest).min(all) };
        // Validation holds the pretrained weights four times more, on their way into the library.
        self.network.activations(rows) + 4 * self.tuning.pretrained_len()
    }

    fn epoch(&self, batch_tokens: usize, random: &mut Rng) -> Vec<Vec<Self::Part>> {
        batches::epoch(&self.train, batch_tokens, random)
    }

    fn loss(&self, weights: &Weights, part: &Self::Part, noise: &mut Noise<'_>) -> Result<(Tensor, usize)> {
        self.entropy(weights, &self.train, part, noise)
    }

    fn measure_of(&self, loss: f64) -> f64 {
        loss
    }

    fn validate(&self, weights: &Weights, batch_tokens: usize, monitor: &Monitor) -> Result<(f64, Option<Score>)> {
        let (mut nats, mut count) = (0.0, 0);
        for part in batches::epoch(&self.dev, batch_tokens, &mut Rng::with_seed(0)).concat() {
            monitor.check()?;
            let (mean, tokens) = self.entropy(weights, &self.dev, &part, &mut Noise::None)?;
            (nats, count) = (nats + mean.double_value(&[]) * tokens as f64, count + tokens);
        }
        if !nats.is_finite() {
            return Ok((nats, None));
        }
        let Output { output, threads, .. } = &self.data.output;
        let network = self.export.open(output, &self.published(weights))?;
        // The search's own progress and warnings are about lines that the user never sees.
        let quiet = monitor.clone().with_progress(|_| {}).with_log(|_, _| {});
        Ok((nats / count as f64, Some(self.dev.score(network, *threads, &quiet)?)))
    }
}
