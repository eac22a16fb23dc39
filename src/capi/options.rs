//! Structs that open with their size, and the ways in which their fields are unset.
//!
//! Each such struct is `repr(C)`, is valid whatever its bytes, and has no padding at its end, where a later field would
//! get the stray bytes of an older program.

use super::arguments::null;
use crate::base::{Error, Result};

/// In place of a count or a choice, where that is left to Lugha.
pub const LUGHA_UNSET: i32 = -1;

/// The most language models that one decoder or transcriber takes.
pub const LUGHA_MAX_LMS: usize = 8;

/// No struct will ever be larger, so a larger size was never set.
const SIZE_LIMIT: usize = 4096;

fn name_of<T>() -> &'static str {
    std::any::type_name::<T>().rsplit("::").next().unwrap_or_default()
}

/// A size that ends inside a pointer is refused, and so is that of a pointer, with which every field would be ignored.
fn is_possible(size: usize) -> bool {
    (2 * size_of::<usize>()..=SIZE_LIMIT).contains(&size) && size.is_multiple_of(size_of::<usize>())
}

/// Writes the first `size` bytes of a struct, with zeros for fields that this version lacks.
pub(super) unsafe fn fill<T: Copy>(place: *mut T, size: usize, value: T) -> Result<()> {
    if place.is_null() {
        return Err(null(name_of::<T>()));
    }
    if !is_possible(size) {
        return Err(Error::invalid(format!("{size} is not the size of a {}", name_of::<T>())));
    }
    // SAFETY: the ABI's contract: `place` has `size` bytes.
    unsafe {
        place.cast::<u8>().write_bytes(0, size);
        place.cast::<u8>().copy_from_nonoverlapping((&raw const value).cast(), size.min(size_of::<T>()));
        place.cast::<usize>().write(size);
    }
    Ok(())
}

/// The body of an `_init`. It cannot fail, so it leaves a wrong size for the call that takes the struct to refuse.
pub(super) unsafe fn init<T: Copy + Default>(place: *mut T, size: usize) {
    // SAFETY: the ABI's contract: `place` has `size` bytes.
    unsafe {
        if fill(place, size, T::default()).is_err() && !place.is_null() && size >= size_of::<usize>() {
            place.cast::<usize>().write(size);
        }
    }
}

/// Reads a struct, with defaults for what a shorter one lacks. Null means all defaults.
pub(super) unsafe fn read_options<T: Copy + Default>(given: *const T) -> Result<T> {
    let (mut options, name) = (T::default(), name_of::<T>());
    if given.is_null() {
        return Ok(options);
    }
    // SAFETY: the ABI's contract: `given` has as many bytes as its first field says.
    unsafe {
        let size = given.cast::<usize>().read();
        if !is_possible(size) {
            let remedy = format!("set it up with {name}_init and the size of the whole struct");
            return Err(Error::invalid(format!("the {name} has the size {size}; {remedy}")));
        }
        let known = size.min(size_of::<T>());
        if std::slice::from_raw_parts(given.cast::<u8>().add(known), size - known).iter().any(|&byte| byte != 0) {
            return Err(Error::unsupported(format!("the {name} sets a field that needs a newer version of Lugha")));
        }
        (&raw mut options).cast::<u8>().copy_from_nonoverlapping(given.cast(), known);
    }
    Ok(options)
}

/// The choice numbered `value` of the C enumeration `name`, which counts from zero.
pub(super) fn choice<T: Clone>(value: u32, choices: &[T], name: &str) -> Result<T> {
    choices.get(value as usize).cloned().ok_or_else(|| Error::invalid(format!("{value} is not a {name}")))
}

/// As [`choice`], unless it is unset.
#[cfg(feature = "neural")]
pub(super) fn optional_choice<T: Clone>(value: i32, choices: &[T], name: &str) -> Result<Option<T>> {
    (value != LUGHA_UNSET).then(|| choice(value as u32, choices, name)).transpose()
}

/// A count called `name`, unless it is unset.
pub(super) fn count(value: i32, name: &str) -> Result<Option<usize>> {
    match value {
        LUGHA_UNSET => Ok(None),
        0.. => Ok(Some(value as usize)),
        _ => Err(Error::invalid(format!("`{name}` is {value}"))),
    }
}

/// A number, unless it is unset.
pub(super) fn double(value: f64) -> Option<f64> {
    (!value.is_nan()).then_some(value)
}

/// As [`double`], in single precision.
pub(super) fn number(value: f64) -> Option<f32> {
    double(value).map(|value| value as f32)
}

/// The weight of each of `count` language models, unless it is unset.
pub(super) fn lm_weights(given: &[f64; LUGHA_MAX_LMS], count: usize) -> Result<Vec<Option<f32>>> {
    let too_many = || Error::invalid(format!("there are {count} language models; the limit is {LUGHA_MAX_LMS}"));
    let (used, spare) = given.split_at_checked(count).ok_or_else(too_many)?;
    if spare.iter().any(|weight| !weight.is_nan()) {
        return Err(Error::invalid(format!("`lm_weights` has more weights than there are language models ({count})")));
    }
    Ok(used.iter().copied().map(number).collect())
}
