//! Merging and pruning n-gram models.

use std::ffi::c_char;
use std::sync::Arc;

use super::arguments::{array, array_mut, lines_in, read_options, required, write_options};
use super::error::{lugha_error, lugha_status};
use super::guard;
use super::model::lugha_model;
use super::monitor::{Watch, lugha_monitor};
use super::ngram::layout_of;
use crate::base::{Error, Result};
use crate::ngram::{self, MixOptions, NgramModel, PruneOptions, PruneTarget};

/// How to store a merged model.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct lugha_merge_options {
    /// Set by `lugha_merge_options_init`.
    pub size: usize,
    /// Default: 1.
    pub threads: usize,
    /// A `lugha_layout`. Default: `LUGHA_LAYOUT_FAST`.
    pub layout: u32,
    /// The most bits in a value of the compact layout, from 4 to 16. Default: 0, which means 8.
    pub bits: u32,
}

impl Default for lugha_merge_options {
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
pub unsafe extern "C" fn lugha_merge_options_init(options: *mut lugha_merge_options, size: usize) {
    // SAFETY: the ABI's contract.
    unsafe { write_options(options, size, lugha_merge_options::default()) }
}

/// Sets the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_prune_options_init(options: *mut lugha_prune_options, size: usize) {
    // SAFETY: the ABI's contract.
    unsafe { write_options(options, size, lugha_prune_options::default()) }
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
    options: *const lugha_merge_options,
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

/// Writes the `count` weights for `lugha_model_merge` that best fit `length` bytes of held-out text,
/// with one sentence a line.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_merge_weights(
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

/// Makes a smaller copy of an n-gram model, by relative-entropy pruning. All unigrams stay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_prune(
    model: *const lugha_model,
    options: *const lugha_prune_options,
    monitor: *const lugha_monitor,
    pruned: *mut *mut lugha_model,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        lugha_model::create(pruned, error, || {
            let (model, given) = (required(model, "model")?.ngram()?, read_options(options)?);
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
