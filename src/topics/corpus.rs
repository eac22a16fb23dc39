//! Training text as numbered words, and the choice of the words that a model keeps.

use std::cmp::Reverse;
use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::TrainOptions;
use super::documents::{Split, files_in, read_documents};
use super::language::{COMMONEST, Commonest};
use crate::base::{Error, Monitor, Result, try_reserve};
use crate::text::{Lines, Token, Vocabulary, terms};

/// Lists of words, end to end. None is empty.
#[derive(Clone, Debug, Default)]
pub(super) struct Documents {
    pub tokens: Vec<Token>,
    ends: Vec<usize>,
}

impl Documents {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, index: usize) -> &[Token] {
        &self.tokens[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[Token]> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Ends the document that the last tokens belong to.
    fn close(&mut self) {
        if self.tokens.len() > self.ends.last().copied().unwrap_or(0) {
            self.ends.push(self.tokens.len());
        }
    }
}

/// Documents to train on, or to measure a model with.
#[derive(Clone, Debug, Default)]
pub struct Corpus {
    numbers: HashMap<Box<[u8]>, Token>,
    documents: Documents,
}

impl Corpus {
    /// Adds one document. One with no words counts for nothing.
    pub fn add(&mut self, text: &str) -> Result<()> {
        let tokens = &mut self.documents.tokens;
        try_reserve(tokens, text.len() / 2 + 1)?;
        terms(text, |term| {
            let next = self.numbers.len() as Token;
            let known = self.numbers.get(term).copied();
            tokens.push(known.unwrap_or_else(|| *self.numbers.entry(term.into()).or_insert(next)));
        });
        if tokens.len() > 1 << 30 {
            return Err(Error::unsupported("the text of a topic model is limited to 2^30 words"));
        }
        self.documents.close();
        Ok(())
    }

    /// Adds the documents in `lines`.
    pub fn read(&mut self, lines: Lines, split: &Split, monitor: &Monitor) -> Result<()> {
        read_documents(lines, split, |text| {
            self.add(text)?;
            monitor.progress("reading documents", self.documents.len() as u64, None)
        })
    }

    /// Adds the documents in a file, or in the files of a folder. With no `split`, a file is read as blocks, and
    /// each file of a folder is one document.
    pub fn read_path(&mut self, path: &Path, split: Option<&Split>, monitor: &Monitor) -> Result<()> {
        let (files, usual) =
            if path.is_dir() { (files_in(path)?, Split::Files) } else { (vec![path.into()], Split::Blocks) };
        files.iter().try_for_each(|file| self.read(Lines::open(file)?, split.unwrap_or(&usual), monitor))
    }

    /// The number of documents.
    pub(super) fn len(&self) -> usize {
        self.documents.len()
    }

    /// The words of the `chosen` documents that `options` let a model keep, the commonest first.
    pub(super) fn vocabulary(&self, chosen: impl Fn(usize) -> bool, options: &TrainOptions) -> Result<Vocabulary> {
        #[derive(Clone, Default)]
        struct Tally {
            count: u64,
            documents: usize,
            last_document: usize,
        }
        let (mut tallies, mut documents) = (vec![Tally::default(); self.numbers.len()], 0);
        for index in (0..self.len()).filter(|&index| chosen(index)) {
            documents += 1;
            for &token in self.documents.get(index) {
                let tally = &mut tallies[token as usize];
                tally.count += 1;
                tally.documents += usize::from(std::mem::replace(&mut tally.last_document, documents) != documents);
            }
        }
        let mut stop_words = HashSet::default();
        options.stop_words.iter().for_each(|text| terms(text, |term| _ = stop_words.insert(term.to_vec())));
        let is_kept = |word: &[u8], tally: &Tally| {
            tally.count >= options.min_count.max(1)
                && tally.documents as f64 <= options.max_share * documents as f64
                && !stop_words.contains(word)
        };
        let listed = self.numbers.iter().map(|(word, &token)| (&word[..], &tallies[token as usize]));
        let mut kept: Vec<_> = listed
            .filter(|(word, tally)| is_kept(word, tally))
            .map(|(word, tally)| (Reverse(tally.count), word))
            .collect();
        kept.sort_unstable();
        let kept = kept.iter().skip(options.drop_commonest).take(options.max_words.unwrap_or(usize::MAX));
        Vocabulary::new(&kept.map(|&(_, word)| word).collect::<Vec<_>>())
    }

    /// The commonest of all its words.
    pub(super) fn commonest(&self) -> Commonest {
        let mut counts = vec![0_usize; self.numbers.len()];
        self.documents.tokens.iter().for_each(|&token| counts[token as usize] += 1);
        let mut ranked: Vec<_> =
            self.numbers.iter().map(|(word, &token)| (Reverse(counts[token as usize]), word)).collect();
        ranked.sort_unstable();
        ranked.truncate(COMMONEST);
        let words: Vec<_> = ranked.iter().map(|(_, word)| String::from_utf8_lossy(word)).collect();
        let count: usize = ranked.iter().map(|(count, _)| count.0).sum();
        Commonest { words: words.join(" "), share: count as f32 / self.documents.tokens.len() as f32 }
    }

    /// The `chosen` documents in the tokens of `vocabulary`, without the words that it lacks.
    pub(super) fn select(&self, chosen: impl Fn(usize) -> bool, vocabulary: &Vocabulary) -> Result<Documents> {
        let mut renumbered = vec![None; self.numbers.len()];
        self.numbers.iter().for_each(|(word, &token)| renumbered[token as usize] = vocabulary.token(word));
        let mut selected = Documents::default();
        for document in (0..self.len()).filter(|&index| chosen(index)).map(|index| self.documents.get(index)) {
            try_reserve(&mut selected.tokens, document.len())?;
            selected.tokens.extend(document.iter().filter_map(|&token| renumbered[token as usize]));
            selected.close();
        }
        Ok(selected)
    }
}
