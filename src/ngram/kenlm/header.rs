//! The header of a KenLM binary, and the cutting of the rest into sections, whose sizes follow from it.

use crate::base::{Bytes, Error, Result};
use crate::ngram::MAX_ORDER;

const MAGIC: &[u8] = b"mmap lm http://kheafield.com/code";
/// Where the test values start, which show the writer's byte order and padding.
const TEST_VALUES: usize = 56;
/// The floats 0, 1 and -0.5, the 32-bit integers 1, all ones and 0, and the 64-bit integer 1.
const EXPECTED: [u32; 8] = [0, 1_f32.to_bits(), (-0.5_f32).to_bits(), 1, u32::MAX, 0, 1, 0];

/// Whether `start`, the first bytes of a file, are those of a KenLM binary.
pub fn has_magic(start: &[u8]) -> bool {
    start.starts_with(MAGIC)
}

pub fn damaged(what: impl std::fmt::Display) -> Error {
    Error::bad_input(format!("the KenLM binary is damaged: {what}"))
}

fn unreadable(what: impl std::fmt::Display) -> Error {
    Error::unsupported(format!("this KenLM binary {what}; use the ARPA file that it was built from"))
}

/// Fails unless a `part` of the file has the one version that is known.
pub fn check_version(part: &str, version: u32, known: u32) -> Result<()> {
    if version == known { Ok(()) } else { Err(unreadable(format!("has {part} version {version}, not {known}"))) }
}

/// The little-endian number at `offset`; zero outside `bytes`.
#[inline(always)]
pub fn number_at<T: bytemuck::Pod>(bytes: &[u8], offset: usize) -> T {
    bytes.get(offset..offset.wrapping_add(size_of::<T>())).map_or(T::zeroed(), bytemuck::pod_read_unaligned)
}

/// The part of a file that has not been cut into sections yet.
pub struct Rest<'a> {
    pub file: &'a Bytes,
    pub offset: usize,
}

impl Rest<'_> {
    pub fn cut_off(&self) -> Error {
        Error::bad_input(format!("the KenLM binary looks cut off after {} bytes", self.file.len()))
    }

    /// The next `count` items of `size` bytes.
    pub fn take(&mut self, count: u64, size: usize) -> Result<Bytes> {
        let len = usize::try_from(count).unwrap_or(usize::MAX).saturating_mul(size);
        let section = self.file.slice(self.offset..self.offset.saturating_add(len)).ok_or_else(|| self.cut_off())?;
        self.offset += len;
        Ok(section)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Probing { has_rest_costs: bool },
    Trie { is_quantised: bool, has_short_pointers: bool },
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Probing { has_rest_costs: false } => "KenLM probing",
            Self::Probing { has_rest_costs: true } => "KenLM probing with rest costs",
            Self::Trie { is_quantised: false, has_short_pointers: false } => "KenLM trie",
            Self::Trie { is_quantised: true, has_short_pointers: false } => "KenLM quantised trie",
            Self::Trie { is_quantised: false, has_short_pointers: true } => "KenLM trie with compressed pointers",
            Self::Trie { is_quantised: true, has_short_pointers: true } => {
                "KenLM quantised trie with compressed pointers"
            }
        }
    }
}

pub struct Header {
    pub kind: Kind,
    /// A hash table's buckets for each entry.
    pub multiplier: f32,
    pub has_words: bool,
    /// The n-grams of each order, of which there are two or more. None exceeds the file's bits.
    pub counts: Vec<u64>,
}

impl Header {
    pub fn read(rest: &mut Rest<'_>) -> Result<Self> {
        if !has_magic(rest.file) {
            return Err(Error::bad_input("this is not a KenLM binary"));
        }
        let fixed = rest.take(108, 1)?;
        let line = fixed[MAGIC.len()..TEST_VALUES].split(|&byte| byte == b'\n').next().unwrap_or_default();
        match line.strip_prefix(b" format version ").and_then(|number| str::from_utf8(number).ok()?.parse().ok()) {
            Some(version) => check_version("format", version, 5)?,
            None if line == b" incomplete" => return Err(damaged("build_binary did not finish writing it")),
            None => return Err(damaged("its first line names no format version")),
        }
        if number_at::<[u32; 8]>(&fixed, TEST_VALUES) != EXPECTED {
            return Err(unreadable("was built on a machine with another byte order or word size, or is damaged"));
        }
        let kind = match number_at::<u32>(&fixed, 96) {
            code @ 0..=1 => Kind::Probing { has_rest_costs: code == 1 },
            code @ 2..=5 => Kind::Trie { is_quantised: code % 2 == 1, has_short_pointers: code >= 4 },
            code => return Err(unreadable(format!("is of the unknown type {code}"))),
        };
        check_version("search", number_at(&fixed, 104), matches!(kind, Kind::Trie { .. }).into())?;
        let order = usize::from(fixed[88]);
        if !(2..=MAX_ORDER).contains(&order) {
            return Err(damaged(format!("its order is {order}")));
        }
        let counts: Vec<u64> = bytemuck::pod_collect_to_vec(&rest.take(order as u64, 8)?);
        rest.take(4, 1)?;
        if counts.iter().any(|&count| count / 8 > rest.file.len() as u64) {
            return Err(rest.cut_off());
        }
        Ok(Self { kind, multiplier: number_at(&fixed, 92), has_words: fixed[100] != 0, counts })
    }
}
