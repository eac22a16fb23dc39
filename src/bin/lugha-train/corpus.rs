//! Text as tokens in memory.

use std::path::Path;

use lugha::base::{Monitor, try_reserve};
use lugha::engine::sweep::Text;
use lugha::text::subwords::{Method, Subwords, WordCounts};
use lugha::text::{Segmenter, Token, Tokenizer, is_blank, nfc, without_markers};
use lugha::{Error, Result};

/// The tokeniser in `file` or, without one, a new one of `size` that `method` trains on `texts`.
pub fn segmenter(
    file: Option<&Path>,
    method: Method,
    size: usize,
    texts: &[Text],
    monitor: &Monitor,
) -> Result<Segmenter> {
    match file {
        Some(file) => Segmenter::open(file),
        None => {
            Segmenter::parse(WordCounts::read(texts.iter().map(Text::lines), monitor)?.train(method, size, monitor)?)
        }
    }
}

/// Sentences end to end, each followed by the end token. One more end token comes before the first.
pub struct Corpus {
    pub tokens: Vec<Token>,
    /// Counted as `lugha score` counts them.
    pub characters: u64,
}

impl Corpus {
    /// `role` says what the `texts` are for, in messages.
    pub fn read(texts: &[Text], tokenizer: &Subwords, role: &str, monitor: &Monitor) -> Result<Self> {
        let (mut corpus, mut sentence) = (Self { tokens: vec![Subwords::END], characters: 0 }, Vec::new());
        for text in texts {
            let mut lines = text.lines()?;
            while let Some(line) = lines.next_text()? {
                if is_blank(line.as_bytes()) {
                    continue;
                }
                let line = without_markers(line);
                corpus.characters += nfc(line).chars().count() as u64 + 1;
                tokenizer.encode(line, &mut sentence).map_err(|error| error.at(lines.place()))?;
                sentence.push(Subwords::END);
                try_reserve(&mut corpus.tokens, sentence.len())?;
                corpus.tokens.append(&mut sentence);
                if corpus.tokens.len() > u32::MAX as usize {
                    return Err(Error::bad_input(format!("the {role} text is past the limit of 4 billion tokens")));
                }
                monitor.progress("reading tokens", corpus.len() as u64, None)?;
            }
        }
        if corpus.characters == 0 {
            return Err(Error::bad_input(format!("the {role} text has no sentences")));
        }
        Ok(corpus)
    }

    /// The tokens to predict, which are at the places from 1 to this.
    pub fn len(&self) -> u32 {
        self.tokens.len() as u32 - 1
    }

    /// Each with its end token.
    pub fn sentences(&self) -> impl Iterator<Item = &[Token]> {
        self.tokens[1..].split_inclusive(|&token| token == Subwords::END)
    }

    /// What a network sees just before the token at `place`: the start token, if that opens a sentence.
    pub fn before(&self, place: u32) -> Token {
        Some(self.tokens[place as usize - 1]).filter(|&token| token != Subwords::END).unwrap_or(Subwords::START)
    }

    /// What turns nats per token into bits per character.
    pub fn bits_per_nat(&self) -> f64 {
        std::f64::consts::LOG2_E * f64::from(self.len()) / self.characters as f64
    }

    pub fn checksum(&self) -> String {
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(&self.tokens)))
    }
}
