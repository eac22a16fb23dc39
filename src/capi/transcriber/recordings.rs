//! Transcribing whole recordings.

use std::ffi::{c_char, c_void};
use std::path::PathBuf;
use std::ptr::null_mut;

#[cfg(all(feature = "audio", feature = "neural"))]
use super::inner::Inner;
use super::model::lugha_speech_model;
use super::options::{lugha_audio, lugha_transcriber_options};
use super::transcript::{lugha_segment, lugha_transcript};
use crate::base::{Monitor, Result};
use crate::capi::arguments::{array, array_mut, file_path, file_paths, put, required, texts};
use crate::capi::error::{lugha_error, lugha_status};
use crate::capi::guard::{self, Exclusive, Failure};
use crate::capi::model::lugha_model;
use crate::capi::monitor::{Watch, lugha_monitor};
use crate::capi::options::read_options;
use crate::capi::session::lugha_session;
#[cfg(all(feature = "audio", feature = "neural"))]
use crate::engine::transcribe::{self, Settings, Transcriber};

/// A speech model and a search, with their working memory. Keep one for many calls.
pub struct lugha_transcriber {
    #[cfg(all(feature = "audio", feature = "neural"))]
    pub(super) inner: Exclusive<Inner>,
}

/// Hears each final segment of recording number `input`, in order, on the calling thread. The segment is valid until
/// it returns. To stop the call, raise the monitor's cancellation.
pub type lugha_segment_callback =
    Option<unsafe extern "C" fn(user_data: *mut c_void, input: usize, segment: *const lugha_segment)>;

/// Makes a transcriber that fuses in `lm_count` language models, each of any kind and vocabulary.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_transcriber_new(
    model: *const lugha_speech_model,
    lms: *const *mut lugha_model,
    lm_count: usize,
    options: *const lugha_transcriber_options,
    monitor: *const lugha_monitor,
    transcriber: *mut *mut lugha_transcriber,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(transcriber, error, || {
            let (given, watch) = (read_options(options)?, Watch::new(monitor)?);
            with_speech!({
                let (speech, lms) = (required(model, "model")?.speech.clone(), lugha_model::all(lms, lm_count)?);
                let (settings, threads) = (given.settings(lm_count)?, given.threads);
                let salvage = given.salvage != 0;
                let transcriber = Transcriber::new(&speech, &lms, &settings, threads, &watch)?;
                let inner = Inner { transcriber, speech, lms, settings, session: None, threads, salvage };
                Ok(lugha_transcriber { inner: Exclusive::new(inner, threads) })
            })
        })
    }
}

/// Adapts the transcriber as `session` now stands, hot words included. The session must be of one of its language
/// models, or of none if it has none. The transcriber goes on from a copy, which learns from what is transcribed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_transcriber_set_session(
    transcriber: *mut lugha_transcriber,
    session: *mut lugha_session,
    monitor: *const lugha_monitor,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let (session, watch) = (required(session, "session")?.get()?, Watch::new(monitor)?);
            with_speech!({
                let mut inner = required(transcriber, "transcriber")?.inner.enter()?;
                inner.transcriber.set_session(session.clone(), &watch)?;
                inner.session = Some(session);
                Ok(())
            })
        })
    }
}

/// Transcribes one recording of any length. `on_segment` may be NULL. So may `transcript`, and memory then stays flat.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_transcriber_transcribe(
    transcriber: *mut lugha_transcriber,
    audio: *const lugha_audio,
    on_segment: lugha_segment_callback,
    user_data: *mut c_void,
    monitor: *const lugha_monitor,
    transcript: *mut *mut lugha_transcript,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        lugha_transcriber_transcribe_batch(
            transcriber,
            audio,
            1,
            on_segment,
            user_data,
            monitor,
            transcript,
            null_mut(),
            error,
        )
    }
}

