//! CTC decoding of whole utterances, and its settings.

use std::ffi::c_char;
use std::sync::{Arc, PoisonError, RwLock};

use super::alphabet::{lugha_alphabet, lugha_lexicon};
use super::arguments::{array, file_path, frame_area, put, required, texts};
use super::error::{lugha_error, lugha_status};
use super::guard::{self, Outcome};
use super::model::lugha_model;
use super::monitor::{Watch, lugha_monitor};
use super::options::{LUGHA_MAX_LMS, LUGHA_UNSET, count, fill, init, lm_weights, number, read_options};
use super::result::lugha_result;
use super::session::lugha_session;
use crate::base::{Result, try_filled};
use crate::engine::decode::{self, Decoder, Settings};
use crate::engine::emissions::Emissions;

/// CTC prefix beam search, with any language models. Any number of threads may decode with it.
pub struct lugha_decoder {
    /// Replaced whole when the settings change, so that a fault cannot leave it half changed.
    decoder: RwLock<Arc<Decoder>>,
    lm_count: usize,
}

/// The settings of a decoder, as `lugha decode` has them. All start unset.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct lugha_decoder_options {
    /// Set by `lugha_decoder_options_init`.
    pub size: usize,
    /// The most hypotheses that live on after a frame.
    pub beam: i32,
    /// Hypotheses to give for each utterance.
    pub n_best: i32,
    /// The number of frames after which the best hypothesis's past is final.
    pub max_delay: i32,
    /// The weight of each language model, in the order in which they were given. Unset, each gets an equal share of
    /// the weight that one model alone would get.
    pub lm_weights: [f64; LUGHA_MAX_LMS],
    /// Added for each word, if there is a language model.
    pub word_bonus: f64,
    /// Charged for a run of words that a word-level language model lacks.
    pub unknown_penalty: f64,
    /// How fast that charge grows with the word's spelling.
    pub spelling_weight: f64,
    /// A hypothesis that falls this far below the best is dropped.
    pub beam_threshold: f64,
    /// A token that falls this far below its frame's best is not tried.
    pub token_threshold: f64,
}

impl Default for lugha_decoder_options {
    fn default() -> Self {
        Self {
            size: 0,
            beam: LUGHA_UNSET,
            n_best: LUGHA_UNSET,
            max_delay: LUGHA_UNSET,
            lm_weights: [f64::NAN; LUGHA_MAX_LMS],
            word_bonus: f64::NAN,
            unknown_penalty: f64::NAN,
            spelling_weight: f64::NAN,
            beam_threshold: f64::NAN,
            token_threshold: f64::NAN,
        }
    }
}

impl lugha_decoder_options {
    fn of(settings: &Settings, lm_count: usize) -> Self {
        let (weights, count) = (settings.weights(lm_count), |count: usize| count.try_into().unwrap_or(i32::MAX));
        Self {
            size: 0,
            beam: count(settings.beam),
            n_best: count(settings.n_best),
            max_delay: count(settings.max_delay),
            lm_weights: std::array::from_fn(|lm| weights.get(lm).map_or(f64::NAN, |&weight| weight.into())),
            word_bonus: settings.word_bonus.into(),
            unknown_penalty: settings.unknown_penalty.into(),
            spelling_weight: settings.spelling_weight.into(),
            beam_threshold: settings.beam_threshold.into(),
            token_threshold: settings.token_threshold.into(),
        }
    }

    fn settings(&self, lm_count: usize) -> Result<Settings> {
        let usual = Settings::default();
        let weights = lm_weights(&self.lm_weights, lm_count)?.into_iter().zip(usual.weights(lm_count));
        Ok(Settings {
            beam: count(self.beam, "beam")?.unwrap_or(usual.beam),
            n_best: count(self.n_best, "n_best")?.unwrap_or(usual.n_best),
            max_delay: count(self.max_delay, "max_delay")?.unwrap_or(usual.max_delay),
            lm_weights: weights.map(|(given, usual)| given.unwrap_or(usual)).collect(),
            word_bonus: number(self.word_bonus).unwrap_or(usual.word_bonus),
            unknown_penalty: number(self.unknown_penalty).unwrap_or(usual.unknown_penalty),
            spelling_weight: number(self.spelling_weight).unwrap_or(usual.spelling_weight),
            beam_threshold: number(self.beam_threshold).unwrap_or(usual.beam_threshold),
            token_threshold: number(self.token_threshold).unwrap_or(usual.token_threshold),
        })
    }
}

impl lugha_decoder {
    pub(super) fn get(&self) -> Arc<Decoder> {
        Arc::clone(&self.decoder.read().unwrap_or_else(PoisonError::into_inner))
    }

    fn set(&self, settings: &Settings) -> Outcome {
        let changed = Arc::new(self.get().with_settings(settings)?);
        *self.decoder.write().unwrap_or_else(PoisonError::into_inner) = changed;
        Ok(())
    }
}

/// The scores of each of `count` utterances.
unsafe fn utterances<'a>(
    values: *const *const f32,
    frames: *const usize,
    count: usize,
    columns: usize,
) -> Result<Vec<&'a [f32]>> {
    // SAFETY: the ABI's contract.
    unsafe {
        let all = array(values, count, "values")?.iter().zip(array(frames, count, "frames")?);
        all.map(|(&values, &frames)| array(values, frame_area(frames, columns)?, "values[i]")).collect()
    }
}

/// Sets the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_decoder_options_init(options: *mut lugha_decoder_options, size: usize) {
    // SAFETY: the ABI's contract.
    unsafe { init(options, size) }
}

