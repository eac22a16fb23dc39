//! Bans and penalties, written as the sparse parts of [`Rows`] so that a device can add them itself.

use std::sync::Arc;

use super::Options;
use super::beam::Beam;
use crate::base::Result;
use crate::lm::{Info, Rows, Scorer, StateId, Vector, check_batch};
use crate::text::Token;

const FORBIDDEN: f32 = f32::NEG_INFINITY;

pub(super) struct Constraints<'a> {
    options: &'a Options,
    end: Token,
    always: Option<Arc<Vector>>,
    at_first: Option<Arc<Vector>>,
    /// Banned runs of several tokens, each as its last token and those before it.
    runs: Vec<(Token, &'a [Token])>,
    /// One hypothesis's tokens, newest first.
    history: Vec<Token>,
    repeats: Repeats,
}

/// Tokens that have occurred in a row's history, as a batch to be scored.
#[derive(Default)]
struct Repeats {
    rows: Vec<usize>,
    states: Vec<StateId>,
    tokens: Vec<Token>,
    scores: Vec<f32>,
}

fn ban(mut tokens: Vec<Token>) -> Option<Arc<Vector>> {
    tokens.sort_unstable();
    tokens.dedup();
    let values = vec![FORBIDDEN; tokens.len()];
    (!tokens.is_empty()).then(|| Vector::sparse(tokens, values))
}

impl<'a> Constraints<'a> {
    pub fn new(options: &'a Options, info: &Info) -> Result<Self> {
        for tokens in options.banned.iter().map(Vec::as_slice).chain([&options.banned_first, options.start.as_slice()])
        {
            check_batch(0, &[], tokens, info.vocabulary().len()).map_err(|error| error.at("the search's options"))?;
        }
        let banned = options.banned.iter().filter_map(|run| run.split_last()).map(|(&last, before)| (last, before));
        let (single, runs): (Vec<_>, Vec<_>) = banned.partition(|(_, before)| before.is_empty());
        Ok(Self {
            options,
            end: info.end,
            always: ban(single.iter().map(|&(token, _)| token).collect()),
            at_first: ban(options.banned_first.clone()),
            runs,
            history: Vec::new(),
            repeats: Repeats::default(),
        })
    }

    /// Adds the constraints on every live hypothesis to its row. `states` has one for each row.
    pub fn apply(
        &mut self,
        beams: &[Beam],
        states: &[StateId],
        scorer: &mut dyn Scorer,
        rows: &mut Rows,
    ) -> Result<()> {
        let penalised = self.options.repetition_penalty != 1.0;
        let needs_history = penalised || self.options.no_repeat_ngram > 0 || !self.runs.is_empty();
        let hypotheses = beams.iter().flat_map(|beam| (0..beam.width()).map(move |place| (beam, place)));
        for (row, (beam, place)) in hypotheses.enumerate() {
            for vector in self.always.iter().chain(self.at_first.iter().filter(|_| beam.is_new())) {
                rows.add_vector(row, 1.0, vector);
            }
            if beam.length < self.options.min_length {
                rows.add_entry(row, self.end, FORBIDDEN);
            }
            if needs_history {
                self.history.clear();
                self.history.extend(beam.history(place).chain(self.options.start));
                self.ban_runs(row, rows);
            }
            if penalised {
                self.history.sort_unstable();
                self.history.dedup();
                self.repeats.tokens.extend(&self.history);
                self.repeats.rows.resize(self.repeats.tokens.len(), row);
                self.repeats.states.resize(self.repeats.tokens.len(), states[row]);
            }
        }
        self.repeats.penalise(self.options.repetition_penalty, scorer, rows)
    }

    /// Forbids the tokens that would complete a banned run, or repeat an n-gram.
    fn ban_runs(&self, row: usize, rows: &mut Rows) {
        for &(last, before) in &self.runs {
            if before.iter().rev().eq(self.history.iter().take(before.len())) {
                rows.add_entry(row, last, FORBIDDEN);
            }
        }
        if self.options.no_repeat_ngram > 0 {
            for ngram in self.history.windows(self.options.no_repeat_ngram) {
                if self.history.starts_with(&ngram[1..]) {
                    rows.add_entry(row, ngram[0], FORBIDDEN);
                }
            }
        }
    }
}

impl Repeats {
    /// Adds what the penalty changes in each listed token's score, and empties the list.
    fn penalise(&mut self, penalty: f32, scorer: &mut dyn Scorer, rows: &mut Rows) -> Result<()> {
        if self.tokens.is_empty() {
            return Ok(());
        }
        self.scores.resize(self.tokens.len(), 0.0);
        scorer.score(&self.states, &self.tokens, &mut self.scores)?;
        self.states.clear();
        for ((row, token), &score) in self.rows.drain(..).zip(self.tokens.drain(..)).zip(&self.scores) {
            if score.is_finite() {
                rows.add_entry(row, token, if score < 0.0 { score * penalty } else { score / penalty } - score);
            }
        }
        Ok(())
    }
}
