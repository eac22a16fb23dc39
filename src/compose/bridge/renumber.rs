//! Rows under other token numbers, part by part, so that they stay as sparse as the model made them.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use super::token::Target;
use crate::base::Result;
use crate::lm::{Rows, Term, Vector};
use crate::text::Token;

/// The cache starts afresh once it holds this many values.
const CACHE_LIMIT: usize = 1 << 24;
/// What a cached vector counts as, beyond its values.
const VECTOR_OVERHEAD: usize = 32;

#[derive(Default)]
struct Cache {
    /// By the id of the model's vector: ours, and the unknown token's value if ours leaves it out.
    vectors: HashMap<u64, (Arc<Vector>, f32)>,
    size: usize,
}

pub struct Renumbering {
    /// Our tokens for each of the model's, but for its unknown token, which may stand for very many.
    sources: HashMap<Token, Vec<Token>>,
    unknown: Option<Token>,
    /// One for each token that the model sees as unknown, and for each that it does not see.
    unknowns: Arc<Vector>,
    unseen: Arc<Vector>,
    offsets: Arc<Vector>,
    cache: Mutex<Cache>,
}

fn sparse(pairs: impl Iterator<Item = (Token, f32)>) -> Arc<Vector> {
    let (tokens, values) = pairs.filter(|&(_, value)| value != 0.0).unzip();
    Vector::sparse(tokens, values)
}

fn add_unless_empty(rows: &mut Rows, row: usize, weight: f32, vector: &Arc<Vector>) {
    if !vector.values().is_empty() {
        rows.add_vector(row, weight, vector);
    }
}

impl Renumbering {
    pub fn new(targets: &[Target], unknown: Option<Token>) -> Self {
        let each = |value: &dyn Fn(&Target) -> f32| sparse((0..).zip(targets.iter().map(value)));
        let mut sources = HashMap::<_, Vec<_>>::default();
        for (ours, target) in (0..).zip(targets).filter(|(_, target)| target.token != unknown) {
            target.token.into_iter().for_each(|theirs| sources.entry(theirs).or_default().push(ours));
        }
        Self {
            sources,
            unknown,
            unknowns: each(&|target| f32::from(unknown.is_some() && target.token == unknown)),
            unseen: each(&|target| f32::from(target.token.is_none())),
            offsets: each(&|target| target.offset),
            cache: Mutex::default(),
        }
    }

    fn sources(&self, theirs: Token) -> impl Iterator<Item = Token> {
        self.sources.get(&theirs).into_iter().flatten().copied()
    }

    fn translate(&self, targets: &[Target], vector: &Vector) -> (Arc<Vector>, f32) {
        let Some(tokens) = vector.tokens() else {
            return (Vector::dense(targets.iter().map(|target| target.pick(vector.values())).collect()), 0.0);
        };
        let pairs = || tokens.iter().copied().zip(vector.values().iter().copied());
        let ours = sparse(pairs().flat_map(|(theirs, value)| self.sources(theirs).map(move |ours| (ours, value))));
        (ours, pairs().find(|&(theirs, _)| Some(theirs) == self.unknown).map_or(0.0, |(_, value)| value))
    }

    /// Adds `theirs`, which holds the model's rows times `weight`, to `rows`.
    pub fn add(&self, targets: &[Target], theirs: &Rows, weight: f32, rows: &mut Rows) -> Result<()> {
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        if cache.size > CACHE_LIMIT {
            *cache = Cache::default();
        }
        let Cache { vectors, size } = &mut *cache;
        for row in 0..theirs.len() {
            add_unless_empty(rows, row, weight, &self.offsets);
            let constant = theirs.constant(row);
            if theirs.dense(row).is_some() || !constant.is_finite() {
                let scores = theirs.to_vec(row);
                let sums = &mut rows.dense_mut()?[row * targets.len()..];
                sums.iter_mut().zip(targets).for_each(|(sum, target)| *sum += target.pick(&scores));
                continue;
            }
            rows.add_constant(row, constant);
            add_unless_empty(rows, row, -constant, &self.unseen);
            let mut unknown_score = 0.0;
            for Term { weight, vector } in theirs.terms(row) {
                let (ours, unknown_value) = vectors.entry(vector.id()).or_insert_with(|| {
                    let translated = self.translate(targets, vector);
                    *size += translated.0.values().len() + VECTOR_OVERHEAD;
                    translated
                });
                add_unless_empty(rows, row, *weight, ours);
                if *unknown_value != 0.0 {
                    unknown_score += weight * *unknown_value;
                }
            }
            for entry in theirs.entries(row) {
                self.sources(entry.token).for_each(|ours| rows.add_entry(row, ours, entry.score));
                if Some(entry.token) == self.unknown {
                    unknown_score += entry.score;
                }
            }
            add_unless_empty(rows, row, unknown_score, &self.unknowns);
        }
        Ok(())
    }
}
