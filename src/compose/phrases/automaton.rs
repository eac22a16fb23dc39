//! Finds phrases in running text: an Aho-Corasick automaton whose patterns open and close with a gap.

use foldhash::HashMap;

use super::{GAP, key};

/// Inside a word that no phrase has there.
pub const ASTRAY: u32 = 0;
/// Between words, with no phrase begun.
pub const START: u32 = 1;

#[derive(Clone, Copy, Default)]
pub struct Node {
    pub parent: u32,
    /// The node of the longest proper suffix that begins some pattern.
    pub fallback: u32,
    pub depth: u32,
    label: u8,
    /// Its number in a walk that visits each node before those below it, and how many of those there are.
    rank: u32,
    below: u32,
}

/// A numbered list of phrases, ready to be looked for.
pub struct Phrases {
    pub(super) nodes: Vec<Node>,
    children: HashMap<(u32, u8), u32>,
    /// The nodes below [`START`], each after its parent and its fallback.
    pub(super) by_depth: Vec<u32>,
    /// For each phrase, the node after its closing gap; [`ASTRAY`] if it has no letters.
    pub(super) ends: Vec<u32>,
}

impl Phrases {
    /// The list of `words`. One that is really several, such as "well-known", is never found, as its parts are.
    pub fn of_words<'a>(words: impl Iterator<Item = &'a [u8]>) -> Self {
        let single = |word| {
            Some(key(str::from_utf8(word).ok()?)).filter(|key| !key.contains(&GAP) || !word.iter().any(u8::is_ascii))
        };
        Self::new(words.map(|word| single(word).unwrap_or_default()))
    }

    /// The list of `keys`, which hold less than 2 GiB in all.
    pub(super) fn new<K: AsRef<[u8]>>(keys: impl Iterator<Item = K>) -> Self {
        let mut nodes = vec![Node::default(), Node { depth: 1, label: GAP, ..Node::default() }];
        let mut children: HashMap<_, _> = [((ASTRAY, GAP), START)].into_iter().collect();
        let mut child = |parent: u32, &label: &u8| {
            *children.entry((parent, label)).or_insert_with(|| {
                nodes.push(Node { parent, label, depth: nodes[parent as usize].depth + 1, ..Node::default() });
                nodes.len() as u32 - 1
            })
        };
        let end = |key: K| {
            if key.as_ref().is_empty() { ASTRAY } else { key.as_ref().iter().chain(&[GAP]).fold(START, &mut child) }
        };
        let ends = keys.map(end).collect();
        let mut by_depth: Vec<u32> = (START + 1..nodes.len() as u32).collect();
        by_depth.sort_by_key(|&node| nodes[node as usize].depth);
        for node in by_depth.iter().rev().map(|&node| node as usize) {
            // Until the next loop, a rank counts from the parent's.
            let Node { parent, below, .. } = nodes[node];
            nodes[node].rank = nodes[parent as usize].below + 1;
            nodes[parent as usize].below += below + 1;
        }
        let mut this = Self { nodes, children, by_depth: Vec::new(), ends };
        for &node in &by_depth {
            let Node { parent, label, .. } = this.nodes[node as usize];
            this.nodes[node as usize].rank += this.nodes[parent as usize].rank;
            this.nodes[node as usize].fallback = this.follow(this.nodes[parent as usize].fallback, label);
        }
        Self { by_depth, ..this }
    }

    /// The number of phrases.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Whether `node` lies on the way from [`START`] to `end`.
    #[inline]
    pub(super) fn leads_to(&self, node: u32, end: u32) -> bool {
        let Node { rank, below, .. } = self.nodes[node as usize];
        self.nodes[end as usize].rank.wrapping_sub(rank) <= below
    }

    #[inline]
    fn follow(&self, mut node: u32, symbol: u8) -> u32 {
        while node != ASTRAY {
            match self.children.get(&(node, symbol)) {
                Some(&child) => return child,
                None => node = self.nodes[node as usize].fallback,
            }
        }
        if symbol == GAP { START } else { ASTRAY }
    }

    /// The node after `symbol`; `None` if it is passed over, as is a gap or an apostrophe after a gap.
    #[inline]
    pub(super) fn next(&self, node: u32, symbol: u8) -> Option<u32> {
        let is_idle = matches!(symbol, GAP | b'\'') && self.nodes[node as usize].label == GAP;
        (!is_idle).then(|| self.follow(node, symbol))
    }
}
