//! Statuses and errors.

use std::ffi::{CString, c_char};

use super::arguments::c_string;
use super::guard::{self, Failure};

/// How a call went. Later versions may add failures.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum lugha_status {
    /// Success.
    LUGHA_OK = 0,
    /// The call does not accept one of its arguments.
    LUGHA_INVALID_ARGUMENT = 1,
    /// A file or model does not exist.
    LUGHA_NOT_FOUND = 2,
    /// The system refused to read or write.
    LUGHA_IO_ERROR = 3,
    /// A file or buffer does not hold what it should.
    LUGHA_BAD_INPUT = 4,
    /// This version, this build or this kind of model cannot do that.
    LUGHA_UNSUPPORTED = 5,
    /// Host or device memory ran out.
    LUGHA_OUT_OF_MEMORY = 6,
    /// The call's cancellation was raised.
    LUGHA_CANCELLED = 7,
    /// An accelerator or its driver is missing or failed.
    LUGHA_DEVICE_ERROR = 8,
    /// A callback of a host model failed, or gave NaN.
    LUGHA_CALLBACK_FAILED = 9,
    /// The caller's buffer is too small. The size that is needed has been stored.
    LUGHA_BUFFER_TOO_SMALL = 10,
    /// A fault in Lugha. If the call could change its handle, that handle is now poisoned.
    LUGHA_INTERNAL_ERROR = 11,
    /// The handle was poisoned by an earlier fault, and can only be freed.
    LUGHA_POISONED = 12,
}

/// A failure, with a message for people.
pub struct lugha_error {
    status: lugha_status,
    message: CString,
}

impl lugha_error {
    pub(super) fn boxed(Failure(status, message): Failure) -> *mut Self {
        Box::into_raw(Box::new(Self { status, message: c_string(&message) }))
    }
}

/// The status that came with the error; `LUGHA_OK` for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_error_status(error: *const lugha_error) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe { error.as_ref() }.map_or(lugha_status::LUGHA_OK, |error| error.status)
}

/// What went wrong, where, and what to do about it; "" for NULL. It lives as long as the error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_error_message(error: *const lugha_error) -> *const c_char {
    // SAFETY: the ABI's contract.
    unsafe { error.as_ref() }.map_or(c"", |error| &error.message).as_ptr()
}

/// Frees an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_error_free(error: *mut lugha_error) {
    // SAFETY: the ABI's contract.
    unsafe { guard::free(error) }
}
