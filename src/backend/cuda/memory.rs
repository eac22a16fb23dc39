//! Device memory with an owner, and the number formats that it holds.

use std::sync::Arc;

use bytemuck::Pod;
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use super::seam::{Address, Driver, Stream};
use crate::base::{Error, Precision, Result};

/// A precision that the kernels are compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    F32,
    F16,
    Bf16,
}

impl Format {
    pub fn of(precision: Precision) -> Result<Self> {
        match precision {
            Precision::F32 => Ok(Self::F32),
            Precision::F16 => Ok(Self::F16),
            Precision::Bf16 => Ok(Self::Bf16),
            Precision::Int8 => Err(Error::unsupported("int8 runs on the CPU only; on CUDA use f16, bf16 or f32")),
        }
    }

    /// Bytes in one number.
    pub fn size(self) -> usize {
        if self == Self::F32 { 4 } else { 2 }
    }

    /// The bytes of `values` in this format, in `scratch` if they need converting.
    pub fn encode<'a>(self, values: &'a [f32], scratch: &'a mut Vec<u16>) -> &'a [u8] {
        if self == Self::F32 {
            return bytemuck::cast_slice(values);
        }
        scratch.resize(values.len(), 0);
        if self == Self::F16 {
            bytemuck::cast_slice_mut::<_, f16>(scratch).convert_from_f32_slice(values);
        } else {
            bytemuck::cast_slice_mut::<_, bf16>(scratch).convert_from_f32_slice(values);
        }
        bytemuck::cast_slice(scratch)
    }

    /// Downloads `len` numbers of this format.
    pub fn download(self, stream: &mut dyn Stream, from: Address, len: usize) -> Result<Vec<f32>> {
        fn numbers<T: Pod + Into<f32>>(stream: &mut dyn Stream, from: Address, len: usize) -> Result<Vec<f32>> {
            let mut stored = crate::base::try_filled(T::zeroed(), len)?;
            stream.download(from, bytemuck::cast_slice_mut(&mut stored))?;
            Ok(stored.into_iter().map(T::into).collect())
        }
        match self {
            Self::F32 => numbers::<f32>(stream, from, len),
            Self::F16 => numbers::<f16>(stream, from, len),
            Self::Bf16 => numbers::<bf16>(stream, from, len),
        }
    }
}

/// Device memory that is freed when dropped.
pub struct Allocation {
    driver: Arc<dyn Driver>,
    address: Address,
    size: usize,
}

impl Allocation {
    /// Holds no memory yet.
    pub fn empty(driver: &Arc<dyn Driver>) -> Self {
        Self { driver: Arc::clone(driver), address: Address::NULL, size: 0 }
    }

    pub fn new(driver: &Arc<dyn Driver>, size: usize) -> Result<Self> {
        Ok(Self { driver: Arc::clone(driver), address: driver.allocate(size)?, size })
    }

    pub fn address(&self) -> Address {
        self.address
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Makes room for `size` bytes. If that moves the memory, its contents are lost.
    pub fn fit(&mut self, stream: &mut dyn Stream, size: usize) -> Result<Address> {
        if size > self.size {
            stream.synchronize()?;
            *self = Self::empty(&self.driver);
            *self = Self::new(&self.driver, size)?;
        }
        Ok(self.address)
    }

    /// As [`Self::fit`], with room to spare, for small arrays whose size changes from step to step.
    pub fn fit_loosely(&mut self, stream: &mut dyn Stream, size: usize) -> Result<Address> {
        self.fit(stream, size.next_power_of_two().max(1 << 18))
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.size > 0 {
            self.driver.free(self.address);
        }
    }
}

/// Several arrays that go to the device in one copy.
#[derive(Default)]
pub struct Parcel {
    /// Four-byte words, with each array starting on a multiple of 16 bytes.
    words: Vec<u32>,
}

impl Parcel {
    pub fn clear(&mut self) {
        self.words.clear();
    }

    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words)
    }

    /// Appends `items`, then `filler` words up to `len` items in all. Returns their offset in bytes.
    pub fn push_padded<T: Pod>(&mut self, items: &[T], len: usize, filler: u32) -> usize {
        let start = self.words.len();
        self.words.extend_from_slice(bytemuck::cast_slice(items));
        self.words.resize((start + len * size_of::<T>() / 4).next_multiple_of(4), filler);
        4 * start
    }

    /// Appends `items`, and returns their offset in bytes.
    pub fn push<T: Pod>(&mut self, items: &[T]) -> usize {
        self.push_padded(items, items.len(), 0)
    }

    /// The words from byte `offset` on.
    pub fn words_mut(&mut self, offset: usize) -> &mut [u32] {
        &mut self.words[offset / 4..]
    }

    /// Uploads the parcel to the start of `memory`.
    pub fn send(&self, stream: &mut dyn Stream, memory: &mut Allocation) -> Result<Address> {
        let address = memory.fit_loosely(stream, self.bytes().len())?;
        stream.upload(address, self.bytes()).map(|()| address)
    }
}
