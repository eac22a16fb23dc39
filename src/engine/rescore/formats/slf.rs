//! HTK's standard lattice format: a header, then a line of `NAME=VALUE` fields for each node (`I=`) and link (`J=`).
//! A link's word is its own, or else that of the node that it enters.

use std::collections::hash_map::Entry;
use std::fmt::Write;

use foldhash::{HashMap, HashSet};

use super::{Utterances, index, number, until_error};
use crate::base::{Error, Result};
use crate::engine::rescore::utterance::{self, Choices, Defaults, Utterance, Words, first_pass};
use crate::search::lattice::{Lattice, Link, Weights};
use crate::text::Lines;

/// The most fields in a header, which is searched after every line.
const HEADER_LIMIT: usize = 256;

/// A line's fields, with their values as they are written.
#[derive(Default)]
struct Fields(Vec<(String, String)>);

/// The length of the value that opens `text`. A quote that is never closed is a letter, as in PocketSphinx's `'em`.
fn value_len(text: &str) -> usize {
    let end = |from: usize, is_end: &dyn Fn(u8) -> bool| {
        let mut is_escaped = false;
        (from..text.len()).find(|&at| {
            let (byte, was_escaped) = (text.as_bytes()[at], is_escaped);
            is_escaped = !was_escaped && byte == b'\\';
            !was_escaped && is_end(byte)
        })
    };
    let quote = text.bytes().next().filter(|byte| b"\"'".contains(byte));
    let closed = quote.and_then(|quote| end(1, &|byte| byte == quote)).map(|at| at + 1);
    let closed = closed.filter(|&len| text.as_bytes().get(len).is_none_or(u8::is_ascii_whitespace));
    closed.or_else(|| end(0, &|byte| byte.is_ascii_whitespace())).unwrap_or(text.len())
}

/// A value without its quotes and backslashes. HTK writes each byte outside ASCII as three octal digits.
fn unescaped(value: &str) -> Result<String> {
    let inside = ['"', '\''].iter().find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote));
    let (mut rest, mut bytes) = (inside.unwrap_or(value).as_bytes(), Vec::new());
    while !rest.is_empty() {
        let byte;
        (byte, rest) = match *rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ref after @ ..] => {
                ((a & 7) << 6 | (b & 7) << 3 | (c & 7), after)
            }
            [b'\\', byte, ref after @ ..] => (byte, after),
            _ => (rest[0], &rest[1..]),
        };
        bytes.push(if byte.is_ascii_whitespace() { b' ' } else { byte });
    }
    String::from_utf8(bytes).map_err(|_| Error::bad_input(format!("{value} is not UTF-8")))
}

impl Fields {
    fn parse(line: &str) -> Result<Self> {
        let (mut rest, mut fields) = (line.trim_ascii(), Vec::new());
        while !rest.is_empty() && !rest.starts_with('#') {
            let split = rest.split_once('=').filter(|(name, _)| name.bytes().all(|byte| byte.is_ascii_alphanumeric()));
            let (name, after) = split.ok_or_else(|| Error::bad_input(format!("`{rest:.40}` is not NAME=VALUE")))?;
            let (value, after) = after.split_at(value_len(after));
            let name = match name {
                "NODES" => "N",
                "LINKS" => "L",
                "START" | "SUBLAT" => "S",
                "END" => "E",
                "WORD" => "W",
                "UTTERANCE" => "U",
                "VERSION" => "V",
                "acoustic" => "a",
                "language" => "l",
                "time" => "t",
                other => other,
            };
            fields.push((name.into(), value.into()));
            rest = after.trim_ascii_start();
        }
        Ok(Self(fields))
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|field| field.0 == name).map(|field| &*field.1)
    }

    fn index(&self, name: &str) -> Result<u32> {
        index(self.get(name).ok_or_else(|| Error::bad_input(format!("{name}= is missing")))?)
    }

    fn number(&self, name: &str, default: f64) -> Result<f64> {
        self.get(name).map_or(Ok(default), number)
    }

    /// The fields for whose names `is_kept` holds, each after a tab.
    fn text(&self, is_kept: impl Fn(&str) -> bool) -> String {
        self.0.iter().filter(|field| is_kept(&field.0)).map(|(name, value)| format!("\t{name}={value}")).collect()
    }
}

/// Whether `word` is a null, an end of the sentence, a silence or a noise.
fn is_filler(word: &str) -> bool {
    let names = ["!null", "!enter", "!exit", "!sent_start", "!sent_end", "sent-start", "sent-end", "!sil", "<sil>"];
    let is_within = |open, close| word.len() > 2 && word.starts_with(open) && word.ends_with(close);
    word.is_empty()
        || names.iter().any(|name| name.eq_ignore_ascii_case(word))
        || is_within("[", "]")
        || is_within("++", "++")
}

