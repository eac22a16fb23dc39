//! Mixtures, reweighting, the cache, hot words, and the sessions, recipes and commands that use them.

#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code)]
#[path = "../ctc/support.rs"]
mod ctc;

#[cfg(feature = "cli")]
mod commands;
mod hot_words;
mod mixtures;
mod sessions;
mod support;
#[cfg(feature = "neural")]
mod translation;
