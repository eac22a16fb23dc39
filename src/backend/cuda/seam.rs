//! All that the back end asks of a driver and of cuBLAS.

use std::ops::Add;
use std::sync::Arc;

use crate::base::{Device, Precision, Result};

/// A place in device memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Address(pub u64);

impl Address {
    /// Stands for an absent array.
    pub const NULL: Self = Self(0);
}

impl Add<usize> for Address {
    type Output = Self;

    fn add(self, bytes: usize) -> Self {
        Self(self.0 + bytes as u64)
    }
}

/// One run of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// The kernel's name in `kernels/`.
    pub kernel: &'static str,
    /// Blocks along x and y.
    pub grid: [u32; 2],
    /// Threads in a block.
    pub threads: u32,
    /// The bytes of the kernel's one argument.
    pub arguments: &'a [u8],
}

/// What cuBLAS applies to a product after its bias.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Epilogue {
    /// Nothing.
    None,
    /// The tanh approximation of GELU.
    Gelu,
}

/// The sizes and types of a [`Product`], which are column-major, as in cuBLAS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// Rows of C: a layer's outputs.
    pub m: usize,
    /// Columns of C: the batch's rows.
    pub n: usize,
    /// Rows of A and B, and their leading dimension: a layer's inputs.
    pub k: usize,
    /// The leading dimension of C.
    pub ldc: usize,
    /// Whether C is f32 whatever the precision. Then there is no bias or epilogue.
    pub wide: bool,
    /// What follows the bias.
    pub epilogue: Epilogue,
}

/// `C = epilogue(Aᵀ B + beta C + bias)`, summed in f32.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    /// Sizes and types.
    pub shape: Shape,
    /// The weights.
    pub a: Address,
    /// The input.
    pub b: Address,
    /// The output.
    pub c: Address,
    /// `[m]` in the driver's precision, or null.
    pub bias: Address,
    /// Zero or one.
    pub beta: f32,
}

/// A device, with the kernels of one precision loaded.
pub trait Driver: Send + Sync {
    /// Which device this is.
    fn device(&self) -> Device;

    /// The precision that the kernels were compiled for.
    fn precision(&self) -> Precision;

    /// The bytes that are not yet allocated.
    fn free_memory(&self) -> Result<usize>;

    /// Uninitialised memory, aligned to 256 bytes.
    fn allocate(&self, bytes: usize) -> Result<Address>;

    /// Gives back what [`Self::allocate`] gave.
    fn free(&self, address: Address);

    /// A new, independent order of work.
    fn stream(self: Arc<Self>) -> Result<Box<dyn Stream>>;
}

/// Work that the device does in order, while the host goes on.
pub trait Stream: Send {
    /// Copies to the device. `bytes` may change as soon as this returns.
    fn upload(&mut self, to: Address, bytes: &[u8]) -> Result<()>;

    /// Waits for all earlier work, and copies to the host.
    fn download(&mut self, from: Address, bytes: &mut [u8]) -> Result<()>;

    /// Copies within the device.
    fn copy(&mut self, from: Address, to: Address, bytes: usize) -> Result<()>;

    /// Runs a kernel.
    fn launch(&mut self, launch: &Launch<'_>) -> Result<()>;

    /// Multiplies matrices.
    fn multiply(&mut self, product: &Product) -> Result<()>;

    /// Waits for all earlier work.
    fn synchronize(&mut self) -> Result<()>;

    /// From now on, launches and products are recorded instead of run, and nothing else may be asked.
    fn begin_recording(&mut self) -> Result<()>;

    /// Ends the recording, and returns its number.
    fn end_recording(&mut self) -> Result<usize>;

    /// Runs a recording, with the very addresses that it was made with.
    fn replay(&mut self, recording: usize) -> Result<()>;

    /// Lets go of all recordings.
    fn forget_recordings(&mut self) -> Result<()>;
}
