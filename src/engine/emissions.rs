//! Reads the output of a CTC acoustic model from a NumPy `.npy` file.

use std::io::Read;
use std::path::Path;

use half::f16;

use crate::base::{Container, Error, Input, Result, try_filled, try_reserve};

const MAGIC: &[u8] = b"\x93NUMPY";
/// The longest header, in bytes. That of a matrix needs about a hundred.
const HEADER_LIMIT: usize = 1 << 20;
/// Numbers are read this many at a time, so that memory follows the file's size and not its header's claim.
const CHUNK: usize = 1 << 16;

/// One score for each token at each frame: logits, log-probabilities or probabilities, as saved.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Emissions {
    /// The number of frames.
    pub frames: usize,
    /// The number of scores in a frame.
    pub columns: usize,
    /// `[frames, columns]`.
    pub values: Vec<f32>,
}

impl Emissions {
    /// Reads the file at `path`.
    pub fn open(path: &Path) -> Result<Self> {
        Self::read(Input::open(path)?)
    }

    /// Reads a matrix of 16, 32 or 64-bit floats, in either byte order and either memory order.
    /// It may have a batch axis of one, before or after the frames.
    pub fn read(mut input: Input) -> Result<Self> {
        let Header { number, big_endian, by_column, frames, columns } = Header::read(&mut input)?;
        let count = frames * columns;
        let mut values = Vec::new();
        while values.len() < count {
            let wanted = CHUNK.min(count - values.len());
            let mut bytes = take(&mut input, wanted * number.size())?;
            if bytes.len() < wanted * number.size() {
                let found = values.len() + bytes.len() / number.size();
                return Err(bad(
                    &input,
                    format!("the file is cut off: it holds {found} of its {frames} x {columns} numbers"),
                ));
            }
            if big_endian {
                bytes.chunks_exact_mut(number.size()).for_each(<[u8]>::reverse);
            }
            try_reserve(&mut values, wanted)?;
            number.widen(&bytes, &mut values);
        }
        if !take(&mut input, 1)?.is_empty() {
            return Err(bad(
                &input,
                format!("more data follows its {frames} x {columns} numbers; save one array in each file"),
            ));
        }
        if by_column {
            let mut by_row = try_filled(0.0, count)?;
            for (index, value) in by_row.iter_mut().enumerate() {
                *value = values[index % columns * frames + index / columns];
            }
            values = by_row;
        }
        Ok(Self { frames, columns, values })
    }
}

#[derive(Clone, Copy)]
enum Number {
    F16,
    F32,
    F64,
}

