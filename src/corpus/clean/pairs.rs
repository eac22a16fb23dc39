//! Tells when the sides of parallel text cannot be translations of each other.

use super::Rule;

/// Added to both lengths, since short phrases vary most: "OK" is "Go lokile".
const SLACK: usize = 15;
/// The same line on two sides may be a name or a number, unless it has this many words that start with no capital.
const COPIED_WORDS: usize = 4;

/// About how many Latin letters would say as much.
fn length(line: &str) -> usize {
    let worth = |c: char| match u32::from(c) {
        0x3400..=0x9fff | 0x20000..=0x3ffff => 3,
        // Ethiopic, kana and Hangul write a syllable at a time.
        0x1200..=0x139f | 0x3040..=0x30ff | 0xac00..=0xd7af => 2,
        _ => 1,
    };
    line.chars().map(worth).sum()
}

/// The rule that `row` breaks, if one side is over `max_ratio` times as long as another, or is a copy of it.
pub fn fault(row: &[String], max_ratio: f64) -> Option<Rule> {
    let lengths = || row.iter().map(|line| length(line) + SLACK);
    if lengths().max()? as f64 > max_ratio * lengths().min()? as f64 {
        return Some(Rule::Mismatched);
    }
    let is_plain = |word: &&str| word.starts_with(|c: char| c.is_alphabetic() && !c.is_uppercase());
    let is_sentence = |line: &str| line.split(' ').filter(is_plain).count() >= COPIED_WORDS;
    (1..row.len()).any(|side| row[..side].contains(&row[side]) && is_sentence(&row[side])).then_some(Rule::Untranslated)
}
