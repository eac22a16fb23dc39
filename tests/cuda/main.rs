//! The CUDA back end against the CPU's. `emulated` needs no GPU; `gpu` runs the same checks, and larger ones, on a card.
#![cfg(all(feature = "cuda", target_os = "linux"))]

#[path = "../common/mod.rs"]
mod common;
#[path = "../backend/suite/mod.rs"]
mod suite;

mod cases;
#[cfg(feature = "cli")]
mod driver;
mod emulated;
mod emulator;
mod families;
mod faults;
mod gpu;
mod speech;
#[cfg(feature = "cli")]
mod stand_in;
