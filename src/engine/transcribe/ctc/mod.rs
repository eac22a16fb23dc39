//! Transcription with a CTC acoustic model, such as wav2vec2: its frames go into the streaming search as they come.

mod join;
mod listen;
mod live;
mod reader;
mod tune;
mod windows;

use std::sync::Arc;

pub use live::{Live, Partial};
pub use tune::tune;

use self::listen::{Heard, Listener};
use self::reader::Reader;
use super::{Event, Segmenter, Settings, Summary, Task};
use crate::audio::Recording;
use crate::base::{Error, Monitor, Result};
use crate::engine::adapt::Session;
use crate::engine::decode::Decoder;
use crate::lm::Model;
use crate::neural::AcousticModel;

/// An acoustic model and a search, with their working memory.
pub struct Recogniser {
    listener: Listener,
    reader: Reader,
    batch_size: Option<usize>,
    threads: usize,
}

impl Recogniser {
    /// A recogniser that fuses `lms` into the search over `model`'s frames.
    pub fn new(
        model: Arc<AcousticModel>,
        lms: &[Arc<dyn Model>],
        settings: &Settings,
        threads: usize,
        monitor: &Monitor,
    ) -> Result<Self> {
        settings.check(lms.len())?;
        if settings.task == Some(Task::Translate) {
            return Err(Error::invalid("a CTC model cannot translate; use a Whisper model"));
        }
        if settings.prompt.as_ref().is_some_and(|prompt| !prompt.trim().is_empty()) {
            return Err(Error::invalid("a CTC model takes no prompt; give hot words or a language model instead"));
        }
        let decoder = Decoder::new(model.alphabet().clone(), lms, None, &settings.for_ctc(), monitor)?;
        let (listener, reader) = (Listener::new(&model, threads)?, Reader::new(&model, decoder, threads, true)?);
        Ok(Self { listener, reader, batch_size: settings.batch_size, threads })
    }

    /// The samples a second that recordings must be read at.
    pub fn sampling_rate(&self) -> u32 {
        self.listener.model().sampling_rate()
    }

    /// Goes on from `session`.
    pub fn set_session(&mut self, session: &Session, monitor: &Monitor) -> Result<()> {
        let decoder = self.reader.decoder().with_session(session, monitor)?;
        self.reader = Reader::new(self.listener.model(), decoder, self.threads, true)?;
        Ok(())
    }

    /// Tells `on` of each recording in turn, by its index. Memory does not depend on their lengths.
    pub fn transcribe(
        &mut self,
        recordings: &mut dyn Iterator<Item = Result<Recording>>,
        monitor: &Monitor,
        on: &mut dyn FnMut(usize, Event) -> Result<()>,
    ) -> Result<()> {
        let language = self.listener.model().language().map(String::from);
        let (reader, mut segmenter) = (&mut self.reader, Segmenter::default());
        reader.reset()?;
        self.listener.listen(recordings, self.batch_size, monitor, &mut |index, heard| {
            let (words, end) = match heard {
                Heard::Frames(scores) => (reader.push(scores).and_then(|()| reader.take_stable())?, None),
                Heard::End(seconds) => (reader.finish()?, Some(seconds)),
                Heard::Failed(error) => {
                    segmenter = Segmenter::default();
                    return reader.reset().and_then(|()| on(index, Event::Failed(error)));
                }
            };
            let mut segments: Vec<_> = words.into_iter().filter_map(|word| segmenter.push(word)).collect();
            segments.extend(end.and_then(|_| std::mem::take(&mut segmenter).finish()));
            segments.into_iter().try_for_each(|segment| on(index, Event::Segment(segment)))?;
            let summary = |seconds| Summary { seconds, language: language.clone(), language_probability: None };
            end.map_or(Ok(()), |seconds| on(index, Event::Done(summary(seconds))))
        })
    }

    /// Starts on live sound of `channels` interleaved channels and `rate` samples a second.
    pub fn live(&self, rate: u32, channels: usize) -> Result<Live> {
        let model = self.listener.model();
        let reader = Reader::new(model, self.reader.decoder().clone(), self.threads, false)?;
        Live::new(Listener::new(model, self.threads)?, reader, rate, channels)
    }
}
