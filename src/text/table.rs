//! The one reader of tables: a line of headings, and rows of cells parted by tabs, commas or semicolons.

use std::io::{Cursor, Read, Take};

use super::lines::as_utf8;
use super::{Lines, is_blank, nfc};
use crate::base::{Error, Result};

/// Whether a file of this name is a table, compressed or not.
pub fn is_table_name(name: &str) -> bool {
    let file = name.rsplit(['/', '\\']).next().unwrap_or(name).to_ascii_lowercase();
    file.split('.').skip(1).any(|ending| matches!(ending, "csv" | "tsv"))
}

/// Follows the text as a row of its own, unless a quotation is still open and takes it in.
const END: &str = "\n\0";

/// The longest row, in bytes.
const ROW_LIMIT: u64 = 64 << 20;

/// A table whose headings have been read.
pub struct Table {
    name: String,
    delimiter: u8,
    headings: Vec<String>,
    /// The lines before the headings.
    skipped: u64,
    reader: csv::Reader<Take<Box<dyn Read + Send>>>,
    row: csv::ByteRecord,
}

fn check_length(reader: &csv::Reader<Take<Box<dyn Read + Send>>>) -> Result<()> {
    match reader.get_ref().limit() {
        0 => Err(Error::bad_input("the row is longer than the limit of 64 MiB; is a quotation mark never closed?")),
        _ => Ok(()),
    }
}

impl Table {
    /// Reads the first line that is neither blank nor a comment after `# `. It shows what parts the cells, unless
    /// Excel's `sep=;` stands before it.
    pub fn new(mut lines: Lines) -> Result<Self> {
        let (name, mut skipped, mut stated) = (lines.name().to_owned(), 0, None);
        let first = loop {
            match lines.next_text()?.map(|line| (line, line.as_bytes())) {
                None => return Err(Error::bad_input("the table is empty").at(name)),
                Some((_, &[b's', b'e', b'p', b'=', delimiter])) => stated = Some(delimiter),
                Some((line, bytes)) if is_blank(bytes) || line.starts_with("# ") => {}
                Some((line, _)) => break format!("{line}\n"),
            }
            skipped += 1;
        };
        let delimiter = stated.unwrap_or(match first.contains('\t') || name.to_ascii_lowercase().contains(".tsv") {
            true => b'\t',
            // As spreadsheets write where the comma marks decimals.
            false if first.matches(';').count() > first.matches(',').count() => b';',
            false => b',',
        });
        let text: Box<dyn Read + Send> = Box::new(Cursor::new(first).chain(lines.into_reader()).chain(END.as_bytes()));
        // Tab-separated files have no quoting, and their cells often open with a quotation mark.
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .flexible(true)
            .quoting(delimiter != b'\t')
            .from_reader(text.take(ROW_LIMIT));
        let headings = reader.headers().map_err(|cause| Error::bad_input(cause).at(&name))?;
        let headings = headings.iter().map(|cell| nfc(cell.trim().trim_matches('"')).into()).collect();
        check_length(&reader).map_err(|error| error.at(&name))?;
        Ok(Self { name, delimiter, headings, skipped, reader, row: csv::ByteRecord::new() })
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
        let (Self { headings, name, .. }, heading) = (self, &*nfc(heading));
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
        loop {
            reader.get_mut().set_limit(ROW_LIMIT);
            if !reader.read_byte_record(row).map_err(|cause| Error::bad_input(cause).at(&name))? {
                return Ok(None);
            }
            let line = *skipped + row.position().map_or(0, csv::Position::line);
            let placed = |error: Error| error.at(format_args!("{name}:{line}"));
            check_length(reader).map_err(placed)?;
            let fault = match &row[row.len() - 1] {
                b"\0" => return Ok(None),
                last if last.ends_with(END.as_bytes()) => "a quotation mark opens a cell, and none closes it".into(),
                _ if row.len() == headings.len() => {
                    return row.iter().map(as_utf8).collect::<Result<_>>().map(Some).map_err(placed);
                }
                _ if is_blank(row.as_slice()) => continue,
                _ => format!("the row has {} cells, but there are {} headings", row.len(), headings.len()),
            };
            return Err(placed(Error::bad_input(fault)));
        }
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
