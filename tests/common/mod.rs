//! Helpers that several test programs share. Each program uses only some of them.
#![allow(dead_code)]

#[cfg(feature = "cli")]
pub mod command;
pub mod laws;

use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lugha::base::{Input, Monitor};
use lugha::lm::Model;
use lugha::text::{Lines, Token, Tokenizer};

/// A path under `LUGHA_TEST_DATA`. Mark its test `#[cfg_attr(not(test_data), ignore = "needs LUGHA_TEST_DATA")]`.
pub fn data(path: &str) -> PathBuf {
    Path::new(&std::env::var_os("LUGHA_TEST_DATA").expect("LUGHA_TEST_DATA is set")).join(path)
}

/// A path in the checkout, which is the working folder of tests, also of prebuilt ones on another machine.
pub fn checkout(path: &str) -> PathBuf {
    std::path::absolute(path).expect("there is a working folder")
}

/// `text`, as if from a file called `name`.
pub fn named_lines(name: &str, text: impl AsRef<[u8]>) -> Lines {
    Lines::new(Input::new(name, Cursor::new(text.as_ref().to_vec())).unwrap())
}

pub fn lines(text: impl AsRef<[u8]>) -> Lines {
    named_lines("text", text)
}

/// The n-gram that the default options make of `text`.
pub fn estimated_lm(text: &str) -> Arc<dyn Model> {
    Arc::new(lugha::ngram::estimate([Ok(lines(text))], &Default::default(), &Monitor::default()).unwrap())
}

pub fn encoded(tokenizer: &dyn Tokenizer, text: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    tokenizer.encode(text, &mut tokens).unwrap();
    tokens
}

#[track_caller]
pub fn assert_close(actual: f32, expected: f32, tolerance: f32, what: &str) {
    assert!(actual == expected || (actual - expected).abs() <= tolerance, "{what}: got {actual}, expected {expected}");
}

/// The noise within ±1 that the tiny speech models' references were made from.
pub fn signal(len: usize, seed: usize) -> Vec<f32> {
    (1000 * seed as u64..).take(len).map(|i| ((i * 7919 + i * i % 1009) % 2003) as f32 / 1001.0 - 1.0).collect()
}

/// A 16-bit WAV file.
pub fn wave(samples: &[f32], rate: u32, channels: u16) -> Vec<u8> {
    let data: Vec<u8> = samples.iter().flat_map(|sample| ((sample * 32768.0).round() as i16).to_le_bytes()).collect();
    let (size, block) = (data.len() as u32, 2 * channels);
    let format = [
        &[1, 0],
        &channels.to_le_bytes()[..],
        &rate.to_le_bytes(),
        &rate.wrapping_mul(block.into()).to_le_bytes(),
        &block.to_le_bytes(),
        &[16, 0],
    ];
    [
        b"RIFF",
        &(size + 36).to_le_bytes()[..],
        b"WAVEfmt \x10\0\0\0",
        &format.concat(),
        b"data",
        &size.to_le_bytes(),
        &data,
    ]
    .concat()
}
