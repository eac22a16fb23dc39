//! The topics of a text so far, as a factor for each word.

use std::any::Any;
use std::sync::Arc;

use super::TopicOptions;
use crate::base::{Monitor, Result};
use crate::compose::cache::Recent;
use crate::compose::mixture::Mixture;
use crate::compose::phrases::Phrases;
use crate::compose::reweight::{LOG_FACTOR_LIMIT, Reweighted};
use crate::lm::Model;
use crate::ngram::NgramModel;
use crate::text::{Token, Units, words};
use crate::topics::TopicModel;

/// The least probability that the unigrams of a word model and of the topics have in common, if they are
/// of one language. Stop words take about half, and names and loan words give any two languages a little.
const LEAST_OVERLAP: f32 = 0.1;
/// With no word model to compare, the text shows its language: at least this share of its words are among
/// the commonest that make up half of the topics' probability.
const LEAST_COMMON: f64 = 0.05;

/// How the topics' words reach the search.
enum Link {
    /// Each word of the language model that the topics know, and their token for it.
    Words(Vec<(Token, Token)>),
    /// By their spelling. Tokens below `common` are the commonest words.
    Spelt { phrases: Arc<Phrases>, common: Token },
    /// Not at all.
    Foreign,
}

/// Whether `lm` is, or has as a part, an n-gram that finds a context's successors only by trying every word.
fn is_swept(lm: &dyn Model) -> bool {
    let lm: &dyn Any = lm;
    lm.downcast_ref::<NgramModel>().is_some_and(|ngram| !ngram.lists_successors())
        || lm.downcast_ref::<Mixture>().is_some_and(|mixture| mixture.models().any(|part| is_swept(&**part)))
}

impl Link {
    fn new(model: &TopicModel, lm: Option<&dyn Model>, monitor: &Monitor) -> Self {
        let Some(lm) = lm.filter(|lm| lm.info().tokenizer.units() == Units::Words) else {
            let sums = model.unigrams().iter().scan(0.0, |sum, share| Some(std::mem::replace(sum, *sum + share)));
            let common = sums.take_while(|&before| before < 0.5).count() as Token;
            return Self::Spelt { phrases: Arc::new(Phrases::of_words(model.vocabulary().iter())), common };
        };
        let info = lm.info();
        let real =
            (0..).zip(info.vocabulary().iter()).filter(|&(token, _)| token != info.end && Some(token) != info.unknown);
        let pairs: Vec<(Token, Token)> = real.filter_map(|(token, word)| Some((token, model.token(word)?))).collect();
        let (scores, mut theirs) = (lm.unigrams(), vec![0.0; model.unigrams().len()]);
        for &(token, word) in &pairs {
            theirs[word as usize] += scores.as_ref().map_or(1.0, |scores| scores[token as usize].exp());
        }
        if theirs.iter().zip(model.unigrams()).map(|(theirs, ours)| ours.min(*theirs)).sum::<f32>() >= LEAST_OVERLAP {
            if is_swept(lm) {
                monitor.warn(
                    "topics are very slow over a KenLM binary; use `lugha ngram convert` on it, or on its ARPA file",
                );
            }
            return Self::Words(pairs);
        }
        monitor
            .warn("the topics share few words with the language model, so they are not used; is it another language?");
        Self::Foreign
    }
}

/// The logarithm of a factor for each of some phrases.
#[derive(Clone)]
pub struct Factors {
    pub phrases: Arc<Phrases>,
    pub logs: Arc<[f32]>,
}

/// What the words so far have shown.
#[derive(Clone)]
struct Evidence {
    recent: Recent,
    /// The words, and those of them that are common in the topics' language.
    words: usize,
    common: usize,
    mixture: Option<Vec<f32>>,
    is_fixed: bool,
}

#[derive(Clone)]
pub struct Topics {
    model: TopicModel,
    power: f32,
    first_pass: bool,
    link: Arc<Link>,
    now: Evidence,
    at_start: Evidence,
}

impl Topics {
    pub fn new(options: &TopicOptions, lm: Option<&dyn Model>, monitor: &Monitor) -> Result<Self> {
        options.check()?;
        lm.map(|lm| lm.info().tokenizer.check_spellings()).transpose()?;
        let (model, power, first_pass) = (options.model.clone(), options.power, options.first_pass);
        let now =
            Evidence { recent: Recent::new(options.half_life), words: 0, common: 0, mixture: None, is_fixed: false };
        let link = Arc::new(Link::new(&model, lm, monitor));
        let mut topics = Self { model, power, first_pass, link, at_start: now.clone(), now };
        if let Some(text) = &options.text {
            topics.fix_by(text);
            topics.at_start = topics.now.clone();
        }
        Ok(topics)
    }

