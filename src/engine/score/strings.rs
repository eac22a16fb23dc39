//! The total score of each of many sentences that are given as strings.

use std::any::Any;
use std::sync::Arc;

use super::SentenceScorer;
use crate::base::{Monitor, Result, Threads};
use crate::lm::{Model, ScorerOptions};
use crate::ngram::NgramModel;
use crate::text::Token;

/// The sentences that are tokenised and scored at a time.
const STRETCH: usize = 2048;

/// Tokenises `sentences`, the first of which has the number `first`, and shows their tokens to `score`.
fn with_tokens(
    model: &dyn Model,
    sentences: &[&str],
    first: usize,
    score: impl FnOnce(&[&[Token]]) -> Result<()>,
) -> Result<()> {
    let (mut tokens, mut ends) = (Vec::new(), vec![0]);
    for (sentence, number) in sentences.iter().zip(first + 1..) {
        let encoded = model.info().tokenizer.encode(sentence, &mut tokens);
        encoded.map_err(|error| error.at(format_args!("sentence {number}")))?;
        ends.push(tokens.len());
    }
    score(&Vec::from_iter(ends.windows(2).map(|two| &tokens[two[0]..two[1]])))
}

/// Sets `totals[i]` to the natural logarithm of the probability of `sentences[i]`, with its end.
pub fn total_scores(
    model: &Arc<dyn Model>,
    sentences: &[&str],
    totals: &mut [f64],
    options: &ScorerOptions,
    monitor: &Monitor,
) -> Result<()> {
    let count = sentences.len() as u64;
    let report = |done: usize| monitor.progress("scoring sentences", done as u64, Some(count));
    if let Some(ngram) = (&**model as &dyn Any).downcast_ref::<NgramModel>() {
        let stretches: Vec<_> = sentences.chunks(STRETCH).zip(totals.chunks_mut(STRETCH)).enumerate().collect();
        let threads = Threads::new(Threads::resolve(options.threads)?.min(stretches.len().max(1)))?;
        let outcomes = threads.map(stretches, |(index, (sentences, totals))| {
            report(index * STRETCH)?;
            with_tokens(ngram, sentences, index * STRETCH, |tokens| ngram.totals(tokens, totals))
        });
        return outcomes.into_iter().collect();
    }
    // Few enough that a network is soon cancelled, and enough for an n-best list to share its prefixes.
    let (mut scorer, stretch) = (SentenceScorer::new(model, options)?, STRETCH / 8);
    sentences.chunks(stretch).zip(totals.chunks_mut(stretch)).enumerate().try_for_each(
        |(index, (sentences, totals))| {
            report(index * stretch)?;
            with_tokens(&**model, sentences, index * stretch, |tokens| {
                let all = scorer.score(tokens).map_err(|error| match index * stretch {
                    0 => error,
                    first => error.at(format_args!("after the first {first} sentences")),
                })?;
                totals.iter_mut().zip(all).for_each(|(total, scores)| *total = scores.into_iter().map(f64::from).sum());
                Ok(())
            })
        },
    )
}
