//! The seam's real implementation: NVIDIA's driver and cuBLASLt, loaded at run time.

mod blas;
mod library;
mod stream;

use std::ffi::{CStr, CString};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, PoisonError};

use cudarc::driver::sys::{self, CUdevice_attribute, CUstreamCaptureMode};

use self::library::{call, check, initialise, own_process};
use self::stream::NvidiaStream;
use super::seam::{Address, Driver, Stream};
use crate::base::{Device, Error, ErrorKind, Precision, Result};

/// An NVIDIA GPU.
#[derive(Clone, Debug)]
pub struct Card {
    /// The `N` of `cuda:N`.
    pub index: u32,
    /// The product's name.
    pub name: String,
    /// Bytes of memory.
    pub memory: u64,
    /// The compute capability, such as 75 for 7.5.
    pub capability: u32,
    handle: sys::CUdevice,
}

impl Card {
    /// Whether the card computes in bf16.
    pub fn has_bf16(&self) -> bool {
        self.capability >= 80
    }
}

/// The GPUs that the driver sees, or why the driver cannot be used.
pub fn cards() -> Result<Vec<Card>> {
    initialise()?;
    let mut count = 0;
    call!(cuDeviceGetCount(&raw mut count))?;
    (0..count)
        .map(|index| {
            let (mut handle, mut memory, mut major, mut minor, mut name) = (0, 0, 0, 0, [0u8; 256]);
            call!(cuDeviceGet(&raw mut handle, index))?;
            call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, handle))?;
            call!(cuDeviceTotalMem_v2(&raw mut memory, handle))?;
            call!(cuDeviceGetAttribute(
                &raw mut major,
                CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                handle
            ))?;
            call!(cuDeviceGetAttribute(
                &raw mut minor,
                CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                handle
            ))?;
            let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
            Ok(Card {
                index: index as u32,
                name,
                memory: memory as u64,
                capability: (10 * major + minor) as u32,
                handle,
            })
        })
        .collect()
}

/// GPU number `index`.
pub fn card(index: u32) -> Result<Card> {
    let cards = cards().map_err(|error| error.at(Device::Cuda(index)))?;
    let missing = || format!("there is no cuda:{index}: the driver sees {} GPUs, numbered from 0", cards.len());
    cards.get(index as usize).cloned().ok_or_else(|| Error::new(ErrorKind::Device, missing()))
}

/// Whether to record graphs on `card`; to be asked before it is first opened. While a stream records, any thread's
/// wait for the whole device fails. So by default there are none if the host was on the card before us.
pub fn may_record(card: &Card) -> Result<bool> {
    static ALONE: Mutex<Vec<(u32, bool)>> = Mutex::new(Vec::new());
    match std::env::var_os("LUGHA_CUDA_GRAPHS").filter(|choice| !choice.is_empty()) {
        Some(choice) if choice == "0" || choice == "1" => return Ok(choice == "1"),
        Some(choice) => return Err(Error::invalid(format!("LUGHA_CUDA_GRAPHS is {choice:?}, and must be 0 or 1"))),
        None => {}
    }
    let mut alone = ALONE.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(&(_, is_alone)) = alone.iter().find(|(index, _)| *index == card.index) {
        return Ok(is_alone);
    }
    let (mut flags, mut active) = (0, 0);
    call!(cuDevicePrimaryCtxGetState(card.handle, &raw mut flags, &raw mut active))?;
    alone.push((card.index, active == 0));
    Ok(active == 0)
}

/// Loads the kernels of `precision` on `card`.
pub fn open(card: &Card, precision: Precision) -> Result<Arc<dyn Driver>> {
    let (ptx, oldest) = match precision {
        Precision::F16 => (concat!(include_str!("../../../../kernels/ptx/f16.ptx"), "\0"), 75),
        Precision::Bf16 => (concat!(include_str!("../../../../kernels/ptx/bf16.ptx"), "\0"), 80),
        _ => (concat!(include_str!("../../../../kernels/ptx/f32.ptx"), "\0"), 75),
    };
    if card.capability < oldest {
        let [has, needs] = [card.capability, oldest].map(|number| format!("{}.{}", number / 10, number % 10));
        return Err(Error::unsupported(format!(
            "{} has compute capability {has}, and {precision} needs {needs}",
            card.name
        )));
    }
    blas::load()?;
    let mut context = null_mut();
    call!(cuDevicePrimaryCtxRetain(&raw mut context, card.handle))?;
    let mut nvidia = Nvidia { card: card.clone(), precision, context, module: null_mut() };
    let _entered = nvidia.enter()?;
    call!(cuModuleLoadData(&raw mut nvidia.module, ptx.as_ptr().cast()))?;
    Ok(Arc::new(nvidia))
}

/// A card's primary context, which is shared with any other user of CUDA in the process. It is never
/// released, as cuBLAS's handle lives on in it.
struct Nvidia {
    card: Card,
    precision: Precision,
    context: sys::CUcontext,
    module: sys::CUmodule,
}

// SAFETY: the driver's contexts and modules may be used from any thread, and from several at once.
unsafe impl Send for Nvidia {}
// SAFETY: as for `Send`.
unsafe impl Sync for Nvidia {}

/// While this lives, our context and capture mode are the thread's. Afterwards the host's own are back.
struct Entered(CUstreamCaptureMode);

impl Drop for Entered {
    fn drop(&mut self) {
        let mut ours = null_mut();
        let _ = call!(cuThreadExchangeStreamCaptureMode(&raw mut self.0));
        let _ = call!(cuCtxPopCurrent_v2(&raw mut ours));
    }
}

impl Nvidia {
    fn enter(&self) -> Result<Entered> {
        own_process()?;
        call!(cuCtxPushCurrent_v2(self.context))?;
        // In the default mode, while the host records a graph on any thread, our allocations and waits would fail
        // and spoil it.
        let mut entered = Entered(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED);
        call!(cuThreadExchangeStreamCaptureMode(&raw mut entered.0)).map(|()| entered)
    }

    fn function(&self, kernel: &str) -> Result<sys::CUfunction> {
        let (name, mut function) = (CString::new(kernel).map_err(Error::invalid)?, null_mut());
        call!(cuModuleGetFunction(&raw mut function, self.module, name.as_ptr())).map(|()| function)
    }
}

impl Driver for Nvidia {
    fn device(&self) -> Device {
        Device::Cuda(self.card.index)
    }

    fn precision(&self) -> Precision {
        self.precision
    }

    fn free_memory(&self) -> Result<usize> {
        let (_entered, mut free, mut total) = (self.enter()?, 0, 0);
        call!(cuMemGetInfo_v2(&raw mut free, &raw mut total)).map(|()| free)
    }

    fn allocate(&self, bytes: usize) -> Result<Address> {
        let (_entered, mut address) = (self.enter()?, 0);
        match call!(cuMemAlloc_v2(&raw mut address, bytes)) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => Err(Error::out_of_memory(bytes).at(self.device())),
            outcome => outcome.map(|()| Address(address)),
        }
    }

    fn free(&self, address: Address) {
        if let Ok(_entered) = self.enter() {
            let _ = call!(cuMemFree_v2(address.0));
        }
    }

    fn stream(self: Arc<Self>) -> Result<Box<dyn Stream>> {
        Ok(Box::new(NvidiaStream::new(self)?))
    }
}

impl Drop for Nvidia {
    fn drop(&mut self) {
        if let (false, Ok(_entered)) = (self.module.is_null(), self.enter()) {
            let _ = call!(cuModuleUnload(self.module));
        }
    }
}
