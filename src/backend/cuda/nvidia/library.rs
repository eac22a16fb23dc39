//! Finds and starts the driver. cudarc panics on a missing library or function, so both are looked for first.

use std::ffi::CStr;
use std::sync::OnceLock;

use cudarc::driver::sys::{self, CUresult};

use crate::base::{Error, ErrorKind, Result};

/// Every driver function that is called, here or through `call!`. A test holds the list to the sources.
const FUNCTIONS: &str = "cuCtxPopCurrent_v2 cuCtxPushCurrent_v2 cuDeviceGet cuDeviceGetAttribute cuDeviceGetCount \
    cuDeviceGetName cuDevicePrimaryCtxGetState cuDevicePrimaryCtxRetain cuDeviceTotalMem_v2 cuDriverGetVersion \
    cuGetErrorString cuGraphDestroy cuGraphExecDestroy cuGraphInstantiateWithFlags cuGraphLaunch cuInit \
    cuLaunchKernel cuMemAlloc_v2 cuMemFree_v2 cuMemFreeHost cuMemGetInfo_v2 cuMemHostAlloc cuMemcpyDtoDAsync_v2 \
    cuMemcpyDtoHAsync_v2 cuMemcpyHtoDAsync_v2 cuModuleGetFunction cuModuleLoadData cuModuleUnload \
    cuStreamBeginCapture_v2 cuStreamCreate cuStreamDestroy_v2 cuStreamEndCapture cuStreamSynchronize \
    cuThreadExchangeStreamCaptureMode";

/// The oldest CUDA that reads our PTX.
pub const OLDEST: Version = Version(12_080);

/// A version of CUDA: a thousand times its major number, and ten times its minor.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub usize);

impl Version {
    pub fn of_driver() -> Result<Self> {
        let mut version = 0;
        call!(cuDriverGetVersion(&raw mut version)).map(|()| Self(version as usize))
    }

    pub fn major(self) -> usize {
        self.0 / 1000
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}.{}", self.major(), self.0 % 1000 / 10)
    }
}

/// The process that started the driver, or why it would not start.
static STARTED: OnceLock<Result<u32>> = OnceLock::new();

/// Calls a driver function, after [`initialise`] has succeeded, and turns its status into a `Result`.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        #[allow(clippy::macro_metavars_in_unsafe)]
        // SAFETY: `initialise` found the function. Callers pass handles that they own, pointers to
        // live locals or to their own pinned memory, and device addresses, which the host never reads.
        let status = unsafe { sys::$function($($argument),*) };
        check(status, stringify!($function))
    }};
}
pub(super) use call;

pub fn failure(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Device, message)
}

pub fn check(status: CUresult, function: &str) -> Result<()> {
    if status == CUresult::CUDA_SUCCESS {
        return Ok(());
    }
    let mut text = std::ptr::null();
    // SAFETY: the driver either leaves the pointer null or points it at a static C string.
    let text = unsafe {
        sys::cuGetErrorString(status, &raw mut text);
        if text.is_null() { c"no description" } else { CStr::from_ptr(text) }
    };
    let kind = if status == CUresult::CUDA_ERROR_OUT_OF_MEMORY { ErrorKind::OutOfMemory } else { ErrorKind::Device };
    Err(Error::new(kind, format!("{function} failed with CUDA error {}: {}", status as u32, text.to_string_lossy())))
}

/// Starts the driver, once.
pub fn initialise() -> Result<()> {
    STARTED.get_or_init(|| start().map(|()| std::process::id())).as_ref().map_err(Error::clone)?;
    own_process()
}

/// Fails in a forked child, where the driver's state is unusable and a call to it may hang.
pub fn own_process() -> Result<()> {
    match STARTED.get() {
        Some(Ok(process)) if *process != std::process::id() => {
            Err(failure("CUDA was started before this process was forked; open GPU models after forking, or spawn"))
        }
        _ => Ok(()),
    }
}

fn start() -> Result<()> {
    // SAFETY: this loads NVIDIA's library by its usual names, and only looks functions up.
    let missing = unsafe {
        if !sys::is_culib_present() {
            return Err(failure("no NVIDIA driver was found (libcuda); install one, or use the device cpu"));
        }
        FUNCTIONS.split(' ').find(|name| sys::culib().get::<*const ()>(name.as_bytes()).is_err())
    };
    if let Some(name) = missing {
        return Err(failure(format!(
            "the NVIDIA driver lacks {name}; Lugha needs a driver for CUDA {OLDEST} or later"
        )));
    }
    call!(cuInit(0)).map_err(|error| error.at("the NVIDIA driver does not start"))?;
    match Version::of_driver()? {
        old if old < OLDEST => {
            Err(failure(format!("the NVIDIA driver is for CUDA {old}; Lugha needs {OLDEST} or later")))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_function_that_is_called_is_looked_for() {
        let sources =
            [include_str!("mod.rs"), include_str!("library.rs"), include_str!("stream.rs"), include_str!("blas.rs")];
        let listed: Vec<_> = super::FUNCTIONS.split(' ').chain(super::super::blas::FUNCTIONS.split(' ')).collect();
        let called: Vec<_> = sources
            .iter()
            .flat_map(|source| source.split('('))
            .filter_map(|before| before.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next())
            .filter(|name| name.starts_with("cu") && name.contains(char::is_uppercase))
            .collect();
        assert_eq!(called.iter().find(|name| !listed.contains(name)), None);
        assert_eq!(listed.iter().find(|name| !called.contains(name)), None);
    }
}
