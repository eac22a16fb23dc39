//! `lugha tune`: the settings of a search, chosen on a development set.

mod decode;
mod rescore;
#[cfg(all(feature = "audio", feature = "neural"))]
mod transcribe;
#[cfg(feature = "neural")]
mod translate;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use lugha::Error;
use lugha::metrics::Transcripts;

use crate::common::{Failure, LmArguments, Terminal, lines_of};
use crate::outputs::check_place;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Tune the weights of `lugha decode` for word error rate
    Decode(Box<decode::Arguments>),
    /// Tune the weights of `lugha transcribe` for word error rate
    #[cfg(all(feature = "audio", feature = "neural"))]
    Transcribe(Box<transcribe::Arguments>),
    /// Tune the weights of `lugha translate` for BLEU
    #[cfg(feature = "neural")]
    Translate(Box<translate::Arguments>),
    /// Tune the weights of `lugha rescore` for word error rate or BLEU
    Rescore(Box<rescore::Arguments>),
}

/// What every search is tuned against, and where the result goes.
#[derive(clap::Args)]
struct Tuning {
    /// The right text: for speech, `ID TEXT` lines, where a recording's ID is its file's stem; for translation, a line
    /// for each source
    #[arg(long, value_name = "FILE")]
    references: PathBuf,
    /// Where to write the settings, which --settings reads
    #[arg(short, long, value_name = "SETTINGS")]
    output: PathBuf,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

impl Tuning {
    /// Finds what would go wrong with the output before the long work starts. Only a file that `read` takes for
    /// settings is ever replaced.
    fn check_output<S>(&self, read: fn(&Path) -> lugha::Result<S>) -> Result<(), Failure> {
        let output = &self.output;
        if output.is_dir() || (output.is_file() && read(output).is_err()) {
            let message = format!("{} exists and holds no settings; choose another output", output.display());
            return Err(Failure::Usage(message));
        }
        check_place(output, [&self.references])
    }

    /// The reference of each of `ids`.
    fn references_of<'a>(&self, ids: impl Iterator<Item = &'a str>) -> lugha::Result<Vec<String>> {
        let (path, transcripts) = (self.references.display(), Transcripts::read(lines_of(&self.references)?)?);
        let missing = |id| Error::bad_input(format!("no line has the id {id:?}; each line must be `ID TEXT`"));
        ids.map(|id| transcripts.get(id).map(String::from).ok_or_else(|| missing(id).at(&path))).collect()
    }

    /// Prints the result in the form that was asked for.
    fn print(&self, line: &str, object: &serde_json::Value, terminal: &Terminal) -> Result<(), Failure> {
        terminal.clear();
        Ok(if self.json { writeln!(io::stdout(), "{object}") } else { writeln!(io::stdout(), "{line}") }?)
    }
}

fn require_lm(lms: &LmArguments) -> Result<(), Failure> {
    match lms.count() {
        0 => Err(Failure::Usage("there is nothing to tune without --lm or --lm-text".into())),
        _ => Ok(()),
    }
}

pub fn run(command: Command, terminal: &Terminal) -> Result<(), Failure> {
    match command {
        Command::Decode(arguments) => decode::run(*arguments, terminal),
        #[cfg(all(feature = "audio", feature = "neural"))]
        Command::Transcribe(arguments) => transcribe::run(*arguments, terminal),
        #[cfg(feature = "neural")]
        Command::Translate(arguments) => translate::run(*arguments, terminal),
        Command::Rescore(arguments) => rescore::run(*arguments, terminal),
    }
}
