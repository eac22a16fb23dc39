//! Picks the sentences of a related language that a target language's lexicon covers, after Naira and others.

use foldhash::{HashMap, HashSet};

use crate::base::{Error, Result, Threads};
use crate::text::near::{NearWords, most_edits};
use crate::text::{Lines, Table, is_table_name, terms, without_accents};

/// The most words whose verdicts are remembered.
const REMEMBERED: usize = 1 << 22;

/// When a sentence counts as covered.
#[derive(Clone, Copy, Debug)]
pub struct Matching {
    /// The least share of its words that must match.
    pub share: f64,
    /// How alike a word and an entry must be: one less the edits for each character of the longer. 1 means equal.
    pub similarity: f64,
    /// Whether words are compared in their base letters.
    pub ignore_accents: bool,
}

impl Default for Matching {
    fn default() -> Self {
        Self { share: 0.8, similarity: 0.8, ignore_accents: false }
    }
}

impl Matching {
    /// Fails if a setting is out of range.
    pub fn check(&self) -> Result<()> {
        for (name, value, least) in [("share", self.share, 0.0), ("similarity", self.similarity, 0.5)] {
            if !(least..=1.0).contains(&value) {
                return Err(Error::invalid(format!("the {name} is {value}; use {least} to 1, as in 0.8 for 80%")));
            }
        }
        Ok(())
    }

    /// The words of `text` that have a letter, as they are compared.
    fn words(&self, text: &str) -> Vec<String> {
        let mut words = Vec::new();
        terms(text, |term| words.push(String::from_utf8_lossy(term).into_owned()));
        words.retain(|word| word.contains(char::is_alphabetic));
        if self.ignore_accents { words.iter().map(|word| without_accents(word)).collect() } else { words }
    }
}

/// The words of a language, indexed for near matches.
pub struct Lexicon {
    matching: Matching,
    words: HashSet<String>,
    index: NearWords,
    verdicts: HashMap<String, bool>,
}

impl Lexicon {
    /// Takes every word in `files`, which may be lists or running text. Tables give only their cells in `column`.
    pub fn read(
        files: impl IntoIterator<Item = Result<Lines>>,
        column: Option<&str>,
        matching: Matching,
    ) -> Result<Self> {
        matching.check()?;
        let mut words = HashSet::default();
        for lines in files {
            let (mut lines, mut count) = (lines?, 0);
            let name = lines.name().to_owned();
            let mut add = |text: &str| words.extend(matching.words(text).into_iter().inspect(|_| count += 1));
            if column.is_some() || is_table_name(&name) {
                let mut table = Table::new(lines)?;
                let headings = table.headings().join(", ");
                let unnamed = format!("this is a table; choose among its columns ({headings}) with --lexicon-column");
                let column = table.column(column.ok_or_else(|| Error::bad_input(unnamed).at(&name))?)?;
                while let Some(row) = table.next_row()? {
                    add(row[column]);
                }
            } else {
                let (mut plain, mut tabular) = (0, 0);
                while let Some(line) = lines.next_text()? {
                    let line = if line.starts_with("# ") { "" } else { line };
                    // Prose and lists of synonyms have a space after each comma.
                    let cells =
                        line.split(['\t', ',', ';']).filter(|cell| cell.starts_with(char::is_alphabetic)).count();
                    (plain, tabular) = (plain + usize::from(cells == 1), tabular + usize::from(cells > 1));
                    add(line);
                }
                if tabular > plain.max(1) {
                    let message = "this looks like a table; name the heading of its words with --lexicon-column";
                    return Err(Error::bad_input(message).at(name));
                }
            }
            if count == 0 {
                return Err(Error::bad_input("the lexicon has no words").at(name));
            }
        }
        let index = NearWords::new(words.iter().map(String::as_str));
        Ok(Self { matching, words, index, verdicts: HashMap::default() })
    }

    /// The number of distinct words.
    pub fn size(&self) -> usize {
        self.words.len()
    }

    fn matches(&self, word: &str) -> bool {
        let (letters, similarity) = (word.chars().collect::<Vec<_>>(), self.matching.similarity);
        // An entry that is longer than the word may be further from it.
        let most = most_edits((letters.len() as f64 / similarity + 1e-9) as usize, similarity);
        let mut near = self.index.within(&letters, most);
        self.words.contains(word)
            || (most > 0 && near.any(|entry| entry.edits <= most_edits(entry.length.max(letters.len()), similarity)))
    }

    /// Whether each of `sentences` is covered. Numbers count for nothing, and a sentence with no words is not.
    pub fn covers(&mut self, sentences: &[&str], threads: &Threads) -> Vec<bool> {
        let split = |chunk: &[&str]| chunk.iter().map(|text| self.matching.words(text)).collect::<Vec<_>>();
        let sentences: Vec<Vec<String>> =
            threads.map(sentences.chunks(256).collect(), split).into_iter().flatten().collect();
        if self.verdicts.len() > REMEMBERED {
            self.verdicts.clear();
        }
        let new: HashSet<&String> =
            sentences.iter().flatten().filter(|&word| !self.verdicts.contains_key(word)).collect();
        let new: Vec<&String> = new.into_iter().collect();
        let judge =
            |words: &[&String]| words.iter().map(|&word| (word.clone(), self.matches(word))).collect::<Vec<_>>();
        let verdicts = threads.map(new.chunks(64).collect(), judge);
        self.verdicts.extend(verdicts.into_iter().flatten());
        let is_covered = |words: &Vec<String>| {
            let matched = words.iter().filter(|&word| self.verdicts[word]).count();
            !words.is_empty() && matched as f64 + 1e-9 >= self.matching.share * words.len() as f64
        };
        sentences.iter().map(is_covered).collect()
    }
}
