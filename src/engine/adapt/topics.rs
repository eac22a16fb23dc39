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
use crate::text::{Token, Units};
use crate::topics::{Familiarity, TopicModel};

/// The least probability that the unigrams of a word model and of the topics have in common, if they are
/// of one language. Stop words take about half, and names and loan words give any two languages a little.
const LEAST_OVERLAP: f32 = 0.1;
/// With no word model to compare, the text shows its language. A word counts half as much towards that after this
/// many more, so a session follows a change of language.
const LANGUAGE_HALF_LIFE: f64 = 100.0;
/// A list of key words has none of its language's commonest. A given text passes for one if the topics know this
/// share of it.
const LEAST_KNOWN: f64 = 0.9;

/// How the topics' words reach the search.
enum Link {
    /// Each word of the language model that the topics know, and their token for it.
    Words(Vec<(Token, Token)>),
    /// By their spelling.
    Spelt(Arc<Phrases>),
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
            return Self::Spelt(Arc::new(Phrases::of_words(model.vocabulary().iter())));
        };
        let info = lm.info();
        let real =
            (0..).zip(info.vocabulary().iter()).filter(|&(token, _)| token != info.end && !info.is_unknown(token));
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
    language: Familiarity,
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
        let (recent, language) = (Recent::new(options.half_life), Familiarity::default());
        let now = Evidence { recent, language, mixture: None, is_fixed: false };
        let link = Arc::new(Link::new(&model, lm, monitor));
        let mut topics = Self { model, power, first_pass, link, at_start: now.clone(), now };
        if let Some(text) = &options.text {
            topics.fix_by(text);
            topics.at_start = topics.now.clone();
            if topics.now.mixture.is_none() && topics.has_effect() {
                monitor.warn(
                    "the text for the topics has none of their words, or is in another language, so they are not used",
                );
            }
        }
        Ok(topics)
    }

    /// The same topics, linked to the words of another `lm`.
    pub fn with_lm(self, lm: &dyn Model, monitor: &Monitor) -> Self {
        Self { link: Arc::new(Link::new(&self.model, Some(lm), monitor)), ..self }
    }

    fn has_effect(&self) -> bool {
        self.power > 0.0 && !matches!(*self.link, Link::Foreign)
    }

    /// Whether observing can change the factors.
    pub fn learns(&self) -> bool {
        !self.now.is_fixed && self.has_effect()
    }

    pub fn is_renormalised(&self) -> bool {
        !matches!(*self.link, Link::Spelt(_))
    }

    pub fn wants_first_pass(&self) -> bool {
        self.first_pass && self.learns()
    }

    /// The topics' tokens in `text`, and what it shows of its language unless a word model has shown that.
    fn read(&self, text: &str) -> (Vec<Token>, Familiarity) {
        let mut tokens = Vec::new();
        self.model.encode(text, &mut tokens);
        (tokens, if self.is_renormalised() { Familiarity::default() } else { self.model.familiarity(text) })
    }

    pub fn observe(&mut self, text: &str) {
        let (tokens, new) = self.read(text);
        self.now.recent.extend(&tokens);
        let (old, decay) = (self.now.language, (-new.words / LANGUAGE_HALF_LIFE).exp2());
        self.now.language =
            Familiarity { words: decay * old.words + new.words, common: decay * old.common + new.common };
        self.infer();
    }

    fn infer(&mut self) {
        if !self.now.is_fixed {
            let counts: Vec<_> = self.now.recent.weighted().collect();
            let is_ours = self.model.is_own_language(self.now.language);
            self.now.mixture = is_ours.then(|| self.model.infer(&counts)).flatten();
        }
    }

    /// Fixes the topics to those of all of `text`.
    pub fn fix_by(&mut self, text: &str) {
        let (tokens, language) = self.read(text);
        let is_ours = self.model.is_own_language(language) || tokens.len() as f64 >= LEAST_KNOWN * language.words;
        let counts: Vec<_> = tokens.into_iter().map(|token| (token, 1.0)).collect();
        self.now.mixture = is_ours.then(|| self.model.infer(&counts)).flatten();
        self.now.is_fixed = true;
    }

    /// Fixes the topics to `mixture`; with none, they follow the observed text again.
    pub fn fix(&mut self, mixture: Option<&[f32]>) -> Result<()> {
        if let Some(mixture) = mixture {
            self.ratios(mixture)?;
            let sum: f64 = mixture.iter().copied().map(f64::from).sum();
            self.now.mixture = Some(mixture.iter().map(|&share| (f64::from(share) / sum) as f32).collect());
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
            (Some(logs), Link::Spelt(phrases), _) => {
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
