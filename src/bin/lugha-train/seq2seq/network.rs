//! The forward pass of a pre-norm encoder-decoder: T5, M2M100 or Whisper.

use lugha::backend::{Activation, NormKind};
use lugha::neural::{Order, StackShape, relative_buckets};
use lugha::{Error, Result};
use serde_json::Value;
use tch::{Device, Kind, Tensor};

use super::batches::{Block, Inputs};
use super::head::Head;
use super::names::{DECODER, ENCODER, Names, Sublayer, Work};
use super::tuning::View;
use crate::dropout::Noise;
use crate::torch;

/// Whisper's convolutions, with their strides.
pub const CONVOLUTIONS: [(&str, i64); 2] = [("encoder.conv1", 1), ("encoder.conv2", 2)];

pub struct Network {
    pub names: Names,
    pub stacks: [StackShape; 2],
    /// What the states that go to the head are multiplied by.
    output_scale: f64,
    /// M2M100 counts positions on from the number of its padding token.
    first_position: i64,
}

/// What attention adds to a block's scores, if anything.
type Masks = Vec<Option<Tensor>>;

fn activated(values: Tensor, activation: Activation) -> Tensor {
    match activation {
        Activation::Identity => values,
        Activation::Relu => values.relu(),
        Activation::Gelu => values.gelu("none"),
        Activation::GeluTanh => values.gelu("tanh"),
        Activation::Silu => values.silu(),
        Activation::Tanh => values.tanh(),
    }
}

fn norm(view: &View<'_>, module: &str, shape: &StackShape, states: &Tensor) -> Tensor {
    let ([gain, bias], epsilon) = (view.module(module), f64::from(shape.epsilon));
    match (shape.norm, gain) {
        (NormKind::Rms, Some(gain)) => torch::normalised(states, epsilon) * gain,
        (_, gain) => states.layer_norm([shape.width as i64], gain, bias, epsilon, true),
    }
}

/// Each row's place in its sequence, in the encoder or the decoder.
fn places(blocks: &[Block], stack: usize, device: Device) -> Tensor {
    let of_block = |block: &Block| Tensor::arange(block.lengths[stack], (Kind::Int64, device)).repeat([block.count]);
    Tensor::cat(&blocks.iter().map(of_block).collect::<Vec<_>>(), 0)
}

/// T5's bias on each head's attention within a sequence: `[1, heads, len, len]`. A decoder's hides the future.
fn relative_bias(table: &Tensor, reach: usize, stack: usize, len: i64) -> Tensor {
    let buckets = relative_buckets(table.size()[0] as usize, reach, stack == DECODER).map(|bucket| bucket as u32);
    let by_offset = table.index_select(0, &torch::indices(buckets, table.device())).tr();
    let (places, reach) = (Tensor::arange(len, (Kind::Int64, table.device())), reach as i64);
    let offsets = &places - places.unsqueeze(1);
    let bias = by_offset.index_select(1, &(offsets.clamp(-reach, reach) + reach).view([-1])).view([1, -1, len, len]);
    if stack == DECODER { bias.masked_fill(&offsets.gt(0), f64::NEG_INFINITY) } else { bias }
}

impl Network {
    /// The network that the library has opened from `config`.
    pub fn new(opened: &lugha::neural::Network, config: &Value) -> Result<Self> {
        let (names, stacks) = Names::of(opened.family())
            .zip(opened.stacks())
            .ok_or_else(|| Error::unsupported(format!("a {} model cannot be trained", opened.family())))?;
        let is_on = |key: &str| config[key].as_bool();
        let shrinks = is_on("scale_decoder_outputs").or(is_on("tie_word_embeddings")).unwrap_or(true);
        Ok(Self {
            names,
            output_scale: if opened.family() == "t5" && shrinks {
                (stacks[DECODER].width as f64).powf(-0.5)
            } else {
                1.0
            },
            first_position: config["pad_token_id"].as_i64().unwrap_or(1) + 1,
            stacks: stacks.map(Clone::clone),
        })
    }

    /// Each of a stack's sublayers, with the number of its layer.
    pub fn sublayers(&self, stack: usize) -> impl Iterator<Item = (usize, Sublayer)> {
        let StackShape { layers, gated, .. } = self.stacks[stack];
        (0..layers)
            .flat_map(move |layer| self.names.sublayers(stack, layer, gated).into_iter().map(move |one| (layer, one)))
    }

    /// About how many values the backward pass needs, with so many `rows` in each stack.
    pub fn activations(&self, rows: usize) -> u64 {
        let of_row = self.stacks.iter().map(|shape| shape.layers * (20 * shape.width + 3 * shape.inner_width));
        (rows * of_row.sum::<usize>() + 512 * self.stacks[DECODER].vocabulary) as u64
    }

    /// The states that predict the labels, `[labels, width]`, and the head that takes them.
    pub fn forward(&self, view: &View<'_>, inputs: &Inputs, noise: &mut Noise<'_>) -> (Tensor, Head) {
        let (table, blocks) = (view.head(self.names.table()), &inputs.blocks[..]);
        let source = match self.stacks[ENCODER].order {
            Order::Given => self.listen(view, &inputs.source),
            _ => self.embed(view, &table.matrix, ENCODER, &inputs.source, blocks),
        };
        let encoded = self.run(view, ENCODER, source, None, blocks, noise);
        let target = self.embed(view, &table.matrix, DECODER, &inputs.target, blocks);
        let states = self.run(view, DECODER, target, Some(&encoded), blocks, noise).index_select(0, &inputs.rows);
        (states * self.output_scale, if view.has(self.names.head()) { view.head(self.names.head()) } else { table })
    }

