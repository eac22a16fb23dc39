//! Scores text, and predicts the next token, with any model.

mod documents;
mod sentences;
mod strings;
mod text;
mod totals;

use std::sync::Arc;

pub use self::sentences::SentenceScorer;
use self::sentences::check_length;
pub use self::text::{ScoredLine, TextScorer};
pub use self::totals::Totals;
use crate::base::Result;
use crate::lm::{Candidate, Context, Model, Rows, ScorerOptions};
use crate::text::Token;

pub(crate) use self::strings::total_scores;

/// [`SentenceScorer::score`], once.
pub fn score_sentences(
    model: &Arc<dyn Model>,
    sentences: &[&[Token]],
    options: &ScorerOptions,
) -> Result<Vec<Vec<f32>>> {
    SentenceScorer::new(model, options)?.score(sentences)
}

/// The `k` likeliest tokens after `context`, best first, or all that are allowed if those are fewer.
pub fn top_k(
    model: &Arc<dyn Model>,
    context: &Context<'_>,
    k: usize,
    options: &ScorerOptions,
) -> Result<Vec<Candidate>> {
    check_length(model.info(), context.prompt.len())?;
    let width = model.info().vocabulary().len();
    let mut winners = vec![Candidate::NONE; k.min(width)];
    let mut scorer = Arc::clone(model).scorer(options)?;
    let state = scorer.start(context)?;
    if k > 0 {
        scorer.best(&[state], 1.0, &mut Rows::new(1, width), winners.len(), &mut winners)?;
    }
    winners.retain(|winner| winner.token != Candidate::NONE.token);
    Ok(winners)
}

/// A score as the field's tools print it.
pub fn log10(score: f32) -> f64 {
    f64::from(score) * std::f64::consts::LOG10_E
}
