//! SentencePiece's normalisation: a table of replacements, then the handling of spaces.

use serde_json::{Value, json};
use tokenizers::normalizers::Precompiled;

use super::json::{replace, unreadable};
use super::protobuf::{self, Field};
use crate::base::{Error, Result};
use crate::text::segmenter::SPACE;

pub struct Normalizer {
    /// A Darts double-array trie from byte strings to offsets in `replacements`; may be empty.
    trie: Vec<u32>,
    /// Strings that each end in NUL.
    replacements: String,
    leading_space: bool,
    squeeze_spaces: bool,
    space: char,
}

impl Normalizer {
    /// Reads a `NormalizerSpec` message.
    pub fn parse(message: &[u8]) -> Result<Self> {
        let mut normalizer = Self {
            trie: Vec::new(),
            replacements: String::new(),
            leading_space: true,
            squeeze_spaces: true,
            space: SPACE,
        };
        protobuf::read(message, |number, field| {
            match (number, field) {
                (2, Field::Bytes(table)) if !table.is_empty() => {
                    let damaged = || Error::bad_input("the SentencePiece model's normalisation table is damaged");
                    (normalizer.trie, normalizer.replacements) = split_table(table).ok_or_else(damaged)?;
                }
                (3, Field::Integer(on)) => normalizer.leading_space = on != 0,
                (4, Field::Integer(on)) => normalizer.squeeze_spaces = on != 0,
                (5, Field::Integer(0)) => normalizer.space = ' ',
                _ => {}
            }
            Ok(())
        })?;
        Ok(normalizer)
    }

    /// The same work, as the normalisers of a `tokenizer.json`.
    pub fn steps(&self) -> Result<Vec<Value>> {
        let (mut steps, space) = (Vec::new(), self.space.to_string());
        if !self.trie.is_empty() {
            let size = (4 * self.trie.len() as u32).to_le_bytes();
            let table = [&size, bytemuck::cast_slice(&self.trie), self.replacements.as_bytes()].concat();
            steps.push(json!(Precompiled::from(&table).map_err(unreadable)?));
        }
        if self.squeeze_spaces {
            steps.push(json!({"type": "Replace", "pattern": {"Regex": "\\A +| +\\z| +(?= )"}, "content": ""}));
        }
        if self.leading_space {
            steps.push(json!({"type": "Prepend", "prepend": space}));
        }
        steps.push(replace(" ", &space));
        Ok(steps)
    }

    /// The length of the longest start of `text` that the table lists, and its replacement.
    fn replacement(&self, text: &str) -> Option<(usize, &str)> {
        let offset = |unit: u32| ((unit >> 10) << ((unit & 1 << 9) >> 6)) as usize;
        let (mut node, mut longest) = (offset(*self.trie.first()?), None);
        for (len, byte) in (1..).zip(text.bytes()) {
            node ^= usize::from(byte);
            let Some(&unit) = self.trie.get(node).filter(|&&unit| unit & 0x8000_00ff == u32::from(byte)) else { break };
            node ^= offset(unit);
            if unit & 1 << 8 != 0 && text.is_char_boundary(len) {
                longest = Some((len, (self.trie.get(node)? & 0x7fff_ffff) as usize));
            }
        }
        let (len, start) = longest?;
        Some((len, self.replacements.get(start..)?.split('\0').next()?))
    }

    /// Normalises `text`. Where `symbol` gives a length, that many bytes are not replaced.
    pub fn apply(&self, mut text: &str, symbol: impl Fn(&str) -> Option<usize>) -> String {
        let mut out = String::with_capacity(2 * text.len());
        if self.leading_space && !text.is_empty() {
            out.push(self.space);
        }
        let mut after_space = true;
        while let Some(first) = text.chars().next() {
            let kept = |len: usize| (len, &text[..len]);
            let (len, mut part) =
                symbol(text).map(kept).or_else(|| self.replacement(text)).unwrap_or(kept(first.len_utf8()));
            if after_space && self.squeeze_spaces {
                part = part.trim_start_matches(' ');
            }
            if !part.is_empty() {
                out.extend(part.chars().map(|letter| if letter == ' ' { self.space } else { letter }));
                after_space = part.ends_with(' ');
            }
            text = &text[len..];
        }
        if self.squeeze_spaces {
            out.truncate(out.trim_end_matches(self.space).len());
        }
        out
    }
}

/// The table is the trie's size in bytes, the trie, and the replacements.
fn split_table(table: &[u8]) -> Option<(Vec<u32>, String)> {
    let (size, rest) = table.split_first_chunk()?;
    let (trie, replacements) = rest.split_at_checked(u32::from_le_bytes(*size) as usize)?;
    let trie = trie.as_chunks().0.iter().map(|&unit| u32::from_le_bytes(unit)).collect();
    Some((trie, String::from_utf8(replacements.to_vec()).ok()?))
}
