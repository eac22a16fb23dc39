//! Tells a decoder that is stuck from a speaker who repeats a phrase.

use crate::text::Token;

/// A loop covers at least this many tokens, so a word must come back far more often than a sentence.
const LEAST_TOKENS: usize = 32;
const LEAST_OCCURRENCES: usize = 4;

/// If `history`, newest first, ends in a loop: its period, and how many tokens only repeat its first occurrence.
pub(super) fn repeated_tail(history: &[Token]) -> Option<(usize, usize)> {
    if history.len() < LEAST_TOKENS {
        return None;
    }
    (1..=history.len() / LEAST_OCCURRENCES).find_map(|period| {
        let repeats = history.iter().zip(&history[period..]).take_while(|(new, old)| new == old).count();
        (repeats + period >= LEAST_TOKENS.max(LEAST_OCCURRENCES * period)).then_some((period, repeats))
    })
}
