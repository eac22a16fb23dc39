//! Class language models: P(class | earlier classes) times P(member | class), as a model over words.
//!
//! A word may be in several classes, and a member may be a phrase, so a history has several readings. A state holds
//! the likeliest few with their weights, and a word's probability is its weighted mean under them: the forward
//! algorithm, pruned. Each reading's probabilities sum to one, so the mean's do, whatever was pruned.

mod members;
mod scorer;
mod state;
mod tagged;
mod unseen;

use std::sync::Arc;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

pub use tagged::Tagged;

use super::file::Member;
use super::{KIND, Members};
use crate::base::{Container, Error, Result};
use crate::lm::backoff::Backoff;
use crate::lm::expectation::Excesses;
use crate::lm::{Info, Model, Scorer, ScorerOptions};
use crate::text::{Case, Shapes, Token, Units, WordTokenizer, is_marker};
use members::{Entry, Tables};

const UNKNOWN: Token = 0;
const END: Token = 2;
/// The first words of every model.
const MARKERS: [&str; 3] = ["<unk>", "<s>", "</s>"];
/// Opens the names of the sections of the model of histories.
const NESTED: &str = "history.";

/// What the model of histories calls the class with this `name`. Its words cannot hold spaces.
fn class_token(name: &str) -> String {
    format!("class:{}", name.replace(' ', "\u{a0}"))
}

#[derive(Serialize, Deserialize)]
struct Metadata {
    words: usize,
    /// The tokens for shapes of unknown words, which follow the markers.
    shapes: usize,
    members: usize,
    history: serde_json::Value,
}

/// A model over words, whose histories are sequences of classes under the back-off model `L`.
pub struct ClassModel<L: Backoff> {
    history: Arc<L>,
    /// As it was estimated.
    original: Tables,
    /// The classes and words whose members were replaced since.
    replaced: Vec<(String, Members)>,
    tables: Tables,
    info: Info,
    excesses: Excesses<L::State>,
}

impl<L: Backoff + Model> ClassModel<L> {
    fn new(history: Arc<L>, original: Tables, replaced: Vec<(String, Members)>, tables: Tables) -> Self {
        let shapes = Shapes::among(tables.words.iter().take(MARKERS.len().saturating_add(tables.shapes)));
        let tokenizer = Arc::new(WordTokenizer::new(tables.words.clone(), UNKNOWN, true).with_shapes(shapes));
        let info = Info { tokenizer, end: END, unknown: Some(UNKNOWN), context_length: None, ..history.info().clone() };
        Self { history, original, replaced, tables, info, excesses: Excesses::default() }
    }

    fn of_entries(history: Arc<L>, entries: Vec<Entry<'_>>) -> Result<Self> {
        let tables = Tables::new(entries, history.info())?;
        Ok(Self::new(history, tables.clone(), Vec::new(), tables))
    }

    /// A model over `words` as one whose every word is a class, so that members can take a word's place.
    pub fn of_words(words: Arc<L>) -> Result<Self> {
        let info = words.info().clone();
        info.tokenizer.check_spellings()?;
        if info.tokenizer.units() != Units::Words {
            return Err(Error::invalid("only a model over words can have classes"));
        }
        let entry = |(word, class)| Entry { words: vec![word], class, weight: 1.0 };
        Self::of_entries(words, info.vocabulary().iter().zip(0..).map(entry).collect())
    }

    /// Reads in place what [`Self::container`] made. `open` is given the model of histories, as a container of `kind`.
    pub(crate) fn load(container: &Container, kind: &str, open: impl FnOnce(Container) -> Result<L>) -> Result<Self> {
        let metadata: Metadata = container.metadata()?;
        let history = Arc::new(open(container.nested(NESTED, kind, &metadata.history)?)?);
        let tables = Tables::load(container, metadata.shapes)?;
        Ok(Self::new(history, tables.clone(), Vec::new(), tables))
    }

    /// The model as it is stored, with its present members, given that of its `history`.
    #[doc(hidden)]
    pub fn container(&self, history: &Container) -> Result<Container> {
        let (words, shapes, members) = (self.tables.words.len(), self.tables.shapes, self.tables.members());
        let mut container = Container::new(KIND, &Metadata { words, shapes, members, history: history.metadata()? })?;
        self.tables.store(&mut container);
        container.nest(NESTED, history);
        Ok(container)
    }

