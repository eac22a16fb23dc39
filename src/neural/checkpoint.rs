//! A network on the host: read from a Hugging Face folder or a `.lugha` file, and not yet on any back end.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::config::Config;
use super::families::{Family, Plan, complete};
use super::files::{self, Tensor};
use super::generation::Generation;
use super::languages::Languages;
use super::shape::{Body, Shape};
use super::tokenizers::Tokenizers;
use super::whisper::WhisperConfig;
use crate::backend::Weights;
use crate::base::{Array, Container, Error, Monitor, Precision, Result};
use crate::text::subwords::Subwords;
use crate::text::{Token, Tokenizer};

/// The kind of container that holds a network.
pub const KIND: &str = "network";

/// All that is known of a network besides its weights and tokenisers: a container's metadata.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    /// The `model_type` of `config.json`.
    pub family: String,
    /// What a conversion made of the matrices.
    pub precision: Option<Precision>,
    /// Whether activations overflow IEEE half precision.
    pub wide_range: bool,
    /// The token that every history begins with.
    pub start: Token,
    pub end: Token,
    pub shape: Shape,
    pub generation: Generation,
    pub languages: Languages,
    pub whisper: Option<WhisperConfig>,
}

/// A matrix that has not been read yet.
pub enum Matrix {
    Stored(Weights),
    /// Tensors to be stacked, and what their file calls them.
    Parts(String, Vec<Tensor>),
}

impl Matrix {
    /// Has `convert` take the matrix called `name`. Whatever it does not keep leaves memory at once.
    pub fn convert<T>(&self, name: &str, convert: impl FnOnce(&Weights) -> Result<T>) -> Result<T> {
        let (name, converted) = match self {
            Self::Stored(weights) => (name, convert(weights)),
            Self::Parts(name, parts) => (name.as_str(), files::stack(parts).and_then(|weights| convert(&weights))),
        };
        converted.map_err(|error| error.at(format_args!("the tensor {name}")))
    }
}

/// Weights, under the names that all families share.
#[derive(Default)]
pub struct Parameters {
    pub matrices: BTreeMap<String, Matrix>,
    pub vectors: BTreeMap<String, Array<f32>>,
}

impl Parameters {
    /// Views in place what [`Self::store`] stored.
    pub fn load(container: &Container) -> Result<Self> {
        let mut parameters = Self::default();
        for (section, _) in container.sections() {
            if let Some(name) = section.strip_prefix("vector.") {
                parameters.vectors.insert(name.to_owned(), container.array(section)?);
            } else if let Some(name) = section.strip_prefix("matrix.").filter(|name| !name.ends_with(".shape")) {
                parameters.matrices.insert(name.to_owned(), Matrix::Stored(Weights::load(container, section)?));
            }
        }
        Ok(parameters)
    }

    /// Adds all to `container`, with the matrices in the form that `precision` computes on.
    pub fn store(&self, container: &mut Container, precision: Precision, monitor: &Monitor) -> Result<()> {
        let Self { matrices, vectors } = self;
        for (done, (name, matrix)) in matrices.iter().enumerate() {
            monitor.progress("converting", done as u64, Some(matrices.len() as u64))?;
            let weights = matrix.convert(name, |weights| weights.to_precision(precision))?;
            weights.store(container, &format!("matrix.{name}"))?;
        }
        vectors.iter().for_each(|(name, values)| container.insert(&format!("vector.{name}"), values.bytes().clone()));
        Ok(())
    }
}

/// A network's configuration, tokenisers and weights. The matrices stay in their files until they are needed.
pub struct Checkpoint {
    pub(super) description: Description,
    pub(super) tokenizers: Tokenizers,
    pub(super) parameters: Parameters,
}

impl Checkpoint {
    /// Reads a folder as `save_pretrained` writes it.
    pub fn read(folder: &Path, monitor: &Monitor) -> Result<Self> {
        Self::read_with(folder, None, monitor)
    }

