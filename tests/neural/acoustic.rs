//! wav2vec2 in all its variants: its logits against `transformers`, its tokens, and its languages.

use std::path::Path;
use std::sync::Arc;

use lugha::ErrorKind;
use lugha::base::{Monitor, Precision};
use lugha::engine::network::{self, Speech};
use lugha::neural::AcousticModel;
use lugha::text::Tokenizer;
use serde::Deserialize;
use serde_json::json;

use crate::common::signal;
use crate::support::{Scratch, assert_fails, fixture, largest_difference, read_json, try_open_speech};

const FIXTURES: [&str; 3] = ["wav2vec2", "xls-r", "mms"];

#[derive(Deserialize)]
struct Expected {
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    language: Option<String>,
    seed: usize,
    samples: usize,
    logits: Vec<f32>,
}

fn audio(samples: usize, seed: usize) -> Vec<f32> {
    signal(samples, seed).iter().map(|x| 0.25 * x + 0.125).collect()
}

fn open(path: &Path, language: Option<&str>, precision: Precision) -> Arc<AcousticModel> {
    let Speech::Ctc(model) = try_open_speech(path, language, precision).unwrap() else { panic!("not a CTC model") };
    model
}

#[test]
fn files_of_format_1_keep_their_scores() {
    for name in ["wav2vec2", "mms"] {
        let file = crate::common::checkout(&format!("tests/frozen/1/{name}.lugha"));
        let (model, Expected { cases }) = (open(&file, None, Precision::F32), read_json(&file.with_extension("json")));
        let case = cases.iter().find(|case| case.language.is_none()).unwrap();
        let logits = model.runner(1).unwrap().emit(&[&audio(case.samples, case.seed)]).unwrap().remove(0);
        assert!(logits.len() == case.logits.len() && largest_difference(&logits, &case.logits) < 1e-3, "{name}");
    }
}

#[test]
fn tiny_models_match_transformers_from_folders_and_files() {
    let file = tempfile::tempdir().unwrap();
    let file = file.path().join("model.lugha");
    for (name, folder) in FIXTURES.map(|name| (name, fixture(name))) {
        for case in read_json::<Expected>(&folder.join("expected.json")).cases {
            let language = case.language.as_deref();
            network::convert_language(&folder, language, &file, Some(Precision::F32), &Monitor::default()).unwrap();
            for (model, tolerance) in [
                (open(&folder, language, Precision::F32), 1e-3),
                (open(&file, None, Precision::F32), 1e-3),
                (open(&folder, language, Precision::Int8), 0.4),
            ] {
                let logits = model.runner(1).unwrap().emit(&[&audio(case.samples, case.seed)]).unwrap().remove(0);
                assert_eq!(logits.len(), model.frames(case.samples) * model.alphabet().len());
                let error = largest_difference(&logits, &case.logits);
                assert!(error < tolerance, "{name} in {:?} is off by {error}", model.precision());
            }
        }
    }
}

#[test]
#[cfg(feature = "audio")]
#[cfg_attr(not(all(test_data, test_models, feature = "hub")), ignore = "needs LUGHA_TEST_DATA and LUGHA_TEST_MODELS")]
fn wav2vec2_base_matches_transformers() {
    use lugha::audio::Recording;
    use lugha::engine::emissions::Emissions;

    use crate::common::data;

    let model = open(Path::new("hf:facebook/wav2vec2-base-960h"), None, Precision::F32);
    for name in ["7902-96595-0004", "7902-96591-0019"].map(|name| format!("librispeech-test-other-b/{name}")) {
        let mut samples = Vec::new();
        let mut recording = Recording::open(&data(&format!("speech/{name}.flac")), model.sampling_rate()).unwrap();
        recording.read(&mut samples, 1 << 20).unwrap();
        let mut scores = model.runner(2).unwrap().emit(&[&samples]).unwrap().remove(0);
        for row in scores.chunks_mut(model.alphabet().len()) {
            let normaliser = row.iter().map(|logit| logit.exp()).sum::<f32>().ln();
            row.iter_mut().for_each(|logit| *logit -= normaliser);
        }
        let expected = Emissions::open(&data(&format!("ctc/wav2vec2/{name}.npy"))).unwrap();
        let error = largest_difference(&scores, &expected.values);
        assert!(error < 1e-2, "a log-probability of {name} is off by {error}");
    }
}

