//! `lugha translate`.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use lugha::Error;
use lugha::base::{Monitor, write_atomically, write_text_atomically};
use lugha::engine::adapt::files_of;
use lugha::engine::translate::{Encoded, LongInput, Settings, Source, Stopping, Translation, Translator};
use lugha::lm::Model;
use lugha::text::Lines;

use crate::adapt::AdaptArguments;
use crate::common::{Failure, OpenArguments, Terminal, lines_of, or_standard_input};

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
    #[arg(long, value_name = "N")]
    n_best: Option<usize>,
    /// Print one JSON object a line, with tokens and log10 scores
    #[arg(long)]
    json: bool,
    /// Write counts of lines and tokens, and the time spent translating, to this JSON file
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    setup: Setup,
    #[command(flatten)]
    adapt: AdaptArguments,
}

/// The models and settings, which `lugha tune translate` takes too.
#[derive(clap::Args)]
pub struct Setup {
    /// The translator: a .lugha file, a Hugging Face folder or hf:NAME. Repeat it for an ensemble
    #[arg(long, required = true)]
    model: Vec<PathBuf>,
    /// A language model of the target language, over words, subwords or characters
    #[arg(long)]
    lm: Option<PathBuf>,
    /// Text to put before every source, such as T5's "translate English to German: "
    #[arg(long, value_name = "TEXT")]
    prefix: Option<String>,
    /// The sources' language, as the model names it: en, eng_Latn
    #[arg(long, visible_alias = "from", value_name = "CODE")]
    source_language: Option<String>,
    /// The language to translate into
    #[arg(long, visible_alias = "to", value_name = "CODE")]
    target_language: Option<String>,
    /// Split lines of over 64 tokens at sentences, or keep lines whole and refuse any that is too long [default: split]
    #[arg(long, value_name = "split|refuse")]
    long_input: Option<LongInput>,
    /// Settings from `lugha tune translate`; options given here override them
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Threads for networks on the CPU; 0 means one for each core
    #[arg(long, default_value_t = 0, value_name = "N")]
    pub threads: usize,
    #[command(flatten)]
    search: Search,
    #[command(flatten)]
    open: OpenArguments,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Search (the model's generation config comes before these defaults)")]
struct Search {
    /// Hypotheses kept for each sentence; 1 is greedy [default: 4]
    #[arg(long, value_name = "N")]
    beam: Option<usize>,
    /// Sentences translated side by side; it never changes the output [default: 32, or 128 on a GPU]
    #[arg(long, visible_alias = "batch", value_name = "N")]
    batch_size: Option<usize>,
    /// Fewest tokens in a translation [default: 0]
    #[arg(long, value_name = "N")]
    min_length: Option<usize>,
    /// Most tokens in a translation, its end included [default: 256, or 3 times the source's]
    #[arg(long, value_name = "N")]
    max_length: Option<usize>,
    /// Totals are divided by length to this power; higher gives longer output [default: 1]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    length_penalty: Option<f32>,
    /// When a sentence's search stops [default: heuristic]
    #[arg(long, value_name = "full|heuristic|exact")]
    stopping: Option<Stopping>,
    /// Multiplies the log-probability of a token that was already written [default: 1]
    #[arg(long, value_name = "X")]
    repetition_penalty: Option<f32>,
    /// Never write a run of N tokens twice; 0 allows any [default: 0]
    #[arg(long, value_name = "N")]
    no_repeat_ngram: Option<usize>,
    #[arg(long, value_name = "X", requires = "lm", help = with_default("The language model's weight", Settings::LM_WEIGHT))]
    lm_weight: Option<f32>,
    #[arg(long, value_name = "X", requires = "lm", allow_negative_numbers = true)]
    #[arg(help = with_default("Added to a word model's score of each word", Settings::WORD_COSTS.word_bonus))]
    word_bonus: Option<f32>,
    #[arg(long, value_name = "X", requires = "lm", allow_negative_numbers = true)]
    #[arg(help = with_default("A word model's charge for an unknown word", Settings::WORD_COSTS.unknown_penalty))]
    unknown_penalty: Option<f32>,
}

fn with_default(help: &str, default: f32) -> String {
    format!("{help} [default: {default}]")
}

/// The translators, and the language model.
pub type Models = (Vec<Arc<dyn Model>>, Option<Arc<dyn Model>>);

impl Setup {
    /// The settings given as options, and then those in the settings file.
    pub fn settings(&self, n_best: Option<usize>) -> Result<Settings, Failure> {
        let search = &self.search;
        let given = Settings {
            prefix: self.prefix.clone(),
            source_language: self.source_language.clone(),
            target_language: self.target_language.clone(),
            long_input: self.long_input,
            beam: search.beam,
            n_best,
            batch_size: search.batch_size,
            min_length: search.min_length,
            max_length: search.max_length,
            length_penalty: search.length_penalty,
            stopping: search.stopping,
            repetition_penalty: search.repetition_penalty,
            no_repeat_ngram: search.no_repeat_ngram,
            lm_weight: search.lm_weight,
            word_bonus: search.word_bonus,
            unknown_penalty: search.unknown_penalty,
        };
        given.check().map_err(|error| Failure::Usage(error.to_string()))?;
        Ok(given.or(self.settings.as_deref().map(Settings::read).transpose()?.unwrap_or_default()))
    }

    /// Fails if writing `output` would destroy a model, or one of the other `inputs`.
    pub fn check_output<'a>(
        &'a self,
        output: &Path,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<(), Failure> {
        let lm = self.lm.as_deref().map(files_of).transpose()?.unwrap_or_default();
        let inputs = inputs.into_iter().chain(&self.model).cloned().chain(lm);
        let mut inputs = inputs.filter_map(|input| input.canonicalize().ok());
        if output.canonicalize().is_ok_and(|output| output.is_file() && inputs.any(|input| input == output)) {
            return Err(Failure::Usage(format!("{} is an input; write to another file", output.display())));
        }
        Ok(())
    }

    pub fn models(&self, terminal: &Terminal) -> lugha::Result<Models> {
        let options = self.open.options(terminal);
        let open = |path: &PathBuf| lugha::engine::open(path, &options);
        let lm = self.lm.as_ref().map(open).transpose()?;
        Ok((self.model.iter().map(open).collect::<lugha::Result<_>>()?, lm))
    }
}

struct Line {
    place: String,
    text: String,
    target_prefix: String,
}

/// Reads the input on a thread of its own, so that waiting for a line never holds back an answer.
fn read_ahead(arguments: &Arguments) -> lugha::Result<mpsc::Receiver<lugha::Result<Line>>> {
    let paths = or_standard_input(arguments.text.clone());
    for path in paths.iter().filter(|&path| path != Path::new("-")) {
        path.metadata().map_err(|cause| Error::io(path.display(), &cause))?;
    }
    let mut prefixes = arguments.target_prefixes.as_deref().map(Lines::open).transpose()?;
    let for_all = arguments.target_prefix.clone().unwrap_or_default();
    let (sender, receiver) = mpsc::sync_channel(256);
    let mut read = move |sender: &mpsc::SyncSender<_>| {
        for path in &paths {
            let mut lines = lines_of(path)?;
            while let Some(text) = lines.next_text()?.map(str::to_owned) {
                let place = lines.place();
                let target_prefix = match &mut prefixes {
                    Some(prefixes) => prefixes.next_text()?.map(str::to_owned).ok_or_else(|| {
                        Error::bad_input("the file of target prefixes ends before this line").at(&place)
                    })?,
                    None => for_all.clone(),
                };
                if sender.send(Ok(Line { place, text, target_prefix })).is_err() {
                    return Ok(());
                }
            }
        }
        if let Some(prefixes) = &mut prefixes {
            while let Some(prefix) = prefixes.next_text()? {
                if !prefix.trim().is_empty() {
                    return Err(Error::bad_input("this target prefix has no source line").at(prefixes.place()));
                }
            }
        }
        Ok(())
    };
    std::thread::spawn(move || read(&sender).or_else(|error| sender.send(Err(error))));
    Ok(receiver)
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
    let settings = arguments.setup.settings(arguments.n_best)?;
    for output in arguments.output.iter().chain(&arguments.report) {
        let inputs = arguments.text.iter().chain(&arguments.target_prefixes).chain(&arguments.setup.settings);
        arguments.setup.check_output(output, inputs.chain(arguments.adapt.inputs()))?;
    }
    let lines = read_ahead(&arguments)?;
    let (models, mut lm) = arguments.setup.models(terminal)?;
    let session = arguments.adapt.session(lm.as_mut_slice(), terminal)?;
    let mut translator = Translator::new(&models, lm, &settings, arguments.setup.threads, terminal.monitor())?;
    translator.set_session(session, terminal.monitor())?;
    let model = Arc::clone(&models[0]);
    let mut job =
        Job { arguments: &arguments, terminal, translator, model, lines, report: Report::default(), unreadable: 0 };
    match &arguments.output {
        None => job.translate(&mut BufWriter::new(io::stdout().lock()))?,
        Some(path) => write_text_atomically(path, |out| {
            job.translate(out).map_err(|failure| match failure {
                Failure::Input(error) => error,
                Failure::Usage(message) => Error::invalid(message),
                Failure::Output(cause) => Error::io(path.display(), &cause),
            })
        })?,
    }
    if job.unreadable > MOST_WARNINGS {
        terminal.monitor().warn(format_args!("{} lines have characters that the model cannot read", job.unreadable));
    }
    if job.report.truncated > MOST_WARNINGS {
        let count = job.report.truncated;
        terminal.monitor().warn(format_args!("{count} translations stopped at the length limit; --json marks each"));
    }
    if let Some(path) = &arguments.report {
        let report = serde_json::json!(job.report);
        write_atomically(path, |out| writeln!(out, "{report}").map_err(|cause| Error::io(path.display(), &cause)))?;
    }
    Ok(())
}
