//! What the training loop needs of a network and its data.

use fastrand::Rng;
use lugha::Result;
use lugha::base::Monitor;
use serde_json::Value;
use tch::Tensor;

use super::{Defaults, Score};
use crate::dropout::Noise;
use crate::weights::{Parameter, Weights};

/// A network with its training and validation data.
pub trait Task {
    /// As much of a batch as goes through the network at once.
    type Part;
    /// The unit in which losses are shown.
    const MEASURE: &'static str;

    fn defaults(&self) -> Defaults;

    /// If the network starts from one that has been trained: the loss that guessing would have.
    fn pretrained_from(&self) -> Option<f64> {
        None
    }

    /// An object that tells this task from any other. A key is an option's name, or words if it has a space.
    fn identity(&self) -> Value;

    fn parameters(&self) -> Vec<Parameter>;

    /// About how many values a step holds at once, besides the parameters.
    fn activations(&self, batch_tokens: usize) -> u64;

    /// The batches of one pass over the training data. Their number must not depend on `random`.
    fn epoch(&self, batch_tokens: usize, random: &mut Rng) -> Vec<Vec<Self::Part>>;

    /// The mean loss, and the number of tokens that it is over.
    fn loss(&self, weights: &Weights, part: &Self::Part, noise: &mut Noise<'_>) -> Result<(Tensor, usize)>;

    /// A training loss in the unit [`Self::MEASURE`].
    fn measure_of(&self, loss: f64) -> f64;

    /// The loss on the dev set, in that unit, and the score of a search if the task has one.
    fn validate(&self, weights: &Weights, batch_tokens: usize, monitor: &Monitor) -> Result<(f64, Option<Score>)>;
}

/// Shuffles `groups` into batches of about `tokens`, whose number depends on the groups' sizes alone.
pub fn deal<G>(mut groups: Vec<G>, size: impl Fn(&G) -> usize, tokens: usize, random: &mut Rng) -> Vec<Vec<G>> {
    random.shuffle(&mut groups);
    let (total, mut taken) = (groups.iter().map(&size).sum::<usize>(), 0);
    let count = total.div_ceil(tokens).min(groups.len());
    // Each batch takes groups up to its even share of the whole, but leaves one for each batch to come.
    let batch = |done: usize| {
        let mut batch = Vec::new();
        while (batch.is_empty() || taken < total * done / count) && groups.len() > count - done {
            batch.extend(groups.pop().inspect(|group| taken += size(group)));
        }
        batch
    };
    (1..=count).map(batch).collect()
}

/// The mean loss over a batch's tokens, and its gradient for each parameter.
#[derive(Default)]
pub struct Gradients {
    pub loss: f64,
    pub tokens: usize,
    pub gradients: Vec<Tensor>,
}

impl Gradients {
    pub fn of<T: Task>(
        task: &T,
        parameters: &[Parameter],
        weights: &Weights,
        batch: &[T::Part],
        noise: &mut Noise<'_>,
    ) -> Result<Self> {
        let learned: Vec<_> = parameters.iter().map(|parameter| &weights[&parameter.name]).collect();
        let mut mean = Self::default();
        for part in batch {
            let (loss, tokens) = task.loss(weights, part, noise)?;
            let gradients = Tensor::run_backward(&[&loss], &learned, false, false);
            mean.tokens += tokens;
            let share = tokens as f64 / mean.tokens as f64;
            mean.loss += share * (loss.double_value(&[]) - mean.loss);
            if mean.gradients.is_empty() {
                mean.gradients = gradients;
            } else {
                mean.gradients.iter_mut().zip(&gradients).for_each(|(mean, new)| drop(mean.lerp_(new, share)));
            }
        }
        Ok(mean)
    }
}
