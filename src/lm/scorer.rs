//! [`Model`], which is shared and immutable, and [`Scorer`], which holds one user's states.

use std::any::Any;
use std::sync::Arc;

use super::{Candidate, Rows};
use crate::base::{Device, Error, Result};
use crate::text::{Token, Tokenizer, Vocabulary};

/// Names a history within one [`Scorer`]. Ids are small numbers, so they may index an array.
/// An id that `retain` let go must not be used again: it may come to name another state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct StateId(pub u32);

impl StateId {
    /// The error of a scorer that has no such state.
    #[cold]
    pub(crate) fn stale(self) -> Error {
        Error::invalid(format!("state {} does not belong to this scorer, or was let go", self.0))
    }
}

/// What a search needs to know about a model.
#[derive(Clone)]
pub struct Info {
    /// The model's tokens, and their link to text.
    pub tokenizer: Arc<dyn Tokenizer>,
    /// The token that ends a sentence.
    pub end: Token,
    /// The token that stands for anything outside the vocabulary, if there is one.
    pub unknown: Option<Token>,
    /// Whether each row of probabilities sums to one.
    pub normalised: bool,
    /// How many past tokens can affect a score; `None` if all can.
    pub context_length: Option<usize>,
    /// The most tokens that may follow the start of a sentence, a prompt included; `None` if any number may.
    pub max_length: Option<usize>,
    /// Where the scores are computed.
    pub device: Device,
}

impl Info {
    /// The tokens' names; its length is the width of a row.
    pub fn vocabulary(&self) -> &Vocabulary {
        self.tokenizer.vocabulary()
    }

    /// Whether `token` stands for something outside the vocabulary: for anything, or for words of some shape.
    pub fn is_unknown(&self, token: Token) -> bool {
        Some(token) == self.unknown || self.tokenizer.shapes().is_some_and(|shapes| shapes.has(token))
    }
}

/// What a history is conditioned on. The default is the start of a sentence.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    /// Whether the history opens a sentence. If not, nothing is known of what went before.
    pub sentence_start: bool,
    /// Tokens that have gone before, and are not scored.
    pub prompt: &'a [Token],
    /// For a translator, the source sentence with all its markers. Language models ignore it.
    pub source: &'a [Token],
    /// For Whisper, the log-mel spectrum of one window, `[frames, bins]`. Each start with it is a new source, and
    /// `prompt` is then the decoder's whole prefix. Other models ignore it.
    pub frames: &'a [f32],
    /// A live state of the same scorer, whose source is shared in place of `source` or `frames` and is not encoded again.
    pub source_of: Option<StateId>,
}

impl Default for Context<'_> {
    fn default() -> Self {
        Self { sentence_start: true, prompt: &[], source: &[], frames: &[], source_of: None }
    }
}

/// Where in its source a decoder looked at each step.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Alignment {
    /// The attention heads that follow the source.
    pub heads: usize,
    /// The positions of the encoded source.
    pub frames: usize,
    /// `[heads, states, frames]`; each row sums to one.
    pub weights: Vec<f32>,
}

/// Settings of one [`Scorer`].
#[derive(Clone, Debug)]
pub struct ScorerOptions {
    /// Threads that a network may use on the CPU; zero means one for each core. One spawns none.
    pub threads: usize,
}

impl Default for ScorerOptions {
    fn default() -> Self {
        Self { threads: 1 }
    }
}

/// A source of scores: immutable, and shared between threads. Combinators are models too.
pub trait Model: Any + Send + Sync {
    /// What a search needs to know.
    fn info(&self) -> &Info;

    /// A scorer with no states yet.
    fn scorer(self: Arc<Self>, options: &ScorerOptions) -> Result<Box<dyn Scorer>>;

    /// Each token's score with no context, if the model has that at hand. Bridges look ahead with it.
    fn unigrams(&self) -> Option<Vec<f32>> {
        None
    }
}

/// Scores tokens after histories, in batches. It owns all mutable memory. Slices are parallel.
pub trait Scorer: Send {
    /// The state of a history that holds only `context`. The work may be put off, as for `advance`.
    fn start(&mut self, context: &Context<'_>) -> Result<StateId>;

    /// Sets `out[i]` to the score of `tokens[i]` after `from[i]`.
    fn score(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32]) -> Result<()>;

    /// Sets `next[i]` to the state after `from[i]` and `tokens[i]`. A network only notes the
    /// request, and evaluates all that a later scoring call needs in one batch.
    fn advance(&mut self, from: &[StateId], tokens: &[Token], next: &mut [StateId]) -> Result<()>;

    /// `score` and `advance` in one, which costs an n-gram a single look-up.
    fn step(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32], next: &mut [StateId]) -> Result<()> {
        self.score(from, tokens, out)?;
        self.advance(from, tokens, next)
    }

    /// Sets `out[i]` to the score of ending the sentence after `from[i]`.
    fn finish(&mut self, from: &[StateId], out: &mut [f32]) -> Result<()>;

    /// Adds `weight` times the score of every token after `from[i]` to row `i`.
    fn add_rows(&mut self, from: &[StateId], weight: f32, rows: &mut Rows) -> Result<()>;

    /// Says that `from` will be scored next. A device starts on it and returns at once, so that
    /// the caller's own work, such as an n-gram's rows, overlaps with it.
    fn prepare(&mut self, _from: &[StateId]) -> Result<()> {
        Ok(())
    }

    /// Finds the `k` best tokens of each row of `rows` plus `weight` times this scorer's, and writes
    /// them to `out[i * k..][..k]` as [`Rows::best`] does. `rows` is left in no particular state.
    /// A network does this on its device, so that only the winners come back.
    fn best(&mut self, from: &[StateId], weight: f32, rows: &mut Rows, k: usize, out: &mut [Candidate]) -> Result<()> {
        self.add_rows(from, weight, rows)?;
        rows.best(k, out)
    }

    /// The attention to the source with which each of `states` predicts its next token. They lie in order along one path.
    fn align(&mut self, _states: &[StateId]) -> Result<Alignment> {
        Err(Error::unsupported("this model does not align its tokens with a source"))
    }

    /// Sets `out[i]` to the sum, over all tokens, of the probability after `from[i]` times the token's
    /// entry in the dense `factors`. A model that can do so without sweeping its rows should.
    fn expect(&mut self, from: &[StateId], factors: &super::Vector, out: &mut [f64]) -> Result<()> {
        super::expectation::sweep(self, from, factors, out)
    }

    /// Lets go of every state but those in `live`, which keep their ids.
    fn retain(&mut self, live: &[StateId]) -> Result<()>;
}

/// Checks that the slices of a batch are equally long, and that `tokens` are below `width`.
pub fn check_batch(states: usize, others: &[usize], tokens: &[Token], width: usize) -> Result<()> {
    if let Some(len) = others.iter().find(|&&len| len != states) {
        return Err(Error::invalid(format!("a batch has {states} states but {len} tokens or results")));
    }
    match tokens.iter().find(|&&token| token as usize >= width) {
        Some(token) => Err(Error::invalid(format!("token {token} is outside the vocabulary of {width}"))),
        None => Ok(()),
    }
}
