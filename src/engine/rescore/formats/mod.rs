//! The files of a first pass. Each is known by how it starts.

pub(super) mod kaldi;
mod kaldi_binary;
mod kaldi_list;
mod kaldi_text;
pub(super) mod moses;
pub(super) mod slf;

use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::kaldi::Symbols;
use super::Utterance;
use crate::base::{Error, Input, Monitor, Result};
use crate::text::{Lines, fields};

/// How much of a file is looked at to tell its format.
const HEAD: u64 = 1 << 16;

type Utterances = Box<dyn Iterator<Item = Result<Utterance>>>;

/// A file of lattices or n-best lists.
pub enum Source {
    /// A file, or a folder whose files have `slf` or `lat` between the dots of their names.
    Path(PathBuf),
    /// A pipe or a buffer.
    Stream(Input),
}

/// What a first pass wrote.
#[derive(Default)]
pub struct Files {
    /// Moses or Kaldi n-best lists, SLF lattices, or Kaldi's lattices in text or binary.
    pub sources: Vec<Source>,
    /// Kaldi's `words.txt`, for files that have numbers in place of words.
    pub words: Option<PathBuf>,
    /// The `ID-N COST` lines that go with a Kaldi n-best list.
    pub acoustic_costs: Option<PathBuf>,
    /// Likewise, the first pass's language costs.
    pub lm_costs: Option<PathBuf>,
    /// Words that say nothing, such as `sil`. They are neither scored nor given.
    pub silent: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    KaldiBinary,
    KaldiText,
    Moses,
    Slf,
}

/// The format of `input`, if its start shows one, and the input from its start again.
fn recognise(mut input: Input) -> Result<(Option<Format>, Input)> {
    let (name, mut head) = (input.name().to_owned(), Vec::new());
    input.by_ref().take(HEAD).read_to_end(&mut head).map_err(|cause| Error::io(&name, &cause))?;
    let mut format = kaldi_binary::has_magic(&head).then_some(Format::KaldiBinary);
    let mut lines = Lines::new(Input::new(&*name, Cursor::new(head.clone()))?);
    while let Some(line) = lines.next_bytes()?.filter(|_| format.is_none()) {
        let line = String::from_utf8_lossy(line);
        let mut parts = fields(&line);
        format = match (parts.next(), parts.next()) {
            (Some(first), _) if first.starts_with('#') => continue,
            (None, _) => continue,
            _ if line.contains("|||") => Some(Format::Moses),
            (Some(first), _) if first.contains('=') => Some(Format::Slf),
            (_, None) => Some(Format::KaldiText),
            _ => break,
        };
    }
    Ok((format, Input::new(name, Cursor::new(head).chain(input))?))
}

/// The id of the lattice that the file at `path` starts with.
pub(super) fn first_id(path: &Path) -> Option<String> {
    match recognise(Input::open(path).ok()?).ok()? {
        (Some(Format::KaldiBinary), input) => kaldi_binary::first_id(input),
        (Some(Format::KaldiText), input) => Some(Lines::new(input).next_text().ok()??.trim().into()),
        (Some(Format::Slf), input) => Some(slf::read(Lines::new(input)).next()?.ok()?.id),
        _ => None,
    }
}

/// Why `input` is in no format.
fn refusal(input: Input) -> Error {
    let mut lines = Lines::new(input);
    let why = match lines.next_text() {
        Err(error) => return Error::bad_input(format!("{error}; or is this no lattice or list at all?")),
        Ok(None) => "the file is empty",
        Ok(Some(_)) => {
            "this is no Moses list, SLF lattice or Kaldi lattice; `ID-N TEXT` lines need their acoustic costs too"
        }
    };
    Error::bad_input(why).at(lines.name())
}

fn lattices_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let failed = |cause| Error::io(folder.display(), &cause);
    let entries = folder.read_dir().map_err(failed)?.map(|entry| entry.map(|entry| entry.path()).map_err(failed));
    let mut paths = entries.collect::<Result<Vec<_>>>()?;
    paths.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        !name.starts_with('.') && path.is_file() && name.split('.').any(|part| matches!(part, "slf" | "lat"))
    });
    paths.sort();
    match paths.is_empty() {
        true => Err(Error::bad_input("no file here is named like x.slf, x.lat or lat.1.gz").at(folder.display())),
        false => Ok(paths),
    }
}

