//! KenLM's binary files (format 5), queried in place with the results that KenLM gives.
//!
//! Both of its structures find an n-gram from its last word leftwards, and hold every n-gram's suffix. So a state is
//! the history's words, and a context's successors can be found only by trying every word. Values are log10 until
//! they leave this module. Every read is checked, so any file and any state are safe.

mod convert;
mod header;
mod probing;
mod trie;
mod words;

use std::sync::Arc;

use super::arpa::from_log10;
use super::bits::{mask, width_of};
use super::{START, State, fast};
use crate::base::{Bytes, Error, Result};
use crate::text::{Token, Tokenizer, Vocabulary};
pub use header::has_magic;
use header::{Header, Kind, Rest};
use probing::Probing;
use trie::Trie;
pub use words::HashedWords;
use words::{Hashes, Ids};

/// A word's number in the file.
type Id = u32;

#[derive(Clone, Copy)]
struct Values {
    score: f32,
    /// Minus zero if it is zero and the n-gram is the context of none.
    backoff: f32,
}

/// One of the two structures.
trait Search {
    /// What is needed to go on from an n-gram to those that end in it.
    type Node;

    fn unigram(&self, id: Id) -> (Values, Self::Node);

    /// The n-gram of `order` that is `id` followed by the n-gram of `node`.
    fn extend(&self, node: Self::Node, order: usize, id: Id) -> Option<(Values, Self::Node)>;

    /// The values of `last`, then of that with each of `earlier` before it, for as long as those are listed.
    #[inline(always)]
    fn suffixes(&self, last: Id, earlier: &[Id]) -> impl Iterator<Item = Values> {
        let (unigram, node) = self.unigram(last);
        let longer = earlier.iter().zip(2..).scan(Some(node), |node, (&id, order)| {
            let (values, next) = self.extend(node.take()?, order, id)?;
            *node = Some(next);
            Some(values)
        });
        std::iter::once(unigram).chain(longer)
    }
}

enum Structure {
    Probing(Probing),
    Trie(Trie),
}

/// Evaluates `$body` with `$search` bound to the file's structure.
macro_rules! with_search {
    ($kenlm:expr, $search:ident => $body:expr) => {
        match &$kenlm.structure {
            Structure::Probing($search) => $body,
            Structure::Trie($search) => $body,
        }
    };
}

const STATE_BITS: usize = 8 * size_of::<State>();
/// Room for a history, newest word first.
type History = [Id; super::MAX_ORDER];

/// A KenLM binary, read in place.
pub struct Kenlm {
    /// What to call its kind.
    pub name: &'static str,
    /// The number of n-grams of each order, with a unigram for every token.
    pub counts: Vec<u64>,
    pub vocabulary: Vocabulary,
    /// What finds words, if the file lacks their strings.
    pub hashed: Option<Arc<HashedWords>>,
    structure: Structure,
    ids: Ids,
    /// A state is fields of this many bits: id + 1 for each word of the history, newest first, and then zeros.
    field_width: u32,
}

impl Kenlm {
    /// Checks the header and the sections' bounds, and reads the words.
    pub fn open(file: &Bytes) -> Result<Self> {
        let mut rest = Rest { file, offset: 0 };
        let header = Header::read(&mut rest)?;
        let (hashes, len, structure) = match header.kind {
            Kind::Probing { has_rest_costs } => {
                let probing = Probing::read(&mut rest, &header, has_rest_costs)?;
                (Hashes::Table(probing.ids.clone()), probing.words as usize, Structure::Probing(probing))
            }
            Kind::Trie { is_quantised, has_short_pointers } => {
                let trie = Trie::read(&mut rest, &header, is_quantised, has_short_pointers)?;
                (Hashes::Sorted(trie.hashes.clone()), trie.hashes.len() / 8 + 1, Structure::Trie(trie))
            }
        };
        fast::Layout::check_words(len)?;
        let (order, field_width) = (header.counts.len(), width_of(len as u64));
        let limit = STATE_BITS / field_width as usize + 1;
        if order > limit {
            return Err(Error::unsupported(format!(
                "a KenLM binary of {len} words is read up to order {limit}, and this one has order {order}; \
                 use the ARPA file that it was built from"
            )));
        }
        let ids = Ids::new(hashes, len as u32)?;
        let hashed = (!header.has_words).then(|| HashedWords::new(ids.clone()).map(Arc::new)).transpose()?;
        let vocabulary =
            hashed.as_ref().map_or_else(|| ids.read_vocabulary(&rest), |hashed| Ok(hashed.vocabulary().clone()))?;
        let counts = [&[vocabulary.len() as u64], &header.counts[1..]].concat();
        Ok(Self { name: header.kind.name(), counts, vocabulary, hashed, structure, ids, field_width })
    }

