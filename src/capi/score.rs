//! Scoring whole sentences and files.

use std::ffi::c_char;

use super::arguments::{array_mut, counted_text, file_path, required, texts};
use super::error::{lugha_error, lugha_status};
use super::guard;
use super::model::lugha_model;
use super::monitor::{Watch, lugha_monitor};
use super::options::fill;
use super::result::lugha_result;
use super::scorer::{lugha_scorer_options, scorer_options};
use crate::base::{Error, Result};
use crate::engine::score::{SentenceScorer, TextScorer, Totals, total_scores};
use crate::text::Lines;

/// Sentences scored between two reports of progress: enough for an n-best list to share its prefixes.
const STRETCH: usize = 1024;

/// Sums over the sentences of a file. The end of each counts as one token and one character.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct lugha_totals {
    /// Set by the call that fills it.
    pub size: usize,
    /// Lines that are not blank.
    pub sentences: u64,
    /// Tokens, unknown ones included.
    pub tokens: u64,
    /// Unknown tokens.
    pub unknown: u64,
    /// Characters.
    pub characters: u64,
    /// The score of all tokens. Perplexity is exp(-score / tokens).
    pub score: f64,
    /// The score of the known tokens.
    pub known_score: f64,
}

/// Scores whole sentences, such as an n-best list; a network computes shared prefixes once. The
/// result has one hypothesis for each, with its `total`, its tokens and their scores.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_score(
    model: *const lugha_model,
    sentences: *const *const c_char,
    count: usize,
    options: *const lugha_scorer_options,
    monitor: *const lugha_monitor,
    result: *mut *mut lugha_result,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(result, error, || {
            let (model, watch) = (required(model, "model")?.model(), Watch::new(monitor)?);
            let sentences = texts(sentences, count, "sentences")?;
            let encode = |sentence: &&str| {
                let mut tokens = Vec::new();
                model.info().tokenizer.encode(sentence, &mut tokens).map(|()| tokens)
            };
            let tokens = sentences.iter().map(encode).collect::<Result<Vec<_>>>()?;
            let (mut scorer, mut scores) = (SentenceScorer::new(model, &scorer_options(options)?)?, Vec::new());
            for stretch in tokens.chunks(STRETCH) {
                watch.progress("scoring sentences", scores.len() as u64, Some(count as u64))?;
                let found = scorer.score(&stretch.iter().map(Vec::as_slice).collect::<Vec<_>>());
                let first = scores.len();
                scores.extend(found.map_err(|error| match first {
                    0 => error,
                    _ => error.at(format_args!("after the first {first} sentences")),
                })?);
            }
            Ok(lugha_result::of_scored(sentences.into_iter().zip(tokens).zip(scores)))
        })
    }
}

/// Stores just the `totals` of `count` sentences: the quickest way to score many. They lie end to end in the `length`
/// bytes of `sentences`, with a NUL between each two. White space round a sentence is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_score_packed(
    model: *const lugha_model,
    sentences: *const c_char,
    length: usize,
    count: usize,
    options: *const lugha_scorer_options,
    monitor: *const lugha_monitor,
    totals: *mut f64,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let (model, watch) = (required(model, "model")?.model(), Watch::new(monitor)?);
            let text = counted_text(sentences, length, "sentences")?;
            let all: Vec<_> = text.split('\0').map(str::trim_ascii).filter(|_| count > 0 || length > 0).collect();
            if all.len() != count {
                let message = format!("there are {} sentences, not {count}; none may hold a NUL", all.len());
                return Err(Error::invalid(message).into());
            }
            Ok(total_scores(model, &all, array_mut(totals, count, "totals")?, &scorer_options(options)?, &watch)?)
        })
    }
}

/// Scores a file with one sentence a line, and fills `totals`, which is `size` bytes long.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_score_file(
    model: *const lugha_model,
    path: *const c_char,
    options: *const lugha_scorer_options,
    monitor: *const lugha_monitor,
    totals: *mut lugha_totals,
    size: usize,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            fill(totals, size, lugha_totals::default())?;
            let watch = Watch::new(monitor)?;
            let mut scorer = TextScorer::new(required(model, "model")?.model(), &scorer_options(options)?)?;
            let (mut lines, mut sums) = (Lines::open(file_path(path, "path")?)?, Totals::default());
            while let Some(scored) = scorer.next_lines(&mut lines, &watch)? {
                scored.iter().for_each(|line| sums += line.totals);
            }
            let found = lugha_totals {
                size,
                sentences: sums.sentences,
                tokens: sums.tokens,
                unknown: sums.oov,
                characters: sums.characters,
                score: sums.log10 * std::f64::consts::LN_10,
                known_score: sums.log10_without_oov * std::f64::consts::LN_10,
            };
            Ok(fill(totals, size, found)?)
        })
    }
}
