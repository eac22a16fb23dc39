//! Tries every pairing of some tokenisers and orders, and picks the model with the fewest bits per character on
//! development text. Perplexity would not do: it is per token, and so falls with the size of the vocabulary.

use std::io::{Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use super::score::{TextScorer, Totals};
use crate::base::{Bytes, Error, Input, Level, LoadMode, Monitor, Result};
use crate::lm::{Model, ScorerOptions};
use crate::ngram::{EstimateOptions, NgramModel, estimate};
use crate::text::{Lines, Segmenter, is_blank};

/// Text that can be read again and again.
#[derive(Clone, Debug)]
pub struct Text {
    name: String,
    bytes: Bytes,
}

impl Text {
    /// Maps a file, or reads a pipe into memory.
    pub fn open(path: &Path) -> Result<Self> {
        if !path.is_file() {
            return Self::read(Input::open(path)?);
        }
        Ok(Self { name: path.display().to_string(), bytes: Bytes::open(path, LoadMode::Map)? })
    }

    /// Reads all of `input` into memory.
    pub fn read(mut input: Input) -> Result<Self> {
        let mut bytes = Vec::new();
        input.read_to_end(&mut bytes).map_err(|cause| Error::io(input.name(), &cause))?;
        Ok(Self { name: input.name().into(), bytes: Bytes::from_owner(bytes) })
    }

    /// Whether `other` has the same bytes.
    pub fn is_copy_of(&self, other: &Self) -> bool {
        *self.bytes == *other.bytes
    }

    /// The lines, from the first.
    pub fn lines(&self) -> Result<Lines> {
        Input::new(&self.name, Cursor::new(self.bytes.clone())).map(Lines::new)
    }
}

/// A kind of model that predicts a piece from a fixed number before it, with all its other settings.
pub trait Trainer {
    /// What it makes. The model's tokeniser must take raw text.
    type Model: Model;

    /// Trains on `sweep.train`, cut by `segmenter`, with `order - 1` pieces of context. It may use `sweep.dev`.
    fn train(&self, sweep: &Sweep, segmenter: &Segmenter, order: usize, monitor: &Monitor) -> Result<Self::Model>;
}

impl Trainer for EstimateOptions {
    type Model = NgramModel;

    fn train(&self, sweep: &Sweep, segmenter: &Segmenter, order: usize, monitor: &Monitor) -> Result<NgramModel> {
        let prune = self.prune.iter().copied().take(order).collect();
        let options = Self { order, prune, segmenter: Some(segmenter.clone()), ..self.clone() };
        estimate(sweep.train.iter().map(Text::lines), &options, monitor)
    }
}

/// The texts and the orders to try.
#[derive(Clone, Debug, Default)]
pub struct Sweep {
    /// What models are trained on.
    pub train: Vec<Text>,
    /// What the best is chosen on.
    pub dev: Vec<Text>,
    /// Scored too, if there is any, but with no say in the choice.
    pub test: Vec<Text>,
    /// Each is tried with each tokeniser.
    pub orders: Vec<usize>,
    /// For scoring. Zero means one for each core.
    pub threads: usize,
}

/// How one model did.
#[derive(Clone, Debug)]
pub struct Trial {
    /// The place of its tokeniser among those given.
    pub segmenter: usize,
    /// Its order.
    pub order: usize,
    /// Its scores on the development text.
    pub dev: Totals,
    /// Its scores on the test text.
    pub test: Option<Totals>,
}

/// What a sweep found.
#[derive(Debug)]
pub struct Swept<M> {
    /// By tokeniser, and then by order.
    pub trials: Vec<Trial>,
    /// The place of the best trial; of equals, the first.
    pub best: usize,
    /// Its model.
    pub model: Arc<M>,
}

impl Sweep {
    /// Trains and scores a model for each of `segmenters` and each order. At most two are in memory at a time.
    pub fn run<T: Trainer>(&self, trainer: &T, segmenters: &[Segmenter], monitor: &Monitor) -> Result<Swept<T::Model>> {
        if self.dev.is_empty() {
            return Err(Error::invalid("a sweep needs development text"));
        }
        self.dev.iter().chain(&self.test).try_for_each(check_sentences)?;
        if let Some(dev) = self.dev.iter().find(|dev| self.train.iter().any(|train| train.is_copy_of(dev))) {
            return Err(
                Error::invalid("this is also training text, on which the largest model always wins").at(&dev.name)
            );
        }
        // Each model would repeat the same notes.
        let outer = monitor.clone();
        let inner = monitor.clone().with_progress(|_| {}).with_log(move |level, message| {
            if level == Level::Warning {
                outer.warn(message);
            }
        });
        let (mut trials, mut best) = (Vec::<Trial>::new(), None::<(usize, Arc<T::Model>)>);
        for (index, segmenter) in segmenters.iter().enumerate() {
            for &order in &self.orders {
                monitor.progress(
                    "trying models",
                    trials.len() as u64,
                    Some((segmenters.len() * self.orders.len()) as u64),
                )?;
                let model = Arc::new(trainer.train(self, segmenter, order, &inner)?);
                let score = |texts| self.score(model.clone(), texts, &inner);
                let (dev, test) = (score(&self.dev)?, (!self.test.is_empty()).then(|| score(&self.test)).transpose()?);
                if best
                    .as_ref()
                    .is_none_or(|&(best, _)| dev.bits_per_character() < trials[best].dev.bits_per_character())
                {
                    best = Some((trials.len(), model));
                }
                trials.push(Trial { segmenter: index, order, dev, test });
            }
        }
        let (best, model) = best.ok_or_else(|| Error::invalid("a sweep needs at least one tokeniser and one order"))?;
        Ok(Swept { trials, best, model })
    }

    fn score(&self, model: Arc<dyn Model>, texts: &[Text], monitor: &Monitor) -> Result<Totals> {
        let (mut scorer, mut totals) =
            (TextScorer::new(&model, &ScorerOptions { threads: self.threads })?, Totals::default());
        for text in texts {
            let mut lines = text.lines()?;
            while let Some(scored) = scorer.next_lines(&mut lines, monitor)? {
                scored.into_iter().for_each(|line| totals += line.totals);
            }
        }
        Ok(totals)
    }
}

fn check_sentences(text: &Text) -> Result<()> {
    let mut lines = text.lines()?;
    while let Some(line) = lines.next_text()? {
        if !is_blank(line.as_bytes()) {
            return Ok(());
        }
    }
    Err(Error::bad_input("there are no sentences to score").at(&text.name))
}
