//! Words without their letter case and punctuation. Topic models and lexicons fold text by this one rule, so that
//! one made from lower-case text serves an upper-case LM and a recogniser that punctuates.

use super::{is_letter, nfc};

/// An apostrophe, or a joiner of Persian and the Indic scripts: part of a word only between letters.
fn is_link(c: char) -> bool {
    matches!(c, '\'' | '\u{200c}' | '\u{200d}')
}

/// Shows `visit` each run of letters and digits in `text`, in lower case and NFC. Markers such as `<unk>` are skipped.
pub fn terms(text: &str, mut visit: impl FnMut(&[u8])) {
    for word in text.split_ascii_whitespace().map(str::as_bytes) {
        if word.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9')) {
            visit(word);
        } else if !matches!(word, [b'<', .., b'>']) {
            let small = nfc(&String::from_utf8_lossy(word)).replace('İ', "i").to_lowercase();
            let small = small.replace('ß', "ss").replace('’', "'").replace('\u{ad}', "");
            for run in nfc(&small).split(|c| !is_letter(c) && !is_link(c)) {
                let term = run.trim_matches(is_link);
                if term.contains(char::is_alphanumeric) {
                    visit(term.as_bytes());
                }
            }
        }
    }
}
