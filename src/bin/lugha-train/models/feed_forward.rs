//! Bengio's feed-forward language model: the embeddings of a window of tokens, side by side, pass through hidden layers.

use fastrand::Rng;
use lugha::text::Token;
use lugha::text::subwords::Subwords;
use serde::Serialize;
use serde_json::{Value, json};
use tch::Tensor;

use super::{Batch, Family};
use crate::corpus::Corpus;
use crate::dropout::Noise;
use crate::weights::{self, Parameter, Role, Weights};
use crate::{torch, values};

/// The share of windows whose oldest tokens are hidden in training. The library fills a window with the unknown token
/// where nothing is known of what went before, so the network must have met that.
const HIDDEN_WINDOWS: f32 = 0.05;

#[derive(Clone, Copy, clap::ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
enum Activation {
    Gelu,
    Relu,
    Tanh,
}

#[derive(Clone, clap::Args, Serialize)]
#[command(next_help_heading = "Network")]
pub struct Shape {
    /// The width of a token's embedding
    #[arg(long, default_value_t = 128, value_parser = values::count(1..=16_384), value_name = "N")]
    embedding: usize,
    /// The width of each hidden layer
    #[arg(long, default_value_t = 384, value_parser = values::count(1..=65_536), value_name = "N")]
    hidden: usize,
    /// The number of hidden layers
    #[arg(long, default_value_t = 1, value_parser = values::count(1..=64), value_name = "N")]
    layers: usize,
    /// Use the embeddings as the output layer. If the two widths differ, one more layer joins them
    #[arg(long)]
    tied: bool,
    /// What follows each hidden layer
    #[arg(long, value_enum, default_value = "gelu")]
    activation: Activation,
}

#[derive(Serialize)]
pub struct FeedForward {
    pub context: usize,
    #[serde(flatten)]
    pub shape: Shape,
}

impl FeedForward {
    fn hidden_sizes(&self) -> Vec<usize> {
        let Shape { embedding, hidden, layers, tied, .. } = self.shape;
        std::iter::repeat_n(hidden, layers).chain((tied && hidden != embedding).then_some(embedding)).collect()
    }

    /// Fills `window` with what comes before `place`, the oldest token first.
    fn fill(window: &mut [Token], corpus: &Corpus, mut place: u32) {
        for slot in window.iter_mut().rev() {
            *slot = corpus.before(place);
            place -= u32::from(*slot != Subwords::START);
        }
    }
}

impl Family for FeedForward {
    const BATCH_TOKENS: usize = 4096;
    const IS_IN_TRANSFORMERS: bool = false;

    fn config(&self) -> Value {
        json!({
            "model_type": "ffnn",
            "context_length": self.context,
            "embedding_size": self.shape.embedding,
            "hidden_sizes": self.hidden_sizes(),
            "activation_function": self.shape.activation,
            "tie_word_embeddings": self.shape.tied,
        })
    }

    fn parameters(&self, vocabulary: usize) -> Vec<Parameter> {
        let mut width = self.context * self.shape.embedding;
        let mut all = vec![Parameter::new("embedding.weight", &[vocabulary, self.shape.embedding], Role::Table(0.1))];
        for (layer, outputs) in self.hidden_sizes().into_iter().enumerate() {
            all.push(Parameter::new(format!("hidden.{layer}.weight"), &[outputs, width], Role::Matrix(1.0)));
            all.push(Parameter::new(format!("hidden.{layer}.bias"), &[outputs], Role::Vector(0.0)));
            width = outputs;
        }
        if !self.shape.tied {
            all.push(Parameter::new("output.weight", &[vocabulary, width], Role::Table(0.02)));
        }
        all.push(Parameter::new("output.bias", &[vocabulary], Role::Vector(0.0)));
        all
    }

    fn activations(&self) -> usize {
        3 * (self.context * self.shape.embedding + self.hidden_sizes().iter().sum::<usize>())
    }

    /// Windows are drawn one by one from all over the text.
    fn batches(&self, corpus: &Corpus, tokens: usize, random: &mut Rng) -> Vec<Batch> {
        let mut places: Vec<u32> = (1..=corpus.len()).collect();
        random.shuffle(&mut places);
        let count = places.len().div_ceil(tokens);
        let batch = |first| places[first..].iter().step_by(count).map(|&place| place..place + 1).collect();
        (0..count).map(batch).collect()
    }

    fn logits(&self, weights: &Weights, corpus: &Corpus, batch: &Batch, noise: &mut Noise<'_>) -> Tensor {
        let mut windows = Vec::new();
        for place in batch.iter().cloned().flatten() {
            let start = windows.len();
            windows.resize(start + self.context, 0);
            Self::fill(&mut windows[start..], corpus, place);
            if let Some(random) = noise.random()
                && random.f32() < HIDDEN_WINDOWS
            {
                windows[start..start + random.usize(1..=self.context)].fill(Subwords::UNKNOWN);
            }
        }
        let table = &weights["embedding.weight"];
        let embedded = table.index_select(0, &torch::indices(windows, table.device()));
        let mut states = embedded.view([-1, (self.context * self.shape.embedding) as i64]);
        for layer in 0..self.hidden_sizes().len() {
            let [weight, bias] = ["weight", "bias"].map(|part| &weights[&format!("hidden.{layer}.{part}")]);
            let mut sums = noise.drop(states).linear(weight, Some(bias));
            states = match self.shape.activation {
                Activation::Gelu => sums.gelu("none"),
                Activation::Relu => sums.relu_(),
                Activation::Tanh => sums.tanh_(),
            };
        }
        noise.drop(states).linear(weights.get("output.weight").unwrap_or(table), Some(&weights["output.bias"]))
    }

    fn published(&self, weights: &Weights) -> Weights {
        weights::copy(weights)
    }
}
