//! The search over an acoustic model's frames, with its words timed in seconds.

use super::Partial;
use super::join::best_token;
use super::windows::frames_in;
use crate::base::{Monitor, Result};
use crate::engine::decode::{self, Decoder, Stream};
use crate::engine::transcribe::Word;
use crate::lm::ScorerOptions;
use crate::neural::AcousticModel;
use crate::text::Token;

/// Seconds of a long recording after which a decoder that learns takes in what was said.
const LESSON: f64 = 20.0;

pub(super) struct Reader {
    decoder: Decoder,
    threads: usize,
    frames_a_second: f64,
    /// Whether the tokens write no spaces.
    unspaced: bool,
    search: Search,
}

enum Search {
    /// Takes frames as they come.
    Streaming(Box<Stream>),
    /// Decodes a stretch at a time, and adapts to each before the next.
    Learning {
        /// The frames in a stretch.
        length: usize,
        /// The frame at which `scores` start.
        start: u64,
        scores: Vec<f32>,
    },
}

impl Reader {
    /// A decoder that could learn does so if `may_learn`.
    pub fn new(model: &AcousticModel, decoder: Decoder, threads: usize, may_learn: bool) -> Result<Self> {
        let alphabet = model.alphabet();
        let search = if may_learn && decoder.learns() {
            Search::Learning { length: frames_in(model, LESSON), start: 0, scores: Vec::new() }
        } else {
            Search::Streaming(Box::new(decoder.stream(&ScorerOptions { threads })?))
        };
        let frames_a_second = f64::from(model.sampling_rate()) / model.samples_per_frame() as f64;
        let unspaced = !(0..alphabet.len() as Token).any(|token| alphabet.spelling(token).contains(&b' '));
        Ok(Self { decoder, threads, frames_a_second, unspaced, search })
    }

    /// The decoder, with all that it has learnt.
    pub fn decoder(&self) -> &Decoder {
        &self.decoder
    }

    /// Forgets the utterance so far.
    pub fn reset(&mut self) -> Result<()> {
        match &mut self.search {
            Search::Streaming(stream) => stream.reset()?,
            Search::Learning { start, scores, .. } => (*start, *scores) = (0, Vec::new()),
        }
        Ok(())
    }

    pub fn push(&mut self, frames: &[f32]) -> Result<()> {
        match &mut self.search {
            Search::Streaming(stream) => stream.push(frames, self.decoder.alphabet().len())?,
            Search::Learning { scores, .. } => scores.extend_from_slice(frames),
        }
        Ok(())
    }

    pub fn partial(&mut self) -> Result<Partial> {
        let Search::Streaming(stream) = &mut self.search else { return Ok(Partial::default()) };
        let decode::Partial { words, stable } = stream.partial()?;
        Ok(Partial { words: self.timed(words, 0), stable })
    }

    pub fn take_stable(&mut self) -> Result<Vec<Word>> {
        match &mut self.search {
            Search::Streaming(stream) => stream.take_stable().map(|words| self.timed(words, 0)),
            Search::Learning { length, scores, .. } if scores.len() >= 2 * *length * self.decoder.alphabet().len() => {
                let cut = longest_pause(&self.decoder, scores, *length / 2..*length * 3 / 2);
                self.learn(cut)
            }
            Search::Learning { .. } => Ok(Vec::new()),
        }
    }

    pub fn finish(&mut self) -> Result<Vec<Word>> {
        match &mut self.search {
            Search::Streaming(stream) => stream.finish().map(|mut found| self.timed(found.swap_remove(0).words, 0)),
            Search::Learning { scores, .. } => {
                let frames = scores.len() / self.decoder.alphabet().len();
                let words = self.learn(frames)?;
                self.reset().map(|()| words)
            }
        }
    }

    /// Decodes the first `frames` that wait, and adapts to their text.
    fn learn(&mut self, frames: usize) -> Result<Vec<Word>> {
        let Search::Learning { start, scores, .. } = &mut self.search else { return Ok(Vec::new()) };
        let (columns, offset) = (self.decoder.alphabet().len(), *start);
        let stretch: Vec<f32> = scores.drain(..frames * columns).collect();
        *start += frames as u64;
        let best =
            self.decoder.decode_batch(&[&stretch], columns, self.threads, &Monitor::default())?.remove(0).remove(0);
        self.decoder = self.decoder.after(&best.text)?;
        Ok(self.timed(best.words, offset))
    }

    fn timed(&self, words: Vec<decode::Word>, offset: u64) -> Vec<Word> {
        let word = |decode::Word { text, start, end, confidence }| {
            let [start, end] = [start, end].map(|frame| (offset + frame) as f64 / self.frames_a_second);
            Word { text, start, end, confidence, attached: self.unspaced }
        };
        words.into_iter().map(word).collect()
    }
}

/// The middle of the longest run among `frames` in which no letter is the best token.
fn longest_pause(decoder: &Decoder, scores: &[f32], frames: std::ops::Range<usize>) -> usize {
    let (alphabet, mut run, mut best) = (decoder.alphabet(), 0, (0, frames.end));
    for frame in frames {
        let token = best_token(&scores[frame * alphabet.len()..][..alphabet.len()]);
        run = if alphabet.spelling(token as Token).trim_ascii().is_empty() { run + 1 } else { 0 };
        best = best.max((run, frame - run / 2));
    }
    best.1
}
