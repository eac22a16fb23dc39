//! Subword tokenisers: Hugging Face's `tokenizer.json`, and SentencePiece models.

#[cfg(feature = "neural")]
mod added;
mod export;
mod json;
mod names;
mod normalizer;
mod prefixes;
mod protobuf;
mod segmented;
mod sentencepiece;
mod train;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

pub use train::{Method, WordCounts};

#[doc(hidden)]
pub use sentencepiece::{Piece, SentencePiece};

use super::segmenter::check_length;
use super::{Segmenter, Token, Tokenizer, Units, Vocabulary, read_to_string};
use crate::base::{Bytes, Container, Error, LoadMode, Result};

/// The most tokens that a tokeniser may number.
const TOKEN_LIMIT: usize = 1 << 24;

/// A tokeniser may leave this many more numbers unused than it uses. Each is given a name.
const GAP_LIMIT: usize = 1 << 16;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Format {
    Json,
    /// With the tokens that are found in the text as they stand, before the rest is cut into pieces.
    SentencePiece {
        whole: Vec<Token>,
    },
    /// The definition is a [`Segmenter`]'s, and text is cut and numbered as for an n-gram over its pieces.
    Segmenter,
}

#[derive(Clone, Serialize, Deserialize)]
struct Settings {
    format: Format,
    whole_words: bool,
    unknown: Option<Token>,
    /// Whether a `tokenizer.json` cuts the names of its special tokens as it does any other text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    splits_controls: bool,
}

enum Encoder {
    Json(Box<tokenizers::Tokenizer>),
    SentencePiece(Box<SentencePiece>),
    Segmenter(Segmenter, Arc<dyn Tokenizer>),
}

/// A network's tokeniser. Text is never cut short or padded, whatever the file asks for. In a tokeniser that came from
/// a file, the name of a special token, such as `</s>`, stands for that token as it does in `transformers`.
pub struct Subwords {
    settings: Settings,
    vocabulary: Vocabulary,
    /// What each token adds to running text.
    spellings: Vocabulary,
    /// The file that the tokeniser came from.
    definition: Bytes,
    /// Built from `definition` on first use, so that a model file opens at once.
    encoder: OnceLock<Result<Encoder>>,
}

/// Each token's name and spelling.
type Listing = BTreeMap<Token, (String, Vec<u8>)>;

