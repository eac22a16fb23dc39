//! Rows of text: read from files in turn or side by side, and held in a temporary file for another pass.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};

use crate::base::{Error, Monitor, Result};
use crate::text::{Lines, is_blank};

/// Takes rows. One whose lines are all empty ends a document.
pub type Sink<'a> = &'a mut dyn FnMut(&[String]) -> Result<()>;

/// Whether no line of `row` has a word.
pub(super) fn is_blank_row(row: &[String]) -> bool {
    row.iter().all(|line| is_blank(line.as_bytes()))
}

/// The lines of some files, one after another or side by side.
pub struct Rows<'a> {
    sides: Vec<Lines>,
    later: Box<dyn Iterator<Item = Result<Lines>> + 'a>,
    /// The rows of the present files.
    number: u64,
    /// Whether blank lines have parted any text, and whether one has followed the last text.
    has_documents: bool,
    gap: Option<bool>,
}

impl<'a> Rows<'a> {
    /// Rows of one line. Where blank lines part documents, the end of a file gives one too.
    pub fn in_turn(texts: impl IntoIterator<Item = Result<Lines>> + 'a) -> Self {
        Self { sides: Vec::new(), later: Box::new(texts.into_iter()), number: 0, has_documents: false, gap: None }
    }

    /// Rows of one line from each of `sides`, which must have equally many.
    pub fn side_by_side(sides: Vec<Lines>) -> Self {
        Self { sides, ..Self::in_turn([]) }
    }

    /// The lines in a row.
    pub fn width(&self) -> usize {
        self.sides.len().max(1)
    }

    /// The name of the present file, or the first of them, and the number of the line that was read last.
    pub fn place(&self) -> (&str, u64) {
        (self.sides.first().map_or("", Lines::name), self.number)
    }

    /// The next row.
    pub fn next_row(&mut self) -> Result<Option<Vec<String>>> {
        loop {
            let lines = self.sides.iter_mut().map(|side| Ok(side.next_text()?.map(String::from)));
            let lines = lines.collect::<Result<Vec<_>>>()?;
            if lines.iter().all(Option::is_none) {
                let Some(next) = self.later.next().transpose()? else { return Ok(None) };
                (self.sides, self.number) = (vec![next], 0);
                if self.has_documents && self.gap.replace(true) == Some(false) {
                    return Ok(Some(vec![String::new()]));
                }
            } else if lines.contains(&None) {
                self.check_end(&lines)?;
            } else {
                let row: Vec<String> = lines.into_iter().flatten().collect();
                let is_blank = is_blank_row(&row);
                self.has_documents |= !is_blank && self.gap == Some(true);
                (self.gap, self.number) =
                    (self.gap.map(|_| is_blank).or((!is_blank).then_some(false)), self.number + 1);
                return Ok(Some(row));
            }
        }
    }

    /// Given a row that some sides lack, fails unless the others have only blank lines left.
    fn check_end(&mut self, lines: &[Option<String>]) -> Result<()> {
        let short = lines.iter().position(Option::is_none).map_or("", |side| self.sides[side].name()).to_owned();
        for (side, line) in self.sides.iter_mut().zip(lines) {
            let Some(line) = line else { continue };
            let (mut count, mut has_text) = (self.number + 1, !is_blank(line.as_bytes()));
            while let Some(line) = side.next_bytes()? {
                (count, has_text) = (count + 1, has_text || !is_blank(line));
            }
            if has_text {
                let (long, few) = (side.name(), self.number);
                return Err(Error::bad_input(format!(
                    "{long} has {count} lines but {short} has {few}; they must match line for line, blank lines included"
                )));
            }
        }
        Ok(())
    }
}

/// Rows in a nameless temporary file.
pub struct Held {
    file: BufWriter<File>,
    len: u64,
}

fn failed(cause: io::Error) -> Error {
    Error::io(format_args!("a temporary file in {}", std::env::temp_dir().display()), &cause)
}

impl Held {
    /// No rows yet.
    pub fn new() -> Result<Self> {
        Ok(Self { file: BufWriter::new(tempfile::tempfile().map_err(failed)?), len: 0 })
    }

    /// Appends `row`.
    pub fn push(&mut self, row: &[String]) -> Result<()> {
        self.len += 1;
        serde_json::to_writer(&mut self.file, row).map_err(|cause| failed(cause.into()))?;
        self.file.write_all(b"\n").map_err(failed)
    }

    /// Shows `visit` every row, as the stage of work called `stage`.
    pub fn each(
        &mut self,
        stage: &str,
        monitor: &Monitor,
        mut visit: impl FnMut(Vec<String>) -> Result<()>,
    ) -> Result<()> {
        self.file.rewind().map_err(failed)?;
        for (line, done) in BufReader::new(self.file.get_ref()).lines().zip(0..) {
            if done % 4096 == 0 {
                monitor.progress(stage, done, Some(self.len))?;
            }
            visit(serde_json::from_str(&line.map_err(failed)?).map_err(|cause| failed(cause.into()))?)?;
        }
        Ok(())
    }
}
