//! The n-grams that a hypothesis shares with its reference, which BLEU and chrF both count.

use std::hash::Hash;

use foldhash::HashMap;

/// Counts of the n-grams of one order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Overlap {
    /// N-grams in the reference.
    pub reference: u64,
    /// N-grams in the hypothesis.
    pub hypothesis: u64,
    /// N-grams in both, each counted as often as the side with fewer has it.
    pub shared: u64,
}

impl Overlap {
    /// The counts of each order from 1 to `N`.
    pub(super) fn orders<T: Eq + Hash, const N: usize>(reference: &[T], hypothesis: &[T]) -> [Self; N] {
        std::array::from_fn(|index| {
            let (reference, hypothesis) = (reference.windows(index + 1), hypothesis.windows(index + 1));
            let mut overlap =
                Self { reference: reference.len() as u64, hypothesis: hypothesis.len() as u64, shared: 0 };
            let mut unmatched = HashMap::<&[T], u64>::default();
            reference.for_each(|ngram| *unmatched.entry(ngram).or_default() += 1);
            for ngram in hypothesis {
                if let Some(count) = unmatched.get_mut(ngram).filter(|count| **count > 0) {
                    *count -= 1;
                    overlap.shared += 1;
                }
            }
            overlap
        })
    }

    /// Adds two sets of counts, order by order.
    pub(super) fn sums<const N: usize>(left: [Self; N], right: [Self; N]) -> [Self; N] {
        std::array::from_fn(|index| Self {
            reference: left[index].reference + right[index].reference,
            hypothesis: left[index].hypothesis + right[index].hypothesis,
            shared: left[index].shared + right[index].shared,
        })
    }
}

/// White space as sacreBLEU sees it: Unicode's, and the four ASCII separators.
pub(super) fn is_space(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\x1c'..='\x1f')
}
