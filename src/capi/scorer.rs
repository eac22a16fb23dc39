//! Scorers: any model, stepped in batches from the host's own search.

use std::sync::Arc;

use super::arguments::{area, array, array_mut, required};
use super::error::{lugha_error, lugha_status};
use super::guard::{self, Exclusive};
use super::model::{lugha_model, lugha_token};
use super::options::{init, read_options};
use super::states::States;
use crate::base::{Error, Result};
use crate::lm::{Context, Rows, Scorer, ScorerOptions, StateId};

/// Scores tokens after histories, with any kind of model. It holds the histories' states.
pub struct lugha_scorer {
    inner: Exclusive<Inner>,
}

struct Inner {
    scorer: Box<dyn Scorer>,
    states: States,
    rows: Rows,
    width: usize,
}

/// Names a history within one scorer. A state never changes, and may be extended many times. Equal
/// states have equal futures. One that was let go, or is another scorer's, is refused. It is never 0, nor above
/// INT64_MAX.
pub type lugha_scorer_state = u64;

/// A token and its score.
#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub struct lugha_candidate {
    /// The token; `LUGHA_NO_TOKEN` where too few tokens are allowed to fill the list.
    pub token: lugha_token,
    /// Its score.
    pub score: f32,
}

/// What a history starts from.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct lugha_context {
    /// Set by `lugha_context_init`.
    pub size: usize,
    /// Nonzero if the history opens a sentence. Otherwise nothing is known of what went before. Default: 1.
    pub sentence_start: u32,
    /// Tokens that have gone before, and are not scored.
    pub prompt: *const lugha_token,
    /// Their number.
    pub prompt_count: usize,
    /// For a translation model, the source sentence, as `lugha_model_encode_source` gives it.
    pub source: *const lugha_token,
    /// The number of its tokens.
    pub source_count: usize,
}

impl Default for lugha_context {
    fn default() -> Self {
        let none = std::ptr::null();
        Self { size: 0, sentence_start: 1, prompt: none, prompt_count: 0, source: none, source_count: 0 }
    }
}

/// Settings of a scorer, a stream or one call that scores.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct lugha_scorer_options {
    /// Set by `lugha_scorer_options_init`.
    pub size: usize,
    /// Threads that a network may use on the CPU. Default: 1.
    pub threads: usize,
}

impl Default for lugha_scorer_options {
    fn default() -> Self {
        Self { size: 0, threads: ScorerOptions::default().threads }
    }
}

pub(super) unsafe fn scorer_options(options: *const lugha_scorer_options) -> Result<ScorerOptions> {
    // SAFETY: the ABI's contract.
    Ok(ScorerOptions { threads: unsafe { read_options(options) }?.threads })
}

/// Sets up the context of a sentence's start.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_context_init(context: *mut lugha_context, size: usize) {
    // SAFETY: the ABI's contract.
    unsafe { init(context, size) }
}

/// Sets the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_scorer_options_init(options: *mut lugha_scorer_options, size: usize) {
    // SAFETY: the ABI's contract.
    unsafe { init(options, size) }
}

/// Makes a scorer with no states yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_scorer_new(
    model: *const lugha_model,
    options: *const lugha_scorer_options,
    scorer: *mut *mut lugha_scorer,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(scorer, error, || {
            let (model, options) = (required(model, "model")?.model(), scorer_options(options)?);
            let scorer = Arc::clone(model).scorer(&options)?;
            let inner =
                Inner { scorer, states: States::new(), rows: Rows::default(), width: model.info().vocabulary().len() };
            Ok(lugha_scorer { inner: Exclusive::new(inner, options.threads) })
        })
    }
}

unsafe fn with_scorer(
    scorer: *mut lugha_scorer,
    error: *mut *mut lugha_error,
    body: impl FnOnce(&mut Inner) -> Result<()>,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe { guard::call(error, || Ok(body(&mut *required(scorer, "scorer")?.inner.enter()?)?)) }
}

