//! One frame of logits, log-probabilities or probabilities, turned into odds against its best token.

use crate::base::{Error, Result};
use crate::lm::exp;
use crate::text::Token;

/// Loops keep this many independent accumulators, which lets the compiler vectorise them.
const LANES: usize = 8;
/// Scores that are not negative and sum to at most this are probabilities.
const LARGEST_SUM: f32 = 1.05;

#[derive(Default)]
pub struct Frame {
    /// Each token's probability over the best token's.
    pub odds: Vec<f32>,
    /// The best token's probability.
    pub top: f32,
    /// The odds of writing nothing, or zero if they were too low to select.
    pub blank: f32,
    /// The selected tokens that write something.
    pub tokens: Vec<Token>,
    /// The lowest odds that were selected.
    pub floor: f32,
    silence: f32,
}

#[inline]
fn reduce(values: &[f32], first: f32, combine: impl Fn(f32, f32) -> f32) -> f32 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut lanes = [first; LANES];
    for chunk in chunks {
        lanes = std::array::from_fn(|lane| combine(lanes[lane], chunk[lane]));
    }
    let half: [f32; LANES / 2] = std::array::from_fn(|lane| combine(lanes[lane], lanes[lane + LANES / 2]));
    let all = combine(combine(half[0], half[2]), combine(half[1], half[3]));
    rest.iter().fold(all, |all, &value| combine(all, value))
}

fn sum(values: &[f32]) -> f32 {
    reduce(values, 0.0, |a, b| a + b)
}

impl Frame {
    /// Reads `scores`, and counts the `silent` tokens as one blank. Returns false for padding, which is
    /// a frame whose scores are all equal.
    pub fn read(&mut self, scores: &[f32], silent: &[Token]) -> Result<bool> {
        let most = reduce(scores, f32::NEG_INFINITY, |a, b| if a > b { a } else { b });
        let least = reduce(scores, f32::INFINITY, |a, b| if a < b { a } else { b });
        self.odds.clear();
        if least >= 0.0 && sum(scores) <= LARGEST_SUM {
            self.odds.extend(scores.iter().map(|score| score / most));
        } else {
            self.odds.extend(scores.iter().map(|score| exp(score - most)));
        }
        let total = sum(&self.odds);
        if total.is_nan() || most == least {
            return match scores.iter().position(|score| score.is_nan() || *score == f32::INFINITY) {
                Some(column) => Err(Error::bad_input(format!(
                    "column {column} is {}; the acoustic model may have overflowed in half precision",
                    scores[column]
                ))),
                None => Ok(false),
            };
        }
        self.top = total.recip();
        self.silence = silent.iter().map(|&token| std::mem::take(&mut self.odds[token as usize])).sum();
        Ok(true)
    }

    /// Selects the tokens whose odds reach `floor`, but no more than about `limit` of them.
    pub fn select(&mut self, floor: f32, limit: usize) {
        self.floor = floor.max(f32::MIN_POSITIVE);
        self.blank = if self.silence >= self.floor { self.silence } else { 0.0 };
        self.tokens.clear();
        for (first, chunk) in (0..).step_by(32).zip(self.odds.chunks(32)) {
            let mut chosen =
                (0..).zip(chunk).fold(0u32, |bits, (at, &odds)| bits | u32::from(odds >= self.floor) << at);
            while chosen != 0 {
                self.tokens.push(first + chosen.trailing_zeros());
                chosen &= chosen - 1;
            }
        }
        if self.tokens.len() > limit {
            let odds = |token: &Token| self.odds[*token as usize];
            let last = self.tokens.select_nth_unstable_by(limit - 1, |a, b| odds(b).total_cmp(&odds(a)).then(a.cmp(b)));
            self.floor = odds(last.1);
            self.tokens.truncate(limit);
        }
    }

    /// The odds of `token`, or zero if they were too low to select.
    #[inline]
    pub fn selected(&self, token: Token) -> f32 {
        self.odds.get(token as usize).copied().filter(|&odds| odds >= self.floor).unwrap_or(0.0)
    }
}
