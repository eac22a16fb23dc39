//! The scorer of a [`WordBridge`]. It asks the word model about all the words that a batch ends in one call.

use std::sync::Arc;

use super::habits::Symbol;
use super::rows::RowParts;
use super::spellings::Piece;
use super::word::{Settled, State, WordBridge};
use crate::base::Result;
use crate::lm::{Context, Rows, Scorer, StateId, StateTable, check_batch};
use crate::text::Token;

/// The states, and the word model that settles them in batches.
struct Words {
    lm: Box<dyn Scorer>,
    states: StateTable<State>,
    /// By state id, since the last `retain`.
    settled: Vec<Option<Settled>>,
    owners: Vec<StateId>,
    from: Vec<StateId>,
    tokens: Vec<Token>,
    scores: Vec<f32>,
    next: Vec<StateId>,
}

impl Words {
    fn new(lm: Box<dyn Scorer>) -> Self {
        let states = StateTable::default();
        Self { lm, states, settled: vec![], owners: vec![], from: vec![], tokens: vec![], scores: vec![], next: vec![] }
    }

    /// Works out what ending the word comes to for each of `ids`, with one call to the word model.
    fn settle(&mut self, bridge: &WordBridge, ids: impl Iterator<Item = StateId>) -> Result<()> {
        let outcome = self.try_settle(bridge, ids);
        if outcome.is_err() {
            self.settled.clear();
        }
        outcome
    }

    fn try_settle(&mut self, bridge: &WordBridge, ids: impl Iterator<Item = StateId>) -> Result<()> {
        self.owners.clear();
        self.from.clear();
        self.tokens.clear();
        for id in ids {
            let (state, index) = (self.states.get(id)?, id.0 as usize);
            self.settled.resize(self.settled.len().max(index + 1), None);
            if self.settled[index].is_none() {
                self.settled[index] = Some(bridge.readings(state, &mut self.tokens));
                self.owners.resize(self.tokens.len(), id);
                self.from.resize(self.tokens.len(), state.lm);
            }
        }
        if self.tokens.is_empty() {
            return Ok(());
        }
        self.scores.resize(self.tokens.len(), 0.0);
        self.next.resize(self.tokens.len(), StateId::default());
        self.lm.step(&self.from, &self.tokens, &mut self.scores, &mut self.next)?;
        let mut first = 0;
        for run in self.owners.chunk_by(|a, b| a == b) {
            let better = |best: usize, other: usize| if self.scores[other] > self.scores[best] { other } else { best };
            let best = (first..first + run.len()).fold(first, better);
            if let Some(settled) = &mut self.settled[run[0].0 as usize] {
                (settled.score, settled.lm) = (settled.score + self.scores[best], self.next[best]);
                if bridge.costs.unigram_discount > 0.0 && !settled.after_unknown {
                    settled.score += bridge.costs.relief(bridge.spellings.unigrams[self.tokens[best] as usize]);
                }
            }
            first += run.len();
        }
        Ok(())
    }

    #[inline]
    fn settled(&self, id: StateId) -> Settled {
        self.settled[id.0 as usize].expect("the state was settled")
    }

    /// Writes what `piece` holds beyond its head into `state`, and adds its score to the debt.
    #[cold]
    fn write_rest(&mut self, bridge: &WordBridge, mut state: State, piece: &Piece) -> Result<State> {
        let mut symbols = piece.rest.to_vec();
        let pending = std::mem::take(&mut state.pending);
        let bytes: Vec<u8> = pending.iter().take_while(|&&byte| byte != 0).chain(&piece.bytes).copied().collect();
        for chunk in bytes.utf8_chunks() {
            bridge.spellings.habits.read_text(chunk.valid(), &mut symbols);
            state.pending = [0; 3];
            if chunk.invalid().first().is_some_and(|lead| (0xc2..=0xf4).contains(lead)) {
                state.pending[..chunk.invalid().len()].copy_from_slice(chunk.invalid());
            }
        }
        let (mut debt, pending) = (state.debt(), state.pending);
        for (index, run) in symbols.split(|&symbol| symbol == Symbol::Gap).enumerate() {
            if index > 0 {
                let id = self.states.id(state);
                self.settle(bridge, std::iter::once(id))?;
                debt += self.settled(id).score;
                state = self.settled(id).state();
            }
            debt += bridge.write(&mut state, run, bridge.spellings.cost(run));
        }
        Ok(State { debt: debt.to_bits(), pending, ..state })
    }
}

