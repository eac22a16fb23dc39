//! The `lugha-train` command. It alone links libtorch.
//!
//! `fit` is the one training loop. A kind of model is a [`fit::Task`]: `models` has the language models, and `seq2seq`
//! the translators and Whisper. `export` writes any of them in the form that the library maps.

#![deny(unsafe_code)]

mod corpus;
mod dropout;
mod export;
mod finetune;
mod fit;
mod language_model;
mod models;
mod output;
mod seq2seq;
#[path = "../shared/mod.rs"]
mod shared;
mod sweep;
#[cfg(test)]
mod tests;
mod torch;
mod translator;
mod values;
mod weights;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use language_model::Files;
use models::{feed_forward, transformer};
use shared::completions;
use shared::terminal::{Failure, Terminal};

/// Train neural models for Lugha. A run that was stopped goes on where it was when its command is given again.
#[derive(Parser)]
#[command(name = "lugha-train", version)]
struct Arguments {
    /// Print no progress, notes or warnings
    #[arg(short, long, global = true)]
    quiet: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Train a feed-forward language model, which sees a few tokens and is quick in a search
    Ffnn {
        #[command(flatten)]
        files: Files,
        /// The tokens that the network sees before the one that it predicts
        #[arg(long, default_value_t = 5, value_parser = values::count(1..=256), value_name = "N")]
        #[arg(help_heading = "Network")]
        context: usize,
        #[command(flatten)]
        shape: feed_forward::Shape,
        #[command(flatten)]
        settings: fit::Settings,
    },
    /// Train a transformer language model, which sees the whole sentence and is the more accurate
    Transformer {
        #[command(flatten)]
        files: Files,
        #[command(flatten)]
        shape: transformer::Shape,
        #[command(flatten)]
        settings: fit::Settings,
    },
    /// Find the tokeniser and the order that give a feed-forward model the fewest bits per character
    Sweep(sweep::Arguments),
    /// Train a translator from nothing but parallel text
    Translator(translator::Arguments),
    /// Fine-tune T5, mT5 or a translator of your own on parallel text, or Whisper on recordings
    #[command(alias = "fine-tune")]
    Finetune(finetune::Arguments),
    /// Print a script that completes commands and options in a shell
    Completions(completions::Arguments),
}

fn run(command: Command, terminal: &Terminal) -> Result<(), Failure> {
    match command {
        Command::Ffnn { files, context, shape, settings } => {
            files.train(&feed_forward::FeedForward { context, shape }, &settings, terminal)
        }
        Command::Transformer { files, shape, settings } => {
            files.train(&shape.completed().map_err(Failure::Usage)?, &settings, terminal)
        }
        Command::Sweep(arguments) => arguments.run(terminal),
        Command::Translator(arguments) => arguments.run(terminal),
        Command::Finetune(arguments) => arguments.run(terminal),
        Command::Completions(arguments) => completions::run::<Arguments>(arguments),
    }
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    lugha::base::keep_freed_memory();
    let terminal = Terminal::new(arguments.quiet);
    let outcome = torch::guarded(|| run(arguments.command, &terminal));
    terminal.clear();
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
