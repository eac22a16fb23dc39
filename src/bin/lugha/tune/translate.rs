//! `lugha tune translate`.

use std::path::{Path, PathBuf};

use lugha::Error;
use lugha::engine::translate::{Settings, Tuned, tune};
use serde_json::json;

use super::Tuning;
use crate::common::{Failure, Terminal, lines_of};
use crate::translate::TranslatorArguments;

#[derive(clap::Args)]
#[command(
    after_help = "It tunes those of --lm-weight, --word-bonus, --unknown-penalty and --length-penalty that are not given."
)]
pub struct Arguments {
    /// The development set's sources, a sentence on each line
    #[arg(default_value = "-")]
    text: PathBuf,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    translator: TranslatorArguments,
}

/// The lines of a file, less any blank ones at its end.
fn read(path: &Path) -> lugha::Result<Vec<String>> {
    let mut all = lines_of(path)?.read_all()?;
    while all.pop_if(|line| line.trim().is_empty()).is_some() {}
    Ok(all)
}

pub fn run(Arguments { text, tuning, translator }: Arguments, terminal: &Terminal) -> Result<(), Failure> {
    let settings = translator.settings(None)?;
    tuning.check_output(Settings::read)?;
    let (sources, targets) = (read(&text)?, read(&tuning.references)?);
    if sources.len() != targets.len() {
        let (text, references) = (text.display(), tuning.references.display());
        let message = format!("{text} has {} lines but {references} has {}", sources.len(), targets.len());
        return Err(Error::bad_input(format!("{message}; they must pair up line for line")).into());
    }
    let (models, lm) = translator.models(terminal)?;
    let [sources, targets] = [&sources, &targets].map(|lines| lines.iter().map(String::as_str).collect::<Vec<_>>());
    let Tuned { settings, bleu, baseline } =
        tune(&models, lm, &settings, translator.threads, &sources, &targets, terminal.monitor())?;
    settings.write(&tuning.output)?;
    let line = format!("BLEU {bleu:.2}, against {baseline:.2} untuned and with no language model");
    tuning.print(&line, &json!({"bleu": bleu, "baseline": baseline, "settings": settings}), terminal)
}
