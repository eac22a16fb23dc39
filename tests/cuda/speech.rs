//! Tiny speech networks on CUDA, against the same on the CPU.

use std::sync::Arc;

use lugha::backend::Backend;
use lugha::backend::cpu::Cpu;
use lugha::backend::cuda::Cuda;
use lugha::base::{Monitor, Precision};
use lugha::lm::{Context, ScorerOptions};
use lugha::neural::{AcousticCheckpoint, AcousticModel, Network};

use crate::common::{assert_close, checkout, signal};
use crate::families::{load, tolerance};

pub const CTC_FAMILIES: [&str; 3] = ["wav2vec2", "xls-r", "mms"];

fn assert_same(actual: &[f32], expected: &[f32], precision: Precision, what: &str) {
    assert_eq!(actual.len(), expected.len());
    let what = format!("{what} in {precision}");
    actual
        .iter()
        .zip(expected)
        .for_each(|(&actual, &expected)| assert_close(actual, expected, tolerance(precision), &what));
}

/// The scores of a few steps in each of `windows`, and then the logarithms of the last one's alignment.
fn whisper_numbers<B: Backend>(family: &str, backend: B, windows: usize) -> Vec<f32> {
    let model = load(family, backend);
    let config = Network::of(&model).unwrap().whisper().unwrap().clone();
    let mut scorer = Arc::clone(&model).scorer(&ScorerOptions::default()).unwrap();
    let start = |seed| {
        let frames = signal(2 * config.positions * config.mel_bins, seed);
        scorer
            .start(&Context { prompt: &[config.start_of_transcript, 9], frames: &frames, ..Context::default() })
            .unwrap()
    };
    let (mut states, mut path, mut numbers) = ((0..windows).map(start).collect::<Vec<_>>(), Vec::new(), Vec::new());
    for token in [40, 7, 100, 3] {
        let mut scores = vec![0.0; windows];
        path.push(states[windows - 1]);
        scorer.step(&states.clone(), &vec![token; windows], &mut scores, &mut states).unwrap();
        numbers.extend(scores);
    }
    numbers.extend(scorer.align(&path).unwrap().weights.iter().map(|weight| weight.ln()));
    numbers
}

pub fn check_whisper(family: &str, cuda: Cuda, windows: usize) {
    let (precision, expected) = (cuda.precision(), whisper_numbers(family, Cpu::new(Precision::F32).unwrap(), windows));
    assert_same(&whisper_numbers(family, cuda, windows), &expected, precision, family);
}

fn logits<B: Backend>(family: &str, backend: B, lengths: &[usize]) -> Vec<f32> {
    let (folder, monitor) = (checkout("tests/neural/fixtures").join(family), Monitor::default());
    let model =
        AcousticModel::new(&AcousticCheckpoint::read(&folder, Some("swh"), &monitor).unwrap(), backend, &monitor)
            .unwrap();
    let windows: Vec<Vec<f32>> = lengths.iter().enumerate().map(|(seed, &len)| signal(len, seed)).collect();
    model.runner(1).unwrap().emit(&windows.iter().map(Vec::as_slice).collect::<Vec<_>>()).unwrap().concat()
}

/// Runs windows of `lengths` samples as one batch.
pub fn check_ctc(family: &str, cuda: Cuda, lengths: &[usize]) {
    let (precision, expected) = (cuda.precision(), logits(family, Cpu::new(Precision::F32).unwrap(), lengths));
    assert_same(&logits(family, cuda, lengths), &expected, precision, family);
}
