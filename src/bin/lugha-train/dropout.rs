//! Dropout that draws one random number for a mask, instead of one for each value.
//!
//! A mask is a window, at a random place, on one long row of coin flips. That costs a single multiplication, and leaves
//! libtorch's generator out of it: a step's masks follow from the seed and the step's number alone.

use fastrand::Rng;
use tch::{Device, Tensor};

/// The places where a window may start.
const STARTS: i64 = 1 << 22;

pub struct Dropout {
    rate: f64,
    seed: u64,
    /// Zero for a dropped value, and for the others what keeps the mean. It grows to fit, and its start stays the same.
    flips: Tensor,
}

impl Dropout {
    pub fn new(rate: f64, seed: u64) -> Self {
        Self { rate, seed, flips: Tensor::from_slice::<f32>(&[]) }
    }

    fn grow(&mut self, len: i64, device: Device) {
        let (mut random, kept) = (Rng::with_seed(self.seed), (1.0 / (1.0 - self.rate)) as f32);
        let flips = (0..len).map(|_| if random.f64() < self.rate { 0.0 } else { kept });
        self.flips = Tensor::from_slice(&flips.collect::<Vec<_>>()).to(device);
    }

    fn apply(&mut self, values: Tensor, random: &mut Rng) -> Tensor {
        let len = values.numel() as i64;
        if (self.flips.numel() as i64) < STARTS + len {
            self.grow(STARTS + 2 * len, values.device());
        }
        self.flips.narrow(0, random.i64(0..STARTS), len).view(&*values.size()) * values
    }
}

/// The chance in one pass through a network.
pub enum Noise<'a> {
    /// Validation has none.
    None,
    Training(&'a mut Dropout, Rng),
}

impl Noise<'_> {
    /// Applies dropout.
    pub fn drop(&mut self, values: Tensor) -> Tensor {
        match self {
            Self::Training(dropout, random) if dropout.rate > 0.0 => dropout.apply(values, random),
            _ => values,
        }
    }

    /// The step's generator, while training.
    pub fn random(&mut self) -> Option<&mut Rng> {
        match self {
            Self::Training(_, random) => Some(random),
            Self::None => None,
        }
    }
}
