//! Class language models whose histories are n-grams: estimating them, their files, and filling their classes.
//!
//! ```
//! use std::sync::Arc;
//!
//! use lugha::base::{Input, Monitor};
//! use lugha::classes::Members;
//! use lugha::engine::classes::replace_members;
//! use lugha::lm::Model;
//! use lugha::text::Lines;
//!
//! let (monitor, lines) = (Monitor::default(), |text: &'static str| Input::new("example", text.as_bytes()).map(Lines::new));
//! let words = lugha::ngram::estimate([lines("call <contact> now\n")], &Default::default(), &monitor)?;
//! let mut lms: [Arc<dyn Model>; 1] = [Arc::new(words)];
//! replace_members(&mut lms, "<contact>", &Members::read(lines("Achieng Otieno\n")?)?, &monitor)?;
//! assert!(lms[0].info().vocabulary().token(b"otieno").is_some());
//! # Ok::<(), lugha::Error>(())
//! ```

use std::any::Any;
use std::path::Path;
use std::sync::Arc;

use super::adapt::Session;
use crate::base::{Container, Error, Monitor, Result};
use crate::classes::{ClassModel, Classes, Members, Tagged, Text};
use crate::compose::mixture::Mixture;
use crate::lm::Model;
use crate::ngram::{self, EstimateOptions, NgramModel, is_arpa_name};
use crate::text::{Lines, nfc};

/// A class model over an n-gram of classes.
pub type ClassLm = ClassModel<NgramModel>;

/// Fails if `options` do not suit a class model.
#[doc(hidden)]
pub fn check_options(options: &EstimateOptions) -> Result<()> {
    if options.segmenter.is_some() || options.vocabulary_size.is_some() {
        return Err(Error::invalid("a class model is over whole words, and its vocabulary cannot be capped"));
    }
    if options.prune.first().is_some_and(|&count| count > 0) {
        return Err(Error::invalid("a class model keeps all its classes, so the first pruning threshold must be 0"));
    }
    options.check()
}

/// Estimates an n-gram of the `classes` in `texts`, and the probability of each member within its class.
pub fn estimate(
    texts: impl IntoIterator<Item = Result<Lines>>,
    classes: &Classes,
    options: &EstimateOptions,
    monitor: &Monitor,
) -> Result<ClassLm> {
    check_options(options)?;
    let tagged = Tagged::new(Text::read(texts, monitor)?, classes, options.vocabulary.as_deref(), monitor)?;
    let options = EstimateOptions { vocabulary: Some(tagged.vocabulary()), ..options.clone() };
    // Its notes would speak of classes as words.
    let history = ngram::estimate([tagged.lines()], &options, &monitor.clone().with_log(|_, _| {}))?;
    tagged.into_model(Arc::new(history))
}

/// The model in a container of kind [`crate::classes::KIND`].
#[doc(hidden)]
pub fn from_container(container: &Container) -> Result<ClassLm> {
    ClassModel::load(container, ngram::KIND, NgramModel::from_container)
}

/// Fails if `path` is named for a format that cannot hold a class model.
#[doc(hidden)]
pub fn check_output(path: &Path) -> Result<()> {
    if is_arpa_name(path)? {
        return Err(Error::invalid("ARPA cannot hold classes; name the output NAME.lugha").at(path.display()));
    }
    Ok(())
}

/// Writes a `.lugha` file, with the members that the model has now.
pub fn save(model: &ClassLm, path: &Path, monitor: &Monitor) -> Result<()> {
    check_output(path)?;
    let Some(_) = model.history().layout() else {
        return Err(Error::unsupported("a model over a KenLM binary cannot be saved; convert that first"));
    };
    model.container(model.history().container())?.save(path, monitor)
}

/// `lm` with the members replaced wherever it has the class or word `name`; `None` if it nowhere has.
fn replaced(lm: &Arc<dyn Model>, name: &str, members: &Members, monitor: &Monitor) -> Result<Option<Arc<dyn Model>>> {
    let (any, session): (Arc<dyn Any + Send + Sync>, _) = (Arc::clone(lm) as _, Session::of(Some(Arc::clone(lm))));
    let shared = |model: ClassLm| Arc::new(model) as Arc<dyn Model>;
    if let Some(inner) = session.lm().filter(|_| !session.is_plain()) {
        let changed = replaced(inner, name, members, monitor)?;
        changed.map(|inner| session.with_lm(inner, monitor).into_model()).transpose()
    } else if let Some(mixture) = any.downcast_ref::<Mixture>() {
        let mut parts: Vec<_> = mixture.models().cloned().collect();
        let has_changed = replace_in_each(&mut parts, name, members, monitor)?;
        has_changed.then(|| Ok(Arc::new(Mixture::new(&parts, mixture.weights())?) as _)).transpose()
    } else if let Some(model) = any.downcast_ref::<ClassLm>() {
        Ok(model.with_members(name, members)?.map(shared))
    } else if let Some(words) = any.downcast::<NgramModel>().ok().filter(|at| at.token(name.as_bytes()) > ngram::END) {
        Ok(ClassModel::of_words(words)?.with_members(name, members)?.map(shared))
    } else {
        Ok(None)
    }
}

fn replace_in_each(lms: &mut [Arc<dyn Model>], name: &str, members: &Members, monitor: &Monitor) -> Result<bool> {
    let changed = lms.iter().map(|lm| replaced(lm, name, members, monitor)).collect::<Result<Vec<_>>>()?;
    let has_changed = changed.iter().any(Option::is_some);
    lms.iter_mut().zip(changed).for_each(|(lm, new)| new.into_iter().for_each(|new| *lm = new));
    Ok(has_changed)
}

/// Puts new models in the places of those of `lms` that have a class called `name`, or else such a word, with `members`
/// in its place. That reaches into mixtures and recipes, and a word n-gram serves as well as a class model. The old
/// models do not change, and share their n-grams with the new ones.
pub fn replace_members(lms: &mut [Arc<dyn Model>], name: &str, members: &Members, monitor: &Monitor) -> Result<()> {
    if replace_in_each(lms, &nfc(name), members, monitor)? {
        return Ok(());
    }
    Err(Error::bad_input(format!("no n-gram or class model here has a class or a word {name:?} for members to fill")))
}