    /// The model of sequences of classes.
    pub(crate) fn history(&self) -> &Arc<L> {
        &self.history
    }

    /// The model with other `members` in the class called `name`, or else in the place of the word `name`.
    /// `None` if it has neither. Members take the model's letter case, and their new words join its vocabulary.
    pub fn with_members(&self, name: &str, members: &Members) -> Result<Option<Self>> {
        let class_of = |name: &str| self.history.info().vocabulary().token(class_token(name).as_bytes());
        let is_word = |name: &str| !MARKERS.contains(&name) && self.original.words.token(name.as_bytes()).is_some();
        if class_of(name).is_none() && !is_word(name) {
            return Ok(None);
        }
        let mut replaced = self.replaced.clone();
        replaced.retain(|(old, _)| old != name);
        // With no members, the slot is for unknown words of every shape.
        let unknown = self.original.words.iter().take(MARKERS.len().saturating_add(self.original.shapes));
        let unknown = unknown
            .filter(|word| word.starts_with(b"<unk"))
            .map(|word| Member { phrase: String::from_utf8_lossy(word).into(), weight: None });
        let is_empty = members.0.iter().all(|member| member.weight == Some(0.0));
        replaced.push((name.into(), if is_empty { Members(unknown.collect()) } else { members.clone() }));

        let case = case_beside(self.original.words.iter(), replaced.iter().map(|(name, _)| name));
        let spelt = |member: &Member| in_case(&member.phrase, case, is_word);
        let phrases: Vec<Vec<String>> = replaced.iter().map(|(_, list)| list.0.iter().map(spelt).collect()).collect();
        let mut entries = self.original.entries();
        for ((name, Members(members)), phrases) in replaced.iter().zip(&phrases) {
            // Each class that the members go into, and their share of it.
            let places: Vec<(Token, f64)> = match class_of(name) {
                Some(class) => {
                    entries.retain(|entry| entry.class != class);
                    vec![(class, 1.0)]
                }
                None => {
                    let old = entries.extract_if(.., |entry| entry.words == [name.as_bytes()]);
                    old.map(|entry| (entry.class, entry.weight)).collect()
                }
            };
            let weights = || members.iter().map(|member| member.weight.unwrap_or(1.0));
            let total: f64 = weights().sum();
            for (class, share) in places {
                entries.extend(phrases.iter().zip(weights()).map(|(phrase, weight)| {
                    Entry::of_phrase(phrase, class, share * weight / total.max(f64::MIN_POSITIVE))
                }));
            }
        }
        let tables = Tables::new(entries, self.history.info())?;
        Ok(Some(Self::new(Arc::clone(&self.history), self.original.clone(), replaced, tables)))
    }
}

/// The letter case of `words`, less the `names` of classes, which may be in capitals to stand out.
fn case_beside<'a>(words: impl Iterator<Item = &'a [u8]>, names: impl IntoIterator<Item = &'a String>) -> Case {
    let names: HashSet<&[u8]> = names.into_iter().map(String::as_bytes).collect();
    Case::of(words.filter(|word| !names.contains(word))).unwrap_or(Case::Kept)
}

/// `phrase`, with the words that are not known as they stand put in `case`.
fn in_case(phrase: &str, case: Case, is_known: impl Fn(&str) -> bool) -> String {
    let is_kept = |word: &str| is_known(word) || is_marker(word.as_bytes());
    let words = phrase.split(' ').map(|word| if is_kept(word) { word.into() } else { case.apply(word) });
    words.collect::<Vec<_>>().join(" ")
}

impl<L: Backoff + Model> Model for ClassModel<L> {
    fn info(&self) -> &Info {
        &self.info
    }

    fn scorer(self: Arc<Self>, _options: &ScorerOptions) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(scorer::ClassScorer::new(self)))
    }

    /// A word inside a phrase counts as often as the phrase does, so that a bridge looks ahead to it.
    fn unigrams(&self) -> Option<Vec<f32>> {
        let classes = self.history.unigrams()?;
        let mut sums = vec![0.0; self.tables.words.len()];
        self.tables.each_word(|word, class, probability| {
            sums[word as usize] +=
                probability * classes.get(class as usize).map_or(0.0, |&score| f64::from(score).exp());
        });
        Some(sums.into_iter().map(|sum| sum.ln() as f32).collect())
    }
}
