//! What Kaldi's text and binary lattices share. An arc has a word, a graph cost and an acoustic cost, which are minus
//! natural logarithms, and the transition ids of its frames.

use foldhash::HashMap;

use super::{index, kaldi_binary, kaldi_text};
use crate::base::{Error, Result};
use crate::engine::rescore::utterance::{self, Choices, Defaults, Utterance, Words, first_pass};
use crate::search::lattice::{Lattice, Link, Weights};
use crate::text::{Lines, fields};

/// Kaldi's `words.txt`.
pub struct Symbols {
    name: String,
    words: HashMap<u32, String>,
}

impl Symbols {
    pub fn read(mut lines: Lines) -> Result<Self> {
        let mut words = HashMap::default();
        while let Some(line) = lines.next_text()? {
            let added = match fields(line).collect::<Vec<_>>()[..] {
                [] => Ok(()),
                [word, id] => index(id).and_then(|id| match words.insert(id, word.to_owned()) {
                    Some(other) if other != word => Err(Error::bad_input(format!("{other:?} has this number too"))),
                    _ => Ok(()),
                }),
                _ => Err(Error::bad_input("each line must be a word and its number")),
            };
            added.map_err(|error| error.at(lines.place()))?;
        }
        Ok(Self { name: lines.name().into(), words })
    }

    pub fn word(&self, id: u32) -> Result<&str> {
        let missing = || Error::bad_input(format!("word {id} is not in {}; is that the first pass's own?", self.name));
        self.words.get(&id).map(String::as_str).ok_or_else(missing)
    }
}

/// What stands on an arc. Number 0 is no word.
pub enum Label {
    Id(u32),
    Word(String),
}

/// The graph cost and the acoustic cost.
pub type Costs = [f32; 2];

/// A final weight is an arc to no state.
pub struct Arc {
    pub label: Label,
    pub transitions: Vec<u32>,
}

pub struct Extras {
    pub is_binary: bool,
    arcs: Vec<Arc>,
}

impl Extras {
    /// An entry of an archive of compact lattices.
    pub fn bytes(&self, id: &str, lattice: &Lattice, weights: &Weights) -> Vec<u8> {
        let describe = |link: &Link| {
            let costs = [weights.language(&link.scores), link.scores.acoustic].map(|score| 0.0 - score as f32);
            (&self.arcs[link.origin as usize], costs)
        };
        match self.is_binary {
            true => kaldi_binary::bytes(id, lattice, describe),
            false => kaldi_text::text(id, lattice, describe).into_bytes(),
        }
    }
}

/// One lattice, as it is read. Its first state is the start.
pub struct Builder<'a> {
    symbols: Option<&'a Symbols>,
    /// Dense numbers for the file's states.
    nodes: HashMap<u32, u32>,
    links: Vec<Link>,
    arcs: Vec<Arc>,
}

impl<'a> Builder<'a> {
    pub fn new(symbols: Option<&'a Symbols>) -> Self {
        Self { symbols, nodes: HashMap::default(), links: Vec::new(), arcs: Vec::new() }
    }

    pub fn node(&mut self, state: u32) -> u32 {
        let fresh = self.nodes.len() as u32;
        *self.nodes.entry(state).or_insert(fresh)
    }

    pub fn add(&mut self, from: u32, to: Option<u32>, arc: Arc, [graph, acoustic]: Costs) -> Result<()> {
        let (from, to) = (self.node(from), to.map_or(Link::END, |to| self.node(to)));
        if graph == f32::INFINITY || acoustic == f32::INFINITY {
            return Ok(());
        } else if !(graph + acoustic).is_finite() {
            return Err(Error::bad_input(format!("an arc has the costs {graph} and {acoustic}")));
        } else if self.links.len() == Lattice::LINK_LIMIT {
            return Err(Error::unsupported(format!("a lattice is limited to {} arcs", Lattice::LINK_LIMIT)));
        }
        let scores = first_pass(-f64::from(acoustic), -f64::from(graph), 0);
        self.links.push(Link { from, to, word: None, origin: self.arcs.len() as u32, scores });
        self.arcs.push(arc);
        Ok(())
    }

    /// Numbers stand for words, unless some label is spelled out: then they are words themselves.
    pub fn finish(self, id: &str, is_binary: bool) -> Result<Utterance> {
        let (Self { symbols, mut links, arcs, .. }, id, mut words) = (self, id.to_owned(), Words::default());
        let is_spelled = arcs.iter().any(|arc| matches!(arc.label, Label::Word(_)));
        for (link, arc) in links.iter_mut().zip(&arcs).filter(|(link, _)| link.to != Link::END) {
            link.word = match (&arc.label, symbols) {
                (Label::Word(word), _) => words.place(word),
                (Label::Id(number), _) if is_spelled => words.place(&number.to_string()),
                (Label::Id(0), _) => None,
                (Label::Id(number), Some(symbols)) => words.place(symbols.word(*number)?),
                (Label::Id(_), None) => {
                    return Err(Error::invalid(
                        "the lattice has numbers in place of words; give Kaldi's words.txt too (--words)",
                    ));
                }
            };
            link.scores.words = link.word.is_some().into();
        }
        let (choices, extras) = (Choices::Lattice(Lattice::new(0, links)?), Extras { is_binary, arcs });
        Ok(Utterance { id, words, choices, extras: utterance::Extras::Kaldi(extras), defaults: Defaults::SPEECH })
    }
}
