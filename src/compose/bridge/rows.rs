//! Whole rows of a [`WordBridge`], as a few shared vectors: no row sweeps the vocabulary.
//!
//! A token that goes on with the word scores as if the word were unknown, plus a credit if it stays in
//! the trie. A token that starts a word scores the end of the last one, plus a walk from the root.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use super::habits::Symbol;
use super::spellings::{OFF_TRIE, Piece};
use super::trie::{Keys, ROOT, Trie};
use super::word::{Settled, State, WordBridge};
use crate::base::Result;
use crate::lm::{Rows, Vector};

/// Up to this many credits go into a row as entries, which spares a device from keeping tiny vectors.
const FEW_CREDITS: usize = 32;

pub struct RowParts {
    /// One for each token that starts a word.
    starts: Arc<Vector>,
    /// One for each token that scores zero everywhere.
    free: Arc<Vector>,
    /// One for each token that goes on with a word by part of a character, and so only pays the debt.
    fragments: Arc<Vector>,
    /// The score of each token's letters, after a known word and after an unknown one.
    letters: [Arc<Vector>; 2],
    /// The tokens that go on with a word, by their letters.
    continuations: Trie,
    /// Their credits, by trie node and by whether the word before was unknown.
    credits: Mutex<HashMap<(u32, bool), Arc<Vector>>>,
}

impl RowParts {
    pub fn new(bridge: &WordBridge) -> Result<Self> {
        let pieces = &bridge.spellings.pieces;
        let letters = [false, true].map(|after_unknown| {
            let root = State { after_unknown, ..State::default() };
            let score = |piece: &Piece| match piece.starts {
                true => bridge.write(&mut root.clone(), &piece.head, piece.spelling),
                false => bridge.letters_score(&piece.head, piece.spelling),
            };
            Vector::dense(pieces.iter().map(score).collect())
        });
        let (mut keys, mut free, mut fragments) = (Keys::default(), Vec::new(), Vec::new());
        for (token, piece) in (0..).zip(pieces) {
            if piece.is_free() {
                free.push(token);
            } else if !piece.starts && piece.spelling == 0 {
                fragments.push(token);
            } else if !piece.starts {
                keys.push(piece.head.iter().filter_map(Symbol::letter), token);
            }
        }
        let ones = |tokens: Vec<u32>| Vector::sparse(tokens.clone(), vec![1.0; tokens.len()]);
        Ok(Self {
            starts: Vector::dense(pieces.iter().map(|piece| f32::from(piece.starts)).collect()),
            free: ones(free),
            fragments: ones(fragments),
            letters,
            continuations: Trie::new(keys)?,
            credits: Mutex::default(),
        })
    }

    /// Adds `weight` times the score of every token after `state` to `row`; the end token gets zero.
    pub fn add(&self, bridge: &WordBridge, state: &State, settled: Settled, weight: f32, row: usize, rows: &mut Rows) {
        if !(state.debt() + settled.score).is_finite() {
            // A word is forbidden, and infinities cannot be cancelled by subtraction.
            for (token, piece) in (0..).zip(&bridge.spellings.pieces) {
                rows.add_entry(row, token, weight * bridge.quote(*state, piece, || settled).0);
            }
            return;
        }
        let credit = bridge.credit(state.at.node, state.at.spelt, state.after_unknown);
        let constant = weight * (state.debt() - credit);
        rows.add_constant(row, constant);
        rows.add_vector(row, -constant, &self.free);
        if !self.fragments.values().is_empty() {
            rows.add_vector(row, weight * credit, &self.fragments);
        }
        rows.add_vector(row, weight * (settled.score + credit), &self.starts);
        rows.add_vector(row, weight, &self.letters[usize::from(settled.after_unknown)]);
        if state.at.node == OFF_TRIE {
            return;
        }
        let mut cache = self.credits.lock().unwrap_or_else(PoisonError::into_inner);
        let credits = cache.entry((state.at.node, state.after_unknown)).or_insert_with(|| self.credits(bridge, state));
        match credits.tokens().filter(|tokens| tokens.len() <= FEW_CREDITS) {
            Some(tokens) => tokens.iter().zip(credits.values()).for_each(|(&t, v)| rows.add_entry(row, t, weight * v)),
            None => rows.add_vector(row, weight, credits),
        }
    }

    /// Walks the words below the node of `state` and the tokens together.
    fn credits(&self, bridge: &WordBridge, state: &State) -> Arc<Vector> {
        let spellings = &bridge.spellings;
        let (mut tokens, mut credits) = (Vec::new(), Vec::new());
        let mut unvisited = vec![(state.at.node, ROOT, state.at.spelt)];
        while let Some((word_node, token_node, spelt)) = unvisited.pop() {
            tokens.extend_from_slice(self.continuations.values(token_node));
            credits.resize(tokens.len(), bridge.credit(word_node, spelt, state.after_unknown));
            unvisited.extend(spellings.words.children(word_node).filter_map(|(byte, child)| {
                let spelt = spelt.saturating_add(spellings.byte_cost(byte));
                Some((child, self.continuations.child(token_node, byte)?, spelt))
            }));
        }
        Vector::sparse(tokens, credits)
    }
}
