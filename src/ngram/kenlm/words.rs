//! The words of a KenLM binary: their hashes, their ids, and the tokens that stand for those.

use super::Id;
use super::header::{Rest, damaged, number_at};
use super::probing::Table;
use crate::base::{Bytes, Error, Result, try_reserve};
use crate::ngram::bits::partition_point;
use crate::ngram::{END, MARKERS, START, UNKNOWN};
use crate::text::{Token, Tokenizer, Units, Vocabulary, words};

/// Appleby's MurmurHash64A, with seed zero.
fn hash(word: &[u8]) -> u64 {
    const FACTOR: u64 = 0xc6a4_a793_5bd1_e995;
    let fold = |value: u64| value ^ value >> 47;
    let (whole, tail) = word.as_chunks::<8>();
    let mut hash = whole.iter().fold((word.len() as u64).wrapping_mul(FACTOR), |hash, chunk| {
        (hash ^ fold(u64::from_le_bytes(*chunk).wrapping_mul(FACTOR)).wrapping_mul(FACTOR)).wrapping_mul(FACTOR)
    });
    if !tail.is_empty() {
        hash = (hash ^ tail.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))).wrapping_mul(FACTOR);
    }
    fold(fold(hash).wrapping_mul(FACTOR))
}

/// Where a word's hash is looked up.
#[derive(Clone)]
pub enum Hashes {
    Table(Table),
    /// Ascending, from that of id 1.
    Sorted(Bytes),
}

/// The file's ids, in which only `<unk>` has a fixed place, and our tokens: the markers, then the other ids in order.
#[derive(Clone)]
pub struct Ids {
    hashes: Hashes,
    /// The number of ids.
    pub len: u32,
    /// The ids of the markers. As in KenLM, one that the file lacks is the unknown word.
    markers: [Id; 3],
    /// Those of `<s>` and `</s>`, ascending, with the largest number for one that is lacking.
    skipped: [Id; 2],
}

impl Ids {
    pub fn new(hashes: Hashes, len: u32) -> Result<Self> {
        let mut ids = Self { hashes, len, markers: [0; 3], skipped: [0; 2] };
        let [start, end] = [START, END].map(|marker| ids.find(MARKERS[marker as usize].as_bytes()));
        if start == end && start != 0 {
            return Err(damaged("<s> and </s> are the same word"));
        }
        ids.markers = [0, start, end];
        ids.skipped = [start, end].map(|id| if id == 0 { Id::MAX } else { id });
        ids.skipped.sort_unstable();
        Ok(ids)
    }

    /// The id of `word`; that of the unknown word is zero.
    pub fn find(&self, word: &[u8]) -> Id {
        let hash = hash(word);
        let id = match &self.hashes {
            Hashes::Table(table) => table.find(hash).map_or(0, |value| number_at(value, 0)),
            Hashes::Sorted(hashes) => {
                let at = |index: u64| number_at::<u64>(hashes, 8 * index as usize);
                let index = partition_point(hashes.len() as u64 / 8, |index| at(index) < hash);
                if at(index) == hash { index as Id + 1 } else { 0 }
            }
        };
        if id < self.len { id } else { 0 }
    }

    /// The number of tokens.
    pub fn tokens(&self) -> u32 {
        self.len + self.skipped.iter().filter(|&&id| id == Id::MAX).count() as u32
    }

    /// The id of `token`; a token out of range is the unknown word.
    #[inline(always)]
    pub fn id(&self, token: Token) -> Id {
        if let Some(&id) = self.markers.get(token as usize) {
            return id;
        }
        let id = self.skipped.iter().fold(token - END, |id, &skipped| id + Id::from(id >= skipped));
        if id < self.len { id } else { 0 }
    }

    fn token(&self, id: Id) -> Token {
        let ordinary = || id + END - self.skipped.iter().filter(|&&skipped| skipped < id).count() as Token;
        self.markers.iter().position(|&marker| marker == id).map_or_else(ordinary, |marker| marker as Token)
    }

    /// The vocabulary of the strings that end the file, each closed by a zero byte. Anything may follow them.
    pub fn read_vocabulary(&self, rest: &Rest<'_>) -> Result<Vocabulary> {
        let (text, mut by_id, mut start) = (&rest.file[rest.offset..], Vec::new(), 0);
        try_reserve(&mut by_id, self.len as usize)?;
        let ends = memchr::memchr_iter(0, text).take(self.len as usize);
        by_id.extend(ends.map(|end| &text[std::mem::replace(&mut start, end + 1)..end]));
        if by_id.first().is_some_and(|&first| first != b"<unk>") {
            return Err(damaged("its words are not where its header puts them"));
        }
        if by_id.len() < self.len as usize {
            return Err(rest.cut_off());
        }
        self.vocabulary(|token| by_id[self.id(token) as usize].to_vec())
    }

    /// The markers, and the `name` of every other token.
    fn vocabulary(&self, name: impl Fn(Token) -> Vec<u8>) -> Result<Vocabulary> {
        let mut names = Vec::new();
        try_reserve(&mut names, self.tokens() as usize)?;
        names.extend(MARKERS.map(Vec::from).into_iter().chain((END + 1..self.tokens()).map(name)));
        Vocabulary::new(&names)
    }

    /// Fails unless the hash of each of the file's strings leads to its token.
    pub fn verify(&self, vocabulary: &Vocabulary) -> Result<()> {
        let mut words = vocabulary.iter().zip(0..).skip(MARKERS.len());
        match words.find(|&(word, token)| self.token(self.find(word)) != token) {
            Some((word, _)) => Err(damaged(format!("the word {:?} has no hash", String::from_utf8_lossy(word)))),
            None => Ok(()),
        }
    }
}

/// The tokeniser of a file that holds its words' hashes but not their strings.
pub struct HashedWords {
    ids: Ids,
    /// Names such as `<word 17>`, which no word can have.
    vocabulary: Vocabulary,
}

impl HashedWords {
    pub fn new(ids: Ids) -> Result<Self> {
        Ok(Self { vocabulary: ids.vocabulary(|token| format!("<word {token}>").into_bytes())?, ids })
    }

    pub fn token(&self, word: &[u8]) -> Token {
        let marker = MARKERS.iter().position(|marker| marker.as_bytes() == word);
        marker.map_or_else(|| self.ids.token(self.ids.find(word)), |marker| marker as Token)
    }
}

impl Tokenizer for HashedWords {
    fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    fn units(&self) -> Units {
        Units::Words
    }

    fn encode(&self, text: &str, out: &mut Vec<Token>) -> Result<()> {
        let mut tokens = words(text.as_bytes()).map(|word| (word, self.token(word))).peekable();
        // A line already wrapped in sentence markers means the same as the bare line.
        tokens.next_if(|&first| matches!(first, (_, START) | (b"<S>", UNKNOWN)));
        while let Some(next) = tokens.next() {
            if tokens.peek().is_some() || !matches!(next, (_, END) | (b"</S>", UNKNOWN)) {
                out.push(next.1);
            }
        }
        Ok(())
    }

    fn spell(&self, token: Token, out: &mut Vec<u8>) {
        if token != START && token != END {
            out.push(b' ');
            out.extend_from_slice(self.vocabulary.word(token));
        }
    }

    fn check_spellings(&self) -> Result<()> {
        Err(Error::unsupported(
            "this KenLM binary lacks its words' strings, so it can only score text; \
             use the ARPA file that it was built from, or run build_binary without -v",
        ))
    }
}
