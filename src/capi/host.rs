//! Host models: a table of C callbacks as a [`Model`].

use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use super::arguments::{required, texts};
use super::error::{lugha_error, lugha_status};
use super::host_scorer::HostScorer;
use super::model::{LUGHA_NO_LIMIT, LUGHA_NO_TOKEN, lugha_model, lugha_token};
use super::options::{init, read_options};
use crate::base::{Device, Error, ErrorKind, Result};
use crate::lm::{Info, Model, Scorer, ScorerOptions, check_batch};
use crate::text::alphabet::{Alphabet, AlphabetOptions, Blank};
use crate::text::{Tokenizer, Vocabulary, WordTokenizer};

/// The host's own name for a history: an index, a pointer or the history itself. A state must never
/// change, and equal states must have equal futures, since search merges on them.
pub type lugha_host_state = u64;

/// A model that the host computes, such as its own network. Callbacks return 0, or a code of their
/// own that fails the call with `LUGHA_CALLBACK_FAILED`. Scores are natural logarithms; minus
/// infinity forbids a token. Callbacks may run on any thread.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct lugha_host_model {
    /// Set by `lugha_host_model_init`.
    pub size: usize,
    /// Passed to every callback.
    pub user_data: *mut c_void,
    /// The name of each token. They are copied.
    pub tokens: *const *const c_char,
    /// Their number, which is the length of a row.
    pub token_count: usize,
    /// Instead of `tokens`, `end`, `unknown` and `whole_words`: a model whose tokeniser to share.
    pub tokens_of: *const lugha_model,
    /// The token that ends a sentence. Required.
    pub end: lugha_token,
    /// The token for anything outside the vocabulary. Required with `whole_words`.
    pub unknown: lugha_token,
    /// Nonzero if tokens are words. Otherwise they are characters or subwords, marked as an alphabet's are.
    pub whole_words: u32,
    /// Nonzero if every row of probabilities sums to one.
    pub normalised: u32,
    /// The most tokens that a history may have. Default: `LUGHA_NO_LIMIT`.
    pub max_length: u32,
    /// Nonzero if callbacks may run on several threads at once. Otherwise they take turns.
    pub concurrent: u32,
    /// Stores the state of an empty history. A language model ignores `source`. Required.
    pub start: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            sentence_start: bool,
            source: *const lugha_token,
            source_count: usize,
            state: *mut lugha_host_state,
        ) -> c_int,
    >,
    /// For each `i`, stores the state after `from[i]` and `tokens[i]`. Required. Some states are
    /// never scored, so a network should only note the request.
    pub advance: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            from: *const lugha_host_state,
            tokens: *const lugha_token,
            count: usize,
            next: *mut lugha_host_state,
        ) -> c_int,
    >,
    /// For each `i`, stores the score of `tokens[i]` after `from[i]`: what CTC search asks for.
    /// One of `score` and `rows` is required, and stands in for the other.
    pub score: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            from: *const lugha_host_state,
            tokens: *const lugha_token,
            count: usize,
            scores: *mut f32,
        ) -> c_int,
    >,
    /// Fills row `i` with the score of every token after `from[i]`: what translation asks for.
    pub rows: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            from: *const lugha_host_state,
            count: usize,
            rows: *mut f32,
        ) -> c_int,
    >,
    /// Gives states back: once for each time that a successful `start` or `advance` stored one, and
    /// in any order, so a parent may go before its child. May be NULL.
    pub release: Option<unsafe extern "C" fn(user_data: *mut c_void, states: *const lugha_host_state, count: usize)>,
    /// Runs last, when the model and all that was made from it are freed. May be NULL.
    pub destroy: Option<unsafe extern "C" fn(user_data: *mut c_void)>,
}

impl Default for lugha_host_model {
    fn default() -> Self {
        // SAFETY: every field is a number, a pointer or an optional function, for which zero is valid.
        Self {
            end: LUGHA_NO_TOKEN,
            unknown: LUGHA_NO_TOKEN,
            max_length: LUGHA_NO_LIMIT,
            ..unsafe { std::mem::zeroed() }
        }
    }
}

pub(super) struct HostModel {
    /// Only its callbacks and their data are used once the model is made.
    pub table: lugha_host_model,
    info: Info,
    turns: Option<Turns>,
}

/// A lock that its holder may take again, as when a callback calls the library or frees a handle.
#[derive(Default)]
struct Turns {
    lock: Mutex<()>,
    /// The address of a variable of the holder's thread, or zero. A thread can only find its own there by having put it.
    holder: AtomicUsize,
}

