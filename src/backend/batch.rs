//! What differs from one run of a network to the next: the tokens, and who attends to whom.

use crate::text::Token;

/// A run of consecutive entries in [`Keys::slots`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Span {
    /// The first entry.
    pub start: u32,
    /// The number of entries; at least one.
    pub len: u32,
}

/// The pool slots that each row attends to, in the order of their positions, from position zero.
///
/// One form serves every kind of attention. A beam step lists each row's ancestors and itself. A
/// prompt lists its slots once, and its rows take ever longer spans of them. An encoder's rows, or
/// the hypotheses of one source, all take the same span. Back ends work faster on neighbouring
/// rows whose spans start at the same entry.
#[derive(Clone, Copy, Debug, Default)]
pub struct Keys<'a> {
    /// Lists of slots, end to end.
    pub slots: &'a [u32],
    /// `[rows]`, or empty if the network has no such attention.
    pub spans: &'a [Span],
}

/// The rows of one run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Batch<'a> {
    /// `[rows]`; or `[rows, context]` where a row is several embeddings side by side; or empty if nothing is embedded.
    pub tokens: &'a [Token],
    /// `[rows]`: each row's position in its sequence.
    pub positions: &'a [u32],
    /// `[rows]`, all different: the slot that each row writes in whichever pool an operation names.
    pub slots: &'a [u32],
    /// For [`super::Queue::self_attend`]. It may name slots that this very batch writes.
    pub own: Keys<'a>,
    /// For [`super::Queue::cross_attend`].
    pub source: Keys<'a>,
}

impl Batch<'_> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.slots.len()
    }
}
