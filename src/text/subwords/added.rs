//! Tokens that a network's other files add to its tokeniser.

use std::collections::BTreeMap;

use super::{Piece, Subwords};
use crate::base::Result;
use crate::text::{Token, Vocabulary};

impl Subwords {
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
