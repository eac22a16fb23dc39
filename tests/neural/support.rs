//! The tiny models, and ways to score with them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use lugha::base::Precision;
use lugha::engine::{OpenOptions, network};
use lugha::lm::{Context, Model, ScorerOptions, StateId};
use lugha::text::Token;
use serde::Deserialize;

use crate::common::{checkout, encoded};

pub const FIXTURES: [&str; 10] =
    ["ffnn", "ffnn-untied", "gpt2", "llama", "t5", "mt5", "marian", "marian-separate", "m2m100", "nllb"];

/// What `fixtures/references.py` recorded of one model.
#[derive(Deserialize)]
pub struct Expected {
    pub name: Option<String>,
    pub languages: [Option<String>; 2],
    pub cases: Vec<Case>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Case {
    pub source: String,
    pub text: String,
    pub source_tokens: Vec<Token>,
    pub prompt: Vec<Token>,
    pub tokens: Vec<Token>,
    /// Of each token, and of the end.
    pub scores: Vec<f32>,
    pub search_prompt: Vec<Token>,
    pub search_tokens: Vec<Token>,
    pub search_score: Option<f32>,
}

impl Case {
    pub fn context(&self) -> Context<'_> {
        Context { prompt: &self.prompt, source: &self.source_tokens, ..Context::default() }
    }
}

pub fn fixture(name: &str) -> PathBuf {
    checkout("tests/neural/fixtures").join(name)
}

pub fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> T {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

pub fn expected(name: &str) -> Expected {
    read_json(&fixture(name).join("expected.json"))
}

pub fn try_open(path: &Path, precision: Option<Precision>) -> lugha::Result<Arc<dyn Model>> {
    network::open(path, &OpenOptions { precision, ..OpenOptions::default() })
}

pub fn try_open_speech(path: &Path, language: Option<&str>, precision: Precision) -> lugha::Result<network::Speech> {
    network::open_speech(path, language, &OpenOptions { precision: Some(precision), ..OpenOptions::default() })
}

pub fn open_f32(path: &Path) -> Arc<dyn Model> {
    try_open(path, Some(Precision::F32)).unwrap()
}

/// The score of each of a case's tokens and of its end, from one call.
pub fn try_scores(model: &Arc<dyn Model>, case: &Case) -> lugha::Result<Vec<f32>> {
    let mut scorer = Arc::clone(model).scorer(&ScorerOptions::default())?;
    let mut states = vec![scorer.start(&case.context())?];
    for &token in &case.tokens {
        let mut next = [StateId::default()];
        scorer.advance(&states[states.len() - 1..], &[token], &mut next)?;
        states.extend(next);
    }
    let mut scores = vec![0.0; states.len()];
    scorer.score(&states, &[&case.tokens[..], &[model.info().end]].concat(), &mut scores)?;
    Ok(scores)
}

pub fn scores(model: &Arc<dyn Model>, case: &Case) -> Vec<f32> {
    try_scores(model, case).unwrap()
}

pub fn largest_difference(actual: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(actual.len(), expected.len());
    assert!(actual.iter().all(|score| score.is_finite()));
    actual.iter().zip(expected).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
}

/// A copy of a tiny model, to be changed.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn of(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for file in model_files(name) {
            std::fs::copy(fixture(name).join(&file), folder.path().join(&file)).unwrap();
        }
        Self(folder)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn edit(&self, file: &str, edit: impl FnOnce(&mut Vec<u8>)) -> &Self {
        let path = self.path().join(file);
        let mut bytes = std::fs::read(&path).unwrap_or_default();
        edit(&mut bytes);
        std::fs::write(path, bytes).unwrap();
        self
    }

    /// Sets keys of a JSON file, which need not exist.
    pub fn set(&self, file: &str, changes: serde_json::Value) -> &Self {
        self.edit(file, |bytes| {
            let mut values: serde_json::Map<_, _> = serde_json::from_slice(bytes).unwrap_or_default();
            values.extend(changes.as_object().unwrap().clone());
            *bytes = serde_json::to_vec(&values).unwrap();
        })
    }

    /// Replaces the first occurrence of `old`.
    pub fn replace(&self, file: &str, old: &[u8], new: &[u8]) -> &Self {
        self.edit(file, |bytes| {
            let at = memchr::memmem::find(bytes, old).unwrap();
            bytes.splice(at..at + old.len(), new.iter().copied());
        })
    }

    pub fn remove(&self, file: &str) -> &Self {
        std::fs::remove_file(self.path().join(file)).unwrap();
        self
    }
}

pub fn model_files(name: &str) -> Vec<String> {
    let files = std::fs::read_dir(fixture(name)).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    let mut files: Vec<String> = files.filter(|file| file != "expected.json").collect();
    files.sort();
    files
}

pub fn encode(model: &Arc<dyn Model>, text: &str) -> Vec<Token> {
    encoded(&*model.info().tokenizer, text)
}

#[track_caller]
pub fn assert_fails<T>(result: lugha::Result<T>, kind: lugha::ErrorKind, words: &[&str]) {
    let Err(error) = result else { panic!("expected an error that says {words:?}") };
    assert!(error.kind() == kind && words.iter().all(|word| error.to_string().contains(word)), "{error:?}");
}
