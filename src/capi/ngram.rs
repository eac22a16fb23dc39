//! The hot path: a host's own decoder steps an n-gram through plain states.

use std::borrow::Cow;
use std::ffi::c_char;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::arguments::{array, array_mut, required};
use super::error::{lugha_error, lugha_status};
use super::guard;
use super::model::{lugha_model, lugha_token};
use crate::base::Result;
use crate::lm::{Lookup, Model};
use crate::ngram::{NgramModel, State};

/// An n-gram model, ready for look-ups that allocate nothing. Any number of threads may share it.
pub struct lugha_ngram {
    model: Arc<NgramModel>,
}

/// As much of a history as can still matter. Copy, compare and hash it as plain bytes: states with
/// equal bytes have equal futures. Other bytes, such as another model's state, give a score that means
/// nothing, but do no harm.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
pub struct lugha_ngram_state {
    /// Private.
    pub opaque: [u32; 6],
}

/// An array of states to be read, copied if the caller wants it overwritten through `output`.
unsafe fn states<'a, T: Clone>(from: *const T, output: *const T, len: usize) -> Result<Cow<'a, [T]>> {
    // SAFETY: the ABI's contract.
    let states = unsafe { array(from, len, "from") }?;
    let overlaps = from.addr().abs_diff(output.addr()) < size_of_val(states);
    Ok(if overlaps { Cow::Owned(states.to_vec()) } else { Cow::Borrowed(states) })
}

/// Gets at the n-gram in `model`. Other kinds of model give `LUGHA_UNSUPPORTED`: use a scorer for them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_ngram_new(
    model: *const lugha_model,
    ngram: *mut *mut lugha_ngram,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe { guard::create(ngram, error, || Ok(lugha_ngram { model: required(model, "model")?.ngram()? })) }
}

/// Stores the state at the start of a sentence or, if not `sentence_start`, the state with no context.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_ngram_start(
    ngram: *const lugha_ngram,
    sentence_start: bool,
    state: *mut lugha_ngram_state,
) {
    // SAFETY: the ABI's contract.
    if let (Some(ngram), false) = (unsafe { ngram.as_ref() }, state.is_null()) {
        let start = catch_unwind(AssertUnwindSafe(|| bytemuck::cast(ngram.model.start(sentence_start))));
        // SAFETY: the ABI's contract.
        unsafe { state.write(start.unwrap_or_default()) };
    }
}

/// Returns the score of `token` after `from`, and stores the state that follows; `next` may be `from`.
/// Step the model's end token to finish a sentence. A token out of range counts as the unknown word.
/// The result is NaN if a pointer is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_ngram_step(
    ngram: *const lugha_ngram,
    from: *const lugha_ngram_state,
    token: lugha_token,
    next: *mut lugha_ngram_state,
) -> f32 {
    if ngram.is_null() || from.is_null() || next.is_null() {
        return f32::NAN;
    }
    // Catching costs nothing here, while the guard's thread-local flag would cost a call.
    catch_unwind(AssertUnwindSafe(|| {
        // SAFETY: the ABI's contract. `from` is no longer borrowed when `next` is written.
        unsafe {
            let (score, state) = (*ngram).model.step(bytemuck::cast_ref(&*from), token);
            next.write(bytemuck::cast(state));
            score
        }
    }))
    .unwrap_or(f32::NAN)
}

/// Takes `count` independent steps, with their waits for memory overlapped. `next` may be `from`,
/// at the cost of a copy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_ngram_step_batch(
    ngram: *const lugha_ngram,
    from: *const lugha_ngram_state,
    tokens: *const lugha_token,
    count: usize,
    scores: *mut f32,
    next: *mut lugha_ngram_state,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract, and `states` copies `from` if `next` overlaps it.
    unsafe {
        guard::call(error, || {
            let from = states(from, next, count)?;
            let from: &[State] = bytemuck::cast_slice(&from);
            let next = bytemuck::cast_slice_mut(array_mut(next, count, "next")?);
            let (tokens, scores) = (array(tokens, count, "tokens")?, array_mut(scores, count, "scores")?);
            Ok(required(ngram, "ngram")?.model.step_batch(from, tokens, scores, next)?)
        })
    }
}

/// Returns the score of a sentence of `length` bytes, perhaps from the start and perhaps with the end token. White
/// space round it is ignored. The result is NaN if a pointer is NULL or the text is not UTF-8.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_ngram_score(
    ngram: *const lugha_ngram,
    sentence: *const c_char,
    length: usize,
    sentence_start: bool,
    sentence_end: bool,
) -> f64 {
    let score = || {
        // SAFETY: the ABI's contract.
        let (handle, bytes) = unsafe { (ngram.as_ref()?, array(sentence.cast::<u8>(), length, "sentence").ok()?) };
        let mut tokens = Vec::with_capacity(64);
        handle.model.info().tokenizer.encode(str::from_utf8(bytes.trim_ascii()).ok()?, &mut tokens).ok()?;
        Some(handle.model.total(&tokens, sentence_start, sentence_end))
    };
    guard::or(None, score).unwrap_or(f64::NAN)
}

/// Returns the length of the n-gram that gives the last of `count` tokens its score after the others; 0 for no tokens.
/// An n-gram whose score is just what backing off would give does not count.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_ngram_match(
    ngram: *const lugha_ngram,
    tokens: *const lugha_token,
    count: usize,
) -> usize {
    // SAFETY: the ABI's contract.
    guard::or(None, || unsafe { Some(ngram.as_ref()?.model.matched(array(tokens, count, "tokens").ok()?)) })
        .unwrap_or(0)
}

/// Frees an n-gram.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_ngram_free(ngram: *mut lugha_ngram) {
    // SAFETY: the ABI's contract.
    unsafe { guard::free(ngram) }
}
