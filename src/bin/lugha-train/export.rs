//! Writes trained weights as a `.lugha` file, and as a folder for `transformers`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lugha::base::{Device, Monitor, Precision, write_file};
use lugha::engine::sweep::Text;
use lugha::neural::{Checkpoint, Network};
use lugha::text::subwords::Subwords;
use lugha::text::{Token, Tokenizer};
use lugha::{Error, ErrorKind, Result};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::corpus::Corpus;
use crate::shared::outputs::folder_of;
use crate::torch;
use crate::weights::Weights;

/// Marks the `config.json` of a folder that may be replaced.
const MAKER: (&str, &str) = ("trained_with", "lugha-train");

/// What a folder may hold beside its `config.json` and its weights.
pub const COMPANIONS: [&str; 12] = [
    "added_tokens.json",
    "generation_config.json",
    "merges.txt",
    "normalizer.json",
    "preprocessor_config.json",
    "processor_config.json",
    "sentencepiece.bpe.model",
    "special_tokens_map.json",
    "spiece.model",
    "tokenizer.json",
    "tokenizer_config.json",
    "vocab.json",
];

/// The form that a model is written in.
pub struct Export {
    pub config: Value,
    /// The contents of some of the [`COMPANIONS`].
    pub files: BTreeMap<&'static str, Vec<u8>>,
    /// What the `.lugha` file has in place of any tokeniser among the `files`.
    pub tokenizer: Option<Arc<Subwords>>,
    pub precision: Precision,
}

/// The folder for `transformers` that goes with the model `file`.
pub fn folder_beside(file: &Path) -> PathBuf {
    file.with_added_extension("hf")
}

fn safetensors(weights: &Weights) -> Result<Vec<u8>> {
    let all: Vec<_> = weights.iter().map(|(name, tensor)| (name, tensor.size(), torch::bytes(tensor))).collect();
    let views = all.iter().map(|(name, shape, bytes)| {
        TensorView::new(Dtype::F32, shape.iter().map(|&size| size as usize).collect(), bytes).map(|view| (name, view))
    });
    let views = views.collect::<Result<Vec<_>, _>>().map_err(Error::invalid)?;
    safetensors::serialize(views, Some([("format".into(), "pt".into())].into())).map_err(Error::invalid)
}

/// Whether nothing of the user's would be lost by writing a model into `folder`.
pub fn is_free(folder: &Path) -> bool {
    let config = fs::read(folder.join("config.json")).ok().and_then(|json| serde_json::from_slice::<Value>(&json).ok());
    let is_empty = || fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
    !folder.exists() || is_empty() || config.is_some_and(|config| config[MAKER.0] == MAKER.1)
}

/// An empty folder beside `file`, which goes when it is dropped. Making one also shows that `file` can be written.
/// Its name is always the same, so that a run which resumes clears what a killed one left.
pub fn staging_folder(file: &Path) -> Result<TempDir> {
    let (folder, name) = (folder_of(file), format!(".{}.partial", file.file_name().unwrap_or_default().display()));
    let _ = fs::remove_dir_all(folder.join(&name));
    let made = tempfile::Builder::new().prefix(&name).rand_bytes(0).tempdir_in(folder);
    made.map_err(|cause| Error::io(folder.display(), &cause.kind().into()))
}

impl Export {
    /// For a new network over `tokenizer`, which completes its `config`. It has no folder until [`Self::add_tokenizer`].
    pub fn over(tokenizer: Arc<Subwords>, mut config: Value, precision: Precision) -> Self {
        config["vocab_size"] = tokenizer.vocabulary().len().into();
        (config["bos_token_id"], config["eos_token_id"]) = (Subwords::START.into(), Subwords::END.into());
        Self { config, files: BTreeMap::new(), tokenizer: Some(tokenizer), precision }
    }

    pub fn set_json(&mut self, name: &'static str, contents: &Value) {
        self.files.insert(name, format!("{contents:#}\n").into());
    }

