//! Language models and decoders for speech recognition and translation.
//!
//! Every source of scores is a [`lm::Scorer`], and every search takes any scorer. Start at
//! [`engine`], which opens a model by path and decodes or translates with it. Modules are layered:
//! each imports only from the layers below it (see `docs/architecture.md`).

#![deny(unsafe_code)]

#[cfg(target_endian = "big")]
compile_error!("model files are little-endian and are read in place");

pub mod base;

#[cfg(feature = "audio")]
pub mod audio;
pub mod text;

pub mod lm;

#[cfg(feature = "neural")]
pub mod backend;
pub mod classes;
#[cfg(feature = "corpus")]
pub mod corpus;
pub mod metrics;
pub mod ngram;
pub mod topics;

pub mod compose;
#[cfg(feature = "neural")]
pub mod neural;
pub mod search;

pub mod engine;

#[allow(unsafe_code)]
pub mod capi;

pub use base::{Error, ErrorKind, Result};
