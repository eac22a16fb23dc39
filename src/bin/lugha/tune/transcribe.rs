//! `lugha tune transcribe`.

use lugha::audio::LogMel;
use lugha::engine::transcribe::{Settings, Tuned, tune};
use serde_json::json;

use super::{Tuning, require_lm};
use crate::common::{Failure, Terminal};
use crate::shared::recordings::find;
use crate::transcribe::{Models, RecogniserArguments};

#[derive(clap::Args)]
#[command(after_help = "Letter case and punctuation are ignored.")]
pub struct Arguments {
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    recogniser: RecogniserArguments,
}

pub fn run(Arguments { tuning, recogniser }: Arguments, terminal: &Terminal) -> Result<(), Failure> {
    require_lm(&recogniser.lms)?;
    let settings = recogniser.settings()?;
    tuning.check_output(Settings::read)?;
    let inputs = find(&recogniser.audio)?;
    if inputs.iter().any(|input| input.is_stream()) {
        return Err(Failure::Usage("tuning reads its recordings several times, so they must be files".into()));
    }
    inputs.iter().try_for_each(|input| input.open(LogMel::RATE).map(drop))?;
    let references = tuning.references_of(inputs.iter().map(|input| &*input.id))?;
    let examples: Vec<_> = inputs.iter().zip(&references).map(|(input, text)| (&*input.path, &**text)).collect();
    let Models { speech, mut lms, session } = recogniser.models(&settings, terminal)?;
    lms[0] = session.into_model()?;
    let Tuned { settings, before, after } =
        tune(&speech, &lms, &settings, recogniser.threads, &examples, terminal.monitor())?;
    settings.write(&tuning.output)?;
    let (words, before, after) = (after.reference_length, before.percent(), after.percent());
    let line = format!("WER {before:.2} with no language model and {after:.2} after tuning, on {words} words");
    tuning.print(
        &line,
        &json!({"words": words, "wer_without_lm": before, "wer": after, "settings": settings}),
        terminal,
    )
}
