//! Fits the Dirichlet priors to the counts, by Minka's fixed point.
//!
//! It needs only differences of the digamma function at whole distances, and those are sums of reciprocals. So no
//! function of the system's is called, and the result is the same everywhere.

use std::ops::RangeInclusive;

use super::grid::Grid;

/// The values that a prior may have.
pub const RANGE: RangeInclusive<f64> = 1e-5..=1e3;
const ROUNDS: usize = 5;

/// How many counts have each value.
#[derive(Clone, Default)]
struct Histogram(Vec<u32>);

impl Histogram {
    fn add(&mut self, count: i32) {
        let count = count as usize;
        if count >= self.0.len() {
            self.0.resize(count + 1, 0);
        }
        self.0[count] += 1;
    }

    /// The sum over the counts n of digamma(n + x) - digamma(x).
    fn rise(&self, x: f64) -> f64 {
        let (mut difference, mut sum) = (0.0, 0.0);
        for (below, &number) in self.0.iter().skip(1).enumerate() {
            difference += 1.0 / (x + below as f64);
            sum += f64::from(number) * difference;
        }
        sum
    }
}

fn bounded(prior: f64) -> f64 {
    prior.clamp(*RANGE.start(), *RANGE.end())
}

/// Moves each topic's `alpha` towards the value that makes the documents' counts likeliest.
pub fn fit_alpha(grid: &Grid, alpha: &mut [f64]) {
    let (mut counts, mut lengths) = (vec![Histogram::default(); alpha.len()], Histogram::default());
    for document in grid.documents() {
        lengths.add(document.iter().sum());
        counts.iter_mut().zip(document).for_each(|(histogram, &count)| histogram.add(count));
    }
    for _ in 0..ROUNDS {
        let all = lengths.rise(alpha.iter().sum());
        alpha.iter_mut().zip(&counts).for_each(|(alpha, counts)| *alpha = bounded(*alpha * counts.rise(*alpha) / all));
    }
}

/// Likewise for `beta`, which all `words` share.
pub fn fit_beta(grid: &Grid, words: usize, beta: &mut f64) {
    let (mut counts, mut totals) = (Histogram::default(), Histogram::default());
    (0..words).for_each(|word| grid.word(word, |_, count| counts.add(count)));
    grid.totals().iter().for_each(|&total| totals.add(total));
    for _ in 0..ROUNDS {
        *beta = bounded(*beta * counts.rise(*beta) / (words as f64 * totals.rise(words as f64 * *beta)));
    }
}
