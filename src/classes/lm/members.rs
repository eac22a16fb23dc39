//! The members of all classes, as a forest of tries in arrays that a model file holds as they are.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::{END, MARKERS, UNKNOWN};
use crate::base::{Array, Container, Error, Result};
use crate::classes::MAX_PHRASE;
use crate::classes::lists::Lists;
use crate::lm::Info;
use crate::text::{Edges, Token, Vocabulary};

/// The node between members.
pub const BETWEEN: u32 = 0;

/// One member of one class. Only its weight against the class's others matters.
#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub words: Vec<&'a [u8]>,
    /// A token of the model of histories.
    pub class: Token,
    pub weight: f64,
}

impl<'a> Entry<'a> {
    pub fn of_phrase(phrase: &'a str, class: Token, weight: f64) -> Self {
        Self { words: phrase.split(' ').map(str::as_bytes).collect(), class, weight }
    }
}

/// A way to go on by one word.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Branch {
    /// For a member's first word, its class. Otherwise the word.
    pub label: Token,
    /// Where it leads: [`BETWEEN`], or on into a phrase.
    pub node: u32,
    /// Given the class, or the node that it leaves.
    pub score: f32,
}

/// A member as it is listed: its words are the next `length` of those of all members.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Listed {
    class: Token,
    length: u32,
    probability: f32,
}

#[derive(Clone)]
struct Branches {
    firsts: Array<u32>,
    items: Array<Branch>,
}

impl Branches {
    fn new(lists: &Lists<Branch>) -> Result<Self> {
        Ok(Self { firsts: Array::copy_of(&lists.firsts)?, items: Array::copy_of(&lists.items)? })
    }

    #[inline]
    fn get(&self, index: u32) -> &[Branch] {
        match self.firsts.get(index as usize..) {
            Some(&[first, end, ..]) => self.items.get(first as usize..end as usize).unwrap_or_default(),
            _ => &[],
        }
    }
}

#[derive(Clone)]
pub struct Tables {
    /// The markers, then so many `shapes`, then the words of the members.
    pub words: Vocabulary,
    pub shapes: usize,
    /// By word.
    openings: Branches,
    /// By node, and then in the order of their words.
    continuations: Branches,
    listed: Array<Listed>,
    listed_words: Array<Token>,
}

/// An entry with its words numbered.
struct Path {
    class: Token,
    words: Vec<Token>,
    weight: f64,
}

fn total(paths: &[Path]) -> f64 {
    paths.iter().map(|path| path.weight).sum()
}

fn sort(paths: &mut [Path]) {
    paths.sort_by(|a, b| (a.class, &a.words).cmp(&(b.class, &b.words)));
}

/// Numbers the words of `entries`, and gives them with the number of shapes.
fn number<'a>(entries: Vec<Entry<'a>>) -> (Vec<&'a [u8]>, usize, Vec<Path>) {
    let (mut names, mut tokens) = (Vec::new(), HashMap::default());
    let mut token = |word: &'a [u8]| {
        *tokens.entry(word).or_insert_with(|| {
            names.push(word);
            names.len() as Token - 1
        })
    };
    let shapes = entries.iter().flat_map(|entry| &entry.words).filter(|word| Edges::named(word).is_some());
    let first_word = MARKERS.map(str::as_bytes).iter().chain(shapes).map(|word| token(word) + 1).max().unwrap_or(0);
    let mut path =
        |Entry { words, class, weight }| Path { class, words: words.into_iter().map(&mut token).collect(), weight };
    let paths = entries.into_iter().map(&mut path).collect();
    (names, first_word as usize - MARKERS.len(), paths)
}

/// Adds what keeps every row whole and every word possible, whatever the members are.
fn complete(paths: &mut Vec<Path>, words: usize, history: &Info) {
    let single = |class, word, weight| Path { class, words: vec![word], weight };
    // A class with no members stands for unknown words.
    let mut is_filled = vec![false; history.vocabulary().len()];
    paths.iter().for_each(|path| is_filled[path.class as usize] = true);
    let empty = (0..).zip(is_filled).filter(|&(_, is_filled)| !is_filled);
    paths.extend(empty.map(|(class, _)| single(class, if class == history.end { END } else { UNKNOWN }, 1.0)));
    // A word that only phrases hold may also stand alone, as the unknown words do.
    let mut stands_alone = vec![false; words];
    paths.iter().filter(|path| path.words.len() == 1).for_each(|path| stands_alone[path.words[0] as usize] = true);
    let strays: Vec<Token> =
        (MARKERS.len()..words).filter(|&word| !stands_alone[word]).map(|word| word as Token).collect();
    if let Some(unknown) = history.unknown {
        let share: f64 = paths.iter().filter(|path| path.class == unknown).map(|path| path.weight).sum();
        paths.extend(strays.iter().map(|&word| single(unknown, word, share / strays.len() as f64)));
    }
}

