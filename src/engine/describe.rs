//! Says what a model file holds, and whether it is sound.

use std::collections::BTreeMap;
use std::path::Path;

use super::adapt::{describe_recipe, is_recipe};
use super::open::{ModelFile, is_network_path};
use crate::base::{Error, LoadMode, Monitor, Result};
use crate::ngram::ArpaOptions;

/// What a model file holds.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Description {
    /// "lugha", "arpa" or "kenlm".
    pub format: &'static str,
    /// The kind of model, such as "ngram".
    pub kind: String,
    /// What that kind records about itself.
    pub metadata: serde_json::Value,
    /// The size of each section in bytes; for ARPA, as it is once read.
    pub sections: BTreeMap<String, usize>,
    /// Whether all of the file was read and found sound.
    pub verified: bool,
}

/// Describes the `.lugha`, ARPA, KenLM or recipe file at `path`.
/// If `verify`, it fails unless every checksum holds.
pub fn describe(path: &Path, verify: bool, monitor: &Monitor) -> Result<Description> {
    if is_recipe(path) {
        return describe_recipe(path, verify, monitor);
    }
    if is_network_path(path) {
        let message = "this names a folder or a download, not a model file; `lugha convert` makes one of a network";
        return Err(Error::bad_input(message).at(path.display()));
    }
    let (format, container) = match ModelFile::open(path, LoadMode::Map)? {
        ModelFile::Container { container, .. } => ("lugha", container),
        ModelFile::Kenlm(model) => {
            if verify {
                model.verify(monitor).map_err(|error| error.at(path.display()))?;
            }
            ("kenlm", model.container().clone())
        }
        arpa => ("arpa", arpa.into_ngram(&ArpaOptions::default(), monitor)?.container().clone()),
    };
    if verify {
        container.verify(monitor).map_err(|error| error.at(path.display()))?;
    }
    Ok(Description {
        format,
        kind: container.kind().into(),
        metadata: container.metadata()?,
        sections: container.sections().map(|(name, bytes)| (name.into(), bytes.len())).collect(),
        verified: verify,
    })
}
