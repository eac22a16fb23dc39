//! A small decoder-only transformer, in Llama's form: RMS norms, rotary positions, a gated feed-forward layer, and
//! embeddings that are also the output layer.
//!
//! A batch is a few groups of sentences, each of one length, packed end to end. Only attention takes the groups apart,
//! so nothing is padded, and a step still sees short and long sentences together.

use std::ops::Range;

use fastrand::Rng;
use serde::Serialize;
use serde_json::{Value, json};
use tch::{Device, Kind, Tensor};

use super::{Batch, Family};
use crate::corpus::Corpus;
use crate::dropout::Noise;
use crate::fit::deal;
use crate::torch::normalised;
use crate::weights::{Parameter, Role, Weights};
use crate::{torch, values};

const EPSILON: f64 = 1e-6;
const ROTARY_BASE: f64 = 10_000.0;
/// About how many groups a batch has.
const GROUPS: usize = 8;

#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "Network")]
pub struct Shape {
    /// The width of the embeddings and of each layer
    #[arg(long, default_value_t = 128, value_parser = values::count(2..=16_384), value_name = "N")]
    width: usize,
    /// The number of layers
    #[arg(long, default_value_t = 3, value_parser = values::count(1..=128), value_name = "N")]
    layers: usize,
    /// The heads of attention
    #[arg(long, default_value_t = 4, value_parser = values::count(1..=256), value_name = "N")]
    heads: usize,
    /// The width of the feed-forward layers [default: three times --width]
    #[arg(long, value_parser = values::count(1..=65_536), value_name = "N")]
    hidden: Option<usize>,
    /// The most tokens that the model takes in a sentence, with its end. Longer ones are trained on in parts
    #[arg(long, default_value_t = 2048, value_parser = values::count(2..=65_536), value_name = "N")]
    max_length: usize,
}

impl Shape {
    /// Checks the shape, and fills in what was left to its default.
    pub fn completed(self) -> Result<Self, String> {
        if self.width.is_multiple_of(2 * self.heads) {
            return Ok(Self { hidden: Some(self.hidden()), ..self });
        }
        Err(format!("--width {} must be a multiple of twice --heads {}", self.width, self.heads))
    }

    fn hidden(&self) -> usize {
        self.hidden.unwrap_or(3 * self.width)
    }

    fn head_width(&self) -> i64 {
        (self.width / self.heads) as i64
    }

    /// The sentences of `corpus`, in parts where they are too long.
    fn sentences(&self, corpus: &Corpus) -> Vec<Range<u32>> {
        let mut start = 1;
        let place = |part: &[u32]| {
            start += part.len() as u32;
            start - part.len() as u32..start
        };
        corpus.sentences().flat_map(|sentence| sentence.chunks(self.max_length)).map(place).collect()
    }

    /// The rotation of each pair of a head's columns, as complex numbers: `[tokens, 1, head width / 2]`.
    fn rotations(&self, batch: &Batch, device: Device) -> Tensor {
        let (longest, pairs) = (batch.iter().map(Range::len).max().unwrap_or(0), self.head_width() / 2);
        let frequencies = (Tensor::arange(pairs, (Kind::Float, device)) * (-ROTARY_BASE.ln() / pairs as f64)).exp();
        let angles = Tensor::arange(longest as i64, (Kind::Float, device)).outer(&frequencies);
        let positions = torch::indices(batch.iter().flat_map(|sentence| 0..sentence.len() as u32), device);
        Tensor::complex(&angles.cos(), &angles.sin()).index_select(0, &positions).unsqueeze(1)
    }

    /// Causal attention within each sentence. All are `[tokens, width]`.
    fn attend(&self, [queries, keys, values]: [Tensor; 3], batch: &Batch) -> Tensor {
        let groups = batch.chunk_by(|a, b| a.len() == b.len());
        let shapes: Vec<_> = groups.map(|group| [group.len() as i64, group[0].len() as i64]).collect();
        let sizes: Vec<_> = shapes.iter().map(|[count, len]| count * len).collect();
        let parts = [queries, keys, values].map(|all| all.split_with_sizes(&sizes, 0));
        let attend = |(group, &[count, len]): (usize, &[i64; 2])| {
            let by_head = |parts: &Vec<Tensor>| parts[group].view([count, len, -1, self.head_width()]).transpose(1, 2);
            let [q, k, v] = parts.each_ref().map(by_head);
            let mixed = Tensor::scaled_dot_product_attention::<Tensor>(&q, &k, &v, None, 0.0, true, None, false);
            mixed.transpose(1, 2).reshape([count * len, -1])
        };
        Tensor::cat(&shapes.iter().enumerate().map(attend).collect::<Vec<_>>(), 0)
    }
}

impl Family for Shape {
    const BATCH_TOKENS: usize = 2048;
    const IS_IN_TRANSFORMERS: bool = true;