/// Transcribes `count` recordings, batching their windows. `transcripts` and `errors` are each NULL, or arrays of
/// `count` whose items you free. A recording that cannot be read gets an error and a NULL transcript; the others are
/// done, and the call gives the first such failure. After any other failure, all items are NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_transcriber_transcribe_batch(
    transcriber: *mut lugha_transcriber,
    audio: *const lugha_audio,
    count: usize,
    on_segment: lugha_segment_callback,
    user_data: *mut c_void,
    monitor: *const lugha_monitor,
    transcripts: *mut *mut lugha_transcript,
    errors: *mut *mut lugha_error,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract, under which the callback may be called until this call returns.
    unsafe {
        guard::call(error, || {
            let transcripts = array_mut(transcripts, if transcripts.is_null() { 0 } else { count }, "transcripts")?;
            let errors = array_mut(errors, if errors.is_null() { 0 } else { count }, "errors")?;
            transcripts.fill(null_mut());
            errors.fill(null_mut());
            let (audio, watch) = (array(audio, count, "audio")?, Watch::new(monitor)?);
            let hear = on_segment.map(|hear| move |input, segment: &lugha_segment| hear(user_data, input, segment));
            with_speech!({
                let mut inner = required(transcriber, "transcriber")?.inner.enter()?;
                let results = inner.run(audio, !transcripts.is_empty(), &watch, hear)?;
                let failure = |result: &Result<_>| result.as_ref().err().cloned().map(Failure::from);
                let first = results.iter().find_map(failure);
                for (place, result) in errors.iter_mut().zip(&results) {
                    *place = failure(result).map_or(null_mut(), lugha_error::boxed);
                }
                for (place, result) in transcripts.iter_mut().zip(results) {
                    *place = result.map_or(null_mut(), lugha_transcript::of_recording);
                }
                first.map_or(Ok(()), Err)
            })
        })
    }
}

/// Takes on the weights with the fewest word errors on `count` audio files and their `references`. It stores the
/// `baseline` error rate with no language model and the `tuned` one, in percent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_transcriber_tune(
    transcriber: *mut lugha_transcriber,
    paths: *const *const c_char,
    references: *const *const c_char,
    count: usize,
    monitor: *const lugha_monitor,
    baseline: *mut f64,
    tuned: *mut f64,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let (paths, watch) = (file_paths(paths, count)?, Watch::new(monitor)?);
            let examples: Vec<_> =
                paths.iter().map(PathBuf::as_path).zip(texts(references, count, "references")?).collect();
            with_speech!({
                let mut inner = required(transcriber, "transcriber")?.inner.enter()?;
                let found =
                    transcribe::tune(&inner.speech, &inner.lms, &inner.settings, inner.threads, &examples, &watch)?;
                put(baseline, found.before.percent());
                put(tuned, found.after.percent());
                Ok(inner.change(found.settings, &watch)?)
            })
        })
    }
}

/// Takes on the settings in a file that `lugha tune transcribe` wrote, and keeps those that it lacks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_transcriber_load_settings(
    transcriber: *mut lugha_transcriber,
    path: *const c_char,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let path = file_path(path, "path")?;
            with_speech!({
                let mut inner = required(transcriber, "transcriber")?.inner.enter()?;
                let settings = Settings::read(path)?.or(inner.settings.clone());
                Ok(inner.change(settings, &Monitor::default())?)
            })
        })
    }
}

/// Writes the settings that are set, for `lugha_transcriber_load_settings` or `--settings`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_transcriber_save_settings(
    transcriber: *mut lugha_transcriber,
    path: *const c_char,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let path = file_path(path, "path")?;
            with_speech!(Ok(required(transcriber, "transcriber")?.inner.enter()?.settings.write(path)?))
        })
    }
}

/// Frees a transcriber.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_transcriber_free(transcriber: *mut lugha_transcriber) {
    // SAFETY: the ABI's contract.
    unsafe { guard::free(transcriber) }
}
