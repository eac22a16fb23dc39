//! Each family turns its configuration into a [`Shape`], and its weights' names into the shared ones.

mod defaults;
mod feed_forward;
mod gpt2;
mod llama;
mod marian;
mod plan;
mod t5;
pub mod wav2vec2;
mod whisper;

pub use defaults::complete;
pub use plan::Plan;
pub use t5::relative_buckets;

use super::config::Config;
use super::files::WEIGHT_FILES;
use super::shape::Shape;
use crate::base::{Error, Result};

/// A kind of network that a Hugging Face folder may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    FeedForward,
    Gpt2,
    Llama,
    T5,
    Mt5,
    Marian,
    M2m100,
    Whisper,
    Wav2Vec2,
}

/// Each family's `model_type`.
const NAMES: [(&str, Family); 9] = [
    ("ffnn", Family::FeedForward),
    ("gpt2", Family::Gpt2),
    ("llama", Family::Llama),
    ("t5", Family::T5),
    ("mt5", Family::Mt5),
    ("marian", Family::Marian),
    ("m2m_100", Family::M2m100),
    ("whisper", Family::Whisper),
    ("wav2vec2", Family::Wav2Vec2),
];

impl Family {
    /// The family that `config.json` names, if it can be run.
    pub fn of(config: &Config) -> Result<Self> {
        let refusal = |what: String| Error::unsupported(what).at(config.place());
        let name: String = config.require("model_type")?;
        let Some(&(_, family)) = NAMES.iter().find(|(known, _)| *known == name) else {
            let known = NAMES.map(|(known, _)| known).join(", ");
            return Err(refusal(format!("the architecture {name:?} is not supported; these are: {known}")));
        };
        for class in config.get_or("architectures", Vec::<String>::new())? {
            if family == Family::Wav2Vec2 && !class.ends_with("ForCTC") {
                return Err(refusal(format!(
                    "the architecture {class} has not been fine-tuned to transcribe with CTC"
                )));
            }
            if class
                .split_once("For")
                .is_some_and(|(_, job)| !matches!(job, "CausalLM" | "ConditionalGeneration" | "CTC"))
            {
                return Err(refusal(format!("the architecture {class} does not predict tokens")));
            }
        }
        config.refuse(&["quantization_config", "pruned_heads", "add_cross_attention", "per_layer_config"])?;
        config.insist("is_causal", true)?;
        if config.get::<String>("transformers_weights")?.is_some_and(|name| !WEIGHT_FILES[..2].contains(&&*name)) {
            return Err(config.unsupported("transformers_weights"));
        }
        Ok(family)
    }

    /// Reads the shape from `config`, and has `plan` pick the weights for it.
    pub fn plan(self, config: &Config, plan: &mut Plan) -> Result<Shape> {
        let config = &complete(self, config);
        match self {
            Self::FeedForward => feed_forward::plan(config, plan),
            Self::Gpt2 => gpt2::plan(config, plan),
            Self::Llama => llama::plan(config, plan),
            Self::T5 | Self::Mt5 => t5::plan(self, config, plan),
            Self::Marian | Self::M2m100 => marian::plan(self, config, plan),
            Self::Whisper => whisper::plan(config, plan),
            Self::Wav2Vec2 => {
                Err(Error::invalid("a CTC model scores no tokens; use it with `lugha transcribe`").at(config.place()))
            }
        }
    }
}
