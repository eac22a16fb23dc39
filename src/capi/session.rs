//! Adaptive sessions, and mixtures.

use std::ffi::c_char;
use std::sync::Arc;

use super::arguments::{array, check_reserved, deliver, lines_in, read_options, required, text, write_options};
use super::error::{lugha_error, lugha_status};
use super::guard::{self, Exclusive, Outcome};
use super::model::lugha_model;
use super::monitor::{Watch, lugha_monitor};
use super::topics::lugha_topics;
use crate::base::Result;
use crate::engine::adapt::{Adaptation, CacheOptions, HotWords, Session, TopicOptions, mix};

/// What one user's text has shown so far: topics, recent words and a mixture's weights, and their hot words.
/// Sessions share the models that they are made from, and never affect each other.
pub struct lugha_session {
    session: Exclusive<Session>,
}

/// What a session adapts. Each kind that is turned on replaces the same kind in a recipe.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct lugha_session_options {
    /// Set by `lugha_session_options_init`.
    pub size: usize,
    /// The topics to reweight words by. Default: NULL, none.
    pub topics: *const lugha_topics,
    /// How strongly the topics count, from 0 to 2.
    pub topic_power: f32,
    /// A word counts half as much towards the topics after this many more.
    pub topic_half_life: f32,
    /// If not 0, each utterance is searched twice, the second time with the topics of the first result.
    pub first_pass: u32,
    /// If not 0, the weights of the language model, which must be a mixture, follow the text.
    pub online: u32,
    /// If not 0, recent words are favoured.
    pub cache: u32,
    /// The cache's share of the probability, from 0 to 0.9.
    pub cache_weight: f32,
    /// A token counts half as much in the cache after this many more.
    pub cache_half_life: f32,
    /// Must be 0.
    pub reserved: u32,
}

impl Default for lugha_session_options {
    fn default() -> Self {
        Self {
            size: 0,
            topics: std::ptr::null(),
            topic_power: TopicOptions::POWER,
            topic_half_life: TopicOptions::HALF_LIFE,
            first_pass: 0,
            online: 0,
            cache: 0,
            cache_weight: CacheOptions::default().weight,
            cache_half_life: CacheOptions::default().half_life,
            reserved: 0,
        }
    }
}

impl lugha_session {
    /// A copy of the session as it stands.
    pub(super) fn get(&self) -> Outcome<Session> {
        Ok(self.session.enter()?.clone())
    }

    /// Runs the body of an export that reads or changes a session.
    unsafe fn call(
        handle: *const Self,
        error: *mut *mut lugha_error,
        body: impl FnOnce(&mut Session) -> Outcome,
    ) -> lugha_status {
        // SAFETY: the ABI's contract.
        unsafe { guard::call(error, || body(&mut *required(handle, "session")?.session.enter()?)) }
    }
}

/// Makes the linear mixture of `count` models. They may be over unlike words in unlike letter case, or over
/// the same subwords. `weights` gives their proportions, or is NULL for equal ones. If `dev_text` is not NULL,
/// the weights are fitted on its `dev_length` bytes, a sentence a line.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_mix(
    models: *const *mut lugha_model,
    weights: *const f64,
    count: usize,
    dev_text: *const c_char,
    dev_length: usize,
    monitor: *const lugha_monitor,
    model: *mut *mut lugha_model,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        lugha_model::create(model, error, || {
            let weights = (!weights.is_null()).then(|| array(weights, count, "weights")).transpose()?;
            let dev = (!dev_text.is_null()).then(|| lines_in(dev_text, dev_length, "dev_text")).transpose()?;
            Ok(Arc::new(mix(&lugha_model::all(models, count)?, weights, dev, &*Watch::new(monitor)?)?))
        })
    }
}

/// Sets the defaults, under which nothing adapts but what a recipe asks for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_session_options_init(options: *mut lugha_session_options, size: usize) {
    // SAFETY: the ABI's contract.
    guard::or((), || unsafe { write_options(options, size, lugha_session_options::default()) });
}

