//! How a language model writes: whether it has capitals, and what it does with each punctuation mark.
//!
//! Words are looked up by their letters alone, lower-cased and decomposed. Capitals and attached marks
//! make up a word's [`Shape`], which chooses among the words that have those letters.

use foldhash::{HashMap, HashSet};
use unicode_normalization::char::{decompose_canonical, is_combining_mark};

/// The share of the unigram probability from which a way of writing counts as the model's habit.
const HABIT: f32 = 0.02;
/// The cost of reading a word as one with other capitals, or other marks at its edges.
const OTHER_FORM: f32 = -3.0;
/// The cost of reading a word as one with other marks inside it, as "its" for "it's".
const OTHER_WORD: f32 = -5.0;

/// Text, as far as it matters to the model.
#[derive(Clone, Copy, PartialEq)]
pub enum Symbol {
    /// One byte of a folded letter or digit.
    Letter(u8),
    /// The next letter is a capital.
    Capital,
    /// Punctuation that the model attaches to words.
    Mark(u16),
    /// The end of a word.
    Gap,
}

impl Symbol {
    pub fn letter(&self) -> Option<u8> {
        if let Self::Letter(byte) = *self { Some(byte) } else { None }
    }
}

/// Hashes of a word's capitals, and of its marks before, among and after its letters.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Shape {
    capitals: u16,
    before: u16,
    among: u16,
    after: u16,
}

impl Shape {
    /// Takes in the symbol that follows `length` letters.
    #[inline]
    pub fn push(&mut self, symbol: Symbol, length: u8) {
        let mix = |hash: u16, value: u16| (hash.rotate_left(5) ^ value).wrapping_mul(0x9e37) | 1;
        match symbol {
            Symbol::Letter(_) if self.after != 0 => {
                self.among = mix(mix(self.among, length.into()), std::mem::take(&mut self.after));
            }
            Symbol::Capital => self.capitals = mix(self.capitals, length.into()),
            Symbol::Mark(mark) if length == 0 => self.before = mix(self.before, mark),
            Symbol::Mark(mark) => self.after = mix(self.after, mark),
            Symbol::Letter(_) | Symbol::Gap => {}
        }
    }

    pub fn of(word: &[Symbol]) -> Self {
        let (mut shape, mut length) = (Self::default(), 0u8);
        for &symbol in word {
            shape.push(symbol, length);
            length = length.saturating_add(symbol.letter().is_some().into());
        }
        shape
    }
}

/// The unigram probability of the words that a mark is the whole of, and a part of.
#[derive(Default)]
struct Usage {
    alone: f32,
    attached: f32,
}

pub struct Habits {
    /// Whether both the model and the tokens tell capitals from small letters.
    cased: bool,
    marks: HashMap<char, Usage>,
    /// The marks that the tokens can write; `None` if they can write any.
    writable: Option<HashSet<char>>,
    edge_cost: f32,
    inside_cost: f32,
}

/// Whether `c` is no part of a letter or digit.
pub fn is_mark(c: char) -> bool {
    !c.is_alphanumeric() && (c.is_ascii() || !is_combining_mark(c))
}

fn plain_mark(c: char) -> char {
    if c == '’' { '\'' } else { c }
}

/// Gives the lower-case, decomposed form of `c` to `take`.
pub fn fold(c: char, mut take: impl FnMut(char)) {
    match c {
        _ if c.is_ascii() => take(c.to_ascii_lowercase()),
        'İ' => take('i'),
        'ς' => take('σ'),
        _ => c.to_lowercase().for_each(|small| decompose_canonical(small, &mut take)),
    }
}

fn push_letters(c: char, out: &mut Vec<Symbol>) {
    fold(c, |part| out.extend(part.encode_utf8(&mut [0; 4]).bytes().map(Symbol::Letter)));
}

