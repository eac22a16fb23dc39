//! Fusion: puts any language model on a search's tokens, and adds up the scores of several models.

mod adapt;
mod characters;
mod deferred;
mod log_linear;
mod pieces;

pub use adapt::adapt;
pub use log_linear::log_linear;
pub use pieces::PieceBridge;

#[doc(hidden)]
pub use characters::WholeCharacters;

pub(crate) use adapt::refit;
