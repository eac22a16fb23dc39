//! A network's tensors by name, and their first values.

use std::collections::BTreeMap;

use fastrand::Rng;
use tch::{Device, Tensor};

/// Networks are functions of these, so one runs as well on the averaged weights as on those being trained.
pub type Weights = BTreeMap<String, Tensor>;

/// What a tensor does, which decides how it starts and how it is optimised.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// A row for each token. The values start with this standard deviation.
    Table(f32),
    /// A linear map, `[outputs, inputs]`. It starts by multiplying its input's size by this.
    Matrix(f32),
    /// A bias or a norm's gains. All start at this.
    Vector(f32),
}

/// A tensor to be learned.
#[derive(Clone)]
pub struct Parameter {
    pub name: String,
    pub shape: Vec<i64>,
    pub role: Role,
}

impl Parameter {
    pub fn new(name: impl Into<String>, shape: &[usize], role: Role) -> Self {
        Self { name: name.into(), shape: shape.iter().map(|&size| size as i64).collect(), role }
    }

    pub fn len(&self) -> u64 {
        self.shape.iter().product::<i64>() as u64
    }

    /// Drawn on the host, so that a seed gives the same start on every device.
    pub fn initial(&self, random: &mut Rng, device: Device) -> Tensor {
        let (mean, deviation) = match self.role {
            Role::Table(deviation) => (0.0, deviation),
            Role::Matrix(gain) => (0.0, gain / (self.shape[1] as f32).sqrt()),
            Role::Vector(value) => (value, 0.0),
        };
        let uniform = |_| mean + deviation * 12_f32.sqrt() * (random.f32() - 0.5);
        Tensor::from_slice(&(0..self.len()).map(uniform).collect::<Vec<_>>()).view(&*self.shape).to(device)
    }
}

/// A copy that shares no memory with `weights`, and takes no gradients.
pub fn copy(weights: &Weights) -> Weights {
    weights.iter().map(|(name, tensor)| (name.clone(), tensor.detach().copy())).collect()
}
