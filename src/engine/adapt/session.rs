//! What one user's text has shown so far, and the models that follow from it.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use super::adapted::Adapted;
use super::fitted::Target;
use super::topics::{Factors, Topics};
use super::{Adaptation, HotWords};
use crate::base::{Error, Monitor, Result};
use crate::compose::cache::{Cache, Recent};
use crate::compose::mixture::Mixture;
use crate::lm::{Info, Model, add_responsibilities, weights_of};
use crate::text::{Token, Units, fields, is_blank};

/// Online, the weights that a mixture was given count as this many tokens.
const PRIOR_TOKENS: f64 = 20.0;
/// Online, a token counts half as much towards the weights after this many more.
const ONLINE_HALF_LIFE: f64 = 500.0;

/// The language model as adapted, and the topics' factors if it could not take them.
#[derive(Clone)]
pub(super) struct Current {
    pub lm: Option<Arc<dyn Model>>,
    pub factors: Option<Factors>,
}

/// A language model, or none, and its adaptation to the text so far. Models are shared, and all else is the
/// session's own: a clone is cheap, and goes its own way.
#[derive(Clone, Default)]
pub struct Session {
    lm: Option<Arc<dyn Model>>,
    /// The language model's own tokens.
    pub(super) own_tokens: Option<Target>,
    topics: Option<Topics>,
    /// Its weight, and its tokens.
    cache: Option<(f64, Recent)>,
    /// Each part's decayed count of the tokens that it explains, if a mixture's weights follow the text.
    online: Option<Vec<f64>>,
    hot_words: Option<HotWords>,
    /// Made on first use after a change.
    current: OnceLock<Current>,
}

/// Appends the tokens of a `line` that a search wrote, which may have capitals and marks that the model lacks.
fn tokens_of(info: &Info, line: &str, out: &mut Vec<Token>) -> Result<()> {
    if info.tokenizer.units() == Units::Pieces {
        return info.tokenizer.encode(line, out);
    }
    for word in fields(line) {
        let (bare, first) = (word.trim_matches(|c: char| !c.is_alphanumeric()), out.len());
        let forms: [&dyn Fn() -> String; 4] =
            [&|| word.into(), &|| bare.into(), &|| bare.to_lowercase(), &|| bare.to_uppercase()];
        for form in forms {
            out.truncate(first);
            info.tokenizer.encode(&form(), out)?;
            if out[first..].iter().all(|&token| !info.is_unknown(token)) {
                break;
            }
        }
    }
    Ok(())
}

impl Session {
    /// The session of `lm`: where it stands if it is a recipe or came from [`Self::into_model`], and
    /// otherwise one that adapts nothing.
    pub fn of(lm: Option<Arc<dyn Model>>) -> Self {
        match lm.as_deref().and_then(|lm| (lm as &dyn Any).downcast_ref::<Adapted>()) {
            Some(adapted) => adapted.session.clone(),
            None => {
                let own_tokens = lm.as_ref().map(|lm| Target::new(Arc::clone(&lm.info().tokenizer), lm.info().end));
                Self { lm, own_tokens, ..Self::default() }
            }
        }
    }

    /// [`Self::of`], with `adaptation` on top. Without a language model there can be hot words and topics.
    pub fn new(lm: Option<Arc<dyn Model>>, adaptation: &Adaptation, monitor: &Monitor) -> Result<Self> {
        let mut session = Self { current: OnceLock::new(), ..Self::of(lm) };
        if let Some(topics) = &adaptation.topics {
            session.topics = Some(Topics::new(topics, session.lm.as_deref(), monitor)?);
        }
        if let Some(cache) = adaptation.cache {
            cache.check()?;
            session.lm.as_ref().ok_or_else(|| Error::invalid("a cache needs a language model to be mixed with"))?;
            session.cache = (cache.weight > 0.0).then(|| (cache.weight.into(), Recent::new(cache.half_life)));
        }
        if adaptation.online {
            let mixture = session.mixture().ok_or_else(|| Error::invalid("online weights need a mixture of models"))?;
            session.online = Some(vec![0.0; mixture.weights().len()]);
        }
        adaptation.hot_words.iter().for_each(|words| session.set_hot_words(words.clone()));
        Ok(session)
    }

    /// The same session of a model that differs from its own only in some words. The cache starts empty.
    pub(in crate::engine) fn with_lm(&self, lm: Arc<dyn Model>, monitor: &Monitor) -> Self {
        let Self { topics, mut cache, online, hot_words, .. } = self.clone();
        cache.iter_mut().for_each(|(_, recent)| recent.clear());
        let topics = topics.map(|topics| topics.with_lm(&*lm, monitor));
        Self { topics, cache, online, hot_words, ..Self::of(Some(lm)) }
    }

    /// The language model before any adaptation.
    pub fn lm(&self) -> Option<&Arc<dyn Model>> {
        self.lm.as_ref()
    }

    /// Whether [`Self::observe`] can change any score. If not, utterances may be searched in any order.
    pub fn learns(&self) -> bool {
        self.cache.is_some() || self.online.is_some() || self.topics.as_ref().is_some_and(Topics::learns)
    }

    /// Whether it is its language model and no more.
    pub(crate) fn is_plain(&self) -> bool {
        self.topics.is_none() && self.hot_words.is_none() && !self.learns()
    }

    /// Whether its rows always sum to one if those of its language model do.
    pub fn keeps_normalisation(&self) -> bool {
        self.hot_words.is_none() && self.topics.as_ref().is_none_or(Topics::is_renormalised)
    }

