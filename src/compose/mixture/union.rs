//! One list of tokens for models that each have their own.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;

use crate::base::{Error, Result};
use crate::lm::{Info, Model};
use crate::text::{Case, Shapes, Token, Tokenizer, Units, Vocabulary, WordTokenizer, is_marker};

const UNKNOWN: Token = 0;
const END: Token = 1;

/// How one part's tokens and the mixture's stand for each other.
pub struct Correspondence {
    /// For each of the part's tokens, the mixture's.
    pub ours: Vec<Token>,
    /// The part's tokens in the order of the mixture's; those of token `t` start at `firsts[t]`.
    theirs: Vec<Token>,
    firsts: Vec<u32>,
}

impl Correspondence {
    fn new(ours: Vec<Token>, width: usize) -> Self {
        let mut theirs: Vec<Token> = (0..ours.len() as Token).collect();
        theirs.sort_by_key(|&token| ours[token as usize]);
        let mut firsts = vec![0; width + 1];
        ours.iter().for_each(|&token| firsts[token as usize + 1] += 1);
        (1..=width).for_each(|token| firsts[token] += firsts[token - 1]);
        Self { ours, theirs, firsts }
    }

    /// The part's forms of one of the mixture's tokens, such as "The" and "the"; none if it lacks the word.
    pub fn forms(&self, ours: Token) -> &[Token] {
        &self.theirs[self.firsts[ours as usize] as usize..self.firsts[ours as usize + 1] as usize]
    }
}

/// Where the models differ in letter case, that of the first which has only one.
fn common_case(models: &[Arc<dyn Model>]) -> Case {
    let cases: Vec<Case> = models.iter().filter_map(|model| Case::of(model.info().vocabulary().iter())).collect();
    let differ = cases.iter().any(|&case| case != cases[0]);
    cases.into_iter().find(|&case| differ && case != Case::Kept).unwrap_or(Case::Kept)
}

/// The mixture's words. Text is put in their letter case.
struct UnitedWords {
    words: WordTokenizer,
    case: Case,
}

impl Tokenizer for UnitedWords {
    fn vocabulary(&self) -> &Vocabulary {
        self.words.vocabulary()
    }

    fn units(&self) -> Units {
        Units::Words
    }

    fn encode(&self, text: &str, out: &mut Vec<Token>) -> Result<()> {
        self.words.encode(&self.case.apply(text), out)
    }

    fn spell(&self, token: Token, out: &mut Vec<u8>) {
        self.words.spell(token, out);
    }

    fn shapes(&self) -> Option<&Arc<Shapes>> {
        self.words.shapes()
    }
}

/// A model's description with the tokens of the mixture of `models`, and how each one's relate to them.
pub fn unite(models: &[Arc<dyn Model>]) -> Result<(Info, Vec<Option<Arc<Correspondence>>>)> {
    let first = models[0].info();
    let is_shared = |info: &Info| Arc::ptr_eq(&info.tokenizer, &first.tokenizer);
    if !models.iter().all(|model| is_shared(model.info())) {
        models.iter().try_for_each(|model| model.info().tokenizer.check_spellings())?;
    }
    let is_alike = |info: &Info| info.end == first.end && (is_shared(info) || info.vocabulary() == first.vocabulary());
    if models.iter().all(|model| is_alike(model.info())) {
        return Ok((first.clone(), vec![None; models.len()]));
    }
    let (info, lists) = if models.iter().all(|model| model.info().tokenizer.units() == Units::Words) {
        unite_words(models)?
    } else {
        let lists = (1..).zip(models).map(|(number, model)| same_pieces(first, model.info(), number));
        (first.clone(), lists.collect::<Result<_>>()?)
    };
    let width = info.vocabulary().len();
    Ok((info, lists.into_iter().map(|ours| Some(Arc::new(Correspondence::new(ours, width)))).collect()))
}

fn unite_words(models: &[Arc<dyn Model>]) -> Result<(Info, Vec<Vec<Token>>)> {
    let case = common_case(models);
    let mut names: Vec<Cow<'_, [u8]>> = vec![b"<unk>".into(), b"</s>".into()];
    let mut tokens: HashMap<_, _> = names.iter().cloned().zip([UNKNOWN, END]).collect();
    let mut lists = Vec::new();
    for info in models.iter().map(|model| model.info()) {
        let ours = (0..).zip(info.vocabulary().iter()).map(|(token, word)| {
            let name: Cow<'_, [u8]> = match str::from_utf8(word) {
                _ if token == info.end => return END,
                _ if Some(token) == info.unknown => return UNKNOWN,
                Ok(text) if !is_marker(word) => case.apply(text).into_owned().into_bytes().into(),
                _ => word.into(),
            };
            *tokens.entry(name).or_insert_with_key(|name| {
                names.push(name.clone());
                names.len() as Token - 1
            })
        });
        lists.push(ours.collect());
    }
    let shapes = Shapes::among(names.iter().map(|name| &name[..]));
    let words = WordTokenizer::new(Vocabulary::new(&names)?, UNKNOWN, true).with_shapes(shapes);
    let tokenizer = Arc::new(UnitedWords { words, case });
    Ok((Info { tokenizer, end: END, unknown: Some(UNKNOWN), ..models[0].info().clone() }, lists))
}

/// The token of `first` for each of `other`'s, which must be the same pieces, though perhaps with other markers.
fn same_pieces(first: &Info, other: &Info, number: usize) -> Result<Vec<Token>> {
    let ours = |(token, name): (Token, &[u8])| match first.vocabulary().token(name) {
        _ if token == other.end => Ok(first.end),
        Some(ours) => Ok(ours),
        None if is_marker(name) => Ok(first.unknown.unwrap_or(first.end)),
        None => Err(Error::invalid(format!(
            "model {number} cannot be mixed with model 1, which lacks its token {:?}; a mixture needs models over \
             words, or over the same subwords, while a search can fuse any",
            String::from_utf8_lossy(name)
        ))),
    };
    (0..).zip(other.vocabulary().iter()).map(ours).collect()
}
