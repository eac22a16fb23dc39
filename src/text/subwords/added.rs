//! What a network's other files change in its tokeniser.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use tokenizers::{AddedToken, PreTokenizerWrapper};

use super::json::unreadable;
use super::{Encoder, Piece, Settings, Subwords};
use crate::base::{Error, Result};
use crate::text::{Token, Vocabulary};

impl Subwords {
    /// Has a `tokenizer.json` find those of `added` that it lacks. If it cuts bytes, as GPT-2's does, `prefix_space`
    /// says whether it puts a space before the text.
    pub(crate) fn amended(self, added: &BTreeMap<Token, Piece>, prefix_space: Option<bool>) -> Result<Self> {
        let (Encoder::Json(tokenizer), width) = (self.encoder()?, self.vocabulary.len()) else { return Ok(self) };
        let is_new = |&(&token, piece): &(&Token, &Piece)| {
            (token as usize) < width
                && tokenizer.id_to_token(token).is_none()
                && tokenizer.token_to_id(&piece.name).is_none()
        };
        let new: Vec<_> = added.iter().filter(is_new).collect();
        let bytes = match (tokenizer.get_pre_tokenizer(), prefix_space) {
            (Some(PreTokenizerWrapper::ByteLevel(bytes)), Some(space)) if bytes.add_prefix_space != space => {
                Some(bytes.add_prefix_space(space))
            }
            _ => None,
        };
        if new.is_empty() && bytes.is_none() {
            return Ok(self);
        }
        let mut tokenizer = tokenizers::Tokenizer::clone(tokenizer);
        if bytes.is_some() {
            tokenizer.with_pre_tokenizer(bytes);
        }
        let tokens = new.iter().map(|(_, piece)| AddedToken::from(&piece.name, piece.control));
        tokenizer.add_tokens(tokens).map_err(unreadable)?;
        if let Some((token, piece)) =
            new.iter().find(|(token, piece)| tokenizer.token_to_id(&piece.name) != Some(**token))
        {
            let name = &piece.name;
            return Err(Error::bad_input(format!("the added token {name:?} has the id {token}, which leaves a gap")));
        }
        Self::from_json(tokenizer.to_string(false).map_err(unreadable)?, Some(width))
    }

    /// Has a `tokenizer.json` cut the names of its special tokens as it does any other text.
    pub(crate) fn splitting_controls(self) -> Self {
        Self { settings: Settings { splits_controls: true, ..self.settings }, encoder: OnceLock::new(), ..self }
    }

    /// Names the tokens of `added` as it does. Control tokens then spell nothing, and others that spelt nothing spell
    /// their names. Text is cut as before.
    pub(crate) fn with_added(self, added: &BTreeMap<Token, Piece>) -> Result<Self> {
        let entries = (0..).zip(self.vocabulary.iter().zip(self.spellings.iter()));
        let (names, spellings): (Vec<&[u8]>, Vec<&[u8]>) = entries
            .map(|(token, (name, spelling))| match added.get(&token) {
                None => (name, spelling),
                Some(piece) if piece.control => (piece.name.as_bytes(), &[][..]),
                Some(piece) => {
                    (piece.name.as_bytes(), if spelling.is_empty() { piece.name.as_bytes() } else { spelling })
                }
            })
            .unzip();
        Ok(Self { vocabulary: Vocabulary::new(&names)?, spellings: Vocabulary::new(&spellings)?, ..self })
    }
}