pub struct Extras {
    header: Fields,
    /// The natural logarithm of the scores' base.
    unit: f64,
    /// For each link, its other fields, and the node that it enters.
    links: Vec<(String, u32)>,
    /// The word and the fields of each node that a link enters.
    nodes: HashMap<u32, (Option<u32>, String)>,
    /// Those of the null node before the start.
    first: String,
}

impl Extras {
    /// A null node stands before the start, and another after the end.
    pub fn text(&self, lattice: &Lattice, weights: &Weights) -> String {
        let is_kept = |name: &str| !["V", "N", "L", "start", "end", "lmscale", "wdpenalty"].contains(&name);
        let (end, links) = (lattice.nodes().max(1), lattice.links());
        let mut text =
            format!("VERSION=1.0{}\n", self.header.text(is_kept).replace("\tU=", "\tUTTERANCE=").replace('\t', "\n"));
        let _ = writeln!(text, "lmscale={}\nwdpenalty={}", weights.lm_weight, weights.word_bonus / self.unit);
        let _ = writeln!(text, "start=0\nend={end}\nN={}\tL={}", end + 1, links.len());
        let mut nodes = vec![&self.first; end as usize + 1];
        for link in links {
            nodes[link.to.min(end) as usize] = &self.nodes[&self.links[link.origin as usize].1].1;
        }
        for (number, fields) in nodes.iter().enumerate() {
            let _ = writeln!(text, "I={number}{fields}");
        }
        for (number, link) in links.iter().enumerate() {
            let (fields, language) = (&self.links[link.origin as usize].0, weights.language(&link.scores) / self.unit);
            let _ = writeln!(text, "J={number}\tS={}\tE={}{fields}\tl={language:.5}", link.from, link.to.min(end));
        }
        text
    }
}

/// The lines of one lattice, each link's with its number in the file.
#[derive(Default)]
struct Parts {
    header: Fields,
    nodes: HashMap<u32, (u32, Fields)>,
    links: Vec<(u64, Fields)>,
}

impl Parts {
    /// Whether all the lines that the header counts are there.
    fn is_whole(&self) -> bool {
        let counted = |name, count| self.header.index(name).is_ok_and(|stated| stated as usize == count);
        counted("N", self.nodes.len()) && counted("L", self.links.len())
    }

    fn add(&mut self, fields: Fields, place: u64) -> Result<()> {
        match fields.0.first().map(|field| &*field.0) {
            Some("J") if self.links.len() == Lattice::LINK_LIMIT => {
                return Err(Error::unsupported(format!("a lattice is limited to {} links", Lattice::LINK_LIMIT)));
            }
            Some("J") => self.links.push((place, fields)),
            Some(first) if fields.get(if first == "I" { "L" } else { "S" }).is_some() => {
                return Err(Error::unsupported("the lattice has sub-lattices; expand them first"));
            }
            Some("I") => {
                let (id, fresh) = (fields.index("I")?, self.nodes.len() as u32);
                if self.nodes.insert(id, (fresh, fields)).is_some() {
                    return Err(Error::bad_input(format!("node {id} is defined twice")));
                }
            }
            _ if self.header.0.len() + fields.0.len() > HEADER_LIMIT => {
                return Err(Error::bad_input(format!(
                    "the header has over {HEADER_LIMIT} fields; a node's line must start with I=, and a link's with J="
                )));
            }
            _ => self.header.0.extend(fields.0),
        }
        Ok(())
    }

    fn node(&self, id: u32) -> Result<&(u32, Fields)> {
        self.nodes.get(&id).ok_or_else(|| Error::bad_input(format!("there is no node {id}")))
    }

    /// The node that the header calls `name`, or else the only one that is no link's `field`.
    fn terminal(&self, name: &str, field: &str) -> Result<&(u32, Fields)> {
        if self.header.get(name).is_some() {
            return self.node(self.header.index(name)?);
        }
        let linked: HashSet<_> = self.links.iter().filter_map(|(_, link)| link.index(field).ok()).collect();
        match self.nodes.keys().filter(|id| !linked.contains(id)).collect::<Vec<_>>()[..] {
            [&only] => self.node(only),
            ref all => Err(Error::bad_input(format!("{} nodes could be the {name}; name one with {name}=", all.len()))),
        }
    }

