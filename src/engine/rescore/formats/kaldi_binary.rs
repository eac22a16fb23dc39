//! Kaldi's binary archives: an id, a space, and one of OpenFst's vector machines. Numbers are little-endian.
//!
//! The header has the magic, the machine's and the arcs' types as counted strings, a version and flags (32 bits each),
//! then properties, the start state and the numbers of states and arcs (64 bits each). Each state has its final weight,
//! its number of arcs in 64 bits, and for each arc two labels, a weight and the next state. A weight is two floats
//! and, in a compact lattice, a counted list of transition ids.

use std::io::{BufRead, BufReader, Read};

use super::kaldi::{Arc, Builder, Costs, Label, Symbols};
use super::{Utterances, until_error};
use crate::base::{Error, Input, Result};
use crate::engine::rescore::Utterance;
use crate::search::lattice::{Lattice, Link};

const MAGIC: [u8; 4] = 2_125_659_606_u32.to_le_bytes();
const COMPACT: &[u8] = b"compactlattice44";
/// The longest id or name of a type.
const NAME_LIMIT: u64 = 4096;

pub fn has_magic(head: &[u8]) -> bool {
    head.iter().position(|&byte| byte == b' ').is_some_and(|space| head[space + 1..].starts_with(&MAGIC))
}

struct Reader(BufReader<Input>);

impl Reader {
    fn failed(cause: std::io::Error) -> Error {
        Error::io("reading", &cause)
    }

    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.0.read_exact(&mut bytes).map(|()| bytes).map_err(Self::failed)
    }

    fn word(&mut self) -> Result<u32> {
        self.take().map(u32::from_le_bytes)
    }

    fn long(&mut self) -> Result<i64> {
        self.take().map(i64::from_le_bytes)
    }

    fn name(&mut self) -> Result<Vec<u8>> {
        (0..u64::from(self.word()?).min(NAME_LIMIT)).map(|_| self.take().map(|[byte]| byte)).collect()
    }

    fn weight(&mut self, is_compact: bool) -> Result<(Costs, Vec<u32>)> {
        let costs = [self.word()?, self.word()?].map(f32::from_bits);
        let count = if is_compact { self.word()? } else { 0 };
        Ok((costs, (0..count).map(|_| self.word()).collect::<Result<_>>()?))
    }

    fn id(&mut self) -> Result<Option<String>> {
        let mut id = Vec::new();
        self.0.by_ref().take(NAME_LIMIT).read_until(b' ', &mut id).map_err(Self::failed)?;
        let id = str::from_utf8(id.trim_ascii()).map_err(|_| Error::bad_input("an id is not UTF-8"))?;
        Ok((!id.is_empty()).then(|| id.into()))
    }

    fn lattice(&mut self, id: &str, symbols: Option<&Symbols>) -> Result<Utterance> {
        if self.take()? != MAGIC {
            return Err(Error::bad_input("no binary lattice follows this id; the file is damaged"));
        }
        let (machine, arcs, _version, flags) = (self.name()?, self.name()?, self.word()?, self.word()?);
        let is_compact = arcs == COMPACT;
        if machine != b"vector" || !(is_compact || arcs == b"lattice4") || flags & 3 != 0 {
            let arcs = arcs.escape_ascii();
            return Err(Error::unsupported(format!("this machine of {arcs:.40} arcs is not as Kaldi writes lattices")));
        }
        let (_properties, start, states, _arcs) = (self.long()?, self.long()?, self.long()?, self.long()?);
        let states = u32::try_from(states).map_err(|_| Error::bad_input(format!("the lattice has {states} states")))?;
        let known = |state: i64| {
            let known = u32::try_from(state).ok().filter(|&state| state < states);
            known.ok_or_else(|| Error::bad_input(format!("state {state} is not among the lattice's {states}")))
        };
        let mut builder = Builder::new(symbols);
        if states > 0 {
            builder.node(known(start)?);
        }
        for state in 0..states {
            let (costs, transitions) = self.weight(is_compact)?;
            builder.add(state, None, Arc { label: Label::Id(0), transitions }, costs)?;
            for _ in 0..self.long()? {
                let (input, label) = (self.word()?, Label::Id(self.word()?));
                let (costs, mut transitions) = self.weight(is_compact)?;
                transitions.extend((!is_compact && input != 0).then_some(input));
                builder.add(state, Some(known(self.word()?.into())?), Arc { label, transitions }, costs)?;
            }
        }
        builder.finish(id, true)
    }
}

pub fn first_id(input: Input) -> Option<String> {
    Reader(BufReader::new(input)).id().ok()?
}

pub fn read(input: Input, symbols: Option<std::sync::Arc<Symbols>>) -> Utterances {
    let (name, mut reader) = (input.name().to_owned(), Reader(BufReader::new(input)));
    until_error(move || {
        let Some(id) = reader.id().map_err(|error| error.at(&name))? else { return Ok(None) };
        reader.lattice(&id, symbols.as_deref()).map(Some).map_err(|error| error.at(format_args!("{name}: {id:.200}")))
    })
}

fn put(out: &mut Vec<u8>, words: impl IntoIterator<Item = u32>) {
    out.extend(words.into_iter().flat_map(u32::to_le_bytes));
}

fn put_weight(out: &mut Vec<u8>, costs: Costs, transitions: &[u32]) {
    put(out, costs.map(f32::to_bits).into_iter().chain([transitions.len() as u32]).chain(transitions.iter().copied()));
}

pub fn bytes<'a>(id: &str, lattice: &Lattice, describe: impl Fn(&Link) -> (&'a Arc, Costs)) -> Vec<u8> {
    const VERSION: u32 = 2;
    const EXPANDED_AND_MUTABLE: i64 = 3;
    let mut out = [id.as_bytes(), b" ", &MAGIC].concat();
    for name in [b"vector", COMPACT] {
        put(&mut out, [name.len() as u32]);
        out.extend(name);
    }
    put(&mut out, [VERSION, 0]);
    let states = i64::from(lattice.nodes());
    out.extend([EXPANDED_AND_MUTABLE, states.min(1) - 1, states, 0].into_iter().flat_map(i64::to_le_bytes));
    for state in 0..lattice.nodes() {
        let (ends, arcs): (Vec<&Link>, Vec<&Link>) =
            lattice.leaving(state).iter().partition(|link| link.to == Link::END);
        match ends.first().map(|link| describe(link)) {
            Some((arc, costs)) => put_weight(&mut out, costs, &arc.transitions),
            None => put_weight(&mut out, [f32::INFINITY; 2], &[]),
        }
        out.extend((arcs.len() as i64).to_le_bytes());
        for link in arcs {
            let (arc, costs) = describe(link);
            put(&mut out, [if let Label::Id(id) = arc.label { id } else { 0 }; 2]);
            put_weight(&mut out, costs, &arc.transitions);
            put(&mut out, [link.to]);
        }
    }
    out
}
