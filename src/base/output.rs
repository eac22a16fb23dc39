//! Writing files so that a failure leaves the old file whole and no partial one behind.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use niffler::compression::Format;
use tempfile::TempPath;

use super::{Error, Result};

/// The most symbolic links that are followed, as in Linux.
const LINK_LIMIT: usize = 40;

/// A complete file that has yet to take its name. Dropping it leaves the old file as it was, and nothing beside it.
/// On Linux it has no name at all, so that not even a killed process leaves it behind.
#[must_use]
pub struct Prepared {
    path: PathBuf,
    /// Where the symbolic links of `path` lead.
    target: PathBuf,
    /// `None` if the output was a stream, and so has been written.
    file: Option<Waiting>,
}

enum Waiting {
    #[cfg(target_os = "linux")]
    Nameless(Nameless),
    Named(TempPath),
}

/// What `path` names, if that is a pipe, a device or one of the process's open files, which no new file can replace.
fn stream(path: &Path) -> Option<io::Result<File>> {
    #[cfg(unix)]
    {
        use std::os::fd::AsFd;
        if path == "/dev/stdout" {
            return Some(io::stdout().as_fd().try_clone_to_owned().map(File::from));
        } else if path == "/dev/stderr" {
            return Some(io::stderr().as_fd().try_clone_to_owned().map(File::from));
        } else if path.starts_with("/dev/fd") || path.starts_with("/proc/self/fd") {
            return Some(File::options().append(true).open(path));
        }
    }
    path.metadata().is_ok_and(|old| !old.is_file()).then(|| File::create(path))
}

fn temporary_names() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".lugha-").suffix(".partial");
    builder
}

/// Names the folder, and not the temporary file that could not be made in it.
fn in_folder(folder: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::io(folder.display(), &cause.kind().into())
}

impl Prepared {
    /// Has `fill` write a temporary file beside `path`, with the permissions of any that is there. A symbolic link is
    /// followed. Pipes, devices and names such as `/dev/stdout` are written directly.
    pub fn new(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Self> {
        let failed = |cause: io::Error| Error::io(path.display(), &cause);
        let write = |file: &File| {
            let mut out = BufWriter::with_capacity(1 << 20, file);
            fill(&mut out)?;
            out.flush().map_err(failed)
        };
        if let Some(stream) = stream(path) {
            return write(&stream.map_err(failed)?).map(|()| Self {
                path: path.into(),
                target: path.into(),
                file: None,
            });
        }
        let follow = |link: &PathBuf| link.read_link().ok().map(|next| link.with_file_name(next));
        let target = std::iter::successors(Some(path.into()), follow).take(LINK_LIMIT).last().unwrap_or_default();
        let target = std::path::absolute(target).map_err(failed)?;
        let (folder, old) = (target.parent().unwrap_or(&target), fs::metadata(path).ok());
        let complete = |file: &File| {
            write(file)?;
            old.as_ref().map_or(Ok(()), |old| file.set_permissions(old.permissions())).map_err(failed)?;
            file.sync_data().map_err(failed)
        };
        #[cfg(target_os = "linux")]
        if let Some(nameless) = Nameless::new(folder) {
            complete(&nameless.file)?;
            return Ok(Self { path: path.into(), target, file: Some(Waiting::Nameless(nameless)) });
        }
        #[cfg_attr(not(unix), allow(unused_mut))]
        let mut names = temporary_names();
        #[cfg(unix)]
        if old.is_none() {
            names.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        }
        let temporary = names.tempfile_in(folder).map_err(in_folder(folder))?;
        complete(temporary.as_file())?;
        Ok(Self { path: path.into(), target, file: Some(Waiting::Named(temporary.into_temp_path())) })
    }

    /// As [`Self::new`], for contents that are already in memory.
    pub fn of(path: &Path, contents: impl AsRef<[u8]>) -> Result<Self> {
        Self::new(path, |out| out.write_all(contents.as_ref()).map_err(|cause| Error::io(path.display(), &cause)))
    }

    /// As [`Self::new`], compressing if the name ends in `.gz`, `.bz2`, `.xz` or `.zst`.
    pub fn text(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Self> {
        let format = match path.extension().map(|ending| ending.to_string_lossy().to_ascii_lowercase()).as_deref() {
            Some("gz") => Format::Gzip,
            Some("bz2") => Format::Bzip,
            Some("xz") => Format::Lzma,
            Some("zst") => Format::Zstd,
            _ => Format::No,
        };
        Self::new(path, |out| {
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

    /// Gives `all` their names. Whatever takes room on the disk is done for each before any old file is replaced.
    /// Processes that have an old file open or mapped keep seeing its bytes.
    pub fn commit(all: impl IntoIterator<Item = Self>) -> Result<()> {
        let mut named = Vec::new();
        for Self { path, target, file } in all {
            let temporary = match file {
                None => continue,
                Some(Waiting::Named(temporary)) => temporary,
                // A link cannot replace a file, so the finished file has another name for a moment.
                #[cfg(target_os = "linux")]
                Some(Waiting::Nameless(nameless)) => {
                    let folder = target.parent().unwrap_or(&target);
                    let linked = temporary_names().make_in(folder, |name| nameless.link(name));
                    linked.map_err(in_folder(folder))?.into_temp_path()
                }
            };
            named.push((path, target, temporary));
        }
        named.into_iter().try_for_each(|(path, target, temporary)| {
            temporary.persist(target).map_err(|cause| Error::io(path.display(), &cause.error))
        })
    }
}

/// Has `fill` write a [`Prepared`] file, and gives it its name.
pub fn write_atomically(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    Prepared::commit([Prepared::new(path, fill)?])
}

/// As [`write_atomically`], for contents that are already in memory.
pub fn write_file(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    Prepared::commit([Prepared::of(path, contents)?])
}

/// As [`write_atomically`], compressing as [`Prepared::text`] does.
pub fn write_text_atomically(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    Prepared::commit([Prepared::text(path, fill)?])
}

/// A file that the system removes when it is closed, even by a kill, unless it has been given a name.
#[cfg(target_os = "linux")]
struct Nameless {
    file: File,
    handle: PathBuf,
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
