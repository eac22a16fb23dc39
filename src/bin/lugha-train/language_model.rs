//! `lugha-train ffnn` and `lugha-train transformer`: from text files to a model.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use lugha::base::{Monitor, Precision};
use lugha::engine::sweep::Text;
use lugha::text::subwords::{Method, Subwords};
use lugha::text::{Segmenter, Tokenizer};
use lugha::{Error, Result};
use tch::Device;

use crate::corpus::{Corpus, segmenter};
use crate::export::Export;
use crate::fit::{self, Places, Report, Settings};
use crate::models::{Family, Modelling};
use crate::output::Output;
use crate::shared::sweep::open;
use crate::shared::terminal::{Failure, Terminal};
use crate::torch;

#[derive(clap::Args)]
pub struct Files {
    /// Training text, with one sentence a line; - is standard input
    #[arg(required = true)]
    text: Vec<PathBuf>,
    /// Held-out text, which decides when to stop and which weights to keep
    #[arg(long, required = true, value_name = "TEXT")]
    dev: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
    /// A tokenizer.json, a SentencePiece model, subword-nmt's codes, a .lugha model that has one, or `characters`
    /// [default: byte-level BPE, trained on the text]
    #[arg(long, alias = "tokeniser", value_name = "FILE")]
    tokenizer: Option<PathBuf>,
    /// The size of the default tokeniser
    #[arg(long, default_value_t = 2000, conflicts_with = "tokenizer", value_name = "N")]
    size: usize,
}

/// One model to be trained.
pub struct Job<'a> {
    pub train: &'a [Text],
    pub dev: &'a [Text],
    pub segmenter: &'a Segmenter,
    pub output: &'a Path,
    pub precision: Precision,
    pub device: Device,
}

impl Job<'_> {
    pub fn run<F: Family>(&self, family: &F, settings: &Settings, monitor: &Monitor) -> Result<Report> {
        let tokenizer = Arc::new(Subwords::over(self.segmenter, self.train.iter().map(Text::lines))?);
        let dev = Corpus::read(self.dev, &tokenizer, "dev", monitor)?;
        let train = Corpus::read(self.train, &tokenizer, "training", monitor)?;
        if self.dev.iter().any(|dev| self.train.iter().any(|train| train.is_copy_of(dev))) {
            return Err(Error::invalid("the dev text is also training text, so it cannot show when to stop"));
        }
        if let Some(most) = family.max_length()
            && let count @ 1.. = train.sentences().chain(dev.sentences()).filter(|line| line.len() > most).count()
        {
            monitor.warn(format_args!(
                "{count} lines pass --max-length {most}: they are learned in parts, and the model will refuse such \
                 lines; `lugha corpus clean` splits sentences"
            ));
        }
        let mut export = Export::over(Arc::clone(&tokenizer), family.config(), self.precision);
        if F::IS_IN_TRANSFORMERS {
            export.add_tokenizer(Subwords::START, self.dev, monitor)?;
        }
        let task = Modelling { family, vocabulary: tokenizer.vocabulary().len(), train, dev, device: self.device };
        fit::fit(&task, settings, self.device, &Places::of(self.output), monitor, |weights, file| {
            export.write(file, &family.published(weights), monitor)
        })
    }
}

impl Files {
    pub fn train<F: Family>(&self, family: &F, settings: &Settings, terminal: &Terminal) -> Result<(), Failure> {
        let Output { output, precision, threads, .. } = &self.output;
        self.output.check(self.text.iter().chain(&self.dev).chain(&self.tokenizer), F::IS_IN_TRANSFORMERS)?;
        let (monitor, device) = (terminal.monitor(), torch::start(settings.device, *threads)?);
        let (train, dev) = (&open(&self.text)?, &open(&self.dev)?);
        let segmenter = &segmenter(self.tokenizer.as_deref(), Method::ByteBpe, self.size, train, monitor)?;
        let job = Job { train, dev, segmenter, output, precision: *precision, device };
        self.output.print(&job.run(family, settings, monitor)?, terminal)
    }
}
