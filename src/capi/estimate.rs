//! Estimating n-gram models.

use std::ffi::c_char;
use std::sync::Arc;

use super::arguments::{array, file_path, lines_in, read_options, write_options};
use super::error::{lugha_error, lugha_status};
use super::guard::Outcome;
use super::model::lugha_model;
use super::monitor::{Watch, lugha_monitor};
use crate::base::Result;
use crate::lm::Model;
use crate::ngram::{self, EstimateOptions};
use crate::text::Lines;

/// How to estimate an n-gram model.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct lugha_estimate_options {
    /// Set by `lugha_estimate_options_init`.
    pub size: usize,
    /// The length of the longest n-grams. Default: 4.
    pub order: usize,
    /// Default: 1.
    pub threads: usize,
    /// For each order from 1, the count at or below which n-grams are dropped. The last also serves
    /// for higher orders. Default: NULL, which keeps all.
    pub prune: *const u64,
    /// The number of those counts.
    pub prune_count: usize,
}

impl Default for lugha_estimate_options {
    fn default() -> Self {
        let EstimateOptions { order, threads, .. } = EstimateOptions::default();
        Self { size: 0, order, threads, prune: std::ptr::null(), prune_count: 0 }
    }
}

unsafe fn estimate(
    texts: impl IntoIterator<Item = Result<Lines>>,
    options: *const lugha_estimate_options,
    monitor: *const lugha_monitor,
) -> Outcome<Arc<dyn Model>> {
    // SAFETY: the ABI's contract.
    unsafe {
        let given = read_options(options)?;
        let prune = array(given.prune, given.prune_count, "prune")?.to_vec();
        let options = EstimateOptions { order: given.order, threads: given.threads, prune };
        Ok(Arc::new(ngram::estimate(texts, &options, &*Watch::new(monitor)?)?))
    }
}

/// Sets the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_estimate_options_init(options: *mut lugha_estimate_options, size: usize) {
    // SAFETY: the ABI's contract.
    unsafe { write_options(options, size, lugha_estimate_options::default()) }
}

/// Estimates an interpolated modified Kneser-Ney model from files with one sentence a line.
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
            let paths = array(paths, count, "paths")?.iter().map(|&path| file_path(path, "paths[i]"));
            estimate(paths.collect::<Result<Vec<_>>>()?.into_iter().map(Lines::open), options, monitor)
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