impl Subwords {
    /// Reads a `tokenizer.json`, or a SentencePiece model if the name does not end in `.json`. With
    /// `width`, the vocabulary is padded or cut to that many tokens, as a network's head may need.
    pub fn open(path: &Path, width: Option<usize>) -> Result<Self> {
        if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json")) {
            return Self::from_json(read_to_string(path)?, width).map_err(|error| error.at(path.display()));
        }
        Self::from_model(SentencePiece::open(path)?, width)
    }

    /// Cuts and numbers text as `model` does.
    pub(super) fn from_model(model: SentencePiece, width: Option<usize>) -> Result<Self> {
        let pieces = model.pieces();
        Self::from_sentencepiece(model, &pieces, width)
    }

    /// Reads the contents of a `tokenizer.json`.
    pub fn from_json(text: String, width: Option<usize>) -> Result<Self> {
        let tokenizer = json::parse(text.as_bytes())?;
        let (settings, listing) = json::describe(&text, &tokenizer)?;
        Self::new(settings, &listing, width, Bytes::from_owner(text), Encoder::Json(Box::new(tokenizer)))
    }

    /// Reads GPT-2's older pair of files, `vocab.json` and `merges.txt`. `special` are control tokens.
    pub fn from_merges(vocabulary: &Path, merges: &Path, special: &[&str], width: Option<usize>) -> Result<Self> {
        Self::from_json(json::from_merges(vocabulary, merges, special)?, width)
            .map_err(|error| error.at(merges.display()))
    }

    /// Cuts text as `model` does, and numbers the pieces as `pieces` does. Any other piece is unknown.
    #[doc(hidden)]
    pub fn from_sentencepiece(
        model: SentencePiece,
        pieces: &BTreeMap<Token, Piece>,
        width: Option<usize>,
    ) -> Result<Self> {
        let listing =
            pieces.iter().map(|(&token, piece)| (token, (piece.name.clone(), model.spelling(piece)))).collect();
        let whole = pieces.iter().filter(|(_, piece)| piece.whole).map(|(&token, _)| token).collect();
        let unknown = pieces.iter().find(|(_, piece)| piece.name == model.unknown()).map(|(&token, _)| token);
        let settings =
            Settings { format: Format::SentencePiece { whole }, whole_words: false, unknown, splits_controls: false };
        Self::new(settings, &listing, width, model.bytes().clone(), Encoder::SentencePiece(Box::new(model)))
    }

    fn new(
        settings: Settings,
        listing: &Listing,
        width: Option<usize>,
        definition: Bytes,
        encoder: Encoder,
    ) -> Result<Self> {
        Ok(Self { encoder: OnceLock::from(Ok(encoder)), ..Self::listed(settings, listing, width, definition)? })
    }

    fn listed(mut settings: Settings, listing: &Listing, width: Option<usize>, definition: Bytes) -> Result<Self> {
        let (count, last) = (listing.len(), listing.keys().next_back().map_or(0, |&last| last as usize));
        if width.is_none() && last > 2 * count + GAP_LIMIT {
            return Err(Error::bad_input(format!("the tokeniser has {count} tokens, but numbers them up to {last}")));
        }
        let width = width.unwrap_or(last.saturating_add(1));
        if listing.is_empty() || width > TOKEN_LIMIT {
            return Err(Error::bad_input(format!("a tokeniser must have between 1 and {TOKEN_LIMIT} tokens")));
        }
        let entries = || (0..width as Token).map(|token| (token, listing.get(&token)));
        let names = entries().map(|(token, entry)| entry.map_or_else(|| format!("<unused {token}>"), |e| e.0.clone()));
        let spellings = entries().map(|(_, entry)| entry.map_or(&[][..], |entry| &entry.1));
        settings.unknown = settings.unknown.filter(|&token| (token as usize) < width);
        Ok(Self {
            settings,
            vocabulary: Vocabulary::new(&names.collect::<Vec<_>>())?,
            spellings: Vocabulary::new(&spellings.collect::<Vec<_>>())?,
            definition,
            encoder: OnceLock::new(),
        })
    }

    /// Adds the tokeniser to `container`, in sections whose names start with `name`.
    #[doc(hidden)]
    pub fn store(&self, container: &mut Container, name: &str) -> Result<()> {
        let settings = serde_json::to_vec(&self.settings).map_err(Error::invalid)?;
        container.insert(&format!("{name}.settings"), Bytes::from_owner(settings));
        container.insert(&format!("{name}.definition"), self.definition.clone());
        for (part, vocabulary) in [("names", &self.vocabulary), ("spellings", &self.spellings)] {
            let mut own = Container::new("", &())?;
            vocabulary.store(&mut own);
            own.sections()
                .for_each(|(section, bytes)| container.insert(&format!("{name}.{part}.{section}"), bytes.clone()));
        }
        Ok(())
    }

    /// Reads in place what [`Self::store`] wrote.
    #[doc(hidden)]
    pub fn load(container: &Container, name: &str) -> Result<Self> {
        let vocabulary = |part: &str| {
            let (mut own, prefix) = (Container::new("", &())?, format!("{name}.{part}."));
            let sections =
                container.sections().filter_map(|(section, bytes)| Some((section.strip_prefix(&prefix)?, bytes)));
            sections.for_each(|(section, bytes)| own.insert(section, bytes.clone()));
            Vocabulary::load(&own)
        };
        let settings = serde_json::from_slice(container.section(&format!("{name}.settings"))?);
        Ok(Self {
            settings: settings.map_err(|cause| Error::bad_input(format!("the model file is damaged: {cause}")))?,
            vocabulary: vocabulary("names")?,
            spellings: vocabulary("spellings")?,
            definition: container.section(&format!("{name}.definition"))?.clone(),
            encoder: OnceLock::new(),
        })
    }

    /// The token that stands for text outside the vocabulary, if any text can be.
    pub fn unknown(&self) -> Option<Token> {
        self.settings.unknown
    }

    fn encoder(&self) -> Result<&Encoder> {
        let encoder = self.encoder.get_or_init(|| match self.settings.format {
            Format::Json => {
                let mut tokenizer = json::parse(&self.definition)?;
                tokenizer.set_encode_special_tokens(self.settings.splits_controls);
                Ok(Encoder::Json(Box::new(tokenizer)))
            }
            Format::SentencePiece { .. } => {
                Ok(Encoder::SentencePiece(Box::new(SentencePiece::parse(self.definition.clone())?)))
            }
            Format::Segmenter => Ok(segmented::encoder(Segmenter::from_definition(&self.definition)?, self)),
        });
        encoder.as_ref().map_err(Error::clone)
    }

    fn encode_pieces(&self, model: &SentencePiece, text: &str, out: &mut Vec<Token>) -> Result<()> {
        let whole = if let Format::SentencePiece { whole } = &self.settings.format { &whole[..] } else { &[] };
        let mut opens = [false; 256];
        whole
            .iter()
            .filter_map(|&token| self.vocabulary.word(token).first())
            .for_each(|&byte| opens[byte as usize] = true);
        let whole_token_at = |at: usize| {
            let names = whole.iter().map(|&token| (token, self.vocabulary.word(token)));
            let found = names.filter(|(_, name)| !name.is_empty() && text.as_bytes()[at..].starts_with(name));
            found.map(|(token, name)| (at + name.len(), token)).filter(|&(end, _)| text.is_char_boundary(end)).max()
        };
        let mut start = 0;
        loop {
            let mut places = text[start..]
                .char_indices()
                .map(|(at, _)| start + at)
                .filter(|&at| opens[text.as_bytes()[at] as usize]);
            let found = places.find_map(|at| Some((at, whole_token_at(at)?)));
            model.cut(&text[start..found.map_or(text.len(), |(at, _)| at)], |piece| {
                let token = self.vocabulary.token(piece.as_bytes()).or(self.unknown());
                out.push(token.ok_or_else(|| outside_vocabulary(piece))?);
                Ok(())
            })?;
            let Some((_, (end, token))) = found else { return Ok(()) };
            out.push(token);
            start = end;
        }
    }
}