/// The branches by first word and by node, of `paths` in order.
fn grow(paths: &[Path], words: usize) -> (Lists<Branch>, Lists<Branch>) {
    let (mut openings, mut continuations) = (Vec::new(), Lists::default());
    continuations.push([]);
    // Paths that share their class and so many words, and have more.
    let mut unbuilt: VecDeque<_> = paths.chunk_by(|a, b| a.class == b.class).map(|paths| (paths, 0)).collect();
    let mut nodes = BETWEEN;
    while let Some((paths, depth)) = unbuilt.pop_front() {
        let (whole, mut branches) = (total(paths), Vec::new());
        for run in paths.chunk_by(|a, b| a.words[depth] == b.words[depth]) {
            let (ending, going_on) = run.split_at(run.partition_point(|path| path.words.len() == depth + 1));
            let branch =
                |node, paths| Branch { label: run[0].words[depth], node, score: (total(paths) / whole).ln() as f32 };
            branches.extend((!ending.is_empty()).then(|| branch(BETWEEN, ending)));
            if !going_on.is_empty() {
                nodes += 1;
                unbuilt.push_back((going_on, depth + 1));
                branches.push(branch(nodes, going_on));
            }
        }
        match depth {
            0 => openings.extend(branches.into_iter().map(|by| (by.label, Branch { label: paths[0].class, ..by }))),
            _ => continuations.push(branches),
        }
    }
    (Lists::of(words, openings), continuations)
}

impl Tables {
    /// The tables of `entries`, whose classes are tokens of `history`.
    pub fn new(mut entries: Vec<Entry<'_>>, history: &Info) -> Result<Self> {
        entries.retain(|entry| entry.weight >= 1e-30 && (entry.class as usize) < history.vocabulary().len());
        let (names, shapes, mut paths) = number(entries);
        sort(&mut paths);
        let (mut listed, mut listed_words) = (Vec::new(), Vec::new());
        for class in paths.chunk_by(|a, b| a.class == b.class) {
            let whole = total(class);
            for Path { class, words, weight } in class {
                listed.push(Listed { class: *class, length: words.len() as u32, probability: (weight / whole) as f32 });
                listed_words.extend(words);
            }
        }
        complete(&mut paths, names.len(), history);
        sort(&mut paths);
        let (openings, continuations) = grow(&paths, names.len());
        Ok(Self {
            words: Vocabulary::new(&names)?,
            shapes,
            openings: Branches::new(&openings)?,
            continuations: Branches::new(&continuations)?,
            listed: Array::copy_of(&listed)?,
            listed_words: Array::copy_of(&listed_words)?,
        })
    }

    pub fn load(container: &Container, shapes: usize) -> Result<Self> {
        let branches = |name: &str| -> Result<_> {
            let (firsts, items) = (format!("{name}.firsts"), format!("{name}.branches"));
            Ok(Branches { firsts: container.array(&firsts)?, items: container.array(&items)? })
        };
        let words = Vocabulary::load(container)?;
        if words.len() < MARKERS.len() {
            return Err(Error::bad_input("the model file is damaged: its vocabulary lacks the markers"));
        }
        let (openings, continuations) = (branches("openings")?, branches("continuations")?);
        let (listed, listed_words) = (container.array("members.list")?, container.array("members.words")?);
        Ok(Self { words, shapes, openings, continuations, listed, listed_words })
    }

    pub fn store(&self, container: &mut Container) {
        self.words.store(container);
        for (name, branches) in [("openings", &self.openings), ("continuations", &self.continuations)] {
            container.insert(&format!("{name}.firsts"), branches.firsts.bytes().clone());
            container.insert(&format!("{name}.branches"), branches.items.bytes().clone());
        }
        container.insert("members.list", self.listed.bytes().clone());
        container.insert("members.words", self.listed_words.bytes().clone());
    }

    pub fn members(&self) -> usize {
        self.listed.len()
    }

    /// The ways in which `word` opens a member.
    #[inline]
    pub fn openings(&self, word: Token) -> &[Branch] {
        self.openings.get(word)
    }

    /// The ways on from `node`, in the order of their words.
    #[inline]
    pub fn continuations(&self, node: u32) -> &[Branch] {
        self.continuations.get(node)
    }

    fn each_member(&self) -> impl Iterator<Item = (&Listed, &[Token])> {
        let mut rest = &self.listed_words[..];
        let members =
            self.listed.iter().map_while(move |member| Some((member, rest.split_off(..member.length as usize)?)));
        members.filter(|(_, words)| (1..=MAX_PHRASE).contains(&words.len()))
    }

    /// The entries that give these tables. The weights of a class sum to one.
    pub fn entries(&self) -> Vec<Entry<'_>> {
        let names = |words: &[Token]| words.iter().map(|&word| self.words.word(word)).collect();
        let members = self.each_member();
        members
            .map(|(at, words)| Entry { words: names(words), class: at.class, weight: at.probability.into() })
            .collect()
    }

    /// Shows `visit` each word of each member, with its class and how often a member of that has it there.
    pub fn each_word(&self, mut visit: impl FnMut(Token, Token, f64)) {
        for word in 0..self.words.len() as Token {
            self.openings(word).iter().for_each(|branch| visit(word, branch.label, f64::from(branch.score).exp()));
        }
        for (member, words) in self.each_member() {
            let later = words[1..].iter().filter(|&&word| (word as usize) < self.words.len());
            later.for_each(|&word| visit(word, member.class, member.probability.into()));
        }
    }
}
