//! Scores over the whole vocabulary, kept as a sum of parts until someone needs the numbers.
//!
//! An n-gram's row is a constant, plus the unigram scores, plus a few sparse corrections that depend
//! only on the context. Naming those parts, instead of adding them up, makes a row cheap to build,
//! and lets a GPU keep each [`Vector`] and add it to a network's row there.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::base::{Error, Result, try_reserve};
use crate::text::Token;

/// A token and its score.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Candidate {
    /// The token.
    pub token: Token,
    /// Its score.
    pub score: f32,
}

impl Candidate {
    /// Fills a list of winners when too few tokens are allowed.
    pub const NONE: Self = Self { token: Token::MAX, score: f32::NEG_INFINITY };
}

/// Immutable scores for all tokens or for some, to be shared between rows and between calls.
#[derive(Debug)]
pub struct Vector {
    id: u64,
    tokens: Option<Box<[Token]>>,
    values: Box<[f32]>,
}

impl Vector {
    /// One value for each token of the vocabulary.
    pub fn dense(values: Vec<f32>) -> Arc<Self> {
        Self::new(None, values)
    }

    /// Values for distinct `tokens`, in any order; all other tokens have zero.
    pub fn sparse(tokens: Vec<Token>, values: Vec<f32>) -> Arc<Self> {
        assert_eq!(tokens.len(), values.len(), "a sparse vector has one value for each token");
        Self::new(Some(tokens.into()), values)
    }

    fn new(tokens: Option<Box<[Token]>>, values: Vec<f32>) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), tokens, values: values.into() })
    }

    /// A number that no other vector in this process has: the key of a device's copy.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The tokens that the values belong to; `None` if the vector is dense.
    pub fn tokens(&self) -> Option<&[Token]> {
        self.tokens.as_deref()
    }

    /// The values.
    pub fn values(&self) -> &[f32] {
        &self.values
    }
}

/// A multiple of a shared vector, added to one row.
#[derive(Clone, Debug)]
pub struct Term {
    /// The multiple; never zero.
    pub weight: f32,
    /// The vector.
    pub vector: Arc<Vector>,
}

/// A value added to one token of one row. A token may have several.
pub type Entry = Candidate;

#[derive(Debug, Default)]
struct Row {
    constant: f32,
    terms: Vec<Term>,
    entries: Vec<Entry>,
}

/// A batch of rows, each the sum of a constant, [`Term`]s, [`Entry`]s and, if needed, plain numbers.
#[derive(Debug, Default)]
pub struct Rows {
    width: usize,
    len: usize,
    /// Rows past `len` are kept for their capacity.
    rows: Vec<Row>,
    /// `[len, width]`, or empty until [`Self::dense_mut`] is called.
    dense: Vec<f32>,
}

impl Rows {
    /// `len` rows of `width` zeros.
    pub fn new(len: usize, width: usize) -> Self {
        let mut rows = Self::default();
        rows.reset(len, width);
        rows
    }

