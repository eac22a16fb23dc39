//! Searches that take any scorer.

pub mod ctc;
pub(crate) mod lattice;
pub mod seq2seq;
