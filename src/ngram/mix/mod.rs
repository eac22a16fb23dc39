//! Static linear mixing: one back-off model that lists the n-grams of all its parts.
//!
//! A listed n-gram gets exactly the mixture's probability, and back-off weights then make each context
//! sum to one. A part gives nothing to a word that it lacks, and reads it as unknown in a context.

mod weights;

use std::ops::Range;

pub use weights::fit_mix_weights;

use super::linked::{Linked, Node, Repair};
use super::numbering::Numbering;
use super::tables::{Table, Tables};
use super::{Layout, MARKERS, NgramModel, UNKNOWN, fast};
use crate::base::{Error, Monitor, Result, Scratch, Threads};
use crate::text::{Token, Vocabulary};

/// The first words in one thread's job, and the jobs between two reports of progress.
const FIRST_WORDS: usize = 16;
const WAVE: usize = 256;

/// How to store a mixed model.
#[derive(Clone, Debug)]
pub struct MixOptions {
    /// How the model stores its n-grams.
    pub layout: Layout,
    /// Zero means one for each core. One spawns none.
    pub threads: usize,
}

impl Default for MixOptions {
    fn default() -> Self {
        Self { layout: Layout::default(), threads: 1 }
    }
}

/// Fails unless there is a weight for each of so many `models`, none negative and not all zero.
pub fn check_mix_weights(weights: &[f64], models: usize) -> Result<()> {
    if weights.len() != models {
        return Err(Error::invalid(format!("there are {} weights for {models} models", weights.len())));
    }
    if weights.iter().any(|&weight| weight < 0.0) || !weights.iter().sum::<f64>().is_normal() {
        return Err(Error::invalid("the weights must be finite, none negative and not all zero"));
    }
    Ok(())
}

fn check_units(models: &[&NgramModel]) -> Result<()> {
    let first = models.first().ok_or_else(|| Error::invalid("there are no models to mix"))?;
    if let Some(other) = models.iter().position(|model| model.segmenter() != first.segmenter()) {
        let message = format!("models 1 and {} cut text into different units, so they cannot be mixed", other + 1);
        return Err(Error::bad_input(message));
    }
    Ok(())
}

/// Mixes `models`, which may differ in their words and orders. The `weights` are scaled to sum to one,
/// and a model whose weight is zero adds nothing.
pub fn mix(models: &[&NgramModel], weights: &[f64], options: &MixOptions, monitor: &Monitor) -> Result<NgramModel> {
    check_units(models)?;
    check_mix_weights(weights, models.len())?;
    options.layout.check()?;
    let threads = Threads::new(options.threads)?;
    let tables = union(models, weights, &threads, monitor)?;
    let mut mixed = Linked::new(tables, &threads, monitor)?;
    mixed.normalise(Repair::Backoffs, &threads, monitor)?;
    let lacks_end = models.iter().zip(weights).all(|(model, &weight)| weight == 0.0 || model.lacks_end());
    let model = NgramModel::from_tables(&mixed.into_tables(lacks_end), options.layout, &threads, monitor)?;
    model.with_segmenter(models[0].segmenter())
}

/// One of the models that are mixed.
struct Part {
    linked: Linked,
    weight: f64,
    /// What the mixture calls each of its words, and what it calls each of the mixture's.
    outer: Vec<Token>,
    inner: Vec<Option<Token>>,
}

/// The words with letters that the text of `model` had, and their probabilities. A model over pieces lists unseen
/// ones too, which are as likely as its unknown word.
fn seen_words<'a>(model: &'a NgramModel, tables: &'a Tables) -> impl Iterator<Item = (usize, f32)> + 'a {
    let scores = &tables.orders[0].scores;
    let floor = model.segmenter().map_or(f32::NEG_INFINITY, |_| scores[UNKNOWN as usize]);
    (MARKERS.len()..scores.len()).filter(move |&word| scores[word] > floor).filter_map(move |word| {
        let name = String::from_utf8_lossy(tables.vocabulary.word(word as Token));
        let text = model.segmenter().and_then(|segmenter| segmenter.join([&*name]).ok());
        text.as_deref().unwrap_or(&name).contains(char::is_alphabetic).then(|| (word, scores[word].exp()))
    })
}

