//! All that a run has reached, and its checkpoint: a container, written atomically and checked when it is read.

use std::path::Path;

use fastrand::Rng;
use lugha::base::{Bytes, Container, LoadMode, Monitor};
use lugha::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tch::{Device, Kind, Tensor};

use super::Point;
use super::optimizer::Method;
use crate::torch;
use crate::weights::{self, Parameter, Weights};

const KIND: &str = "training checkpoint";

/// The numbers of a run.
#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    /// What was trained, on what and how.
    pub identity: Value,
    pub steps: u64,
    pub tokens: u64,
    /// With validations and checkpoints.
    pub seconds: f64,
    /// In the steps alone.
    pub step_seconds: f64,
    /// In the last validation.
    pub validation_seconds: f64,
    /// The sum of the losses since the last point, and their number.
    pub recent: (f64, u64),
    pub first_loss: f64,
    pub smoothed_loss: f64,
    /// How often the learning rate has been halved.
    pub halvings: i32,
    /// The validations since the last that brought a gain.
    pub idle: usize,
    pub curve: Vec<Point>,
    /// The place in the curve of the best point.
    pub best: Option<usize>,
    pub has_diverged: bool,
}

pub struct State {
    pub record: Record,
    pub weights: Weights,
    pub moments: Weights,
    /// A mean of the recent weights, which is what is validated and kept.
    pub average: Weights,
    /// The average at the best point.
    pub best: Weights,
}

/// The first setting that differs, as the user knows it.
fn difference(old: &Value, new: &Value) -> Option<String> {
    let (key, _) =
        new.as_object()?.iter().filter(|&(key, value)| old[key] != *value).min_by_key(|(key, _)| !key.contains(' '))?;
    Some(if key.contains(' ') { format!("another {key}") } else { format!("another --{}", key.replace('_', "-")) })
}

impl State {
    pub fn new(identity: Value, parameters: &[Parameter], method: Method, random: &mut Rng, device: Device) -> Self {
        let initial = |parameter: &Parameter| (parameter.name.clone(), parameter.initial(random, device));
        let weights: Weights = parameters.iter().map(initial).collect();
        let mut moments = Weights::new();
        for parameter in parameters {
            let zeros = |name| (name, Tensor::zeros(&parameter.shape, (Kind::Float, device)));
            moments.extend(method.moments(parameter).into_iter().map(zeros));
        }
        let (average, best) = (weights::copy(&weights), weights::copy(&weights));
        weights.values().for_each(|weight| drop(weight.set_requires_grad(true)));
        Self { record: Record { identity, ..Record::default() }, weights, moments, average, best }
    }

    /// Each tensor, with the name of its section.
    fn tensors(&self) -> impl Iterator<Item = (String, &Tensor)> {
        let sets =
            [("weight", &self.weights), ("moment", &self.moments), ("average", &self.average), ("best", &self.best)];
        sets.into_iter().flat_map(|(set, all)| all.iter().map(move |(name, tensor)| (format!("{set}.{name}"), tensor)))
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let mut container = Container::new(KIND, &self.record)?;
        self.tensors().for_each(|(name, tensor)| container.insert(&name, Bytes::from_owner(torch::bytes(tensor))));
        container.save(path, &Monitor::default())
    }

    /// Takes up the checkpoint at `path`, if it is of the same run. Only one that diverged gives way to another run.
    pub fn resume(&mut self, path: &Path) -> Result<()> {
        let container = Container::parse(&Bytes::open(path, LoadMode::Map)?)?;
        if container.kind() != KIND {
            return Err(Error::bad_input("this is no checkpoint"));
        }
        let record: Record = container.metadata()?;
        match difference(&record.identity, &self.record.identity) {
            Some(_) if record.has_diverged => return Ok(()),
            Some(other) => return Err(Error::invalid(format!("this is of a run with {other}"))),
            None => container.verify(&Monitor::default())?,
        }
        for (name, tensor) in self.tensors() {
            let bytes = container.section(&name)?;
            if bytes.len() != 4 * tensor.numel() {
                return Err(Error::bad_input(format!("{name} has the wrong size")));
            }
            tensor.detach().copy_(&Tensor::from_data_size(bytes, &tensor.size(), Kind::Float));
        }
        self.record = record;
        Ok(())
    }
}