pub struct WordScorer {
    bridge: Arc<WordBridge>,
    words: Words,
}

impl WordScorer {
    /// `lm` is a scorer of the bridge's word model.
    pub fn new(bridge: Arc<WordBridge>, lm: Box<dyn Scorer>) -> Self {
        Self { bridge, words: Words::new(lm) }
    }

    /// Checks a batch, settles the states that need it, and scores its end tokens.
    fn begin(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32]) -> Result<()> {
        let (pieces, end) = (&self.bridge.spellings.pieces, self.bridge.info.end);
        check_batch(from.len(), &[tokens.len(), out.len()], tokens, pieces.len())?;
        let starting = from.iter().zip(tokens).filter(|&(_, &token)| pieces[token as usize].starts);
        self.words.settle(&self.bridge, starting.map(|(&id, _)| id))?;
        out.fill(0.0);
        for index in (0..from.len()).filter(|&index| tokens[index] == end) {
            self.finish(&from[index..=index], &mut out[index..=index])?;
        }
        Ok(())
    }
}

impl Scorer for WordScorer {
    fn start(&mut self, context: &Context<'_>) -> Result<StateId> {
        let lm = self.words.lm.start(&Context { sentence_start: context.sentence_start, ..Context::default() })?;
        let mut id = [self.words.states.id(State { lm, ..State::default() })];
        for &token in context.prompt {
            self.advance(&id.clone(), &[token], &mut id)?;
        }
        Ok(id[0])
    }

    fn score(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32]) -> Result<()> {
        self.begin(from, tokens, out)?;
        let Self { bridge, words } = self;
        for ((&id, &token), out) in from.iter().zip(tokens).zip(out) {
            let piece = &bridge.spellings.pieces[token as usize];
            *out += bridge.quote(*words.states.get(id)?, piece, || words.settled(id)).0;
        }
        Ok(())
    }

    fn advance(&mut self, from: &[StateId], tokens: &[Token], next: &mut [StateId]) -> Result<()> {
        self.step(from, tokens, &mut vec![0.0; from.len()], next)
    }

    fn step(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32], next: &mut [StateId]) -> Result<()> {
        check_batch(from.len(), &[next.len()], &[], 0)?;
        self.begin(from, tokens, out)?;
        let Self { bridge, words } = self;
        for (((&id, &token), out), next) in from.iter().zip(tokens).zip(out).zip(next) {
            let piece = &bridge.spellings.pieces[token as usize];
            let (score, mut state) = bridge.quote(*words.states.get(id)?, piece, || words.settled(id));
            if !(piece.rest.is_empty() && piece.bytes.is_empty()) {
                state = words.write_rest(bridge, state, piece)?;
            }
            *out += score;
            *next = words.states.id(state);
        }
        Ok(())
    }

    fn finish(&mut self, from: &[StateId], out: &mut [f32]) -> Result<()> {
        check_batch(from.len(), &[out.len()], &[], 0)?;
        let words = &mut self.words;
        words.settle(&self.bridge, from.iter().copied())?;
        let ended: Vec<StateId> = from.iter().map(|&id| words.settled(id).lm).collect();
        words.lm.finish(&ended, out)?;
        for (&id, out) in from.iter().zip(out) {
            *out += words.states.get(id)?.debt() + words.settled(id).score;
        }
        Ok(())
    }

    fn add_rows(&mut self, from: &[StateId], weight: f32, rows: &mut Rows) -> Result<()> {
        rows.check_shape(from.len(), self.bridge.spellings.pieces.len())?;
        if weight == 0.0 {
            return Ok(());
        }
        let mut ends = vec![0.0; from.len()];
        self.finish(from, &mut ends)?;
        let Self { bridge, words } = self;
        let parts = match bridge.row_parts.get() {
            Some(parts) => parts,
            None => RowParts::new(bridge).map(|parts| bridge.row_parts.get_or_init(|| parts))?,
        };
        for (row, (&id, end)) in from.iter().zip(ends).enumerate() {
            parts.add(bridge, words.states.get(id)?, words.settled(id), weight, row, rows);
            rows.add_entry(row, bridge.info.end, weight * end);
        }
        Ok(())
    }

    fn retain(&mut self, live: &[StateId]) -> Result<()> {
        let words = &mut self.words;
        words.states.retain(live)?;
        words.settled.clear();
        words.from.clear();
        for &id in live {
            words.from.push(words.states.get(id)?.lm);
        }
        words.lm.retain(&words.from)
    }
}
