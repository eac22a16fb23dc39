//! The output head: final states, and log-probabilities from them.

use super::attention::check_slots;
use super::kernels::Isa;
use super::kernels::rows::{Mass, add_log_probabilities, mass};
use super::kernels::tile::{PANEL, TILE_ROWS};
use super::memory::{Grid, Stretch};
use super::product::{Product, Rounded};
use super::team::Team;
use super::{Cpu, check_size};
use crate::backend::Linear;
use crate::base::{Error, Result, try_reserve};
use crate::lm::{Candidate, Rows, select_best};
use crate::text::Token;

/// Logits are summed up in blocks of this many, whoever computes them, so that threads change no result.
const BLOCK: usize = 512;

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
    /// `[rows, vocabulary]`, with rows padded to whole cache lines.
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
        let stride = vocabulary.next_multiple_of(PANEL);
        let kept = Grid::new(logits.reuse(if keep { rows * stride } else { 0 })?, stride);
        masses.resize(vocabulary.div_ceil(BLOCK) * rows, Mass::default());
        let cost = rows.max(16) * BLOCK * self.pool.columns / 64;
        self.team.for_rows(masses.chunks_mut(rows), cost, |block, masses, scratch| {
            let outputs = block * BLOCK..vocabulary.min((block + 1) * BLOCK);
            let mut out = if keep {
                // SAFETY: each block has its own columns.
                unsafe { kept.rectangle(0..rows, outputs.clone()) }
            } else {
                let padded = scratch.floats.reuse(rows * (BLOCK + PANEL))?.chunks_mut(BLOCK + PANEL);
                padded.map(|row| &mut row[..outputs.len()]).collect()
            };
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

    /// Calls `take` with the number, logits and normaliser of each of `slots`, its `width` places in `out`,
    /// and working memory.
    fn for_logits<T: Send>(
        &mut self,
        slots: &[u32],
        out: &mut [T],
        width: usize,
        take: impl Fn(usize, &[f32], f32, &mut [T], &mut Stretch<f32>) -> Result<()> + Sync,
    ) -> Result<()> {
        self.check(slots)?;
        check_size("places for results", out.len(), slots.len() * width)?;
        let vocabulary = self.linear.weight.rows;
        let step = (MOST_LOGITS / vocabulary / 16 * 16).clamp(16, TILE_ROWS);
        for (first, (slots, out)) in
            (0..).step_by(step).zip(slots.chunks(step).zip(out.chunks_mut(step * width.max(1))))
        {
            self.sweep(slots, true)?;
            let (logits, normalisers) = (&*self.work.logits, &self.pool.normalisers);
            self.team.for_rows(out.chunks_mut(width), vocabulary, |row, out, scratch| {
                let logits = &logits[row * vocabulary.next_multiple_of(PANEL)..][..vocabulary];
                let normaliser = normalisers[slots[row] as usize].expect("the slot has been swept");
                take(first + row, logits, normaliser, out, &mut scratch.floats)
            })?;
        }
        Ok(())
    }

    /// See [`crate::backend::Queue::add_rows`].
    pub fn add_rows(&mut self, slots: &[u32], weight: f32, out: &mut [f32]) -> Result<()> {
        let isa = self.isa;
        self.for_logits(slots, out, self.linear.weight.rows, |_, logits, normaliser, out, _| {
            add_log_probabilities(isa, logits, normaliser, weight, out);
            Ok(())
        })
    }

    /// See [`crate::backend::Queue::best`].
    pub fn best(&mut self, slots: &[u32], weight: f32, rows: &Rows, out: &mut [Candidate]) -> Result<()> {
        let isa = self.isa;
        rows.check_shape(slots.len(), self.linear.weight.rows)?;
        self.for_logits(slots, out, out.len() / slots.len().max(1), |row, logits, normaliser, winners, scratch| {
            let scores = scratch.reuse(logits.len())?;
            scores.fill(0.0);
            add_log_probabilities(isa, logits, normaliser, weight, scores);
            rows.add_to(row, scores);
            select_best(scores, winners)
        })
    }
}
