//! The formats of transcripts, and where they are written.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use lugha::Error;
use lugha::base::Prepared;
use lugha::engine::transcribe::{Subtitles, Transcript};

use crate::common::{Failure, Terminal};
use crate::shared::recordings::{Input, clash};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// `ID TEXT` lines or, in a file of its own, a segment a line
    #[value(alias = "txt")]
    Text,
    /// One object a line, with segments, word times and confidences
    Json,
    /// SubRip subtitles
    Srt,
    /// WebVTT subtitles
    Vtt,
}

#[derive(clap::Args)]
pub struct OutputArguments {
    /// What to write; with --output-dir, several may be given, as srt,json
    #[arg(short, long, value_enum, value_delimiter = ',', default_value = "text", ignore_case = true)]
    format: Vec<Format>,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Write STEM.txt, STEM.srt and so on in this folder, and nothing to standard output
    #[arg(long, value_name = "FOLDER")]
    output_dir: Option<PathBuf>,
    /// Replace the files that are already there
    #[arg(long, requires = "output_dir")]
    overwrite: bool,
}

impl Format {
    fn path(self, folder: &Path, input: &Input) -> PathBuf {
        let ending = match self {
            Self::Text => "txt",
            Self::Json => "json",
            Self::Srt => "srt",
            Self::Vtt => "vtt",
        };
        folder.join(format!("{}.{ending}", input.stem))
    }

    /// What standard output gets or, if `alone`, a file of the recording's own.
    fn render(self, input: &Input, transcript: &Transcript, alone: bool) -> String {
        #[derive(serde::Serialize)]
        struct Object<'a> {
            id: &'a str,
            file: &'a str,
            text: &'a str,
            #[serde(flatten)]
            transcript: &'a Transcript,
        }
        let (id, text) = (&input.id, &transcript.text());
        match self {
            Self::Text if alone => transcript.segments.iter().flat_map(|segment| [&*segment.text, "\n"]).collect(),
            Self::Text => format!("{id}{}{text}\n", if text.is_empty() { "" } else { " " }),
            Self::Json => {
                let object = Object { id, file: &input.path.to_string_lossy(), text, transcript };
                serde_json::to_string(&object).expect("all keys are strings") + "\n"
            }
            Self::Srt => Subtitles::SubRip.of(&transcript.segments),
            Self::Vtt => Subtitles::WebVtt.of(&transcript.segments),
        }
    }
}

impl OutputArguments {
    fn formats(&self) -> &[Format] {
        if self.json { &[Format::Json] } else { &self.format }
    }

    /// Finds what would go wrong before the long work starts. No input, nor any of `others`, is ever replaced.
    pub fn check<'a>(
        &self,
        inputs: &'a [Input],
        others: impl Iterator<Item = &'a PathBuf>,
        terminal: &Terminal,
    ) -> Result<(), Failure> {
        let both = |(one, other): (&Input, &Input)| format!("{} and {}", one.path.display(), other.path.display());
        let Some(folder) = &self.output_dir else {
            if !matches!((self.formats(), inputs), ([Format::Text | Format::Json], _) | ([_], [_])) {
                let message = "standard output takes one format, and the subtitles of one recording; pass --output-dir";
                return Err(Failure::Usage(message.into()));
            }
            if let Some(pair) = clash(inputs, |input| input.id.clone()) {
                terminal.monitor().warn(format_args!("{} have the same id; lines are in the files' order", both(pair)));
            }
            return Ok(());
        };
        // Some file systems ignore letter case.
        if let Some(pair) = clash(inputs, |input| input.stem.to_lowercase()) {
            let message =
                format!("{} would be written to the same file; rename one, or transcribe them apart", both(pair));
            return Err(Error::bad_input(message).into());
        }
        let paths = inputs.iter().map(|input| &input.path).chain(others);
        let sources: std::collections::HashSet<_> = paths.filter_map(|path| path.canonicalize().ok()).collect();
        for path in inputs.iter().flat_map(|input| self.formats().iter().map(|format| format.path(folder, input))) {
            let objection = match path.canonicalize() {
                Ok(old) if sources.contains(&old) => "is an input; write to another folder",
                Ok(_) if !self.overwrite => "exists; to replace it, pass --overwrite",
                _ => continue,
            };
            return Err(Failure::Usage(format!("{} {objection}", path.display())));
        }
        Ok(std::fs::create_dir_all(folder).map_err(|cause| Error::io(folder.display(), &cause))?)
    }

    pub fn write(&self, input: &Input, transcript: &Transcript, terminal: &Terminal) -> Result<(), Failure> {
        let mut files = Vec::new();
        for format in self.formats() {
            let text = format.render(input, transcript, self.output_dir.is_some());
            match self.output_dir.as_ref().map(|folder| format.path(folder, input)) {
                Some(path) => files.push(Prepared::of(&path, text)?),
                None => terminal.aside(|| io::stdout().write_all(text.as_bytes()))?,
            }
        }
        Ok(Prepared::commit(files)?)
    }
}
