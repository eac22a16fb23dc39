//! What transcription gives back.

use std::ffi::{CString, c_char};

use crate::capi::arguments::{c_string, deliver, required};
use crate::capi::error::{lugha_error, lugha_status};
use crate::capi::guard;
use crate::capi::options::choice;
use crate::capi::result::lugha_word;
#[cfg(all(feature = "audio", feature = "neural"))]
use crate::engine::transcribe::{Segment, Subtitles, Transcript, Word, text_of};

/// A sentence, or the words between two pauses.
#[repr(C)]
pub struct lugha_segment {
    /// Its words as running text.
    pub text: *const c_char,
    /// The start of its first word, in seconds.
    pub start: f64,
    /// The end of its last word.
    pub end: f64,
    /// The mean of its words' confidences.
    pub confidence: f64,
    /// Its words, in order.
    pub words: *const lugha_word,
    /// Their number, which is at least one.
    pub word_count: usize,
}

/// What was heard. It is a handle whose fields can be read: the library makes it and takes no copy in its place,
/// `lugha_transcript_free` frees all that it points to, and later versions may add fields at its end.
#[repr(C)]
pub struct lugha_transcript {
    /// All its words as running text; "" for silence.
    pub text: *const c_char,
    /// Its words, in order.
    pub words: *const lugha_word,
    /// Their number.
    pub word_count: usize,
    /// How many of the first words can no longer change. All, but in `lugha_live_partial`.
    pub stable_count: usize,
    /// The same words, grouped. Live sound has no segments.
    pub segments: *const lugha_segment,
    /// Their number.
    pub segment_count: usize,
    /// The length of the recording in seconds; 0 for live sound.
    pub seconds: f64,
    /// The code of the language that was given or detected, or "".
    pub language: *const c_char,
    /// The probability of that language if it was detected; otherwise NaN.
    pub language_probability: f64,
}

/// A format of subtitles.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum lugha_subtitles {
    /// SubRip.
    LUGHA_SUBTITLES_SRT = 0,
    /// WebVTT.
    LUGHA_SUBTITLES_VTT = 1,
}

/// A transcript, followed by the memory that it points into.
#[repr(C)]
struct Owned {
    view: lugha_transcript,
    storage: Storage,
    #[cfg(all(feature = "audio", feature = "neural"))]
    source: Transcript,
}

/// Strings and arrays that stay where they are while it lives.
#[derive(Default)]
pub(super) struct Storage {
    texts: Vec<CString>,
    words: Vec<lugha_word>,
    segments: Vec<lugha_segment>,
}

#[cfg(all(feature = "audio", feature = "neural"))]
impl Storage {
    fn keep(&mut self, text: &str) -> *const c_char {
        self.texts.push(c_string(text));
        self.texts[self.texts.len() - 1].as_ptr()
    }

    fn of_words<'a>(words: impl Iterator<Item = &'a Word>) -> Self {
        let mut storage = Self::default();
        for &Word { ref text, start, end, confidence, .. } in words {
            let word = lugha_word { text: storage.keep(text), start, end, confidence: confidence.into() };
            storage.words.push(word);
        }
        storage
    }

    pub fn of_segments(segments: &[Segment]) -> Self {
        let (mut storage, mut first) = (Self::of_words(segments.iter().flat_map(|segment| &segment.words)), 0);
        for &Segment { ref text, start, end, confidence, ref words } in segments {
            let (text, word_count) = (storage.keep(text), words.len());
            let words = storage.words[first..].as_ptr();
            storage.segments.push(lugha_segment { text, start, end, confidence: confidence.into(), words, word_count });
            first += word_count;
        }
        storage
    }

    pub fn segments(&self) -> &[lugha_segment] {
        &self.segments
    }

    fn into_raw(mut self, text: &str, stable_count: usize, source: Transcript) -> *mut lugha_transcript {
        let view = lugha_transcript {
            text: self.keep(text),
            words: self.words.as_ptr(),
            word_count: self.words.len(),
            stable_count,
            segments: self.segments.as_ptr(),
            segment_count: self.segments.len(),
            seconds: source.summary.seconds,
            language: self.keep(source.summary.language.as_deref().unwrap_or_default()),
            language_probability: source.summary.language_probability.map_or(f64::NAN, f64::from),
        };
        Box::into_raw(Box::new(Owned { view, storage: self, source })).cast()
    }
}

#[cfg(all(feature = "audio", feature = "neural"))]
impl lugha_transcript {
    pub(super) fn of_recording(transcript: Transcript) -> *mut Self {
        let storage = Storage::of_segments(&transcript.segments);
        let (text, count) = (transcript.text(), storage.words.len());
        storage.into_raw(&text, count, transcript)
    }

    pub(super) fn of_words(words: &[Word], stable_count: usize) -> *mut Self {
        Storage::of_words(words.iter()).into_raw(&text_of(words), stable_count, Transcript::default())
    }
}

/// Turns a recording's segments into `text` in a `lugha_subtitles` format, and stores its `size` in bytes, the final
/// NUL included.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_transcript_subtitles(
    transcript: *const lugha_transcript,
    format: u32,
    text: *mut c_char,
    capacity: usize,
    size: *mut usize,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract; every transcript opens an `Owned`.
    unsafe {
        guard::call(error, || {
            let owned = required(transcript.cast::<Owned>(), "transcript")?;
            with_speech!({
                let format = choice(format, &[Subtitles::SubRip, Subtitles::WebVtt], "lugha_subtitles")?;
                deliver(c_string(&format.of(&owned.source.segments)).as_bytes_with_nul(), text.cast(), capacity, size)
            })
        })
    }
}

/// Frees a transcript.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_transcript_free(transcript: *mut lugha_transcript) {
    // SAFETY: the ABI's contract; every transcript opens an `Owned`.
    unsafe { guard::free(transcript.cast::<Owned>()) }
}
