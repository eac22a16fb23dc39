//! The output of real acoustic models.

use std::sync::Arc;

use lugha::base::Monitor;
use lugha::engine::decode::{Settings, find_recordings};
use lugha::lm::Model;
use lugha::metrics::{Errors, Transcripts, word_errors};
use lugha::ngram::{EstimateOptions, estimate};
use lugha::text::Lines;
use lugha::text::alphabet::Alphabet;

use crate::common::data;
use crate::support::*;

#[test]
#[cfg_attr(not(test_data), ignore = "needs LUGHA_TEST_DATA")]
fn a_four_gram_takes_librispeech_below_six_percent() {
    let monitor = Monitor::default();
    let alphabet = Alphabet::open(&data("ctc/wav2vec2/tokens.txt"), &Default::default()).unwrap();
    let recordings = find_recordings(&[data("ctc/wav2vec2/librispeech-test-other-b")]).unwrap();
    let references = Lines::open(&data("speech/librispeech-test-other-b/transcripts.txt")).unwrap();
    let references = Transcripts::read(references).unwrap();
    let wer = |lms: &[Arc<dyn Model>]| {
        let results = decoder(&alphabet, lms, &Settings::default()).decode_files(&recordings, 2, &monitor).unwrap();
        let each = recordings.iter().zip(results);
        each.map(|(file, result)| word_errors(references.get(&file.id).unwrap(), &result.unwrap()[0].text))
            .sum::<Errors>()
            .percent()
    };
    let options = EstimateOptions { order: 4, threads: 2, ..EstimateOptions::default() };
    let novels = estimate([Lines::open(&data("text/en-novels/train.txt.gz"))], &options, &monitor).unwrap();
    let (alone, steered) = (wer(&[]), wer(&[Arc::new(novels)]));
    assert!((6.5..=6.9).contains(&alone) && steered <= 6.0, "WER is {alone} alone, and {steered} with the model");
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs LUGHA_TEST_DATA")]
fn logits_with_the_blank_last_give_pyctcdecode_s_text() {
    let read = |name: &str| std::fs::read_to_string(data("ctc/pyctcdecode").join(name)).unwrap();
    let alphabet = Alphabet::open(&data("ctc/pyctcdecode/tokens.json"), &Default::default()).unwrap();
    let frames: Vec<Vec<f32>> = serde_json::from_str(&read("libri_logits.json")).unwrap();
    let best = decode(&decoder(&alphabet, &[], &Settings::default()), &frames.concat()).swap_remove(0);
    assert_eq!(best.text, read("expected.txt").trim());
}
