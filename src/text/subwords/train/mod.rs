//! Trains subword tokenisers, and writes each in the format of the tool that it follows.
//!
//! All ties are broken by the text of the pieces, so equal text gives equal bytes, in whatever order its lines come.

mod merges;
mod model_file;
mod unigram;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::HashMap;
use serde_json::json;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::{OffsetReferential, OffsetType, PreTokenizedString, PreTokenizer};
use unicode_normalization::char::is_combining_mark;

use super::TOKEN_LIMIT;
use super::json::letter_of;
use crate::base::{Error, Monitor, Result, check_range};
use crate::text::segmenter::{CODES_HEADER, SPACE, WORD_END};
use crate::text::{Lines, is_blank, nfc, without_markers};
use merges::Learner;

/// The most characters in a SentencePiece piece.
const LONGEST_PIECE: usize = 16;
/// Merges are learned from longer words in parts of this many bytes, which keeps the time linear.
const LONGEST_WORD: usize = 1024;

/// A way to make a tokeniser.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// BPE over bytes, as in GPT-2. The size is that of the vocabulary, and the file is a `tokenizer.json`.
    ByteBpe,
    /// BPE as in subword-nmt. The size is the number of merges, and the file is its codes.
    SubwordNmt,
    /// BPE as in SentencePiece. The size is that of the vocabulary, and the file is its `.model`.
    SentencePieceBpe,
    /// SentencePiece's unigram model, likewise.
    Unigram,
    /// A SentencePiece model of single characters. The size is the most that its vocabulary may have.
    Characters,
}

/// Distinct strings with their counts, sorted.
type Counted = Vec<(String, u64)>;

fn counted(parts: impl Iterator<Item = (String, u64)>) -> Counted {
    let mut counts = HashMap::<String, u64>::default();
    parts.for_each(|(part, count)| *counts.entry(part).or_default() += count);
    let mut counts: Counted = counts.into_iter().collect();
    counts.sort_unstable();
    counts
}

/// `text`, cut before each character for which `starts` holds; it is given the part so far, which is not empty.
fn parts(mut text: &str, starts: impl Fn(&str, &str) -> bool) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut places = text.char_indices().skip(1).map(|(at, _)| at);
        let (part, rest) = text.split_at(places.find(|&at| starts(&text[..at], &text[at..])).unwrap_or(text.len()));
        text = rest;
        (!part.is_empty()).then_some(part)
    })
}

/// The words of training text. No method makes a piece that spans two.
pub struct WordCounts {
    /// Each has the space before it.
    words: Counted,
    /// Those that end a line, without the space.
    last_words: BTreeSet<String>,
    /// The characters of the lines that NFC changed, as they were. Such text must still have pieces.
    uncomposed: BTreeSet<char>,
}

impl WordCounts {
    /// Counts the words of `texts`, in NFC.
    pub fn read(texts: impl IntoIterator<Item = Result<Lines>>, monitor: &Monitor) -> Result<Self> {
        let (mut counts, mut done) = (HashMap::<String, u64>::default(), 0);
        let (mut last_words, mut uncomposed) = (BTreeSet::new(), BTreeSet::new());
        let starts_word = |before: &str, rest: &str| {
            before.len() >= LONGEST_WORD
                || rest.strip_prefix(' ').is_some_and(|word| word.starts_with(|c: char| !c.is_whitespace()))
        };
        for lines in texts {
            let mut lines = lines?;
            while let Some(line) = lines.next_text()? {
                let raw = without_markers(line);
                let line = nfc(raw);
                if line != raw {
                    uncomposed.extend(raw.chars().filter(|&letter| letter != ' '));
                }
                if let Some(last) = line.rsplit(' ').find(|word| !word.is_empty())
                    && last.len() <= LONGEST_WORD
                    && !last_words.contains(last)
                {
                    last_words.insert(last.to_owned());
                }
                for word in parts(if is_blank(line.as_bytes()) { "" } else { &line }, starts_word) {
                    match counts.get_mut(word) {
                        Some(count) => *count += 1,
                        None => _ = counts.insert(word.into(), 1),
                    }
                }
                done += 1;
                if done % 4096 == 0 {
                    monitor.progress("reading lines", done, None)?;
                }
            }
        }
        if counts.is_empty() {
            return Err(Error::bad_input("there is no text to train a tokeniser on"));
        }
        Ok(Self { words: counted(counts.into_iter()), last_words, uncomposed })
    }

    /// The words without their spaces.
    fn bare(&self) -> impl Iterator<Item = (&str, u64)> {
        self.words
            .iter()
            .flat_map(|(word, count)| word.split(' ').filter(|word| !word.is_empty()).map(|word| (word, *count)))
    }

    /// Trains a tokeniser, and gives the contents of its file. Text too small for `size` gives fewer pieces.
    pub fn train(&self, method: Method, size: usize, monitor: &Monitor) -> Result<Vec<u8>> {
        check_range("the size", size, 1..=TOKEN_LIMIT - 1)?;
        let (file, reached) = match method {
            Method::ByteBpe => self.byte_level(size, monitor)?,
            Method::SubwordNmt => self.codes(size, monitor)?,
            _ => self.sentencepiece(method, size, monitor)?,
        };
        if reached < size && method != Method::Characters {
            monitor.warn(format_args!("the text is too small for a size of {size}; the tokeniser has {reached}"));
        }
        Ok(file)
    }

