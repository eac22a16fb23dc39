//! Networks as models: a feed-forward LM, and the transformer families that score, translate and transcribe.
//!
//! A [`Checkpoint`] is a model on the host, read from a Hugging Face folder or a `.lugha` file. A
//! [`Network`] is a checkpoint put on a back end. There is one transformer block; a family only
//! says what shape it has and what its weights are called. wav2vec2 scores no tokens, so it is an
//! [`AcousticCheckpoint`] and then an [`AcousticModel`].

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

pub use acoustic::{ACOUSTIC_KIND, AcousticCheckpoint, AcousticModel, AcousticRunner};
pub use checkpoint::{Checkpoint, KIND};
pub use families::relative_buckets;
pub use files::read_tensors;
pub use generation::{EarlyStopping, Generation};
#[cfg(feature = "hub")]
pub use hub::Hub;
pub use languages::Direction;
pub use network::Network;
pub use shape::{Order, StackShape};
pub use whisper::WhisperConfig;
