//! Text and its units: reading lines, splitting words, vocabularies and tokenisers.

pub mod alphabet;
mod case;
mod lines;
#[doc(hidden)]
pub mod near;
mod script;
mod segmenter;
#[doc(hidden)]
pub mod sentences;
mod shapes;
#[cfg(feature = "subwords")]
pub mod subwords;
mod table;
mod terms;
mod tokenizer;
mod vocabulary;
mod words;

pub use case::Case;
pub use lines::Lines;
pub use segmenter::Segmenter;
pub use tokenizer::{Tokenizer, Units};
pub use vocabulary::{Token, Vocabulary};
pub use words::{WordTokenizer, words};

#[doc(hidden)]
pub use self::{
    case::is_marker,
    lines::{Block, read_to_string},
    script::escaped,
    shapes::{Edges, Shapes},
    table::{Table, is_table_name},
    terms::terms,
    words::{fields, is_blank, nfc, without_markers},
};

pub(crate) use lines::read_within;
#[cfg(feature = "corpus")]
pub(crate) use script::without_accents;
pub(crate) use script::{is_letter, is_unspaced};
