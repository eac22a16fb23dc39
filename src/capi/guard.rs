//! The boundary: no panic crosses it or prints, and failures become a status and an error.

use std::any::Any;
use std::mem::ManuallyDrop;
use std::sync::{Mutex, MutexGuard, Once, TryLockError};

use super::error::{lugha_error, lugha_status};
use crate::base::{Error, ErrorKind, catch_quietly, silence_panics};

/// Why a call failed.
pub(super) struct Failure(pub lugha_status, pub String);

/// The result of an export's body.
pub(super) type Outcome<T = ()> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::InvalidArgument => lugha_status::LUGHA_INVALID_ARGUMENT,
            ErrorKind::NotFound => lugha_status::LUGHA_NOT_FOUND,
            ErrorKind::Io => lugha_status::LUGHA_IO_ERROR,
            ErrorKind::BadInput => lugha_status::LUGHA_BAD_INPUT,
            ErrorKind::Unsupported => lugha_status::LUGHA_UNSUPPORTED,
            ErrorKind::OutOfMemory => lugha_status::LUGHA_OUT_OF_MEMORY,
            ErrorKind::Cancelled => lugha_status::LUGHA_CANCELLED,
            ErrorKind::Device => lugha_status::LUGHA_DEVICE_ERROR,
            ErrorKind::Callback => lugha_status::LUGHA_CALLBACK_FAILED,
        };
        Self(status, error.to_string())
    }
}

/// A panic on one of the library's threads is passed to the export that waits for it, so it must not print either.
fn catch<T>(body: impl FnOnce() -> T) -> Result<T, Box<dyn Any + Send>> {
    static HOOK: Once = Once::new();
    let is_own_thread = || std::thread::current().name().is_some_and(|name| name.starts_with("lugha-"));
    catch_quietly(|| {
        HOOK.call_once(|| silence_panics(is_own_thread));
        body()
    })
}

/// Runs the body of an export that has no status; a panic gives `fallback`.
pub(super) fn or<T>(fallback: T, body: impl FnOnce() -> T) -> T {
    catch(body).unwrap_or(fallback)
}

/// Runs the body of an export, and sets `*error` if `error` is not null.
pub(super) unsafe fn call(error: *mut *mut lugha_error, body: impl FnOnce() -> Outcome) -> lugha_status {
    let outcome = catch(body).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Err(Failure(lugha_status::LUGHA_INTERNAL_ERROR, format!("a fault in Lugha: {}", text.unwrap_or("unknown"))))
    });
    let status = outcome.as_ref().map_or_else(|failure| failure.0, |()| lugha_status::LUGHA_OK);
    if !error.is_null() {
        // SAFETY: the ABI's contract.
        unsafe { error.write(outcome.err().map_or(std::ptr::null_mut(), lugha_error::boxed)) };
    }
    status
}

/// As [`call`], for an export that makes a handle. `*out` is null unless the call succeeds.
pub(super) unsafe fn create_raw<T>(
    out: *mut *mut T,
    error: *mut *mut lugha_error,
    body: impl FnOnce() -> Outcome<*mut T>,
) -> lugha_status {
    // SAFETY: the ABI's contract, and `out` is checked before it is written.
    unsafe {
        call(error, || {
            if out.is_null() {
                return Err(Error::invalid("the place for the new handle is NULL").into());
            }
            out.write(std::ptr::null_mut());
            out.write(body()?);
            Ok(())
        })
    }
}

/// As [`create_raw`], for a handle with one owner.
pub(super) unsafe fn create<T>(
    out: *mut *mut T,
    error: *mut *mut lugha_error,
    body: impl FnOnce() -> Outcome<T>,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe { create_raw(out, error, || Ok(Box::into_raw(Box::new(body()?)))) }
}

/// Frees a handle that [`create`] made; null is none.
pub(super) unsafe fn free<T>(handle: *mut T) {
    if !handle.is_null() {
        // SAFETY: the ABI's contract: the handle came from `Box::into_raw`, and is freed once.
        or((), || drop(unsafe { Box::from_raw(handle) }));
    }
}

/// The mutable inside of a handle. A panic poisons it, and two calls at once are refused.
pub(super) struct Exclusive<T> {
    value: ManuallyDrop<Mutex<T>>,
    /// The process that has its threads, if it may have any. A forked child would wait for them for ever.
    process: Option<u32>,
}

impl<T> Exclusive<T> {
    /// For a `value` that was told to use so many `threads`.
    pub fn new(value: T, threads: usize) -> Self {
        Self { value: ManuallyDrop::new(Mutex::new(value)), process: (threads != 1).then(std::process::id) }
    }

    fn has_lost_threads(&self) -> bool {
        self.process.is_some_and(|process| process != std::process::id())
    }

    pub fn enter(&self) -> Outcome<MutexGuard<'_, T>> {
        if self.has_lost_threads() {
            return Err(Error::unsupported("threads do not survive a fork; make this handle in the child").into());
        }
        self.value.try_lock().map_err(|refusal| match refusal {
            TryLockError::Poisoned(_) => {
                Failure(lugha_status::LUGHA_POISONED, "an earlier fault left this handle unusable; free it".into())
            }
            TryLockError::WouldBlock => Error::invalid("this handle is in use by another call").into(),
        })
    }
}

impl<T> Drop for Exclusive<T> {
    fn drop(&mut self) {
        if !self.has_lost_threads() {
            // SAFETY: the value is dropped here alone, and is not used again.
            unsafe { ManuallyDrop::drop(&mut self.value) };
        }
    }
}
