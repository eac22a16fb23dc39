//! The n-gram model: a vocabulary and a layout, in a container.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::fast::{Layout, State};
use super::scorer::NgramScorer;
use super::tables::Tables;
use super::{END, KIND, MARKERS, START, UNKNOWN, arpa};
use crate::base::{Container, Device, Error, Monitor, Result, Threads, write_text_atomically};
use crate::lm::backoff::Backoff;
use crate::lm::expectation::Excesses;
use crate::lm::{Info, Lookup, Model, Scorer, ScorerOptions, Vector, check_batch};
use crate::text::{Token, Vocabulary, WordTokenizer};

const FAST_LAYOUT: &str = "fast";

#[derive(Serialize, Deserialize)]
struct Metadata {
    layout: String,
    /// The number of n-grams of each order.
    counts: Vec<u64>,
    /// Whether text is put in Unicode NFC before its words are looked up.
    nfc: bool,
    normalised: bool,
}

/// A back-off n-gram model, immutable and queried in place.
pub struct NgramModel {
    layout: Layout,
    info: Info,
    words: WordTokenizer,
    metadata: Metadata,
    container: Container,
    /// Made on first use, and shared by all rows of all scorers.
    unigrams: OnceLock<Arc<Vector>>,
    pub(super) excesses: Excesses<State>,
}

impl NgramModel {
    /// The model in a container of kind [`KIND`]. It takes constant time.
    pub fn from_container(container: Container) -> Result<Self> {
        if container.kind() != KIND {
            return Err(Error::bad_input(format!("this is a model of kind {:?}, not an n-gram", container.kind())));
        }
        let metadata: Metadata = container.metadata()?;
        if metadata.layout != FAST_LAYOUT {
            let layout = &metadata.layout;
            return Err(Error::unsupported(format!(
                "this Lugha cannot read the n-gram layout {layout:?}; upgrade Lugha"
            )));
        }
        let layout = Layout::load(&container, &metadata.counts)?;
        let vocabulary = Vocabulary::load(&container)?;
        if vocabulary.len() as u64 != metadata.counts[0] || vocabulary.len() < MARKERS.len() {
            return Err(Error::bad_input("the model file is damaged: its vocabulary does not match its unigrams"));
        }
        let words = WordTokenizer::new(vocabulary, UNKNOWN, metadata.nfc);
        let info = Info {
            tokenizer: Arc::new(words.clone()),
            end: END,
            unknown: Some(UNKNOWN),
            normalised: metadata.normalised,
            context_length: Some(metadata.counts.len() - 1),
            max_length: None,
            device: Device::Cpu,
        };
        Ok(Self { layout, info, words, metadata, container, unigrams: OnceLock::new(), excesses: Excesses::default() })
    }

    pub(super) fn from_tables(tables: &Tables, threads: &Threads, monitor: &Monitor) -> Result<Self> {
        let counts = tables.orders.iter().map(|table| table.len() as u64).collect();
        let metadata =
            Metadata { layout: FAST_LAYOUT.into(), counts, nfc: tables.composed, normalised: tables.normalised };
        let mut container = Container::new(KIND, &metadata)?;
        tables.vocabulary.store(&mut container);
        Layout::build(tables, threads, monitor)?.store(&mut container)?;
        Self::from_container(container)
    }

    fn tables(&self, monitor: &Monitor) -> Result<Tables> {
        self.container.verify(monitor)?;
        Ok(Tables {
            vocabulary: self.info.vocabulary().clone(),
            orders: self.layout.tables(self.counts(), monitor)?,
            composed: self.metadata.nfc,
            normalised: self.metadata.normalised,
            scratch: Default::default(),
        })
    }

