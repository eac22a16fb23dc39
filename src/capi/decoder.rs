//! CTC decoding of whole utterances, and its settings.

use std::ffi::c_char;
use std::sync::{Arc, PoisonError, RwLock};

use super::alphabet::{lugha_alphabet, lugha_lexicon};
use super::arguments::{
    array, check_reserved, file_path, frame_area, put, read_options, required, texts, write_options,
};
use super::error::{lugha_error, lugha_status};
use super::guard::{self, Outcome};
use super::model::lugha_model;
use super::monitor::{Watch, lugha_monitor};
use super::result::lugha_result;
use super::session::lugha_session;
use crate::base::{Error, Result, try_filled};
use crate::engine::decode::{self, Decoder, Settings};
use crate::engine::emissions::Emissions;

/// The most language models that one decoder takes.
pub const LUGHA_MAX_LMS: usize = 8;

/// CTC prefix beam search, with any language models. Any number of threads may decode with it.
pub struct lugha_decoder {
    /// Replaced whole when the settings change, so that a fault cannot leave it half changed.
    decoder: RwLock<Arc<Decoder>>,
    lm_count: usize,
}

/// The settings of a decoder, as `lugha decode` has them.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct lugha_decoder_options {
    /// Set by `lugha_decoder_options_init`.
    pub size: usize,
    /// The most hypotheses that live on after a frame.
    pub beam: usize,
    /// Hypotheses to give for each utterance.
    pub n_best: usize,
    /// The number of frames after which the best hypothesis's past is final.
    pub max_delay: usize,
    /// The weight of each language model, in the order in which they were given. Default: NaN, which
    /// stands for an equal share of the weight that one model alone would get.
    pub lm_weights: [f32; LUGHA_MAX_LMS],
    /// A hypothesis that falls this far below the best is dropped.
    pub beam_threshold: f32,
    /// A token that falls this far below its frame's best is not tried.
    pub token_threshold: f32,
    /// Added for each word, if there is a language model.
    pub word_bonus: f32,
    /// Charged for a run of words that a word-level language model lacks.
    pub unknown_penalty: f32,
    /// How fast that charge grows with the word's spelling.
    pub spelling_weight: f32,
    /// Must be 0.
    pub reserved: u32,
}

impl Default for lugha_decoder_options {
    fn default() -> Self {
        Self::of(&Settings::default(), 0)
    }
}

impl lugha_decoder_options {
    fn of(settings: &Settings, lm_count: usize) -> Self {
        let weights = settings.weights(lm_count);
        Self {
            size: 0,
            beam: settings.beam,
            n_best: settings.n_best,
            max_delay: settings.max_delay,
            lm_weights: std::array::from_fn(|lm| weights.get(lm).copied().unwrap_or(f32::NAN)),
            beam_threshold: settings.beam_threshold,
            token_threshold: settings.token_threshold,
            word_bonus: settings.word_bonus,
            unknown_penalty: settings.unknown_penalty,
            spelling_weight: settings.spelling_weight,
            reserved: 0,
        }
    }

    fn settings(&self, lm_count: usize) -> Result<Settings> {
        check_reserved(self.reserved)?;
        let too_many = || Error::invalid(format!("a decoder takes {LUGHA_MAX_LMS} language models, not {lm_count}"));
        let given = self.lm_weights.get(..lm_count).ok_or_else(too_many)?.iter();
        let given = given.zip(Settings::default().weights(lm_count));
        Ok(Settings {
            beam: self.beam,
            n_best: self.n_best,
            max_delay: self.max_delay,
            lm_weights: given.map(|(&weight, default)| if weight.is_nan() { default } else { weight }).collect(),
            beam_threshold: self.beam_threshold,
            token_threshold: self.token_threshold,
            word_bonus: self.word_bonus,
            unknown_penalty: self.unknown_penalty,
            spelling_weight: self.spelling_weight,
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
    guard::or((), || unsafe { write_options(options, size, lugha_decoder_options::default()) });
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
pub unsafe extern "C" fn lugha_decoder_adapt(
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

/// Changes the weights to those that make the fewest word errors against `references`. It stores the
/// word error rates `before` and `after`, in percent; either may be NULL.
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
    before: *mut f64,
    after: *mut f64,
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
            let tuned = decode::tune(&handle.get(), &pairs, threads, &watch)?;
            put(before, tuned.before.percent());
            put(after, tuned.after.percent());
            handle.set(&tuned.settings)
        })
    }
}

/// Fills `options`, which is `size` bytes long, with the present settings.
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
            write_options(options, size, lugha_decoder_options::of(handle.get().settings(), handle.lm_count));
            Ok(())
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

/// Changes the settings to those of a file that `lugha tune decode` wrote.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_decoder_load_settings(
    decoder: *mut lugha_decoder,
    path: *const c_char,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe { guard::call(error, || required(decoder, "decoder")?.set(&Settings::read(file_path(path, "path")?)?)) }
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
