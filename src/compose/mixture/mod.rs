//! Linear mixtures: the weighted mean of the probabilities of several models.
//!
//! Models over words may have unlike word lists and letter case. The mixture has the words of all, and
//! a word that a part lacks gets nothing from it, so rows still sum to one.

mod scorer;
mod union;

use std::sync::Arc;

use crate::base::{Device, Error, Monitor, Result};
use crate::lm::{Info, Model, Scorer, ScorerOptions, mixture_weights, weights_of};
use crate::text::Token;
use scorer::MixtureScorer;
use union::Correspondence;

/// The most parts of one mixture. A part may be a mixture itself.
pub const MAX_PARTS: usize = 8;

#[derive(Clone)]
struct Part {
    model: Arc<dyn Model>,
    /// `None` if it has the mixture's own tokens.
    tokens: Option<Arc<Correspondence>>,
}

impl Part {
    /// Adds `weight` times the probabilities of one of its rows to the `sums` of the mixture's tokens.
    fn add_probabilities(&self, scores: &[f32], weight: f64, sums: &mut [f64]) {
        for (theirs, &score) in scores.iter().enumerate().filter(|&(_, &score)| score != f32::NEG_INFINITY) {
            let ours = self.tokens.as_ref().map_or(theirs, |tokens| tokens.ours[theirs] as usize);
            sums[ours] += weight * f64::from(score).exp();
        }
    }
}

/// A linear mixture. It is normalised if its parts are.
#[derive(Clone)]
pub struct Mixture {
    info: Info,
    parts: Vec<Part>,
    /// Positive, with a sum of one.
    weights: Vec<f64>,
}

impl Mixture {
    /// Mixes `models` in the proportions of `weights`. One of weight zero is left out.
    pub fn new(models: &[Arc<dyn Model>], weights: &[f64]) -> Result<Self> {
        if !(1..=MAX_PARTS).contains(&models.len()) {
            return Err(Error::invalid(format!("a mixture takes 1 to {MAX_PARTS} models, not {}", models.len())));
        }
        check_weights(weights, models.len())?;
        let (models, weights): (Vec<_>, Vec<f64>) =
            models.iter().cloned().zip(weights).filter(|&(_, &weight)| weight > 0.0).unzip();
        let (tokens, correspondences) = union::unite(&models)?;
        let infos = || models.iter().map(|model| model.info());
        let info = Info {
            normalised: infos().all(|info| info.normalised),
            context_length: infos().try_fold(0, |longest, info| Some(longest.max(info.context_length?))),
            max_length: infos().filter_map(|info| info.max_length).min(),
            device: infos().map(|info| info.device).find(|&device| device != Device::Cpu).unwrap_or(Device::Cpu),
            ..tokens
        };
        let parts = models.into_iter().zip(correspondences).map(|(model, tokens)| Part { model, tokens });
        Ok(Self { info, parts: parts.collect(), weights: weights_of(&weights) })
    }

    /// The same parts in other proportions. It shares their word lists, so it is instant.
    pub(crate) fn with_weights(&self, weights: &[f64]) -> Result<Self> {
        check_weights(weights, self.parts.len())?;
        Ok(Self { weights: weights_of(weights), ..self.clone() })
    }

    /// The same parts, in the proportions that make `sentences` likeliest.
    pub(crate) fn fitted(&self, sentences: &[Vec<Token>], monitor: &Monitor) -> Result<Self> {
        let probabilities = self.probabilities(sentences, monitor)?;
        if probabilities.len() <= sentences.len() * self.parts.len() {
            return Err(Error::bad_input("the models know no word of the text that their weights are to be fitted on"));
        }
        self.with_weights(&mixture_weights(&probabilities, self.parts.len()))
    }

    /// Each part's probability of each known token of `sentences`, and of their ends: `[tokens, parts]`.
    pub fn probabilities(&self, sentences: &[Vec<Token>], monitor: &Monitor) -> Result<Vec<f64>> {
        let (mut scorer, mut all) = (MixtureScorer::new(self, &ScorerOptions::default())?, Vec::new());
        for (done, sentence) in (0..).zip(sentences) {
            monitor.progress("fitting the mixture", done, Some(sentences.len() as u64))?;
            scorer.add_probabilities(sentence, &mut all)?;
        }
        Ok(all)
    }

    /// The parts' weights, which sum to one.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The parts.
    pub fn models(&self) -> impl Iterator<Item = &Arc<dyn Model>> {
        self.parts.iter().map(|part| &part.model)
    }
}

fn check_weights(weights: &[f64], models: usize) -> Result<()> {
    if weights.len() != models {
        return Err(Error::invalid(format!("there are {} weights for {models} models", weights.len())));
    }
    let sum: f64 = weights.iter().sum();
    if weights.iter().all(|&weight| weight >= 0.0) && sum.is_normal() {
        return Ok(());
    }
    Err(Error::invalid(format!("the weights are {weights:?}; each must be 0 or more, and one above 0")))
}

impl Model for Mixture {
    fn info(&self) -> &Info {
        &self.info
    }

    fn scorer(self: Arc<Self>, options: &ScorerOptions) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(MixtureScorer::new(&self, options)?))
    }

    fn unigrams(&self) -> Option<Vec<f32>> {
        let mut sums = vec![0.0; self.info.vocabulary().len()];
        for (part, &weight) in self.parts.iter().zip(&self.weights) {
            part.add_probabilities(&part.model.unigrams()?, weight, &mut sums);
        }
        Some(sums.into_iter().map(|sum| sum.ln() as f32).collect())
    }
}
