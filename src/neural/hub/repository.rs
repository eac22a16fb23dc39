//! One model's part of the cache: `blobs/ETAG` holds a file, `snapshots/COMMIT/NAME` links to it,
//! `.no_exist/COMMIT/NAME` says that there is no such file, and `refs/REVISION` names a commit.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Hub;
use super::blob::Download;
use super::client::Client;
use crate::base::{Error, ErrorKind, Monitor, Result, write_atomically};
use crate::neural::files::WEIGHT_FILES;

pub struct Repository<'a> {
    client: Client<'a>,
    monitor: &'a Monitor,
    name: &'a str,
    revision: &'a str,
    /// The revision itself, until [`Self::resolve`] has asked the hub.
    commit: String,
    folder: PathBuf,
    locks: PathBuf,
}

/// Whether `name` is safe both as one step of a path and in an address.
fn is_plain(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        && !name.is_empty()
        && !name.starts_with('.')
}

pub fn is_hash(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::io(path.display(), &cause)
}

pub fn make_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), |parent| fs::create_dir_all(parent).map_err(failed(parent)))
}

fn touch(path: &Path) -> Result<File> {
    make_parent(path)?;
    File::options().create(true).append(true).open(path).map_err(failed(path))
}

impl<'a> Repository<'a> {
    pub fn new(hub: &'a Hub, name: &'a str, monitor: &'a Monitor) -> Result<Self> {
        let (name, revision) = name.split_once('@').unwrap_or((name, "main"));
        if !name.split('/').chain(revision.split('/')).all(is_plain)
            || name.matches('/').count() > 1
            || name.contains("--")
        {
            return Err(Error::invalid("a model's name is OWNER/NAME or OWNER/NAME@REVISION"));
        }
        let folder = format!("models--{}", name.replace('/', "--"));
        let (locks, folder) = (hub.cache.join(".locks").join(&folder), hub.cache.join(&folder));
        let client = Client::new(hub, monitor);
        let mut repository = Self { client, monitor, name, revision, commit: revision.into(), folder, locks };
        repository.client.has_fallback = repository.cached().is_some();
        Ok(repository)
    }

    fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    fn address(&self, file: &str) -> String {
        format!("{}/resolve/{}/{file}", self.name, self.commit.replace('/', "%2F"))
    }

    /// The snapshot that the revision was when it was last fetched.
    fn recorded(&self) -> Option<PathBuf> {
        let recorded = fs::read_to_string(self.folder.join("refs").join(self.revision));
        let commit = recorded.as_deref().map_or(self.revision, str::trim);
        is_hash(commit, 40).then(|| self.snapshot(commit))
    }

    /// That snapshot, if it has weights. Other programs leave some that hold only a configuration or a tokeniser.
    pub fn cached(&self) -> Option<PathBuf> {
        self.recorded().filter(|folder| WEIGHT_FILES.iter().any(|file| folder.join(file).exists()))
    }

    /// Fixes the commit by asking for `file`, so that all files come from one. Gives its snapshot.
    pub fn resolve(&mut self, file: &str) -> Result<PathBuf> {
        if !is_hash(&self.commit, 40) {
            let listing = self.client.list(&self.address(file))?;
            self.commit = listing.commit.filter(|commit| is_hash(commit, 40)).ok_or_else(|| match listing.exists {
                true => Error::new(ErrorKind::Io, "the server does not answer as a hub does"),
                false => Error::new(ErrorKind::NotFound, "the hub has no such model or revision"),
            })?;
        }
        Ok(self.snapshot(&self.commit))
    }

    /// Notes that the revision is now this commit, once all its files are there.
    pub fn record_revision(&self) -> Result<()> {
        if self.recorded() == Some(self.snapshot(&self.commit)) {
            return Ok(());
        }
        let path = self.folder.join("refs").join(self.revision);
        make_parent(&path)?;
        write_atomically(&path, |out| out.write_all(self.commit.as_bytes()).map_err(failed(&path)))
    }

    /// Fetches the first of `files` that the model has.
    pub fn first_of<'f>(&self, files: &[&'f str]) -> Result<&'f str> {
        for file in files {
            if self.fetch(file)? {
                return Ok(file);
            }
        }
        Err(Error::new(ErrorKind::NotFound, format!("the model has no {}", files.join(" or "))))
    }

    /// Puts `file` in the snapshot, and says whether the model has it.
    pub fn fetch(&self, file: &str) -> Result<bool> {
        if !is_plain(file) {
            return Err(Error::bad_input(format!("{file:?} is not a plain file name")));
        }
        let (link, absent) =
            (self.snapshot(&self.commit).join(file), self.folder.join(".no_exist").join(&self.commit).join(file));
        if link.exists() || absent.exists() {
            return Ok(link.exists());
        }
        let address = self.address(file);
        let listing = self.client.list(&address).map_err(|error| error.at(file))?;
        if !listing.exists {
            // A mirror may lack a file for now; only the hub's word on this very commit holds for good.
            if listing.commit.as_ref() == Some(&self.commit) {
                // The note only saves a request, and a shared cache may be read-only.
                let _ = touch(&absent);
            }
            return Ok(false);
        }
        let Some(etag) = listing.etag.as_deref().filter(|etag| is_plain(etag)) else {
            return Err(Error::new(ErrorKind::Io, format!("{file}: the server gives no usable ETag")));
        };
        let _lock = self.lock(etag)?;
        if link.exists() {
            return Ok(true);
        }
        let (blob, size) = (self.folder.join("blobs").join(etag), listing.size);
        if !fs::metadata(&blob).is_ok_and(|found| size.is_none_or(|size| size == found.len())) {
            let download =
                Download { client: &self.client, monitor: self.monitor, name: file, address: &address, etag, size };
            download.save(&blob).map_err(|error| error.at(file))?;
        }
        // A link may be left over from a blob that was deleted, and is then whole again.
        if !link.exists() {
            make_parent(&link)?;
            let _ = fs::remove_file(&link);
            #[cfg(unix)]
            let linked = std::os::unix::fs::symlink(Path::new("../../blobs").join(etag), &link);
            #[cfg(not(unix))]
            let linked = fs::hard_link(&blob, &link);
            if linked.is_err() && !link.exists() {
                fs::rename(&blob, &link).map_err(failed(&link))?;
            }
        }
        Ok(true)
    }

    /// Waits until no other process is fetching the blob. That only saves traffic, so it is no loss if the file system
    /// has no locks, or if the lock is another user's.
    fn lock(&self, etag: &str) -> Result<Option<File>> {
        let path = self.locks.join(format!("{etag}.lock"));
        let Some(file) = touch(&path).ok().or_else(|| File::open(&path).ok()) else { return Ok(None) };
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            self.monitor.progress("waiting for another download", 0, None)?;
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(Some(file))
    }
}
