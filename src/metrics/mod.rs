//! Measures of recognition and translation quality.
//!
//! Each measure is a set of counts for one sentence. Add those of a corpus, then ask for the score.

mod bleu;
mod chrf;
mod edits;
mod normalise;
mod overlap;
mod rouge;
mod transcripts;

pub use bleu::Bleu;
pub use chrf::Chrf;
pub use edits::{Errors, character_errors, word_errors};
pub use normalise::normalise;
pub use overlap::Overlap;
pub use rouge::{Agreement, Rouge};
pub use transcripts::{Layout, Pair, Transcripts, read_pairs};
