//! Turns each operation of a layer into checked launches and products.

use super::arguments::{Activate, Attend, Embed, Move, Normalise, Rotate, TILE_ROWS, Unfold, function};
use super::layout::{Index, KeyLayout};
use super::memory::Format;
use super::queue::View;
use super::seam::{Address, Epilogue, Product, Shape};
use super::{Cuda, CudaQueue, Matrix, Vector, expect_size};
use crate::backend::{
    Activation, Attention, Buffer, Convolution, Embedding, Linear, Norm, NormKind, Placement, RelativeBias,
};
use crate::base::{Error, Result};

/// `out = input × weightᵀ` over `rows` rows, in the back end's precision.
pub(super) fn product(weight: &Matrix, input: Address, rows: usize, out: Address) -> Product {
    let (m, k) = (weight.rows, weight.columns);
    let shape = Shape { m, n: rows, k, ldc: m, wide: false, epilogue: Epilogue::None };
    Product { shape, a: weight.memory.address(), b: input, c: out, bias: Address::NULL, beta: 0.0 }
}

impl CudaQueue {
    pub(super) fn launch_embed(&mut self, embedding: &Embedding<Cuda>, out: Buffer) -> Result<()> {
        let (layout, width) = (self.layout, embedding.table.columns);
        let out = self.output(out, Format::F32, None)?;
        expect_size(out.columns, layout.tokens_per_row * width, "embeddings")?;
        self.require(Index::Token, embedding.table.rows)?;
        self.require(Index::Position, embedding.positions.as_ref().map_or(usize::MAX, |table| table.len / width))?;
        let count = layout.rows * layout.tokens_per_row;
        let arguments = Embed {
            table: embedding.table.memory.address(),
            by_position: embedding.positions.as_ref().map_or(Address::NULL, |table| table.memory.address()),
            tokens: self.batch_at(layout.tokens),
            positions: self.batch_at(layout.positions),
            out: out.address,
            count: count as i32,
            per_row: layout.tokens_per_row as i32,
            width: width as i32,
            scale: embedding.scale,
        };
        self.stream.cells("embed", count, width, &arguments)
    }

    /// Adds `pending` to every row of `stream`, and normalises.
    pub(super) fn launch_norm(
        &mut self,
        stream: Buffer,
        pending: Option<&Vector>,
        norm: Option<&Norm<Cuda>>,
        placement: Placement,
        out: Buffer,
    ) -> Result<()> {
        let stream = self.input(stream, Format::F32)?;
        let (out, width) = (self.output(out, self.format, Some(stream.rows))?, stream.columns);
        expect_size(out.columns, width, "a norm's output")?;
        let arguments = Normalise {
            stream: stream.address,
            pending: Vector::optional(pending, width, "a bias")?,
            gain: Vector::optional(norm.map(|norm| &norm.gain), width, "a norm's gain")?,
            bias: Vector::optional(norm.and_then(|norm| norm.bias.as_ref()), width, "a norm's bias")?,
            out: out.address,
            width: width as i32,
            centred: norm.is_some_and(|norm| norm.kind == NormKind::Layer).into(),
            replaces_stream: (placement == Placement::Stream).into(),
            epsilon: norm.map_or(0.0, |norm| norm.epsilon),
        };
        self.stream.blocks("normalise", [stream.padded(), 1], 32 * width.div_ceil(256).min(8), &arguments)
    }

