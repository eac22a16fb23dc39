//! wav2vec2 with a CTC head: the base models with a group norm and post-norm blocks, and XLS-R and MMS with layer
//! norms and pre-norm blocks.

use super::plan::{BlockNames, Plan};
use super::{Family, complete};
use crate::backend::{NormKind, Placement};
use crate::base::Result;
use crate::neural::acoustic::{AcousticShape, Stage};
use crate::neural::config::Config;
use crate::neural::shape::{Order, StackShape};

/// Attention is quadratic, so a window may have no more frames than this: eleven minutes.
const FRAME_LIMIT: usize = 1 << 15;

const BLOCK: BlockNames = BlockNames {
    attention: &["attention.q_proj", "attention.k_proj", "attention.v_proj", "attention.out_proj"],
    cross_attention: &[],
    feed_forward: &["feed_forward.intermediate_dense", "feed_forward.output_dense"],
    norms: &["layer_norm", "final_layer_norm"],
    attention_bias: true,
    feed_forward_bias: true,
};

pub fn plan(config: &Config, plan: &mut Plan) -> Result<AcousticShape> {
    let config = &complete(Family::Wav2Vec2, config);
    config.refuse(&["add_adapter"])?;
    let (width, stable) = (config.size("hidden_size")?, config.get_or("do_stable_layer_norm", false)?);
    let (heads, head_width) = config.heads("num_attention_heads", width)?;
    let [channels, taps, strides] =
        ["conv_dim", "conv_kernel", "conv_stride"].map(|key| config.require::<Vec<usize>>(key));
    let (channels, taps, strides) = (channels?, taps?, strides?);
    if [taps.len(), strides.len()] != [channels.len(); 2] {
        return Err(config.invalid("conv_dim", "it is not as long as conv_kernel and conv_stride"));
    }
    let stages = channels.into_iter().zip(taps).zip(strides);
    let shape = AcousticShape {
        stages: stages.map(|((channels, taps), stride)| Stage { channels, taps, stride }).collect(),
        norms_frames: match config.get_or("feat_extract_norm", "group".to_owned())?.as_str() {
            "group" => false,
            "layer" => true,
            _ => return Err(config.unsupported("feat_extract_norm")),
        },
        activation: config.activation("feat_extract_activation", "gelu")?,
        position_taps: config.size_or("num_conv_pos_embeddings", 128)?,
        position_groups: config.size_or("num_conv_pos_embedding_groups", 16)?,
        encoder: StackShape {
            table: String::new(),
            vocabulary: 0,
            embedding_scale: 1.0,
            positions: FRAME_LIMIT,
            order: Order::Given,
            layers: config.size("num_hidden_layers")?,
            width,
            heads,
            kv_heads: heads,
            head_width,
            attention_scale: (head_width as f32).powf(-0.5),
            inner_width: config.size("intermediate_size")?,
            activation: config.activation("hidden_act", "gelu")?,
            gated: false,
            adapter_width: config.get("adapter_attn_dim")?.filter(|_| stable),
            norm: NormKind::Layer,
            epsilon: config.get_or("layer_norm_eps", 1e-5)?,
            placement: if stable { Placement::Branch } else { Placement::Stream },
        },
    };
    shape.check().map_err(|error| error.at(config.place()))?;

    let features = convolutions(&shape, config.get_or("conv_bias", false)?, plan)?;
    plan.norm("features.norm", "feature_projection.layer_norm", features)?;
    plan.linear("projection", &[("feature_projection.projection".into(), width)], features, true)?;
    positions(&shape, plan)?;
    plan.stack(
        "encoder",
        &shape.encoder,
        |layer| format!("encoder.layers.{layer}"),
        &BLOCK,
        ("encoder.layer_norm", 1.0),
    )?;
    if !stable {
        plan.norm("encoder.norm.0", "encoder.layer_norm", width)?;
    }
    // An adapter brings its own head, so `vocab_size` may be another language's.
    let columns = plan.rows("lm_head.weight").max(1);
    plan.linear("head", &[("lm_head".into(), config.checked_size("vocab_size", columns)?)], width, true)?;
    Ok(shape)
}

/// Files the stages from samples to frames, and gives the last one's channels.
fn convolutions(shape: &AcousticShape, biased: bool, plan: &mut Plan) -> Result<usize> {
    let mut inputs = 1;
    for (index, &Stage { channels, taps, .. }) in shape.stages.iter().enumerate() {
        let (name, stage) = (format!("convolution.{index}"), format!("feature_extractor.conv_layers.{index}"));
        let module = format!("{stage}.conv");
        let weights = plan.taps(&format!("{module}.weight"), [channels, inputs, taps])?;
        if index == 0 {
            // Samples are too fine for eight or sixteen bits, so these stay in f32: tap by tap, and then the biases.
            let mut filters: Vec<f32> =
                (0..taps).flat_map(|tap| weights[tap..].iter().step_by(taps).copied()).collect();
            filters.extend(if biased {
                plan.values(&format!("{module}.bias"), &[channels])?
            } else {
                vec![0.0; channels]
            });
            plan.set_vector("filters", &filters)?;
        } else {
            plan.convolution(&name, &weights, channels, biased.then_some(&module))?;
        }
        if index == 0 || shape.norms_frames {
            plan.norm(&format!("{name}.norm"), &format!("{stage}.layer_norm"), channels)?;
        }
        inputs = channels;
    }
    Ok(inputs)
}

/// Files the convolution that gives frames their order. It is stored as a direction and a length for each tap.
fn positions(shape: &AcousticShape, plan: &mut Plan) -> Result<()> {
    const MODULE: &str = "encoder.pos_conv_embed.conv";
    let (width, taps) = (shape.encoder.width, shape.position_taps);
    let inputs = width / shape.position_groups;
    let [lengths, directions] = match plan.has(&format!("{MODULE}.weight_g")) {
        true => ["weight_g", "weight_v"],
        false => ["parametrizations.weight.original0", "parametrizations.weight.original1"],
    };
    let lengths = plan.taps(&format!("{MODULE}.{lengths}"), [1, 1, taps])?;
    let mut weights = plan.taps(&format!("{MODULE}.{directions}"), [width, inputs, taps])?;
    for (tap, length) in lengths.into_iter().enumerate() {
        let squares = weights.chunks_exact(inputs).skip(tap).step_by(taps).flatten().map(|&x| f64::from(x).powi(2));
        let factor = length / squares.sum::<f64>().sqrt() as f32;
        weights.chunks_exact_mut(inputs).skip(tap).step_by(taps).flatten().for_each(|x| *x *= factor);
    }
    plan.convolution("positions", &weights, width, Some(MODULE))
}
