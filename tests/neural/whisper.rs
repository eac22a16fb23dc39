//! Whisper as a network: its scores and attention against `transformers`, its sources, and its settings.

use std::path::Path;
use std::sync::Arc;

use lugha::ErrorKind;
use lugha::base::{Monitor, Precision};
use lugha::engine::network::{self, Speech};
use lugha::lm::{Context, Model, Scorer, ScorerOptions, StateId};
use lugha::neural::{Network, WhisperConfig};
use lugha::text::Token;
use serde::Deserialize;
use serde_json::json;

use crate::common::{laws, signal};
use crate::support::{Scratch, assert_fails, fixture, largest_difference, read_json, try_open, try_open_speech};

const FIXTURES: [&str; 2] = ["whisper", "whisper-old"];

#[derive(Deserialize)]
struct Expected {
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    seed: usize,
    prompt: Vec<Token>,
    tokens: Vec<Token>,
    scores: Vec<f32>,
    /// The logarithm of every 97th weight of the alignment.
    attention: Vec<f32>,
}

fn cases(name: &str) -> Vec<Case> {
    read_json::<Expected>(&fixture(name).join("expected.json")).cases
}

fn open(path: &Path, precision: Precision) -> Arc<Network> {
    let Speech::Whisper(network) = try_open_speech(path, None, precision).unwrap() else { panic!("not Whisper") };
    network
}

fn config(folder: &Scratch) -> WhisperConfig {
    open(folder.path(), Precision::F32).whisper().unwrap().clone()
}

fn window(network: &Network, seed: usize) -> Vec<f32> {
    let config = network.whisper().unwrap();
    signal(2 * config.positions * config.mel_bins, seed)
}

fn scorer(network: &Arc<Network>, threads: usize) -> Box<dyn Scorer> {
    Arc::clone(network).scorer(&ScorerOptions { threads }).unwrap()
}

/// The state of `context`, and that after each of `tokens`.
fn path(scorer: &mut dyn Scorer, context: &Context<'_>, tokens: &[Token]) -> Vec<StateId> {
    let mut states = vec![scorer.start(context).unwrap(); tokens.len() + 1];
    for (index, &token) in tokens.iter().enumerate() {
        scorer.advance(&[states[index]], &[token], &mut states[index + 1..][..1]).unwrap();
    }
    states
}

fn scores(scorer: &mut dyn Scorer, network: &Network, states: &[StateId], case: &Case) -> Vec<f32> {
    let mut scores = vec![0.0; states.len()];
    scorer.score(states, &[&case.tokens[..], &[network.info().end]].concat(), &mut scores).unwrap();
    scores
}

/// All cases go through one scorer, with their windows pending together.
fn check(network: &Arc<Network>, cases: &[Case], tolerance: f32) {
    let (scorer, tokenizer) = (&mut *scorer(network, 2), &network.info().tokenizer);
    let mut start = |case: &Case| {
        path(
            scorer,
            &Context { prompt: &case.prompt, frames: &window(network, case.seed), ..Context::default() },
            &case.tokens,
        )
    };
    let paths: Vec<_> = cases.iter().map(&mut start).collect();
    for (case, states) in cases.iter().zip(paths) {
        let before = scores(scorer, network, &states, case);
        let alignment = scorer.align(&states).unwrap();
        assert_eq!(alignment.weights.len(), alignment.heads * states.len() * alignment.frames);
        assert!(alignment.weights.chunks(alignment.frames).all(|row| (row.iter().sum::<f32>() - 1.0).abs() < 1e-3));
        let sample: Vec<f32> = alignment.weights.iter().step_by(97).map(|weight| weight.ln()).collect();
        let errors = [largest_difference(&before, &case.scores), largest_difference(&sample, &case.attention)];
        assert!(errors.iter().all(|&error| error < tolerance), "scores and attention are off by {errors:?}");
        assert_eq!(scores(scorer, network, &states, case), before);

        let mut spelt = Vec::new();
        case.prompt.last().into_iter().chain(&case.tokens).for_each(|&token| tokenizer.spell(token, &mut spelt));
        assert_eq!(spelt, b" The rain is wide.");
    }
}

#[test]
fn a_file_of_format_1_keeps_its_scores() {
    let file = crate::common::checkout("tests/frozen/1/whisper.lugha");
    check(&open(&file, Precision::F32), &read_json::<Expected>(&file.with_extension("json")).cases, 1e-3);
}

#[test]
fn tiny_models_match_transformers_from_folders_and_files() {
    let file = tempfile::tempdir().unwrap();
    let file = file.path().join("model.lugha");
    for name in FIXTURES {
        check(&open(&fixture(name), Precision::F32), &cases(name), 1e-3);
        check(&open(&fixture(name), Precision::Int8), &cases(name), 0.3);
        network::convert(&fixture(name), &file, Some(Precision::F32), &Monitor::default()).unwrap();
        let converted = open(&file, Precision::F32);
        check(&converted, &cases(name)[..1], 1e-3);
        assert_eq!(converted.whisper(), open(&fixture(name), Precision::F32).whisper());
    }
}

#[test]
#[cfg_attr(not(all(test_models, feature = "hub")), ignore = "needs LUGHA_TEST_MODELS")]
fn whisper_tiny_matches_transformers() {
    let network = open(Path::new("hf:openai/whisper-tiny"), Precision::F32);
    check(&network, &read_json::<Expected>(&fixture("pretrained/whisper-tiny.json")).cases, 5e-3);
    let config = network.whisper().unwrap();
    assert_eq!((config.languages.len(), config.find_language("Swahili").unwrap().1), (99, 50318));
    assert_eq!((config.no_speech, config.first_timestamp, &config.language), (50362, 50364, &None));
}

