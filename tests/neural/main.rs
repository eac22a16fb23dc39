//! Networks, their files and their tokenisers. `fixtures/make*.py` wrote the tiny models and their references.
#![cfg(feature = "neural")]

#[path = "../common/mod.rs"]
mod common;

mod acoustic;
mod convert;
mod errors;
#[cfg(feature = "hub")]
mod hub;
mod languages;
mod ledger;
mod parity;
mod scorer;
mod settings;
mod subwords;
mod support;
mod whisper;
