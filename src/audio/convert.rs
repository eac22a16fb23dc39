//! From interleaved PCM at any rate to one channel at the wanted rate.

use super::Resampler;
use super::downmix::Downmix;
use crate::base::{Error, Result};

const MOST_CHANNELS: usize = 1024;
/// Floating-point recordings may overshoot full scale, but beyond 40 dB they are on another scale.
const LOUDEST: f32 = 100.0;
/// Samples that are converted at once.
const STEP: usize = 1 << 14;

/// A kind of PCM sample.
pub trait Sample: Copy + Send + Sync + 'static {
    /// The sample on a scale of -1 to 1.
    fn level(self) -> f32;
}

impl Sample for f32 {
    fn level(self) -> f32 {
        self
    }
}

impl Sample for i16 {
    fn level(self) -> f32 {
        f32::from(self) / 32768.0
    }
}

/// Checks, mixes and resamples PCM. The output does not depend on how the input is cut into chunks.
pub struct Converter {
    rate: u32,
    channels: usize,
    downmix: Downmix,
    resampler: Resampler,
    levels: Vec<f32>,
    mono: Vec<f32>,
    /// Samples taken, of all channels.
    taken: u64,
}

impl Converter {
    /// Converts `channels` interleaved channels of `from` samples a second to one of `to`.
    pub fn new(from: u32, channels: usize, to: u32) -> Result<Self> {
        if !(1..=MOST_CHANNELS).contains(&channels) {
            return Err(Error::bad_input(format!("there are {channels} channels; there must be 1 to {MOST_CHANNELS}")));
        }
        let (downmix, resampler) = (Downmix::new(channels), Resampler::new(from, to)?);
        Ok(Self { rate: from, channels, downmix, resampler, levels: Vec::new(), mono: Vec::new(), taken: 0 })
    }

    /// The input's rate and number of channels.
    pub(crate) fn input(&self) -> (u32, usize) {
        (self.rate, self.channels)
    }

    /// Takes the next `samples`, and appends the output that they complete. If it fails, it has taken none.
    pub fn push<S: Sample>(&mut self, samples: &[S], out: &mut Vec<f32>) -> Result<()> {
        if let Some(at) = samples.iter().position(|sample| !(-LOUDEST..=LOUDEST).contains(&sample.level())) {
            let seconds = (self.taken + at as u64) as f64 / self.channels as f64 / f64::from(self.rate);
            let level = samples[at].level();
            let hint = if level.abs() <= 32768.0 { "; divide 16-bit values by 32768" } else { "" };
            return Err(Error::bad_input(format!(
                "the sample at {seconds:.2} s is {level:?}, but samples must be numbers from -1 to 1{hint}"
            )));
        }
        self.taken += samples.len() as u64;
        for part in samples.chunks(STEP) {
            self.levels.clear();
            self.levels.extend(part.iter().map(|sample| sample.level()));
            self.mono.clear();
            self.downmix.push(&self.levels, &mut self.mono);
            self.resampler.push(&self.mono, out);
        }
        Ok(())
    }

    /// Appends the rest of the output. The converter is then ready for another recording.
    pub fn finish(&mut self, out: &mut Vec<f32>) {
        self.mono.clear();
        self.downmix.finish(&mut self.mono);
        self.resampler.push(&self.mono, out);
        self.resampler.finish(out);
        self.taken = 0;
    }
}
