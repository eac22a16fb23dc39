//! What the suite's cases share: seeded layers on a back end and in its twin, and comparison of the two.

use lugha::Result;
use lugha::backend::{Attention, Backend, Batch, Buffer, Linear, Norm, NormKind, Queue, RelativeBias, Span, Weights};

use super::twin::{self, Table};

pub fn singles<'a>(numbers: impl IntoIterator<Item = &'a f64>) -> Vec<f32> {
    numbers.into_iter().map(|&x| x as f32).collect()
}

/// Lists of slots laid end to end. A list that begins the one before it, or extends it, shares its entries.
pub fn pack_lists(lists: &[Vec<u32>]) -> (Vec<u32>, Vec<Span>) {
    let (mut slots, mut spans, mut start) = (Vec::new(), Vec::new(), 0);
    for list in lists {
        if slots[start..].iter().zip(list).any(|(a, b)| a != b) {
            start = slots.len();
        }
        slots.extend(list.iter().skip(slots.len() - start));
        spans.push(Span { start: start as u32, len: list.len() as u32 });
    }
    (slots, spans)
}

/// A back end under test, with one queue.
pub struct Rig<'a, B: Backend> {
    pub backend: &'a B,
    pub queue: B::Queue,
    pub random: fastrand::Rng,
    pub tolerance: f64,
}

impl<'a, B: Backend> Rig<'a, B> {
    pub fn new(backend: &'a B, tolerance: f64) -> Self {
        Self { backend, queue: backend.queue(2).unwrap(), random: fastrand::Rng::with_seed(7), tolerance }
    }

    /// Numbers within ±2 that f16 and bf16 hold exactly.
    pub fn numbers(&mut self, len: usize) -> Vec<f64> {
        (0..len).map(|_| f64::from(self.random.i32(-128..=128)) / 64.0).collect()
    }

    pub fn table(&mut self, rows: usize, columns: usize) -> Table {
        (0..rows).map(|_| self.numbers(columns)).collect()
    }

    pub fn vector(&self, numbers: &[f64]) -> B::Vector {
        self.backend.vector(&singles(numbers)).unwrap()
    }

    pub fn matrix(&self, table: &Table) -> B::Matrix {
        let weights = Weights::from_f32(table.len(), table[0].len(), &singles(&table.concat())).unwrap();
        self.backend.matrix(&weights).unwrap()
    }

    /// A layer whose outputs are about as large as its inputs.
    pub fn linear(&mut self, outputs: usize, inputs: usize, bias: bool) -> (Linear<B>, twin::Linear) {
        let mut weight = self.table(outputs, inputs);
        weight.iter_mut().flatten().for_each(|x| *x /= inputs.isqrt().next_power_of_two() as f64);
        let bias = bias.then(|| self.numbers(outputs));
        let layer = Linear { weight: self.matrix(&weight), bias: bias.as_ref().map(|bias| self.vector(bias)) };
        (layer, twin::Linear { weight, bias })
    }

    pub fn norm(&mut self, kind: NormKind, columns: usize, bias: bool) -> (Norm<B>, twin::Norm) {
        let (gain, bias) = (self.numbers(columns), bias.then(|| self.numbers(columns)));
        // Large enough to show if it is left out.
        let epsilon = 0.125;
        let layer = Norm { kind, gain: self.vector(&gain), bias: bias.as_ref().map(|bias| self.vector(bias)), epsilon };
        (layer, twin::Norm { kind, gain, bias, epsilon: epsilon.into() })
    }

    pub fn attention(
        &mut self,
        [heads, kv_heads, head_width]: [usize; 3],
        rotary: bool,
        reach: Option<usize>,
    ) -> (Attention<B>, twin::Attention) {
        let scale = 1.0 / (head_width as f32).sqrt();
        let rotary = rotary.then(|| (0..head_width / 2).map(|i| f64::from(0.8f32.powi(i as i32))).collect::<Vec<_>>());
        let relative = reach.map(|reach| self.table(heads, 2 * reach + 1));
        let layer = Attention {
            heads,
            kv_heads,
            head_width,
            scale,
            whole_sequences: false,
            rotary: rotary.as_ref().map(|frequencies| self.vector(frequencies)),
            relative: relative
                .as_ref()
                .zip(reach)
                .map(|(table, reach)| RelativeBias { table: self.vector(&table.concat()), reach }),
        };
        (layer, twin::Attention { heads, kv_heads, head_width, scale: scale.into(), rotary, relative })
    }

    pub fn write(&mut self, buffer: Buffer, table: &Table) {
        self.queue.write(buffer, &singles(&table.concat())).unwrap();
    }

    /// A new buffer of activations that holds `table`.
    pub fn filled(&mut self, table: &Table) -> Buffer {
        let buffer = self.queue.buffer(table[0].len());
        self.write(buffer, table);
        buffer
    }

    /// Runs `operations` on rows that have these slots, and neither tokens nor keys.
    pub fn run_slots(&mut self, slots: &[u32], operations: &dyn Fn(&mut B::Queue) -> Result<()>) {
        let positions = vec![0; slots.len()];
        self.queue.run(&Batch { positions: &positions, slots, ..Batch::default() }, None, operations).unwrap();
    }

    pub fn run(&mut self, rows: usize, operations: &dyn Fn(&mut B::Queue) -> Result<()>) {
        self.run_slots(&(0..rows as u32).collect::<Vec<_>>(), operations);
    }

    /// Each number may be off by the tolerance times the sum of its own size and the typical size.
    #[track_caller]
    pub fn compare(&self, actual: &[f32], expected: &[f64], what: &str) {
        assert_eq!(actual.len(), expected.len(), "{what}: the number of results");
        let squares = expected.iter().filter(|x| x.is_finite()).map(|x| x * x);
        let typical = (squares.sum::<f64>() / expected.len() as f64).sqrt().max(1.0);
        for (index, (&actual, &expected)) in actual.iter().zip(expected).enumerate() {
            let near = (f64::from(actual) - expected).abs() <= self.tolerance * (typical + expected.abs());
            let right = if expected.is_finite() { near } else { f64::from(actual) == expected };
            assert!(right, "{what}: number {index} is {actual}, expected {expected}");
        }
    }

    #[track_caller]
    pub fn expect(&mut self, buffer: Buffer, expected: &Table, what: &str) {
        let actual = self.queue.read(buffer).unwrap();
        self.compare(&actual, &expected.concat(), what);
    }
}
