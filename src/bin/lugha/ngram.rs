//! `lugha ngram`.

use std::path::{Path, PathBuf};

use lugha::engine::{OpenOptions, open_ngram};
use lugha::ngram::{ArpaOptions, EstimateOptions, NgramModel, estimate};

use crate::common::{Failure, Terminal, lines_of, or_standard_input};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Estimate a Kneser-Ney model from text
    Build {
        /// Text files with one sentence a line [default: standard input]
        text: Vec<PathBuf>,
        /// The length of the longest n-grams
        #[arg(long, default_value_t = EstimateOptions::default().order, value_name = "N")]
        order: usize,
        /// For each order, drop the n-grams seen this often or less, as in 0,0,1; the last number holds for higher orders
        #[arg(long, value_delimiter = ',', value_name = "COUNTS")]
        prune: Vec<u64>,
        #[command(flatten)]
        output: Output,
    },
    /// Convert between ARPA and .lugha
    Convert {
        /// An ARPA or .lugha file
        model: PathBuf,
        /// The log10 probability of an unknown word, if the ARPA file lists no <unk> [default: -100]
        #[arg(long, allow_negative_numbers = true, value_name = "LOG10")]
        unknown_log10: Option<f32>,
        #[command(flatten)]
        output: Output,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Layout {
    /// Exact values in hash tables, for the quickest look-ups
    Fast,
}

#[derive(clap::Args)]
struct Output {
    /// The model to write: NAME.lugha, NAME.arpa or NAME.arpa.gz
    #[arg(short, long = "output", value_name = "FILE")]
    output: PathBuf,
    /// How a .lugha file stores the n-grams
    #[arg(long, value_enum, default_value = "fast")]
    layout: Layout,
    /// Threads to use; 0 means one for each core
    #[arg(long, default_value_t = 0, value_name = "N")]
    threads: usize,
}

fn usage(error: lugha::Error) -> Failure {
    Failure::Usage(error.to_string())
}

/// Finds what would go wrong with `output` before the long work starts.
fn check_output(output: &Path, inputs: &[PathBuf]) -> Result<(), Failure> {
    if let Ok(target) = output.canonicalize()
        && inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == target))
    {
        return Err(Failure::Usage(format!("{} is both read and written; choose another output", output.display())));
    }
    if output.is_dir() || output == "-" {
        return Err(Failure::Usage(format!("{} is not a file; name one, such as model.lugha", output.display())));
    }
    // In KenLM's lmplz, -o is the order.
    if let Some(order) = output.to_str().and_then(|name| name.parse::<u8>().ok()) {
        return Err(Failure::Usage(format!("-o names the output file; for the order, use --order {order}")));
    }
    NgramModel::check_output(output).map_err(usage)?;
    let folder = output.parent().filter(|folder| !folder.as_os_str().is_empty());
    for path in inputs.iter().map(PathBuf::as_path).filter(|&input| input != "-").chain(folder) {
        path.metadata().map_err(|cause| lugha::Error::io(path.display(), &cause))?;
    }
    Ok(())
}

pub fn run(arguments: Arguments, terminal: &Terminal) -> Result<(), Failure> {
    let monitor = terminal.monitor();
    let (model, output) = match arguments.command {
        Command::Build { text, order, prune, output: Output { output, threads, layout: Layout::Fast } } => {
            let options = EstimateOptions { order, prune, threads };
            options.check().map_err(usage)?;
            check_output(&output, &text)?;
            (estimate(or_standard_input(text).iter().map(|path| lines_of(path)), &options, monitor)?, output)
        }
        Command::Convert { model, unknown_log10, output: Output { output, threads, layout: Layout::Fast } } => {
            check_output(&output, std::slice::from_ref(&model))?;
            let options = OpenOptions { monitor: monitor.clone(), ..OpenOptions::default() };
            (open_ngram(&model, &options, &ArpaOptions { unknown_log10, threads })?, output)
        }
    };
    Ok(model.save(&output, monitor)?)
}
