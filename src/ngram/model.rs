//! The n-gram model: a vocabulary and stored n-grams, from a container or a KenLM binary.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::compact::Compact;
use super::kenlm::{HashedWords, Kenlm};
use super::scorer::NgramScorer;
use super::storage::{Layout, Storage};
use super::tables::Tables;
use super::{END, KIND, MARKERS, START, State, UNKNOWN, fast};
use crate::base::{Bytes, Container, Device, Error, Monitor, Result, Threads};
use crate::lm::backoff::Backoff;
use crate::lm::expectation::Excesses;
use crate::lm::{Info, Lookup, Model, Scorer, ScorerOptions, Vector, check_batch};
use crate::text::{Segmenter, Token, Tokenizer, Vocabulary, WordTokenizer};

const FAST_LAYOUT: &str = "fast";
const COMPACT_LAYOUT: &str = "compact";

#[derive(Serialize, Deserialize)]
struct Metadata {
    layout: String,
    /// The most bits in a value of the compact layout.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    bits: Option<u8>,
    /// The number of n-grams of each order.
    counts: Vec<u64>,
    /// Whether text is put in Unicode NFC before its words are looked up.
    nfc: bool,
    normalised: bool,
}

/// A back-off n-gram model, immutable and queried in place.
pub struct NgramModel {
    storage: Storage,
    info: Info,
    words: WordTokenizer,
    /// Stands in for `words` in a KenLM binary that lacks their strings.
    hashed: Option<Arc<HashedWords>>,
    segmenter: Option<Segmenter>,
    metadata: Metadata,
    container: Container,
    /// Made on first use, and shared by all rows of all scorers.
    unigrams: OnceLock<Arc<Vector>>,
    pub(super) excesses: Excesses<State>,
}

impl NgramModel {
    /// The model in a container of n-grams. It takes constant time.
    #[doc(hidden)]
    pub fn from_container(container: Container) -> Result<Self> {
        if container.kind() != KIND {
            return Err(Error::bad_input(format!("this is a model of kind {:?}, not an n-gram", container.kind())));
        }
        let metadata: Metadata = container.metadata()?;
        let storage = match &metadata.layout[..] {
            FAST_LAYOUT => Storage::Fast(fast::Layout::load(&container, &metadata.counts)?),
            COMPACT_LAYOUT => Storage::Compact(Box::new(Compact::load(&container, &metadata.counts)?)),
            layout => {
                let message = format!("this Lugha cannot read the n-gram layout {layout:?}; upgrade Lugha");
                return Err(Error::unsupported(message));
            }
        };
        let vocabulary = Vocabulary::load(&container)?;
        if vocabulary.len() as u64 != metadata.counts[0] || vocabulary.len() < MARKERS.len() {
            return Err(Error::bad_input("the model file is damaged: its vocabulary does not match its unigrams"));
        }
        Self::new(storage, vocabulary, metadata, container)
    }

    /// The model in a KenLM binary of any kind, queried in place. Its words are read now.
    pub fn from_kenlm(file: Bytes) -> Result<Self> {
        let kenlm = Box::new(Kenlm::open(&file)?);
        let mut sum = 0.0;
        kenlm.successors(&State::default(), |_, score| sum += f64::from(score).exp());
        let (counts, normalised) = (kenlm.counts.clone(), (sum - 1.0).abs() <= 1e-3);
        let metadata = Metadata { layout: kenlm.name.into(), bits: None, counts, nfc: true, normalised };
        let mut container = Container::new(KIND, &metadata)?;
        container.insert("kenlm", file);
        let vocabulary = kenlm.vocabulary.clone();
        Self::new(Storage::Kenlm(kenlm), vocabulary, metadata, container)
    }

    fn new(storage: Storage, vocabulary: Vocabulary, metadata: Metadata, container: Container) -> Result<Self> {
        let words = WordTokenizer::new(vocabulary.clone(), UNKNOWN, metadata.nfc);
        let hashed = if let Storage::Kenlm(kenlm) = &storage { kenlm.hashed.clone() } else { None };
        let segmenter = Segmenter::load(&container)?;
        let tokenizer: Arc<dyn Tokenizer> = match (&segmenter, &hashed) {
            (Some(segmenter), _) => segmenter.tokenizer(vocabulary, UNKNOWN),
            (None, Some(hashed)) => hashed.clone(),
            (None, None) => Arc::new(words.clone()),
        };
        let info = Info {
            tokenizer,
            end: END,
            unknown: Some(UNKNOWN),
            normalised: metadata.normalised,
            context_length: Some(metadata.counts.len() - 1),
            max_length: None,
            device: Device::Cpu,
        };
        let (unigrams, excesses) = Default::default();
        Ok(Self { storage, info, words, hashed, segmenter, metadata, container, unigrams, excesses })
    }

    pub(super) fn from_tables(tables: &Tables, layout: Layout, threads: &Threads, monitor: &Monitor) -> Result<Self> {
        layout.check()?;
        let counts = tables.orders.iter().map(|table| table.len() as u64).collect();
        let (name, bits) = match layout {
            Layout::Fast => (FAST_LAYOUT, None),
            Layout::Compact { bits } => (COMPACT_LAYOUT, Some(bits)),
        };
        let metadata =
            Metadata { layout: name.into(), bits, counts, nfc: tables.composed, normalised: tables.normalised };
        let mut container = Container::new(KIND, &metadata)?;
        tables.vocabulary.store(&mut container);
        match layout {
            Layout::Fast => fast::Layout::build(tables, threads, monitor)?.store(&mut container)?,
            Layout::Compact { bits } => Compact::build(tables, bits, &mut container, threads, monitor)?,
        }
        Self::from_container(container)
    }

