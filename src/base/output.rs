//! Writing files so that a failure leaves the old file whole and no partial one behind.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use niffler::compression::Format;

use super::{Error, Result};

/// Has `fill` write a temporary file beside `path`, then renames it to `path`. On Linux the file has
/// no name until it is complete, so that not even a killed process leaves it behind.
///
/// A replaced file keeps its permissions, a symbolic link is followed, and processes that have
/// the old file mapped keep seeing the old bytes. Pipes and devices are written directly.
pub fn write_atomically(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let failed = |cause: io::Error| Error::io(path.display(), &cause);
    let write = |file: &File| {
        let mut out = BufWriter::with_capacity(1 << 20, file);
        fill(&mut out)?;
        out.flush().map_err(failed)
    };
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return write(&File::create(path).map_err(failed)?);
    }
    let target = if old.is_some() { fs::canonicalize(path) } else { std::path::absolute(path) }.map_err(failed)?;
    let folder = target.parent().unwrap_or(&target);
    let complete = |file: &File| {
        write(file)?;
        old.map_or(Ok(()), |old| file.set_permissions(old.permissions())).map_err(failed)?;
        file.sync_data().map_err(failed)
    };
    let mut builder = tempfile::Builder::new();
    builder.prefix(".lugha-").suffix(".partial");
    let in_folder = |cause: io::Error| Error::io(folder.display(), &cause.kind().into());
    #[cfg(target_os = "linux")]
    if let Some(nameless) = Nameless::new(folder) {
        complete(&nameless.file)?;
        // A link cannot replace a file, so the finished file has another name for a moment.
        let named = builder.make_in(folder, |name| nameless.link(name)).map_err(in_folder)?;
        return named.persist(&target).map_err(|cause| failed(cause.error));
    }
    #[cfg(unix)]
    if !path.exists() {
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    }
    let temporary = builder.tempfile_in(folder).map_err(in_folder)?;
    complete(temporary.as_file())?;
    temporary.persist(&target).map(drop).map_err(|cause| failed(cause.error))
}

/// As [`write_atomically`], for contents that are already in memory.
pub fn write_file(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_atomically(path, |out| out.write_all(contents.as_ref()).map_err(|cause| Error::io(path.display(), &cause)))
}

/// A file that the system removes when it is closed, even by a kill, unless it has been given a name.
#[cfg(target_os = "linux")]
struct Nameless {
    file: File,
    handle: std::path::PathBuf,
}

#[cfg(target_os = "linux")]
impl Nameless {
    /// `None` where the file system has no such files, or there is no `/proc` to name them through.
    fn new(folder: &Path) -> Option<Self> {
        use std::os::{fd::AsRawFd, unix::fs::OpenOptionsExt};
        let file = File::options().write(true).custom_flags(libc::O_TMPFILE).open(folder).ok()?;
        let handle = Path::new("/proc/self/fd").join(file.as_raw_fd().to_string());
        handle.exists().then_some(Self { file, handle })
    }

    fn link(&self, name: &Path) -> io::Result<()> {
        use rustix::fs::{AtFlags, CWD, linkat};
        Ok(linkat(CWD, &self.handle, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}

/// As [`write_atomically`], compressing if the name ends in `.gz`, `.bz2`, `.xz` or `.zst`.
pub fn write_text_atomically(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let format = match path.extension().map(|ending| ending.to_string_lossy().to_ascii_lowercase()).as_deref() {
        Some("gz") => Format::Gzip,
        Some("bz2") => Format::Bzip,
        Some("xz") => Format::Lzma,
        Some("zst") => Format::Zstd,
        _ => Format::No,
    };
    write_atomically(path, |out| {
        let mut watched = Watched { out, failure: None };
        {
            let encoder = niffler::get_writer(Box::new(&mut watched), format, niffler::Level::Four);
            let encoder = encoder.map_err(|cause| Error::io(path.display(), &io::Error::other(cause)))?;
            let mut buffered = BufWriter::with_capacity(1 << 16, encoder);
            fill(&mut buffered)?;
            buffered.flush().map_err(|cause| Error::io(path.display(), &cause))?;
        }
        watched.failure.map_or(Ok(()), |kind| Err(Error::io(path.display(), &kind.into())))
    })
}

/// Remembers a failed write: encoders write their last bytes when dropped, and cannot report it then.
struct Watched<'a> {
    out: &'a mut dyn Write,
    failure: Option<io::ErrorKind>,
}

impl Write for Watched<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write_all(bytes).map(|()| bytes.len()).inspect_err(|cause| self.failure = Some(cause.kind()))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
