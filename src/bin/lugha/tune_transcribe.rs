//! `lugha tune transcribe`: the language models' weights, chosen for word error rate.

use std::io::{self, Write};
use std::path::PathBuf;

use lugha::audio::LogMel;
use lugha::engine::transcribe::{Settings, Tuned, tune};
use serde_json::json;

use crate::common::{Failure, Terminal, check_settings_output, references_of};
use crate::transcribe::{Models, RecogniserArguments, find};

#[derive(clap::Args)]
pub struct Arguments {
    /// The right text, as `ID TEXT` lines; ID is a file's stem. Letter case and punctuation are ignored
    #[arg(long, value_name = "FILE")]
    references: PathBuf,
    /// Where to write the settings, for `lugha transcribe --settings`
    #[arg(short, long, value_name = "SETTINGS")]
    output: PathBuf,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    recogniser: RecogniserArguments,
}

pub fn run(Arguments { references, output, json, recogniser }: Arguments, terminal: &Terminal) -> Result<(), Failure> {
    if recogniser.lms.count() == 0 {
        return Err(Failure::Usage("there is nothing to tune without --lm or --lm-text".into()));
    }
    let settings = recogniser.settings()?;
    check_settings_output(&output, |path| Settings::read(path).is_ok())?;
    let inputs = find(&recogniser.audio)?;
    if inputs.iter().any(|input| input.is_stream()) {
        return Err(Failure::Usage("tuning reads its recordings several times, so they must be files".into()));
    }
    inputs.iter().try_for_each(|input| input.open(LogMel::RATE).map(drop))?;
    let references = references_of(&references, inputs.iter().map(|input| &*input.id))?;
    let examples: Vec<_> = inputs.iter().zip(&references).map(|(input, text)| (&*input.path, &**text)).collect();
    let Models { speech, mut lms, session } = recogniser.models(&settings, terminal)?;
    lms[0] = session.into_model()?;
    let Tuned { settings, before, after } =
        tune(&speech, &lms, &settings, recogniser.threads, &examples, terminal.monitor())?;
    settings.write(&output)?;
    terminal.clear();
    let (words, before, after) = (after.reference_length, before.percent(), after.percent());
    let line = match json {
        true => json!({"words": words, "wer_without_lm": before, "wer": after, "settings": settings}).to_string(),
        false => format!("WER {before:.2} with no language model and {after:.2} after tuning, on {words} words"),
    };
    Ok(writeln!(io::stdout(), "{line}")?)
}
