//! The settings of a transcriber, and the sound that it is given.

use std::ffi::{c_char, c_void};

use crate::capi::options::{LUGHA_MAX_LMS, LUGHA_UNSET, init};

/// What Whisper writes.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum lugha_task {
    /// What was said.
    LUGHA_TASK_TRANSCRIBE = 0,
    /// Its translation into English.
    LUGHA_TASK_TRANSLATE = 1,
}

/// The settings of a transcriber, as `lugha transcribe` has them. All but `threads` and `salvage` start
/// unset, which leaves them to the model's family.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct lugha_transcriber_options {
    /// Set by `lugha_transcriber_options_init`.
    pub size: usize,
    /// Threads that networks may use on the CPU. Default: 1.
    pub threads: usize,
    /// Live hypotheses; 1 is greedy search.
    pub beam: i32,
    /// Windows of sound in progress at one time. On the CPU it never changes the results.
    pub batch_size: i32,
    /// Whisper: a `lugha_task`.
    pub task: i32,
    /// Nonzero to take what is left of a cut-off or damaged file, with a warning. Default: 0, an error.
    pub salvage: u32,
    /// Whisper: the language of the speech, such as "sw" or "Swahili". Unset, each recording's is detected.
    pub language: *const c_char,
    /// Whisper: text that it takes to have gone before.
    pub prompt: *const c_char,
    /// The weight of each language model, in the order in which they were given. Those that are set come first.
    pub lm_weights: [f64; LUGHA_MAX_LMS],
    /// Added for each word.
    pub word_bonus: f64,
    /// What a word model charges for a word that it lacks, besides its spelling.
    pub unknown_penalty: f64,
    /// How much of the surprisal of such a word's letters it charges.
    pub spelling_weight: f64,
    /// Whisper: how much of a word's rarity such a model forgives, from 0 to 1.
    pub unigram_discount: f64,
    /// Whisper: what such a model adds for each letter.
    pub letter_bonus: f64,
    /// How far below the best hypothesis another may fall.
    pub beam_threshold: f64,
    /// Whisper: the power of the length that divides a hypothesis's total.
    pub length_penalty: f64,
}

impl Default for lugha_transcriber_options {
    fn default() -> Self {
        Self {
            size: 0,
            threads: 1,
            beam: LUGHA_UNSET,
            batch_size: LUGHA_UNSET,
            task: LUGHA_UNSET,
            salvage: 0,
            lm_weights: [f64::NAN; LUGHA_MAX_LMS],
            word_bonus: f64::NAN,
            unknown_penalty: f64::NAN,
            spelling_weight: f64::NAN,
            unigram_discount: f64::NAN,
            letter_bonus: f64::NAN,
            beam_threshold: f64::NAN,
            length_penalty: f64::NAN,
            language: std::ptr::null(),
            prompt: std::ptr::null(),
        }
    }
}

/// What the `data` of a `lugha_audio` is.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum lugha_audio_kind {
    /// The path of an audio or video file.
    LUGHA_AUDIO_PATH = 0,
    /// `length` bytes that hold such a file.
    LUGHA_AUDIO_BYTES = 1,
    /// `length` frames of interleaved `float` samples from -1 to 1.
    LUGHA_AUDIO_F32 = 2,
    /// `length` frames of interleaved `int16_t` samples.
    LUGHA_AUDIO_I16 = 3,
}

/// One recording, such as `{LUGHA_AUDIO_PATH, "talk.mp3"}` or `{LUGHA_AUDIO_I16, samples, frames, 44100, 2}`.
/// A frame is one sample of each channel. The data is read in place, during the call.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct lugha_audio {
    /// A `lugha_audio_kind`.
    pub kind: u32,
    /// The path, the bytes or the samples.
    pub data: *const c_void,
    /// The number of bytes or of frames.
    pub length: usize,
    /// For samples: frames a second, from 1,000 to 768,000.
    pub rate: u32,
    /// For samples: the number of channels.
    pub channels: u32,
}

#[cfg(all(feature = "audio", feature = "neural"))]
mod conversions {
    use super::{lugha_audio, lugha_audio_kind, lugha_transcriber_options};
    use crate::audio::Recording;
    use crate::base::{Error, Result};
    use crate::capi::arguments::{area, array, file_path, optional_text};
    use crate::capi::options::{choice, count, lm_weights, number, optional_choice};
    use crate::engine::transcribe::{Settings, Task};

    impl lugha_transcriber_options {
        pub(in crate::capi) unsafe fn settings(&self, lm_count: usize) -> Result<Settings> {
            let weights = lm_weights(&self.lm_weights, lm_count)?;
            let set: Vec<f32> = weights.iter().map_while(|&weight| weight).collect();
            if weights[set.len()..].iter().any(Option::is_some) {
                return Err(Error::invalid("one of `lm_weights` is set, but an earlier one is not"));
            }
            // SAFETY: the ABI's contract.
            let [language, prompt] =
                unsafe { [optional_text(self.language, "language")?, optional_text(self.prompt, "prompt")?] };
            Ok(Settings {
                language: language.map(String::from),
                task: optional_choice(self.task, &[Task::Transcribe, Task::Translate], "lugha_task")?,
                prompt: prompt.map(String::from),
                beam: count(self.beam, "beam")?,
                batch_size: count(self.batch_size, "batch_size")?,
                length_penalty: number(self.length_penalty),
                lm_weights: set,
                word_bonus: number(self.word_bonus),
                unknown_penalty: number(self.unknown_penalty),
                spelling_weight: number(self.spelling_weight),
                letter_bonus: number(self.letter_bonus),
                unigram_discount: number(self.unigram_discount),
                beam_threshold: number(self.beam_threshold),
            })
        }
    }

    impl lugha_audio {
        /// Input number `index`, read at `rate`. It borrows the host's memory, and must not outlive the export.
        pub(in crate::capi) unsafe fn recording(&self, index: usize, rate: u32) -> Result<Recording> {
            use lugha_audio_kind::{LUGHA_AUDIO_BYTES, LUGHA_AUDIO_F32, LUGHA_AUDIO_I16, LUGHA_AUDIO_PATH};
            let kinds = [LUGHA_AUDIO_PATH, LUGHA_AUDIO_BYTES, LUGHA_AUDIO_F32, LUGHA_AUDIO_I16];
            let Self { data, length, rate: from, .. } = *self;
            let (name, channels) = (format!("recording {index}"), self.channels as usize);
            // SAFETY: the ABI's contract keeps the data alive during the call.
            unsafe {
                match choice(self.kind, &kinds, "lugha_audio_kind")? {
                    LUGHA_AUDIO_PATH => Recording::open(file_path(data.cast(), "data")?, rate),
                    LUGHA_AUDIO_BYTES => Recording::from_bytes(name, array(data.cast::<u8>(), length, "data")?, rate),
                    LUGHA_AUDIO_F32 => {
                        let samples = array(data.cast::<f32>(), area(length, channels)?, "data")?;
                        Recording::from_pcm(name, samples, from, channels, rate)
                    }
                    LUGHA_AUDIO_I16 => {
                        let samples = array(data.cast::<i16>(), area(length, channels)?, "data")?;
                        Recording::from_pcm(name, samples, from, channels, rate)
                    }
                }
            }
        }
    }
}

/// Sets the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_transcriber_options_init(options: *mut lugha_transcriber_options, size: usize) {
    // SAFETY: the ABI's contract.
    unsafe { init(options, size) }
}
