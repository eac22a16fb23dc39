//! What C cannot test of the C ABI: the laws of host models, and faults inside the library. `run` tests the rest.

#![allow(clippy::undocumented_unsafe_blocks, reason = "each call keeps the contract in lugha.h")]

#[path = "../common/mod.rs"]
mod common;
#[cfg(feature = "cli")]
mod example;
mod faults;
mod host_laws;
