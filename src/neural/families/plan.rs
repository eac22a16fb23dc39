//! Picks a checkpoint's tensors, checks their shapes, and files them under the names that all families share.

use std::collections::BTreeSet;
use std::path::Path;

use crate::backend::{NormKind, Placement, Weights};
use crate::base::{Array, Error, Monitor, Result};
use crate::neural::checkpoint::{Matrix, Parameters};
use crate::neural::files::{Tensor, Tensors};
use crate::neural::shape::StackShape;

/// Wrappers in `transformers` put one of these before every name, or none.
const PREFIXES: [&str; 4] = ["", "model.", "transformer.", "wav2vec2."];

/// The endings of tensors that old checkpoints hold and that no network reads.
const LEFTOVERS: [&str; 6] = [
    ".masked_spec_embed",
    ".attn.bias",
    ".attn.masked_bias",
    ".rotary_emb.inv_freq",
    ".embed_positions.weights",
    ".EncDecAttention.relative_attention_bias.weight",
];

/// What a family calls the modules of one block, after the block's own prefix.
#[derive(Clone, Copy)]
pub struct BlockNames {
    /// Queries, keys and values, or one module for all three; then the output.
    pub attention: &'static [&'static str],
    /// Queries, keys, values and output; empty if the block sees no source.
    pub cross_attention: &'static [&'static str],
    /// The gate if there is one, the way up, and the way down.
    pub feed_forward: &'static [&'static str],
    /// One for each sublayer.
    pub norms: &'static [&'static str],
    pub attention_bias: bool,
    pub feed_forward_bias: bool,
}

/// The tensors of a folder, and the parameters picked from them so far.
pub struct Plan {
    /// What to call the folder in messages.
    place: String,
    tensors: Tensors,
    used: BTreeSet<String>,
    /// Tables with their tensors, so that equal ones are kept once.
    tables: Vec<(String, Tensor)>,
    /// Whether linear layers are stored `[inputs, outputs]`, as GPT-2's are.
    pub transposed: bool,
    /// The ending of the modules that have no bias where their neighbours have, as Whisper's keys.
    pub unbiased: Option<&'static str>,
    pub parameters: Parameters,
}

impl Plan {
    pub fn new(folder: &Path, tensors: Tensors) -> Self {
        Self {
            place: folder.display().to_string(),
            tensors,
            used: BTreeSet::new(),
            tables: Vec::new(),
            transposed: false,
            unbiased: None,
            parameters: Default::default(),
        }
    }

    fn find(&self, name: &str) -> Option<(&String, &Tensor)> {
        PREFIXES.iter().find_map(|prefix| self.tensors.get_key_value(&format!("{prefix}{name}")))
    }

    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// The length of a tensor's first axis, or zero if there is no such tensor.
    pub fn rows(&self, name: &str) -> usize {
        self.find(name).and_then(|(_, tensor)| tensor.shape.first().copied()).unwrap_or(0)
    }

    /// Gives up the parameters, with a warning if some tensors were never asked for.
    pub fn finish(self, monitor: &Monitor) -> Parameters {
        if let unused @ [first, ..] = &self.unused()[..] {
            let (folder, count) = (&self.place, unused.len());
            monitor.warn(format_args!("{folder}: config.json has no use for {count} of the tensors, such as {first}"));
        }
        self.parameters
    }

    fn unused(&self) -> Vec<&str> {
        let is_leftover = |name: &str| LEFTOVERS.iter().any(|ending| name.ends_with(ending));
        self.tensors
            .keys()
            .map(String::as_str)
            .filter(|name| !self.used.contains(*name) && !is_leftover(name))
            .collect()
    }

    fn tensor(&mut self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let found = self.find(name).map(|(name, tensor)| (name.clone(), tensor.clone()));
        let (name, tensor) =
            found.ok_or_else(|| Error::bad_input(format!("{}: the tensor {name} is missing", self.place)))?;
        if tensor.shape != shape {
            let message = format!("the tensor {name} has shape {:?}, but config.json implies {shape:?}", tensor.shape);
            return Err(Error::bad_input(message).at(&self.place));
        }
        tensor.check().map_err(|error| error.at(format_args!("{}: the tensor {name}", self.place)))?;
        self.used.insert(name);
        Ok(tensor)
    }

