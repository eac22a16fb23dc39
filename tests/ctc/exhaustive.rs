//! With no pruning, the search gives what summing over every path gives.

use std::collections::HashMap;
use std::sync::Arc;

use lugha::base::Monitor;
use lugha::engine::decode::{Decoder, Settings};
use lugha::lm::Model;
use lugha::text::alphabet::Alphabet;
use lugha::text::{Token, Tokenizer};

use crate::support::*;

const WORDS: &str = "a b ab\nab ba a\nb aab a\nba ab\na a b\n";
const FRAMES: usize = 6;

/// The probability of every label sequence. Control tokens act as blanks, and a separator that opens
/// the text or follows another is dropped.
fn label_sequences(alphabet: &Alphabet, probabilities: &[f32]) -> HashMap<Vec<Token>, f64> {
    let (width, mut sums) = (alphabet.len(), HashMap::new());
    let frames = probabilities.len() / width;
    for number in 0..width.pow(frames as u32) {
        let mut path: Vec<Token> =
            (0..frames).map(|frame| (number / width.pow(frame as u32) % width) as Token).collect();
        let each = probabilities.chunks(width).zip(&path).map(|(frame, &token)| f64::from(frame[token as usize]));
        let probability: f64 = each.product();
        path.dedup();
        path.retain(|&token| !alphabet.spelling(token).is_empty());
        path.dedup_by(|a, b| a == b && Some(*a) == alphabet.separator());
        path.drain(..usize::from(!path.is_empty() && Some(path[0]) == alphabet.separator()));
        *sums.entry(path).or_default() += probability;
    }
    sums
}

/// Checks whole n-best lists. `readings` gives the texts of a label sequence, each with its language score.
fn check(decoder: &Decoder, mut readings: impl FnMut(&[Token]) -> Vec<(String, f32)>) {
    let (alphabet, mut random, mut known) = (decoder.alphabet(), fastrand::Rng::with_seed(5), HashMap::new());
    for frames in (0..=FRAMES).chain([FRAMES; 4]) {
        let mut probabilities: Vec<f32> = (0..frames * alphabet.len()).map(|_| random.f32().powi(3) + 1e-3).collect();
        for frame in probabilities.chunks_mut(alphabet.len()) {
            let sum: f32 = frame.iter().sum();
            frame.iter_mut().for_each(|probability| *probability /= sum);
        }
        let mut expected = HashMap::<String, f64>::new();
        for (labels, probability) in label_sequences(alphabet, &probabilities) {
            for (text, score) in known.entry(labels.clone()).or_insert_with(|| readings(&labels)) {
                *expected.entry(text.clone()).or_default() += probability * f64::from(*score).exp();
            }
        }
        let mut ranked: Vec<f64> = expected.values().map(|sum| sum.ln()).collect();
        ranked.sort_by(|a, b| b.total_cmp(a));
        let logits: Vec<f32> = probabilities.iter().map(|probability| probability.ln() + 7.0).collect();
        for (n_best, values) in [(1, &probabilities), (5, &logits), (10_000, &logits)] {
            let decoder = decoder.with_settings(&Settings { n_best, ..decoder.settings().clone() }).unwrap();
            let found = decode(&decoder, values);
            assert_eq!(found.len(), ranked.len().min(n_best));
            for (hypothesis, rank_score) in found.iter().zip(&ranked) {
                let own_score = expected[&hypothesis.text].ln();
                assert!((hypothesis.score - own_score).abs() < 1e-4, "{hypothesis:?} should score {own_score}");
                assert!((hypothesis.score - rank_score).abs() < 1e-4, "{hypothesis:?} is out of place");
            }
        }
    }
}

/// The documented score of `text`, worked out with the word model alone, for a spelling weight of zero.
fn word_score(lm: &Arc<dyn Model>, text: &str, settings: &Settings) -> f32 {
    let (unknown, mut tokens) = (lm.info().unknown.unwrap(), Vec::new());
    lm.info().tokenizer.encode(text, &mut tokens).unwrap();
    let words = tokens.len() as f32;
    tokens.dedup_by(|a, b| *a == unknown && *b == unknown);
    let runs = tokens.iter().filter(|&&token| token == unknown).count() as f32;
    let replaced = runs * (settings.unknown_penalty + lm.unigrams().unwrap()[unknown as usize]);
    settings.lm_weights[0] * (total(lm, &tokens) - replaced) + settings.word_bonus * words
}

