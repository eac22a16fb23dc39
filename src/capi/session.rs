//! Adaptive sessions.

use std::ffi::c_char;
use std::sync::Arc;

use super::arguments::{array, counted_text, deliver, lines_in, required};
use super::error::{lugha_error, lugha_status};
use super::guard::{self, Exclusive, Outcome};
use super::model::lugha_model;
use super::monitor::{Watch, lugha_monitor};
use super::options::{init, read_options};
use super::topics::lugha_topics;
use crate::engine::adapt::{Adaptation, CacheOptions, HotWords, Session, TopicOptions};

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
    /// Nonzero to search each utterance twice, the second time with the topics of the first result.
    pub first_pass: u32,
    /// Nonzero to let the weights of the language model, which must be a mixture, follow the text.
    pub online: u32,
    /// Nonzero to favour recent words.
    pub cache: u32,
    /// How strongly the topics count, from 0 to 2. Default: 0.7.
    pub topic_power: f64,
    /// A word counts half as much towards the topics after this many more. Default: 100.
    pub topic_half_life: f64,
    /// The cache's share of the probability, from 0 to 0.9. Default: 0.15.
    pub cache_weight: f64,
    /// A token counts half as much in the cache after this many more. Default: 200.
    pub cache_half_life: f64,
}

impl Default for lugha_session_options {
    fn default() -> Self {
        Self {
            size: 0,
            topics: std::ptr::null(),
            topic_power: TopicOptions::POWER.into(),
            topic_half_life: TopicOptions::HALF_LIFE.into(),
            first_pass: 0,
            online: 0,
            cache: 0,
            cache_weight: CacheOptions::default().weight.into(),
            cache_half_life: CacheOptions::default().half_life.into(),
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

/// Sets the defaults, under which nothing adapts but what a recipe asks for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_session_options_init(options: *mut lugha_session_options, size: usize) {
    // SAFETY: the ABI's contract.
    unsafe { init(options, size) }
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
            let topics = given.topics.as_ref().map(|topics| TopicOptions {
                power: given.topic_power as f32,
                half_life: given.topic_half_life as f32,
                first_pass: given.first_pass != 0,
                ..TopicOptions::new(topics.model().as_ref().clone())
            });
            let cache = (given.cache != 0)
                .then_some(CacheOptions { weight: given.cache_weight as f32, half_life: given.cache_half_life as f32 });
            let adaptation = Adaptation { topics, cache, hot_words: None, online: given.online != 0 };
            let session = Session::new(lm.as_ref().map(|lm| Arc::clone(lm.model())), &adaptation, &watch)?;
            Ok(lugha_session { session: Exclusive::new(session, 1) })
        })
    }
}

/// Takes in `length` bytes of text that was said or written, a sentence a line.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_session_observe(
    session: *mut lugha_session,
    text: *const c_char,
    length: usize,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe { lugha_session::call(session, error, |session| Ok(session.observe(counted_text(text, length, "text")?)?)) }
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

/// Fixes the topics to those of `length` bytes of text, such as a meeting's agenda.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_session_set_topic_text(
    session: *mut lugha_session,
    text: *const c_char,
    length: usize,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        lugha_session::call(session, error, |session| Ok(session.set_topic_text(counted_text(text, length, "text")?)?))
    }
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

/// Replaces the hot words by the `length` bytes of `text`: a phrase a line, with an optional weight after a tab.
/// All weights are multiplied by `weight`, which is usually 1. An empty list removes them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_session_set_hot_words(
    session: *mut lugha_session,
    text: *const c_char,
    length: usize,
    weight: f64,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        lugha_session::call(session, error, |session| {
            session.set_hot_words(HotWords::read(lines_in(text, length, "the hot words")?)?.scaled(weight as f32)?);
            Ok(())
        })
    }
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
/// changes do not reach it. A search takes the session itself at far less cost.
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
