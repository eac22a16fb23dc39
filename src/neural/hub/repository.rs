//! One model's part of the cache: `blobs/ETAG` holds a file, `snapshots/COMMIT/NAME` links to it,
//! `.no_exist/COMMIT/NAME` says that there is no such file, and `refs/REVISION` names a commit.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ureq::Body;
use ureq::http::{Response, StatusCode};

use super::Hub;
use super::client::{Client, header};
use crate::base::{Error, ErrorKind, Monitor, Result, write_atomically};

/// How often in a row a download may break off without getting any further.
const ATTEMPTS: usize = 3;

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

fn is_hash(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::io(path.display(), &cause)
}

fn make_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), |parent| fs::create_dir_all(parent).map_err(failed(parent)))
}

fn open_to_append(path: &Path) -> Result<File> {
    make_parent(path)?;
    File::options().create(true).read(true).append(true).open(path).map_err(failed(path))
}

fn refusal(response: &Response<Body>) -> Error {
    let status = response.status();
    match status.as_u16() {
        401 | 403 | 404 => Error::new(
            ErrorKind::NotFound,
            format!("the hub has no such model or revision ({status}); a private or gated one needs HF_TOKEN"),
        ),
        _ => Error::new(ErrorKind::Io, format!("the hub answered {status}")),
    }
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
        Ok(Self { client: Client::new(hub), monitor, name, revision, commit: revision.into(), folder, locks })
    }

    fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    fn address(&self, file: &str) -> String {
        format!("{}/resolve/{}/{file}", self.name, self.commit.replace('/', "%2F"))
    }

    /// The snapshot that the revision was when it was last fetched.
    pub fn cached(&self) -> Option<PathBuf> {
        let recorded = fs::read_to_string(self.folder.join("refs").join(self.revision));
        let commit = recorded.as_deref().map_or(self.revision, str::trim);
        is_hash(commit, 40).then(|| self.snapshot(commit))
    }

    /// Fixes the commit by asking for `file`, so that all files come from one. Gives its snapshot.
    pub fn resolve(&mut self, file: &str) -> Result<PathBuf> {
        if !is_hash(&self.commit, 40) {
            let response = self.client.head(&self.address(file))?;
            if response.status().as_u16() >= 400 {
                return Err(refusal(&response));
            }
            let commit = header(&response, "x-repo-commit").filter(|commit| is_hash(commit, 40));
            self.commit =
                commit.ok_or_else(|| Error::new(ErrorKind::Io, "the server does not answer as a hub does"))?.into();
        }
        Ok(self.snapshot(&self.commit))
    }

    /// Notes that the revision is now this commit, once all its files are there.
    pub fn record_revision(&self) -> Result<()> {
        if self.cached() == Some(self.snapshot(&self.commit)) {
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
        self.monitor.check()?;
        let response = self.client.head(&self.address(file))?;
        if response.status() == StatusCode::NOT_FOUND {
            // A mirror may lack a file for now; only the hub's word on this very commit holds for good.
            if header(&response, "x-repo-commit") == Some(&self.commit) {
                // The note only saves a request, and a shared cache may be read-only.
                let _ = open_to_append(&absent);
            }
            return Ok(false);
        }
        if response.status().as_u16() >= 400 {
            return Err(refusal(&response).at(file));
        }
        let either = |linked, own| header(&response, linked).or_else(|| header(&response, own));
        let etag = either("x-linked-etag", "etag").map(|etag| etag.trim_start_matches("W/").trim_matches('"'));
        let size = either("x-linked-size", "content-length").and_then(|size| size.parse().ok());
        let (Some(etag), Some(size)) = (etag.filter(|etag| is_plain(etag)), size) else {
            return Err(Error::new(ErrorKind::Io, format!("{file}: the server gives no size or no usable ETag")));
        };
        let _lock = self.lock(etag)?;
        if !link.exists() {
            let blob = self.folder.join("blobs").join(etag);
            if !blob.exists() {
                self.download(file, etag, size, &blob).map_err(|error| error.at(file))?;
            }
            make_parent(&link)?;
            // A link may be left over from a blob that was deleted.
            let _ = fs::remove_file(&link);
            #[cfg(unix)]
            let linked = std::os::unix::fs::symlink(Path::new("../../blobs").join(etag), &link);
            #[cfg(not(unix))]
            let linked = fs::hard_link(&blob, &link);
            linked.or_else(|_| fs::rename(&blob, &link)).map_err(failed(&link))?;
        }
        Ok(true)
    }

    /// Waits until no other process is fetching the blob.
    fn lock(&self, etag: &str) -> Result<File> {
        let file = open_to_append(&self.locks.join(format!("{etag}.lock")))?;
        // Any other failure means a file system without locks; sizes and checksums still guard the blob.
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            self.monitor.progress("waiting for another download", 0, None)?;
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(file)
    }

    /// Fills `blob`, going on from where an earlier try broke off. The name appears only when all is there.
    fn download(&self, file: &str, etag: &str, size: u64, blob: &Path) -> Result<()> {
        let path = blob.with_file_name(format!("{etag}.incomplete"));
        let mut partial = open_to_append(&path)?;
        let length = |partial: &File| partial.metadata().map(|metadata| metadata.len()).map_err(failed(&path));
        let (mut furthest, mut failures) = (length(&partial)?, 0);
        while length(&partial)? < size {
            let broke_off = match self.receive(file, size, &mut partial, &path) {
                Err(error) if error.kind() != ErrorKind::Io => return Err(error),
                received => received.err().map_or("the server sent too little".into(), |error| error.to_string()),
            };
            let done = length(&partial)?;
            (failures, furthest) = if done > furthest { (0, done) } else { (failures + 1, furthest) };
            if failures == ATTEMPTS {
                let message = format!("the download broke off after {done} of {size} bytes ({broke_off}); try again");
                return Err(Error::new(ErrorKind::Io, message));
            }
        }
        // The ETag of a large file is its SHA-256.
        let whole = length(&partial)? == size
            && (!is_hash(etag, 64) || sha256(&mut partial).map_err(failed(&path))?.eq_ignore_ascii_case(etag));
        partial.sync_data().map_err(failed(&path))?;
        drop(partial);
        if !whole {
            fs::remove_file(&path).map_err(failed(&path))?;
            return Err(Error::bad_input(
                "the download does not match its size or checksum, and was deleted; try again",
            ));
        }
        fs::rename(&path, blob).map_err(failed(blob))
    }

    /// Appends what one request gives to `partial`, the file at `path`.
    fn receive(&self, file: &str, size: u64, partial: &mut File, path: &Path) -> Result<()> {
        let mut done = partial.metadata().map_err(failed(path))?.len();
        let response = self.client.get(&self.address(file), done)?;
        let resumes =
            header(&response, "content-range").is_some_and(|range| range.starts_with(&format!("bytes {done}-")));
        match response.status() {
            StatusCode::PARTIAL_CONTENT if resumes => {}
            StatusCode::OK => done = File::create(path).map(|_| 0).map_err(failed(path))?,
            _ => return Err(refusal(&response)),
        }
        let (stage, mut chunk) = (format!("downloading {file}"), vec![0; 1 << 18]);
        // One byte too many is enough to see that the server sends something else.
        let mut body = response.into_body().into_reader().take((size - done).saturating_add(1));
        loop {
            self.monitor.progress(&stage, done, Some(size))?;
            let len = body.read(&mut chunk).map_err(|cause| Error::new(ErrorKind::Io, cause))?;
            if len == 0 {
                return Ok(());
            }
            partial.write_all(&chunk[..len]).map_err(failed(path))?;
            done += len as u64;
        }
    }
}

/// The file's digest in hexadecimal, by the hash function that TLS brings along.
fn sha256(file: &mut File) -> io::Result<String> {
    let suite =
        rustls::crypto::ring::cipher_suite::TLS13_AES_128_GCM_SHA256.tls13().ok_or(io::ErrorKind::Unsupported)?;
    let (mut hash, mut chunk) = (suite.common.hash_provider.start(), vec![0; 1 << 18]);
    file.rewind()?;
    while let len @ 1.. = file.read(&mut chunk)? {
        hash.update(&chunk[..len]);
    }
    Ok(hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect())
}
