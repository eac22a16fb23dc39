//! Synthetic sound, and ways to read and write it.

use std::f64::consts::TAU;
use std::path::Path;

use lugha::Result;
use lugha::audio::Recording;

pub use crate::common::wave;

pub const RATE: u32 = 16_000;

/// A tone that rises from 200 Hz by 200 Hz a second, so that no two moments are alike.
pub fn sweep(rate: u32, seconds: u32) -> Vec<f32> {
    let level = |time: f64| 0.5 * (TAU * (200.0 * time + 100.0 * time * time)).sin();
    (0..rate * seconds).map(|at| level(f64::from(at) / f64::from(rate)) as f32).collect()
}

pub fn drain(mut recording: Recording) -> Result<Vec<f32>> {
    let mut samples = Vec::new();
    while recording.read(&mut samples, 7_001)? == 7_001 {}
    assert_eq!(recording.read(&mut samples, 1)?, 0);
    Ok(samples)
}

pub fn samples_of(path: &Path) -> Result<Vec<f32>> {
    drain(Recording::open(path, RATE)?)
}

/// The cosine of the angle between two signals, at the best of the delays of `found` up to `latest`.
pub fn likeness(found: &[f32], wanted: &[f32], latest: usize) -> f32 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let fit = |delay: &usize| found[*delay..].iter().zip(wanted).step_by(11).map(|(a, b)| a * b).sum::<f32>();
    let found = &found[(0..=latest).max_by(|a, b| fit(a).total_cmp(&fit(b))).unwrap()..];
    let shared = found.len().min(wanted.len());
    dot(found, wanted) / (dot(&found[..shared], found) * dot(wanted, wanted)).sqrt()
}

/// `seconds` of digital silence, with half a second of noise at each of `starts`. Small random models read it as words.
#[cfg(feature = "neural")]
pub fn bursts(seconds: f64, starts: &[f64]) -> Vec<f32> {
    let at = |seconds: f64| (seconds * f64::from(RATE)) as usize;
    let mut samples = vec![0.0; at(seconds)];
    for (seed, &start) in (0..).zip(starts) {
        let mut random = fastrand::Rng::with_seed(seed);
        samples[at(start)..][..at(0.5)].fill_with(|| f32::from(random.i16(-9_000..9_000)) / 32768.0);
    }
    samples
}
