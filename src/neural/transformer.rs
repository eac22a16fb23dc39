//! The one transformer block, and the stacks that are made of it.
//!
//! Every sublayer ends by adding to the residual stream and normalising for whatever comes next.
//! Pre-norm and post-norm then differ only in whether the stream keeps the normalised form.

use super::loader::Loader;
use super::shape::{Order, StackShape};
use super::whisper::Listener;
use crate::backend::{
    Activation, Attention, Backend, Buffer, Embedding, Linear, Norm, Placement, Pool, Queue, RelativeBias,
};
use crate::base::{Error, Result};

/// That of the norm before an adapter, whatever the other norms have.
const ADAPTER_EPSILON: f32 = 1e-5;

/// A product, some work on its result, a product back into the stream, and the norm that follows.
struct Sublayer<B: Backend> {
    input: Linear<B>,
    output: Linear<B>,
    norm: Norm<B>,
}

struct Block<B: Backend> {
    attention: Sublayer<B>,
    /// Attention over the source, and the product that makes its keys and values from the encoder's output.
    cross: Option<(Sublayer<B>, Linear<B>)>,
    feed_forward: Sublayer<B>,
    adapter: Option<Sublayer<B>>,
}

/// An encoder or a decoder. Only the keys that a batch lists make the one see ahead and the other not.
pub struct Stack<B: Backend> {
    pub shape: StackShape,
    /// `None` if the rows are frames, with which the caller starts the stream.
    embedding: Option<Embedding<B>>,
    first_norm: Option<Norm<B>>,
    pub attention: Attention<B>,
    pub cross_attention: Attention<B>,
    blocks: Vec<Block<B>>,
}

/// The working memory of one [`Stack`] on one queue.
#[derive(Clone, Copy)]
pub struct Buffers {
    pub stream: Buffer,
    /// `[rows, width]`: each sublayer's input, and at last the stack's output.
    pub states: Buffer,
    qkv: Buffer,
    queries: Buffer,
    keys_and_values: Buffer,
    attended: Buffer,
    inner: Buffer,
    adapted: Option<Buffer>,
}

