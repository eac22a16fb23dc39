//! What `lugha` and `lugha-train` share.

#[cfg(feature = "subwords")]
pub mod kind;
pub mod outputs;
#[cfg(all(feature = "audio", feature = "neural"))]
pub mod recordings;
#[cfg(feature = "subwords")]
pub mod sweep;
pub mod terminal;
