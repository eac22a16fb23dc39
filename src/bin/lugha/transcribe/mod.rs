//! `lugha transcribe`: speech to text.

mod arguments;
mod output;

use lugha::audio::LogMel;
use lugha::base::{Monitor, Progress};
use lugha::engine::transcribe::{Event, Transcriber, Transcript};
use lugha::{Error, ErrorKind};

pub use self::arguments::{Models, RecogniserArguments};
use self::output::OutputArguments;
use crate::common::{Failure, Terminal};
use crate::shared::recordings::{Input, find};

/// Among several recordings, one of this many seconds shows its own progress.
const LONG: u64 = 120;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    output: OutputArguments,
    /// Transcribe what is left of a cut-off or damaged file, with a warning
    #[arg(long)]
    salvage: bool,
    #[command(flatten)]
    recogniser: RecogniserArguments,
}

/// The files that could not be read. Each is named at once, unless it is the only input.
struct Failures {
    files: usize,
    errors: Vec<Error>,
}

impl Failures {
    fn add(&mut self, error: Error, terminal: &Terminal) {
        if self.files > 1 {
            terminal.aside(|| Failure::from(error.clone()).report());
        }
        self.errors.push(error);
    }

    fn outcome(mut self) -> Result<(), Failure> {
        match (self.errors.len(), self.files) {
            (0, _) => Ok(()),
            (_, 1) => Err(self.errors.remove(0).into()),
            (failed, files) => {
                Err(Error::bad_input(format!("{failed} of {files} files could not be transcribed")).into())
            }
        }
    }
}

/// Why each input cannot be opened, if none can: then no model need be loaded, or downloaded.
fn all_failures(inputs: &[Input]) -> Option<Vec<Error>> {
    inputs.iter().map(|input| if input.is_stream() { None } else { input.open(LogMel::RATE).err() }).collect()
}

/// Passes on the progress within a recording if it is the only one, or a long one.
fn within(monitor: &Monitor, files: usize) -> Monitor {
    let outer = monitor.clone();
    monitor.clone().with_progress(move |Progress { done, total, .. }| {
        if files == 1 || total.unwrap_or(done) >= LONG {
            let _ = outer.progress("seconds transcribed", done, total);
        }
    })
}

pub fn run(Arguments { output, salvage, recogniser }: Arguments, terminal: &Terminal) -> Result<(), Failure> {
    let (monitor, settings) = (terminal.monitor(), recogniser.settings()?);
    let inputs = find(&recogniser.audio)?;
    output.check(&inputs, recogniser.inputs().iter(), terminal)?;
    let mut failures = Failures { files: inputs.len(), errors: Vec::new() };
    if let Some(errors) = all_failures(&inputs) {
        errors.into_iter().for_each(|error| failures.add(error, terminal));
        return failures.outcome();
    }
    let Models { speech, lms, session } = recogniser.models(&settings, terminal)?;
    let mut transcriber = Transcriber::new(&speech, &lms, &settings, recogniser.threads, monitor)?;
    transcriber.set_session(session, monitor)?;

    let rate = transcriber.sampling_rate();
    let recordings =
        inputs.iter().map(|input| input.open(rate).map(|one| if salvage { one.salvage(monitor) } else { one }));
    let (mut segments, mut unwritten) = (Vec::new(), None);
    let outcome = transcriber.transcribe(recordings, &within(monitor, inputs.len()), |index, event| {
        match event {
            Event::Segment(segment) => {
                segments.push(segment);
                return Ok(());
            }
            Event::Done(summary) => {
                let transcript = Transcript { summary, segments: std::mem::take(&mut segments) };
                unwritten = output.write(&inputs[index], &transcript, terminal).err();
            }
            Event::Failed(error) => {
                segments.clear();
                failures.add(error, terminal);
            }
        }
        match unwritten {
            Some(_) => Err(Error::new(ErrorKind::Io, "the transcript could not be written")),
            None if inputs.len() == 1 => Ok(()),
            None => monitor.progress("files transcribed", index as u64 + 1, Some(inputs.len() as u64)),
        }
    });
    unwritten.map_or(Ok(outcome), Err)??;
    failures.outcome()
}
