//! Scores for words and phrases, over any tokens that spell text: hot words, and topics' factors for subwords.
//!
//! A sentence scores the sum of the values of the phrases in it, as whole words in any letter case.
//! While a phrase is being written it may be given credit in advance, which is taken back if it fails.

mod automaton;
mod hot_words;
mod model;
mod pieces;

pub use hot_words::HotWords;

#[doc(hidden)]
pub use self::{
    automaton::Phrases,
    model::{Credit, PhraseModel},
    pieces::Pieces,
};

use super::bridge::{fold, is_mark};
use crate::text::is_unspaced;

/// The symbol between words. All others are bytes of folded letters.
const GAP: u8 = b' ';

/// Appends the symbols of `text`. Punctuation parts words, but for the apostrophe. In a script without
/// spaces, every character counts as a word.
fn read(text: &str, out: &mut Vec<u8>) {
    for c in text.chars() {
        match c {
            '\'' | '’' => out.push(b'\''),
            _ if is_mark(c) => out.push(GAP),
            _ => fold(c, |part| {
                let margin = is_unspaced(part).then_some(GAP);
                out.extend(margin.into_iter().chain(part.encode_utf8(&mut [0; 4]).bytes()).chain(margin));
            }),
        }
    }
}

/// The words of `text`, as symbols with one gap between them.
fn key(text: &str) -> Vec<u8> {
    let mut symbols = Vec::with_capacity(text.len());
    read(text, &mut symbols);
    let words = symbols.split(|&symbol| symbol == GAP);
    let unquoted = words.filter_map(|word| Some(&word[word.iter().position(|&symbol| symbol != b'\'')?..]));
    unquoted.collect::<Vec<_>>().join(&GAP)
}
