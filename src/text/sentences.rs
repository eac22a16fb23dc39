//! Finds the ends of sentences in running text.

/// Marks that end a sentence if a space follows: Latin, Arabic, Urdu, Devanagari, Ethiopic, Armenian, Burmese, Khmer.
const STOPS: [char; 13] = ['.', '!', '?', '…', '؟', '۔', '।', '॥', '።', '፧', '։', '။', '។'];
/// Marks of scripts that put no space between sentences.
pub(crate) const WIDE_STOPS: [char; 3] = ['。', '！', '？'];
/// Marks that may follow a stop and still belong to its sentence.
const CLOSERS: [char; 12] = ['"', '\'', ')', ']', '”', '“', '’', '»', '«', '」', '』', '）'];

/// The sentences of `line`, which together hold all its text.
pub fn split(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = line.trim();
    std::iter::from_fn(move || {
        let (sentence, after) = rest.split_at(first_sentence(rest));
        rest = after.trim_start();
        (!sentence.is_empty()).then_some(sentence)
    })
}

/// The length in bytes of the first sentence.
fn first_sentence(text: &str) -> usize {
    let is_stop = |mark: char| STOPS.contains(&mark) || WIDE_STOPS.contains(&mark);
    let mut from = 0;
    while let Some(stop) = text[from..].find(is_stop).map(|offset| from + offset) {
        let has_capitals = text[from..stop].contains(char::is_uppercase);
        let after = text[stop..].trim_start_matches(|mark| is_stop(mark) || CLOSERS.contains(&mark));
        from = text.len() - after.len();
        let marks = &text[stop..from];
        if marks.starts_with(WIDE_STOPS) {
            return from;
        }
        if after.starts_with(char::is_whitespace) {
            let word = text[..stop].trim_end().rsplit(char::is_whitespace).next().unwrap_or_default();
            let next = after.trim_start();
            let goes_on = has_capitals && next.starts_with(char::is_lowercase)
                || matches!(marks, "..." | "…") && next.starts_with(char::is_numeric)
                || next.chars().all(|mark| CLOSERS.contains(&mark))
                || marks == "." && is_abbreviation(word, next);
            if !goes_on {
                return from;
            }
        }
    }
    text.len()
}

/// Whether the full stop between `word` and `next` probably ends no sentence, as after "J", "e.g",
/// "Mrs" or the German ordinal "3". A missed end only makes a longer piece; a false one cuts a sentence.
fn is_abbreviation(word: &str, next: &str) -> bool {
    const TITLES: &str = "Prof Gen Col Maj Capt Gov Rep Rev Hon Sen Sra Mme Adv Mnu Mna Moh Mhe Bi Ir ca";
    let word = word.trim_start_matches(|mark: char| !mark.is_alphanumeric());
    let short = |part: &str| matches!(part.chars().count(), 1 | 2);
    let initial = word.chars().count() == 1;
    let ordinal = short(word) && word.bytes().all(|byte| byte.is_ascii_digit());
    let dotted = word.contains('.') && word.split('.').all(short);
    let before_number = word.len() <= 4 && word.starts_with(char::is_uppercase) && next.starts_with(char::is_numeric);
    // As "Mrs", "Dkt" and "vs" are. Capitals alone, as in "BBC", are read as letters, and may end a sentence.
    let lacks_vowels = (2..=4).contains(&word.len())
        && word.bytes().all(|byte| byte.is_ascii_alphabetic() && !b"aeiouyAEIOUY".contains(&byte))
        && word.contains(char::is_lowercase);
    initial
        || lacks_vowels
        || ordinal
        || dotted
        || before_number
        || word == "etc" && next.starts_with(char::is_lowercase)
        || TITLES.split(' ').any(|title| title == word)
        || word == "prof"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_split_at_the_ends_of_sentences_only() {
        for sentences in [
            &["Really?!", "He said \"No.\"", "Then left"][..],
            &["Dr. J. Smith paid $3.50 in the U.S. on Jan. 5 (see www.example.org).", "Am 3. Mai kam er."],
            &["\"Why?\" asked Maj. Fein of Acme Inc. in May... and sold for... 2 euros.", "He said: \"Go. \""],
            &["Dkt. Mwinyi na Bi. Amina walifika.", "Mnu. Dlamini ukhona.", "He left the BBC.", "Why?"],
            &["dr . ruto nobiro .", "ne odhi ."],
            &["all in lower case.", "no capitals here.", "none ..."],
            &["यह एक वाक्य है।", "هل هذا سؤال؟", "ሰላም።"],
        ] {
            assert_eq!(split(&format!(" {} ", sentences.join("  "))).collect::<Vec<_>>(), sentences);
        }
        assert_eq!(split("你好。「好吗？」再见").collect::<Vec<_>>(), ["你好。", "「好吗？」", "再见"]);
    }
}
