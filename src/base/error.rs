//! The one error type: a kind that programs branch on, and a message for people.

use std::fmt::Display;
use std::io;
use std::ops::RangeInclusive;

/// The result of every fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, coarsely. Each kind has a numbered status in the C ABI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The caller passed something that the call does not accept.
    InvalidArgument,
    /// A file or model does not exist.
    NotFound,
    /// The system refused to read or write.
    Io,
    /// A file or buffer does not hold what it should.
    BadInput,
    /// The input is valid, but this version or build cannot handle it.
    Unsupported,
    /// Host or device memory ran out.
    OutOfMemory,
    /// The caller cancelled the call.
    Cancelled,
    /// An accelerator or its driver is missing or failed.
    Device,
    /// One of the host's callbacks reported a failure.
    Callback,
}

/// A failure, with a message that says where it lies and what to do about it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: Box<str>,
}

impl Error {
    /// An error of any kind.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string().into() }
    }

    /// An [`ErrorKind::InvalidArgument`].
    pub fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    /// An [`ErrorKind::BadInput`].
    pub fn bad_input(message: impl Display) -> Self {
        Self::new(ErrorKind::BadInput, message)
    }

    /// An [`ErrorKind::Unsupported`].
    pub fn unsupported(message: impl Display) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    /// A failure to read or write the file called `name`.
    pub fn io(name: impl Display, cause: &io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::NotFound => Self::new(ErrorKind::NotFound, format!("{name}: no such file or folder")),
            io::ErrorKind::OutOfMemory => Self::new(ErrorKind::OutOfMemory, format!("{name}: {cause}")),
            io::ErrorKind::UnexpectedEof => Self::bad_input(format!("{name}: the file looks cut off ({cause})")),
            _ => Self::new(ErrorKind::Io, format!("{name}: {cause}")),
        }
    }

    /// A failure to reserve `bytes` of memory.
    pub fn out_of_memory(bytes: usize) -> Self {
        Self::new(ErrorKind::OutOfMemory, format!("out of memory: could not reserve {bytes} bytes"))
    }

    /// Puts the place of the failure, such as `file:line`, before the message.
    #[must_use]
    pub fn at(self, place: impl Display) -> Self {
        Self::new(self.kind, format!("{place}: {}", self.message))
    }

    /// What went wrong, coarsely.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

/// Fails, calling the setting `name`, unless `value` is in `range`. NaN never is.
pub fn check_range<T: PartialOrd + Display>(name: &str, value: T, range: RangeInclusive<T>) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::invalid(format!("{name} is {value}; use {} to {}", range.start(), range.end())))
}

/// Makes room for `more` items, with an error where `Vec::reserve` would abort the host.
pub fn try_reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    items.try_reserve(more).map_err(|_| Error::out_of_memory(more.saturating_mul(size_of::<T>())))
}

/// `vec![value; len]`, with an error where that would abort the host.
pub fn try_filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    try_reserve(&mut items, len)?;
    items.resize(len, value);
    Ok(items)
}
