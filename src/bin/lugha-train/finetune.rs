//! `lugha-train finetune`: from a Hugging Face folder and examples to a model.

use std::path::{Path, PathBuf};

use lugha::base::Monitor;
use lugha::engine::network::folder;
use lugha::{Error, Result, neural};
use serde_json::json;

use crate::export::folder_beside;
use crate::fit::optimizer::Method;
use crate::fit::{Defaults, Metric, Report, Settings};
use crate::seq2seq::names::Names;
use crate::seq2seq::network::Network;
use crate::seq2seq::parallel::Pairs;
use crate::seq2seq::pretrained::Pretrained;
use crate::seq2seq::speech::Utterances;
use crate::seq2seq::tuning::{Frozen, Tuning};
use crate::seq2seq::{Data, Examples, Learning, characters};
use crate::shared::sweep::open;
use crate::shared::terminal::{Failure, Terminal};
use crate::{torch, values};

const TEXT: Defaults = Defaults { batch_tokens: 1024, optimizer: Method::Muon, muon_rate: 0.003 };
const SPEECH: Defaults = Defaults { batch_tokens: 6000, optimizer: Method::Muon, muon_rate: 0.002 };

#[derive(clap::Args)]
#[command(mut_arg("train", |train| train.help(
    "Sentences and their translations, line for line; or, for Whisper, a folder of recordings and a file of `ID TEXT` \
     lines. Give it again to mix in more"
)))]
#[command(mut_arg("dev_size", |size| size.default_value("200")))]
#[command(mut_arg("label_smoothing", |share| share.default_value("0")))]
#[command(mut_arg("batch_tokens", |tokens| tokens.help(format!(
    "The tokens in a step, counting the longer side of each pair; a recording counts as 1500 \
     [default: {} for text, {} for speech]", TEXT.batch_tokens, SPEECH.batch_tokens
))))]
#[command(mut_arg("learning_rate", |rate| rate.help(format!(
    "The size of a step [default: for muon, {} on text and {} on speech; 0.002 for adamw, 1 for sgd]",
    TEXT.muon_rate, SPEECH.muon_rate
))))]
#[command(mut_arg("optimizer", |method| {
    method.help("How a gradient becomes a step [default: muon, or adamw with --lora 0]")
}))]
#[command(mut_arg("dropout", |dropout| dropout.default_value("0")))]
#[command(mut_arg("warm_up", |steps| steps.default_value("10")))]
pub struct Arguments {
    /// The model to start from: a Hugging Face folder, or hf:NAME
    #[arg(short, long)]
    model: PathBuf,
    #[command(flatten)]
    data: Data,
    /// Whisper: the language of the speech, such as sw. For one that it lacks, give the closest
    #[arg(short, long)]
    language: Option<String>,
    /// Learn only changes of this rank to the linear layers; 0 trains the weights themselves
    #[arg(long, default_value_t = 32, value_parser = values::count(0..=1024), value_name = "RANK")]
    #[arg(help_heading = "What is trained")]
    lora: usize,
    /// Leave these as they are: embeddings, encoder, decoder, or a stack's lowest layers as in encoder:2
    #[arg(long, value_delimiter = ',', value_name = "PARTS", help_heading = "What is trained")]
    freeze: Vec<Frozen>,
    #[command(flatten)]
    settings: Settings,
}

/// A model that is ready for its examples.
struct Start<'a> {
    model: Pretrained,
    /// As the library has it.
    opened: &'a neural::Network,
    new_tokens: i64,
    defaults: Defaults,
    device: tch::Device,
}

fn find(model: &Path, monitor: &Monitor) -> Result<PathBuf> {
    folder(model, None, monitor)?.ok_or_else(|| {
        let problem = match folder_beside(model) {
            own if own.is_dir() => format!("fine-tuning starts from a folder; give {}", own.display()),
            _ if model.exists() => "fine-tuning starts from a folder; give the one that this file came from".into(),
            _ => "there is no such folder; to download a model, put hf: before its name".into(),
        };
        Error::bad_input(problem).at(model.display())
    })
}

