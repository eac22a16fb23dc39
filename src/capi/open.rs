//! Models to and from files and buffers.

use std::any::Any;
use std::ffi::{c_char, c_int, c_void};

use super::arguments::{file_path, optional_text, required};
use super::error::{lugha_error, lugha_status};
use super::guard;
use super::model::lugha_model;
use super::monitor::{Watch, lugha_monitor};
use super::options::{choice, init, read_options};
use super::source::{self, Source};
use crate::base::{Bytes, LoadMode, Precision, Result};
use crate::engine::classes::{self, ClassLm};
use crate::engine::{self, OpenOptions};

/// How a `.lugha` file comes into memory. A mapped file must not be rewritten in place.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum lugha_load_mode {
    /// Map it: instant, shared between processes, and paged in on first use.
    LUGHA_LOAD_MAP = 0,
    /// Map it and read it all now, so that no look-up waits for the disk.
    LUGHA_LOAD_POPULATE = 1,
    /// Copy it into private memory, on huge pages where the system has them: the fastest look-ups.
    LUGHA_LOAD_COPY = 2,
}

/// The number format of a network's weights.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum lugha_precision {
    /// Whatever suits the model and the device.
    #[default]
    LUGHA_PRECISION_DEFAULT = 0,
    /// Single precision.
    LUGHA_PRECISION_F32 = 1,
    /// IEEE half precision.
    LUGHA_PRECISION_F16 = 2,
    /// Brain floating point.
    LUGHA_PRECISION_BF16 = 3,
    /// Eight-bit integers with scales, on the CPU.
    LUGHA_PRECISION_INT8 = 4,
}

impl From<Precision> for lugha_precision {
    fn from(precision: Precision) -> Self {
        match precision {
            Precision::F32 => Self::LUGHA_PRECISION_F32,
            Precision::F16 => Self::LUGHA_PRECISION_F16,
            Precision::Bf16 => Self::LUGHA_PRECISION_BF16,
            Precision::Int8 => Self::LUGHA_PRECISION_INT8,
        }
    }
}

/// How to open a model. Settings that do not apply to its kind are ignored.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct lugha_open_options {
    /// Set by `lugha_open_options_init`.
    pub size: usize,
    /// A `lugha_load_mode`. Default: `LUGHA_LOAD_MAP`.
    pub load_mode: u32,
    /// A `lugha_precision`. Default: `LUGHA_PRECISION_DEFAULT`.
    pub precision: u32,
    /// Where a network runs: "cpu", "cuda" or "cuda:N". Default: NULL, the CPU.
    pub device: *const c_char,
    /// For MMS, the language whose adapter to use, such as "swh". Default: NULL, for the one that it comes with.
    pub language: *const c_char,
}

/// Runs `body` with the library's form of the options, and their language. The monitor is heard until it returns.
pub(super) unsafe fn with_options<T>(
    options: *const lugha_open_options,
    monitor: *const lugha_monitor,
    body: impl FnOnce(&OpenOptions, Option<&str>) -> Result<T>,
) -> guard::Outcome<T> {
    use Precision::{Bf16, F16, F32, Int8};
    // SAFETY: the ABI's contract.
    let (given, watch) = unsafe { (read_options(options)?, Watch::new(monitor)?) };
    let options = OpenOptions {
        load_mode: choice(given.load_mode, &[LoadMode::Map, LoadMode::Populate, LoadMode::Copy], "lugha_load_mode")?,
        precision: choice(given.precision, &[None, Some(F32), Some(F16), Some(Bf16), Some(Int8)], "lugha_precision")?,
        // SAFETY: the ABI's contract.
        device: unsafe { optional_text(given.device, "device") }?.unwrap_or("cpu").parse()?,
        monitor: watch.clone(),
    };
    // SAFETY: the ABI's contract.
    Ok(body(&options, unsafe { optional_text(given.language, "language") }?)?)
}

