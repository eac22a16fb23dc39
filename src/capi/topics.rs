//! Topic models.

use std::ffi::{c_char, c_int, c_void};
use std::sync::Arc;

use super::arguments::{
    array_mut, counted_text, deliver, file_path, file_paths, lines_in, optional_text, put, required, texts,
};
use super::error::{lugha_error, lugha_status};
use super::guard::{self, Outcome};
use super::model::{lugha_token, word_of};
use super::monitor::{Watch, lugha_monitor};
use super::open::{lugha_open_options, open_source, with_options};
use super::options::{choice, init, read_options};
use super::source;
use crate::base::{Bytes, Container, Error, Monitor, Result};
use crate::engine::OpenOptions;
use crate::topics::{self, Corpus, Fit, Split, TopicModel, TrainOptions};

/// An LDA topic model. Topics are numbered from 0, the largest first. Any number of threads may share it.
#[derive(Clone)]
pub struct lugha_topics {
    model: Arc<TopicModel>,
}

impl lugha_topics {
    pub(super) fn model(&self) -> &Arc<TopicModel> {
        &self.model
    }

    fn of_bytes(bytes: Bytes, name: &str, _: &OpenOptions) -> Result<Self> {
        let model = Container::parse(&bytes).and_then(TopicModel::from_container);
        Ok(Self { model: Arc::new(model.map_err(|error| error.at(name))?) })
    }
}

/// Where a document ends, besides at the end of a file.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum lugha_documents {
    /// At a blank line, but each file of a folder is one document.
    LUGHA_DOCUMENTS_DEFAULT = 0,
    /// At a blank line, also in the files of a folder.
    LUGHA_DOCUMENTS_BLOCKS = 1,
    /// Nowhere else.
    LUGHA_DOCUMENTS_FILES = 2,
}

/// The priors of a topic model that are fitted to the text.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum lugha_fit {
    /// Both stay as they are given.
    LUGHA_FIT_NEITHER = 0,
    /// Each topic gets its own alpha.
    LUGHA_FIT_ALPHA = 1,
    /// Beta is fitted too.
    LUGHA_FIT_BOTH = 2,
}

/// How to train a topic model. Set at most one of `documents`, `lines` and `column`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct lugha_topics_options {
    /// Set by `lugha_topics_options_init`.
    pub size: usize,
    /// Default: 1. The model does not depend on it.
    pub threads: usize,
    /// How many. Default: 50.
    pub topics: usize,
    /// How often the topic of every word is redrawn. Default: 300.
    pub iterations: usize,
    /// A `lugha_fit`. Default: `LUGHA_FIT_ALPHA`.
    pub fit: u32,
    /// A `lugha_documents`. Default: `LUGHA_DOCUMENTS_DEFAULT`.
    pub documents: u32,
    /// Unless it is 0, a document is this many lines.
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
    /// The iterations between measurements of perplexity. With 0, nothing is held out. Default: 10.
    pub measure_every: usize,
    /// Leaves out words seen less often. Default: 2.
    pub min_count: u64,
    /// Leaves out words found in a larger share of the documents. Default: 1.
    pub max_share: f64,
    /// The prior count of each topic in a document. Default: 0.1.
    pub alpha: f64,
    /// The prior count of each word in a topic. Default: 0.01.
    pub beta: f64,
    /// Equal seeds give equal models. Default: 1.
    pub seed: u64,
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
            fit: usual.fit as u32,
            documents: 0,
            measure_every: usual.measure_every,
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
            fit: choice(given.fit, &[Fit::Neither, Fit::Alpha, Fit::Both], "lugha_fit")?,
            samples: given.samples,
            stop_words: stop_words.into_iter().map(String::from).collect(),
            min_count: given.min_count,
            max_share: given.max_share,
            drop_commonest: given.drop_commonest,
            max_words: (given.max_words > 0).then_some(given.max_words),
            measure_every: given.measure_every,
            seed: given.seed,
            threads: given.threads,
        };
        options.check()?;
        let splits = [
            choice(given.documents, &[None, Some(Split::Blocks), Some(Split::Files)], "lugha_documents")?,
            (given.lines > 0).then_some(Split::Lines(given.lines)),
            optional_text(given.column, "column")?.map(|heading| Split::Column(heading.into())),
        ];
        let mut splits = splits.into_iter().flatten();
        let (split, None) = (splits.next(), splits.next()) else {
            return Err(Error::invalid("set at most one of documents, lines and column").into());
        };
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
    unsafe { init(options, size) }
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
                file_paths(paths, count)?.iter().try_for_each(|path| corpus.read_path(path, split, monitor))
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

