//! Tokenisers, n-grams over their pieces, and the sweep.

#[path = "../common/mod.rs"]
mod common;

#[cfg(all(feature = "cli", feature = "subwords"))]
mod commands;
mod models;
#[cfg(feature = "subwords")]
mod pieces;

use std::io::Cursor;

use lugha::base::{Input, Monitor};
#[cfg(feature = "subwords")]
use lugha::text::subwords::{Method, WordCounts};
use lugha::text::{Lines, Segmenter};

/// What `data/make.py` trains the peers on.
fn licence() -> String {
    std::fs::read_to_string(common::checkout("LICENSE-APACHE")).unwrap()
}

fn lines(text: &str) -> lugha::Result<Lines> {
    Input::new("text", Cursor::new(text.to_owned())).map(Lines::new)
}

fn expected() -> serde_json::Value {
    serde_json::from_slice(&std::fs::read(common::checkout("tests/tokenizers/data/expected.json")).unwrap()).unwrap()
}

fn peer_codes(name: &str) -> String {
    expected()[name]["file"].as_str().unwrap().into()
}

#[cfg(feature = "subwords")]
const METHODS: [Method; 5] =
    [Method::ByteBpe, Method::SubwordNmt, Method::SentencePieceBpe, Method::Unigram, Method::Characters];

#[cfg(feature = "subwords")]
fn trained(text: &str, method: Method, size: usize) -> Vec<u8> {
    WordCounts::read([lines(text)], &Monitor::default()).unwrap().train(method, size, &Monitor::default()).unwrap()
}

/// One of each kind that the build has, fitted to `text`.
fn segmenters(#[cfg_attr(not(feature = "subwords"), expect(unused))] text: &str) -> Vec<Segmenter> {
    let all = [Segmenter::characters(), Segmenter::parse(peer_codes("codes").into()).unwrap()].into_iter();
    #[cfg(feature = "subwords")]
    let all = all.chain(METHODS.map(|method| Segmenter::parse(trained(text, method, 300)).unwrap()));
    all.collect()
}

/// Words with single spaces between them, of pieces that are hard on a tokeniser.
fn awkward_line(random: &mut fastrand::Rng) -> String {
    let parts =
        ["the", "Licen", "s", "š", "世", "🙂", "@", "@@", "<s>", "</s>", "<UNK>", "<0x41>", "</w>", "Ġ", ".", "x\ty"];
    let word = |random: &mut fastrand::Rng| (0..random.usize(1..4)).map(|_| random.choice(parts).unwrap()).collect();
    (0..random.usize(1..5)).map(|_| word(random)).collect::<Vec<String>>().join(" ")
}
