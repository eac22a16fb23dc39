//! Joins the words of two windows that may overlap, so that each word is kept once.

use std::ops::Range;

use crate::engine::transcribe::Word;

/// Two windows' times for one word differ by less than this many seconds.
const TOLERANCE: f64 = 0.4;

fn middle(word: &Word) -> f64 {
    (word.start + word.end) / 2.0
}

fn letters(word: &Word) -> impl Iterator<Item = char> {
    word.text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
}

/// Appends `next` to `words`, where the two windows share the time `shared`. Words near a window's edge
/// are the least sure, so the change is made at the word that both heard nearest to the middle.
pub fn join(words: &mut Vec<Word>, next: Vec<Word>, shared: Range<f64>) {
    if shared.is_empty() || words.is_empty() || next.is_empty() {
        return words.extend(next);
    }
    let centre = (shared.start + shared.end) / 2.0;
    let old = || words.iter().enumerate().filter(|(_, word)| word.end > shared.start);
    let new = || next.iter().enumerate().filter(|(_, word)| word.start < shared.end);
    let agreed = old().flat_map(|a| new().map(move |b| (a, b))).filter_map(|((i, a), (j, b))| {
        let apart = (middle(a) - middle(b)).abs();
        // In "no, no", the nearer of two like words is the same one.
        (apart < TOLERANCE && letters(a).eq(letters(b))).then(|| ((middle(a) - centre).abs() + 4.0 * apart, i, j))
    });
    let (kept, skipped) = match agreed.min_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((_, i, j)) => (i + 1, j + 1),
        None => {
            // Whichever window has words for a time keeps them, and the first up to the middle.
            let kept = words.partition_point(|word| middle(word) < centre.max(next[0].start));
            let taken = words[..kept].last().map_or(f64::NEG_INFINITY, |word| word.end);
            (kept, next.partition_point(|word| middle(word) < taken))
        }
    };
    words.truncate(kept);
    words.extend(next.into_iter().skip(skipped));
}
