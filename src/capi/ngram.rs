//! The hot path: a host's own decoder steps an n-gram through plain states. And the layouts that it may have.

use std::ffi::c_char;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::arguments::{array, array_mut, choice, required, states};
use super::error::{lugha_error, lugha_status};
use super::guard;
use super::model::{lugha_model, lugha_token};
use super::monitor::{Watch, lugha_monitor};
use crate::base::{Error, Result};
use crate::lm::{Lookup, Model};
use crate::ngram::{Layout, NgramModel, State};

/// An n-gram model, ready for look-ups that allocate nothing. Any number of threads may share it.
pub struct lugha_ngram {
    model: Arc<NgramModel>,
}

/// As much of a history as can still matter. Copy, compare and hash it as plain bytes: states with
/// equal bytes have equal futures. It has a meaning only for the model that made it.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
pub struct lugha_ngram_state {
    /// Private.
    pub opaque: [u32; 6],
}

/// How a `.lugha` file stores its n-grams.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum lugha_layout {
    /// Exact values in hash tables, for the quickest look-ups.
    LUGHA_LAYOUT_FAST = 0,
    /// A succinct trie with quantised values, about a fifth of the size.
    LUGHA_LAYOUT_COMPACT = 1,
}

/// The layout that a `lugha_layout` and a number of `bits` stand for; zero bits means the default.
pub(super) fn layout_of(layout: u32, bits: u32) -> Result<Layout> {
    let layout = match choice(layout, &[Layout::Fast, Layout::COMPACT], "layout")? {
        layout if bits == 0 => layout,
        Layout::Fast => return Err(Error::invalid("bits must be 0 for the fast layout, whose values are exact")),
        Layout::Compact { .. } => Layout::Compact { bits: bits.try_into().unwrap_or(u8::MAX) },
    };
    layout.check().map(|()| layout)
}

/// Makes a copy of an n-gram model in a `lugha_layout`, for use or for `lugha_model_save`. `bits` is the most in a
/// value of the compact layout, from 4 to 16, or 0 for the default, 8. A KenLM trie converts, and its tokens then
/// change; a KenLM probing file gives `LUGHA_UNSUPPORTED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_with_layout(
    model: *const lugha_model,
    layout: u32,
    bits: u32,
    threads: usize,
    monitor: *const lugha_monitor,
    converted: *mut *mut lugha_model,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        lugha_model::create(converted, error, || {
            let (ngram, layout) = (required(model, "model")?.ngram()?, layout_of(layout, bits)?);
            Ok(Arc::new(ngram.with_layout(layout, threads, &*Watch::new(monitor)?)?))
        })
    }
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

/// Returns the score of a sentence of `length` bytes, perhaps from its `start` and perhaps with its `end`. White space
/// round it is ignored. The result is NaN if a pointer is NULL or the text is not UTF-8.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_ngram_score(
    ngram: *const lugha_ngram,
    sentence: *const c_char,
    length: usize,
    start: bool,
    end: bool,
) -> f64 {
    let score = || {
        // SAFETY: the ABI's contract.
        let (handle, bytes) = unsafe { (ngram.as_ref()?, array(sentence.cast::<u8>(), length, "sentence").ok()?) };
        let mut tokens = Vec::with_capacity(64);
        handle.model.info().tokenizer.encode(str::from_utf8(bytes.trim_ascii()).ok()?, &mut tokens).ok()?;
        Some(handle.model.total(&tokens, start, end))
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

/// Frees the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_ngram_free(ngram: *mut lugha_ngram) {
    // SAFETY: the ABI's contract.
    unsafe { guard::free(ngram) }
}
