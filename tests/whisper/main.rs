//! Whisper as a recogniser, and what the search gained for it.

#[path = "../common/mod.rs"]
mod common;
#[cfg(all(feature = "audio", feature = "neural"))]
mod pretrained;
#[cfg(all(feature = "audio", feature = "neural"))]
mod random;
mod search;
#[allow(dead_code)]
#[path = "../translate/toy.rs"]
mod toy;
