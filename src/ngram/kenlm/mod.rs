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

use std::sync::{Arc, OnceLock};

use super::arpa::from_log10;
use super::bits::{mask, width_of};
use super::state::SLOTS;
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

    /// Starts loading what [`Self::suffixes`] will read, where that is known in advance.
    fn prepare(&self, _last: Id, _earlier: &[Id]) {}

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
    /// A state starts with fields of this many bits: id + 1 for each word of the history, newest first, and then zeros.
    field_width: u32,
    /// The slots that those leave. From the last down they hold the back-offs of the history's last two words, three
    /// words, and so on.
    spare_slots: usize,
    /// For each id, the tokens that make a bigram after it, once they have been asked for.
    bigrams: OnceLock<Vec<OnceLock<Box<[Token]>>>>,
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
        let (name, spare_slots) = (header.kind.name(), (STATE_BITS - (order - 1) * field_width as usize) / 32);
        Ok(Self {
            name,
            counts,
            vocabulary,
            hashed,
            structure,
            ids,
            field_width,
            spare_slots,
            bigrams: OnceLock::new(),
        })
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

    /// The state of `history`, newest word first, with `backoffs` as a state holds them.
    #[inline(always)]
    fn pack<'a>(&self, history: impl DoubleEndedIterator<Item = &'a Id>, backoffs: &[u32; SLOTS]) -> State {
        let (width, mut len) = (self.field_width, 0);
        let mut state: State = bytemuck::cast(history.rfold([0_u64; 3], |[low, middle, high], &id| {
            len += 1;
            let carry = |word: u64| word >> (64 - width);
            [low << width | u64::from(id + 1), middle << width | carry(low), high << width | carry(middle)]
        }));
        (2..=len.min(self.spare_slots + 1)).for_each(|len| state.slots[SLOTS + 1 - len] = backoffs[SLOTS + 1 - len]);
        state
    }

    /// The score of `token` after `from`, and the state that follows.
    #[inline(never)]
    pub fn step(&self, from: &State, token: Token) -> (f32, State) {
        with_search!(self, search => self.step_in(search, from, token))
    }

    #[inline(always)]
    fn step_in(&self, search: &impl Search, from: &State, token: Token) -> (f32, State) {
        let (id, mut room) = (self.ids.id(token), [0; _]);
        let history = self.unpack(from, &mut room);
        search.prepare(id, history);
        let (mut score, mut matched, mut kept, mut backoffs) = (0.0, 0, 0, [0; SLOTS]);
        search.suffixes(id, history).for_each(|values| {
            (score, matched) = (values.score, matched + 1);
            if matched < self.counts.len() && values.backoff.to_bits() != (-0_f32).to_bits() {
                kept = matched;
            }
            if (2..=SLOTS).contains(&matched) {
                backoffs[SLOTS + 1 - matched] = values.backoff.to_bits();
            }
        });
        if history.len() <= self.spare_slots + 1 {
            for len in matched..=history.len() {
                score += if len == 1 {
                    search.unigram(history[0]).0.backoff
                } else {
                    f32::from_bits(from.slots[SLOTS + 1 - len])
                };
            }
        } else if matched <= history.len() {
            search.suffixes(history[0], &history[1..]).skip(matched - 1).for_each(|values| score += values.backoff);
        }
        let next = kept.checked_sub(1).map(|earlier| self.pack([id].iter().chain(&history[..earlier]), &backoffs));
        (natural(token, score), next.unwrap_or_default())
    }

    /// The score of `token` if it is listed after all of `history`.
    fn listed(&self, token: Token, history: &[Id]) -> Option<f32> {
        let values = with_search!(self, search => search.suffixes(self.ids.id(token), history).nth(history.len()));
        values.map(|values| natural(token, values.score))
    }

    /// Calls `visit` with each word listed after `state`, and its score. The first context that ends in some word
    /// tries the whole vocabulary after that word, and the later ones try only the words that it found.
    pub fn successors(&self, state: &State, mut visit: impl FnMut(Token, f32)) {
        let (mut room, all) = ([0; _], 0..self.ids.tokens());
        let history = self.unpack(state, &mut room);
        let attempt = |token| self.listed(token, history).into_iter().for_each(|score| visit(token, score));
        let Some(&last) = history.first() else { return all.for_each(attempt) };
        if let Some(bigrams) =
            self.bigrams.get_or_init(|| vec![OnceLock::new(); self.ids.len as usize]).get(last as usize)
        {
            let find = || all.filter(|&token| self.listed(token, &[last]).is_some()).collect();
            bigrams.get_or_init(find).iter().copied().for_each(attempt);
        }
    }

    /// The back-off of `state`, and the state without its oldest word.
    pub fn back_off(&self, state: &State) -> Option<(f32, State)> {
        let mut room = [0; _];
        let history = self.unpack(state, &mut room);
        let (&last, earlier) = history.split_first()?;
        let values = with_search!(self, search => search.suffixes(last, earlier).nth(earlier.len()));
        let shorter = self.pack(history[..earlier.len()].iter(), &state.slots);
        Some((values.map_or(0.0, |values| from_log10(values.backoff.into())), shorter))
    }
}

/// The score that `token` has where the file gives it `log10`.
#[inline(always)]
fn natural(token: Token, log10: f32) -> f32 {
    if token == START { f32::NEG_INFINITY } else { from_log10(log10.into()) }
}
