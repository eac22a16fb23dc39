//! Whisper: two convolutions over log-mel frames, and then a pre-norm translator that names its weights as Marian does.

use super::marian::{DECODER, ENCODER};
use super::plan::Plan;
use crate::backend::{NormKind, Placement};
use crate::base::Result;
use crate::neural::config::Config;
use crate::neural::shape::{Body, Order, Shape, StackShape};
use crate::neural::whisper::TAPS;

pub fn plan(config: &Config, plan: &mut Plan) -> Result<Shape> {
    let (vocabulary, width) = (config.size("vocab_size")?, config.size("d_model")?);
    let tied = config.get_or("tie_word_embeddings", true)?;
    plan.unbiased = Some(".k_proj");
    let mut stack = |stack: &str, names, positions: usize, order: Order| -> Result<StackShape> {
        let (heads, head_width) = config.heads(&format!("{stack}_attention_heads"), width)?;
        let shape = StackShape {
            table: String::new(),
            vocabulary: 0,
            // `transformers` reads `scale_embedding` and never applies it.
            embedding_scale: 1.0,
            positions,
            order,
            layers: config.size(&format!("{stack}_layers"))?,
            width,
            heads,
            kv_heads: heads,
            head_width,
            attention_scale: (head_width as f32).powf(-0.5),
            inner_width: config.size(&format!("{stack}_ffn_dim"))?,
            activation: config.activation("activation_function", "gelu")?,
            gated: false,
            adapter_width: None,
            norm: NormKind::Layer,
            epsilon: 1e-5,
            placement: Placement::Branch,
        };
        let last_norm = format!("{stack}.layer_norm");
        plan.stack(stack, &shape, |layer| format!("{stack}.layers.{layer}"), names, (&last_norm, 1.0))?;
        plan.vector(&format!("{stack}.positions"), &format!("{stack}.embed_positions.weight"), &[positions, width])?;
        Ok(shape)
    };
    let encoder = stack("encoder", &ENCODER, config.size_or("max_source_positions", 1500)?, Order::Given)?;
    let decoder = stack("decoder", &DECODER, config.size_or("max_target_positions", 448)?, Order::Added)?;
    for (index, inputs) in [config.size_or("num_mel_bins", 80)?, width].into_iter().enumerate() {
        let module = format!("encoder.conv{}", index + 1);
        let weights = plan.taps(&format!("{module}.weight"), [width, inputs, TAPS])?;
        plan.convolution(&format!("convolution.{index}"), &weights, width, Some(&module))?;
    }
    let tables = ["decoder.embed_tokens.weight", "proj_out.weight"];
    let table = plan.table("embedding", &tables[..1 + usize::from(tied)], vocabulary, width)?;
    let head = plan.head("proj_out.weight", tied, &table, vocabulary, width)?;
    Ok(Shape {
        body: Body::Transformer { encoder: Some(encoder), decoder: StackShape { table, vocabulary, ..decoder } },
        head,
    })
}
