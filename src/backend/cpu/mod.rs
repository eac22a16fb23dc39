//! The CPU back end, in f32 and int8. `docs/cpu.md` describes it.
//!
//! A row's results are the same to the last bit whatever else is in its batch, and however many
//! threads there are.

mod attention;
mod convolution;
mod head;
// Blocks of registers are arrays indexed by loops of constant length, which the compiler unrolls.
#[allow(clippy::needless_range_loop)]
mod kernels;
mod keys;
mod matrix;
mod memory;
mod product;
mod queue;
mod sequences;
mod stores;
mod team;

use std::sync::Arc;

pub use kernels::{Isa, request_amx};
pub use matrix::Matrix;
pub use queue::CpuQueue;

use super::{Backend, Weights};
use crate::base::{Device, Error, Precision, Result, Threads};

/// The host's processor, with one instruction set and one precision.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    precision: Precision,
    isa: Isa,
}

impl Cpu {
    /// Uses the instruction set that the variable `LUGHA_ISA` names, or else the fastest. Weights in
    /// f16 or bf16 are widened, and compute as f32.
    pub fn new(precision: Precision) -> Result<Self> {
        let Some(name) = std::env::var_os("LUGHA_ISA").filter(|name| !name.is_empty()) else {
            return Ok(Self::with_isa(precision, Isa::best()));
        };
        if name.eq_ignore_ascii_case("amx") {
            request_amx();
        }
        let available = Isa::available();
        let isa = available.iter().find(|isa| name.eq_ignore_ascii_case(isa.name())).ok_or_else(|| {
            let names = available.iter().map(|isa| isa.name()).collect::<Vec<_>>().join(", ");
            Error::unsupported(format!("LUGHA_ISA is {name:?}, but this processor offers only {names}"))
        })?;
        Ok(Self::with_isa(precision, *isa))
    }

    /// Uses one of [`Isa::available`].
    pub fn with_isa(precision: Precision, isa: Isa) -> Self {
        Self { precision: if precision == Precision::Int8 { precision } else { Precision::F32 }, isa }
    }

    /// What it computes in: f32 or int8.
    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// The instruction set in use.
    pub fn isa(&self) -> Isa {
        self.isa
    }
}

impl Backend for Cpu {
    type Matrix = Matrix;
    type Vector = Arc<[f32]>;
    type Queue = CpuQueue;

    fn device(&self) -> Device {
        Device::Cpu
    }

    fn matrix(&self, weights: &Weights) -> Result<Matrix> {
        Ok(weights.to_precision(self.precision)?.as_packed().expect("f32 and int8 are packed").clone())
    }

    fn vector(&self, values: &[f32]) -> Result<Self::Vector> {
        Ok(values.into())
    }

    fn queue(&self, threads: usize) -> Result<CpuQueue> {
        CpuQueue::new(*self, Threads::resolve(threads)?)
    }
}

/// Fails unless `what` is as large as it should be.
fn check_size(what: &str, actual: usize, expected: usize) -> Result<()> {
    if actual == expected {
        Ok(())
    } else {
        Err(Error::invalid(format!("expected {expected} {what}, but got {actual}")))
    }
}
