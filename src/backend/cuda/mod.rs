//! The CUDA back end: cuBLAS for products, and the kernels in `kernels/` for the rest.
//!
//! Everything here talks to the device through [`seam`], so that the same launch code drives
//! NVIDIA's driver or, in the tests, the kernels' sources running on the host.

mod arguments;
mod head;
mod layout;
mod memory;
mod nvidia;
mod operations;
mod parts;
mod queue;
pub mod seam;
mod speech;

use std::sync::{Arc, Mutex, PoisonError};

use self::memory::{Allocation, Format};
pub use self::nvidia::{Card, cards};
pub use self::queue::CudaQueue;
use self::seam::{Address, Driver, Stream};
use super::{Backend, Weights};
use crate::base::{Device, Error, Precision, Result};

/// One GPU at one precision.
pub struct Cuda {
    driver: Arc<dyn Driver>,
    format: Format,
    replays: bool,
    /// Uploads weights.
    loader: Mutex<Box<dyn Stream>>,
}

/// A matrix on the device. Its rows are followed by rows of zeros, up to a multiple of eight.
#[derive(Clone)]
pub struct Matrix {
    memory: Arc<Allocation>,
    rows: usize,
    columns: usize,
}

/// Numbers on the device in f32, followed by zeros up to a multiple of eight.
#[derive(Clone)]
pub struct Vector {
    memory: Arc<Allocation>,
    len: usize,
    /// The same numbers in the back end's precision, for cuBLAS to add as a bias.
    narrow: Address,
}

impl Cuda {
    /// Opens GPU number `index`. Without a `precision` it computes in f16, unless the network's
    /// activations need a `wide_range`: then in bf16, or in f32 on a card that lacks it.
    pub fn new(index: u32, precision: Option<Precision>, wide_range: bool) -> Result<Self> {
        if let Some(precision) = precision {
            Format::of(precision)?;
        }
        let card = nvidia::card(index)?;
        let precision = precision.unwrap_or(match (wide_range, card.has_bf16()) {
            (false, _) => Precision::F16,
            (true, true) => Precision::Bf16,
            (true, false) => Precision::F32,
        });
        let replays = nvidia::may_record(&card)?;
        Ok(Self { replays, ..Self::with_driver(nvidia::open(&card, precision)?)? })
    }

    /// A back end on any implementation of the seam.
    pub fn with_driver(driver: Arc<dyn Driver>) -> Result<Self> {
        let (format, loader) = (Format::of(driver.precision())?, Mutex::new(Arc::clone(&driver).stream()?));
        Ok(Self { driver, format, replays: true, loader })
    }

    /// Launches every kernel by itself and records no graphs: the reference for replayed steps.
    #[must_use]
    pub fn eager(self) -> Self {
        Self { replays: false, ..self }
    }

    /// The number format of matrices and activations.
    pub fn precision(&self) -> Precision {
        self.driver.precision()
    }
}

impl Backend for Cuda {
    type Matrix = Matrix;
    type Vector = Vector;
    type Queue = CudaQueue;

    fn device(&self) -> Device {
        self.driver.device()
    }

    fn matrix(&self, weights: &Weights) -> Result<Matrix> {
        /// Numbers converted at a time: few enough to stay in the cache.
        const PIECE: usize = 1 << 17;
        let (rows, columns) = (weights.rows(), weights.columns());
        if rows.max(columns) > i32::MAX as usize / 8 {
            return Err(Error::unsupported(format!("a {rows} by {columns} matrix is too large for the GPU kernels")));
        }
        let (padded, row_size) = (rows.next_multiple_of(8), columns * self.format.size());
        let memory = Allocation::new(&self.driver, padded * row_size)?;
        let mut loader = self.loader.lock().unwrap_or_else(PoisonError::into_inner);
        let step = (PIECE / columns).max(1).next_multiple_of(8);
        let (mut values, mut bytes) = (Vec::new(), Vec::new());
        for first in (0..rows).step_by(step) {
            values.resize(step.min(rows - first) * columns, 0.0);
            weights.read_rows(first, &mut values)?;
            values.resize(step.min(padded - first) * columns, 0.0);
            loader.upload(memory.address() + first * row_size, self.format.encode(&values, &mut bytes))?;
        }
        loader.synchronize()?;
        Ok(Matrix { memory: Arc::new(memory), rows, columns })
    }

    fn vector(&self, values: &[f32]) -> Result<Vector> {
        let mut padded = values.to_vec();
        padded.resize(values.len().max(1).next_multiple_of(8), 0.0);
        let wide_size = size_of_val(&padded[..]).next_multiple_of(256);
        let memory = Allocation::new(&self.driver, wide_size + padded.len() * self.format.size())?;
        let narrow = memory.address() + wide_size;
        let mut loader = self.loader.lock().unwrap_or_else(PoisonError::into_inner);
        loader.upload(memory.address(), bytemuck::cast_slice(&padded))?;
        loader.upload(narrow, self.format.encode(&padded, &mut Vec::new()))?;
        loader.synchronize()?;
        Ok(Vector { memory: Arc::new(memory), len: values.len(), narrow })
    }

    fn queue(&self, _threads: usize) -> Result<CudaQueue> {
        CudaQueue::new(&self.driver, self.format, self.replays)
    }
}

impl Vector {
    /// The address of the f32 numbers, which must be `len`; `what` names them in the error.
    fn expect(&self, len: usize, what: &str) -> Result<Address> {
        expect_size(self.len, len, what).map(|()| self.memory.address())
    }

    /// As [`Self::expect`], with null for a missing vector.
    fn optional(vector: Option<&Self>, len: usize, what: &str) -> Result<Address> {
        vector.map_or(Ok(Address::NULL), |vector| vector.expect(len, what))
    }
}

/// Kernels trust their arguments, so every size is checked before a launch.
fn expect_size(actual: usize, expected: usize, what: &str) -> Result<()> {
    if actual == expected {
        return Ok(());
    }
    Err(Error::invalid(format!("{what}: expected a size of {expected}, but got {actual}")))
}
