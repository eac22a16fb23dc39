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

/// When a phrase of positive value is paid.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Credit {
    /// Letter by letter, so that a search keeps it in the beam while it is written.
    InAdvance,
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
    /// The credit after each token's head, by the node before it and by whether the token opens a word.
    row_parts: Mutex<HashMap<(u32, bool), Arc<Vector>>>,
}

/// How far the phrases have been written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct State {
    node: u32,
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
            while credit == Credit::InAdvance && node != START {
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

    /// Moves `node` on by `symbols`, and returns what they earn plus the change in credit.
    #[inline]
    fn write(&self, node: &mut u32, symbols: &[u8]) -> f32 {
        let mut score = -self.credits[*node as usize];
        for &symbol in symbols {
            if let Some(next) = self.phrases.next(*node, symbol) {
                *node = next;
                score += self.earned[next as usize];
            }
        }
        score + self.credits[*node as usize]
    }

    /// The state once `piece` has written what it holds beyond its head.
    #[cold]
    fn write_rest(&self, mut node: u32, pending: [u8; 3], piece: &Piece) -> State {
        let bytes: Vec<u8> = pending.iter().take_while(|&&byte| byte != 0).chain(&piece.bytes).copied().collect();
        let (mut symbols, mut pending) = (piece.rest.to_vec(), [0; 3]);
        for chunk in bytes.utf8_chunks() {
            read(chunk.valid(), &mut symbols);
            pending = [0; 3];
            pending[..chunk.invalid().len()].copy_from_slice(chunk.invalid());
        }
        let debt = self.write(&mut node, &symbols).to_bits();
        State { node, debt, pending }
    }

    /// Walks the automaton from `node` and the sorted heads together.
    fn credits_after(&self, node: u32, opens: bool) -> Arc<Vector> {
        let head = |token: &Token| &self.pieces.pieces[*token as usize].head;
        let (mut tokens, mut credits) = (Vec::new(), Vec::new());
        let mut unvisited = vec![(node, 0, &self.pieces.sorted[usize::from(opens)][..])];
        while let Some((node, depth, group)) = unvisited.pop() {
            let (ended, mut longer) = group.split_at(group.partition_point(|token| head(token).len() == depth));
            if self.credits[node as usize] != 0.0 {
                tokens.extend_from_slice(ended);
                credits.resize(tokens.len(), self.credits[node as usize]);
            }
            while let Some(symbol) = longer.first().map(|token| head(token)[depth]) {
                let (alike, later) = longer.split_at(longer.partition_point(|token| head(token)[depth] == symbol));
                let next = self.phrases.next(node, symbol).unwrap_or(node);
                unvisited.extend((next != ASTRAY).then_some((next, depth + 1, alike)));
                longer = later;
            }
        }
        Vector::sparse(tokens, credits)
    }

    fn add_credits(&self, node: u32, opens: bool, weight: f32, rows: &mut Rows, row: usize) {
        if self.credit == Credit::AtEnd || node == ASTRAY {
            return;
        }
        let mut parts = self.row_parts.lock().unwrap_or_else(PoisonError::into_inner);
        let part = parts.entry((node, opens)).or_insert_with(|| self.credits_after(node, opens));
        match part.tokens().filter(|tokens| tokens.len() <= FEW_CREDITS) {
            Some(tokens) => tokens.iter().zip(part.values()).for_each(|(&t, v)| rows.add_entry(row, t, weight * v)),
            None => rows.add_vector(row, weight, part),
        }
    }
}

impl Lookup for PhraseModel {
    type State = State;

    fn start(&self, _sentence_start: bool) -> State {
        State { node: START, debt: 0, pending: [0; 3] }
    }

    #[inline]
    fn step(&self, from: &State, token: Token) -> (f32, State) {
        let Some(piece) = self.pieces.pieces.get(token as usize) else { return (0.0, *from) };
        let (mut node, mut score) = (from.node, f32::from_bits(from.debt));
        if piece.opens {
            score += self.write(&mut node, &[GAP]);
        }
        score += self.write(&mut node, &piece.head);
        if token == self.pieces.info.end {
            return (score - self.credits[node as usize], self.start(true));
        }
        let pending = if piece.is_idle() { from.pending } else { [0; 3] };
        if piece.rest.is_empty() && piece.bytes.is_empty() {
            (score, State { node, debt: 0, pending })
        } else {
            (score, self.write_rest(node, pending, piece))
        }
    }

    fn add_row(&self, from: &State, weight: f32, rows: &mut Rows, row: usize) -> Result<()> {
        let credit = self.credits[from.node as usize];
        let (between, earned) =
            self.phrases.next(from.node, GAP).map_or((from.node, 0.0), |next| (next, self.earned[next as usize]));
        rows.add_constant(row, weight * (f32::from_bits(from.debt) - credit));
        rows.add_vector(row, weight * credit, &self.pieces.idlers);
        rows.add_vector(row, weight * earned, &self.pieces.openers);
        self.add_credits(from.node, false, weight, rows, row);
        self.add_credits(between, true, weight, rows, row);
        rows.add_entry(row, self.pieces.info.end, -weight * self.credits[between as usize]);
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
