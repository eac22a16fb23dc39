//! Transcribing sound as it arrives.

use super::recordings::lugha_transcriber;
use super::transcript::lugha_transcript;
#[cfg(all(feature = "audio", feature = "neural"))]
use crate::audio::Sample;
use crate::capi::arguments::{area, array, required};
use crate::capi::error::{lugha_error, lugha_status};
use crate::capi::guard::{self, Exclusive, Outcome};
use crate::capi::monitor::{Watch, lugha_monitor};
#[cfg(all(feature = "audio", feature = "neural"))]
use crate::engine::transcribe::Live;

/// One utterance after another, transcribed one to two seconds behind the sound. How that is cut into chunks changes
/// no word.
pub struct lugha_live {
    #[cfg(all(feature = "audio", feature = "neural"))]
    live: Exclusive<Live>,
    channels: usize,
}

#[cfg(all(feature = "audio", feature = "neural"))]
unsafe fn push<S: Sample>(
    live: *mut lugha_live,
    samples: *const S,
    frames: usize,
    monitor: *const lugha_monitor,
) -> Outcome {
    // SAFETY: the ABI's contract.
    unsafe {
        let (handle, watch) = (required(live, "live")?, Watch::new(monitor)?);
        Ok(handle.live.enter()?.push(array(samples, area(frames, handle.channels)?, "samples")?, &watch)?)
    }
}

/// Starts on live sound of `rate` frames a second, each of `channels` interleaved samples. It takes the
/// transcriber's present settings and adaptation. Whisper gives `LUGHA_UNSUPPORTED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_live_new(
    transcriber: *mut lugha_transcriber,
    rate: u32,
    channels: u32,
    live: *mut *mut lugha_live,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(live, error, || {
            let channels = channels as usize;
            with_speech!({
                let inner = required(transcriber, "transcriber")?.inner.enter()?;
                let live = Exclusive::new(inner.transcriber.live(rate, channels)?, inner.threads);
                Ok(lugha_live { live, channels })
            })
        })
    }
}

/// Takes the next `frames` of samples from -1 to 1. The network runs once for each second that they complete, so
/// do not call it from an audio device's callback. After a failure, some of them may have been taken.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_live_push_f32(
    live: *mut lugha_live,
    samples: *const f32,
    frames: usize,
    monitor: *const lugha_monitor,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe { guard::call(error, || with_speech!(push(live, samples, frames, monitor))) }
}

/// As `lugha_live_push_f32`, for 16-bit samples.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_live_push_i16(
    live: *mut lugha_live,
    samples: *const i16,
    frames: usize,
    monitor: *const lugha_monitor,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe { guard::call(error, || with_speech!(push(live, samples, frames, monitor))) }
}

/// Gives the best words so far. The first `stable_count` are final, and the last may be unfinished.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_live_partial(
    live: *mut lugha_live,
    transcript: *mut *mut lugha_transcript,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create_raw(transcript, error, || {
            with_speech!({
                let partial = required(live, "live")?.live.enter()?.partial()?;
                Ok(lugha_transcript::of_words(&partial.words, partial.stable))
            })
        })
    }
}

/// Gives the final words, and leaves them out of later results. This keeps memory flat however long the sound.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_live_take_stable(
    live: *mut lugha_live,
    transcript: *mut *mut lugha_transcript,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create_raw(transcript, error, || {
            with_speech!({
                let words = required(live, "live")?.live.enter()?.take_stable()?;
                Ok(lugha_transcript::of_words(&words, words.len()))
            })
        })
    }
}

/// Ends the utterance, and gives the words that were not taken. The next one's times start from zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_live_finish(
    live: *mut lugha_live,
    transcript: *mut *mut lugha_transcript,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create_raw(transcript, error, || {
            with_speech!({
                let words = required(live, "live")?.live.enter()?.finish()?;
                Ok(lugha_transcript::of_words(&words, words.len()))
            })
        })
    }
}

/// Drops the utterance so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_live_reset(live: *mut lugha_live, error: *mut *mut lugha_error) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe { guard::call(error, || with_speech!(Ok(required(live, "live")?.live.enter()?.reset()?))) }
}

/// Frees the handle, and drops the utterance so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_live_free(live: *mut lugha_live) {
    // SAFETY: the ABI's contract.
    unsafe { guard::free(live) }
}
