//! A named stream of the user's bytes, decompressed if it is gzip, bzip2, xz or zstd.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::{Error, Result};

/// A file, pipe or buffer to be read once from start to end.
pub struct Input {
    name: String,
    reader: Box<dyn Read + Send>,
}

impl Input {
    /// Opens the file at `path`.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|cause| Error::io(path.display(), &cause))?;
        Self::new(path.display().to_string(), file)
    }

    /// Reads from `reader`; `name` stands for it in messages.
    pub fn new(name: impl Into<String>, mut reader: impl Read + Send + 'static) -> Result<Self> {
        // The decompressor refuses a stream that is shorter than its longest signature.
        const SIGNATURE: u64 = 5;
        let name = name.into();
        let mut start = Vec::new();
        let len = reader.by_ref().take(SIGNATURE).read_to_end(&mut start).map_err(|cause| Error::io(&name, &cause))?;
        let start = io::Cursor::new(start);
        if (len as u64) < SIGNATURE {
            return Ok(Self { name, reader: Box::new(start) });
        }
        match niffler::send::get_reader(Box::new(start.chain(reader))) {
            Ok((reader, _)) => Ok(Self { name, reader }),
            Err(cause) => Err(Error::io(&name, &io::Error::other(cause))),
        }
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
