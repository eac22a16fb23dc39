//! A `.lugha` file is the whole model, and behaves as the folder does.

use std::fs;
use std::sync::Arc;

use lugha::ErrorKind;
use lugha::backend::cpu::Cpu;
use lugha::base::{Bytes, Container, Monitor, Precision};
use lugha::engine::{OpenOptions, network};
use lugha::lm::{Context, Model, ScorerOptions};
use lugha::neural::{AcousticCheckpoint, AcousticModel, Checkpoint, Network};

use crate::common::signal;
use crate::parity;
use crate::support::{
    FIXTURES, Scratch, assert_fails, expected, fixture, largest_difference, open_f32, scores, try_open, try_scores,
};

#[test]
fn a_converted_file_gives_what_its_folder_gives() {
    let (scratch, monitor) = (tempfile::tempdir().unwrap(), Monitor::default());
    let [file, again] = ["model.lugha", "again.lugha"].map(|name| scratch.path().join(name));
    for name in FIXTURES {
        let (folder, expected) = (fixture(name), expected(name));
        let case = &expected.cases[1];
        network::convert(&folder, &file, Some(Precision::F32), &monitor).unwrap();
        parity::check(name, &try_open(&file, None).unwrap(), &expected);

        network::convert(&file, &again, None, &monitor).unwrap();
        network::convert(&folder, &file, None, &monitor).unwrap();
        assert!(fs::read(&file).unwrap() == fs::read(&again).unwrap(), "{name}: equal inputs give equal bytes");
        let (converted, direct) = (try_open(&file, None).unwrap(), try_open(&folder, None).unwrap());
        assert_eq!(scores(&converted, case), scores(&direct, case), "{name}");
        assert_eq!(
            converted.info().tokenizer.decode(&case.tokens).unwrap(),
            direct.info().tokenizer.decode(&case.tokens).unwrap()
        );
        assert_eq!(Network::of(&converted).unwrap().precision(), Some(Precision::Int8));
        drop(converted);

        network::convert(&folder, &file, Some(Precision::F16), &monitor).unwrap();
        assert!(largest_difference(&scores(&open_f32(&file), case), &case.scores) < 0.05, "{name}");
    }
}

#[test]
fn tied_tables_are_stored_once() {
    for (name, tables) in [("gpt2", 1), ("llama", 2), ("m2m100", 1), ("mt5", 2), ("marian-separate", 2)] {
        let checkpoint = Checkpoint::read(&fixture(name), &Monitor::default()).unwrap();
        let container = checkpoint.to_container(Precision::Int8, &Monitor::default()).unwrap();
        let is_table = |section: &str| section.ends_with("embedding") || section.ends_with("head.weight");
        assert_eq!(container.sections().filter(|(section, _)| is_table(section)).count(), tables, "{name}");
    }
}

/// Shows `try_out` copies of `whole` with one fault each.
fn damage(whole: &Container, random: &mut fastrand::Rng, mut try_out: impl FnMut(&Container)) {
    let metadata = whole.metadata::<serde_json::Value>().unwrap().to_string();
    for (section, bytes) in whole.sections() {
        let mut changed = bytes.to_vec();
        changed[random.usize(..bytes.len())] ^= 1 << random.u32(..8);
        for bytes in [&changed[..], &bytes[..bytes.len() / 2]] {
            let mut container = whole.clone();
            container.insert(section, Bytes::copy_of(bytes).unwrap());
            try_out(&container);
        }
    }
    // Each whole number of the metadata in turn.
    for (at, _) in metadata.match_indices(':').filter(|(at, _)| metadata.as_bytes()[at + 1].is_ascii_digit()) {
        let rest = metadata[at + 1..].trim_start_matches(|letter: char| letter.is_ascii_digit());
        for number in [0, 3, 1 << 24, u64::MAX] {
            let changed: serde_json::Value =
                serde_json::from_str(&format!("{}:{number}{rest}", &metadata[..at])).unwrap();
            let mut container = Container::new(whole.kind(), &changed).unwrap();
            whole.sections().for_each(|(section, bytes)| container.insert(section, bytes.clone()));
            try_out(&container);
        }
    }
}