    /// As [`Self::read`]. A `tokenizer` that is given serves both sides, and the folder then needs none.
    pub fn read_with(folder: &Path, tokenizer: Option<Arc<Subwords>>, monitor: &Monitor) -> Result<Self> {
        let config = Config::of_model(folder)?;
        let family = Family::of(&config)?;
        let mut plan = Plan::new(folder, files::read(folder)?);
        let shape = family.plan(&config, &mut plan)?;
        let parameters = plan.finish(monitor);
        let width = shape.vocabulary();
        let settings = Config::read_if_present(&folder.join("tokenizer_config.json"))?.unwrap_or_default();
        let source_width = shape.encoder().map_or(width, |encoder| encoder.vocabulary);
        let tokenizers = match tokenizer {
            Some(target) => Tokenizers { source: Arc::clone(&target), target },
            None => Tokenizers::read(folder, family, &settings, source_width, width)?,
        };

        let search = Config::read_if_present(&folder.join("generation_config.json"))?;
        let search = search.as_ref().unwrap_or(&config);
        let translates = shape.encoder().is_some();
        // A translator's markers are those that it generates with. A chat model may list several ends there.
        let files = if translates { [search, &config] } else { [&config, search] };
        let token = |key: &str| {
            for file in files {
                match file.token(key)? {
                    Some(token) if token as usize >= width => {
                        return Err(file.invalid(key, format_args!("{token} is outside the vocabulary of {width}")));
                    }
                    Some(token) => return Ok(Some(token)),
                    None => {}
                }
            }
            Ok(complete(family, &config).token(key)?.filter(|&token| (token as usize) < width))
        };
        let end = token("eos_token_id")?.ok_or_else(|| config.invalid("eos_token_id", "this setting is missing"))?;
        let start = match token(if translates { "decoder_start_token_id" } else { "bos_token_id" })? {
            Some(start) => start,
            None if matches!(family, Family::T5 | Family::Mt5 | Family::Marian) => token("pad_token_id")?.unwrap_or(0),
            None => end,
        };
        let whisper = match &shape.body {
            Body::Transformer { encoder: Some(encoder), decoder } if family == Family::Whisper => {
                Some(WhisperConfig::read(folder, [&config, search], [encoder, decoder], &tokenizers.target, end)?)
            }
            _ => None,
        };
        let (generation, forced) = match (translates, &whisper) {
            (true, None) => (Generation::read(search, end, width, monitor)?, token("forced_bos_token_id")?),
            (true, Some(_)) => (Generation::read_for_speech(search, end, width, monitor)?, None),
            (false, _) => (Generation::default(), None),
        };
        let description = Description {
            family: config.require("model_type")?,
            precision: None,
            wide_range: matches!(family, Family::T5 | Family::Mt5),
            start,
            end,
            shape,
            generation,
            whisper,
            languages: Languages::read(family, &config, &settings, forced, tokenizers.source.vocabulary())?,
        };
        Ok(Self { description, tokenizers, parameters })
    }

    /// Reads in place what [`Self::to_container`] made.
    pub fn from_container(container: &Container) -> Result<Self> {
        if container.kind() != KIND {
            return Err(Error::unsupported(format!("a model of kind {:?} is not a network", container.kind())));
        }
        let parameters = Parameters::load(container)?;
        let target = Arc::new(Subwords::load(container, "tokenizer")?);
        let source = match container.sections().any(|(name, _)| name.starts_with("source_tokenizer.")) {
            true => Arc::new(Subwords::load(container, "source_tokenizer")?),
            false => Arc::clone(&target),
        };
        Ok(Self { description: container.metadata()?, tokenizers: Tokenizers { source, target }, parameters })
    }

    /// The whole network as one container, with its matrices in the form that `precision` computes on.
    pub fn to_container(&self, precision: Precision, monitor: &Monitor) -> Result<Container> {
        let mut container =
            Container::new(KIND, &Description { precision: Some(precision), ..self.description.clone() })?;
        self.parameters.store(&mut container, precision, monitor)?;
        let Tokenizers { source, target } = &self.tokenizers;
        target.store(&mut container, "tokenizer")?;
        if !Arc::ptr_eq(source, target) {
            source.store(&mut container, "source_tokenizer")?;
        }
        Ok(container)
    }

    /// The number format that the checkpoint was converted to; `None` if it came from a folder.
    pub fn precision(&self) -> Option<Precision> {
        self.description.precision
    }

    /// Whether this is Whisper, which scores text only against audio.
    pub(crate) fn is_speech(&self) -> bool {
        self.description.whisper.is_some()
    }

    /// Whether the network's activations overflow IEEE half precision, as T5's do.
    pub(crate) fn needs_wide_range(&self) -> bool {
        self.description.wide_range
    }
}
