//! Marian, which is post-norm, and M2M100 with NLLB, which are pre-norm. They name their weights alike.

use super::Family;
use super::plan::{BlockNames, Plan};
use crate::backend::{NormKind, Placement};
use crate::base::{Result, try_filled};
use crate::neural::config::Config;
use crate::neural::shape::{Body, Order, Shape, StackShape};

/// The most rows of a computed table of positions, whatever the configuration allows.
const POSITION_LIMIT: usize = 1 << 14;

pub const ENCODER: BlockNames = BlockNames {
    attention: &["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.out_proj"],
    cross_attention: &[],
    feed_forward: &["fc1", "fc2"],
    norms: &["self_attn_layer_norm", "final_layer_norm"],
    attention_bias: true,
    feed_forward_bias: true,
};

pub const DECODER: BlockNames = BlockNames {
    cross_attention: &["encoder_attn.q_proj", "encoder_attn.k_proj", "encoder_attn.v_proj", "encoder_attn.out_proj"],
    norms: &["self_attn_layer_norm", "encoder_attn_layer_norm", "final_layer_norm"],
    ..ENCODER
};

pub fn plan(family: Family, config: &Config, plan: &mut Plan) -> Result<Shape> {
    let marian = family == Family::Marian;
    let (source_vocabulary, width) = (config.size("vocab_size")?, config.size("d_model")?);
    let shared = config.get_or("share_encoder_decoder_embeddings", true)?;
    let vocabulary =
        if shared { source_vocabulary } else { config.size_or("decoder_vocab_size", source_vocabulary)? };
    let tied = config.get_or("tie_word_embeddings", true)?;
    let mut stack = |stack: &str, names: &BlockNames, vocabulary: usize| -> Result<StackShape> {
        let own = format!("{stack}.embed_tokens.weight");
        let mut tables = vec![own.as_str()];
        if shared {
            tables.extend(["shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight"]);
        }
        if tied && (shared || stack == "decoder") {
            tables.push("lm_head.weight");
        }
        let (heads, head_width) = config.heads(&format!("{stack}_attention_heads"), width)?;
        let positions = config.size_or("max_position_embeddings", 1024)?;
        let mut shape = StackShape {
            table: plan.table(&format!("{stack}.embedding"), &tables, vocabulary, width)?,
            vocabulary,
            embedding_scale: if config.get_or("scale_embedding", !marian)? { (width as f32).sqrt() } else { 1.0 },
            positions,
            order: Order::Added,
            layers: config.size(&format!("{stack}_layers"))?,
            width,
            heads,
            kv_heads: heads,
            head_width,
            attention_scale: (head_width as f32).powf(-0.5),
            inner_width: config.size(&format!("{stack}_ffn_dim"))?,
            activation: config.activation("activation_function", if marian { "gelu" } else { "relu" })?,
            gated: false,
            adapter_width: None,
            norm: NormKind::Layer,
            epsilon: 1e-5,
            placement: if marian { Placement::Stream } else { Placement::Branch },
        };
        let last_norm = format!("{stack}.layer_norm");
        plan.stack(stack, &shape, |layer| format!("{stack}.layers.{layer}"), names, (&last_norm, 1.0))?;
        let stored = format!("{stack}.embed_positions.weight");
        let table = if marian && plan.has(&stored) {
            plan.values(&stored, &[positions, width])?
        } else {
            shape.positions = positions.min(POSITION_LIMIT);
            match marian {
                true => sinusoids(0, shape.positions, width, width.div_ceil(2), width as f64 / 2.0)?,
                // As in fairseq, positions count on from the id of the padding token.
                false => {
                    let first = config.token("pad_token_id")?.unwrap_or(1) as usize + 1;
                    sinusoids(first, shape.positions, width, width / 2, (width / 2).max(2) as f64 - 1.0)?
                }
            }
        };
        plan.set_vector(format!("{stack}.positions"), &table)?;
        Ok(shape)
    };
    let (encoder, decoder) = (stack("encoder", &ENCODER, source_vocabulary)?, stack("decoder", &DECODER, vocabulary)?);
    // OPUS-MT models converted before April 2024 may hold an lm_head that is still as it was initialised.
    let head = match marian && tied {
        true => decoder.table.clone(),
        false => plan.head("lm_head.weight", tied, &decoder.table, vocabulary, width)?,
    };
    if plan.has("final_logits_bias") {
        let bias = plan.values("final_logits_bias", &[1, vocabulary])?;
        plan.set_vector("head.bias", &bias)?;
    }
    Ok(Shape { body: Body::Transformer { encoder: Some(encoder), decoder }, head })
}

/// `[positions, width]`, from position `first`: `sines` columns of sines, then the cosines. The
/// frequency falls by a factor of 10,000 over `span` columns.
fn sinusoids(first: usize, positions: usize, width: usize, sines: usize, span: f64) -> Result<Vec<f32>> {
    let frequencies: Vec<f64> = (0..sines).map(|column| 1e4f64.powf(-(column as f64) / span)).collect();
    let mut table = try_filled(0.0, positions * width)?;
    for (position, row) in (first..).zip(table.chunks_exact_mut(width)) {
        for (column, frequency) in frequencies.iter().enumerate() {
            let (sine, cosine) = (position as f64 * frequency).sin_cos();
            row[column] = sine as f32;
            if let Some(cell) = row.get_mut(sines + column) {
                *cell = cosine as f32;
            }
        }
    }
    Ok(table)
}
