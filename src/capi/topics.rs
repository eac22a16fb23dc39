//! Topic models.

use std::ffi::c_char;
use std::sync::Arc;

use super::arguments::{
    array, choice, deliver, file_path, lines_in, optional_text, put, read_options, required, text, texts, write_options,
};
use super::error::{lugha_error, lugha_status};
use super::guard::{self, Outcome};
use super::model::lugha_token;
use super::monitor::{Watch, lugha_monitor};
use crate::base::{Bytes, Container, Error, LoadMode, Monitor, Result};
use crate::topics::{self, Corpus, Fit, Split, TopicModel, TrainOptions};

/// An LDA topic model. Topics are numbered from 0, the largest first.
pub struct lugha_topics {
    model: Arc<TopicModel>,
}

impl lugha_topics {
    pub(super) fn model(&self) -> &Arc<TopicModel> {
        &self.model
    }
}

/// How to train a topic model.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct lugha_topics_options {
    /// Set by `lugha_topics_options_init`.
    pub size: usize,
    /// Default: 50.
    pub topics: usize,
    /// Default: 300.
    pub iterations: usize,
    /// Default: 1. The model does not depend on it.
    pub threads: usize,
    /// A document is this many lines, and SIZE_MAX makes it a whole file. Default: 0, with which a blank
    /// line ends one, and each file of a folder is one.
    pub lines: usize,
    /// If not NULL, the text is a table, and a document is a cell of the column with this heading.
    pub column: *const c_char,
    /// The path of documents to measure perplexity on. Default: NULL, which holds out one in fifty.
    pub dev: *const c_char,
    /// Words to leave out. Default: NULL.
    pub stop_words: *const *const c_char,
    /// Their number.
    pub stop_word_count: usize,
    /// Leaves out this many of the commonest words. Default: 0.
    pub drop_commonest: usize,
    /// Keeps only this many words. Default: 0, which keeps all.
    pub max_words: usize,
    /// The states of the chain that are averaged. Default: 10.
    pub samples: usize,
    /// Leaves out words seen less often. Default: 2.
    pub min_count: u64,
    /// Leaves out words found in a larger share of the documents. Default: 1.
    pub max_share: f64,
    /// The prior count of each topic in a document. Default: 0.1.
    pub alpha: f64,
    /// The prior count of each word in a topic. Default: 0.01.
    pub beta: f64,
    /// Default: 1.
    pub seed: u64,
    /// The priors that are fitted to the text: 0 for none, 1 for alpha (the default), 2 for both.
    pub fitted_priors: u32,
    /// The iterations between measurements of perplexity. With 0, nothing is held out. Default: 10.
    pub measure_every: u32,
}

impl Default for lugha_topics_options {
    fn default() -> Self {
        let usual = TrainOptions::default();
        Self {
            size: 0,
            topics: usual.topics,
            iterations: usual.iterations,
            threads: usual.threads,
            lines: 0,
            column: std::ptr::null(),
            dev: std::ptr::null(),
            stop_words: std::ptr::null(),
            stop_word_count: 0,
            drop_commonest: usual.drop_commonest,
            max_words: 0,
            samples: usual.samples,
            min_count: usual.min_count,
            max_share: usual.max_share,
            alpha: usual.alpha,
            beta: usual.beta,
            seed: usual.seed,
            fitted_priors: usual.fit as u32,
            measure_every: usual.measure_every as u32,
        }
    }
}

/// Trains on the documents that `read` adds to a corpus.
unsafe fn train(
    options: *const lugha_topics_options,
    monitor: *const lugha_monitor,
    read: impl FnOnce(&mut Corpus, Option<&Split>, &Monitor) -> Result<()>,
) -> Outcome<lugha_topics> {
    // SAFETY: the ABI's contract.
    unsafe {
        let (given, watch) = (read_options(options)?, Watch::new(monitor)?);
        let stop_words = texts(given.stop_words, given.stop_word_count, "stop_words")?;
        let options = TrainOptions {
            topics: given.topics,
            iterations: given.iterations,
            alpha: given.alpha,
            beta: given.beta,
            fit: choice(given.fitted_priors, &[Fit::Neither, Fit::Alpha, Fit::Both], "value of `fitted_priors`")?,
            samples: given.samples,
            stop_words: stop_words.into_iter().map(String::from).collect(),
            min_count: given.min_count,
            max_share: given.max_share,
            drop_commonest: given.drop_commonest,
            max_words: (given.max_words > 0).then_some(given.max_words),
            measure_every: given.measure_every as usize,
            seed: given.seed,
            threads: given.threads,
        };
        options.check()?;
        let split = optional_text(given.column, "column")?.map(|heading| Split::Column(heading.into()));
        let split = split.or((given.lines > 0).then_some(Split::Lines(given.lines)));
        let (mut corpus, mut dev) = (Corpus::default(), (!given.dev.is_null()).then(Corpus::default));
        if let Some(dev) = &mut dev {
            dev.read_path(file_path(given.dev, "dev")?, split.as_ref(), &watch)?;
        }
        read(&mut corpus, split.as_ref(), &watch)?;
        Ok(lugha_topics { model: Arc::new(topics::train(corpus, dev.as_ref(), &options, &watch)?) })
    }
}

