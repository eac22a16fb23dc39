//! Llama: RMS norms, rotary positions, grouped keys and a gated feed-forward layer.

use std::f32::consts::TAU;

use super::plan::{BlockNames, Plan};
use crate::backend::{NormKind, Placement};
use crate::base::Result;
use crate::neural::config::Config;
use crate::neural::shape::{Body, Order, Shape, StackShape};

pub fn plan(config: &Config, plan: &mut Plan) -> Result<Shape> {
    let (vocabulary, width) = (config.size("vocab_size")?, config.size("hidden_size")?);
    let heads = config.size("num_attention_heads")?;
    let head_width = config.size_or("head_dim", width / heads)?;
    let tied = config.get_or("tie_word_embeddings", false)?;
    let tables = ["embed_tokens.weight", "lm_head.weight"];
    let decoder = StackShape {
        table: plan.table("embedding", &tables[..1 + usize::from(tied)], vocabulary, width)?,
        vocabulary,
        embedding_scale: 1.0,
        positions: config.size_or("max_position_embeddings", 2048)?,
        order: Order::Rotary,
        layers: config.size("num_hidden_layers")?,
        width,
        heads,
        kv_heads: config.size_or("num_key_value_heads", heads)?,
        head_width,
        attention_scale: (head_width as f32).powf(-0.5),
        inner_width: config.size("intermediate_size")?,
        activation: config.activation("hidden_act", "silu")?,
        gated: true,
        adapter_width: None,
        norm: NormKind::Rms,
        epsilon: config.get_or("rms_norm_eps", 1e-6)?,
        placement: Placement::Branch,
    };
    let names = BlockNames {
        attention: &["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.o_proj"],
        cross_attention: &[],
        feed_forward: &["mlp.gate_proj", "mlp.up_proj", "mlp.down_proj"],
        norms: &["input_layernorm", "post_attention_layernorm"],
        attention_bias: config.get_or("attention_bias", false)?,
        feed_forward_bias: config.get_or("mlp_bias", false)?,
    };
    plan.stack("decoder", &decoder, |layer| format!("layers.{layer}"), &names, ("norm", 1.0))?;
    plan.set_vector("decoder.rotary", &frequencies(config, head_width, decoder.positions)?)?;
    let head = plan.head("lm_head.weight", tied, &decoder.table, vocabulary, width)?;
    Ok(Shape { body: Body::Transformer { encoder: None, decoder }, head })
}

/// The angular frequency of each pair of a head's columns.
fn frequencies(config: &Config, head_width: usize, positions: usize) -> Result<Vec<f32>> {
    config.refuse(&["rope_interleaved"])?;
    // `transformers` 5 gathers in one object what earlier versions spread over two keys.
    let rope = if config.is_on("rope_scaling") { "rope_scaling" } else { "rope_parameters" };
    let rope = config.child(rope)?.unwrap_or_default();
    [config, &rope].into_iter().try_for_each(|settings| settings.insist("partial_rotary_factor", 1.0))?;
    let base: f32 = rope.get_or("rope_theta", config.get_or("rope_theta", 10_000.0)?)?;
    let plain = (0..head_width / 2).map(|pair| base.powf((2 * pair) as f32 / head_width as f32).recip());
    let key = if rope.value("rope_type").is_some() { "rope_type" } else { "type" };
    match rope.get_or(key, "default".to_owned())?.as_str() {
        // Dynamic scaling sets in only past `max_position_embeddings`, where no history may go.
        "default" | "dynamic" => Ok(plain.collect()),
        "linear" => {
            let factor: f32 = rope.require("factor")?;
            Ok(plain.map(|frequency| frequency / factor).collect())
        }
        "llama3" => {
            const TRAINED: &str = "original_max_position_embeddings";
            let trained = config.get_or(TRAINED, rope.get_or(TRAINED, positions as f32)?)?;
            let factor: f32 = rope.require("factor")?;
            let (low, high): (f32, f32) = (rope.require("low_freq_factor")?, rope.require("high_freq_factor")?);
            // Waves that turned often within the trained length stay, slow ones stretch, and the rest blend.
            let kept = |frequency: f32| ((trained * frequency / TAU - low) / (high - low)).clamp(0.0, 1.0);
            Ok(plain.map(|frequency| frequency * (kept(frequency) + (1.0 - kept(frequency)) / factor)).collect())
        }
        _ => Err(rope.unsupported(key)),
    }
}
