//! The argument of each kernel. These mirror the structs in `kernels/`, where the fields are described.

use bytemuck::{Pod, Zeroable};

use super::seam::{Address, Launch, Stream};
use crate::backend::Activation;
use crate::base::{Error, Result};

/// Tokens of a row that one block of the softmax and top-k kernels takes.
pub const CHUNK: usize = 4096;
/// The slot of a row that only pads the batch.
pub const NO_SLOT: u32 = u32::MAX;
/// Rows that one block of the tiled attention takes.
pub const TILE_ROWS: usize = 64;

macro_rules! arguments {
    ($($name:ident { $($($field:ident),+: $type:ty;)+ })+) => {$(
        #[derive(Clone, Copy, Debug, Pod, Zeroable)]
        #[repr(C)]
        pub struct $name { $($(pub $field: $type,)+)+ }
    )+};
}

arguments! {
    Embed { table, by_position, tokens, positions, out: Address; count, per_row, width: i32; scale: f32; }
    Normalise { stream, pending, gain, bias, out: Address; width, centred, replaces_stream: i32; epsilon: f32; }
    Activate { input, bias, out: Address; rows, width, function, gated: i32; }
    Move { buffer, pool, slots: Address; rows, width, stride, to_pool: i32; }
    Rotate { qkv, frequencies, positions: Address; rows, heads, half, stride: i32; }
    Unfold { input, out: Address; frames, stride, channels, rows, taps, hop, padding, unused: i32; }
    Attend {
        queries, pool, keys, spans, positions, relative, out: Address;
        rows, stride, heads, kv_heads, width, reach: i32;
        scale: f32;
        split: i32;
    }
    Begin { input, others, positions, by_position, out: Address; rows, width: i32; }
    Filter { samples, filters, out: Address; rows, width, taps, hop, function, unused: i32; }
    NormaliseInPlace { values, gain, bias: Address; width, centred, function: i32; epsilon: f32; }
    Weights { queries, keys, slots, out: Address; query_stride, key_stride, width, len: i32; scale: f32; unused: i32; }
    Logits { values, bias, masses: Address; width, stride: i32; }
    Query { row, token: u32; }
    Gather { logits: Logits; queries, out: Address; count, first, rows, unused: i32; }
    Term { values, bounds: Address; weight: f32; unused: i32; }
    RowParts { first_term, first_entry: u32; constant: f32; }
    Select { logits: Logits; parts, terms, entries, shortlists, out: Address; k: i32; weight: f32; }
}

/// The kernels' number for `activation`.
pub fn function(activation: Activation) -> i32 {
    match activation {
        Activation::Identity => 0,
        Activation::Relu => 1,
        Activation::Gelu => 2,
        Activation::GeluTanh => 3,
        Activation::Silu => 4,
        Activation::Tanh => 5,
    }
}

impl dyn Stream {
    /// Runs `kernel` on a `grid` of blocks.
    pub(super) fn blocks(
        &mut self,
        kernel: &'static str,
        grid: [usize; 2],
        threads: usize,
        arguments: &impl Pod,
    ) -> Result<()> {
        if grid.contains(&0) {
            return Ok(());
        }
        // Kernels number their threads in 32 bits.
        if grid[0].saturating_mul(threads) > i32::MAX as usize || grid[1] > usize::from(u16::MAX) {
            return Err(Error::unsupported(format!("a grid of {grid:?} blocks is too large for the {kernel} kernel")));
        }
        let (grid, threads) = (grid.map(|blocks| blocks as u32), threads as u32);
        self.launch(&Launch { kernel, grid, threads, arguments: bytemuck::bytes_of(arguments) })
    }

    /// Runs `kernel` with at least `count` threads.
    pub(super) fn threads(&mut self, kernel: &'static str, count: usize, arguments: &impl Pod) -> Result<()> {
        self.blocks(kernel, [count.div_ceil(256), 1], 256, arguments)
    }

    /// Runs `kernel` with a thread for every eight columns of every row.
    pub(super) fn cells(
        &mut self,
        kernel: &'static str,
        rows: usize,
        width: usize,
        arguments: &impl Pod,
    ) -> Result<()> {
        self.threads(kernel, rows * width.div_ceil(8), arguments)
    }
}
