//! `lugha-train ffnn` and `lugha-train transformer`: from text files to a model.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lugha::base::{Monitor, Precision};
use lugha::engine::sweep::Text;
use lugha::text::subwords::{Method, Subwords, WordCounts};
use lugha::text::{Segmenter, Tokenizer};
use lugha::{Error, ErrorKind, Result};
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
    /// A tokenizer.json, a SentencePiece model, subword-nmt's codes, a .lugha model that has one, or `characters`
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

/// The `tokenizer.json` for a folder, if there can be one. It is tried on `dev`, as other tools' files have their own ways.
fn tokenizer_json(tokenizer: &Subwords, dev: &Corpus, texts: &[Text], monitor: &Monitor) -> Result<Option<String>> {
    let json = match tokenizer.to_json() {
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            monitor.warn(format_args!("there will be no folder for transformers: {error}"));
            return Ok(None);
        }
        json => json?,
    };
    let again = Corpus::read(texts, &Subwords::from_json(json.clone(), None)?, "dev", monitor)?;
    if again.tokens != dev.tokens {
        monitor.warn("the folder's tokenizer.json cuts some rare characters or markers otherwise than the .lugha file");
    }
    Ok(Some(json))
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
        let json = F::IS_IN_TRANSFORMERS.then(|| tokenizer_json(&tokenizer, &dev, self.dev, monitor));
        let task = Modelling { family, vocabulary: tokenizer.vocabulary().len(), train, dev, device: self.device };
        let export = Export { tokenizer, precision: self.precision, tokenizer_json: json.transpose()?.flatten() };
        fit::fit(&task, settings, self.device, &Places::of(self.output), monitor, |weights, file| {
            export.write(file, family.config(), &family.published(weights), monitor)
        })
    }
}

impl Files {
    fn check_files<F: Family>(&self) -> Result<(), Failure> {
        let inputs = || self.text.iter().chain(&self.dev).chain(&self.tokenizer);
        if inputs().filter(|&input| input == "-").count() > 1 {
            return Err(Failure::Usage("standard input can be read only once; name a file".into()));
        }
        check_output(&self.output, &["lugha"], inputs())?;
        let Places { model, salvaged, checkpoint, curve } = Places::of(&self.output);
        [&salvaged, &checkpoint, &curve].into_iter().try_for_each(|place| check_place(place, inputs()))?;
        check_distinct([&model, &checkpoint, &curve])?;
        let folder = export::folder_beside(&model);
        if F::IS_IN_TRANSFORMERS && !export::is_free(&folder) {
            return Err(Failure::Usage(format!("{} exists; remove it, or choose another output", folder.display())));
        }
        Ok(export::staging_folder(&model).map(drop)?)
    }

    fn segmenter(&self, train: &[Text], monitor: &Monitor) -> Result<Segmenter> {
        if let Some(path) = &self.tokenizer {
            return Segmenter::open(path);
        }
        let words = WordCounts::read(train.iter().map(Text::lines), monitor)?;
        Segmenter::parse(words.train(Method::ByteBpe, self.size, monitor)?)
    }

    pub fn train<F: Family>(&self, family: &F, settings: &Settings, terminal: &Terminal) -> Result<(), Failure> {
        self.check_files::<F>()?;
        let (monitor, device) = (terminal.monitor(), torch::start(settings.device, self.threads)?);
        let (train, dev) = (&open(&self.text)?, &open(&self.dev)?);
        let segmenter = &self.segmenter(train, monitor)?;
        let job = Job { train, dev, segmenter, output: &self.output, precision: self.precision, device };
        let report = job.run(family, settings, monitor)?;
        Ok(terminal.aside(|| self.print(&report))?)
    }

    fn print(&self, report: &Report) -> io::Result<()> {
        if self.json {
            return writeln!(io::stdout(), "{}", serde_json::json!(report));
        }
        let why = match report.stop {
            Stop::Epochs => "Stopped at the limit of --epochs; raise it to go on",
            Stop::Minutes => "Stopped at the limit of --minutes; raise it to go on",
            Stop::Patience => "Stopped early, as the dev text showed no more gain",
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