    fn id(&self, file: &str) -> Result<String> {
        let named = self.header.get("U").map(unescaped).transpose()?;
        let path = named.as_deref().unwrap_or(file);
        let mut name = path.rsplit(['/', '\\', ':']).next().unwrap_or(path);
        let is_ending = |ending: &str| {
            "slf lat htk gz bz2 xz zst mfc plp wav".split(' ').any(|known| known.eq_ignore_ascii_case(ending))
        };
        while let Some((stem, _)) = name.rsplit_once('.').filter(|(_, ending)| is_ending(ending)) {
            name = stem;
        }
        Ok(name.replace(' ', "_"))
    }

    fn utterance(self, file: &str) -> Result<Utterance> {
        let header = &self.header;
        let unit = header.number("base", std::f64::consts::E)?.ln();
        if !unit.is_normal() {
            return Err(Error::unsupported("the scores must be logarithms, to a base other than 0 and 1"));
        }
        let (acoustic_scale, pronunciation_scale) = (header.number("acscale", 1.0)?, header.number("prscale", 1.0)?);
        let (mut words, mut links, mut kept, mut nodes) = (Words::default(), vec![], vec![], HashMap::default());
        let mut add = |from: u32, link: &Fields, (to, node): &(u32, Fields)| -> Result<()> {
            let mut word_of = |fields: &Fields| -> Result<_> {
                let name = fields.get("W").map(unescaped).transpose()?;
                Ok(name.filter(|name| !is_filler(name)).and_then(|name| words.place(&name)))
            };
            let &(node_word, _) = match nodes.entry(*to) {
                Entry::Occupied(known) => &*known.into_mut(),
                Entry::Vacant(fresh) => fresh.insert((word_of(node)?, node.text(|name| name != "I"))),
            };
            let word = if link.get("W").is_some() { word_of(link)? } else { node_word };
            let acoustic = acoustic_scale * link.number("a", 0.0)? + pronunciation_scale * link.number("r", 0.0)?;
            let scores = first_pass(unit * acoustic, unit * link.number("l", 0.0)?, word.iter().len());
            links.push(Link { from, to: *to, word, origin: kept.len() as u32, scores });
            // Posteriors no longer hold.
            kept.push((link.text(|name| !["J", "S", "E", "l", "p"].contains(&name)), *to));
            Ok(())
        };
        for (place, link) in &self.links {
            let mut add_link = || add(self.node(link.index("S")?)?.0, link, self.node(link.index("E")?)?);
            add_link().map_err(|error| error.at(format_args!("line {place}")))?;
        }
        // A null is written where the file has its words.
        let has_node_words = self.nodes.values().any(|node| node.1.get("W").is_some());
        let null = |wanted: bool| Vec::from_iter(wanted.then(|| ("W".to_owned(), "!NULL".to_owned())));
        let beside = |node: &Fields| {
            let time = node.0.iter().filter(|field| field.0 == "t").cloned();
            Fields(time.chain(null(has_node_words)).collect())
        };
        let (start, end, before) = (self.terminal("start", "E")?, self.terminal("end", "S")?, self.nodes.len() as u32);
        add(before, &Fields(null(!has_node_words)), start)?;
        add(end.0, &Fields(null(!has_node_words)), &(Link::END, beside(&end.1)))?;
        let defaults = Defaults {
            lm_weight: header.number("lmscale", Defaults::SPEECH.lm_weight)?,
            word_bonus: unit * header.number("wdpenalty", 0.0)?,
            has_lm: links.iter().any(|link| link.scores.old != 0.0),
        };
        let (id, first, choices) =
            (self.id(file)?, beside(&start.1).text(|_| true), Choices::Lattice(Lattice::new(before, links)?));
        let extras = utterance::Extras::Slf(Extras { header: self.header, unit, links: kept, nodes, first });
        Ok(Utterance { id, words, choices, extras, defaults })
    }
}

pub fn read(mut lines: Lines) -> Utterances {
    let mut number = 0_u64;
    until_error(move || {
        let mut parts = Parts::default();
        while let Some(line) = lines.next_text()? {
            number += 1;
            let added = Fields::parse(line).and_then(|fields| parts.add(fields, number));
            added.map_err(|error| error.at(lines.place()))?;
            if parts.is_whole() {
                return parts.utterance(lines.name()).map(Some).map_err(|error| error.at(lines.name()));
            }
        }
        let (nodes, links) = (parts.nodes.len(), parts.links.len());
        let message = match (parts.header.get("N"), parts.header.get("L")) {
            _ if nodes + links + parts.header.0.len() == 0 => return Ok(None),
            (Some(stated_nodes), Some(stated_links)) => format!(
                "the header says N={stated_nodes} L={stated_links}, but there are {nodes} nodes and {links} links; is it cut off?"
            ),
            _ => format!("{nodes} nodes and {links} links are not counted by a header's N= and L="),
        };
        Err(Error::bad_input(message).at(lines.name()))
    })
}
