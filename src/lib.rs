//! Language models and decoders for speech recognition and translation.
//!
//! Every source of scores is a [`lm::Scorer`], and every search takes any scorer. Here an n-gram model settles a
//! letter that the acoustic model got wrong:
//!
//! ```
//! use std::sync::Arc;
//!
//! use lugha::base::{Input, Monitor};
//! use lugha::engine::decode::{Decoder, Settings};
//! use lugha::lm::Model;
//! use lugha::text::{Lines, alphabet::Alphabet};
//!
//! // `lugha::engine::open` gives the same type for a model file of any kind.
//! let monitor = Monitor::default();
//! let text = Input::new("example", &b"the cat sat\na cat ran\n"[..]).map(Lines::new);
//! let lm: Arc<dyn Model> = Arc::new(lugha::ngram::estimate([text], &Default::default(), &monitor)?);
//!
//! // A row for each frame of sound, and a column for each token.
//! let alphabet = Alphabet::new(&["<blank>", "|", "a", "c", "k", "t"], &Default::default())?;
//! let frames = [[0.0, 0.0, 0.0, 0.4, 0.6, 0.0], [0.0, 0.0, 1.0, 0.0, 0.0, 0.0], [0.0, 0.0, 0.0, 0.0, 0.0, 1.0]];
//!
//! let alone = Decoder::new(alphabet.clone(), &[], None, &Settings::default(), &monitor)?;
//! assert_eq!(alone.decode(frames.as_flattened(), 6)?[0].text, "kat");
//! let guided = Decoder::new(alphabet, &[lm], None, &Settings::default(), &monitor)?;
//! assert_eq!(guided.decode(frames.as_flattened(), 6)?[0].text, "cat");
//! # Ok::<(), lugha::Error>(())
//! ```
//!
//! # The supported API
//!
//! | To | Use |
//! |---|---|
//! | Open any model, then score, decode, transcribe, translate, rescore or tune | [`engine`] |
//! | Make a model from text | [`ngram`], [`classes`], [`topics`] |
//! | Join models, bring one of your own, or run a bare search | [`compose`], [`lm`], [`search`] |
//! | Prepare text and judge results | `corpus`, [`metrics`] |
//! | Name what those take and give | [`base`], [`text`], `audio`, `neural` |
//!
//! `audio`, `corpus` and `neural` come with the Cargo features of those names. What these pages leave out, such as the
//! back ends, is public only for Lugha's own programs and tests, and may change in any release. The C ABI is described
//! in `include/lugha.h`, and the layers in `docs/architecture.md`.

#![deny(unsafe_code)]

#[cfg(target_endian = "big")]
compile_error!("model files are little-endian and are read in place");

pub mod base;

#[cfg(feature = "audio")]
pub mod audio;
pub mod text;

pub mod lm;

#[cfg(feature = "neural")]
#[doc(hidden)]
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
#[doc(hidden)]
pub mod capi;

pub use base::{Error, ErrorKind, Result};
