//! The readers of a CTC model's output and of its tokens.

mod alphabet;
#[path = "../common/mod.rs"]
mod common;
mod emissions;
