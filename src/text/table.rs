//! The one reader of tables: a line of headings, and rows of cells parted by tabs, commas or semicolons.

use std::io::{Cursor, Read};

use super::{Lines, is_blank};
use crate::base::{Error, Result};

/// Whether a file of this name is a table, compressed or not.
pub fn is_table_name(name: &str) -> bool {
    let file = name.rsplit(['/', '\\']).next().unwrap_or(name).to_ascii_lowercase();
    file.split('.').skip(1).any(|ending| matches!(ending, "csv" | "tsv"))
}

/// Follows the text as a row of its own, unless a quotation is still open and takes it in.
const END: &str = "\n\0";

/// A table whose headings have been read.
pub struct Table {
    name: String,
    delimiter: u8,
    headings: Vec<String>,
    /// The lines before the headings.
    skipped: u64,
    reader: csv::Reader<Box<dyn Read + Send>>,
    row: csv::StringRecord,
}

impl Table {
    /// Reads the first line that is neither blank nor a comment after `# `. It shows what parts the cells.
    pub fn new(mut lines: Lines) -> Result<Self> {
        let (name, mut skipped) = (lines.name().to_owned(), 0);
        let first = loop {
            match lines.next_text()? {
                Some(line) if is_blank(line.as_bytes()) || line.starts_with("# ") => skipped += 1,
                line => break format!("{}\n", line.unwrap_or_default()),
            }
        };
        let delimiter = match first.contains('\t') || name.to_ascii_lowercase().contains(".tsv") {
            true => b'\t',
            // As spreadsheets write where the comma marks decimals.
            false if first.matches(';').count() > first.matches(',').count() => b';',
            false => b',',
        };
        // Tab-separated files have no quoting, and their cells often open with a quotation mark.
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .flexible(true)
            .quoting(delimiter != b'\t')
            .from_reader(
                Box::new(Cursor::new(first).chain(lines.into_reader()).chain(END.as_bytes())) as Box<dyn Read + Send>
            );
        let headings = reader.headers().map_err(|cause| Error::bad_input(cause).at(&name))?;
        let headings = headings.iter().map(|cell| cell.trim().trim_matches('"').to_owned()).collect();
        Ok(Self { name, delimiter, headings, skipped, reader, row: csv::StringRecord::new() })
    }

    /// What to call this table in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The cells of its first line.
    pub fn headings(&self) -> &[String] {
        &self.headings
    }

    /// The number of the column with this `heading`, in any letter case.
    pub fn column(&self, heading: &str) -> Result<usize> {
        let Self { headings, name, .. } = self;
        (headings.iter().position(|cell| cell == heading))
            .or_else(|| headings.iter().position(|cell| cell.to_lowercase() == heading.to_lowercase()))
            .ok_or_else(|| {
                let listed: String = headings.join(", ").chars().take(200).collect();
                Error::bad_input(format!("no column is headed {heading:?}; the first line has: {listed}")).at(name)
            })
    }

    /// The cells of the next row, one for each heading. Blank lines are passed over.
    pub fn next_row(&mut self) -> Result<Option<Vec<&str>>> {
        let Self { name, headings, skipped, reader, row, .. } = self;
        while reader.read_record(row).map_err(|cause| Error::bad_input(cause).at(&name))? {
            let fault = match &row[row.len() - 1] {
                "\0" => break,
                last if last.ends_with(END) => "a quotation mark opens a cell, and none closes it".into(),
                _ if row.len() == headings.len() => return Ok(Some(row.iter().collect())),
                _ if is_blank(row.as_slice().as_bytes()) => continue,
                _ => format!("the row has {} cells, but there are {} headings", row.len(), headings.len()),
            };
            let line = *skipped + row.position().map_or(0, csv::Position::line);
            return Err(Error::bad_input(fault).at(format_args!("{name}:{line}")));
        }
        Ok(None)
    }

    /// What writes cells as a row of this table, without the line end.
    pub fn writer(&self) -> impl Fn(&[&str]) -> String + use<> {
        let delimiter = char::from(self.delimiter);
        move |cells| {
            let written = |cell: &&str| match delimiter != '\t' && cell.contains([delimiter, '"', '\n', '\r']) {
                true => format!("\"{}\"", cell.replace('"', "\"\"")),
                false => (*cell).to_owned(),
            };
            cells.iter().map(written).collect::<Vec<_>>().join(&delimiter.to_string())
        }
    }
}
