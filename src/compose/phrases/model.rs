//! A list of phrases with values, as a model over a search's tokens.
//!
//! A token's own score covers what a row can hold as a few shared vectors: the end of the word before
//! it, and its first run of letters. Whatever else it writes is the next state's debt, so totals are exact.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use super::automaton::{ASTRAY, Node, Phrases, START};
use super::pieces::{Piece, Pieces};
use super::{GAP, read};
use crate::base::{Error, Result};
use crate::lm::{Info, Lookup, LookupScorer, Model, Rows, Scorer, ScorerOptions, Vector};
use crate::text::Token;

/// Up to this many credits go into a row as entries, which spares a device from keeping tiny vectors.
const FEW_CREDITS: usize = 32;
/// About the most bytes of row parts that a model keeps. In a long list, each phrase's end has a large one.
const ROW_PARTS_SIZE: usize = 64 << 20;
/// How many of the phrases that were paid last are remembered, under [`Credit::Unrepeated`].
const REMEMBERED: usize = 4;

/// When a phrase of positive value is paid.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Credit {
    /// Letter by letter, so that a search keeps it in the beam while it is written.
    InAdvance,
    /// Likewise, unless it is among the last few that were paid. A decoder that is not tied to frames would
    /// otherwise write it over and over.
    Unrepeated,
    /// Once it has ended.
    AtEnd,
}

/// The model that scores each phrase's value wherever it is written.
pub struct PhraseModel {
    phrases: Arc<Phrases>,
    pieces: Arc<Pieces>,
    /// By node: the values of the phrases that end there, and the advance on those that have not ended.
    earned: Vec<f32>,
    credits: Vec<f32>,
    credit: Credit,
    /// By the node before a token's head, and by whether the token opens a word.
    row_parts: Mutex<RowParts>,
}

#[derive(Default)]
struct RowParts {
    parts: HashMap<(u32, bool), RowPart>,
    /// In bytes.
    size: usize,
}

/// The tokens whose heads lead to a node with credit: that credit, and the node.
struct RowPart {
    credits: Arc<Vector>,
    nodes: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Position {
    node: u32,
    /// The nodes that were paid last and are not paid again, newest first, and then [`ASTRAY`].
    paid: [u32; REMEMBERED],
}

/// How far the phrases have been written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct State {
    at: Position,
    /// The bits of the score that the next token owes for the last one.
    debt: u32,
    /// The first bytes of a character, padded with zeros.
    pending: [u8; 3],
}

impl PhraseModel {
    /// Gives each of `phrases` its entry in `values`.
    pub fn new(phrases: Arc<Phrases>, values: &[f32], credit: Credit, pieces: Arc<Pieces>) -> Result<Self> {
        if values.len() != phrases.len() || values.iter().any(|value| !value.is_finite()) {
            return Err(Error::invalid(format!("{} phrases need as many finite values", phrases.len())));
        }
        let nodes = &phrases.nodes;
        let (mut earned, mut credits) = (vec![0.0; nodes.len()], vec![0.0f32; nodes.len()]);
        for (&end, &value) in phrases.ends.iter().zip(values).filter(|&(&end, _)| end != ASTRAY) {
            earned[end as usize] += value;
            let Node { parent: mut node, depth: length, .. } = nodes[end as usize];
            while credit != Credit::AtEnd && node != START {
                let Node { parent, depth, .. } = nodes[node as usize];
                credits[node as usize] = credits[node as usize].max(value * (depth - 1) as f32 / (length - 2) as f32);
                node = parent;
            }
        }
        for node in phrases.by_depth.iter().map(|&node| node as usize) {
            earned[node] += earned[nodes[node].fallback as usize];
            credits[node] += credits[nodes[node].fallback as usize];
        }
        Ok(Self { phrases, pieces, earned, credits, credit, row_parts: Mutex::default() })
    }

    /// The advance at `node`, of which there is none on the way to one that was `paid`.
    #[inline]
    fn credit(&self, Position { node, paid }: Position) -> f32 {
        let is_spent = paid.iter().take_while(|&&end| end != ASTRAY).any(|&end| self.phrases.leads_to(node, end));
        if is_spent { 0.0 } else { self.credits[node as usize] }
    }

    /// Moves on by `symbol`, and returns what that earns.
    #[inline]
    fn earn(&self, at: &mut Position, symbol: u8) -> f32 {
        let Some(node) = self.phrases.next(at.node, symbol) else { return 0.0 };
        at.node = node;
        let earned = self.earned[node as usize];
        if earned > 0.0 && self.credit == Credit::Unrepeated {
            if at.paid.contains(&node) {
                return 0.0;
            }
            at.paid.rotate_right(1);
            at.paid[0] = node;
        }
        earned
    }

    /// Moves on by `symbols`, and returns what they earn plus the change in credit.
    #[inline]
    fn write(&self, at: &mut Position, symbols: impl IntoIterator<Item = u8>) -> f32 {
        let before = self.credit(*at);
        let earned: f32 = symbols.into_iter().map(|symbol| self.earn(at, symbol)).sum();
        earned + (self.credit(*at) - before)
    }

