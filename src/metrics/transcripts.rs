//! Files of references and hypotheses, and how their lines are matched: by id or by position.

use foldhash::{HashMap, HashSet};

use crate::base::{Error, Monitor, Result};
use crate::text::{Lines, is_blank, nfc};

const SPACES: [char; 2] = [' ', '\t'];
/// Plain text of this many lines repeats a first word, or has one that was misrecognised.
const TOO_MANY_FOR_CHANCE: usize = 20;

/// Kaldi's `ID TEXT` lines. Blank lines mean nothing, and an id alone has empty text.
#[derive(Clone, Debug, Default)]
pub struct Transcripts {
    entries: Vec<(String, String)>,
    /// By the id in NFC: ids are often names of files, and some systems decompose the accents in those.
    positions: HashMap<String, usize>,
}

impl Transcripts {
    /// Reads them all. An id may not repeat.
    pub fn read(lines: Lines) -> Result<Self> {
        Self::parse(&File::read(lines)?)
    }

    fn parse(file: &File) -> Result<Self> {
        let mut transcripts = Self::default();
        for (number, id, text) in file.fields() {
            if transcripts.positions.insert(nfc(id).into(), transcripts.entries.len()).is_some() {
                let message = format!("the id {id:?} is used twice; each line must be `ID TEXT` with an id of its own");
                return Err(Error::bad_input(message).at(format_args!("{}:{number}", file.name)));
            }
            transcripts.entries.push((id.to_owned(), text.to_owned()));
        }
        Ok(transcripts)
    }

    /// The text of `id`.
    pub fn get(&self, id: &str) -> Option<&str> {
        self.positions.get(&*nfc(id)).map(|&position| &*self.entries[position].1)
    }

    /// Each id and its text, in the file's order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.entries.iter().map(|(id, text)| (&**id, &**text))
    }
}

/// How the lines of two files belong together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Each line is `ID TEXT`, and lines with equal ids match.
    Kaldi,
    /// Each line is text, and lines with equal numbers match.
    Plain,
}

/// A reference and its hypothesis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pair {
    /// Their id, or their line number.
    pub id: String,
    /// The right text.
    pub reference: String,
    /// The text to be judged.
    pub hypothesis: String,
}

/// Matches two files line for line, working out the layout if it is not given. Every hypothesis needs
/// a reference. A reference whose id has no hypothesis is left out if `only_present`, and is otherwise an error.
pub fn read_pairs(
    references: Lines,
    hypotheses: Lines,
    layout: Option<Layout>,
    only_present: bool,
    monitor: &Monitor,
) -> Result<Vec<Pair>> {
    let (references, hypotheses) = (File::read(references)?, File::read(hypotheses)?);
    if references.fields().next().is_none() {
        return Err(Error::bad_input(format!("{} holds no text to compare with", references.name)));
    }
    match layout.map_or_else(|| find_layout(&references, &hypotheses, monitor), Ok)? {
        Layout::Kaldi => by_id(&references, &hypotheses, only_present),
        Layout::Plain => by_position(references, hypotheses),
    }
}

struct File {
    name: String,
    lines: Vec<String>,
}

impl File {
    fn read(mut reader: Lines) -> Result<Self> {
        Ok(Self { name: reader.name().to_owned(), lines: reader.read_all()? })
    }

    /// The number, the first field and the rest of each line that is not blank.
    fn fields(&self) -> impl Iterator<Item = (usize, &str, &str)> {
        (1..).zip(&self.lines).filter(|(_, line)| !is_blank(line.as_bytes())).map(|(number, line)| {
            let line = line.trim_matches(SPACES);
            let (first, rest) = line.split_once(SPACES).unwrap_or((line, ""));
            (number, first, rest.trim_start_matches(SPACES))
        })
    }

    /// Whether lines open with what cannot be words: most first fields have a digit or an underscore,
    /// or all have lower-case letters while the text is in capitals. A few bare numbers may be words.
    fn shows_ids(&self) -> bool {
        let count = self.fields().count();
        let coded = |first: &str| {
            let number = first.trim_end_matches(['.', ',']).parse::<f64>().is_ok() && !first.starts_with('0');
            first.contains(|c: char| c.is_ascii_digit() || c == '_') && (count > 2 || !number)
        };
        let lower = |text: &str| text.contains(char::is_lowercase);
        let capitals = self.fields().all(|(_, first, rest)| lower(first) && !lower(rest))
            && self.fields().any(|(_, _, rest)| rest.chars().filter(|c| c.is_uppercase()).count() > 3);
        2 * self.fields().filter(|(_, first, _)| coded(first)).count() > count || capitals
    }

