//! Networks as models: a feed-forward LM, and the transformer families that score, translate and transcribe.
//!
//! A checkpoint is a model on the host, read from a Hugging Face folder or a `.lugha` file. A [`Network`] is a
//! checkpoint put on a back end; [`crate::engine::network`] opens one. There is one transformer block; a family only
//! says what shape it has and what its weights are called. wav2vec2 scores no tokens, so it is an [`AcousticModel`].

mod acoustic;
mod checkpoint;
mod config;
mod families;
mod feed_forward;
mod files;
mod generation;
#[cfg(feature = "hub")]
mod hub;
mod languages;
mod loader;
mod network;
mod scorer;
mod shape;
mod tokenizers;
mod transformer;
mod whisper;

pub use acoustic::{AcousticModel, AcousticRunner};
pub use generation::{EarlyStopping, Generation};
#[cfg(feature = "hub")]
pub use hub::Hub;
pub use network::Network;
pub use whisper::WhisperConfig;

#[doc(hidden)]
pub use self::{
    acoustic::AcousticCheckpoint,
    checkpoint::{Checkpoint, KIND},
    families::relative_buckets,
    files::read_tensors,
    languages::Direction,
    shape::{Order, StackShape},
};

pub(crate) use acoustic::ACOUSTIC_KIND;
