//! Text and its units: reading lines and tables, splitting words and sentences, vocabularies and tokenisers.

pub mod alphabet;
mod case;
mod lines;
pub mod near;
mod script;
mod segmenter;
pub mod sentences;
mod shapes;
#[cfg(feature = "subwords")]
pub mod subwords;
mod table;
mod terms;
mod tokenizer;
mod vocabulary;
mod words;

pub use case::{Case, is_marker};
pub use lines::{Block, Lines, read_to_string};
pub use script::{escaped, is_letter, is_unspaced, without_accents};
pub use segmenter::Segmenter;
pub use shapes::{Edges, Shapes};
pub use table::{Table, is_table_name};
pub use terms::terms;
pub use tokenizer::{Tokenizer, Units};
pub use vocabulary::{Token, Vocabulary};
pub use words::{WordTokenizer, fields, is_blank, nfc, without_markers, words};
