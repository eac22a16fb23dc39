//! The loudness of a stretch of audio over time: where it pauses, and whether anything happens in it at all.

use std::ops::Range;

use super::bands::stirs;

/// Frames a second, as in Whisper's encoder.
pub const FRAME_RATE: usize = 50;
/// Samples in a frame, at 16 kHz.
pub const FRAME: usize = 320;

/// The power that digital silence is given: 100 dB below full scale.
const LEAST_POWER: f32 = 1e-10;
/// Sound whose level stays within this many decibels is hiss or hum.
const STEADY: f32 = 3.0;
/// A click or a knock, which raises the level for fewer frames than this, counts for at most so many decibels
/// more than the loudest sound that lasts.
const CLICK: (usize, f32) = (12, 15.0);
/// Faint speech stands this many decibels above the background round it.
const FAINT: f32 = 12.0;
/// Where there is no pause to cut at, the two sides share this many frames.
const OVERLAP: usize = 4 * FRAME_RATE;

/// Where one window ends and the next starts, in frames. They are equal at a pause.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cut {
    pub end: usize,
    pub next: usize,
}

pub struct Levels {
    /// Each frame's mean power, from about 150 Hz to 3 kHz.
    power: Vec<f32>,
    /// The background and the loudest moment, in decibels.
    floor: f32,
    peak: f32,
    /// Whether all that is not digital silence is steady, in every band.
    is_steady: bool,
}

fn decibels(power: f32) -> f32 {
    10.0 * power.log10()
}

fn is_sounding(level: f32) -> bool {
    level >= decibels(LEAST_POWER) + STEADY
}

impl Levels {
    pub fn of(samples: &[f32]) -> Self {
        // The difference of two one-pole low-pass filters. The offset keeps them out of subnormal numbers.
        let first = samples.first().copied().unwrap_or_default();
        let (mut fast, mut slow) = (first, first);
        let power = samples.chunks(FRAME).map(|frame| {
            let mut sum = 0.0;
            for sample in frame.iter().map(|sample| sample + 1e-9) {
                (fast, slow) = (0.3 * fast + 0.7 * sample, 0.94 * slow + 0.06 * sample);
                sum += (fast - slow) * (fast - slow);
            }
            sum / frame.len() as f32 + LEAST_POWER
        });
        let mut levels =
            Self { power: power.collect(), floor: decibels(LEAST_POWER), peak: decibels(LEAST_POWER), is_steady: true };
        let mut sorted: Vec<f32> = (0..levels.len()).map(|frame| levels.around(frame, 2)).collect();
        sorted.sort_unstable_by(f32::total_cmp);
        if let Some(&peak) = sorted.last() {
            let lasting = sorted[sorted.len().saturating_sub(CLICK.0)];
            (levels.floor, levels.peak) = (sorted[sorted.len() / 20], peak.min(lasting + CLICK.1));
            let sounding = &sorted[sorted.partition_point(|&level| !is_sounding(level))..];
            // Under a second, one vowel may be steady too.
            let is_level = sounding.len() >= FRAME_RATE && peak - sounding[sounding.len() / 20] < STEADY;
            let frames = samples.chunks_exact(FRAME).zip(&levels.power);
            let frames = frames.filter(|&(_, &power)| is_sounding(decibels(power))).map(|(frame, _)| frame);
            levels.is_steady = sounding.is_empty() || is_level && !stirs(frames);
        }
        levels
    }

    /// The number of frames.
    pub fn len(&self) -> usize {
        self.power.len()
    }

    /// The level of the frames within `reach` of `frame`.
    fn around(&self, frame: usize, reach: usize) -> f32 {
        let frames = &self.power[frame.saturating_sub(reach)..self.len().min(frame + reach + 1)];
        decibels(frames.iter().sum::<f32>() / frames.len() as f32)
    }

    /// The level that parts sound from background.
    fn threshold(&self) -> f32 {
        (self.floor + 0.3 * self.range()).max(self.peak - 35.0)
    }

    /// By how many decibels the loudest moment exceeds the background.
    pub fn range(&self) -> f32 {
        self.peak - self.floor
    }

    /// Whether there is only silence or steady noise.
    pub fn is_silent(&self) -> bool {
        self.is_steady
    }

    /// Those of `frames` that stand out from the background.
    pub fn loud(&self, frames: Range<usize>) -> impl DoubleEndedIterator<Item = usize> {
        let least = 10f32.powf(self.threshold() / 10.0);
        frames.filter(move |&frame| self.power[frame] > least)
    }

    /// The frames of clicks, each with the gain that brings it near the other sound.
    pub fn clicks(&self) -> impl Iterator<Item = (usize, f32)> {
        // No other frame is this far above the peak, which is a mean of five.
        let most = 10.0 * 10f32.powf(self.peak / 10.0);
        let over = self.power.iter().enumerate().filter(move |&(_, &power)| power > most);
        over.map(move |(frame, power)| (frame, (most / power).sqrt()))
    }

    /// How many of `frames` stand out from their own background, however loud the sound before and after them is.
    pub fn stirring(&self, frames: Range<usize>) -> usize {
        let mut levels: Vec<f32> = self.power[frames].iter().map(|&power| decibels(power)).collect();
        levels.retain(|&level| is_sounding(level));
        levels.sort_unstable_by(f32::total_cmp);
        let Some(background) = levels.get(levels.len() / 10) else { return 0 };
        levels.len() - levels.partition_point(|&level| level <= background + FAINT)
    }

    /// Cuts at the best pause among `frames`, which may not be empty. No window ends after `frames` does.
    pub fn cut(&self, frames: Range<usize>) -> Cut {
        // Long pauses lie between sentences. Among equals, a later one makes for fewer windows.
        let depth = |frame: usize| {
            let level = |reach| self.around(frame, reach).max(self.peak - 60.0);
            level(4) + level(12) - 0.5 * frame as f32 / FRAME_RATE as f32
        };
        let depths = frames.clone().map(|frame| (depth(frame), frame));
        let best = depths.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(frames.start, |(_, frame)| frame);
        if self.is_silent() || self.around(best, 5) < self.threshold().min(self.peak - 20.0) {
            return Cut { end: best, next: best };
        }
        let overlap = OVERLAP.min(frames.len());
        let end = (best + overlap / 2).clamp(frames.start + overlap, frames.end);
        Cut { end, next: end - overlap }
    }
}
