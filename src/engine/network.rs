//! Opens and converts networks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::OpenOptions;
use crate::base::{Bytes, Container, Error, LoadMode, Monitor, Precision, Result};
use crate::lm::Model;
use crate::neural::{ACOUSTIC_KIND, AcousticCheckpoint, AcousticModel, Checkpoint, Network};

/// A model that hears.
#[derive(Clone)]
pub enum Speech {
    /// A network whose [`Network::whisper`] is present.
    Whisper(Arc<Network>),
    /// wav2vec2, XLS-R or MMS.
    Ctc(Arc<AcousticModel>),
}

/// A model on the host.
enum Stored {
    Network(Box<Checkpoint>),
    Ctc(Box<AcousticCheckpoint>),
}

impl Stored {
    fn from_folder(folder: &Path, language: Option<&str>, monitor: &Monitor) -> Result<Self> {
        Ok(match AcousticCheckpoint::is_in(folder)? {
            true => Self::Ctc(Box::new(AcousticCheckpoint::read(folder, language, monitor)?)),
            false => Self::Network(Box::new(Checkpoint::read(folder, monitor)?)),
        })
    }

    fn from_container(container: &Container, language: Option<&str>) -> Result<Self> {
        Ok(match container.kind() {
            ACOUSTIC_KIND => Self::Ctc(Box::new(AcousticCheckpoint::from_container(container, language)?)),
            _ => Self::Network(Box::new(Checkpoint::from_container(container)?)),
        })
    }

    fn into_model(self, options: &OpenOptions) -> Result<Arc<dyn Model>> {
        match self {
            Self::Network(checkpoint) if !checkpoint.is_speech() => {
                Ok(Arc::new(Network::open(&checkpoint, options.device, options.precision, &options.monitor)?))
            }
            _ => Err(Error::invalid(
                "this is a speech model, which takes audio and not text; use it with `lugha transcribe`",
            )),
        }
    }

    fn into_speech(self, OpenOptions { device, precision, monitor, .. }: &OpenOptions) -> Result<Speech> {
        match self {
            Self::Ctc(checkpoint) => {
                Ok(Speech::Ctc(Arc::new(AcousticModel::open(&checkpoint, *device, *precision, monitor)?)))
            }
            Self::Network(checkpoint) if checkpoint.is_speech() => {
                Ok(Speech::Whisper(Arc::new(Network::open(&checkpoint, *device, *precision, monitor)?)))
            }
            Self::Network(_) => {
                Err(Error::invalid("this model takes text and not audio; transcribe with Whisper or wav2vec2"))
            }
        }
    }
}

#[cfg(feature = "hub")]
fn download(name: &str, language: Option<&str>, monitor: &Monitor) -> Result<PathBuf> {
    crate::neural::Hub::from_environment()?.fetch_language(name, language, monitor)
}

#[cfg(not(feature = "hub"))]
fn download(name: &str, _: Option<&str>, _: &Monitor) -> Result<PathBuf> {
    Err(Error::unsupported(format!("hf:{name}: this build cannot download; give the path of the model's folder")))
}

/// The Hugging Face folder that `path` stands for, if any: itself, or the download of `hf:NAME`.
pub fn folder(path: &Path, language: Option<&str>, monitor: &Monitor) -> Result<Option<PathBuf>> {
    // No other path reaches the network, so a mistyped one never does.
    match path.to_str().and_then(|path| path.strip_prefix("hf:")) {
        Some(name) => download(name, language, monitor).map(Some),
        None => Ok(path.is_dir().then(|| path.into())),
    }
}

fn read(path: &Path, language: Option<&str>, mode: LoadMode, monitor: &Monitor) -> Result<Stored> {
    if let Some(folder) = folder(path, language, monitor)? {
        return Stored::from_folder(&folder, language, monitor);
    }
    let bytes = Bytes::open(path, mode)?;
    if !Container::has_magic(&bytes) && path.with_file_name("config.json").exists() {
        return Err(Error::invalid("this is only a part of a model; give the folder that it is in").at(path.display()));
    }
    Container::parse(&bytes)
        .and_then(|container| Stored::from_container(&container, language))
        .map_err(|error| error.at(path.display()))
}

/// Opens a language model or translator: a Hugging Face folder, `hf:NAME`, or a network's `.lugha` file.
pub fn open(path: &Path, options: &OpenOptions) -> Result<Arc<dyn Model>> {
    let stored = read(path, None, options.load_mode, &options.monitor)?;
    stored.into_model(options).map_err(|error| error.at(path.display()))
}

/// Opens the language model or translator in a container that [`convert`] wrote.
#[doc(hidden)]
pub fn from_container(container: &Container, options: &OpenOptions) -> Result<Arc<dyn Model>> {
    Stored::from_container(container, None)?.into_model(options)
}

/// As [`open`], for a speech model. `language` picks one of MMS's adapters; other models ignore it.
pub fn open_speech(path: &Path, language: Option<&str>, options: &OpenOptions) -> Result<Speech> {
    let stored = read(path, language, options.load_mode, &options.monitor)?;
    stored.into_speech(options).map_err(|error| error.at(path.display()))
}

/// Opens a speech model's `.lugha` file that is already in memory or mapped; `name` stands for it in messages.
pub fn open_speech_bytes(bytes: Bytes, name: &str, options: &OpenOptions) -> Result<Speech> {
    let stored = Container::parse(&bytes).and_then(|container| Stored::from_container(&container, None));
    stored.and_then(|stored| stored.into_speech(options)).map_err(|error| error.at(name))
}

/// Writes what [`open`] or [`open_speech`] takes as one `.lugha` file, tokeniser included. The default precision is int8.
pub fn convert(model: &Path, output: &Path, precision: Option<Precision>, monitor: &Monitor) -> Result<()> {
    convert_language(model, None, output, precision, monitor)
}

/// As [`convert`], with MMS's adapter for `language`.
pub fn convert_language(
    model: &Path,
    language: Option<&str>,
    output: &Path,
    precision: Option<Precision>,
    monitor: &Monitor,
) -> Result<()> {
    if destroys(output, model) {
        return Err(Error::invalid(format!("{} is an input; write to another file", output.display())));
    }
    if model.is_file() {
        // Fresh checksums must not vouch for weights that were already damaged.
        let container = Container::parse(&Bytes::open(model, LoadMode::Map)?);
        container.map_or(Ok(()), |container| container.verify(monitor)).map_err(|error| error.at(model.display()))?;
    }
    let precision = precision.unwrap_or(Precision::Int8);
    let (before, container) = match read(model, language, LoadMode::Map, monitor)? {
        Stored::Network(checkpoint) => (checkpoint.precision(), checkpoint.to_container(precision, monitor)),
        Stored::Ctc(checkpoint) => (checkpoint.precision(), checkpoint.to_container(precision, monitor)),
    };
    if before == Some(Precision::Int8) && precision != Precision::Int8 {
        monitor.warn(format_args!("{} is int8, so {precision} adds size but no accuracy", model.display()));
    }
    container.map_err(|error| error.at(model.display()))?.save(output, monitor)
}

/// Whether `output` is the file `model`, or one of the files that the folder `model` came with.
fn destroys(output: &Path, model: &Path) -> bool {
    let is_model =
        |path: &Path| path.canonicalize().is_ok_and(|path| model.canonicalize().is_ok_and(|own| own == path));
    let is_beside = std::path::absolute(output).is_ok_and(|output| output.parent().is_some_and(is_model));
    output.is_file() && (is_model(output) || is_beside && output.extension().is_none_or(|ending| ending != "lugha"))
}
