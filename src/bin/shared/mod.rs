//! What `lugha` and `lugha-train` share.

#[cfg(feature = "subwords")]
pub mod kind;
pub mod outputs;
#[cfg(feature = "subwords")]
pub mod sweep;
pub mod terminal;
