//! What a first pass found for one utterance, whatever file it came in.

use foldhash::HashMap;

use super::formats::{kaldi, moses, slf};
use crate::base::{Error, Result};
use crate::search::lattice::{Lattice, Path, Scores};
use crate::text::fields;

/// The weights of the first pass.
#[derive(Clone, Copy, Debug)]
pub(super) struct Defaults {
    pub lm_weight: f64,
    pub word_bonus: f64,
    /// Whether the file has language scores.
    pub has_lm: bool,
}

impl Defaults {
    /// Those of recognisers with hidden Markov models.
    pub const SPEECH: Self = Self { lm_weight: 10.0, word_bonus: 0.0, has_lm: true };
}

/// The distinct words of an utterance.
#[derive(Default)]
pub(super) struct Words {
    pub names: Vec<String>,
    places: HashMap<String, u32>,
}

impl Words {
    /// `None` for what stands for no word in every format.
    pub fn place(&mut self, name: &str) -> Option<u32> {
        if ["<eps>", "<s>", "</s>"].iter().any(|marker| marker.eq_ignore_ascii_case(name)) {
            return None;
        }
        self.places.get(name).copied().or_else(|| {
            let place = self.names.len() as u32;
            self.names.push(name.into());
            self.places.insert(name.into(), place);
            Some(place)
        })
    }

    pub fn path<'a>(&mut self, names: impl Iterator<Item = &'a str>, acoustic: f64, language: f64) -> Path {
        let words: Vec<_> = names.filter_map(|name| self.place(name)).collect();
        Path { scores: first_pass(acoustic, language, words.len()), words }
    }

    pub fn text(&self, path: &Path) -> String {
        path.words.iter().map(|&word| &*self.names[word as usize]).collect::<Vec<_>>().join(" ")
    }
}

/// The scores that a file gives.
pub(super) fn first_pass(acoustic: f64, language: f64, words: usize) -> Scores {
    Scores { acoustic, first_pass: language, old: language, words: words as u32, ..Scores::default() }
}

pub(super) enum Choices {
    List(Vec<Path>),
    Lattice(Lattice),
}

/// What else a file holds, so that it can be written again.
pub(super) enum Extras {
    None,
    Moses(Vec<moses::Extras>),
    Kaldi(kaldi::Extras),
    Slf(slf::Extras),
}

/// A lattice or an n-best list.
pub struct Utterance {
    pub(super) id: String,
    pub(super) words: Words,
    pub(super) choices: Choices,
    pub(super) extras: Extras,
    pub(super) defaults: Defaults,
}

impl Utterance {
    /// An n-best list of texts, each with its acoustic score and the first pass's language score, or zero.
    pub fn list(id: &str, hypotheses: &[(&str, f64, f64)]) -> Result<Self> {
        if let Some((text, ..)) = hypotheses.iter().find(|(_, acoustic, language)| !(acoustic + language).is_finite()) {
            return Err(Error::invalid(format!("a score of {text:?} is not finite")));
        }
        let mut words = Words::default();
        let paths = hypotheses.iter().map(|&(text, acoustic, language)| words.path(fields(text), acoustic, language));
        let choices = Choices::List(paths.collect());
        // Without language scores it is from an end-to-end model, whose scores are on a language model's scale.
        let defaults = match hypotheses.iter().any(|&(_, _, language)| language != 0.0) {
            true => Defaults::SPEECH,
            false => Defaults { lm_weight: 0.5, word_bonus: 0.0, has_lm: false },
        };
        Ok(Self { id: id.into(), words, choices, extras: Extras::None, defaults })
    }

    /// The same, in which the `silent` words say nothing.
    pub(super) fn without(mut self, silent: &[String]) -> Self {
        let silent: Vec<u32> = silent.iter().filter_map(|name| self.words.places.get(name).copied()).collect();
        match &mut self.choices {
            Choices::Lattice(lattice) => lattice.silence(&silent),
            Choices::List(paths) => {
                for path in paths {
                    path.words.retain(|word| !silent.contains(word));
                    path.scores.words = path.words.len() as u32;
                }
            }
        }
        self
    }

    pub(super) fn is_translation(&self) -> bool {
        matches!(self.extras, Extras::Moses(_))
    }
}
