//! The ways in which a model's n-grams may be held, behind one set of calls.

use super::compact::{self, Compact};
use super::kenlm::Kenlm;
use super::{State, fast};
use crate::base::{Error, Result};
use crate::text::Token;

/// How a `.lugha` file stores its n-grams. Either is mapped, queried in place and can list successors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// Exact values in hash tables, for the quickest look-ups.
    #[default]
    Fast,
    /// A succinct trie with quantised values, about a fifth of the size.
    Compact {
        /// The most bits in a score or back-off, from 4 to 16. Unigrams stay exact.
        bits: u8,
    },
}

impl Layout {
    /// The bits of a compact layout's values unless others are asked for.
    pub const DEFAULT_BITS: u8 = 8;
    /// The compact layout with [`Self::DEFAULT_BITS`].
    pub const COMPACT: Self = Self::Compact { bits: Self::DEFAULT_BITS };

    /// Fails if there is no such layout.
    pub fn check(self) -> Result<()> {
        match self {
            Self::Compact { bits } if !compact::BITS.contains(&bits) => {
                let (least, most) = compact::BITS.into_inner();
                Err(Error::invalid(format!("the values of the compact layout must have from {least} to {most} bits")))
            }
            _ => Ok(()),
        }
    }
}

/// A model's n-grams. The fast layout is not boxed, to keep a pointer out of its steps.
#[allow(clippy::large_enum_variant)]
pub enum Storage {
    Fast(fast::Layout),
    Compact(Box<Compact>),
    Kenlm(Box<Kenlm>),
}

/// Evaluates `$body` with `$held` bound to whichever kind of storage there is.
macro_rules! with_held {
    ($storage:expr, $held:ident => $body:expr) => {
        match $storage {
            Storage::Fast($held) => $body,
            Storage::Compact($held) => $body,
            Storage::Kenlm($held) => $body,
        }
    };
}

impl Storage {
    /// Only the fast layout's usual step is inlined. Beside any other step, a call costs next to nothing.
    #[inline(always)]
    pub fn step(&self, from: &State, token: Token) -> (f32, State) {
        if let Self::Fast(fast) = self
            && let Some(step) = fast.step_quickly(from, token)
        {
            return step;
        }
        // Taken apart, so that both arms leave the slots in registers. Otherwise the state is copied
        // whole, the next step waits for this one's slowest load, and the rate falls by a third.
        let (score, State { slots: [a, b, c, d, e, f] }) = self.step_in_full(from, token);
        (score, State { slots: [a, b, c, d, e, f] })
    }

    #[cold]
    #[inline(never)]
    fn step_in_full(&self, from: &State, token: Token) -> (f32, State) {
        match self {
            Self::Fast(fast) => fast.step_in_full(from, token),
            Self::Compact(compact) => compact.step(from, token),
            Self::Kenlm(kenlm) => kenlm.step(from, token),
        }
    }

    /// The slices are equally long.
    pub fn step_batch(&self, from: &[State], tokens: &[Token], scores: &mut [f32], next: &mut [State]) {
        match self {
            Self::Fast(fast) if from.len() > 1 => fast.step_batch(from, tokens, scores, next),
            Self::Compact(compact) if from.len() > 1 && !compact.is_deep() => {
                compact.step_batch(from, tokens, scores, next)
            }
            _ => {
                for ((from, &token), (score, next)) in from.iter().zip(tokens).zip(scores.iter_mut().zip(next)) {
                    (*score, *next) = self.step(from, token);
                }
            }
        }
    }

    pub fn successors(&self, context: &State, visit: impl FnMut(Token, f32)) {
        with_held!(self, held => held.successors(context, visit))
    }

    pub fn back_off(&self, context: &State) -> Option<(f32, State)> {
        with_held!(self, held => held.back_off(context))
    }
}
