//! The layers of the feed-forward language model.

use super::loader::Loader;
use super::shape::{FeedForwardShape, SIZE_LIMIT};
use crate::backend::{Backend, Buffer, Embedding, Linear, Placement, Queue};
use crate::base::{Error, Result};

pub struct FeedForward<B: Backend> {
    pub shape: FeedForwardShape,
    embedding: Embedding<B>,
    hidden: Vec<Linear<B>>,
    widths: Vec<usize>,
}

impl<B: Backend> FeedForward<B> {
    pub fn load(loader: &mut Loader<'_, B>, shape: &FeedForwardShape) -> Result<Self> {
        let table = loader.matrix(&shape.table, shape.vocabulary, shape.embedding_width)?;
        let widths = shape.widths();
        if !(1..=SIZE_LIMIT).contains(&widths[0]) {
            return Err(Error::bad_input(format!("a network cannot have a context of {} tokens", shape.context)));
        }
        let hidden =
            widths.windows(2).enumerate().map(|(i, pair)| loader.linear(&format!("hidden.{i}"), pair[1], pair[0]));
        let hidden = hidden.collect::<Result<_>>()?;
        Ok(Self { shape: shape.clone(), embedding: Embedding { table, scale: 1.0, positions: None }, hidden, widths })
    }

    /// The width of the states that go to the head.
    pub fn width(&self) -> usize {
        self.widths[self.hidden.len()]
    }

    /// A stream for the embeddings, and a buffer for the input and for each layer's output.
    pub fn buffers(&self, queue: &mut B::Queue) -> Vec<Buffer> {
        let stream = queue.stream(self.widths[0]);
        std::iter::once(stream).chain(self.widths.iter().map(|&width| queue.buffer(width))).collect()
    }

    /// Runs the batch through the layers, and names the buffer that then holds the states.
    pub fn forward(&self, queue: &mut B::Queue, buffers: &[Buffer]) -> Result<Buffer> {
        queue.embed(&self.embedding, buffers[0])?;
        queue.norm(buffers[0], None, Placement::Branch, buffers[1])?;
        for (linear, pair) in self.hidden.iter().zip(buffers[1..].windows(2)) {
            queue.linear(pair[0], linear, self.shape.activation, pair[1])?;
        }
        Ok(buffers[buffers.len() - 1])
    }
}
