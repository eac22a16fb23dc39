//! Finds web and mail addresses, and handles.

use regex::Regex;

/// Letters, but not those of scripts in which running text may follow an address with no space.
const LETTER: &str = r"[\p{L}\p{M}--[\u{e00}-\u{109f}\u{1780}-\u{17ff}\u{3000}-\u{10ffff}]]";

pub struct Addresses {
    address: Regex,
    handle: Regex,
}

/// `text` without what `regex` finds, and how often that was. A match may open with a character that is no part of what
/// goes: a space, which stays only to keep words apart, or another, which is in the first group and stays.
fn remove(regex: &Regex, text: &str) -> (String, usize) {
    let (mut out, mut done, mut count) = (String::new(), 0, 0);
    for found in regex.captures_iter(text) {
        let whole = found.get_match();
        let parts_words = whole.as_str().starts_with(' ') && text[whole.end()..].starts_with(char::is_alphanumeric);
        out.extend([
            &text[done..whole.start()],
            found.get(1).map_or(if parts_words { " " } else { "" }, |kept| kept.as_str()),
        ]);
        (done, count) = (whole.end(), count + 1);
    }
    (out + &text[done..], count)
}

impl Addresses {
    pub fn new() -> Self {
        let regex = |pattern: &str| Regex::new(pattern).expect("the patterns are valid");
        let (scheme, bracketed) = (r"(?i-u:\b(?:(?:https?|ftp)://|www\.|pic\.twitter\.com/))", r"\([!-'*-~]*\)");
        let url = format!(r#"{scheme}(?:[[!-~{LETTER}]--[<>"()]]|{bracketed})*(?:[{LETTER}0-9/=_#-]|{bracketed})"#);
        let mail = format!(r"(?:mailto:)?[{LETTER}0-9_][{LETTER}0-9_.+-]*@[{LETTER}0-9.-]+\.[A-Za-z]{{2,}}");
        Self {
            address: regex(&format!(r" ?(?:[(<](?:{url}|{mail})[)>]|{url}|{mail})")),
            handle: regex(r#"(?:^(?:RT |\.)?|[ \t]|([\n("“]))@[A-Za-z_][A-Za-z0-9_]*(?:['’]s|:|\p{Latin}*)"#),
        }
    }

    /// `text` without its addresses, and their number; `None` if it plainly has none.
    pub fn without_addresses(&self, text: &str) -> Option<(String, usize)> {
        (text.contains(['@', '/']) || text.contains("ww.") || text.contains("WW.")).then(|| remove(&self.address, text))
    }

    /// The same for handles.
    pub fn without_handles(&self, text: &str) -> Option<(String, usize)> {
        text.contains('@').then(|| remove(&self.handle, text))
    }
}
