//! The link between a model's tokens and text.

use std::sync::Arc;

use super::{Shapes, Token, Vocabulary};
use crate::base::Result;

/// What a model's tokens stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Units {
    /// Whole words.
    Words,
    /// Characters or subwords, which spell words and the spaces between them.
    Pieces,
}

/// Turns text into a model's tokens, and back.
pub trait Tokenizer: Send + Sync {
    /// The tokens' names. There is one for each entry in a row of scores.
    fn vocabulary(&self) -> &Vocabulary;

    /// What the tokens stand for.
    fn units(&self) -> Units;

    /// Appends the tokens of one sentence to `out`, without start or end markers.
    fn encode(&self, text: &str, out: &mut Vec<Token>) -> Result<()>;

    /// Appends the bytes that `token` adds to running text to `out`: a word boundary is an ASCII
    /// space, and a control token adds nothing. One piece may hold only part of a character.
    fn spell(&self, token: Token, out: &mut Vec<u8>);

    /// Fails if the tokens' names are stand-ins, so that only [`Self::encode`] can tell what they mean.
    fn check_spellings(&self) -> Result<()> {
        Ok(())
    }

    /// The tokens that tell unknown words apart, in a model over words that has such.
    #[doc(hidden)]
    fn shapes(&self) -> Option<&Arc<Shapes>> {
        None
    }

    /// The text of a whole sentence.
    fn decode(&self, tokens: &[Token]) -> Result<String> {
        let mut bytes = Vec::new();
        tokens.iter().for_each(|&token| self.spell(token, &mut bytes));
        Ok(String::from_utf8_lossy(bytes.trim_ascii()).into_owned())
    }
}
