//! Sums over a scored text, and its perplexity.

use serde::ser::{Serialize, SerializeStruct, Serializer};

/// Sums over scored sentences. The end of each counts as one token and one character.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    /// The lines that are not blank.
    pub sentences: u64,
    /// The tokens, unknown ones included.
    pub tokens: u64,
    /// The unknown tokens.
    pub oov: u64,
    /// The characters.
    pub characters: u64,
    /// The log10 probability of all tokens.
    pub log10: f64,
    /// The log10 probability of the known tokens.
    pub log10_without_oov: f64,
}

impl Totals {
    /// The perplexity of all tokens.
    pub fn perplexity(&self) -> f64 {
        10_f64.powf(-self.log10 / self.tokens as f64)
    }

    /// The perplexity of the known tokens.
    pub fn perplexity_without_oov(&self) -> f64 {
        10_f64.powf(-self.log10_without_oov / (self.tokens - self.oov) as f64)
    }

    /// The cross-entropy in a unit that does not depend on the model's tokens.
    pub fn bits_per_character(&self) -> f64 {
        -self.log10 * std::f64::consts::LOG2_10 / self.characters as f64
    }
}

impl std::ops::AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.sentences += other.sentences;
        self.tokens += other.tokens;
        self.oov += other.oov;
        self.characters += other.characters;
        self.log10 += other.log10;
        self.log10_without_oov += other.log10_without_oov;
    }
}

impl Serialize for Totals {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_struct("Totals", 7)?;
        object.serialize_field("sentences", &self.sentences)?;
        object.serialize_field("tokens", &self.tokens)?;
        object.serialize_field("oov", &self.oov)?;
        object.serialize_field("log10", &self.log10)?;
        object.serialize_field("perplexity", &self.perplexity())?;
        object.serialize_field("perplexity_without_oov", &self.perplexity_without_oov())?;
        object.serialize_field("bits_per_character", &self.bits_per_character())?;
        object.end()
    }
}
