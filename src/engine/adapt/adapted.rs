//! A session at one moment, as a model.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use super::{Fitted, Session};
use crate::base::{Error, Result};
use crate::compose::fusion::log_linear;
use crate::compose::mixture::Mixture;
use crate::engine::classes::ClassLm;
use crate::lm::{Info, Model, Scorer, ScorerOptions};
use crate::ngram::NgramModel;

pub struct Adapted {
    pub session: Session,
    info: Info,
    /// With its hot words and factors, over its own tokens. A search puts those on the search's tokens instead.
    whole: OnceLock<Result<Arc<dyn Model>>>,
}

impl Adapted {
    pub fn new(session: Session) -> Result<Self> {
        let current = session.current()?;
        let lm = current.lm.as_ref().ok_or_else(|| Error::invalid("a session with no language model is no model"))?;
        let mut info = lm.info().clone();
        if current.factors.is_some() || session.hot_words().is_some() {
            (info.normalised, info.context_length) = (false, None);
        }
        Ok(Self { session, info, whole: OnceLock::new() })
    }
}

impl Model for Adapted {
    fn info(&self) -> &Info {
        &self.info
    }

    fn scorer(self: Arc<Self>, options: &ScorerOptions) -> Result<Box<dyn Scorer>> {
        let whole = || log_linear(&Fitted::on_own_tokens(self.session.clone())?.parts(1.0)?);
        self.whole.get_or_init(whole).clone()?.scorer(options)
    }

    fn unigrams(&self) -> Option<Vec<f32>> {
        self.session.current().ok()?.lm.as_ref()?.unigrams()
    }
}

/// Whether a step is a look-up, rather than work for a network that wants whole sentences at once.
pub fn is_look_up(model: &dyn Model) -> bool {
    let any: &dyn Any = model;
    any.is::<NgramModel>()
        || any.is::<ClassLm>()
        || any.downcast_ref::<Mixture>().is_some_and(|mixture| mixture.models().all(|part| is_look_up(&**part)))
        || any.downcast_ref::<Adapted>().and_then(|adapted| adapted.session.lm()).is_some_and(|lm| is_look_up(&**lm))
}
