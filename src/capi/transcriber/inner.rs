//! What lies behind a `lugha_transcriber`.

use std::sync::Arc;

use super::options::lugha_audio;
use super::transcript::{Storage, lugha_segment};
use crate::base::{Monitor, Result};
use crate::engine::adapt::Session;
use crate::engine::network::Speech;
use crate::engine::transcribe::{Event, Settings, Transcriber, Transcript};
use crate::lm::Model;

pub(super) struct Inner {
    pub transcriber: Transcriber,
    pub speech: Speech,
    pub lms: Vec<Arc<dyn Model>>,
    pub settings: Settings,
    /// As the host last gave it.
    pub session: Option<Session>,
    pub threads: usize,
    pub salvage: bool,
}

impl Inner {
    pub fn change(&mut self, settings: Settings, monitor: &Monitor) -> Result<()> {
        let mut transcriber = Transcriber::new(&self.speech, &self.lms, &settings, self.threads, monitor)?;
        self.session.clone().map_or(Ok(()), |session| transcriber.set_session(session, monitor))?;
        (self.transcriber, self.settings) = (transcriber, settings);
        Ok(())
    }

    /// What became of each of `audio`. Segments go to `hear` as they come, and into the results if `keep`.
    pub unsafe fn run(
        &mut self,
        audio: &[lugha_audio],
        keep: bool,
        monitor: &Monitor,
        hear: Option<impl Fn(usize, &lugha_segment)>,
    ) -> Result<Vec<Result<Transcript>>> {
        let (rate, salvage) = (self.transcriber.sampling_rate(), self.salvage);
        let open = |(index, audio): (usize, &lugha_audio)| {
            // SAFETY: the ABI's contract. The transcriber drops each recording before it returns.
            let recording = unsafe { audio.recording(index, rate) }?;
            Ok(if salvage { recording.salvage(monitor) } else { recording })
        };
        let (mut results, mut segments) = (Vec::new(), Vec::new());
        self.transcriber.transcribe(audio.iter().enumerate().map(open), monitor, |index, event| {
            match event {
                Event::Segment(segment) => {
                    if let Some(hear) = &hear {
                        hear(index, &Storage::of_segments(std::slice::from_ref(&segment)).segments()[0]);
                    }
                    segments.extend(keep.then_some(segment));
                }
                Event::Done(summary) => {
                    results.push(Ok(Transcript { summary, segments: std::mem::take(&mut segments) }))
                }
                Event::Failed(error) => {
                    segments.clear();
                    results.push(Err(error));
                }
            }
            monitor.check()
        })?;
        Ok(results)
    }
}
