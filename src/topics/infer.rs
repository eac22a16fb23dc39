//! From words to a mixture of topics, and from a mixture back to words.

use super::model::{Count, TopicModel};
use crate::base::{Error, Result};
use crate::text::Token;

const MAX_ROUNDS: usize = 50;
/// Inference stops once a round changes the mixture by less than this in all.
const TOLERANCE: f32 = 1e-3;

/// A mixture in the form that gives p(word | mixture) from the word's counts alone.
pub(super) struct Blend {
    /// mixture(k) * scale(k).
    weights: Vec<f32>,
    /// The probability of a word with no counts.
    floor: f32,
}

impl Blend {
    #[inline]
    pub fn of(&self, counts: &[Count]) -> f32 {
        let weight = |entry: &Count| self.weights.get(entry.topic as usize).copied().unwrap_or(0.0);
        counts.iter().fold(self.floor, |sum, entry| sum + weight(entry) * entry.count)
    }
}

impl TopicModel {
    pub(super) fn blend(&self, mixture: &[f32]) -> Blend {
        let weights: Vec<f32> = mixture.iter().zip(self.scales.iter()).map(|(share, scale)| share * scale).collect();
        Blend { floor: self.beta() * weights.iter().sum::<f32>(), weights }
    }

    /// The mixture of topics in a text whose words have these `counts`, which may be fractions. A word may be listed
    /// more than once, and the order does not matter. `None` if no word of the model has a finite count above zero.
    ///
    /// Each round shares every word's count out among the topics, by p(word | k) and the mixture so far; the sums
    /// plus alpha give the next mixture. A round takes time linear in the number of distinct words.
    pub fn infer(&self, counts: &[(Token, f32)]) -> Option<Vec<f32>> {
        let is_known = |&(token, count): &(Token, f32)| {
            (token as usize) < self.vocabulary().len() && count > 0.0 && count.is_finite()
        };
        let mut sorted: Vec<_> = counts.iter().copied().filter(is_known).collect();
        sorted.sort_unstable_by_key(|&(token, count)| (token, count.to_bits()));
        // As shares of the whole, counts of any size stay within single precision.
        let size = sorted.iter().map(|word| f64::from(word.1)).sum::<f64>();
        let size = size + self.alpha().iter().map(|&alpha| f64::from(alpha)).sum::<f64>();
        let share_of = |same: &[(Token, f32)]| (same.iter().map(|word| f64::from(word.1)).sum::<f64>() / size) as f32;
        let words: Vec<_> =
            sorted.chunk_by(|a, b| a.0 == b.0).map(|same| (self.counts(same[0].0), share_of(same))).collect();
        if words.is_empty() {
            return None;
        }
        let mut mixture = vec![1.0 / self.topics() as f32; self.topics()];
        let mut sums = vec![0.0_f32; self.topics()];
        for _ in 0..MAX_ROUNDS {
            let (blend, mut common) = (self.blend(&mixture), 0.0);
            for &(counts, share) in &words {
                let gain = share / blend.of(counts);
                common += gain * self.beta();
                for entry in counts {
                    if let Some(sum) = sums.get_mut(entry.topic as usize) {
                        *sum += gain * entry.count;
                    }
                }
            }
            let mut change = 0.0;
            for (((share, sum), weight), &alpha) in
                mixture.iter_mut().zip(&mut sums).zip(blend.weights).zip(self.alpha())
            {
                let next = weight * (std::mem::take(sum) + common) + (f64::from(alpha) / size) as f32;
                change += (next - std::mem::replace(share, next)).abs();
            }
            if change < TOLERANCE {
                break;
            }
        }
        // Only a damaged file gives anything but numbers.
        normalised(&mixture)
    }

    /// [`Self::infer`] for running text.
    pub fn infer_text(&self, text: &str) -> Option<Vec<f32>> {
        let mut tokens = Vec::new();
        self.encode(text, &mut tokens);
        self.infer(&tokens.into_iter().map(|token| (token, 1.0)).collect::<Vec<_>>())
    }

    /// Writes p(word | `mixture`) / p(word) for each word of the vocabulary to `out`. The mixture has a weight for
    /// each topic, and is scaled to sum to one.
    pub fn ratios(&self, mixture: &[f32], out: &mut [f32]) -> Result<()> {
        let (topics, words) = (self.topics(), self.vocabulary().len());
        if (mixture.len(), out.len()) != (topics, words) {
            return Err(Error::invalid(format!(
                "the model has {topics} topics and {words} words, but {} weights and room for {} words were given",
                mixture.len(),
                out.len()
            )));
        }
        let mixture = normalised(mixture)
            .ok_or_else(|| Error::invalid("the weights of topics must be finite, not negative, and not all zero"))?;
        let blend = self.blend(&mixture);
        out.iter_mut().zip(self.all_counts()).for_each(|(out, counts)| *out = blend.of(counts));
        out.iter_mut().zip(self.unigrams()).for_each(|(out, unigram)| *out /= unigram);
        if out.iter().fold(true, |sound, ratio| sound & (*ratio > 0.0) & (*ratio < f32::INFINITY)) {
            Ok(())
        } else {
            Err(Error::bad_input("the topic model is damaged; check its file with `lugha info --verify`"))
        }
    }

    pub(super) fn log_likelihood(&self, mixture: &[f32], tokens: &[Token]) -> f64 {
        let blend = self.blend(mixture);
        tokens.iter().map(|&token| f64::from(blend.of(self.counts(token))).ln()).sum()
    }
}

fn normalised(weights: &[f32]) -> Option<Vec<f32>> {
    let sum: f64 = weights.iter().map(|&weight| f64::from(weight)).sum();
    (sum > 0.0 && sum.is_finite() && weights.iter().all(|&weight| weight >= 0.0))
        .then(|| weights.iter().map(|&weight| (f64::from(weight) / sum) as f32).collect())
}
