//! `lugha tune translate`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use lugha::Error;
use lugha::base::write_atomically;
use lugha::engine::translate::tune;

use crate::common::{Failure, Terminal, lines_of};
use crate::translate::Setup;

#[derive(clap::Args)]
#[command(
    after_help = "It tunes those of --lm-weight, --word-bonus, --unknown-penalty and --length-penalty that are not given."
)]
pub struct Arguments {
    /// The development set's sources, a sentence on each line
    #[arg(default_value = "-")]
    text: PathBuf,
    /// Their reference translations, line for line
    #[arg(long, value_name = "FILE")]
    references: PathBuf,
    /// Where to write the settings, for `lugha translate --settings`
    #[arg(short, long, value_name = "SETTINGS")]
    output: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    setup: Setup,
}

/// The lines of a file, less any blank ones at its end.
fn read(path: &Path) -> lugha::Result<Vec<String>> {
    let (mut lines, mut all) = (lines_of(path)?, Vec::new());
    while let Some(line) = lines.next_text()? {
        all.push(line.to_owned());
    }
    while all.pop_if(|line| line.trim().is_empty()).is_some() {}
    Ok(all)
}

pub fn run(arguments: Arguments, terminal: &Terminal) -> Result<(), Failure> {
    let Arguments { text, references, output, json, setup } = arguments;
    let settings = setup.settings(None)?;
    setup.check_output(&output, [&text, &references])?;
    let (sources, targets) = (read(&text)?, read(&references)?);
    if sources.len() != targets.len() {
        let (text, references) = (text.display(), references.display());
        let message = format!("{text} has {} lines but {references} has {}", sources.len(), targets.len());
        return Err(Error::bad_input(format!("{message}; they must pair up line for line")).into());
    }
    // Tuning takes minutes, so find out first whether its result can be written.
    let stop = Error::invalid("");
    match write_atomically(&output, |_| Err(stop.clone())) {
        Err(error) if error.kind() != stop.kind() => return Err(error.into()),
        _ => {}
    }
    let (models, lm) = setup.models(terminal)?;
    let [sources, targets] = [&sources, &targets].map(|lines| lines.iter().map(String::as_str).collect::<Vec<_>>());
    let tuned = tune(&models, lm, &settings, setup.threads, &sources, &targets, terminal.monitor())?;
    tuned.settings.write(&output)?;
    terminal.clear();
    if json {
        writeln!(io::stdout(), "{}", serde_json::json!({ "bleu": tuned.bleu, "baseline": tuned.baseline }))?;
    } else {
        writeln!(
            io::stdout(),
            "BLEU {:.2}, against {:.2} untuned and with no language model",
            tuned.bleu,
            tuned.baseline
        )?;
    }
    Ok(())
}
