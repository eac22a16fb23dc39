//! `lugha tune rescore`.

use lugha::engine::rescore::{Settings, Tuned};
use serde_json::json;

use super::Tuning;
use crate::common::{Failure, Terminal, lines_of};
use crate::rescore::RescorerArguments;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    rescorer: RescorerArguments,
}

pub fn run(Arguments { tuning, rescorer }: Arguments, terminal: &Terminal) -> Result<(), Failure> {
    tuning.check_output(Settings::read)?;
    let references = lines_of(&tuning.references)?;
    let (rescorer, files) = rescorer.open(terminal)?;
    let Tuned { settings, metric, before, after } = rescorer.tune(files, references, terminal.monitor())?;
    settings.write(&tuning.output)?;
    let (key, line) =
        (metric.to_lowercase(), format!("{metric} {before:.2} in the first pass and {after:.2} after tuning"));
    tuning.print(&line, &json!({format!("{key}_before"): before, key: after, "settings": settings}), terminal)
}
