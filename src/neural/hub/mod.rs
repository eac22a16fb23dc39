//! Downloads from the Hugging Face hub, into the cache that its Python client keeps, so that each model is fetched once.

mod address;
mod blob;
mod client;
mod repository;

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use repository::Repository;

use super::acoustic::Tokens;
use super::config::Config;
use super::families::Family;
use super::files::{self, WEIGHT_FILES};
use super::tokenizers::{companion_files, main_files};
use crate::base::{Error, ErrorKind, Monitor, Result};
use crate::text::read_to_string;

/// Where models come from, and where they are kept.
#[derive(Clone)]
pub struct Hub {
    /// The hub's address, such as `https://huggingface.co`.
    pub endpoint: String,
    /// The folder of `models--OWNER--NAME` folders.
    pub cache: PathBuf,
    /// Opens private and gated models. It is sent to the endpoint's own scheme, host and port only.
    pub token: Option<String>,
    /// Whether to use the cache alone.
    pub offline: bool,
    /// How long a server may stay silent.
    pub timeout: Duration,
    /// How long to wait before a failed request is made again. It doubles for each of the next three.
    pub pause: Duration,
}

impl Hub {
    /// The settings that the standard `HF_*` variables give.
    pub fn from_environment() -> Result<Self> {
        let variable = |name: &str| env::var(name).ok().filter(|value| !value.is_empty());
        let is_on = |name: &str| {
            variable(name).is_some_and(|value| ["1", "on", "true", "yes"].contains(&&*value.to_ascii_lowercase()))
        };
        let path = |name: &str| {
            let path = PathBuf::from(env::var_os(name).filter(|value| !value.is_empty())?);
            path.strip_prefix("~").map_or(Some(path.clone()), |rest| Some(env::home_dir()?.join(rest)))
        };
        let caches = path("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let home = path("HF_HOME").or_else(|| Some(caches?.join("huggingface")));
        let cache =
            path("HF_HUB_CACHE").or_else(|| path("HUGGINGFACE_HUB_CACHE")).or_else(|| Some(home.as_ref()?.join("hub")));
        let saved_token =
            || read_to_string(&path("HF_TOKEN_PATH").or_else(|| Some(home.as_ref()?.join("token")))?).ok();
        let token = variable("HF_TOKEN").or_else(|| variable("HUGGING_FACE_HUB_TOKEN")).or_else(saved_token);
        let token = token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
        let seconds = ["HF_HUB_DOWNLOAD_TIMEOUT", "HF_HUB_ETAG_TIMEOUT"]
            .into_iter()
            .filter_map(|name| variable(name)?.parse::<u32>().ok().filter(|&seconds| seconds > 0));
        Ok(Self {
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            cache: cache.ok_or_else(|| Error::invalid("there is no home folder to keep models in; set HF_HOME"))?,
            token: token.filter(|_| !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")),
            offline: is_on("HF_HUB_OFFLINE") || is_on("TRANSFORMERS_OFFLINE"),
            timeout: Duration::from_secs(seconds.max().unwrap_or(10).into()),
            pause: Duration::from_secs(1),
        })
    }

    /// The folder of the model `OWNER/NAME` or `OWNER/NAME@REVISION`, with the files that Lugha reads.
    /// If the hub cannot be reached, a copy in the cache serves.
    pub fn fetch(&self, name: &str, monitor: &Monitor) -> Result<PathBuf> {
        self.fetch_language(name, None, monitor)
    }

    /// As [`Self::fetch`], with the adapter for `language` if the model has one for each, as MMS does.
    pub fn fetch_language(&self, name: &str, language: Option<&str>, monitor: &Monitor) -> Result<PathBuf> {
        self.find(name, language, monitor).map_err(|error| error.at(format_args!("hf:{name}")))
    }

    fn find(&self, name: &str, language: Option<&str>, monitor: &Monitor) -> Result<PathBuf> {
        let mut repository = Repository::new(self, name, monitor)?;
        let cached = repository.cached();
        if self.offline {
            let message =
                format!("it is not in the cache, {}, and HF_HUB_OFFLINE forbids a download", self.cache.display());
            return cached.ok_or_else(|| Error::new(ErrorKind::NotFound, message));
        }
        match (download(&mut repository, language), cached) {
            (Err(error), Some(folder)) if matches!(error.kind(), ErrorKind::Io | ErrorKind::NotFound) => {
                monitor.warn(format_args!("hf:{name}: {error}; using the copy in the cache"));
                Ok(folder)
            }
            (Err(error), _) => Err(error),
            (Ok(folder), _) => {
                // A shared cache may be read-only, and yet have all the files.
                if let Err(error) = repository.record_revision() {
                    monitor.warn(format_args!("hf:{name}: {error}; this copy will not be found offline"));
                }
                Ok(folder)
            }
        }
    }
}

fn download(repository: &mut Repository<'_>, language: Option<&str>) -> Result<PathBuf> {
    let folder = repository.resolve("config.json")?;
    repository.first_of(&["config.json"])?;
    // An architecture that cannot be run is refused before its weights are fetched.
    let family = Family::of(&Config::read(&folder.join("config.json"))?)?;
    let tokenizer = repository.first_of(main_files(family))?;
    for file in ["generation_config.json", "tokenizer_config.json"].iter().chain(companion_files(tokenizer)) {
        repository.fetch(file)?;
    }
    if matches!(family, Family::Whisper | Family::Wav2Vec2) {
        repository.fetch("preprocessor_config.json")?;
        repository.fetch("processor_config.json")?;
    }
    if family == Family::Wav2Vec2 {
        let tokens = Tokens::read(&folder, language)?;
        if let Some([first, second]) = tokens.language.as_deref().map(files::adapter_files) {
            match repository.first_of(&[&first, &second]) {
                Err(error) if error.kind() == ErrorKind::NotFound && tokens.is_default => {}
                fetched => drop(fetched?),
            }
        }
    }
    let weights = repository.first_of(&WEIGHT_FILES)?;
    if weights.ends_with(".json") {
        files::shards(&folder.join(weights))?.iter().try_for_each(|shard| repository.first_of(&[shard]).map(drop))?;
    }
    Ok(folder)
}