impl Habits {
    /// Learns from the model's `words`, each with its probability, and from the tokens' `spellings`.
    pub fn new<'a>(words: impl Iterator<Item = (&'a str, f32)>, spellings: &[Vec<u8>]) -> Self {
        let mut marks = HashMap::<char, Usage>::default();
        let (mut total, mut mixed_case, mut at_edge, mut inside) = (0.0, 0.0, 0.0, false);
        for (word, probability) in words {
            total += probability;
            if word.contains(char::is_uppercase) && word.contains(char::is_lowercase) {
                mixed_case += probability;
            }
            if !word.contains(is_mark) {
                continue;
            }
            let core = word.trim_matches(is_mark);
            inside |= core.contains(is_mark);
            if !core.is_empty() && core.len() < word.len() {
                at_edge += probability;
            }
            for mark in word.chars().filter(|&c| is_mark(c)) {
                let usage = marks.entry(plain_mark(mark)).or_default();
                *(if core.is_empty() { &mut usage.alone } else { &mut usage.attached }) += probability;
            }
        }
        let texts = || spellings.iter().map(|spelling| std::str::from_utf8(spelling).ok());
        let written: HashSet<char> = texts().flatten().flat_map(str::chars).map(plain_mark).collect();
        let two_cases = written.iter().any(|c| c.is_uppercase()) && written.iter().any(|c| c.is_lowercase());
        let inside_cost = if inside { OTHER_WORD } else { 0.0 };
        // Tokens that cannot punctuate write a mark only as part of a word, even at its edge.
        let edge_cost = match written.iter().any(|c| matches!(c, '.' | ',' | '。' | '।')) {
            false => inside_cost,
            true if at_edge > HABIT * total => OTHER_FORM,
            true => 0.0,
        };
        Self {
            cased: two_cases && mixed_case > HABIT * total,
            marks,
            writable: texts().all(|text| text.is_some()).then_some(written),
            edge_cost,
            inside_cost,
        }
    }

    fn stands_alone(&self, mark: char) -> bool {
        self.marks.get(&mark).is_some_and(|usage| usage.alone > usage.attached)
    }

    fn push_letter(&self, c: char, out: &mut Vec<Symbol>) {
        if self.cased && c.is_uppercase() {
            out.push(Symbol::Capital);
        }
        push_letters(c, out);
    }

    /// Appends the symbols of running text. A mark that the model has never seen parts words.
    pub fn read_text(&self, text: &str, out: &mut Vec<Symbol>) {
        for c in text.chars().map(plain_mark) {
            if !is_mark(c) {
                self.push_letter(c, out);
            } else if self.stands_alone(c) {
                out.push(Symbol::Gap);
                push_letters(c, out);
                out.push(Symbol::Gap);
            } else if c != ' ' && (c == '\'' || self.marks.contains_key(&c)) {
                out.push(Symbol::Mark(c as u16));
            } else {
                out.push(Symbol::Gap);
            }
        }
    }

    /// Appends the symbols of one of the model's words, less the marks that no token writes.
    pub fn read_word(&self, word: &str, out: &mut Vec<Symbol>) {
        for c in word.chars() {
            let mark = plain_mark(c);
            if !is_mark(c) {
                self.push_letter(c, out);
            } else if word.len() == c.len_utf8() && self.stands_alone(mark) {
                push_letters(mark, out);
            } else if self.writable.as_ref().is_none_or(|marks| marks.contains(&mark)) {
                out.push(Symbol::Mark(mark as u16));
            }
        }
    }

    /// The cost of reading a word that is `written` in one shape as the model's word of a `listed` one.
    pub fn mismatch(&self, written: Shape, listed: Shape) -> f32 {
        let cost = |same: bool, cost: f32| if same { 0.0 } else { cost };
        cost(written.capitals == listed.capitals, OTHER_FORM)
            + cost(written.before == listed.before, self.edge_cost)
            + cost(written.after == listed.after, self.edge_cost)
            + cost(written.among == listed.among, self.inside_cost)
    }
}
