//! The library as a whole: its version, its features and the devices that it can use.

use std::ffi::c_char;

use super::arguments::text;
use super::error::{lugha_error, lugha_status};
use super::guard;
use super::options::fill;
use crate::base::{Error, ErrorKind};
use crate::engine;

/// The number in the library's SONAME. Within it, the ABI only grows.
pub const LUGHA_ABI_VERSION: u32 = 1;

/// A processor that networks can run on.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct lugha_device {
    /// Set by the call that fills it.
    pub size: usize,
    /// What to give as `device` when opening a model: "cpu" or "cuda:N".
    pub id: [c_char; 24],
    /// The product's name, or the CPU's architecture.
    pub name: [c_char; 256],
    /// Bytes of memory on a GPU; 0 for the CPU.
    pub memory: u64,
}

/// As much of `text` as fits before a NUL.
fn fixed<const N: usize>(text: &str) -> [c_char; N] {
    let kept = &text.as_bytes()[..text.floor_char_boundary(N - 1)];
    std::array::from_fn(|index| kept.get(index).map_or(0, |&byte| byte as c_char))
}

/// The version of the library that is loaded, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn lugha_library_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// The `LUGHA_ABI_VERSION` of the library that is loaded.
#[unsafe(no_mangle)]
pub extern "C" fn lugha_library_abi_version() -> u32 {
    LUGHA_ABI_VERSION
}

/// Whether this build has the feature "neural" (networks and translation), "audio" (with "neural",
/// transcription), "subwords" (subword tokenisers), "cuda", "hub" (downloads) or "xz-zstd" (those two compressions).
/// Every build exports every function; those that need a missing feature give `LUGHA_UNSUPPORTED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_library_has_feature(name: *const c_char) -> bool {
    let features = [
        ("audio", cfg!(feature = "audio")),
        ("subwords", cfg!(feature = "subwords")),
        ("neural", cfg!(feature = "neural")),
        ("cuda", cfg!(feature = "cuda")),
        ("hub", cfg!(feature = "hub")),
        ("xz-zstd", cfg!(feature = "xz-zstd")),
    ];
    // SAFETY: the ABI's contract.
    unsafe { text(name, "name") }.is_ok_and(|name| features.contains(&(name, true)))
}

/// Fills `device`, which is `size` bytes long. Number 0 is the CPU, the GPUs follow, and past the last it gives
/// `LUGHA_NOT_FOUND`. It starts the CUDA driver if there is one, which a child that is forked afterwards cannot use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_library_device(
    index: usize,
    device: *mut lugha_device,
    size: usize,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let all = engine::devices();
            let missing = || Error::new(ErrorKind::NotFound, format!("there is no device {index} among {}", all.len()));
            let found = all.get(index).ok_or_else(missing)?;
            let (id, name) = (fixed(&found.device.to_string()), fixed(&found.name));
            Ok(fill(device, size, lugha_device { size, id, name, memory: found.memory })?)
        })
    }
}

/// Asks Linux to let this process use Intel's AMX, and says whether networks opened from now on will.
/// Lugha never asks by itself, since `sigaltstack` then refuses stacks under about 12 KiB for good.
#[unsafe(no_mangle)]
pub extern "C" fn lugha_library_request_amx() -> bool {
    with_networks!(guard::or(false, crate::backend::cpu::request_amx) => false)
}
