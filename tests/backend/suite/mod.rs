//! The operation suite, which every back end must pass: small, awkward cases, each against a naive twin.
//!
//! A tolerance is relative to the size of the results. These suit: 2e-5 for f32, 4e-3 for f16, and
//! 4e-2 for bf16 and int8.

mod attention;
mod head;
mod layers;
pub mod rig;
mod speech;
pub mod twin;

use lugha::backend::{Activation, Backend};
use rig::Rig;

pub const ACTIVATIONS: [Activation; 6] = [
    Activation::Identity,
    Activation::Relu,
    Activation::Gelu,
    Activation::GeluTanh,
    Activation::Silu,
    Activation::Tanh,
];

/// A case takes a fresh rig, and panics if the back end is wrong.
pub type Case<B> = fn(&mut Rig<'_, B>);

/// Every case, by name.
pub fn cases<B: Backend>() -> [(&'static str, Case<B>); 17] {
    [
        ("embeddings", layers::embeddings),
        ("norms", layers::norms),
        ("products", layers::products),
        ("gates", layers::gates),
        ("merges", layers::merges),
        ("convolutions", layers::convolutions),
        ("decoders", attention::decoders),
        ("encoders", attention::encoders),
        ("cross_attention", attention::cross_attention),
        ("beginnings", speech::beginnings),
        ("norms_in_place", speech::norms_in_place),
        ("filters", speech::filters),
        ("whole_sequences", speech::whole_sequences),
        ("programs", attention::programs),
        ("scores", head::scores),
        ("winners", head::winners),
        ("non_finite_logits", head::non_finite_logits),
    ]
}

/// Runs every case.
pub fn check<B: Backend>(backend: &B, tolerance: f64) {
    for (name, case) in cases() {
        println!("{name}");
        case(&mut Rig::new(backend, tolerance));
    }
}
