//! CTC prefix beam search over any [`Scorer`](crate::lm::Scorer).
//!
//! A plan holds what is fixed and shared; a [`Search`] takes frames as they come. The result
//! depends only on the frames, never on how they are cut into chunks or when results are asked for.

mod beam;
mod frame;
mod lexicon;
mod plan;
mod prune;
mod stream;
mod trace;

pub use lexicon::Lexicon;
pub use stream::{Hypothesis, Partial, Search};
pub use trace::Word;

#[doc(hidden)]
pub use plan::{Guide, Options, Plan};

/// In place of a token, a word or an index: there is none.
const NONE: u32 = u32::MAX;
