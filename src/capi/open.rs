//! Models to and from files and buffers.

use std::any::Any;
use std::ffi::{c_char, c_int, c_void};
use std::fs::File;

use super::arguments::{array, choice, file_path, optional_text, read_options, required, write_options};
use super::error::{lugha_error, lugha_status};
use super::guard;
use super::model::lugha_model;
use super::monitor::{Watch, lugha_monitor};
use crate::base::{Bytes, Error, LoadMode, Precision, Result};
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
    /// A `lugha_precision`.
    pub precision: u32,
    /// Where a network runs: "cpu", "cuda" or "cuda:N". Default: NULL, the CPU.
    pub device: *const c_char,
}

/// Runs `body` with the library's form of the options. The monitor is heard until it returns.
pub(super) unsafe fn with_options<T>(
    options: *const lugha_open_options,
    monitor: *const lugha_monitor,
    body: impl FnOnce(&OpenOptions) -> Result<T>,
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
    Ok(body(&options)?)
}

/// Sets the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_open_options_init(options: *mut lugha_open_options, size: usize) {
    // SAFETY: the ABI's contract.
    unsafe { write_options(options, size, lugha_open_options::default()) }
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
            with_options(options, monitor, |options| engine::open(file_path(path, "path")?, options))
        })
    }
}

/// The host's bytes, lent until `release` is called.
struct Loan {
    bytes: &'static [u8],
    release: unsafe extern "C" fn(*mut c_void),
    user_data: *mut c_void,
}

// SAFETY: the bytes are immutable, and the header says that `release` may run on any thread.
unsafe impl Send for Loan {}
// SAFETY: as for `Send`.
unsafe impl Sync for Loan {}

impl AsRef<[u8]> for Loan {
    fn as_ref(&self) -> &[u8] {
        self.bytes
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        // SAFETY: the host's callback, called once, when nothing reads the bytes any more.
        unsafe { (self.release)(self.user_data) };
    }
}

/// Takes over the host's buffer at once, so that it is released whatever fails, and gives the way to its bytes.
pub(super) unsafe fn borrow_buffer(
    bytes: *const c_void,
    length: usize,
    release: Option<unsafe extern "C" fn(user_data: *mut c_void)>,
    user_data: *mut c_void,
) -> impl FnOnce(LoadMode) -> Result<Bytes> {
    // SAFETY: the ABI's contract, which here keeps the bytes alive until `release`.
    let bytes = unsafe { array(bytes.cast::<u8>(), length, "bytes") };
    let loan = release.map(|release| Loan { bytes: bytes.clone().unwrap_or_default(), release, user_data });
    move |mode| match (bytes?, loan) {
        (_, Some(loan)) if mode != LoadMode::Copy => Ok(Bytes::from_owner(loan)),
        (bytes, _loan) => Bytes::copy_of(bytes),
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
        let bytes = borrow_buffer(bytes, length, release, user_data);
        lugha_model::create(model, error, || {
            with_options(options, monitor, |options| {
                engine::open_bytes(bytes(options.load_mode)?, "the buffer", options)
            })
        })
    }
}

/// The file behind a descriptor, which stays the host's.
pub(super) unsafe fn duplicate(descriptor: c_int) -> Result<File> {
    let not_open = || Error::invalid(format!("{descriptor} is not an open file descriptor"));
    if descriptor < 0 {
        return Err(not_open());
    }
    #[cfg(unix)]
    // SAFETY: the ABI's contract: the descriptor stays open during the call.
    let owned = unsafe { std::os::fd::BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned();
    #[cfg(windows)]
    // SAFETY: the ABI's contract: the descriptor stays open during the call.
    let owned = match unsafe { libc::get_osfhandle(descriptor) } {
        -2 | -1 => return Err(not_open()),
        // SAFETY: as above.
        handle => unsafe { std::os::windows::io::BorrowedHandle::borrow_raw(handle as _) }.try_clone_to_owned(),
    };
    owned.map(File::from).map_err(|cause| Error::io(format_args!("descriptor {descriptor}"), &cause))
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
        lugha_model::create(model, error, || {
            with_options(options, monitor, |options| {
                let length = (length > 0).then_some(length);
                let bytes = Bytes::from_file(&duplicate(descriptor)?, offset, length, options.load_mode)?;
                engine::open_bytes(bytes, &format!("descriptor {descriptor}"), options)
            })
        })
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

/// Writes the network at `path`, with its tokeniser, as one `.lugha` file in the options' precision.
#[unsafe(no_mangle)]
#[cfg_attr(not(feature = "neural"), allow(unused))]
pub unsafe extern "C" fn lugha_model_convert(
    path: *const c_char,
    output_path: *const c_char,
    options: *const lugha_open_options,
    monitor: *const lugha_monitor,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let (path, output) = (file_path(path, "path")?, file_path(output_path, "output_path")?);
            with_networks!(with_options(options, monitor, |options| {
                engine::network::convert(path, output, options.precision, &options.monitor)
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
