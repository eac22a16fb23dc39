//! Composes a lattice with a scorer: each node is copied once for every state that reaches it.
//!
//! All the links that leave one level are scored in one batch. An n-gram's states merge, so its expansion is exact and
//! stays small. A network's never do, and are pruned.

use foldhash::HashMap;

use super::paths::Futures;
use super::{Lattice, Link, Scores, Weights};
use crate::base::{Error, Monitor, Result, try_reserve};
use crate::lm::{Context, Scorer, StateId};
use crate::text::Token;

/// A word in a scorer's tokens.
#[derive(Clone, Debug, Default)]
pub struct Spelling {
    /// At the start of a sentence, and after another word.
    pub tokens: [Vec<Token>; 2],
    /// Whether the model lacks the word.
    pub is_unknown: bool,
}

/// How to keep an expansion small.
#[derive(Clone, Copy, Debug)]
pub struct Pruning {
    /// What histories are ranked by.
    pub weights: Weights,
    /// The most copies of a node. Other histories join one of those, and go on with its scores. The best path never
    /// passes such a join, so its scores are exact.
    pub histories: usize,
    /// A link is not followed if it promises this much less than the best, in units of the language score.
    pub threshold: f64,
}

impl Pruning {
    /// A guess at the score of a word to which the first pass gave none.
    const TYPICAL_WORD: f64 = -6.0;

    /// The total of `link` if the new model agrees with the old.
    fn guess(&self, link: &Link, has_old: bool) -> f64 {
        let new = if has_old { link.scores.old } else { Self::TYPICAL_WORD * f64::from(link.scores.words) };
        self.weights.total(&Scores { new, ..link.scores })
    }
}

/// A copy of a node.
#[derive(Clone, Copy)]
struct History {
    number: u32,
    state: StateId,
    /// The last word of its best path, and that path's total if there is pruning.
    word: Option<u32>,
    total: f64,
}

struct Expansion<'a> {
    scorer: &'a mut dyn Scorer,
    spellings: &'a [Spelling],
    pruning: Option<&'a Pruning>,
    /// The copies of the nodes that have not been left yet.
    waiting: HashMap<u32, Vec<History>>,
    /// Where in `waiting` a node's copy with some state is, and whether it follows a word.
    places: HashMap<(u32, StateId, bool), usize>,
    /// For each copy, itself or the one that it has joined.
    joined: Vec<u32>,
    links: Vec<Link>,
}

impl Expansion<'_> {
    /// The number of the copy of `node` that has this history's state.
    fn arrive(&mut self, node: u32, state: StateId, word: Option<u32>, total: f64) -> u32 {
        let copies = self.waiting.entry(node).or_default();
        let place = *self.places.entry((node, state, word.is_some())).or_insert(copies.len());
        if place == copies.len() {
            let number = self.joined.len() as u32;
            copies.push(History { number, state, word, total });
            self.joined.push(number);
        } else if total > copies[place].total {
            copies[place] = History { word, total, ..copies[place] };
        }
        copies[place].number
    }

    /// The copies of `node` that go on.
    fn leave(&mut self, node: u32) -> Vec<History> {
        let mut copies = self.waiting.remove(&node).unwrap_or_default();
        for copy in &copies {
            self.places.remove(&(node, copy.state, copy.word.is_some()));
        }
        if let Some(&Pruning { histories, .. }) = self.pruning.filter(|pruning| copies.len() > pruning.histories) {
            copies.sort_by(|a, b| b.total.total_cmp(&a.total));
            for lesser in copies.split_off(histories) {
                let alike = copies.iter().find(|kept| kept.word == lesser.word);
                self.joined[lesser.number as usize] = alike.unwrap_or(&copies[0]).number;
            }
        }
        copies
    }

    /// For each step, its score and the state after it. Every state is made before any is scored, so that a network
    /// computes them together.
    fn score(&mut self, steps: &[(History, &Link)]) -> Result<Vec<(f64, StateId)>> {
        let tokens_of = |index: usize| {
            let (history, link) = &steps[index];
            let place = usize::from(history.word.is_some());
            link.word.map_or(&[][..], |word| &self.spellings[word as usize].tokens[place])
        };
        let mut results: Vec<_> = steps.iter().map(|(history, _)| (0.0, history.state)).collect();
        let (mut owners, mut from, mut tokens, mut next) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut going = Vec::from_iter(0..steps.len());
        for position in 0.. {
            going.retain(|&index| position < tokens_of(index).len());
            if going.is_empty() {
                break;
            }
            let first = owners.len();
            owners.extend_from_slice(&going);
            from.extend(going.iter().map(|&index| results[index].1));
            tokens.extend(going.iter().map(|&index| tokens_of(index)[position]));
            next.resize(going.len(), StateId::default());
            self.scorer.advance(&from[first..], &tokens[first..], &mut next)?;
            going.iter().zip(&next).for_each(|(&index, &state)| results[index].1 = state);
        }
        owners.extend((0..steps.len()).filter(|&index| steps[index].1.to == Link::END));
        from.extend(owners[tokens.len()..].iter().map(|&index| results[index].1));
        let mut scores = vec![0.0; from.len()];
        let (of_tokens, of_ends) = scores.split_at_mut(tokens.len());
        self.scorer.score(&from[..tokens.len()], &tokens, of_tokens)?;
        self.scorer.finish(&from[tokens.len()..], of_ends)?;
        owners.into_iter().zip(scores).for_each(|(index, score)| results[index].0 += f64::from(score));
        Ok(results)
    }

    fn follow(&mut self, steps: &[(History, &Link)]) -> Result<()> {
        try_reserve(&mut self.links, steps.len())?;
        for (&(history, link), (new, state)) in steps.iter().zip(self.score(steps)?) {
            if new.is_nan() {
                return Err(Error::bad_input(
                    "the model gave NaN for a score; check its file with `lugha info --verify`",
                ));
            } else if new == f64::NEG_INFINITY {
                continue;
            }
            let unknown = link.word.is_some_and(|word| self.spellings[word as usize].is_unknown).into();
            let scores = Scores { new, unknown, ..link.scores };
            let total = history.total + self.pruning.map_or(0.0, |pruning| pruning.weights.total(&scores));
            let to = match link.to {
                Link::END => Link::END,
                node => self.arrive(node, state, link.word.or(history.word), total),
            };
            self.links.push(Link { from: history.number, to, scores, ..*link });
        }
        Ok(())
    }
}

