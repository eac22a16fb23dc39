//! Fields that are packed without regard to bytes, lowest bit first. Positions count bits.

/// The bits that `value` needs; zero needs none.
#[inline(always)]
pub fn width_of(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

/// `width` ones, for a width below 64.
#[inline(always)]
pub fn mask(width: u32) -> u64 {
    (1 << (width % 64)) - 1
}

/// Bytes that are read as bits. Eight spare bytes must follow the last field; anything further out reads as zero.
#[derive(Clone, Copy)]
pub struct Bits<'a>(pub &'a [u8]);

impl Bits<'_> {
    /// At least 57 bits from `position` on.
    #[inline(always)]
    pub fn peek(self, position: u64) -> u64 {
        let start = usize::try_from(position / 8).unwrap_or(usize::MAX / 2);
        let bytes = self.0.get(start..start.wrapping_add(8)).and_then(<[u8]>::first_chunk);
        bytes.map_or(0, |bytes| u64::from_le_bytes(*bytes) >> (position % 8))
    }

    /// The field of at most 57 bits at `position`.
    #[inline(always)]
    pub fn read(self, position: u64, width: u32) -> u64 {
        self.peek(position) & mask(width)
    }
}

/// Appends fields.
#[derive(Default)]
pub struct BitWriter {
    words: Vec<u64>,
    /// The bits that do not fill a word yet, and their number.
    rest: u64,
    rest_len: u32,
}

impl BitWriter {
    /// The position of the next field.
    pub fn position(&self) -> u64 {
        self.words.len() as u64 * 64 + u64::from(self.rest_len)
    }

    /// Appends `value`, which fits in `width` bits, of which there are at most 64.
    #[inline]
    pub fn write(&mut self, value: u64, width: u32) {
        debug_assert!(width_of(value) <= width);
        self.rest |= value << self.rest_len;
        self.rest_len += width;
        if self.rest_len >= 64 {
            self.words.push(self.rest);
            self.rest_len -= 64;
            self.rest = value.unbounded_shr(width - self.rest_len);
        }
    }

    /// Moves all of `other` to the end of this.
    pub fn append(&mut self, other: &mut Self) {
        other.words.drain(..).for_each(|word| self.write(word, 64));
        self.write(std::mem::take(&mut other.rest), std::mem::take(&mut other.rest_len));
    }

    /// The fields, padded with zeros to whole words.
    pub fn finish(mut self) -> Vec<u64> {
        self.words.extend((self.rest_len > 0).then_some(self.rest));
        self.words
    }
}

/// The first of `0..len` for which `is_before` is false, given that it is true up to some point and false from there on.
#[inline(always)]
pub fn partition_point(mut len: u64, is_before: impl Fn(u64) -> bool) -> u64 {
    let mut first = 0;
    while len > 1 {
        let half = len / 2;
        first = std::hint::select_unpredictable(is_before(first + half - 1), first + half, first);
        len -= half;
    }
    first + u64::from(len == 1 && is_before(first))
}
