//! What every other layer stands on: errors, memory, files, threads and contact with the caller.

mod axis;
mod container;
mod device;
mod error;
#[allow(unsafe_code)]
mod hints;
mod input;
#[allow(unsafe_code)]
mod mapping;
mod monitor;
mod output;
mod panics;
mod scratch;
mod threads;

pub use device::{Device, Precision};
pub use error::{Error, ErrorKind, Result};
pub use input::Input;
pub use mapping::{Bytes, LoadMode};
pub use monitor::{Cancellation, Level, Monitor, Progress};

#[doc(hidden)]
pub use self::{
    axis::ticks,
    container::{Container, FORMAT_VERSION},
    error::try_reserve,
    input::without_compression,
    mapping::{Array, keep_freed_memory},
    output::{Prepared, write_atomically, write_file, write_text_atomically},
    scratch::{available_memory, is_held_in_memory},
    threads::Threads,
};

pub(crate) use error::{check_range, try_filled};
pub(crate) use mapping::ArrayBuilder;
pub(crate) use panics::{catch_quietly, silence_panics};
pub(crate) use scratch::{Draft, DraftPart, Drain, Pool, Scratch, Sink, Spool, SpoolWriter};

pub(crate) use hints::{call_wide, prefetch, with_wide_vectors};
