//! Kernels on one row: activations, norms, rotary positions and the parts of a log-softmax.

use super::lanes::{LANES, Lanes};
use crate::backend::Activation;

/// NaN stays NaN, so that a fault reaches the logits and is reported.
#[inline(always)]
pub(super) fn activate<V: Lanes>(x: V, activation: Activation) -> V {
    let (zero, one) = (V::splat(0.0), V::splat(1.0));
    match activation {
        Activation::Identity => x,
        Activation::Relu => zero.max(x),
        Activation::Gelu => {
            // Half the complementary error function, by Abramowitz and Stegun's 7.1.26.
            let t = one / x.abs().mul_add(V::splat(0.327_591_1 * std::f32::consts::FRAC_1_SQRT_2), one);
            let series = t.polynomial([1.061_405_4, -1.453_152, 1.421_413_8, -0.284_496_72, 0.254_829_6, 0.0]);
            (series * (x * x * V::splat(-0.5)).exp()).mul_add(x.abs() * V::splat(-0.5), zero.max(x))
        }
        Activation::GeluTanh => {
            const SLOPE: f32 = -std::f32::consts::FRAC_2_SQRT_PI * std::f32::consts::SQRT_2;
            x / (one + (x * (x * x).polynomial([SLOPE * 0.044_715, SLOPE])).exp())
        }
        Activation::Silu => x / (one + (zero - x).exp()),
        Activation::Tanh => one - V::splat(2.0) / (one + (x + x).exp()),
    }
}

/// GELU within 1e-4 at a third of the cost, for sums whose own errors are far greater.
#[inline(always)]
pub(super) fn rough_gelu<V: Lanes>(x: V) -> V {
    // An odd polynomial that is fitted to the normal distribution function, and reaches zero and one at ±REACH.
    const REACH: f32 = 4.2;
    const SERIES: [f32; 8] = [
        -9.017_587e-10,
        7.941_376e-8,
        -3.037_941_4e-6,
        6.689_083e-5,
        -9.506_585e-4,
        9.298_233e-3,
        -0.065_528_21,
        0.398_465_87,
    ];
    let floored = V::splat(-REACH).max(x);
    let within = V::splat(REACH).min(floored);
    floored * (within * within).polynomial(SERIES).mul_add(within, V::splat(0.5))
}

kernel! {
    /// `out = activation(first half of both) × second half`.
    pub fn gate<V>(both: &[f32], activation: Activation, out: &mut [f32]) {
        let (gates, values) = both.split_at(out.len());
        for_parts!(out.len(), |part| part.store(activate::<V>(part.load(gates), activation) * part.load(values), out));
    }
}

kernel! {
    /// `out = activation(row)`.
    pub fn apply<V>(row: &[f32], activation: Activation, out: &mut [f32]) {
        for_parts!(out.len(), |part| part.store(activate::<V>(part.load(row), activation), out));
    }
}

kernel! {
    /// `out = activation(samples × filters + biases)`, where `filters` is `[samples, out]` and then the biases.
    pub fn filter<V>(samples: &[f32], filters: &[f32], activation: Activation, out: &mut [f32]) {
        let (filters, biases) = filters.split_at(samples.len() * out.len());
        // Four sums at a time hide each other's latency.
        let (fours, rest) = out.as_chunks_mut::<{ 4 * LANES }>();
        for (first, out) in (0..).step_by(4 * LANES).zip(fours) {
            let mut sums = [V::splat(0.0); 4];
            for i in 0..4 {
                sums[i] = V::load(&biases[first + i * LANES..][..LANES]);
            }
            for (tap, &sample) in samples.iter().enumerate() {
                let weights = &filters[tap * biases.len() + first..][..4 * LANES];
                for i in 0..4 {
                    sums[i] = V::splat(sample).mul_add(V::load(&weights[i * LANES..]), sums[i]);
                }
            }
            for i in 0..4 {
                activate(sums[i], activation).store(&mut out[i * LANES..]);
            }
        }
        let first = biases.len() - rest.len();
        for_parts!(rest.len(), |part| {
            let mut sums: V = part.load(&biases[first..]);
            for (tap, &sample) in samples.iter().enumerate() {
                sums = V::splat(sample).mul_add(part.load(&filters[tap * biases.len() + first..]), sums);
            }
            part.store(activate(sums, activation), rest);
        });
    }
}

