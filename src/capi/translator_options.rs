//! The settings of a translator.

use std::ffi::c_char;

use super::options::{LUGHA_UNSET, init};

/// When the search of a sentence stops, once it has as many finished hypotheses as the beam is wide.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum lugha_stopping {
    /// At once.
    LUGHA_STOPPING_FULL = 0,
    /// When no live hypothesis would displace one by ending now.
    LUGHA_STOPPING_HEURISTIC = 1,
    /// When no live hypothesis could displace one at any length.
    LUGHA_STOPPING_EXACT = 2,
}

/// What to do with a source that is longer than the model takes.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum lugha_long_input {
    /// Translate its sentences one by one, and join the results. So too with any source of over 64 tokens.
    LUGHA_LONG_INPUT_SPLIT = 0,
    /// Fail. Every other source goes to the model whole.
    LUGHA_LONG_INPUT_REFUSE = 1,
}

/// The settings of a translator, as `lugha translate` has them. All but `threads` start unset, which leaves them to the
/// model's generation config, or else to Lugha.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct lugha_translator_options {
    /// Set by `lugha_translator_options_init`.
    pub size: usize,
    /// Threads that networks may use on the CPU. Default: 1.
    pub threads: usize,
    /// Live hypotheses for each sentence; 1 is greedy search.
    pub beam: i32,
    /// Hypotheses to give for each source.
    pub n_best: i32,
    /// Sentences in progress at one time.
    pub batch_size: i32,
    /// The fewest tokens in a translation.
    pub min_length: i32,
    /// The most tokens in a translation, its end included.
    pub max_length: i32,
    /// No run of this many tokens is written twice; 0 allows any.
    pub no_repeat_ngram: i32,
    /// A `lugha_stopping`.
    pub stopping: i32,
    /// A `lugha_long_input`.
    pub long_input: i32,
    /// Text to put before every source, such as "translate English to German: ".
    pub prefix: *const c_char,
    /// The sources' language, for a model with language tags or named tasks.
    pub source_language: *const c_char,
    /// The language to translate into, likewise.
    pub target_language: *const c_char,
    /// The weight of the language model, beside the translation model's 1.
    pub lm_weight: f64,
    /// Added to a word-level language model's score of each word.
    pub word_bonus: f64,
    /// Charged for each word that such a model lacks.
    pub unknown_penalty: f64,
    /// The power of the length that divides a translation's total.
    pub length_penalty: f64,
    /// Multiplies the score of a token that has already been written.
    pub repetition_penalty: f64,
}

impl Default for lugha_translator_options {
    fn default() -> Self {
        Self {
            size: 0,
            threads: 1,
            beam: LUGHA_UNSET,
            n_best: LUGHA_UNSET,
            batch_size: LUGHA_UNSET,
            min_length: LUGHA_UNSET,
            max_length: LUGHA_UNSET,
            no_repeat_ngram: LUGHA_UNSET,
            stopping: LUGHA_UNSET,
            long_input: LUGHA_UNSET,
            lm_weight: f64::NAN,
            word_bonus: f64::NAN,
            unknown_penalty: f64::NAN,
            length_penalty: f64::NAN,
            repetition_penalty: f64::NAN,
            prefix: std::ptr::null(),
            source_language: std::ptr::null(),
            target_language: std::ptr::null(),
        }
    }
}

#[cfg(feature = "neural")]
impl lugha_translator_options {
    pub(super) unsafe fn settings(&self) -> crate::Result<crate::engine::translate::Settings> {
        use super::arguments::optional_text;
        use super::options::{count, number, optional_choice};
        use crate::engine::translate::{LongInput, Settings, Stopping};

        // SAFETY: the ABI's contract.
        let text = |pointer, name| unsafe { optional_text(pointer, name) }.map(|text| text.map(String::from));
        let stoppings = [Stopping::Full, Stopping::Heuristic, Stopping::Exact];
        Ok(Settings {
            beam: count(self.beam, "beam")?,
            n_best: count(self.n_best, "n_best")?,
            batch_size: count(self.batch_size, "batch_size")?,
            min_length: count(self.min_length, "min_length")?,
            max_length: count(self.max_length, "max_length")?,
            no_repeat_ngram: count(self.no_repeat_ngram, "no_repeat_ngram")?,
            stopping: optional_choice(self.stopping, &stoppings, "lugha_stopping")?,
            long_input: optional_choice(self.long_input, &[LongInput::Split, LongInput::Refuse], "lugha_long_input")?,
            lm_weight: number(self.lm_weight),
            word_bonus: number(self.word_bonus),
            unknown_penalty: number(self.unknown_penalty),
            length_penalty: number(self.length_penalty),
            repetition_penalty: number(self.repetition_penalty),
            prefix: text(self.prefix, "prefix")?,
            source_language: text(self.source_language, "source_language")?,
            target_language: text(self.target_language, "target_language")?,
        })
    }
}

/// Sets the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_translator_options_init(options: *mut lugha_translator_options, size: usize) {
    // SAFETY: the ABI's contract.
    unsafe { init(options, size) }
}