impl<B: Backend> Stack<B> {
    /// Loads the stack called `name`, which attends to the states of `source` if that is given.
    pub fn load(
        loader: &mut Loader<'_, B>,
        name: &str,
        shape: &StackShape,
        source: Option<&StackShape>,
    ) -> Result<Self> {
        shape.check()?;
        let StackShape { width, heads, kv_heads, head_width, inner_width, attention_scale: scale, .. } = *shape;
        let (queries, keys) = (shape.query_width(), shape.key_width());
        let plain_attention = |over: &StackShape| {
            let whole_sequences = over.order == Order::Given;
            Attention { heads, kv_heads, head_width, scale, rotary: None, relative: None, whole_sequences }
        };
        let (mut attention, mut positions) = (plain_attention(shape), None);
        match shape.order {
            Order::Added => positions = Some(loader.vector(&format!("{name}.positions"), shape.positions * width)?),
            Order::Rotary => attention.rotary = Some(loader.vector(&format!("{name}.rotary"), head_width / 2)?),
            Order::Relative { reach } => {
                let table = loader.vector(&format!("{name}.relative"), heads * (2 * reach + 1))?;
                attention.relative = Some(RelativeBias { table, reach });
            }
            Order::Given => {}
        }
        let table = (shape.order != Order::Given).then(|| loader.matrix(&shape.table, shape.vocabulary, width));
        let embedding = table.transpose()?.map(|table| Embedding { table, scale: shape.embedding_scale, positions });
        let norm = |loader: &Loader<'_, B>, index: usize| {
            loader.norm(&format!("{name}.norm.{index}"), shape.norm, width, shape.epsilon)
        };
        let first_norm = shape.has_first_norm().then(|| norm(loader, 0)).transpose()?;
        let (mut blocks, mut sublayers) = (Vec::new(), 0);
        for layer in 0..shape.layers {
            let mut sublayer = |loader: &mut Loader<'_, B>, part: &str, outputs: usize, inputs: usize| {
                sublayers += 1;
                Ok::<_, Error>(Sublayer {
                    input: loader.linear(&format!("{name}.{layer}.{part}.input"), outputs, width)?,
                    output: loader.linear(&format!("{name}.{layer}.{part}.output"), width, inputs)?,
                    norm: norm(loader, sublayers)?,
                })
            };
            let attention = sublayer(loader, "attention", queries + 2 * keys, queries)?;
            let cross = match source {
                Some(source) => Some((
                    sublayer(loader, "cross", queries, queries)?,
                    loader.linear(&format!("{name}.{layer}.cross.source"), 2 * keys, source.width)?,
                )),
                None => None,
            };
            let mut feed_forward =
                sublayer(loader, "feed_forward", inner_width << u32::from(shape.gated), inner_width)?;
            let adapter = shape.adapter_width.map(|inner| sublayer(loader, "adapter", inner, inner)).transpose()?;
            if adapter.is_some() {
                feed_forward.norm.epsilon = ADAPTER_EPSILON;
            }
            blocks.push(Block { attention, cross, feed_forward, adapter });
        }
        let cross_attention = plain_attention(source.unwrap_or(shape));
        Ok(Self { shape: shape.clone(), embedding, first_norm, attention, cross_attention, blocks })
    }

    pub fn buffers(&self, queue: &mut B::Queue) -> Buffers {
        let (queries, keys) = (self.shape.query_width(), self.shape.key_width());
        Buffers {
            stream: queue.stream(self.shape.width),
            states: queue.buffer(self.shape.width),
            qkv: queue.buffer(queries + 2 * keys),
            queries: queue.buffer(queries),
            keys_and_values: queue.buffer(2 * keys),
            attended: queue.buffer(queries),
            inner: queue.buffer(self.shape.inner_width),
            adapted: self.shape.adapter_width.map(|width| queue.buffer(width)),
        }
    }

    /// Whether the two stacks, which never run at once, can work in the same [`Buffers`] and key pools.
    pub fn can_share_memory(&self, other: &Self) -> bool {
        let sizes =
            |shape: &StackShape| [shape.width, shape.heads, shape.kv_heads, shape.head_width, shape.inner_width];
        sizes(&self.shape) == sizes(&other.shape) && self.shape.adapter_width == other.shape.adapter_width
    }

    /// Runs the batch through the stack, into `buffers.states`. Layer `i` keeps its keys in `own[i]`
    /// and finds the source's in `source[i]`.
    pub fn forward(&self, queue: &mut B::Queue, buffers: &Buffers, own: &[Pool], source: &[Pool]) -> Result<()> {
        self.forward_keeping(queue, buffers, own, source, &[])
    }

    /// As [`Self::forward`], and leaves the queries that layer `i` puts to the source in `kept[i]`.
    pub fn forward_keeping(
        &self,
        queue: &mut B::Queue,
        buffers: &Buffers,
        own: &[Pool],
        source: &[Pool],
        kept: &[Buffer],
    ) -> Result<()> {
        let Buffers { stream, states, qkv, queries, attended, inner, adapted, .. } = *buffers;
        let (placement, first_norm) = (self.shape.placement, self.first_norm.as_ref());
        self.embedding.as_ref().map_or(Ok(()), |embedding| queue.embed(embedding, stream))?;
        queue.norm(stream, first_norm, first_norm.map_or(Placement::Branch, |_| placement), states)?;
        for (layer, Block { attention, cross, feed_forward, adapter }) in self.blocks.iter().enumerate() {
            queue.linear(states, &attention.input, Activation::Identity, qkv)?;
            queue.self_attend(qkv, &self.attention, own[layer], attended)?;
            queue.merge(attended, &attention.output, stream, &attention.norm, placement, states)?;
            if let Some((cross, _)) = cross {
                let queries = kept.get(layer).copied().unwrap_or(queries);
                queue.linear(states, &cross.input, Activation::Identity, queries)?;
                queue.cross_attend(queries, &self.cross_attention, source[layer], attended)?;
                queue.merge(attended, &cross.output, stream, &cross.norm, placement, states)?;
            }
            queue.linear(states, &feed_forward.input, self.shape.activation, inner)?;
            queue.merge(inner, &feed_forward.output, stream, &feed_forward.norm, placement, states)?;
            if let (Some(adapter), Some(adapted)) = (adapter, adapted) {
                queue.linear(states, &adapter.input, Activation::Relu, adapted)?;
                queue.merge(adapted, &adapter.output, stream, &adapter.norm, placement, states)?;
            }
        }
        Ok(())
    }

    /// Turns an encoder's output into the keys and values that each of this decoder's layers attends to.
    pub fn store_source(
        &self,
        queue: &mut B::Queue,
        encoded: Buffer,
        buffers: &Buffers,
        source: &[Pool],
    ) -> Result<()> {
        for ((_, linear), &pool) in self.blocks.iter().filter_map(|block| block.cross.as_ref()).zip(source) {
            queue.linear(encoded, linear, Activation::Identity, buffers.keys_and_values)?;
            queue.store(buffers.keys_and_values, pool)?;
        }
        Ok(())
    }
}

/// A language model, with an encoder a translator, or with a listener as well Whisper.
pub struct Transformer<B: Backend> {
    pub listener: Option<Listener<B>>,
    pub encoder: Option<Stack<B>>,
    pub decoder: Stack<B>,
}
