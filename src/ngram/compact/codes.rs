//! The codes of the compact layout: single numbers, and Elias-Fano sequences short enough to search in a register.

use crate::ngram::bits::{BitWriter, Bits, mask, width_of};

/// The most values in a sequence.
pub const BLOCK: u32 = 16;
/// The bits of a position in the file's n-grams. Readers cut every jump to these, so that no sum overflows.
pub const POSITION_BITS: u32 = 39;
/// The bits of a field that holds another field's width.
pub const WIDTH_BITS: u32 = 6;
/// The bits of the largest key: a bigram's rank, or a token after all the ranks.
const KEY_BITS: u32 = 26;
const CLASS_BITS: u32 = 4;
const ESCAPE: u32 = (1 << CLASS_BITS) - 1;

/// Writes a key as the width of key + 1, and then that without its top bit. Every width costs the same,
/// which suits ranks that follow Zipf's law.
pub fn write_key(out: &mut BitWriter, key: u32) {
    let (class, key) = ((key + 1).ilog2(), u64::from(key));
    if class < ESCAPE {
        out.write(u64::from(class) | (key - mask(class)) << CLASS_BITS, CLASS_BITS + class);
    } else {
        out.write(u64::from(ESCAPE) | key << CLASS_BITS, CLASS_BITS + KEY_BITS);
    }
}

/// The key at `position`, and the position after it.
#[inline(always)]
pub fn read_key(bits: Bits<'_>, position: u64) -> (u32, u64) {
    let field = bits.peek(position);
    let class = field as u32 & ESCAPE;
    let (width, least) = if class < ESCAPE { (class, mask(class)) } else { (KEY_BITS, 0) };
    (((field >> CLASS_BITS & mask(width)) + least) as u32, position + u64::from(CLASS_BITS + width))
}

/// Writes Elias's gamma code of count + 1.
pub fn write_count(out: &mut BitWriter, count: u32) {
    let width = (count + 1).ilog2();
    out.write(((u64::from(count) - mask(width)) << 1 | 1) << width, 2 * width + 1);
}

/// The count at `position`, and the position after it.
#[inline(always)]
pub fn read_count(bits: Bits<'_>, position: u64) -> (u32, u64) {
    let field = bits.peek(position);
    let width = (field | 1 << KEY_BITS).trailing_zeros();
    (((field >> (width + 1) & mask(width)) + mask(width)) as u32, position + u64::from(2 * width + 1))
}

/// For each rank and byte, the place of the byte's set bit of that rank.
static SELECT_IN_BYTE: [[u8; 256]; 8] = {
    let mut table = [[0; 256]; 8];
    let mut byte = 0;
    while byte < 256 {
        let (mut rest, mut rank) = (byte as u8, 0);
        while rest != 0 {
            table[rank][byte] = rest.trailing_zeros() as u8;
            (rest, rank) = (rest & (rest - 1), rank + 1);
        }
        byte += 1;
    }
    table
};

/// The place of the set bit of `word` that has `rank` others below it; 32 if there is none. The rank is below 128.
#[inline(always)]
fn select(word: u32, rank: u32) -> u32 {
    const ONES: u32 = 0x0101_0101;
    let pairs = word - (word >> 1 & 0x5555_5555);
    let nibbles = (pairs & 0x3333_3333) + (pairs >> 2 & 0x3333_3333);
    let sums = ((nibbles + (nibbles >> 4)) & 0x0f0f_0f0f).wrapping_mul(ONES);
    let passed = (((rank * ONES) | (ONES << 7)) - sums) >> 7 & ONES;
    let place = (passed.wrapping_mul(ONES) >> 24) * 8;
    let rank = rank - (u64::from(sums) << 8 >> place) as u8 as u32;
    place + u32::from(SELECT_IN_BYTE[rank as usize % 8][(u64::from(word) >> place) as u8 as usize])
}

/// From 1 to [`BLOCK`] ascending values: the width of their low parts, their high parts in unary, and the low parts.
#[derive(Clone, Copy)]
pub struct Sequence {
    len: u32,
    low_width: u32,
    /// Value `i` sets bit `i` + its high part, which is at most `len`.
    highs: u32,
    lows: u64,
}

impl Sequence {
    pub fn write(out: &mut BitWriter, values: &[u64]) {
        let len = values.len() as u32;
        let low_width = width_of(values[values.len() - 1] / u64::from(len + 1));
        let highs = values.iter().zip(0..).fold(0, |highs, (value, index)| highs | 1 << (index + (value >> low_width)));
        out.write(u64::from(low_width) | highs << WIDTH_BITS, WIDTH_BITS + 2 * len);
        values.iter().for_each(|value| out.write(value & mask(low_width), low_width));
    }

    #[inline(always)]
    pub fn open(bits: Bits<'_>, position: u64, len: u32) -> Self {
        let field = bits.peek(position);
        let (low_width, highs) = ((field & mask(WIDTH_BITS)) as u32, (field >> WIDTH_BITS & mask(2 * len)) as u32);
        Self { len, low_width, highs, lows: position + u64::from(WIDTH_BITS + 2 * len) }
    }

    /// The position after the sequence.
    #[inline(always)]
    pub fn end(self) -> u64 {
        self.lows + u64::from(self.len * self.low_width)
    }

    #[inline(always)]
    fn low(self, bits: Bits<'_>, index: u32) -> u64 {
        bits.read(self.lows + u64::from(index * self.low_width), self.low_width)
    }

    #[inline(always)]
    pub fn get(self, bits: Bits<'_>, index: u32) -> u64 {
        let high = u64::from(select(self.highs, index) - index);
        (high << self.low_width | self.low(bits, index)) & mask(POSITION_BITS)
    }

    /// The index of `value`.
    #[inline(always)]
    pub fn find(self, bits: Bits<'_>, value: u64) -> Option<u32> {
        let (high, low) = (value >> self.low_width, value & mask(self.low_width));
        if high > u64::from(self.len) {
            return None;
        }
        // The values with this high part follow that many zeros.
        let place = select(!self.highs << 1 | 1, high as u32);
        let first = place - high as u32;
        let run = (u64::from(self.highs) >> place).trailing_ones();
        (first..self.len.min(first + run)).find(|&index| self.low(bits, index) == low)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_read_back_at_every_width() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..3000 {
            let (key, width) = (random.u32(..1 << KEY_BITS) >> random.u32(..=KEY_BITS), random.u32(..=POSITION_BITS));
            let mut values: Vec<u64> = (0..random.u32(1..=BLOCK)).map(|_| random.u64(..=mask(width))).collect();
            values.sort_unstable();
            values.dedup();
            let (mut out, start) = (BitWriter::default(), random.u32(..64));
            out.write(0, start);
            write_key(&mut out, key);
            write_count(&mut out, key / 2);
            Sequence::write(&mut out, &values);
            let (end, words) = (out.position(), [out.finish(), vec![0]].concat());
            let bits = Bits(bytemuck::cast_slice(&words));
            let (read, position) = read_key(bits, start.into());
            let (count, position) = read_count(bits, position);
            let sequence = Sequence::open(bits, position, values.len() as u32);
            assert_eq!((read, count, sequence.end()), (key, key / 2, end));
            for (&value, index) in values.iter().zip(0..) {
                assert_eq!(sequence.get(bits, index), value);
                for near in [value, value + 1, value / 2, 2 * value] {
                    assert_eq!(sequence.find(bits, near), values.binary_search(&near).ok().map(|index| index as u32));
                }
            }
        }
    }
}
