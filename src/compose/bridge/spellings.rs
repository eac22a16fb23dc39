//! The model's words in a trie, and the tokens cut into what they do to a word. It holds no weights,
//! so bridges that differ only in their costs share it.

use std::sync::Arc;

use super::habits::{Habits, Shape, Symbol};
use super::trie::{Keys, ROOT, Trie};
use super::{real_words, unigrams};
use crate::base::{Error, Result};
use crate::lm::Model;
use crate::text::{Edges, Shapes, Token, Tokenizer};

/// Spelling costs are whole multiples of this many nats, so that sums do not depend on how a word is cut.
pub const COST_UNIT: f32 = 1.0 / 16.0;
/// The node of a spelling that no word begins with.
pub const OFF_TRIE: u32 = u32::MAX;
/// How many forms of one word, such as "The" and "the", are tried in context.
const FORMS_TRIED: usize = 4;
/// The least share of the model's words that the tokens must be able to spell.
const LEAST_SPELT: f32 = 0.05;

/// How far a word has been written.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Position {
    pub node: u32,
    /// The spelling cost of the letters so far. Like `length`, it is zero off the trie.
    pub spelt: u32,
    /// Off the trie it holds the word's [`Edges`] instead, if the model tells unknown words apart by those.
    shape: Shape,
    length: u8,
}

/// What one token writes.
#[derive(Default)]
pub struct Piece {
    /// Whether it first ends the word before it.
    pub starts: bool,
    /// The symbols up to the next gap.
    pub head: Box<[Symbol]>,
    /// The spelling cost of `head`, which is zero only if it has no letters.
    pub spelling: u32,
    /// The symbols from that gap on.
    pub rest: Box<[Symbol]>,
    /// In place of `head` and `rest`, bytes that are not whole characters.
    pub bytes: Box<[u8]>,
}

impl Piece {
    /// Whether it scores zero everywhere, as control tokens and attached punctuation do.
    pub fn is_free(&self) -> bool {
        !self.starts && self.spelling == 0 && self.bytes.is_empty()
    }
}

pub struct Spellings {
    pub habits: Habits,
    pub words: Trie,
    pub pieces: Vec<Piece>,
    /// The model's unknown word, if it can be predicted.
    unknown: Option<Token>,
    /// Its tokens for shapes of unknown words, and the edges of each node's letters.
    placing: Option<(Arc<Shapes>, Vec<Edges>)>,
    pub unigrams: Vec<f32>,
    shapes: Vec<Shape>,
    byte_costs: [u32; 256],
}

impl Spellings {
    pub fn new(lm: &Arc<dyn Model>, tokenizer: &dyn Tokenizer, end: Token) -> Result<Self> {
        let mut spellings = vec![Vec::new(); tokenizer.vocabulary().len()];
        (0..).zip(&mut spellings).filter(|(token, _)| *token != end).for_each(|(t, out)| tokenizer.spell(t, out));
        let unigrams = unigrams(lm)?;
        let probabilities: Vec<f32> = unigrams.iter().map(|score| score.exp()).collect();
        let listed: Vec<(Token, &str)> = real_words(lm.info()).collect();
        let habits = Habits::new(listed.iter().map(|&(token, word)| (word, probabilities[token as usize])), &spellings);

        let writable = writable_bytes(&habits, &spellings);
        let (mut keys, mut shapes, mut symbols) = (Keys::default(), vec![Shape::default(); unigrams.len()], Vec::new());
        let mut spelt = 0;
        for &(token, word) in &listed {
            symbols.clear();
            habits.read_word(word, &mut symbols);
            let letters = symbols.iter().filter_map(Symbol::letter);
            if letters.clone().all(|byte| writable[usize::from(byte)]) {
                spelt += usize::from(letters.clone().next().is_some());
                keys.push(letters, token);
                shapes[token as usize] = Shape::of(&symbols);
            }
        }
        if spelt as f32 <= LEAST_SPELT * listed.len() as f32 {
            return Err(unspellable(spelt, &listed, &spellings));
        }
        let byte_costs = byte_costs(keys.text());
        let mut words = Trie::new(keys)?;
        words.sum_up(|token| probabilities[token as usize]);
        let unknown = lm.info().unknown.filter(|&token| unigrams[token as usize].is_finite());
        let placing = lm.info().tokenizer.shapes().map(|shapes| (Arc::clone(shapes), words.along_paths(Edges::push)));
        let mut this = Self { habits, words, pieces: Vec::new(), unknown, placing, unigrams, shapes, byte_costs };
        this.pieces = spellings.iter().map(|spelling| this.piece(spelling)).collect();
        if !spellings.iter().any(|spelling| spelling.contains(&b' ')) {
            return Err(Error::bad_input(
                "the language model is over words, but no token marks where a word ends; \
                 name the word separator, give a lexicon, or use a model over the tokens themselves",
            ));
        }
        Ok(this)
    }

    fn piece(&self, spelling: &[u8]) -> Piece {
        let Ok(text) = std::str::from_utf8(spelling) else {
            return Piece { starts: spelling[0] == b' ', bytes: spelling.into(), ..Piece::default() };
        };
        let mut symbols = Vec::new();
        self.habits.read_text(text, &mut symbols);
        let gaps = symbols.iter().take_while(|&&symbol| symbol == Symbol::Gap).count();
        let head = symbols[gaps..].iter().take_while(|&&symbol| symbol != Symbol::Gap).count();
        let (head, rest) = symbols[gaps..].split_at(head);
        Piece {
            starts: gaps > 0,
            head: head.into(),
            spelling: self.cost(head),
            rest: rest.into(),
            bytes: Box::default(),
        }
    }

