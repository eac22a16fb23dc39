//! T5, T5 v1.1 and mT5: RMS norms, no biases, and a learned bias on attention by distance.

use super::Family;
use super::plan::{BlockNames, Plan};
use crate::backend::{Activation, NormKind, Placement};
use crate::base::{Result, try_filled};
use crate::neural::config::{Config, activation};
use crate::neural::shape::{Body, Order, Shape, StackShape};

/// Relative positions set no limit, but a source longer than those seen in training translates badly.
const TRAINED_LENGTH: usize = 512;

/// How much longer than the longest source a target may be.
const TARGET_RATIO: usize = 4;

/// The furthest that biases may depend on the distance, where 128 is usual. Their table has a column for each distance.
const REACH_LIMIT: usize = 1 << 14;

pub fn plan(family: Family, config: &Config, plan: &mut Plan) -> Result<Shape> {
    let (vocabulary, width) = (config.size("vocab_size")?, config.size("d_model")?);
    let (heads, layers) = (config.size("num_heads")?, config.size("num_layers")?);
    let projection =
        config.get_or("feed_forward_proj", if family == Family::T5 { "relu" } else { "gated-gelu" }.to_owned())?;
    let gate = projection.strip_prefix("gated-");
    let implied =
        if gate == Some("gelu") { Some(Activation::GeluTanh) } else { activation(gate.unwrap_or(&projection)) };
    let activation = match config.value("dense_act_fn") {
        Some(_) => config.activation("dense_act_fn", "")?,
        None => implied.ok_or_else(|| config.unsupported("feed_forward_proj"))?,
    };
    let tied = config.get_or("tie_word_embeddings", true)?;
    let reach = config.size_or("relative_attention_max_distance", 128)?;
    if reach > REACH_LIMIT {
        return Err(config.invalid("relative_attention_max_distance", format_args!("the limit is {REACH_LIMIT}")));
    }
    let tables = ["shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight", "lm_head.weight"];
    let encoder = StackShape {
        table: plan.table("embedding", &tables[..3 + usize::from(tied)], vocabulary, width)?,
        vocabulary,
        embedding_scale: 1.0,
        positions: config.size_or("n_positions", TRAINED_LENGTH)?,
        order: Order::Relative { reach },
        layers,
        width,
        heads,
        kv_heads: heads,
        head_width: config.size("d_kv")?,
        attention_scale: 1.0,
        inner_width: config.size("d_ff")?,
        activation,
        gated: config.get_or("is_gated_act", gate.is_some())?,
        adapter_width: None,
        norm: NormKind::Rms,
        epsilon: config.get_or("layer_norm_epsilon", 1e-6)?,
        placement: Placement::Branch,
    };
    let decoder = StackShape {
        layers: config.size_or("num_decoder_layers", layers)?,
        positions: TARGET_RATIO * encoder.positions,
        ..encoder.clone()
    };
    // The first T5 shrinks the states that go to its tied head.
    let shrinks = family == Family::T5 && config.get_or("scale_decoder_outputs", tied)?;
    let buckets = config.size_or("relative_attention_num_buckets", 32)?;
    if buckets < 4 || reach <= buckets / 2 {
        return Err(config.unsupported("relative_attention_num_buckets"));
    }
    for (stack, shape, decodes) in [("encoder", &encoder, false), ("decoder", &decoder, true)] {
        let scale = if decodes && shrinks { (width as f32).powf(-0.5) } else { 1.0 };
        let last_norm = format!("{stack}.final_layer_norm");
        let names = block_names(decodes, shape.gated);
        plan.stack(stack, shape, |layer| format!("{stack}.block.{layer}.layer"), &names, (&last_norm, scale))?;
        let name = format!("{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight");
        let learned = plan.values(&name, &[buckets, heads])?;
        let mut table = try_filled(0.0, heads * (2 * reach + 1))?;
        for (head, row) in table.chunks_exact_mut(2 * reach + 1).enumerate() {
            for (bias, bucket) in row.iter_mut().zip(relative_buckets(buckets, reach, decodes)) {
                *bias = learned[bucket * heads + head];
            }
        }
        plan.set_vector(format!("{stack}.relative"), &table)?;
    }
    let head = plan.head("lm_head.weight", tied, &decoder.table, vocabulary, width)?;
    Ok(Shape { body: Body::Transformer { encoder: Some(encoder), decoder }, head })
}

/// Which of T5's `buckets` of attention biases a key gets, from `reach` tokens before its query to `reach` after.
pub fn relative_buckets(buckets: usize, reach: usize, decodes: bool) -> impl Iterator<Item = usize> {
    // A decoder spends all its buckets on the past; an encoder gives half to each side.
    (0..=2 * reach).map(move |column| match (decodes, column > reach) {
        (true, _) => bucket(reach.saturating_sub(column), buckets, reach),
        (false, false) => bucket(reach - column, buckets / 2, reach),
        (false, true) => buckets / 2 + bucket(column - reach, buckets / 2, reach),
    })
}

/// Half the buckets hold one distance each, and the others grow logarithmically up to `reach`.
fn bucket(distance: usize, buckets: usize, reach: usize) -> usize {
    let exact = buckets / 2;
    if distance < exact {
        return distance;
    }
    let share = (distance as f64 / exact as f64).ln() / (reach as f64 / exact as f64).ln();
    // A distance that lies on a border belongs to the upper bucket, however the logarithms round.
    (exact + (share * (buckets - exact) as f64 + 1e-9) as usize).min(buckets - 1)
}

fn block_names(decodes: bool, gated: bool) -> BlockNames {
    const CROSS: [&str; 4] =
        ["1.EncDecAttention.q", "1.EncDecAttention.k", "1.EncDecAttention.v", "1.EncDecAttention.o"];
    const NORMS: [&str; 3] = ["0.layer_norm", "1.layer_norm", "2.layer_norm"];
    BlockNames {
        attention: &["0.SelfAttention.q", "0.SelfAttention.k", "0.SelfAttention.v", "0.SelfAttention.o"],
        cross_attention: if decodes { &CROSS } else { &[] },
        feed_forward: match (decodes, gated) {
            (false, false) => &["1.DenseReluDense.wi", "1.DenseReluDense.wo"],
            (false, true) => &["1.DenseReluDense.wi_0", "1.DenseReluDense.wi_1", "1.DenseReluDense.wo"],
            (true, false) => &["2.DenseReluDense.wi", "2.DenseReluDense.wo"],
            (true, true) => &["2.DenseReluDense.wi_0", "2.DenseReluDense.wi_1", "2.DenseReluDense.wo"],
        },
        norms: if decodes { &NORMS } else { &NORMS[..2] },
        attention_bias: false,
        feed_forward_bias: false,
    }
}