    /// Fails if [`Self::save`] would not know what to write to `path`, so that a caller can ask before the work.
    /// It also fails if that would replace a file that neither its name nor its bytes show to be a model.
    pub fn check_output(path: &Path) -> Result<()> {
        let is_named =
            is_arpa_name(path)? || path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("lugha"));
        let mut start = Vec::new();
        if !is_named && path.is_file() {
            let read = File::open(path).and_then(|file| file.take(8).read_to_end(&mut start));
            read.map_err(|cause| Error::io(path.display(), &cause))?;
        }
        if start.is_empty() || Container::has_magic(&start) {
            return Ok(());
        }
        let message = "this file exists and is no .lugha model; remove it, or name the output .lugha or .arpa";
        Err(Error::invalid(message).at(path.display()))
    }

    /// Writes ARPA if the name ends in `.arpa` or `.lm`, perhaps followed by `.gz`, `.bz2`, `.xz`
    /// or `.zst`, and otherwise a `.lugha` file.
    pub fn save(&self, path: &Path, monitor: &Monitor) -> Result<()> {
        if !is_arpa_name(path)? {
            return self.container.save(path, monitor);
        }
        let tables = self.tables(monitor)?;
        write_text_atomically(path, |out| arpa::write(&tables, out, &path.display().to_string(), monitor))
    }

    /// The model as it is stored.
    pub fn container(&self) -> &Container {
        &self.container
    }

    /// The length of the longest n-grams.
    pub fn order(&self) -> usize {
        self.metadata.counts.len()
    }

    /// The number of n-grams of each order, from unigrams up.
    pub fn counts(&self) -> &[u64] {
        &self.metadata.counts
    }

    /// The token of `word`, or [`UNKNOWN`].
    pub fn token(&self, word: &[u8]) -> Token {
        self.words.token(word)
    }

    /// [`Lookup::step`] for each pair of `from` and `tokens`, with their waits for memory overlapped.
    /// It fails only if the slices differ in length.
    pub fn step_batch(&self, from: &[State], tokens: &[Token], scores: &mut [f32], next: &mut [State]) -> Result<()> {
        check_batch(from.len(), &[tokens.len(), scores.len(), next.len()], &[], 0)?;
        self.layout.step_batch(from, tokens, scores, next);
        Ok(())
    }

    pub(super) fn unigram_vector(&self) -> &Arc<Vector> {
        self.unigrams.get_or_init(|| {
            let mut scores = Vec::with_capacity(self.info.vocabulary().len());
            self.successors(&State::default(), |_, score| scores.push(score));
            Vector::dense(scores)
        })
    }
}

fn is_arpa_name(path: &Path) -> Result<bool> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let uncompressed = [".gz", ".bz2", ".xz", ".zst"].iter().find_map(|ending| name.strip_suffix(ending));
    let is_arpa = [".arpa", ".lm"].iter().any(|ending| uncompressed.unwrap_or(&name).ends_with(ending));
    if uncompressed.is_some() && !is_arpa {
        let message = "only ARPA is written compressed; end the name in .lugha, .arpa or .arpa.gz";
        return Err(Error::invalid(message).at(path.display()));
    }
    Ok(is_arpa)
}

/// A token outside the vocabulary counts as the unknown word.
impl Lookup for NgramModel {
    type State = State;

    fn start(&self, sentence_start: bool) -> State {
        if sentence_start { self.step(&State::default(), START).1 } else { State::default() }
    }

    #[inline(always)]
    fn step(&self, from: &State, token: Token) -> (f32, State) {
        self.layout.step(from, token)
    }
}

impl Backoff for NgramModel {
    fn order(&self) -> usize {
        self.order()
    }

    fn successors(&self, context: &State, visit: impl FnMut(Token, f32)) {
        self.layout.successors(context, visit);
    }

    fn back_off(&self, context: &State) -> Option<(f32, State)> {
        self.layout.back_off(context)
    }
}

impl Model for NgramModel {
    fn info(&self) -> &Info {
        &self.info
    }

    fn scorer(self: Arc<Self>, _options: &ScorerOptions) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(NgramScorer::new(self)))
    }

    fn unigrams(&self) -> Option<Vec<f32>> {
        Some(self.unigram_vector().values().to_vec())
    }
}

impl std::fmt::Debug for NgramModel {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("NgramModel").field("counts", &self.counts()).finish_non_exhaustive()
    }
}
