//! Rescoring n-best lists and lattices.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use super::arguments::{array, file_path, file_paths, optional_array, optional_path, put, required, texts};
use super::error::{lugha_error, lugha_status};
use super::guard::{self, Exclusive};
use super::model::lugha_model;
use super::monitor::{Watch, lugha_monitor};
use super::options::{LUGHA_UNSET, count, double, init, read_options};
use super::result::lugha_result;
use crate::base::{Input, Result};
use crate::engine::rescore::{Files, Rescorer, Settings, Source, Utterance};
use crate::text::Lines;

/// Rescores another system's n-best lists and lattices with any language model.
pub struct lugha_rescorer {
    rescorer: Exclusive<Rescorer>,
    n_best: usize,
}

/// The settings of a rescorer, as `lugha rescore` has them. All but `threads` start unset,
/// which leaves them to the first pass's files.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct lugha_rescorer_options {
    /// Set by `lugha_rescorer_options_init`.
    pub size: usize,
    /// Default: 1.
    pub threads: usize,
    /// Hypotheses to give for each utterance. Unset, one.
    pub n_best: i32,
    /// The most histories at a node of a lattice. Unset, an n-gram keeps all.
    pub histories: i32,
    /// The weight of the language score, beside the acoustic score's 1.
    pub lm_weight: f64,
    /// How much of the old model's score the new one's replaces, from 0 to 1.
    pub lm_share: f64,
    /// Added for each word.
    pub word_bonus: f64,
    /// Taken from the new model's score for each word that it lacks.
    pub unknown_penalty: f64,
    /// Where histories are limited, how far behind in language score a link may fall.
    pub beam_threshold: f64,
}

impl Default for lugha_rescorer_options {
    fn default() -> Self {
        Self {
            size: 0,
            threads: 1,
            n_best: LUGHA_UNSET,
            histories: LUGHA_UNSET,
            lm_weight: f64::NAN,
            lm_share: f64::NAN,
            word_bonus: f64::NAN,
            unknown_penalty: f64::NAN,
            beam_threshold: f64::NAN,
        }
    }
}

/// What a first pass wrote: Moses or Kaldi n-best lists, SLF lattices, or Kaldi's lattices in text or binary.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct lugha_first_pass {
    /// Set by `lugha_first_pass_init`.
    pub size: usize,
    /// Files, or folders of lattices.
    pub paths: *const *const c_char,
    /// Their number.
    pub path_count: usize,
    /// One more file, in memory, whose name is "buffer". May be NULL.
    pub bytes: *const c_void,
    /// Its length.
    pub length: usize,
    /// The path of Kaldi's `words.txt`, for files with numbers in place of words.
    pub words: *const c_char,
    /// The path of the `ID-N COST` lines that go with a list of `ID-N TEXT` lines.
    pub acoustic_costs: *const c_char,
    /// Likewise, the first pass's language costs.
    pub lm_costs: *const c_char,
    /// Words that say nothing, such as "sil". They are neither scored nor given.
    pub silent: *const *const c_char,
    /// Their number.
    pub silent_count: usize,
}

/// The files must be dropped before the export returns.
unsafe fn files(given: *const lugha_first_pass) -> Result<Files> {
    // SAFETY: the ABI's contract keeps the bytes alive during the call.
    unsafe {
        required(given.cast::<usize>(), "first_pass")?;
        let given = read_options(given)?;
        let path = |path, name| optional_path(path, name).map(|path| path.map(Into::into));
        let mut sources: Vec<_> = file_paths(given.paths, given.path_count)?.into_iter().map(Source::Path).collect();
        if !given.bytes.is_null() {
            sources
                .push(Source::Stream(Input::new("buffer", array(given.bytes.cast::<u8>(), given.length, "bytes")?)?));
        }
        Ok(Files {
            sources,
            words: path(given.words, "words")?,
            acoustic_costs: path(given.acoustic_costs, "acoustic_costs")?,
            lm_costs: path(given.lm_costs, "lm_costs")?,
            silent: texts(given.silent, given.silent_count, "silent")?.into_iter().map(String::from).collect(),
        })
    }
}

/// Sets the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_rescorer_options_init(options: *mut lugha_rescorer_options, size: usize) {
    // SAFETY: the ABI's contract.
    unsafe { init(options, size) }
}

/// Sets up a first pass with no files.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_first_pass_init(first_pass: *mut lugha_first_pass, size: usize) {
    // SAFETY: the ABI's contract.
    unsafe { init(first_pass, size) }
}