#[test]
fn neither_other_windows_nor_threads_change_a_window() {
    let mut random = fastrand::Rng::with_seed(1);
    for (name, precision) in FIXTURES.into_iter().zip([Precision::Int8, Precision::F32, Precision::Int8]) {
        let model = open(&fixture(name), None, precision);
        assert_eq!((model.sampling_rate(), model.samples_per_frame()), (16_000, 320));
        let lengths = [0, 399, 400, 719, 720, 90_000].into_iter().chain((0..4).map(|_| random.usize(..30_000)));
        let mut windows: Vec<Vec<f32>> = lengths.enumerate().map(|(seed, len)| audio(len, seed)).collect();
        windows.push(vec![0.0; 3000]);
        let windows: Vec<&[f32]> = windows.iter().map(Vec::as_slice).collect();
        let (together, mut alone) = (model.runner(3).unwrap().emit(&windows).unwrap(), model.runner(1).unwrap());
        let frames: Vec<usize> = together.iter().map(|logits| logits.len() / model.alphabet().len()).collect();
        assert_eq!((&frames[..5], frames.len()), (&[0, 0, 1, 1, 2][..], windows.len()));
        for (window, expected) in windows.iter().zip(together).rev() {
            assert_eq!(alone.emit(&[window]).unwrap(), [expected], "{name}");
        }
        assert_fails(alone.emit(&[&[f32::NAN; 500]]), ErrorKind::BadInput, &["not finite"]);
        assert_fails(alone.emit(&[&vec![0.0; 11_000_000]]), ErrorKind::InvalidArgument, &["at most 32768"]);
    }
}

#[test]
fn the_alphabet_has_a_token_for_each_column() {
    for (name, language, blank, spelt) in [
        ("wav2vec2", Some("sw"), 0, " ETAONIHSR"),
        ("xls-r", None, 7, "abeku "),
        ("mms", None, 0, " eta"),
        ("mms", Some("SWH"), 0, " aikmu"),
    ] {
        let (model, mut text) = (open(&fixture(name), language, Precision::F32), Vec::new());
        (0..model.alphabet().len() as u32).for_each(|token| model.alphabet().spell(token, &mut text));
        assert_eq!((model.alphabet().blank(), &text[..]), (blank, spelt.as_bytes()));
    }
}

#[test]
fn a_language_that_is_not_there_is_refused() {
    let (folder, invalid) = (Scratch::of("mms"), ErrorKind::InvalidArgument);
    let try_open = |path: &Path, language| try_open_speech(path, language, Precision::F32);
    let file = folder.path().join("swh.lugha");
    network::convert_language(folder.path(), Some("swh"), &file, None, &Monitor::default()).unwrap();
    assert_eq!(open(&file, Some("swh"), Precision::Int8).language(), Some("swh"));
    assert_fails(try_open(&file, Some("zul")), invalid, &["\"swh\" alone"]);
    assert_fails(try_open(folder.path(), Some("sw")), invalid, &["no language \"sw\"", "include swh"]);
    assert_fails(try_open(folder.remove("adapter.zul.bin").path(), Some("zul")), ErrorKind::NotFound, &["adapter.zul"]);
    assert_fails(try_open(folder.remove("tokenizer_config.json").path(), None), invalid, &["needs a language"]);
}

#[test]
fn settings_that_make_no_sense_are_refused() {
    for (file, change, kind, words) in [
        ("config.json", json!({"architectures": ["Wav2Vec2ForPreTraining"]}), ErrorKind::Unsupported, "fine-tuned"),
        ("config.json", json!({"add_adapter": true}), ErrorKind::Unsupported, "add_adapter"),
        ("config.json", json!({"conv_stride": [5, 2]}), ErrorKind::BadInput, "conv_stride"),
        ("config.json", json!({"conv_stride": [5, 2, 2, 0, 2, 2, 2]}), ErrorKind::BadInput, "convolutions"),
        ("config.json", json!({"conv_kernel": [9, 3, 3, 3, 3, 2, 2]}), ErrorKind::BadInput, "conv_layers.0"),
        ("config.json", json!({"num_conv_pos_embedding_groups": 5}), ErrorKind::BadInput, "5 groups"),
        ("vocab.json", json!({"Q": "x"}), ErrorKind::BadInput, "not a token's id"),
    ] {
        let folder = Scratch::of("wav2vec2");
        assert_fails(try_open_speech(folder.set(file, change).path(), None, Precision::F32), kind, &[words]);
    }
}
