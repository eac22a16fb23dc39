//! `lugha corpus split`.

use std::io::{self, Write};
use std::path::PathBuf;

use lugha::Error;
use lugha::base::without_compression;
use lugha::corpus::{Amount, Part, Partition, SplitOptions, Unit};
use serde_json::json;

use super::files::{Inputs, write_all};
use crate::common::{Failure, Terminal};
use crate::outputs::{check_distinct, check_place};

const PARTS: [(Part, &str); 3] = [(Part::Train, "train"), (Part::Dev, "dev"), (Part::Test, "test")];

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    /// Single lines, with their translations
    Lines,
    /// The lines between blank ones
    Documents,
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    /// The folder for train.txt, dev.txt and test.txt; with --parallel, for train.en, train.zu and so on
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
    /// The lines or documents for development: a number, or a share
    #[arg(long, default_value = "10%", value_name = "AMOUNT")]
    dev: Amount,
    /// The same for testing
    #[arg(long, default_value = "10%", value_name = "AMOUNT")]
    test: Amount,
    /// What is kept whole [default: documents, if blank lines part any]
    #[arg(long, value_enum, value_name = "UNIT")]
    by: Option<By>,
    /// Decides the draw
    #[arg(long, default_value_t = 1, value_name = "N")]
    seed: u64,
    /// Draw nothing: take the test text from the end, and the development text from before that
    #[arg(long, conflicts_with = "seed")]
    in_order: bool,
    /// Replace files that are already in the folder
    #[arg(long)]
    overwrite: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// What follows `train.` for each side: the last part of its name that tells all sides apart, or else its number.
fn endings(sides: &[PathBuf]) -> Vec<String> {
    let plain =
        |path: &PathBuf| without_compression(path).file_name().unwrap_or_default().to_string_lossy().into_owned();
    let part = |back: usize| {
        sides.iter().map(|path| plain(path).rsplit('.').nth(back).map(String::from)).collect::<Option<Vec<_>>>()
    };
    let mut choices = (0..).map_while(part);
    let distinct = choices.find(|parts| (1..parts.len()).all(|side| !parts[..side].contains(&parts[side])));
    distinct.unwrap_or_else(|| (1..=sides.len()).map(|side| side.to_string()).collect())
}

pub fn run(arguments: Arguments, terminal: &Terminal) -> Result<(), Failure> {
    let Arguments { inputs, output, dev, test, .. } = arguments;
    let (rows, width) = (inputs.plain_rows()?, inputs.width());
    let endings = if inputs.parallel { endings(&inputs.text) } else { vec!["txt".into()] };
    let named = PARTS.iter().flat_map(|(_, part)| endings.iter().map(move |ending| format!("{part}.{ending}")));
    let paths: Vec<PathBuf> = named.map(|name| output.join(name)).collect();
    if output.exists() && !output.is_dir() {
        return Err(Failure::Usage(format!("{} is a file; name a folder", output.display())));
    }
    for path in paths.iter().filter(|path| path.exists()) {
        check_place(path, &inputs.text)?;
        if !arguments.overwrite {
            return Err(Failure::Usage(format!(
                "{} exists; choose another folder, or pass --overwrite",
                path.display()
            )));
        }
    }
    check_distinct(&paths)?;
    let unit = arguments.by.map(|by| match by {
        By::Lines => Unit::Lines,
        By::Documents => Unit::Documents,
    });
    let seed = Some(arguments.seed).filter(|_| !arguments.in_order);
    let mut partition = Partition::new(rows, &SplitOptions { dev, test, unit, seed }, terminal.monitor())?;
    std::fs::create_dir_all(&output).map_err(|cause| Error::io(output.display(), &cause))?;
    write_all(&paths, None, |files| {
        partition.write(terminal.monitor(), |part, row| files.write(part as usize * width, row))
    })?;
    terminal.clear();
    let unit = if partition.unit() == Unit::Lines { "lines" } else { "documents" };
    let [train, dev, test] = PARTS.map(|(part, _)| partition.count(part));
    let summary = match arguments.json {
        true => json!({"unit": unit, "train": train, "dev": dev, "test": test}).to_string(),
        false => format!(
            "{train} {unit} for training, {dev} for development and {test} for testing are in {}",
            output.display()
        ),
    };
    Ok(writeln!(io::stdout(), "{summary}")?)
}
