//! Bridges: models over one kind of token that take their scores from a model over another, so that
//! a search never knows of the difference.

mod costs;
mod habits;
mod renumber;
mod rows;
mod spellings;
mod token;
mod trie;
mod word;
mod word_scorer;

pub use costs::WordCosts;
pub(super) use habits::{fold, is_mark};
pub use token::TokenBridge;
pub use word::WordBridge;

use std::sync::Arc;

use crate::base::Result;
use crate::lm::{Context, Info, Model, Rows, ScorerOptions};
use crate::text::Token;

/// Each token's score with no context.
fn unigrams(lm: &Arc<dyn Model>) -> Result<Vec<f32>> {
    if let Some(unigrams) = lm.unigrams() {
        return Ok(unigrams);
    }
    let mut scorer = Arc::clone(lm).scorer(&ScorerOptions::default())?;
    let start = scorer.start(&Context { sentence_start: false, ..Context::default() })?;
    let mut rows = Rows::new(1, lm.info().vocabulary().len());
    scorer.add_rows(&[start], 1.0, &mut rows)?;
    Ok(rows.to_vec(0))
}

/// The words that text can hold: UTF-8, and no marker such as `<s>`.
fn real_words(info: &Info) -> impl Iterator<Item = (Token, &str)> {
    (0..).zip(info.vocabulary().iter()).filter_map(|(token, word)| {
        let marker = token == info.end || Some(token) == info.unknown || matches!(word, [b'<', _, .., b'>']);
        Some((token, std::str::from_utf8(word).ok().filter(|_| !marker)?))
    })
}