/// Opens a topic model's `.lugha` file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_topics_open(
    path: *const c_char,
    options: *const lugha_open_options,
    monitor: *const lugha_monitor,
    topics: *mut *mut lugha_topics,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        let open =
            |options: &OpenOptions, _: Option<&str>| TopicModel::open(file_path(path, "path")?, options.load_mode);
        guard::create(topics, error, || Ok(lugha_topics { model: Arc::new(with_options(options, monitor, open)?) }))
    }
}

/// Opens a `.lugha` file that lies in memory, on the terms of `lugha_model_open_buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_topics_open_buffer(
    bytes: *const c_void,
    length: usize,
    release: Option<unsafe extern "C" fn(user_data: *mut c_void)>,
    user_data: *mut c_void,
    options: *const lugha_open_options,
    monitor: *const lugha_monitor,
    topics: *mut *mut lugha_topics,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        let source = source::buffer(bytes, length, release, user_data);
        guard::create(topics, error, || open_source(source, options, monitor, lugha_topics::of_bytes))
    }
}

/// Opens a `.lugha` file that lies within an open file, on the terms of `lugha_model_open_descriptor`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_topics_open_descriptor(
    descriptor: c_int,
    offset: u64,
    length: u64,
    options: *const lugha_open_options,
    monitor: *const lugha_monitor,
    topics: *mut *mut lugha_topics,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        let source = source::descriptor(descriptor, offset, length);
        guard::create(topics, error, || open_source(source, options, monitor, lugha_topics::of_bytes))
    }
}

/// Returns another handle of the same model, which needs its own `lugha_topics_free`; NULL for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_topics_clone(topics: *const lugha_topics) -> *mut lugha_topics {
    // SAFETY: the ABI's contract.
    unsafe { topics.as_ref() }.map_or(std::ptr::null_mut(), |handle| Box::into_raw(Box::new(handle.clone())))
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

/// The number of topics.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_topics_count(topics: *const lugha_topics) -> usize {
    // SAFETY: the ABI's contract.
    unsafe { topics.as_ref() }.map_or(0, |handle| handle.model.topics())
}

/// The model's held-out perplexity; NaN if none was measured.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_topics_perplexity(topics: *const lugha_topics) -> f64 {
    // SAFETY: the ABI's contract.
    guard::or(None, || unsafe { topics.as_ref() }?.model.perplexity()).map_or(f64::NAN, f64::from)
}

/// A topic's share of the training text; NaN if there is no such topic.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_topics_share(topics: *const lugha_topics, topic: usize) -> f32 {
    // SAFETY: the ABI's contract.
    guard::or(None, || unsafe { topics.as_ref() }?.model.shares().get(topic).copied()).unwrap_or(f32::NAN)
}

/// Stores a topic's `k` likeliest words, each with its probability in the topic, and their `count`, which is less
/// if the topic has fewer. `lugha_topics_word` names them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_topics_top_words(
    topics: *const lugha_topics,
    topic: usize,
    k: usize,
    words: *mut lugha_token,
    probabilities: *mut f32,
    count: *mut usize,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let model = required(topics, "topics")?.model();
            if topic >= model.topics() {
                return Err(Error::invalid(format!("there is no topic {topic} among {}", model.topics())).into());
            }
            let places = array_mut(words, k, "words")?.iter_mut().zip(array_mut(probabilities, k, "probabilities")?);
            let top = model.top_words(topic..topic + 1, k).concat();
            put(count, top.len());
            places.zip(top).for_each(|((word, probability), found)| (*word, *probability) = found);
            Ok(())
        })
    }
}

/// As `lugha_model_word`, for the words of a topic model.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_topics_word(
    topics: *const lugha_topics,
    token: lugha_token,
    length: *mut usize,
) -> *const c_char {
    // SAFETY: the ABI's contract.
    unsafe { word_of(topics.as_ref().map(|handle| handle.model.vocabulary()), token, length) }
}

/// Stores each topic's share of the document in `length` bytes of `text`, and their `count`, which is 0 if the model
/// knows none of its words.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_topics_infer(
    topics: *const lugha_topics,
    text: *const c_char,
    length: usize,
    shares: *mut f32,
    capacity: usize,
    count: *mut usize,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let inferred = required(topics, "topics")?.model().infer_text(counted_text(text, length, "text")?);
            deliver(&inferred.unwrap_or_default(), shares, capacity, count)
        })
    }
}

/// Frees a topic model.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_topics_free(topics: *mut lugha_topics) {
    // SAFETY: the ABI's contract.
    unsafe { guard::free(topics) }
}
