//! subword-nmt's BPE. Its file of codes lists merges, the first first; a piece that does not end its word ends in `@@`.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::OnceLock;

use foldhash::HashMap;

use super::Cut;
use crate::base::{Bytes, Error, Result};

/// The first line of a file in which [`WORD_END`] is attached to a word's last letter from the start.
#[cfg_attr(not(feature = "subwords"), allow(dead_code))]
pub const CODES_HEADER: &str = "#version: 0.2";
pub const WORD_END: &str = "</w>";
pub const CONTINUES: &str = "@@";
/// The number of a symbol that no merge mentions.
const UNLISTED: u32 = u32::MAX;

pub struct Codes {
    pub text: Bytes,
    /// Parsed on first use, so that a model file opens at once.
    merges: OnceLock<Result<Merges>>,
}

impl Codes {
    pub fn new(text: Bytes) -> Self {
        Self { text, merges: OnceLock::new() }
    }

    pub fn merges(&self) -> Result<&Merges> {
        self.merges.get_or_init(|| Merges::parse(&String::from_utf8_lossy(&self.text))).as_ref().map_err(Error::clone)
    }
}

pub fn spelling(name: &str) -> String {
    name.strip_suffix(CONTINUES).map_or_else(|| format!("{name} "), String::from)
}

#[derive(Default)]
pub struct Merges {
    symbols: HashMap<String, u32>,
    /// For each pair, its line and the symbol that it makes.
    pairs: HashMap<(u32, u32), (usize, u32)>,
    /// In version 0.1, the end of a word starts as a symbol of its own.
    lone_end: bool,
}