/// Makes a decoder with `lm_count` language models of any kind, perhaps none. With a NULL `lexicon`,
/// any word may be spelled.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_decoder_new(
    alphabet: *const lugha_alphabet,
    lms: *const *mut lugha_model,
    lm_count: usize,
    lexicon: *const lugha_lexicon,
    options: *const lugha_decoder_options,
    monitor: *const lugha_monitor,
    decoder: *mut *mut lugha_decoder,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(decoder, error, || {
            let (alphabet, watch) = (required(alphabet, "alphabet")?.alphabet.clone(), Watch::new(monitor)?);
            let settings = read_options(options)?.settings(lm_count)?;
            let lexicon = lexicon.as_ref().map(|handle| handle.lexicon.clone());
            let decoder = Decoder::new(alphabet, &lugha_model::all(lms, lm_count)?, lexicon, &settings, &watch)?;
            Ok(lugha_decoder { decoder: RwLock::new(Arc::new(decoder)), lm_count })
        })
    }
}

/// Makes a decoder like `decoder`, adapted as `session` now stands. The two share all that is costly, so do this
/// before each utterance. The session must be of one of the decoder's language models, or of none if it has none.
/// Hot words that the tokens cannot spell are named in a warning.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_decoder_with_session(
    decoder: *const lugha_decoder,
    session: *mut lugha_session,
    monitor: *const lugha_monitor,
    adapted: *mut *mut lugha_decoder,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(adapted, error, || {
            let (handle, session) = (required(decoder, "decoder")?, required(session, "session")?.get()?);
            let decoder = handle.get().with_session(&session, &*Watch::new(monitor)?)?;
            Ok(lugha_decoder { decoder: RwLock::new(Arc::new(decoder)), lm_count: handle.lm_count })
        })
    }
}

/// Decodes one utterance: `frames` rows of `columns` logits, log-probabilities or probabilities.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_decoder_decode(
    decoder: *const lugha_decoder,
    values: *const f32,
    frames: usize,
    columns: usize,
    monitor: *const lugha_monitor,
    result: *mut *mut lugha_result,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe { lugha_decoder_decode_batch(decoder, &values, &frames, 1, columns, 1, monitor, result, error) }
}

/// Decodes `count` utterances across threads; utterance `i` is `frames[i]` rows from `values[i]`.
/// With topics or a cache that follow the text, it goes through them in order, and adapts a copy of the decoder.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_decoder_decode_batch(
    decoder: *const lugha_decoder,
    values: *const *const f32,
    frames: *const usize,
    count: usize,
    columns: usize,
    threads: usize,
    monitor: *const lugha_monitor,
    result: *mut *mut lugha_result,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(result, error, || {
            let (decoder, watch) = (required(decoder, "decoder")?.get(), Watch::new(monitor)?);
            let found = decoder.decode_batch(&utterances(values, frames, count, columns)?, columns, threads, &watch)?;
            Ok(lugha_result::of_transcripts(found))
        })
    }
}

/// Takes on the weights with the fewest word errors against `references`. It stores the `baseline` error rate under
/// the old weights and the `tuned` one, in percent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_decoder_tune(
    decoder: *mut lugha_decoder,
    values: *const *const f32,
    frames: *const usize,
    references: *const *const c_char,
    count: usize,
    columns: usize,
    threads: usize,
    monitor: *const lugha_monitor,
    baseline: *mut f64,
    tuned: *mut f64,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let (handle, watch) = (required(decoder, "decoder")?, Watch::new(monitor)?);
            let copy = |scores: &[f32]| {
                let mut values = try_filled(0.0, scores.len())?;
                values.copy_from_slice(scores);
                Ok(Emissions { frames: scores.len() / columns.max(1), columns, values })
            };
            let all = utterances(values, frames, count, columns)?.into_iter().map(copy).collect::<Result<Vec<_>>>()?;
            let pairs: Vec<_> = all.iter().zip(texts(references, count, "references")?).collect();
            let found = decode::tune(&handle.get(), &pairs, threads, &watch)?;
            put(baseline, found.before.percent());
            put(tuned, found.after.percent());
            handle.set(&found.settings)
        })
    }
}

/// Fills `options`, which is `size` bytes long, with the present settings. None is unset.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_decoder_get_options(
    decoder: *const lugha_decoder,
    options: *mut lugha_decoder_options,
    size: usize,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let handle = required(decoder, "decoder")?;
            Ok(fill(options, size, lugha_decoder_options::of(handle.get().settings(), handle.lm_count))?)
        })
    }
}

/// Changes the settings, which costs little. Streams that exist keep the old ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_decoder_set_options(
    decoder: *mut lugha_decoder,
    options: *const lugha_decoder_options,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let handle = required(decoder, "decoder")?;
            handle.set(&read_options(options)?.settings(handle.lm_count)?)
        })
    }
}

/// Takes on the settings in a file that `lugha tune decode` wrote, and keeps those that it lacks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_decoder_load_settings(
    decoder: *mut lugha_decoder,
    path: *const c_char,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let handle = required(decoder, "decoder")?;
            handle.set(&handle.get().settings().read_over(file_path(path, "path")?)?)
        })
    }
}

/// Writes the settings, for `lugha_decoder_load_settings` or `--settings`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_decoder_save_settings(
    decoder: *const lugha_decoder,
    path: *const c_char,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || Ok(required(decoder, "decoder")?.get().settings().write(file_path(path, "path")?)?))
    }
}

/// Frees a decoder.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_decoder_free(decoder: *mut lugha_decoder) {
    // SAFETY: the ABI's contract.
    unsafe { guard::free(decoder) }
}
