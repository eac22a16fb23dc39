//! Interpolated modified Kneser-Ney estimation, in memory: read the corpus as tokens, then count
//! and smooth one order after the other. No step depends on the number of threads.

mod corpus;
mod count;
mod smooth;

use super::tables::Tables;
use super::{END, MAX_ORDER, NgramModel, START, parts};
use crate::base::{Error, Monitor, Result, Threads};
use crate::text::Lines;
use corpus::Corpus;
use count::Counter;
use smooth::{Discounts, Smoother};

/// What to estimate.
#[derive(Clone, Debug)]
pub struct EstimateOptions {
    /// The length of the longest n-grams, from 1 to [`MAX_ORDER`].
    pub order: usize,
    /// For each order from 1, drop the n-grams seen this often or less. The last number holds for
    /// all higher orders, and the numbers must not fall.
    pub prune: Vec<u64>,
    /// Zero means one for each core. One spawns none.
    pub threads: usize,
}

impl Default for EstimateOptions {
    fn default() -> Self {
        Self { order: 4, prune: Vec::new(), threads: 1 }
    }
}

impl EstimateOptions {
    /// Fails if the options make no sense.
    pub fn check(&self) -> Result<()> {
        let Self { order, prune, .. } = self;
        if !(1..=MAX_ORDER).contains(order) {
            return Err(Error::invalid(format!("the order is {order}, but it must be from 1 to {MAX_ORDER}")));
        }
        if prune.len() > *order {
            return Err(Error::invalid(format!("there are {} pruning thresholds for {order} orders", prune.len())));
        }
        if !prune.is_sorted() {
            return Err(Error::invalid("pruning thresholds must not fall from one order to the next, as in 0,0,1"));
        }
        Ok(())
    }

    fn threshold(&self, order: usize) -> u64 {
        self.prune.get(order - 1).or(self.prune.last()).copied().unwrap_or(0)
    }
}

/// Estimates a model from `texts`, which hold one sentence a line and are read in turn.
pub fn estimate(
    texts: impl IntoIterator<Item = Result<Lines>>,
    options: &EstimateOptions,
    monitor: &Monitor,
) -> Result<NgramModel> {
    options.check()?;
    let threads = Threads::new(options.threads)?;
    let corpus = Corpus::read(texts, &threads, monitor)?;
    NgramModel::from_tables(&tables(corpus, options, &threads, monitor)?, super::Layout::Fast, &threads, monitor)
}

fn tables(corpus: Corpus, options: &EstimateOptions, threads: &Threads, monitor: &Monitor) -> Result<Tables> {
    let Corpus { vocabulary, tokens } = corpus;
    let (mut counter, mut level) = Counter::new(&tokens, vocabulary.len())?;
    let mut smoother = Smoother::new(threads);
    let (mut keeps, mut fallbacks) = (Vec::new(), Vec::new());
    for order in 1..=options.order {
        monitor.progress("estimating", order as u64 - 1, Some(options.order as u64))?;
        let (next, mut adjusted) = if order < options.order {
            counter.extend(&level, threads, monitor).map(|(next, adjusted)| (Some(next), adjusted))?
        } else {
            counter.release()?;
            (None, parts::collect(level.grams.iter().map(|gram| gram.count))?)
        };
        if order == 1 {
            adjusted[START as usize] = 0;
        }
        let discounts = Discounts::estimate(&adjusted).unwrap_or_else(|| {
            fallbacks.extend((!adjusted.is_empty()).then(|| order.to_string()));
            Discounts::FALLBACK
        });
        let threshold = options.threshold(order);
        let is_kept =
            |index: usize| u64::from(level.grams[index].count) > threshold || (order == 1 && index <= END as usize);
        let keep = (threshold > 0).then(|| parts::collect((0..adjusted.len()).map(|index| u8::from(is_kept(index)))));
        let keep = keep.transpose()?;
        smoother.add_order(&level.grams, &adjusted, keep.as_deref(), discounts, next.is_none())?;
        keeps.push(keep);
        level = next.unwrap_or(level);
    }
    if !fallbacks.is_empty() {
        monitor.note(format_args!(
            "the counts do not settle the discounts of order {}, as is usual for small or character text; using 0.5, 1 and 1.5",
            fallbacks.join(", ")
        ));
    }
    let mut tables =
        Tables { vocabulary, orders: smoother.finish(), composed: true, normalised: true, scratch: Default::default() };
    for (index, keep) in keeps.iter().enumerate().rev() {
        if let Some(keep) = keep {
            tables.retain(index + 1, bytemuck::checked::cast_slice(keep))?;
        }
    }
    Ok(tables)
}
