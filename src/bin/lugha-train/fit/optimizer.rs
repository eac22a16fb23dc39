//! The optimisers. libtorch's own cannot be saved through tch, and a checkpoint must hold all of their state.

use tch::{Kind, Tensor};

use super::settings::Recipe;
use crate::weights::{Parameter, Role, Weights};

const ADAM_BETAS: [f64; 2] = [0.9, 0.99];
const ADAM_EPSILON: f64 = 1e-8;
const MUON_MOMENTUM: f64 = 0.9;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Plain stochastic gradient descent
    Sgd,
    /// Adam with decoupled weight decay
    Adamw,
    /// Orthogonalised momentum for the hidden matrices, and AdamW for the rest
    Muon,
}

impl Method {
    fn for_role(self, role: Role) -> Self {
        if self == Self::Muon && !matches!(role, Role::Matrix(_)) { Self::Adamw } else { self }
    }

    /// The running means that it keeps for `parameter`, each of that shape.
    pub fn moments(self, parameter: &Parameter) -> Vec<String> {
        let count = match self.for_role(parameter.role) {
            Self::Sgd => 0,
            Self::Muon => 1,
            Self::Adamw => 2,
        };
        (1..=count).map(|power| format!("{}.{power}", parameter.name)).collect()
    }
}

/// `matrix` with all but its least singular values brought near one, by five of Jordan's quintic Newton-Schulz steps.
pub fn orthogonalised(matrix: &Tensor) -> Tensor {
    if matrix.size()[0] > matrix.size()[1] {
        return orthogonalised(&matrix.tr()).tr();
    }
    let mut x = matrix / (matrix.norm() + 1e-12);
    for _ in 0..5 {
        let gram = x.mm(&x.tr());
        let factor = gram.mm(&gram) * 2.0315 - gram * 4.775;
        let _ = factor.diagonal(0, 0, 1).g_add_scalar_(3.4445);
        x = factor.mm(&x);
    }
    x
}

/// The norm of all `gradients` together.
pub fn norm(gradients: &[Tensor]) -> f64 {
    Tensor::stack(&gradients.iter().map(Tensor::norm).collect::<Vec<_>>(), 0)
        .to_kind(Kind::Double)
        .norm()
        .double_value(&[])
}

/// One update of the weights.
pub struct Step<'a> {
    pub recipe: &'a Recipe,
    /// From 1.
    pub number: u64,
    pub learning_rate: f64,
    /// What clipping multiplies the gradients by.
    pub scale: f64,
}

impl Step<'_> {
    /// Moves `weight` and its `moments`. No gradient must be being recorded.
    pub fn apply(&self, parameter: &Parameter, weight: &mut Tensor, mut gradient: Tensor, moments: &Weights) {
        let Self { recipe, learning_rate: rate, .. } = *self;
        let names = recipe.optimizer.moments(parameter);
        let mut moments: Vec<_> = names.iter().map(|name| moments[name].shallow_clone()).collect();
        if self.scale != 1.0 {
            gradient *= self.scale;
        }
        if recipe.weight_decay > 0.0 && !matches!(parameter.role, Role::Vector(_)) {
            *weight *= 1.0 - rate * recipe.weight_decay;
        }
        match &mut moments[..] {
            [mean, square] => {
                let [first, second] = ADAM_BETAS.map(|beta| 1.0 - beta.powf(self.number as f64));
                let _ = mean.lerp_(&gradient, 1.0 - ADAM_BETAS[0]);
                let _ = square.lerp_(&gradient.square_(), 1.0 - ADAM_BETAS[1]);
                let mut divisor = square.sqrt_out(&gradient);
                divisor += ADAM_EPSILON * second.sqrt();
                divisor *= -first / (rate * second.sqrt());
                let _ = weight.addcdiv_(mean, &divisor);
            }
            [mean] => {
                let _ = mean.lerp_(&gradient, 1.0 - MUON_MOMENTUM);
                // This size makes the step about as long as AdamW's, so that one learning rate serves both.
                let size = 0.2 * (parameter.shape[0].max(parameter.shape[1]) as f64).sqrt();
                *weight -= orthogonalised(&gradient.lerp_(mean, MUON_MOMENTUM)) * (rate * size);
            }
            _ => *weight -= gradient * rate,
        }
    }
}