/// Sets the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_topics_options_init(options: *mut lugha_topics_options, size: usize) {
    // SAFETY: the ABI's contract.
    unsafe { write_options(options, size, lugha_topics_options::default()) }
}

/// Trains a topic model on `count` files or folders.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_topics_train(
    paths: *const *const c_char,
    count: usize,
    options: *const lugha_topics_options,
    monitor: *const lugha_monitor,
    topics: *mut *mut lugha_topics,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(topics, error, || {
            train(options, monitor, |corpus, split, monitor| {
                let mut paths = array(paths, count, "paths")?.iter();
                paths.try_for_each(|&path| corpus.read_path(file_path(path, "paths[i]")?, split, monitor))
            })
        })
    }
}

/// As `lugha_topics_train`, from `length` bytes of text in memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_topics_train_text(
    text: *const c_char,
    length: usize,
    options: *const lugha_topics_options,
    monitor: *const lugha_monitor,
    topics: *mut *mut lugha_topics,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract, and the lines are dropped once they are read.
    unsafe {
        guard::create(topics, error, || {
            train(options, monitor, |corpus, split, monitor| {
                corpus.read(lines_in(text, length, "the text")?, split.unwrap_or(&Split::Blocks), monitor)
            })
        })
    }
}

/// Maps a topic model's `.lugha` file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_topics_open(
    path: *const c_char,
    topics: *mut *mut lugha_topics,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(topics, error, || {
            Ok(lugha_topics { model: Arc::new(TopicModel::open(file_path(path, "path")?, LoadMode::Map)?) })
        })
    }
}

/// Copies a topic model from the `length` bytes of its file, as from an app's assets.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_topics_open_bytes(
    bytes: *const u8,
    length: usize,
    topics: *mut *mut lugha_topics,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(topics, error, || {
            let container = Container::parse(&Bytes::copy_of(array(bytes, length, "bytes")?)?)?;
            Ok(lugha_topics { model: Arc::new(TopicModel::from_container(container)?) })
        })
    }
}

/// Writes a `.lugha` file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_topics_save(
    topics: *const lugha_topics,
    path: *const c_char,
    monitor: *const lugha_monitor,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            Ok(required(topics, "topics")?.model().save(file_path(path, "path")?, &*Watch::new(monitor)?)?)
        })
    }
}

/// Frees the handle. What was made from it keeps the model alive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_topics_free(topics: *mut lugha_topics) {
    // SAFETY: the ABI's contract.
    unsafe { guard::free(topics) }
}

/// The number of topics.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_topics_count(topics: *const lugha_topics) -> usize {
    // SAFETY: the ABI's contract.
    unsafe { topics.as_ref() }.map_or(0, |handle| handle.model.topics())
}

/// The model's held-out perplexity, or 0 if none was measured.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_topics_perplexity(topics: *const lugha_topics) -> f32 {
    // SAFETY: the ABI's contract.
    unsafe { topics.as_ref() }.and_then(|handle| handle.model.perplexity()).unwrap_or(0.0)
}

/// Writes up to `capacity` of a topic's likeliest `words`, each with p(word | topic), and sets `*count` to their
/// number. `*share` is set to the topic's share of the training text. Each of these four may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_topics_top_words(
    topics: *const lugha_topics,
    topic: usize,
    words: *mut lugha_token,
    probabilities: *mut f32,
    capacity: usize,
    count: *mut usize,
    share: *mut f32,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract, and the list is no longer than `capacity`.
    unsafe {
        guard::call(error, || {
            let model = required(topics, "topics")?.model();
            let missing = || Error::invalid(format!("there is no topic {topic} among {}", model.topics()));
            put(share, *model.shares().get(topic).ok_or_else(missing)?);
            let top = model.top_words(topic..topic + 1, capacity).concat();
            let (tokens, values): (Vec<_>, Vec<_>) = top.into_iter().unzip();
            put(count, tokens.len());
            if !words.is_null() {
                deliver(&tokens, words, capacity, count)?;
            }
            if probabilities.is_null() { Ok(()) } else { deliver(&values, probabilities, capacity, count) }
        })
    }
}

/// The text of a word, which lives as long as the handle. It does not end in NUL: `*length` is set to its bytes,
/// and to 0 if there is no such word.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_topics_word(
    topics: *const lugha_topics,
    word: lugha_token,
    length: *mut usize,
) -> *const c_char {
    // SAFETY: the ABI's contract.
    unsafe {
        let word = topics.as_ref().map_or(&[][..], |handle| handle.model.vocabulary().word(word));
        put(length, word.len());
        if word.is_empty() { c"".as_ptr() } else { word.as_ptr().cast() }
    }
}

/// Writes each topic's share of `document` to `mixture`, and sets `*count` to the number of topics. If the model knows
/// no word of the document, it writes nothing, and sets `*count` to 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_topics_infer(
    topics: *const lugha_topics,
    document: *const c_char,
    mixture: *mut f32,
    capacity: usize,
    count: *mut usize,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let inferred = required(topics, "topics")?.model().infer_text(text(document, "document")?);
            deliver(&inferred.unwrap_or_default(), mixture, capacity, count)
        })
    }
}
