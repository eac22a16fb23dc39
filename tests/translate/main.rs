//! Seq2seq search, fusion and translation.

#[path = "../common/mod.rs"]
mod common;
mod fusion;
mod search;
mod toy;
