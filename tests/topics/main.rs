//! Topic models: training, inference, their files and their commands.

#[path = "../common/mod.rs"]
mod common;

#[cfg(feature = "cli")]
mod commands;
mod inference;
mod training;

use lugha::base::Monitor;
use lugha::topics::{Corpus, TopicModel, TrainOptions, train};

use crate::common::named_lines;

/// The planted topics, and the words of each.
const PLANTED: usize = 6;
const OWN_WORDS: usize = 25;

/// Documents that each mix two planted topics. Word `t2w7` belongs to topic 2, and low numbers are commoner.
fn planted(documents: usize, length: usize, seed: u64) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut document = || {
        let topics = [random.usize(..PLANTED), random.usize(..PLANTED)];
        let word = |_| {
            let number = random.usize(..OWN_WORDS).min(random.usize(..OWN_WORDS));
            format!("t{}w{number}", topics[usize::from(random.u8(..4) == 0)])
        };
        (0..length).map(word).collect::<Vec<_>>().join(" ")
    };
    (0..documents).map(|_| document()).collect()
}

fn corpus(documents: &[impl AsRef<str>]) -> Corpus {
    let mut corpus = Corpus::default();
    documents.iter().for_each(|document| corpus.add(document.as_ref()).unwrap());
    corpus
}

fn options(topics: usize, iterations: usize) -> TrainOptions {
    TrainOptions { topics, iterations, ..TrainOptions::default() }
}

fn trained(documents: &[impl AsRef<str>], options: &TrainOptions) -> TopicModel {
    train(corpus(documents), None, options, &Monitor::default()).unwrap()
}

fn saved(model: &TopicModel) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    model.save(&folder.path().join("model"), &Monitor::default()).unwrap();
    std::fs::read(folder.path().join("model")).unwrap()
}

/// p(word | k), as `[words][topics]`.
fn table(model: &TopicModel) -> Vec<Vec<f32>> {
    let row = |token| {
        let mut row = vec![0.0; model.topics()];
        model.probabilities(token, &mut row);
        row
    };
    (0..model.vocabulary().len() as u32).map(row).collect()
}

fn words(model: &TopicModel) -> Vec<&str> {
    model.vocabulary().iter().map(|word| str::from_utf8(word).unwrap()).collect()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
