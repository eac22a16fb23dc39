//! Putting a transcript in a form in which only what was said counts.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::decompose_compatible;

use crate::text::{is_letter, is_unspaced};

/// The words of `text`, in lower case and Unicode NFC, with one space between them.
///
/// Punctuation, symbols and tags such as `<UNK>` or `[noise]` go, and part the words on either side. Letters, digits
/// and combining marks stay, as do apostrophes inside words and the points, commas and colons inside numbers.
/// Spelling is left alone: `2` and `two` differ.
pub fn normalise(text: &str) -> String {
    let characters = folded(text);
    let mut out = String::with_capacity(text.len());
    // What has been passed over since the last character that stays.
    let (mut space, mut punctuation) = (false, false);
    let mut at = 0;
    while let Some(&character) = characters.get(at) {
        let before = out.chars().next_back();
        let joins = |is: fn(char) -> bool| {
            !space && !punctuation && before.is_some_and(is) && characters.get(at + 1).copied().is_some_and(is)
        };
        let stays = match character {
            '\'' => joins(is_letter),
            '.' | ',' | ':' => joins(char::is_numeric),
            _ => is_letter(character),
        };
        if stays {
            let unspaced = before.is_some_and(is_unspaced) || is_unspaced(character);
            if before.is_some() && (space || (punctuation && !unspaced)) {
                out.push(' ');
            }
            out.push(character);
            (space, punctuation) = (false, false);
        } else {
            space |= character.is_whitespace();
            punctuation = true;
        }
        at += tag_length(&characters[at..]).unwrap_or(1);
    }
    out
}

/// `text` with one form for each letter, whatever its case or width, and for the apostrophe.
pub(super) fn folded(text: &str) -> Vec<char> {
    let mut out = Vec::with_capacity(text.len());
    let mut push = |character: char| match character {
        '’' | '‘' | 'ʼ' | '`' | '´' | '′' | '׳' => out.push('\''),
        // Soft hyphens, joiners, marks of direction, variation selectors and the like are not heard and part nothing.
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{640}' | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' => {}
        '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' => {}
        // Nor do Catalan's raised point, Armenian's signs of tone and Hebrew's sign of abbreviation, inside words.
        '·' | '՛' | '՜' | '՞' | '״' => {}
        // Turkish İ is the capital of i.
        '\u{307}' if out.last() == Some(&'i') => {}
        // By way of capitals, so that ß and ς come out as SS and Σ do.
        _ => out.extend(character.to_uppercase().flat_map(char::to_lowercase)),
    };
    for character in text.nfd() {
        match character {
            // Ligatures, Arabic presentation forms, and wide and narrow forms.
            '\u{fb00}'..='\u{ffef}' => decompose_compatible(character, &mut push),
            'ẞ' => push('ß'),
            _ => push(character),
        }
    }
    out.into_iter().nfc().collect()
}

/// The length of the tag that opens `text`: one word in angle or square brackets.
fn tag_length(text: &[char]) -> Option<usize> {
    let close = match text[0] {
        '<' => '>',
        '[' => ']',
        _ => return None,
    };
    let inside = text[1..].iter().take_while(|&&c| is_letter(c) || matches!(c, '_' | '-' | '/' | '|' | '+')).count();
    (text.get(inside + 1) == Some(&close)).then_some(inside + 2)
}
