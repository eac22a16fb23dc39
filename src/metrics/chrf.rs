//! chrF with sacreBLEU's defaults: characters up to order 6, no white space, no word n-grams, and beta 2.

use std::iter::Sum;
use std::ops::Add;

use super::overlap::{Overlap, is_space};
use crate::text::nfc;

/// Recall matters this many times as much as precision.
const BETA: f64 = 2.0;

/// The counts behind chrF, for one sentence or a sum of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Chrf {
    /// Character n-grams of orders 1 to 6.
    pub orders: [Overlap; 6],
}

impl Chrf {
    /// Counts one sentence, in Unicode NFC. An order that the reference is too short for counts for nothing.
    pub fn of(reference: &str, hypothesis: &str) -> Self {
        let characters = |text: &str| nfc(text).chars().filter(|&character| !is_space(character)).collect::<Vec<_>>();
        let orders = Overlap::orders(&characters(reference), &characters(hypothesis));
        Self { orders: orders.map(|order| if order.reference > 0 { order } else { Overlap::default() }) }
    }

    /// The share of the hypothesis's n-grams that are right, averaged over orders, in percent.
    pub fn precision(&self) -> f64 {
        self.mean_share(|order| order.hypothesis)
    }

    /// The share of the reference's n-grams that were found, averaged over orders, in percent.
    pub fn recall(&self) -> f64 {
        self.mean_share(|order| order.reference)
    }

    /// The score, in percent.
    pub fn score(&self) -> f64 {
        let (precision, recall) = (self.precision(), self.recall());
        if recall > 0.0 { (1.0 + BETA * BETA) * precision * recall / (BETA * BETA * precision + recall) } else { 0.0 }
    }

    fn mean_share(&self, whole: impl Fn(&Overlap) -> u64) -> f64 {
        let counted = self.orders.iter().filter(|order| order.reference > 0 && order.hypothesis > 0);
        let sum = counted.clone().fold(0.0, |sum, order| sum + order.shared as f64 / whole(order) as f64);
        100.0 * sum / counted.count().max(1) as f64
    }
}

impl Add for Chrf {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { orders: Overlap::sums(self.orders, other.orders) }
    }
}

impl Sum for Chrf {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}
