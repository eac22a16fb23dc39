//! How the parameters that are learned make up a network's weights.
//!
//! A new network's parameters are its weights. Those of a pretrained one are changes to its weights, which start at
//! zero. Each change is in proportion to the size of its tensor's values, so that one learning rate suits T5, whose
//! weights are large, and Whisper, whose weights are small. Weight decay then draws a model back to where it started.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use lugha::{Error, Result};
use tch::{Kind, Tensor};

use super::head::Head;
use super::names::{DECODER, ENCODER, Names, STACKS};
use super::network::{CONVOLUTIONS, Network};
use crate::weights::{Parameter, Role, Weights};

/// What a change to a whole tensor is multiplied by, over the root mean square of its values.
const WHOLE_SCALE: f64 = 2.5;
/// Likewise for a change of rank `r` to a matrix of `n` columns, over the square root of `n / r` as well.
const LOW_RANK_SCALE: f64 = 5.0;
/// Likewise for the rows of new tokens, which have far to go.
const ROWS_SCALE: f64 = 10.0;
/// A tensor of zeros changes as one of this size would.
const LEAST_SIZE: f64 = 1e-3;

/// A part of a network that is not to change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Frozen {
    /// The tables of tokens and positions, and the head.
    Embeddings,
    /// A stack, or only so many of its lowest layers.
    Stack(usize, Option<usize>),
}

impl FromStr for Frozen {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_ascii_lowercase();
        let (name, layers) = text.split_once(':').map_or((&*text, None), |(name, layers)| (name, Some(layers.parse())));
        match (STACKS.iter().position(|&stack| stack == name), layers.transpose()) {
            _ if text == "embeddings" => Ok(Self::Embeddings),
            (Some(stack), Ok(layers)) if layers != Some(0) => Ok(Self::Stack(stack, layers)),
            _ => Err("give embeddings, encoder or decoder, or a stack's lowest layers as in encoder:2".into()),
        }
    }
}

impl fmt::Display for Frozen {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Embeddings => write!(out, "embeddings"),
            Self::Stack(stack, None) => write!(out, "{}", STACKS[stack]),
            Self::Stack(stack, Some(layers)) => write!(out, "{}:{layers}", STACKS[stack]),
        }
    }
}

#[derive(Clone, Copy)]
enum Change {
    Whole,
    /// The product of two thin matrices, as in LoRA (Hu et al. 2022).
    LowRank,
    /// To the rows from this one on.
    Rows(i64),
}

#[derive(Default)]
pub struct Tuning {
    pub parameters: Vec<Parameter>,
    pretrained: Weights,
    /// For some of the pretrained tensors: the kind of change, and what it is multiplied by.
    changes: BTreeMap<String, (Change, f64)>,
}

fn factors(name: &str) -> [String; 2] {
    ["down", "up"].map(|factor| format!("{name}.{factor}"))
}

impl Tuning {
    pub fn afresh(parameters: Vec<Parameter>) -> Self {
        Self { parameters, ..Self::default() }
    }

    /// Changes of `rank` to the linear layers or, if that is zero, changes to whole tensors; but none to what is
    /// `frozen`. The last `new_tokens` rows of the embeddings and the head are learned in any case.
    pub fn of(network: &Network, pretrained: Weights, rank: usize, frozen: &[Frozen], new_tokens: i64) -> Result<Self> {
        let (mut tuning, names) = (Self { pretrained, ..Self::default() }, network.names);
        let learns_embeddings = rank == 0 && !frozen.contains(&Frozen::Embeddings);
        for table in [names.table(), names.head()] {
            if learns_embeddings {
                tuning.change_whole(table, false);
            } else if new_tokens > 0 {
                tuning.change_rows(table, new_tokens);
            }
        }
        for stack in [ENCODER, DECODER] {
            let is_free = |layer: usize| {
                let covers = |own: usize, layers: Option<usize>| own == stack && layers.is_none_or(|top| layer < top);
                !frozen.iter().any(|part| matches!(*part, Frozen::Stack(own, layers) if covers(own, layers)))
            };
            let (mut linear, mut others) = (Vec::new(), Vec::new());
            for (_, sublayer) in network.sublayers(stack).filter(|&(layer, _)| is_free(layer)) {
                linear.extend(sublayer.inputs.into_iter().chain([sublayer.output]));
                others.push(sublayer.norm);
            }
            if rank > 0 {
                linear.iter().for_each(|module| tuning.change_low_rank(&format!("{module}.weight"), rank));
                continue;
            }
            others.extend(is_free(network.stacks[stack].layers - 1).then(|| names.last_norm(stack)));
            if names == Names::Whisper && stack == ENCODER {
                // Its positions are sinusoids, and stay so.
                others.extend(CONVOLUTIONS.iter().filter(|_| is_free(0)).map(|(module, _)| module.to_string()));
            } else if learns_embeddings && is_free(0) {
                tuning.change_whole(&names.positions(stack), false);
            }
            for module in linear.iter().chain(&others) {
                tuning.change_whole(&format!("{module}.weight"), linear.contains(module));
                tuning.change_whole(&format!("{module}.bias"), false);
            }
        }
        if tuning.changes.values().all(|(change, _)| matches!(change, Change::Rows(_))) {
            return Err(Error::invalid("--freeze leaves nothing to train"));
        }
        Ok(tuning)
    }

