//! The collapsed Gibbs step. A word of a document takes topic k with a probability proportional to
//!
//! `c[k] * (n(word, k) + beta)`, where `c[k] = (n(document, k) + alpha[k]) / (n(k) + words * beta)`,
//!
//! with the word itself left out of all counts. The present topic comes first in the draw: most words keep it, and then
//! nothing is written. Only IEEE arithmetic in a fixed order is used, so every processor draws the same topics.

use crate::base::Result;

/// Holds n(word, k) for some words, and redraws their topics.
pub trait Sampler: Sized + Send {
    /// Some documents' occurrences of those words.
    type Cell: Send;

    /// With no counts yet, for words that will occur so often.
    fn new(frequencies: &[usize], topics: usize) -> Result<Self>;

    /// Counts in some documents. Each is its number, and its words with their topics.
    fn add(&mut self, runs: Vec<(u32, &[(u32, u16)])>) -> Result<Self::Cell>;

    /// Redraws every word of `cell`. `documents` is n(document, k), and `totals` is n(k).
    fn redraw(
        &mut self,
        cell: &mut Self::Cell,
        documents: &mut [i32],
        totals: &mut [i32],
        priors: &Smoothing,
        random: &mut fastrand::Rng,
    );

    /// Calls `visit` with each topic that `word` has, and its count.
    fn word(&self, word: usize, visit: impl FnMut(u16, i32));
}

/// The priors, as samplers take them.
pub struct Smoothing {
    pub alpha: Vec<f32>,
    pub beta: f32,
    /// `beta` times the number of words.
    pub beta_sum: f32,
}

impl Smoothing {
    /// `c[topic]`, given n(document, topic) and n(topic).
    #[inline(always)]
    pub fn weight(&self, topic: usize, count: i32, total: i32) -> f32 {
        (count as f32 + self.alpha[topic]) / (total as f32 + self.beta_sum)
    }

    /// Writes all of a document's c.
    #[inline(always)]
    pub fn fill(&self, weights: &mut [f32], document: &[i32], totals: &[i32]) {
        for (((c, &count), &alpha), &total) in weights.iter_mut().zip(document).zip(&self.alpha).zip(totals) {
            *c = (count as f32 + alpha) / (total as f32 + self.beta_sum);
        }
    }
}

/// Random `bits` as a number from 0 up to 1.
#[inline(always)]
pub fn unit(bits: u32) -> f32 {
    (bits >> 8) as i32 as f32 / (1 << 24) as f32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::topics::{dense::Dense, sparse::Sparse};

    /// Three words, in two documents, are few enough to write the posterior out. Other text gives the topics unequal totals.
    fn visits_states_as_the_exact_posterior_says<S: Sampler>() {
        const TOPICS: usize = 37;
        let alpha: Vec<f32> = (0..TOPICS).map(|topic| 0.02 * (topic % 7 + 1) as f32).collect();
        let (priors, rounds) = (Smoothing { alpha, beta: 0.1, beta_sum: 0.2 }, 200_000);
        let others: Vec<i32> = (0..TOPICS as i32).map(|topic| 1000 * (topic % 5 + 1)).collect();
        // What is observed: the topic of word 1, and whether word 0 has one topic twice, and shares one with word 1.
        let outcome = |[a, b]: [usize; 2], c: usize| 4 * c + 2 * usize::from(a == b) + usize::from(a == c || b == c);
        let mut exact = vec![0.0; 4 * TOPICS];
        for [a, b, c] in (0..TOPICS.pow(3)).map(|all| [all % TOPICS, all / TOPICS % TOPICS, all / TOPICS / TOPICS]) {
            let seen = |is_seen: bool| f32::from(u8::from(is_seen));
            let documents = priors.alpha[a] * priors.alpha[b] * (priors.alpha[c] + seen(a == c));
            let totals: f64 = [a, b, c].iter().map(|&topic| f64::from(others[topic])).product();
            exact[outcome([a, b], c)] += f64::from(documents * (priors.beta + seen(a == b))) / totals;
        }

        let mut sampler = S::new(&[2, 1], TOPICS).unwrap();
        let mut cell = sampler.add(vec![(0, &[(0, 0), (1, 0)]), (1, &[(0, 0)])]).unwrap();
        let (mut documents, mut totals) = (vec![0; 2 * TOPICS], others.clone());
        (documents[0], documents[TOPICS], totals[0]) = (2, 1, totals[0] + 3);
        let (mut visits, mut random) = (vec![0.0; 4 * TOPICS], fastrand::Rng::with_seed(1));
        for _ in 0..rounds {
            sampler.redraw(&mut cell, &mut documents, &mut totals, &priors, &mut random);
            let mut topics = Vec::new();
            (0..2).for_each(|word| {
                sampler.word(word, |topic, count| topics.extend((0..count).map(|_| usize::from(topic))))
            });
            visits[outcome([topics[0], topics[1]], topics[2])] += 1.0;
        }
        let total: f64 = exact.iter().sum();
        let distance: f64 =
            exact.iter().zip(visits).map(|(p, visits)| (p / total - visits / f64::from(rounds)).abs()).sum();
        assert!(distance < 0.04, "{distance}");
        let both = |topic: usize| others[topic] + documents[topic] + documents[TOPICS + topic];
        assert!(totals.into_iter().eq((0..TOPICS).map(both)));
    }

    #[test]
    fn the_dense_chain_is_right() {
        visits_states_as_the_exact_posterior_says::<Dense>();
    }

    #[test]
    fn the_sparse_chain_is_right() {
        visits_states_as_the_exact_posterior_says::<Sparse>();
    }
}
