//! What kind of character something is, in any script.

use unicode_normalization::char::is_combining_mark;

/// Whether `c` is a letter, a digit, or a mark that combines with one.
pub fn is_letter(c: char) -> bool {
    c.is_alphanumeric() || (!c.is_ascii() && is_combining_mark(c))
}

/// Whether its script is written without spaces: Thai, Lao, Burmese, Khmer, kana and Han.
pub fn is_unspaced(c: char) -> bool {
    matches!(u32::from(c), 0xe00..=0xeff | 0x1000..=0x109f | 0x1780..=0x17ff | 0x3005..=0x30ff | 0x3400..=0x9fff | 0x20000..=0x3ffff)
}

/// `word` in its base letters: without accents and tone marks, and with ɓ, ɗ, ƙ and ƴ as b, d, k and y. The vowel
/// signs of Indic scripts stay.
#[cfg(feature = "corpus")]
pub fn without_accents(word: &str) -> String {
    use unicode_normalization::UnicodeNormalization;
    let is_accent = |c: char| matches!(u32::from(c), 0x300..=0x36f | 0x591..=0x5bd | 0x64b..=0x652 | 0x1dc0..=0x1dff);
    let unhooked = |c| "ɓɗƙƴ".chars().zip("bdky".chars()).find(|pair| pair.0 == c).map_or(c, |pair| pair.1);
    word.nfd().filter(|&c| !is_accent(c)).map(unhooked).nfc().collect()
}

/// `text` as it must be written in HTML or SVG, in an element or an attribute.
pub fn escaped(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}
