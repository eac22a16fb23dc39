//! The ARPA text format, as real toolkits write it. Its values are log10; ours are natural logarithms.

mod number;
mod read;
mod sort;
mod write;

pub use number::from_log10;
pub use read::{ArpaOptions, has_header, read_arpa};
pub use sort::{Records, into_tables};
pub use write::write;
