//! What the subcommands share: inputs, and the options that open a model.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use lugha::Error;
use lugha::base::{Device, Input, LoadMode, Precision};
use lugha::engine::OpenOptions;
use lugha::lm::Model;
use lugha::ngram::{EstimateOptions, estimate};
use lugha::text::{Lines, read_to_string};

pub use crate::shared::terminal::{Failure, Terminal};

/// The library's refusal of what an option says.
pub fn usage(error: Error) -> Failure {
    Failure::Usage(error.to_string())
}

/// The lines of `path`; `-` is standard input. It must not be the file that results are added to, which would never end.
pub fn lines_of(path: &Path) -> lugha::Result<Lines> {
    static PRINTED: LazyLock<Option<PathBuf>> =
        LazyLock::new(|| Path::new("/dev/stdout").canonicalize().ok().filter(|file| file.is_file()));
    let file = if path == "-" { Path::new("/dev/stdin") } else { path };
    if let Some(printed) = PRINTED.as_ref().filter(|&printed| file.canonicalize().is_ok_and(|file| file == *printed)) {
        return Err(Error::invalid("this file is both read and printed to").at(printed.display()));
    }
    if path == "-" { Input::new("standard input", io::stdin()).map(Lines::new) } else { Lines::open(path) }
}

/// Standard output. A command that `has_files` to write too goes on when the reader, such as `head`, has gone.
pub fn standard_output(has_files: bool) -> impl Write {
    struct Output(bool);
    impl Output {
        fn or<T>(&self, outcome: io::Result<T>, unread: T) -> io::Result<T> {
            outcome.or_else(
                |cause| if self.0 && cause.kind() == io::ErrorKind::BrokenPipe { Ok(unread) } else { Err(cause) },
            )
        }
    }
    impl Write for Output {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.or(io::stdout().write(bytes), bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            self.or(io::stdout().flush(), ())
        }
    }
    BufWriter::new(Output(has_files))
}

/// `paths`, or standard input if there are none.
pub fn or_standard_input(paths: Vec<PathBuf>) -> Vec<PathBuf> {
    if paths.is_empty() { vec![PathBuf::from("-")] } else { paths }
}

/// Fails if one of the files is missing, before the work on the others starts.
pub fn check_present(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> lugha::Result<()> {
    paths.into_iter().filter(|path| path.as_ref() != "-").try_for_each(|path| {
        path.as_ref().metadata().map(drop).map_err(|cause| Error::io(path.as_ref().display(), &cause))
    })
}

/// An option's help, where clap cannot know the default.
pub fn help(text: &str, default: impl Display) -> String {
    format!("{text} [default: {default}]")
}

/// The lines of lists of stop words, without their comments, which open with `#` or, as in Snowball's, with `|`.
pub fn read_stop_words(paths: &[PathBuf]) -> lugha::Result<Vec<String>> {
    let lists = paths.iter().map(|path| read_to_string(path)).collect::<Result<Vec<_>, _>>()?;
    Ok(lists
        .iter()
        .flat_map(|list| list.split(['\r', '\n']).filter(|line| !line.is_empty()))
        .filter_map(|line| line.split(['#', '|']).next().map(String::from))
        .collect())
}

/// The language models of a recogniser.
#[derive(clap::Args)]
pub struct LmArguments {
    /// A language model over words, characters or subwords; give several to fuse them. Adaptation is of the first
    #[arg(long)]
    lm: Vec<PathBuf>,
    /// Text, one sentence a line, to estimate a 4-gram from; it comes after any --lm
    #[arg(long, value_name = "TEXT")]
    lm_text: Vec<PathBuf>,
}

impl LmArguments {
    /// The number of models: all texts make one.
    pub fn count(&self) -> usize {
        self.lm.len() + usize::from(!self.lm_text.is_empty())
    }

    /// The files that are named.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.lm.iter().chain(&self.lm_text)
    }

    /// Opens or estimates each model.
    pub fn open(&self, options: &OpenOptions, threads: usize) -> lugha::Result<Vec<Arc<dyn Model>>> {
        let mut lms = self.lm.iter().map(|path| lugha::engine::open(path, options)).collect::<Result<Vec<_>, _>>()?;
        if !self.lm_text.is_empty() {
            let texts = self.lm_text.iter().map(|path| lines_of(path));
            lms.push(Arc::new(estimate(
                texts,
                &EstimateOptions { threads, ..EstimateOptions::default() },
                &options.monitor,
            )?));
        }
        Ok(lms)
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Load {
    /// Map the file: instant, and shared between processes
    Map,
    /// Map the file and read it all at once
    Populate,
    /// Copy the file into huge pages
    Copy,
}

/// How to open the models that a subcommand names.
#[derive(clap::Args)]
#[command(next_help_heading = "Models")]
pub struct OpenArguments {
    /// How .lugha files come into memory
    #[arg(long, value_enum, default_value = "map", value_name = "MODE")]
    load: Load,
    /// Where networks run: cpu, cuda or cuda:N
    #[arg(long, default_value = "cpu")]
    device: Device,
    /// Number format of networks: int8 or f32 on the CPU; f16, bf16 or f32 on CUDA
    #[arg(long)]
    precision: Option<Precision>,
}

impl OpenArguments {
    /// The library's form of these arguments.
    pub fn options(&self, terminal: &Terminal) -> OpenOptions {
        let load_mode = match self.load {
            Load::Map => LoadMode::Map,
            Load::Populate => LoadMode::Populate,
            Load::Copy => LoadMode::Copy,
        };
        OpenOptions { load_mode, device: self.device, precision: self.precision, monitor: terminal.monitor().clone() }
    }
}