    fn has_effect(&self) -> bool {
        self.power > 0.0 && !matches!(*self.link, Link::Foreign)
    }

    /// Whether observing can change the factors.
    pub fn learns(&self) -> bool {
        !self.now.is_fixed && self.has_effect()
    }

    pub fn is_renormalised(&self) -> bool {
        !matches!(*self.link, Link::Spelt { .. })
    }

    pub fn wants_first_pass(&self) -> bool {
        self.first_pass && self.learns()
    }

    /// The topics' tokens in `text`, and how many words it has in all and how many common ones.
    fn read(&self, text: &str) -> (Vec<Token>, usize, usize) {
        let mut tokens = Vec::new();
        text.lines().for_each(|line| self.model.encode(line, &mut tokens));
        let count = text.lines().map(|line| words(line.as_bytes()).count()).sum();
        let is_common = |token: &&Token| matches!(*self.link, Link::Spelt { common, .. } if **token < common);
        let common = tokens.iter().filter(is_common).count();
        (tokens, count, common)
    }

    fn is_of_our_language(&self, words: usize, common: usize) -> bool {
        !matches!(*self.link, Link::Spelt { .. }) || common as f64 >= LEAST_COMMON * words as f64
    }

    pub fn observe(&mut self, text: &str) {
        let (tokens, words, common) = self.read(text);
        self.now.recent.extend(&tokens);
        self.now.words += words;
        self.now.common += common;
        self.infer();
    }

    fn infer(&mut self) {
        if !self.now.is_fixed {
            let counts: Vec<_> = self.now.recent.weighted().collect();
            let is_ours = self.is_of_our_language(self.now.words, self.now.common);
            self.now.mixture = is_ours.then(|| self.model.infer(&counts)).flatten();
        }
    }

    /// Fixes the topics to those of all of `text`.
    pub fn fix_by(&mut self, text: &str) {
        let (tokens, words, common) = self.read(text);
        let counts: Vec<_> = tokens.into_iter().map(|token| (token, 1.0)).collect();
        self.now.mixture = self.is_of_our_language(words, common).then(|| self.model.infer(&counts)).flatten();
        self.now.is_fixed = true;
    }

    /// Fixes the topics to `mixture`; with none, they follow the observed text again.
    pub fn fix(&mut self, mixture: Option<&[f32]>) -> Result<()> {
        if let Some(mixture) = mixture {
            self.ratios(mixture)?;
            let sum: f32 = mixture.iter().sum();
            self.now.mixture = Some(mixture.iter().map(|share| share / sum).collect());
        }
        self.now.is_fixed = mixture.is_some();
        self.infer();
        Ok(())
    }

    pub fn reset(&mut self) {
        self.now = self.at_start.clone();
    }

    /// With nothing to go by, it is that of the training text, under which every factor is one.
    pub fn mixture(&self) -> &[f32] {
        self.now.mixture.as_deref().unwrap_or(self.model.shares())
    }

    fn ratios(&self, mixture: &[f32]) -> Result<Vec<f32>> {
        let mut ratios = vec![0.0; self.model.vocabulary().len()];
        self.model.ratios(mixture, &mut ratios).map(|()| ratios)
    }

    /// For each of the topics' words; `None` if all are zero.
    fn log_factors(&self) -> Result<Option<Vec<f32>>> {
        let Some(mixture) = self.now.mixture.as_ref().filter(|_| self.has_effect()) else { return Ok(None) };
        let mut logs = self.ratios(mixture)?;
        logs.iter_mut().for_each(|log| *log = (self.power * log.ln()).clamp(-LOG_FACTOR_LIMIT, LOG_FACTOR_LIMIT));
        Ok(Some(logs))
    }

    /// Reweights `lm` if it is over words. If not, the factors are returned for the search to apply.
    pub fn apply(&self, lm: &mut Option<Arc<dyn Model>>) -> Result<Option<Factors>> {
        match (self.log_factors()?, &*self.link, lm) {
            (Some(logs), Link::Spelt { phrases, .. }, _) => {
                return Ok(Some(Factors { phrases: Arc::clone(phrases), logs: logs.into() }));
            }
            (Some(logs), Link::Words(pairs), Some(lm)) => {
                let mut own = vec![0.0; lm.info().vocabulary().len()];
                pairs.iter().for_each(|&(token, word)| own[token as usize] = logs[word as usize]);
                *lm = Arc::new(Reweighted::new(Arc::clone(lm), own)?);
            }
            _ => {}
        }
        Ok(None)
    }
}
