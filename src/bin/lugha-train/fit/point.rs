//! Validations, and which of them is the better.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A validation brings a gain if it beats the best by this share.
const LEAST_GAIN: f64 = 0.001;

/// A way to judge what a search with the model writes.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Metric {
    Bleu,
    Chrf,
    Cer,
}

impl Metric {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bleu => "BLEU",
            Self::Chrf => "chrF",
            Self::Cer => "CER",
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Score {
    pub metric: Metric,
    pub percent: f64,
}

impl Score {
    /// Lower is better.
    fn cost(self) -> f64 {
        if self.metric == Metric::Cer { self.percent } else { -self.percent }
    }
}

impl fmt::Display for Score {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {:.2}", self.metric.name(), self.percent)
    }
}

/// One validation.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Point {
    pub epochs: f64,
    pub seconds: f64,
    /// The mean loss since the point before, with dropout, of the weights being trained. A pretrained model's start has none.
    pub train: Option<f64>,
    /// The loss of the averaged weights.
    pub dev: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<Score>,
}

impl Point {
    fn cost(&self) -> f64 {
        self.score.map_or(self.dev, Score::cost)
    }

    /// The better is the lesser. The score decides, if there is one, and then the loss.
    pub fn compare(&self, other: &Self) -> Ordering {
        self.cost().total_cmp(&other.cost()).then(self.dev.total_cmp(&other.dev))
    }

    /// Whether training still pays. Either figure may show it: a translator's BLEU is noise at first, while its loss
    /// falls, and goes on rising after its loss has turned.
    pub fn gains_on(&self, earlier: &[Self]) -> bool {
        let gains = |figure: fn(&Self) -> f64| {
            earlier.iter().map(figure).all(|before| figure(self) < before - LEAST_GAIN * before.abs())
        };
        gains(Self::cost) || gains(|point| point.dev)
    }

    /// The figure that decides, in words. `measure` is the unit of the loss.
    pub fn result(&self, measure: &str) -> String {
        self.score.map_or_else(|| format!("{:.4} {measure}", self.dev), |score| score.to_string())
    }
}
