//! A named stream of the user's bytes, decompressed if it is gzip, bzip2, xz or zstd.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use super::{Error, Result};

/// `path` without the ending of a compressed file, if it has one in any letter case.
pub fn without_compression(path: &Path) -> PathBuf {
    let ending = path.extension().unwrap_or_default();
    let is_compressed = ["gz", "bz2", "xz", "zst"].iter().any(|known| ending.eq_ignore_ascii_case(known));
    if is_compressed { path.with_extension("") } else { path.to_owned() }
}

/// A file, pipe or buffer to be read once from start to end.
pub struct Input {
    name: String,
    reader: Box<dyn Read + Send>,
    opens_with_short_line: bool,
}

impl Input {
    /// Opens the file at `path`.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|cause| Error::io(path.display(), &cause))?;
        Self::new(path.display().to_string(), file)
    }

    /// Reads from `reader`; `name` stands for it in messages.
    pub fn new(name: impl Into<String>, reader: impl Read + Send + 'static) -> Result<Self> {
        // The decompressor wants five bytes to look at. A shorter file is plain, and so is a shorter
        // first line, which a pipe's writer may be waiting for an answer to.
        const SIGNATURE: usize = 5;
        let (name, mut reader, mut start) = (name.into(), BufReader::new(reader), Vec::new());
        while start.len() < SIGNATURE && !(start.ends_with(b"\n") && start.is_ascii()) {
            let read = reader.by_ref().take(1).read_to_end(&mut start);
            if read.map_err(|cause| Error::io(&name, &cause))? == 0 {
                break;
            }
        }
        let opens_with_short_line = start.len() < SIGNATURE && start.is_ascii();
        // It takes whatever opens with "BZ" for bzip2, and stops after the first of several joined xz streams.
        let is_plain = start.len() < SIGNATURE
            || (start.starts_with(b"BZ") && !matches!(start[2..], [b'h', b'1'..=b'9', 0x31 | 0x17]));
        #[cfg(feature = "xz-zstd")]
        if start == b"\xfd7zXZ" {
            let streams = liblzma::read::XzDecoder::new_multi_decoder(io::Cursor::new(start).chain(reader));
            return Ok(Self { name, reader: Box::new(streams), opens_with_short_line });
        }
        let reader = Box::new(io::Cursor::new(start).chain(reader));
        if is_plain {
            return Ok(Self { name, reader, opens_with_short_line });
        }
        match niffler::send::get_reader(reader) {
            Ok((reader, _)) => Ok(Self { name, reader, opens_with_short_line }),
            Err(niffler::Error::FeatureDisabled) => {
                Err(Error::unsupported("this build of Lugha lacks the feature \"xz-zstd\"; use gzip").at(name))
            }
            Err(cause) => Err(Error::io(&name, &io::Error::other(cause))),
        }
    }

    /// Whether the first line is a few bytes of ASCII, and so has no byte-order mark.
    pub(crate) fn opens_with_short_line(&self) -> bool {
        self.opens_with_short_line
    }

    /// What to call this input in messages.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer)
    }
}
