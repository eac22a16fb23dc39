//! Cuts a line that is too long for a model into sentences, and joins their translations again.

use super::Translation;
use crate::text::Token;

/// Marks that end a sentence if a space follows: Latin, Arabic, Urdu, Devanagari, Ethiopic, Armenian, Burmese, Khmer.
const STOPS: [char; 13] = ['.', '!', '?', '…', '؟', '۔', '।', '॥', '።', '፧', '։', '။', '។'];
/// Marks of scripts that put no space between sentences.
const WIDE_STOPS: [char; 3] = ['。', '！', '？'];
/// Marks that may follow a stop and still belong to its sentence.
const CLOSERS: [char; 12] = ['"', '\'', ')', ']', '”', '“', '’', '»', '«', '」', '』', '）'];

/// The sentences of `line`, which together hold all its text.
pub(super) fn split(line: &str) -> impl Iterator<Item = &str> {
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
            let word = text[..stop].rsplit(char::is_whitespace).next().unwrap_or_default();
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
    const TITLES: &str =
        "Mr Mrs Ms Dr Prof St Mt Ft Gen Col Maj Capt Lt Sgt Gov Rep Rev Hon Sen Sr Sra Mme Nr vs cf bzw ca vgl";
    let word = word.trim_start_matches(|mark: char| !mark.is_alphanumeric());
    let short = |part: &str| matches!(part.chars().count(), 1 | 2);
    let initial = word.chars().count() == 1;
    let ordinal = short(word) && word.bytes().all(|byte| byte.is_ascii_digit());
    let dotted = word.contains('.') && word.split('.').all(short);
    let before_number = word.len() <= 4 && word.starts_with(char::is_uppercase) && next.starts_with(char::is_numeric);
    initial
        || ordinal
        || dotted
        || before_number
        || word == "etc" && next.starts_with(char::is_lowercase)
        || TITLES.split(' ').any(|title| title == word)
}

/// The `n_best` translations of a line, given those of each of its sentences. The score of a whole
/// is the mean of its sentences' scores, and its tokens have `end` after all but the last sentence.
pub(super) fn join(mut sentences: Vec<Vec<Translation>>, n_best: usize, end: Token) -> Vec<Translation> {
    if sentences.len() <= 1 {
        return sentences.pop().unwrap_or_else(|| vec![Translation::default()]);
    }
    // A choice lists where it departs from each sentence's best, as (sentence, rank), and what that loses.
    let mut choices: Vec<(f32, Vec<(usize, usize)>)> = vec![(0.0, Vec::new())];
    for (index, list) in sentences.iter().enumerate() {
        for earlier in 0..choices.len() {
            for (rank, translation) in list.iter().enumerate().skip(1) {
                let (loss, departures) = &choices[earlier];
                choices.push((loss + list[0].score - translation.score, [departures, &[(index, rank)][..]].concat()));
            }
        }
        choices.sort_by(|a, b| a.0.total_cmp(&b.0));
        choices.truncate(n_best);
    }
    let whole = |(_, departures): &(f32, Vec<(usize, usize)>)| {
        let mut whole = Translation::default();
        for (index, list) in sentences.iter().enumerate() {
            let part = &list[departures.iter().find(|departure| departure.0 == index).map_or(0, |found| found.1)];
            if !(whole.text.is_empty() || part.text.is_empty() || whole.text.ends_with(WIDE_STOPS)) {
                whole.text.push(' ');
            }
            whole.text.push_str(&part.text);
            whole.tokens.resize(whole.token_scores.len(), end);
            whole.tokens.extend(&part.tokens);
            whole.token_scores.extend(&part.token_scores);
            whole.score += part.score / sentences.len() as f32;
            whole.total += part.total;
            whole.truncated |= part.truncated;
        }
        whole
    };
    choices.iter().map(whole).collect()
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
            &["all in lower case.", "no capitals here.", "none ..."],
            &["यह एक वाक्य है।", "هل هذا سؤال؟", "ሰላም።"],
        ] {
            assert_eq!(split(&format!(" {} ", sentences.join("  "))).collect::<Vec<_>>(), sentences);
        }
        assert_eq!(split("你好。「好吗？」再见").collect::<Vec<_>>(), ["你好。", "「好吗？」", "再见"]);
    }

    #[test]
    fn joined_lists_are_the_best_combinations() {
        let list = |entries: &[(&str, f32)]| {
            let translation = |&(text, score): &(&str, f32)| Translation {
                text: text.into(),
                tokens: vec![7],
                token_scores: vec![score, 0.0],
                score,
                ..Translation::default()
            };
            entries.iter().map(translation).collect()
        };
        let joined =
            join(vec![list(&[("a", -1.0), ("b", -1.5), ("c", -9.0)]), list(&[("x", -2.0), ("y", -3.0)])], 4, 1);
        let found: Vec<_> = joined.iter().map(|whole| (&*whole.text, whole.score)).collect();
        assert_eq!(found, [("a x", -1.5), ("b x", -1.75), ("a y", -2.0), ("b y", -2.25)]);
        assert_eq!((&*joined[0].tokens, &*joined[0].token_scores), (&[7, 1, 7][..], &[-1.0, 0.0, -2.0, 0.0][..]));
    }
}
