//! The parameters of each operation, held by a back end.

use super::{Backend, Buffer};
use crate::base::{Error, Result};

/// `input × weightᵀ + bias`.
pub struct Linear<B: Backend> {
    /// `[outputs, inputs]`.
    pub weight: B::Matrix,
    /// `[outputs]`.
    pub bias: Option<B::Vector>,
}

/// A function applied to each output of a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activation {
    /// `x`.
    Identity,
    /// `max(x, 0)`.
    Relu,
    /// `x Φ(x)`, with the exact error function.
    Gelu,
    /// The tanh approximation of GELU, as in GPT-2 and T5 v1.1.
    GeluTanh,
    /// `x σ(x)`, also called swish.
    Silu,
    /// `tanh(x)`.
    Tanh,
}

/// What a [`Norm`] divides by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NormKind {
    /// The standard deviation, after taking away the mean.
    Layer,
    /// The root mean square.
    Rms,
}

/// Normalises each row, then multiplies by `gain` and adds `bias`.
pub struct Norm<B: Backend> {
    /// What to divide by.
    pub kind: NormKind,
    /// `[columns]`.
    pub gain: B::Vector,
    /// `[columns]`.
    pub bias: Option<B::Vector>,
    /// Added to the variance or mean square.
    pub epsilon: f32,
}

/// Where a norm stands in relation to the residual stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    /// Pre-norm: the stream goes on as it is, and only the next sublayer sees it normalised.
    Branch,
    /// Post-norm: the stream itself is replaced by its normalised form.
    Stream,
}

/// `table[token] × scale + positions[position]`.
pub struct Embedding<B: Backend> {
    /// `[vocabulary, width]`.
    pub table: B::Matrix,
    /// The factor on the table's rows.
    pub scale: f32,
    /// `[most positions, width]`, learned or sinusoidal.
    pub positions: Option<B::Vector>,
}

/// What [`super::Queue::begin`] adds to each row.
pub enum Addend<'a, B: Backend> {
    /// The row of this `[most positions, width]` table at the row's position.
    Positions(&'a B::Vector),
    /// The same row of these activations.
    Rows(Buffer),
}

/// T5's bias on attention scores, by distance.
pub struct RelativeBias<B: Backend> {
    /// `[heads, 2 × reach + 1]`, at column `clamp(key position − query position, −reach, reach) + reach`.
    pub table: B::Vector,
    /// The distance past which the bias no longer changes.
    pub reach: usize,
}

/// `softmax(scale × q·k + bias) v` for each head.
pub struct Attention<B: Backend> {
    /// Query heads.
    pub heads: usize,
    /// Key and value heads; query head `h` uses number `h / (heads / kv_heads)`.
    pub kv_heads: usize,
    /// Columns in one head; at most 256.
    pub head_width: usize,
    /// The factor on `q·k`.
    pub scale: f32,
    /// `[head_width / 2]` angular frequencies. Columns `i` and `i + head_width / 2` of queries and keys
    /// are rotated by `position × rotary[i]`, as in Llama. Self-attention only.
    pub rotary: Option<B::Vector>,
    /// Self-attention only.
    pub relative: Option<RelativeBias<B>>,
    /// A promise that each list of keys is one whole sequence, which one run stored with positions from zero.
    /// A back end may then keep sequences in a form that suits long ones, such as speech.
    pub whole_sequences: bool,
}

impl<B: Backend> Attention<B> {
    /// Checks the arguments of [`super::Queue::attention_weights`] on `rows` queries.
    pub(super) fn check_weights(&self, head: usize, rows: usize, slots: &[u32], out: &[f32]) -> Result<()> {
        let (heads, keys, places) = (self.heads, slots.len(), out.len());
        if head < heads && keys > 0 && rows.checked_mul(keys) == Some(places) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "head {head} of {heads} cannot give {places} weights for {rows} rows and {keys} keys"
        )))
    }
}

/// A convolution over time, with rows as frames and columns as channels.
pub struct Convolution<B: Backend> {
    /// The weight is `[outputs, kernel × inputs / groups]`, tap by tap with a tap's channels together.
    pub linear: Linear<B>,
    /// Taps.
    pub kernel: usize,
    /// Input frames between output frames.
    pub stride: usize,
    /// Frames of zeros before and after each sequence.
    pub padding: [usize; 2],
    /// Independent groups of channels.
    pub groups: usize,
}

impl<B: Backend> Convolution<B> {
    /// The output frames of a sequence of `frames`.
    pub(crate) fn output_frames(&self, frames: usize) -> usize {
        (frames + self.padding[0] + self.padding[1]).checked_sub(self.kernel).map_or(0, |span| span / self.stride + 1)
    }
}
