//! What `transformers` calls the parts of each family's network, less the `model.` before most names.

use crate::weights::Weights;

/// The names of the two stacks. A stack's index is its place here.
pub const STACKS: [&str; 2] = ["encoder", "decoder"];
pub const ENCODER: usize = 0;
pub const DECODER: usize = 1;

#[derive(Clone, Copy, PartialEq)]
pub enum Names {
    /// Also mT5.
    T5,
    M2m100,
    Whisper,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    SelfAttention,
    CrossAttention,
    FeedForward,
}

/// The modules of one branch off the residual stream.
pub struct Sublayer {
    pub work: Work,
    pub norm: String,
    /// Queries, keys and values; or the way up, and then the one that it gates, if any.
    pub inputs: Vec<String>,
    pub output: String,
}

impl Names {
    pub fn of(model_type: &str) -> Option<Self> {
        match model_type {
            "t5" | "mt5" => Some(Self::T5),
            "m2m_100" => Some(Self::M2m100),
            "whisper" => Some(Self::Whisper),
            _ => None,
        }
    }

    /// The names that the table of embeddings may be saved under, the usual one first.
    pub fn tables(self) -> &'static [&'static str] {
        let all = &["shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight"];
        if self == Self::Whisper { &all[2..] } else { all }
    }

    pub fn table(self) -> &'static str {
        self.tables()[0]
    }

    /// The output layer, where it is not the table.
    pub fn head(self) -> &'static str {
        if self == Self::Whisper { "proj_out.weight" } else { "lm_head.weight" }
    }

    pub fn last_norm(self, stack: usize) -> String {
        format!("{}.{}", STACKS[stack], if self == Self::T5 { "final_layer_norm" } else { "layer_norm" })
    }

    /// Whisper's table of positions, or T5's of biases by distance.
    pub fn positions(self, stack: usize) -> String {
        let module =
            if self == Self::T5 { "block.0.layer.0.SelfAttention.relative_attention_bias" } else { "embed_positions" };
        format!("{}.{module}.weight", STACKS[stack])
    }

    /// Those of one layer, in order.
    pub fn sublayers(self, stack: usize, layer: usize, is_gated: bool) -> Vec<Sublayer> {
        let works = [Work::SelfAttention, Work::CrossAttention, Work::FeedForward];
        let works = works.into_iter().filter(|&work| work != Work::CrossAttention || stack == DECODER);
        let (t5, bart) = (["q", "k", "v", "o"], ["q_proj", "k_proj", "v_proj", "out_proj"]);
        let sublayer = |(index, work): (usize, Work)| {
            let (norm, module, parts): (_, _, &[&str]) = match (self, work) {
                (Self::T5, Work::SelfAttention) => ("layer_norm", "SelfAttention.", &t5),
                (Self::T5, Work::CrossAttention) => ("layer_norm", "EncDecAttention.", &t5),
                (Self::T5, _) if is_gated => ("layer_norm", "DenseReluDense.", &["wi_0", "wi_1", "wo"]),
                (Self::T5, _) => ("layer_norm", "DenseReluDense.", &["wi", "wo"]),
                (_, Work::SelfAttention) => ("self_attn_layer_norm", "self_attn.", &bart),
                (_, Work::CrossAttention) => ("encoder_attn_layer_norm", "encoder_attn.", &bart),
                (_, Work::FeedForward) => ("final_layer_norm", "", &["fc1", "fc2"]),
            };
            let block = match self {
                Self::T5 => format!("{}.block.{layer}.layer.{index}", STACKS[stack]),
                _ => format!("{}.layers.{layer}", STACKS[stack]),
            };
            let mut inputs: Vec<_> = parts.iter().map(|part| format!("{block}.{module}{part}")).collect();
            Sublayer { work, norm: format!("{block}.{norm}"), output: inputs.pop().unwrap_or_default(), inputs }
        };
        works.enumerate().map(sublayer).collect()
    }

    /// `weights` under their whole names.
    pub fn published(self, weights: Weights) -> Weights {
        let whole = |name: String| if self == Self::T5 || name == self.head() { name } else { format!("model.{name}") };
        weights.into_iter().map(|(name, tensor)| (whole(name), tensor)).collect()
    }
}
