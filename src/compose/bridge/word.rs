//! A word model as a model over characters or subwords.
//!
//! A state is the word model's state and a node in the trie of its words. A word is charged a unigram
//! look-ahead while it is written, and the difference to its true score when it ends. An unknown word pays
//! a fixed penalty and the cost of its spelling.
//!
//! A token's own score covers only what a row can hold cheaply: the end of the word before it, and its
//! first run of letters. Whatever else it writes becomes the next state's debt, so totals are exact.

use std::sync::{Arc, OnceLock};

use super::habits::Symbol;
use super::rows::RowParts;
use super::spellings::{COST_UNIT, OFF_TRIE, Piece, Position, Spellings};
use super::trie::ROOT;
use crate::base::{Error, Result};
use crate::lm::{Context, Info, Model, Rows, Scorer, ScorerOptions, StateId, StateTable, check_batch};
use crate::text::{Token, Tokenizer};

/// What words cost beyond the word model's scores, in its own natural logarithms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WordCosts {
    /// Added for every word, at its first letter.
    pub word_bonus: f32,
    /// Charged for an unknown word in place of the unigram score of `<unk>`, and only once for a run of
    /// unknown words, so that gluing them together saves nothing.
    pub unknown_penalty: f32,
    /// Multiplies the surprisal of an unknown word's letters, which is about 3 for each.
    pub spelling_weight: f32,
    /// From 0 to 1: how much of a known word's rarity is forgiven. A decoder that has learnt from text already
    /// charges for that, and at 1 the model only adds how well the word suits its context.
    pub unigram_discount: f32,
    /// Charged for each further unknown word of a run. If it equals the bonus, splitting them gains nothing either.
    pub run_penalty: f32,
    /// Added for every byte of a word's letters. It favours saying more, however that is cut into words.
    pub letter_bonus: f32,
}

/// The unigram score of a word that the discount leaves as it is: about the mean, so that the bonus need not change.
const TYPICAL_UNIGRAM: f32 = -7.0;

impl Default for WordCosts {
    fn default() -> Self {
        Self {
            word_bonus: 0.0,
            unknown_penalty: 8.0,
            spelling_weight: 0.8,
            unigram_discount: 0.0,
            run_penalty: 0.0,
            letter_bonus: 0.0,
        }
    }
}

impl WordCosts {
    /// Those that suit a translation model.
    pub const TRANSLATION: Self = Self {
        word_bonus: 3.0,
        unknown_penalty: 8.0,
        spelling_weight: 0.3,
        unigram_discount: 0.0,
        run_penalty: 0.0,
        letter_bonus: 0.0,
    };
    /// Those that suit Whisper.
    pub const WHISPER: Self = Self {
        word_bonus: 7.5,
        unknown_penalty: 12.0,
        spelling_weight: 0.2,
        unigram_discount: 1.0,
        run_penalty: 7.5,
        letter_bonus: 0.0,
    };

    /// Fails unless the costs are finite and of a sensible size.
    pub fn check(&self) -> Result<()> {
        let costs = [
            ("word_bonus", self.word_bonus, -1e3, 1e3),
            ("unknown_penalty", self.unknown_penalty, -1e3, 1e3),
            ("run_penalty", self.run_penalty, -1e3, 1e3),
            ("letter_bonus", self.letter_bonus, -1e3, 1e3),
            ("spelling_weight", self.spelling_weight, 0.0, 1e3),
            ("unigram_discount", self.unigram_discount, 0.0, 1.0),
        ];
        match costs.into_iter().find(|(_, value, least, most)| !(*least..=*most).contains(value)) {
            Some((name, value, least, most)) => {
                Err(Error::invalid(format!("{name} is {value}; use {least} to {most}")))
            }
            None => Ok(()),
        }
    }

    /// What the discount adds for a word with the score `unigram`. A forbidden word stays so.
    #[inline]
    fn relief(&self, unigram: f32) -> f32 {
        self.unigram_discount * (TYPICAL_UNIGRAM - unigram.max(-100.0))
    }

    /// The score `unigram`, after the discount.
    #[inline]
    pub(crate) fn discounted(&self, unigram: f32) -> f32 {
        unigram + self.relief(unigram)
    }

    #[inline]
    fn penalty(&self, after_unknown: bool) -> f32 {
        if after_unknown { self.run_penalty } else { self.unknown_penalty }
    }
}

/// A model over any tokens that spell text, scored by a model over words.
///
/// Text that is written as the word model writes it, in words that it knows, gets the word model's own
/// total. Other capitals and punctuation are mapped to its habits. Control tokens pass free.
#[derive(Clone)]
pub struct WordBridge {
    info: Info,
    lm: Arc<dyn Model>,
    pub(super) spellings: Arc<Spellings>,
    costs: WordCosts,
    row_parts: Arc<OnceLock<RowParts>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct State {
    lm: StateId,
    pub at: Position,
    /// The bits of the score that the next token owes for the last one.
    debt: u32,
    /// The first bytes of a character, padded with zeros.
    pending: [u8; 3],
    /// Whether the last whole word was unknown.
    pub after_unknown: bool,
}

impl State {
    pub fn debt(&self) -> f32 {
        f32::from_bits(self.debt)
    }
}

/// The outcome of ending a state's word.
#[derive(Clone, Copy, Default)]
pub(super) struct Settled {
    /// The word's score, less what was charged in advance.
    pub score: f32,
    lm: StateId,
    pub after_unknown: bool,
}

impl Settled {
    fn state(self) -> State {
        State { lm: self.lm, after_unknown: self.after_unknown, ..State::default() }
    }
}

impl WordBridge {
    /// Bridges `lm` to the tokens of `tokenizer`, of which `end` ends a sentence. It fails if the tokens
    /// can spell almost none of the model's words.
    pub fn new(lm: Arc<dyn Model>, tokenizer: Arc<dyn Tokenizer>, end: Token, costs: &WordCosts) -> Result<Self> {
        check_batch(0, &[], &[end], tokenizer.vocabulary().len())?;
        let spellings = Arc::new(Spellings::new(&lm, &*tokenizer, end)?);
        let device = lm.info().device;
        let info =
            Info { tokenizer, end, unknown: None, normalised: false, context_length: None, max_length: None, device };
        Self { info, lm, spellings, costs: *costs, row_parts: Arc::default() }.with_costs(costs)
    }

