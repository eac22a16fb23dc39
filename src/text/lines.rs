//! The one reader of users' text. A byte-order mark is obeyed and dropped, and line ends may be LF or CRLF.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::base::{Error, Input, Result, try_reserve};

/// The longest line, in bytes.
const LINE_LIMIT: usize = 1 << 30;
/// The most MiB in a file that is read whole.
const FILE_LIMIT: usize = 256;

fn decoded(input: Input) -> Box<dyn Read + Send> {
    // The decoder waits for three bytes, while a pipe's writer may be waiting for the answer to a shorter line.
    if input.opens_with_short_line() {
        return Box::new(input);
    }
    Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input))
}

/// Reads a whole small text file, such as JSON.
pub fn read_to_string(path: &Path) -> Result<String> {
    read_within(path, FILE_LIMIT)
}

/// Reads a whole text file of at most `mebibytes`.
pub(crate) fn read_within(path: &Path, mebibytes: usize) -> Result<String> {
    let (mut bytes, limit) = (Vec::new(), mebibytes << 20);
    let read = decoded(Input::open(path)?).take(limit as u64 + 1).read_to_end(&mut bytes);
    if read.map_err(|cause| Error::io(path.display(), &cause))? > limit {
        let message = format!("the file is larger than the limit of {mebibytes} MiB; is it the one that was meant?");
        return Err(Error::bad_input(message).at(path.display()));
    }
    if as_utf8(&bytes).is_err() {
        for (number, line) in (1..).zip(bytes.split(|&byte| byte == b'\n')) {
            as_utf8(line).map_err(|error| error.at(format_args!("{}:{number}", path.display())))?;
        }
    }
    String::from_utf8(bytes).map_err(Error::bad_input)
}

fn without_line_end(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    &line[..line.iter().rposition(|&byte| byte != b'\r').map_or(0, |last| last + 1)]
}

/// Lines of text, one at a time or in blocks for other threads.
pub struct Lines {
    name: String,
    reader: BufReader<Box<dyn Read + Send>>,
    line: Vec<u8>,
    number: u64,
}

impl Lines {
    /// Reads the file at `path`.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self::new(Input::open(path)?))
    }

    /// Reads `input`.
    pub fn new(input: Input) -> Self {
        let name = input.name().to_owned();
        Self { name, reader: BufReader::with_capacity(1 << 16, decoded(input)), line: Vec::new(), number: 0 }
    }

    /// What to call this input in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// `name:line` of the line read last.
    pub fn place(&self) -> String {
        format!("{}:{}", self.name, self.number)
    }

    /// The next line without its line end, as the bytes that it is.
    pub fn next_bytes(&mut self) -> Result<Option<&[u8]>> {
        Ok(self.read_line()?.then(|| without_line_end(&self.line)))
    }

    /// The next line without its line end. It must be UTF-8 text.
    pub fn next_text(&mut self) -> Result<Option<&str>> {
        if !self.read_line()? {
            return Ok(None);
        }
        as_text(without_line_end(&self.line)).map(Some).map_err(|error| error.at(self.place()))
    }

    /// All the lines that are left, as [`Self::next_text`] gives them.
    pub fn read_all(&mut self) -> Result<Vec<String>> {
        let mut all = Vec::new();
        while let Some(line) = self.next_text()?.map(str::to_owned) {
            try_reserve(&mut all, 1).map_err(|error| error.at(self.place()))?;
            all.push(line);
        }
        Ok(all)
    }

    /// The next whole lines: `size` bytes, and on to the end of that line.
    #[doc(hidden)]
    pub fn next_block(&mut self, size: usize) -> Result<Option<Block>> {
        let mut bytes = Vec::new();
        try_reserve(&mut bytes, size + 1024)?;
        let read = self.reader.by_ref().take(size as u64).read_to_end(&mut bytes);
        read.map_err(|cause| Error::io(&self.name, &cause))?;
        if bytes.is_empty() {
            return Ok(None);
        }
        let first_line = self.number + 1;
        self.number += memchr::memchr_iter(b'\n', &bytes).count() as u64;
        if !bytes.ends_with(b"\n") {
            if self.read_line()? {
                try_reserve(&mut bytes, self.line.len())?;
                bytes.extend_from_slice(&self.line);
            } else {
                self.number += 1;
            }
        }
        Ok(Some(Block { bytes, first_line }))
    }

    /// The rest of the text, for a parser of its own.
    pub(crate) fn into_reader(self) -> impl BufRead {
        self.reader
    }

    fn read_line(&mut self) -> Result<bool> {
        self.line.clear();
        self.number += 1;
        while !self.line.ends_with(b"\n") {
            let buffer = match self.reader.fill_buf() {
                Ok([]) => break,
                Ok(buffer) => buffer,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                Err(cause) => return Err(Error::io(&self.name, &cause)),
            };
            let len = memchr::memchr(b'\n', buffer).map_or(buffer.len(), |end| end + 1);
            if self.line.len() + len > LINE_LIMIT {
                return Err(Error::bad_input("the line is longer than the limit of 1 GiB").at(self.place()));
            }
            if self.line.try_reserve(len).is_err() {
                return Err(Error::out_of_memory(2 * self.line.len()).at(self.place()));
            }
            self.line.extend_from_slice(&buffer[..len]);
            self.reader.consume(len);
        }
        self.number -= u64::from(self.line.is_empty());
        Ok(!self.line.is_empty())
    }
}

/// Checks that `bytes` are UTF-8, and not UTF-16 without its mark.
pub(super) fn as_utf8(bytes: &[u8]) -> Result<&str> {
    if memchr::memchr(0, bytes).is_some() {
        return Err(Error::bad_input("this is not text: it has a NUL byte; text must be saved as UTF-8"));
    }
    str::from_utf8(bytes).map_err(|cause| {
        Error::bad_input(format!("byte {} is not UTF-8; save the file as UTF-8", cause.valid_up_to() + 1))
    })
}

/// Checks that a line is text.
fn as_text(line: &[u8]) -> Result<&str> {
    if let (None, Ok(text)) = (memchr::memchr2(0, b'\r', line), str::from_utf8(line)) {
        return Ok(without_byte_order_mark(text));
    }
    as_utf8(line)?;
    Err(Error::bad_input("a carriage return lies inside the line; end lines with LF or CRLF"))
}

/// Files joined with `cat` keep their marks, at the starts of lines. One that stands alone may be a listed token.
fn without_byte_order_mark(line: &str) -> &str {
    line.strip_prefix('\u{feff}').filter(|rest| rest.starts_with(|c: char| !c.is_whitespace())).unwrap_or(line)
}

/// Consecutive whole lines.
#[derive(Debug)]
pub struct Block {
    bytes: Vec<u8>,
    first_line: u64,
}

impl Block {
    /// The block as it was read, line ends included.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Each line's number, and its bytes without the line end.
    pub fn lines(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let mut rest = &self.bytes[..];
        (self.first_line..).zip(std::iter::from_fn(move || {
            let (line, after) = rest.split_at(memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1));
            rest = after;
            (!line.is_empty()).then(|| without_line_end(line))
        }))
    }

    /// As [`Self::lines`], for lines that must be UTF-8 text; `name` stands for the input in messages.
    pub fn text_lines<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Result<(u64, &'a str)>> {
        self.lines().map(move |(number, line)| match as_text(line) {
            Ok(text) => Ok((number, text)),
            Err(error) => Err(error.at(format_args!("{name}:{number}"))),
        })
    }
}
