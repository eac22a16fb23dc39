//! KenLM's probing structure: for each order, a linear-probing table of the n-grams' hashes.

use super::header::{Header, Rest, check_version, damaged, number_at};
use super::{Id, Search, Values};
use crate::base::prefetch;
use crate::base::{Bytes, Result};

/// Buckets of a 64-bit key and its value. A free bucket's key is zero.
#[derive(Clone)]
pub struct Table {
    bytes: Bytes,
    buckets: u64,
    bucket_size: usize,
}

impl Table {
    fn read(rest: &mut Rest<'_>, entries: u64, multiplier: f32, bucket_size: usize) -> Result<Self> {
        let buckets = (entries + 1).max((multiplier * entries as f32) as u64);
        Ok(Self { bytes: rest.take(buckets, bucket_size)?, buckets, bucket_size })
    }

    /// The bytes of the value of `key`.
    #[inline]
    pub fn find(&self, key: u64) -> Option<&[u8]> {
        let mut bucket = key % self.buckets;
        for _ in 0..self.buckets {
            let start = bucket as usize * self.bucket_size;
            match number_at::<u64>(&self.bytes, start) {
                found if found == key => return self.bytes.get(start + 8..start + self.bucket_size),
                0 => break,
                _ => bucket = if bucket + 1 == self.buckets { 0 } else { bucket + 1 },
            }
        }
        None
    }
}

pub struct Probing {
    /// From the hash of a word to its id.
    pub ids: Table,
    pub words: u64,
    unigrams: Bytes,
    /// A probability, a back-off and perhaps a rest cost, which only scores of sentence fragments would use.
    value_size: usize,
    /// From bigrams up.
    tables: Vec<Table>,
}

/// The hash of an n-gram, and whether a longer n-gram ends in it.
pub type Node = (u64, bool);

impl Probing {
    pub fn read(rest: &mut Rest<'_>, header: &Header, has_rest_costs: bool) -> Result<Self> {
        let Header { counts, multiplier, .. } = header;
        let [version, words]: [u32; 2] = number_at(&rest.take(2, 4)?, 0);
        check_version("vocabulary", version, 0)?;
        // The count leaves out an <unk> that the ARPA file lacked, but its place is always there.
        if !(1..=counts[0] + 1).contains(&words.into()) || !(1.0..f32::INFINITY).contains(multiplier) {
            return Err(damaged("its tables have an impossible size"));
        }
        let ids = Table::read(rest, counts[0], *multiplier, 12)?;
        let value_size = if has_rest_costs { 12 } else { 8 };
        let unigrams = rest.take(counts[0] + 1, value_size)?;
        let tables = (2..=counts.len()).map(|order| {
            Table::read(rest, counts[order - 1], *multiplier, 8 + if order < counts.len() { value_size } else { 4 })
        });
        Ok(Self { ids, words: words.into(), unigrams, value_size, tables: tables.collect::<Result<_>>()? })
    }
}

/// The hash of `id` followed by the n-gram that has `hash`. A unigram's hash is its id.
#[inline(always)]
fn prepend(id: Id, hash: u64) -> u64 {
    hash.wrapping_mul(8_978_948_897_894_561_157) ^ (u64::from(id) + 1).wrapping_mul(17_894_857_484_156_487_943)
}

/// The sign bit of a stored probability is set if no longer n-gram ends in this one.
#[inline(always)]
fn decode(value: &[u8], hash: u64) -> (Values, Node) {
    let score: f32 = number_at(value, 0);
    (Values { score: -score.abs(), backoff: number_at(value, 4) }, (hash, score.is_sign_positive()))
}

impl Search for Probing {
    type Node = Node;

    #[inline]
    fn unigram(&self, id: Id) -> (Values, Node) {
        decode(self.unigrams.get(id as usize * self.value_size..).unwrap_or_default(), id.into())
    }

    #[inline]
    fn prepare(&self, last: Id, earlier: &[Id]) {
        let mut hash = last.into();
        for (table, &id) in self.tables.iter().zip(earlier) {
            hash = prepend(id, hash);
            prefetch(&table.bytes, hash % table.buckets * table.bucket_size as u64);
        }
    }

    #[inline]
    fn extend(&self, (hash, is_suffix): Node, order: usize, id: Id) -> Option<(Values, Node)> {
        let hash = prepend(id, hash);
        Some(decode(self.tables.get(order - 2).filter(|_| is_suffix)?.find(hash)?, hash))
    }
}
