//! Models made of other models.

pub mod bridge;
pub mod fusion;
