//! Every operation of a back end, written the slow and obvious way in f64.

use lugha::backend::{Activation, NormKind};

/// Rows of numbers.
pub type Table = Vec<Vec<f64>>;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn add(a: &Table, b: &Table) -> Table {
    a.iter().zip(b).map(|(a, b)| a.iter().zip(b).map(|(a, b)| a + b).collect()).collect()
}

/// The normal distribution function, from its Taylor series.
fn normal_cdf(x: f64) -> f64 {
    let x = x.clamp(-8.0, 8.0);
    let terms = std::iter::successors(Some((x, 3.0)), |&(term, odd)| Some((term * x * x / odd, odd + 2.0)));
    let series: f64 = terms.take(150).map(|(term, _)| term).sum();
    0.5 + series * (-x * x / 2.0).exp() / std::f64::consts::TAU.sqrt()
}

pub fn activate(x: f64, activation: Activation) -> f64 {
    match activation {
        Activation::Identity => x,
        Activation::Relu => x.max(0.0),
        Activation::Gelu => x * normal_cdf(x),
        Activation::GeluTanh => {
            x / 2.0 * (1.0 + (std::f64::consts::FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh())
        }
        Activation::Silu => x / (1.0 + (-x).exp()),
        Activation::Tanh => x.tanh(),
    }
}

pub fn log_softmax(logits: &[f64]) -> Vec<f64> {
    let peak = logits.iter().copied().fold(f64::MIN, f64::max);
    let normaliser = peak + logits.iter().map(|logit| (logit - peak).exp()).sum::<f64>().ln();
    logits.iter().map(|logit| logit - normaliser).collect()
}

pub struct Linear {
    pub weight: Table,
    pub bias: Option<Vec<f64>>,
}

impl Linear {
    fn output(&self, input: &[f64], index: usize) -> f64 {
        dot(input, &self.weight[index]) + self.bias.as_ref().map_or(0.0, |bias| bias[index])
    }

    pub fn apply(&self, input: &Table, activation: Activation) -> Table {
        let row = |row| (0..self.weight.len()).map(|index| activate(self.output(row, index), activation)).collect();
        input.iter().map(|input| row(input)).collect()
    }

    pub fn gate(&self, input: &Table, activation: Activation) -> Table {
        let half = self.weight.len() / 2;
        let gated = |row: &[f64], index| activate(self.output(row, index), activation) * self.output(row, half + index);
        input.iter().map(|row| (0..half).map(|index| gated(row, index)).collect()).collect()
    }

    /// One sequence's convolution.
    pub fn convolve(
        &self,
        frames: &[Vec<f64>],
        [kernel, stride, before, after, groups]: [usize; 5],
        activation: Activation,
    ) -> Table {
        let (inputs, outputs) = (self.weight[0].len() / kernel, self.weight.len() / groups);
        let zeros = |frames| vec![vec![0.0; inputs * groups]; frames];
        let output = |window: &[Vec<f64>], index: usize| {
            let taps = window.iter().flat_map(|frame| &frame[index / outputs * inputs..][..inputs]);
            activate(self.output(&taps.copied().collect::<Vec<_>>(), index), activation)
        };
        let padded = [&zeros(before), frames, &zeros(after)].concat();
        let windows = padded.windows(kernel).step_by(stride);
        windows.map(|window| (0..self.weight.len()).map(|index| output(window, index)).collect()).collect()
    }
}

pub struct Norm {
    pub kind: NormKind,
    pub gain: Vec<f64>,
    pub bias: Option<Vec<f64>>,
    pub epsilon: f64,
}

impl Norm {
    pub fn apply(&self, input: &Table) -> Table {
        let normalise = |row: &Vec<f64>| {
            let len = row.len() as f64;
            let mean = if self.kind == NormKind::Layer { row.iter().sum::<f64>() / len } else { 0.0 };
            let deviation = (row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / len + self.epsilon).sqrt();
            let bias = |i: usize| self.bias.as_ref().map_or(0.0, |bias| bias[i]);
            (0..row.len()).map(|i| (row[i] - mean) / deviation * self.gain[i] + bias(i)).collect()
        };
        input.iter().map(normalise).collect()
    }
}

pub struct Attention {
    pub heads: usize,
    pub kv_heads: usize,
    pub head_width: usize,
    pub scale: f64,
    pub rotary: Option<Vec<f64>>,
    /// `[heads, 2 × reach + 1]`.
    pub relative: Option<Table>,
}

impl Attention {
    fn head(&self, row: &[f64], index: usize) -> Vec<f64> {
        row[index * self.head_width..][..self.head_width].to_vec()
    }

    fn rotate(&self, mut head: Vec<f64>, position: usize) -> Vec<f64> {
        for (i, frequency) in self.rotary.iter().flatten().enumerate() {
            let ((sine, cosine), j) = ((position as f64 * frequency).sin_cos(), i + self.head_width / 2);
            (head[i], head[j]) = (head[i] * cosine - head[j] * sine, head[j] * cosine + head[i] * sine);
        }
        head
    }

    /// The logarithm of the weight that one `head` gives to each row of `memory`.
    pub fn log_weights(&self, queries: &[f64], head: usize, position: usize, memory: &[&[f64]]) -> Vec<f64> {
        let shared = head / (self.heads / self.kv_heads);
        let query = self.rotate(self.head(queries, head), position);
        let score = |at: usize| {
            let bias = self.relative.as_ref().map_or(0.0, |table| {
                let reach = table[head].len() / 2;
                table[head][(at + reach).saturating_sub(position).min(2 * reach)]
            });
            self.scale * dot(&query, &self.rotate(self.head(memory[at], shared), at)) + bias
        };
        log_softmax(&(0..memory.len()).map(score).collect::<Vec<_>>())
    }

    /// What `queries` at `position` gather from `memory`: a row of `[keys | values]` for each position from zero.
    pub fn attend(&self, queries: &[f64], position: usize, memory: &[&[f64]]) -> Vec<f64> {
        let mut out = Vec::new();
        for head in 0..self.heads {
            let shared = head / (self.heads / self.kv_heads);
            let weights = self.log_weights(queries, head, position, memory);
            let first = (self.kv_heads + shared) * self.head_width;
            let column =
                |i| memory.iter().zip(&weights).map(|(row, weight)| weight.exp() * row[first + i]).sum::<f64>();
            out.extend((0..self.head_width).map(column));
        }
        out
    }
}
