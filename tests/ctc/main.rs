//! CTC search, the bridges that bring language models to it, and `lugha decode`.

#[path = "../common/mod.rs"]
mod common;

mod bridges;
#[cfg(feature = "cli")]
mod cli;
mod exhaustive;
mod faults;
mod lexicon;
#[cfg(feature = "neural")]
mod networks;
mod seams;
mod speech;
mod streaming;
mod support;
