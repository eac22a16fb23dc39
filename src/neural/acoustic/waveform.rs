//! What is done to a window of samples on the host: the two norms that need all of it.

use crate::base::{Error, Result, try_filled};

/// Added to the variance of the samples, and to that of a channel.
const SAMPLE_EPSILON: f64 = 1e-7;
pub const CHANNEL_EPSILON: f32 = 1e-5;

/// Writes `window` to `out`, with a mean of zero and a variance of one if it is to be `normalised`.
pub fn prepare(window: &[f32], normalised: bool, out: &mut [f32]) -> Result<()> {
    let count = window.len() as f64;
    let mean = window.iter().map(|&x| f64::from(x)).sum::<f64>() / count;
    if !mean.is_finite() {
        return Err(Error::bad_input("the audio holds a sample that is not finite"));
    }
    let variance = window.iter().map(|&x| (f64::from(x) - mean).powi(2)).sum::<f64>() / count;
    let (mean, factor) = if normalised { (mean, (variance + SAMPLE_EPSILON).sqrt().recip()) } else { (0.0, 1.0) };
    out.iter_mut().zip(window).for_each(|(out, &x)| *out = ((f64::from(x) - mean) * factor) as f32);
    Ok(())
}

/// Folds into `filters`, which is `[taps and then biases, channels]`, the norm of each channel over all of `samples`.
///
/// A filter's mean and variance follow from those of its input, so its output, which is a hundred times as large as
/// the audio, never has to exist all at once.
pub fn fold_norm(filters: &mut [f32], [gain, bias]: [&[f32]; 2], samples: &[f32], stride: usize) -> Result<()> {
    let channels = gain.len();
    let taps = filters.len() / channels - 1;
    let (mut means, mut products, mut values) = (vec![0.0; taps], try_filled(0.0, taps * taps)?, vec![0.0; taps]);
    let windows = samples.windows(taps).step_by(stride);
    let count = windows.len() as f64;
    for window in windows {
        values.iter_mut().zip(window).for_each(|(value, &x)| *value = f64::from(x));
        for ((mean, products), x) in means.iter_mut().zip(products.chunks_exact_mut(taps)).zip(&values) {
            *mean += x;
            products.iter_mut().zip(&values).for_each(|(sum, y)| *sum += x * y);
        }
    }
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    for channel in 0..channels {
        let weights = filters[channel..].iter().step_by(channels);
        values.iter_mut().zip(weights).for_each(|(value, &weight)| *value = f64::from(weight));
        let mean = dot(&values, &means) / count;
        let square =
            products.chunks_exact(taps).zip(&values).map(|(row, x)| x * dot(row, &values)).sum::<f64>() / count;
        let factor = f64::from(gain[channel]) / ((square - mean * mean).max(0.0) + f64::from(CHANNEL_EPSILON)).sqrt();
        let folded = values.iter().map(|weight| weight * factor).chain([f64::from(bias[channel]) - mean * factor]);
        filters[channel..].iter_mut().step_by(channels).zip(folded).for_each(|(out, value)| *out = value as f32);
    }
    Ok(())
}
