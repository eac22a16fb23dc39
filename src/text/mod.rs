//! Text and its units: reading lines, splitting words, vocabularies and tokenisers.

pub mod alphabet;
mod lines;
mod segmenter;
#[cfg(feature = "subwords")]
pub mod subwords;
mod tokenizer;
mod vocabulary;
mod words;

pub use lines::{Block, Lines, read_to_string};
pub use segmenter::Segmenter;
pub use tokenizer::{Tokenizer, Units};
pub use vocabulary::{Token, Vocabulary};
pub use words::{WordTokenizer, is_blank, nfc, without_markers, words};
