//! Kaldi's text archives. A lattice is its id on a line, its arcs and final states, and a blank line.
//!
//! | Line | Compact | Of states |
//! |---|---|---|
//! | An arc | `FROM TO WORD GRAPH,ACOUSTIC,1_2_3` | `FROM TO TRANSITION WORD GRAPH,ACOUSTIC` |
//! | A final state | `STATE GRAPH,ACOUSTIC,1_2_3` | `STATE GRAPH,ACOUSTIC` |
//!
//! A weight that costs nothing may be left out.

use std::fmt::Write;

use super::kaldi::{Arc, Builder, Costs, Label, Symbols};
use super::{Utterances, index, until_error};
use crate::base::{Error, Result};
use crate::search::lattice::{Lattice, Link};
use crate::text::{Lines, fields};

fn weight(text: &str) -> Result<(Costs, Vec<u32>)> {
    let wrong = || Error::bad_input(format!("{text:?} is no weight such as 1.5,20.25,3_4_4"));
    let (graph, acoustic, transitions) = match text.split(',').collect::<Vec<_>>()[..] {
        [graph, acoustic] => (graph, acoustic, ""),
        [graph, acoustic, transitions] => (graph, acoustic, transitions),
        _ => return Err(wrong()),
    };
    let transitions = transitions.split('_').filter(|id| !id.is_empty()).map(index).collect::<Result<_>>()?;
    Ok(([graph.parse().map_err(|_| wrong())?, acoustic.parse().map_err(|_| wrong())?], transitions))
}

fn add(builder: &mut Builder<'_>, parts: &[&str]) -> Result<()> {
    let (from, to, transition, label, cost) = match *parts {
        [state] => (state, None, "0", "0", "0,0"),
        [state, cost] => (state, None, "0", "0", cost),
        [from, to, label] => (from, Some(to), "0", label, "0,0"),
        [from, to, label, cost] if cost.contains(',') => (from, Some(to), "0", label, cost),
        [from, to, transition, label] => (from, Some(to), transition, label, "0,0"),
        [from, to, transition, label, cost] => (from, Some(to), transition, label, cost),
        _ => return Err(Error::bad_input("an arc must be `FROM TO WORD WEIGHT`")),
    };
    let ((costs, mut transitions), transition) = (weight(cost)?, index(transition)?);
    transitions.extend((transition != 0).then_some(transition));
    let id = label.parse().ok().filter(|id: &u32| id.to_string() == label);
    let label = id.map_or_else(|| Label::Word(label.into()), Label::Id);
    builder.add(index(from)?, to.map(index).transpose()?, Arc { label, transitions }, costs)
}

pub fn read(mut lines: Lines, symbols: Option<std::sync::Arc<Symbols>>) -> Utterances {
    until_error(move || {
        let (mut id, mut builder) = (None, Builder::new(symbols.as_deref()));
        let (mut has_arcs, mut has_end) = (false, false);
        while let Some(line) = lines.next_text()? {
            let parts: Vec<_> = fields(line).collect();
            let taken = match (&id, &parts[..]) {
                (None, []) => continue,
                (Some(_), []) => break,
                (None, &[name]) => {
                    id = Some(name.to_owned());
                    continue;
                }
                (None, _) => Err(Error::bad_input("a blank line ends a lattice, so an id must stand here, alone")),
                (Some(_), _) => add(&mut builder, &parts),
            };
            (has_arcs, has_end) = (true, has_end || parts.len() <= 2);
            taken.map_err(|error| error.at(lines.place()))?;
        }
        if has_arcs && !has_end {
            return Err(Error::bad_input("the lattice ends without a final state; it looks cut off").at(lines.place()));
        }
        let Some(id) = id else { return Ok(None) };
        builder.finish(&id, false).map(Some).map_err(|error| error.at(format_args!("{}: {id}", lines.place())))
    })
}

pub fn text<'a>(id: &str, lattice: &Lattice, describe: impl Fn(&Link) -> (&'a Arc, Costs)) -> String {
    let mut text = format!("{id} \n");
    for link in lattice.links() {
        let (Arc { label, transitions }, [graph, acoustic]) = describe(link);
        let _ = match (link.to, label) {
            (Link::END, _) => write!(text, "{}", link.from),
            (to, Label::Id(id)) => write!(text, "{}\t{to}\t{id}", link.from),
            (to, Label::Word(word)) => write!(text, "{}\t{to}\t{word}", link.from),
        };
        let transitions = transitions.iter().map(u32::to_string).collect::<Vec<_>>().join("_");
        let _ = writeln!(text, "\t{graph},{acoustic},{transitions}");
    }
    text + "\n"
}
