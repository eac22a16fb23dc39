//! A file that the host holds in memory or has open, as bytes.

use std::ffi::{c_int, c_void};
use std::fs::File;

use super::arguments::array;
use crate::base::{Bytes, Error, LoadMode, Result};

/// A file's bytes, once they are asked for in some load mode, and its name for messages.
pub(super) trait Source: FnOnce(LoadMode) -> Result<(Bytes, String)> {}

impl<F: FnOnce(LoadMode) -> Result<(Bytes, String)>> Source for F {}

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

/// Takes over the host's buffer at once, so that it is released whatever fails.
pub(super) unsafe fn buffer(
    bytes: *const c_void,
    length: usize,
    release: Option<unsafe extern "C" fn(user_data: *mut c_void)>,
    user_data: *mut c_void,
) -> impl Source {
    // SAFETY: the ABI's contract, which here keeps the bytes alive until `release`.
    let bytes = unsafe { array(bytes.cast::<u8>(), length, "bytes") };
    let loan = release.map(|release| Loan { bytes: bytes.clone().unwrap_or_default(), release, user_data });
    move |mode| {
        let bytes = match (bytes?, loan) {
            (_, Some(loan)) if mode != LoadMode::Copy => Bytes::from_owner(loan),
            (bytes, _loan) => Bytes::copy_of(bytes)?,
        };
        Ok((bytes, "the buffer".to_owned()))
    }
}

/// The file behind a descriptor, which stays the host's.
unsafe fn duplicate(descriptor: c_int) -> Result<File> {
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

/// Part of an open file; a `length` of zero means all that follows `offset`.
pub(super) unsafe fn descriptor(descriptor: c_int, offset: u64, length: u64) -> impl Source {
    move |mode| {
        // SAFETY: the ABI's contract.
        let file = unsafe { duplicate(descriptor) }?;
        Ok((Bytes::from_file(&file, offset, (length > 0).then_some(length), mode)?, format!("descriptor {descriptor}")))
    }
}
