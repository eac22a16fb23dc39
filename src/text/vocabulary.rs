//! Words and their ids, in arrays that a model file holds as they are, so that opening builds nothing.

use std::sync::OnceLock;

use xxhash_rust::xxh3::xxh3_64;

use crate::base::{Array, ArrayBuilder, Container, Error, Result};

/// The id of a word or piece: its position in a [`Vocabulary`].
pub type Token = u32;

/// A damaged file's words can overlap, and so be far more text than it holds. Opening reads none of them, so the first
/// word of more than so many bytes has them checked.
const LONG_WORD: usize = 256;

/// An immutable list of byte strings, searchable in both directions. Clones share it.
#[derive(Clone, Debug)]
pub struct Vocabulary {
    /// The words, end to end.
    text: Array<u8>,
    /// Word `i` is `text[offsets[i]..offsets[i + 1]]`.
    offsets: Array<u32>,
    /// A linear-probing table, at most half full, of token + 1; zero is an empty slot.
    table: Array<u32>,
    is_in_order: OnceLock<bool>,
}

impl Vocabulary {
    /// Numbers `words` from zero. Where a word repeats, [`Self::token`] finds the first.
    pub fn new<W: AsRef<[u8]>>(words: &[W]) -> Result<Self> {
        let size: usize = words.iter().map(|word| word.as_ref().len()).sum();
        if u32::try_from(size).is_err() || words.len() > i32::MAX as usize {
            return Err(Error::unsupported("a vocabulary is limited to 2^31 words, and 4 GiB of text"));
        }
        let mut text = ArrayBuilder::<u8>::zeroed(size)?;
        let mut offsets = ArrayBuilder::<u32>::zeroed(words.len() + 1)?;
        let mut table = ArrayBuilder::<u32>::zeroed((2 * words.len()).next_power_of_two())?;
        for (token, word) in words.iter().map(W::as_ref).enumerate() {
            let start = offsets[token] as usize;
            text[start..start + word.len()].copy_from_slice(word);
            offsets[token + 1] = (start + word.len()) as u32;
            let slot = slots(word, table.len())
                .find(|&slot| table[slot] == 0 || words[table[slot] as usize - 1].as_ref() == word);
            if let Some(slot) = slot.filter(|&slot| table[slot] == 0) {
                table[slot] = token as u32 + 1;
            }
        }
        Ok(Self { text: text.freeze(), offsets: offsets.freeze(), table: table.freeze(), is_in_order: true.into() })
    }

    /// Reads in place what [`Self::store`] wrote.
    #[doc(hidden)]
    pub fn load(container: &Container) -> Result<Self> {
        let vocabulary = Self {
            text: container.array("vocabulary.text")?,
            offsets: container.array("vocabulary.offsets")?,
            table: container.array("vocabulary.table")?,
            is_in_order: OnceLock::new(),
        };
        if vocabulary.offsets.is_empty() || !vocabulary.table.len().is_power_of_two() {
            return Err(Error::bad_input("the model file is damaged: its vocabulary has an impossible size"));
        }
        Ok(vocabulary)
    }

    /// Adds the vocabulary's sections to `container`.
    #[doc(hidden)]
    pub fn store(&self, container: &mut Container) {
        container.insert("vocabulary.text", self.text.bytes().clone());
        container.insert("vocabulary.offsets", self.offsets.bytes().clone());
        container.insert("vocabulary.table", self.table.bytes().clone());
    }

    /// The number of words.
    #[inline]
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Whether there are no words.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The word numbered `token`; empty if there is none.
    #[inline]
    pub fn word(&self, token: Token) -> &[u8] {
        let Some(&[start, end, ..]) = self.offsets.get(token as usize..) else { return &[] };
        let word = self.text.get(start as usize..end as usize).unwrap_or_default();
        if word.len() <= LONG_WORD || *self.is_in_order.get_or_init(|| self.offsets.is_sorted()) { word } else { &[] }
    }

    /// The id of exactly these bytes.
    #[inline]
    pub fn token(&self, word: &[u8]) -> Option<Token> {
        slots(word, self.table.len())
            .map_while(|slot| self.table[slot].checked_sub(1))
            .find(|&token| self.word(token) == word && (token as usize) < self.len())
    }

    /// The words, in the order of their ids.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.len() as Token).map(|token| self.word(token))
    }
}

impl PartialEq for Vocabulary {
    fn eq(&self, other: &Self) -> bool {
        *self.offsets == *other.offsets && *self.text == *other.text
    }
}

/// Every slot of a table of `size` (a power of two), starting at the word's own.
fn slots(word: &[u8], size: usize) -> impl Iterator<Item = usize> + use<> {
    let home = xxh3_64(word) as usize;
    (0..size).map(move |step| home.wrapping_add(step) & (size - 1))
}
