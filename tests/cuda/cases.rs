//! Cases aimed at the kernels' own corners (tiles, chunks, shared-out keys), each run on CUDA and on the CPU.

use std::sync::Arc;

use fastrand::Rng;
use lugha::backend::cpu::Cpu;
use lugha::backend::cuda::Cuda;
use lugha::backend::{
    Attention, Backend, Batch, Keys, Linear, Norm, NormKind, Placement, Queue, RelativeBias, Span, Weights,
};
use lugha::base::{Error, Precision, Result};
use lugha::lm::{Candidate, Rows, Vector};

/// Work that gives the same numbers on every back end.
pub trait Case: std::fmt::Debug {
    fn run<B: Backend>(&self, backend: &B) -> Result<Vec<f32>>;
}

/// The largest error of one operation on numbers of about one.
pub fn tolerance(precision: Precision) -> f32 {
    match precision {
        Precision::F16 => 4e-3,
        Precision::Bf16 => 3e-2,
        _ => 1e-4,
    }
}

/// Fails if `cuda` does, or if it disagrees with the CPU.
pub fn compare(cuda: &Cuda, case: &impl Case) -> Result<()> {
    let (actual, expected) = (case.run(cuda)?, case.run(&Cpu::new(Precision::F32).unwrap()).unwrap());
    assert_eq!(actual.len(), expected.len());
    let tolerance = tolerance(cuda.precision());
    let agree = |(a, e): (&f32, &f32)| a == e || (a - e).abs() <= tolerance * e.abs().clamp(1.0, 4.0);
    match actual.iter().zip(&expected).position(|pair| !agree(pair)) {
        Some(i) => Err(Error::invalid(format!(
            "{case:?} in {}: number {i} is {}, not {}",
            cuda.precision(),
            actual[i],
            expected[i]
        ))),
        None => Ok(()),
    }
}

/// Numbers within ±`scale`, a power of two, that every precision holds exactly.
pub fn numbers(random: &mut Rng, len: usize, scale: f32) -> Vec<f32> {
    (0..len).map(|_| scale * f32::from(random.i8(..)) / 128.0).collect()
}

/// Layer norm of `rows` rows of `width`.
#[derive(Debug)]
pub struct Normalise {
    pub rows: usize,
    pub width: usize,
}

impl Case for Normalise {
    fn run<B: Backend>(&self, backend: &B) -> Result<Vec<f32>> {
        let (mut random, mut queue) = (Rng::with_seed(1), backend.queue(0)?);
        let gain = backend.vector(&numbers(&mut random, self.width, 1.0))?;
        let norm = Norm::<B> { kind: NormKind::Layer, bias: Some(gain.clone()), gain, epsilon: 1e-5 };
        let (stream, out) = (queue.stream(self.width), queue.buffer(self.width));
        let mut values = numbers(&mut random, self.rows * self.width, 4.0);
        // Beyond the range of f16, as in T5, and with another mean in each row.
        values.iter_mut().enumerate().for_each(|(i, value)| *value = 1e5 * (*value + (i / self.width % 5) as f32));
        queue.write(stream, &values)?;
        let slots: Vec<u32> = (0..self.rows as u32).collect();
        let batch = Batch { positions: &slots, slots: &slots, ..Batch::default() };
        queue.run(&batch, None, &|queue| queue.norm(stream, Some(&norm), Placement::Branch, out))?;
        queue.read(out)
    }
}

/// Self-attention within sequences of `lengths`, on scattered slots.
#[derive(Debug)]
pub struct Attend<'a> {
    pub lengths: &'a [usize],
    pub causal: bool,
    pub heads: usize,
    pub kv_heads: usize,
    pub width: usize,
    pub relative: bool,
}

