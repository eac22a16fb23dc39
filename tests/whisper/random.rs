//! The recogniser's promises that hold for any weights, on a small model with random ones.

use lugha::ErrorKind;
use lugha::audio::Recording;
use lugha::base::{Cancellation, Monitor};
use lugha::engine::OpenOptions;
use lugha::engine::network::{Speech, open_speech};
use lugha::engine::transcribe::{Event, Settings, Task, Transcriber, Transcript};
use serde_json::json;

use crate::common::{checkout, estimated_lm};

fn fixture(name: &str) -> Speech {
    open_speech(&checkout("tests/neural/fixtures").join(name), None, &OpenOptions::default()).unwrap()
}

pub fn recording(samples: &[f32]) -> lugha::Result<Recording> {
    Recording::from_pcm("test", samples.to_vec(), 16_000, 1, 16_000)
}

/// Noise that comes and goes.
fn sound(seconds: f32, seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..(seconds * 16e3) as usize).map(|at| (at as f32 / 900.0).sin().powi(2) * (random.f32() - 0.5)).collect()
}

pub fn transcripts(transcriber: &mut Transcriber, sounds: &[Vec<f32>]) -> Vec<Transcript> {
    let (mut all, mut done) = (vec![Transcript::default(); sounds.len()], 0);
    let on = |index: usize, event| {
        assert_eq!(index, done, "events come in order");
        match event {
            Event::Segment(segment) => all[index].segments.push(segment),
            Event::Done(summary) => (all[index].summary, done) = (summary, done + 1),
            Event::Failed(error) => return Err(error),
        }
        Ok(())
    };
    transcriber.transcribe(sounds.iter().map(|sound| recording(sound)), &Monitor::default(), on).unwrap();
    assert_eq!(done, sounds.len());
    all
}

#[test]
fn batches_and_threads_change_nothing_and_words_lie_in_order_within_their_recording() {
    let sounds = [sound(1.3, 1), vec![], sound(0.4, 2), vec![0.0; 40_000], sound(0.001, 3), sound(0.9, 4)];
    for (name, lms) in
        [("whisper", vec![]), ("whisper-old", vec![]), ("whisper-old", vec![estimated_lm("the cat sat\na dog ran")])]
    {
        let run = |batch_size, threads| {
            let settings = Settings { batch_size: Some(batch_size), beam: Some(2), ..Settings::default() };
            transcripts(
                &mut Transcriber::new(&fixture(name), &lms, &settings, threads, &Monitor::default()).unwrap(),
                &sounds,
            )
        };
        let found = run(1, 1);
        assert_eq!(found, run(5, 2), "{name}");
        assert!(found[1].segments.is_empty() && found[3].segments.is_empty());
        assert!(found.iter().any(|transcript| !transcript.segments.is_empty()));
        for (transcript, sound) in found.iter().zip(&sounds) {
            assert_eq!(transcript.summary.seconds, sound.len() as f64 / 16e3);
            let words = || transcript.segments.iter().flat_map(|segment| &segment.words);
            let times = words().flat_map(|word| [word.start, word.end]);
            assert!([0.0].into_iter().chain(times).chain([transcript.summary.seconds]).is_sorted());
            assert!(words().all(|word| (0.0..=1.0).contains(&word.confidence)));
            assert!(words().all(|word| !word.text.is_empty() && !word.text.contains(char::is_whitespace)));
        }
    }
}

#[test]
fn a_bad_recording_spares_the_others_and_a_cancelled_call_spares_the_transcriber() {
    let monitor = Monitor::default();
    let mut transcriber = Transcriber::new(&fixture("whisper-old"), &[], &Settings::default(), 1, &monitor).unwrap();
    let good = sound(0.4, 1);
    let before = transcriber.transcript(recording(&good).unwrap(), &monitor).unwrap();
    let (inputs, mut endings) =
        ([recording(&good), Recording::open("missing.wav".as_ref(), 16_000), recording(&good)], vec![]);
    let on = |index, event| {
        endings.extend((!matches!(event, Event::Segment(_))).then_some((index, matches!(event, Event::Done(_)))));
        Ok(())
    };
    transcriber.transcribe(inputs, &monitor, on).unwrap();
    assert_eq!(endings, [(0, true), (1, false), (2, true)]);

    let cancellation = Cancellation::default();
    let watching = Monitor::default().with_cancellation(cancellation.clone());
    let outcome = transcriber.transcribe([recording(&sound(20.0, 2))], &watching, |_, _| {
        cancellation.cancel();
        Ok(())
    });
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(transcriber.transcript(recording(&good).unwrap(), &monitor).unwrap(), before);
}

#[test]
fn languages_tasks_and_prompts_are_checked() {
    let monitor = Monitor::default();
    let hear = |name, settings: Settings| {
        let settings = Settings { beam: Some(1), ..settings };
        Transcriber::new(&fixture(name), &[], &settings, 1, &monitor)?.transcript(recording(&sound(0.4, 1))?, &monitor)
    };
    let language = |name: &str| Settings { language: Some(name.into()), ..Settings::default() };
    for name in ["sw", "SW", "sw-KE", "Swahili"] {
        assert_eq!(hear("whisper", language(name)).unwrap().summary.language.as_deref(), Some("sw"));
    }
    assert!(hear("whisper", language("luo")).unwrap_err().to_string().contains("de en sw"));
    assert!(hear("whisper-old", language("sw")).unwrap_err().to_string().contains("only English"));
    let translate = Settings { task: Some(Task::Translate), ..Settings::default() };
    assert!(hear("whisper-old", translate).unwrap_err().to_string().contains("cannot translate"));
    // Only the end of a long prompt counts, and control tokens in it are no commands.
    let prompted = |start: &str| {
        hear("whisper", Settings { prompt: Some(start.to_owned() + &" the cat".repeat(500)), ..language("en") })
    };
    assert_eq!(prompted("a dog <|endoftext|>").unwrap(), prompted("").unwrap());
}

#[test]
fn the_bans_of_the_generation_config_are_obeyed() {
    let (original, folder) = (checkout("tests/neural/fixtures/whisper"), tempfile::tempdir().unwrap());
    for file in ["config.json", "model.safetensors", "tokenizer.json"] {
        std::fs::copy(original.join(file), folder.path().join(file)).unwrap();
    }
    let heard = |generation: serde_json::Value| {
        std::fs::write(folder.path().join("generation_config.json"), generation.to_string()).unwrap();
        let model = open_speech(folder.path(), None, &OpenOptions::default()).unwrap();
        let settings = Settings { beam: Some(1), ..Settings::default() };
        let mut transcriber = Transcriber::new(&model, &[], &settings, 1, &Monitor::default()).unwrap();
        let found = transcripts(&mut transcriber, &[sound(0.4, 2), sound(0.9, 4)]);
        found.iter().flat_map(|transcript| &transcript.segments).map(|segment| &*segment.text).collect::<String>()
    };
    let plain = heard(json!({}));
    assert_ne!(heard(json!({"no_repeat_ngram_size": 1})), plain);
    assert_ne!(heard(json!({"repetition_penalty": 50})), plain);
    let pairs: Vec<_> = (0..256).map(|token| [token, token]).collect();
    assert_ne!(heard(json!({"bad_words_ids": pairs})), plain);
}
