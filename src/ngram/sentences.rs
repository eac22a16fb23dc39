//! Whole sentences under an n-gram, for callers that want only their totals.

use super::{END, NgramModel, State};
use crate::base::Result;
use crate::lm::Lookup;
use crate::lm::backoff::Backoff;
use crate::text::Token;

/// The sentences that are stepped side by side.
const LANES: usize = 128;

impl NgramModel {
    /// The score of `tokens`, perhaps from the `start` of a sentence, and perhaps with its `end`.
    pub fn total(&self, tokens: &[Token], start: bool, end: bool) -> f64 {
        let (mut state, mut total) = (self.start(start), 0.0);
        for &token in tokens {
            let score;
            (score, state) = self.step(&state, token);
            total += f64::from(score);
        }
        if end { total + f64::from(self.step(&state, END).0) } else { total }
    }

    /// Sets `totals[i]` to the score of the whole sentence `sentences[i]`, with the waits for memory overlapped.
    pub(crate) fn totals(&self, sentences: &[&[Token]], totals: &mut [f64]) -> Result<()> {
        let start = self.start(true);
        let mut waiting = sentences.iter().zip(totals).map(|(tokens, total)| {
            *total = 0.0;
            (tokens.iter(), total)
        });
        let mut lanes: Vec<_> = waiting.by_ref().take(LANES).collect();
        let (mut from, mut next) = (vec![start; LANES], vec![start; LANES]);
        let (mut tokens, mut scores, mut is_over) = ([END; LANES], [0.0; LANES], [false; LANES]);
        while !lanes.is_empty() {
            let len = lanes.len();
            for ((lane, token), is_over) in lanes.iter_mut().zip(&mut tokens).zip(&mut is_over) {
                (*token, *is_over) = lane.0.next().map_or((END, true), |&token| (token, false));
            }
            self.step_batch(&from[..len], &tokens[..len], &mut scores[..len], &mut next[..len])?;
            for lane in (0..len).rev() {
                *lanes[lane].1 += f64::from(scores[lane]);
                if !is_over[lane] {
                    continue;
                }
                if let Some(sentence) = waiting.next() {
                    (lanes[lane], next[lane]) = (sentence, start);
                } else {
                    drop(lanes.swap_remove(lane));
                    next[lane] = next[lanes.len()];
                }
            }
            std::mem::swap(&mut from, &mut next);
        }
        Ok(())
    }

    /// The length of the longest n-gram at the end of `tokens` that changes the last one's score from what backing off
    /// would give.
    pub fn matched(&self, tokens: &[Token]) -> usize {
        let Some((&last, history)) = tokens.split_last() else { return 0 };
        let context = |len: usize| {
            history[history.len() - len..].iter().fold(State::default(), |state, &token| self.step(&state, token).1)
        };
        let is_listed = |len: &usize| {
            let own = context(*len);
            self.back_off(&own).filter(|_| own != context(len - 1)).is_some_and(|(backoff, shorter)| {
                let (score, backed_off) = (self.step(&own, last).0, backoff + self.step(&shorter, last).0);
                // Layouts add their back-offs in different orders.
                (score - backed_off).abs() > 4.0 * f32::EPSILON * score.abs()
            })
        };
        1 + (1..self.order().min(tokens.len())).rev().find(is_listed).unwrap_or(0)
    }
}
