//! Transcription. A build without audio or networks has the same exports, which give "unsupported".

#![cfg_attr(not(all(feature = "audio", feature = "neural")), allow(unused))]

#[cfg(all(feature = "audio", feature = "neural"))]
mod inner;

pub mod model;
pub mod options;
pub mod recordings;

pub mod live;
pub mod transcript;
