//! What each of a search's tokens writes, as phrases see it. It is made once, and serves any list of them.

use std::sync::Arc;

use foldhash::HashSet;

use super::{GAP, read};
use crate::base::{Device, Result};
use crate::lm::{Info, Vector, check_batch};
use crate::text::{Token, Tokenizer};

/// What one token writes.
#[derive(Default)]
pub(super) struct Piece {
    /// Whether it first ends the word before it.
    pub opens: bool,
    /// The letters up to the next gap.
    pub head: Box<[u8]>,
    /// The symbols from that gap on.
    pub rest: Box<[u8]>,
    /// In place of `head` and `rest`, bytes that are not whole characters.
    pub bytes: Box<[u8]>,
}

impl Piece {
    fn new(spelling: &[u8]) -> Self {
        let Ok(text) = str::from_utf8(spelling) else {
            return Self { opens: spelling[0] == b' ', bytes: spelling.into(), ..Self::default() };
        };
        let mut symbols = Vec::new();
        read(text, &mut symbols);
        let gaps = symbols.iter().take_while(|&&symbol| symbol == GAP).count();
        let letters = symbols[gaps..].iter().take_while(|&&symbol| symbol != GAP).count();
        let (head, rest) = symbols[gaps..].split_at(letters);
        Self { opens: gaps > 0, head: head.into(), rest: rest.into(), bytes: Box::default() }
    }

    /// Whether its own score leaves the word as it is.
    pub fn is_idle(&self) -> bool {
        !self.opens && self.head.is_empty()
    }
}

/// The tokens of a search, cut into what they do to a word.
pub struct Pieces {
    pub(super) info: Info,
    pub(super) pieces: Vec<Piece>,
    /// The tokens that go on with a word, and those that open one, in the order of their heads.
    pub(super) sorted: [Vec<Token>; 2],
    /// One for each token that opens a word, and for each idle one.
    pub(super) openers: Arc<Vector>,
    pub(super) idlers: Arc<Vector>,
    /// The heads of `sorted`; `None` if there are tokens for single bytes, which spell anything.
    heads: Option<[HashSet<Box<[u8]>>; 2]>,
    longest_head: usize,
}

impl Pieces {
    /// Reads the tokens of `tokenizer`, of which `end` ends a sentence.
    pub fn new(tokenizer: Arc<dyn Tokenizer>, end: Token) -> Result<Self> {
        let tokens = 0..tokenizer.vocabulary().len() as Token;
        check_batch(0, &[], &[end], tokens.len())?;
        let (mut spelling, mut has_bytes) = (Vec::new(), false);
        let piece = |token| {
            spelling.clear();
            if token == end {
                spelling.push(b' ');
            } else {
                tokenizer.spell(token, &mut spelling);
            }
            has_bytes |= matches!(spelling[..], [0x80..=0xff]);
            Piece::new(&spelling)
        };
        let pieces: Vec<Piece> = tokens.clone().map(piece).collect();
        let those =
            |test: &dyn Fn(&Piece) -> bool| tokens.clone().filter(|&t| test(&pieces[t as usize])).collect::<Vec<_>>();
        let head = |token: &Token| &pieces[*token as usize].head;
        let sorted = [false, true].map(|opens| {
            let mut sorted = those(&|piece| piece.opens == opens && !piece.is_idle());
            sorted.sort_by_key(head);
            sorted
        });
        let idle = those(&Piece::is_idle);
        let (unknown, context_length, max_length, device) = (None, None, None, Device::Cpu);
        Ok(Self {
            info: Info { tokenizer, end, unknown, normalised: false, context_length, max_length, device },
            openers: Vector::dense(pieces.iter().map(|piece| f32::from(piece.opens)).collect()),
            idlers: Vector::sparse(idle.clone(), vec![1.0; idle.len()]),
            heads: (!has_bytes).then(|| sorted.each_ref().map(|tokens| tokens.iter().map(head).cloned().collect())),
            longest_head: pieces.iter().map(|piece| piece.head.len()).max().unwrap_or(0),
            sorted,
            pieces,
        })
    }

    /// Whether some tokens write each word of `key`.
    pub(super) fn can_spell(&self, key: &[u8]) -> bool {
        let Some([continuing, opening]) = &self.heads else { return true };
        let mut reached = Vec::new();
        key.split(|&symbol| symbol == GAP).all(|word| {
            reached.clear();
            reached.push(true);
            for end in 1..=word.len() {
                let mut starts = (end.saturating_sub(self.longest_head)..end).rev();
                let continued = starts.any(|start| reached[start] && continuing.contains(&word[start..end]));
                reached.push(continued || opening.contains(&word[..end]));
            }
            reached[word.len()]
        })
    }
}
