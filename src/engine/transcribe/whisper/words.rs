//! Groups byte pieces into words.

use std::ops::Range;

use crate::text::{Token, Tokenizer};

/// A word, and where it is among the tokens.
pub struct Spelt {
    pub text: String,
    pub attached: bool,
    /// From its first to its last token that is not mere punctuation.
    pub tokens: Range<usize>,
}

/// Whether `c` is of a script that puts no spaces between words: Thai, Lao, Tibetan, Burmese, Khmer, kana or Han.
fn is_unspaced(c: char) -> bool {
    c.is_alphanumeric()
        && matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}')
}

/// The words of `tokens`. A character that the last tokens leave unfinished is dropped.
pub fn words(tokenizer: &dyn Tokenizer, tokens: &[Token]) -> Vec<Spelt> {
    let mut words: Vec<Spelt> = Vec::new();
    let (mut bytes, mut first, mut spaced, mut sounded) = (Vec::new(), 0, true, false);
    for (index, &token) in tokens.iter().enumerate() {
        tokenizer.spell(token, &mut bytes);
        let Ok(text) = str::from_utf8(&bytes) else { continue };
        for (place, c) in text.chars().enumerate() {
            if c.is_whitespace() || c.is_control() {
                spaced = true;
                continue;
            }
            let is_letter = c.is_alphanumeric();
            let is_mark = unicode_normalization::char::is_combining_mark(c);
            let after_unspaced = || words.last().and_then(|word| word.text.chars().rfind(|c| c.is_alphanumeric()));
            let parts = place == 0 && is_letter && !is_mark && sounded;
            if spaced || parts && (is_unspaced(c) || after_unspaced().is_some_and(is_unspaced)) {
                words.push(Spelt { text: String::new(), attached: !spaced, tokens: first..index + 1 });
                (spaced, sounded) = (false, false);
            }
            let Some(word) = words.last_mut() else { continue };
            word.text.push(c);
            if is_letter || is_mark {
                word.tokens = if sounded { word.tokens.start } else { first }..index + 1;
                sounded = true;
            }
        }
        bytes.clear();
        first = index + 1;
    }
    // Windows of Chinese or Thai join without a space, though Whisper may open one with it.
    if let Some(word) = words.first_mut() {
        word.attached = word.text.starts_with(is_unspaced);
    }
    words
}
