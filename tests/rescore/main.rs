//! Rescoring: the search against trying every path, each file format, and the commands.

#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code)]
#[path = "../ctc/support.rs"]
mod ctc;

#[cfg(feature = "cli")]
mod commands;
mod formats;
mod search;

use std::io::Cursor;
use std::sync::Arc;

use lugha::base::{Input, Monitor};
use lugha::engine::rescore::{Files, Rescored, Rescorer, Settings, Source};
use lugha::lm::Model;

fn files(bytes: impl Into<Vec<u8>>) -> lugha::Result<Files> {
    let sources = vec![Source::Stream(Input::new("first", Cursor::new(bytes.into()))?)];
    Ok(Files { sources, ..Files::default() })
}

fn rescore(
    bytes: impl Into<Vec<u8>>,
    lm: Option<&Arc<dyn Model>>,
    settings: Settings,
    n_best: usize,
) -> lugha::Result<Vec<Rescored>> {
    Rescorer::new(lm.cloned(), None, settings, 1)?.rescore_files(files(bytes)?, n_best, None, &Monitor::default())
}

#[track_caller]
fn assert_ranked(found: &Rescored, expected: &[(impl AsRef<str>, f64)]) {
    assert_eq!(found.hypotheses.len(), expected.len(), "{found:?}");
    for (found, (text, score)) in found.hypotheses.iter().zip(expected) {
        assert!(
            found.text == text.as_ref() && (found.score - score).abs() < 2e-3,
            "{found:?}, not {:?} at {score}",
            text.as_ref()
        );
    }
}
