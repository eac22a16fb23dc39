//! The ways in which tokens' names mark the bounds of words.

use std::str::FromStr;

use crate::base::{Error, Result};
use crate::text::segmenter::fallback_byte;

const SENTENCE_PIECE_SPACE: char = '\u{2581}';

/// How the names of tokens mark the bounds of words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    /// Tokens spell their names, and one of them separates words: `t h e | e n d`.
    Characters,
    /// `▁` opens a word: `▁the ▁en d`.
    SentencePiece,
    /// Each character stands for a byte, as in GPT-2, so `Ġ` opens a word: `Ġthe Ġen d`.
    ByteLevel,
    /// `##` continues a word: `the en ##d`.
    WordPiece,
    /// `@@` says that the word goes on: `the en@@ d`.
    SubwordNmt,
    /// `</w>` closes a word: `the</w> en d</w>`.
    EndOfWord,
}

impl FromStr for Convention {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "characters" => Ok(Self::Characters),
            "sentencepiece" => Ok(Self::SentencePiece),
            "bytelevel" => Ok(Self::ByteLevel),
            "wordpiece" => Ok(Self::WordPiece),
            "subwordnmt" => Ok(Self::SubwordNmt),
            "endofword" => Ok(Self::EndOfWord),
            _ => Err(Error::invalid(format!(
                "{text:?} is not a convention for tokens; \
                 use characters, sentencepiece, byte-level, wordpiece, subword-nmt or end-of-word"
            ))),
        }
    }
}

impl Convention {
    /// The convention whose mark the most names bear. A mark counts only beside a letter or digit:
    /// alone, `Ġ` is a Maltese letter and `▁` is a separator.
    pub(super) fn of(names: &[String]) -> Self {
        type Unmark = fn(&str) -> Option<&str>;
        let marks: [(Self, Unmark); 5] = [
            (Self::SentencePiece, |name| name.strip_prefix(SENTENCE_PIECE_SPACE)),
            (Self::ByteLevel, |name| name.strip_prefix('Ġ')),
            (Self::WordPiece, |name| name.strip_prefix("##")),
            (Self::SubwordNmt, |name| name.strip_suffix("@@")),
            (Self::EndOfWord, |name| name.strip_suffix("</w>")),
        ];
        let marked = |unmark: Unmark| {
            names.iter().filter_map(|name| unmark(name)).filter(|rest| rest.contains(char::is_alphanumeric)).count()
        };
        let counts = marks.into_iter().map(|(convention, unmark)| (convention, marked(unmark)));
        counts.filter(|&(_, count)| count > 0).max_by_key(|&(_, count)| count).map_or(Self::Characters, |best| best.0)
    }

    /// The bytes that the token called `name` adds to running text.
    pub(super) fn spell(self, name: &str) -> Vec<u8> {
        if let Some(byte) = fallback_byte(name) {
            return vec![byte];
        }
        if is_control(name) && !(self == Self::EndOfWord && name.ends_with("</w>")) {
            return Vec::new();
        }
        match self {
            Self::Characters => name.into(),
            Self::SentencePiece => name.replace(SENTENCE_PIECE_SPACE, " ").into(),
            Self::ByteLevel => name.chars().map(byte_of).collect::<Option<_>>().unwrap_or_else(|| name.into()),
            Self::WordPiece => name.strip_prefix("##").map_or_else(|| format!(" {name}").into(), Vec::from),
            Self::SubwordNmt => name.strip_suffix("@@").map_or_else(|| format!("{name} ").into(), Vec::from),
            Self::EndOfWord => name.replace("</w>", " ").into(),
        }
    }

    /// `words` as the tokens of this convention spell them. `has_space`: some token spells a lone space.
    pub(super) fn running_text<'a>(self, words: impl Iterator<Item = &'a [u8]>, has_space: bool) -> Vec<u8> {
        let (before, between, after): (&[u8], &[u8], &[u8]) = match self {
            Self::Characters if !has_space => (b"", b"", b""),
            Self::Characters | Self::ByteLevel => (b"", b" ", b""),
            Self::SentencePiece | Self::WordPiece => (b" ", b"", b""),
            Self::SubwordNmt | Self::EndOfWord => (b"", b"", b" "),
        };
        words.map(|word| [before, word, after].concat()).collect::<Vec<_>>().join(between)
    }
}

/// Whether `name` is a word in brackets, such as `</s>`, `<sos/eos>` or `[CLS]`.
fn is_control(name: &str) -> bool {
    let inside = |open, close| name.strip_prefix(open)?.strip_suffix(close);
    inside('<', '>').or_else(|| inside('[', ']')).is_some_and(|inside: &str| inside.contains(char::is_alphabetic))
}

/// The byte that GPT-2 writes as `character`: printable Latin-1 stands for itself, and the other
/// bytes take the code points from U+0100 in order.
fn byte_of(character: char) -> Option<u8> {
    match u32::from(character) {
        code @ (0x21..=0x7E | 0xA1..=0xAC | 0xAE..=0xFF) => Some(code as u8),
        code @ 0x100..=0x120 => Some((code - 0x100) as u8),
        code @ 0x121..=0x142 => Some((code - 0x121 + 0x7F) as u8),
        0x143 => Some(0xAD),
        _ => None,
    }
}
