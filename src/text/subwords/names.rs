//! A tokeniser's pieces by name, as a [`crate::text::Segmenter`] uses them.

use serde_json::{Map, Value};

use super::json::{self, letter_of};
use super::{Encoder, Subwords};
use crate::base::{Error, Result};
use crate::text::Token;
use crate::text::segmenter::Cut;

/// Gives a BPE model that has no unknown token one. Without it, characters that it lacks vanish from the text.
fn add_unknown(file: &mut Value) -> Option<()> {
    let added = file.get("added_tokens").and_then(Value::as_array).into_iter().flatten();
    let added: Map<_, _> =
        added.filter_map(|token| Some((token["content"].as_str()?.into(), token["id"].clone()))).collect();
    let model = file.get_mut("model").filter(|model| model["merges"].is_array() && model["unk_token"].is_null())?;
    let tokens = model["vocab"].as_object_mut()?;
    tokens.extend(added);
    let next = tokens.values().filter_map(Value::as_u64).max()?.checked_add(1)?;
    tokens.entry("<unk>").or_insert(next.into());
    model["unk_token"] = "<unk>".into();
    Some(())
}

impl Subwords {
    pub(in crate::text) fn from_json_dropping_nothing(text: &str) -> Result<Self> {
        let mut file: Value = serde_json::from_str(text).map_err(json::unreadable)?;
        add_unknown(&mut file);
        Self::from_json(file.to_string(), None)
    }

    pub(in crate::text) fn definition(&self) -> &[u8] {
        &self.definition
    }

    fn name(&self, token: Token) -> &str {
        str::from_utf8(self.vocabulary.word(token)).unwrap_or_default()
    }

    /// Whether `token` stands for a certain text, unlike the unknown and control tokens.
    fn is_text(&self, token: Token) -> bool {
        Some(token) != self.unknown() && !self.spellings.word(token).is_empty()
    }

    pub(in crate::text) fn text_pieces(&self) -> Vec<String> {
        (0..self.vocabulary.len() as Token)
            .filter(|&token| self.is_text(token))
            .map(|token| self.name(token).into())
            .collect()
    }

    /// What the piece called `name` adds to running text, if there is one.
    pub(in crate::text) fn spelling_of(&self, name: &str) -> Option<&[u8]> {
        self.vocabulary.token(name.as_bytes()).map(|token| self.spellings.word(token))
    }

    /// The name of the piece that is `byte`, as byte-level tokenisers write it.
    pub(in crate::text) fn byte_piece(&self, byte: u8) -> Option<&str> {
        let token = self.vocabulary.token(letter_of(byte).encode_utf8(&mut [0; 4]).as_bytes())?;
        (self.spellings.word(token) == [byte]).then(|| self.name(token))
    }

    pub(in crate::text) fn cut(&self, text: &str, visit: &mut dyn FnMut(Cut<'_>)) -> Result<()> {
        let tokenizer = match self.encoder()? {
            Encoder::Json(tokenizer) => tokenizer,
            Encoder::Segmenter(..) => {
                return Err(Error::bad_input("the model file is damaged: its tokeniser is nested"));
            }
            Encoder::SentencePiece(model) => {
                return model.cut(text, |name| {
                    visit(Cut::Piece(name));
                    Ok(())
                });
            }
        };
        let mut encoding = json::encode(tokenizer, text)?;
        if !encoding.get_ids().iter().all(|&token| self.is_text(token)) {
            encoding = json::encode_with_offsets(tokenizer, text)?;
        }
        for (index, &token) in encoding.get_ids().iter().enumerate() {
            if self.is_text(token) {
                visit(Cut::Piece(self.name(token)));
                continue;
            }
            // Where a tokeniser drops spaces, the one before such text belongs to no other piece.
            let (start, end) = encoding.get_offsets()[index];
            let covered = index.checked_sub(1).map_or(0, |before| encoding.get_offsets()[before].1);
            visit(Cut::Text(text.get(covered.min(start)..end).unwrap_or(self.name(token))));
        }
        Ok(())
    }
}
