//! Log-linear combination: a weighted sum of the scores of models that have the same tokens.

use std::sync::Arc;

use super::deferred::Deferred;
use crate::base::{Device, Error, Result};
use crate::lm::{Candidate, Context, Info, Model, Rows, Scorer, ScorerOptions, StateId, StateTable, check_batch};
use crate::text::Token;

/// The model whose score is the weighted sum of those of `parts`, which must share their tokens.
///
/// Put the costliest part first: it picks a row's winners, on its own device, while the others
/// only hand it their rows. A part of weight zero is never run. A token that any other part
/// forbids is forbidden, so weights cannot be negative.
pub fn log_linear(parts: &[(Arc<dyn Model>, f32)]) -> Result<Arc<dyn Model>> {
    let Some((first, _)) = parts.first() else {
        return Err(Error::invalid("a log-linear combination needs at least one model"));
    };
    for (number, (model, weight)) in (1..).zip(parts) {
        if !(*weight >= 0.0 && weight.is_finite()) {
            return Err(Error::invalid(format!("model {number} has the weight {weight}; it must be 0 or more")));
        }
        let (ours, theirs) = (first.info(), model.info());
        if ours.vocabulary() != theirs.vocabulary() || ours.end != theirs.end {
            return Err(Error::invalid(format!(
                "model {number} cannot be combined with model 1: its {} tokens are not the same as that one's {}",
                theirs.vocabulary().len(),
                ours.vocabulary().len()
            )));
        }
    }
    let weighted = parts.iter().filter(|(_, weight)| *weight > 0.0).cloned();
    Ok(match weighted.rev().reduce(|rest, part| (LogLinear::of(first.info(), vec![part, rest]), 1.0)) {
        Some((model, 1.0)) => model,
        only => LogLinear::of(first.info(), only.into_iter().collect()),
    })
}

/// At most two parts, so that a state is two ids. Longer sums nest in the second.
struct LogLinear {
    info: Info,
    parts: Vec<(Arc<dyn Model>, f32)>,
}

impl LogLinear {
    fn of(tokens: &Info, parts: Vec<(Arc<dyn Model>, f32)>) -> Arc<dyn Model> {
        let infos = || parts.iter().map(|(model, _)| model.info());
        let info = Info {
            normalised: false,
            context_length: infos().try_fold(0, |longest, info| Some(longest.max(info.context_length?))),
            max_length: infos().filter_map(|info| info.max_length).min(),
            ..tokens.clone()
        };
        Arc::new(Self { info, parts })
    }
}

impl Model for LogLinear {
    fn info(&self) -> &Info {
        &self.info
    }

    fn scorer(self: Arc<Self>, options: &ScorerOptions) -> Result<Box<dyn Scorer>> {
        let (width, mut parts) = (self.info.vocabulary().len(), Vec::new());
        for (model, weight) in &self.parts {
            let mut scorer = Arc::clone(model).scorer(options)?;
            if self.info.device != Device::Cpu && model.info().device == Device::Cpu {
                scorer = Box::new(Deferred::new(scorer, width));
            }
            parts.push(Part { scorer, weight: *weight, from: Vec::new(), next: Vec::new() });
        }
        Ok(Box::new(Sum { parts, states: StateTable::default(), scores: Vec::new(), width }))
    }
}

struct Part {
    scorer: Box<dyn Scorer>,
    weight: f32,
    /// This part's own ids for the batch in hand, and for the states that follow it.
    from: Vec<StateId>,
    next: Vec<StateId>,
}

struct Sum {
    parts: Vec<Part>,
    states: StateTable<[StateId; 2]>,
    scores: Vec<f32>,
    width: usize,
}

impl Sum {
    /// Gives each part its own ids for `from`.
    fn split(&mut self, from: &[StateId]) -> Result<()> {
        if self.parts.is_empty() {
            return from.iter().try_for_each(|&state| self.states.get(state).map(drop));
        }
        for (index, part) in self.parts.iter_mut().enumerate() {
            part.from.clear();
            for &state in from {
                part.from.push(self.states.get(state)?[index]);
            }
            part.next.resize(from.len(), StateId::default());
        }
        Ok(())
    }

