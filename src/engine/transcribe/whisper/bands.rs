//! Finds speech beneath a hum or a tone that is loud enough to keep the overall level steady.

use std::f32::consts::PI;
use std::ops::Range;

use realfft::RealFftPlanner;

use super::levels::{FRAME, FRAME_RATE};

/// In steps of 50 Hz. A hum or a tone leaves at least one of them free.
const BANDS: [Range<usize>; 4] = [5..15, 15..30, 30..50, 50..80];
/// The frames that a level is taken over.
const SPAN: usize = 5;
/// A band stirs when it has this many times the power of its background, which noise never does.
const RISE: f32 = 10.0;
/// It must stir for this many frames. The sound's own start or end does so for fewer.
const LEAST_FRAMES: usize = FRAME_RATE / 3;

/// Whether the sound of `frames`, each of [`FRAME`] samples, comes and goes in any band.
pub fn stirs<'a>(frames: impl Iterator<Item = &'a [f32]>) -> bool {
    let transform = RealFftPlanner::new().plan_fft_forward(FRAME);
    let taper: Vec<f32> = (0..FRAME).map(|at| (PI * at as f32 / FRAME as f32).sin().powi(2)).collect();
    let (mut input, mut spectrum) = (transform.make_input_vec(), transform.make_output_vec());
    let mut powers = BANDS.map(|_| Vec::new());
    for frame in frames {
        input.iter_mut().zip(frame).zip(&taper).for_each(|((input, sample), taper)| *input = sample * taper);
        transform.process(&mut input, &mut spectrum).expect("the transform made its own buffers");
        for (powers, band) in powers.iter_mut().zip(BANDS) {
            powers.push(spectrum[band].iter().map(|value| value.norm_sqr()).sum::<f32>());
        }
    }
    powers.iter().any(|powers| {
        let mut sorted: Vec<f32> = powers.windows(SPAN).map(|span| span.iter().sum()).collect();
        sorted.sort_unstable_by(f32::total_cmp);
        // Rounding alone, 90 dB below full scale, may come and go in a band that is empty.
        let stands_out = |level: f32| level > RISE * sorted[sorted.len() / 5] && level > 1e-4;
        sorted.iter().nth_back(LEAST_FRAMES).is_some_and(|&level| stands_out(level))
    })
}
