//! Searches that take any scorer.

pub mod ctc;
pub mod lattice;
pub mod seq2seq;
