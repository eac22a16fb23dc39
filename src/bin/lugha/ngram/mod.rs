//! `lugha ngram`.

mod build;
mod output;
mod rework;
#[cfg(feature = "subwords")]
mod sweep;

use crate::common::{Failure, Terminal};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Estimate a Kneser-Ney model from text or counts
    Build(build::Build),
    /// Count the n-grams of a part of the text, for `build --counts` to merge
    Count(build::Count),
    /// Convert between ARPA and the layouts of .lugha, or from a KenLM trie
    Convert(rework::Convert),
    /// Mix models into one back-off model
    Mix(rework::Mix),
    /// Drop the n-grams that matter least, by relative entropy
    Prune(rework::Prune),
    /// Find the tokeniser and the order that give the fewest bits per character
    #[cfg(feature = "subwords")]
    Sweep(crate::shared::sweep::SweepArguments),
}

pub fn run(command: Command, terminal: &Terminal) -> Result<(), Failure> {
    let monitor = terminal.monitor();
    match command {
        Command::Build(build) => build.run(monitor),
        Command::Count(count) => count.run(monitor),
        Command::Convert(convert) => convert.run(monitor),
        Command::Mix(mix) => mix.run(monitor),
        Command::Prune(prune) => prune.run(monitor),
        #[cfg(feature = "subwords")]
        Command::Sweep(arguments) => sweep::run(&arguments, terminal),
    }
}