    /// The state once `piece` has written what it holds beyond its head.
    #[cold]
    fn write_rest(&self, mut at: Position, pending: [u8; 3], piece: &Piece) -> State {
        let bytes: Vec<u8> = pending.iter().take_while(|&&byte| byte != 0).chain(&piece.bytes).copied().collect();
        let (mut symbols, mut pending) = (piece.rest.to_vec(), [0; 3]);
        for chunk in bytes.utf8_chunks() {
            read(chunk.valid(), &mut symbols);
            pending = [0; 3];
            pending[..chunk.invalid().len()].copy_from_slice(chunk.invalid());
        }
        let debt = self.write(&mut at, symbols).to_bits();
        State { at, debt, pending }
    }

    /// Walks the automaton from `node` and the sorted heads together.
    fn row_part(&self, node: u32, opens: bool) -> RowPart {
        let head = |token: &Token| &self.pieces.pieces[*token as usize].head;
        let (mut tokens, mut nodes) = (Vec::new(), Vec::new());
        let mut unvisited = vec![(node, 0, &self.pieces.sorted[usize::from(opens)][..])];
        while let Some((node, depth, group)) = unvisited.pop() {
            let (ended, mut longer) = group.split_at(group.partition_point(|token| head(token).len() == depth));
            if self.credits[node as usize] != 0.0 {
                tokens.extend_from_slice(ended);
                nodes.resize(tokens.len(), node);
            }
            while let Some(symbol) = longer.first().map(|token| head(token)[depth]) {
                let (alike, later) = longer.split_at(longer.partition_point(|token| head(token)[depth] == symbol));
                let next = self.phrases.next(node, symbol).unwrap_or(node);
                unvisited.extend((next != ASTRAY).then_some((next, depth + 1, alike)));
                longer = later;
            }
        }
        RowPart {
            credits: Vector::sparse(tokens, nodes.iter().map(|&node| self.credits[node as usize]).collect()),
            nodes,
        }
    }

    fn add_credits(&self, at: Position, opens: bool, weight: f32, rows: &mut Rows, row: usize) {
        if self.credit == Credit::AtEnd || at.node == ASTRAY {
            return;
        }
        let RowParts { parts, size } = &mut *self.row_parts.lock().unwrap_or_else(PoisonError::into_inner);
        if *size > ROW_PARTS_SIZE {
            (*parts, *size) = Default::default();
        }
        let RowPart { credits, nodes } = parts.entry((at.node, opens)).or_insert_with(|| {
            let part = self.row_part(at.node, opens);
            // Each token has its number, its credit and its node.
            *size += size_of::<(RowPart, Vector)>() + 3 * size_of_val(&part.nodes[..]);
            part
        });
        let is_shared = nodes.len() > FEW_CREDITS;
        if is_shared {
            rows.add_vector(row, weight, credits);
            if at.paid[0] == ASTRAY {
                return;
            }
        }
        for ((&token, &listed), &node) in credits.tokens().unwrap_or_default().iter().zip(credits.values()).zip(&*nodes)
        {
            let missing = self.credit(Position { node, ..at }) - if is_shared { listed } else { 0.0 };
            if missing != 0.0 {
                rows.add_entry(row, token, weight * missing);
            }
        }
    }
}

impl Lookup for PhraseModel {
    type State = State;

    fn start(&self, _sentence_start: bool) -> State {
        State { at: Position { node: START, paid: [ASTRAY; REMEMBERED] }, debt: 0, pending: [0; 3] }
    }

    #[inline]
    fn step(&self, from: &State, token: Token) -> (f32, State) {
        let Some(piece) = self.pieces.pieces.get(token as usize) else { return (0.0, *from) };
        let (mut at, symbols) = (from.at, piece.opens.then_some(GAP).into_iter().chain(piece.head.iter().copied()));
        let score = f32::from_bits(from.debt) + self.write(&mut at, symbols);
        if token == self.pieces.info.end {
            return (score - self.credit(at), self.start(true));
        }
        let pending = if piece.is_idle() { from.pending } else { [0; 3] };
        if piece.rest.is_empty() && piece.bytes.is_empty() {
            (score, State { at, debt: 0, pending })
        } else {
            (score, self.write_rest(at, pending, piece))
        }
    }

    fn add_row(&self, from: &State, weight: f32, rows: &mut Rows, row: usize) -> Result<()> {
        let (credit, mut between) = (self.credit(from.at), from.at);
        rows.add_constant(row, weight * (f32::from_bits(from.debt) - credit));
        rows.add_vector(row, weight * credit, &self.pieces.idlers);
        rows.add_vector(row, weight * self.earn(&mut between, GAP), &self.pieces.openers);
        self.add_credits(from.at, false, weight, rows, row);
        self.add_credits(between, true, weight, rows, row);
        rows.add_entry(row, self.pieces.info.end, -weight * self.credit(between));
        Ok(())
    }
}

impl Model for PhraseModel {
    fn info(&self) -> &Info {
        &self.pieces.info
    }

    fn scorer(self: Arc<Self>, _options: &ScorerOptions) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(LookupScorer::new(self)))
    }
}
