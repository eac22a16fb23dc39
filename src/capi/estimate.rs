//! Estimating n-gram models.

use std::ffi::c_char;
use std::ptr::null;
use std::sync::Arc;

use super::arguments::{array, check_not_read, file_path, file_paths, lines_in, optional_path, texts};
use super::error::{lugha_error, lugha_status};
use super::guard::{self, Outcome};
use super::model::lugha_model;
use super::monitor::{Watch, lugha_monitor};
use super::options::{init, read_options};
use super::rework::layout_of;
use crate::base::{Error, Result};
use crate::classes::Classes;
use crate::engine;
use crate::lm::Model;
use crate::ngram::{self, EstimateOptions, Estimator};
use crate::text::{Lines, Segmenter};

/// How to estimate an n-gram model.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct lugha_estimate_options {
    /// Set by `lugha_estimate_options_init`.
    pub size: usize,
    /// Default: 1. The model does not depend on it.
    pub threads: usize,
    /// The length of the longest n-grams. Default: 4.
    pub order: usize,
    /// For each order from 1, the count at or below which n-grams are dropped. The last also serves
    /// for higher orders. Default: NULL, which keeps all.
    pub prune: *const u64,
    /// The number of those counts.
    pub prune_count: usize,
    /// The model's words, whether or not they occur. Others count as `<unk>`. Default: NULL, for those of the text.
    pub vocabulary: *const *const c_char,
    /// The number of those words.
    pub vocabulary_count: usize,
    /// Keep only this many of the commonest words. Others count as `<unk>`. Default: 0, which keeps all.
    pub vocabulary_size: usize,
    /// The path of a tokeniser that cuts the text, or "characters". The model keeps it. Default: NULL, for words.
    pub tokenizer: *const c_char,
    /// The path of a file of word classes, which makes the model one over those. Default: NULL.
    pub classes: *const c_char,
    /// The folder for what does not fit in memory. Default: NULL, for the system's temporary folder, or /var/tmp
    /// if that is held in memory.
    pub temporary_folder: *const c_char,
    /// A `lugha_layout`. Default: `LUGHA_LAYOUT_FAST`.
    pub layout: u32,
    /// The most bits in a value of the compact layout, from 4 to 16. Default: 0, which means 8.
    pub bits: u32,
    /// The memory to keep to, in bytes. It changes no result. Default: 0, for three quarters of what is available.
    pub memory: u64,
}

impl Default for lugha_estimate_options {
    fn default() -> Self {
        let EstimateOptions { order, threads, .. } = EstimateOptions::default();
        Self {
            size: 0,
            order,
            threads,
            prune: null(),
            prune_count: 0,
            vocabulary: null(),
            vocabulary_count: 0,
            vocabulary_size: 0,
            tokenizer: null(),
            temporary_folder: null(),
            layout: 0,
            bits: 0,
            memory: 0,
            classes: null(),
        }
    }
}

unsafe fn estimate_options(options: *const lugha_estimate_options) -> Result<EstimateOptions> {
    // SAFETY: the ABI's contract.
    unsafe {
        let given = read_options(options)?;
        let words = texts(given.vocabulary, given.vocabulary_count, "vocabulary")?;
        Ok(EstimateOptions {
            order: given.order,
            prune: array(given.prune, given.prune_count, "prune")?.to_vec(),
            vocabulary: (!given.vocabulary.is_null()).then(|| words.into_iter().map(String::from).collect()),
            vocabulary_size: Some(given.vocabulary_size).filter(|&size| size > 0),
            segmenter: optional_path(given.tokenizer, "tokenizer")?.map(Segmenter::open).transpose()?,
            layout: layout_of(given.layout, given.bits)?,
            memory: Some(given.memory).filter(|&bytes| bytes > 0),
            temporary_folder: optional_path(given.temporary_folder, "temporary_folder")?.map(Into::into),
            threads: given.threads,
        })
    }
}

unsafe fn estimate(
    texts: impl IntoIterator<Item = Result<Lines>>,
    options: *const lugha_estimate_options,
    monitor: *const lugha_monitor,
) -> Outcome<Arc<dyn Model>> {
    // SAFETY: the ABI's contract.
    unsafe {
        let (classes, watch) = (read_options(options)?.classes, Watch::new(monitor)?);
        if classes.is_null() {
            return Ok(Arc::new(ngram::estimate(texts, &estimate_options(options)?, &watch)?));
        }
        let classes = Classes::read(Lines::open(file_path(classes, "classes")?)?)?;
        Ok(Arc::new(engine::classes::estimate(texts, &classes, &estimate_options(options)?, &watch)?))
    }
}

unsafe fn counting_options(options: *const lugha_estimate_options) -> Result<EstimateOptions> {
    // SAFETY: the ABI's contract.
    unsafe {
        if !read_options(options)?.classes.is_null() {
            return Err(Error::invalid("a class model is estimated from text, not from counts"));
        }
        estimate_options(options)
    }
}

/// Sets the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_estimate_options_init(options: *mut lugha_estimate_options, size: usize) {
    // SAFETY: the ABI's contract.
    unsafe { init(options, size) }
}

/// Estimates an interpolated modified Kneser-Ney model from `count` files with one sentence a line.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_estimate(
    paths: *const *const c_char,
    count: usize,
    options: *const lugha_estimate_options,
    monitor: *const lugha_monitor,
    model: *mut *mut lugha_model,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        lugha_model::create(model, error, || {
            estimate(file_paths(paths, count)?.iter().map(|path| Lines::open(path)), options, monitor)
        })
    }
}

/// As `lugha_model_estimate`, from `length` bytes of text in memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_estimate_text(
    text: *const c_char,
    length: usize,
    options: *const lugha_estimate_options,
    monitor: *const lugha_monitor,
    model: *mut *mut lugha_model,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract, and estimation drops the lines before it returns.
    unsafe { lugha_model::create(model, error, || estimate([lines_in(text, length, "the text")], options, monitor)) }
}

/// Counts the n-grams of text files, and writes them to the file `output` for `lugha_model_estimate_counts`.
/// The options must not prune or cap: that is done when the counts are merged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_counts_write(
    paths: *const *const c_char,
    count: usize,
    output: *const c_char,
    options: *const lugha_estimate_options,
    monitor: *const lugha_monitor,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let (paths, output, monitor) =
                (file_paths(paths, count)?, file_path(output, "output")?, Watch::new(monitor)?);
            check_not_read(output, &paths)?;
            Estimator::check_counts_output(output)?;
            let texts = paths.iter().map(|path| Lines::open(path));
            Ok(Estimator::from_texts(texts, &counting_options(options)?, &monitor)?.save_counts(output)?)
        })
    }
}

/// From files of counts, in any order, the very model that `lugha_model_estimate` gives from their texts.
/// They must have been counted to the order of `options`, or a higher one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_estimate_counts(
    paths: *const *const c_char,
    count: usize,
    options: *const lugha_estimate_options,
    monitor: *const lugha_monitor,
    model: *mut *mut lugha_model,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        lugha_model::create(model, error, || {
            let (paths, monitor) = (file_paths(paths, count)?, Watch::new(monitor)?);
            Ok(Arc::new(Estimator::from_counts(&paths, &counting_options(options)?, &monitor)?.into_model()?))
        })
    }
}
