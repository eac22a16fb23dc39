//! The CPU back end, on every instruction set that this processor has.
#![cfg(feature = "neural")]

mod invariance;
mod misuse;
mod process;
mod suite;
mod weights;

use lugha::backend::cpu::{Cpu, Isa, request_amx};
use lugha::base::Precision;

fn backends(precision: Precision) -> impl Iterator<Item = Cpu> {
    request_amx();
    Isa::available().into_iter().inspect(|isa| println!("{}", isa.name())).map(move |isa| Cpu::with_isa(precision, isa))
}

#[test]
fn f32_passes_the_suite() {
    backends(Precision::F32).for_each(|cpu| suite::check(&cpu, 2e-5));
}

#[test]
fn int8_passes_the_suite() {
    backends(Precision::Int8).for_each(|cpu| suite::check(&cpu, 4e-2));
}