impl Turns {
    fn take(&self, work: impl FnOnce() -> c_int) -> c_int {
        thread_local!(static MARK: u8 = const { 0 });
        let thread = MARK.with(|mark| std::ptr::from_ref(mark).addr());
        if self.holder.load(Ordering::Relaxed) == thread {
            return work();
        }
        let _turn = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        self.holder.store(thread, Ordering::Relaxed);
        let code = work();
        self.holder.store(0, Ordering::Relaxed);
        code
    }
}

// SAFETY: the header says that callbacks may run on any thread, and `turns` keeps them apart unless the host allows more.
unsafe impl Send for HostModel {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostModel {}

impl HostModel {
    unsafe fn new(table: lugha_host_model) -> Result<Self> {
        if table.start.is_none() || table.advance.is_none() || (table.score.is_none() && table.rows.is_none()) {
            return Err(Error::invalid("a host model needs `start`, `advance`, and one of `score` and `rows`"));
        }
        // SAFETY: the ABI's contract.
        let (tokenizer, end, unknown) = match unsafe { table.tokens_of.as_ref() }.map(|other| other.model().info()) {
            Some(other) => (Arc::clone(&other.tokenizer), other.end, other.unknown),
            None => {
                let unknown = (table.unknown != LUGHA_NO_TOKEN).then_some(table.unknown);
                // SAFETY: the ABI's contract.
                let names = unsafe { texts(table.tokens, table.token_count, "tokens") }?;
                (tokenizer(&names, table.end, unknown, table.whole_words != 0)?, table.end, unknown)
            }
        };
        let info = Info {
            tokenizer,
            end,
            unknown,
            normalised: table.normalised != 0,
            context_length: None,
            max_length: (table.max_length != LUGHA_NO_LIMIT).then_some(table.max_length as usize),
            device: Device::Cpu,
        };
        Ok(Self { table, info, turns: (table.concurrent == 0).then(Turns::default) })
    }

    /// Runs the callback called `name`, in its turn.
    pub fn call(&self, name: &str, callback: impl FnOnce(*mut c_void) -> c_int) -> Result<()> {
        let work = || callback(self.table.user_data);
        let code = match &self.turns {
            Some(turns) => turns.take(work),
            None => work(),
        };
        match code {
            0 => Ok(()),
            code => Err(Error::new(ErrorKind::Callback, format!("the host's `{name}` failed with the code {code}"))),
        }
    }
}

pub(super) fn tokenizer(
    names: &[&str],
    end: lugha_token,
    unknown: Option<lugha_token>,
    words: bool,
) -> Result<Arc<dyn Tokenizer>> {
    check_batch(0, &[], &[end], names.len()).map_err(|error| error.at("`end`"))?;
    check_batch(0, &[], unknown.as_slice(), names.len()).map_err(|error| error.at("`unknown`"))?;
    if words {
        let unknown = unknown.ok_or_else(|| Error::invalid("a host model of whole words needs an `unknown` token"))?;
        return Ok(Arc::new(WordTokenizer::new(Vocabulary::new(names)?, unknown, false)));
    }
    // Like a blank, the end token spells nothing.
    Ok(Arc::new(Alphabet::new(names, &AlphabetOptions { blank: Some(Blank::Index(end)), ..Default::default() })?))
}

impl Model for HostModel {
    fn info(&self) -> &Info {
        &self.info
    }

    fn scorer(self: Arc<Self>, _options: &ScorerOptions) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(HostScorer::new(self)))
    }
}

impl Drop for HostModel {
    fn drop(&mut self) {
        if let Some(destroy) = self.table.destroy {
            // SAFETY: the host's callback, called once, after all others.
            unsafe { destroy(self.table.user_data) };
        }
    }
}

/// Sets up a table with no tokens and no callbacks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_host_model_init(host: *mut lugha_host_model, size: usize) {
    // SAFETY: the ABI's contract.
    unsafe { init(host, size) }
}

/// Makes a model of the host's callbacks. It serves wherever a model is taken: as a decoder's
/// language model, or as a translator's network. If this fails, `destroy` is not called.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_from_host(
    host: *const lugha_host_model,
    model: *mut *mut lugha_model,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        lugha_model::create(model, error, || {
            required(host.cast::<usize>(), "host")?;
            Ok(Arc::new(HostModel::new(read_options(host)?)?))
        })
    }
}