kernel! {
    /// A layer norm if `centre`, and otherwise an RMS norm. `bias` is empty for none.
    pub fn normalise<V>(row: &[f32], centre: bool, epsilon: f32, gain: &[f32], bias: &[f32], out: &mut [f32]) {
        let (mut sums, mut squares) = (V::splat(0.0), V::splat(0.0));
        if centre {
            for_parts!(row.len(), |part| sums = sums + part.load(row));
        }
        let mean = sums.sum() / row.len() as f32;
        for_parts!(row.len(), |part| {
            let deviation = part.load_or::<V>(row, mean) - V::splat(mean);
            squares = deviation.mul_add(deviation, squares);
        });
        let factor = V::splat(1.0 / (squares.sum() / row.len() as f32 + epsilon).sqrt());
        for_parts!(row.len(), |part| {
            let scaled = (part.load::<V>(row) - V::splat(mean)) * factor * part.load(gain);
            part.store(if bias.is_empty() { scaled } else { scaled + part.load(bias) }, out);
        });
    }
}

kernel! {
    /// Turns the pairs of columns `i` and `i + cosines.len()` in each of `heads`.
    pub fn turn<V>(heads: &mut [f32], cosines: &[f32], sines: &[f32]) {
        for head in heads.chunks_exact_mut(2 * cosines.len()) {
            let (first, second) = head.split_at_mut(cosines.len());
            for_parts!(cosines.len(), |part| {
                let (x, y): (V, V) = (part.load(first), part.load(second));
                part.store(x * part.load(cosines) - y * part.load(sines), first);
                part.store(y * part.load(cosines) + x * part.load(sines), second);
            });
        }
    }
}

/// A run of logits, summed up for a softmax.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mass {
    /// The greatest logit.
    pub peak: f32,
    /// The sum of `exp(logit − peak)`; NaN if any logit is not finite.
    pub sum: f32,
}

kernel! {
    /// Sums up `logits`, of which there is at least one.
    pub fn mass<V>(logits: &[f32]) -> Mass {
        let (whole, rest) = logits.as_chunks::<LANES>();
        let zero = V::splat(0.0);
        let mut peaks = V::load_or(rest, f32::MIN);
        // Zero times a number that is not finite is NaN.
        let mut faults = peaks * zero;
        for &chunk in whole {
            peaks = peaks.max(V::from_array(chunk));
        }
        let peak = peaks.greatest();
        let mut sums = if rest.is_empty() { zero } else { (V::load_or(rest, f32::MIN) - V::splat(peak)).exp() };
        for &chunk in whole {
            faults = V::from_array(chunk).mul_add(zero, faults);
            sums = sums + (V::from_array(chunk) - V::splat(peak)).exp();
        }
        Mass { peak, sum: (sums + faults).sum() }
    }
}

kernel! {
    /// Replaces `scores`, of which there is at least one, by their softmax.
    pub fn softmax<V>(scores: &mut [f32]) {
        let (mut peaks, mut sums) = (V::splat(f32::MIN), V::splat(0.0));
        for_parts!(scores.len(), |part| peaks = peaks.max(part.load_or(scores, f32::MIN)));
        let peak = V::splat(peaks.greatest());
        for_parts!(scores.len(), |part| {
            let weights = (part.load_or::<V>(scores, f32::MIN) - peak).exp();
            sums = sums + weights;
            part.store(weights, scores);
        });
        let share = V::splat(1.0 / sums.sum());
        for_parts!(scores.len(), |part| part.store(part.load::<V>(scores) * share, scores));
    }
}

kernel! {
    /// `out += weight × (logits − normaliser)`.
    pub fn add_log_probabilities<V>(logits: &[f32], normaliser: f32, weight: f32, out: &mut [f32]) {
        for_parts!(logits.len(), |part| {
            part.store((part.load::<V>(logits) - V::splat(normaliser)) * V::splat(weight) + part.load(out), out);
        });
    }
}

kernel! {
    /// The greatest of `scores`, or NaN if one of them is NaN or plus infinity.
    pub fn ceiling<V>(scores: &[f32]) -> f32 {
        let (zero, mut peaks, mut faults) = (V::splat(0.0), V::splat(f32::NEG_INFINITY), V::splat(0.0));
        for_parts!(scores.len(), |part| {
            let scores: V = part.load_or(scores, f32::NEG_INFINITY);
            (peaks, faults) = (peaks.max(scores), zero.max(scores).mul_add(zero, faults));
        });
        peaks.greatest() + faults.sum()
    }
}
