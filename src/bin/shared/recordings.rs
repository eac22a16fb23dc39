//! Finding the recordings among files and folders, and naming them.

use std::io;
use std::path::{Path, PathBuf};

use lugha::audio::{EXTENSIONS, Recording};
use lugha::base::without_compression;
use lugha::{Error, Result};

use super::terminal::Failure;

/// A recording that was asked for.
pub struct Input {
    /// The file's name without its endings.
    pub stem: String,
    /// The stem, with `_` for white space.
    pub id: String,
    pub path: PathBuf,
}

impl Input {
    fn new(path: PathBuf) -> Self {
        let stem = match without_compression(&path).file_stem() {
            _ if path == Path::new("-") => "stdin".into(),
            stem => stem.unwrap_or_default().to_string_lossy().into_owned(),
        };
        Self { id: stem.replace(|c: char| c.is_whitespace() || c.is_control(), "_"), stem, path }
    }

    /// Whether it is a pipe or the like, which can be read only once.
    pub fn is_stream(&self) -> bool {
        self.path == Path::new("-") || self.path.metadata().is_ok_and(|found| !found.is_file())
    }

    pub fn open(&self, rate: u32) -> Result<Recording> {
        if self.path == Path::new("-") {
            Recording::from_reader("standard input", io::stdin(), rate)
        } else {
            Recording::open(&self.path, rate)
        }
    }
}

/// Appends the audio files in `folder` and below it, by name. Hidden ones, and links to folders, are passed over.
fn search(folder: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut inside: Vec<PathBuf> = entries.map_err(|cause| Error::io(folder.display(), &cause))?;
    inside.retain(|path| path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b".")));
    inside.sort();
    for path in inside {
        let ending = without_compression(&path).extension().unwrap_or_default().to_owned();
        match path.is_dir() {
            true if !path.is_symlink() => search(&path, files)?,
            false if EXTENSIONS.iter().any(|known| ending.eq_ignore_ascii_case(known)) => files.push(path),
            _ => {}
        }
    }
    Ok(())
}

/// The files among `paths`, and those of the folders among them.
pub fn find(paths: &[PathBuf]) -> Result<Vec<Input>, Failure> {
    if paths.iter().filter(|path| *path == Path::new("-")).count() > 1 {
        return Err(Failure::Usage("standard input can be read only once".into()));
    }
    let mut files = Vec::new();
    for path in paths {
        let before = files.len();
        if path.is_dir() {
            search(path, &mut files)?;
        } else {
            files.push(path.clone());
        }
        if files.len() == before {
            return Err(Error::bad_input("the folder holds no audio file").at(path.display()).into());
        }
    }
    Ok(files.into_iter().map(Input::new).collect())
}

/// Two inputs that have the same `key`, if there are any.
pub fn clash(inputs: &[Input], key: impl Fn(&Input) -> String) -> Option<(&Input, &Input)> {
    let mut seen = std::collections::HashMap::new();
    inputs.iter().find_map(|input| Some((seen.insert(key(input), input)?, input)))
}
