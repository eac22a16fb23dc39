//! Turns C's pointers into checked Rust values. Callers vouch for the ABI's contract; null is always checked.

use std::ffi::{CStr, CString, c_char};
use std::path::{Path, PathBuf};

use super::error::lugha_status;
use super::guard::{Failure, Outcome};
use crate::base::{Error, Input, Result};
use crate::text::Lines;

pub(super) fn null(name: &str) -> Error {
    Error::invalid(format!("`{name}` is NULL"))
}

/// What a required pointer, called `name`, points to.
pub(super) unsafe fn required<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    // SAFETY: the ABI's contract.
    unsafe { pointer.as_ref() }.ok_or_else(|| null(name))
}

/// Writes an optional result.
pub(super) unsafe fn put<T>(place: *mut T, value: T) {
    if !place.is_null() {
        // SAFETY: the ABI's contract.
        unsafe { place.write(value) };
    }
}

fn check_array<T>(pointer: *const T, len: usize, name: &str) -> Result<()> {
    if pointer.is_null() {
        Err(null(name))
    } else if !pointer.is_aligned() || len > isize::MAX as usize / size_of::<T>() {
        Err(Error::invalid(format!("`{name}` is not aligned for its type, or cannot hold {len} items")))
    } else {
        Ok(())
    }
}

/// An array, which may be null if it is empty.
pub(super) unsafe fn array<'a, T>(pointer: *const T, len: usize, name: &str) -> Result<&'a [T]> {
    if len == 0 {
        return Ok(&[]);
    }
    check_array(pointer, len, name)?;
    // SAFETY: the ABI's contract, and the checks above.
    Ok(unsafe { std::slice::from_raw_parts(pointer, len) })
}

/// An array of plain data to be written, which may be null if it is empty.
pub(super) unsafe fn array_mut<'a, T>(pointer: *mut T, len: usize, name: &str) -> Result<&'a mut [T]> {
    if len == 0 {
        return Ok(&mut []);
    }
    check_array(pointer, len, name)?;
    // SAFETY: the ABI's contract, and the checks above.
    Ok(unsafe { std::slice::from_raw_parts_mut(pointer, len) })
}

/// As [`array`], but null stands for none.
pub(super) unsafe fn optional_array<'a, T>(pointer: *const T, len: usize, name: &str) -> Result<Option<&'a [T]>> {
    // SAFETY: the ABI's contract.
    (!pointer.is_null()).then(|| unsafe { array(pointer, len, name) }).transpose()
}

/// The number of items in a matrix.
pub(super) fn area(rows: usize, columns: usize) -> Result<usize> {
    rows.checked_mul(columns).ok_or_else(|| Error::invalid(format!("no array can hold {rows} x {columns} items")))
}

/// The number of scores in `frames` frames. With no columns they would pass for no frames at all.
pub(super) fn frame_area(frames: usize, columns: usize) -> Result<usize> {
    if frames > 0 && columns == 0 {
        return Err(Error::invalid(format!("there are {frames} frames of 0 columns")));
    }
    area(frames, columns)
}

fn utf8<'a>(bytes: &'a [u8], name: &str) -> Result<&'a str> {
    str::from_utf8(bytes)
        .map_err(|cause| Error::invalid(format!("byte {} of `{name}` is not UTF-8", cause.valid_up_to() + 1)))
}

/// A UTF-8 string, or `None` for null.
pub(super) unsafe fn optional_text<'a>(pointer: *const c_char, name: &str) -> Result<Option<&'a str>> {
    // SAFETY: the ABI's contract.
    (!pointer.is_null()).then(|| utf8(unsafe { CStr::from_ptr(pointer) }.to_bytes(), name)).transpose()
}

/// A UTF-8 string.
pub(super) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    // SAFETY: the ABI's contract.
    unsafe { optional_text(pointer, name) }?.ok_or_else(|| null(name))
}

/// `len` bytes of UTF-8.
pub(super) unsafe fn counted_text<'a>(pointer: *const c_char, len: usize, name: &str) -> Result<&'a str> {
    // SAFETY: the ABI's contract.
    utf8(unsafe { array(pointer.cast(), len, name) }?, name)
}

/// An array of UTF-8 strings.
pub(super) unsafe fn texts<'a>(pointers: *const *const c_char, len: usize, name: &str) -> Result<Vec<&'a str>> {
    // SAFETY: the ABI's contract.
    unsafe {
        let items = array(pointers, len, name)?.iter().enumerate();
        items.map(|(index, &item)| text(item, name).map_err(|error| error.at(format_args!("item {index}")))).collect()
    }
}

/// A path: any bytes on Unix, and UTF-8 elsewhere.
pub(super) unsafe fn file_path<'a>(pointer: *const c_char, name: &str) -> Result<&'a Path> {
    #[cfg(unix)]
    if !pointer.is_null() {
        use std::os::unix::ffi::OsStrExt;
        // SAFETY: the ABI's contract.
        return Ok(Path::new(std::ffi::OsStr::from_bytes(unsafe { CStr::from_ptr(pointer) }.to_bytes())));
    }
    // SAFETY: the ABI's contract.
    unsafe { text(pointer, name) }.map(Path::new)
}

/// A path, or `None` for null.
pub(super) unsafe fn optional_path<'a>(pointer: *const c_char, name: &str) -> Result<Option<&'a Path>> {
    // SAFETY: the ABI's contract.
    (!pointer.is_null()).then(|| unsafe { file_path(pointer, name) }).transpose()
}

/// An array of paths.
pub(super) unsafe fn file_paths(paths: *const *const c_char, count: usize) -> Result<Vec<PathBuf>> {
    // SAFETY: the ABI's contract.
    unsafe { array(paths, count, "paths")?.iter().map(|&path| file_path(path, "paths[i]").map(Into::into)).collect() }
}

/// Fails if `output` is one of the `inputs`.
pub(super) fn check_not_read(output: &Path, inputs: &[PathBuf]) -> Result<()> {
    match output.canonicalize() {
        Ok(target) if inputs.iter().any(|path| path.canonicalize().is_ok_and(|path| path == target)) => {
            Err(Error::invalid("this file is both read and written").at(output.display()))
        }
        _ => Ok(()),
    }
}

/// The lines of a text in memory. They must be dropped before the export returns.
pub(super) unsafe fn lines_in(pointer: *const c_char, len: usize, name: &str) -> Result<Lines> {
    // SAFETY: the ABI's contract keeps the bytes alive during the call, which the lines do not outlive.
    Input::new(name, unsafe { array(pointer.cast::<u8>(), len, "text") }?).map(Lines::new)
}

/// `text` for C, where a NUL would end it early.
pub(super) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

/// Copies `items` to the caller's buffer if they fit, and says how many there are either way.
pub(super) unsafe fn deliver<T: Copy>(items: &[T], buffer: *mut T, capacity: usize, count: *mut usize) -> Outcome {
    // SAFETY: the ABI's contract.
    unsafe {
        put(count, items.len());
        if items.len() > capacity {
            let message = format!("the buffer has room for {capacity} items, but {} are needed", items.len());
            return Err(Failure(lugha_status::LUGHA_BUFFER_TOO_SMALL, message));
        }
        array_mut(buffer, items.len(), "the buffer")?.copy_from_slice(items);
    }
    Ok(())
}
