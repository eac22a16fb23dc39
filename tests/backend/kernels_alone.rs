//! The kernels and their tests as a crate with no dependencies, which `tests/cross/run neon` builds in seconds.

#[allow(dead_code, reason = "some of it serves only the rest of the back end")]
#[path = "../../src/backend/cpu/kernels/mod.rs"]
mod kernels;

mod backend {
    /// Stands in for the library's own, which needs serde. The kernels match on every variant, so the two cannot drift apart.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Activation {
        Identity,
        Relu,
        Gelu,
        GeluTanh,
        Silu,
        Tanh,
    }
}
