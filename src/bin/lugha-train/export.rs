//! Writes trained weights as a `.lugha` file, and as a folder for `transformers`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lugha::base::{Monitor, Precision, write_file};
use lugha::neural::Checkpoint;
use lugha::text::Tokenizer;
use lugha::text::subwords::Subwords;
use lugha::{Error, Result};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::shared::outputs::folder_of;
use crate::torch;
use crate::weights::Weights;

/// Marks the `config.json` of a folder that may be replaced.
const MAKER: (&str, &str) = ("trained_with", "lugha-train");

/// The form that a model is written in.
pub struct Export {
    pub tokenizer: Arc<Subwords>,
    pub precision: Precision,
    /// The contents of a `tokenizer.json`, if a folder is to go beside the file.
    pub tokenizer_json: Option<String>,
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
pub fn staging_folder(file: &Path) -> Result<TempDir> {
    let folder = folder_of(file);
    TempDir::with_prefix_in(".lugha-", folder).map_err(|cause| Error::io(folder.display(), &cause.kind().into()))
}

impl Export {
    /// The file is made from a folder by the code that converts any other network.
    pub fn write(&self, file: &Path, mut config: Value, weights: &Weights, monitor: &Monitor) -> Result<()> {
        let tokenizer = &self.tokenizer;
        config["vocab_size"] = tokenizer.vocabulary().len().into();
        (config["bos_token_id"], config["eos_token_id"]) = (Subwords::START.into(), Subwords::END.into());
        config[MAKER.0] = MAKER.1.into();
        let (config, tensors) = (format!("{config:#}\n"), safetensors(weights)?);
        let write_network = |folder: &Path| {
            write_file(&folder.join("config.json"), &config)
                .and_then(|()| write_file(&folder.join("model.safetensors"), &tensors))
        };

        let staging = staging_folder(file)?;
        write_network(staging.path())?;
        let checkpoint = Checkpoint::read_with(staging.path(), Some(Arc::clone(tokenizer)), monitor)?;
        checkpoint.to_container(self.precision, monitor)?.save(file, monitor)?;

        let (Some(tokenizer_json), folder) = (&self.tokenizer_json, &folder_beside(file)) else { return Ok(()) };
        fs::create_dir_all(folder).map_err(|cause| Error::io(folder.display(), &cause))?;
        write_network(folder)?;
        write_file(&folder.join("tokenizer.json"), tokenizer_json)?;
        let settings = json!({
            "tokenizer_class": "PreTrainedTokenizerFast",
            "unk_token": "<unk>",
            "bos_token": "<s>",
            "eos_token": "</s>",
            "pad_token": "</s>",
            "split_special_tokens": true,
            "model_input_names": ["input_ids", "attention_mask"],
        });
        write_file(&folder.join("tokenizer_config.json"), format!("{settings:#}\n"))
    }
}
