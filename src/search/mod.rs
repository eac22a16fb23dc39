//! Searches that take any scorer.

pub mod ctc;
pub mod seq2seq;
