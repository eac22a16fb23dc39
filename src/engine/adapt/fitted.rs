//! A session on the tokens of a search.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use super::topics::Factors;
use super::{HotWords, Session};
use crate::base::{Error, Monitor, Result};
use crate::compose::bridge::{WordBridge, WordCosts};
use crate::compose::fusion::{adapt, log_linear, refit};
use crate::compose::phrases::{Credit, PhraseModel, Pieces};
use crate::lm::Model;
use crate::text::{Token, Tokenizer, Units};

/// A word model charges no more for a hot word, known to it or not, than for a rare word: one whose unigram
/// score lies this far below that of a uniform choice.
const RARITY: f32 = 1.0;
/// The most phrases that one warning names.
const MOST_NAMED: usize = 50;

/// A model over a search's tokens, and its weight.
pub type Part = (Arc<dyn Model>, f32);

/// A search's tokens. Clones share what is worked out about them.
#[derive(Clone)]
pub(super) struct Target {
    tokenizer: Arc<dyn Tokenizer>,
    end: Token,
    pieces: Arc<OnceLock<Result<Arc<Pieces>>>>,
}

impl Target {
    pub fn new(tokenizer: Arc<dyn Tokenizer>, end: Token) -> Self {
        Self { tokenizer, end, pieces: Arc::default() }
    }

    fn pieces(&self) -> Result<Arc<Pieces>> {
        self.pieces.get_or_init(|| Pieces::new(Arc::clone(&self.tokenizer), self.end).map(Arc::new)).clone()
    }

    fn bridge(&self, lm: &Arc<dyn Model>, costs: &WordCosts) -> Result<Arc<dyn Model>> {
        adapt(Arc::clone(lm), Arc::clone(&self.tokenizer), self.end, costs)
    }
}

/// A [`Session`], and the bridge from its language model to a search's tokens. The bridge is built once:
/// whatever the session comes to, its models take constant time to put on it. Clones share the bridge.
#[derive(Clone)]
pub struct Fitted {
    session: Session,
    target: Target,
    costs: WordCosts,
    /// The language model before any adaptation, over the search's tokens.
    bridged: Option<Arc<dyn Model>>,
    /// The hot words, the language model's weight and the credit that were used last, and the model for them.
    hot: Option<(HotWords, f32, Credit, Arc<dyn Model>)>,
}

impl Fitted {
    /// Fits `session` to the tokens of `tokenizer`, of which `end` ends a sentence. A word model charges
    /// `costs`. Hot words that the tokens cannot spell are named in a warning.
    pub fn new(
        session: Session,
        tokenizer: Arc<dyn Tokenizer>,
        end: Token,
        costs: &WordCosts,
        monitor: &Monitor,
    ) -> Result<Self> {
        let target = Target::new(tokenizer, end);
        let bridged = session.lm().map(|lm| target.bridge(lm, costs)).transpose()?;
        let fitted = Self { session, target, costs: *costs, bridged, hot: None };
        fitted.report(monitor).map(|()| fitted)
    }

    pub(super) fn on_own_tokens(session: Session) -> Result<Self> {
        let target = session.own_tokens.clone().ok_or_else(|| Error::invalid("the session has no language model"))?;
        Ok(Self { bridged: session.lm().cloned(), session, target, costs: WordCosts::default(), hot: None })
    }

    /// The same with other costs. A bridge from words to pieces keeps its trie.
    pub fn with_costs(&self, costs: &WordCosts) -> Result<Self> {
        let bridged = match (self.word_bridge(), self.session.lm()) {
            _ if *costs == self.costs => return Ok(self.clone()),
            (Some(bridge), _) => Some(Arc::new(bridge.with_costs(costs)?) as Arc<dyn Model>),
            (None, Some(lm)) if self.is_over_words() && self.target.tokenizer.units() == Units::Words => {
                Some(self.target.bridge(lm, costs)?)
            }
            (None, _) => self.bridged.clone(),
        };
        Ok(Self { bridged, costs: *costs, hot: None, ..self.clone() })
    }

    /// The session as it stands.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// Whether `session` adapts the language model that this was fitted for, or has none as this has.
    pub(crate) fn suits(&self, session: &Session) -> bool {
        let address = |session: &Session| session.lm().map(|lm| Arc::as_ptr(lm).cast::<()>());
        address(session) == address(&self.session)
    }

    /// Goes on from `session`, which must suit it. New hot words that the tokens cannot spell are named in a warning.
    pub fn set_session(&mut self, session: Session, monitor: &Monitor) -> Result<()> {
        if !self.suits(&session) {
            return Err(Error::invalid("the session was made with another language model than the search's"));
        }
        let before = std::mem::replace(&mut self.session, session);
        let is_old = before.hot_words().zip(self.session.hot_words()).is_some_and(|(old, new)| old.is_same(new));
        if is_old { Ok(()) } else { self.report(monitor) }
    }

    /// [`Session::observe`].
    pub fn observe(&mut self, text: &str) -> Result<()> {
        self.session.observe(text)
    }

    /// [`Session::reset`].
    pub fn reset(&mut self) {
        self.session.reset();
    }

    /// The hot words that the tokens cannot spell. They have no effect.
    pub(crate) fn unspellable(&self) -> Result<Vec<&str>> {
        self.session.hot_words().map_or(Ok(Vec::new()), |words| Ok(words.unspellable(&*self.target.pieces()?)))
    }

