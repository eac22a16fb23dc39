//! Resampling, mixing and features, against formulas and `transformers`.

use std::f64::consts::TAU;

use lugha::audio::{Converter, LogMel, Recording, Resampler};

use crate::common::{assert_close, checkout};
use crate::support::{RATE, drain, sweep};

fn resampled(samples: &[f32], from: u32) -> Vec<f32> {
    let (mut resampler, mut out) = (Resampler::new(from, RATE).unwrap(), Vec::new());
    resampler.push(samples, &mut out);
    resampler.finish(&mut out);
    out
}

fn loudest(samples: impl IntoIterator<Item = f32>) -> f32 {
    samples.into_iter().map(f32::abs).fold(0.0, f32::max)
}

#[test]
fn resampled_sound_is_the_same_sound_at_the_same_time() {
    let wanted = sweep(RATE, 1);
    assert_eq!(resampled(&wanted, RATE), wanted);
    for from in [8_000, 11_025, 16_001, 22_050, 44_100, 48_000, 96_000] {
        let found = resampled(&sweep(from, 1), from);
        assert_eq!(found.len(), wanted.len());
        // One sample's shift would make 0.08.
        let error = loudest((200..15_800).map(|at| found[at] - wanted[at]));
        assert!(error < 0.085, "{from} Hz: {error}");
    }
}

#[test]
fn the_band_of_speech_passes_and_nothing_folds_into_it() {
    let level = |hertz: f64| {
        let tone: Vec<_> = (0..22_050).map(|at| (TAU * hertz * f64::from(at) / 44_100.0).sin() as f32).collect();
        loudest(resampled(&tone, 44_100)[500..7_500].iter().copied())
    };
    assert_close(level(7_010.0), 1.0, 0.01, "7 kHz");
    assert!(level(8_200.0) < 1e-3 && level(15_000.0) < 1e-3);
}

#[test]
fn chunks_change_no_sample() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..40 {
        let from = random.choice([1_000, 8_000, 16_000, 44_100, 47_999]).unwrap();
        let (channels, frames) = (random.usize(1..5), random.usize(0..3_000));
        let samples: Vec<i16> = (0..channels * frames).map(|_| random.i16(..)).collect();
        let whole = drain(Recording::from_pcm("noise", samples.clone(), from, channels, RATE).unwrap()).unwrap();
        assert_eq!(whole.len(), (frames * RATE as usize).div_ceil(from as usize));
        let mut converter = Converter::new(from, channels, RATE).unwrap();
        for _ in 0..2 {
            let mut out = Vec::new();
            samples.chunks(random.usize(1..900)).for_each(|chunk| converter.push(chunk, &mut out).unwrap());
            converter.finish(&mut out);
            assert_eq!(out, whole);
        }
    }
}

#[test]
fn no_wiring_of_channels_loses_the_sound() {
    let sound = sweep(RATE, 1);
    let wirings: [(&[f32], f32); 6] = [
        (&[1.0, 1.0], 1.0),
        (&[1.0, 0.5], 0.75),
        (&[1.0, -1.0], 1.0),
        (&[0.0, 1.0], 1.0),
        (&[0.0, 0.0, 1.0, 0.0, 0.0, 0.0], 1.0),
        (&[1.0, -1.0, -1.0, 1.0], 1.0),
    ];
    for (gains, gain) in wirings {
        let samples: Vec<f32> = sound.iter().flat_map(|sample| gains.iter().map(move |gain| gain * sample)).collect();
        let mixed = drain(Recording::from_pcm("wired", samples, RATE, gains.len(), RATE).unwrap()).unwrap();
        assert!(
            mixed.len() == sound.len() && loudest(mixed.iter().zip(&sound).map(|(a, b)| a - gain * b)) < 1e-6,
            "{gains:?}"
        );
    }
}

#[test]
fn senseless_pcm_is_named() {
    for (samples, rate, channels, cause) in [
        (vec![0.0, f32::NAN], RATE, 1, "is NaN"),
        (vec![f32::INFINITY], RATE, 1, "is inf"),
        (vec![12_000.0], RATE, 1, "divide 16-bit values"),
        (vec![0.0], 16, 1, "16 Hz"),
        (vec![0.0], u32::MAX, 1, "it must be 1000 to"),
        (vec![0.0], RATE, 0, "0 channels"),
        (vec![0.0; 3], RATE, 2, "do not divide"),
    ] {
        let message =
            Recording::from_pcm("buffer", samples, rate, channels, RATE).and_then(drain).unwrap_err().to_string();
        assert!(message.starts_with("buffer: ") && message.contains(cause), "{message}");
    }
}

#[test]
fn features_are_those_of_transformers() {
    #[derive(serde::Deserialize)]
    struct Case {
        bins: usize,
        seconds: u32,
        frames: Vec<usize>,
        values: Vec<Vec<f32>>,
    }
    let cases: Vec<Case> =
        serde_json::from_slice(&std::fs::read(checkout("tests/speech/data/mel.json")).unwrap()).unwrap();
    for Case { bins, seconds, frames, values } in cases {
        let mut features = vec![9.0; bins];
        LogMel::new(bins).compute(&sweep(RATE, seconds), &mut features);
        assert_eq!(features.len(), (1 + LogMel::FRAMES) * bins);
        for (frame, wanted) in frames.into_iter().zip(values) {
            for (&found, wanted) in features[(1 + frame) * bins..].iter().zip(wanted) {
                assert_close(found, wanted, 3e-4, &format!("frame {frame} of {bins} bins"));
            }
        }
    }
    let mut silence = Vec::new();
    LogMel::new(80).compute(&[], &mut silence);
    assert_eq!(silence, vec![-1.5; 240_000]);
}