    /// Whether every line ends in an id in round brackets, as sclite's do.
    fn is_trn(&self) -> bool {
        let mut last_words = self.lines.iter().filter_map(|line| line.split_ascii_whitespace().next_back());
        last_words.all(|word| word.starts_with('(') && word.ends_with(')'))
    }
}

fn find_layout(references: &File, hypotheses: &File, monitor: &Monitor) -> Result<Layout> {
    if references.is_trn() {
        return Err(Error::bad_input(format!(
            "the lines of {} end in ids, as in sclite's trn files; put each id first, or pass --format plain",
            references.name
        )));
    }
    let [wanted, found] =
        [references, hypotheses].map(|file| file.fields().map(|(_, first, _)| nfc(first)).collect::<Vec<_>>());
    let [wanted_set, found_set] = [&wanted, &found].map(|firsts| firsts.iter().collect::<HashSet<_>>());
    let distinct = wanted_set.len() == wanted.len() && found_set.len() == found.len();
    let could_be_ids = distinct && !found.is_empty() && found_set.is_subset(&wanted_set);
    match (references.shows_ids(), hypotheses.shows_ids()) {
        (true, true) => Ok(Layout::Kaldi),
        (true, false) | (false, true) if could_be_ids || found.is_empty() => Ok(Layout::Kaldi),
        (true, false) => Err(one_sided(references, hypotheses)),
        (false, true) => Err(one_sided(hypotheses, references)),
        (false, false) if !could_be_ids => Ok(Layout::Plain),
        (false, false) if found.len() >= TOO_MANY_FOR_CHANCE => Ok(Layout::Kaldi),
        (false, false) if wanted == found => {
            monitor.warn(format_args!(
                "first words, such as {:?}, are counted as words; if they are ids, pass --format kaldi",
                wanted[0]
            ));
            Ok(Layout::Plain)
        }
        (false, false) if references.lines.len() == hypotheses.lines.len() && found.len() < wanted.len() => {
            Ok(Layout::Plain)
        }
        (false, false) => Err(Error::bad_input(format!(
            "cannot tell whether first words, such as {:?}, are ids; pass --format kaldi or --format plain",
            found[0]
        ))),
    }
}

fn one_sided(with: &File, without: &File) -> Error {
    Error::bad_input(format!(
        "the lines of {} seem to open with ids, but those of {} do not; \
         give both the same layout, or pass --format kaldi or --format plain",
        with.name, without.name
    ))
}

fn by_id(references: &File, hypotheses: &File, only_present: bool) -> Result<Vec<Pair>> {
    let (wanted, found) = (Transcripts::parse(references)?, Transcripts::parse(hypotheses)?);
    if let Some((number, id, _)) = hypotheses.fields().find(|(_, id, _)| wanted.get(id).is_none()) {
        let message = format!("the id {id:?} is not in {}; if lines have no ids, pass --format plain", references.name);
        return Err(Error::bad_input(message).at(format_args!("{}:{number}", hypotheses.name)));
    }
    if let Some((id, _)) = wanted.iter().find(|(id, _)| !only_present && found.get(id).is_none()) {
        let (missing, all) = (wanted.entries.len() - found.entries.len(), wanted.entries.len());
        return Err(Error::bad_input(format!(
            "{} lacks {missing} of the {all} ids in {}, such as {id:?}; to score only the others, pass --present",
            hypotheses.name, references.name
        )));
    }
    let pair = |(id, reference): (&str, &str)| {
        Some(Pair { hypothesis: found.get(id)?.to_owned(), id: id.to_owned(), reference: reference.to_owned() })
    };
    Ok(wanted.iter().filter_map(pair).collect())
}

/// Blank lines past the end of the other file mean nothing.
fn by_position(references: File, hypotheses: File) -> Result<Vec<Pair>> {
    let (wanted, found) = (references.lines.len(), hypotheses.lines.len());
    if references.fields().chain(hypotheses.fields()).any(|(number, ..)| number > wanted.min(found)) {
        return Err(Error::bad_input(format!(
            "{} has {wanted} lines but {} has {found}; they must match line for line, blank lines included",
            references.name, hypotheses.name
        )));
    }
    let lines = (1u64..).zip(references.lines.into_iter().zip(hypotheses.lines));
    Ok(lines.map(|(number, (reference, hypothesis))| Pair { id: number.to_string(), reference, hypothesis }).collect())
}
