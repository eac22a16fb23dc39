//! The states of a [`PieceBridge`]: the words that the model has read, and the text that it has not.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;

use super::reader::{History, Reader, Reading};
use super::seams::Seams;
use super::{PieceBridge, advance_on};
use crate::base::Result;
use crate::lm::{Context, Rows, Scorer, ScorerOptions, StateId, check_batch};
use crate::text::Token;

/// Text that runs to this many bytes with no space is read as if it were a word.
const LONGEST_WORD: usize = 96;

#[derive(Clone, PartialEq, Eq, Hash)]
struct State {
    history: History,
    /// Never starts with a space.
    unread: Arc<[u8]>,
    /// The seams of the unread text that have paid their advance. Each pays one token late, so that all
    /// tokens that continue a word owe the same.
    seams_paid: u32,
}

impl State {
    /// How much of the unread text is read before `next`, the text of the next token.
    fn due(&self, next: Next) -> usize {
        let text = &*self.unread;
        match (next, text.iter().rposition(|&byte| byte == b' ')) {
            (Next::Opens, _) => text.len(),
            (Next::Continues, Some(space)) => space + 1,
            (Next::Continues, None) if text.len() < LONGEST_WORD => 0,
            (Next::Continues, None) => text.iter().rposition(|&byte| byte & 0xC0 != 0x80).unwrap_or(0),
        }
    }
}

/// Whether a token's text starts with a space. The end of the sentence counts as if it did.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Next {
    Opens,
    Continues,
}

struct Node {
    state: State,
    /// The seams of the unread text.
    seams: u32,
    /// For each [`Next`], once asked for: the reading of what is due, less the advance paid on it.
    readings: [Option<Reading>; 2],
    ending: Option<f32>,
}

impl Node {
    /// What is owed before `next`, which must have been settled.
    fn owed(&self, next: Next, seams: &Seams) -> f32 {
        let unpaid = self.seams as f32 - self.state.seams_paid as f32;
        self.readings[next as usize].as_ref().map_or(seams.advance * unpaid, |reading| reading.score)
    }
}

#[derive(Default)]
struct Nodes {
    nodes: Vec<Option<Node>>,
    ids: HashMap<State, StateId>,
    free: Vec<StateId>,
}

impl Nodes {
    fn id(&mut self, state: State, seams: &Seams) -> StateId {
        match self.ids.entry(state) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                let id = self.free.pop().unwrap_or(StateId(self.nodes.len() as u32));
                self.nodes.resize_with(self.nodes.len().max(id.0 as usize + 1), || None);
                let state = entry.key().clone();
                let node = Node { seams: seams.count(&state.unread), state, readings: [None, None], ending: None };
                self.nodes[id.0 as usize] = Some(node);
                *entry.insert(id)
            }
        }
    }

    fn get(&self, id: StateId) -> Result<&Node> {
        self.nodes.get(id.0 as usize).and_then(Option::as_ref).ok_or_else(|| id.stale())
    }

    fn get_mut(&mut self, id: StateId) -> Result<&mut Node> {
        self.nodes.get_mut(id.0 as usize).and_then(Option::as_mut).ok_or_else(|| id.stale())
    }
}

pub(super) struct PieceScorer {
    bridge: Arc<PieceBridge>,
    reader: Reader,
    nodes: Nodes,
}

impl PieceScorer {
    pub fn new(bridge: Arc<PieceBridge>, options: &ScorerOptions) -> Result<Self> {
        Ok(Self { reader: Reader::new(Arc::clone(&bridge), options)?, bridge, nodes: Nodes::default() })
    }

    /// `None` for a token that has no text.
    fn kind(&self, token: Token) -> Option<Next> {
        self.bridge.spellings[token as usize].first().map(|&b| if b == b' ' { Next::Opens } else { Next::Continues })
    }

    /// Has the model read, in one batch, whatever is due in these states and not yet known.
    fn settle(&mut self, wanted: impl IntoIterator<Item = (StateId, Next)>) -> Result<()> {
        let mut missing = Vec::new();
        for (id, next) in wanted {
            let node = self.nodes.get(id)?;
            if node.readings[next as usize].is_none() && node.state.due(next) > 0 {
                missing.push((id, next));
            }
        }
        if missing.is_empty() {
            return Ok(());
        }
        missing.sort_unstable();
        missing.dedup();
        let job = |&(id, next)| {
            self.nodes.get(id).map(|Node { state, .. }| (&state.history, &state.unread[..state.due(next)]))
        };
        let jobs = missing.iter().map(job).collect::<Result<Vec<_>>>()?;
        for (&(id, next), mut reading) in missing.iter().zip(self.reader.read(&jobs)?) {
            let node = self.nodes.get_mut(id)?;
            reading.score -= advance_on(&node.state.unread[..node.state.due(next)]);
            reading.score -= self.bridge.seams.advance * node.state.seams_paid as f32;
            node.readings[next as usize] = Some(reading);
        }
        Ok(())
    }

    fn settle_before(&mut self, from: &[StateId], tokens: &[Token]) -> Result<()> {
        let wanted: Vec<_> =
            from.iter().zip(tokens).filter_map(|(&id, &token)| Some((id, self.kind(token)?))).collect();
        self.settle(wanted)
    }