    pub(super) fn launch_linear(
        &mut self,
        input: Buffer,
        linear: &Linear<Cuda>,
        activation: Activation,
        out: Buffer,
    ) -> Result<()> {
        let (input, outputs) = (self.input(input, self.format)?, linear.weight.rows);
        let out = self.output(out, self.format, Some(input.rows))?;
        let gated = outputs == 2 * out.columns;
        expect_size(input.columns, linear.weight.columns, "a layer's input")?;
        expect_size(out.columns, if gated { outputs / 2 } else { outputs }, "a layer's output")?;
        let bias = Vector::optional(linear.bias.as_ref(), outputs, "a bias")?;
        // cuBLAS promises its epilogues only for aligned sizes. Its ReLU may turn NaN into zero, which
        // would hide an overflow, and its tanh may be too rough for f32.
        let fusable = !gated && outputs.is_multiple_of(8) && input.columns.is_multiple_of(8);
        let epilogue = match activation {
            Activation::Identity if fusable || !(gated || linear.bias.is_some()) => Some(Epilogue::None),
            Activation::GeluTanh if fusable && self.format != Format::F32 => Some(Epilogue::Gelu),
            _ => None,
        };
        let raw = if gated { self.scratch(input.padded() * outputs)? } else { out.address };
        let mut product = product(&linear.weight, input.address, input.padded(), raw);
        if let Some(epilogue) = epilogue {
            product.shape.epilogue = epilogue;
            product.bias = linear.bias.as_ref().map_or(Address::NULL, |bias| bias.narrow);
            return self.stream.multiply(&product);
        }
        self.stream.multiply(&product)?;
        self.launch_activation(raw, bias, activation, gated, out)
    }

    fn launch_activation(
        &mut self,
        input: Address,
        bias: Address,
        activation: Activation,
        gated: bool,
        out: View,
    ) -> Result<()> {
        let function = function(activation);
        let (rows, width) = (out.padded() as i32, out.columns as i32);
        let arguments = Activate { input, bias, out: out.address, rows, width, function, gated: gated.into() };
        self.stream.cells("activate", out.padded(), out.columns, &arguments)
    }

    /// `stream += input × weightᵀ`. The sum never passes through half precision, which T5 would overflow.
    pub(super) fn launch_accumulate(&mut self, input: Buffer, weight: &Matrix, stream: Buffer) -> Result<()> {
        let (input, stream) = (self.input(input, self.format)?, self.input(stream, Format::F32)?);
        expect_size(input.columns, weight.columns, "a layer's input")?;
        expect_size(stream.columns, weight.rows, "a stream's columns")?;
        expect_size(stream.rows, input.rows, "a stream's rows")?;
        let mut product = product(weight, input.address, input.padded(), stream.address);
        (product.shape.wide, product.beta) = (true, 1.0);
        self.stream.multiply(&product)
    }

    pub(super) fn launch_convolution(
        &mut self,
        input: Buffer,
        frames: &[usize],
        convolution: &Convolution<Cuda>,
        activation: Activation,
        out: Buffer,
    ) -> Result<()> {
        let Convolution { linear: Linear { weight, bias }, kernel: taps, stride: hop, padding, groups } = convolution;
        if [*taps, *hop, *groups].contains(&0) {
            return Err(Error::invalid("a convolution needs at least one tap, a stride and a group"));
        }
        let input = self.input(input, self.format)?;
        let rows = frames.iter().map(|&frames| convolution.output_frames(frames)).sum();
        let (out, size) = (self.output(out, self.format, Some(rows))?, self.format.size());
        let (channels, outputs) = (input.columns / groups, weight.rows / groups);
        expect_size(input.rows, frames.iter().sum(), "a convolution's frames")?;
        expect_size(input.columns, channels * groups, "a convolution's input")?;
        expect_size(weight.columns, channels * taps, "a convolution's weight")?;
        expect_size(out.columns, weight.rows, "a convolution's output")?;
        expect_size(out.columns, outputs * groups, "a convolution's groups")?;
        let windows = self.scratch(out.padded() * weight.columns)?;
        for group in 0..*groups {
            let (mut from, mut to) = (input.address + group * channels * size, windows);
            for &frames in frames {
                let rows = convolution.output_frames(frames);
                let arguments = Unfold {
                    input: from,
                    out: to,
                    frames: frames as i32,
                    stride: input.columns as i32,
                    channels: channels as i32,
                    rows: rows as i32,
                    taps: *taps as i32,
                    hop: *hop as i32,
                    padding: padding[0] as i32,
                    unused: 0,
                };
                self.stream.cells("unfold", rows * taps, channels, &arguments)?;
                (from, to) = (from + frames * input.columns * size, to + rows * weight.columns * size);
            }
            let mut product = product(weight, windows, out.padded(), out.address + group * outputs * size);
            (product.shape.m, product.a) = (outputs, product.a + group * outputs * weight.columns * size);
            self.stream.multiply(&product)?;
        }
        let bias = Vector::optional(bias.as_ref(), weight.rows, "a bias")?;
        self.launch_activation(out.address, bias, activation, false, out)
    }

