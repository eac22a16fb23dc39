//! Opens a model of any kind, by what its bytes say it is.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use super::adapt::{is_recipe, open_recipe};
#[cfg(feature = "neural")]
use super::network;
use crate::base::{Bytes, Container, Device, Error, ErrorKind, Input, LoadMode, Monitor, Precision, Result};
use crate::lm::Model;
use crate::ngram::{self, ArpaOptions, NgramModel};
use crate::text::Lines;

/// How to open a model. Settings that do not apply to its kind are ignored.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    /// How a `.lugha` file or a KenLM binary comes into memory.
    pub load_mode: LoadMode,
    /// Where a network runs. N-grams always stay on the host.
    pub device: Device,
    /// A network's number format; `None` picks the device's default.
    pub precision: Option<Precision>,
    /// Hears warnings and progress, and may cancel.
    pub monitor: Monitor,
}

/// Opens the model at `path`: a `.lugha` file, an ARPA file, a KenLM binary, a recipe, a network's folder or
/// `hf:NAME`. Files may be compressed or piped, though only plain binary files are mapped.
pub fn open(path: &Path, options: &OpenOptions) -> Result<Arc<dyn Model>> {
    if is_network_path(path) {
        return network::open(path, options);
    }
    if is_recipe(path) {
        return open_recipe(path, options);
    }
    let file = ModelFile::open(path, options.load_mode).map_err(|error| match error.kind() {
        ErrorKind::NotFound if looks_like_hub_name(path) => {
            Error::new(ErrorKind::NotFound, format!("{error}; for a download, write hf:{}", path.display()))
        }
        _ => error,
    })?;
    if matches!(file, ModelFile::Arpa(_)) && is_part_of_network(path) {
        return Err(Error::invalid("this is only a part of a model; give the folder that it is in").at(path.display()));
    }
    file.into_model(options)
}

/// Whether `path` is `OWNER/NAME`, with no such folder and no file type at its end.
fn looks_like_hub_name(path: &Path) -> bool {
    let has_type = path.extension().is_some_and(|ending| ending.as_encoded_bytes().iter().all(u8::is_ascii_alphabetic));
    path.is_relative() && path.iter().count() == 2 && !has_type && !path.parent().is_some_and(Path::exists)
}

fn is_part_of_network(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ["safetensors", "bin", "json"].iter().any(|known| ending == *known))
        && path.with_file_name("config.json").exists()
}

/// Opens a model file that is already in memory or mapped; `name` stands for it in messages.
pub fn open_bytes(bytes: Bytes, name: &str, options: &OpenOptions) -> Result<Arc<dyn Model>> {
    ModelFile::from_bytes(bytes, name)?.into_model(options)
}

/// Opens a `.lugha`, ARPA or KenLM file that must hold an n-gram model.
pub fn open_ngram(path: &Path, options: &OpenOptions, arpa: &ArpaOptions) -> Result<NgramModel> {
    if is_network_path(path) {
        return Err(Error::bad_input("this names a folder or a network, not an n-gram file").at(path.display()));
    }
    ModelFile::open(path, options.load_mode)?.into_ngram(arpa, &options.monitor)
}

pub(super) fn is_network_path(path: &Path) -> bool {
    path.is_dir() || path.as_os_str().as_encoded_bytes().starts_with(b"hf:")
}

/// A file whose format is known.
pub(super) enum ModelFile {
    Container { container: Container, name: String },
    Kenlm(Box<NgramModel>),
    Arpa(Box<Lines>),
}

/// Whether the file that begins with `start` is one that is read in place.
fn is_binary(start: &[u8]) -> bool {
    Container::has_magic(start) || ngram::is_kenlm_binary(start)
}

/// Enough of the start of `reader` to hold any signature.
fn read_start(reader: impl Read, name: &str) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    reader.take(64).read_to_end(&mut start).map_err(|cause| Error::io(name, &cause))?;
    Ok(start)
}

impl ModelFile {
    pub(super) fn open(path: &Path, mode: LoadMode) -> Result<Self> {
        let name = path.display().to_string();
        let file = File::open(path).map_err(|cause| Error::io(&name, &cause))?;
        let start = read_start(&file, &name)?;
        if is_binary(&start) && file.metadata().is_ok_and(|metadata| metadata.is_file()) {
            return Self::from_bytes(Bytes::from_file(&file, 0, None, mode).map_err(|error| error.at(&name))?, &name);
        }
        Self::from_stream(Input::new(name, Cursor::new(start).chain(file))?)
    }

    fn from_bytes(bytes: Bytes, name: &str) -> Result<Self> {
        if ngram::is_kenlm_binary(&bytes) {
            return Ok(Self::Kenlm(Box::new(NgramModel::from_kenlm(bytes).map_err(|error| error.at(name))?)));
        }
        if !Container::has_magic(&bytes) {
            return Self::from_stream(Input::new(name, Cursor::new(bytes))?);
        }
        Ok(Self::Container { container: Container::parse(&bytes).map_err(|error| error.at(name))?, name: name.into() })
    }

    fn from_stream(mut input: Input) -> Result<Self> {
        let name = input.name().to_owned();
        let mut start = read_start(&mut input, &name)?;
        if is_binary(&start) {
            input.read_to_end(&mut start).map_err(|cause| Error::io(&name, &cause))?;
            Self::from_bytes(Bytes::copy_of(&start)?, &name)
        } else {
            Ok(Self::Arpa(Box::new(Lines::new(Input::new(name, Cursor::new(start).chain(input))?))))
        }
    }

    pub(super) fn into_ngram(self, arpa: &ArpaOptions, monitor: &Monitor) -> Result<NgramModel> {
        match self {
            Self::Container { container, name } => {
                NgramModel::from_container(container).map_err(|error| error.at(name))
            }
            Self::Kenlm(model) => Ok(*model),
            Self::Arpa(lines) => ngram::read_arpa(*lines, arpa, monitor),
        }
    }

    fn into_model(self, options: &OpenOptions) -> Result<Arc<dyn Model>> {
        match self {
            Self::Container { container, name } if container.kind() == crate::topics::KIND => {
                Err(Error::bad_input("this is a topic model, not a language model; give it as the topics").at(name))
            }
            Self::Container { container, name } if container.kind() == ngram::COUNTS_KIND => {
                Err(Error::bad_input("these are counts, not yet a model; use `lugha ngram build --counts`").at(name))
            }
            Self::Container { container, name } if container.kind() == crate::classes::KIND => {
                Ok(Arc::new(super::classes::from_container(&container).map_err(|error| error.at(name))?))
            }
            Self::Container { container, name } if container.kind() != ngram::KIND => {
                network::from_container(&container, options).map_err(|error| error.at(name))
            }
            file => Ok(Arc::new(file.into_ngram(&ArpaOptions::default(), &options.monitor)?)),
        }
    }
}

/// Stands in for `engine::network` in a build without networks.
#[cfg(not(feature = "neural"))]
mod network {
    use super::*;

    const MISSING: &str = "this build of Lugha has no networks; build it with the `neural` feature";

    pub fn open(path: &Path, _options: &OpenOptions) -> Result<Arc<dyn Model>> {
        Err(Error::unsupported(format!("a folder or hf: name stands for a network, but {MISSING}")).at(path.display()))
    }

    pub fn from_container(container: &Container, _options: &OpenOptions) -> Result<Arc<dyn Model>> {
        Err(Error::unsupported(format!("the model is of kind {:?}, but {MISSING}", container.kind())))
    }
}
