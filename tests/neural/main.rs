//! Networks, their files and their tokenisers. `fixtures/make.py` wrote the tiny models and their references.
#![cfg(feature = "neural")]

#[path = "../common/mod.rs"]
mod common;

mod parity;
mod support;