    /// Rotates the queries and keys of `qkv` in place, if `attention` has rotary positions.
    pub(super) fn launch_rotation(&mut self, qkv: View, attention: &Attention<Cuda>) -> Result<()> {
        let Some(frequencies) = &attention.rotary else { return Ok(()) };
        let (heads, half) = (attention.heads + attention.kv_heads, attention.head_width / 2);
        expect_size(qkv.columns, (heads + attention.kv_heads) * 2 * half, "heads to be rotated")?;
        let arguments = Rotate {
            qkv: qkv.address,
            frequencies: frequencies.expect(half, "rotary frequencies")?,
            positions: self.batch_at(self.layout.positions),
            rows: qkv.padded() as i32,
            heads: heads as i32,
            half: half as i32,
            stride: qkv.columns as i32,
        };
        self.stream.threads("rotate", qkv.padded() * heads * half, &arguments)
    }

    /// Copies the last columns of `rows` to the batch's slots of `pool`.
    pub(super) fn launch_store(&mut self, rows: View, pool: View) -> Result<()> {
        self.require(Index::Slot, pool.rows)?;
        let arguments = Move {
            buffer: rows.address + (rows.columns - pool.columns) * self.format.size(),
            pool: pool.address,
            slots: self.batch_at(self.layout.slots),
            rows: rows.padded() as i32,
            width: pool.columns as i32,
            stride: rows.columns as i32,
            to_pool: 1,
        };
        self.stream.cells("move", rows.padded(), pool.columns, &arguments)
    }

    /// Attends from the first columns of `queries`.
    pub(super) fn launch_attention(
        &mut self,
        queries: View,
        attention: &Attention<Cuda>,
        relative: Option<&RelativeBias<Cuda>>,
        keys: KeyLayout,
        pool: View,
        out: Buffer,
    ) -> Result<()> {
        /// About as many warps as a large card runs at once. With fewer, each row's keys are shared out.
        const WARPS: usize = 2048;
        let &Attention { heads, kv_heads, head_width: width, scale, .. } = attention;
        if !(1..=256).contains(&width) || kv_heads == 0 || !heads.is_multiple_of(kv_heads) {
            let shape = format!("{heads} heads of width {width} over {kv_heads} key heads");
            return Err(Error::unsupported(format!("the GPU kernels cannot attend with {shape}")));
        }
        let spans = keys.spans.ok_or_else(|| Error::invalid("the batch lists no keys to attend to"))?;
        let (out, rows, reach) =
            (self.output(out, self.format, None)?, self.layout.rows, relative.map_or(0, |bias| bias.reach));
        expect_size(out.columns, heads * width, "the output of attention")?;
        expect_size(pool.columns, 2 * kv_heads * width, "a pool of keys and values")?;
        let split = 1 << (WARPS / (rows * heads).max(1)).clamp(1, 8).ilog2();
        let arguments = Attend {
            queries: queries.address,
            pool: pool.address,
            keys: self.batch_at(self.layout.keys),
            spans: self.batch_at(spans),
            positions: self.batch_at(self.layout.positions),
            relative: Vector::optional(relative.map(|bias| &bias.table), heads * (2 * reach + 1), "relative biases")?,
            out: out.address,
            rows: rows as i32,
            stride: queries.columns as i32,
            heads: heads as i32,
            kv_heads: kv_heads as i32,
            width: width as i32,
            reach: reach as i32,
            scale,
            split: split as i32,
        };
        if keys.tiled && self.format != Format::F32 && width.is_multiple_of(8) && width <= 128 {
            let kernel = if width <= 64 { "attend_tiles_64" } else { "attend_tiles_128" };
            return self.stream.blocks(kernel, [rows.div_ceil(TILE_ROWS), heads], 128, &arguments);
        }
        self.stream.blocks("attend_rows", [(rows * split).div_ceil(8), heads], 256, &arguments)
    }
}
