//! Words: the one rule for splitting text, and the tokeniser of word-level models.

use std::borrow::Cow;
use std::sync::Arc;

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use super::{Edges, Shapes, Token, Tokenizer, Units, Vocabulary};
use crate::base::Result;

/// The words of a line. Only ASCII space and tab separate them: a no-break space is part of a word.
pub fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|&byte| byte == b' ' || byte == b'\t').filter(|word| !word.is_empty())
}

/// [`words`], of a line that is known to be text.
pub fn fields(line: &str) -> impl Iterator<Item = &str> {
    line.split([' ', '\t']).filter(|word| !word.is_empty())
}

/// Whether a line has no words.
pub fn is_blank(line: &[u8]) -> bool {
    line.iter().all(|&byte| byte == b' ' || byte == b'\t')
}

/// `line` without a `<s>` for its first word or a `</s>` for its last, which a subword tokeniser would spell out.
pub fn without_markers(line: &str) -> &str {
    const BLANKS: [char; 2] = [' ', '\t'];
    let start = line.trim_start_matches(BLANKS);
    let (first, rest) = start.split_once(BLANKS).unwrap_or((start, ""));
    let line = if first.eq_ignore_ascii_case("<s>") { rest.trim_start_matches(BLANKS) } else { line };
    let end = line.trim_end_matches(BLANKS);
    let (rest, last) = end.rsplit_once(BLANKS).unwrap_or(("", end));
    if last.eq_ignore_ascii_case("</s>") { rest.trim_end_matches(BLANKS) } else { line }
}

/// `text` in Unicode normal form C, borrowed if it already is.
pub fn nfc(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc_quick(text.chars()) == IsNormalized::Yes {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(text.nfc().collect())
    }
}

/// Splits text into words and looks each one up.
#[derive(Clone, Debug)]
pub struct WordTokenizer {
    vocabulary: Vocabulary,
    unknown: Token,
    composed: bool,
    shapes: Option<Arc<Shapes>>,
}

impl WordTokenizer {
    /// Words missing from `vocabulary` become `unknown`. If `composed`, they are first looked up again in NFC.
    pub fn new(vocabulary: Vocabulary, unknown: Token, composed: bool) -> Self {
        Self { vocabulary, unknown, composed, shapes: None }
    }

    /// The same, where a missing word becomes the token of its shape if one fits.
    #[must_use]
    pub(crate) fn with_shapes(self, shapes: Option<Shapes>) -> Self {
        Self { shapes: shapes.map(Arc::new), ..self }
    }

    /// The id of one word, or that of the unknown word.
    pub fn token(&self, word: &[u8]) -> Token {
        let composed = || self.vocabulary.token(nfc(std::str::from_utf8(word).ok()?).as_bytes());
        let shaped = || self.shapes.as_ref()?.token(Edges::of(str::from_utf8(word).ok()?));
        self.vocabulary.token(word).or_else(|| self.composed.then(composed)?).or_else(shaped).unwrap_or(self.unknown)
    }

    /// Whether `word` is `marker`, or its form in `capitals` where that is no word of the vocabulary.
    fn is_marker(&self, word: &[u8], marker: &[u8], capitals: &[u8]) -> bool {
        word == marker || (word == capitals && self.vocabulary.token(word).is_none())
    }
}

impl Tokenizer for WordTokenizer {
    fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    fn units(&self) -> Units {
        Units::Words
    }

    fn encode(&self, text: &str, out: &mut Vec<Token>) -> Result<()> {
        let mut words = words(text.as_bytes()).peekable();
        // A line already wrapped in sentence markers means the same as the bare line.
        words.next_if(|word| self.is_marker(word, b"<s>", b"<S>"));
        while let Some(word) = words.next() {
            if words.peek().is_some() || !self.is_marker(word, b"</s>", b"</S>") {
                out.push(self.token(word));
            }
        }
        Ok(())
    }

    fn shapes(&self) -> Option<&Arc<Shapes>> {
        self.shapes.as_ref()
    }

    fn spell(&self, token: Token, out: &mut Vec<u8>) {
        let word = self.vocabulary.word(token);
        if !matches!(word, b"<s>" | b"</s>") {
            out.push(b' ');
            out.extend_from_slice(word);
        }
    }
}