impl Number {
    fn size(self) -> usize {
        match self {
            Self::F16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    /// Appends little-endian `bytes` to `out` as single-precision numbers.
    fn widen(self, bytes: &[u8], out: &mut Vec<f32>) {
        match self {
            Self::F16 => out.extend(bytes.as_chunks().0.iter().map(|&item| f16::from_le_bytes(item).to_f32())),
            Self::F32 => out.extend(bytes.as_chunks().0.iter().map(|&item| f32::from_le_bytes(item))),
            Self::F64 => out.extend(bytes.as_chunks().0.iter().map(|&item| f64::from_le_bytes(item) as f32)),
        }
    }
}

/// What the Python literal at the head of the file says. `frames * columns` does not overflow.
struct Header {
    number: Number,
    big_endian: bool,
    by_column: bool,
    frames: usize,
    columns: usize,
}

impl Header {
    fn read(input: &mut Input) -> Result<Self> {
        const CUT_OFF: &str = "the file is cut off inside its header";
        let start = take(input, MAGIC.len() + 2)?;
        let width = match start.strip_prefix(MAGIC) {
            Some([1, _]) => 2,
            Some([2 | 3, _]) => 4,
            Some([major, minor]) => {
                let message =
                    format!("version {major}.{minor} of the .npy format is unknown; versions 1 to 3 are read");
                return Err(Error::unsupported(message).at(input.name()));
            }
            Some(_) => return Err(bad(input, CUT_OFF)),
            None => return Err(bad(input, format!("{}; save each utterance with numpy.save", describe(&start)))),
        };
        let len_bytes = take(input, width)?;
        let len = len_bytes.iter().rev().fold(0, |len, &byte| len << 8 | usize::from(byte));
        if len > HEADER_LIMIT {
            return Err(bad(input, format!("the file is damaged: its header claims to be {len} bytes long")));
        }
        let text = take(input, len)?;
        if len_bytes.len() < width || text.len() < len {
            return Err(bad(input, CUT_OFF));
        }
        Self::parse(&String::from_utf8_lossy(&text)).map_err(|error| error.at(input.name()))
    }

    fn parse(text: &str) -> Result<Self> {
        let text = text.replace('"', "'").replace(char::is_whitespace, "");
        let damaged = |key| Error::bad_input(format!("the file is damaged: its header has no readable {key}"));
        let field = |key| text.split_once(&format!("'{key}':")).map(|(_, value)| value).ok_or_else(|| damaged(key));

        let kind = field("descr")?.strip_prefix('\'').and_then(|rest| rest.split('\'').next()).unwrap_or("records");
        let number = match kind.trim_start_matches(['<', '>', '=', '|']) {
            "f2" => Number::F16,
            "f4" => Number::F32,
            "f8" => Number::F64,
            other => {
                let what = match other.chars().next() {
                    Some('i' | 'u') => "integers, such as token ids",
                    Some('O') => "pickled Python objects",
                    _ => "values of another type",
                };
                return Err(Error::bad_input(format!(
                    "the array holds {what} ({kind}); emissions are float16, float32 or float64 scores"
                )));
            }
        };
        let by_column = match field("fortran_order")? {
            order if order.starts_with("True") => true,
            order if order.starts_with("False") => false,
            _ => return Err(damaged("fortran_order")),
        };
        let sizes = field("shape")?.strip_prefix('(').and_then(|rest| rest.split_once(')'));
        let shape: Option<Vec<usize>> = sizes.and_then(|(sizes, _)| {
            sizes.split_terminator(',').map(|size| size.trim_end_matches('L').parse().ok()).collect()
        });
        let (frames, columns) = match shape.ok_or_else(|| damaged("shape"))?[..] {
            [frames, columns] | [1, frames, columns] | [frames, 1, columns] => (frames, columns),
            ref shape @ [_, _, _] => {
                return Err(Error::bad_input(format!(
                    "the array has the shape {shape:?}, which is a batch; save each utterance in a file of its own"
                )));
            }
            ref shape => {
                return Err(Error::bad_input(format!(
                    "the array has the shape {shape:?}; emissions have one row for each frame and one column for each token"
                )));
            }
        };
        frames.checked_mul(columns).ok_or_else(|| damaged("shape"))?;
        Ok(Self { number, big_endian: kind.starts_with('>'), by_column, frames, columns })
    }
}

/// Says what a file that starts with these bytes is, given that it is no `.npy` file.
fn describe(start: &[u8]) -> &'static str {
    match start {
        [] => "the file is empty",
        _ if MAGIC.starts_with(start) => "the file is cut off inside its header",
        [b'P', b'K', 3, 4, ..] => "this is a zip archive, such as numpy.savez or torch.save writes, not a .npy file",
        [0x80, 2..=5, ..] => "this is a Python pickle, not a .npy file",
        [b'R', b'I', b'F', b'F', ..] | [b'f', b'L', b'a', b'C', ..] | [b'O', b'g', b'g', b'S', ..] => {
            "this is audio, not the output of an acoustic model"
        }
        _ if Container::has_magic(start) => "this is a Lugha model, not a .npy file",
        _ if start.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) => {
            "this is text, not a .npy file"
        }
        _ => "this is not a .npy file",
    }
}

/// The next `len` bytes, or fewer where the input ends.
fn take(input: &mut Input, len: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(len);
    let read = input.by_ref().take(len as u64).read_to_end(&mut bytes);
    read.map_err(|cause| Error::io(input.name(), &cause))?;
    Ok(bytes)
}

fn bad(input: &Input, message: impl std::fmt::Display) -> Error {
    Error::bad_input(message).at(input.name())
}
