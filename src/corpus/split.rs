//! Splits a corpus into training, development and test text.
//!
//! Lines or documents are drawn by a seeded hash of their words, so copies always land in one part, and the draw does
//! not depend on their order.

use std::str::FromStr;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::rows::is_blank_row;
use super::{Held, Rows};
use crate::base::{Error, Monitor, Result};
use crate::text::nfc;

/// So many, or such a share of all. Written `1000`, or `10%` or `0.1`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Amount {
    /// A number.
    Count(usize),
    /// From 0 to 1.
    Share(f64),
}

impl FromStr for Amount {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let share = match text.strip_suffix('%') {
            Some(percent) => percent.trim().parse::<f64>().ok().map(|percent| percent / 100.0).filter(|&at| at <= 1.0),
            None => text.parse().ok().filter(|&share| share < 1.0),
        };
        let amount = text.parse().ok().map(Self::Count).or(share.filter(|&share| share >= 0.0).map(Self::Share));
        amount.ok_or_else(|| Error::invalid("give a number such as 1000, or a share such as 10%"))
    }
}

impl Amount {
    /// How many of `all`. A share above zero is at least one.
    pub fn of(self, all: usize) -> usize {
        match self {
            Self::Count(count) => count,
            Self::Share(share) => ((share * all as f64).round() as usize).max(usize::from(share > 0.0)),
        }
    }
}

/// What is kept whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// A line, with its translations.
    Lines,
    /// The lines between blank ones, or the ends of files.
    Documents,
}

/// Where a unit goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Text to train on.
    Train,
    /// Text to choose settings on.
    Dev,
    /// Text to measure on.
    Test,
}

/// How to split.
#[derive(Clone, Debug)]
pub struct SplitOptions {
    /// The units for development.
    pub dev: Amount,
    /// The units for testing.
    pub test: Amount,
    /// By default documents, if blank lines part any.
    pub unit: Option<Unit>,
    /// Decides the draw. With `None` there is none: the test text is the end, after the development text.
    pub seed: Option<u64>,
}

/// A corpus, and the part that each of its units goes to.
pub struct Partition {
    held: Held,
    unit: Unit,
    parts: Vec<Part>,
}

/// A line's hash, whatever its spacing, letter case or form of accents.
fn key(line: &str, seed: u64) -> u64 {
    xxh3_64_with_seed(nfc(line).to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ").as_bytes(), seed)
}

/// Fills the test part and then the development part with groups of equal `keys`, lowest first, as far as they fit.
fn draw(keys: &[u64], mut wanted: [(Part, usize); 2]) -> Vec<Part> {
    let (mut sorted, mut drawn) = (keys.to_vec(), HashMap::default());
    sorted.sort_unstable();
    for copies in sorted.chunk_by(|a, b| a == b) {
        if let Some((part, room)) = wanted.iter_mut().find(|(_, room)| *room >= copies.len()) {
            *room -= copies.len();
            drawn.insert(copies[0], *part);
        }
    }
    keys.iter().map(|key| drawn.get(key).copied().unwrap_or(Part::Train)).collect()
}

impl Partition {
    /// Reads all `rows`. Of parallel text, the first side decides what is a copy.
    pub fn new(mut rows: Rows<'_>, options: &SplitOptions, monitor: &Monitor) -> Result<Self> {
        let (mut held, seed) = (Held::new()?, options.seed.unwrap_or(0));
        // The lines of the open document and of the longest, and whether a blank line parts any.
        let (mut lines, mut documents, mut length, mut longest, mut is_parted) = (Vec::new(), Vec::new(), 0, 0, false);
        while let Some(row) = rows.next_row()? {
            let is_first = rows.place().1 == 1;
            if is_first || is_blank_row(&row) {
                held.push(&[])?;
                length = 0;
            }
            if !is_blank_row(&row) {
                held.push(&row)?;
                is_parted |= length == 0 && !is_first && !lines.is_empty();
                let (line, before) = (key(&row[0], seed), documents.pop_if(|_| length > 0).unwrap_or(0));
                documents.push(xxh3_64_with_seed(&line.to_le_bytes(), before));
                lines.push(line);
                (length, longest) = (length + 1, longest.max(length + 1));
            }
            if lines.len() % 4096 == 0 {
                monitor.progress("reading lines", lines.len() as u64, None)?;
            }
        }
        if options.unit.is_none() && is_parted && 4 * longest > lines.len() && longest > 1 {
            return Err(Error::bad_input(format!(
                "blank lines part the text, but {longest} of its {} lines lie in one piece; pass --by lines if they mean \
                 nothing, or --by documents",
                lines.len()
            )));
        }
        let unit = options.unit.unwrap_or(if is_parted { Unit::Documents } else { Unit::Lines });
        let (keys, name, remedy) = match unit {
            Unit::Lines => (lines, "lines", ""),
            Unit::Documents => (documents, "documents", "; blank lines part them, and --by lines ignores those"),
        };
        let (all, dev, test) = (keys.len(), options.dev.of(keys.len()), options.test.of(keys.len()));
        let too_few = || {
            let message = format!("{all} {name} are too few, or too alike, to give {dev} to dev and {test} to test");
            Err(Error::bad_input(format!("{message}, and leave any for training{remedy}")))
        };
        if dev.saturating_add(test) >= all {
            return too_few();
        }
        let parts = match options.seed {
            Some(_) => draw(&keys, [(Part::Test, test), (Part::Dev, dev)]),
            None => [vec![Part::Train; all - dev - test], vec![Part::Dev; dev], vec![Part::Test; test]].concat(),
        };
        if (dev > 0 && !parts.contains(&Part::Dev)) || (test > 0 && !parts.contains(&Part::Test)) {
            return too_few();
        }
        Ok(Self { held, unit, parts })
    }

    /// What was kept whole.
    pub fn unit(&self) -> Unit {
        self.unit
    }

    /// The units in `part`.
    pub fn count(&self, part: Part) -> usize {
        self.parts.iter().filter(|&&own| own == part).count()
    }

    /// Gives `write` each row with its part, in their order, and a blank row between two documents of a part.
    pub fn write(&mut self, monitor: &Monitor, mut write: impl FnMut(Part, &[String]) -> Result<()>) -> Result<()> {
        let (mut parts, mut open, mut is_started) = (self.parts.iter(), None, [false; 3]);
        self.held.each("writing lines", monitor, |row| {
            if is_blank_row(&row) {
                open = None;
                return Ok(());
            }
            let part = open.unwrap_or_else(|| *parts.next().unwrap_or(&Part::Train));
            if self.unit == Unit::Documents
                && open.replace(part).is_none()
                && std::mem::replace(&mut is_started[part as usize], true)
            {
                write(part, &vec![String::new(); row.len()])?;
            }
            write(part, &row)
        })
    }
}
