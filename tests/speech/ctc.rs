//! Transcription with CTC models: whole, in windows and live.

use std::path::Path;
use std::sync::Arc;

use lugha::audio::Recording;
use lugha::base::{Cancellation, Input, Monitor};
use lugha::engine::OpenOptions;
use lugha::engine::adapt::{Adaptation, CacheOptions, Session};
use lugha::engine::decode::Decoder;
use lugha::engine::network::{Speech, open_speech};
use lugha::engine::transcribe::{Event, Settings, Task, Transcriber, Transcript, Word};
use lugha::lm::Model;
use lugha::ngram::estimate;
use lugha::text::Lines;
use lugha::{Error, ErrorKind, Result};

use crate::common::checkout;
use crate::support::{RATE, bursts};

fn open(path: &Path) -> Speech {
    open_speech(path, None, &OpenOptions::default()).unwrap()
}

fn tiny() -> Speech {
    open(&checkout("tests/neural/fixtures/wav2vec2"))
}

fn lm() -> Arc<dyn Model> {
    let text = Input::new("text", &b"THE HEN SAT\nTHE RAT ATE IT\nA HEN IS IN\n"[..]).map(Lines::new);
    Arc::new(estimate([text], &Default::default(), &Monitor::default()).unwrap())
}

fn transcriber(lms: &[Arc<dyn Model>], settings: Settings, threads: usize) -> Transcriber {
    Transcriber::new(&tiny(), lms, &Settings { beam: Some(4), ..settings }, threads, &Monitor::default()).unwrap()
}

fn recording(samples: &[f32]) -> Result<Recording> {
    Recording::from_pcm("sound", samples.to_vec(), RATE, 1, RATE)
}

fn transcript(transcriber: &mut Transcriber, samples: &[f32]) -> Transcript {
    transcriber.transcript(recording(samples).unwrap(), &Monitor::default()).unwrap()
}

fn words_of(transcript: Transcript) -> Vec<Word> {
    transcript.segments.into_iter().flat_map(|segment| segment.words).collect()
}

/// Each burst must have words, and each word a burst.
#[track_caller]
fn assert_words_lie_on(words: &[Word], starts: &[f64]) {
    let is_on = |word: &Word, start: &f64| start - 0.35 <= word.start && word.end <= start + 0.85;
    assert!(words.iter().all(|word| starts.iter().any(|start| is_on(word, start))), "{words:?}");
    assert!(starts.iter().all(|start| words.iter().any(|word| is_on(word, start))), "{words:?}");
}

#[test]
fn a_short_recording_is_the_network_s_frames_decoded() {
    let (Speech::Ctc(model), samples) = (tiny(), bursts(1.5, &[0.0, 0.5, 1.0])) else { panic!("not a CTC model") };
    let frames = model.runner(1).unwrap().emit(&[&samples]).unwrap().remove(0);
    let settings = Settings { beam: Some(4), ..Settings::default() };
    let decoder = Decoder::new(model.alphabet().clone(), &[lm()], None, &settings.for_ctc(), &Monitor::default());
    let wanted = decoder.unwrap().decode(&frames, model.alphabet().len()).unwrap().remove(0);
    let found = transcript(&mut transcriber(&[lm()], settings, 1), &samples);
    assert_eq!((found.text(), found.summary.seconds), (wanted.text, 1.5));
    assert_eq!(words_of(found).last().unwrap().end, wanted.words.last().unwrap().end as f64 / 50.0);
}

#[test]
fn windows_keep_time_and_silence_has_no_words() {
    // On and beside the seams, which open every 16 seconds; one window is all silence.
    let starts = [0.0, 14.0, 16.25, 29.0, 52.0, 63.75, 79.5];
    let mut plain = transcriber(&[], Settings::default(), 1);
    assert_words_lie_on(&words_of(transcript(&mut plain, &bursts(80.0, &starts))), &starts);
    let mut eager = transcriber(&[lm()], Settings { word_bonus: Some(50.0), ..Settings::default() }, 1);
    for samples in [vec![], vec![0.3; 100], vec![0.0; 640_000], vec![0.01; 16_000], [0.0, 3e-5, -3e-5].repeat(9_000)] {
        assert_eq!(transcript(&mut eager, &samples).segments, []);
    }
}

#[test]
fn batches_threads_and_bad_neighbours_change_nothing() {
    let mut spoilt = bursts(50.0, &[1.0, 15.0]);
    spoilt[49 * 16_000] = f32::NAN;
    let sounds = [bursts(1.0, &[0.2]), spoilt, bursts(33.0, &[16.0, 32.0]), vec![], bursts(2.0, &[1.0])];
    let alone = |index: usize| transcript(&mut transcriber(&[], Settings::default(), 1), &sounds[index]);
    let wanted = [Ok(alone(0)), Err("49.00 s"), Ok(alone(2)), Ok(alone(3)), Ok(alone(4)), Err("lost"), Err("8000 Hz")];
    for (batch_size, threads) in [(Some(1), 1), (Some(64), 2)] {
        let odd = [Err(Error::invalid("lost")), Recording::from_pcm("slow", vec![0.0], RATE, 1, 8_000)];
        let recordings = sounds.iter().map(|samples| recording(samples)).chain(odd);
        let (mut segments, mut ended) = (Vec::new(), 0);
        let mut transcriber = transcriber(&[], Settings { batch_size, ..Settings::default() }, threads);
        let outcome = transcriber.transcribe(recordings, &Monitor::default(), |index, event| {
            assert_eq!(index, ended);
            match (event, &wanted[index]) {
                (Event::Segment(segment), _) => {
                    segments.push(segment);
                    return Ok(());
                }
                (Event::Done(summary), Ok(wanted)) => {
                    assert_eq!((&summary, &segments), (&wanted.summary, &wanted.segments))
                }
                (Event::Failed(error), Err(cause)) => assert!(error.to_string().contains(cause), "{error}"),
                other => panic!("{other:?}"),
            }
            (ended, segments) = (ended + 1, Vec::new());
            Ok(())
        });
        assert_eq!((outcome.ok(), ended), (Some(()), wanted.len()));
    }
}

