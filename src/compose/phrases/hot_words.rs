//! Hot words: the user's own words and phrases, which a search is to favour.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Credit, GAP, PhraseModel, Phrases, Pieces, key};
use crate::base::{Error, Result, check_range};
use crate::text::{Lines, nfc};

/// What a phrase of weight one earns for each letter, in natural logarithms. A longer one has more ways to
/// be misheard, and fewer to be heard by mistake.
const LETTER_BONUS: f32 = 0.6;
/// Letters past this many earn no more, or a decoder would write a long phrase for its bonus alone.
const LETTERS_PAID: usize = 10;
/// The longest phrase and the longest list in bytes, and the largest weight either way.
const LENGTH_LIMIT: usize = 1000;
const SIZE_LIMIT: usize = 16 << 20;
const WEIGHT_LIMIT: f32 = 100.0;

/// A phrase of the list, or a word of one.
struct Item {
    key: Vec<u8>,
    /// As the user wrote it; `None` for a word that is listed only within phrases.
    text: Option<String>,
    weight: f32,
    /// For a word, the phrases that have it, itself included.
    within: Vec<usize>,
}

/// A list of weighted words and phrases. Clones share it.
#[derive(Clone)]
pub struct HotWords {
    items: Arc<[Item]>,
    phrases: Arc<Phrases>,
    scale: f32,
}

fn check_weight(weight: f32) -> Result<f32> {
    if weight.abs() <= WEIGHT_LIMIT {
        return Ok(weight);
    }
    Err(Error::bad_input(format!("a hot word's weight is {weight}; use -{WEIGHT_LIMIT} to {WEIGHT_LIMIT}")))
}

/// A line's phrase and its weight, which follows a tab or " :", or is joined on as in "ferry:2" and "ferry,2".
fn split_weight(line: &str) -> Result<(&str, f32)> {
    if let Some((phrase, weight)) = line.split_once('\t').or_else(|| line.rsplit_once(" :")) {
        let refusal =
            |_| Error::bad_input(format!("{weight:?} is not a weight; write a phrase, a tab and a number such as 1.5"));
        return Ok((phrase, weight.trim().trim_start_matches(':').parse().map_err(refusal)?));
    }
    if line.split([',', ';']).filter(|part| part.contains(char::is_alphabetic)).count() > 2 {
        return Err(Error::bad_input("this looks like a list; put each phrase on its own line, without its commas"));
    }
    // After a digit, the mark is part of a time or a number.
    let joined = line.rsplit_once([':', ',', ';']).filter(|(phrase, _)| !phrase.ends_with(char::is_numeric));
    let Some((phrase, rest)) = joined else { return Ok((line, 1.0)) };
    match rest.trim_start().parse::<f32>().ok().filter(|weight| weight.is_finite()) {
        Some(weight) if !rest.starts_with(char::is_whitespace) => Ok((phrase, weight)),
        Some(_) if line[phrase.len()..].starts_with(':') => Err(Error::bad_input(format!(
            "{line:?} may end in a weight; if so, put a tab before that, and if not, leave out the colon"
        ))),
        _ => Ok((line, 1.0)),
    }
}

#[derive(Default)]
struct Builder {
    items: Vec<Item>,
    places: HashMap<Vec<u8>, usize>,
    size: usize,
}

impl Builder {
    fn place(&mut self, key: &[u8]) -> usize {
        *self.places.entry(key.to_vec()).or_insert_with(|| {
            self.items.push(Item { key: key.to_vec(), text: None, weight: 0.0, within: Vec::new() });
            self.items.len() - 1
        })
    }

    fn add(&mut self, text: &str, weight: f32) -> Result<()> {
        self.size += text.len() + 1;
        if text.len() > LENGTH_LIMIT || self.size > SIZE_LIMIT {
            return Err(Error::bad_input(format!(
                "hot words are limited to {LENGTH_LIMIT} bytes a phrase, and 16 MiB in all"
            )));
        }
        let key = key(text);
        let place = self.place(&key);
        (self.items[place].text, self.items[place].weight) = (Some(text.trim().to_owned()), check_weight(weight)?);
        for word in key.split(|&symbol| symbol == GAP) {
            let word = self.place(word);
            self.items[word].within.push(place);
        }
        Ok(())
    }

