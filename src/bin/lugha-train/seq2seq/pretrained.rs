//! A Hugging Face folder, as the start of fine-tuning.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;

use lugha::base::{Monitor, Precision, available_memory};
use lugha::neural::{Checkpoint, WhisperConfig, read_tensors};
use lugha::text::{Token, read_to_string};
use lugha::{Error, ErrorKind, Result};
use serde_json::{Value, json};
use tch::Tensor;
use xxhash_rust::xxh3::Xxh3;

use super::Examples;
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

fn remove(file: &mut Value, keys: &[&str]) {
    file.as_object_mut().into_iter().for_each(|file| file.retain(|key, _| !keys.contains(&key.as_str())));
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
        remove(&mut config, &["_name_or_path", "task_specific_params", "torch_dtype", "dtype"]);
        Ok(Self { names, weights, export: Export { config, files, tokenizer: None, precision }, checksum })
    }

    /// One of the folder's JSON files.
    pub fn json(&self, name: &str) -> Result<Option<Value>> {
        let parse = |bytes: &Vec<u8>| serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes));
        self.export.files.get(name).map(parse).transpose().map_err(|cause| Error::bad_input(cause).at(name))
    }

    /// Has `change` edit the settings of searches, which an older model has in its `config.json`.
    fn change_search(&mut self, change: impl Fn(&mut Value)) -> Result<()> {
        let mut search = self.json("generation_config.json")?.unwrap_or_else(|| self.export.config.clone());
        change(&mut search);
        self.export.set_json("generation_config.json", &search);
        Ok(())
    }

    /// Lets a translator with a limit on its output write at least `tokens`.
    pub fn allow_length(&mut self, tokens: usize) -> Result<()> {
        self.change_search(|search| {
            if let Some(most) = search["max_new_tokens"].as_u64().or(search["max_length"].as_u64()) {
                search["max_new_tokens"] = most.max(tokens as u64).into();
                remove(search, &["max_length"]);
            }
        })
    }

    /// Makes Whisper transcribe `language` unless it is told otherwise, and lifts its bans on the tokens of `examples`.
    /// Those fall on much punctuation, and on any first letter, such as ɓ, that follows a space of its own.
    pub fn suit(&mut self, whisper: &WhisperConfig, language: Option<&str>, examples: &impl Examples) -> Result<()> {
        let targets = || (0..examples.len()).map(|index| examples.target(index));
        let without = |banned: &[Token], used: HashSet<&Token>| {
            Vec::from_iter(banned.iter().copied().filter(|token| !used.contains(token)))
        };
        let mut settings = json!({
            "suppress_tokens": without(&whisper.suppress, targets().flatten().collect()),
            "begin_suppress_tokens": without(&whisper.begin_suppress, targets().flat_map(<[_]>::first).collect()),
            "no_timestamps_token_id": whisper.no_timestamps,
            "is_multilingual": whisper.multilingual,
        });
        if let Some(language) = language {
            let tokens = whisper.languages.iter().map(|(code, token)| (format!("<|{code}|>"), *token));
            (settings["language"], settings["lang_to_id"]) = (json!(language), tokens.collect());
            settings["task"] = json!("transcribe");
            settings["task_to_id"] = json!({"transcribe": whisper.transcribe, "translate": whisper.translate});
        }
        self.change_search(|search| {
            remove(search, &["forced_decoder_ids"]);
            settings.as_object().into_iter().flatten().for_each(|(key, value)| search[key] = value.clone());
        })?;
        remove(&mut self.export.config, &["forced_decoder_ids", "suppress_tokens", "begin_suppress_tokens"]);
        Ok(())
    }

    /// The model as it stands, in the library. It is staged beside `output`.
    pub fn open(&self, output: &Path) -> Result<std::sync::Arc<lugha::neural::Network>> {
        let weights = self.weights.iter().map(|(name, tensor)| (name.clone(), tensor.shallow_clone()));
        self.export.open(output, &self.names.published(weights.collect()))
    }
}
