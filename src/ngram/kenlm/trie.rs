//! KenLM's trie, last word first: for each order, bit-packed records of a word, its values and where its extensions start.

use std::ops::Range;

use super::header::{Header, Rest, check_version, damaged, number_at};
use super::{Id, Search, Values};
use crate::base::{Bytes, Result};
use crate::ngram::bits::{Bits, mask, partition_point, width_of};

/// A probability, a back-off and a 64-bit pointer.
const UNIGRAM_SIZE: usize = 16;
/// The widest field that can be read at once.
const MAX_WIDTH: u32 = 57;

/// How a record holds its values.
enum Coding {
    /// A probability without its sign bit, and then a back-off.
    Floats,
    /// An index into `backoffs`, and then one into `scores`.
    Codes { score_width: u32, backoff_width: u32, scores: Bytes, backoffs: Bytes },
}

/// The records of one order above the first. Those of the top order have no back-off and no pointer.
struct Level {
    records: Bytes,
    len: u64,
    record_width: u64,
    coding: Coding,
    /// The low bits of a pointer end its record.
    pointer_width: u32,
    /// If pointers are compressed: for each value of their high bits, the first record that has it or more.
    firsts: Option<Bytes>,
}

pub struct Trie {
    /// The words' hashes, ascending. A word's id is its place among them, from 1.
    pub hashes: Bytes,
    unigrams: Bytes,
    id_width: u32,
    /// From bigrams up.
    levels: Vec<Level>,
}

/// The codebooks of each order above the first.
fn read_codebooks(rest: &mut Rest<'_>, top: usize) -> Result<Vec<Coding>> {
    let [version, score_width, backoff_width] = number_at::<[u8; 3]>(&rest.take(8, 1)?, 0).map(u32::from);
    check_version("quantisation", version, 2)?;
    if score_width.max(backoff_width) > 25 {
        return Err(damaged("its quantised values have an impossible width"));
    }
    let codings = (2..=top).map(|order| {
        let scores = rest.take(1 << score_width, 4)?;
        let (backoff_width, len) = if order < top { (backoff_width, 1 << backoff_width) } else { (0, 0) };
        Ok(Coding::Codes { score_width, backoff_width, scores, backoffs: rest.take(len, 4)? })
    });
    codings.collect()
}

/// The table of high bits of `records` pointers up to `most`, and the width of the low bits that the records keep.
fn read_firsts(rest: &mut Rest<'_>, records: u64, most: u64) -> Result<(Bytes, u32)> {
    let padding = rest.offset.next_multiple_of(8) - rest.offset;
    let [version, limit] = number_at::<[u8; 2]>(&rest.take(8 + padding as u64, 1)?, 0).map(u32::from);
    check_version("pointer compression", version, 0)?;
    // The file does not say how many bits were moved. It is the fewest, up to the limit, that save the most.
    let width = width_of(most);
    let size = |moved: u32| 64 * i128::from(most >> (width - moved)) - i128::from(records) * i128::from(moved);
    let kept = width - (0..=width.min(limit)).min_by_key(|&moved| size(moved)).unwrap_or(0);
    let firsts = rest.take((most >> kept) + 1, 8)?;
    rest.take(7 - padding as u64, 1)?;
    Ok((firsts, kept))
}

impl Trie {
    pub fn read(rest: &mut Rest<'_>, header: &Header, is_quantised: bool, has_short_pointers: bool) -> Result<Self> {
        let (counts, top) = (&header.counts, header.counts.len());
        let named: u64 = number_at(&rest.take(1, 8)?, 0);
        let hashes = rest.take(counts[0], 8)?.slice(0..(named as usize).saturating_mul(8));
        let hashes = hashes.filter(|_| named < counts[0]).ok_or_else(|| damaged("it has more words than unigrams"))?;
        let codings =
            if is_quantised { read_codebooks(rest, top)? } else { (2..=top).map(|_| Coding::Floats).collect() };
        let unigrams = rest.take(counts[0] + 2, UNIGRAM_SIZE)?;
        let id_width = width_of(counts[0]);
        let levels = codings.into_iter().zip(2..).map(|(coding, order)| {
            let len = counts[order - 1];
            let (firsts, pointer_width) = match counts.get(order) {
                Some(&most) if has_short_pointers => read_firsts(rest, len + 1, most).map(|(a, b)| (Some(a), b))?,
                most => (None, most.map_or(0, |&most| width_of(most))),
            };
            let value_width = match coding {
                Coding::Floats => 31 + if order < top { 32 } else { 0 },
                Coding::Codes { score_width, backoff_width, .. } => score_width + backoff_width,
            };
            let record_width = u64::from(id_width + value_width + pointer_width);
            // One more record ends the last pointer's range, and eight bytes are spare.
            let records = rest.take((len + 1).saturating_mul(record_width).div_ceil(8) + 8, 1)?;
            Ok(Level { records, len, record_width, coding, pointer_width: pointer_width.min(MAX_WIDTH), firsts })
        });
        Ok(Self { hashes, unigrams, id_width, levels: levels.collect::<Result<_>>()? })
    }