impl Arguments {
    pub fn run(&self, terminal: &Terminal) -> Result<(), Failure> {
        let (data, monitor) = (&self.data, terminal.monitor());
        data.output.check(data.inputs().chain([&self.model]), true)?;
        let device = torch::start(self.settings.device, data.output.threads)?;
        let model = Pretrained::read(&find(&self.model, monitor)?, data.output.precision, monitor)?;
        let report = match model.names {
            Names::Whisper => self.on_speech(model, device, monitor)?,
            _ => self.on_text(model, device, monitor)?,
        };
        data.output.print(&report, terminal)
    }

    fn on_text(&self, mut model: Pretrained, device: tch::Device, monitor: &Monitor) -> Result<Report, Failure> {
        if self.language.is_some() {
            return Err(Failure::Usage("--language is for Whisper, and this model takes text".into()));
        }
        if let Some(folder) = self.data.inputs().find(|path| path.is_dir()) {
            return Err(Failure::Usage(format!(
                "{} is a folder, but this model takes files of text",
                folder.display()
            )));
        }
        model.allow_length(self.data.max_length)?;
        let (train, dev) = (&open(&self.data.train)?, &open(&self.data.dev)?);
        let new_tokens = characters::add_missing(&mut model, train, monitor)?;
        let opened = &model.open(&self.data.output.output)?;
        if !opened.direction(None, None).is_ok_and(|direction| direction.target_prefix().is_empty()) {
            return Err(Error::unsupported("a model with language tags cannot be fine-tuned")
                .at(self.model.display())
                .into());
        }
        let examples = Pairs::read([train, dev], opened, &self.data, 0.0, Metric::Chrf, monitor)?;
        Ok(self.fit(Start { model, opened, new_tokens, defaults: TEXT, device }, examples, monitor)?)
    }

    fn on_speech(&self, mut model: Pretrained, device: tch::Device, monitor: &Monitor) -> Result<Report, Failure> {
        let opened = &model.open(&self.data.output.output)?;
        let whisper = opened.whisper().ok_or_else(|| Error::bad_input("this is only in part a speech model"))?;
        let language = match self.language.as_deref().or(whisper.language.as_deref()) {
            Some(name) => Some(whisper.require_language(name)?).filter(|_| whisper.multilingual),
            None if whisper.multilingual => {
                let message =
                    "name the language of the speech with --language; for one that Whisper lacks, the closest";
                return Err(Failure::Usage(message.into()));
            }
            None => None,
        };
        let examples = Utterances::read(&self.data, opened, whisper, language.map(|&(_, token)| token), monitor)?;
        model.suit(whisper, language.map(|(code, _)| code.as_str()), &examples[0])?;
        Ok(self.fit(Start { model, opened, new_tokens: 0, defaults: SPEECH, device }, examples, monitor)?)
    }

    fn fit<E: Examples>(&self, start: Start<'_>, [train, dev]: [E; 2], monitor: &Monitor) -> Result<Report> {
        let Start { model: Pretrained { weights, export, checksum, .. }, opened, new_tokens, defaults, device } = start;
        let network = Network::new(opened, &export.config)?;
        let weights = weights.into_iter().map(|(name, tensor)| (name, tensor.to(device))).collect();
        let frozen = std::collections::BTreeSet::from_iter(self.freeze.iter().map(Frozen::to_string));
        let task = Learning {
            tuning: Tuning::of(&network, weights, self.lora, &self.freeze, new_tokens)?,
            network,
            export,
            train,
            dev,
            data: &self.data,
            // Orthogonalising the steps of whole matrices would cost more than a small batch does.
            defaults: if self.lora > 0 { defaults } else { Defaults { optimizer: Method::Adamw, ..defaults } },
            identity: json!({"kind of model": "fine-tuned", "model": checksum, "lora": self.lora, "freeze": frozen}),
            device,
        };
        task.run(&self.settings, monitor)
    }
}
