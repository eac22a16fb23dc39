//! Modified Kneser-Ney's discounts, and the interpolation of one context (Chen and Goodman, 1998).

use super::count::KEPT;
use crate::text::Token;

/// A word after some context.
#[derive(Clone, Copy)]
pub struct Successor {
    pub word: Token,
    /// The adjusted count, and [`KEPT`].
    pub tally: u32,
    /// At first after the shorter context, and then interpolated.
    pub probability: f32,
}

impl Successor {
    pub fn count(&self) -> u32 {
        self.tally & !KEPT
    }

    pub fn is_kept(&self) -> bool {
        self.tally >= KEPT
    }
}

/// What is taken from an adjusted count of 0, 1, 2, and 3 or more.
#[derive(Clone, Copy)]
pub struct Discounts([f64; 4]);

impl Discounts {
    pub const FALLBACK: Self = Self([0.0, 0.5, 1.0, 1.5]);

    /// The closed-form estimate from the number of n-grams `having` each count, if it gives usable discounts.
    pub fn estimate(having: impl Fn(usize) -> u64) -> Option<Self> {
        let having = [0, 1, 2, 3, 4].map(|count| having(count) as f64);
        let y = having[1] / (having[1] + 2.0 * having[2]);
        let discount = |k: usize| k as f64 - (k + 1) as f64 * y * having[k + 1] / having[k];
        // A discount of zero would forbid every unseen word.
        let is_usable = |k: usize| having[k] > 0.0 && discount(k) > 0.0 && discount(k) <= k as f64;
        (1..=3).all(is_usable).then(|| Self([0.0, discount(1), discount(2), discount(3)]))
    }

    #[inline]
    fn of(&self, count: u32) -> f64 {
        self.0[count.min(3) as usize]
    }

    /// Smooths the successors of one context, and gives its back-off weight. A pruned n-gram's whole count goes to that.
    #[inline]
    pub fn interpolate(&self, successors: &mut [Successor]) -> f64 {
        let (mut total, mut freed) = (0.0, 0.0);
        for successor in &*successors {
            let count = successor.count();
            total += f64::from(count);
            freed += if successor.is_kept() { self.of(count) } else { f64::from(count) };
        }
        for successor in successors {
            let (count, shorter) = (successor.count(), f64::from(successor.probability));
            successor.probability = ((f64::from(count) - self.of(count) + freed * shorter) / total) as f32;
        }
        freed / total
    }
}
