//! `lugha corpus`.

mod clean;
mod distance;
mod files;
mod select;
mod split;

use crate::common::{Failure, Terminal};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Strip markup, addresses and repeats from text or parallel text, and report what went
    Clean(Box<clean::Arguments>),
    /// Draw development and test text from a corpus, keeping documents and pairs whole
    Split(split::Arguments),
    /// Keep the sentences that are nearest to a target language or topic
    Select(Box<select::Arguments>),
    /// Measure how far apart the word lists of languages are
    Distance(distance::Arguments),
}

pub fn run(command: Command, terminal: &Terminal) -> Result<(), Failure> {
    match command {
        Command::Clean(arguments) => clean::run(*arguments, terminal),
        Command::Split(arguments) => split::run(arguments, terminal),
        Command::Select(arguments) => select::run(*arguments, terminal),
        Command::Distance(arguments) => distance::run(arguments, terminal),
    }
}
