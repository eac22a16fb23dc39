//! Models made of other models.

pub mod bridge;
pub mod cache;
pub mod fusion;
pub mod mixture;
pub mod phrases;
pub mod reweight;
