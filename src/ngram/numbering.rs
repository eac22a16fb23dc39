//! Numbers words while text or an ARPA file is read, where finding them is most of the work.

use foldhash::HashMap;

use crate::text::Token;

/// Words and their numbers. A short word is its own key, which saves following a pointer to compare it.
#[derive(Default)]
pub struct Numbering {
    short: HashMap<[u64; 2], Token>,
    long: HashMap<Box<[u8]>, Token>,
    /// The words, by number.
    pub words: Vec<Box<[u8]>>,
}

/// The bytes of a word of at most 15 bytes, and its length, by overlapping reads.
#[inline]
fn short_key(word: &[u8]) -> Option<[u64; 2]> {
    let len = word.len() as u64;
    if let (Some(first), Some(last)) = (word.first_chunk::<8>(), word.last_chunk::<8>()) {
        (len < 16).then(|| [u64::from_le_bytes(*first), u64::from_le_bytes(*last) & !0xff | len])
    } else if let (Some(first), Some(last)) = (word.first_chunk::<4>(), word.last_chunk::<4>()) {
        Some([u64::from(u32::from_le_bytes(*first)) << 32 | u64::from(u32::from_le_bytes(*last)), len])
    } else {
        Some([u32::from_le_bytes([*word.first()?, word[word.len() / 2], word[word.len() - 1], 0]).into(), len])
    }
}

impl Numbering {
    #[inline]
    pub fn get(&self, word: &[u8]) -> Option<Token> {
        short_key(word).map_or_else(|| self.long.get(word), |key| self.short.get(&key)).copied()
    }

    /// Makes `word` another name of `token`.
    pub fn alias(&mut self, word: &[u8], token: Token) {
        match short_key(word) {
            Some(key) => self.short.insert(key, token),
            None => self.long.insert(word.into(), token),
        };
    }

    pub fn get_or_add(&mut self, word: &[u8]) -> Token {
        self.get(word).unwrap_or_else(|| {
            self.alias(word, self.words.len() as Token);
            self.words.push(word.into());
            self.words.len() as Token - 1
        })
    }
}
