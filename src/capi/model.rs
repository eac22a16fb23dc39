//! Models: what they are, their tokens, and models made of other models.

use std::any::Any;
use std::ffi::{CString, c_char};
use std::sync::Arc;

use super::arguments::{array, c_string, deliver, optional_text, put, required, text};
use super::error::{lugha_error, lugha_status};
use super::guard::{self, Outcome};
use super::host::HostModel;
use crate::base::{Error, Result};
use crate::engine::classes::ClassLm;
use crate::lm::{Model, check_batch};
use crate::ngram::NgramModel;
use crate::text::{Units, Vocabulary};

/// The number of a word or piece in a model's vocabulary.
pub type lugha_token = u32;

/// In place of a token, where there is none.
pub const LUGHA_NO_TOKEN: lugha_token = 0xFFFF_FFFF;

/// In place of a length, where there is no limit.
pub const LUGHA_NO_LIMIT: u32 = 0xFFFF_FFFF;

/// A source of scores: an n-gram, a network, the host's callbacks or a combination. It never
/// changes, and any number of threads may share it.
pub struct lugha_model {
    model: Arc<dyn Model>,
    info: lugha_info,
    /// What the strings of `info` point to.
    _texts: [CString; 4],
}

// SAFETY: the pointers in `info` lead to immutable data that the handle owns.
unsafe impl Send for lugha_model {}
// SAFETY: as for `Send`.
unsafe impl Sync for lugha_model {}

/// What a model is. The library owns it, and later versions may add fields at its end.
#[repr(C)]
pub struct lugha_info {
    /// "ngram", "classes", "network", "host" or "combination".
    pub kind: *const c_char,
    /// A network's family, such as "t5"; otherwise "".
    pub family: *const c_char,
    /// Where it computes: "cpu" or "cuda:N".
    pub device: *const c_char,
    /// The number of tokens, which is the length of a row of scores.
    pub vocabulary_size: usize,
    /// An n-gram's order; otherwise 0.
    pub order: usize,
    /// The number of n-grams of each order: `order` numbers, the unigrams' first.
    pub counts: *const u64,
    /// The token that ends a sentence.
    pub end: lugha_token,
    /// The token for anything outside the vocabulary, or `LUGHA_NO_TOKEN`.
    pub unknown: lugha_token,
    /// How many past tokens can affect a score, or `LUGHA_NO_LIMIT`.
    pub context_length: u32,
    /// The most tokens that a history may have, or `LUGHA_NO_LIMIT`.
    pub max_length: u32,
    /// A network's `lugha_precision`; otherwise `LUGHA_PRECISION_DEFAULT`.
    pub precision: u32,
    /// Whether tokens are words, and not characters or subwords.
    pub whole_words: bool,
    /// Whether every row of probabilities sums to one.
    pub normalised: bool,
    /// Whether it is a network that takes a source sentence.
    pub translates: bool,
    /// An n-gram's layout: "fast", "compact", or the kind of KenLM binary, such as "KenLM probing"; otherwise "".
    pub layout: *const c_char,
}

impl lugha_model {
    /// A handle for a model made in Rust. `lugha_model_free` frees it.
    pub fn into_raw(model: Arc<dyn Model>) -> *mut Self {
        let any: &dyn Any = &*model;
        let ngram = any.downcast_ref::<NgramModel>();
        let network = with_networks!(crate::neural::Network::of(&model).map(|network| {
            let precision = network.precision().map(super::open::lugha_precision::from).unwrap_or_default();
            (c_string(network.family()), precision as u32, network.is_translator())
        }) => None);
        let kind = match () {
            () if ngram.is_some() => c"ngram",
            () if any.is::<ClassLm>() => c"classes",
            () if network.is_some() => c"network",
            () if any.is::<HostModel>() => c"host",
            () => c"combination",
        };
        let (family, precision, translates) = network.unwrap_or_default();
        let given = model.info();
        let layout = c_string(ngram.map_or("", NgramModel::layout_name));
        let texts = [kind.to_owned(), family, c_string(&given.device.to_string()), layout];
        let limit = |length: Option<usize>| length.and_then(|length| length.try_into().ok()).unwrap_or(LUGHA_NO_LIMIT);
        let counts = ngram.map_or(&[][..], NgramModel::counts);
        let info = lugha_info {
            kind: texts[0].as_ptr(),
            family: texts[1].as_ptr(),
            device: texts[2].as_ptr(),
            vocabulary_size: given.vocabulary().len(),
            order: counts.len(),
            counts: counts.as_ptr(),
            end: given.end,
            unknown: given.unknown.unwrap_or(LUGHA_NO_TOKEN),
            context_length: limit(given.context_length),
            max_length: limit(given.max_length),
            precision,
            whole_words: given.tokenizer.units() == Units::Words,
            normalised: given.normalised,
            translates,
            layout: texts[3].as_ptr(),
        };
        Arc::into_raw(Arc::new(Self { model, info, _texts: texts })).cast_mut()
    }

    /// The model, for use from Rust.
    pub fn model(&self) -> &Arc<dyn Model> {
        &self.model
    }

    pub(super) fn ngram(&self) -> Result<Arc<NgramModel>> {
        let any: Arc<dyn Any + Send + Sync> = self.model.clone();
        any.downcast().map_err(|_| Error::unsupported("this call needs an n-gram model"))
    }

