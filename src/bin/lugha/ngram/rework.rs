//! `lugha ngram convert`, `mix` and `prune`, which make a model from others.

use std::path::{Path, PathBuf};

use lugha::base::Monitor;
use lugha::engine::{OpenOptions, open_ngram};
use lugha::lm::Lookup;
use lugha::ngram::{self, ArpaOptions, MixOptions, NgramModel, PruneOptions, PruneTarget};

use super::output::{Output, parse_size};
use crate::common::{Failure, lines_of, usage};

fn open(path: &Path, unknown_log10: Option<f32>, threads: usize, monitor: &Monitor) -> lugha::Result<NgramModel> {
    let options = OpenOptions { monitor: monitor.clone(), ..OpenOptions::default() };
    open_ngram(path, &options, &ArpaOptions { unknown_log10, threads })
}

#[derive(clap::Args)]
pub struct Convert {
    /// An ARPA file, a .lugha file or a KenLM trie
    model: PathBuf,
    /// The log10 probability of an unknown word, if the ARPA file lists no <unk> [default: -100]
    #[arg(long, allow_negative_numbers = true, value_name = "LOG10")]
    unknown_log10: Option<f32>,
    #[command(flatten)]
    output: Output,
}

impl Convert {
    pub fn run(self, monitor: &Monitor) -> Result<(), Failure> {
        let Self { model, unknown_log10, output } = self;
        let layout = output.check([&model])?;
        let mut model = open(&model, unknown_log10, output.threads, monitor)?;
        let own = model.step(&model.start(false), ngram::UNKNOWN).0 / std::f32::consts::LN_10;
        if unknown_log10.is_some_and(|given| (given - own).abs() > 1e-3) {
            monitor.warn(format_args!("--unknown-log10 is ignored, since the model has <unk>, with log10 {own:.2}"));
        }
        if !output.is_arpa()? {
            model = model.with_layout(layout, output.threads, monitor)?;
        }
        Ok(model.save(&output.path, monitor)?)
    }
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("weighting").required(true))]
pub struct Mix {
    /// Two or more ARPA files, .lugha files or KenLM tries
    #[arg(required = true)]
    models: Vec<PathBuf>,
    /// A weight for each model, as in 0.7,0.3; they are scaled to sum to one
    #[arg(long, group = "weighting", value_delimiter = ',')]
    weights: Vec<f64>,
    /// Held-out text to fit the weights on, with one sentence a line
    #[arg(long, group = "weighting", value_name = "TEXT")]
    dev: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

impl Mix {
    pub fn run(self, monitor: &Monitor) -> Result<(), Failure> {
        let Self { models: paths, mut weights, dev, output } = self;
        let options = MixOptions { layout: output.check(paths.iter().chain(&dev))?, threads: output.threads };
        if paths.len() < 2 {
            return Err(Failure::Usage("mixing needs two models or more".into()));
        }
        if dev.is_none() {
            ngram::check_mix_weights(&weights, paths.len()).map_err(usage)?;
        }
        let models =
            paths.iter().map(|path| open(path, None, output.threads, monitor)).collect::<Result<Vec<_>, _>>()?;
        let models: Vec<&NgramModel> = models.iter().collect();
        if let Some(dev) = dev {
            weights = ngram::fit_mix_weights(&models, lines_of(&dev)?, monitor)?;
            let shown: Vec<String> = weights.iter().map(|weight| format!("{weight:.6}")).collect();
            monitor.note(format_args!("the weights are {}", shown.join(",")));
        }
        Ok(ngram::mix(&models, &weights, &options, monitor)?.save(&output.path, monitor)?)
    }
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("target").required(true))]
pub struct Prune {
    /// An ARPA file, a .lugha file or a KenLM trie
    model: PathBuf,
    /// Drop each n-gram whose loss would raise perplexity by less than this fraction, such as 1e-8
    #[arg(long, group = "target", value_name = "X")]
    threshold: Option<f64>,
    /// The most that the output may take, such as 20M; for ARPA, before compression
    #[arg(long, group = "target", value_parser = parse_size)]
    size: Option<u64>,
    /// The most n-grams to keep, of all orders
    #[arg(long, group = "target", value_name = "N")]
    ngrams: Option<u64>,
    #[command(flatten)]
    output: Output,
}

impl Prune {
    pub fn run(self, monitor: &Monitor) -> Result<(), Failure> {
        let Self { model, threshold, size, ngrams, output } = self;
        let layout = output.check([&model])?;
        let size = size.map(if output.is_arpa()? { PruneTarget::ArpaSize } else { PruneTarget::Size });
        let target = threshold.map(PruneTarget::Threshold).or(size).or(ngrams.map(PruneTarget::Ngrams));
        let options = PruneOptions { target: target.expect("the group is required"), layout, threads: output.threads };
        options.check().map_err(usage)?;
        let model = open(&model, None, output.threads, monitor)?;
        let options = PruneOptions { layout: output.inherited(&model)?.unwrap_or(layout), ..options };
        let pruned = ngram::prune(&model, &options, monitor)?;
        let total = |model: &NgramModel| model.counts().iter().sum::<u64>();
        monitor.note(format_args!("kept {} of {} n-grams", total(&pruned), total(&model)));
        Ok(pruned.save(&output.path, monitor)?)
    }
}
