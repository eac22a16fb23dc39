//! Beam search that writes one token a step, over any [`Scorer`]: a translator, an ensemble, or
//! either with a language model fused in.
//!
//! Sentences share nothing but the scorer's batches, so a result never depends on its neighbours.
//! A finished sentence leaves the batch at once, and waiting ones take the free places.

mod beam;
mod constraints;
mod loops;
mod options;

use std::cmp::Reverse;
use std::sync::Arc;

pub use options::{Options, Stopping};

use crate::base::{Error, ErrorKind, Monitor, Result};
use crate::lm::{Context, Model, Scorer, ScorerOptions, StateId, check_batch};
use crate::text::Token;
use beam::{Beam, Rules};
use constraints::Constraints;

/// Steps between two calls of [`Scorer::retain`], unless sentences join the batch sooner.
const RETAIN_INTERVAL: usize = 16;

/// One sentence to search for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'a> {
    /// The source, with all its markers.
    pub source: &'a [Token],
    /// Target tokens that have gone before. They are no part of the result, or of its length.
    pub prompt: &'a [Token],
    /// Tokens that follow the prompt and open every result, each with a score of zero.
    pub forced: &'a [Token],
    /// This sentence's own limit, in place of [`Options::max_length`].
    pub max_length: Option<usize>,
}

/// One result.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hypothesis {
    /// The tokens, without the end token.
    pub tokens: Vec<Token>,
    /// Each token's score, and then the end token's if there was one.
    pub token_scores: Vec<f32>,
    /// What results are ranked by: `total / token_scores.len() ^ length_penalty`.
    pub score: f32,
    /// The sum of `token_scores`.
    pub total: f64,
    /// Whether the length limit stopped it, rather than the model.
    pub truncated: bool,
    /// Whether the sentence's search ended early, because its best hypothesis fell into a loop.
    pub looped: bool,
}

/// A scorer, and the working memory of the search over it.
pub struct BeamSearch {
    model: Arc<dyn Model>,
    scorer: Box<dyn Scorer>,
    scorer_options: ScorerOptions,
    /// The state of each live hypothesis, sentence after sentence.
    states: Vec<StateId>,
    /// The next step's hypotheses, as the states they extend and the tokens they add.
    parents: Vec<StateId>,
    tokens: Vec<Token>,
}

impl BeamSearch {
    /// A search over a new scorer of `model`.
    pub fn new(model: Arc<dyn Model>, options: &ScorerOptions) -> Result<Self> {
        Ok(Self {
            scorer: Arc::clone(&model).scorer(options)?,
            scorer_options: options.clone(),
            model,
            states: Vec::new(),
            parents: Vec::new(),
            tokens: Vec::new(),
        })
    }

    /// The best results for each request, best first. A list is empty only if the model and the
    /// options together forbid every sentence. A batch that does not fit in memory is halved until it does.
    pub fn search(
        &mut self,
        requests: &[Request<'_>],
        options: &Options,
        monitor: &Monitor,
    ) -> Result<Vec<Vec<Hypothesis>>> {
        options.check()?;
        let mut results = vec![None; requests.len()];
        let mut batch_size = options.batch_size.min(requests.len());
        loop {
            self.states.clear();
            let outcome = self.run(requests, options, batch_size, &mut results, monitor);
            let released = self.scorer.retain(&[]);
            match outcome.and(released) {
                Ok(()) => return Ok(results.into_iter().flatten().collect()),
                Err(error) if error.kind() == ErrorKind::OutOfMemory && batch_size > 1 => {
                    // A scorer's pools never shrink, so only a new one gives back what the failed try took.
                    self.scorer = Arc::clone(&self.model).scorer(&self.scorer_options)?;
                    batch_size /= 2;
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Fills in the `results` that are still missing.
    fn run(
        &mut self,
        requests: &[Request<'_>],
        options: &Options,
        batch_size: usize,
        results: &mut [Option<Vec<Hypothesis>>],
        monitor: &Monitor,
    ) -> Result<()> {
        let info = self.model.info();
        let rules = Rules::new(options, info);
        let mut constraints = Constraints::new(options, info)?;
        // Long sentences go first, so that short ones fill the places beside them to the end.
        let mut order: Vec<usize> = (0..requests.len()).filter(|&index| results[index].is_none()).collect();
        order.sort_by_key(|&index| Reverse(requests[index].source.len()));
        let mut waiting = order.into_iter();
        let mut beams: Vec<Beam> = Vec::new();
        let (mut done, mut steps_unswept) = (requests.len() - waiting.len(), 0);
        while done < requests.len() {
            // Waiting for a quarter of the places gives the encoder a batch of its own.
            let free = batch_size - beams.len();
            let refill = waiting.len() > 0 && free >= batch_size.div_ceil(4).min(waiting.len());
            if steps_unswept >= RETAIN_INTERVAL || (refill && steps_unswept > 0) {
                self.scorer.retain(&self.states)?;
                steps_unswept = 0;
            }
            for index in waiting.by_ref().take(if refill { free } else { 0 }) {
                beams.push(self.begin(index, &requests[index], options)?);
            }
            self.step(&mut beams, &rules, &mut constraints)?;
            steps_unswept += 1;
            let before = beams.len();
            for beam in beams.extract_if(.., |beam| beam.is_done()) {
                results[beam.request] = Some(beam.results(&rules));
            }
            if beams.len() < before {
                done += before - beams.len();
                monitor.progress("translating", done as u64, Some(requests.len() as u64))?;
            }
            monitor.check()?;
        }
        Ok(())
    }

    /// Starts a sentence at the end of the batch.
    fn begin(&mut self, index: usize, request: &Request<'_>, options: &Options) -> Result<Beam> {
        let info = self.model.info();
        let given = [request.prompt, request.forced].concat();
        check_batch(0, &[], &given, info.vocabulary().len())?;
        let room = info.max_length.map_or(usize::MAX, |most| most.saturating_sub(request.prompt.len()));
        let limit = request.max_length.unwrap_or(options.max_length).min(room);
        if request.forced.len() >= limit {
            return Err(Error::invalid(format!(
                "the {} tokens given for the start of the target leave no room within the length limit of {}",
                given.len(),
                limit + request.prompt.len()
            )));
        }
        self.states.push(self.scorer.start(&Context {
            prompt: &given,
            source: request.source,
            ..Context::default()
        })?);
        Ok(Beam::new(index, request, limit))
    }

    /// Extends every sentence by one token.
    fn step(&mut self, beams: &mut [Beam], rules: &Rules, constraints: &mut Constraints<'_>) -> Result<()> {
        let k = rules.winners_per_row;
        let winners = constraints.best(beams, &self.states, &mut *self.scorer, k)?;
        self.parents.clear();
        self.tokens.clear();
        let mut first = 0;
        for beam in beams {
            let rows = first..first + beam.width();
            beam.extend(&winners[rows.start * k..rows.end * k], rules);
            for (row, token) in beam.extensions() {
                self.parents.push(self.states[first + row]);
                self.tokens.push(token);
            }
            first = rows.end;
        }
        self.states.resize(self.parents.len(), StateId::default());
        self.scorer.advance(&self.parents, &self.tokens, &mut self.states)
    }
}
