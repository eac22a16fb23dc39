//! N-gram models: estimation, ARPA files, the layouts, KenLM binaries, opening, scoring and their commands.

#[path = "../common/mod.rs"]
mod common;

mod arpa_files;
mod budget;
#[cfg(feature = "cli")]
mod commands;
mod compact;
mod estimation;
mod kenlm_files;
mod layout;
mod mixing;
mod opening;
mod pruning;
mod scoring;
#[cfg(feature = "cli")]
mod toolkit;
mod twin;
mod vocabulary;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use lugha::Result;
use lugha::base::{Input, Monitor};
use lugha::engine::score::{TextScorer, Totals};
use lugha::lm::{Model, ScorerOptions};
use lugha::ngram::{ArpaOptions, EstimateOptions, NgramModel, estimate, read_arpa};
use lugha::text::Lines;

use crate::common::lines;

const THREE_SENTENCES: &str = "the cat sat\nthe cat ran\na dog sat\n";

fn case(name: &str) -> PathBuf {
    common::checkout("tests/ngram/arpa").join(name)
}

fn corpus() -> String {
    std::fs::read_to_string(common::checkout("tests/ngram/lmplz/corpus.txt")).unwrap()
}

fn options(order: usize, prune: &[u64]) -> EstimateOptions {
    EstimateOptions { order, prune: prune.into(), ..EstimateOptions::default() }
}

fn try_estimate(text: impl AsRef<[u8]>, options: &EstimateOptions) -> Result<NgramModel> {
    estimate([Ok(lines(text))], options, &Monitor::default())
}

fn estimated(text: &str, order: usize) -> NgramModel {
    try_estimate(text, &options(order, &[])).unwrap()
}

fn from_arpa(text: impl AsRef<[u8]>) -> Result<NgramModel> {
    read_arpa(lines(text), &ArpaOptions::default(), &Monitor::default())
}

fn shared(model: NgramModel) -> Arc<dyn Model> {
    Arc::new(model)
}

/// The bytes that saving `model` under `name` gives.
fn saved(model: &NgramModel, name: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    model.save(&folder.path().join(name), &Monitor::default()).unwrap();
    std::fs::read(folder.path().join(name)).unwrap()
}

fn arpa_text(model: &NgramModel) -> String {
    String::from_utf8(saved(model, "model.arpa")).unwrap()
}

/// Whether two models have the same words, n-grams and values, to the bit.
fn same_contents(a: &NgramModel, b: &NgramModel) -> bool {
    let sections =
        |model: &NgramModel| model.container().sections().map(|(_, bytes)| bytes.to_vec()).collect::<Vec<_>>();
    a.counts() == b.counts() && sections(a) == sections(b)
}

/// A monitor, and what it has been told.
fn listener() -> (Monitor, Arc<Mutex<String>>) {
    let log = Arc::new(Mutex::new(String::new()));
    let sink = Arc::clone(&log);
    (Monitor::default().with_log(move |_, message| *sink.lock().unwrap() += &format!("{message}\n")), log)
}

fn totals(model: &Arc<dyn Model>, mut text: Lines, threads: usize) -> Totals {
    let mut scorer = TextScorer::new(model, &ScorerOptions { threads }).unwrap();
    let mut totals = Totals::default();
    while let Some(scored) = scorer.next_lines(&mut text, &Monitor::default()).unwrap() {
        scored.iter().for_each(|line| totals += line.totals);
    }
    totals
}

fn open(path: &Path) -> Result<Arc<dyn Model>> {
    lugha::engine::open(path, &Default::default())
}

#[track_caller]
fn assert_error<T>(outcome: Result<T>, parts: &[&str]) {
    let message = outcome.err().unwrap_or_else(|| panic!("no error about {parts:?}")).to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}
