//! The feed-forward language model, in the layout that `docs/networks.md` gives.

use super::Plan;
use crate::base::Result;
use crate::neural::config::Config;
use crate::neural::shape::{Body, FeedForwardShape, Shape};

pub fn plan(config: &Config, plan: &mut Plan) -> Result<Shape> {
    let vocabulary = config.size("vocab_size")?;
    let (context, embedding_width) = (config.size("context_length")?, config.size("embedding_size")?);
    let hidden_widths: Vec<usize> = config.require("hidden_sizes")?;
    let activation = config.activation("activation_function", "relu")?;
    let table = plan.table("embedding", &["embedding.weight"], vocabulary, embedding_width)?;
    let mut width = context.saturating_mul(embedding_width);
    for (layer, &outputs) in hidden_widths.iter().enumerate() {
        let name = format!("hidden.{layer}");
        plan.linear(&name, &[(name.clone(), config.checked_size("hidden_sizes", outputs)?)], width, true)?;
        width = outputs;
    }
    let tied = config.get_or("tie_word_embeddings", false)?;
    if tied && width != embedding_width {
        let why = format!("the last layer is {width} wide, so it cannot be tied to embeddings of {embedding_width}");
        return Err(config.invalid("tie_word_embeddings", why));
    }
    let head = plan.head("output.weight", tied, &table, vocabulary, width)?;
    if plan.has("output.bias") {
        let bias = plan.values("output.bias", &[vocabulary])?;
        plan.set_vector("head.bias", &bias)?;
    }
    let shape = FeedForwardShape { table, vocabulary, context, embedding_width, hidden_widths, activation };
    Ok(Shape { body: Body::FeedForward(shape), head })
}