    fn report(&self, monitor: &Monitor) -> Result<()> {
        let phrases = self.unspellable()?;
        if !phrases.is_empty() {
            let (count, named) = (phrases.len(), &phrases[..phrases.len().min(MOST_NAMED)]);
            let more = if count > MOST_NAMED { " and more" } else { "" };
            monitor.warn(format_args!(
                "the tokens cannot spell {count} of the hot words, which are left out: {named:?}{more}; \
                 write them in the model's letters, and numbers in words"
            ));
        }
        Ok(())
    }

    /// The language model before any adaptation, over the search's tokens.
    pub(crate) fn bridged(&self) -> Option<&Arc<dyn Model>> {
        self.bridged.as_ref()
    }

    /// Whether the language model is over words, so that the costs of unknown words apply to it.
    pub(crate) fn is_over_words(&self) -> bool {
        self.session.lm().is_some_and(|lm| lm.info().tokenizer.units() == Units::Words)
    }

    /// The bridge, if it is one from words to pieces.
    pub(crate) fn word_bridge(&self) -> Option<&WordBridge> {
        (self.bridged.as_deref()? as &dyn Any).downcast_ref()
    }

    /// The adapted language model and the topics' factors, unless there is neither or `lm_weight` is zero.
    pub fn language_part(&self, lm_weight: f32) -> Result<Option<Part>> {
        if lm_weight == 0.0 {
            return Ok(None);
        }
        let current = self.session.current()?;
        let bridge = |(bridged, lm): (&Arc<dyn Model>, &Arc<dyn Model>)| match self.session.lm() {
            Some(plain) if Arc::ptr_eq(plain, lm) => Arc::clone(bridged),
            Some(plain) if Arc::ptr_eq(plain, bridged) => Arc::clone(lm),
            _ => refit(&**bridged, Arc::clone(lm)),
        };
        let mut parts: Vec<Part> =
            self.bridged.as_ref().zip(current.lm.as_ref()).map(|pair| (bridge(pair), 1.0)).into_iter().collect();
        if let Some(Factors { phrases, logs }) = &current.factors {
            parts.push((
                Arc::new(PhraseModel::new(Arc::clone(phrases), logs, Credit::AtEnd, self.target.pieces()?)?),
                1.0,
            ));
        }
        (!parts.is_empty()).then(|| Ok((log_linear(&parts)?, lm_weight))).transpose()
    }

    /// What the language model charges for `word` beyond the price of a rare word.
    fn handicap(&self, word: &str) -> f32 {
        let (Some(bridge), Some(lm)) = (self.word_bridge(), self.session.lm()) else { return 0.0 };
        let rare = self.costs.discounted(-(lm.info().vocabulary().len() as f32).ln() - RARITY);
        let excess = rare - bridge.score_alone(word);
        // A word that the model forbids stays forbidden.
        if excess.is_finite() { excess.max(0.0) } else { 0.0 }
    }

    /// The hot words, paid as `credit` says, beside a language model of weight `lm_weight`.
    pub(crate) fn hot_part(&mut self, lm_weight: f32, credit: Credit) -> Result<Option<Part>> {
        let Some(words) = self.session.hot_words() else { return Ok(None) };
        if !self
            .hot
            .as_ref()
            .is_some_and(|(old, weight, paid, _)| old.is_same(words) && (*weight, *paid) == (lm_weight, credit))
        {
            let handicap = |word: &str| lm_weight * self.handicap(word);
            self.hot = Some((
                words.clone(),
                lm_weight,
                credit,
                Arc::new(words.model(self.target.pieces()?, credit, handicap)?),
            ));
        }
        Ok(self.hot.as_ref().map(|(.., model)| (Arc::clone(model), 1.0)))
    }

    /// All that a search which writes freely, as a translator's does, should add to its own scores for the next
    /// utterance; perhaps nothing.
    pub fn parts(&mut self, lm_weight: f32) -> Result<Vec<Part>> {
        Ok(self.language_part(lm_weight)?.into_iter().chain(self.hot_part(lm_weight, Credit::Unrepeated)?).collect())
    }

    /// Searches one utterance with the [`Self::parts`], twice if the topics want a first pass, and observes
    /// the `text` of the result.
    pub fn run<T>(
        &mut self,
        lm_weight: f32,
        mut search: impl FnMut(&[Part]) -> Result<T>,
        text: impl Fn(&T) -> String,
    ) -> Result<T> {
        run_all(std::slice::from_mut(self), |all| search(&all[0].parts(lm_weight)?), text)
    }
}

/// [`Fitted::run`] for a search with several language models.
pub fn run_all<T>(
    all: &mut [Fitted],
    mut search: impl FnMut(&mut [Fitted]) -> Result<T>,
    text: impl Fn(&T) -> String,
) -> Result<T> {
    let mut found = search(all)?;
    let mut heard = text(&found);
    let previews: Vec<_> = all.iter().map(|fitted| fitted.session.after_first_pass(&heard)).collect();
    if previews.iter().any(Option::is_some) {
        let second = |(fitted, preview): (&Fitted, Option<Session>)| {
            preview.map_or_else(|| fitted.clone(), |session| Fitted { session, ..fitted.clone() })
        };
        found = search(&mut all.iter().zip(previews).map(second).collect::<Vec<_>>())?;
        heard = text(&found);
    }
    all.iter_mut().try_for_each(|fitted| fitted.observe(&heard))?;
    Ok(found)
}
