//! The letter case that a list of words is written in.

use std::borrow::Cow;

use super::nfc;

/// Words are in one letter case if this share of those that have any case are.
const ONE_CASE: f64 = 0.95;

/// A habit of letter case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    /// Small letters only.
    Lower,
    /// Capitals only.
    Upper,
    /// Both, or whatever a word comes with.
    Kept,
}

/// Whether `name` is a marker in angle brackets, such as `<unk>`, and no word that text spells.
pub fn is_marker(name: &[u8]) -> bool {
    matches!(name, [b'<', _, .., b'>'])
}

impl Case {
    /// `None` if the words have no letter case.
    pub fn of<'a>(words: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        let (mut cased, mut lower, mut upper) = (0.0, 0.0, 0.0);
        for word in words.filter(|word| !is_marker(word)).filter_map(|word| str::from_utf8(word).ok()) {
            let (small, capital) = (word.contains(char::is_lowercase), word.contains(char::is_uppercase));
            cased += f64::from(small || capital);
            lower += f64::from(small && !capital);
            upper += f64::from(capital && !small);
        }
        let found =
            [(Self::Lower, lower), (Self::Upper, upper)].into_iter().find(|(_, count)| *count >= ONE_CASE * cased);
        (cased > 0.0).then(|| found.map_or(Self::Kept, |(case, _)| case))
    }

    /// `text` in this case, and in NFC.
    pub fn apply(self, text: &str) -> Cow<'_, str> {
        match self {
            Self::Lower => nfc(&text.replace('İ', "i").to_lowercase()).into_owned().into(),
            Self::Upper => nfc(&text.to_uppercase()).into_owned().into(),
            Self::Kept => nfc(text),
        }
    }
}
