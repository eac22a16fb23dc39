//! Tables with a link from each n-gram to its longest listed suffix, which mixing and pruning work on.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::parts::{self, cut};
use super::tables::Tables;
use super::{END, Layout, NgramModel};
use crate::base::{ArrayBuilder, Error, Monitor, Result, Threads};
use crate::lm::Model;
use crate::text::Token;

/// The n-grams in one thread's job.
pub const PART: usize = 1 << 15;

/// A sum that is this close to one is left as it is.
const CLOSE: f64 = 1e-6;
/// What rounding scores to f32 can add to a sum or hide in it.
const ROUNDING: f64 = 1e-7;
/// Words that have less probability than this between them cannot be told from none.
const NOTHING: f64 = 1e-11;

/// An n-gram: its length, and its index in that order.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Node {
    pub order: u32,
    pub index: u32,
}

impl Node {
    /// The empty context.
    pub const ROOT: Self = Self { order: 0, index: 0 };

    pub fn new(order: usize, index: usize) -> Self {
        Self { order: order as u32, index: index as u32 }
    }

    /// The value that arrays, one for each order from 1, have for this n-gram.
    #[inline]
    pub fn of<T: Pod>(self, arrays: &[ArrayBuilder<T>]) -> T {
        arrays[self.order as usize - 1][self.index as usize]
    }

    /// As [`Self::of`], to change it.
    #[inline]
    pub fn of_mut<T: Pod>(self, arrays: &mut [ArrayBuilder<T>]) -> &mut T {
        &mut arrays[self.order as usize - 1][self.index as usize]
    }
}

/// How [`Linked::normalise`] makes a context sum to one.
#[derive(Clone, Copy, PartialEq)]
pub enum Repair {
    /// Scale all its probabilities alike.
    Scale,
    /// Keep the listed ones, and give what they leave to the others, by a new back-off weight.
    Backoffs,
}

pub struct Linked {
    pub tables: Tables,
    pub links: Vec<ArrayBuilder<Node>>,
}

impl Linked {
    pub fn new(tables: Tables, threads: &Threads, monitor: &Monitor) -> Result<Self> {
        let mut linked = Self { links: vec![ArrayBuilder::zeroed(tables.orders[0].len())?], tables };
        for order in 1..linked.order() {
            monitor.progress("linking", order as u64, Some(linked.order() as u64))?;
            let words = &linked.tables.orders[order].words[..];
            let mut links = ArrayBuilder::zeroed(words.len())?;
            threads.map(linked.parts(order, &mut links), |(contexts, links)| {
                let shorter = |context| (linked.link(context), linked.successors(context));
                let found = contexts.map(|index| shorter(Node::new(order, index))).flat_map(|(from, successors)| {
                    let linked = &linked;
                    words[successors].iter().map(move |&word| linked.step(from, word).1)
                });
                found.enumerate().for_each(|(index, link)| links[index] = link);
            });
            linked.links.push(links);
        }
        Ok(linked)
    }

    /// The n-grams of `model`. If its contexts may not sum to one, as after quantisation, they are scaled to.
    /// If it lacks `</s>`, that gets no probability.
    pub fn of_model(model: &NgramModel, threads: &Threads, monitor: &Monitor) -> Result<Self> {
        let mut linked = Self::new(model.tables(monitor)?, threads, monitor)?;
        if model.lacks_end() {
            linked.tables.orders[0].scores[END as usize] = f32::NEG_INFINITY;
        } else if !model.info().normalised {
            monitor.note("the model's probabilities do not sum to one, so they are scaled to");
        }
        if !model.info().normalised || model.layout() != Some(Layout::Fast) {
            linked.normalise(Repair::Scale, threads, monitor)?;
        }
        Ok(linked)
    }

    /// The tables. If their source `lacks_end`, ending a sentence costs nothing again, as it did there.
    pub fn into_tables(mut self, lacks_end: bool) -> Tables {
        if lacks_end {
            (self.tables.orders[0].scores[END as usize], self.tables.normalised) = (0.0, false);
        }
        self.tables
    }

    pub fn order(&self) -> usize {
        self.tables.orders.len()
    }

