//! Sums of probability times a factor over the whole vocabulary, for [`Scorer::expect`].
//!
//! A back-off model needs no sweep. With h' the context that h backs off to, and r the factors,
//! Z(h) = backoff(h) Z(h') + the sum over h's listed successors of r(w) (p(w|h) - backoff(h) p(w|h')).
//! That last difference is the word's excess. It does not depend on r, so long lists of them are kept.

use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use foldhash::HashMap;

use super::backoff::Backoff;
use super::{Entry, Rows, Scorer, StateId, Vector, check_batch, exp};
use crate::base::Result;
use crate::text::Token;

/// A context with this many successors has its excesses kept.
const KEPT_LEN: usize = 16;
/// About the most bytes of excesses that one model keeps.
const EXCESSES_SIZE: usize = 64 << 20;
/// The most sums that one scorer keeps.
const SUMS_LIMIT: usize = 1 << 18;
/// The rows that a sweep holds at once.
const SWEPT_ROWS: usize = 16;

/// [`Scorer::expect`] for any scorer, from whole rows.
pub fn sweep<S: Scorer + ?Sized>(scorer: &mut S, from: &[StateId], factors: &Vector, out: &mut [f64]) -> Result<()> {
    check_batch(from.len(), &[out.len()], &[], 0)?;
    let mut rows = Rows::default();
    for (from, out) in from.chunks(SWEPT_ROWS).zip(out.chunks_mut(SWEPT_ROWS)) {
        rows.reset(from.len(), factors.values().len());
        scorer.add_rows(from, 1.0, &mut rows)?;
        for (row, out) in out.iter_mut().enumerate() {
            let terms = rows.to_vec(row).into_iter().zip(factors.values());
            *out = terms.map(|(score, &factor)| f64::from(score.exp() * factor)).sum();
        }
    }
    Ok(())
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The sum of each entry's value times its token's factor.
fn dot(entries: &[Entry], factors: &[f32]) -> f64 {
    let term = |entry: &Entry| f64::from(entry.score * factors.get(entry.token as usize).unwrap_or(&0.0));
    // Independent sums let the loads of the factors overlap.
    let (chunks, rest) = entries.as_chunks::<4>();
    let sums = chunks.iter().fold([0.0; 4], |sums, chunk| std::array::from_fn(|lane| sums[lane] + term(&chunk[lane])));
    sums.into_iter().chain(rest.iter().map(term)).sum()
}

/// One context's excesses, and their sum under the factors that were used last.
struct Kept {
    entries: Box<[Entry]>,
    latest: Mutex<(u64, f64)>,
}

/// The excesses of a model's busy contexts, shared by all its scorers. They change no result, only its cost.
pub(crate) struct Excesses<S> {
    /// The lists, and their size in bytes.
    lists: Mutex<(HashMap<S, Arc<Kept>>, usize)>,
    /// Each token's score with no context, which most excesses are taken against.
    unigrams: OnceLock<Vec<f32>>,
}

impl<S> Default for Excesses<S> {
    fn default() -> Self {
        Self { lists: Mutex::default(), unigrams: OnceLock::new() }
    }
}

impl<S: Eq + Hash> Excesses<S> {
    fn get(&self, context: &S) -> Option<Arc<Kept>> {
        lock(&self.lists).0.get(context).cloned()
    }

    fn keep(&self, context: S, kept: Kept) {
        let (lists, size) = &mut *lock(&self.lists);
        if *size > EXCESSES_SIZE {
            (*lists, *size) = Default::default();
        }
        *size += size_of::<(S, Kept)>() + size_of_val(&*kept.entries);
        lists.insert(context, Arc::new(kept));
    }
}

/// One scorer's sums under the factors that it was given last.
pub(crate) struct Expectations<S> {
    factors: Option<u64>,
    sums: HashMap<S, f64>,
    entries: Vec<Entry>,
    tokens: Vec<Token>,
    backed_off: Vec<f32>,
}

impl<S> Default for Expectations<S> {
    fn default() -> Self {
        Self {
            factors: None,
            sums: HashMap::default(),
            entries: Vec::new(),
            tokens: Vec::new(),
            backed_off: Vec::new(),
        }
    }
}

impl<S: Copy + Eq + Hash> Expectations<S> {
    /// The sum after `context` of each token's probability times its entry in the dense `factors`.
    pub fn of<B: Backoff<State = S>>(&mut self, model: &B, shared: &Excesses<S>, context: S, factors: &Vector) -> f64 {
        if self.factors.replace(factors.id()) != Some(factors.id()) || self.sums.len() > SUMS_LIMIT {
            self.sums.clear();
        }
        self.sum(model, shared, context, factors, model.order())
    }

    /// `depth` stops a cycle in a damaged file.
    fn sum<B: Backoff<State = S>>(
        &mut self,
        model: &B,
        shared: &Excesses<S>,
        context: S,
        factors: &Vector,
        depth: usize,
    ) -> f64 {
        if let Some(&sum) = self.sums.get(&context) {
            return sum;
        }
        let shorter = model.back_off(&context).filter(|_| depth > 0);
        let own = match shared.get(&context) {
            Some(kept) => match &mut *lock(&kept.latest) {
                (id, sum) if *id == factors.id() => *sum,
                latest => {
                    *latest = (factors.id(), dot(&kept.entries, factors.values()));
                    latest.1
                }
            },
            None => {
                self.list(model, shared, &context, shorter);
                let sum = dot(&self.entries, factors.values());
                if self.entries.len() >= KEPT_LEN {
                    let (entries, latest) = (self.entries[..].into(), Mutex::new((factors.id(), sum)));
                    shared.keep(context, Kept { entries, latest });
                }
                sum
            }
        };
        let inherited = shorter
            .map(|(backoff, shorter)| f64::from(backoff.exp()) * self.sum(model, shared, shorter, factors, depth - 1));
        let sum = own + inherited.unwrap_or(0.0);
        self.sums.insert(context, sum);
        sum
    }

    /// Sets `self.entries` to the excesses of `context`, which backs off as `shorter` says.
    fn list<B: Backoff<State = S>>(&mut self, model: &B, shared: &Excesses<S>, context: &S, shorter: Option<(f32, S)>) {
        self.entries.clear();
        model.successors(context, |token, score| self.entries.push(Entry { token, score }));
        self.backed_off.clear();
        let tokens = self.entries.iter().map(|entry| entry.token);
        match shorter {
            None => self.backed_off.resize(tokens.len(), f32::NEG_INFINITY),
            Some((_, empty)) if empty == model.start(false) => {
                let unigrams = shared.unigrams.get_or_init(|| {
                    let mut scores = Vec::new();
                    model.successors(&empty, |_, _| scores.push(model.step(&empty, scores.len() as Token).0));
                    scores
                });
                self.backed_off.extend(tokens.map(|token| unigrams.get(token as usize).unwrap_or(&0.0)));
            }
            Some((_, shorter)) => {
                self.tokens.clear();
                self.tokens.extend(tokens);
                self.backed_off.resize(self.tokens.len(), 0.0);
                model.scores_after(&shorter, &self.tokens, &mut self.backed_off);
            }
        }
        let backoff = shorter.map_or(0.0, |(backoff, _)| backoff);
        for (entry, score) in self.entries.iter_mut().zip(&self.backed_off) {
            entry.score = exp(entry.score) - exp(backoff + score);
        }
    }
}
