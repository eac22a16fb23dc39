//! Seq2seq search, fusion and translation.

#[cfg(all(feature = "cli", feature = "neural"))]
mod command;
#[path = "../common/mod.rs"]
mod common;
#[cfg(feature = "neural")]
mod engine;
mod fusion;
#[cfg(feature = "neural")]
mod parity;
mod search;
mod toy;
