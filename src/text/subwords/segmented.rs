//! The tokeniser of a network that is trained over a segmenter's pieces. It has the tokens of an n-gram that was
//! estimated on the same text with the same segmenter, so the two can be mixed.

use std::collections::BTreeSet;

use super::{Encoder, Format, Listing, Settings, Subwords};
use crate::base::{Bytes, Result};
use crate::text::{Lines, Segmenter, Token, nfc, without_markers};

/// The first tokens, in order.
pub(super) const MARKERS: [&str; 3] = ["<unk>", "<s>", "</s>"];

pub(super) fn encoder(segmenter: Segmenter, numbers: &Subwords) -> Encoder {
    let tokenizer = segmenter.tokenizer(numbers.vocabulary.clone(), Subwords::UNKNOWN);
    Encoder::Segmenter(segmenter, tokenizer)
}

impl Subwords {
    /// In a tokeniser that [`Self::over`] made, the token that no text gives.
    pub const UNKNOWN: Token = 0;
    /// Likewise, the start of a sentence.
    pub const START: Token = 1;
    /// Likewise, its end.
    pub const END: Token = 2;

    /// What cuts the text, in a tokeniser that [`Self::over`] made.
    pub(in crate::text) fn segmenter(&self) -> Result<Option<&Segmenter>> {
        Ok(if let Encoder::Segmenter(segmenter, _) = self.encoder()? { Some(segmenter) } else { None })
    }

    /// Numbers the markers, the pieces and bytes of `segmenter`, and any other piece that it cuts `texts` into.
    pub fn over(segmenter: &Segmenter, texts: impl IntoIterator<Item = Result<Lines>>) -> Result<Self> {
        let (mut names, mut pieces) = (BTreeSet::from_iter(segmenter.pieces()), String::new());
        for lines in texts {
            let mut lines = lines?;
            while let Some(line) = lines.next_text()? {
                segmenter.split(&nfc(without_markers(line)), &mut pieces).map_err(|error| error.at(lines.place()))?;
                let new = pieces.split(' ').filter(|&name| !name.is_empty() && !names.contains(name));
                names.extend(new.map(String::from).collect::<Vec<_>>());
            }
        }
        let markers = MARKERS.map(|name| (name.to_owned(), Vec::new()));
        let pieces = names.iter().map(|name| (name.clone(), segmenter.spelling(name).into_owned()));
        let listing: Listing = (0..).zip(markers.into_iter().chain(pieces)).collect();
        let settings = Settings {
            format: Format::Segmenter,
            whole_words: false,
            unknown: Some(Self::UNKNOWN),
            splits_controls: false,
        };
        Self::listed(settings, &listing, None, Bytes::copy_of(segmenter.definition())?)
    }
}
