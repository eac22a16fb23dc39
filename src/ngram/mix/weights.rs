//! Fits the weights of a mixture to held-out text.

use super::check_units;
use crate::base::{Error, Monitor, Result};
use crate::lm::{Lookup, mixture_weights};
use crate::ngram::{END, MARKERS, NgramModel, UNKNOWN, model_kind};
use crate::text::{Lines, Token, is_blank, nfc, without_markers, words};

/// The weights whose mixture of `models` makes the text of `dev` likeliest, by expectation maximisation.
/// Words that no model knows are left out.
pub fn fit_mix_weights(models: &[&NgramModel], mut dev: Lines, monitor: &Monitor) -> Result<Vec<f64>> {
    check_units(models)?;
    let (name, mut probabilities, mut knows_a_word) = (dev.name().to_owned(), Vec::new(), false);
    let mut sentences = vec![Vec::new(); models.len()];
    while let Some(block) = dev.next_block(1 << 18)? {
        if let Some(kind) = model_kind(&block).filter(|_| probabilities.is_empty()) {
            return Err(Error::bad_input(format!("this is {kind}, not text to fit weights on")).at(name));
        }
        for line in block.text_lines(&name) {
            let (number, line) = line?;
            if !is_blank(line.as_bytes()) {
                encode(models, line, &mut sentences).map_err(|error| error.at(format_args!("{name}:{number}")))?;
                add_events(models, &sentences, &mut probabilities);
                knows_a_word |= sentences.iter().flatten().any(|&token| token > END);
            }
        }
        monitor.progress("scoring", (probabilities.len() / models.len()) as u64, None)?;
    }
    if !knows_a_word {
        return Err(
            Error::bad_input("there is no word that any of the models knows, so no weights can be fitted").at(name)
        );
    }
    Ok(mixture_weights(&probabilities, models.len()))
}

/// Gives each model's tokens for the same words of `line`, and then the end.
fn encode(models: &[&NgramModel], line: &str, sentences: &mut [Vec<Token>]) -> Result<()> {
    let mut pieces = String::new();
    let line = match models[0].segmenter() {
        Some(segmenter) => segmenter.split(&nfc(without_markers(line)), &mut pieces).map(|()| &pieces[..])?,
        None => line,
    };
    let is_marker = |word: &[u8]| MARKERS[1..].iter().any(|marker| word.eq_ignore_ascii_case(marker.as_bytes()));
    for (model, tokens) in models.iter().zip(sentences) {
        tokens.clear();
        tokens.extend(words(line.as_bytes()).filter(|word| !is_marker(word)).map(|word| model.token(word)));
        tokens.push(if model.lacks_end() { UNKNOWN } else { END });
    }
    Ok(())
}

/// Appends each model's probability for each token that some model knows.
fn add_events(models: &[&NgramModel], sentences: &[Vec<Token>], probabilities: &mut Vec<f64>) {
    let mut states: Vec<_> = models.iter().map(|model| model.start(true)).collect();
    for place in 0..sentences[0].len() {
        let is_known = sentences.iter().any(|tokens| tokens[place] != UNKNOWN);
        for ((model, state), tokens) in models.iter().zip(&mut states).zip(sentences) {
            let score;
            (score, *state) = model.step(state, tokens[place]);
            probabilities.extend(is_known.then(|| if tokens[place] == UNKNOWN { 0.0 } else { f64::from(score).exp() }));
        }
    }
}