/// Makes a rescorer. With a NULL `lm` it only weighs the old scores anew. `old_lm` may be NULL, or the first pass's
/// n-gram, so that just its part of those scores is replaced. The monitor is checked only before the work starts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_rescorer_new(
    lm: *const lugha_model,
    old_lm: *const lugha_model,
    options: *const lugha_rescorer_options,
    monitor: *const lugha_monitor,
    rescorer: *mut *mut lugha_rescorer,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(rescorer, error, || {
            let options = read_options(options)?;
            Watch::new(monitor)?;
            let settings = Settings {
                lm_weight: double(options.lm_weight),
                lm_share: double(options.lm_share),
                word_bonus: double(options.word_bonus),
                unknown_penalty: double(options.unknown_penalty),
                histories: count(options.histories, "histories")?,
                beam_threshold: double(options.beam_threshold),
                with_old_lm: None,
            };
            let [lm, old_lm] = [lm, old_lm].map(|handle| handle.as_ref().map(|handle| Arc::clone(handle.model())));
            let rescorer = Exclusive::new(Rescorer::new(lm, old_lm, settings, options.threads)?, options.threads);
            Ok(lugha_rescorer { rescorer, n_best: count(options.n_best, "n_best")?.unwrap_or(1) })
        })
    }
}

/// Rescores each utterance of a first pass; `lugha_result_id` names them. If `output` is not NULL, the rescored
/// lattices are written too: Kaldi's to that file, as text if they were, or SLF to that folder.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_rescorer_rescore(
    rescorer: *mut lugha_rescorer,
    first_pass: *const lugha_first_pass,
    output: *const c_char,
    monitor: *const lugha_monitor,
    result: *mut *mut lugha_result,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(result, error, || {
            let (handle, watch) = (required(rescorer, "rescorer")?, Watch::new(monitor)?);
            let output = optional_path(output, "output")?;
            let all = handle.rescorer.enter()?.rescore_files(files(first_pass)?, handle.n_best, output, &watch)?;
            Ok(lugha_result::of_rescored(all))
        })
    }
}

/// Rescores one n-best list of `count` sentences. `language` holds the first pass's language scores, or is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_rescorer_rescore_list(
    rescorer: *mut lugha_rescorer,
    sentences: *const *const c_char,
    acoustic: *const f64,
    language: *const f64,
    count: usize,
    monitor: *const lugha_monitor,
    result: *mut *mut lugha_result,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(result, error, || {
            let (handle, watch) = (required(rescorer, "rescorer")?, Watch::new(monitor)?);
            let (sentences, acoustic) = (texts(sentences, count, "sentences")?, array(acoustic, count, "acoustic")?);
            let language = optional_array(language, count, "language")?.unwrap_or_default();
            let entry = |index| (sentences[index], acoustic[index], language.get(index).copied().unwrap_or(0.0));
            let list = Utterance::list("", &Vec::from_iter((0..count).map(entry)))?;
            Ok(lugha_result::of_rescored(vec![handle.rescorer.enter()?.rescore(&list, handle.n_best, &watch)?]))
        })
    }
}

/// Takes on the weights with the lowest WER or, for a Moses list, the highest BLEU. The file `references` has
/// `ID TEXT` lines, or a line for each source. It stores that figure for the first pass, the `baseline`, and the
/// `tuned` one, in percent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_rescorer_tune(
    rescorer: *mut lugha_rescorer,
    first_pass: *const lugha_first_pass,
    references: *const c_char,
    monitor: *const lugha_monitor,
    baseline: *mut f64,
    tuned: *mut f64,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let (mut rescorer, watch) = (required(rescorer, "rescorer")?.rescorer.enter()?, Watch::new(monitor)?);
            let found =
                rescorer.tune(files(first_pass)?, Lines::open(file_path(references, "references")?)?, &watch)?;
            put(baseline, found.before);
            put(tuned, found.after);
            Ok(rescorer.set_settings(found.settings)?)
        })
    }
}

/// Takes on the settings in a file that `lugha tune rescore` wrote, and keeps those that it lacks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_rescorer_load_settings(
    rescorer: *mut lugha_rescorer,
    path: *const c_char,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let mut rescorer = required(rescorer, "rescorer")?.rescorer.enter()?;
            let settings = Settings::read(file_path(path, "path")?)?.or(rescorer.settings());
            Ok(rescorer.set_settings(settings)?)
        })
    }
}

/// Writes the settings that are set, for `lugha_rescorer_load_settings` or `--settings`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_rescorer_save_settings(
    rescorer: *mut lugha_rescorer,
    path: *const c_char,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            Ok(required(rescorer, "rescorer")?.rescorer.enter()?.settings().write(file_path(path, "path")?)?)
        })
    }
}

/// Frees a rescorer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_rescorer_free(rescorer: *mut lugha_rescorer) {
    // SAFETY: the ABI's contract.
    unsafe { guard::free(rescorer) }
}