impl Case for Attend<'_> {
    fn run<B: Backend>(&self, backend: &B) -> Result<Vec<f32>> {
        let (mut random, mut queue) = (Rng::with_seed(2), backend.queue(0)?);
        let (rows, columns) = (self.lengths.iter().sum(), (self.heads + 2 * self.kv_heads) * self.width);
        let table = backend.vector(&numbers(&mut random, self.heads * 19, 2.0))?;
        let attention = Attention::<B> {
            heads: self.heads,
            kv_heads: self.kv_heads,
            head_width: self.width,
            scale: 6.0 / (self.width as f32).sqrt(),
            rotary: None,
            relative: self.relative.then_some(RelativeBias { table, reach: 9 }),
            whole_sequences: false,
        };
        let mut slots: Vec<u32> = (0..rows as u32).collect();
        random.shuffle(&mut slots);
        let (mut positions, mut spans) = (Vec::new(), Vec::new());
        for &length in self.lengths {
            let (start, length) = (positions.len() as u32, length as u32);
            positions.extend(0..length);
            spans.extend((1..=length).map(|so_far| Span { start, len: if self.causal { so_far } else { length } }));
        }
        let (qkv, out, pool) =
            (queue.buffer(columns), queue.buffer(self.heads * self.width), queue.key_pool(&attention));
        queue.reserve(pool, rows)?;
        queue.write(qkv, &numbers(&mut random, rows * columns, 1.0))?;
        let own = Keys { slots: &slots, spans: &spans };
        let batch = Batch { positions: &positions, slots: &slots, own, ..Batch::default() };
        queue.run(&batch, None, &|queue| queue.self_attend(qkv, &attention, pool, out))?;
        queue.read(out)
    }
}

/// The weights that `rows` queries give to a source of `len` keys, on scattered slots.
#[derive(Debug)]
pub struct Align {
    pub rows: usize,
    pub len: usize,
}

impl Case for Align {
    fn run<B: Backend>(&self, backend: &B) -> Result<Vec<f32>> {
        let (mut random, mut queue) = (Rng::with_seed(4), backend.queue(0)?);
        let attention = Attention::<B> {
            heads: 2,
            kv_heads: 2,
            head_width: 8,
            scale: 4.0,
            rotary: None,
            relative: None,
            whole_sequences: true,
        };
        let (queries, stored, pool) = (queue.buffer(16), queue.buffer(32), queue.key_pool(&attention));
        let positions: Vec<u32> = (0..self.len as u32).collect();
        let (mut slots, mut weights) = (positions.clone(), vec![0.0; self.rows * self.len]);
        random.shuffle(&mut slots);
        queue.reserve(pool, self.len)?;
        queue.write(stored, &numbers(&mut random, self.len * 32, 1.0))?;
        queue.run(&Batch { positions: &positions, slots: &slots, ..Batch::default() }, None, &|queue| {
            queue.store(stored, pool)
        })?;
        queue.write(queries, &numbers(&mut random, self.rows * 16, 1.0))?;
        queue.attention_weights(queries, &attention, 1, pool, &slots, &mut weights)?;
        Ok(weights.iter().map(|weight| weight.ln()).collect())
    }
}

/// Pair scores, whole rows and the `k` winners of `rows` states over `vocabulary` tokens, with other scorers' parts.
#[derive(Debug)]
pub struct Head {
    pub rows: usize,
    pub vocabulary: usize,
    pub k: usize,
}

impl Head {
    /// Every kind of part, overlapping. Row 1 allows three tokens only.
    fn parts(&self, random: &mut Rng) -> Rows {
        let width = self.vocabulary as u32;
        let dense = Vector::dense(numbers(random, self.vocabulary, 1.0));
        let mut sparse = || -> Arc<Vector> {
            let mut tokens: Vec<u32> = (0..width).filter(|_| random.bool()).collect();
            random.shuffle(&mut tokens);
            let values = numbers(random, tokens.len(), 2.0);
            Vector::sparse(tokens, values)
        };
        let sparse = [sparse(), sparse()];
        let mut rows = Rows::new(self.rows, self.vocabulary);
        for row in 0..self.rows {
            rows.add_constant(row, random.f32());
            sparse[..(row + 2) % 3].iter().for_each(|vector| rows.add_vector(row, 0.5 + random.f32(), vector));
            rows.add_vector(row, (row % 2) as f32, &dense);
            for _ in 0..40 {
                rows.add_entry(row, random.u32(..width), 4.0 * random.f32());
                rows.add_entry(row, random.u32(..width), f32::NEG_INFINITY);
            }
        }
        if self.rows > 1 {
            (1..width - 2).for_each(|token| rows.add_entry(1, token, f32::NEG_INFINITY));
        }
        rows
    }
}