    /// Jobs of contexts of `order`, each with its share of an array that has an item for each of their successors.
    pub fn parts<'a, T>(&self, order: usize, items: &'a mut [T]) -> Vec<(Range<usize>, &'a mut [T])> {
        let starts = &self.tables.orders[order - 1].starts[..];
        let bounds = parts::by_load(starts, PART);
        let shares = cut(items, bounds.iter().map(|&context| starts[context] as usize));
        bounds.windows(2).map(|part| part[0]..part[1]).zip(shares).collect()
    }

    /// The longest proper suffix of `node` that is listed.
    #[inline]
    pub fn link(&self, node: Node) -> Node {
        node.of(&self.links)
    }

    /// Where the successors of `node`, which is not the root, lie in the next order.
    #[inline]
    pub fn successors(&self, node: Node) -> Range<usize> {
        let order = node.order as usize;
        if order < self.order() { self.tables.orders[order - 1].successors(node.index as usize) } else { 0..0 }
    }

    #[inline]
    pub fn score(&self, node: Node) -> f64 {
        self.tables.orders[node.order as usize - 1].scores[node.index as usize].into()
    }

    #[inline]
    pub fn backoff(&self, node: Node) -> f64 {
        self.tables.orders[node.order as usize - 1].backoffs.get(node.index as usize).map_or(0.0, |&value| value.into())
    }

    /// The score of `word` after `context`, and the longest listed n-gram that it ends.
    #[inline]
    pub fn step(&self, mut context: Node, word: Token) -> (f64, Node) {
        let mut backoffs = 0.0;
        let found = loop {
            if context.order == 0 {
                break Node::new(1, word as usize);
            }
            let (order, successors) = (context.order as usize, self.successors(context));
            if !successors.is_empty()
                && let Ok(place) = self.tables.orders[order].words[successors.clone()].binary_search(&word)
            {
                break Node::new(order + 1, successors.start + place);
            }
            backoffs += self.backoff(context);
            context = self.link(context);
        };
        (backoffs + self.score(found), found)
    }

    /// The probability of the last word of `ngram`, a successor of `context`, after the next shorter context.
    #[inline]
    pub fn shorter(&self, mut context: Node, ngram: Node) -> f64 {
        let suffix = self.link(ngram);
        let mut score = self.score(suffix);
        while context.order > suffix.order {
            context = self.link(context);
            score += if context.order >= suffix.order { self.backoff(context) } else { 0.0 };
        }
        score.exp()
    }

    /// Makes the probabilities after every context sum to one.
    pub fn normalise(&mut self, repair: Repair, threads: &Threads, monitor: &Monitor) -> Result<()> {
        let unigrams = &mut self.tables.orders[0].scores;
        let total = sum(unigrams);
        if !total.is_normal() {
            return Err(Error::bad_input("the model gives no word a probability"));
        }
        let root_excess = scale(unigrams, total) - 1.0;
        // How far rounding leaves each context's sum above one. A large back-off weight would magnify that.
        let mut excesses: Vec<ArrayBuilder<f32>> = Vec::new();
        for order in 1..self.order() {
            monitor.progress("normalising", order as u64, Some(self.order() as u64))?;
            let mut backoffs = std::mem::replace(&mut self.tables.orders[order - 1].backoffs, ArrayBuilder::zeroed(0)?);
            let mut scores = std::mem::replace(&mut self.tables.orders[order].scores, ArrayBuilder::zeroed(0)?);
            let mut excess = ArrayBuilder::zeroed(backoffs.len())?;
            let parts = self.parts(order, &mut scores);
            let bounds: Vec<usize> = [0].into_iter().chain(parts.iter().map(|part| part.0.end)).collect();
            let outputs = cut(&mut backoffs, bounds.clone()).zip(cut(&mut excess, bounds));
            threads.map(parts.into_iter().zip(outputs).collect(), |((contexts, mut scores), (backoffs, excess))| {
                for ((index, backoff), excess) in contexts.zip(backoffs).zip(excess) {
                    let context = Node::new(order, index);
                    let (successors, link) = (self.successors(context), self.link(context));
                    let own = scores.split_off_mut(..successors.len()).expect("a part has its contexts' successors");
                    let whole = 1.0 + if link.order == 0 { root_excess } else { link.of(&excesses).into() };
                    let taken: f64 = successors.map(|index| self.shorter(context, Node::new(order + 1, index))).sum();
                    *excess = (normalise_context(own, backoff, whole - taken, repair) - 1.0) as f32;
                }
            });
            (self.tables.orders[order - 1].backoffs, self.tables.orders[order].scores) = (backoffs, scores);
            excesses.push(excess);
        }
        self.tables.normalised = true;
        Ok(())
    }
}

fn sum(scores: &[f32]) -> f64 {
    scores.iter().map(|&score| f64::from(score).exp()).sum()
}

/// Divides the probabilities by `total`, unless that is close to one, and gives their new sum.
fn scale(scores: &mut [f32], total: f64) -> f64 {
    if (total - 1.0).abs() > CLOSE {
        let shift = total.ln();
        scores.iter_mut().for_each(|score| *score = (f64::from(*score) - shift).min(0.0) as f32);
    }
    sum(scores)
}

/// Normalises one context, whose unlisted words have `room` between them after the shorter one. Gives its new sum.
fn normalise_context(scores: &mut [f32], backoff: &mut f32, room: f64, repair: Repair) -> f64 {
    let (mut listed, room) = (sum(scores), if room > NOTHING { room } else { 0.0 });
    let mut weight = f64::from(*backoff).exp();
    if scores.is_empty() || room == 0.0 {
        weight = 1.0;
    } else if repair == Repair::Backoffs || !(listed + weight * room).is_normal() {
        // Rounding must not forbid the unlisted words.
        weight = (1.0 - listed).max(ROUNDING.min(room)) / room;
    }
    let total = listed + weight * room;
    if !total.is_normal() {
        // Every word is listed, and forbidden.
        scores.fill(-(scores.len() as f32).ln());
        listed = sum(scores);
    } else if !scores.is_empty() && (total - 1.0).abs() > CLOSE {
        (listed, weight) = (scale(scores, total), weight / total);
    }
    *backoff = weight.ln() as f32;
    listed + f64::from(*backoff).exp() * room
}