impl Merges {
    fn parse(text: &str) -> Result<Self> {
        let mut merges = Self { lone_end: true, ..Self::default() };
        let mut parts = Vec::new();
        for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
            match line.split(' ').filter(|field| !field.is_empty()).collect::<Vec<_>>()[..] {
                [] => {}
                ["#version:", version, ..] if parts.is_empty() => merges.lone_end = version.starts_with("0.1"),
                [left, right, ref count @ ..] if count.len() <= 1 && count.iter().all(|n| n.parse::<u64>().is_ok()) => {
                    // fastBPE adds counts, and has no header.
                    merges.lone_end &= count.is_empty();
                    let [a, b, both] = [left.into(), right.into(), format!("{left}{right}")].map(|name: String| {
                        let next = merges.symbols.len() as u32;
                        *merges.symbols.entry(name).or_insert(next)
                    });
                    merges.pairs.entry((a, b)).or_insert((number, both));
                    parts.extend([(number, left, a), (number, right, b)]);
                }
                _ => return Err(not_codes(number, "is not two pieces with a space between them")),
            }
        }
        if parts.is_empty() {
            return Err(Error::bad_input("there is no tokeniser in this file: it is empty, or lists no merges"));
        }
        if !text.contains(WORD_END) && text.contains('Ġ') {
            return Err(Error::bad_input(
                "these merges are only a part of a byte-level tokeniser; give its tokenizer.json",
            ));
        }
        let mut is_made = vec![false; merges.symbols.len()];
        merges.pairs.values().for_each(|&(_, both)| is_made[both as usize] = true);
        let is_letter = |name: &str| name.strip_suffix(WORD_END).unwrap_or(name).chars().nth(1).is_none();
        if let Some((number, name, _)) = parts.iter().find(|(_, name, id)| !is_letter(name) && !is_made[*id as usize]) {
            return Err(not_codes(*number, &format!("has {name:?}, which no merge makes")));
        }
        // Old files without a header may be of either version.
        merges.lone_end &= merges.symbols.contains_key(WORD_END);
        Ok(merges)
    }

    /// The names of the pieces that the merges mention.
    pub fn pieces(&self) -> Vec<String> {
        let name = |symbol: &String| {
            symbol.strip_suffix(WORD_END).map_or_else(|| format!("{symbol}{CONTINUES}"), String::from)
        };
        self.symbols.keys().map(name).collect()
    }

    /// The pairs of symbols, the first merge first.
    #[cfg(feature = "subwords")]
    pub fn listed(&self) -> Result<Vec<[&str; 2]>> {
        if self.lone_end {
            return Err(Error::unsupported("no tokenizer.json can follow codes of version 0.1; learn them again"));
        }
        let names: HashMap<u32, &str> = self.symbols.iter().map(|(name, &symbol)| (symbol, name.as_str())).collect();
        let mut pairs: Vec<_> = self.pairs.iter().map(|((a, b), (line, _))| (line, [names[a], names[b]])).collect();
        pairs.sort_unstable();
        Ok(pairs.into_iter().map(|(_, pair)| pair).collect())
    }

    pub fn cut(&self, line: &str, visit: &mut dyn FnMut(Cut<'_>)) {
        let (mut marked, mut name, mut nodes) = (String::new(), String::new(), Vec::new());
        for word in line.split(' ').filter(|word| !word.is_empty()) {
            marked.clear();
            marked.extend([word, WORD_END]);
            self.merge(&marked, &mut nodes);
            let mut at = 0;
            while let Some(node) = nodes.get(at).filter(|node| node.start < word.len()) {
                let end = nodes.get(node.next).map_or(word.len(), |next| next.start);
                let piece = &word[node.start..end];
                name.clear();
                name.extend([piece, if end < word.len() { CONTINUES } else { "" }]);
                if end == word.len() && (piece.ends_with(CONTINUES) || super::fallback_byte(piece).is_some()) {
                    // As a name, this would be read as another piece.
                    visit(Cut::Text(&format!("{piece} ")));
                } else {
                    visit(Cut::Piece(&name));
                }
                at = node.next;
            }
        }
    }

    /// Leaves the symbols of `marked`, a word with its end mark, as a list that starts at `nodes[0]`.
    fn merge(&self, marked: &str, nodes: &mut Vec<Node>) {
        let len = marked.len() - WORD_END.len();
        let starts = || marked[..len].char_indices().map(|(start, _)| start).chain(self.lone_end.then_some(len));
        nodes.clear();
        nodes.extend(starts().zip(starts().skip(1).chain([marked.len()])).enumerate().map(|(index, (start, end))| {
            let symbol = self.symbols.get(&marked[start..end]).copied().unwrap_or(UNLISTED);
            Node { start, symbol, before: index.wrapping_sub(1), next: index + 1 }
        }));
        let pair_at = |nodes: &[Node], at: usize| {
            let left = nodes.get(at)?;
            self.pairs.get(&(left.symbol, nodes.get(left.next)?.symbol)).copied()
        };
        let (mut queue, mut changed) = (BinaryHeap::new(), (0..nodes.len()).collect::<Vec<_>>());
        loop {
            queue.extend(changed.drain(..).filter_map(|at| Some(Reverse((pair_at(nodes, at)?, at)))));
            let Some(&Reverse((first, _))) = queue.peek() else { return };
            // A merge is made everywhere in the word before the pairs that it makes are looked at.
            while let Some(&Reverse((_, at))) = queue.peek().filter(|Reverse((merge, _))| *merge == first) {
                queue.pop();
                if pair_at(nodes, at) == Some(first) {
                    let right = nodes[at].next;
                    let next = nodes[right].next;
                    (nodes[at].symbol, nodes[at].next, nodes[right].symbol) = (first.1, next, UNLISTED);
                    if let Some(next) = nodes.get_mut(next) {
                        next.before = at;
                    }
                    changed.extend([nodes[at].before, at]);
                }
            }
        }
    }
}

/// A symbol of a word, linked to its neighbours. A link past either end of the list means none.
struct Node {
    start: usize,
    symbol: u32,
    before: usize,
    next: usize,
}

fn not_codes(line: usize, fault: &str) -> Error {
    Error::bad_input(format!(
        "this is no tokenizer.json, SentencePiece model or file of BPE codes: line {line} {fault}"
    ))
}
