//! Brings one file's bytes into the cache, going on from where an earlier attempt broke off.
//!
//! Bytes are written at their own places, and the file is never cut back. So it is always the start of the whole, even
//! where locks do not work, as on some network file systems, and two processes fill it at once.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use ureq::http::StatusCode;

use super::client::{Client, Failure};
use super::repository::{failed, is_hash, make_parent};
use crate::base::{Error, ErrorKind, Monitor, Result};

const CHUNK: usize = 1 << 18;

/// A file to be fetched.
pub struct Download<'a> {
    pub client: &'a Client<'a>,
    pub monitor: &'a Monitor,
    /// Its name in the model, and its path on the hub.
    pub name: &'a str,
    pub address: &'a str,
    pub etag: &'a str,
    /// Where the hub does not give it, the first response that has a length does.
    pub size: Option<u64>,
}

/// The bytes so far.
struct Partial {
    file: File,
    path: PathBuf,
}

impl Partial {
    fn len(&self) -> Result<u64> {
        self.file.metadata().map(|metadata| metadata.len()).map_err(failed(&self.path))
    }

    /// Deletes bytes that are not those of the file.
    fn discard(&self) -> Error {
        let deleted = fs::remove_file(&self.path).map_err(failed(&self.path));
        deleted.err().unwrap_or_else(|| {
            Error::bad_input("the download does not match its size or checksum, and was deleted; try again")
        })
    }

    /// The digest in hexadecimal, by the hash function that TLS brings along.
    fn sha256(&mut self, monitor: &Monitor) -> Result<String> {
        let suite = rustls::crypto::ring::cipher_suite::TLS13_AES_128_GCM_SHA256.tls13().expect("it is of TLS 1.3");
        let (mut hash, mut chunk) = (suite.common.hash_provider.start(), vec![0; CHUNK]);
        self.file.rewind().map_err(failed(&self.path))?;
        while let len @ 1.. = self.file.read(&mut chunk).map_err(failed(&self.path))? {
            monitor.check()?;
            hash.update(&chunk[..len]);
        }
        Ok(hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect())
    }
}

impl Download<'_> {
    /// Fills `blob`, whose name appears only when all is there.
    pub fn save(mut self, blob: &Path) -> Result<()> {
        let path = blob.with_file_name(format!("{}.incomplete", self.etag));
        make_parent(&path)?;
        let file = File::options().create(true).truncate(false).read(true).write(true).open(&path);
        let mut partial = Partial { file: file.map_err(failed(&path))?, path };
        let mut failures = 0;
        while let before = partial.len()?
            && self.size.is_none_or(|size| before < size)
        {
            let Err(failure) = self.receive(&mut partial) else { break };
            let done = partial.len()?;
            failures = if done > before { 0 } else { failures };
            let is_passing = matches!(failure, Failure::Passing(..));
            self.client.wait_after(failure, &mut failures).map_err(|error| match self.size {
                Some(size) if is_passing && error.kind() == ErrorKind::Io => {
                    error.at(format_args!("the download broke off after {done} of {size} bytes"))
                }
                _ => error,
            })?;
        }
        // The ETag of a large file is its SHA-256.
        let is_whole = Some(partial.len()?) == self.size
            && (!is_hash(self.etag, 64) || partial.sha256(self.monitor)?.eq_ignore_ascii_case(self.etag));
        if !is_whole {
            return Err(partial.discard());
        }
        partial.file.sync_data().map_err(failed(&partial.path))?;
        match fs::rename(&partial.path, blob) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound && blob.exists() => Ok(()),
            renamed => renamed.map_err(failed(blob)),
        }
    }

    /// Writes what one request gives, and succeeds if that was the rest of the file.
    fn receive(&mut self, partial: &mut Partial) -> Result<(), Failure> {
        let offset = if self.size.is_some() { partial.len()? } else { 0 };
        let answer = self.client.get(self.address, offset)?;
        let (mut done, stated) = match answer.response.status() {
            StatusCode::OK => (0, answer.header("content-length")),
            StatusCode::PARTIAL_CONTENT => {
                let range = answer.header("content-range").and_then(|range| range.split_once('/'));
                let range = range.filter(|range| range.0.starts_with(&format!("bytes {offset}-")));
                (offset, Some(range.ok_or_else(|| Failure::passing("the server sent another part of the file"))?.1))
            }
            _ => return Err(answer.refusal()),
        };
        // A proxy's own page, or a file that a mirror has changed, must not be joined to what is here.
        let stated = stated.and_then(|size| size.parse::<u64>().ok());
        if let Some((stated, _)) = stated.zip(self.size).filter(|(stated, size)| stated != size) {
            return Err(Failure::passing(format_args!("the server sent a file of {stated} bytes instead")));
        }
        self.size = self.size.or(stated);
        partial.file.seek(SeekFrom::Start(done)).map_err(failed(&partial.path))?;
        let (stage, mut chunk) = (format!("downloading {}", self.name), vec![0; CHUNK]);
        let mut body = answer.response.into_body().into_reader();
        loop {
            self.monitor.progress(&stage, done, self.size)?;
            let len = body.read(&mut chunk).map_err(Failure::passing)?;
            done += len as u64;
            match self.size {
                Some(size) if done > size || len == 0 && done < size && stated.is_none() => {
                    return Err(partial.discard().into());
                }
                Some(size) if len == 0 && done < size => return Err(Failure::passing("the server sent too little")),
                _ if len == 0 => break,
                _ => partial.file.write_all(&chunk[..len]).map_err(failed(&partial.path))?,
            }
        }
        self.size = Some(done);
        Ok(())
    }
}
