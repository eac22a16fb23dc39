//! Audio, recognition with CTC models, and `lugha transcribe`.
#![cfg(feature = "audio")]

#[path = "../common/mod.rs"]
mod common;
mod files;
mod signal;
mod support;
