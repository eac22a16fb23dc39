//! `lugha tune decode`: the decoder's weights, chosen for word error rate.

use std::io::{self, Write};
use std::path::PathBuf;

use lugha::engine::decode::{Settings, Tuned, tune};
use serde_json::json;

use crate::common::{Failure, Terminal, check_settings_output, references_of};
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

pub fn run(arguments: Arguments, terminal: &Terminal) -> Result<(), Failure> {
    if !arguments.decoder.has_lm() {
        return Err(Failure::Usage("there is nothing to tune without --lm or --lm-text".into()));
    }
    check_settings_output(&arguments.output, |path| Settings::read(path).is_ok())?;
    let recordings = arguments.decoder.recordings()?;
    let references = references_of(&arguments.references, recordings.iter().map(|recording| &*recording.id))?;
    let decoder = arguments.decoder.decoder(None, terminal)?;
    let emissions =
        recordings.iter().map(|recording| decoder.open_emissions(&recording.path)).collect::<Result<Vec<_>, _>>()?;
    let examples: Vec<_> = emissions.iter().zip(references.iter().map(String::as_str)).collect();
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
