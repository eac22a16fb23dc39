//! Whisper's decoder over encoded windows, shared between the engine and any number of searches.
//!
//! A window is encoded once. The engine asks the network about its language and its word times; a search
//! sees a model whose source is the number of a window, so a language model beside it meets no control token.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashSet;

use crate::base::{Error, Result};
use crate::lm::{Candidate, Context, Info, Model, Rows, Scorer, ScorerOptions, StateId};
use crate::neural::Network;
use crate::text::Token;

pub struct Shared {
    pub scorer: Box<dyn Scorer>,
    /// By window: the state in which its text starts. These outlive every search.
    pub starts: Vec<StateId>,
    /// How many states may be made before any is let go. Searches of the same windows then share their work.
    pub allowance: usize,
    made: HashSet<StateId>,
}

impl Shared {
    /// Lets go of every state but the starts and `live`.
    pub fn sweep(&mut self, live: &[StateId]) -> Result<()> {
        self.made.clear();
        self.scorer.retain(&[&self.starts, live].concat())
    }
}

/// It is both the model and its scorer: all clones share one set of states.
#[derive(Clone)]
pub struct Decoder {
    network: Arc<Network>,
    options: ScorerOptions,
    shared: Arc<Mutex<Shared>>,
}

impl Decoder {
    pub fn new(network: Arc<Network>, options: ScorerOptions) -> Result<Self> {
        let shared = Shared {
            scorer: Arc::clone(&network).scorer(&options)?,
            starts: Vec::new(),
            allowance: 0,
            made: HashSet::default(),
        };
        Ok(Self { network, options, shared: Arc::new(Mutex::new(shared)) })
    }

    pub fn lock(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts again with empty pools, which is the only way to give their memory back.
    pub fn renew(&self) -> Result<()> {
        let mut shared = self.lock();
        shared.starts.clear();
        shared.scorer = Arc::clone(&self.network).scorer(&self.options)?;
        Ok(())
    }
}

impl Model for Decoder {
    fn info(&self) -> &Info {
        self.network.info()
    }

    fn scorer(self: Arc<Self>, _options: &ScorerOptions) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(Self::clone(&self)))
    }
}

impl Scorer for Decoder {
    fn start(&mut self, context: &Context<'_>) -> Result<StateId> {
        let start = context.source.first().and_then(|&window| self.lock().starts.get(window as usize).copied());
        start.ok_or_else(|| Error::invalid("the source is no encoded window"))
    }

    fn score(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32]) -> Result<()> {
        self.lock().scorer.score(from, tokens, out)
    }

    fn advance(&mut self, from: &[StateId], tokens: &[Token], next: &mut [StateId]) -> Result<()> {
        let mut shared = self.lock();
        shared.scorer.advance(from, tokens, next)?;
        if shared.allowance > 0 {
            shared.made.extend(next.iter());
        }
        Ok(())
    }

    fn finish(&mut self, from: &[StateId], out: &mut [f32]) -> Result<()> {
        self.lock().scorer.finish(from, out)
    }

    fn add_rows(&mut self, from: &[StateId], weight: f32, rows: &mut Rows) -> Result<()> {
        self.lock().scorer.add_rows(from, weight, rows)
    }

    fn prepare(&mut self, from: &[StateId]) -> Result<()> {
        self.lock().scorer.prepare(from)
    }

    fn best(&mut self, from: &[StateId], weight: f32, rows: &mut Rows, k: usize, out: &mut [Candidate]) -> Result<()> {
        self.lock().scorer.best(from, weight, rows, k, out)
    }

    fn retain(&mut self, live: &[StateId]) -> Result<()> {
        let mut shared = self.lock();
        if shared.made.len() >= shared.allowance { shared.sweep(live) } else { Ok(()) }
    }
}
