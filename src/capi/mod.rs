//! The C ABI: argument conversion only.