/// `lattice` with the scorer's scores as its `new` ones. Paths that the scorer forbids are left out.
pub fn expand(
    lattice: &Lattice,
    scorer: &mut dyn Scorer,
    spellings: &[Spelling],
    pruning: Option<&Pruning>,
    monitor: &Monitor,
) -> Result<Lattice> {
    let start = scorer.start(&Context::default())?;
    let (waiting, places, joined, links) = Default::default();
    let mut expansion = Expansion { scorer, spellings, pruning, waiting, places, joined, links };
    expansion.arrive(0, start, None, 0.0);
    let has_old = lattice.links().iter().any(|link| link.scores.old != 0.0);
    let guide = pruning.map(|pruning| (pruning, Futures::new(lattice, |link| pruning.guess(link, has_old))));
    for level in &lattice.levels {
        monitor.check()?;
        let mut floor = f64::NEG_INFINITY;
        if let Some((pruning, futures)) = &guide {
            let all =
                || expansion.waiting.iter().flat_map(|(&node, copies)| copies.iter().map(move |copy| (node, copy)));
            let best = all().map(|(node, copy)| copy.total + futures.of(node)).fold(floor, f64::max);
            // The margin is for rounding, where the language score has no weight.
            floor = best - pruning.threshold * pruning.weights.lm_weight - 1e-6;
            let live: Vec<_> = all().map(|(_, copy)| copy.state).collect();
            expansion.scorer.retain(&live)?;
        }
        let promises = |history: &History, link: &Link| {
            (guide.as_ref()).is_none_or(|(pruning, futures)| {
                history.total + pruning.guess(link, has_old) + futures.of(link.to) >= floor
            })
        };
        let mut steps = Vec::new();
        for node in level.clone() {
            for history in expansion.leave(node) {
                let links = lattice.leaving(node).iter().filter(|link| promises(&history, link));
                steps.extend(links.map(|link| (history, link)));
                if expansion.links.len() + steps.len() > Lattice::LINK_LIMIT {
                    let limit = Lattice::LINK_LIMIT;
                    return Err(Error::unsupported(format!(
                        "the lattice grows past the limit of {limit} links; prune it, or limit the histories"
                    )));
                }
            }
        }
        expansion.follow(&steps)?;
    }
    let Expansion { joined, mut links, .. } = expansion;
    links.iter_mut().filter(|link| link.to != Link::END).for_each(|link| link.to = joined[link.to as usize]);
    Lattice::new(0, links)
}
