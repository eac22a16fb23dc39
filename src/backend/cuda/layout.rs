//! A [`Batch`] on the device. Its arrays are padded to a bucket of rows, and lie at offsets that
//! depend on the bucket alone, so that one recorded graph serves every batch of that bucket.

use super::arguments::NO_SLOT;
use super::expect_size;
use super::memory::Parcel;
use crate::backend::{Batch, Keys};
use crate::base::{Error, Result};

/// The rows that kernels and products are launched with: at most a quarter more than `rows`, beyond the smallest.
pub fn bucket(rows: usize) -> usize {
    let octave = rows.next_power_of_two();
    rows.next_multiple_of((octave / 8).clamp(octave.min(8), 256))
}

/// One kind of attention in a batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct KeyLayout {
    /// The offset of the spans, or `None` if the batch has no such attention.
    pub spans: Option<usize>,
    /// Whether enough rows share lists that are long enough for the tiled kernel to pay.
    pub tiled: bool,
}

/// All of a batch that shapes launches. Offsets are in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Layout {
    /// The bucket.
    pub rows: usize,
    pub tokens_per_row: usize,
    pub tokens: usize,
    pub positions: usize,
    pub slots: usize,
    pub own: KeyLayout,
    pub source: KeyLayout,
    /// The lists of both kinds of attention. They come last, as only their length varies.
    pub keys: usize,
}

/// The kinds of index that a batch holds.
#[derive(Clone, Copy, Debug)]
pub enum Index {
    Token,
    Position,
    Slot,
    OwnKey,
    SourceKey,
}

/// For each [`Index`], a count that all its values are below.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds([usize; 5]);

impl Bounds {
    pub const UNLIMITED: Self = Self([usize::MAX; 5]);

    /// Lowers one bound to `count`.
    pub fn limit(&mut self, index: Index, count: usize) {
        self.0[index as usize] = self.0[index as usize].min(count);
    }

    /// Fails unless these bounds lie within `allowed`.
    pub fn check(&self, allowed: &Self) -> Result<()> {
        let names = ["token", "position", "slot", "key slot", "source slot"];
        match (0..names.len()).find(|&index| self.0[index] > allowed.0[index]) {
            Some(i) => Err(Error::invalid(format!("{} {} is not below {}", names[i], self.0[i] - 1, allowed.0[i]))),
            None => Ok(()),
        }
    }
}

/// Checks the batch, and packs it into `parcel`. Padding rows embed token zero, store nothing and attend to nothing.
pub fn pack(batch: &Batch<'_>, parcel: &mut Parcel) -> Result<(Layout, Bounds)> {
    let rows = bucket(batch.rows());
    let tokens_per_row = batch.tokens.len().checked_div(batch.rows()).unwrap_or(0);
    expect_size(batch.tokens.len(), tokens_per_row * batch.rows(), "a batch's tokens")?;
    expect_size(batch.positions.len(), batch.rows(), "a batch's positions")?;
    parcel.clear();
    let layout = Layout {
        rows,
        tokens_per_row,
        tokens: parcel.push_padded(batch.tokens, rows * tokens_per_row, 0),
        positions: parcel.push_padded(batch.positions, rows, 0),
        slots: parcel.push_padded(batch.slots, rows, NO_SLOT),
        own: pack_spans(&batch.own, batch.rows(), 0, parcel)?,
        source: pack_spans(&batch.source, batch.rows(), batch.own.slots.len().next_multiple_of(4), parcel)?,
        keys: parcel.push(batch.own.slots),
    };
    parcel.push(batch.source.slots);
    let bound = |values: &[u32]| values.iter().copied().max().map_or(0, |most| most as usize + 1);
    Ok((layout, Bounds([batch.tokens, batch.positions, batch.slots, batch.own.slots, batch.source.slots].map(bound))))
}

/// Packs the spans of `keys`, whose lists will lie `shift` entries into the batch's lists.
fn pack_spans(keys: &Keys<'_>, rows: usize, shift: usize, parcel: &mut Parcel) -> Result<KeyLayout> {
    if keys.spans.is_empty() {
        return Ok(KeyLayout::default());
    }
    expect_size(keys.spans.len(), rows, "a batch's spans")?;
    let offset = parcel.push_padded(keys.spans, bucket(rows), 0);
    let (mut attended, mut groups, mut list) = (0, 0, None);
    for (span, packed) in keys.spans.iter().zip(parcel.words_mut(offset).chunks_exact_mut(2)) {
        if span.start as usize + span.len as usize > keys.slots.len() {
            return Err(Error::invalid(format!("{span:?} lies outside the batch's {} keys", keys.slots.len())));
        }
        packed[0] += shift as u32;
        attended += span.len as usize;
        groups += usize::from(list.replace(span.start) != Some(span.start));
    }
    Ok(KeyLayout { spans: Some(offset), tiled: rows >= 16 * groups && attended >= 24 * rows })
}