#[test]
fn a_cancelled_call_leaves_nothing_behind() {
    let (mut transcriber, samples) = (transcriber(&[], Settings::default(), 1), bursts(40.0, &[3.0, 15.5, 30.0]));
    let (wanted, cancellation) = (transcript(&mut transcriber, &samples), Cancellation::default());
    let monitor =
        Monitor::default().with_cancellation(cancellation.clone()).with_progress(move |_| cancellation.cancel());
    assert_eq!(
        transcriber.transcript(recording(&samples).unwrap(), &monitor).unwrap_err().kind(),
        ErrorKind::Cancelled
    );
    assert_eq!(transcript(&mut transcriber, &samples), wanted);
}

#[test]
fn live_words_are_timely_stable_and_the_same_in_any_chunks() {
    let starts = [0.0, 1.9, 4.4, 8.0];
    let (samples, monitor) = (bursts(8.5, &starts), Monitor::default());
    let mut live = transcriber(&[], Settings::default(), 1).live(RATE, 1).unwrap();
    live.push(&samples, &monitor).unwrap();
    let wanted = live.finish().unwrap();
    assert_words_lie_on(&wanted, &starts);
    live.push(&samples[..50_000], &monitor).and_then(|()| live.reset()).unwrap();
    let mut taken = Vec::new();
    for (count, chunk) in (1..).zip(samples.chunks(3_111)) {
        live.push(chunk, &monitor).unwrap();
        let partial = live.partial().unwrap();
        let due = wanted.iter().filter(|word| word.end + 2.1 < f64::from(count * 3_111) / 16e3).count();
        assert!(
            due == 0 || partial.words.last().or(taken.last()).is_some_and(|last| last.end + 0.9 > wanted[due - 1].end)
        );
        let stable = live.take_stable().unwrap();
        assert_eq!(stable, partial.words[..partial.stable]);
        taken.extend(stable);
    }
    taken.extend(live.finish().unwrap());
    assert_eq!(taken, wanted);
}

#[test]
fn a_session_that_learns_keeps_time_through_a_long_recording() {
    let (lm, starts) = (lm(), [1.0, 12.0, 19.0, 31.0, 47.0, 69.0]);
    let adaptation = Adaptation { cache: Some(CacheOptions::default()), ..Adaptation::default() };
    let session = Session::new(Some(Arc::clone(&lm)), &adaptation, &Monitor::default()).unwrap();
    let mut learner = transcriber(&[lm], Settings { lm_weights: vec![0.01], ..Settings::default() }, 1);
    learner.set_session(session, &Monitor::default()).unwrap();
    assert_words_lie_on(&words_of(transcript(&mut learner, &bursts(70.0, &starts))), &starts);
    assert_words_lie_on(&words_of(transcript(&mut learner, &bursts(2.0, &[1.0]))), &[1.0]);
}

#[test]
fn what_only_whisper_does_is_refused() {
    let settings = [
        Settings { task: Some(Task::Translate), ..Settings::default() },
        Settings { prompt: Some("Hi".into()), ..Settings::default() },
    ];
    for settings in settings {
        let error = Transcriber::new(&tiny(), &[], &settings, 1, &Monitor::default()).err().unwrap();
        assert!(error.to_string().starts_with("a CTC model"), "{error}");
    }
}

#[test]
#[cfg(feature = "hub")]
#[cfg_attr(not(all(test_data, test_models)), ignore = "needs LUGHA_TEST_DATA and LUGHA_TEST_MODELS")]
fn wav2vec2_reads_real_speech_across_joins() {
    use crate::common::data;
    use crate::support::samples_of;
    use lugha::engine::transcribe::text_of;
    use lugha::metrics::{Transcripts, word_errors};

    let references =
        Transcripts::read(Lines::open(&data("speech/librispeech-clean/transcripts.txt")).unwrap()).unwrap();
    let (mut samples, mut said) = (Vec::new(), Vec::new());
    for (id, text) in references.iter() {
        if samples.len() < 31 * RATE as usize {
            samples.extend(samples_of(&data(&format!("speech/librispeech-clean/{id}.flac"))).unwrap());
            said.push(text);
        }
    }
    let (speech, monitor) = (open("hf:facebook/wav2vec2-base-960h".as_ref()), Monitor::default());
    let mut transcriber = Transcriber::new(&speech, &[], &Settings::default(), 2, &monitor).unwrap();
    let heard = transcript(&mut transcriber, &samples).text();
    assert!(word_errors(&said.join(" "), &heard).percent() < 10.0, "{heard}");

    let mut live = transcriber.live(RATE, 1).unwrap();
    live.push(&samples_of(&data("speech/librispeech-clean/1089-134686-0001.flac")).unwrap(), &monitor).unwrap();
    let heard = text_of(&live.finish().unwrap());
    assert!(heard.starts_with("STUFF") && heard.ends_with(" INTO YOU HIS BELLY COUNSELLED HIM"), "{heard}");
}
