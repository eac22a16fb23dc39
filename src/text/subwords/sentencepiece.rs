//! SentencePiece models, unigram and BPE. They cut text into named pieces; numbering those is up to the
//! caller, because Marian, M2M100 and NLLB each have a numbering of their own.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use super::normalizer::Normalizer;
use super::prefixes::Prefixes;
use super::protobuf::{self, Field};
use crate::base::{Bytes, Error, Result, try_filled};
use crate::text::segmenter::{SPACE, fallback_byte};
use crate::text::{Token, Vocabulary};

/// How much less likely than the rarest piece an unknown character is, as a logarithm.
const UNKNOWN_PENALTY: f32 = 10.0;

/// An entry of a vocabulary.
#[derive(Clone, Debug)]
pub struct Piece {
    /// What the vocabulary calls it.
    pub name: String,
    /// Whether it adds nothing to the text.
    pub control: bool,
    /// Whether its name is found in text as it stands, before the rest is cut into pieces.
    pub whole: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Normal,
    Unknown,
    Control,
    /// Defined by the user, and never split.
    Symbol,
    /// A byte, or a piece that was taken out of use.
    Reserved,
}

/// A SentencePiece model.
pub struct SentencePiece {
    bytes: Bytes,
    names: Vocabulary,
    kinds: Vec<Kind>,
    scores: Vec<f32>,
    unknown: String,
    unknown_score: f32,
    prefixes: Prefixes,
    /// In bytes.
    longest_symbol: usize,
    pub(super) merges: bool,
    byte_fallback: bool,
    pub(super) normalizer: Normalizer,
}

impl SentencePiece {
    /// Reads the contents of a model file.
    pub fn parse(bytes: Bytes) -> Result<Self> {
        let (mut names, mut kinds, mut scores) = (Vec::new(), Vec::new(), Vec::new());
        let (mut merges, mut byte_fallback, mut normalizer) = (false, false, None);
        let refuse = |what: &str| Err(Error::unsupported(format!("SentencePiece models {what} are not supported")));
        protobuf::read(&bytes, |number, field| match (number, field) {
            (1, Field::Bytes(piece)) => {
                let (mut name, mut kind, mut score) = (&[][..], Kind::Normal, 0.0);
                protobuf::read(piece, |number, field| {
                    match (number, field) {
                        (1, Field::Bytes(bytes)) => name = bytes,
                        (2, Field::Float(value)) => score = value,
                        (3, Field::Integer(2)) => kind = Kind::Unknown,
                        (3, Field::Integer(3)) => kind = Kind::Control,
                        (3, Field::Integer(4)) => kind = Kind::Symbol,
                        (3, Field::Integer(5..)) => kind = Kind::Reserved,
                        _ => {}
                    }
                    Ok(())
                })?;
                names.push(name);
                kinds.push(kind);
                scores.push(score);
                Ok(())
            }
            (2, Field::Bytes(trainer)) => protobuf::read(trainer, |number, field| {
                match (number, field) {
                    // The character model, number 4, is a unigram model whose pieces are all one long.
                    (3, Field::Integer(2)) => merges = true,
                    (3, Field::Integer(3)) => return refuse("of whole words"),
                    (24, Field::Integer(1)) => return refuse("with treat_whitespace_as_suffix"),
                    (35, Field::Integer(on)) => byte_fallback = on != 0,
                    _ => {}
                }
                Ok(())
            }),
            (3, Field::Bytes(message)) => Normalizer::parse(message).map(|parsed| normalizer = Some(parsed)),
            _ => Ok(()),
        })?;
        let of_kind =
            |wanted: Kind| kinds.iter().enumerate().filter(move |(_, kind)| **kind == wanted).map(|(id, _)| id);
        let (Some(unknown), Some(normalizer)) = (of_kind(Kind::Unknown).next(), normalizer) else {
            return Err(Error::bad_input("this is not a SentencePiece model, or it is cut off"));
        };
        Ok(Self {
            unknown: String::from_utf8_lossy(names[unknown]).into_owned(),
            unknown_score: of_kind(Kind::Normal).map(|id| scores[id]).fold(0.0, f32::min) - UNKNOWN_PENALTY,
            prefixes: Prefixes::new(&names),
            longest_symbol: of_kind(Kind::Symbol).map(|id| names[id].len()).max().unwrap_or(0),
            names: Vocabulary::new(&names)?,
            bytes: bytes.clone(),
            kinds,
            scores,
            merges,
            byte_fallback,
            normalizer,
        })
    }

    /// The pieces, as the model itself numbers them.
    pub fn pieces(&self) -> BTreeMap<Token, Piece> {
        let pieces = self.names.iter().zip(&self.kinds).map(|(name, kind)| Piece {
            name: String::from_utf8_lossy(name).into_owned(),
            control: matches!(kind, Kind::Control | Kind::Unknown),
            whole: false,
        });
        (0..).zip(pieces).collect()
    }

    pub(super) fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    pub(super) fn unknown(&self) -> &str {
        &self.unknown
    }

