//! Whisper's input: the log-mel spectrogram of 30 seconds at 16 kHz.

use std::f64::consts::TAU;
use std::sync::Arc;

use realfft::num_complex::Complex;
use realfft::{RealFftPlanner, RealToComplex};

/// Samples in a frame.
const SPAN: usize = 400;
/// The log10 of the least power, which is that of silence.
const FLOOR: f32 = -10.0;
/// The log10 of the range of powers that is kept below the greatest.
const RANGE: f32 = 8.0;

/// One triangular filter, over the frequencies from `first` on where it is not zero.
struct Filter {
    first: usize,
    weights: Vec<f32>,
}

/// Computes features as `transformers`' `WhisperFeatureExtractor` does.
pub struct LogMel {
    filters: Vec<Filter>,
    window: Vec<f32>,
    transform: Arc<dyn RealToComplex<f32>>,
    spectrum: Vec<Complex<f32>>,
    scratch: Vec<Complex<f32>>,
}

impl LogMel {
    /// Samples a second.
    pub const RATE: u32 = 16_000;
    /// Samples from one frame to the next.
    pub const HOP: usize = 160;
    /// Frames in the result.
    pub const FRAMES: usize = 3_000;
    /// Samples that those cover.
    pub const SAMPLES: usize = Self::FRAMES * Self::HOP;

    /// Features of `bins` mel bands; Whisper has 80 or 128.
    pub fn new(bins: usize) -> Self {
        let transform = RealFftPlanner::new().plan_fft_forward(SPAN);
        let window = (0..SPAN).map(|at| (0.5 - 0.5 * (TAU * at as f64 / SPAN as f64).cos()) as f32).collect();
        let (spectrum, scratch) = (transform.make_output_vec(), transform.make_scratch_vec());
        Self { filters: filters(bins), window, transform, spectrum, scratch }
    }

    /// Appends `[FRAMES, bins]` features to `out`: those of the first [`Self::SAMPLES`] of `samples`, padded with
    /// silence. Time goes only on the frames that hold sound.
    pub fn compute(&mut self, samples: &[f32], out: &mut Vec<f32>) {
        let samples = &samples[..samples.len().min(Self::SAMPLES)];
        let sounding = (samples.len() + SPAN / 2).div_ceil(Self::HOP).min(Self::FRAMES);
        let (start, size) = (out.len(), Self::FRAMES * self.filters.len());
        out.reserve(size);
        let (mut frame, mut power) = ([0.0; SPAN], [0.0; SPAN / 2 + 1]);
        for centre in (0..sounding).map(|index| index * Self::HOP) {
            cut_frame(samples, centre, &mut frame);
            frame.iter_mut().zip(&self.window).for_each(|(sample, weight)| *sample *= weight);
            self.transform
                .process_with_scratch(&mut frame, &mut self.spectrum, &mut self.scratch)
                .expect("the buffers have the sizes that the transform was planned for");
            power.iter_mut().zip(&self.spectrum).for_each(|(power, value)| *power = value.norm_sqr());
            out.extend(self.filters.iter().map(|Filter { first, weights }| {
                let band: f32 = weights.iter().zip(&power[*first..]).map(|(weight, power)| weight * power).sum();
                (band.ln() * std::f32::consts::LOG10_E).max(FLOOR)
            }));
        }
        let least = out[start..].iter().copied().fold(FLOOR, f32::max) - RANGE;
        let scaled = |value: f32| (value.max(least) + 4.0) / 4.0;
        out[start..].iter_mut().for_each(|value| *value = scaled(*value));
        out.resize(start + size, scaled(FLOOR));
    }
}

/// Copies the samples round `centre`. The 30 seconds are mirrored at both ends.
fn cut_frame(samples: &[f32], centre: usize, frame: &mut [f32; SPAN]) {
    if let Some(inside) = centre.checked_sub(SPAN / 2).and_then(|first| samples.get(first..first + SPAN)) {
        return frame.copy_from_slice(inside);
    }
    let last = LogMel::SAMPLES - 1;
    for (offset, sample) in frame.iter_mut().enumerate() {
        let at = (centre + offset).abs_diff(SPAN / 2);
        *sample = samples.get(last - last.abs_diff(at)).copied().unwrap_or(0.0);
    }
}

/// Triangles of equal area, evenly spaced on Slaney's mel scale: linear up to 1 kHz, which is 15, then logarithmic.
fn filters(bins: usize) -> Vec<Filter> {
    let (rate, step) = (f64::from(LogMel::RATE), 6.4f64.ln() / 27.0);
    let top = 15.0 + (rate / 2.0 / 1000.0).ln() / step;
    let corner = |index: usize| match top * index as f64 / (bins + 1) as f64 {
        mel if mel < 15.0 => mel * 1000.0 / 15.0,
        mel => 1000.0 * ((mel - 15.0) * step).exp(),
    };
    let spacing = rate / SPAN as f64;
    let filter = |bin: usize| {
        let (low, peak, high) = (corner(bin), corner(bin + 1), corner(bin + 2));
        let (first, last) = ((low / spacing).ceil() as usize, ((high / spacing) as usize).min(SPAN / 2));
        let height = |hertz: f64| ((hertz - low) / (peak - low)).min((high - hertz) / (high - peak)).max(0.0);
        let weights = (first..=last).map(|at| (height(at as f64 * spacing) * 2.0 / (high - low)) as f32).collect();
        Filter { first, weights }
    };
    (0..bins).map(filter).collect()
}
