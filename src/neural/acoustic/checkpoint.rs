//! A CTC model on the host: read from a Hugging Face folder or a `.lugha` file, and not yet on any back end.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::shape::AcousticShape;
use super::tokens::Tokens;
use crate::base::{Container, Error, ErrorKind, Monitor, Precision, Result};
use crate::neural::checkpoint::Parameters;
use crate::neural::config::Config;
use crate::neural::families::{Family, Plan, wav2vec2};
use crate::neural::files;

/// The kind of container that holds a CTC acoustic model.
pub const ACOUSTIC_KIND: &str = "acoustic";

/// All that is known of the model besides its weights: a container's metadata.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    pub family: String,
    pub precision: Option<Precision>,
    pub sampling_rate: u32,
    /// Whether each window is brought to a mean of zero and a variance of one.
    pub normalises: bool,
    pub shape: AcousticShape,
    pub tokens: Tokens,
}

/// A CTC model's configuration, tokens and weights, for one language.
pub struct AcousticCheckpoint {
    pub(super) description: Description,
    pub(super) parameters: Parameters,
}

impl AcousticCheckpoint {
    /// Whether the model in `folder` is one for [`Self::read`].
    pub(crate) fn is_in(folder: &Path) -> Result<bool> {
        Ok(Family::of(&Config::of_model(folder)?)? == Family::Wav2Vec2)
    }

    /// Reads a folder as `save_pretrained` writes it. `language` picks one of MMS's adapters; other models ignore it.
    pub fn read(folder: &Path, language: Option<&str>, monitor: &Monitor) -> Result<Self> {
        let config = Config::of_model(folder)?;
        if Family::of(&config)? != Family::Wav2Vec2 {
            return Err(Error::invalid("this is not a CTC acoustic model").at(folder.display()));
        }
        let (mut tokens, mut tensors) = (Tokens::read(folder, language)?, files::read(folder)?);
        if let Some(language) = &tokens.language {
            let names = files::adapter_files(language);
            match names.iter().map(|name| folder.join(name)).find(|path| path.is_file()) {
                Some(path) => tensors.append(&mut files::read_file(&path)?),
                None if tokens.is_default => {}
                None => {
                    return Err(Error::new(ErrorKind::NotFound, format!("there is no {}", names.join(" or ")))
                        .at(folder.display()));
                }
            }
        }
        let mut plan = Plan::new(folder, tensors);
        let shape = wav2vec2::plan(&config, &mut plan)?;
        tokens.fit(plan.rows("lm_head.weight"), &config)?;
        let features = Config::of_features(folder)?;
        let description = Description {
            family: config.require("model_type")?,
            precision: None,
            sampling_rate: features.size_or("sampling_rate", 16_000)? as u32,
            normalises: features.get_or("do_normalize", true)?,
            shape,
            tokens,
        };
        Ok(Self { description, parameters: plan.finish(monitor) })
    }

    /// Reads in place what [`Self::to_container`] made. If that is one of several languages, `language` must be it.
    pub fn from_container(container: &Container, language: Option<&str>) -> Result<Self> {
        if container.kind() != ACOUSTIC_KIND {
            return Err(Error::unsupported(format!(
                "a model of kind {:?} is not a CTC acoustic model",
                container.kind()
            )));
        }
        let description: Description = container.metadata()?;
        if let (Some(own), Some(asked)) = (&description.tokens.language, language)
            && !own.eq_ignore_ascii_case(asked)
        {
            return Err(Error::invalid(format!(
                "this file holds the language {own:?} alone; convert the model again for {asked:?}"
            )));
        }
        Ok(Self { description, parameters: Parameters::load(container)? })
    }

    /// The whole model as one container, with its matrices in the form that `precision` computes on.
    pub fn to_container(&self, precision: Precision, monitor: &Monitor) -> Result<Container> {
        let description = Description { precision: Some(precision), ..self.description.clone() };
        let mut container = Container::new(ACOUSTIC_KIND, &description)?;
        self.parameters.store(&mut container, precision, monitor).map(|()| container)
    }

    /// The number format that the checkpoint was converted to; `None` if it came from a folder.
    pub fn precision(&self) -> Option<Precision> {
        self.description.precision
    }
}
