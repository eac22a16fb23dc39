//! The bridge by which a language model over one set of pieces scores another set.
//!
//! Tokens are joined into text. A word is handed to the model, in the model's own pieces, once the
//! next word begins or the sentence ends. Until then each of its characters pays a flat advance, and
//! so does each seam between the pieces that it will need. Both are refunded. They keep a search from
//! favouring hypotheses that put off ending a word.

mod reader;
mod scorer;
mod seams;
mod spelling;

use std::sync::Arc;

use crate::base::{Error, Result};
use crate::lm::{Info, Model, Scorer, ScorerOptions, Vector};
use crate::text::{Token, Tokenizer};
use scorer::PieceScorer;
use seams::Seams;
use spelling::Respelling;

/// The advance for each character: about what a character costs under a good model.
const ADVANCE: f32 = -1.2;

fn advance_on(text: &[u8]) -> f32 {
    let continues_a_character = |byte: u8| byte & 0xC0 == 0x80;
    ADVANCE * text.iter().filter(|&&byte| byte != b' ' && !continues_a_character(byte)).count() as f32
}

/// A language model over subwords or characters, as a model over any other tokens.
///
/// A sentence's scores add up to the model's score of its text, put in the model's habit of
/// letter case and without the punctuation that the model lacks.
#[derive(Clone)]
pub struct PieceBridge {
    info: Info,
    lm: Arc<dyn Model>,
    respelling: Arc<Respelling>,
    seams: Arc<Seams>,
    /// The text of each target token; empty for control tokens and the end token.
    spellings: Arc<[Box<[u8]>]>,
    /// Each token's advance.
    advances: Arc<Vector>,
    /// One for each token that starts with a space, and for each other token that has text.
    openers: Arc<Vector>,
    continuers: Arc<Vector>,
}

impl PieceBridge {
    /// Puts `lm` on the tokens of `target`, of which `end` ends a sentence.
    pub fn new(lm: Arc<dyn Model>, target: Arc<dyn Tokenizer>, end: Token) -> Result<Self> {
        let pieces = Arc::clone(&lm.info().tokenizer);
        Self::with_tokenizer(lm, pieces, target, end)
    }

    /// As [`Self::new`], with `pieces` in place of the model's own tokeniser. It must number tokens alike.
    pub fn with_tokenizer(
        lm: Arc<dyn Model>,
        pieces: Arc<dyn Tokenizer>,
        target: Arc<dyn Tokenizer>,
        end: Token,
    ) -> Result<Self> {
        let width = target.vocabulary().len();
        if end as usize >= width {
            return Err(Error::invalid(format!("the end token {end} is outside the vocabulary of {width}")));
        }
        let mut spellings = spelling::spellings(&*target);
        spellings[end as usize] = Box::default();
        let marking = |opens: bool| {
            let marked = |&token: &Token| spellings[token as usize].first().is_some_and(|&b| (b == b' ') == opens);
            let tokens: Vec<Token> = (0..width as Token).filter(marked).collect();
            let ones = vec![1.0; tokens.len()];
            Vector::sparse(tokens, ones)
        };
        let (mut own_spellings, unknown) = (spelling::spellings(&*pieces), spelling::unknown_tokens(&*lm));
        unknown.iter().for_each(|&token| own_spellings[token as usize] = Box::default());
        Ok(Self {
            info: Info {
                tokenizer: target,
                end,
                unknown: None,
                normalised: false,
                context_length: None,
                max_length: None,
                device: lm.info().device,
            },
            respelling: Respelling::new(pieces, lm.info().end, unknown, &own_spellings, &spellings)?.into(),
            seams: Seams::new(&own_spellings).into(),
            lm,
            advances: Vector::dense(spellings.iter().map(|text| advance_on(text)).collect()),
            openers: marking(true),
            continuers: marking(false),
            spellings: spellings.into(),
        })
    }

    /// The same bridge to another model that has the same pieces.
    pub(super) fn with_lm(&self, lm: Arc<dyn Model>) -> Self {
        Self { lm, ..self.clone() }
    }
}

impl Model for PieceBridge {
    fn info(&self) -> &Info {
        &self.info
    }

    fn scorer(self: Arc<Self>, options: &ScorerOptions) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(PieceScorer::new(self, options)?))
    }
}
