//! A long call's contact with its caller: cancellation, log messages and progress.

use std::ffi::{c_char, c_void};
use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};

use super::arguments::c_string;
use super::guard;
use super::options::{init, read_options};
use crate::base::{Cancellation, Level, Monitor, Progress, Result};

/// A flag that any thread may raise to stop the calls that watch it.
pub struct lugha_cancellation {
    flag: Cancellation,
}

/// How much a log message matters.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum lugha_log_level {
    /// A choice that the call made by itself.
    LUGHA_LOG_NOTE = 0,
    /// Something in the input is probably not what its author meant.
    LUGHA_LOG_WARNING = 1,
}

/// Hears from a long call, and may stop it. The callbacks run on any of the call's threads, but one
/// at a time and never after the call returns. Their strings live until they return.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct lugha_monitor {
    /// Set by `lugha_monitor_init`.
    pub size: usize,
    /// Stops the call with `LUGHA_CANCELLED` once it is raised. May be NULL.
    pub cancellation: *const lugha_cancellation,
    /// Hears notes and warnings. May be NULL.
    pub log: Option<unsafe extern "C" fn(user_data: *mut c_void, level: lugha_log_level, message: *const c_char)>,
    /// Hears how far a stage has come; `total` is 0 if it is unknown. May be NULL.
    pub progress: Option<unsafe extern "C" fn(user_data: *mut c_void, stage: *const c_char, done: u64, total: u64)>,
    /// Passed to the callbacks.
    pub user_data: *mut c_void,
}

// SAFETY: the header says that the callbacks, with their data, may run on any thread.
unsafe impl Send for lugha_monitor {}

/// The [`Monitor`] of one call. Clones that outlive it no longer reach the caller.
pub(super) struct Watch {
    monitor: Monitor,
    callbacks: Arc<Mutex<lugha_monitor>>,
}

impl Watch {
    pub unsafe fn new(given: *const lugha_monitor) -> Result<Self> {
        // SAFETY: the ABI's contract.
        let given = unsafe { read_options(given) }?;
        let callbacks = Arc::new(Mutex::new(given));
        let mut monitor = Monitor::default();
        // SAFETY: the ABI's contract.
        if let Some(cancellation) = unsafe { given.cancellation.as_ref() } {
            monitor = monitor.with_cancellation(cancellation.flag.clone());
        }
        if given.log.is_some() {
            let callbacks = Arc::clone(&callbacks);
            monitor = monitor.with_log(move |level, message| {
                let level = match level {
                    Level::Note => lugha_log_level::LUGHA_LOG_NOTE,
                    Level::Warning => lugha_log_level::LUGHA_LOG_WARNING,
                };
                if let Ok(lugha_monitor { log: Some(log), user_data, .. }) = callbacks.lock().as_deref() {
                    // SAFETY: the call that was given this callback has not returned.
                    unsafe { log(*user_data, level, c_string(message).as_ptr()) };
                }
            });
        }
        if given.progress.is_some() {
            let callbacks = Arc::clone(&callbacks);
            monitor = monitor.with_progress(move |Progress { stage, done, total }| {
                if let Ok(lugha_monitor { progress: Some(progress), user_data, .. }) = callbacks.lock().as_deref() {
                    // SAFETY: the call that was given this callback has not returned.
                    unsafe { progress(*user_data, c_string(stage).as_ptr(), done, total.unwrap_or(0)) };
                }
            });
        }
        monitor.check()?;
        Ok(Self { monitor, callbacks })
    }
}

impl Deref for Watch {
    type Target = Monitor;

    fn deref(&self) -> &Monitor {
        &self.monitor
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        *self.callbacks.lock().unwrap_or_else(PoisonError::into_inner) = lugha_monitor::default();
    }
}

/// Sets up a monitor that hears nothing and never cancels.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_monitor_init(monitor: *mut lugha_monitor, size: usize) {
    // SAFETY: the ABI's contract.
    unsafe { init(monitor, size) }
}

/// Makes a cancellation that has not been raised.
#[unsafe(no_mangle)]
pub extern "C" fn lugha_cancellation_new() -> *mut lugha_cancellation {
    Box::into_raw(Box::new(lugha_cancellation { flag: Cancellation::default() }))
}

/// Raises the flag for good. It is safe from any thread, from a callback and from a signal handler.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_cancellation_raise(cancellation: *const lugha_cancellation) {
    // SAFETY: the ABI's contract.
    if let Some(cancellation) = unsafe { cancellation.as_ref() } {
        cancellation.flag.cancel();
    }
}

/// Frees a cancellation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_cancellation_free(cancellation: *mut lugha_cancellation) {
    // SAFETY: the ABI's contract.
    unsafe { guard::free(cancellation) }
}
