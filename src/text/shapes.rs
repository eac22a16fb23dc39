//! Tells unknown words apart by their first and last letters.
//!
//! A model may have tokens such as `<unk:o*re>`. Each stands for the unknown words that start and end so, and
//! that no more exact one fits. The names alone say all this, so mixtures and bridges need no more than them.

use foldhash::{HashMap, HashSet};
use unicode_normalization::UnicodeNormalization;

use super::{Token, is_letter};

/// The ends of a word, without letter case or punctuation. They are bytes of UTF-8, less those that only name a script.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Edges {
    head: [u8; 3],
    /// Backwards.
    tail: [u8; 3],
    /// Up to `LONG`.
    length: u16,
}

const LONG: u16 = 4;

impl Edges {
    /// How many first and last bytes a shape may hold, in the order in which they are tried.
    pub const PATTERNS: [(usize, usize); 11] =
        [(2, 2), (0, 3), (3, 0), (1, 2), (2, 1), (0, 2), (2, 0), (1, 1), (0, 1), (1, 0), (0, 0)];

    /// The edges of `word`.
    pub fn of(word: &str) -> Self {
        let mut edges = Self::default();
        for letter in word.nfd().flat_map(char::to_lowercase).filter(|&c| is_letter(c)) {
            letter.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| edges.push(byte));
        }
        edges
    }

    /// Takes in the next byte of the word's decomposed, lower-case letters.
    #[inline]
    pub fn push(&mut self, byte: u8) {
        if byte < 0xc0 {
            let byte = if byte.is_ascii_digit() { b'0' } else { byte };
            self.head.get_mut(usize::from(self.length)).into_iter().for_each(|place| *place = byte);
            self.tail = [byte, self.tail[0], self.tail[1]];
            self.length = LONG.min(self.length + 1);
        }
    }

    /// What `pattern` keeps of them; `None` if the word is too short for it.
    pub fn cut(self, (first, last): (usize, usize)) -> Option<Self> {
        let kept = |bytes: [u8; 3], len: usize| std::array::from_fn(|at| if at < len { bytes[at] } else { 0 });
        let shape = Self { head: kept(self.head, first), tail: kept(self.tail, last), length: 0 };
        (usize::from(self.length) >= (first + last).max(1)).then_some(shape)
    }

    /// The name of the token of edges that were [cut](Self::cut). A byte beyond ASCII is `%` and its hex digits.
    pub fn name(self) -> String {
        let shown = |&byte: &u8| match byte {
            0 => String::new(),
            1..0x80 => char::from(byte).into(),
            _ => format!("%{byte:02x}"),
        };
        let (head, tail): (String, String) =
            (self.head.iter().map(shown).collect(), self.tail.iter().rev().map(shown).collect());
        format!("<unk:{head}*{tail}>")
    }

    /// The edges that a token is [named](Self::name) for, if it is.
    pub fn named(name: &[u8]) -> Option<Self> {
        let (head, tail) = str::from_utf8(name.strip_prefix(b"<unk:")?.strip_suffix(b">")?).ok()?.split_once('*')?;
        let bytes = |text: &str| -> Option<Vec<u8>> {
            let mut parts = text.split('%');
            let mut bytes = parts.next()?.as_bytes().to_vec();
            for part in parts {
                bytes.push(u8::from_str_radix(part.get(..2)?, 16).ok()?);
                bytes.extend(part[2..].bytes());
            }
            Some(bytes)
        };
        let (head, tail, mut edges) = (bytes(head)?, bytes(tail)?, Self::default());
        edges.head.get_mut(..head.len())?.copy_from_slice(&head);
        edges.tail.get_mut(..tail.len())?.copy_from_slice(&tail);
        edges.tail[..tail.len()].reverse();
        Some(edges)
    }
}

/// The tokens of a vocabulary that stand for shapes of unknown words.
#[derive(Clone, Debug, Default)]
pub struct Shapes {
    tokens: HashMap<Edges, Token>,
    all: HashSet<Token>,
}

impl Shapes {
    /// Finds them among `names`, which are numbered from zero; `None` if there are none.
    pub fn among<'a>(names: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        let tokens: HashMap<_, _> = names.zip(0..).filter_map(|(name, at)| Some((Edges::named(name)?, at))).collect();
        (!tokens.is_empty()).then(|| Self { all: tokens.values().copied().collect(), tokens })
    }

    /// The token for an unknown word with these `edges`.
    pub fn token(&self, edges: Edges) -> Option<Token> {
        Edges::PATTERNS.into_iter().find_map(|pattern| self.tokens.get(&edges.cut(pattern)?).copied())
    }

    /// Whether `token` is one of them.
    pub fn has(&self, token: Token) -> bool {
        self.all.contains(&token)
    }
}