#[test]
fn a_damaged_file_gives_an_error_or_a_number() {
    let (mut random, mut refused) = (fastrand::Rng::with_seed(5), 0);
    for name in ["ffnn", "llama", "t5", "marian-separate"] {
        let checkpoint = Checkpoint::read(&fixture(name), &Monitor::default()).unwrap();
        let whole = checkpoint.to_container(Precision::Int8, &Monitor::default()).unwrap();
        let case = &expected(name).cases[0];
        let try_out = |container: &Container| {
            let used = network::from_container(container, &OpenOptions::default()).and_then(|model| {
                model.info().tokenizer.encode(&case.text, &mut Vec::new())?;
                model.info().tokenizer.decode(&case.tokens)?;
                try_scores(&model, case)
            });
            refused += usize::from(used.is_err());
        };
        damage(&whole, &mut random, try_out);
    }
    assert!(refused > 400, "only {refused} changes were noticed");
}

#[test]
fn a_damaged_speech_model_gives_an_error_or_a_number() {
    let (mut random, mut refused, monitor) = (fastrand::Rng::with_seed(6), 0, Monitor::default());
    let (cpu, noise) = (Cpu::new(Precision::Int8).unwrap(), signal(48 * 128, 0));
    let whisper = Checkpoint::read(&fixture("whisper-old"), &monitor).unwrap();
    damage(&whisper.to_container(Precision::Int8, &monitor).unwrap(), &mut random, |container| {
        let used = Checkpoint::from_container(container).and_then(|checkpoint| {
            let mut scorer = Arc::new(Network::new(&checkpoint, cpu, &monitor)?).scorer(&ScorerOptions::default())?;
            let state = scorer.start(&Context { prompt: &[3, 4], frames: &noise, ..Context::default() })?;
            scorer.finish(&[state], &mut [0.0]).and_then(|()| scorer.align(&[state]))
        });
        refused += usize::from(used.is_err());
    });
    for name in ["wav2vec2", "mms"] {
        let checkpoint = AcousticCheckpoint::read(&fixture(name), None, &monitor).unwrap();
        damage(&checkpoint.to_container(Precision::Int8, &monitor).unwrap(), &mut random, |container| {
            let used = AcousticCheckpoint::from_container(container, None).and_then(|checkpoint| {
                AcousticModel::new(&checkpoint, cpu, &monitor)?.runner(1)?.emit(&[&noise[..800]])
            });
            refused += usize::from(used.is_err());
        });
    }
    assert!(refused > 400, "only {refused} changes were noticed");
}

#[test]
fn damage_is_not_converted_into_a_sound_file() {
    let scratch = tempfile::tempdir().unwrap();
    let [file, again] = ["model.lugha", "again.lugha"].map(|name| scratch.path().join(name));
    network::convert(&fixture("gpt2"), &file, Some(Precision::F32), &Monitor::default()).unwrap();
    let mut bytes = fs::read(&file).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle..middle + 128].iter_mut().for_each(|byte| *byte ^= 1);
    fs::write(&file, bytes).unwrap();
    assert_fails(network::convert(&file, &again, None, &Monitor::default()), ErrorKind::BadInput, &["checksum"]);
    assert!(!again.exists());
}

#[test]
fn a_conversion_never_overwrites_its_input() {
    let (folder, monitor) = (Scratch::of("gpt2"), Monitor::default());
    let [file, weights] = ["model.lugha", "model.safetensors"].map(|name| folder.path().join(name));
    for _ in 0..2 {
        network::convert(folder.path(), &file, Some(Precision::F32), &monitor).unwrap();
    }
    for (model, output) in [(folder.path(), &weights), (&file, &file)] {
        assert_fails(network::convert(model, output, None, &monitor), ErrorKind::InvalidArgument, &["is an input"]);
        parity::check("gpt2", &open_f32(model), &expected("gpt2"));
    }
}

#[test]
#[cfg(feature = "cli")]
fn the_command_converts_and_reports_faults() {
    let scratch = tempfile::tempdir().unwrap();
    let file = scratch.path().join("model.lugha");
    let convert = |model: &str, precision: &str| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_lugha"));
        command
            .arg("convert")
            .arg(fixture(model))
            .arg("-o")
            .arg(&file)
            .args(["--precision", precision])
            .output()
            .unwrap()
    };
    assert_eq!(convert("nllb", "int4").status.code(), Some(2));
    let missing = convert("pretrained", "f32");
    assert!(missing.status.code() == Some(1) && String::from_utf8_lossy(&missing.stderr).contains("no config.json"));
    assert!(!file.exists());
    let converted = convert("nllb", "f32");
    assert!(converted.status.success() && converted.stdout.is_empty());
    parity::check("nllb", &lugha::engine::open(&file, &OpenOptions::default()).unwrap(), &expected("nllb"));
}
