//! Chooses the bridge that puts a language model on a search's tokens.

use std::any::Any;
use std::sync::Arc;

use super::PieceBridge;
use crate::base::Result;
use crate::compose::bridge::{TokenBridge, WordBridge, WordCosts};
use crate::lm::{Info, Model};
use crate::text::alphabet::{Alphabet, AlphabetOptions, Blank, Convention};
use crate::text::{Token, Tokenizer, Units};

/// `lm` as a model over the tokens of `target`, of which `end` ends a sentence.
///
/// | `lm` is over | Result |
/// |---|---|
/// | the same tokens | `lm` itself |
/// | the same tokens under other numbers | a [`TokenBridge`] |
/// | other subwords or characters | a [`PieceBridge`] |
/// | words | a [`WordBridge`], which charges `costs` |
pub fn adapt(lm: Arc<dyn Model>, target: Arc<dyn Tokenizer>, end: Token, costs: &WordCosts) -> Result<Arc<dyn Model>> {
    let info = lm.info();
    info.tokenizer.check_spellings()?;
    if info.end == end && info.vocabulary() == target.vocabulary() {
        return Ok(lm);
    }
    if info.tokenizer.units() == Units::Pieces {
        return Ok(Arc::new(PieceBridge::new(lm, target, end)?));
    }
    let alphabet = alphabet_of(info);
    // Subwords include every letter, but a character model has not seen text cut as they cut it.
    let by_name = match &alphabet {
        Some(alphabet) if alphabet.convention() == Convention::Characters => has_character_names(&*target),
        _ => target.units() == Units::Pieces,
    };
    if by_name && let Some(bridge) = TokenBridge::matching(&lm, Arc::clone(&target), end)? {
        return Ok(Arc::new(bridge));
    }
    Ok(match (alphabet, target.units()) {
        (Some(alphabet), _) => Arc::new(PieceBridge::with_tokenizer(lm, Arc::new(alphabet), target, end)?),
        (None, Units::Words) => Arc::new(TokenBridge::over_words(&lm, target, end, costs)?),
        (None, Units::Pieces) => Arc::new(WordBridge::new(lm, target, end, costs)?),
    })
}

/// The bridge that [`adapt`] made, as `bridged`, to another `lm` that has the first one's tokens. It takes constant time.
pub fn refit(bridged: &dyn Model, lm: Arc<dyn Model>) -> Arc<dyn Model> {
    let bridged: &dyn Any = bridged;
    if let Some(bridge) = bridged.downcast_ref::<WordBridge>() {
        Arc::new(bridge.with_lm(lm))
    } else if let Some(bridge) = bridged.downcast_ref::<TokenBridge>() {
        Arc::new(bridge.with_lm(lm))
    } else if let Some(bridge) = bridged.downcast_ref::<PieceBridge>() {
        Arc::new(bridge.with_lm(lm))
    } else {
        lm
    }
}

/// Whether nearly all names, markers such as `<unk>` aside, are one character long.
fn has_character_names(tokenizer: &dyn Tokenizer) -> bool {
    let names = || tokenizer.vocabulary().iter().filter(|name| !matches!(name, [b'<', .., b'>'] | [b'[', .., b']']));
    let single = names().filter(|name| str::from_utf8(name).is_ok_and(|name| name.chars().nth(1).is_none())).count();
    10 * single >= 9 * names().count()
}

/// The tokeniser of a model whose "words" are really characters or marked subwords, as those of an
/// n-gram that was estimated from text cut up with spaces.
fn alphabet_of(lm: &Info) -> Option<Alphabet> {
    let vocabulary = lm.vocabulary();
    let is_marked = |name: &&[u8]| {
        ["▁", "Ġ", "##"].iter().any(|mark| name.starts_with(mark.as_bytes()))
            || ["@@", "</w>"].iter().any(|mark| name.ends_with(mark.as_bytes()))
    };
    if !(10 * vocabulary.iter().filter(is_marked).count() > vocabulary.len() || has_character_names(&*lm.tokenizer)) {
        return None;
    }
    let names: Vec<_> = vocabulary.iter().map(String::from_utf8_lossy).collect();
    let alphabet =
        Alphabet::new(&names, &AlphabetOptions { blank: Some(Blank::Index(lm.end)), ..Default::default() }).ok()?;
    // Single letters with nothing to part them are the words of a small word model.
    (alphabet.convention() != Convention::Characters || alphabet.separator().is_some() || names.len() > 500)
        .then_some(alphabet)
}
