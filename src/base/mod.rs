//! What every other layer stands on: errors, memory, files, threads and contact with the caller.

mod axis;
mod container;
mod device;
mod error;
mod input;
#[allow(unsafe_code)]
mod mapping;
mod monitor;
mod output;
mod scratch;
mod threads;

pub use axis::ticks;
pub use container::{Container, FORMAT_VERSION};
pub use device::{Device, Precision};
pub use error::{Error, ErrorKind, Result, try_filled, try_reserve};
pub use input::Input;
pub use mapping::{Array, ArrayBuilder, Bytes, LoadMode, keep_freed_memory};
pub use monitor::{Cancellation, Level, Monitor, Progress};
pub use output::{write_atomically, write_file, write_text_atomically};
pub use scratch::{
    Draft, DraftPart, Drain, Pool, Scratch, Sink, Spool, SpoolWriter, available_memory, is_held_in_memory,
};
pub use threads::Threads;
