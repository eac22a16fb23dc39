//! Audio, recognition with CTC models, subtitles, and `lugha transcribe`.
#![cfg(feature = "audio")]

#[cfg(all(feature = "cli", feature = "neural"))]
mod command;
#[path = "../common/mod.rs"]
mod common;
#[cfg(feature = "neural")]
mod ctc;
mod files;
mod signal;
#[cfg(feature = "neural")]
mod subtitles;
mod support;
