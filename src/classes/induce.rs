//! The ways to find classes, and their settings.

use super::{Classes, Network, Text, exchange};
use crate::base::{Monitor, Result, Threads, check_range};

/// What makes words belong together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// They make a bigram model of the classes likeliest.
    #[default]
    Exchange,
    /// A maximum-entropy model confuses them, given their substrings.
    Morphological,
    /// A maximum-entropy model confuses them, given the two words on either side.
    Contextual,
    /// Few edits turn one into the other.
    EditDistance,
    /// Chance: a baseline.
    Random,
}

/// How to find classes.
#[derive(Clone, Debug)]
pub struct InduceOptions {
    /// The method.
    pub method: Method,
    /// How many; by default a number that suits the method and the text.
    pub classes: Option<usize>,
    /// The most passes of the exchange algorithm, or the rounds of iterative scaling.
    pub iterations: usize,
    /// From 0 to 10: how much the exchange algorithm also heeds how words start and end.
    pub spelling_weight: f64,
    /// The others that each word is linked to, in a [`Network`].
    pub neighbours: usize,
    /// How many links a cluster reaches from its centre.
    pub depth: usize,
    /// Decides random classes.
    pub seed: u64,
    /// Zero means one for each core. The classes do not depend on it.
    pub threads: usize,
}

impl Default for InduceOptions {
    fn default() -> Self {
        Self {
            method: Method::default(),
            classes: None,
            iterations: 30,
            spelling_weight: 1.0,
            neighbours: 5,
            depth: 2,
            seed: 1,
            threads: 1,
        }
    }
}

impl InduceOptions {
    /// Fails if a setting is out of range.
    pub fn check(&self) -> Result<()> {
        check_range("the weight of spelling", self.spelling_weight, 0.0..=10.0)?;
        let most_classes = if self.method == Method::Exchange { exchange::MAX_CLASSES } else { 1 << 24 };
        let limits = [
            ("the number of classes", self.classes.unwrap_or(1), most_classes),
            ("the number of iterations", self.iterations, 1000),
            ("the number of neighbours", self.neighbours, 100),
            ("the depth", self.depth, 100),
        ];
        limits.into_iter().try_for_each(|(name, value, most)| check_range(name, value, 1..=most))?;
        Threads::resolve(self.threads).map(drop)
    }

    /// The number of classes to make of `text`.
    pub(super) fn class_count(&self, text: &Text, monitor: &Monitor) -> usize {
        let words = text.words.len();
        let usual = match self.method {
            Method::Exchange => ((text.size() as f64).sqrt() / 2.0).min(1000.0).ceil() as usize,
            _ => words.div_ceil(4),
        };
        if self.classes.is_some_and(|count| count > words) {
            monitor.note(format_args!("the text has only {words} distinct words, so each is a class of its own"));
        }
        self.classes.unwrap_or(usual).min(words)
    }
}

/// Puts every word of `text` in one class.
pub fn induce(text: &Text, options: &InduceOptions, monitor: &Monitor) -> Result<Classes> {
    options.check()?;
    let numbers = match options.method {
        Method::Exchange => exchange::cluster(text, options.class_count(text, monitor), options, monitor)?,
        Method::Random => {
            let count = options.class_count(text, monitor) as u32;
            let mut numbers: Vec<u32> = (0..text.boundary()).map(|word| word % count).collect();
            fastrand::Rng::with_seed(options.seed).shuffle(&mut numbers);
            numbers
        }
        _ => return Network::of(text, options, monitor)?.cluster(text, options, monitor),
    };
    Ok(Classes::numbered(&text.words, &numbers))
}
