//! `lugha tune decode`.

use lugha::engine::decode::{Settings, Tuned, tune};
use serde_json::json;

use super::{Tuning, require_lm};
use crate::common::{Failure, Terminal};
use crate::decode::DecoderArguments;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    given: DecoderArguments,
}

pub fn run(Arguments { tuning, given }: Arguments, terminal: &Terminal) -> Result<(), Failure> {
    require_lm(&given.lms)?;
    tuning.check_output(Settings::read)?;
    let recordings = given.recordings()?;
    let references = tuning.references_of(recordings.iter().map(|recording| &*recording.id))?;
    let decoder = given.decoder(None, terminal)?;
    let emissions =
        recordings.iter().map(|recording| decoder.open_emissions(&recording.path)).collect::<Result<Vec<_>, _>>()?;
    let examples: Vec<_> = emissions.iter().zip(references.iter().map(String::as_str)).collect();
    let Tuned { settings, before, after } = tune(&decoder, &examples, given.threads, terminal.monitor())?;
    settings.write(&tuning.output)?;
    let (words, before, after) = (after.reference_length, before.percent(), after.percent());
    let line = format!("WER {before:.2} before and {after:.2} after tuning, on {words} words");
    tuning.print(&line, &json!({"words": words, "wer_before": before, "wer": after, "settings": settings}), terminal)
}
