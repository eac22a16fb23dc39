//! Networks that link each word to those most like it, after De Pauw, Wagacha and Abade.

mod cluster;
mod features;
mod graph;
mod layout;
mod maxent;

use std::path::Path;

use foldhash::HashMap;

pub use graph::Graph;

use super::lists::Lists;
use super::{Classes, InduceOptions, Method, Text};
use crate::base::{Error, Monitor, Prepared, Result, Threads};
use crate::text::near::NearWords;
use crate::text::{Lines, fields, is_blank, nfc};

/// By edit distance, a word is linked to none that is further off than this. Such a search meets much of a
/// lexicon, so in a `LARGE` one it allows an edit less.
const MOST_EDITS: usize = 3;
const LARGE: usize = 30_000;
/// The words that threads take at a time.
const JOB: usize = 256;

/// A link from one word to another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    /// The other word's position in [`Network::words`].
    pub to: u32,
    /// Above 0, and at most 1: the model's probability of the other word, or the similarity of their spellings.
    pub strength: f32,
}

/// The `count` strongest of `links`, in order.
fn strongest(mut links: Vec<Link>, count: usize) -> Vec<Link> {
    let order = |a: &Link, b: &Link| b.strength.total_cmp(&a.strength).then(a.to.cmp(&b.to));
    if links.len() > count {
        links.select_nth_unstable_by(count, order);
    }
    let mut kept = links[..count.min(links.len())].to_vec();
    kept.sort_unstable_by(order);
    kept
}

/// Words, and the links from each.
#[derive(Clone, Debug)]
pub struct Network {
    words: Vec<String>,
    links: Lists<Link>,
}

impl Network {
    /// Links each word of `text` to its likeliest others, by one of the methods that do so.
    pub fn of(text: &Text, options: &InduceOptions, monitor: &Monitor) -> Result<Self> {
        options.check()?;
        let threads = &Threads::new(options.threads)?;
        let model = |instances| maxent::Model::train(instances, options.iterations, threads, monitor);
        let links = match options.method {
            Method::Morphological => model(features::substrings(text))?.links(options.neighbours, threads, monitor),
            Method::Contextual => model(features::contexts(text))?.links(options.neighbours, threads, monitor),
            Method::EditDistance => by_edits(text, options.neighbours, threads, monitor),
            Method::Exchange | Method::Random => {
                Err(Error::invalid("only the morphological, contextual and edit-distance methods link words"))
            }
        };
        Ok(Self { words: text.words.clone(), links: links? })
    }

    /// The words.
    pub fn words(&self) -> &[String] {
        &self.words
    }

    /// The links from the word at this position, strongest first.
    pub fn links(&self, word: usize) -> &[Link] {
        &self.links[word]
    }

    /// Classes of the `text` that the network was made from.
    pub fn cluster(&self, text: &Text, options: &InduceOptions, monitor: &Monitor) -> Result<Classes> {
        options.check()?;
        if self.words != text.words {
            return Err(Error::invalid("the network was made from another text"));
        }
        let numbers = cluster::cluster(&self.links, &text.counts, options.class_count(text, monitor), options.depth);
        Ok(Classes::numbered(&self.words, &numbers))
    }

    /// Writes lines of `WORD<TAB>OTHER<TAB>STRENGTH`.
    pub fn save(&self, path: &Path) -> Result<()> {
        Prepared::commit([self.prepare(path)?])
    }

    /// The file of [`Self::save`], to be named when others are complete too.
    #[doc(hidden)]
    pub fn prepare(&self, path: &Path) -> Result<Prepared> {
        Prepared::text(path, |out| {
            let mut all = (0..self.words.len()).flat_map(|word| self.links[word].iter().map(move |link| (word, link)));
            let written = all.try_for_each(|(word, link)| {
                writeln!(out, "{}\t{}\t{:e}", self.words[word], self.words[link.to as usize], link.strength)
            });
            written.map_err(|cause| Error::io(path.display(), &cause))
        })
    }

    /// Reads what [`Self::save`] wrote.
    pub fn read(mut lines: Lines) -> Result<Self> {
        let (mut words, mut numbers, mut links) = (Vec::new(), HashMap::<String, u32>::default(), Vec::new());
        let mut number = |word: &str| {
            *numbers.entry(nfc(word).into_owned()).or_insert_with_key(|word| {
                words.push(word.clone());
                words.len() as u32 - 1
            })
        };
        while let Some(line) = lines.next_text()? {
            let fields: Vec<&str> = fields(line).collect();
            match (&fields[..], fields.last().and_then(|field| field.parse::<f32>().ok())) {
                ([word, other, _], Some(strength)) if strength > 0.0 && strength <= 1.0 => {
                    links.push((number(word), Link { to: number(other), strength }));
                }
                _ if is_blank(line.as_bytes()) => {}
                _ => {
                    let message = "expected two words and a strength up to 1, as `classes induce --links` writes";
                    return Err(Error::bad_input(message).at(lines.place()));
                }
            }
        }
        links.sort_by(|a, b| b.1.strength.total_cmp(&a.1.strength));
        Ok(Self { links: Lists::of(words.len(), links), words })
    }
}

/// The links of each of so many `words`, as the function that `linker` makes for each job gives them.
fn link_all<F: FnMut(usize) -> Vec<Link>>(
    words: usize,
    threads: &Threads,
    monitor: &Monitor,
    linker: impl Fn() -> F + Sync,
) -> Result<Lists<Link>> {
    let (mut links, wave) = (Lists::default(), 8 * JOB * threads.count());
    for first in (0..words).step_by(wave) {
        monitor.progress("linking words", first as u64, Some(words as u64))?;
        let starts = (first..words.min(first + wave)).step_by(JOB).collect();
        let found = threads.map(starts, |start| (start..words.min(start + JOB)).map(linker()).collect::<Vec<_>>());
        found.into_iter().flatten().for_each(|list| links.push(list));
    }
    Ok(links)
}

fn by_edits(text: &Text, count: usize, threads: &Threads, monitor: &Monitor) -> Result<Lists<Link>> {
    let index = &NearWords::new(text.words.iter().map(String::as_str));
    link_all(text.words.len(), threads, monitor, || {
        move |word| {
            let (letters, mut links): (Vec<char>, _) = (text.words[word].chars().collect(), Vec::new());
            for most in 1..=MOST_EDITS - usize::from(text.words.len() > LARGE) {
                let others = index.within(&letters, most).filter(|other| other.edits == most).map(|other| Link {
                    to: other.word,
                    strength: 1.0 - other.edits as f32 / other.length.max(letters.len()) as f32,
                });
                links.extend(others.filter(|link| link.strength > 0.0));
                if links.len() >= count {
                    break;
                }
            }
            strongest(links, count)
        }
    })
}
