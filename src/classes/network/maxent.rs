//! A maximum-entropy classifier with a class for every word, trained by generalised iterative scaling.
//!
//! A feature has a weight only for the words that it was seen with. Weights are kept as factors, so a word's score is
//! a product, and is one for every word that shares no feature with the instance. Those are never visited.

use super::features::{Instances, MOST_WORDS};
use super::{Link, link_all, strongest};
use crate::base::{Monitor, Result, Threads, try_filled};
use crate::classes::lists::Lists;

/// Expectations are summed in this many fixed shares, so that the number of threads changes no bit.
const SHARES: usize = 8;
/// Factors stay within this of one, either way.
const LARGEST: f32 = 1e6;

pub struct Model {
    instances: Instances,
    /// For each feature, the words that it has a factor for.
    words: Lists<u32>,
    /// Beside `words.items`.
    factors: Vec<f32>,
}

/// One instance's score for each word. Between instances, all are one.
struct Scores(Vec<f64>);

impl Model {
    pub fn train(instances: Instances, rounds: usize, threads: &Threads, monitor: &Monitor) -> Result<Self> {
        let (Instances { features, firsts, feature_count }, mut pairs) = (&instances, Vec::new());
        for (word, own) in (0..).zip(firsts.windows(2)) {
            pairs.extend((own[0]..own[1]).flat_map(|instance| &features[instance]).map(|&feature| (feature, word)));
        }
        // One over the most features of any instance: a step that cannot overshoot.
        let step = ((0..features.len()).map(|instance| features[instance].len()).fold(1, usize::max) as f32).recip();
        let (seen, mut words, mut observed) = (Lists::<u32>::of(*feature_count, pairs), Lists::default(), Vec::new());
        for feature in 0..seen.len() {
            let mut runs: Vec<&[u32]> = seen[feature].chunk_by(|a, b| a == b).collect();
            if runs.len() > MOST_WORDS {
                runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
                runs.truncate(MOST_WORDS);
                runs.sort_by_key(|run| run[0]);
            }
            observed.extend(runs.iter().map(|run| run.len() as f32));
            words.push(runs.iter().map(|run| run[0]));
        }
        let mut model = Self { factors: try_filled(1.0, observed.len())?, instances, words };
        for round in 0..rounds {
            monitor.progress("training", round as u64, Some(rounds as u64))?;
            let shares = threads.map((0..SHARES).collect(), |share| model.expectations(share, monitor));
            let shares = shares.into_iter().collect::<Result<Vec<_>>>()?;
            for (pair, factor) in model.factors.iter_mut().enumerate() {
                let expected: f32 = shares.iter().map(|share| share[pair]).sum();
                let change = (observed[pair] / expected.max(f32::MIN_POSITIVE)).powf(step);
                *factor = (*factor * change).clamp(LARGEST.recip(), LARGEST);
            }
        }
        Ok(model)
    }

    fn blank_scores(&self) -> Scores {
        Scores(vec![1.0; self.instances.firsts.len() - 1])
    }

    /// Sets the `scores` of an instance with these `features`, and gives their sum.
    fn score(&self, features: &[u32], Scores(scores): &mut Scores) -> f64 {
        let mut sum = scores.len() as f64;
        for range in features.iter().map(|&feature| self.words.range(feature as usize)) {
            for (&word, &factor) in self.words.items[range.clone()].iter().zip(&self.factors[range]) {
                let score = &mut scores[word as usize];
                let before = std::mem::replace(score, *score * f64::from(factor));
                sum += *score - before;
            }
        }
        sum
    }

    /// Shows `visit` each word's score that is not one, and makes it one again.
    fn clear(&self, features: &[u32], Scores(scores): &mut Scores, mut visit: impl FnMut(u32, f64)) {
        for &word in features.iter().flat_map(|&feature| &self.words[feature as usize]) {
            match std::mem::replace(&mut scores[word as usize], 1.0) {
                1.0 => {}
                score => visit(word, score),
            }
        }
    }

    /// How often the model expects each pair of a feature and a word, in one `share` of the instances.
    fn expectations(&self, share: usize, monitor: &Monitor) -> Result<Vec<f32>> {
        let (mut expected, mut scores) = (try_filled(0.0, self.factors.len())?, self.blank_scores());
        for instance in (share..self.instances.features.len()).step_by(SHARES) {
            monitor.check()?;
            let features = &self.instances.features[instance];
            let scale = self.score(features, &mut scores).recip();
            for range in features.iter().map(|&feature| self.words.range(feature as usize)) {
                for (sum, &word) in expected[range.clone()].iter_mut().zip(&self.words.items[range]) {
                    *sum += (scores.0[word as usize] * scale) as f32;
                }
            }
            for &feature in features {
                self.words[feature as usize].iter().for_each(|&word| scores.0[word as usize] = 1.0);
            }
        }
        Ok(expected)
    }

    /// Classifies the training instances again. Each word gets links to the `count` others that are likeliest, on the
    /// mean of its instances.
    pub fn links(&self, count: usize, threads: &Threads, monitor: &Monitor) -> Result<Lists<Link>> {
        let Instances { features, firsts, .. } = &self.instances;
        link_all(firsts.len() - 1, threads, monitor, || {
            let (mut scores, mut excesses) = (self.blank_scores(), vec![None; firsts.len() - 1]);
            move |word| {
                // Every word has the probability of a score of one, plus its excess.
                let (own, mut others, mut floor) = (firsts[word]..firsts[word + 1], Vec::new(), 0.0);
                for features in own.clone().map(|instance| &features[instance]) {
                    let scale = (self.score(features, &mut scores) * own.len() as f64).recip();
                    floor += scale;
                    self.clear(features, &mut scores, |other, score| {
                        *excesses[other as usize].get_or_insert_with(|| {
                            others.push(other);
                            0.0
                        }) += (score - 1.0) * scale;
                    });
                }
                let links = others.into_iter().filter_map(|to| {
                    let excess = excesses[to as usize].take().filter(|_| to as usize != word)?;
                    Some(Link { to, strength: ((floor + excess) as f32).clamp(f32::MIN_POSITIVE, 1.0) })
                });
                strongest(links.collect(), count)
            }
        })
    }
}
