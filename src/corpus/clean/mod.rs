//! Cleans text as it streams by, and counts what each rule removes.

mod addresses;
mod copies;
mod language;
mod markup;
mod pairs;
mod report;
mod spans;
mod spelling;
mod unicode;
mod words;

use std::borrow::Cow;

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_128;

pub use report::{Leak, Removal, Report, Rule};
pub use spelling::Spelling;
pub use words::WordRules;

use super::rows::is_blank_row;
use super::{Held, Rows, Sink};
use crate::base::{Error, Monitor, Result};
use crate::text::sentences::{self, InDoubt};
use crate::text::{Lines, is_letter};
use addresses::Addresses;
use copies::TestLines;
use language::Language;
use markup::Markup;
use spans::Spans;
use words::WordFilter;

/// What to clean. The default does no harm to good text.
pub struct CleanOptions {
    /// Rules that are on by default, to leave out.
    pub skip: Vec<Rule>,
    /// Letter case and punctuation.
    pub spelling: Spelling,
    /// Words to drop. Parallel text takes none.
    pub words: WordRules,
    /// For each side, or for none, a sample of its language. Lines that are unlike it are dropped.
    pub language: Vec<Lines>,
    /// Samples of unwanted languages. Lines that are more like one of them than like their own are dropped.
    pub foreign: Vec<Lines>,
    /// Test text. A row is dropped if any side copies one of its lines.
    pub tests: Vec<Lines>,
    /// How alike a near copy is, in letters and digits: one less the edits for each character of the longer.
    pub test_similarity: f64,
    /// The most times that one side may be as long as another.
    pub max_ratio: f64,
    /// Whether a row is a repeat as soon as one of its sides is.
    pub unique_sides: bool,
}

impl Default for CleanOptions {
    fn default() -> Self {
        let (skip, spelling, words, language, foreign, tests) = Default::default();
        Self {
            skip,
            spelling,
            words,
            language,
            foreign,
            tests,
            test_similarity: 0.9,
            max_ratio: 2.5,
            unique_sides: false,
        }
    }
}

impl CleanOptions {
    /// Fails if the options do not suit rows of `width` lines.
    pub fn check(&self, width: usize) -> Result<()> {
        let faults = [
            (!(0.75..=1.0).contains(&self.test_similarity), "the similarity of a near copy must be from 0.75 to 1"),
            (!(1.0..).contains(&self.max_ratio), "the greatest ratio of lengths must be 1 or more"),
            (width > 1 && self.words.drops_any(), "dropping words would spoil the translations in parallel text"),
            (![0, width].contains(&self.language.len()), "give one sample of its language for each side"),
            (self.language.is_empty() && !self.foreign.is_empty(), "foreign samples need one of the language itself"),
        ];
        faults.into_iter().find(|fault| fault.0).map_or(Ok(()), |fault| Err(Error::invalid(fault.1)))
    }
}

/// The rules that look at one line, whatever else there is.
struct Tidier {
    markup: Markup,
    addresses: Addresses,
    skip: Vec<Rule>,
}

impl Tidier {
    fn is_on(&self, rule: Rule) -> bool {
        !self.skip.contains(&rule)
    }

    /// The sentences of `line`, or all of it as one unless it may be `split`.
    fn tidy(&self, line: &str, split: bool, report: &mut Report) -> Vec<String> {
        let mut text = Cow::Borrowed(line);
        for rule in [Rule::Markup, Rule::Urls, Rule::Handles].into_iter().filter(|&rule| self.is_on(rule)) {
            let stripped = match rule {
                Rule::Markup => self.markup.strip(&text),
                Rule::Urls => self.addresses.without_addresses(&text),
                _ => self.addresses.without_handles(&text),
            };
            if let Some((left, count)) = stripped {
                report.add(rule, count);
                text = left.into();
            }
        }
        // Where an element such as a paragraph ended, there is a line end.
        let blocks = text.split('\n').map(|block| unicode::tidy(block, self.is_on(Rule::Unicode), report));
        let blocks: Vec<String> = blocks.filter(|block| !block.is_empty()).collect();
        if !(split && self.is_on(Rule::Sentences)) {
            return vec![blocks.join(" ")];
        }
        let found: Vec<String> =
            blocks.iter().flat_map(|block| sentences::split(block, InDoubt::GoOn)).map(String::from).collect();
        report.add(Rule::Sentences, found.len().saturating_sub(1));
        if found.is_empty() { vec![String::new()] } else { found }
    }
}

/// Passes rows on, with one blank row between documents and none at either end.
struct Output<'a> {
    sink: Sink<'a>,
    written: u64,
    has_gap: bool,
}

impl Output<'_> {
    fn write(&mut self, row: &[String]) -> Result<()> {
        if is_blank_row(row) {
            self.has_gap = self.written > 0;
            return Ok(());
        }
        if std::mem::take(&mut self.has_gap) {
            (self.sink)(&vec![String::new(); row.len()])?;
        }
        self.written += 1;
        (self.sink)(row)
    }
}

/// The hashes of the rows so far, or of their sides.
struct Repeats {
    seen: HashSet<u128>,
    by_side: bool,
}

