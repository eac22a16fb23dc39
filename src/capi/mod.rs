//! The C ABI: argument conversion only. cbindgen makes `include/lugha.h` from this folder, so the
//! comments on public items are written for C programmers, and items appear in the header's order.
//!
//! # Safety
//!
//! Every export has one contract, which the header's opening states: a pointer is NULL, or is valid
//! for the length that goes with it; a string ends in NUL; a handle has not been freed. Safety
//! comments here call that "the ABI's contract".

#![allow(non_camel_case_types)]

/// The first expression in a build with networks. Otherwise the second, or else "unsupported".
macro_rules! with_networks {
    ($with:expr => $without:expr) => {{
        #[cfg(feature = "neural")]
        let value = $with;
        #[cfg(not(feature = "neural"))]
        let value = $without;
        value
    }};
    ($with:expr) => {
        with_networks!($with => Err(crate::Error::unsupported("this build of Lugha lacks the feature \"neural\"").into()))
    };
}

/// As `with_networks`, for a build that has audio too.
macro_rules! with_speech {
    ($with:expr) => {{
        #[cfg(all(feature = "audio", feature = "neural"))]
        let value = $with;
        #[cfg(not(all(feature = "audio", feature = "neural")))]
        let value = Err(crate::Error::unsupported("transcription needs the features \"audio\" and \"neural\"").into());
        value
    }};
}

mod arguments;
mod guard;
mod host_scorer;
mod source;
mod states;

// The library, and what every call shares.
pub mod error;
pub mod library;
pub mod monitor;
pub mod options;

// Making models.
pub mod open;

pub mod estimate;
pub mod rework;

pub mod classes;
pub mod compose;
pub mod host;

// Using them.
pub mod model;
pub mod score;

pub mod ngram;
pub mod scorer;

pub mod topics;

pub mod session;

// Searches.
pub mod alphabet;
pub mod emissions;

pub mod decoder;
pub mod stream;
pub mod translator_options;

pub mod translator;

pub mod transcriber;

pub mod rescorer;
pub mod result;
