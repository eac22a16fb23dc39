//! Finds the ends of sentences in running text.

use unicode_normalization::char::is_combining_mark;

use super::is_letter;

/// Marks that end a sentence if a space follows: Latin, Arabic, Urdu, Devanagari, Ethiopic, Armenian, Burmese, Khmer.
const STOPS: [char; 13] = ['.', '!', '?', '…', '؟', '۔', '।', '॥', '።', '፧', '։', '။', '។'];
/// Marks of scripts that put no space between sentences.
pub(crate) const WIDE_STOPS: [char; 3] = ['。', '！', '？'];
/// Marks that may follow a stop and still belong to its sentence.
const CLOSERS: [char; 12] = ['"', '\'', ')', ']', '”', '“', '’', '»', '«', '」', '』', '）'];

/// What to make of a full stop that may end a sentence or an abbreviation: one before a small letter in text with no
/// capitals, or after a short word with a capital.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InDoubt {
    /// For a reader that cannot take long pieces.
    Cut,
    /// For text that must not be damaged.
    GoOn,
}

/// The sentences of `line`, which together hold all its text.
pub fn split(line: &str, in_doubt: InDoubt) -> impl Iterator<Item = &str> {
    let mut rest = line.trim();
    std::iter::from_fn(move || {
        let (sentence, after) = rest.split_at(first_sentence(rest, in_doubt));
        rest = after.trim_start();
        (!sentence.is_empty()).then_some(sentence)
    })
}

/// The length in bytes of the first sentence.
fn first_sentence(text: &str, in_doubt: InDoubt) -> usize {
    let is_stop = |mark: char| STOPS.contains(&mark) || WIDE_STOPS.contains(&mark);
    let (mut from, mut has_capitals) = (0, false);
    while let Some(stop) = text[from..].find(is_stop).map(|offset| from + offset) {
        has_capitals |= text[from..stop].contains(char::is_uppercase);
        // German closes a quotation with the marks that Chinese opens one with.
        let is_wide = text[stop..].starts_with(WIDE_STOPS);
        let closes = |mark| CLOSERS.contains(&mark) && !(is_wide && matches!(mark, '“' | '«'));
        let after = text[stop..].trim_start_matches(|mark| is_stop(mark) || closes(mark));
        // French puts a space before its closing mark.
        let after = after.strip_prefix(" »").filter(|rest| !rest.starts_with(is_letter)).unwrap_or(after);
        from = text.len() - after.len();
        let marks = &text[stop..from];
        // A Japanese quotation is followed by a particle.
        if is_wide && !(marks.ends_with(closes) && after.starts_with(['と', 'っ'])) {
            return from;
        }
        if after.starts_with(char::is_whitespace) {
            let word = text[..stop].trim_end().rsplit(char::is_whitespace).next().unwrap_or_default();
            let next = after.trim_start();
            let is_short_title =
                word.chars().count() <= 3 && word.starts_with(char::is_uppercase) && word.ends_with(char::is_lowercase);
            let is_doubtful = is_short_title
                || (text[..stop].ends_with(is_letter)
                    && next.starts_with(|c: char| c.is_lowercase() || c.is_numeric() || "$<&".contains(c)));
            let goes_on = has_capitals && next.starts_with(char::is_lowercase)
                || matches!(marks, "..." | "…") && next.starts_with(char::is_numeric)
                || next.chars().all(|mark| CLOSERS.contains(&mark))
                || marks == "." && (is_abbreviation(word, next) || is_doubtful && in_doubt == InDoubt::GoOn);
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
    const TITLES: &str = "Prof Gen Col Maj Capt Gov Rep Rev Hon Sen Sra Mme Adv Mnu Mna Moh Mhe Bi Ir Amb Eng Messrs Mgr Supt Insp Проф ca prof approx inkl bzgl usw corp inc co ул им тов";
    let word = word.trim_start_matches(|mark: char| !mark.is_alphanumeric());
    let short = |part: &str| matches!(part.chars().count(), 1 | 2);
    let initial = word.chars().filter(|&c| !is_combining_mark(c)).count() == 1;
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
            assert_eq!(split(&format!(" {} ", sentences.join("  ")), InDoubt::Cut).collect::<Vec<_>>(), sentences);
        }
        let wide = ["你好。", "「好吗？」", "他说完了。", "“走吧。”", "「行こう！」と彼は言った。", "再见"];
        assert_eq!(split(&wide.concat(), InDoubt::Cut).collect::<Vec<_>>(), wide);
        for sentences in [
            &["Il a dit : « Bonjour ! »", "Puis il est parti."][..],
            &["acme corp. said on oct. 5 that it won .", "shares rose"],
            &["He bought pears, etc. and approx. five more.", "Kec. Menteng, Проф. Иванов и डॉ. शर्मा.", "Yes."],
        ] {
            assert_eq!(split(&sentences.join(" "), InDoubt::GoOn).collect::<Vec<_>>(), sentences);
        }
    }
}
