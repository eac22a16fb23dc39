//! A segmenter's pieces, as a model numbers them.

use super::{Segmenter, is_usable};
use crate::base::Result;
use crate::text::{Token, Tokenizer, Units, Vocabulary, nfc};

pub struct PieceTokenizer {
    pub segmenter: Segmenter,
    pub vocabulary: Vocabulary,
    pub unknown: Token,
}

impl PieceTokenizer {
    fn name(&self, token: Token) -> Option<&str> {
        str::from_utf8(self.vocabulary.word(token)).ok().filter(|name| is_usable(name))
    }
}

impl Tokenizer for PieceTokenizer {
    fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    fn units(&self) -> Units {
        Units::Pieces
    }

    fn encode(&self, text: &str, out: &mut Vec<Token>) -> Result<()> {
        let of_byte =
            |&byte: &u8| self.vocabulary.token(self.segmenter.byte_piece(byte).as_bytes()).unwrap_or(self.unknown);
        self.segmenter.cut(&nfc(text), false, &mut |name| match self.vocabulary.token(name.as_bytes()) {
            Some(token) => out.push(token),
            None => out.extend(self.segmenter.spelling(name).iter().map(of_byte)),
        })
    }

    fn spell(&self, token: Token, out: &mut Vec<u8>) {
        if let Some(name) = self.name(token) {
            out.extend_from_slice(&self.segmenter.spelling(name));
        }
    }

    fn decode(&self, tokens: &[Token]) -> Result<String> {
        self.segmenter.join(tokens.iter().filter_map(|&token| self.name(token)))
    }
}
