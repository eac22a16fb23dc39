//! Lugha as a C host sees it: the exported symbols of `lugha.h`, which cannot be inlined here.

use std::ffi::{CString, c_char, c_void};
use std::ptr::{null, null_mut};

use lugha::ngram::{END, State};

type Handle = *mut c_void;

#[repr(C)]
struct OpenOptions {
    size: usize,
    load_mode: u32,
    precision: u32,
}

unsafe extern "C" {
    fn lugha_model_open(
        path: *const c_char,
        options: *const OpenOptions,
        monitor: *const c_void,
        model: *mut Handle,
        error: *mut Handle,
    ) -> u32;
    fn lugha_model_token(model: Handle, word: *const c_char, length: usize) -> u32;
    fn lugha_model_free(model: Handle);
    fn lugha_ngram_new(model: Handle, ngram: *mut Handle, error: *mut Handle) -> u32;
    fn lugha_ngram_start(ngram: Handle, sentence_start: bool, state: *mut State);
    fn lugha_ngram_step(ngram: Handle, from: *const State, token: u32, next: *mut State) -> f32;
    fn lugha_ngram_step_batch(
        ngram: Handle,
        from: *const State,
        tokens: *const u32,
        count: usize,
        scores: *mut f32,
        next: *mut State,
        error: *mut Handle,
    ) -> u32;
    fn lugha_ngram_free(ngram: Handle);
}

/// An open model, with the same loops as KenLM's side. Its scores are natural logarithms.
pub struct Lugha {
    model: Handle,
    ngram: Handle,
    start: State,
}

impl Lugha {
    /// Maps the file or, if `copy`, copies it into huge pages.
    pub fn open(path: &str, copy: bool) -> Self {
        let options = OpenOptions { size: size_of::<OpenOptions>(), load_mode: if copy { 2 } else { 0 }, precision: 0 };
        let path = CString::new(path).expect("a path has no NUL");
        let (mut model, mut ngram, mut start) = (null_mut(), null_mut(), State::default());
        // SAFETY: every pointer is to a live value, or is NULL where the header allows that.
        unsafe {
            assert_eq!(lugha_model_open(path.as_ptr(), &options, null(), &mut model, null_mut()), 0, "{path:?} opens");
            assert_eq!(lugha_ngram_new(model, &mut ngram, null_mut()), 0, "{path:?} is an n-gram");
            lugha_ngram_start(ngram, true, &mut start);
        }
        Self { model, ngram, start }
    }

    pub fn token(&self, word: &str) -> u32 {
        // SAFETY: the handle is live, and the word has that length.
        unsafe { lugha_model_token(self.model, word.as_ptr().cast(), word.len()) }
    }

    pub fn chain(&self, tokens: &[u32], scores: &mut [f32]) {
        let mut states = [State::default(); 2];
        let (states, mut from) = (states.as_mut_ptr(), &raw const self.start);
        for (index, (&token, score)) in tokens.iter().zip(scores).enumerate() {
            let next = states.wrapping_add(index % 2);
            // SAFETY: the handle and both states are live.
            *score = unsafe { lugha_ngram_step(self.ngram, from, token, next) };
            from = if token == END { &self.start } else { next };
        }
    }

    pub fn interleaved(&self, tokens: &[u32], streams: usize, scores: &mut [f32]) {
        let (mut from, mut next) = (vec![self.start; streams], vec![self.start; streams]);
        for (tokens, scores) in tokens.chunks_exact(streams).zip(scores.chunks_exact_mut(streams)) {
            let (input, output) = (tokens.as_ptr(), scores.as_mut_ptr());
            // SAFETY: the handle is live, and all four arrays hold `streams` items.
            let status = unsafe {
                lugha_ngram_step_batch(self.ngram, from.as_ptr(), input, streams, output, next.as_mut_ptr(), null_mut())
            };
            assert_eq!(status, 0);
            next.iter_mut().zip(tokens).filter(|(_, token)| **token == END).for_each(|(state, _)| *state = self.start);
            std::mem::swap(&mut from, &mut next);
        }
    }
}

impl Drop for Lugha {
    fn drop(&mut self) {
        // SAFETY: both handles are live, and are not used again.
        unsafe {
            lugha_ngram_free(self.ngram);
            lugha_model_free(self.model);
        }
    }
}