    /// Makes the `ending` of each of these states known.
    fn settle_endings(&mut self, from: &[StateId]) -> Result<()> {
        self.settle(from.iter().map(|&id| (id, Next::Opens)))?;
        let (mut missing, mut states) = (Vec::new(), Vec::new());
        for &id in from {
            if let Node { ending: None, state, readings: [whole, _], .. } = self.nodes.get(id)? {
                missing.push(id);
                states.push(whole.as_ref().map_or(&state.history, |reading| &reading.history).state);
            }
        }
        if missing.is_empty() {
            return Ok(());
        }
        for (&id, score) in missing.iter().zip(self.reader.endings(&states)?) {
            let node = self.nodes.get_mut(id)?;
            node.ending = Some(node.owed(Next::Opens, &self.bridge.seams) + score);
        }
        Ok(())
    }
}

impl Scorer for PieceScorer {
    fn start(&mut self, context: &Context<'_>) -> Result<StateId> {
        let history = self.reader.start(context.sentence_start)?;
        let mut state = [self.nodes.id(State { history, unread: Arc::default(), seams_paid: 0 }, &self.bridge.seams)];
        for &token in context.prompt {
            self.advance(&{ state }, &[token], &mut state)?;
        }
        Ok(state[0])
    }

    fn score(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32]) -> Result<()> {
        check_batch(from.len(), &[tokens.len(), out.len()], tokens, self.bridge.spellings.len())?;
        let end = self.bridge.info.end;
        let ending: Vec<StateId> = from.iter().zip(tokens).filter(|&(_, &t)| t == end).map(|(&id, _)| id).collect();
        self.settle_before(from, tokens)?;
        self.settle_endings(&ending)?;
        for ((&id, &token), out) in from.iter().zip(tokens).zip(out) {
            let node = self.nodes.get(id)?;
            *out = match self.kind(token) {
                Some(next) => node.owed(next, &self.bridge.seams) + self.bridge.advances.values()[token as usize],
                None => node.ending.filter(|_| token == end).unwrap_or(0.0),
            };
        }
        Ok(())
    }

    fn advance(&mut self, from: &[StateId], tokens: &[Token], next: &mut [StateId]) -> Result<()> {
        check_batch(from.len(), &[tokens.len(), next.len()], tokens, self.bridge.spellings.len())?;
        self.settle_before(from, tokens)?;
        let mut text = Vec::new();
        for ((&id, &token), next) in from.iter().zip(tokens).zip(next) {
            let Node { state, seams, readings, .. } = self.nodes.get(id)?;
            let Some(kind) = self.kind(token) else {
                *next = id;
                continue;
            };
            let history = readings[kind as usize].as_ref().map_or(&state.history, |reading| &reading.history).clone();
            let seams_paid = if readings[kind as usize].is_some() { 0 } else { *seams };
            text.clear();
            text.extend_from_slice(&state.unread[state.due(kind)..]);
            text.extend_from_slice(&self.bridge.spellings[token as usize]);
            let spaces = text.iter().take_while(|&&byte| byte == b' ').count();
            *next = self.nodes.id(State { history, unread: text[spaces..].into(), seams_paid }, &self.bridge.seams);
        }
        Ok(())
    }

    fn finish(&mut self, from: &[StateId], out: &mut [f32]) -> Result<()> {
        self.score(from, &vec![self.bridge.info.end; from.len()], out)
    }

    fn add_rows(&mut self, from: &[StateId], weight: f32, rows: &mut Rows) -> Result<()> {
        rows.check_shape(from.len(), self.bridge.spellings.len())?;
        if weight == 0.0 {
            return Ok(());
        }
        self.settle(from.iter().flat_map(|&id| [(id, Next::Opens), (id, Next::Continues)]))?;
        self.settle_endings(from)?;
        for (row, &id) in from.iter().enumerate() {
            let node = self.nodes.get(id)?;
            rows.add_vector(row, weight, &self.bridge.advances);
            rows.add_vector(row, weight * node.owed(Next::Opens, &self.bridge.seams), &self.bridge.openers);
            rows.add_vector(row, weight * node.owed(Next::Continues, &self.bridge.seams), &self.bridge.continuers);
            rows.add_entry(row, self.bridge.info.end, weight * node.ending.unwrap_or(0.0));
        }
        Ok(())
    }

    fn retain(&mut self, live: &[StateId]) -> Result<()> {
        let mut kept = vec![false; self.nodes.nodes.len()];
        let mut states = Vec::new();
        for &id in live {
            let node = self.nodes.get(id)?;
            kept[id.0 as usize] = true;
            states.push(node.state.history.state);
            states.extend(node.readings.iter().flatten().map(|reading| reading.history.state));
        }
        let Nodes { nodes, ids, free } = &mut self.nodes;
        ids.retain(|_, id| {
            if !kept[id.0 as usize] {
                nodes[id.0 as usize] = None;
                free.push(*id);
            }
            kept[id.0 as usize]
        });
        self.reader.retain(&states)
    }
}
