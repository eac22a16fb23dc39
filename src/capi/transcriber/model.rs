//! Speech models, from a path, a buffer or a descriptor.

use std::ffi::{c_char, c_int, c_void};

use crate::base::Bytes;
use crate::capi::arguments::file_path;
use crate::capi::error::{lugha_error, lugha_status};
use crate::capi::guard;
use crate::capi::monitor::lugha_monitor;
use crate::capi::open::{lugha_open_options, open_source, with_options};
use crate::capi::source;
use crate::engine::OpenOptions;
#[cfg(all(feature = "audio", feature = "neural"))]
use crate::engine::network::{Speech, open_speech, open_speech_bytes};

/// Whisper or wav2vec2. It never changes, and any number of threads and transcribers may share it.
#[derive(Clone)]
pub struct lugha_speech_model {
    #[cfg(all(feature = "audio", feature = "neural"))]
    pub(super) speech: Speech,
}

impl lugha_speech_model {
    fn of_bytes(bytes: Bytes, name: &str, options: &OpenOptions) -> crate::Result<Self> {
        with_speech!(open_speech_bytes(bytes, name, options).map(|speech| Self { speech }))
    }
}

/// Opens a `.lugha` file, a Hugging Face folder or, by download, "hf:NAME".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_speech_model_open(
    path: *const c_char,
    options: *const lugha_open_options,
    monitor: *const lugha_monitor,
    model: *mut *mut lugha_speech_model,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(model, error, || {
            let path = file_path(path, "path")?;
            with_speech!(with_options(options, monitor, |options, language| {
                Ok(lugha_speech_model { speech: open_speech(path, language, options)? })
            }))
        })
    }
}

/// Opens a `.lugha` file that lies in memory, on the terms of `lugha_model_open_buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_speech_model_open_buffer(
    bytes: *const c_void,
    length: usize,
    release: Option<unsafe extern "C" fn(user_data: *mut c_void)>,
    user_data: *mut c_void,
    options: *const lugha_open_options,
    monitor: *const lugha_monitor,
    model: *mut *mut lugha_speech_model,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        let source = source::buffer(bytes, length, release, user_data);
        guard::create(model, error, || open_source(source, options, monitor, lugha_speech_model::of_bytes))
    }
}

/// Opens a `.lugha` file that lies within an open file, on the terms of `lugha_model_open_descriptor`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_speech_model_open_descriptor(
    descriptor: c_int,
    offset: u64,
    length: u64,
    options: *const lugha_open_options,
    monitor: *const lugha_monitor,
    model: *mut *mut lugha_speech_model,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        let source = source::descriptor(descriptor, offset, length);
        guard::create(model, error, || open_source(source, options, monitor, lugha_speech_model::of_bytes))
    }
}

/// Returns another handle of the same model, which needs its own `lugha_speech_model_free`; NULL for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_speech_model_clone(model: *const lugha_speech_model) -> *mut lugha_speech_model {
    // SAFETY: the ABI's contract.
    unsafe { model.as_ref() }.map_or(std::ptr::null_mut(), |handle| Box::into_raw(Box::new(handle.clone())))
}

/// Frees a speech model.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_speech_model_free(model: *mut lugha_speech_model) {
    // SAFETY: the ABI's contract.
    unsafe { guard::free(model) }
}