    fn config(&self) -> Value {
        json!({
            "model_type": "llama",
            "architectures": ["LlamaForCausalLM"],
            "hidden_size": self.width,
            "intermediate_size": self.hidden(),
            "num_hidden_layers": self.layers,
            "num_attention_heads": self.heads,
            "num_key_value_heads": self.heads,
            "max_position_embeddings": self.max_length,
            "hidden_act": "silu",
            "rms_norm_eps": EPSILON,
            "rope_theta": ROTARY_BASE,
            "tie_word_embeddings": true,
        })
    }

    fn parameters(&self, vocabulary: usize) -> Vec<Parameter> {
        let (width, hidden) = (self.width, self.hidden());
        let mut all = vec![
            Parameter::new("model.embed_tokens.weight", &[vocabulary, width], Role::Table((width as f32).powf(-0.5))),
            Parameter::new("model.norm.weight", &[width], Role::Vector(1.0)),
        ];
        // Branches start small, so that the embeddings reach the output.
        let (inward, outward) = (Role::Matrix(0.5), Role::Matrix(0.1));
        let parts: [(&str, &[usize], Role); 9] = [
            ("input_layernorm", &[width], Role::Vector(1.0)),
            ("self_attn.q_proj", &[width, width], inward),
            ("self_attn.k_proj", &[width, width], inward),
            ("self_attn.v_proj", &[width, width], inward),
            ("self_attn.o_proj", &[width, width], outward),
            ("post_attention_layernorm", &[width], Role::Vector(1.0)),
            ("mlp.gate_proj", &[hidden, width], inward),
            ("mlp.up_proj", &[hidden, width], inward),
            ("mlp.down_proj", &[width, hidden], outward),
        ];
        for layer in 0..self.layers {
            all.extend(parts.map(|(part, shape, role)| Parameter::new(name(layer, part), shape, role)));
        }
        all
    }

    fn max_length(&self) -> Option<usize> {
        Some(self.max_length)
    }

    fn activations(&self) -> usize {
        self.layers * (14 * self.width + 4 * self.hidden())
    }

    fn batches(&self, corpus: &Corpus, tokens: usize, random: &mut Rng) -> Vec<Batch> {
        let mut sentences = self.sentences(corpus);
        random.shuffle(&mut sentences);
        sentences.sort_by_key(Range::len);
        let alike = sentences.chunk_by(|a, b| a.len() == b.len());
        let groups = alike.flat_map(|all| all.chunks((tokens / GROUPS / all[0].len()).max(1))).collect();
        deal(groups, |group| group.len() * group[0].len(), tokens, random).iter().map(|batch| batch.concat()).collect()
    }

    fn logits(&self, weights: &Weights, corpus: &Corpus, batch: &Batch, noise: &mut Noise<'_>) -> Tensor {
        let table = &weights["model.embed_tokens.weight"];
        let inputs = torch::indices(batch.iter().cloned().flatten().map(|place| corpus.before(place)), table.device());
        let rotations = self.rotations(batch, table.device());
        let rotated = |rows: Tensor| {
            let pairs = rows.view([-1, self.heads as i64, self.head_width() / 2, 2]).view_as_complex();
            (pairs * &rotations).view_as_real().flatten(1, -1)
        };
        // The gains of a norm are multiplied into the matrices that follow it, which are far smaller than a batch.
        let mut states = noise.drop(table.index_select(0, &inputs));
        for layer in 0..self.layers {
            let weight = |part: &str| &weights[&name(layer, part)];
            let (input, gains) = (normalised(&states, EPSILON), weight("input_layernorm"));
            let [q, k, v] = ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"]
                .map(|part| input.mm(&(weight(part) * gains).tr()));
            let mixed = self.attend([rotated(q), rotated(k), v], batch);
            states = noise.drop(mixed.mm(&weight("self_attn.o_proj").tr())) + states;

            let (input, gains) = (normalised(&states, EPSILON), weight("post_attention_layernorm"));
            let [gate, up] = ["mlp.gate_proj", "mlp.up_proj"].map(|part| input.mm(&(weight(part) * gains).tr()));
            states = noise.drop((gate.silu() * up).mm(&weight("mlp.down_proj").tr())) + states;
        }
        normalised(&states, EPSILON).mm(&(table * &weights["model.norm.weight"]).tr())
    }

    /// Llama rotates each column of a head's first half with its match in the second, where training has neighbours.
    fn published(&self, weights: &Weights) -> Weights {
        let publish = |(name, tensor): (&String, &Tensor)| match name.contains("q_proj") || name.contains("k_proj") {
            true => {
                let pairs = tensor.view([self.heads as i64, self.head_width() / 2, 2, -1]);
                (name.clone(), pairs.transpose(1, 2).reshape(tensor.size()))
            }
            false => (name.clone(), tensor.shallow_clone()),
        };
        weights.iter().map(publish).collect()
    }
}

fn name(layer: usize, part: &str) -> String {
    format!("model.layers.{layer}.{part}.weight")
}