/// A finite number.
fn number(text: &str) -> Result<f64> {
    text.parse().ok().filter(|value: &f64| value.abs() <= f32::MAX.into()).ok_or_else(|| {
        let hint = if text.replace(',', ".").parse::<f32>().is_ok_and(f32::is_finite) {
            "; it looks written with a decimal comma"
        } else {
            ""
        };
        Error::bad_input(format!("{text:?} is not a finite number{hint}"))
    })
}

/// A number that counts or names something.
fn index(text: &str) -> Result<u32> {
    text.parse().map_err(|_| Error::bad_input(format!("{text:?} is not a whole number from 0 to {}", u32::MAX)))
}

/// Gives what `next` does until that is nothing or an error.
fn until_error(mut next: impl FnMut() -> Result<Option<Utterance>> + 'static) -> Utterances {
    let mut has_failed = false;
    Box::new(std::iter::from_fn(move || {
        (!has_failed).then(|| next().inspect_err(|_| has_failed = true).transpose()).flatten()
    }))
}

impl Files {
    /// Every file that will be read.
    pub(super) fn paths(&self) -> Result<Vec<PathBuf>> {
        let mut paths: Vec<_> =
            [&self.words, &self.acoustic_costs, &self.lm_costs].into_iter().flatten().cloned().collect();
        for source in &self.sources {
            match source {
                Source::Path(path) if path.is_dir() => paths.extend(lattices_in(path)?),
                Source::Path(path) => paths.push(path.clone()),
                Source::Stream(_) => {}
            }
        }
        Ok(paths)
    }

    /// The utterances, in order. Lattices are read one at a time, and a list's whole file at once.
    pub(super) fn read(self, monitor: &Monitor) -> Result<impl Iterator<Item = Result<Utterance>> + use<>> {
        let symbols = self.words.map(|path| Symbols::read(Lines::open(&path)?).map(Arc::new)).transpose()?;
        let costs = match (self.acoustic_costs, self.lm_costs) {
            (None, Some(_)) => return Err(Error::invalid("a list's language costs need its acoustic costs too")),
            (acoustic, lm) => acoustic.map(|acoustic| kaldi_list::Costs::read(&acoustic, lm.as_deref())).transpose()?,
        };
        let mut sources = Vec::new();
        for source in self.sources {
            match source {
                Source::Path(path) if path.is_dir() => {
                    sources.extend(lattices_in(&path)?.into_iter().map(Source::Path))
                }
                source => sources.push(source),
            }
        }
        let (monitor, silent) = (monitor.clone(), self.silent);
        let open = move |source| -> Result<Utterances> {
            let input = match source {
                Source::Path(path) => Input::open(&path)?,
                Source::Stream(input) => input,
            };
            let whole = |all: Vec<Utterance>| Box::new(all.into_iter().map(Ok)) as Utterances;
            match (recognise(input)?, &costs) {
                ((None | Some(Format::KaldiText), input), Some(costs)) => {
                    kaldi_list::read(Lines::new(input), costs, symbols.as_deref()).map(whole)
                }
                ((_, input), Some(_)) => {
                    Err(Error::invalid("files of costs go only with `ID-N TEXT` lines").at(input.name()))
                }
                ((Some(Format::KaldiBinary), input), _) => Ok(kaldi_binary::read(input, symbols.clone())),
                ((Some(Format::KaldiText), input), _) => Ok(kaldi_text::read(Lines::new(input), symbols.clone())),
                ((Some(Format::Moses), input), _) => moses::read(Lines::new(input), &monitor).map(whole),
                ((Some(Format::Slf), input), _) => Ok(slf::read(Lines::new(input))),
                ((None, input), _) => Err(refusal(input)),
            }
        };
        let all = sources
            .into_iter()
            .flat_map(move |source| open(source).unwrap_or_else(|error| Box::new(std::iter::once(Err(error)))));
        Ok(all.map(move |utterance| utterance.map(|utterance| utterance.without(&silent))))
    }
}
