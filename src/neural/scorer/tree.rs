//! The prefix tree of a transformer's histories. Equal (parent, token) pairs are one node.

use super::NONE;
use super::table::Table;
use crate::base::{Result, try_reserve};
use crate::lm::StateId;
use crate::text::Token;

/// Marks the key of a root. No id has this bit.
const ROOT: u32 = 1 << 31;

/// How far [`Tree::pending`] or [`Tree::retain`] has come with a node. Between calls all are clear.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    Clear,
    /// Asked for by the caller.
    Named,
    /// Needed by a pending child.
    Ancestor,
}

/// One token of a history.
#[derive(Clone, Copy)]
pub struct Node {
    /// [`NONE`] for the start token.
    pub parent: u32,
    pub token: Token,
    pub position: u32,
    /// [`NONE`] in a language model.
    pub source: u32,
    /// Where the keys, values and final state lie; [`NONE`] while the node is pending.
    pub slot: u32,
    /// The run that evaluated the node, and where that run's list of the node's keys starts.
    pub listed: (u64, u32),
    children: u32,
    /// Whether the caller may still name the node.
    held: bool,
    mark: Mark,
}

pub struct Tree {
    /// Keyed by parent and token; a root, by its source with [`ROOT`], and its token.
    pub nodes: Table<Node>,
    held: Vec<u32>,
    named: Vec<u32>,
}

impl Tree {
    pub fn new() -> Self {
        Self { nodes: Table::new(2), held: Vec::new(), named: Vec::new() }
    }

    #[inline]
    pub fn node(&self, state: StateId) -> Result<&Node> {
        self.nodes.get(state.0).filter(|node| node.held).ok_or_else(|| state.stale())
    }

    /// The first node of a history, and whether it is new.
    pub fn root(&mut self, source: u32, start: Token) -> Result<(StateId, bool)> {
        self.hold(NONE, start, 0, source)
    }

    #[inline]
    pub fn child(&mut self, parent: StateId, token: Token) -> Result<StateId> {
        let Node { position, source, .. } = *self.node(parent)?;
        Ok(self.hold(parent.0, token, position + 1, source)?.0)
    }

    #[inline]
    fn hold(&mut self, parent: u32, token: Token, position: u32, source: u32) -> Result<(StateId, bool)> {
        let key = [if parent == NONE { ROOT | source } else { parent }, token];
        let (slot, listed, mark) = (NONE, (0, 0), Mark::Clear);
        try_reserve(&mut self.held, 1)?;
        let node = Node { parent, token, position, source, slot, listed, children: 0, held: false, mark };
        let (id, new) = self.nodes.insert(&key, node)?;
        if new && parent != NONE {
            self.nodes[parent].children += 1;
        }
        if !std::mem::replace(&mut self.nodes[id].held, true) {
            self.held.push(id);
        }
        Ok((StateId(id), new))
    }

    /// Sets `order` to the pending nodes that `states` need: parents before children, and in chains
    /// that are as long as can be, however the states are ordered.
    pub fn pending(&mut self, states: &[StateId], order: &mut Vec<u32>) -> Result<()> {
        order.clear();
        self.named.clear();
        for &state in states {
            if self.node(state)?.slot == NONE {
                self.named.push(state.0);
            }
        }
        for &id in &self.named {
            if self.nodes[id].mark != Mark::Clear {
                continue;
            }
            self.nodes[id].mark = Mark::Named;
            let mut above = self.nodes[id].parent;
            while above != NONE && self.nodes[above].slot == NONE {
                if std::mem::replace(&mut self.nodes[above].mark, Mark::Ancestor) != Mark::Clear {
                    break;
                }
                above = self.nodes[above].parent;
            }
        }
        // Each leaf takes with it the ancestors that no earlier leaf took.
        for &leaf in &self.named {
            if self.nodes[leaf].mark != Mark::Named {
                continue;
            }
            let (first, mut id) = (order.len(), leaf);
            while id != NONE && std::mem::replace(&mut self.nodes[id].mark, Mark::Clear) != Mark::Clear {
                order.push(id);
                id = self.nodes[id].parent;
            }
            order[first..].reverse();
        }
        Ok(())
    }

    /// Keeps `live` and their ancestors, and shows every other node to `dropped`. The cost grows
    /// with the nodes held and dropped, not with the depth of the tree.
    pub fn retain(&mut self, live: &[StateId], mut dropped: impl FnMut(&Node)) -> Result<()> {
        live.iter().try_for_each(|&state| self.node(state).map(drop))?;
        let Self { nodes, held, .. } = self;
        live.iter().for_each(|state| nodes[state.0].mark = Mark::Named);
        held.retain(|&held| {
            let stays = std::mem::replace(&mut nodes[held].mark, Mark::Clear) == Mark::Named;
            nodes[held].held = stays;
            let mut id = held;
            while id != NONE && !nodes[id].held && nodes[id].children == 0 {
                let node = nodes[id];
                dropped(&node);
                nodes.remove(id);
                id = node.parent;
                if id != NONE {
                    nodes[id].children -= 1;
                }
            }
            stays
        });
        Ok(())
    }
}
