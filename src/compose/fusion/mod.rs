//! Fusion: puts any language model on a search's tokens, and adds up the scores of several models.

mod log_linear;

pub use log_linear::log_linear;