#[test]
fn it_obeys_the_laws() {
    for precision in [Precision::F32, Precision::Int8] {
        let network = open(&fixture("whisper-old"), precision);
        let (frames, prompt) = (window(&network, 0), &cases("whisper-old")[1].prompt);
        laws::check_in(&(network as Arc<dyn Model>), &Context { prompt, frames: &frames, ..Context::default() }, 1e-4);
    }
}

#[test]
fn a_shared_source_lasts_as_long_as_any_of_its_histories() {
    for precision in [Precision::F32, Precision::Int8] {
        let (network, case) = (open(&fixture("whisper-old"), precision), &cases("whisper-old")[1]);
        let [own, other] = [case.seed, 5].map(|seed| window(&network, seed));
        let fresh = |frames| Context { prompt: &case.prompt, frames, ..Context::default() };
        let run = |scorer: &mut dyn Scorer, context: &Context<'_>| {
            let states = path(scorer, context, &case.tokens);
            (scores(scorer, &network, &states, case), states[0])
        };
        let expected = run(&mut *scorer(&network, 1), &fresh(&own)).0;
        let scorer = &mut *scorer(&network, 3);
        let first = scorer
            .start(&Context { prompt: &[network.whisper().unwrap().start_of_transcript], ..fresh(&own) })
            .unwrap();
        let mut kept = first;
        for _ in 0..3 {
            assert_ne!(run(scorer, &fresh(&other)).0, expected, "another window is another source");
            let (actual, state) = run(scorer, &Context { source_of: Some(kept), ..fresh(&[]) });
            assert_eq!(actual, expected);
            kept = state;
            scorer.retain(&[kept]).unwrap();
        }
        scorer.retain(&[]).unwrap();
        assert_fails(
            scorer.start(&Context { source_of: Some(kept), ..fresh(&[]) }),
            ErrorKind::InvalidArgument,
            &["let go"],
        );
        assert_eq!(run(scorer, &fresh(&own)).0, expected);
    }
}

#[test]
fn misuse_is_refused_by_name() {
    let network = open(&fixture("whisper-old"), Precision::Int8);
    let (scorer, mut frames) = (&mut *scorer(&network, 1), window(&network, 0));
    let context = Context { prompt: &[3], frames: &frames, ..Context::default() };
    let invalid = ErrorKind::InvalidArgument;
    assert_fails(scorer.start(&Context::default()), invalid, &["lugha transcribe"]);
    assert_fails(scorer.start(&Context { prompt: &[], ..context }), invalid, &["cannot be empty"]);
    assert_fails(scorer.start(&Context { frames: &frames[1..], ..context }), invalid, &["48 frames of 128"]);
    assert_eq!(network.info().max_length, Some(40));
    let (long, other) = (path(scorer, &context, &[5; 40]), path(scorer, &context, &[5]));
    scorer.finish(&long[39..40], &mut [0.0]).unwrap();
    assert_fails(scorer.finish(&long[40..], &mut [0.0]), invalid, &["41 tokens", "at most 40"]);
    for states in [[long[1], long[0]], [long[0], long[0]], [long[0], other[1]]] {
        assert_fails(scorer.align(&states), invalid, &["one path"]);
    }
    assert!(scorer.align(&[]).unwrap().weights.is_empty());
    frames[7] = f32::NAN;
    assert_fails(
        scorer.start(&Context { prompt: &[3], frames: &frames, ..Context::default() }),
        ErrorKind::BadInput,
        &["finite"],
    );
    for name in ["whisper", "wav2vec2"] {
        assert_fails(try_open(&fixture(name), None), invalid, &[name, "lugha transcribe"]);
    }
    assert_fails(try_open_speech(&fixture("t5"), None, Precision::F32), invalid, &["not audio"]);
}

#[test]
fn settings_come_from_whichever_files_there_are() {
    let folder = Scratch::of("whisper");
    let plain = config(&folder);
    let codes: Vec<&str> = plain.languages.iter().map(|language| &*language.0).collect();
    assert_eq!((plain.multilingual, &codes[..], &plain.language), (true, &["en", "de", "sw"][..], &None));
    assert!(
        plain.suppress.starts_with(&[1, 2, 7, plain.start_of_transcript]) && plain.suppress.contains(&plain.no_speech)
    );

    // The original models force English in config.json, and do not mean it.
    let forcing = |language: usize| json!({"forced_decoder_ids": [[1, plain.languages[language].1]]});
    assert_eq!(config(folder.set("config.json", forcing(0))).language, None);
    assert_eq!(config(folder.set("config.json", forcing(1))).language.unwrap(), "de");
    assert_eq!(config(folder.set("generation_config.json", forcing(0))).language.unwrap(), "en");
    let settings = json!({"language": "Swahili", "task": "translate", "alignment_heads": [[7, 0]]});
    let tuned = config(folder.set("generation_config.json", settings));
    assert_eq!(
        (tuned.language.unwrap(), tuned.task, tuned.alignment_heads),
        ("sw".into(), Some(plain.translate), vec![[1, 0]])
    );
    folder.set("preprocessor_config.json", json!({"sampling_rate": 8000}));
    assert_fails(try_open_speech(folder.path(), None, Precision::F32), ErrorKind::Unsupported, &["sampling_rate"]);

    let folder = Scratch::of("whisper-old");
    let old = config(&folder);
    assert_eq!((old.multilingual, old.languages.len(), old.mel_bins, old.begin_suppress.len()), (false, 1, 128, 2));
    folder.remove("added_tokens.json");
    assert_fails(try_open_speech(folder.path(), None, Precision::F32), ErrorKind::BadInput, &["<|startoftranscript|>"]);
}
