//! The weight files of a Hugging Face folder. Opening them reads only their tables of contents.

mod pickle;
mod safetensors;
mod tensor;
mod torch;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Component, Path};
use std::sync::Arc;

pub use tensor::{Tensor, stack};

use super::config::Config;
use crate::base::{Bytes, Error, ErrorKind, LoadMode, Result};

/// The files that may hold or list the weights, in order of preference.
pub const WEIGHT_FILES: [&str; 4] =
    ["model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json"];

/// Tensors by name.
pub type Tensors = BTreeMap<String, Tensor>;

/// Finds every tensor of the model in `folder`.
pub fn read(folder: &Path) -> Result<Tensors> {
    let Some(path) = WEIGHT_FILES.iter().map(|name| folder.join(name)).find(|path| path.exists()) else {
        let message = "there is no model.safetensors or pytorch_model.bin, whole or in shards, in this folder";
        return Err(Error::new(ErrorKind::NotFound, message).at(folder.display()));
    };
    if path.extension().is_none_or(|ending| ending != "json") {
        return read_file(&path);
    }
    let mut tensors = Tensors::new();
    for shard in shards(&path)? {
        tensors.append(&mut read_file(&folder.join(shard))?);
    }
    Ok(tensors)
}

/// A tensor's name, shape and numbers.
type Named = (String, Vec<usize>, Vec<f32>);

/// The name, shape and numbers of each tensor in a Hugging Face `folder`, one at a time. Integer buffers are left out.
pub fn read_tensors(folder: &Path) -> Result<impl Iterator<Item = Result<Named>>> {
    let weights = read(folder)?.into_iter().filter(|(_, tensor)| tensor.element.is_ok() && !tensor.shape.is_empty());
    Ok(weights.map(|(name, tensor)| {
        let values = tensor.to_vec().map_err(|error| error.at(format_args!("the tensor {name}")))?;
        Ok((name, tensor.shape, values))
    }))
}

/// The files that an index of shards names. They all lie beside it.
pub fn shards(index: &Path) -> Result<BTreeSet<String>> {
    let index = Config::read(index)?;
    let shards: BTreeSet<String> = index.require::<BTreeMap<String, String>>("weight_map")?.into_values().collect();
    let is_plain = |name: &str| matches!(Path::new(name).components().collect::<Vec<_>>()[..], [Component::Normal(_)]);
    match shards.iter().find(|name| !is_plain(name)) {
        Some(name) => Err(index.invalid("weight_map", format_args!("{name:?} is not a file in the model's folder"))),
        None => Ok(shards),
    }
}

/// The files that may hold MMS's adapter for `language`, in order of preference.
pub fn adapter_files(language: &str) -> [String; 2] {
    ["safetensors", "bin"].map(|ending| format!("adapter.{language}.{ending}"))
}

/// Finds the tensors of one weight file.
pub fn read_file(path: &Path) -> Result<Tensors> {
    let file = Arc::new(File::open(path).map_err(|cause| Error::io(path.display(), &cause))?);
    let tensors = Bytes::from_file(&file, 0, None, LoadMode::Map).and_then(|bytes| {
        if bytes.starts_with(b"version https://git-lfs") {
            Err(Error::bad_input("this is a Git LFS pointer, not the weights; run `git lfs pull` in the folder"))
        } else if path.extension().is_some_and(|ending| ending == "bin") {
            torch::read(&file, &bytes)
        } else {
            safetensors::read(&file, &bytes)
        }
    });
    tensors.map_err(|error| error.at(path.display()))
}

fn cut_off(len: usize) -> Error {
    Error::bad_input(format!("the file looks cut off after {len} bytes; download it again"))
}