impl Repeats {
    fn is_repeat(&mut self, row: &[String]) -> bool {
        let keys = match self.by_side {
            true => row.iter().zip(0..).map(|(line, side)| xxh3_128(line.as_bytes()) ^ side).collect(),
            false => vec![xxh3_128(row.join("\n").as_bytes())],
        };
        let is_repeat = keys.iter().any(|key| self.seen.contains(key));
        self.seen.extend(keys.into_iter().filter(|_| !is_repeat));
        is_repeat
    }
}

/// The rules that drop whole rows.
struct Judge {
    tests: TestLines,
    languages: Vec<Language>,
    spelling: Spelling,
    max_ratio: Option<f64>,
    repeats: Option<Repeats>,
}

impl Judge {
    /// The rule that drops `row`, if any does. A row that stays is respelt.
    fn judge(&mut self, row: &mut Vec<String>, report: &mut Report) -> Option<Rule> {
        if let Some(rule) = self.tests.check(row) {
            return Some(rule);
        }
        if !row.iter().all(|line| line.contains(is_letter)) {
            return Some(Rule::Empty);
        }
        if let Some(rule) = self.max_ratio.and_then(|ratio| pairs::fault(row, ratio)) {
            return Some(rule);
        }
        if self.languages.iter().zip(&*row).any(|(language, line)| language.is_foreign(line)) {
            return Some(Rule::Foreign);
        }
        let Some(respelt) = row.iter().map(|line| self.spelling.apply(line, report)).collect::<Option<Vec<_>>>() else {
            return Some(Rule::Unspellable);
        };
        if self.repeats.as_mut().is_some_and(|repeats| repeats.is_repeat(&respelt)) {
            return Some(Rule::Repeats);
        }
        *row = respelt;
        None
    }
}

/// Cleans `rows`, and gives `keep` those that stay and `drop` those that go.
///
/// Memory grows only with the hashes of the kept rows, and with the distinct words if rare ones are dropped.
pub fn clean(
    rows: Rows<'_>,
    options: CleanOptions,
    monitor: &Monitor,
    keep: Sink<'_>,
    drop: &mut dyn FnMut(Removal<'_>) -> Result<()>,
) -> Result<Report> {
    let is_single = rows.width() == 1;
    options.check(rows.width())?;
    let CleanOptions { skip, spelling, words, language, foreign, tests, test_similarity, max_ratio, unique_sides } =
        options;
    let (tidier, mut report) = (Tidier { markup: Markup::new(), addresses: Addresses::new(), skip }, Report::default());
    let repeats = || tidier.is_on(Rule::Repeats).then(|| Repeats { seen: HashSet::default(), by_side: unique_sides });
    let forms = |line: &str| [false, is_single].map(|split| tidier.tidy(line, split, &mut Report::default())).concat();
    let mut judge = Judge {
        tests: TestLines::read(tests, test_similarity, forms)?,
        languages: Language::learn(language, foreign)?,
        spelling,
        max_ratio: (!is_single && tidier.is_on(Rule::Mismatched)).then_some(max_ratio),
        repeats: repeats(),
    };
    let (mut output, mut filter) = (Output { sink: keep, written: 0, has_gap: false }, WordFilter::new(words));
    let mut held = filter.as_ref().map(|_| Held::new()).transpose()?;
    let mut pass = |row: &[String]| match (&mut held, &mut filter) {
        (Some(held), Some(filter)) => held.push(row).map(|()| filter.count(&row[0])),
        _ => output.write(row),
    };
    let mut rows = Spans::new(rows, is_single && tidier.is_on(Rule::Markup));
    while let Some((row, place)) = rows.next_row()? {
        if is_blank_row(&row) {
            pass(&vec![String::new(); row.len()])?;
            continue;
        }
        if report.read % 4096 == 0 {
            monitor.progress("cleaning lines", report.read, None)?;
        }
        report.read += 1;
        let sides: Vec<Vec<String>> = row.iter().map(|line| tidier.tidy(line, is_single, &mut report)).collect();
        for mut tidied in
            if is_single { sides.concat().into_iter().map(|one| vec![one]).collect() } else { vec![sides.concat()] }
        {
            let Some(rule) = judge.judge(&mut tidied, &mut report) else {
                pass(&tidied)?;
                continue;
            };
            report.add(rule, 1);
            drop(Removal {
                rule,
                place: Some((&place.0, place.1)),
                row: if is_blank_row(&tidied) { &row } else { &tidied },
            })?;
        }
    }
    if let (Some(mut held), Some(filter)) = (held, filter) {
        let mut repeats = repeats();
        held.each("dropping words", monitor, |row| {
            let left = [filter.apply(&row[0], &mut report)];
            let rule = match () {
                () if row[0].is_empty() => return output.write(&row),
                () if !left[0].contains(is_letter) => Rule::Empty,
                () if repeats.as_mut().is_some_and(|repeats| repeats.is_repeat(&left)) => Rule::Repeats,
                () => return output.write(&left),
            };
            report.add(rule, 1);
            drop(Removal { rule, place: None, row: &row })
        })?;
    }
    Ok(Report { written: output.written, tests: judge.tests.leaks(), ..report })
}
