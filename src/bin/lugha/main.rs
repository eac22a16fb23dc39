//! The `lugha` command. Each module holds one subcommand's arguments and prints its results.

mod adapt;
mod classes;
mod common;
#[cfg(feature = "neural")]
mod convert;
mod corpus;
mod decode;
mod devices;
mod eval;
mod info;
mod next;
mod ngram;
mod rescore;
mod score;
#[path = "../shared/mod.rs"]
mod shared;
#[cfg(test)]
mod tests;
#[cfg(feature = "subwords")]
mod tokenizer;
mod topics;
#[cfg(all(feature = "audio", feature = "neural"))]
mod transcribe;
#[cfg(feature = "neural")]
mod translate;
mod tune;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use common::{Failure, Terminal};
use shared::{completions, outputs};

/// Language models and decoders for speech recognition and translation.
#[derive(Parser)]
#[command(name = "lugha", version)]
struct Arguments {
    /// Print no progress, notes or warnings
    #[arg(short, long, global = true)]
    quiet: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Estimate and convert n-gram models
    #[command(subcommand)]
    Ngram(ngram::Command),
    /// Score text with a language model
    Score(score::Arguments),
    /// List the likeliest next tokens
    Next(next::Arguments),
    /// Turn the output of a CTC acoustic model into words
    Decode(Box<decode::Arguments>),
    /// Turn speech into text
    #[cfg(all(feature = "audio", feature = "neural"))]
    Transcribe(Box<transcribe::Arguments>),
    /// Translate text, line for line
    #[cfg(feature = "neural")]
    Translate(Box<translate::Arguments>),
    /// Rescore the n-best lists or lattices of Kaldi, HTK or Moses
    Rescore(Box<rescore::Arguments>),
    /// Find the settings that do best on a development set
    #[command(subcommand)]
    Tune(tune::Command),
    /// Write a network and its tokeniser as one .lugha file
    #[cfg(feature = "neural")]
    Convert(convert::Arguments),
    /// Train and use topic models
    #[command(subcommand)]
    Topics(topics::Command),
    /// Find classes of words, and draw the words round one
    #[command(subcommand)]
    Classes(classes::Command),
    /// Clean, split, select and compare text
    #[command(subcommand)]
    Corpus(corpus::Command),
    /// Train and apply subword tokenisers
    #[cfg(feature = "subwords")]
    #[command(subcommand)]
    Tokenizer(tokenizer::Command),
    /// Compare hypotheses with references
    #[command(subcommand)]
    Eval(eval::Metric),
    /// Describe a model file
    Info(info::Arguments),
    /// List the devices that networks can run on
    Devices(devices::Arguments),
    /// Print a script that completes commands and options in a shell
    Completions(completions::Arguments),
}

fn run(command: Command, terminal: &Terminal) -> Result<(), Failure> {
    match command {
        Command::Ngram(command) => ngram::run(command, terminal),
        Command::Score(arguments) => score::run(arguments, terminal),
        Command::Next(arguments) => next::run(arguments, terminal),
        Command::Decode(arguments) => decode::run(*arguments, terminal),
        #[cfg(feature = "neural")]
        Command::Translate(arguments) => translate::run(*arguments, terminal),
        Command::Rescore(arguments) => rescore::run(*arguments, terminal),
        Command::Tune(command) => tune::run(command, terminal),
        #[cfg(feature = "neural")]
        Command::Convert(arguments) => convert::run(arguments, terminal),
        #[cfg(all(feature = "audio", feature = "neural"))]
        Command::Transcribe(arguments) => transcribe::run(*arguments, terminal),
        Command::Topics(command) => topics::run(command, terminal),
        #[cfg(feature = "subwords")]
        Command::Tokenizer(command) => tokenizer::run(command, terminal),
        Command::Classes(command) => classes::run(command, terminal),
        Command::Corpus(command) => corpus::run(command, terminal),
        Command::Eval(metric) => eval::run(metric, terminal),
        Command::Info(arguments) => info::run(arguments, terminal),
        Command::Devices(arguments) => devices::run(arguments, terminal),
        Command::Completions(arguments) => completions::run::<Arguments>(arguments),
    }
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    #[cfg(feature = "neural")]
    lugha::engine::request_amx();
    let terminal = Terminal::new(arguments.quiet);
    let outcome = run(arguments.command, &terminal);
    terminal.clear();
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