    fn finish(self) -> HotWords {
        let phrases = Arc::new(Phrases::new(self.items.iter().map(|item| &item.key)));
        HotWords { items: self.items.into(), phrases, scale: 1.0 }
    }
}

impl HotWords {
    /// The list of `phrases`, each with its weight: one is usual, and a negative one holds a phrase back.
    /// Where a phrase repeats, the last weight counts.
    pub fn new<'a>(phrases: impl IntoIterator<Item = (&'a str, f32)>) -> Result<Self> {
        let mut builder = Builder::default();
        phrases.into_iter().try_for_each(|(text, weight)| builder.add(text, weight))?;
        Ok(builder.finish())
    }

    /// Reads a phrase a line, with its weight after a tab, a colon or a comma unless that is one. Blank lines,
    /// and those that open with "# ", are passed over.
    pub fn read(mut lines: Lines) -> Result<Self> {
        let mut builder = Builder::default();
        while let Some(line) = lines.next_text()?.map(str::trim) {
            if !(line.is_empty() || line == "#" || line.starts_with("# ")) {
                let added = split_weight(line).and_then(|(text, weight)| builder.add(text, weight));
                added.map_err(|error| error.at(lines.place()))?;
            }
        }
        Ok(builder.finish())
    }

    /// The same list, with every weight multiplied by `scale`.
    pub fn scaled(self, scale: f32) -> Result<Self> {
        check_range("the hot words' weight", scale, 0.0..=WEIGHT_LIMIT)?;
        Ok(Self { scale, ..self })
    }

    /// Whether the list can change no score.
    pub fn is_empty(&self) -> bool {
        self.items.is_empty() || self.scale == 0.0
    }

    /// Whether the two are clones of one list.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.items, &other.items) && self.scale == other.scale
    }

    /// The phrases that `pieces` cannot spell, as the user wrote them.
    pub(crate) fn unspellable(&self, pieces: &Pieces) -> Vec<&str> {
        self.items.iter().filter(|item| !item.is_spelt_by(pieces)).filter_map(|item| item.text.as_deref()).collect()
    }

    /// The list as a model over `pieces`. Beside the phrases' bonuses, each word of a favoured phrase earns
    /// its `handicap`: what the search's language model charges for it beyond the price of a rare word.
    pub fn model(&self, pieces: Arc<Pieces>, credit: Credit, handicap: impl Fn(&str) -> f32) -> Result<PhraseModel> {
        let weight =
            |item: &Item| if item.weight != 0.0 && item.is_spelt_by(&pieces) { self.scale * item.weight } else { 0.0 };
        let weights: Vec<f32> = self.items.iter().map(weight).collect();
        let value = |(item, weight): (&Item, &f32)| {
            let text = String::from_utf8_lossy(&item.key);
            let text = nfc(&text);
            let is_favoured = item.within.iter().any(|&phrase| weights[phrase] > 0.0) && *weight >= 0.0;
            let letters = text.chars().count().min(LETTERS_PAID) as f32;
            weight * LETTER_BONUS * letters + if is_favoured { handicap(&text) } else { 0.0 }
        };
        let values: Vec<f32> = self.items.iter().zip(&weights).map(value).collect();
        PhraseModel::new(Arc::clone(&self.phrases), &values, credit, pieces)
    }
}

impl Item {
    fn is_spelt_by(&self, pieces: &Pieces) -> bool {
        !self.key.is_empty() && pieces.can_spell(&self.key)
    }
}

impl std::fmt::Debug for HotWords {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_list().entries(self.items.iter().filter_map(|item| item.text.as_ref())).finish()
    }
}