fn outside_vocabulary(piece: &str) -> Error {
    Error::bad_input(format!("the text holds {piece:?}, for which the network has no embedding"))
}

impl Tokenizer for Subwords {
    fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    fn units(&self) -> Units {
        if self.settings.whole_words { Units::Words } else { Units::Pieces }
    }

    fn encode(&self, text: &str, out: &mut Vec<Token>) -> Result<()> {
        check_length(text)?;
        let tokenizer = match self.encoder()? {
            Encoder::SentencePiece(model) => return self.encode_pieces(model, text, out),
            Encoder::Segmenter(_, tokenizer) => return tokenizer.encode(text, out),
            Encoder::Json(tokenizer) => tokenizer,
        };
        let encoding = json::encode(tokenizer, text)?;
        if let Some(&token) = encoding.get_ids().iter().find(|&&token| token as usize >= self.vocabulary.len()) {
            return Err(outside_vocabulary(&tokenizer.id_to_token(token).unwrap_or_default()));
        }
        out.extend_from_slice(encoding.get_ids());
        Ok(())
    }

    fn spell(&self, token: Token, out: &mut Vec<u8>) {
        out.extend_from_slice(self.spellings.word(token));
    }
}

impl SentencePiece {
    /// Reads a `.model` or `.spm` file.
    pub fn open(path: &Path) -> Result<Self> {
        Self::parse(Bytes::open(path, LoadMode::Copy)?).map_err(|error| error.at(path.display()))
    }
}
