//! A Hugging Face folder, as the start of fine-tuning.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use lugha::base::{Monitor, Precision, available_memory};
use lugha::neural::{Checkpoint, read_tensors};
use lugha::text::read_to_string;
use lugha::{Error, ErrorKind, Result};
use serde_json::{Value, json};
use tch::Tensor;
use xxhash_rust::xxh3::Xxh3;

use super::names::Names;
use crate::export::{COMPANIONS, Export};
use crate::weights::Weights;

/// Reading a model and opening it in the library takes about this many times the size of its weights in f32.
const COPIES: u64 = 4;

pub struct Pretrained {
    pub names: Names,
    /// On the host, with the table of embeddings under its usual name alone.
    pub weights: Weights,
    pub export: Export,
    /// Of the weights.
    pub checksum: String,
}

/// The folder's tensors and their checksum.
fn read_weights(folder: &Path) -> Result<(Weights, String)> {
    let (mut weights, mut checksum, mut room) = (Weights::new(), Xxh3::new(), available_memory() / COPIES / 4);
    for tensor in read_tensors(folder)? {
        let (name, shape, values) = tensor?;
        let too_large = || Error::new(ErrorKind::OutOfMemory, "this model is too large for the memory that is free");
        room = room.checked_sub(values.len() as u64).ok_or_else(too_large)?;
        checksum.update(bytemuck::cast_slice(&values));
        let tensor = Tensor::from_slice(&values).view(&*Vec::from_iter(shape.iter().map(|&size| size as i64)));
        weights.insert(name.strip_prefix("model.").unwrap_or(&name).into(), tensor);
    }
    Ok((weights, format!("{:016x}", checksum.digest())))
}

impl Pretrained {
    pub fn read(folder: &Path, precision: Precision, monitor: &Monitor) -> Result<Self> {
        // The library says best what is wrong with a folder.
        let problem = Checkpoint::read(folder, monitor).err();
        let config = read_to_string(&folder.join("config.json")).ok().and_then(|json| serde_json::from_str(&json).ok());
        let mut config: Value = config.unwrap_or_default();
        let names = match (config["model_type"].as_str().map(|family| Names::of(family).ok_or(family)), problem) {
            (Some(Ok(names)), None) => names,
            (Some(Ok(_)) | None, Some(problem)) => return Err(problem),
            (family, _) => {
                let family = family.and_then(Result::err).unwrap_or_default();
                let known = "T5, mT5, Whisper and the models of `lugha-train translator` can";
                return Err(
                    Error::unsupported(format!("a {family} model cannot be fine-tuned; {known}")).at(folder.display())
                );
            }
        };
        let mut files = BTreeMap::new();
        for (name, path) in COMPANIONS.map(|name| (name, folder.join(name))).into_iter().filter(|file| file.1.exists())
        {
            files.insert(name, fs::read(&path).map_err(|cause| Error::io(path.display(), &cause))?);
        }

        let (mut weights, checksum) = read_weights(folder).map_err(|error| error.at(folder.display()))?;
        let copies: Vec<_> = names.tables().iter().filter_map(|&name| weights.remove(name)).collect();
        let head = weights.remove(names.head());
        let table = copies.first().or(head.as_ref()).ok_or_else(|| Error::bad_input("the model has no embeddings"))?;
        if copies.iter().any(|copy| !copy.equal(table)) {
            return Err(Error::unsupported("its encoder and decoder must share their embeddings").at(folder.display()));
        }
        let is_own = |head: &&Tensor| config["tie_word_embeddings"] == false || !head.equal(table);
        weights.extend(head.as_ref().filter(is_own).map(|head| (names.head().into(), head.shallow_clone())));
        weights.insert(names.table().into(), table.shallow_clone());

        // The result has one task, and is saved in f32.
        let stale = ["_name_or_path", "task_specific_params", "torch_dtype", "dtype"];
        config.as_object_mut().into_iter().for_each(|config| config.retain(|key, _| !stale.contains(&key.as_str())));
        Ok(Self { names, weights, export: Export { config, files, tokenizer: None, precision }, checksum })
    }

    /// One of the folder's JSON files.
    pub fn json(&self, name: &str) -> Result<Option<Value>> {
        let parse = |bytes: &Vec<u8>| serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes));
        self.export.files.get(name).map(parse).transpose().map_err(|cause| Error::bad_input(cause).at(name))
    }

    /// Makes Whisper transcribe the language `code` unless it is told otherwise.
    pub fn force_language(&mut self, code: &str) -> Result<()> {
        let mut search = self.json("generation_config.json")?.unwrap_or_else(|| self.export.config.clone());
        (search["language"], search["task"]) = (json!(code), json!("transcribe"));
        for file in [&mut search, &mut self.export.config] {
            file.as_object_mut().map(|file| file.remove("forced_decoder_ids"));
        }
        self.export.set_json("generation_config.json", &search);
        Ok(())
    }

    /// The model as it stands, in the library. It is staged beside `output`.
    pub fn open(&self, output: &Path) -> Result<std::sync::Arc<lugha::neural::Network>> {
        let weights = self.weights.iter().map(|(name, tensor)| (name.clone(), tensor.shallow_clone()));
        self.export.open(output, &self.names.published(weights.collect()))
    }
}
