//! The sizes and settings of a network, in terms that all families share.

use serde::{Deserialize, Serialize};

use crate::backend::{Activation, NormKind, Placement};
use crate::base::{Error, Result};

/// The widest attention head that back ends take.
const HEAD_WIDTH_LIMIT: usize = 256;

/// The layers between the tokens and the output head.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    FeedForward(FeedForwardShape),
    Transformer { encoder: Option<StackShape>, decoder: StackShape },
}

/// A whole network.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shape {
    pub body: Body,
    /// The name of the head's matrix, which is that of an embedding table if the two are tied.
    pub head: String,
}

impl Shape {
    pub fn encoder(&self) -> Option<&StackShape> {
        match &self.body {
            Body::Transformer { encoder, .. } => encoder.as_ref(),
            Body::FeedForward(_) => None,
        }
    }

    /// The width of a row of scores.
    pub fn vocabulary(&self) -> usize {
        match &self.body {
            Body::Transformer { decoder, .. } => decoder.vocabulary,
            Body::FeedForward(shape) => shape.vocabulary,
        }
    }

    /// The width of the states that go to the head.
    pub fn state_width(&self) -> usize {
        match &self.body {
            Body::Transformer { decoder, .. } => decoder.width,
            Body::FeedForward(shape) => shape.widths()[shape.hidden_widths.len()],
        }
    }
}

/// Bengio's language model: the embeddings of the last few tokens side by side, then hidden layers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FeedForwardShape {
    pub table: String,
    pub vocabulary: usize,
    pub context: usize,
    pub embedding_width: usize,
    pub hidden_widths: Vec<usize>,
    pub activation: Activation,
}

impl FeedForwardShape {
    /// The width of the embeddings side by side, and then of each hidden layer.
    pub fn widths(&self) -> Vec<usize> {
        [&[self.context.saturating_mul(self.embedding_width)], &self.hidden_widths[..]].concat()
    }
}

/// How a stack knows the order of its tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// A row of `positions` is added to each embedding.
    Added,
    /// Queries and keys are turned by the frequencies in `rotary`.
    Rotary,
    /// Attention scores get the bias in `relative`, which no longer changes past `reach`.
    Relative {
        /// A distance in tokens.
        reach: usize,
    },
    /// The rows are frames of speech that come with their order in them. There are no tokens, and no table.
    Given,
}

/// An encoder or a decoder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StackShape {
    /// The name of the embedding table, which stacks may share.
    pub table: String,
    /// The rows of that table.
    pub vocabulary: usize,
    /// What embeddings are multiplied by.
    pub embedding_scale: f32,
    /// The longest sequence.
    pub positions: usize,
    /// How it knows the order of its tokens.
    pub order: Order,
    /// The number of blocks.
    pub layers: usize,
    /// The width of the residual stream.
    pub width: usize,
    /// The heads of queries.
    pub heads: usize,
    /// The heads of keys and values, which those of queries share evenly.
    pub kv_heads: usize,
    /// The width of any one head.
    pub head_width: usize,
    /// What the products of queries and keys are multiplied by.
    pub attention_scale: f32,
    /// The width of the feed-forward layers.
    pub inner_width: usize,
    /// Their activation.
    pub activation: Activation,
    /// Whether the activation's result multiplies a second product.
    pub gated: bool,
    /// The inner width of the adapter that ends each of MMS's blocks.
    pub adapter_width: Option<usize>,
    /// The kind of all its norms.
    pub norm: NormKind,
    /// What a norm adds to the variance.
    pub epsilon: f32,
    /// Where the norms stand.
    pub placement: Placement,
}

impl StackShape {
    /// The width of all heads' queries.
    pub(crate) fn query_width(&self) -> usize {
        self.heads * self.head_width
    }

    /// The width of all heads' keys, which is also that of their values.
    pub(crate) fn key_width(&self) -> usize {
        self.kv_heads * self.head_width
    }

    /// Whether a norm comes before the first block.
    pub(crate) fn has_first_norm(&self) -> bool {
        self.placement == Placement::Branch || self.order == Order::Given
    }

    /// Refuses sizes that make no sense together, before anything is computed from them.
    pub fn check(&self) -> Result<()> {
        let Self { heads, kv_heads, head_width, .. } = *self;
        let reach = if let Order::Relative { reach } = self.order { reach } else { 1 };
        let sizes = [heads, kv_heads, head_width, reach, self.layers, self.positions, self.width, self.inner_width];
        let adapter_width = self.adapter_width.unwrap_or(1);
        if let Some(size) = sizes.into_iter().chain([adapter_width]).find(|size| !(1..=SIZE_LIMIT).contains(size)) {
            return Err(Error::bad_input(format!("a network cannot have a dimension of {size}")));
        }
        if !heads.is_multiple_of(kv_heads) {
            return Err(Error::bad_input(format!("{heads} attention heads cannot share {kv_heads} key heads evenly")));
        }
        if head_width > HEAD_WIDTH_LIMIT {
            let message = format!("attention heads are {head_width} wide, and the limit is {HEAD_WIDTH_LIMIT}");
            return Err(Error::unsupported(message));
        }
        if self.order == Order::Rotary && !head_width.is_multiple_of(2) {
            return Err(Error::bad_input(format!("rotary positions need an even head width, not {head_width}")));
        }
        Ok(())
    }
}

/// The largest dimension of a network. Products of a few such sizes cannot overflow.
pub const SIZE_LIMIT: usize = 1 << 24;