    /// The id of the first word of n-gram `index` of `order`.
    #[inline(always)]
    pub fn id(&self, order: usize, index: u64) -> Id {
        let level = &self.levels[order - 2];
        Bits(&level.records).read(index * level.record_width, self.id_width) as Id
    }

    /// The values of n-gram `index` of `order`, and the n-grams that extend it to the left.
    #[inline]
    pub fn record(&self, order: usize, index: u64) -> (Values, Range<u64>) {
        let level = &self.levels[order - 2];
        let (bits, position) = (Bits(&level.records), index * level.record_width + u64::from(self.id_width));
        let longer = self.levels.get(order - 1);
        let values = match &level.coding {
            Coding::Floats => Values {
                score: -f32::from_bits(bits.read(position, 31) as u32),
                backoff: longer.map_or(0.0, |_| f32::from_bits(bits.peek(position + 31) as u32)),
            },
            Coding::Codes { score_width, backoff_width, scores, backoffs } => {
                let codes = bits.read(position, score_width + backoff_width);
                let backoff = number_at(backoffs, 4 * (codes & mask(*backoff_width)) as usize);
                Values { score: number_at(scores, 4 * (codes >> backoff_width) as usize), backoff }
            }
        };
        (values, longer.map_or(0..0, |longer| longer.clip(level.pointers(index))))
    }
}

impl Level {
    /// The pointers of record `index` and of the next.
    #[inline(always)]
    fn pointers(&self, index: u64) -> [u64; 2] {
        let low = |index: u64| {
            Bits(&self.records)
                .read((index + 1) * self.record_width - u64::from(self.pointer_width), self.pointer_width)
        };
        let Some(firsts) = &self.firsts else { return [low(index), low(index + 1)] };
        let (len, first) = (firsts.len() as u64 / 8, |high: u64| number_at::<u64>(firsts, 8 * high as usize));
        let passed = partition_point(len, |high| first(high) <= index);
        let is_last = passed < len && first(passed) <= index + 1;
        let next = if is_last { partition_point(len, |high| first(high) <= index + 1) } else { passed };
        [(passed, index), (next, index + 1)].map(|(passed, at)| passed.wrapping_sub(1) << self.pointer_width | low(at))
    }

    /// The records between two pointers, which in a damaged file may be anything.
    #[inline(always)]
    fn clip(&self, [start, end]: [u64; 2]) -> Range<u64> {
        start.min(self.len)..end.min(self.len)
    }
}

impl Search for Trie {
    type Node = Range<u64>;

    #[inline]
    fn unigram(&self, id: Id) -> (Values, Range<u64>) {
        let start = id as usize * UNIGRAM_SIZE;
        let [score, backoff] = number_at(&self.unigrams, start);
        let pointers = [start + 8, start + UNIGRAM_SIZE + 8].map(|offset| number_at(&self.unigrams, offset));
        (Values { score, backoff }, self.levels[0].clip(pointers))
    }

    #[inline]
    fn extend(&self, mut records: Range<u64>, order: usize, id: Id) -> Option<(Values, Range<u64>)> {
        // Ids are in the order of their hashes, so they are spread evenly and interpolation finds one in a few
        // tries. Bisection takes over after that, which bounds the work whatever the file holds.
        let (mut ids, mut tries) = (0..self.hashes.len() as u64 / 8 + 1, 0);
        while !records.is_empty() {
            let len = records.end - records.start;
            let guess = || (u64::from(id) - ids.start).checked_mul(len)?.checked_div(ids.end.checked_sub(ids.start)?);
            let index = records.start + (tries < 6).then(guess).flatten().unwrap_or(len / 2).min(len - 1);
            match self.id(order, index) {
                found if found < id => (records.start, ids.start) = (index + 1, u64::from(found) + 1),
                found if found > id => (records.end, ids.end) = (index, found.into()),
                _ => return Some(self.record(order, index)),
            }
            tries += 1;
        }
        None
    }
}
