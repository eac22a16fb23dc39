//! The tokens of a CTC acoustic model: which is the blank, and what the others spell.

mod convention;
mod files;

use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;

pub use convention::Convention;

use super::{Token, Tokenizer, Units, Vocabulary, words};
use crate::base::{Error, Result, try_filled};

/// Names of the blank, in lower case, the surest first.
const BLANKS: [&str; 10] =
    ["<blank>", "<blk>", "<ctc_blank>", "<ctc>", "[blank]", "<b>", "", "<pad>", "[pad]", "<eps>"];
/// Names of the word separator of a character model, in lower case, the surest first.
const SEPARATORS: [&str; 6] = [" ", "<space>", "[space]", "<spc>", "\u{2581}", "|"];
/// Names of the token for whatever has no token, in lower case.
const UNKNOWNS: [&str; 3] = ["<unk>", "[unk]", "\u{2047}"];

/// Says which column is the blank. Written `32`, `<pad>` or `insert:0`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blank {
    /// The column with this number: a listed token, or an unlisted one just past the list's end.
    Index(Token),
    /// The token with this name.
    Name(String),
    /// An unlisted column with this number. Listed tokens from there on lie one column later.
    Inserted(Token),
}

impl FromStr for Blank {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.strip_prefix("insert:").map(str::parse) {
            Some(Ok(index)) => Ok(Self::Inserted(index)),
            Some(Err(_)) => Err(Error::invalid(format!("{text:?} does not end in the number of a column"))),
            None => Ok(text.parse().map_or_else(|_| Self::Name(text.to_owned()), Self::Index)),
        }
    }
}

/// Overrides what an [`Alphabet`] would work out from the tokens' names.
#[derive(Clone, Debug, Default)]
pub struct AlphabetOptions {
    /// The blank.
    pub blank: Option<Blank>,
    /// The name of a token that stands for the space between words.
    pub separator: Option<String>,
    /// How tokens mark the bounds of words.
    pub convention: Option<Convention>,
    /// Names of tokens that spell nothing, besides those in `<angle>` or `[square]` brackets.
    pub control: Vec<String>,
}

/// One token for each column of a CTC model's output. Clones share it.
#[derive(Clone, Debug)]
pub struct Alphabet {
    /// What to call the list in messages.
    source: String,
    /// The number of tokens in the list, which leaves out an unlisted blank.
    listed: usize,
    names: Vocabulary,
    spellings: Vocabulary,
    longest_spelling: usize,
    blank: Token,
    separator: Option<Token>,
    unknown: Option<Token>,
    convention: Convention,
}

impl Alphabet {
    /// Reads one token a line, Kaldi's `token id` lines, a JSON array, or a `vocab.json` with any
    /// `added_tokens.json` beside it.
    pub fn open(path: &Path, options: &AlphabetOptions) -> Result<Self> {
        Self::build(files::read(path)?, path.display().to_string(), options)
    }

    /// Takes the tokens in the order of their columns.
    pub fn new<S: AsRef<str>>(tokens: &[S], options: &AlphabetOptions) -> Result<Self> {
        let names = tokens.iter().map(|name| name.as_ref().to_owned()).collect();
        Self::build(names, "the token list".to_owned(), options)
    }

    fn build(mut names: Vec<String>, source: String, options: &AlphabetOptions) -> Result<Self> {
        let listed = names.len();
        if listed == 0 {
            return Err(Error::bad_input(format!("{source} lists no tokens")));
        }
        let blank = place_blank(&mut names, options.blank.as_ref(), &source)?;
        let named = |name: &String| position(&names, name, &source);
        let control = options.control.iter().map(named).collect::<Result<Vec<_>>>()?;
        let convention = options.convention.unwrap_or_else(|| Convention::of(&names));
        let separator = match &options.separator {
            Some(name) if named(name)? == blank => {
                return Err(Error::invalid(format!("{name:?} cannot be both the blank and the word separator")));
            }
            Some(name) => Some(named(name)?),
            None if convention == Convention::Characters => find(&names, &SEPARATORS),
            // Beside subwords, a vertical bar is only a character.
            None => find(&names, &SEPARATORS[..2]),
        }
        .filter(|&separator| separator != blank);
        let unknown = find(&names, &UNKNOWNS).filter(|&unknown| unknown != blank);
        let spellings: Vec<Vec<u8>> = (0..)
            .zip(&names)
            .map(|(token, name)| match token {
                _ if Some(token) == separator => b" ".to_vec(),
                _ if token == blank || Some(token) == unknown || control.contains(&token) => Vec::new(),
                _ => convention.spell(name),
            })
            .collect();
        Ok(Self {
            source,
            listed,
            names: Vocabulary::new(&names)?,
            longest_spelling: spellings.iter().map(Vec::len).max().unwrap_or(0),
            spellings: Vocabulary::new(&spellings)?,
            blank,
            separator,
            unknown,
            convention,
        })
    }

    /// The number of columns in a frame: all tokens, the blank included.
    #[expect(clippy::len_without_is_empty, reason = "there is always a blank")]
    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// The blank.
    pub fn blank(&self) -> Token {
        self.blank
    }

    /// The token that stands only for the space between words, if there is one.
    pub fn separator(&self) -> Option<Token> {
        self.separator
    }

