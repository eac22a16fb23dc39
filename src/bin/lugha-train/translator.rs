//! `lugha-train translator`: a new encoder-decoder in M2M100's form, which is the textbook pre-norm transformer. Both
//! languages have one tokeniser, and one table of embeddings that is also the output layer.

use std::path::PathBuf;
use std::sync::Arc;

use fastrand::Rng;
use lugha::text::Tokenizer;
use lugha::text::subwords::Subwords;
use serde::Serialize;
use serde_json::{Value, json};
use tch::Device;

use crate::corpus::segmenter;
use crate::export::Export;
use crate::fit::optimizer::Method;
use crate::fit::{Defaults, Metric, Settings};
use crate::seq2seq::names::{DECODER, ENCODER, Names, Work};
use crate::seq2seq::network::Network;
use crate::seq2seq::parallel::Pairs;
use crate::seq2seq::tuning::Tuning;
use crate::seq2seq::{Data, Learning};
use crate::shared::kind::Kind;
use crate::shared::sweep::open;
use crate::shared::terminal::{Failure, Terminal};
use crate::weights::{Parameter, Role};
use crate::{fit, torch, values};

const NAMES: Names = Names::M2m100;
/// The longest sentence that a model takes, unless it was trained on longer ones.
const POSITIONS: usize = 1024;
const DEFAULTS: Defaults = Defaults { batch_tokens: 4096, optimizer: Method::Muon, muon_rate: 0.01 };

#[derive(clap::Args)]
#[command(mut_arg("batch_tokens", |tokens| {
    tokens.help(format!("The tokens in a step, counting the longer side of each pair [default: {}]", DEFAULTS.batch_tokens))
}))]
#[command(mut_arg("learning_rate", |rate| {
    rate.help(format!("The size of a step [default: {} for muon, 0.002 for adamw, 1 for sgd]", DEFAULTS.muon_rate))
}))]
#[command(mut_arg("dropout", |dropout| dropout.default_value("0.1")))]
#[command(mut_arg("warm_up", |steps| steps.default_value("100")))]
#[command(mut_arg("epochs", |epochs| epochs.default_value("100")))]
#[command(mut_arg("patience", |patience| patience.default_value("5")))]
pub struct Arguments {
    #[command(flatten)]
    data: Data,
    /// The kind of tokeniser to train on both sides of the text
    #[arg(long, value_enum, ignore_case = true, default_value = "sentencepiece-bpe", conflicts_with = "tokenizer")]
    kind: Kind,
    /// Its size
    #[arg(long, default_value_t = 4000, conflicts_with = "tokenizer", value_name = "N")]
    size: usize,
    /// A tokeniser to use instead: a tokenizer.json, a SentencePiece model, subword-nmt's codes, a .lugha model that has
    /// one, or `characters`
    #[arg(long, alias = "tokeniser", value_name = "FILE")]
    tokenizer: Option<PathBuf>,
    /// The beam that validation searches with, and the model's default
    #[arg(long, default_value_t = 5, value_parser = values::count(1..=256), value_name = "N")]
    beam: usize,
    /// Made-up pairs to add, as a share of the real ones, which teach the model to copy names and numbers
    #[arg(long, default_value_t = 0.2, value_parser = values::share, value_name = "X")]
    copies: f64,
    #[command(flatten)]
    shape: Shape,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Clone, clap::Args, Serialize)]
#[command(next_help_heading = "Network")]
pub struct Shape {
    /// The width of the embeddings and of each layer
    #[arg(long, default_value_t = 128, value_parser = values::count(4..=16_384), value_name = "N")]
    width: usize,
    /// The layers of the encoder
    #[arg(long, default_value_t = 3, value_parser = values::count(1..=128), value_name = "N")]
    layers: usize,
    /// The layers of the decoder [default: as --layers]
    #[arg(long, value_parser = values::count(1..=128), value_name = "N")]
    decoder_layers: Option<usize>,
    /// The heads of attention
    #[arg(long, default_value_t = 4, value_parser = values::count(1..=256), value_name = "N")]
    heads: usize,
    /// The width of the feed-forward layers [default: four times --width]
    #[arg(long, value_parser = values::count(1..=65_536), value_name = "N")]
    hidden: Option<usize>,
}

impl Shape {
    fn hidden(&self) -> usize {
        self.hidden.unwrap_or(4 * self.width)
    }

    fn layers(&self) -> [usize; 2] {
        [self.layers, self.decoder_layers.unwrap_or(self.layers)]
    }