fn weighted() -> Settings {
    Settings { lm_weights: vec![0.7], word_bonus: 0.4, unknown_penalty: 3.0, spelling_weight: 0.0, ..unpruned(1) }
}

const ALPHABETS: [&str; 4] = ["| a b", "| a b <unk>", "▁a ▁b a b", "a@@ b@@ a b"];

#[test]
fn with_no_model() {
    for alphabet in ALPHABETS.map(alphabet) {
        check(&decoder(&alphabet, &[], &unpruned(1)), |labels| vec![(alphabet.decode(labels).unwrap(), 0.0)]);
    }
}

#[test]
fn with_a_word_model() {
    let (lm, settings) = (lm(WORDS), weighted());
    for alphabet in ALPHABETS.map(alphabet) {
        check(&decoder(&alphabet, std::slice::from_ref(&lm), &settings), |labels| {
            let text = alphabet.decode(labels).unwrap();
            vec![(text.clone(), word_score(&lm, &text, &settings))]
        });
    }
}

#[test]
fn with_a_word_model_and_a_character_model() {
    let (alphabet, lms) = (letters("ab"), [lm(WORDS), lm(&spaced_out(WORDS))]);
    let settings = Settings { lm_weights: vec![0.7, 0.3], ..weighted() };
    check(&decoder(&alphabet, &lms, &settings), |labels| {
        let names: Vec<_> = labels.iter().map(|&t| str::from_utf8(alphabet.vocabulary().word(t)).unwrap()).collect();
        let text = alphabet.decode(labels).unwrap();
        vec![(text.clone(), word_score(&lms[0], &text, &settings) + 0.3 * score_text(&lms[1], &names.join(" ")))]
    });
}

/// Every way to cut `spoken` into the spellings of `entries`.
fn parses(spoken: &str, entries: &[(&str, &str)]) -> Vec<String> {
    if spoken.is_empty() {
        return vec![String::new()];
    }
    let fitting = entries.iter().filter_map(|(word, spelling)| Some((word, spoken.strip_prefix(spelling)?)));
    let each =
        fitting.flat_map(|(word, rest)| parses(rest, entries).into_iter().map(move |rest| format!("{word} {rest}")));
    each.map(|text| text.trim_end().to_owned()).collect()
}

#[test]
fn with_a_lexicon_of_homophones() {
    let (lm, settings) = (lm(WORDS), weighted());
    let file = "a x\nb x\nab x y\nba y\nba y y x\naab x y\n";
    let bare = [("a", "x"), ("b", "x"), ("ab", "xy"), ("ba", "y"), ("ba", "yyx"), ("aab", "xy")];
    let parted = [("a", "x "), ("b", "x "), ("ab", "xy "), ("ba", "y "), ("ba", "yyx "), ("aab", "xy ")];
    for (alphabet, entries) in [(alphabet("x y"), bare), (alphabet("| x y"), parted)] {
        let (lms, lexicon) = ([Arc::clone(&lm)], Some(lexicon(file, &alphabet)));
        check(&Decoder::new(alphabet.clone(), &lms, lexicon, &settings, &Monitor::default()).unwrap(), |labels| {
            let mut spoken = alphabet.decode(labels).unwrap();
            spoken.extend(alphabet.separator().filter(|_| !spoken.is_empty()).map(|_| ' '));
            let scored = |text: String| (text.clone(), word_score(&lm, &text, &settings));
            parses(&spoken, &entries).into_iter().map(scored).collect()
        });
    }
}

#[test]
fn pruning_and_recombination_seldom_change_the_best_text() {
    let (alphabet, lms, mut random) = (english(), [lm(STORY)], fastrand::Rng::with_seed(1));
    let wide = Settings { beam: 1000, beam_threshold: 22.0, token_threshold: 12.0, n_best: 20, ..Settings::default() };
    let decoders = [Settings::default(), wide].map(|settings| decoder(&alphabet, &lms, &settings));
    let mut agrees = |line: &str| {
        let values = mumble(&alphabet, line, &mut random);
        decode(&decoders[0], &values)[0].text == decode(&decoders[1], &values)[0].text
    };
    let agreed = STORY.repeat(4).lines().filter(|line| agrees(line)).count();
    assert!(agreed >= 26, "only {agreed} of 28 agree");
}