/// Opens `source` as the options say.
pub(super) unsafe fn open_source<T>(
    source: impl Source,
    options: *const lugha_open_options,
    monitor: *const lugha_monitor,
    open: impl FnOnce(Bytes, &str, &OpenOptions) -> Result<T>,
) -> guard::Outcome<T> {
    // SAFETY: the ABI's contract.
    unsafe {
        with_options(options, monitor, |options, _| {
            let (bytes, name) = source(options.load_mode)?;
            open(bytes, &name, options)
        })
    }
}

/// Sets the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_open_options_init(options: *mut lugha_open_options, size: usize) {
    // SAFETY: the ABI's contract.
    unsafe { init(options, size) }
}

/// Opens a `.lugha` file, an ARPA file, a KenLM binary, a `.toml` recipe, a Hugging Face folder or, by download,
/// "hf:NAME". No other path reaches the network. It starts no threads, so a process may fork afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_open(
    path: *const c_char,
    options: *const lugha_open_options,
    monitor: *const lugha_monitor,
    model: *mut *mut lugha_model,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        lugha_model::create(model, error, || {
            with_options(options, monitor, |options, _| engine::open(file_path(path, "path")?, options))
        })
    }
}

/// Opens a `.lugha`, ARPA or KenLM file that lies in memory. If `release` is NULL, the bytes are copied.
/// Otherwise they are used in place (best aligned to 64), and must not change until
/// `release(user_data)` is called: exactly once, on any thread, even if this call fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_open_buffer(
    bytes: *const c_void,
    length: usize,
    release: Option<unsafe extern "C" fn(user_data: *mut c_void)>,
    user_data: *mut c_void,
    options: *const lugha_open_options,
    monitor: *const lugha_monitor,
    model: *mut *mut lugha_model,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        let source = source::buffer(bytes, length, release, user_data);
        lugha_model::create(model, error, || open_source(source, options, monitor, engine::open_bytes))
    }
}

/// Opens a `.lugha`, ARPA or KenLM file that lies within an open file, as an Android asset does. A `length`
/// of 0 means all that follows `offset`. The descriptor is left as it is, and may be closed afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_open_descriptor(
    descriptor: c_int,
    offset: u64,
    length: u64,
    options: *const lugha_open_options,
    monitor: *const lugha_monitor,
    model: *mut *mut lugha_model,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        let source = source::descriptor(descriptor, offset, length);
        lugha_model::create(model, error, || open_source(source, options, monitor, engine::open_bytes))
    }
}

/// Writes an n-gram model: as ARPA if `path` ends in ".arpa", ".arpa.gz" or the like, and otherwise
/// as a `.lugha` file, which also takes a class model. A failure leaves any old file whole.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_save(
    model: *const lugha_model,
    path: *const c_char,
    monitor: *const lugha_monitor,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let (model, path, watch) = (required(model, "model")?, file_path(path, "path")?, Watch::new(monitor)?);
            match (&**model.model() as &dyn Any).downcast_ref::<ClassLm>() {
                Some(model) => Ok(classes::save(model, path, &watch)?),
                None => Ok(model.ngram()?.save(path, &watch)?),
            }
        })
    }
}

/// Writes the network or speech model at `path`, with its tokeniser, to the `.lugha` file `output`, in the options'
/// precision or else in int8.
#[unsafe(no_mangle)]
#[cfg_attr(not(feature = "neural"), allow(unused))]
pub unsafe extern "C" fn lugha_model_convert(
    path: *const c_char,
    output: *const c_char,
    options: *const lugha_open_options,
    monitor: *const lugha_monitor,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let (path, output) = (file_path(path, "path")?, file_path(output, "output")?);
            with_networks!(with_options(options, monitor, |options, language| {
                engine::network::convert_language(path, language, output, options.precision, &options.monitor)
            }))
        })
    }
}

/// Reads the whole of a `.lugha` file, and checks it against its checksums. Opening does not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_verify(
    path: *const c_char,
    monitor: *const lugha_monitor,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let (path, watch) = (file_path(path, "path")?, Watch::new(monitor)?);
            Ok(engine::describe(path, true, &watch).map(drop)?)
        })
    }
}
