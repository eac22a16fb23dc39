//! Tells whether a text is in a model's language.
//!
//! The model's own words cannot tell: they lack the stop words, and names and quotations bring in the commonest
//! words of other languages. So a model keeps the commonest words of all its training text.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::TopicModel;
use crate::text::terms;

/// How many of the commonest words are kept.
pub(super) const COMMONEST: usize = 100;
/// In text of the same language, they are at least this many times as frequent as in the training text.
const LEAST_RATIO: f64 = 0.25;

/// The commonest words of the training text, stop words included.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Commonest {
    /// With spaces between them.
    pub words: String,
    /// Their share of that text.
    pub share: f32,
}

/// What some text shows of its language.
#[derive(Clone, Copy, Debug, Default)]
pub struct Familiarity {
    /// Its words.
    pub words: f64,
    /// Those that are among the commonest of a model's training text.
    pub common: f64,
}

impl TopicModel {
    /// Counts the words of `text`.
    pub(crate) fn familiarity(&self, text: &str) -> Familiarity {
        let commonest: HashSet<_> = self.metadata.commonest.words.split(' ').map(str::as_bytes).collect();
        let mut counts = Familiarity::default();
        terms(text, |term| {
            counts.words += 1.0;
            counts.common += f64::from(commonest.contains(term));
        });
        counts
    }

    /// Whether running text with these `counts` is in the language of the training text.
    pub(crate) fn is_own_language(&self, counts: Familiarity) -> bool {
        counts.common >= LEAST_RATIO * f64::from(self.metadata.commonest.share) * counts.words
    }
}
