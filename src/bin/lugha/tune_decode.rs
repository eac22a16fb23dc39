//! `lugha tune decode`: the decoder's weights, chosen for word error rate.

use std::fs::Metadata;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use lugha::Error;
use lugha::engine::decode::{Settings, Tuned, tune};
use lugha::metrics::Transcripts;
use serde_json::json;

use crate::common::{Failure, Terminal, lines_of};
use crate::decode::DecoderArguments;

#[derive(clap::Args)]
pub struct Arguments {
    /// The right text, as `ID TEXT` lines; ID is a file's stem
    #[arg(long, value_name = "FILE")]
    references: PathBuf,
    /// Where to write the settings, for `lugha decode --settings`
    #[arg(short, long, value_name = "SETTINGS")]
    output: PathBuf,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    decoder: DecoderArguments,
}

/// Finds what would go wrong with `output` before the long work starts. Only settings are ever replaced.
fn check_output(output: &Path) -> Result<(), Failure> {
    const LARGEST_SETTINGS: u64 = 1 << 20;
    let is_other_file =
        |old: Metadata| old.is_file() && (old.len() > LARGEST_SETTINGS || Settings::read(output).is_err());
    if output.is_dir() || output.metadata().is_ok_and(is_other_file) {
        return Err(Failure::Usage(format!(
            "{} exists and holds no settings; choose another output",
            output.display()
        )));
    }
    if let Some(folder) = output.parent().filter(|folder| !folder.as_os_str().is_empty()) {
        folder.metadata().map_err(|cause| Error::io(folder.display(), &cause))?;
    }
    Ok(())
}

pub fn run(arguments: Arguments, terminal: &Terminal) -> Result<(), Failure> {
    if !arguments.decoder.has_lm() {
        return Err(Failure::Usage("there is nothing to tune without --lm or --lm-text".into()));
    }
    check_output(&arguments.output)?;
    let recordings = arguments.decoder.recordings()?;
    let transcripts = Transcripts::read(lines_of(&arguments.references)?)?;
    let reference = |id: &str| {
        let missing = || Error::bad_input(format!("no line has the id {id:?}; each line must be `ID TEXT`"));
        transcripts.get(id).ok_or_else(|| missing().at(arguments.references.display()))
    };
    let references = recordings.iter().map(|recording| reference(&recording.id)).collect::<Result<Vec<_>, _>>()?;
    let decoder = arguments.decoder.decoder(None, terminal)?;
    let emissions =
        recordings.iter().map(|recording| decoder.open_emissions(&recording.path)).collect::<Result<Vec<_>, _>>()?;
    let examples: Vec<_> = emissions.iter().zip(references).collect();
    let Tuned { settings, before, after } = tune(&decoder, &examples, arguments.decoder.threads, terminal.monitor())?;
    settings.write(&arguments.output)?;
    terminal.clear();
    let (words, before, after) = (after.reference_length, before.percent(), after.percent());
    if arguments.json {
        writeln!(
            io::stdout(),
            "{}",
            json!({"words": words, "wer_before": before, "wer": after, "settings": settings})
        )?;
    } else {
        writeln!(io::stdout(), "WER {before:.2} before and {after:.2} after tuning, on {words} words")?;
    }
    Ok(())
}
