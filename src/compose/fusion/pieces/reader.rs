//! Feeds batches of words to the language model. A batch is one scoring call, so one run of a network.

use std::sync::Arc;

use foldhash::HashMap;

use super::PieceBridge;
use crate::base::Result;
use crate::lm::{Context, Scorer, ScorerOptions, StateId};
use crate::text::Token;

/// The most words whose pieces are remembered.
const CACHE_LIMIT: usize = 1 << 15;
/// The most pieces that carry over when a history outgrows the model's length and starts again.
const CARRIED: usize = 128;

/// The pieces of each way to write a text.
type Forms = Vec<Arc<[Token]>>;

/// The words that the model has read.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct History {
    pub state: StateId,
    /// Whether the next word opens the sentence.
    opening: bool,
    /// The pieces since the model last started; kept only if its length is limited.
    window: Option<Arc<[Token]>>,
}

/// What reading some text cost, and where it led.
#[derive(Clone)]
pub(super) struct Reading {
    pub score: f32,
    pub history: History,
}

/// One way to write one job's text.
struct Path {
    job: usize,
    pieces: Arc<[Token]>,
    reading: Reading,
}

pub(super) struct Reader {
    bridge: Arc<PieceBridge>,
    scorer: Box<dyn Scorer>,
    /// The forms of words within a sentence, and at its opening.
    forms: [HashMap<Box<[u8]>, Forms>; 2],
}

fn log_add(a: f32, b: f32) -> f32 {
    let (high, low) = (a.max(b), a.min(b));
    if low == f32::NEG_INFINITY { high } else { high + (low - high).exp().ln_1p() }
}

impl Reader {
    pub fn new(bridge: Arc<PieceBridge>, options: &ScorerOptions) -> Result<Self> {
        Ok(Self { scorer: Arc::clone(&bridge.lm).scorer(options)?, bridge, forms: Default::default() })
    }

    pub fn start(&mut self, sentence_start: bool) -> Result<History> {
        Ok(History {
            state: self.scorer.start(&Context { sentence_start, ..Context::default() })?,
            opening: sentence_start,
            window: self.bridge.lm.info().max_length.map(|_| Arc::default()),
        })
    }

    /// Reads each job's text after its history. Where a text has two forms, their probabilities
    /// add up, and the likelier goes into the history.
    pub fn read(&mut self, jobs: &[(&History, &[u8])]) -> Result<Vec<Reading>> {
        let mut paths = Vec::new();
        for (job, &(history, text)) in jobs.iter().enumerate() {
            for pieces in self.forms(text, history.opening)? {
                let history = History { opening: history.opening && pieces.is_empty(), ..history.clone() };
                paths.push(Path { job, pieces, reading: Reading { score: 0.0, history } });
            }
        }
        // Advancing is lazy, so all paths are laid out, a piece at a time, before any is scored.
        let (mut owners, mut from, mut tokens, mut next) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for depth in 0..paths.iter().map(|path| path.pieces.len()).max().unwrap_or(0) {
            let first = owners.len();
            for (index, path) in paths.iter().enumerate().filter(|(_, path)| depth < path.pieces.len()) {
                owners.push(index);
                from.push(path.reading.history.state);
                tokens.push(path.pieces[depth]);
            }
            next.resize(owners.len() - first, StateId::default());
            self.scorer.advance(&from[first..], &tokens[first..], &mut next)?;
            for ((&index, &token), &state) in owners[first..].iter().zip(&tokens[first..]).zip(&next) {
                self.extend(&mut paths[index].reading.history, token, state)?;
            }
        }
        let mut scores = vec![0.0; from.len()];
        self.scorer.score(&from, &tokens, &mut scores)?;
        owners.iter().zip(scores).for_each(|(&index, score)| paths[index].reading.score += score);

        let merge = |forms: &[Path]| {
            let likeliest = forms.iter().fold(&forms[0], |a, b| if b.reading.score > a.reading.score { b } else { a });
            let score = forms.iter().map(|path| path.reading.score).fold(f32::NEG_INFINITY, log_add);
            Reading { score, history: likeliest.reading.history.clone() }
        };
        Ok(paths.chunk_by(|a, b| a.job == b.job).map(merge).collect())
    }

    /// The score of ending the sentence in each of the model's `states`.
    pub fn endings(&mut self, states: &[StateId]) -> Result<Vec<f32>> {
        let endings = &self.bridge.respelling.endings;
        let from: Vec<StateId> = states.iter().flat_map(|&state| endings.iter().map(move |_| state)).collect();
        let mut scores = vec![0.0; from.len()];
        self.scorer.score(&from, &endings.repeat(states.len()), &mut scores)?;
        Ok(scores.chunks(endings.len()).map(|ways| ways.iter().copied().fold(f32::NEG_INFINITY, log_add)).collect())
    }

    pub fn retain(&mut self, states: &[StateId]) -> Result<()> {
        self.scorer.retain(states)
    }

    fn forms(&mut self, text: &[u8], opening: bool) -> Result<Forms> {
        let cache = &mut self.forms[usize::from(opening)];
        if let Some(forms) = cache.get(text) {
            return Ok(forms.clone());
        }
        if cache.len() >= CACHE_LIMIT {
            cache.clear();
        }
        let forms = self.bridge.respelling.forms(&String::from_utf8_lossy(text), opening)?;
        Ok(cache.entry(text.into()).or_insert(forms.into_iter().map(Arc::from).collect()).clone())
    }

    /// Moves `history` on to `state`, which follows `token`; or, with the model full, to a fresh
    /// start on its last pieces.
    fn extend(&mut self, history: &mut History, token: Token, state: StateId) -> Result<()> {
        history.state = state;
        if let (Some(window), Some(most)) = (&mut history.window, self.bridge.lm.info().max_length) {
            *window = window.iter().copied().chain([token]).collect();
            if window.len() >= most {
                *window = window[window.len() - CARRIED.min(most / 2)..].into();
                history.state = self.scorer.start(&Context { prompt: window, ..Context::default() })?;
            }
        }
        Ok(())
    }
}
