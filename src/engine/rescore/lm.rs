//! A language model, as it reads the words of a first pass.

use std::sync::Arc;

use crate::base::{Monitor, Result};
use crate::engine::adapt::is_look_up;
use crate::engine::score::score_sentences;
use crate::lm::{Model, ScorerOptions};
use crate::search::lattice::{Lattice, Path, Pruning, Spelling, expand};
use crate::text::{Case, Token, Units, is_marker};

pub struct Lm {
    model: Arc<dyn Model>,
    case: Option<Case>,
    options: ScorerOptions,
}

impl Lm {
    /// A network gets the `threads`.
    pub fn new(model: Arc<dyn Model>, threads: usize) -> Self {
        let (tokenizer, vocabulary) = (&model.info().tokenizer, model.info().vocabulary());
        let case = if tokenizer.units() == Units::Words {
            Case::of(vocabulary.iter())
        } else {
            let spelt = |token| {
                let mut text = Vec::new();
                tokenizer.spell(token, &mut text);
                text
            };
            // Single bytes are there in both cases whatever the text was like.
            let pieces: Vec<_> = (0..vocabulary.len() as Token).map(spelt).collect();
            Case::of(pieces.iter().filter(|piece| piece.len() > 1).map(Vec::as_slice))
                .or_else(|| Case::of(pieces.iter().map(Vec::as_slice)))
        };
        let options = ScorerOptions { threads: if is_look_up(&*model) { 1 } else { threads } };
        Self { model, case, options }
    }

    pub fn is_look_up(&self) -> bool {
        is_look_up(&*self.model)
    }

    fn spell(&self, word: &str) -> Result<Spelling> {
        let info = self.model.info();
        let encode = |text: &str| {
            let mut tokens = Vec::new();
            info.tokenizer.encode(text, &mut tokens).map(|()| tokens)
        };
        let first = encode(word)?;
        let later = match info.tokenizer.units() {
            Units::Words => first.clone(),
            // Pieces mark the space before a word, or are that space.
            Units::Pieces => {
                let (before, both) = (encode("a")?, encode(&format!("a {word}"))?);
                both.strip_prefix(&before[..]).unwrap_or(&first).to_vec()
            }
        };
        Ok(Spelling { is_unknown: later.iter().any(|&token| info.is_unknown(token)), tokens: [first, later] })
    }

    /// Each of `words`, in the model's letter case unless a word model has it as it is.
    pub fn spellings(&self, words: &[String]) -> Result<Vec<Spelling>> {
        let case = match self.case {
            Some(Case::Kept) if Case::of(words.iter().map(String::as_bytes)) == Some(Case::Upper) => Case::Lower,
            case => case.unwrap_or(Case::Kept),
        };
        let has_words = self.model.info().tokenizer.units() == Units::Words;
        let spell = |word: &String| {
            let (plain, cased) = (self.spell(word)?, case.apply(word));
            let is_settled = *cased == **word || (has_words && (!plain.is_unknown || is_marker(word.as_bytes())));
            if is_settled { Ok(plain) } else { self.spell(&cased) }
        };
        words.iter().map(spell).collect()
    }

    pub fn expand(
        &self,
        lattice: &Lattice,
        spellings: &[Spelling],
        pruning: Option<&Pruning>,
        monitor: &Monitor,
    ) -> Result<Lattice> {
        expand(lattice, &mut *Arc::clone(&self.model).scorer(&self.options)?, spellings, pruning, monitor)
    }

    /// Sets the `new` score of each path, and its count of unknown words.
    pub fn score(&self, paths: &mut [Path], spellings: &[Spelling]) -> Result<()> {
        let tokens_of = |path: &Path| -> Vec<Token> {
            let words = path.words.iter().enumerate();
            words.flat_map(|(index, &word)| &spellings[word as usize].tokens[index.min(1)]).copied().collect()
        };
        let sentences: Vec<_> = paths.iter().map(tokens_of).collect();
        let scores = score_sentences(&self.model, &Vec::from_iter(sentences.iter().map(Vec::as_slice)), &self.options)?;
        for (path, scores) in paths.iter_mut().zip(scores) {
            path.scores.new = scores.into_iter().map(f64::from).sum();
            path.scores.unknown = path.words.iter().filter(|&&word| spellings[word as usize].is_unknown).count() as u32;
        }
        Ok(())
    }
}