    /// Takes in `text` that was said or written, a sentence a line. On failure the session is as it was.
    pub fn observe(&mut self, text: &str) -> Result<()> {
        let mut sentences = Vec::new();
        if let Some(info) =
            self.lm.as_ref().map(|lm| lm.info()).filter(|_| self.cache.is_some() || self.online.is_some())
        {
            for line in text.lines().filter(|line| !is_blank(line.as_bytes())) {
                let mut tokens = Vec::new();
                tokens_of(info, line, &mut tokens)?;
                if tokens.iter().any(|&token| !info.is_unknown(token)) {
                    sentences.push(tokens);
                }
            }
        }
        self.follow_weights(&sentences)?;
        if let (Some((_, recent)), Some(lm)) = (&mut self.cache, &self.lm) {
            for tokens in &sentences {
                recent.extend(tokens);
                recent.extend(&[lm.info().end]);
            }
        }
        self.topics.iter_mut().for_each(|topics| topics.observe(text));
        if self.learns() {
            self.current = OnceLock::new();
        }
        Ok(())
    }

    /// One step of online expectation-maximisation.
    fn follow_weights(&mut self, sentences: &[Vec<Token>]) -> Result<()> {
        let Some(mixture) = self.mixture().filter(|_| self.online.is_some()) else { return Ok(()) };
        let (probabilities, weights) = (mixture.probabilities(sentences, &Monitor::default())?, self.weights());
        let decay = (-((probabilities.len() / weights.len()) as f64) / ONLINE_HALF_LIFE).exp2();
        if let Some(counts) = &mut self.online {
            counts.iter_mut().for_each(|count| *count *= decay);
            add_responsibilities(&probabilities, &weights, counts);
        }
        Ok(())
    }

    /// The session for a second pass, whose topics have also seen the `text` of the first; `None` if it wants none.
    pub(super) fn after_first_pass(&self, text: &str) -> Option<Self> {
        let mut topics = self.topics.as_ref().filter(|topics| topics.wants_first_pass())?.clone();
        topics.observe(text);
        Some(Self { topics: Some(topics), current: OnceLock::new(), ..self.clone() })
    }

    /// Forgets all that was observed, and topics that were set since the session was made. Hot words stay.
    pub fn reset(&mut self) {
        self.topics.iter_mut().for_each(Topics::reset);
        self.cache.iter_mut().for_each(|(_, recent)| recent.clear());
        self.online.iter_mut().for_each(|counts| counts.fill(0.0));
        self.current = OnceLock::new();
    }

    /// Each topic's present share; none if there is no topic model.
    pub fn topics(&self) -> &[f32] {
        self.topics.as_ref().map_or(&[], Topics::mixture)
    }

    fn changing_topics(&mut self) -> Result<&mut Topics> {
        self.current = OnceLock::new();
        self.topics.as_mut().ok_or_else(|| Error::invalid("the session has no topic model"))
    }

    /// Fixes each topic's share. With `None`, the topics follow the observed text again.
    pub fn set_topics(&mut self, mixture: Option<&[f32]>) -> Result<()> {
        self.changing_topics()?.fix(mixture)
    }

    /// Fixes the topics to those of `text`.
    pub fn set_topic_text(&mut self, text: &str) -> Result<()> {
        self.changing_topics().map(|topics| topics.fix_by(text))
    }

    /// Replaces the hot words.
    pub fn set_hot_words(&mut self, words: HotWords) {
        self.hot_words = (!words.is_empty()).then_some(words);
    }

    /// The hot words, if there are any.
    pub fn hot_words(&self) -> Option<&HotWords> {
        self.hot_words.as_ref()
    }

    fn mixture(&self) -> Option<&Mixture> {
        (self.lm.as_deref()? as &dyn Any).downcast_ref()
    }

    /// The present weights of the language model's parts; none unless it is a mixture.
    pub fn weights(&self) -> Vec<f64> {
        let given = self.mixture().map_or(&[][..], Mixture::weights);
        let Some(counts) = &self.online else { return given.to_vec() };
        weights_of(&given.iter().zip(counts).map(|(weight, count)| PRIOR_TOKENS * weight + count).collect::<Vec<_>>())
    }

    /// The parts are mixed, the mixture is reweighted by the topics, and the cache is mixed into that.
    pub(super) fn current(&self) -> Result<&Current> {
        if let Some(current) = self.current.get() {
            return Ok(current);
        }
        let mut lm = match self.mixture().filter(|_| self.online.is_some()) {
            Some(mixture) => Some(Arc::new(mixture.with_weights(&self.weights())?) as Arc<dyn Model>),
            None => self.lm.clone(),
        };
        let factors = self.topics.as_ref().map(|topics| topics.apply(&mut lm)).transpose()?.flatten();
        if let (Some((weight, recent)), Some(lm)) = (&self.cache, &mut lm)
            && let Some(cache) = Cache::new(lm.info(), recent)
        {
            *lm = Arc::new(Mixture::new(&[Arc::clone(lm), Arc::new(cache)], &[1.0 - weight, *weight])?);
        }
        Ok(self.current.get_or_init(|| Current { lm, factors }))
    }

    /// The session as it stands, as a model over the tokens of its language model. Nothing that happens to
    /// a session later changes it. Scoring, decoding and translation go on adapting from a copy.
    pub fn into_model(self) -> Result<Arc<dyn Model>> {
        match &self.lm {
            Some(lm) if self.is_plain() => Ok(Arc::clone(lm)),
            _ => Ok(Arc::new(Adapted::new(self)?)),
        }
    }
}
