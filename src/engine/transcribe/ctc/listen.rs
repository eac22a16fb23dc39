//! Running the acoustic model over windows, and over whole recordings in batches.

use std::sync::Arc;

use super::join::Joiner;
use super::windows::{Cutter, Shape, Window, frames_in};
use crate::audio::Recording;
use crate::base::{Device, Error, Monitor, Result};
use crate::neural::{AcousticModel, AcousticRunner};

/// Sound whose samples differ by no more than this is digital silence, perhaps with 16-bit dither.
const DITHER: f32 = 2.5 / 32768.0;
/// Seconds from a frame within which all must be digital silence for it to be a pause, whatever the network says.
const REACH: f64 = 0.3;
/// Seconds of blanks that make a pause between words.
const LONG_PAUSE: f64 = 0.4;
/// Seconds of sound at which a batch is full, by default. More would only fill the CPU's caches.
const CPU_BATCH_SECONDS: usize = 10;

/// News of one recording: any number of runs of frames, and then one of the other two.
pub(super) enum Heard<'a> {
    /// The next `[frames, columns]` logits.
    Frames(&'a [f32]),
    /// The end, after this many seconds.
    End(f64),
    Failed(Error),
}

/// What waits for the batch that it is in.
enum Job {
    /// A window, with the seconds read so far and those expected.
    Window(Window, f64, Option<f64>),
    End(f64),
    Failed(Error),
}

pub(super) struct Listener {
    model: Arc<AcousticModel>,
    runner: AcousticRunner,
    joiner: Joiner,
}

impl Listener {
    pub fn new(model: &Arc<AcousticModel>, threads: usize) -> Result<Self> {
        let joiner = Joiner::new(model.alphabet(), frames_in(model, LONG_PAUSE));
        Ok(Self { model: Arc::clone(model), runner: model.runner(threads)?, joiner })
    }

    pub fn model(&self) -> &Arc<AcousticModel> {
        &self.model
    }

    /// Forgets the recording so far.
    pub fn reset(&mut self) {
        self.joiner.reset();
    }

    /// Scores the next window of a recording, and gives the frames that it settles.
    pub fn hear(&mut self, window: &Window) -> Result<Vec<f32>> {
        let mut scores = self.score(&[&window.samples])?.concat();
        Ok(self.joiner.join(window, &mut scores).to_vec())
    }

    /// The logits of each window. The network scales its input to a fixed loudness, and so hears words in silence.
    fn score(&mut self, windows: &[&[f32]]) -> Result<Vec<Vec<f32>>> {
        let silent: Vec<_> = windows.iter().map(|samples| silent_frames(&self.model, samples)).collect();
        let sounding: Vec<_> = windows
            .iter()
            .zip(&silent)
            .filter(|(_, silent)| silent.contains(&false))
            .map(|(samples, _)| *samples)
            .collect();
        let mut emitted = if sounding.is_empty() { Vec::new() } else { self.runner.emit(&sounding)? }.into_iter();
        let columns = self.model.alphabet().len();
        let scores = |silent: Vec<bool>| {
            let heard = silent.contains(&false).then(|| emitted.next()).flatten();
            let mut scores = heard.unwrap_or_else(|| vec![0.0; silent.len() * columns]);
            let pauses = scores.chunks_exact_mut(columns).zip(silent).filter(|&(_, silent)| silent);
            pauses.for_each(|(frame, _)| self.joiner.write_pause(frame));
            scores
        };
        Ok(silent.into_iter().map(scores).collect())
    }

    /// Tells `on` of each recording in turn, by its index. A batch has up to `batch_size` windows, of any recordings.
    pub fn listen(
        &mut self,
        recordings: &mut dyn Iterator<Item = Result<Recording>>,
        batch_size: Option<usize>,
        monitor: &Monitor,
        on: &mut dyn FnMut(usize, Heard<'_>) -> Result<()>,
    ) -> Result<()> {
        let rate = self.model.sampling_rate();
        let (most_windows, most_samples) = match batch_size {
            None if self.model.device() == Device::Cpu => (8, CPU_BATCH_SECONDS * rate as usize),
            size => (size.unwrap_or(32), usize::MAX),
        };
        self.reset();
        let (mut jobs, mut windows, mut samples) = (Vec::new(), 0, 0);
        for (index, mut recording) in recordings.enumerate() {
            let (mut cutter, mut read, mut ended) = (Cutter::new(&self.model, Shape::RECORDED), 0, false);
            while !ended {
                monitor.check()?;
                let wanted = cutter.wanted();
                let step = recording.as_mut().map_err(|error| error.clone());
                match step.and_then(|source| Ok((source.read(&mut cutter.samples, wanted)?, source.seconds()))) {
                    Ok((count, expected)) => {
                        read += count as u64;
                        let (window, seconds) =
                            (cutter.cut().unwrap_or_else(|| cutter.finish()), read as f64 / f64::from(rate));
                        (ended, windows, samples) =
                            (window.closing.is_none(), windows + 1, samples + window.samples.len());
                        jobs.push((index, Job::Window(window, seconds, expected)));
                        jobs.extend(ended.then_some((index, Job::End(seconds))));
                    }
                    Err(error) => {
                        jobs.push((index, Job::Failed(error)));
                        ended = true;
                    }
                }
                if windows >= most_windows || samples >= most_samples {
                    self.run(std::mem::take(&mut jobs), monitor, on)?;
                    (windows, samples) = (0, 0);
                }
            }
        }
        self.run(jobs, monitor, on)
    }

    fn run(
        &mut self,
        jobs: Vec<(usize, Job)>,
        monitor: &Monitor,
        on: &mut dyn FnMut(usize, Heard<'_>) -> Result<()>,
    ) -> Result<()> {
        let windows = jobs.iter().filter_map(|(_, job)| match job {
            Job::Window(window, ..) => Some(&window.samples[..]),
            _ => None,
        });
        let mut scores = self.score(&windows.collect::<Vec<_>>())?.into_iter();
        for (index, job) in jobs {
            match job {
                Job::Window(window, done, total) => {
                    on(index, Heard::Frames(self.joiner.join(&window, &mut scores.next().unwrap_or_default())))?;
                    monitor.progress("transcribing", done as u64, total.map(|total| total.max(done).ceil() as u64))?;
                }
                Job::End(seconds) => on(index, Heard::End(seconds))?,
                Job::Failed(error) => {
                    self.reset();
                    on(index, Heard::Failed(error))?;
                }
            }
        }
        Ok(())
    }
}

/// For each frame of a window, whether there is only digital silence round it.
fn silent_frames(model: &AcousticModel, samples: &[f32]) -> Vec<bool> {
    let is_flat = |hop: &[f32]| hop.iter().all(|sample| (sample - hop[0]).abs() <= DITHER);
    let flat: Vec<bool> = samples.chunks(model.samples_per_frame()).map(is_flat).collect();
    let reach = frames_in(model, REACH);
    let is_silent =
        |frame: usize| !flat[frame.saturating_sub(reach)..flat.len().min(frame + reach + 1)].contains(&false);
    (0..model.frames(samples.len())).map(is_silent).collect()
}