/// Stores the state of a history that holds only `context`; NULL is the start of a sentence.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_scorer_start(
    scorer: *mut lugha_scorer,
    context: *const lugha_context,
    state: *mut lugha_scorer_state,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        with_scorer(scorer, error, |inner| {
            let given = read_options(context)?;
            let context = Context {
                sentence_start: given.sentence_start != 0,
                prompt: array(given.prompt, given.prompt_count, "prompt")?,
                source: array(given.source, given.source_count, "source")?,
                ..Context::default()
            };
            let place = array_mut(state, 1, "state")?;
            place[0] = inner.states.name(inner.scorer.start(&context)?);
            Ok(())
        })
    }
}

/// For each `i`, stores the score of `tokens[i]` after `from[i]`, and the state that follows; `next`
/// may be `from`. Pass NULL for whichever of `scores` and `next` you do not need: without `scores`,
/// a network puts the work off, and does all that a later call needs in one batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_scorer_step(
    scorer: *mut lugha_scorer,
    from: *const lugha_scorer_state,
    tokens: *const lugha_token,
    count: usize,
    scores: *mut f32,
    next: *mut lugha_scorer_state,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract. `from` is no longer borrowed when `next` is.
    unsafe {
        with_scorer(scorer, error, |Inner { scorer, states, .. }| {
            let (from, tokens) = (states.ids(array(from, count, "from")?)?, array(tokens, count, "tokens")?);
            if next.is_null() {
                return scorer.score(&from, tokens, array_mut(scores, count, "scores")?);
            }
            let (next, mut ids) = (array_mut(next, count, "next")?, vec![StateId::default(); count]);
            match scores.is_null() {
                true => scorer.advance(&from, tokens, &mut ids)?,
                false => scorer.step(&from, tokens, array_mut(scores, count, "scores")?, &mut ids)?,
            }
            next.iter_mut().zip(ids).for_each(|(name, id)| *name = states.name(id));
            Ok(())
        })
    }
}

/// For each `i`, stores the score of ending the sentence after `from[i]`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_scorer_finish(
    scorer: *mut lugha_scorer,
    from: *const lugha_scorer_state,
    count: usize,
    scores: *mut f32,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        with_scorer(scorer, error, |inner| {
            inner.scorer.finish(&inner.states.ids(array(from, count, "from")?)?, array_mut(scores, count, "scores")?)
        })
    }
}

/// Adds `weight` times the score of every token after `from[i]` to row `i` of `rows`, which is
/// `count` rows of `vocabulary_size`: shallow fusion into the host's own scores.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_scorer_add_rows(
    scorer: *mut lugha_scorer,
    from: *const lugha_scorer_state,
    count: usize,
    weight: f64,
    rows: *mut f32,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        with_scorer(scorer, error, |inner| {
            let (from, sums) =
                (inner.states.ids(array(from, count, "from")?)?, array_mut(rows, area(count, inner.width)?, "rows")?);
            let weight = weight as f32;
            if !weight.is_finite() {
                return Err(Error::invalid(format!("the weight is {weight}")));
            }
            inner.rows.reset(count, inner.width);
            inner.scorer.add_rows(&from, weight, &mut inner.rows)?;
            sums.chunks_exact_mut(inner.width).enumerate().for_each(|(row, sums)| inner.rows.add_to(row, sums));
            Ok(())
        })
    }
}

/// Stores the `k` likeliest tokens after `from[i]`, best first, from `candidates[i * k]` on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_scorer_best(
    scorer: *mut lugha_scorer,
    from: *const lugha_scorer_state,
    count: usize,
    k: usize,
    candidates: *mut lugha_candidate,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        with_scorer(scorer, error, |inner| {
            let from = inner.states.ids(array(from, count, "from")?)?;
            let candidates = bytemuck::cast_slice_mut(array_mut(candidates, area(count, k)?, "candidates")?);
            inner.rows.reset(count, inner.width);
            inner.scorer.best(&from, 1.0, &mut inner.rows, k, candidates)
        })
    }
}

/// Lets go of every state but those in `live`. Call it now and then: until then, states take memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_scorer_retain(
    scorer: *mut lugha_scorer,
    live: *const lugha_scorer_state,
    count: usize,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        with_scorer(scorer, error, |inner| {
            let live = inner.states.ids(array(live, count, "live")?)?;
            inner.states.retain(&live);
            inner.scorer.retain(&live)
        })
    }
}

/// Frees a scorer and its states.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_scorer_free(scorer: *mut lugha_scorer) {
    // SAFETY: the ABI's contract.
    unsafe { guard::free(scorer) }
}
