//! Whole jobs: open any model, then score, rescore, decode, transcribe or translate with it.

pub mod adapt;
pub mod classes;
pub mod decode;
mod describe;
mod devices;
pub mod emissions;
#[cfg(feature = "neural")]
pub mod network;
mod open;
pub mod rescore;
pub mod score;
#[cfg(feature = "corpus")]
pub mod select;
mod settings_file;
#[cfg(feature = "subwords")]
pub mod sweep;
#[cfg(all(feature = "audio", feature = "neural"))]
pub mod transcribe;
#[cfg(feature = "neural")]
pub mod translate;

#[cfg(feature = "neural")]
pub use crate::backend::cpu::request_amx;
pub use describe::{Description, describe};
pub use devices::{DeviceInfo, devices};
pub use open::{OpenOptions, open, open_bytes, open_ngram};

#[doc(hidden)]
pub use devices::gpus;