    /// Adds the tokeniser in the form of `transformers`, if it has one, where it gives each text `marker`. That form is
    /// tried on `dev`, as other tools' files have their own ways.
    pub fn add_tokenizer(&mut self, marker: Token, dev: &[Text], monitor: &Monitor) -> Result<()> {
        let Some(tokenizer) = &self.tokenizer else { return Ok(()) };
        let json = match tokenizer.to_json(marker) {
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                monitor.warn(format_args!("there will be no folder for transformers: {error}"));
                return Ok(());
            }
            json => json?,
        };
        let tokens = |tokenizer| Corpus::read(dev, tokenizer, "dev", monitor).map(|corpus| corpus.tokens);
        if tokens(&Subwords::from_json(json.clone(), None)?)? != tokens(tokenizer)? {
            monitor.warn(
                "the folder's tokenizer.json cuts some rare characters or markers otherwise than the .lugha file",
            );
        }
        let padding = self.config["pad_token_id"].as_u64().map_or(Subwords::END, |token| token as Token);
        let settings = json!({
            "tokenizer_class": "PreTrainedTokenizerFast",
            "unk_token": "<unk>",
            "bos_token": "<s>",
            "eos_token": "</s>",
            "pad_token": String::from_utf8_lossy(tokenizer.vocabulary().word(padding)),
            "split_special_tokens": true,
            "model_input_names": ["input_ids", "attention_mask"],
        });
        self.files.insert("tokenizer.json", json.into());
        self.set_json("tokenizer_config.json", &settings);
        Ok(())
    }

    /// Writes a temporary folder beside `file`, and reads it with the code that reads any other network.
    fn stage(&self, file: &Path, weights: &Weights, monitor: &Monitor) -> Result<(TempDir, Checkpoint)> {
        let (staging, mut config) = (staging_folder(file)?, self.config.clone());
        config[MAKER.0] = MAKER.1.into();
        write_file(&staging.path().join("config.json"), format!("{config:#}\n"))?;
        write_file(&staging.path().join("model.safetensors"), safetensors(weights)?)?;
        self.files.iter().try_for_each(|(name, contents)| write_file(&staging.path().join(name), contents))?;
        let checkpoint = Checkpoint::read_with(staging.path(), self.tokenizer.clone(), monitor)?;
        Ok((staging, checkpoint))
    }

    /// The network as the library would run it on the CPU, had it been written to `file`.
    pub fn open(&self, file: &Path, weights: &Weights) -> Result<Arc<Network>> {
        let quiet = &Monitor::default();
        let (_staging, checkpoint) = self.stage(file, weights, quiet)?;
        let precision = if self.precision == Precision::Int8 { Precision::Int8 } else { Precision::F32 };
        Network::open(&checkpoint, Device::Cpu, Some(precision), quiet).map(Arc::new)
    }

    pub fn write(&self, file: &Path, weights: &Weights, monitor: &Monitor) -> Result<()> {
        let (staging, checkpoint) = self.stage(file, weights, monitor)?;
        checkpoint.to_container(self.precision, monitor)?.save(file, monitor)?;
        if self.tokenizer.is_some() && !self.files.contains_key("tokenizer.json") {
            return Ok(());
        }
        let folder = &folder_beside(file);
        let replace = |name: &str| match (staging.path().join(name), folder.join(name)) {
            (new, old) if new.exists() => fs::rename(new, old),
            // An earlier model's tokeniser or settings would be taken for this one's.
            (_, old) if old.exists() => fs::remove_file(old),
            _ => Ok(()),
        };
        let mut names = ["config.json", "model.safetensors"].into_iter().chain(COMPANIONS);
        let written = fs::create_dir_all(folder).and_then(|()| names.try_for_each(replace));
        written.map_err(|cause| Error::io(folder.display(), &cause))
    }
}
