//! `lugha translate`.

mod arguments;
mod input;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use lugha::Error;
use lugha::base::{Monitor, Prepared};
use lugha::engine::translate::{Encoded, Source, Translation, Translator};
use lugha::lm::Model;

pub use self::arguments::TranslatorArguments;
use self::input::{Line, read_ahead};
use crate::adapt::AdaptArguments;
use crate::common::{Failure, Terminal, standard_output};
use crate::outputs::{check_distinct, check_place};

/// Lines are sorted by length within groups of this many batches, which bounds the memory.
const BATCHES_AHEAD: usize = 32;
/// A group also ends at this many source tokens.
const TOKENS_AHEAD: usize = 1 << 20;
/// If no line comes for this long, those in hand are translated, so that a pipe gets its answers.
const PATIENCE: Duration = Duration::from_millis(5);
/// Past this many of one kind, warnings are only counted.
const MOST_WARNINGS: u64 = 10;

#[derive(clap::Args)]
pub struct Arguments {
    /// Files with a sentence on each line [default: standard input]
    text: Vec<PathBuf>,
    /// Write the translations to this file [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Text that every translation must begin with
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    target_prefix: Option<String>,
    /// A file with each line's own target prefix, or a blank line for none
    #[arg(long, value_name = "FILE", conflicts_with = "target_prefix")]
    target_prefixes: Option<PathBuf>,
    /// Print each line's N best translations, as LINE, log10 score and text with tabs between
    #[arg(long, alias = "nbest", value_name = "N")]
    n_best: Option<usize>,
    /// Print one JSON object a line, with tokens and log10 scores
    #[arg(long)]
    json: bool,
    /// Write counts of lines and tokens, and the time spent translating, to this JSON file
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    translator: TranslatorArguments,
    #[command(flatten)]
    adapt: AdaptArguments,
}

#[derive(Default, serde::Serialize)]
struct Report {
    lines: u64,
    source_tokens: usize,
    /// Those of each line's best translation, without its end token.
    target_tokens: usize,
    truncated: u64,
    /// Without loading, reading or writing.
    seconds: f64,
}

struct Job<'a> {
    arguments: &'a Arguments,
    terminal: &'a Terminal,
    translator: Translator,
    model: Arc<dyn Model>,
    lines: mpsc::Receiver<lugha::Result<Line>>,
    report: Report,
    /// Lines with characters that the model cannot read.
    unreadable: u64,
}