    /// The words of `state`, written to `room`.
    #[inline(always)]
    fn unpack<'a>(&self, state: &State, room: &'a mut History) -> &'a [Id] {
        let [mut low, mut middle, mut high]: [u64; 3] = bytemuck::cast(*state);
        let (width, mut len) = (self.field_width, 0);
        while len + 1 < self.counts.len() && low & mask(width) != 0 {
            room[len] = (low & mask(width)) as Id - 1;
            (low, middle) = (low >> width | middle << (64 - width), middle >> width | high << (64 - width));
            high >>= width;
            len += 1;
        }
        &room[..len]
    }

    /// The state of `history`, newest word first.
    #[inline(always)]
    fn pack<'a>(&self, history: impl DoubleEndedIterator<Item = &'a Id>) -> State {
        let width = self.field_width;
        bytemuck::cast(history.rfold([0_u64; 3], |[low, middle, high], &id| {
            [
                low << width | u64::from(id + 1),
                middle << width | low >> (64 - width),
                high << width | middle >> (64 - width),
            ]
        }))
    }

    /// The score of `token` after `from`, and the state that follows.
    #[inline(never)]
    pub fn step(&self, from: &State, token: Token) -> (f32, State) {
        let (id, mut room) = (self.ids.id(token), [0; _]);
        let history = self.unpack(from, &mut room);
        let (mut score, mut matched, mut kept) = (0.0, 0, 0);
        with_search!(self, search => {
            search.suffixes(id, history).for_each(|values| {
                (score, matched) = (values.score, matched + 1);
                if matched < self.counts.len() && values.backoff.to_bits() != (-0_f32).to_bits() {
                    kept = matched;
                }
            });
            // A state has no room for back-offs, so they are read again. The step before has brought them into the cache.
            if matched <= history.len() {
                search.suffixes(history[0], &history[1..]).skip(matched - 1).for_each(|values| score += values.backoff);
            }
        });
        let next = if kept == 0 { State::default() } else { self.pack([id].iter().chain(&history[..kept - 1])) };
        (natural(token, score), next)
    }

    /// Calls `visit` with each word listed after `state`, and its score, by trying every word.
    pub fn successors(&self, state: &State, mut visit: impl FnMut(Token, f32)) {
        let mut room = [0; _];
        let history = self.unpack(state, &mut room);
        with_search!(self, search => for token in 0..self.ids.tokens() {
            if let Some(values) = search.suffixes(self.ids.id(token), history).nth(history.len()) {
                visit(token, natural(token, values.score));
            }
        });
    }

    /// The back-off of `state`, and the state without its oldest word.
    pub fn back_off(&self, state: &State) -> Option<(f32, State)> {
        let mut room = [0; _];
        let history = self.unpack(state, &mut room);
        let (&last, earlier) = history.split_first()?;
        let values = with_search!(self, search => search.suffixes(last, earlier).nth(earlier.len()));
        Some((
            values.map_or(0.0, |values| from_log10(values.backoff.into())),
            self.pack(history[..earlier.len()].iter()),
        ))
    }
}

/// The score that `token` has where the file gives it `log10`.
#[inline(always)]
fn natural(token: Token, log10: f32) -> f32 {
    if token == START { f32::NEG_INFINITY } else { from_log10(log10.into()) }
}
