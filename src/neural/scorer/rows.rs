//! The rows of one run as they are gathered, and the splitting of work into runs.

use crate::backend::{Batch, Keys, Span};
use crate::base::{ErrorKind, Result};
use crate::text::Token;

/// Owned [`Keys`].
#[derive(Default)]
pub struct KeyLists {
    pub slots: Vec<u32>,
    pub spans: Vec<Span>,
}

impl KeyLists {
    fn view(&self) -> Keys<'_> {
        Keys { slots: &self.slots, spans: &self.spans }
    }
}

/// An owned [`Batch`].
#[derive(Default)]
pub struct RunRows {
    pub tokens: Vec<Token>,
    pub positions: Vec<u32>,
    pub slots: Vec<u32>,
    pub own: KeyLists,
    pub source: KeyLists,
}

impl RunRows {
    pub fn clear(&mut self) {
        for list in
            [&mut self.tokens, &mut self.positions, &mut self.slots, &mut self.own.slots, &mut self.source.slots]
        {
            list.clear();
        }
        self.own.spans.clear();
        self.source.spans.clear();
    }

    /// Adds the positions and spans of a sequence whose rows all see each other, as an encoder's do.
    pub fn push_sequence(&mut self, len: usize) {
        let span = Span { start: self.positions.len() as u32, len: len as u32 };
        self.positions.extend(0..span.len);
        self.own.spans.extend(std::iter::repeat_n(span, len));
    }

    pub fn batch(&self) -> Batch<'_> {
        let Self { tokens, positions, slots, own, source } = self;
        Batch { tokens, positions, slots, own: own.view(), source: source.view() }
    }
}

/// Calls `run` on consecutive parts of `items`, each of at most `budget` rows unless it is a single
/// item. A part that runs out of memory is tried again at half the size; `run` must then have undone its work.
pub fn in_runs<T>(
    mut items: &[T],
    mut budget: usize,
    rows_of: impl Fn(&T) -> usize,
    mut run: impl FnMut(&[T]) -> Result<()>,
) -> Result<()> {
    while let [first, others @ ..] = items {
        let (mut count, mut rows) = (1, rows_of(first));
        for more in others.iter().map(&rows_of) {
            if rows + more > budget {
                break;
            }
            (count, rows) = (count + 1, rows + more);
        }
        match run(&items[..count]) {
            Ok(()) => items = &items[count..],
            Err(error) if error.kind() == ErrorKind::OutOfMemory && count > 1 => budget = rows / 2,
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