impl Job<'_> {
    /// The next lines that are at hand, and their places; none at the end of the input.
    fn next_group(&mut self) -> lugha::Result<(Vec<Encoded>, Vec<String>)> {
        let most = self.translator.options().batch_size.saturating_mul(BATCHES_AHEAD);
        let (mut group, mut places, mut tokens) = (Vec::new(), Vec::new(), 0);
        while group.len() < most && tokens < TOKENS_AHEAD {
            let line = if group.is_empty() { self.lines.recv().ok() } else { self.lines.recv_timeout(PATIENCE).ok() };
            let Some(Line { place, text, target_prefix }) = line.transpose()? else { break };
            let started = Instant::now();
            let encoded = self.translator.encode(&Source { text: &text, target_prefix: &target_prefix });
            let encoded = encoded.map_err(|error| error.at(&place))?;
            self.report.seconds += started.elapsed().as_secs_f64();
            self.unreadable += u64::from(encoded.has_unknown());
            if encoded.has_unknown() && self.unreadable <= MOST_WARNINGS {
                self.terminal.monitor().warn(format_args!("{place}: {}", Encoded::UNREADABLE));
            }
            tokens += encoded.source_tokens();
            group.push(encoded);
            places.push(place);
        }
        self.report.source_tokens += tokens;
        Ok((group, places))
    }

    fn translate(&mut self, out: &mut dyn Write) -> Result<(), Failure> {
        loop {
            let (group, places) = self.next_group()?;
            if group.is_empty() {
                return Ok(());
            }
            let (terminal, before) = (self.terminal.monitor().clone(), self.report.lines);
            let monitor = Monitor::default()
                .with_progress(move |now| drop(terminal.progress(now.stage, before + now.done, None)));
            let started = Instant::now();
            let lists = self.translator.translate_encoded(&group, &monitor)?;
            self.report.seconds += started.elapsed().as_secs_f64();
            if self.arguments.output.is_none() && io::stdout().is_terminal() {
                self.terminal.clear();
            }
            for (list, place) in lists.iter().zip(places) {
                self.report.lines += 1;
                self.report.target_tokens += list[0].tokens.len();
                self.report.truncated += u64::from(list[0].truncated);
                if list[0].truncated && self.report.truncated <= MOST_WARNINGS {
                    self.terminal.monitor().warn(format_args!(
                        "{place}: the translation stopped at the length limit; raise --max-length, \
                         or if it repeats itself, try --no-repeat-ngram"
                    ));
                }
                self.print(list, out)?;
            }
            out.flush()?;
        }
    }

    fn print(&self, list: &[Translation], out: &mut dyn Write) -> io::Result<()> {
        let log10 = |score: f32| score * std::f32::consts::LOG10_E;
        let line = self.report.lines;
        if self.arguments.json {
            let vocabulary = self.model.info().vocabulary();
            let entry = |translation: &Translation| {
                let names = translation.tokens.iter().map(|&token| String::from_utf8_lossy(vocabulary.word(token)));
                serde_json::json!({
                    "text": translation.text,
                    "score": log10(translation.score),
                    "log10": translation.total * std::f64::consts::LOG10_E,
                    "truncated": translation.truncated,
                    "tokens": names.collect::<Vec<_>>(),
                    "ids": translation.tokens,
                    "token_log10": translation.token_scores.iter().copied().map(log10).collect::<Vec<_>>(),
                })
            };
            let translations: Vec<_> = list.iter().map(entry).collect();
            writeln!(out, "{}", serde_json::json!({ "line": line, "text": list[0].text, "translations": translations }))
        } else if self.arguments.n_best.is_some() {
            list.iter().try_for_each(|entry| writeln!(out, "{line}\t{:.6}\t{}", log10(entry.score), entry.text))
        } else {
            writeln!(out, "{}", list[0].text)
        }
    }
}

pub fn run(arguments: Arguments, terminal: &Terminal) -> Result<(), Failure> {
    let settings = arguments.translator.settings(arguments.n_best)?;
    let (outputs, named) = (arguments.output.iter().chain(&arguments.report), arguments.translator.inputs()?);
    check_distinct(outputs.clone())?;
    for output in outputs {
        let inputs = arguments.text.iter().chain(&arguments.target_prefixes).chain(&named);
        check_place(output, inputs.chain(arguments.adapt.inputs()))?;
    }
    let lines = read_ahead(&arguments)?;
    let (models, mut lm) = arguments.translator.models(terminal)?;
    let session = arguments.adapt.session(lm.as_mut_slice(), terminal)?;
    let mut translator = Translator::new(&models, lm, &settings, arguments.translator.threads, terminal.monitor())?;
    translator.set_session(session, terminal.monitor())?;
    let model = Arc::clone(&models[0]);
    let mut job =
        Job { arguments: &arguments, terminal, translator, model, lines, report: Report::default(), unreadable: 0 };
    let mut files = Vec::new();
    match &arguments.output {
        None => job.translate(&mut standard_output(arguments.report.is_some()))?,
        Some(path) => files.push(Prepared::text(path, |out| {
            job.translate(out).map_err(|failure| match failure {
                Failure::Input(error) => error,
                Failure::Usage(message) => Error::invalid(message),
                Failure::Output(cause) => Error::io(path.display(), &cause),
            })
        })?),
    }
    if job.unreadable > MOST_WARNINGS {
        terminal.monitor().warn(format_args!("{} lines have characters that the model cannot read", job.unreadable));
    }
    if job.report.truncated > MOST_WARNINGS {
        let count = job.report.truncated;
        terminal.monitor().warn(format_args!("{count} translations stopped at the length limit; --json marks each"));
    }
    if let Some(path) = &arguments.report {
        files.push(Prepared::of(path, format!("{}\n", serde_json::json!(job.report)))?);
    }
    Ok(Prepared::commit(files)?)
}