    /// All the n-grams. Those of a KenLM trie have other tokens than they have here, and a probing file refuses.
    pub(super) fn tables(&self, monitor: &Monitor) -> Result<Tables> {
        self.container.verify(monitor)?;
        let orders = match &self.storage {
            Storage::Fast(fast) => fast.tables(self.counts(), monitor)?,
            Storage::Compact(compact) => compact.tables(self.counts(), monitor)?,
            Storage::Kenlm(kenlm) => return kenlm.tables(&Threads::new(1)?, monitor),
        };
        let Metadata { nfc: composed, normalised, .. } = self.metadata;
        let vocabulary = self.info.vocabulary().clone();
        let tables = Tables { vocabulary, orders, composed, normalised, scratch: Default::default() };
        tables.check().map(|()| tables)
    }

    /// The same model in `layout`, built with this many `threads`; zero means one for each core.
    /// A KenLM binary converts if it is a trie with its words' strings, and its tokens then change.
    pub fn with_layout(&self, layout: Layout, threads: usize, monitor: &Monitor) -> Result<Self> {
        layout.check()?;
        if self.layout() == Some(layout) {
            return Self::from_container(self.container.clone());
        }
        let model = Self::from_tables(&self.tables(monitor)?, layout, &Threads::new(threads)?, monitor)?;
        model.with_segmenter(self.segmenter())
    }

    /// The model with `segmenter`, if there is one, to cut raw text into the pieces that its words are.
    pub(super) fn with_segmenter(mut self, segmenter: Option<&Segmenter>) -> Result<Self> {
        let Some(segmenter) = segmenter else { return Ok(self) };
        segmenter.store(&mut self.container)?;
        Self::from_container(self.container)
    }

    /// What cuts raw text into pieces, in a model over subwords or characters.
    pub fn segmenter(&self) -> Option<&Segmenter> {
        self.segmenter.as_ref()
    }

    /// How the n-grams are stored; `None` for a KenLM binary.
    pub fn layout(&self) -> Option<Layout> {
        match self.storage {
            Storage::Fast(_) => Some(Layout::Fast),
            Storage::Compact(_) => Some(Layout::Compact { bits: self.metadata.bits.unwrap_or(Layout::DEFAULT_BITS) }),
            Storage::Kenlm(_) => None,
        }
    }

    /// "fast", "compact", or the kind of KenLM binary, such as "KenLM probing".
    pub fn layout_name(&self) -> &str {
        &self.metadata.layout
    }

    /// Whether [`Backoff::successors`] reads a list. In a KenLM binary it has to try words, which is far slower.
    pub fn lists_successors(&self) -> bool {
        self.layout().is_some()
    }

    /// Reads the model, and fails if it is damaged. A KenLM binary has no checksums, so wrong values pass there.
    pub fn verify(&self, monitor: &Monitor) -> Result<()> {
        if let Storage::Kenlm(kenlm) = &self.storage { kenlm.verify(monitor) } else { self.container.verify(monitor) }
    }

    /// The model as it is stored. That of a KenLM binary only describes it: the file is its one section.
    #[doc(hidden)]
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
        self.hashed.as_ref().map_or_else(|| self.words.token(word), |hashed| hashed.token(word))
    }

    /// [`Lookup::step`] for each pair of `from` and `tokens`, with their waits for memory overlapped.
    /// It fails only if the slices differ in length.
    pub fn step_batch(&self, from: &[State], tokens: &[Token], scores: &mut [f32], next: &mut [State]) -> Result<()> {
        check_batch(from.len(), &[tokens.len(), scores.len(), next.len()], &[], 0)?;
        self.storage.step_batch(from, tokens, scores, next);
        Ok(())
    }

    /// Whether the model is from an ARPA file without `</s>`, so that its score of zero for that is no probability.
    pub(super) fn lacks_end(&self) -> bool {
        self.counts()[0] > MARKERS.len() as u64 && self.step(&State::default(), END).0 == 0.0
    }

    pub(super) fn unigram_vector(&self) -> &Arc<Vector> {
        self.unigrams.get_or_init(|| {
            let mut scores = Vec::with_capacity(self.info.vocabulary().len());
            self.successors(&State::default(), |_, score| scores.push(score));
            Vector::dense(scores)
        })
    }
}

/// A token outside the vocabulary counts as the unknown word.
impl Lookup for NgramModel {
    type State = State;

    fn start(&self, sentence_start: bool) -> State {
        if sentence_start { self.step(&State::default(), START).1 } else { State::default() }
    }

    #[inline(always)]
    fn step(&self, from: &State, token: Token) -> (f32, State) {
        self.storage.step(from, token)
    }
}

impl Backoff for NgramModel {
    fn order(&self) -> usize {
        self.order()
    }

    fn successors(&self, context: &State, visit: impl FnMut(Token, f32)) {
        self.storage.successors(context, visit);
    }

    fn scores_after(&self, context: &State, tokens: &[Token], out: &mut [f32]) {
        const BATCH: usize = 64;
        let (from, mut next) = ([*context; BATCH], [State::default(); BATCH]);
        for (tokens, out) in tokens.chunks(BATCH).zip(out.chunks_mut(BATCH)) {
            self.storage.step_batch(&from[..out.len()], tokens, out, &mut next[..tokens.len()]);
        }
    }

    fn back_off(&self, context: &State) -> Option<(f32, State)> {
        self.storage.back_off(context)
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
