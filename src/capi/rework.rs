//! N-gram models made of others: in another layout, merged or model.

use std::ffi::c_char;
use std::sync::Arc;

use super::arguments::{array, array_mut, lines_in, required};
use super::error::{lugha_error, lugha_status};
use super::guard;
use super::model::lugha_model;
use super::monitor::{Watch, lugha_monitor};
use super::options::{choice, init, read_options};
use crate::base::{Error, Result};
use crate::ngram::{self, Layout, MixOptions, NgramModel, PruneOptions, PruneTarget};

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
    let layout = match choice(layout, &[Layout::Fast, Layout::COMPACT], "lugha_layout")? {
        layout if bits == 0 => layout,
        Layout::Fast => return Err(Error::invalid("bits must be 0 for the fast layout, whose values are exact")),
        Layout::Compact { .. } => Layout::Compact { bits: bits.try_into().unwrap_or(u8::MAX) },
    };
    layout.check().map(|()| layout)
}

/// How to store a converted or merged model.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct lugha_layout_options {
    /// Set by `lugha_layout_options_init`.
    pub size: usize,
    /// Default: 1.
    pub threads: usize,
    /// A `lugha_layout`. Default: `LUGHA_LAYOUT_FAST`.
    pub layout: u32,
    /// The most bits in a value of the compact layout, from 4 to 16. Default: 0, which means 8.
    pub bits: u32,
}

impl Default for lugha_layout_options {
    fn default() -> Self {
        Self { size: 0, threads: 1, layout: 0, bits: 0 }
    }
}

/// How to prune a model. Set exactly one of `threshold`, `file_size` and `ngrams`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct lugha_prune_options {
    /// Set by `lugha_prune_options_init`.
    pub size: usize,
    /// Default: 1.
    pub threads: usize,
    /// A `lugha_layout`. Default: `LUGHA_LAYOUT_FAST`.
    pub layout: u32,
    /// The most bits in a value of the compact layout, from 4 to 16. Default: 0, which means 8.
    pub bits: u32,
    /// Drop each n-gram whose loss would raise perplexity by less than this fraction, such as 1e-8.
    pub threshold: f64,
    /// The most bytes that the model may take, saved as a `.lugha` file.
    pub file_size: u64,
    /// The most n-grams to keep, of all orders.
    pub ngrams: u64,
}

impl Default for lugha_prune_options {
    fn default() -> Self {
        Self { size: 0, threads: 1, layout: 0, bits: 0, threshold: 0.0, file_size: 0, ngrams: 0 }
    }
}

/// Sets the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_layout_options_init(options: *mut lugha_layout_options, size: usize) {
    // SAFETY: the ABI's contract.
    unsafe { init(options, size) }
}

/// Makes a copy of an n-gram model in another layout, for use or for `lugha_model_save`. A KenLM trie converts, and
/// its tokens then change; a KenLM probing file gives `LUGHA_UNSUPPORTED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_with_layout(
    lm: *const lugha_model,
    options: *const lugha_layout_options,
    monitor: *const lugha_monitor,
    model: *mut *mut lugha_model,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        lugha_model::create(model, error, || {
            let (ngram, given) = (required(lm, "lm")?.ngram()?, read_options(options)?);
            Ok(Arc::new(ngram.with_layout(
                layout_of(given.layout, given.bits)?,
                given.threads,
                &*Watch::new(monitor)?,
            )?))
        })
    }
}

unsafe fn ngrams(models: *const *mut lugha_model, count: usize) -> Result<Vec<Arc<NgramModel>>> {
    // SAFETY: the ABI's contract.
    unsafe { array(models, count, "models")?.iter().map(|&model| required(model, "models[i]")?.ngram()).collect() }
}

/// Mixes `count` n-gram models linearly into one normalised back-off model, which can be saved. They may
/// differ in words and order. The `count` weights are scaled to sum to one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_merge(
    models: *const *mut lugha_model,
    weights: *const f64,
    count: usize,
    options: *const lugha_layout_options,
    monitor: *const lugha_monitor,
    model: *mut *mut lugha_model,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        lugha_model::create(model, error, || {
            let (given, models, weights) =
                (read_options(options)?, ngrams(models, count)?, array(weights, count, "weights")?);
            let options = MixOptions { layout: layout_of(given.layout, given.bits)?, threads: given.threads };
            let models: Vec<&NgramModel> = models.iter().map(Arc::as_ref).collect();
            Ok(Arc::new(ngram::mix(&models, weights, &options, &*Watch::new(monitor)?)?))
        })
    }
}

/// Stores the `count` weights for `lugha_model_merge` that best fit `length` bytes of held-out text,
/// with one sentence a line.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_fit_merge_weights(
    models: *const *mut lugha_model,
    count: usize,
    text: *const c_char,
    length: usize,
    monitor: *const lugha_monitor,
    weights: *mut f64,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract, and fitting drops the lines before it returns.
    unsafe {
        guard::call(error, || {
            let (models, weights) = (ngrams(models, count)?, array_mut(weights, count, "weights")?);
            let models: Vec<&NgramModel> = models.iter().map(Arc::as_ref).collect();
            let fitted = ngram::fit_mix_weights(&models, lines_in(text, length, "the text")?, &*Watch::new(monitor)?)?;
            weights.copy_from_slice(&fitted);
            Ok(())
        })
    }
}

/// Sets the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_prune_options_init(options: *mut lugha_prune_options, size: usize) {
    // SAFETY: the ABI's contract.
    unsafe { init(options, size) }
}

/// Makes a smaller copy of an n-gram model, by relative-entropy pruning. All unigrams stay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_prune(
    lm: *const lugha_model,
    options: *const lugha_prune_options,
    monitor: *const lugha_monitor,
    model: *mut *mut lugha_model,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        lugha_model::create(model, error, || {
            let (model, given) = (required(lm, "lm")?.ngram()?, read_options(options)?);
            let target = match (given.threshold != 0.0, given.file_size, given.ngrams) {
                (true, 0, 0) => PruneTarget::Threshold(given.threshold),
                (false, bytes @ 1.., 0) => PruneTarget::Size(bytes),
                (false, 0, ngrams @ 1..) => PruneTarget::Ngrams(ngrams),
                _ => return Err(Error::invalid("set exactly one of threshold, file_size and ngrams").into()),
            };
            let options = PruneOptions { target, layout: layout_of(given.layout, given.bits)?, threads: given.threads };
            Ok(Arc::new(ngram::prune(&model, &options, &*Watch::new(monitor)?)?))
        })
    }
}
