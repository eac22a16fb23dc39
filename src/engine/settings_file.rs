//! The TOML files that `lugha tune` writes and `--settings` reads.

use std::path::Path;

use crate::base::{Error, Result, write_file};
use crate::text::read_to_string;

/// Reads `path`. An error names its line.
pub fn read<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let text = read_to_string(path)?;
    toml::from_str(&text).map_err(|cause| {
        let line = 1 + text.bytes().take(cause.span().map_or(0, |span| span.start)).filter(|&b| b == b'\n').count();
        Error::bad_input(format!("{}:{line}: {}", path.display(), cause.message().trim_end()))
    })
}

pub fn write(settings: &impl serde::Serialize, path: &Path) -> Result<()> {
    let text = toml::to_string(settings).map_err(Error::invalid)?;
    write_file(path, text)
}
