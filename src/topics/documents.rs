//! Cuts text into documents.

use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use crate::base::{Error, Result};
use crate::text::{Lines, is_blank};

/// Where one document ends and the next begins. The end of a file always ends one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Split {
    /// At blank lines.
    #[default]
    Blocks,
    /// After this many lines that are not blank.
    Lines(usize),
    /// Nowhere else.
    Files,
    /// Each row of a table is one: its cell in the column with this heading.
    Column(String),
}

/// The files in `folder` and below it, in the order of their paths. Hidden ones and links to folders are left out.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let failed = |cause| Error::io(folder.display(), &cause);
    let mut files = Vec::new();
    for entry in folder.read_dir().map_err(failed)? {
        let entry = entry.map_err(failed)?;
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        }
        if entry.file_type().map_err(failed)?.is_dir() {
            files.extend(files_in(&entry.path())?);
        } else if !entry.path().is_dir() {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}

/// Shows `visit` the text of each document, with spaces for its line ends. Only a file or a cell can give an empty one.
pub fn read_documents<E: From<Error>>(
    mut lines: Lines,
    split: &Split,
    mut visit: impl FnMut(&str) -> Result<(), E>,
) -> Result<(), E> {
    let is_table = lines.name().to_ascii_lowercase().split('.').skip(1).any(|ending| matches!(ending, "csv" | "tsv"));
    match split {
        Split::Column(heading) => return read_column(lines, heading, visit),
        Split::Lines(0) => return Err(Error::invalid("a document must have at least one line").into()),
        Split::Blocks if is_table => {
            let message = "this is a table; name the column that holds the text, as in --column text";
            return Err(Error::invalid(message).at(lines.name()).into());
        }
        _ => {}
    }
    let (mut document, mut count) = (String::new(), 0);
    while let Some(line) = lines.next_text()? {
        let blank = is_blank(line.as_bytes());
        if !blank {
            document.extend([line, " "]);
            count += 1;
        }
        if count > 0 && (*split == Split::Lines(count) || (blank && *split == Split::Blocks)) {
            visit(&document)?;
            document.clear();
            count = 0;
        }
    }
    if count > 0 || *split == Split::Files { visit(&document) } else { Ok(()) }
}

fn read_column<E: From<Error>>(
    mut lines: Lines,
    heading: &str,
    mut visit: impl FnMut(&str) -> Result<(), E>,
) -> Result<(), E> {
    let name = lines.name().to_owned();
    let first = format!("{}\n", lines.next_text()?.unwrap_or_default());
    let delimiter = match first.contains('\t') || name.to_ascii_lowercase().contains(".tsv") {
        true => b'\t',
        // As spreadsheets write where the comma marks decimals.
        false if first.matches(';').count() > first.matches(',').count() => b';',
        false => b',',
    };
    // Tab-separated files have no quoting, and their cells often open with a quotation mark.
    let mut table = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .flexible(true)
        .quoting(delimiter != b'\t')
        .from_reader(Cursor::new(first).chain(lines.into_reader()));
    let failed = |cause: csv::Error| Error::bad_input(cause).at(&name);
    let headings: Vec<String> =
        table.headers().map_err(failed)?.iter().map(|cell| cell.trim().trim_matches('"').to_owned()).collect();
    let column = (headings.iter().position(|cell| cell == heading))
        .or_else(|| headings.iter().position(|cell| cell.to_lowercase() == heading.to_lowercase()))
        .ok_or_else(|| {
            let listed: String = headings.join(", ").chars().take(200).collect();
            Error::bad_input(format!("no column is headed {heading:?}; the first line has: {listed}")).at(&name)
        })?;
    for row in table.records() {
        let row = row.map_err(failed)?;
        if row.len() == headings.len() {
            visit(&row[column].replace(['\r', '\n'], " "))?;
        } else if !is_blank(row.as_slice().as_bytes()) {
            let message = format!("the row has {} cells, but there are {} headings", row.len(), headings.len());
            let line = row.position().map_or(0, csv::Position::line);
            return Err(Error::bad_input(message).at(format_args!("{name}:{line}")).into());
        }
    }
    Ok(())
}