    /// The same bridge with other costs. The two share their trie, so this is instant.
    pub fn with_costs(&self, costs: &WordCosts) -> Result<Self> {
        costs.check()?;
        Ok(Self { costs: *costs, row_parts: Arc::default(), ..self.clone() })
    }

    /// The same bridge to another model that has the same words. It still looks ahead with the first one's unigrams.
    pub(in crate::compose) fn with_lm(&self, lm: Arc<dyn Model>) -> Self {
        Self { lm, ..self.clone() }
    }

    /// The score of one `word` with no context and no bonus, whether or not the model knows it.
    pub(crate) fn score_alone(&self, word: &str) -> f32 {
        let mut symbols = Vec::new();
        self.spellings.habits.read_text(word, &mut symbols);
        symbols.retain(|&symbol| symbol != Symbol::Gap);
        let unknown = || self.spelling_score(self.spellings.cost(&symbols)) - self.costs.unknown_penalty;
        self.spellings.unigram(&symbols).map_or_else(unknown, |unigram| self.costs.discounted(unigram))
    }

    /// The score of letters that cost `spelling`, in an unknown word.
    #[inline]
    pub(super) fn spelling_score(&self, spelling: u32) -> f32 {
        -self.costs.spelling_weight * COST_UNIT * spelling as f32
    }

    /// The score of `symbols`, whose letters cost `spelling`, in an unknown word, with their bonus.
    #[inline]
    pub(super) fn letters_score(&self, symbols: &[Symbol], spelling: u32) -> f32 {
        let bonus = self.costs.letter_bonus;
        let letters = if bonus == 0.0 { 0 } else { symbols.iter().filter_map(Symbol::letter).count() };
        self.spelling_score(spelling) + bonus * letters as f32
    }

    /// By how much the look-ahead at `node` exceeds the score of its letters as an unknown word.
    #[inline]
    pub(super) fn credit(&self, node: u32, spelt: u32, after_unknown: bool) -> f32 {
        let penalty = self.costs.penalty(after_unknown);
        match node {
            OFF_TRIE => 0.0,
            ROOT => penalty - self.costs.word_bonus,
            _ => (self.costs.discounted(self.spellings.words.look_ahead(node)) + penalty - self.spelling_score(spelt))
                .max(0.0),
        }
    }

    /// Writes `symbols`, whose letters cost `spelling`, into the word of `state`, and returns their score.
    #[inline]
    pub(super) fn write(&self, state: &mut State, symbols: &[Symbol], spelling: u32) -> f32 {
        let from = state.at;
        state.at = self.spellings.walk(from, symbols);
        let credit = |at: Position| self.credit(at.node, at.spelt, state.after_unknown);
        self.letters_score(symbols, spelling) + (credit(state.at) - credit(from))
    }

    /// The score of `piece`, and the state after its head.
    #[inline]
    pub(super) fn quote(&self, mut state: State, piece: &Piece, settled: impl FnOnce() -> Settled) -> (f32, State) {
        let mut score = 0.0;
        if piece.starts {
            let settled = settled();
            (score, state) = (state.debt() + settled.score, settled.state());
        } else if piece.spelling > 0 {
            (score, state) = (state.debt(), State { debt: 0, pending: [0; 3], ..state });
        } else if !piece.bytes.is_empty() {
            score = f32::from_bits(std::mem::take(&mut state.debt));
        }
        score += self.write(&mut state, &piece.head, piece.spelling);
        (score, state)
    }

    /// Appends the tokens that the word of `state` may be read as. Their score is left to add to the outcome.
    fn readings(&self, state: &State, out: &mut Vec<Token>) -> Settled {
        let (at, first) = (state.at, out.len());
        let mismatch = self.spellings.readings(at, out);
        let credit = self.credit(at.node, at.spelt, state.after_unknown);
        let (score, after_unknown) = if out.len() > first {
            let penalty = self.costs.penalty(state.after_unknown);
            (mismatch - (credit + self.spelling_score(at.spelt) - penalty), false)
        } else if at.node == ROOT {
            (0.0, state.after_unknown)
        } else if let (Some((unknown, unigram)), false) = (self.spellings.unknown(at), state.after_unknown) {
            out.push(unknown);
            (-credit - unigram, true)
        } else {
            (-credit, true)
        };
        Settled { score, lm: state.lm, after_unknown }
    }
}

impl Model for WordBridge {
    fn info(&self) -> &Info {
        &self.info
    }

    fn scorer(self: Arc<Self>, options: &ScorerOptions) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(WordScorer { words: Words::new(Arc::clone(&self.lm).scorer(options)?), bridge: self }))
    }
}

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

struct WordScorer {
    bridge: Arc<WordBridge>,
    words: Words,
}

impl WordScorer {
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