    /// Runs the body of an export that makes a model.
    pub(super) unsafe fn create(
        out: *mut *mut Self,
        error: *mut *mut lugha_error,
        body: impl FnOnce() -> Outcome<Arc<dyn Model>>,
    ) -> lugha_status {
        // SAFETY: the ABI's contract.
        unsafe { guard::create_raw(out, error, || body().map(Self::into_raw)) }
    }

    /// The models of an array of handles.
    pub(super) unsafe fn all(handles: *const *mut Self, count: usize) -> Result<Vec<Arc<dyn Model>>> {
        // SAFETY: the ABI's contract.
        unsafe {
            let handles = array(handles, count, "models")?.iter();
            handles.map(|&handle| Ok(Arc::clone(&required(handle, "models[i]")?.model))).collect()
        }
    }
}

/// Returns another handle of the same model, which needs its own `lugha_model_free`; NULL for NULL. Nothing is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_clone(model: *const lugha_model) -> *mut lugha_model {
    if !model.is_null() {
        // SAFETY: the ABI's contract: the handle came from `Arc::into_raw` and is alive.
        unsafe { Arc::increment_strong_count(model) };
    }
    model.cast_mut()
}

/// Frees a handle. The model's memory goes with the last thing that was made from it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_free(model: *mut lugha_model) {
    if !model.is_null() {
        // SAFETY: the ABI's contract: the caller gives up a count that it holds.
        guard::or((), || unsafe { Arc::decrement_strong_count(model) });
    }
}

/// Describes the model; NULL for NULL. The description lives as long as the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_info(model: *const lugha_model) -> *const lugha_info {
    // SAFETY: the ABI's contract.
    unsafe { model.as_ref() }.map_or(std::ptr::null(), |model| &model.info)
}

/// The token of a word or piece of `length` bytes; the model's `unknown` if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_token(
    model: *const lugha_model,
    word: *const c_char,
    length: usize,
) -> lugha_token {
    guard::or(LUGHA_NO_TOKEN, || {
        // SAFETY: the ABI's contract.
        let (Some(handle), Ok(word)) = (unsafe { (model.as_ref(), array(word.cast(), length, "word")) }) else {
            return LUGHA_NO_TOKEN;
        };
        match (&*handle.model as &dyn Any).downcast_ref::<NgramModel>() {
            Some(ngram) => ngram.token(word),
            None => handle.model.info().vocabulary().token(word).unwrap_or(handle.info.unknown),
        }
    })
}

/// The name of `token`, which does NOT end in NUL, and its `length`; NULL if there is no such token.
/// It lives as long as the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_word(
    model: *const lugha_model,
    token: lugha_token,
    length: *mut usize,
) -> *const c_char {
    // SAFETY: the ABI's contract.
    unsafe { word_of(model.as_ref().map(|handle| handle.model.info().vocabulary()), token, length) }
}

/// The body of an export that names a token.
pub(super) unsafe fn word_of(vocabulary: Option<&Vocabulary>, token: lugha_token, length: *mut usize) -> *const c_char {
    let word = guard::or(None, || vocabulary.filter(|all| (token as usize) < all.len()).map(|all| all.word(token)));
    // SAFETY: the ABI's contract.
    unsafe { put(length, word.map_or(0, <[u8]>::len)) };
    word.map_or(std::ptr::null(), |word| word.as_ptr().cast())
}

/// Turns a sentence into `tokens`, without start or end markers, and stores their `count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_encode(
    model: *const lugha_model,
    sentence: *const c_char,
    tokens: *mut lugha_token,
    capacity: usize,
    count: *mut usize,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let mut found = Vec::new();
            required(model, "model")?.model.info().tokenizer.encode(text(sentence, "sentence")?, &mut found)?;
            deliver(&found, tokens, capacity, count)
        })
    }
}

/// As `lugha_model_encode`, for the source side of a translation model, markers included. Either
/// language may be NULL, unless the model needs its tag.
#[unsafe(no_mangle)]
#[cfg_attr(not(feature = "neural"), allow(unused))]
pub unsafe extern "C" fn lugha_model_encode_source(
    model: *const lugha_model,
    sentence: *const c_char,
    source_language: *const c_char,
    target_language: *const c_char,
    tokens: *mut lugha_token,
    capacity: usize,
    count: *mut usize,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let (handle, sentence) = (required(model, "model")?, text(sentence, "sentence")?);
            let source = optional_text(source_language, "source_language")?;
            let target = optional_text(target_language, "target_language")?;
            with_networks!({
                let network = crate::neural::Network::of(&handle.model).filter(|network| network.is_translator());
                let network = network.ok_or_else(|| Error::unsupported("this call needs a translation network"))?;
                let mut found = Vec::new();
                network.direction(source, target)?.encode_source(sentence, &mut found)?;
                deliver(&found, tokens, capacity, count)
            })
        })
    }
}

/// Turns tokens into a sentence, and stores its `size` in bytes, the final NUL included.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_decode(
    model: *const lugha_model,
    tokens: *const lugha_token,
    count: usize,
    sentence: *mut c_char,
    capacity: usize,
    size: *mut usize,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let (info, tokens) = (required(model, "model")?.model.info(), array(tokens, count, "tokens")?);
            check_batch(0, &[], tokens, info.vocabulary().len())?;
            deliver(c_string(&info.tokenizer.decode(tokens)?).as_bytes_with_nul(), sentence.cast(), capacity, size)
        })
    }
}
