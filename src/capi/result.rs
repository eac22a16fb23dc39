//! What decoding, translation, scoring and rescoring give back.

use std::any::Any;
use std::ffi::{CString, c_char};

use super::arguments::c_string;
use super::guard;
use super::model::lugha_token;
use crate::engine::decode::{Hypothesis, Word};
use crate::engine::rescore::Rescored;

/// For each input of a call, its hypotheses, best first. It owns all that they point to, and may
/// outlive whatever made it.
#[derive(Default)]
pub struct lugha_result {
    lists: Vec<Vec<lugha_hypothesis>>,
    /// The inputs' names, if they have any.
    ids: Vec<CString>,
    /// The strings and arrays that the hypotheses point into.
    storage: Vec<Box<dyn Any>>,
}

/// A recognised word. A decoder's times are frames from the start of the utterance, and a transcriber's are seconds.
#[repr(C)]
pub struct lugha_word {
    /// Its spelling, with any punctuation. In a script without spaces, a transcriber's is a character or a few.
    pub text: *const c_char,
    /// When it starts.
    pub start: f64,
    /// When it ends: in frames, the one after its last.
    pub end: f64,
    /// From 0 to 1.
    pub confidence: f64,
}

/// A transcript, a translation or a scored sentence. The library owns it, and later versions may add fields at its end.
#[repr(C)]
#[derive(Default)]
pub struct lugha_hypothesis {
    /// The sentence.
    pub text: *const c_char,
    /// What hypotheses are ranked by. A translation's is normalised for length.
    pub score: f64,
    /// The sum of all its weighted scores, not normalised.
    pub total: f64,
    /// Decoding and rescoring: the acoustic model's part of the total.
    pub acoustic: f64,
    /// Decoding and rescoring: the language models' part of the total.
    pub language: f64,
    /// Decoding: its words.
    pub words: *const lugha_word,
    /// Their number.
    pub word_count: usize,
    /// Decoding: how many of the first words can no longer change. All, once the utterance has ended.
    pub stable_count: usize,
    /// Translation and scoring: its tokens, without the end token.
    pub tokens: *const lugha_token,
    /// Their number.
    pub token_count: usize,
    /// Translation and scoring: the score of each token, then that of the end if it was reached.
    pub token_scores: *const f32,
    /// Their number.
    pub token_score_count: usize,
    /// Translation: whether the length limit ended it.
    pub truncated: bool,
}

impl lugha_result {
    /// Keeps `items` for as long as the result lives, and gives their address and number.
    fn keep<T: 'static>(&mut self, items: Vec<T>) -> (*const T, usize) {
        let view = (items.as_ptr(), items.len());
        self.storage.push(Box::new(items));
        view
    }

    fn keep_text(&mut self, text: &str) -> *const c_char {
        self.keep(c_string(text).into_bytes_with_nul()).0.cast()
    }

    fn of<T>(lists: Vec<Vec<T>>, mut convert: impl FnMut(&mut Self, T) -> lugha_hypothesis) -> Self {
        let mut result = Self::default();
        for list in lists {
            let list = list.into_iter().map(|item| convert(&mut result, item)).collect();
            result.lists.push(list);
        }
        result
    }

    fn spoken(&mut self, text: &str, words: &[Word], stable_count: usize) -> lugha_hypothesis {
        let word = |word: &Word| lugha_word {
            text: self.keep_text(&word.text),
            start: word.start as f64,
            end: word.end as f64,
            confidence: word.confidence.into(),
        };
        let words = words.iter().map(word).collect();
        let (words, word_count) = self.keep(words);
        lugha_hypothesis { text: self.keep_text(text), words, word_count, stable_count, ..Default::default() }
    }

    pub(super) fn of_transcripts(lists: Vec<Vec<Hypothesis>>) -> Self {
        Self::of(lists, |result, Hypothesis { text, words, score, acoustic, language, .. }| lugha_hypothesis {
            score,
            total: score,
            acoustic,
            language,
            ..result.spoken(&text, &words, words.len())
        })
    }

    /// One hypothesis, with no scores.
    pub(super) fn of_words(text: &str, words: &[Word], stable_count: usize) -> Self {
        Self::of(vec![vec![words]], |result, words| result.spoken(text, words, stable_count))
    }

    fn written(&mut self, text: &str, tokens: Vec<lugha_token>, scores: Vec<f32>) -> lugha_hypothesis {
        let total = scores.iter().map(|&score| f64::from(score)).sum();
        let ((tokens, token_count), (token_scores, token_score_count)) = (self.keep(tokens), self.keep(scores));
        let text = self.keep_text(text);
        lugha_hypothesis {
            text,
            score: total,
            total,
            tokens,
            token_count,
            token_scores,
            token_score_count,
            ..Default::default()
        }
    }

    /// Takes each sentence with its tokens, and then their scores.
    pub(super) fn of_scored<'a>(sentences: impl Iterator<Item = ((&'a str, Vec<lugha_token>), Vec<f32>)>) -> Self {
        let lists = sentences.map(|sentence| vec![sentence]).collect();
        Self::of(lists, |result, ((text, tokens), scores)| result.written(text, tokens, scores))
    }

    pub(super) fn of_rescored(all: Vec<Rescored>) -> Self {
        let (ids, lists) = all.into_iter().map(|one| (c_string(&one.id), one.hypotheses)).unzip();
        let result = Self::of(lists, |result, found| lugha_hypothesis {
            text: result.keep_text(&found.text),
            score: found.score,
            total: found.score,
            acoustic: found.acoustic,
            language: found.score - found.acoustic,
            ..Default::default()
        });
        Self { ids, ..result }
    }

    #[cfg(feature = "neural")]
    pub(super) fn of_translations(lists: Vec<Vec<crate::engine::translate::Translation>>) -> Self {
        Self::of(lists, |result, found| lugha_hypothesis {
            score: found.score.into(),
            total: found.total,
            truncated: found.truncated,
            ..result.written(&found.text, found.tokens, found.token_scores)
        })
    }
}

/// The number of inputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_result_count(result: *const lugha_result) -> usize {
    // SAFETY: the ABI's contract.
    unsafe { result.as_ref() }.map_or(0, |result| result.lists.len())
}

/// The name of input number `input`, after rescoring; otherwise NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_result_id(result: *const lugha_result, input: usize) -> *const c_char {
    // SAFETY: the ABI's contract.
    unsafe { result.as_ref() }.and_then(|result| result.ids.get(input)).map_or(std::ptr::null(), |id| id.as_ptr())
}

/// The best text for input number `input`; NULL if there is no such input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_result_text(result: *const lugha_result, input: usize) -> *const c_char {
    // SAFETY: the ABI's contract.
    let list = unsafe { result.as_ref() }.and_then(|result| result.lists.get(input));
    list.map_or(std::ptr::null(), |list| list.first().map_or(c"".as_ptr(), |best| best.text))
}

/// A hypothesis for input number `input`, the best having `rank` 0; NULL past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_result_hypothesis(
    result: *const lugha_result,
    input: usize,
    rank: usize,
) -> *const lugha_hypothesis {
    // SAFETY: the ABI's contract.
    let found = unsafe { result.as_ref() }.and_then(|result| result.lists.get(input)?.get(rank));
    found.map_or(std::ptr::null(), std::ptr::from_ref)
}

/// Frees a result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_result_free(result: *mut lugha_result) {
    // SAFETY: the ABI's contract.
    unsafe { guard::free(result) }
}
