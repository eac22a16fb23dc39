//! Opens and converts networks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::OpenOptions;
use crate::base::{Bytes, Container, Error, LoadMode, Monitor, Precision, Result};
use crate::lm::Model;
use crate::neural::{Checkpoint, Network};

#[cfg(feature = "hub")]
fn download(name: &str, monitor: &Monitor) -> Result<PathBuf> {
    crate::neural::Hub::from_environment()?.fetch(name, monitor)
}

#[cfg(not(feature = "hub"))]
fn download(name: &str, _: &Monitor) -> Result<PathBuf> {
    Err(Error::unsupported(format!("hf:{name}: this build cannot download; give the path of the model's folder")))
}

fn read(path: &Path, mode: LoadMode, monitor: &Monitor) -> Result<Checkpoint> {
    // No other path reaches the network, so a mistyped one never does.
    if let Some(name) = path.to_str().and_then(|path| path.strip_prefix("hf:")) {
        return Checkpoint::read(&download(name, monitor)?, monitor);
    }
    if path.is_dir() {
        return Checkpoint::read(path, monitor);
    }
    let bytes = Bytes::open(path, mode)?;
    if !Container::has_magic(&bytes) && path.with_file_name("config.json").exists() {
        return Err(Error::invalid("this is only a part of a model; give the folder that it is in").at(path.display()));
    }
    Container::parse(&bytes)
        .and_then(|container| Checkpoint::from_container(&container))
        .map_err(|error| error.at(path.display()))
}

fn place(checkpoint: &Checkpoint, options: &OpenOptions) -> Result<Arc<dyn Model>> {
    Ok(Arc::new(Network::open(checkpoint, options.device, options.precision, &options.monitor)?))
}

/// Opens a Hugging Face folder, `hf:NAME`, or a network's `.lugha` file.
pub fn open(path: &Path, options: &OpenOptions) -> Result<Arc<dyn Model>> {
    place(&read(path, options.load_mode, &options.monitor)?, options).map_err(|error| error.at(path.display()))
}

/// Opens the network in a container that [`convert`] wrote.
pub fn from_container(container: &Container, options: &OpenOptions) -> Result<Arc<dyn Model>> {
    place(&Checkpoint::from_container(container)?, options)
}

/// Writes what [`open`] takes as one `.lugha` file, tokeniser included. The default precision is int8.
pub fn convert(model: &Path, output: &Path, precision: Option<Precision>, monitor: &Monitor) -> Result<()> {
    if destroys(output, model) {
        return Err(Error::invalid(format!("{} is an input; write to another file", output.display())));
    }
    if model.is_file() {
        // Fresh checksums must not vouch for weights that were already damaged.
        let container = Container::parse(&Bytes::open(model, LoadMode::Map)?);
        container.map_or(Ok(()), |container| container.verify(monitor)).map_err(|error| error.at(model.display()))?;
    }
    let (checkpoint, precision) = (read(model, LoadMode::Map, monitor)?, precision.unwrap_or(Precision::Int8));
    if checkpoint.precision() == Some(Precision::Int8) && precision != Precision::Int8 {
        monitor.warn(format_args!("{} is int8, so {precision} adds size but no accuracy", model.display()));
    }
    checkpoint.to_container(precision, monitor).map_err(|error| error.at(model.display()))?.save(output, monitor)
}

/// Whether `output` is the file `model`, or one of the files that the folder `model` came with.
fn destroys(output: &Path, model: &Path) -> bool {
    let is_model =
        |path: &Path| path.canonicalize().is_ok_and(|path| model.canonicalize().is_ok_and(|own| own == path));
    let is_beside = std::path::absolute(output).is_ok_and(|output| output.parent().is_some_and(is_model));
    output.is_file() && (is_model(output) || is_beside && output.extension().is_none_or(|ending| ending != "lugha"))
}
