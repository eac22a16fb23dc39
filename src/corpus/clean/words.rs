//! Drops single words: mistyped ones, stop words and rare ones, after Hidayatullah and Suyanto.

use foldhash::{HashMap, HashSet};

use super::{Report, Rule};
use crate::text::{is_letter, is_marker, nfc, without_accents};

/// The words to drop. By default none.
#[derive(Clone, Debug, Default)]
pub struct WordRules {
    /// Those with one letter three times in a row, or two marks in a row inside them.
    pub mistyped: bool,
    /// Those with more than this many of the vowels a, e, i, o and u in a row, as mistyped.
    pub max_vowels: Option<usize>,
    /// These, in any letter case.
    pub stop_words: Vec<String>,
    /// Those that the cleaned text has less often than this.
    pub min_count: u64,
    /// What stands for a mistyped or rare word, such as `<unk>`.
    pub replacement: Option<String>,
}

impl WordRules {
    pub(super) fn drops_any(&self) -> bool {
        self.mistyped || self.max_vowels.is_some() || !self.stop_words.is_empty() || self.min_count > 1
    }

    fn is_mistyped(&self, word: &str) -> bool {
        let letters: Vec<char> = word.chars().collect();
        let is_numeral = letters.iter().all(|c| "ivxlcm".contains(*c));
        let is_tripled = |run: &[char]| run[0].is_alphabetic() && run[0] == run[1] && run[1] == run[2];
        let is_cluttered = |run: &[char]| run.iter().all(|&c| !is_letter(c) && c != '\'');
        let has_vowel_run = |most| without_accents(word).split(|c| !"aeiou".contains(c)).any(|run| run.len() > most);
        let is_odd = || letters.windows(3).any(is_tripled) || letters.windows(2).any(is_cluttered);
        !is_numeral && ((self.mistyped && is_odd()) || self.max_vowels.is_some_and(has_vowel_run))
    }
}

/// `word` in lower case, without the marks round it. A last apostrophe may be a letter, so it stays.
fn core(word: &str) -> String {
    let word = nfc(word).to_lowercase().replace('’', "'");
    word.trim_start_matches(|c| !is_letter(c)).trim_end_matches(|c| !is_letter(c) && c != '\'').to_owned()
}

pub struct WordFilter {
    rules: WordRules,
    stop_words: HashSet<String>,
    counts: HashMap<String, u64>,
}

impl WordFilter {
    /// `None` if the `rules` drop nothing.
    pub fn new(rules: WordRules) -> Option<Self> {
        let stop_words = rules.stop_words.iter().flat_map(|text| text.split_whitespace()).map(core).collect();
        rules.drops_any().then(|| Self { rules, stop_words, counts: HashMap::default() })
    }

    /// Takes in a line, before any is filtered.
    pub fn count(&mut self, line: &str) {
        if self.rules.min_count > 1 {
            line.split(' ').for_each(|word| *self.counts.entry(core(word)).or_default() += 1);
        }
    }

    pub fn apply(&self, line: &str, report: &mut Report) -> String {
        let kept = line.split(' ').filter_map(|word| {
            let rule = match core(word) {
                core if core.is_empty() || is_marker(word.as_bytes()) => return Some(word),
                core if self.stop_words.contains(&core) => Rule::StopWords,
                core if self.rules.is_mistyped(&core) => Rule::Mistyped,
                core if self.counts.get(&core).is_some_and(|&count| count < self.rules.min_count) => Rule::Rare,
                _ => return Some(word),
            };
            report.add(rule, 1);
            self.rules.replacement.as_deref().filter(|_| rule != Rule::StopWords)
        });
        kept.collect::<Vec<_>>().join(" ")
    }
}
