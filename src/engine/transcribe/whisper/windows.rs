//! Cuts recordings into windows that Whisper can take, at pauses where there are any.
//!
//! A cut depends on the audio alone, never on what was heard, so windows can be decoded side by side.

use std::ops::Range;

use super::levels::{Cut, FRAME, FRAME_RATE, Levels};
use crate::audio::Recording;
use crate::base::{Error, Monitor, Result};

/// The last window of a recording is at least this many frames long: Whisper invents words for a scrap.
const LEAST_REST: usize = 5 * FRAME_RATE;

/// Whisper's features lose the detail of sound whose highest sample is below this.
const LEAST_PEAK: f32 = 0.005;

/// A stretch of one recording.
pub struct Window {
    pub recording: usize,
    /// Where it starts, in frames.
    pub start: u64,
    pub samples: Vec<f32>,
    pub levels: Levels,
}

impl Window {
    fn new(recording: usize, start: u64, samples: &[f32]) -> Self {
        Self { recording, start, samples: samples.to_vec(), levels: Levels::of(samples) }
    }

    /// Its samples as the network should hear them. Its features span 80 dB from the loudest moment, so clicks are
    /// turned down, and they have a floor, so faint sound is turned up.
    pub fn audible(&self) -> Vec<f32> {
        let mut samples = self.samples.clone();
        for (frame, gain) in self.levels.clicks() {
            samples[frame * FRAME..].iter_mut().take(FRAME).for_each(|sample| *sample *= gain);
        }
        let peak = samples.iter().map(|sample| sample.abs()).fold(f32::EPSILON, f32::max);
        if peak < LEAST_PEAK {
            samples.iter_mut().for_each(|sample| *sample *= LEAST_PEAK / peak);
        }
        samples
    }

    /// What tells it from every other window of a run.
    pub fn key(&self) -> (usize, u64, usize) {
        (self.recording, self.start, self.samples.len())
    }

    /// The time of one of its frames, in the recording.
    pub fn time(&self, frame: usize) -> f64 {
        ((self.start * FRAME as u64) + (frame * FRAME).min(self.samples.len()) as u64) as f64
            / (FRAME * FRAME_RATE) as f64
    }

    /// From when to when it runs.
    pub fn span(&self) -> Range<f64> {
        self.time(0)..self.time(self.levels.len())
    }

    /// Its two sides of the best pause near its middle.
    pub fn halves(&self) -> [Self; 2] {
        let Cut { end, next } = self.levels.cut(self.levels.len() / 4..self.levels.len() * 3 / 4);
        let part = |start: usize, samples| Self::new(self.recording, self.start + start as u64, samples);
        [part(0, &self.samples[..end * FRAME]), part(next, &self.samples[next * FRAME..])]
    }
}

pub enum Item {
    Window(Window),
    /// A recording is over, after so many seconds.
    End(usize, f64),
    Failed(usize, Error),
}

impl Item {
    pub fn window(&self) -> Option<&Window> {
        if let Self::Window(window) = self { Some(window) } else { None }
    }
}

/// One recording, and what has been read of it but not yet handed out.
struct Reader {
    index: usize,
    recording: Recording,
    start: u64,
    samples: Vec<f32>,
    /// What follows the last window, once the recording has no more to give.
    outcome: Option<Result<()>>,
}

/// The windows of all recordings, each recording's followed by its end or its failure.
pub struct Windows<'a> {
    recordings: std::iter::Enumerate<&'a mut dyn Iterator<Item = Result<Recording>>>,
    /// The most frames in a window.
    longest: usize,
    reader: Option<Reader>,
    last: Option<Item>,
    /// The length of the newest recording, if its file states one.
    pub seconds: Option<(usize, f64)>,
}

impl<'a> Windows<'a> {
    pub fn new(recordings: &'a mut dyn Iterator<Item = Result<Recording>>, longest: usize) -> Self {
        Self { recordings: recordings.enumerate(), longest, reader: None, last: None, seconds: None }
    }

    /// The next items, up to and with the end that follows `size` windows; none once all are done.
    pub fn batch(&mut self, size: usize, monitor: &Monitor) -> Result<Vec<Item>> {
        let (mut items, mut windows) = (Vec::new(), 0);
        while (windows < size || self.last.is_some())
            && let Some(item) = self.next()
        {
            monitor.check()?;
            windows += usize::from(item.window().is_some());
            items.push(item);
        }
        Ok(items)
    }

    fn window(&mut self, mut reader: Reader) -> Window {
        let least_rest = LEAST_REST.min(self.longest / 4);
        if reader.outcome.is_none() {
            let wanted = (self.longest + least_rest) * FRAME - reader.samples.len();
            reader.outcome = match reader.recording.read(&mut reader.samples, wanted) {
                Ok(count) => (count < wanted).then_some(Ok(())),
                Err(error) => Some(Err(error)),
            };
        }
        if reader.samples.len() <= self.longest * FRAME {
            let window = Window::new(reader.index, reader.start, &reader.samples);
            self.last = Some(match reader.outcome {
                Some(Err(error)) => Item::Failed(reader.index, error),
                _ => Item::End(reader.index, window.span().end),
            });
            return window;
        }
        let levels = Levels::of(&reader.samples);
        let Cut { end, next } = levels.cut(self.longest / 2..self.longest.min(levels.len() - least_rest));
        let window = Window::new(reader.index, reader.start, &reader.samples[..end * FRAME]);
        reader.samples.drain(..next * FRAME);
        reader.start += next as u64;
        self.reader = Some(reader);
        window
    }
}

impl Iterator for Windows<'_> {
    type Item = Item;

    fn next(&mut self) -> Option<Item> {
        if let Some(last) = self.last.take() {
            return Some(last);
        }
        let reader = match self.reader.take() {
            Some(reader) => reader,
            None => match self.recordings.next()? {
                (index, Err(error)) => return Some(Item::Failed(index, error)),
                (index, Ok(recording)) => {
                    self.seconds = recording.seconds().map(|seconds| (index, seconds));
                    Reader { index, recording, start: 0, samples: Vec::new(), outcome: None }
                }
            },
        };
        Some(Item::Window(self.window(reader)))
    }
}