/// All n-grams of `models` with their mixed scores, and no back-offs yet.
fn union(models: &[&NgramModel], weights: &[f64], threads: &Threads, monitor: &Monitor) -> Result<Tables> {
    let (mut all, mut parts, total) = (Numbering::default(), Vec::new(), weights.iter().sum::<f64>());
    let mut is_seen = Vec::new();
    for ((model, weight), number) in models.iter().zip(weights).zip(1..).filter(|((_, weight), _)| **weight > 0.0) {
        let linked =
            Linked::of_model(model, threads, monitor).map_err(|error| error.at(format_args!("model {number}")))?;
        let outer: Vec<Token> = linked.tables.vocabulary.iter().map(|word| all.get_or_add(word)).collect();
        let (mut shared, mut whole) = (0.0, 0.0);
        is_seen.resize(all.words.len(), false);
        for (word, probability) in seen_words(model, &linked.tables) {
            whole += probability;
            shared += if std::mem::replace(&mut is_seen[outer[word] as usize], true) { probability } else { 0.0 };
        }
        if !parts.is_empty() && shared < 0.1 * whole {
            monitor.warn(format_args!(
                "model {number} shares few words with those before it; is its letter case the same?"
            ));
        }
        parts.push(Part { linked, weight: weight / total, outer, inner: Vec::new() });
    }
    let words = all.words.len();
    fast::Layout::check_words(words)?;
    for Part { outer, inner, .. } in &mut parts {
        inner.resize(words, None);
        outer.iter().zip(0..).for_each(|(&word, own)| inner[word as usize] = Some(own));
    }
    let order = parts.iter().map(|part| part.linked.order()).max().unwrap_or(1);
    let mut branches = Vec::new();
    for wave in (0..words).step_by(FIRST_WORDS * WAVE) {
        monitor.progress("mixing", wave as u64, Some(words as u64))?;
        let firsts = (wave..words.min(wave + FIRST_WORDS * WAVE)).step_by(FIRST_WORDS).collect();
        branches.extend(threads.map(firsts, |first| Branch::new(&parts, order, first..words.min(first + FIRST_WORDS))));
    }
    let composed = parts.into_iter().any(|part| part.linked.tables.composed);
    let orders = (0..order).map(|lower| join(&mut branches, lower, lower + 1 == order)).collect::<Result<_>>()?;
    Ok(Tables {
        vocabulary: Vocabulary::new(&all.words)?,
        orders,
        composed,
        normalised: false,
        scratch: Scratch::default(),
    })
}

/// A part's place in a history: the longest suffix that it lists, and whether that is the whole history.
type Place = (Node, bool);

/// An n-gram of the mixture.
struct Mixed {
    word: Token,
    score: f32,
    successors: u32,
}

/// For each order, the sorted n-grams that start with some range of words.
struct Branch(Vec<Vec<Mixed>>);

impl Branch {
    fn new(parts: &[Part], order: usize, first_words: Range<usize>) -> Self {
        let mut branch = Self((0..order).map(|_| Vec::new()).collect());
        let (mut places, mut pending) = (vec![(Node::ROOT, true); parts.len()], Vec::new());
        first_words.for_each(|word| branch.add(parts, word as Token, &mut places, &mut pending));
        branch
    }

    /// Adds `word` after the history whose places are the last of `places`, and then all that follows it.
    /// `places` and `pending`, which holds successors, are stacks with a stretch for each word of the history.
    fn add(&mut self, parts: &[Part], word: Token, places: &mut Vec<Place>, pending: &mut Vec<Token>) {
        let (from, first) = (places.len() - parts.len(), pending.len());
        let (order, mut probability) = (places.len() / parts.len(), 0.0);
        for (index, Part { linked, weight, outer, inner }) in parts.iter().enumerate() {
            let ((context, was_whole), own) = (places[from + index], inner[word as usize]);
            let (score, next) = linked.step(context, own.unwrap_or(UNKNOWN));
            let is_whole = was_whole && own.is_some() && next.order as usize == order;
            probability += own.map_or(0.0, |_| weight * score.exp());
            places.push((next, is_whole));
            if is_whole && order < linked.order() {
                let successors = &linked.tables.orders[order].words[linked.successors(next)];
                pending.extend(successors.iter().map(|&own| outer[own as usize]));
            }
        }
        pending[first..].sort_unstable();
        let (end, index) = (pending.len(), self.0[order - 1].len());
        self.0[order - 1].push(Mixed { word, score: probability.ln().min(0.0) as f32, successors: 0 });
        for next in first..end {
            if next == first || pending[next] != pending[next - 1] {
                self.0[order - 1][index].successors += 1;
                self.add(parts, pending[next], places, pending);
            }
        }
        pending.truncate(first);
        places.truncate(from + parts.len());
    }
}

/// Takes the n-grams of order `lower + 1` out of `branches`.
fn join(branches: &mut [Branch], lower: usize, is_top: bool) -> Result<Table> {
    let len = |lower: usize| branches.iter().map(|branch| branch.0.get(lower).map_or(0, Vec::len)).sum::<usize>();
    if u32::try_from(len(lower + 1)).is_err() {
        return Err(Error::unsupported("the mixture has 2^32 n-grams of one order or more; prune the models first"));
    }
    let mut table = Table::zeroed(len(lower), is_top)?;
    let (words, scores, starts) = (&mut table.words[..], &mut table.scores[..], &mut table.starts[..]);
    for (index, ngram) in branches.iter_mut().flat_map(|branch| std::mem::take(&mut branch.0[lower])).enumerate() {
        (words[index], scores[index]) = (ngram.word, ngram.score);
        if !is_top {
            starts[index + 1] = starts[index] + ngram.successors;
        }
    }
    Ok(table)
}
