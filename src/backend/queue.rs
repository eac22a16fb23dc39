//! The two traits that a back end implements.

use super::{Activation, Addend, Attention, Batch, Convolution, Embedding, Linear, Norm, Placement, Weights};
use crate::base::{Device, Result};
use crate::lm::{Candidate, Rows};
use crate::text::Token;

/// Names a `[rows, columns]` buffer of one [`Queue`]. Its rows are as many as were last written to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer(pub usize);

/// Names a `[slots, columns]` store of one [`Queue`], which outlives runs. The caller hands out the slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pool(pub usize);

/// A device and a precision. It holds weights, and starts no threads.
pub trait Backend: Send + Sync + Sized + 'static {
    /// A matrix in the back end's precision, good for products and for embedding. Clones share it.
    type Matrix: Clone + Send + Sync;
    /// Numbers that stay in f32. Clones share them.
    type Vector: Clone + Send + Sync;
    /// One user's working memory.
    type Queue: Queue<Self>;

    /// Where this back end computes.
    fn device(&self) -> Device;

    /// Takes a matrix: in place if it is already in the back end's form, otherwise converted.
    fn matrix(&self, weights: &Weights) -> Result<Self::Matrix>;

    /// Takes a bias, a gain or a table.
    fn vector(&self, values: &[f32]) -> Result<Self::Vector>;

    /// A queue with no buffers yet. The CPU uses `threads`: zero means one for each core, and one spawns none.
    fn queue(&self, threads: usize) -> Result<Self::Queue>;
}

/// Runs operations in order. A device may still be at work when a call returns; calls that give
/// numbers back wait for it. An operation's buffers must all be different ones.
pub trait Queue<B: Backend>: Send {
    /// A buffer for activations, which a back end may keep in its own precision.
    fn buffer(&mut self, columns: usize) -> Buffer;

    /// A buffer for a residual stream, which is always f32.
    fn stream(&mut self, columns: usize) -> Buffer;

    /// A pool with no slots, for one layer's keys and values: `2 × kv_heads × head_width` columns.
    fn key_pool(&mut self, attention: &Attention<B>) -> Pool;

    /// A pool with no slots, for the final states that [`Self::keep`] stores and the output head reads.
    fn state_pool(&mut self, columns: usize) -> Pool;

    /// Makes slots `0..slots` of `pool` usable, keeping what it holds. Not within [`Self::run`].
    fn reserve(&mut self, pool: Pool, slots: usize) -> Result<()>;

    /// The most rows that one run should have. The caller splits larger batches, which is always
    /// possible between a decoder's rows and between an encoder's sequences. After an
    /// out-of-memory error from `run`, buffers are empty, pools are intact, and a smaller batch may succeed.
    fn row_budget(&self) -> usize;

    /// Runs `operations` on `batch`. All operations from `embed` to `keep` are called within this.
    ///
    /// With `program`, the caller promises that `operations` always makes the same calls, whatever
    /// the batch holds. A back end may then record them once and replay them without calling it.
    fn run(
        &mut self,
        batch: &Batch<'_>,
        program: Option<u32>,
        operations: &dyn Fn(&mut Self) -> Result<()>,
    ) -> Result<()>;

    /// Writes the batch's embeddings to the stream `out`, side by side if a row has several tokens.
    fn embed(&mut self, embedding: &Embedding<B>, out: Buffer) -> Result<()>;

