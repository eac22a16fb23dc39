//! The readers of a CTC model's output and of its tokens, and of the files of released formats.

mod alphabet;
#[path = "../common/mod.rs"]
mod common;
mod emissions;
#[cfg(all(feature = "cli", feature = "neural"))]
mod frozen;