    /// From `[recordings, frames, mel bins]` to `[rows, width]`.
    fn listen(&self, view: &View<'_>, frames: &Tensor) -> Tensor {
        let convolve = |signal: Tensor, (module, stride): (&str, i64)| {
            let (weight, bias) = (view.get(&format!("{module}.weight")), view.get(&format!("{module}.bias")));
            signal.conv1d(&weight, Some(bias), stride, 1, 1, 1).gelu("none")
        };
        let heard = CONVOLUTIONS.into_iter().fold(frames.transpose(1, 2), convolve).transpose(1, 2).contiguous();
        (heard + view.get(&self.names.positions(ENCODER))).flatten(0, 1)
    }

    fn embed(&self, view: &View<'_>, table: &Tensor, stack: usize, tokens: &Tensor, blocks: &[Block]) -> Tensor {
        let (shape, device) = (&self.stacks[stack], table.device());
        let rows = table.index_select(0, tokens) * f64::from(shape.embedding_scale);
        let positions = match self.names {
            Names::T5 => return rows,
            Names::Whisper => view.get(&self.names.positions(stack)),
            Names::M2m100 => {
                let longest = blocks.iter().map(|block| block.lengths[stack]).max().unwrap_or(0);
                let (half, floats) = (shape.width as i64 / 2, (Kind::Float, device));
                let frequencies = (Tensor::arange(half, floats) * (-1e4_f64.ln() / (half - 1).max(1) as f64)).exp();
                let angles = (Tensor::arange(longest, floats) + self.first_position).outer(&frequencies);
                Tensor::cat(&[angles.sin(), angles.cos()], 1).constant_pad_nd([0, shape.width as i64 % 2])
            }
        };
        rows + positions.index_select(0, &places(blocks, stack, device))
    }

    /// For a stack's attention to itself.
    fn masks(&self, view: &View<'_>, stack: usize, blocks: &[Block]) -> Masks {
        let mask = |block: &Block| {
            let padding = block.padding.as_ref().filter(|_| stack == ENCODER).map(Tensor::shallow_clone);
            let Order::Relative { reach } = self.stacks[stack].order else { return padding };
            let bias = relative_bias(&view.get(&self.names.positions(stack)), reach, stack, block.lengths[stack]);
            Some(padding.into_iter().fold(bias, |bias, padding| bias + padding))
        };
        blocks.iter().map(mask).collect()
    }

    /// Takes `states`, `[rows, width]`, through a stack. The decoder is given what was `encoded`.
    fn run(
        &self,
        view: &View<'_>,
        stack: usize,
        states: Tensor,
        encoded: Option<&Tensor>,
        blocks: &[Block],
        noise: &mut Noise<'_>,
    ) -> Tensor {
        let (shape, own_masks) = (&self.stacks[stack], self.masks(view, stack, blocks));
        let source_masks: Masks =
            blocks.iter().map(|block| block.padding.as_ref().map(Tensor::shallow_clone)).collect();
        let mut states = noise.drop(states);
        for (_, Sublayer { work, norm: module, inputs, output }) in self.sublayers(stack) {
            let input = &norm(view, &module, shape, &states);
            let attend = |keys: &Tensor, keys_stack, masks| {
                let qkv = [(0, input), (1, keys), (2, keys)].map(|(part, rows)| view.linear(&inputs[part], rows));
                attend(shape, qkv, [stack, keys_stack, keys_stack], blocks, masks)
            };
            let inner = match (work, encoded) {
                (Work::FeedForward, _) => {
                    let up = activated(view.linear(&inputs[0], input), shape.activation);
                    inputs[1..].iter().fold(up, |gate, module| gate * view.linear(module, input))
                }
                (Work::CrossAttention, Some(encoded)) => attend(encoded, ENCODER, &source_masks),
                _ => attend(input, stack, &own_masks),
            };
            states = noise.drop(view.linear(&output, &inner)) + states;
        }
        norm(view, &self.names.last_norm(stack), shape, &states)
    }
}

/// Attention within each example. Queries, keys and values are `[rows, heads * head width]`, each of its own stack.
fn attend(shape: &StackShape, qkv: [Tensor; 3], stacks: [usize; 3], blocks: &[Block], masks: &Masks) -> Tensor {
    let [heads, head_width] = [shape.heads, shape.head_width].map(|size| size as i64);
    let parts = [0, 1, 2].map(|part| {
        qkv[part]
            .split_with_sizes(Vec::from_iter(blocks.iter().map(|block| block.count * block.lengths[stacks[part]])), 0)
    });
    let attend = |(index, (block, mask)): (usize, (&Block, &Option<Tensor>))| {
        let [q, k, v] =
            parts.each_ref().map(|all| all[index].view([block.count, -1, heads, head_width]).transpose(1, 2));
        let (is_causal, scale) = (stacks[1] == DECODER && mask.is_none(), f64::from(shape.attention_scale));
        let mixed = Tensor::scaled_dot_product_attention(&q, &k, &v, mask.as_ref(), 0.0, is_causal, scale, false);
        mixed.transpose(1, 2).reshape([-1, heads * head_width])
    };
    Tensor::cat(&blocks.iter().zip(masks).enumerate().map(attend).collect::<Vec<_>>(), 0)
}