    pub(super) fn spelling(&self, piece: &Piece) -> Vec<u8> {
        match fallback_byte(&piece.name) {
            _ if piece.control => Vec::new(),
            Some(byte) if self.byte_fallback => vec![byte],
            _ => piece.name.replace(SPACE, " ").into_bytes(),
        }
    }

    /// The kind and score of a piece that text may be cut into.
    fn find(&self, piece: &str) -> Option<(Kind, f32)> {
        let id = self.names.token(piece.as_bytes())? as usize;
        matches!(self.kinds[id], Kind::Normal | Kind::Symbol).then(|| (self.kinds[id], self.scores[id]))
    }

    /// The score of a piece that text may be cut into.
    pub(super) fn score(&self, piece: &str) -> Option<f32> {
        self.find(piece).map(|(_, score)| score)
    }

    /// The length of the longest symbol that `text` starts with.
    fn symbol(&self, text: &str) -> Option<usize> {
        let is_symbol = |piece| matches!(self.find(piece), Some((Kind::Symbol, _)));
        let start = &text.as_bytes()[..self.longest_symbol.min(text.len())];
        self.prefixes.lengths(start).filter(|&len| text.get(..len).is_some_and(is_symbol)).last()
    }

    /// Shows `visit` the pieces of `text`. A run of unknown characters is one piece, or else its bytes.
    pub(super) fn cut(&self, text: &str, mut visit: impl FnMut(&str) -> Result<()>) -> Result<()> {
        let text = self.normalizer.apply(text, |rest| self.symbol(rest));
        let ends = if self.merges { self.merge(&text)? } else { self.best_path(&text)? };
        let (mut start, is_known) = (0, |start: usize| self.find(&text[start..ends[start]]).is_some());
        while start < text.len() {
            let (known, mut end) = (is_known(start), ends[start]);
            while !known && end < text.len() && !is_known(end) {
                end = ends[end];
            }
            if !known && self.byte_fallback {
                text[start..end].bytes().try_for_each(|byte| visit(&format!("<0x{byte:02X}>")))?;
            } else {
                visit(&text[start..end])?;
            }
            start = end;
        }
        Ok(())
    }

    /// The likeliest cut, by Viterbi's method: the piece that starts at `i` ends at `ends[i]`.
    fn best_path(&self, text: &str) -> Result<Vec<usize>> {
        // For each place, the best score of the text before it, and where that path's last piece starts.
        let mut best = try_filled(None::<(f32, usize)>, text.len() + 1)?;
        for (start, first) in text.char_indices() {
            let before = best[start].map_or(0.0, |(score, _)| score);
            let shortest = start + first.len_utf8();
            let longer =
                self.prefixes.lengths(&text.as_bytes()[start..]).map(|len| start + len).filter(|&end| end > shortest);
            for end in std::iter::once(shortest).chain(longer) {
                let score = match text.get(start..end).and_then(|piece| self.find(piece)) {
                    Some((Kind::Symbol, _)) => 0.1 * (end - start - 1) as f32,
                    Some((_, score)) => score,
                    None if end == shortest => self.unknown_score,
                    None => continue,
                };
                if best[end].is_none_or(|(other, _)| before + score > other) {
                    best[end] = Some((before + score, start));
                }
            }
        }
        let (mut ends, mut end) = (try_filled(0, text.len())?, text.len());
        while let Some((_, start)) = best[end] {
            (ends[start], end) = (end, start);
        }
        Ok(ends)
    }

    /// Joins neighbours while any pair is a piece, the best first and then the leftmost. Gives ends as above.
    fn merge(&self, text: &str) -> Result<Vec<usize>> {
        // A place that starts no piece has the end zero. `starts` links each piece to the one before.
        let (mut ends, mut starts) = (try_filled(0, text.len())?, try_filled(None, text.len() + 1)?);
        let mut pairs = BinaryHeap::new();
        let pair = |left: usize, middle: usize, end: usize| {
            let is_symbol = |piece| self.longest_symbol > 0 && matches!(self.find(piece), Some((Kind::Symbol, _)));
            let (_, score) = self.find(&text[left..end])?;
            // Integers that are ordered as the scores are.
            let bits = (score + 0.0).to_bits() as i32;
            let rank = if bits < 0 { bits ^ i32::MAX } else { bits };
            (!is_symbol(&text[left..middle]) && !is_symbol(&text[middle..end])).then_some((
                rank,
                Reverse(left),
                middle,
                end,
            ))
        };
        let mut start = 0;
        while let Some(first) = text[start..].chars().next() {
            let end = start + self.symbol(&text[start..]).unwrap_or(first.len_utf8());
            (ends[start], starts[end]) = (end, Some(start));
            pairs.extend(starts[start].and_then(|left| pair(left, start, end)));
            start = end;
        }
        while let Some((_, Reverse(left), middle, end)) = pairs.pop() {
            if ends[left] == middle && ends[middle] == end {
                (ends[left], ends[middle], starts[end]) = (end, 0, Some(left));
                pairs.extend(starts[left].and_then(|before| pair(before, left, end)));
                pairs.extend(ends.get(end).and_then(|&after| pair(left, end, after)));
            }
        }
        Ok(ends)
    }
}