    /// The numbers of a small tensor.
    pub fn values(&mut self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let values = self.tensor(name, shape)?.to_vec()?;
        self.finite(name, values)
    }

    fn finite(&self, name: &str, values: Vec<f32>) -> Result<Vec<f32>> {
        match values.iter().find(|value| !value.is_finite()) {
            Some(value) => {
                Err(Error::bad_input(format!("the tensor {name} holds the non-finite number {value}")).at(&self.place))
            }
            None => Ok(values),
        }
    }

    pub fn set_vector(&mut self, name: impl Into<String>, values: &[f32]) -> Result<()> {
        self.parameters.vectors.insert(name.into(), Array::copy_of(values)?);
        Ok(())
    }

    /// Files the first of `aliases` that exists, an embedding table or a head, under `name`. If an
    /// equal table is already filed, gives its name instead.
    pub fn table(&mut self, name: &str, aliases: &[&str], rows: usize, columns: usize) -> Result<String> {
        let alias = aliases.iter().copied().find(|alias| self.has(alias)).unwrap_or(aliases[0]);
        let tensor = self.tensor(alias, &[rows, columns])?;
        let others: Vec<String> = aliases.iter().filter_map(|alias| Some(self.find(alias)?.0.clone())).collect();
        self.used.extend(others);
        for (earlier, other) in &self.tables {
            if tensor.equals(other)? {
                return Ok(earlier.clone());
            }
        }
        self.tables.push((name.to_owned(), tensor.clone()));
        self.parameters.matrices.insert(name.to_owned(), Matrix::Parts(alias.to_owned(), vec![tensor]));
        Ok(name.to_owned())
    }

    /// The head's matrix: `alias`, or else the embedding `table` if the two may be `tied`.
    pub fn head(&mut self, alias: &str, tied: bool, table: &str, rows: usize, columns: usize) -> Result<String> {
        if tied && !self.has(alias) { Ok(table.to_owned()) } else { self.table("head.weight", &[alias], rows, columns) }
    }

    /// Files one product that does the work of all `modules`, each given with its number of outputs.
    pub fn linear(&mut self, name: &str, modules: &[(String, usize)], inputs: usize, bias: bool) -> Result<()> {
        let (mut parts, mut labels, mut biases) = (Vec::new(), Vec::new(), Vec::new());
        for &(ref module, outputs) in modules {
            let weight = format!("{module}.weight");
            parts.push(match self.transposed {
                true => self.tensor(&weight, &[inputs, outputs])?.transposed(),
                false => self.tensor(&weight, &[outputs, inputs])?,
            });
            labels.push(weight);
            if self.unbiased.is_some_and(|ending| module.ends_with(ending)) {
                biases.resize(biases.len() + outputs, 0.0);
            } else if bias {
                biases.extend(self.values(&format!("{module}.bias"), &[outputs])?);
            }
        }
        self.parameters.matrices.insert(format!("{name}.weight"), Matrix::Parts(labels.join(" or "), parts));
        if bias { self.set_vector(format!("{name}.bias"), &biases) } else { Ok(()) }
    }

    /// The numbers of a convolution's `[outputs, inputs, taps]` tensor, as `[outputs, taps, inputs]`.
    pub fn taps(&mut self, name: &str, shape: [usize; 3]) -> Result<Vec<f32>> {
        let mut tensor = self.tensor(name, &shape)?;
        tensor.shape.swap(1, 2);
        tensor.strides.swap(1, 2);
        self.finite(name, tensor.to_vec()?)
    }

    /// Files a convolution with the `weights` of [`Self::taps`], and the bias of `module` if it is given.
    pub fn convolution(&mut self, name: &str, weights: &[f32], outputs: usize, module: Option<&str>) -> Result<()> {
        let weights = Weights::from_f32(outputs, weights.len() / outputs, weights)?;
        self.parameters.matrices.insert(format!("{name}.weight"), Matrix::Stored(weights));
        module.map_or(Ok(()), |module| self.vector(&format!("{name}.bias"), &format!("{module}.bias"), &[outputs]))
    }

