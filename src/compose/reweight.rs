//! Reweighting: each token's probability times a factor of its own, and every row renormalised exactly.

use std::sync::Arc;

use crate::base::{Error, Result};
use crate::lm::{Context, Info, Model, Rows, Scorer, ScorerOptions, StateId, Vector, check_batch, exp};
use crate::text::Token;

/// The largest logarithm of a factor, either way. Within it, products stay in the range of f32.
pub const LOG_FACTOR_LIMIT: f32 = 40.0;

/// The model p(w|h) r(w) / Z(h), where Z(h) makes the row sum to one.
pub struct Reweighted {
    info: Info,
    lm: Arc<dyn Model>,
    factors: Arc<Vector>,
    log_factors: Arc<Vector>,
}

impl Reweighted {
    /// Reweights `lm` by the natural logarithms of one factor for each of its tokens.
    pub fn new(lm: Arc<dyn Model>, log_factors: Vec<f32>) -> Result<Self> {
        let (given, width) = (log_factors.len(), lm.info().vocabulary().len());
        if given != width {
            return Err(Error::invalid(format!("there are {given} factors for {width} tokens")));
        }
        if let Some(log) = log_factors.iter().find(|log| !(-LOG_FACTOR_LIMIT..=LOG_FACTOR_LIMIT).contains(*log)) {
            return Err(Error::invalid(format!(
                "a factor's logarithm is {log}; keep it within {LOG_FACTOR_LIMIT} of 0"
            )));
        }
        Ok(Self {
            info: Info { normalised: true, ..lm.info().clone() },
            lm,
            factors: Vector::dense(log_factors.iter().map(|&log| exp(log)).collect()),
            log_factors: Vector::dense(log_factors),
        })
    }
}

impl Model for Reweighted {
    fn info(&self) -> &Info {
        &self.info
    }

    fn scorer(self: Arc<Self>, options: &ScorerOptions) -> Result<Box<dyn Scorer>> {
        let lm = Arc::clone(&self.lm).scorer(options)?;
        Ok(Box::new(Renormaliser { model: self, lm, log_sums: Vec::new(), missing: Vec::new(), sums: Vec::new() }))
    }

    fn unigrams(&self) -> Option<Vec<f32>> {
        let mut scores = self.lm.unigrams()?;
        scores.iter_mut().zip(self.log_factors.values()).for_each(|(score, log)| *score += log);
        let log_sum = log_of(scores.iter().map(|score| f64::from(score.exp())).sum());
        scores.iter_mut().for_each(|score| *score -= log_sum);
        Some(scores)
    }
}

/// A row that allows nothing stays as it is.
fn log_of(sum: f64) -> f32 {
    if sum > 0.0 { sum.ln() as f32 } else { 0.0 }
}

/// Its states are the inner model's own.
struct Renormaliser {
    model: Arc<Reweighted>,
    lm: Box<dyn Scorer>,
    /// ln Z by state id, since the last `retain`.
    log_sums: Vec<Option<f32>>,
    missing: Vec<StateId>,
    sums: Vec<f64>,
}

impl Renormaliser {
    /// Gives `take` the place and ln Z of each of `from`.
    fn each_log_sum(&mut self, from: &[StateId], mut take: impl FnMut(usize, f32)) -> Result<()> {
        self.missing.clear();
        self.missing.extend(from.iter().filter(|id| self.log_sums.get(id.0 as usize).is_none_or(Option::is_none)));
        if !self.missing.is_empty() {
            self.missing.sort_unstable();
            self.missing.dedup();
            self.sums.resize(self.missing.len(), 0.0);
            self.lm.expect(&self.missing, &self.model.factors, &mut self.sums)?;
            for (id, &sum) in self.missing.iter().map(|id| id.0 as usize).zip(&self.sums) {
                self.log_sums.resize(self.log_sums.len().max(id + 1), None);
                self.log_sums[id] = Some(log_of(sum));
            }
        }
        from.iter().enumerate().for_each(|(place, id)| take(place, self.log_sums[id.0 as usize].unwrap_or(0.0)));
        Ok(())
    }

    /// Turns the inner model's scores of `tokens` into ours.
    fn reweight(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32]) -> Result<()> {
        out.iter_mut().zip(tokens).for_each(|(out, &token)| *out += self.model.log_factors.values()[token as usize]);
        self.each_log_sum(from, |place, log_sum| out[place] -= log_sum)
    }

    fn check(&self, from: &[StateId], tokens: &[Token], out: &[f32]) -> Result<()> {
        check_batch(from.len(), &[tokens.len(), out.len()], tokens, self.model.factors.values().len())
    }
}

impl Scorer for Renormaliser {
    fn start(&mut self, context: &Context<'_>) -> Result<StateId> {
        self.lm.start(context)
    }

    fn score(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32]) -> Result<()> {
        self.check(from, tokens, out)?;
        self.lm.score(from, tokens, out)?;
        self.reweight(from, tokens, out)
    }

    fn advance(&mut self, from: &[StateId], tokens: &[Token], next: &mut [StateId]) -> Result<()> {
        self.lm.advance(from, tokens, next)
    }

    fn step(&mut self, from: &[StateId], tokens: &[Token], out: &mut [f32], next: &mut [StateId]) -> Result<()> {
        self.check(from, tokens, out)?;
        self.lm.step(from, tokens, out, next)?;
        self.reweight(from, tokens, out)
    }

    fn finish(&mut self, from: &[StateId], out: &mut [f32]) -> Result<()> {
        self.score(from, &vec![self.model.info.end; from.len()], out)
    }

    fn add_rows(&mut self, from: &[StateId], weight: f32, rows: &mut Rows) -> Result<()> {
        self.lm.add_rows(from, weight, rows)?;
        (0..from.len()).for_each(|row| rows.add_vector(row, weight, &self.model.log_factors));
        self.each_log_sum(from, |row, log_sum| rows.add_constant(row, -weight * log_sum))
    }

    fn prepare(&mut self, from: &[StateId]) -> Result<()> {
        self.lm.prepare(from)
    }

    fn retain(&mut self, live: &[StateId]) -> Result<()> {
        self.log_sums.clear();
        self.lm.retain(live)
    }
}
