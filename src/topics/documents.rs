//! Cuts text into documents.

use std::path::{Path, PathBuf};

use crate::base::{Error, Result};
use crate::text::{Lines, Table, is_blank, is_table_name};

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
    match split {
        Split::Column(heading) => return read_column(lines, heading, visit),
        Split::Lines(0) => return Err(Error::invalid("a document must have at least one line").into()),
        Split::Blocks if is_table_name(lines.name()) => {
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
    lines: Lines,
    heading: &str,
    mut visit: impl FnMut(&str) -> Result<(), E>,
) -> Result<(), E> {
    let mut table = Table::new(lines)?;
    let column = table.column(heading)?;
    while let Some(row) = table.next_row()? {
        visit(&row[column].replace(['\r', '\n'], " "))?;
    }
    Ok(())
}