    #[inline]
    pub fn byte_cost(&self, byte: u8) -> u32 {
        self.byte_costs[usize::from(byte)]
    }

    /// The spelling cost of the letters among `symbols`.
    pub fn cost(&self, symbols: &[Symbol]) -> u32 {
        symbols.iter().filter_map(Symbol::letter).map(|byte| self.byte_cost(byte)).fold(0, u32::saturating_add)
    }

    /// The position after `symbols`, none of which is a gap.
    #[inline]
    pub fn walk(&self, mut at: Position, symbols: &[Symbol]) -> Position {
        if at.node == OFF_TRIE {
            return self.stray(at, symbols);
        }
        for (done, &symbol) in symbols.iter().enumerate() {
            at.shape.push(symbol, at.length);
            if let Symbol::Letter(byte) = symbol {
                let Some(node) = self.words.child(at.node, byte) else {
                    return self.stray(at, &symbols[done..]);
                };
                let spelt = at.spelt.saturating_add(self.byte_cost(byte));
                at = Position { node, spelt, length: at.length.saturating_add(1), ..at };
            }
        }
        at
    }

    fn edges(at: Position, by_node: &[Edges]) -> Edges {
        if at.node == OFF_TRIE { bytemuck::cast(at.shape) } else { by_node[at.node as usize] }
    }

    /// The position after `symbols`, which lead off the trie.
    #[inline]
    fn stray(&self, at: Position, symbols: &[Symbol]) -> Position {
        let mut edges = Edges::default();
        if let Some((_, by_node)) = &self.placing {
            edges = Self::edges(at, by_node);
            symbols.iter().filter_map(Symbol::letter).for_each(|byte| edges.push(byte));
        }
        Position { node: OFF_TRIE, shape: bytemuck::cast(edges), ..Position::default() }
    }

    /// The token for the unknown word that is written at `at`, and its unigram score, if the model can predict it.
    pub fn unknown(&self, at: Position) -> Option<(Token, f32)> {
        let placed = self.placing.as_ref().and_then(|(shapes, by_node)| shapes.token(Self::edges(at, by_node)));
        let token = placed.filter(|&token| self.unigrams[token as usize].is_finite()).or(self.unknown)?;
        Some((token, self.unigrams[token as usize]))
    }

    /// The unigram score of the likeliest word with the letters of `symbols`, if there is one.
    pub fn unigram(&self, symbols: &[Symbol]) -> Option<f32> {
        let node =
            symbols.iter().filter_map(Symbol::letter).try_fold(ROOT, |node, byte| self.words.child(node, byte))?;
        self.words.values(node).iter().map(|&form| self.unigrams[form as usize]).reduce(f32::max)
    }

    /// Appends the words that best fit what is written at `at`, if any do, and returns the cost of the misfit.
    pub fn readings(&self, at: Position, out: &mut Vec<Token>) -> f32 {
        if at.node == OFF_TRIE || at == Position::default() {
            return 0.0;
        }
        let (forms, first) = (self.words.values(at.node), out.len());
        out.extend(forms.iter().filter(|&&form| self.shapes[form as usize] == at.shape));
        let mut cost = 0.0;
        if out.len() == first && at.node != ROOT && !forms.is_empty() {
            let mismatch = |form: Token| self.habits.mismatch(at.shape, self.shapes[form as usize]);
            cost = forms.iter().map(|&form| mismatch(form)).fold(f32::NEG_INFINITY, f32::max);
            out.extend(forms.iter().filter(|&&form| mismatch(form) == cost));
        }
        if out.len() > first + FORMS_TRIED {
            out[first..].sort_by(|&a, &b| self.unigrams[b as usize].total_cmp(&self.unigrams[a as usize]));
            out.truncate(first + FORMS_TRIED);
        }
        cost
    }
}

/// The bytes of the folded letters that the tokens can write.
fn writable_bytes(habits: &Habits, spellings: &[Vec<u8>]) -> [bool; 256] {
    let (mut writable, mut symbols) = ([false; 256], Vec::new());
    for spelling in spellings {
        let Ok(text) = std::str::from_utf8(spelling) else { return [true; 256] };
        symbols.clear();
        habits.read_text(text, &mut symbols);
        symbols.iter().filter_map(Symbol::letter).for_each(|byte| writable[usize::from(byte)] = true);
    }
    writable
}

/// Each byte's surprisal among the bytes of its kind (first in a character, or later) in `text`.
fn byte_costs(text: &[u8]) -> [u32; 256] {
    // Smoothing towards an alphabet of 32 keeps a tiny vocabulary from making any letter free or dear.
    const PRIOR: f32 = 8.0;
    let mut counts = [0usize; 256];
    text.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
    let later: usize = counts[0x80..0xc0].iter().sum();
    std::array::from_fn(|byte| {
        let total = if (0x80..0xc0).contains(&byte) { later } else { text.len() - later };
        let surprisal = ((total as f32 + 32.0 * PRIOR) / (counts[byte] as f32 + PRIOR)).ln();
        (surprisal / COST_UNIT).max(1.0) as u32
    })
}

fn unspellable(spelt: usize, words: &[(Token, &str)], spellings: &[Vec<u8>]) -> Error {
    let some_words: Vec<&str> = words.iter().take(4).map(|&(_, word)| word).collect();
    let written = spellings.iter().filter(|spelling| !spelling.trim_ascii().is_empty());
    let some_tokens: Vec<_> = written.take(4).map(|spelling| String::from_utf8_lossy(spelling)).collect();
    Error::bad_input(format!(
        "the language model shares almost no spelling with the tokens: tokens such as {some_tokens:?} can spell only \
         {spelt} of its {} words, such as {some_words:?}; use a model of the same language and script, or a lexicon",
        words.len()
    ))
}
