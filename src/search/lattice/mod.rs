//! Word lattices: putting a language model's scores on them, and finding their best paths.

mod expand;
mod paths;
mod scores;

use std::ops::Range;

pub use expand::{Pruning, Spelling, expand};
pub use paths::Path;
pub use scores::{Scores, Weights};

use crate::base::{Error, Result};

/// An edge of a [`Lattice`].
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// The node that it leaves.
    pub from: u32,
    /// The node that it enters, or [`Link::END`].
    pub to: u32,
    /// Its place in the caller's list of words; `None` if it says nothing.
    pub word: Option<u32>,
    /// The caller's number for the link, which copies of it keep.
    pub origin: u32,
    /// What it adds to a path.
    pub scores: Scores,
}

impl Link {
    /// Where the last link of every path leads. Such a link has no word, and takes the score of the sentence's end.
    pub const END: u32 = u32::MAX;
}

/// A graph without cycles, in which every node lies on a path from node 0 to [`Link::END`]. It may have no path.
///
/// Nodes are numbered by level, which is the most links that lead to one. So no link joins two nodes of a level.
#[derive(Clone, Debug, Default)]
pub struct Lattice {
    /// In the order of their `from`.
    links: Vec<Link>,
    /// The links of node `n` are `firsts[n]..firsts[n + 1]`.
    firsts: Vec<usize>,
    levels: Vec<Range<u32>>,
}

/// Sorts `links` by `key`, which is below `nodes`, and gives where each key's links start, and then their end.
fn group(links: &mut [Link], nodes: usize, key: impl Fn(&Link) -> u32) -> Vec<usize> {
    links.sort_by_key(&key);
    let mut firsts = vec![0; nodes + 1];
    links.iter().for_each(|link| firsts[key(link) as usize + 1] += 1);
    (0..nodes).for_each(|node| firsts[node + 1] += firsts[node]);
    firsts
}

/// Keeps the links that can be reached from `root`, going from the first of their `ends` to the second.
fn keep_reachable(links: &mut Vec<Link>, nodes: usize, root: u32, ends: impl Fn(&Link) -> [u32; 2]) {
    let firsts = group(links, nodes, |link| ends(link)[0]);
    let (mut is_reached, mut stack) = (vec![false; nodes], vec![root as usize]);
    while let Some(node) = stack.pop() {
        if !std::mem::replace(&mut is_reached[node], true) {
            stack.extend(links[firsts[node]..firsts[node + 1]].iter().map(|link| ends(link)[1] as usize));
        }
    }
    links.retain(|link| is_reached[ends(link)[0] as usize]);
}

impl Lattice {
    /// The most links in a lattice, before or after expansion.
    pub const LINK_LIMIT: usize = 20_000_000;

    /// The paths that `links` give from `start`. Memory grows with the highest number of a node.
    pub fn new(start: u32, mut links: Vec<Link>) -> Result<Self> {
        let named = links.iter().flat_map(|link| [link.from, link.to]).filter(|&node| node != Link::END);
        let end = named.fold(start, u32::max) + 1;
        let nodes = end as usize + 1;
        keep_reachable(&mut links, nodes, end, |link| [link.to.min(end), link.from]);
        keep_reachable(&mut links, nodes, start, |link| [link.from, link.to.min(end)]);
        if links.is_empty() {
            return Ok(Self::default());
        }
        let firsts = group(&mut links, nodes, |link| link.from);
        let mut waiting = vec![0_usize; nodes];
        links.iter().filter(|link| link.to != Link::END).for_each(|link| waiting[link.to as usize] += 1);
        let (mut order, mut levels) = (Vec::from_iter((waiting[start as usize] == 0).then_some(start)), Vec::new());
        let mut level = 0..order.len();
        while !level.is_empty() {
            for index in level.clone() {
                let node = order[index] as usize;
                for link in links[firsts[node]..firsts[node + 1]].iter().filter(|link| link.to != Link::END) {
                    waiting[link.to as usize] -= 1;
                    order.extend((waiting[link.to as usize] == 0).then_some(link.to));
                }
            }
            levels.push(level.start as u32..level.end as u32);
            level = level.end..order.len();
        }
        if waiting.iter().any(|&count| count > 0) {
            return Err(Error::bad_input("the lattice has a cycle"));
        }
        let mut numbers = vec![Link::END; nodes];
        (0..).zip(&order).for_each(|(number, &node)| numbers[node as usize] = number);
        for link in &mut links {
            (link.from, link.to) = (numbers[link.from as usize], numbers[link.to.min(end) as usize]);
        }
        let firsts = group(&mut links, order.len(), |link| link.from);
        Ok(Self { links, firsts, levels })
    }

    /// The number of nodes, without the end.
    pub fn nodes(&self) -> u32 {
        self.levels.last().map_or(0, |level| level.end)
    }

    /// All links, in the order of the nodes that they leave.
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// The links that leave `node`.
    pub fn leaving(&self, node: u32) -> &[Link] {
        &self.links[self.firsts[node as usize]..self.firsts[node as usize + 1]]
    }

    /// Makes the links of these `words` say nothing.
    pub fn silence(&mut self, words: &[u32]) {
        for link in self.links.iter_mut().filter(|link| link.word.is_some_and(|word| words.contains(&word))) {
            (link.word, link.scores.words) = (None, 0);
        }
    }

    /// The scores of every link.
    pub fn scores_mut(&mut self) -> impl Iterator<Item = &mut Scores> {
        self.links.iter_mut().map(|link| &mut link.scores)
    }
}
