//! The output head: final states, and log-probabilities from them.

use std::cmp::Ordering;

use super::attention::check_slots;
use super::kernels::Isa;
use super::kernels::rows::{Mass, add_log_probabilities, ceiling, mass};
use super::kernels::tile::{PANEL, TILE_ROWS};
use super::memory::Stretch;
use super::product::{Product, Rounded};
use super::team::Team;
use super::{Cpu, check_size};
use crate::backend::Linear;
use crate::base::{Error, Result, try_reserve};
use crate::lm::{Candidate, Rows, Term};
use crate::text::Token;

/// Logits are summed up in blocks of this many, whoever computes them, so that threads change no result.
const BLOCK: usize = 512;

/// A block's rows are a cache line further apart than need be, so that they fall in different cache sets.
const STRIDE: usize = BLOCK + PANEL;

/// The most logits that are kept at a time, unless sixteen rows have more.
const MOST_LOGITS: usize = 8 << 20;

/// Final states, with the logarithm of the softmax's denominator for those where it is known.
#[derive(Default)]
pub struct StatePool {
    pub columns: usize,
    states: Stretch<f32>,
    normalisers: Vec<Option<f32>>,
}

impl StatePool {
    pub fn new(columns: usize) -> Self {
        Self { columns, ..Self::default() }
    }

    pub fn reserve(&mut self, slots: usize) -> Result<()> {
        if let Some(more) = slots.checked_sub(self.normalisers.len()) {
            self.states.resize(slots.saturating_mul(self.columns))?;
            try_reserve(&mut self.normalisers, more)?;
            self.normalisers.resize(slots, None);
        }
        Ok(())
    }

    pub fn keep(&mut self, states: &[f32], slots: &[u32]) -> Result<()> {
        check_slots(slots, self.normalisers.len())?;
        for (state, &slot) in states.chunks_exact(self.columns).zip(slots) {
            self.states[slot as usize * self.columns..][..self.columns].copy_from_slice(state);
            self.normalisers[slot as usize] = None;
        }
        Ok(())
    }

    fn gather<'a>(&self, slots: &[u32], out: &'a mut Stretch<f32>) -> Result<&'a [f32]> {
        let out = out.reuse(slots.len() * self.columns)?;
        for (out, &slot) in out.chunks_exact_mut(self.columns).zip(slots) {
            out.copy_from_slice(&self.states[slot as usize * self.columns..][..self.columns]);
        }
        Ok(out)
    }
}

/// The head's working memory.
#[derive(Default)]
pub struct Workspace {
    states: Stretch<f32>,
    rounded: Rounded,
    /// `[blocks, rows, STRIDE]`.
    logits: Stretch<f32>,
    /// `[blocks, rows]`.
    masses: Vec<Mass>,
}

/// One call on an output head.
pub struct Head<'a> {
    pub isa: Isa,
    pub team: &'a mut Team,
    pub linear: &'a Linear<Cpu>,
    pub pool: &'a mut StatePool,
    pub work: &'a mut Workspace,
}

