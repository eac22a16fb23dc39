//! Small models, and emissions written as text.

use std::sync::Arc;

use lugha::base::Monitor;
use lugha::engine::decode::{Decoder, Hypothesis, Lexicon, Settings};
use lugha::lm::{Context, Model, ScorerOptions};
use lugha::ngram::{EstimateOptions, NgramModel, estimate};
use lugha::text::alphabet::Alphabet;
use lugha::text::{Token, Tokenizer};

use crate::common::encoded;
pub use crate::common::lines;

pub const STORY: &str = "\
the cat sat on the mat
the dog sat on the log
a cat and a dog ran to the barn
they went to the barn to see two cats
the two dogs went there too
it's their dog and its log
there is a cat on their mat
";

pub fn ngram(text: &str, order: usize) -> NgramModel {
    estimate([Ok(lines(text))], &EstimateOptions { order, ..Default::default() }, &Monitor::default()).unwrap()
}

pub fn lm(text: &str) -> Arc<dyn Model> {
    Arc::new(ngram(text, 3))
}

/// `text` cut into characters, with `|` between words.
pub fn spaced_out(text: &str) -> String {
    text.replace(' ', "|").chars().flat_map(|c| [c, ' ']).collect()
}

/// The blank, and then the tokens that spaces part in `names`.
pub fn alphabet(names: &str) -> Alphabet {
    Alphabet::new(&["<blank>"].into_iter().chain(names.split(' ')).collect::<Vec<_>>(), &Default::default()).unwrap()
}

pub fn letters(letters: &str) -> Alphabet {
    alphabet(format!("| {}", spaced_out(letters)).trim_end())
}

pub const ENGLISH: &str = "abcdefghijklmnopqrstuvwxyz'";

pub fn english() -> Alphabet {
    letters(ENGLISH)
}

pub fn lexicon(text: &str, alphabet: &Alphabet) -> Lexicon {
    Lexicon::read(lines(text), alphabet).unwrap()
}

pub fn decoder(alphabet: &Alphabet, lms: &[Arc<dyn Model>], settings: &Settings) -> Decoder {
    Decoder::new(alphabet.clone(), lms, None, settings, &Monitor::default()).unwrap()
}

pub fn unpruned(n_best: usize) -> Settings {
    let (beam_threshold, token_threshold) = (f32::INFINITY, f32::INFINITY);
    Settings { beam: 100_000, beam_threshold, token_threshold, n_best, ..Settings::default() }
}

pub fn token(alphabet: &Alphabet, name: &str) -> Token {
    let name = if name == "_" { "<blank>" } else { name };
    alphabet.vocabulary().token(name.as_bytes()).unwrap_or_else(|| panic!("no token {name:?}"))
}

/// Log-probabilities with a frame for each field of `script`, and a blank frame after it. A field is a token,
/// or two as in `a/o`, of which the first is a little likelier. `_` is the blank.
pub fn say(alphabet: &Alphabet, script: &str) -> Vec<f32> {
    let mut values = Vec::new();
    for field in script.split_whitespace().flat_map(|field| [field, "_"]) {
        let mut frame = vec![-30.0; alphabet.len()];
        let shares: &[f32] = if field.contains('/') { &[0.55, 0.45] } else { &[1.0] };
        field.split('/').zip(shares).for_each(|(name, share)| frame[token(alphabet, name) as usize] = share.ln());
        values.extend(frame);
    }
    values
}

/// As [`say`], letter by letter; `[ao]` stands for `a/o`.
pub fn spell(alphabet: &Alphabet, text: &str) -> Vec<f32> {
    let field = |(index, part): (usize, &str)| match index % 2 {
        0 => spaced_out(part),
        _ => spaced_out(part).trim_end().replace(' ', "/") + " ",
    };
    say(alphabet, &text.split(['[', ']']).enumerate().map(field).collect::<String>())
}

/// Logits that favour `text`, held for random lengths and blurred until many tokens compete.
pub fn mumble(alphabet: &Alphabet, text: &str, random: &mut fastrand::Rng) -> Vec<f32> {
    let mut values = Vec::new();
    for frame in spell(alphabet, text).chunks(alphabet.len()) {
        for _ in 0..random.usize(1..4) {
            let noise = if random.u8(..4) == 0 { 14.0 } else { 3.0 };
            values.extend(frame.iter().map(|&score| score.max(-13.0) + noise * random.f32().powi(4)));
        }
    }
    values
}

pub fn decode(decoder: &Decoder, values: &[f32]) -> Vec<Hypothesis> {
    decoder.decode(values, decoder.alphabet().len()).unwrap()
}

pub fn hear(decoder: &Decoder, text: &str) -> String {
    decode(decoder, &spell(decoder.alphabet(), text)).swap_remove(0).text
}

/// The score of a whole sentence, one token at a time.
pub fn total(model: &Arc<dyn Model>, tokens: &[Token]) -> f32 {
    let mut scorer = Arc::clone(model).scorer(&ScorerOptions::default()).unwrap();
    let (mut state, mut score, mut total) = ([scorer.start(&Context::default()).unwrap()], [0.0], 0.0);
    for &token in tokens {
        scorer.step(&state.clone(), &[token], &mut score, &mut state).unwrap();
        total += score[0];
    }
    scorer.finish(&state, &mut score).unwrap();
    total + score[0]
}

/// The score of `text`, in the model's own tokens.
pub fn score_text(model: &Arc<dyn Model>, text: &str) -> f32 {
    total(model, &encoded(&*model.info().tokenizer, text))
}
