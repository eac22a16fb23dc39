//! The TOML files that `lugha tune` writes and `--settings` reads.

use std::path::Path;

use crate::base::{Error, Result, write_file};
use crate::text::read_within;

/// The most MiB in a file.
const SIZE_LIMIT: usize = 1;

/// Reads `path`. An error names its line.
pub fn read<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    parse(&read_within(path, SIZE_LIMIT)?, path)
}

/// As [`read`], with the values of `base` for what the file leaves out.
pub fn read_over<T: serde::Serialize + serde::de::DeserializeOwned>(base: &T, path: &Path) -> Result<T> {
    let (text, mut table) = (read_within(path, SIZE_LIMIT)?, toml::Table::try_from(base).map_err(Error::invalid)?);
    // Only the text itself can say on which line a setting is wrong.
    parse::<T>(&text, path)?;
    table.extend(parse::<toml::Table>(&text, path)?);
    table.try_into().map_err(Error::invalid)
}

fn parse<T: serde::de::DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    toml::from_str(text).map_err(|cause| {
        let line = 1 + text.bytes().take(cause.span().map_or(0, |span| span.start)).filter(|&b| b == b'\n').count();
        Error::bad_input(format!("{}:{line}: {}", path.display(), cause.message().trim_end()))
    })
}

pub fn write(settings: &impl serde::Serialize, path: &Path) -> Result<()> {
    let text = toml::to_string(settings).map_err(Error::invalid)?;
    write_file(path, text)
}