    /// Starts the stream `out` from activations in place of tokens: `out = input + addend`.
    fn begin(&mut self, input: Buffer, addend: Addend<'_, B>, out: Buffer) -> Result<()>;

    /// Writes `stream`, normalised or else as it is, to the activations `out`.
    fn norm(&mut self, stream: Buffer, norm: Option<&Norm<B>>, placement: Placement, out: Buffer) -> Result<()>;

    /// `buffer = activation(norm(buffer))`, on activations.
    fn norm_in_place(&mut self, buffer: Buffer, norm: &Norm<B>, activation: Activation) -> Result<()>;

    /// `out = activation(linear(input))`, between activations. If `out` has half as many columns as
    /// `linear` has outputs, the layer is gated: `out = activation(first half) × second half`.
    fn linear(&mut self, input: Buffer, linear: &Linear<B>, activation: Activation, out: Buffer) -> Result<()>;

    /// Ends a sublayer: `stream += linear(input)`, and then as [`Self::norm`].
    fn merge(
        &mut self,
        input: Buffer,
        linear: &Linear<B>,
        stream: Buffer,
        norm: &Norm<B>,
        placement: Placement,
        out: Buffer,
    ) -> Result<()>;

    /// `out = activation(convolution(input))` for sequences of `frames` rows each, between activations.
    /// It ignores the batch, and cannot be part of a `program`.
    fn convolve(
        &mut self,
        input: Buffer,
        frames: &[usize],
        convolution: &Convolution<B>,
        activation: Activation,
        out: Buffer,
    ) -> Result<()>;

    /// As [`Self::convolve`] without padding, on one waveform, in f32 whatever the precision. The stream `samples` has
    /// one column. The stream `filters` has a row for each tap and then one of biases, and is as wide as `out`.
    fn filter(
        &mut self,
        samples: Buffer,
        filters: Buffer,
        stride: usize,
        activation: Activation,
        out: Buffer,
    ) -> Result<()>;

    /// Takes rows of `[queries | keys | values]`, rotates them if need be, stores keys and values in
    /// the rows' slots of `pool`, and attends over [`Batch::own`]. It may overwrite `qkv`.
    fn self_attend(&mut self, qkv: Buffer, attention: &Attention<B>, pool: Pool, out: Buffer) -> Result<()>;

    /// Stores rows of `[keys | values]` in the rows' slots of the key pool `pool`.
    fn store(&mut self, keys_and_values: Buffer, pool: Pool) -> Result<()>;

    /// Attends from `queries` over [`Batch::source`] in `pool`.
    fn cross_attend(&mut self, queries: Buffer, attention: &Attention<B>, pool: Pool, out: Buffer) -> Result<()>;

    /// Stores rows of activations in the rows' slots of the state pool `pool`.
    fn keep(&mut self, states: Buffer, pool: Pool) -> Result<()>;

    /// Says that [`Self::best`] will be called with these arguments next. A device starts on the product.
    fn prepare(&mut self, _head: &Linear<B>, _pool: Pool, _slots: &[u32]) -> Result<()> {
        Ok(())
    }

    /// `out[i] = log_softmax(head(pool[slots[i]]))[tokens[i]]`. Slots may repeat, and then cost
    /// little. Here and below, a pool has one head, and a non-finite logit is an error.
    fn score(&mut self, head: &Linear<B>, pool: Pool, slots: &[u32], tokens: &[Token], out: &mut [f32]) -> Result<()>;

    /// Adds `weight × log_softmax(head(pool[slots[i]]))` to row `i` of `out`, which is `[slots, outputs]`.
    fn add_rows(&mut self, head: &Linear<B>, pool: Pool, slots: &[u32], weight: f32, out: &mut [f32]) -> Result<()>;

    /// As [`Rows::best`] on `rows` plus what [`Self::add_rows`] would add; `out` is `[slots, k]`.
    fn best(
        &mut self,
        head: &Linear<B>,
        pool: Pool,
        slots: &[u32],
        weight: f32,
        rows: &Rows,
        out: &mut [Candidate],
    ) -> Result<()>;

    /// Writes to `out`, which is `[rows, slots]`, the weights that one `head` of each row of `queries` gives to the
    /// keys in `slots` of `pool`. Not within [`Self::run`].
    fn attention_weights(
        &mut self,
        queries: Buffer,
        attention: &Attention<B>,
        head: usize,
        pool: Pool,
        slots: &[u32],
        out: &mut [f32],
    ) -> Result<()>;

    /// Fills a buffer or stream with whole rows from the host. Not within [`Self::run`].
    fn write(&mut self, buffer: Buffer, values: &[f32]) -> Result<()>;

    /// Copies a buffer or stream to the host. Not within [`Self::run`].
    fn read(&mut self, buffer: Buffer) -> Result<Vec<f32>>;
}