    /// Notes a `change` to the tensor `name`, and gives that tensor's shape. Families lack some, such as biases.
    fn change(&mut self, name: &str, change: impl FnOnce(&[i64]) -> (Change, f64)) -> Option<Vec<i64>> {
        let tensor = self.pretrained.get(name)?;
        let (size, (change, scale)) =
            (tensor.square().mean(Kind::Double).sqrt().double_value(&[]), change(&tensor.size()));
        self.changes.insert(name.into(), (change, scale * size.max(LEAST_SIZE)));
        Some(tensor.size())
    }

    fn change_whole(&mut self, name: &str, is_linear: bool) {
        let Some(shape) = self.change(name, |_| (Change::Whole, WHOLE_SCALE)) else { return };
        let role = if is_linear { Role::Matrix(0.0) } else { Role::Table(0.0) };
        self.parameters.push(Parameter { name: name.into(), shape, role });
    }

    fn change_rows(&mut self, name: &str, rows: i64) {
        let Some(shape) = self.change(name, |shape| (Change::Rows(shape[0] - rows), ROWS_SCALE)) else { return };
        self.parameters.push(Parameter { name: name.into(), shape: vec![rows, shape[1]], role: Role::Table(0.0) });
    }

    fn change_low_rank(&mut self, name: &str, rank: usize) {
        let change = |shape: &[i64]| (Change::LowRank, LOW_RANK_SCALE * (shape[1] as f64 / rank as f64).sqrt());
        let (Some(shape), [down, up]) = (self.change(name, change), factors(name)) else { return };
        self.parameters.push(Parameter { name: down, shape: vec![rank as i64, shape[1]], role: Role::Matrix(1.0) });
        self.parameters.push(Parameter { name: up, shape: vec![shape[0], rank as i64], role: Role::Matrix(0.0) });
    }

    /// The number of pretrained values.
    pub fn pretrained_len(&self) -> u64 {
        self.pretrained.values().map(|tensor| tensor.numel() as u64).sum()
    }

    pub fn view<'a>(&'a self, learned: &'a Weights) -> View<'a> {
        View { tuning: self, learned }
    }
}

/// The network's weights, given values for the parameters.
pub struct View<'a> {
    tuning: &'a Tuning,
    learned: &'a Weights,
}

impl View<'_> {
    /// The tensors that bear the network's own names.
    fn base(&self) -> &Weights {
        if self.tuning.pretrained.is_empty() { self.learned } else { &self.tuning.pretrained }
    }

    pub fn has(&self, name: &str) -> bool {
        self.base().contains_key(name)
    }

    /// Without any change of low rank, which [`Self::linear`] applies.
    pub fn get(&self, name: &str) -> Tensor {
        let base = &self.base()[name];
        match self.tuning.changes.get(name) {
            Some(&(Change::Whole, scale)) => &self.learned[name] * scale + base,
            Some(&(Change::Rows(first), scale)) => {
                let rows = &self.learned[name] * scale + base.slice(0, first, None, 1);
                Tensor::cat(&[base.narrow(0, 0, first), rows], 0)
            }
            Some((Change::LowRank, _)) | None => base.shallow_clone(),
        }
    }

    /// A module's weight and its bias.
    pub fn module(&self, module: &str) -> [Option<Tensor>; 2] {
        ["weight", "bias"].map(|part| format!("{module}.{part}")).map(|name| self.has(&name).then(|| self.get(&name)))
    }

    /// The two factors of a change of low rank to `name`, if it has one.
    fn low_rank(&self, name: &str) -> Option<(&Tensor, Tensor)> {
        let Some(&(Change::LowRank, scale)) = self.tuning.changes.get(name) else { return None };
        let [down, up] = factors(name).map(|factor| &self.learned[&factor]);
        Some((down, up * scale))
    }

    /// Takes `rows` through the linear layer `module`.
    pub fn linear(&self, module: &str, rows: &Tensor) -> Tensor {
        let (weight, bias) = (format!("{module}.weight"), format!("{module}.bias"));
        let mut out = rows.linear(&self.get(&weight), self.has(&bias).then(|| self.get(&bias)));
        match self.low_rank(&weight) {
            Some((down, up)) => out.addmm_(&rows.mm(&down.tr()), &up.tr()),
            None => out,
        }
    }

    /// The table `name`, as an output layer.
    pub fn head(&self, name: &str) -> Head {
        let matrix = self.get(name);
        let first_learned = match self.tuning.changes.get(name) {
            Some(&(Change::Rows(first), _)) => first,
            _ if matrix.requires_grad() => 0,
            _ => matrix.size()[0],
        };
        Head { matrix, first_learned }
    }

    /// Every tensor, with all its changes.
    pub fn merged(&self) -> Weights {
        let merged = |name: &String| match self.low_rank(name) {
            Some((down, up)) => self.get(name).addmm(&up, down),
            None => self.get(name),
        };
        self.base().keys().map(|name| (name.clone(), merged(name))).collect()
    }
}
