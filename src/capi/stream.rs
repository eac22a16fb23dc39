//! Decoding frames as they arrive.

use super::arguments::{array, frame_area, required};
use super::decoder::lugha_decoder;
use super::error::{lugha_error, lugha_status};
use super::guard::{self, Exclusive};
use super::result::lugha_result;
use super::scorer::{lugha_scorer_options, scorer_options};
use crate::engine::decode::Stream;

/// One utterance after another, decoded as frames arrive. How they are cut into chunks changes no word.
pub struct lugha_stream {
    stream: Exclusive<Stream>,
}

/// Makes a stream with the decoder's present settings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_stream_new(
    decoder: *const lugha_decoder,
    options: *const lugha_scorer_options,
    stream: *mut *mut lugha_stream,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(stream, error, || {
            let (decoder, options) = (required(decoder, "decoder")?.get(), scorer_options(options)?);
            Ok(lugha_stream { stream: Exclusive::new(decoder.stream(&options)?, options.threads) })
        })
    }
}

/// Takes the next `frames` rows of `columns` scores. After a failure, the frames before the one that failed are in.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_stream_push(
    stream: *mut lugha_stream,
    values: *const f32,
    frames: usize,
    columns: usize,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let values = array(values, frame_area(frames, columns)?, "values")?;
            Ok(required(stream, "stream")?.stream.enter()?.push(values, columns)?)
        })
    }
}

/// Gives the best words so far, as one hypothesis without scores. Its first `stable_count` words are final.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_stream_partial(
    stream: *mut lugha_stream,
    result: *mut *mut lugha_result,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(result, error, || {
            let mut stream = required(stream, "stream")?.stream.enter()?;
            let partial = stream.partial()?;
            Ok(lugha_result::of_words(&stream.text_of(&partial.words), &partial.words, partial.stable))
        })
    }
}

/// Gives the final words, and leaves them out of later results. This keeps memory flat however long the stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_stream_take_stable(
    stream: *mut lugha_stream,
    result: *mut *mut lugha_result,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(result, error, || {
            let mut stream = required(stream, "stream")?.stream.enter()?;
            let words = stream.take_stable()?;
            Ok(lugha_result::of_words(&stream.text_of(&words), &words, words.len()))
        })
    }
}

/// Ends the utterance, and gives its hypotheses. The stream is then ready for the next.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_stream_finish(
    stream: *mut lugha_stream,
    result: *mut *mut lugha_result,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(result, error, || {
            Ok(lugha_result::of_transcripts(vec![required(stream, "stream")?.stream.enter()?.finish()?]))
        })
    }
}

/// Drops the utterance so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_stream_reset(stream: *mut lugha_stream, error: *mut *mut lugha_error) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe { guard::call(error, || Ok(required(stream, "stream")?.stream.enter()?.reset()?)) }
}

/// Frees a stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_stream_free(stream: *mut lugha_stream) {
    // SAFETY: the ABI's contract.
    unsafe { guard::free(stream) }
}