    /// Names the states that the parts have advanced to.
    fn join(&mut self, next: &mut [StateId]) {
        for (row, next) in next.iter_mut().enumerate() {
            let own = |index: usize| self.parts.get(index).map_or(StateId::default(), |part| part.next[row]);
            *next = self.states.id([own(0), own(1)]);
        }
    }

    /// Sets `out` to the weighted sum of what `score` gives for each part.
    fn total(&mut self, out: &mut [f32], score: impl Fn(&mut Part, &mut [f32]) -> Result<()>) -> Result<()> {
        out.fill(0.0);
        self.scores.resize(out.len(), 0.0);
        for part in &mut self.parts {
            score(part, &mut self.scores)?;
            out.iter_mut().zip(&self.scores).for_each(|(sum, score)| *sum += part.weight * score);
        }
        Ok(())
    }
}

impl Scorer for Sum {
    fn start(&mut self, context: &Context<'_>) -> Result<StateId> {
        let mut state = [StateId::default(); 2];
        for (own, part) in state.iter_mut().zip(&mut self.parts) {
            *own = part.scorer.start(context)?;
        }
        Ok(self.states.id(state))
    }

    fn score(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32]) -> Result<()> {
        check_batch(from.len(), &[tokens.len(), out.len()], tokens, self.width)?;
        self.split(from)?;
        self.total(out, |part, scores| part.scorer.score(&part.from, tokens, scores))
    }

    fn advance(&mut self, from: &[StateId], tokens: &[Token], next: &mut [StateId]) -> Result<()> {
        check_batch(from.len(), &[tokens.len(), next.len()], tokens, self.width)?;
        self.split(from)?;
        self.parts.iter_mut().try_for_each(|part| part.scorer.advance(&part.from, tokens, &mut part.next))?;
        self.join(next);
        Ok(())
    }

    fn step(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32], next: &mut [StateId]) -> Result<()> {
        check_batch(from.len(), &[tokens.len(), out.len(), next.len()], tokens, self.width)?;
        self.split(from)?;
        self.total(out, |part, scores| part.scorer.step(&part.from, tokens, scores, &mut part.next))?;
        self.join(next);
        Ok(())
    }

    fn finish(&mut self, from: &[StateId], out: &mut [f32]) -> Result<()> {
        check_batch(from.len(), &[out.len()], &[], self.width)?;
        self.split(from)?;
        self.total(out, |part, scores| part.scorer.finish(&part.from, scores))
    }

    fn add_rows(&mut self, from: &[StateId], weight: f32, rows: &mut Rows) -> Result<()> {
        rows.check_shape(from.len(), self.width)?;
        self.split(from)?;
        self.parts.iter_mut().try_for_each(|part| part.scorer.add_rows(&part.from, weight * part.weight, rows))
    }

    fn prepare(&mut self, from: &[StateId]) -> Result<()> {
        self.split(from)?;
        self.parts.iter_mut().try_for_each(|part| part.scorer.prepare(&part.from))
    }

    fn best(&mut self, from: &[StateId], weight: f32, rows: &mut Rows, k: usize, out: &mut [Candidate]) -> Result<()> {
        rows.check_shape(from.len(), self.width)?;
        self.split(from)?;
        let Some((first, rest)) = self.parts.split_first_mut() else { return rows.best(k, out) };
        // A device works on the first part while the host gathers the others' rows.
        first.scorer.prepare(&first.from)?;
        rest.iter_mut().try_for_each(|part| part.scorer.add_rows(&part.from, weight * part.weight, rows))?;
        first.scorer.best(&first.from, weight * first.weight, rows, k, out)
    }

    fn retain(&mut self, live: &[StateId]) -> Result<()> {
        self.split(live)?;
        self.parts.iter_mut().try_for_each(|part| part.scorer.retain(&part.from))?;
        self.states.retain(live)
    }
}
