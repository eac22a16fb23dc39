//! The ARPA text format, as real toolkits write it. Its values are log10; ours are natural logarithms.

mod number;
mod read;
mod sort;
mod write;

pub use read::{ArpaOptions, has_header, read_arpa};
pub use write::write;
