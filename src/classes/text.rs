//! Training text in memory, at four bytes a word.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::base::{Error, Monitor, Result, try_reserve};
use crate::text::near::NearWords;
use crate::text::{Lines, Token, fields, nfc, without_markers};

/// The most words and sentence ends, so that every count fits 32 bits.
const LIMIT: usize = 2_000_000_000;

/// Sentences, with their words numbered by falling count, and then by spelling.
#[derive(Clone, Debug)]
pub struct Text {
    pub(super) words: Vec<String>,
    pub(super) counts: Vec<u32>,
    /// [`Self::boundary`] stands before each sentence, and after the last.
    pub(super) tokens: Vec<Token>,
}

impl Text {
    /// Reads `texts`, which hold one sentence a line, and puts them in NFC.
    pub fn read(texts: impl IntoIterator<Item = Result<Lines>>, monitor: &Monitor) -> Result<Self> {
        const BOUNDARY: Token = Token::MAX;
        let (mut numbers, mut counts) = (HashMap::<String, Token>::default(), Vec::<u32>::new());
        let (mut tokens, mut name) = (vec![BOUNDARY], String::from("the text"));
        for lines in texts {
            let mut lines = lines?;
            lines.name().clone_into(&mut name);
            while let Some(block) = lines.next_block(1 << 18)? {
                try_reserve(&mut tokens, block.bytes().len() + 1)?;
                for line in block.text_lines(&name) {
                    let (number, line) = line?;
                    for word in fields(without_markers(&nfc(line))) {
                        let word = if word == "<UNK>" { "<unk>" } else { word };
                        let token = match numbers.get(word) {
                            Some(&token) => token,
                            None if word.eq_ignore_ascii_case("<s>") || word.eq_ignore_ascii_case("</s>") => {
                                let fault = "stands inside the sentence; put each sentence on a line of its own";
                                return Err(Error::bad_input(format!("{name}:{number}: {word} {fault}")));
                            }
                            None => {
                                counts.push(0);
                                *numbers.entry(word.into()).or_insert(counts.len() as Token - 1)
                            }
                        };
                        counts[token as usize] += 1;
                        tokens.push(token);
                    }
                    if tokens.last() != Some(&BOUNDARY) {
                        tokens.push(BOUNDARY);
                    }
                }
                if tokens.len() > LIMIT {
                    return Err(Error::unsupported("classes take at most 2,000 million words of text").at(name));
                }
                monitor.progress("reading words", tokens.len() as u64, None)?;
            }
        }
        if counts.is_empty() {
            return Err(Error::bad_input("there are no sentences to learn from").at(name));
        }
        let mut ranked: Vec<_> =
            numbers.into_iter().map(|(word, token)| (Reverse(counts[token as usize]), word, token)).collect();
        ranked.sort_unstable();
        let mut ranks = vec![0; ranked.len()];
        ranked.iter().zip(0..).for_each(|((.., token), rank)| ranks[*token as usize] = rank);
        tokens.iter_mut().for_each(|token| *token = *ranks.get(*token as usize).unwrap_or(&(ranks.len() as Token)));
        let (counts, words) = ranked.into_iter().map(|(Reverse(count), word, _)| (count, word)).unzip();
        Ok(Self { words, counts, tokens })
    }

    /// The distinct words, commonest first.
    pub fn words(&self) -> &[String] {
        &self.words
    }

    /// The position of `word` among them, in whatever letter case. If it is missing, the error names some like it.
    pub fn find(&self, word: &str) -> Result<usize> {
        find(&self.words, word)
    }

    /// The token after the last word's, which parts sentences.
    pub(super) fn boundary(&self) -> Token {
        self.words.len() as Token
    }

    /// The number of words, with repeats.
    pub(super) fn size(&self) -> u64 {
        self.counts.iter().map(|&count| u64::from(count)).sum()
    }
}

/// [`Text::find`], among any `words`.
pub(super) fn find(words: &[String], word: &str) -> Result<usize> {
    let (word, small) = (nfc(word), nfc(word).to_lowercase());
    let exact = words.iter().position(|own| *own == word);
    exact.or_else(|| words.iter().position(|own| own.to_lowercase() == small)).ok_or_else(|| {
        let (index, letters) = (NearWords::new(words.iter().map(String::as_str)), word.chars().collect::<Vec<_>>());
        let mut near: Vec<_> = index.within(&letters, 2).collect();
        near.sort_by_key(|other| (other.edits, other.word));
        let near: Vec<_> = near.iter().take(5).map(|other| &*words[other.word as usize]).collect();
        let hint = if near.is_empty() { String::new() } else { format!("; there are {}", near.join(", ")) };
        Error::bad_input(format!("there is no word {word:?}{hint}"))
    })
}