    /// Files the numbers of the tensor `theirs` under `name`.
    pub fn vector(&mut self, name: &str, theirs: &str, shape: &[usize]) -> Result<()> {
        let values = self.values(theirs, shape)?;
        self.set_vector(name, &values)
    }

    /// Files the gain and bias of the norm `module` under `name`.
    pub fn norm(&mut self, name: &str, module: &str, width: usize) -> Result<()> {
        self.vector(&format!("{name}.gain"), &format!("{module}.weight"), &[width])?;
        self.vector(&format!("{name}.bias"), &format!("{module}.bias"), &[width])
    }

    /// Files every block of a stack. Those of `block(layer)` are called as `names` says, and a
    /// pre-norm stack ends with `last_norm`, whose output is multiplied by `last_scale`.
    pub fn stack(
        &mut self,
        stack: &str,
        shape: &StackShape,
        block: impl Fn(usize) -> String,
        names: &BlockNames,
        (last_norm, last_scale): (&str, f32),
    ) -> Result<()> {
        shape.check().map_err(|error| error.at(&self.place))?;
        let (width, queries, keys, inner) = (shape.width, shape.query_width(), shape.key_width(), shape.inner_width);
        let mut norms = Vec::new();
        for layer in 0..shape.layers {
            let block = block(layer);
            let mut linear = |name: &str, modules: &[&str], outputs: &[usize], inputs: usize, bias: bool| {
                let modules: Vec<_> = modules.iter().map(|m| format!("{block}.{m}")).zip(outputs.to_vec()).collect();
                self.linear(&format!("{stack}.{layer}.{name}"), &modules, inputs, bias)
            };
            let bias = names.attention_bias;
            let (first, last) = names.attention.split_at(names.attention.len() - 1);
            let outputs: &[usize] = if first.len() == 1 { &[queries + 2 * keys] } else { &[queries, keys, keys] };
            linear("attention.input", first, outputs, width, bias)?;
            linear("attention.output", last, &[width], queries, bias)?;
            if let &[query, key, value, output] = names.cross_attention {
                linear("cross.input", &[query], &[queries], width, bias)?;
                linear("cross.source", &[key, value], &[keys, keys], width, bias)?;
                linear("cross.output", &[output], &[width], queries, bias)?;
            }
            let (first, last) = names.feed_forward.split_at(names.feed_forward.len() - 1);
            linear("feed_forward.input", first, &[inner, inner], width, names.feed_forward_bias)?;
            linear("feed_forward.output", last, &[width], inner, names.feed_forward_bias)?;
            norms.extend(names.norms.iter().map(|norm| (format!("{block}.{norm}"), 1.0)));
            if let Some(inner) = shape.adapter_width {
                linear("adapter.input", &["adapter_layer.linear_1"], &[inner], width, true)?;
                linear("adapter.output", &["adapter_layer.linear_2"], &[width], inner, true)?;
                norms.push((format!("{block}.adapter_layer.norm"), 1.0));
            }
        }
        // Norm n follows the nth sublayer. So pre-norm is the same loop, with a norm 0 on the embeddings.
        let first = usize::from(shape.placement == Placement::Stream);
        if shape.placement == Placement::Branch {
            norms.push((last_norm.to_owned(), last_scale));
        }
        for (index, (module, scale)) in (first..).zip(norms) {
            let parts = [("weight", "gain"), ("bias", "bias")];
            for (theirs, ours) in &parts[..if shape.norm == NormKind::Layer { 2 } else { 1 }] {
                let mut values = self.values(&format!("{module}.{theirs}"), &[width])?;
                values.iter_mut().for_each(|value| *value *= scale);
                self.set_vector(format!("{stack}.norm.{index}.{ours}"), &values)?;
            }
        }
        Ok(())
    }
}