    fn byte_level(&self, size: usize, monitor: &Monitor) -> Result<(Vec<u8>, usize)> {
        if size < 256 {
            return Err(Error::invalid(format!("the size is {size}, but the bytes alone are 256 pieces")));
        }
        let (splitter, mut words) = (ByteLevel::default().add_prefix_space(false), Vec::new());
        for (word, count) in &self.words {
            let mut split = PreTokenizedString::from(word.as_str());
            splitter.pre_tokenize(&mut split).map_err(Error::bad_input)?;
            let parts = split.get_splits(OffsetReferential::Normalized, OffsetType::None);
            words.extend(parts.into_iter().map(|(part, ..)| (part.to_owned(), *count)));
        }
        let mut alphabet: Vec<char> = (0..=u8::MAX).map(letter_of).collect();
        alphabet.sort_unstable();
        let mut learner = Learner::new(alphabet.into_iter().map(String::from));
        counted(words.into_iter()).iter().for_each(|(word, count)| learner.add(word, "", *count));
        let learned = learner.learn(|symbols, _| symbols >= size, 2, |pair, _, _| Some(Reverse(pair)), monitor)?;
        let tokens: serde_json::Map<_, _> = learned.symbols.iter().cloned().zip((0_u32..).map(Into::into)).collect();
        let file = json!({
            "version": "1.0",
            "added_tokens": [],
            "pre_tokenizer": splitter,
            "decoder": splitter,
            "model": {"type": "BPE", "vocab": tokens, "merges": learned.merges},
        });
        Ok((format!("{file}\n").into_bytes(), learned.symbols.len()))
    }

    fn codes(&self, size: usize, monitor: &Monitor) -> Result<(Vec<u8>, usize)> {
        let mut learner = Learner::new([]);
        let words = counted(self.bare().map(|(word, count)| (word.into(), count)));
        words.iter().for_each(|(word, count)| learner.add(word, WORD_END, *count));
        let last_first = |_, left: &str, right: &str| Some((left.to_owned(), right.to_owned()));
        let merges = learner.learn(|_, merges| merges >= size, 2, last_first, monitor)?.merges;
        if merges.is_empty() {
            return Err(Error::bad_input("no pair of letters occurs twice in the text, so there is nothing to merge"));
        }
        let lines: String = merges.iter().map(|(left, right)| format!("{left} {right}\n")).collect();
        Ok((format!("{CODES_HEADER}\n{lines}").into_bytes(), merges.len()))
    }

    fn sentencepiece(&self, method: Method, size: usize, monitor: &Monitor) -> Result<(Vec<u8>, usize)> {
        // A piece has letters or other signs, never both, and a space only at its start.
        let is_letter = |c: char| c.is_alphabetic() || is_combining_mark(c) || matches!(c, '\u{200c}' | '\u{200d}');
        let starts_part = |before: &str, rest: &str| {
            rest.starts_with(SPACE)
                || (!before.ends_with(SPACE) && before.ends_with(is_letter) != rest.starts_with(is_letter))
        };
        let words = counted(self.bare().flat_map(|(word, count)| {
            parts(&format!("{SPACE}{word}"), starts_part).map(|part| (part.into(), count)).collect::<Vec<_>>()
        }));
        let letters = words.iter().flat_map(|(word, count)| word.chars().map(|c| (c.into(), *count)));
        let mut letters = counted(letters.chain(self.uncomposed.iter().map(|&c| (c.into(), 0))));
        letters.sort_by_key(|&(_, count)| Reverse(count));
        let least = model_file::CONTROL.len() + letters.len();
        let room = size.checked_sub(least).ok_or_else(|| {
            Error::invalid(format!(
                "the size is {size}, but the text's characters and the markers alone are {least} pieces"
            ))
        })?;
        let pieces: Vec<(String, f32)> = match method {
            Method::SentencePieceBpe => {
                let mut learner = Learner::new(letters.iter().map(|(letter, _)| letter.clone()));
                words.iter().for_each(|(word, count)| learner.add(word, "", *count));
                let short_first = |_, left: &str, right: &str| {
                    let piece = format!("{left}{right}");
                    Some(piece.chars().count()).filter(|&len| len <= LONGEST_PIECE).map(|len| Reverse((len, piece)))
                };
                let is_full = |symbols, _| symbols >= letters.len() + room;
                let mut symbols = learner.learn(is_full, 1, short_first, monitor)?.symbols;
                symbols.rotate_left(letters.len());
                symbols.into_iter().zip((0..).map(|rank: i32| -rank as f32)).collect()
            }
            Method::Unigram => {
                let ends = self.last_words.iter().map(|word| (word.as_str(), '\n', 0));
                let all = self.bare().map(|(word, count)| (word, SPACE, count)).chain(ends);
                let followed = counted(all.flat_map(|(word, after, count)| {
                    let word = format!("{SPACE}{word}");
                    let nexts = parts(&word, starts_part).skip(1).filter_map(|part| part.chars().next()).chain([after]);
                    let join = |(part, next)| (format!("{part}{next}"), count);
                    parts(&word, starts_part).zip(nexts).map(join).collect::<Vec<_>>()
                }));
                unigram::train(&words, &followed, &letters, room, monitor)?
            }
            _ => unigram::train(&letters, &Vec::new(), &letters, 0, monitor)?,
        };
        Ok((model_file::write(method, &pieces), model_file::CONTROL.len() + pieces.len()))
    }
}
