//! Gives text one form in Unicode, without touching what any script needs.

use unicode_normalization::char::decompose_compatible;

use super::{Report, Rule};
use crate::text::{fields, nfc};

/// Whether `c` can go after `before`. Joiners stay for Persian and the Indic scripts, and so does a zero-width space
/// where it may part words, as in Khmer.
fn is_invisible(c: char, before: Option<char>) -> bool {
    match c {
        '\u{200b}'..='\u{200d}' => {
            before.is_none_or(|before| before < '\u{590}' || ('\u{1e00}'..='\u{2069}').contains(&before))
        }
        '\u{ad}'
        | '\u{200e}'
        | '\u{200f}'
        | '\u{202a}'..='\u{202e}'
        | '\u{2060}'
        | '\u{2066}'..='\u{2069}'
        | '\u{feff}' => true,
        _ => c.is_control(),
    }
}

/// `line` with one space between its words. If it `normalises`, that is in NFC, with plain spaces, without invisible
/// characters, and with ligatures such as ﬁ spelt out.
pub fn tidy(line: &str, normalises: bool, report: &mut Report) -> String {
    let spaced = |text: &str| fields(text).collect::<Vec<_>>().join(" ");
    let plain = spaced(line);
    if !normalises || plain.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
        return plain;
    }
    let mut text = String::with_capacity(plain.len());
    for c in plain.chars() {
        match c {
            // Mongolian joins its suffixes with a narrow no-break space.
            '\u{202f}' if text.ends_with(|c| ('\u{1800}'..='\u{18af}').contains(&c)) => text.push(c),
            _ if c.is_whitespace() => text.push(' '),
            _ if is_invisible(c, text.chars().next_back()) => {}
            '\u{fb00}'..='\u{fb06}' => decompose_compatible(c, |part| text.push(part)),
            _ => text.push(c),
        }
    }
    let text = spaced(&nfc(&text));
    report.add(Rule::Unicode, usize::from(text != plain));
    text
}
