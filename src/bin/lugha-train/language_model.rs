//! `lugha-train ffnn` and `lugha-train transformer`: from text files to a model.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lugha::base::{Monitor, Precision};
use lugha::engine::sweep::Text;
use lugha::text::subwords::{Method, Subwords, WordCounts};
use lugha::text::{Segmenter, Tokenizer};
use lugha::{Error, Result};
use tch::Device;

use crate::corpus::Corpus;
use crate::export::{self, Export};
use crate::fit::{self, Places, Report, Settings, Stop};
use crate::models::{Family, Modelling};
use crate::shared::outputs::{check_distinct, check_output, check_place};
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
    /// The model to write, NAME.lugha. Its checkpoint and learning curve go beside it
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// A tokenizer.json, a SentencePiece model, subword-nmt's codes, an n-gram model that has one, or `characters`
    /// [default: byte-level BPE, trained on the text]
    #[arg(long, alias = "tokeniser", value_name = "FILE")]
    tokenizer: Option<PathBuf>,
    /// The size of the default tokeniser
    #[arg(long, default_value_t = 2000, conflicts_with = "tokenizer", value_name = "N")]
    size: usize,
    /// Number format of the .lugha file: int8 or f32 for the CPU; f16, bf16 or f32 for CUDA
    #[arg(long, default_value = "int8")]
    precision: Precision,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Threads to use; 0 means one for each core
    #[arg(long, default_value_t = 0, value_name = "N")]
    threads: usize,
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

/// The folder for `transformers` that goes with the model `output`.
fn folder_of<F: Family>(output: &Path) -> Option<PathBuf> {
    F::IS_IN_TRANSFORMERS.then(|| output.with_added_extension("hf"))
}

impl Job<'_> {
    pub fn run<F: Family>(&self, family: &F, settings: &Settings, monitor: &Monitor) -> Result<Report> {
        let tokenizer = Arc::new(Subwords::over(self.segmenter, self.train.iter().map(Text::lines))?);
        let folder = folder_of::<F>(self.output).map(|folder| tokenizer.to_json().map(|json| (folder, json)));
        let export = Export { file: self.output.into(), precision: self.precision, folder: folder.transpose()? };
        let dev = Corpus::read(self.dev, &tokenizer, "dev", monitor)?;
        let train = Corpus::read(self.train, &tokenizer, "training", monitor)?;
        if self.dev.iter().any(|dev| self.train.iter().any(|train| train.is_copy_of(dev))) {
            return Err(Error::invalid("the dev text is also training text, so it cannot show when to stop"));
        }
        let task = Modelling { family, vocabulary: tokenizer.vocabulary().len(), train, dev, device: self.device };
        fit::fit(&task, settings, self.device, &Places::of(self.output), monitor, |weights| {
            export.write(family.config(), &family.published(weights), &tokenizer, monitor)
        })
    }
}

impl Files {
    fn check_outputs<F: Family>(&self) -> Result<(), Failure> {
        let inputs = || self.text.iter().chain(&self.dev).chain(&self.tokenizer);
        check_output(&self.output, &["lugha"], inputs())?;
        let Places { checkpoint, curve } = Places::of(&self.output);
        [&checkpoint, &curve].into_iter().try_for_each(|place| check_place(place, inputs()))?;
        check_distinct([&self.output, &checkpoint, &curve])?;
        match folder_of::<F>(&self.output).filter(|folder| !export::is_free(folder)) {
            Some(folder) => {
                Err(Failure::Usage(format!("{} exists; remove it, or choose another output", folder.display())))
            }
            None => Ok(()),
        }
    }

    fn segmenter(&self, train: &[Text], monitor: &Monitor) -> Result<Segmenter> {
        if let Some(path) = &self.tokenizer {
            return Segmenter::open(path);
        }
        let words = WordCounts::read(train.iter().map(Text::lines), monitor)?;
        Segmenter::parse(words.train(Method::ByteBpe, self.size, monitor)?)
    }

    pub fn train<F: Family>(&self, family: &F, settings: &Settings, terminal: &Terminal) -> Result<(), Failure> {
        self.check_outputs::<F>()?;
        let (monitor, device) = (terminal.monitor(), torch::start(settings.device, self.threads)?);
        let (train, dev) = (&open(&self.text)?, &open(&self.dev)?);
        let segmenter = &self.segmenter(train, monitor)?;
        let job = Job { train, dev, segmenter, output: &self.output, precision: self.precision, device };
        let report = job.run(family, settings, monitor)?;
        terminal.aside(|| self.print(&report))?;
        if report.stop == Stop::Diverged {
            let kept = format!("{} has the best weights from before that", self.output.display());
            return Err(Error::invalid(format!("{}; {kept}", fit::divergence(report.steps))).into());
        }
        Ok(())
    }

    fn print(&self, report: &Report) -> io::Result<()> {
        if self.json {
            return writeln!(io::stdout(), "{}", serde_json::json!(report));
        }
        let why = match report.stop {
            Stop::Epochs => "Stopped at the limit of --epochs; raise it to go on",
            Stop::Minutes => "Stopped at the limit of --minutes; raise it to go on",
            Stop::Patience => "Stopped early, as the dev text showed no more gain",
            Stop::Diverged => "Stopped, as the loss diverged",
        };
        let Report { best, epochs, parameters, tokens_per_second: speed, .. } = report;
        writeln!(
            io::stdout(),
            "{}: {:.4} bits per character on the dev text, at epoch {:.1} of {epochs:.1}\n\
             {parameters} parameters, {:.1} minutes, {speed:.0} tokens/s\n{why}",
            self.output.display(),
            best.dev,
            best.epochs,
            report.seconds / 60.0,
        )
    }
}
