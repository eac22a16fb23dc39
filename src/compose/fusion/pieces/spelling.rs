//! Writes a search's words as the language model would have seen them: its pieces, case and punctuation.

use std::sync::Arc;

use foldhash::HashSet;

use crate::base::{Error, Result};
use crate::lm::Model;
use crate::text::{Token, Tokenizer, Units};

/// A word to stand before the text, since tokenisers treat the start of a sentence specially.
const ANCHOR: &str = "a";

/// The text of every token.
pub(super) fn spellings(tokenizer: &dyn Tokenizer) -> Vec<Box<[u8]>> {
    let spell = |token| {
        let mut text = Vec::new();
        tokenizer.spell(token, &mut text);
        text.into()
    };
    (0..tokenizer.vocabulary().len() as Token).map(spell).collect()
}

/// The model's unknown token, and the pieces that it lists but never saw, in rising order. An n-gram over pieces has
/// those to spell any text with, each exactly as likely as the unknown token; they say nothing of its habits.
pub(super) fn unknown_tokens(lm: &dyn Model) -> Vec<Token> {
    let info = lm.info();
    let Some(unknown) = info.unknown.filter(|&unknown| unknown != info.end) else { return Vec::new() };
    match lm.unigrams().filter(|_| info.tokenizer.units() == Units::Pieces) {
        Some(scores) => {
            (0..scores.len() as Token).filter(|&token| scores[token as usize] == scores[unknown as usize]).collect()
        }
        None => vec![unknown],
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Case {
    Lower,
    Upper,
    /// Both cases, or a script that has none.
    Mixed,
}

impl Case {
    /// A few stray letters, as in `[UNK]`, do not make a vocabulary mixed.
    fn of(spellings: &[Box<[u8]>]) -> Self {
        let letters = || spellings.iter().flat_map(|text| text.utf8_chunks()).flat_map(|chunk| chunk.valid().chars());
        let lower = letters().filter(|letter| letter.is_lowercase()).count();
        let upper = letters().filter(|letter| letter.is_uppercase()).count();
        if lower > 100 * upper {
            Self::Lower
        } else if upper > 100 * lower {
            Self::Upper
        } else {
            Self::Mixed
        }
    }
}

pub(super) struct Respelling {
    tokenizer: Arc<dyn Tokenizer>,
    unknown: Vec<Token>,
    model_case: Case,
    target_case: Case,
    /// The model's tokens that each stand for the end of a sentence: its end token, and any full
    /// stop, question mark or exclamation mark that the target cannot write.
    pub endings: Vec<Token>,
}

impl Respelling {
    /// From a target with these `target` spellings to a model that has its `own`, and these `unknown` tokens.
    pub fn new(
        tokenizer: Arc<dyn Tokenizer>,
        end: Token,
        unknown: Vec<Token>,
        own: &[Box<[u8]>],
        target: &[Box<[u8]>],
    ) -> Result<Self> {
        let mut respelling =
            Self { tokenizer, unknown, model_case: Case::of(own), target_case: Case::of(target), endings: vec![end] };
        for mark in [".", "?", "!"] {
            let written = target.iter().any(|text| text.trim_ascii() == mark.as_bytes());
            if let (false, Ok(&[token])) = (written, respelling.after_anchor(mark).as_deref())
                && !respelling.has_unknown(&[token])
            {
                respelling.endings.push(token);
            }
        }
        respelling.check_overlap(own, target)?;
        Ok(respelling)
    }

    /// Refuses a model that can spell almost none of the target's letters.
    fn check_overlap(&self, own: &[Box<[u8]>], target: &[Box<[u8]>]) -> Result<()> {
        let letters = target.iter().filter_map(|text| str::from_utf8(text).ok()).flat_map(str::chars);
        let letters: Vec<char> = letters.filter(|letter| letter.is_alphabetic()).collect();
        let sample: Vec<&char> = letters.iter().step_by(letters.len() / 200 + 1).collect();
        // A small model may have seen a letter only inside longer pieces.
        let seen: HashSet<char> = String::from_utf8_lossy(&own.concat()).to_lowercase().chars().collect();
        let known = |letter: &&&char| {
            let forms = self.forms(&letter.to_string(), true);
            letter.to_lowercase().all(|small| seen.contains(&small))
                || forms.is_ok_and(|forms| forms.iter().any(|pieces| !self.has_unknown(pieces)))
        };
        if 20 * sample.iter().filter(known).count() < sample.len() {
            return Err(Error::bad_input(
                "the language model can spell almost none of the tokens' letters; is it for another script?",
            ));
        }
        Ok(())
    }

    /// The model's pieces for each way in which it might write `text`, which opens a sentence or
    /// follows a space. There are two where the model has capitals and the target does not tell.
    pub fn forms(&self, text: &str, opening: bool) -> Result<Vec<Vec<Token>>> {
        let pieces = |text: &str| self.pieces(text, opening);
        Ok(match (self.model_case, self.target_case) {
            (Case::Lower, _) => vec![pieces(&text.to_lowercase())?],
            (Case::Upper, _) => vec![pieces(&text.to_uppercase())?],
            (Case::Mixed, Case::Mixed) => vec![pieces(text)?],
            (Case::Mixed, _) => {
                let lower = text.to_lowercase();
                let mut letters = lower.chars();
                let capitalised: String =
                    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
                let (lower, capitalised) = (pieces(&lower)?, pieces(&capitalised)?);
                // A form that takes more pieces is one that the tokeniser's training text seldom had.
                let likely = capitalised != lower && (opening || capitalised.len() <= lower.len());
                if likely { vec![lower, capitalised] } else { vec![lower] }
            }
        })
    }

    fn pieces(&self, text: &str, opening: bool) -> Result<Vec<Token>> {
        let encode = |text: &str| match text.trim() {
            "" => Ok(Vec::new()),
            text if opening => self.encode(text),
            text => self.after_anchor(&format!(" {text}")),
        };
        let spellable = |text: &str| encode(text).ok().filter(|pieces| !self.has_unknown(pieces));
        if let Some(pieces) = spellable(text) {
            return Ok(pieces);
        }
        let kept = |&c: &char| c.is_alphanumeric() || spellable(c.encode_utf8(&mut [0; 4])).is_some();
        encode(&text.chars().filter(kept).collect::<String>())
    }

    fn has_unknown(&self, pieces: &[Token]) -> bool {
        pieces.iter().any(|piece| self.unknown.binary_search(piece).is_ok())
    }

    /// The pieces that `text` adds in the middle of a sentence.
    fn after_anchor(&self, text: &str) -> Result<Vec<Token>> {
        let anchor = if self.model_case == Case::Upper { ANCHOR.to_uppercase() } else { ANCHOR.to_owned() };
        let (before, mut after) = (self.encode(&anchor)?, self.encode(&(anchor + text))?);
        Ok(after.split_off(before.iter().zip(&after).take_while(|(a, b)| a == b).count()))
    }

    fn encode(&self, text: &str) -> Result<Vec<Token>> {
        let mut pieces = Vec::new();
        self.tokenizer.encode(text, &mut pieces).map(|()| pieces)
    }
}