impl Head<'_> {
    fn check(&self, slots: &[u32]) -> Result<()> {
        check_size("columns in a state", self.pool.columns, self.linear.weight.columns)?;
        check_slots(slots, self.pool.normalisers.len())
    }

    /// Finds the normalisers of `slots`. With `keep`, their logits stay in the workspace.
    fn sweep(&mut self, slots: &[u32], keep: bool) -> Result<()> {
        let (isa, rows, vocabulary) = (self.isa, slots.len(), self.linear.weight.rows);
        let Workspace { states, rounded, logits, masses } = self.work;
        let product = Product::new(isa, self.team, self.linear, self.pool.gather(slots, states)?, rounded)?;
        let kept = logits.reuse(if keep { vocabulary.div_ceil(BLOCK) * rows * STRIDE } else { 0 })?;
        let mut kept = kept.chunks_mut(rows * STRIDE);
        masses.resize(vocabulary.div_ceil(BLOCK) * rows, Mass::default());
        let cost = rows.max(16) * BLOCK * self.pool.columns / 64;
        let blocks = masses.chunks_mut(rows).map(|masses| (masses, kept.next()));
        self.team.for_rows(blocks, cost, |block, (masses, kept), scratch| {
            let outputs = block * BLOCK..vocabulary.min((block + 1) * BLOCK);
            let space = match kept {
                Some(kept) => &mut **kept,
                None => scratch.floats.reuse(rows * STRIDE)?,
            };
            let mut out: Vec<_> = space.chunks_mut(STRIDE).map(|row| &mut row[..outputs.len()]).collect();
            product.compute(0, outputs, &mut out, &mut scratch.tile);
            masses.iter_mut().zip(out).for_each(|(summary, logits)| *summary = mass(isa, logits));
            Ok(())
        })?;
        for (row, &slot) in slots.iter().enumerate() {
            let blocks = masses[row..].iter().step_by(rows);
            let peak = blocks.clone().fold(f32::MIN, |peak, block| peak.max(block.peak));
            let sum: f32 = blocks.map(|block| block.sum * (block.peak - peak).max(-60.0).exp()).sum();
            if sum.is_nan() {
                return Err(Error::bad_input("the network gave a non-finite logit; its weights may be damaged"));
            }
            self.pool.normalisers[slot as usize] = Some(peak + sum.ln());
        }
        Ok(())
    }

    /// See [`crate::backend::Queue::score`].
    pub fn score(&mut self, slots: &[u32], tokens: &[Token], out: &mut [f32]) -> Result<()> {
        self.check(slots)?;
        check_size("tokens", tokens.len(), slots.len())?;
        check_size("places for scores", out.len(), slots.len())?;
        let vocabulary = self.linear.weight.rows;
        if let Some(token) = tokens.iter().find(|&&token| token as usize >= vocabulary) {
            return Err(Error::invalid(format!("token {token} is outside the vocabulary of {vocabulary}")));
        }
        let mut pairs: Vec<_> = slots.iter().zip(tokens).zip(out).map(|((&s, &t), out)| (s, t as usize, out)).collect();
        pairs.sort_unstable_by_key(|&(slot, token, _)| (slot, token));
        let mut by_slot: Vec<_> = pairs.chunk_by_mut(|a, b| a.0 == b.0).collect();

        let mut fresh: Vec<u32> = by_slot.iter().map(|pairs| pairs[0].0).collect();
        fresh.retain(|&slot| self.pool.normalisers[slot as usize].is_none());
        fresh.chunks(2 * TILE_ROWS).try_for_each(|slots| self.sweep(slots, false))?;

        for by_slot in by_slot.chunks_mut(2 * TILE_ROWS) {
            let slots: Vec<u32> = by_slot.iter().map(|pairs| pairs[0].0).collect();
            let states = self.pool.gather(&slots, &mut self.work.states)?;
            let product = Product::new(self.isa, self.team, self.linear, states, &mut self.work.rounded)?;
            let (normalisers, cost) = (&self.pool.normalisers, 4 * self.pool.columns * tokens.len() / slots.len());
            self.team.for_rows(by_slot.iter_mut(), cost, |row, pairs, scratch| {
                let normaliser = normalisers[slots[row] as usize].expect("the slot has been swept");
                // The kernel that gave the normaliser gives the logit, a panel at a time.
                for pairs in pairs.chunk_by_mut(|a, b| a.1 / PANEL == b.1 / PANEL) {
                    let (first, mut logits) = (pairs[0].1 / PANEL * PANEL, [0.0; PANEL]);
                    product.compute(row, first..vocabulary.min(first + PANEL), &mut [&mut logits], &mut scratch.tile);
                    pairs.iter_mut().for_each(|(_, token, out)| **out = logits[*token - first] - normaliser);
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Calls `take` with the number and logits of each of `slots`, its `width` places in `out`, and working memory.
    fn for_logits<T: Send>(
        &mut self,
        slots: &[u32],
        out: &mut [T],
        width: usize,
        take: impl Fn(usize, Logits<'_>, &mut [T], &mut Stretch<f32>) -> Result<()> + Sync,
    ) -> Result<()> {
        self.check(slots)?;
        check_size("places for results", out.len(), slots.len() * width)?;
        let vocabulary = self.linear.weight.rows;
        let step = (MOST_LOGITS / vocabulary / 16 * 16).clamp(16, TILE_ROWS);
        for (first, (slots, out)) in
            (0..).step_by(step).zip(slots.chunks(step).zip(out.chunks_mut(step * width.max(1))))
        {
            self.sweep(slots, true)?;
            let (Workspace { logits, masses, .. }, normalisers) = (&*self.work, &self.pool.normalisers);
            self.team.for_rows(out.chunks_mut(width), vocabulary, |row, out, scratch| {
                let normaliser = normalisers[slots[row] as usize].expect("the slot has been swept");
                let logits = Logits { values: logits, masses, row, rows: slots.len(), normaliser };
                take(first + row, logits, out, &mut scratch.floats)
            })?;
        }
        Ok(())
    }

    /// See [`crate::backend::Queue::add_rows`].
    pub fn add_rows(&mut self, slots: &[u32], weight: f32, out: &mut [f32]) -> Result<()> {
        let isa = self.isa;
        self.for_logits(slots, out, self.linear.weight.rows, |_, logits, out, _| {
            out.chunks_mut(BLOCK).enumerate().for_each(|(block, out)| logits.add_to(isa, block, weight, out));
            Ok(())
        })
    }

    /// See [`crate::backend::Queue::best`].
    pub fn best(&mut self, slots: &[u32], weight: f32, rows: &Rows, out: &mut [Candidate]) -> Result<()> {
        let isa = self.isa;
        rows.check_shape(slots.len(), self.linear.weight.rows)?;
        self.for_logits(slots, out, out.len() / slots.len().max(1), |row, logits, winners, scratch| {
            logits.select(isa, weight, (rows, row), scratch.reuse(rows.width())?, winners)
        })
    }
}

/// One row of a sweep.
struct Logits<'a> {
    values: &'a [f32],
    masses: &'a [Mass],
    row: usize,
    rows: usize,
    normaliser: f32,
}

impl Logits<'_> {
    /// Adds `weight` times the log-probabilities of a block to `out`.
    fn add_to(&self, isa: Isa, block: usize, weight: f32, out: &mut [f32]) {
        let logits = &self.values[(block * self.rows + self.row) * STRIDE..][..out.len()];
        add_log_probabilities(isa, logits, self.normaliser, weight, out);
    }

    /// Finds the winners of `weight` times these log-probabilities plus a row of `rows`, with `scores` to work in.
    ///
    /// A block's peak bounds its scores, so the blocks are visited from the most promising down, and most
    /// are never read. Rounding keeps order, so the result is exactly that of reading them all.
    fn select(
        &self,
        isa: Isa,
        weight: f32,
        (rows, row): (&Rows, usize),
        scores: &mut [f32],
        winners: &mut [Candidate],
    ) -> Result<()> {
        let bare = rows.terms(row).is_empty() && rows.entries(row).is_empty() && rows.dense(row).is_none();
        if !bare {
            write_row(isa, rows, row, scores);
        }
        let bound = |(block, scores): (usize, &[f32])| {
            let peak = self.masses[block * self.rows + self.row].peak;
            let others = if bare { rows.constant(row) } else { ceiling(isa, scores) };
            // A negative weight turns the peak into a floor, and a block with a fault must be visited.
            let bound = (peak - self.normaliser) * weight + others;
            (if weight < 0.0 || bound.is_nan() { f32::INFINITY } else { bound }, block)
        };
        let mut blocks: Vec<_> = scores.chunks(BLOCK).enumerate().map(bound).collect();
        blocks.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));

        let (k, mut bar, mut kept) = (winners.len(), f32::MIN, Vec::new());
        if bare && let Some(&(bound, _)) = blocks.get(k - 1).filter(|block| block.0.is_finite()) {
            // Each block of a bare row reaches its bound.
            bar = bound;
        }
        for (bound, block) in blocks {
            if bound < bar {
                break;
            }
            let part = scores.chunks_mut(BLOCK).nth(block).expect("the block was counted");
            if bare {
                part.fill(rows.constant(row));
            }
            self.add_to(isa, block, weight, part);
            let peak = ceiling(isa, part);
            if peak.is_nan() {
                let token = block * BLOCK + part.iter().take_while(|&&score| score < f32::INFINITY).count();
                return Err(Error::bad_input(format!("token {token} has the non-finite score {}", scores[token])));
            }
            if peak >= bar {
                let candidates = ((block * BLOCK) as Token..).zip(&*part).filter(|(_, score)| **score >= bar);
                kept.extend(candidates.map(|(token, score)| Candidate { token, score: score + 0.0 }));
                if kept.len() >= k {
                    bar = kept.select_nth_unstable_by(k - 1, rank).1.score;
                    kept.truncate(k);
                }
            }
        }
        kept.sort_unstable_by(rank);
        kept.resize(k, Candidate::NONE);
        winners.copy_from_slice(&kept);
        Ok(())
    }
}

/// Writes what [`Rows::to_vec`] gives, but for rounding, with this processor's vectors.
fn write_row(isa: Isa, rows: &Rows, row: usize, out: &mut [f32]) {
    /// A stretch takes all its dense parts while it is in the first-level cache.
    const STRETCH: usize = 2048;
    let dense_terms = rows.terms(row).iter().filter(|term| term.vector.tokens().is_none());
    let dense =
        dense_terms.map(|term| (term.vector.values(), term.weight)).chain(rows.dense(row).map(|values| (values, 1.0)));
    for (first, out) in (0..).step_by(STRETCH).zip(out.chunks_mut(STRETCH)) {
        out.fill(rows.constant(row));
        dense
            .clone()
            .for_each(|(values, weight)| add_log_probabilities(isa, &values[first..][..out.len()], 0.0, weight, out));
    }
    for Term { weight, vector } in rows.terms(row) {
        let tokens = vector.tokens().unwrap_or_default();
        tokens.iter().zip(vector.values()).for_each(|(&token, value)| out[token as usize] += weight * value);
    }
    rows.entries(row).iter().for_each(|entry| out[entry.token as usize] += entry.score);
}

/// The best first, and the lower token first among equals.
fn rank(a: &Candidate, b: &Candidate) -> Ordering {
    b.score.total_cmp(&a.score).then(a.token.cmp(&b.token))
}
