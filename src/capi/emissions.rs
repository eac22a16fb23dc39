//! A CTC model's output, read from a file.

use std::ffi::c_char;

use super::arguments::{file_path, put};
use super::error::{lugha_error, lugha_status};
use super::guard;
use crate::engine::emissions::Emissions;

/// A CTC model's output for one utterance, read from a file.
pub struct lugha_emissions {
    emissions: Emissions,
}

/// Reads a NumPy `.npy` matrix of 16, 32 or 64-bit floats.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_emissions_open(
    path: *const c_char,
    emissions: *mut *mut lugha_emissions,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(emissions, error, || {
            Ok(lugha_emissions { emissions: Emissions::open(file_path(path, "path")?)? })
        })
    }
}

/// Returns the scores, frame after frame, and stores their shape. They live as long as the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_emissions_values(
    emissions: *const lugha_emissions,
    frames: *mut usize,
    columns: *mut usize,
) -> *const f32 {
    // SAFETY: the ABI's contract.
    unsafe {
        let emissions = emissions.as_ref().map(|handle| &handle.emissions);
        put(frames, emissions.map_or(0, |emissions| emissions.frames));
        put(columns, emissions.map_or(0, |emissions| emissions.columns));
        emissions.map_or(std::ptr::null(), |emissions| emissions.values.as_ptr())
    }
}

/// Frees the emissions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_emissions_free(emissions: *mut lugha_emissions) {
    // SAFETY: the ABI's contract.
    unsafe { guard::free(emissions) }
}
