//! GPT-2: pre-norm, learned positions, and linear layers stored transposed.

use super::plan::{BlockNames, Plan};
use crate::backend::{NormKind, Placement};
use crate::base::Result;
use crate::neural::config::Config;
use crate::neural::shape::{Body, Order, Shape, StackShape};

const BLOCK: BlockNames = BlockNames {
    attention: &["attn.c_attn", "attn.c_proj"],
    cross_attention: &[],
    feed_forward: &["mlp.c_fc", "mlp.c_proj"],
    norms: &["ln_1", "ln_2"],
    attention_bias: true,
    feed_forward_bias: true,
};

pub fn plan(config: &Config, plan: &mut Plan) -> Result<Shape> {
    config.refuse(&["scale_attn_by_inverse_layer_idx"])?;
    let (vocabulary, width) = (config.size("vocab_size")?, config.size("n_embd")?);
    let (heads, head_width) = config.heads("n_head", width)?;
    let tied = config.get_or("tie_word_embeddings", true)?;
    let tables = ["wte.weight", "lm_head.weight"];
    let decoder = StackShape {
        table: plan.table("embedding", &tables[..1 + usize::from(tied)], vocabulary, width)?,
        vocabulary,
        embedding_scale: 1.0,
        positions: config.size("n_positions")?,
        order: Order::Added,
        layers: config.size("n_layer")?,
        width,
        heads,
        kv_heads: heads,
        head_width,
        attention_scale: if config.get_or("scale_attn_weights", true)? { (head_width as f32).powf(-0.5) } else { 1.0 },
        inner_width: config.size_or("n_inner", 4 * width)?,
        activation: config.activation("activation_function", "gelu_new")?,
        gated: false,
        adapter_width: None,
        norm: NormKind::Layer,
        epsilon: config.get_or("layer_norm_epsilon", 1e-5)?,
        placement: Placement::Branch,
    };
    let positions = plan.values("wpe.weight", &[decoder.positions, width])?;
    plan.set_vector("decoder.positions", &positions)?;
    plan.transposed = true;
    plan.stack("decoder", &decoder, |layer| format!("h.{layer}"), &BLOCK, ("ln_f", 1.0))?;
    let head = plan.head("lm_head.weight", tied, &decoder.table, vocabulary, width)?;
    Ok(Shape { body: Body::Transformer { encoder: None, decoder }, head })
}
