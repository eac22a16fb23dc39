//! What to estimate, and with what means.

use std::path::PathBuf;

use crate::base::{Error, Result, Scratch, check_range};
use crate::ngram::{Layout, MAX_ORDER};
use crate::text::Segmenter;

/// What to estimate.
#[derive(Clone, Debug)]
pub struct EstimateOptions {
    /// The length of the longest n-grams, from 1 to [`MAX_ORDER`].
    pub order: usize,
    /// For each order from 1, drop the n-grams seen this often or less. The last number holds for
    /// all higher orders, and the numbers must not fall.
    pub prune: Vec<u64>,
    /// The model's words, whether or not they occur. Others count as the unknown word.
    pub vocabulary: Option<Vec<String>>,
    /// Keep only this many of the commonest words, besides the markers. Others count as the unknown word.
    pub vocabulary_size: Option<usize>,
    /// Cuts the text into characters or subwords, which then are the model's words. The model keeps it.
    pub segmenter: Option<Segmenter>,
    /// How the model stores its n-grams.
    pub layout: Layout,
    /// The memory to keep to, in bytes; by default three quarters of what is available. It changes no result.
    pub memory: Option<u64>,
    /// Where data goes that does not fit in `memory`; by default the system's temporary folder, or
    /// `/var/tmp` if that is held in memory.
    pub temporary_folder: Option<PathBuf>,
    /// Zero means one for each core. One spawns none.
    pub threads: usize,
}

impl Default for EstimateOptions {
    fn default() -> Self {
        Self {
            order: 4,
            prune: Vec::new(),
            vocabulary: None,
            vocabulary_size: None,
            segmenter: None,
            layout: Layout::default(),
            memory: None,
            temporary_folder: None,
            threads: 1,
        }
    }
}

impl EstimateOptions {
    /// Fails if the options make no sense.
    pub fn check(&self) -> Result<()> {
        let Self { order, prune, .. } = self;
        check_range("the order", *order, 1..=MAX_ORDER)?;
        if prune.len() > *order {
            return Err(Error::invalid(format!("there are {} pruning thresholds for {order} orders", prune.len())));
        }
        if !prune.is_sorted() {
            return Err(Error::invalid("pruning thresholds must not fall from one order to the next, as in 0,0,1"));
        }
        if self.vocabulary_size == Some(0) {
            return Err(Error::invalid("a vocabulary needs at least one word"));
        }
        if self.segmenter.is_some() && (self.vocabulary.is_some() || self.vocabulary_size.is_some()) {
            return Err(Error::invalid("a tokeniser's pieces are the vocabulary, so no other can be given or capped"));
        }
        self.memory.map_or(Ok(()), Scratch::check_budget)?;
        self.layout.check()
    }

    pub(super) fn threshold(&self, order: usize) -> u64 {
        self.prune.get(order - 1).or(self.prune.last()).copied().unwrap_or(0)
    }
}
