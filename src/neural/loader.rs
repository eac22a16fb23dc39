//! Hands a checkpoint's parameters to a back end, one at a time, and checks each against the shape.

use std::collections::HashMap;

use super::checkpoint::Parameters;
use crate::backend::{Backend, Linear, Norm, NormKind};
use crate::base::{Array, Error, Monitor, Result};

pub struct Loader<'a, B: Backend> {
    backend: &'a B,
    parameters: &'a Parameters,
    monitor: &'a Monitor,
    /// What the back end already has, with its rows and columns, so that tied matrices stay one.
    taken: HashMap<String, ([usize; 2], B::Matrix)>,
}

fn damaged(name: &str) -> Error {
    Error::bad_input(format!("the model file is damaged: the tensor {name} is missing or has the wrong shape"))
}

impl<'a, B: Backend> Loader<'a, B> {
    pub fn new(backend: &'a B, parameters: &'a Parameters, monitor: &'a Monitor) -> Self {
        Self { backend, parameters, monitor, taken: HashMap::new() }
    }

    pub fn matrix(&mut self, name: &str, rows: usize, columns: usize) -> Result<B::Matrix> {
        if !self.taken.contains_key(name) {
            let matrices = &self.parameters.matrices;
            self.monitor.progress("loading", self.taken.len() as u64, Some(matrices.len() as u64))?;
            let matrix = matrices.get(name).ok_or_else(|| damaged(name))?;
            let taken = matrix
                .convert(name, |weights| Ok(([weights.rows(), weights.columns()], self.backend.matrix(weights)?)))?;
            self.taken.insert(name.to_owned(), taken);
        }
        let (size, matrix) = &self.taken[name];
        if *size == [rows, columns] { Ok(matrix.clone()) } else { Err(damaged(name)) }
    }

    pub fn optional_vector(&self, name: &str, len: usize) -> Result<Option<B::Vector>> {
        match self.parameters.vectors.get(name) {
            Some(values) if values.len() != len => Err(damaged(name)),
            values => values.map(|values| self.backend.vector(values)).transpose(),
        }
    }

    pub fn vector(&self, name: &str, len: usize) -> Result<B::Vector> {
        self.optional_vector(name, len)?.ok_or_else(|| damaged(name))
    }

    pub fn linear(&mut self, name: &str, outputs: usize, inputs: usize) -> Result<Linear<B>> {
        let weight = self.matrix(&format!("{name}.weight"), outputs, inputs)?;
        Ok(Linear { weight, bias: self.optional_vector(&format!("{name}.bias"), outputs)? })
    }

    /// Numbers that stay on the host.
    pub fn numbers(&self, name: &str, len: usize) -> Result<Array<f32>> {
        self.parameters.vectors.get(name).filter(|values| values.len() == len).cloned().ok_or_else(|| damaged(name))
    }

    pub fn norm(&self, name: &str, kind: NormKind, width: usize, epsilon: f32) -> Result<Norm<B>> {
        let gain = self.vector(&format!("{name}.gain"), width)?;
        Ok(Norm { kind, gain, bias: self.optional_vector(&format!("{name}.bias"), width)?, epsilon })
    }

    /// The output head, whose matrix is called `name`.
    pub fn head(&mut self, name: &str, outputs: usize, inputs: usize) -> Result<Linear<B>> {
        Ok(Linear { weight: self.matrix(name, outputs, inputs)?, bias: self.optional_vector("head.bias", outputs)? })
    }
}
