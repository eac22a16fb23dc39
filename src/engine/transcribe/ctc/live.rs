//! Transcribing sound as it arrives.

use super::listen::Listener;
use super::reader::Reader;
use super::windows::{Cutter, Shape};
use crate::audio::{Converter, Sample};
use crate::base::{Monitor, Result};
use crate::engine::transcribe::Word;

/// Samples of a chunk that are converted at once, so that a huge chunk takes no more memory.
const STEP: usize = 1 << 16;

/// The best reading of live sound so far.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Partial {
    /// The words. The last may be unfinished.
    pub words: Vec<Word>,
    /// How many of them, from the first, no later sound can change.
    pub stable: usize,
}

/// One utterance after another, transcribed one to two seconds behind the sound. How that is cut into chunks
/// changes no word.
pub struct Live {
    converter: Converter,
    cutter: Cutter,
    listener: Listener,
    reader: Reader,
}

impl Live {
    pub(super) fn new(listener: Listener, reader: Reader, rate: u32, channels: usize) -> Result<Self> {
        let converter = Converter::new(rate, channels, listener.model().sampling_rate())?;
        Ok(Self { converter, cutter: Cutter::new(listener.model(), Shape::LIVE), listener, reader })
    }

    /// Takes the next interleaved samples, and runs the network once for each second that they complete.
    /// After a failure, some of them may have been taken.
    pub fn push<S: Sample>(&mut self, samples: &[S], monitor: &Monitor) -> Result<()> {
        samples.chunks(STEP).try_for_each(|part| {
            self.converter.push(part, &mut self.cutter.samples)?;
            self.catch_up(monitor)
        })
    }

    fn catch_up(&mut self, monitor: &Monitor) -> Result<()> {
        while let Some(window) = monitor.check().map(|()| self.cutter.cut())? {
            self.reader.push(&self.listener.hear(&window)?)?;
        }
        Ok(())
    }

    /// The best reading so far, less the words that [`Self::take_stable`] took.
    pub fn partial(&mut self) -> Result<Partial> {
        self.reader.partial()
    }

    /// Removes the stable words from all later results, and returns them. That keeps memory flat.
    pub fn take_stable(&mut self) -> Result<Vec<Word>> {
        self.reader.take_stable()
    }

    /// Ends the utterance, and returns the words that were not taken. Times then start again from zero.
    pub fn finish(&mut self) -> Result<Vec<Word>> {
        self.converter.finish(&mut self.cutter.samples);
        self.catch_up(&Monitor::default())?;
        self.reader.push(&self.listener.hear(&self.cutter.finish())?)?;
        self.reader.finish()
    }

    /// Drops the utterance so far.
    pub fn reset(&mut self) -> Result<()> {
        self.converter.finish(&mut self.cutter.samples);
        self.cutter.finish();
        self.listener.reset();
        self.reader.reset()
    }
}
