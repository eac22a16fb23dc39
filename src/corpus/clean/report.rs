//! The rules of cleaning, and what each did.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

/// A rule, in the order in which they apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "`Rule::describe` says what each does")]
pub enum Rule {
    Markup,
    Urls,
    Handles,
    Unicode,
    Sentences,
    TestCopies,
    NearTestCopies,
    Empty,
    Mismatched,
    Untranslated,
    Foreign,
    Punctuation,
    Unspellable,
    Repeats,
    Mistyped,
    StopWords,
    Rare,
}

impl Rule {
    /// The rules that are on by default, and can be left out. Untranslated rows count as mismatched there.
    pub const OPTIONAL: [Self; 7] =
        [Self::Markup, Self::Urls, Self::Handles, Self::Unicode, Self::Sentences, Self::Mismatched, Self::Repeats];

    /// Its name, and what its count is of.
    pub fn describe(self) -> (&'static str, &'static str) {
        match self {
            Self::Markup => ("markup", "tags and other markup removed, and lines with entities decoded"),
            Self::Urls => ("urls", "web and mail addresses removed"),
            Self::Handles => ("handles", "handles removed"),
            Self::Unicode => ("unicode", "lines put in NFC, or rid of odd spaces and invisible characters"),
            Self::Sentences => ("sentences", "cuts made between sentences"),
            Self::TestCopies => ("test-copies", "lines dropped as copies of test lines"),
            Self::NearTestCopies => ("near-test-copies", "lines dropped as near copies of test lines"),
            Self::Empty => ("empty", "lines dropped for having no words"),
            Self::Mismatched => ("mismatched", "lines dropped for sides of unlike length"),
            Self::Untranslated => ("untranslated", "lines dropped for having the same sentence on two sides"),
            Self::Foreign => ("foreign", "lines dropped as being in another language"),
            Self::Punctuation => ("punctuation", "marks removed"),
            Self::Unspellable => ("unspellable", "lines dropped for letters or digits that the tokens lack"),
            Self::Repeats => ("repeats", "lines dropped as repeats"),
            Self::Mistyped => ("mistyped", "mistyped words removed"),
            Self::StopWords => ("stop-words", "stop words removed"),
            Self::Rare => ("rare", "rare words removed"),
        }
    }
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.describe().0)
    }
}

/// A row that was dropped.
#[derive(Clone, Copy, Debug)]
pub struct Removal<'a> {
    /// Why.
    pub rule: Rule,
    /// The file and the line that it came from, unless it went for the words that were dropped from it.
    pub place: Option<(&'a str, u64)>,
    /// Its lines.
    pub row: &'a [String],
}

/// How much of one test file the corpus held.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Leak {
    /// The file's name.
    pub file: String,
    /// Its lines that are not blank.
    pub lines: usize,
    /// Those of which the corpus had a copy.
    pub copied: usize,
    /// The distinct ones among those.
    pub distinct: usize,
    /// The others of which it had a near copy.
    pub nearly_copied: usize,
}

/// What cleaning did.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    /// The rows that came in, less blank ones.
    pub read: u64,
    /// The rows that went out, less blank ones.
    pub written: u64,
    /// The count of each rule that did anything.
    pub rules: BTreeMap<Rule, u64>,
    /// For each test file.
    pub tests: Vec<Leak>,
}

impl Report {
    pub(super) fn add(&mut self, rule: Rule, count: usize) {
        if count > 0 {
            *self.rules.entry(rule).or_default() += count as u64;
        }
    }
}
