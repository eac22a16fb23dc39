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
#[cfg(feature = "subwords")]
mod tokenizer;
mod topics;
#[cfg(all(feature = "audio", feature = "neural"))]
mod transcribe;
#[cfg(feature = "neural")]
mod translate;
mod tune_decode;
#[cfg(all(feature = "audio", feature = "neural"))]
mod tune_transcribe;
#[cfg(feature = "neural")]
mod tune_translate;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use common::{Failure, Terminal};
use shared::outputs;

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
    Ngram(ngram::Arguments),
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
    Tune(Tune),
    /// Write a network and its tokeniser as one .lugha file
    #[cfg(feature = "neural")]
    Convert(convert::Arguments),
    /// Train and use topic models
    Topics(topics::Arguments),
    /// Find classes of words, and draw the words round one
    Classes(classes::Arguments),
    /// Clean, split, select and compare text
    Corpus(corpus::Arguments),
    /// Train and apply subword tokenisers
    #[cfg(feature = "subwords")]
    Tokenizer(tokenizer::Arguments),
    /// Compare hypotheses with references
    Eval(eval::Arguments),
    /// Describe a model file
    Info(info::Arguments),
    /// List the devices that networks can run on
    Devices(devices::Arguments),
}

#[derive(Subcommand)]
enum Tune {
    /// Tune the weights of `lugha decode` for word error rate
    Decode(Box<tune_decode::Arguments>),
    /// Tune the weights of `lugha transcribe` for word error rate
    #[cfg(all(feature = "audio", feature = "neural"))]
    Transcribe(Box<tune_transcribe::Arguments>),
    /// Tune the weights of `lugha translate` for BLEU
    #[cfg(feature = "neural")]
    Translate(Box<tune_translate::Arguments>),
    /// Tune the weights of `lugha rescore` for word error rate or BLEU
    Rescore(Box<rescore::TuneArguments>),
}

fn run(command: Command, terminal: &Terminal) -> Result<(), Failure> {
    match command {
        Command::Ngram(arguments) => ngram::run(arguments, terminal),
        Command::Score(arguments) => score::run(arguments, terminal),
        Command::Next(arguments) => next::run(arguments, terminal),
        Command::Decode(arguments) => decode::run(*arguments, terminal),
        #[cfg(feature = "neural")]
        Command::Translate(arguments) => translate::run(*arguments, terminal),
        Command::Rescore(arguments) => rescore::run(*arguments, terminal),
        Command::Tune(Tune::Rescore(arguments)) => rescore::tune(*arguments, terminal),
        Command::Tune(Tune::Decode(arguments)) => tune_decode::run(*arguments, terminal),
        #[cfg(feature = "neural")]
        Command::Tune(Tune::Translate(arguments)) => tune_translate::run(*arguments, terminal),
        #[cfg(feature = "neural")]
        Command::Convert(arguments) => convert::run(arguments, terminal),
        #[cfg(all(feature = "audio", feature = "neural"))]
        Command::Transcribe(arguments) => transcribe::run(*arguments, terminal),
        #[cfg(all(feature = "audio", feature = "neural"))]
        Command::Tune(Tune::Transcribe(arguments)) => tune_transcribe::run(*arguments, terminal),
        Command::Topics(arguments) => topics::run(arguments, terminal),
        #[cfg(feature = "subwords")]
        Command::Tokenizer(arguments) => tokenizer::run(arguments, terminal),
        Command::Classes(arguments) => classes::run(arguments, terminal),
        Command::Corpus(arguments) => corpus::run(arguments, terminal),
        Command::Eval(arguments) => eval::run(arguments, terminal),
        Command::Info(arguments) => info::run(arguments, terminal),
        Command::Devices(arguments) => devices::run(arguments, terminal),
    }
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    #[cfg(feature = "neural")]
    lugha::backend::cpu::request_amx();
    let terminal = Terminal::new(arguments.quiet);
    let outcome = run(arguments.command, &terminal);
    terminal.clear();
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
