//! Frames that come in chunks.

use lugha::base::Monitor;
use lugha::engine::decode::{Decoder, Settings, Word};
use lugha::lm::ScorerOptions;

use crate::support::*;

fn decoders(settings: &Settings) -> [Decoder; 4] {
    let held = Some(lexicon(&STORY.replace(' ', "\n"), &english()));
    [
        decoder(&english(), &[], settings),
        decoder(&english(), &[lm(STORY)], settings),
        decoder(&english(), &[lm(STORY), lm(&spaced_out(STORY))], settings),
        Decoder::new(english(), &[lm(STORY)], held, settings, &Monitor::default()).unwrap(),
    ]
}

#[test]
fn chunks_and_partial_results_change_nothing_and_stable_words_stay() {
    let (mut random, width) = (fastrand::Rng::with_seed(11), english().len());
    let values = mumble(&english(), &STORY.replace('\n', " "), &mut random);
    for (n_best, max_delay) in [(1, 1500), (1, 9), (3, 150)] {
        for decoder in decoders(&Settings { n_best, max_delay, ..Settings::default() }) {
            let whole = decode(&decoder, &values);
            let mut stream = decoder.stream(&ScorerOptions::default()).unwrap();
            for longest in [1, 7, 200] {
                let (mut rest, mut taken) = (&values[..], Vec::<Word>::new());
                while !rest.is_empty() {
                    let chunk = rest.split_off(..rest.len().min(width * random.usize(..=longest))).unwrap();
                    stream.push(chunk, width).unwrap();
                    let partial = stream.partial().unwrap();
                    assert!(whole[0].words[taken.len()..].starts_with(&partial.words[..partial.stable]));
                    if random.bool() {
                        let stable = stream.take_stable().unwrap();
                        assert_eq!(stable, partial.words[..partial.stable]);
                        taken.extend(stable);
                    }
                }
                assert!(taken.len() > whole[0].words.len() / 3, "only {} words became stable", taken.len());
                let ends = stream.finish().unwrap();
                assert_eq!(ends.len(), whole.len());
                for (end, whole) in ends.into_iter().zip(&whole) {
                    assert_eq!(([taken.clone(), end.words].concat(), end.score), (whole.words.clone(), whole.score));
                }
            }
        }
    }
}

#[test]
fn the_tail_changes_and_a_clear_word_is_stable_at_its_space() {
    let (decoder, width) = (decoder(&english(), &[lm(STORY)], &Settings::default()), english().len());
    let mut stream = decoder.stream(&ScorerOptions::default()).unwrap();
    let mut after = |text: &str| {
        stream.push(&spell(&english(), text), width).unwrap();
        let partial = stream.partial().unwrap();
        (partial.words.into_iter().map(|word| word.text).collect::<Vec<_>>().join(" "), partial.stable)
    };
    assert_eq!(after("the"), ("the".to_owned(), 0));
    assert_eq!(after(" "), ("the".to_owned(), 1));
    assert_eq!(after("[cd]"), ("the c".to_owned(), 1));
    assert_eq!(after("og"), ("the dog".to_owned(), 1));
}

#[test]
fn a_tie_that_nothing_breaks_is_settled_after_the_longest_delay() {
    let settings = Settings { n_best: 2, max_delay: 100, ..Settings::default() };
    let mut stream = decoder(&english(), &[], &settings).stream(&ScorerOptions::default()).unwrap();
    stream.push(&spell(&english(), &format!("[cm]at {}", "_".repeat(40))), english().len()).unwrap();
    assert_eq!(stream.partial().unwrap().stable, 0);
    stream.push(&spell(&english(), &"_".repeat(70)), english().len()).unwrap();
    assert_eq!(stream.take_stable().unwrap()[0].text, "cat");
}

#[test]
fn a_stream_goes_on_after_a_bad_frame_and_can_be_reset() {
    let (decoder, width) = (decoder(&english(), &[lm(STORY)], &Settings::default()), english().len());
    let mut stream = decoder.stream(&ScorerOptions::default()).unwrap();
    stream.push(&spell(&english(), "two dogs"), width).unwrap();
    stream.reset().unwrap();
    assert!(stream.push(&[spell(&english(), "the c"), vec![f32::NAN; width]].concat(), width).is_err());
    stream.push(&spell(&english(), "at"), width).unwrap();
    assert_eq!(stream.finish().unwrap(), decode(&decoder, &spell(&english(), "the cat")));
}