    /// Starts again with `len` rows of `width` zeros, keeping the memory.
    pub fn reset(&mut self, len: usize, width: usize) {
        for row in &mut self.rows[..self.len] {
            row.constant = 0.0;
            row.terms.clear();
            row.entries.clear();
        }
        self.rows.resize_with(self.rows.len().max(len), Row::default);
        self.dense.clear();
        (self.len, self.width) = (len, width);
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of tokens in a row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Fails unless there are `len` rows of `width`.
    pub fn check_shape(&self, len: usize, width: usize) -> Result<()> {
        if (self.len, self.width) == (len, width) {
            return Ok(());
        }
        Err(Error::invalid(format!("expected {len} rows of {width} scores, but got {} of {}", self.len, self.width)))
    }

    /// Adds `value` to every token of `row`.
    pub fn add_constant(&mut self, row: usize, value: f32) {
        self.rows[..self.len][row].constant += value;
    }

    /// Adds `weight` times `vector`, whose tokens must lie within the width, to `row`.
    pub fn add_vector(&mut self, row: usize, weight: f32, vector: &Arc<Vector>) {
        debug_assert!(vector.tokens.is_some() || vector.values.len() == self.width);
        if weight != 0.0 {
            self.rows[..self.len][row].terms.push(Term { weight, vector: Arc::clone(vector) });
        }
    }

    /// Adds `score` to one token of `row`. Minus infinity forbids the token.
    #[inline]
    pub fn add_entry(&mut self, row: usize, token: Token, score: f32) {
        assert!((token as usize) < self.width, "token {token} is outside a row of {}", self.width);
        self.rows[..self.len][row].entries.push(Entry { token, score });
    }

    /// The plain part, `[len, width]`, for a scorer to add to. It is the costly part for a GPU to take.
    pub fn dense_mut(&mut self) -> Result<&mut [f32]> {
        if self.dense.is_empty() {
            let size = self.len.saturating_mul(self.width);
            try_reserve(&mut self.dense, size)?;
            self.dense.resize(size, 0.0);
        }
        Ok(&mut self.dense)
    }

    /// The constant of `row`.
    pub fn constant(&self, row: usize) -> f32 {
        self.rows[row].constant
    }

    /// The terms of `row`.
    pub fn terms(&self, row: usize) -> &[Term] {
        &self.rows[row].terms
    }

    /// The entries of `row`.
    pub fn entries(&self, row: usize) -> &[Entry] {
        &self.rows[row].entries
    }

    /// The plain part of `row`, if any scorer asked for one.
    pub fn dense(&self, row: usize) -> Option<&[f32]> {
        self.dense.get(row * self.width..(row + 1) * self.width)
    }

    /// Adds all parts of `row` to `out`, which is as long as a row is wide.
    pub fn add_to(&self, row: usize, out: &mut [f32]) {
        let Row { constant, terms, entries } = &self.rows[row];
        if *constant != 0.0 {
            out.iter_mut().for_each(|sum| *sum += constant);
        }
        if let Some(dense) = self.dense(row) {
            out.iter_mut().zip(dense).for_each(|(sum, value)| *sum += value);
        }
        for Term { weight, vector } in terms {
            match vector.tokens() {
                None => out.iter_mut().zip(vector.values()).for_each(|(sum, value)| *sum += weight * value),
                Some(tokens) => tokens.iter().zip(vector.values()).for_each(|(&t, v)| out[t as usize] += weight * v),
            }
        }
        entries.iter().for_each(|entry| out[entry.token as usize] += entry.score);
    }

    /// The scores of `row`.
    pub fn to_vec(&self, row: usize) -> Vec<f32> {
        let mut scores = vec![0.0; self.width];
        self.add_to(row, &mut scores);
        scores
    }

    /// Writes each row's `k` best tokens to `out[row * k..][..k]`: best first, the lower token first among equals, and
    /// [`Candidate::NONE`] in place of forbidden tokens. NaN and plus infinity are errors.
    pub fn best(&self, k: usize, out: &mut [Candidate]) -> Result<()> {
        if Some(out.len()) != self.len.checked_mul(k) {
            return Err(Error::invalid(format!("{} rows of {k} winners do not fill {} places", self.len, out.len())));
        }
        let mut scores = vec![0.0; self.width];
        for (row, winners) in out.chunks_exact_mut(k.max(1)).enumerate() {
            scores.fill(0.0);
            self.add_to(row, &mut scores);
            select_best(&scores, winners)?;
        }
        Ok(())
    }
}

/// Fills `winners` with the best of `scores`, as [`Rows::best`] does for each row.
pub fn select_best(scores: &[f32], winners: &mut [Candidate]) -> Result<()> {
    const LANES: usize = 32;
    let k = winners.len();
    if k == 0 {
        return Ok(());
    }
    let order = |a: &Candidate, b: &Candidate| b.score.total_cmp(&a.score).then(a.token.cmp(&b.token));
    let mut kept = Vec::with_capacity(2 * k.min(scores.len()) + LANES);
    let mut bar = f32::NEG_INFINITY;
    for (index, chunk) in scores.chunks(LANES).enumerate() {
        // Most chunks hold no winner, and this branch-free test of them is vectorised. NaN fails it.
        if chunk.iter().fold(true, |below, &score| below & (score <= bar)) {
            continue;
        }
        for (token, &score) in ((index * LANES) as Token..).zip(chunk) {
            if score.is_nan() || score == f32::INFINITY {
                return Err(Error::bad_input(format!("token {token} has the non-finite score {score}")));
            }
            if score > bar {
                kept.push(Candidate { token, score: score + 0.0 });
            }
        }
        if kept.len() >= 2 * k {
            bar = kept.select_nth_unstable_by(k - 1, order).1.score;
            kept.truncate(k);
        }
    }
    kept.sort_unstable_by(order);
    kept.resize(k, Candidate::NONE);
    winners.copy_from_slice(&kept);
    Ok(())
}
