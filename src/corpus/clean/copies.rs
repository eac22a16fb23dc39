//! Finds exact and near copies of test lines.
//!
//! A line within k edits of a test line holds one of any k + 1 separate pieces of it whole, at most k places from where
//! it was. So the pieces are indexed, and only the lines that share one are compared.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::{Leak, Rule};
use crate::base::{Error, Result};
use crate::text::near::{edits_within, most_edits};
use crate::text::{Lines, is_letter, nfc};

/// The longest piece, in characters.
const PIECE: usize = 8;
/// A longer line is a near copy only if it has the very same letters.
const LONGEST: usize = 5000;

/// A distinct test line, or a sentence of one.
struct Form {
    letters: Vec<char>,
    found: Option<Rule>,
}

#[derive(Default)]
pub struct TestLines {
    similarity: f64,
    forms: Vec<Form>,
    by_text: HashMap<String, usize>,
    /// For the hash of a piece, the forms that have it, and where.
    by_piece: HashMap<u64, Vec<(usize, usize)>>,
    piece_lengths: BTreeSet<usize>,
    /// Each file's name, and for each of its lines the forms: first the whole line's.
    files: Vec<(String, Vec<Vec<usize>>)>,
}

/// The letters and digits of `text`, in lower case.
fn letters(text: &str) -> Vec<char> {
    nfc(text).chars().filter(|&c| is_letter(c)).flat_map(char::to_lowercase).collect()
}

fn hash(piece: &[char]) -> u64 {
    xxh3_64(bytemuck::cast_slice(piece))
}

impl TestLines {
    /// Reads `files`. `forms` gives a line as it would be cleaned, and then its sentences.
    pub fn read(files: Vec<Lines>, similarity: f64, forms: impl Fn(&str) -> Vec<String>) -> Result<Self> {
        let mut tests = Self { similarity, ..Self::default() };
        for mut file in files {
            let mut lines = Vec::new();
            while let Some(line) = file.next_text()? {
                lines.push(
                    forms(line).into_iter().filter(|form| !form.is_empty()).map(|form| tests.add(form)).collect(),
                );
            }
            lines.retain(|forms: &Vec<usize>| !forms.is_empty());
            if lines.is_empty() {
                return Err(Error::bad_input("there are no test lines in it").at(file.name()));
            }
            tests.files.push((file.name().into(), lines));
        }
        Ok(tests)
    }

    fn add(&mut self, text: String) -> usize {
        *self.by_text.entry(text).or_insert_with_key(|text| {
            let (letters, form) = (letters(text), self.forms.len());
            // A copy that is longer than the line may be further from it.
            let most = most_edits((letters.len() as f64 / self.similarity + 1e-9) as usize, self.similarity);
            let (pieces, length) = match letters.len() {
                0 => (0, 1),
                1..=LONGEST => (most + 1, PIECE.min(letters.len() / (most + 1))),
                _ => (1, PIECE),
            };
            for start in (0..pieces).map(|piece| piece * letters.len() / pieces) {
                self.by_piece.entry(hash(&letters[start..start + length])).or_default().push((form, start));
                self.piece_lengths.insert(length);
            }
            self.forms.push(Form { letters, found: None });
            form
        })
    }

    fn near(&self, line: &str) -> Vec<usize> {
        let (letters, mut compared, mut near) = (letters(line), HashSet::default(), Vec::new());
        let pieces = self.piece_lengths.iter().flat_map(|&length| letters.windows(length).take(LONGEST).enumerate());
        for (at, piece) in pieces {
            for &(form, start) in self.by_piece.get(&hash(piece)).into_iter().flatten() {
                let test = &self.forms[form].letters;
                let longer = test.len().max(letters.len());
                let most = if longer > LONGEST { 0 } else { most_edits(longer, self.similarity) };
                // The edits before the piece and those after it.
                let least = at.abs_diff(start) + (letters.len() - at).abs_diff(test.len() - start);
                if least <= most && compared.insert(form) && edits_within(&letters, test, most).is_some() {
                    near.push(form);
                }
            }
        }
        near
    }

    /// The rule that drops `row`, if a side of it copies a test line.
    pub fn check(&mut self, row: &[String]) -> Option<Rule> {
        let mut found = Vec::new();
        for line in row.iter().filter(|_| !self.forms.is_empty()) {
            found.extend(self.by_text.get(line).map(|&form| (Rule::TestCopies, form)));
            found.extend(self.near(line).into_iter().map(|form| (Rule::NearTestCopies, form)));
        }
        for &(rule, form) in &found {
            let found = &mut self.forms[form].found;
            *found = Some(found.map_or(rule, |old| old.min(rule)));
        }
        found.into_iter().map(|(rule, _)| rule).min()
    }

    /// What has been found of each file.
    pub fn leaks(&self) -> Vec<Leak> {
        let leak = |(file, lines): &(String, Vec<Vec<usize>>)| {
            let is_copied = |form: &usize| self.forms[*form].found == Some(Rule::TestCopies);
            let is_copy =
                |forms: &&Vec<usize>| is_copied(&forms[0]) || (forms.len() > 1 && forms[1..].iter().all(is_copied));
            let (copied, others): (Vec<_>, Vec<_>) = lines.iter().partition(is_copy);
            let nearly = others.iter().filter(|forms| forms.iter().any(|&form| self.forms[form].found.is_some()));
            let distinct = copied.iter().map(|forms| forms[0]).collect::<HashSet<_>>().len();
            Leak {
                file: file.clone(),
                lines: lines.len(),
                copied: copied.len(),
                distinct,
                nearly_copied: nearly.count(),
            }
        };
        self.files.iter().map(leak).collect()
    }
}
