//! Speech models, from a path, a buffer or a descriptor.

use std::ffi::{c_char, c_int, c_void};

use crate::base::Bytes;
use crate::capi::arguments::{file_path, optional_text};
use crate::capi::error::{lugha_error, lugha_status};
use crate::capi::guard;
use crate::capi::monitor::lugha_monitor;
use crate::capi::open::{borrow_buffer, duplicate, lugha_open_options, with_options};
use crate::engine::OpenOptions;
#[cfg(all(feature = "audio", feature = "neural"))]
use crate::engine::network::{Speech, open_speech, open_speech_bytes};

/// Whisper or wav2vec2. It never changes, and any number of threads and transcribers may share it.
pub struct lugha_speech_model {
    #[cfg(all(feature = "audio", feature = "neural"))]
    pub(super) speech: Speech,
}

impl lugha_speech_model {
    fn of_bytes(bytes: Bytes, name: &str, options: &OpenOptions) -> crate::Result<Self> {
        with_speech!(open_speech_bytes(bytes, name, options).map(|speech| Self { speech }))
    }
}

/// Opens a `.lugha` file, a Hugging Face folder or, by download, "hf:NAME". `language` may be NULL; it
/// chooses the adapter of an MMS model, and others ignore it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_speech_model_open(
    path: *const c_char,
    language: *const c_char,
    options: *const lugha_open_options,
    monitor: *const lugha_monitor,
    model: *mut *mut lugha_speech_model,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(model, error, || {
            let (path, language) = (file_path(path, "path")?, optional_text(language, "language")?);
            with_speech!(with_options(options, monitor, |options| {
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
        let bytes = borrow_buffer(bytes, length, release, user_data);
        let open =
            |options: &OpenOptions| lugha_speech_model::of_bytes(bytes(options.load_mode)?, "the buffer", options);
        guard::create(model, error, || with_options(options, monitor, open))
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
        let open = |options: &OpenOptions| {
            let bytes =
                Bytes::from_file(&duplicate(descriptor)?, offset, (length > 0).then_some(length), options.load_mode)?;
            lugha_speech_model::of_bytes(bytes, &format!("descriptor {descriptor}"), options)
        };
        guard::create(model, error, || with_options(options, monitor, open))
    }
}

/// Frees a speech model.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_speech_model_free(model: *mut lugha_speech_model) {
    // SAFETY: the ABI's contract.
    unsafe { guard::free(model) }
}