    /// Its `config.json`, less what the tokeniser decides.
    pub fn config(&self, positions: usize) -> Value {
        json!({
            "model_type": "m2m_100",
            "architectures": ["M2M100ForConditionalGeneration"],
            "is_encoder_decoder": true,
            "d_model": self.width,
            "encoder_layers": self.layers()[ENCODER],
            "decoder_layers": self.layers()[DECODER],
            "encoder_attention_heads": self.heads,
            "decoder_attention_heads": self.heads,
            "encoder_ffn_dim": self.hidden(),
            "decoder_ffn_dim": self.hidden(),
            "encoder_layerdrop": 0.0,
            "decoder_layerdrop": 0.0,
            "activation_function": "relu",
            "scale_embedding": true,
            "tie_word_embeddings": true,
            "max_position_embeddings": positions,
            // Padding takes no position, so it must be a token that no text gives.
            "pad_token_id": Subwords::UNKNOWN,
            "decoder_start_token_id": Subwords::START,
        })
    }

    pub fn parameters(&self, vocabulary: usize) -> Vec<Parameter> {
        let width = self.width;
        let mut all = vec![Parameter::new(NAMES.table(), &[vocabulary, width], Role::Table((width as f32).powf(-0.5)))];
        let mut add = |module: &str, shape: &[usize], role| {
            all.push(Parameter::new(format!("{module}.weight"), shape, role));
            all.push(Parameter::new(format!("{module}.bias"), &shape[..1], Role::Vector(0.0)));
        };
        for stack in [ENCODER, DECODER] {
            for sublayer in (0..self.layers()[stack]).flat_map(|layer| NAMES.sublayers(stack, layer, false)) {
                let inner = if sublayer.work == Work::FeedForward { self.hidden() } else { width };
                add(&sublayer.norm, &[width], Role::Vector(1.0));
                sublayer.inputs.iter().for_each(|module| add(module, &[inner, width], Role::Matrix(0.7)));
                add(&sublayer.output, &[width, inner], Role::Matrix(0.3));
            }
            add(&NAMES.last_norm(stack), &[width], Role::Vector(1.0));
        }
        all
    }
}

impl Arguments {
    /// A search goes no further than the longest target that could be learned.
    fn generation(&self) -> Value {
        json!({
            "decoder_start_token_id": Subwords::START,
            "eos_token_id": Subwords::END,
            "pad_token_id": Subwords::UNKNOWN,
            "suppress_tokens": [Subwords::UNKNOWN, Subwords::START],
            "num_beams": self.beam,
            "max_new_tokens": self.data.max_length,
        })
    }

    pub fn run(&self, terminal: &Terminal) -> Result<(), Failure> {
        let Self { data, shape, settings, .. } = self;
        if !shape.width.is_multiple_of(shape.heads) || shape.width / shape.heads > 256 {
            let (width, heads) = (shape.width, shape.heads);
            return Err(Failure::Usage(format!("--width {width} must be --heads {heads} times a number up to 256")));
        }
        data.output.check(data.inputs().chain(&self.tokenizer), true)?;
        let (monitor, device) = (terminal.monitor(), torch::start(settings.device, data.output.threads)?);
        let (train, dev) = (&open(&data.train)?, &open(&data.dev)?);
        let segmenter = segmenter(self.tokenizer.as_deref(), self.kind.method().0, self.size, train, monitor)?;
        let tokenizer = Arc::new(Subwords::over(&segmenter, train.iter().map(|text| text.lines()))?);
        let parameters = shape.parameters(tokenizer.vocabulary().len());
        fit::check_memory(&parameters, 0, false)?;

        let mut export =
            Export::over(tokenizer, shape.config(POSITIONS.max(data.max_length + 1)), data.output.precision);
        export.set_json("generation_config.json", &self.generation());
        let untrained =
            parameters.iter().map(|one| (one.name.clone(), one.initial(&mut Rng::with_seed(0), Device::Cpu)));
        let opened = export.open(&data.output.output, &NAMES.published(untrained.collect()))?;
        let [train_pairs, dev_pairs] = Pairs::read([train, dev], &opened, data, self.copies, Metric::Bleu, monitor)?;
        export.add_tokenizer(Subwords::END, dev, monitor)?;

        let [layers, decoder_layers] = shape.layers();
        let mut identity =
            json!(Shape { layers, decoder_layers: Some(decoder_layers), hidden: Some(shape.hidden()), ..*shape });
        (identity["kind of model"], identity["beam"]) = ("translator".into(), self.beam.into());
        let task = Learning {
            network: Network::new(&opened, &export.config)?,
            tuning: Tuning::afresh(parameters),
            export,
            train: train_pairs,
            dev: dev_pairs,
            data,
            defaults: DEFAULTS,
            identity,
            device,
        };
        data.output.print(&task.run(settings, monitor)?, terminal)
    }
}