/// Makes a session of `lm`, which may be NULL for hot words and topics alone. If `lm` is a recipe, or came from
/// `lugha_session_model`, the session starts where that stands, and is instant to make.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_session_new(
    lm: *const lugha_model,
    options: *const lugha_session_options,
    monitor: *const lugha_monitor,
    session: *mut *mut lugha_session,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(session, error, || {
            let (given, watch) = (read_options(options)?, Watch::new(monitor)?);
            check_reserved(given.reserved)?;
            let topics = given.topics.as_ref().map(|topics| TopicOptions {
                power: given.topic_power,
                half_life: given.topic_half_life,
                first_pass: given.first_pass != 0,
                ..TopicOptions::new(topics.model().as_ref().clone())
            });
            let cache = (given.cache != 0)
                .then_some(CacheOptions { weight: given.cache_weight, half_life: given.cache_half_life });
            let adaptation = Adaptation { topics, cache, hot_words: None, online: given.online != 0 };
            let session = Session::new(lm.as_ref().map(|lm| Arc::clone(lm.model())), &adaptation, &watch)?;
            Ok(lugha_session { session: Exclusive::new(session) })
        })
    }
}

/// Takes in text that was said or written, a sentence a line.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_session_observe(
    session: *mut lugha_session,
    sentences: *const c_char,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe { lugha_session::call(session, error, |session| Ok(session.observe(text(sentences, "sentences")?)?)) }
}

/// Stores each topic's present share, and their `count`, which is 0 if there is no topic model.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_session_get_topics(
    session: *mut lugha_session,
    shares: *mut f32,
    capacity: usize,
    count: *mut usize,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe { lugha_session::call(session, error, |session| deliver(session.topics(), shares, capacity, count)) }
}

/// Fixes the share of each of the `count` topics. With a `count` of 0, they follow the observed text again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_session_set_topics(
    session: *mut lugha_session,
    shares: *const f32,
    count: usize,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        lugha_session::call(session, error, |session| {
            Ok(session.set_topics(Some(array(shares, count, "shares")?).filter(|_| count > 0))?)
        })
    }
}

/// Fixes the topics to those of a text, such as a meeting's agenda.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_session_set_topic_text(
    session: *mut lugha_session,
    sentences: *const c_char,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe { lugha_session::call(session, error, |session| Ok(session.set_topic_text(text(sentences, "sentences")?)?)) }
}

/// Stores the present weight of each part of the language model, and their `count`, which is 0 unless it is a mixture.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_session_get_weights(
    session: *mut lugha_session,
    weights: *mut f64,
    capacity: usize,
    count: *mut usize,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe { lugha_session::call(session, error, |session| deliver(&session.weights(), weights, capacity, count)) }
}

/// Replaces the hot words by the `length` bytes of `list`: a phrase a line, with an optional weight after a tab.
/// All weights are multiplied by `weight`, which is usually 1. An empty list removes them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_session_set_hot_words(
    session: *mut lugha_session,
    list: *const c_char,
    length: usize,
    weight: f32,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    let read = || -> Result<_> { HotWords::read(unsafe { lines_in(list, length, "the hot words") }?)?.scaled(weight) };
    // SAFETY: the ABI's contract.
    unsafe { lugha_session::call(session, error, |session| Ok(read().map(|words| session.set_hot_words(words))?)) }
}

/// Forgets all that was observed, and topics that were set. Hot words stay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_session_reset(
    session: *mut lugha_session,
    error: *mut *mut lugha_error,
) -> lugha_status {
    let reset = |session: &mut Session| {
        session.reset();
        Ok(())
    };
    // SAFETY: the ABI's contract.
    unsafe { lugha_session::call(session, error, reset) }
}

/// Makes a model of the session as it stands, over the tokens of its language model. The session's later
/// changes do not reach it. For a search, `lugha_decoder_adapt` and `lugha_translator_adapt` cost far less.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_session_model(
    session: *mut lugha_session,
    model: *mut *mut lugha_model,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe { lugha_model::create(model, error, || Ok(required(session, "session")?.get()?.into_model()?)) }
}

/// Frees a session.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_session_free(session: *mut lugha_session) {
    // SAFETY: the ABI's contract.
    unsafe { guard::free(session) }
}