impl Case for Head {
    fn run<B: Backend>(&self, backend: &B) -> Result<Vec<f32>> {
        const WIDTH: usize = 16;
        const WEIGHT: f32 = 0.75;
        let (mut random, mut queue) = (Rng::with_seed(3), backend.queue(0)?);
        let weights = Weights::from_f32(self.vocabulary, WIDTH, &numbers(&mut random, self.vocabulary * WIDTH, 1.0))?;
        let bias = Some(backend.vector(&numbers(&mut random, self.vocabulary, 1.0))?);
        let head = Linear::<B> { weight: backend.matrix(&weights)?, bias };
        let (states, pool) = (queue.buffer(WIDTH), queue.state_pool(WIDTH));
        queue.reserve(pool, self.rows)?;
        queue.write(states, &numbers(&mut random, self.rows * WIDTH, 2.0))?;
        let mut slots: Vec<u32> = (0..self.rows as u32).collect();
        queue.run(&Batch { positions: &slots, slots: &slots, ..Batch::default() }, None, &|queue| {
            queue.keep(states, pool)
        })?;
        random.shuffle(&mut slots);

        let (rows, mut winners) = (self.parts(&mut random), vec![Candidate::NONE; self.rows * self.k]);
        queue.prepare(&head, pool, &slots)?;
        queue.best(&head, pool, &slots, WEIGHT, &rows, &mut winners)?;
        let mut results: Vec<f32> = winners.iter().map(|winner| winner.score).collect();

        // Near ties may go either way, so a winner's token is held to its own score rather than to the CPU's token.
        let (mut from, mut tokens, mut added) = (Vec::new(), Vec::new(), Vec::new());
        for (row, winners) in winners.chunks(self.k).enumerate() {
            let parts = rows.to_vec(row);
            for winner in winners.iter().filter(|winner| **winner != Candidate::NONE) {
                added.push(*parts.get(winner.token as usize).ok_or_else(|| Error::invalid("a winner is no token"))?);
                from.push(slots[row]);
                tokens.push(winner.token);
            }
        }
        let mut scores = vec![0.0; from.len()];
        queue.score(&head, pool, &from, &tokens, &mut scores)?;
        results.extend(scores.iter().zip(added).map(|(score, added)| WEIGHT * score + added));
        results.resize(2 * winners.len(), 0.0);

        let few = &slots[..self.rows.min(3)];
        let mut whole = vec![1.0; few.len() * self.vocabulary];
        queue.add_rows(&head, pool, few, WEIGHT, &mut whole)?;
        Ok([results, whole].concat())
    }
}

/// Small enough for the emulator and for compute-sanitizer, yet through every branch of the kernels that use barriers.
pub fn small(cuda: &Cuda) -> Result<()> {
    compare(cuda, &Normalise { rows: 3, width: 2500 })?;
    compare(cuda, &Attend { lengths: &[7, 1], causal: true, heads: 2, kv_heads: 1, width: 200, relative: true })?;
    compare(cuda, &Attend { lengths: &[67, 3, 33], causal: true, heads: 2, kv_heads: 1, width: 24, relative: true })?;
    compare(cuda, &Attend { lengths: &[37], causal: false, heads: 1, kv_heads: 1, width: 80, relative: false })?;
    compare(cuda, &Align { rows: 3, len: 300 })?;
    compare(cuda, &Head { rows: 4, vocabulary: 8197, k: 5 })?;
    compare(cuda, &Head { rows: 12, vocabulary: 1001, k: 3 })?;
    compare(cuda, &Head { rows: 2, vocabulary: 4100, k: 40 })?;
    compare(cuda, &Head { rows: 2, vocabulary: 290, k: 300 })
}