    /// How tokens mark the bounds of words.
    pub fn convention(&self) -> Convention {
        self.convention
    }

    /// The bytes that `token` adds to running text, as [`Tokenizer::spell`] gives them.
    #[inline]
    pub fn spelling(&self, token: Token) -> &[u8] {
        self.spellings.word(token)
    }

    /// Fails unless frames of `columns` scores fit these tokens; `emissions` names them in the message.
    pub fn check_columns(&self, columns: usize, emissions: impl Display) -> Result<()> {
        let Self { source, listed, .. } = self;
        if columns == self.len() {
            return Ok(());
        }
        let remedy = if columns == listed + 1 {
            format!("if the blank is not listed, pass --blank {listed}, or --blank insert:0 if it comes first")
        } else if columns == *listed {
            "the blank is one of them, so name it with --blank".to_owned()
        } else if columns == listed + 2 && source.ends_with("vocab.json") {
            "if the model has an added_tokens.json, put it in the same folder".to_owned()
        } else {
            "use the tokens of the model that made it, with one row for each frame".to_owned()
        };
        let blank = if self.len() > *listed { " besides the blank" } else { "" };
        Err(Error::bad_input(format!(
            "{emissions} has {columns} columns but {source} lists {listed} tokens{blank}; {remedy}"
        )))
    }
}

/// The first of `wanted` that is among `names`, whatever its letter case.
fn find(names: &[String], wanted: &[&str]) -> Option<Token> {
    let index = wanted.iter().find_map(|wanted| names.iter().position(|name| name.eq_ignore_ascii_case(wanted)));
    index.map(|index| index as Token)
}

fn position(names: &[String], wanted: &str, source: &str) -> Result<Token> {
    match names.iter().position(|name| name == wanted) {
        Some(index) => Ok(index as Token),
        None => Err(Error::invalid(format!("{source} lists no token {wanted:?}"))),
    }
}

/// Finds the blank among `names`, or adds it to them.
fn place_blank(names: &mut Vec<String>, given: Option<&Blank>, source: &str) -> Result<Token> {
    let len = names.len();
    match given {
        Some(Blank::Name(name)) => position(names, name, source),
        Some(&Blank::Index(index)) if (index as usize) < len => Ok(index),
        Some(&(Blank::Index(index) | Blank::Inserted(index))) if index as usize <= len => {
            names.insert(index as usize, BLANKS[0].to_owned());
            Ok(index)
        }
        Some(Blank::Index(index) | Blank::Inserted(index)) => {
            Err(Error::invalid(format!("the blank cannot be column {index}: {source} lists only {len} tokens")))
        }
        // Character models of DeepSpeech 2 and of torchaudio open their lists with `_` and `-`.
        None => find(names, &BLANKS).or(matches!(&*names[0], "_" | "-").then_some(0)).ok_or_else(|| {
            Error::bad_input(format!(
                "{source} lists {len} tokens, but none is named like a blank; name it with --blank, \
                 or if the blank is not listed, pass --blank {len}, or --blank insert:0 if it comes first"
            ))
        }),
    }
}

impl Tokenizer for Alphabet {
    fn vocabulary(&self) -> &Vocabulary {
        &self.names
    }

    fn units(&self) -> Units {
        Units::Pieces
    }

    /// Spells `text` with as few unknown tokens as can be, and then with as few tokens.
    fn encode(&self, text: &str, out: &mut Vec<Token>) -> Result<()> {
        let text = self.convention.running_text(words(text.as_bytes()), self.spellings.token(b" ").is_some());
        // For each offset, the best way to spell the rest: (unknown characters, tokens, first length, first token).
        let mut best = try_filled((0usize, 0usize, 0usize, None), text.len() + 1)?;
        for start in (0..text.len()).rev() {
            let character = 1 + text[start + 1..].iter().take_while(|&&byte| byte & 0xC0 == 0x80).count();
            let known = (1..=self.longest_spelling.min(text.len() - start))
                .rev()
                .filter_map(|len| Some((len, Some(self.spellings.token(&text[start..start + len])?))));
            best[start] = known
                .chain([(character, None)])
                .map(|(len, token)| {
                    let (unknown, tokens, ..) = best[start + len];
                    (unknown + usize::from(token.is_none()), tokens + 1, len, token)
                })
                .min_by_key(|&(unknown, tokens, ..)| (unknown, tokens))
                .unwrap_or_default();
        }
        let mut start = 0;
        while start < text.len() {
            let (_, _, len, token) = best[start];
            // A space that no token spells is left out: the script has none, or an unknown token follows.
            if token.is_some() || text[start] != b' ' {
                out.push(token.or(self.unknown).ok_or_else(|| {
                    let character = String::from_utf8_lossy(&text[start..start + len]);
                    Error::bad_input(format!("no token in {} spells {character:?}", self.source))
                })?);
            }
            start += len;
        }
        Ok(())
    }

    fn spell(&self, token: Token, out: &mut Vec<u8>) {
        out.extend_from_slice(self.spelling(token));
    }

    fn decode(&self, tokens: &[Token]) -> Result<String> {
        let bytes: Vec<u8> = tokens.iter().flat_map(|&token| self.spelling(token)).copied().collect();
        Ok(String::from_utf8_lossy(&words(&bytes).collect::<Vec<_>>().join(&b' ')).into_owned())
    }
}
