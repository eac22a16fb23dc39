//! The operations that networks are made of, on the CPU and on CUDA.
//!
//! A [`Backend`] holds weights, which all threads share. A [`Queue`] holds one scorer's working
//! memory and runs coarse, eager operations on `[rows, columns]` buffers, with sequences packed end
//! to end. There is no tensor graph and no broadcasting.

mod batch;
mod layers;
mod queue;
mod weights;

#[allow(unsafe_code)]
pub mod cpu;

#[cfg(feature = "cuda")]
#[allow(unsafe_code)]
pub mod cuda;

pub use batch::{Batch, Keys, Span};
pub use layers::{
    Activation, Addend, Attention, Convolution, Embedding, Linear, Norm, NormKind, Placement, RelativeBias,
};
pub use queue::{Backend, Buffer, Pool, Queue};
pub use weights::{Element, Weights};
