//! The options of the training loop.

use lugha::base::Device;
use serde::Serialize;

use super::optimizer::Method;
use crate::values;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Training")]
pub struct Settings {
    /// Stop after training for this long, over all runs of the command
    #[arg(long, value_parser = values::not_negative, value_name = "N")]
    pub minutes: Option<f64>,
    /// Stop after this many passes over the training data
    #[arg(long, default_value_t = 50.0, value_parser = values::positive, value_name = "N")]
    pub epochs: f64,
    /// Stop after this many validations in a row that bring no gain. Each also halves the learning rate
    #[arg(long, default_value_t = 3, value_parser = values::count(1..=1_000_000), value_name = "N")]
    pub patience: usize,
    /// How a gradient becomes a step [default: muon]
    #[arg(long, alias = "optimiser", value_enum, ignore_case = true)]
    optimizer: Option<Method>,
    /// The size of a step [default: 0.005 for muon, 0.002 for adamw, 1 for sgd]
    #[arg(long, alias = "lr", value_parser = values::positive, value_name = "X")]
    learning_rate: Option<f64>,
    /// What a step takes off each weight, as a share of it and of the learning rate [default: 0.2, or 0 for sgd]
    #[arg(long, value_parser = values::not_negative, value_name = "X")]
    weight_decay: Option<f64>,
    /// The share of values to drop in training
    #[arg(long, default_value_t = 0.05, value_parser = values::share, value_name = "X")]
    dropout: f64,
    /// The tokens in a step [default: 4096 for a feed-forward model, 2048 for a transformer]
    #[arg(long, value_parser = values::count(1..=1 << 24), value_name = "N")]
    batch_tokens: Option<usize>,
    /// The largest norm of a step's gradient [default: 1, or 0.25 for sgd]
    #[arg(long, value_parser = values::positive, value_name = "X")]
    clip: Option<f64>,
    /// The steps over which the learning rate rises from zero
    #[arg(long, default_value_t = 50, value_name = "STEPS")]
    warm_up: u64,
    /// The steps between validations [default: an epoch, but from 10 to 2000]
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..), value_name = "STEPS")]
    validate_every: Option<u64>,
    /// Decides the first weights, the order of the data and the dropout
    #[arg(long, default_value_t = 1, value_name = "N")]
    seed: u64,
    /// The time between checkpoints
    #[arg(long, default_value_t = 60.0, value_parser = values::not_negative, value_name = "N")]
    pub checkpoint_seconds: f64,
    /// Start afresh, whatever checkpoint there is
    #[arg(long)]
    pub restart: bool,
    /// Where to train: cpu, cuda or cuda:N
    #[arg(long, default_value = "cpu")]
    pub device: Device,
}

/// The settings that decide the weights after each step, with their defaults filled in. The others only say where to stop.
#[derive(Serialize)]
pub struct Recipe {
    pub optimizer: Method,
    pub learning_rate: f64,
    pub weight_decay: f64,
    pub dropout: f64,
    pub batch_tokens: usize,
    pub clip: f64,
    pub warm_up: u64,
    pub validate_every: Option<u64>,
    pub seed: u64,
}

/// The settings that a task has its own defaults for.
#[derive(Clone, Copy)]
pub struct Defaults {
    pub batch_tokens: usize,
    pub optimizer: Method,
    /// The learning rate for Muon.
    pub muon_rate: f64,
}

impl Settings {
    pub fn recipe(&self, defaults: &Defaults) -> Recipe {
        let optimizer = self.optimizer.unwrap_or(defaults.optimizer);
        let (learning_rate, weight_decay, clip) = match optimizer {
            Method::Sgd => (1.0, 0.0, 0.25),
            Method::Adamw => (0.002, 0.2, 1.0),
            Method::Muon => (defaults.muon_rate, 0.2, 1.0),
        };
        Recipe {
            optimizer,
            learning_rate: self.learning_rate.unwrap_or(learning_rate),
            weight_decay: self.weight_decay.unwrap_or(weight_decay),
            dropout: self.dropout,
            batch_tokens: self.batch_tokens.unwrap_or(defaults.batch_tokens),
            clip: self.clip.unwrap_or(clip),
            warm_up: self.warm_up,
            validate_every: self.validate_every,
            seed: self.seed,
        }
    }
}
