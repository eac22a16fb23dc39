//! Turns the readings of a recording's windows into its events.

use super::join::join;
use super::prefix::Language;
use super::reading::Reading;
use super::windows::Window;
use crate::engine::transcribe::{Segment, Segmenter, Summary, Word};

/// The next window starts at most this many seconds before the end of the last.
const LONGEST_OVERLAP: f64 = 4.0;

#[derive(Default)]
pub struct Writer {
    /// The words that the next window may yet replace, and where their own window ended.
    held: Vec<Word>,
    end: f64,
    segmenter: Segmenter,
    language: Option<Language>,
}

impl Writer {
    /// Takes in the next window, and gives the segments that are now final.
    pub fn push(&mut self, window: &Window, reading: Reading) -> Vec<Segment> {
        join(&mut self.held, reading.words, window.span().start..self.end);
        self.end = window.span().end;
        let probability = |language: &Option<Language>| language.as_ref().map(|language| language.probability);
        if probability(&reading.language) > probability(&self.language) {
            self.language = reading.language;
        }
        let safe = self.held.partition_point(|word| word.end < self.end - LONGEST_OVERLAP);
        self.held.drain(..safe).filter_map(|word| self.segmenter.push(word)).collect()
    }

    /// The recording's last segments, and its summary.
    pub fn finish(mut self, seconds: f64, given: Option<&Language>) -> (Vec<Segment>, Summary) {
        let mut segments: Vec<Segment> = self.held.into_iter().filter_map(|word| self.segmenter.push(word)).collect();
        segments.extend(self.segmenter.finish());
        let language = self.language.or(given.cloned());
        let language_probability = language.as_ref().and_then(|language| language.probability);
        (segments, Summary { seconds, language: language.map(|language| language.code), language_probability })
    }
}
