//! Finds the files of emissions among files and folders, and names their utterances.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::base::{Error, Result, without_compression};

/// A file of emissions, and the id of its utterance.
#[derive(Clone, Debug)]
pub struct Recording {
    /// The file's stem, with `_` for white space.
    pub id: String,
    /// The file.
    pub path: PathBuf,
}

/// The name of a file without `.npy` and any ending of compression; `None` if it has no `.npy`.
fn stem(path: &Path) -> Option<String> {
    let name = without_compression(path).file_name()?.to_string_lossy().into_owned();
    Some(name[..name.to_ascii_lowercase().strip_suffix(".npy")?.len()].to_owned())
}

/// The files among `paths`, and the `.npy` files of the folders among them, by name. No id may repeat.
pub fn find_recordings(paths: &[PathBuf]) -> Result<Vec<Recording>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut inside: Vec<PathBuf> = entries.map_err(|cause| Error::io(path.display(), &cause))?;
        inside.retain(|file| stem(file).is_some_and(|stem| !stem.starts_with('.')));
        if inside.is_empty() {
            return Err(Error::bad_input("the folder holds no .npy file").at(path.display()));
        }
        inside.sort();
        files.append(&mut inside);
    }
    let mut seen = HashMap::new();
    let record = |path: PathBuf| {
        let id = stem(&path).unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into_owned());
        let id = id.replace(char::is_whitespace, "_");
        match seen.insert(id.clone(), path.clone()) {
            None => Ok(Recording { id, path }),
            Some(other) => Err(Error::bad_input(format!(
                "{} and {} would both have the id {id:?}; rename one, or decode them apart",
                other.display(),
                path.display()
            ))),
        }
    };
    files.into_iter().map(record).collect()
}
