//! Word classes, and their members.

use std::ffi::c_char;
use std::sync::Arc;

use super::arguments::{self, check_not_read, file_path, file_paths, lines_in, required};
use super::error::{lugha_error, lugha_status};
use super::guard;
use super::model::lugha_model;
use super::monitor::{Watch, lugha_monitor};
use super::options::{choice, init, read_options};
use crate::classes::{InduceOptions, Members, Method, Text, induce};
use crate::engine::classes::replace_members;
use crate::text::Lines;

/// What makes words belong to one class.
#[repr(C)]
pub enum lugha_classes_method {
    /// They make a bigram model of the classes likeliest.
    LUGHA_CLASSES_EXCHANGE = 0,
    /// A maximum-entropy model confuses them, given their substrings.
    LUGHA_CLASSES_MORPHOLOGICAL = 1,
    /// A maximum-entropy model confuses them, given the two words on either side.
    LUGHA_CLASSES_CONTEXTUAL = 2,
    /// Few edits turn one into the other.
    LUGHA_CLASSES_EDIT_DISTANCE = 3,
    /// Chance: a baseline.
    LUGHA_CLASSES_RANDOM = 4,
}

const METHODS: [Method; 5] =
    [Method::Exchange, Method::Morphological, Method::Contextual, Method::EditDistance, Method::Random];

/// How to find word classes.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct lugha_classes_options {
    /// Set by `lugha_classes_options_init`.
    pub size: usize,
    /// Default: 1. The classes do not depend on it.
    pub threads: usize,
    /// How many. Default: 0, for a number that suits the method and the text.
    pub classes: usize,
    /// The most passes of the exchange algorithm, or the rounds of iterative scaling. Default: 30.
    pub iterations: usize,
    /// The others that each word is linked to, in the methods that link words. Default: 5.
    pub neighbours: usize,
    /// How many links a cluster reaches from its centre. Default: 2.
    pub depth: usize,
    /// A `lugha_classes_method`. Default: `LUGHA_CLASSES_EXCHANGE`.
    pub method: u32,
    /// From 0 to 10: how much the exchange algorithm also heeds how words start and end. Default: 1.
    pub spelling_weight: f64,
    /// Decides random classes. Default: 1.
    pub seed: u64,
}

impl Default for lugha_classes_options {
    fn default() -> Self {
        let InduceOptions { spelling_weight, iterations, neighbours, depth, seed, threads, .. } =
            InduceOptions::default();
        Self { size: 0, classes: 0, iterations, neighbours, depth, threads, method: 0, spelling_weight, seed }
    }
}

/// Sets the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_classes_options_init(options: *mut lugha_classes_options, size: usize) {
    // SAFETY: the ABI's contract.
    unsafe { init(options, size) }
}

/// Puts each word of `count` text files in a class, and writes lines of WORD, a tab and CLASS to the file `output`,
/// for the `classes` of `lugha_estimate_options`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_classes_induce(
    paths: *const *const c_char,
    count: usize,
    output: *const c_char,
    options: *const lugha_classes_options,
    monitor: *const lugha_monitor,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::call(error, || {
            let (given, output, watch) = (read_options(options)?, file_path(output, "output")?, Watch::new(monitor)?);
            let paths = file_paths(paths, count)?;
            check_not_read(output, &paths)?;
            let lugha_classes_options { spelling_weight, iterations, neighbours, depth, seed, threads, .. } = given;
            let (method, classes) = (
                choice(given.method, &METHODS, "lugha_classes_method")?,
                Some(given.classes).filter(|&count| count > 0),
            );
            let options =
                InduceOptions { method, classes, iterations, spelling_weight, neighbours, depth, seed, threads };
            options.check()?;
            let text = Text::read(paths.iter().map(|path| Lines::open(path)), &watch)?;
            Ok(induce(&text, &options, &watch)?.save(output)?)
        })
    }
}

/// Makes a model like `lm` in which the class called `name`, or else that word, has other members: the `length` bytes
/// of `text`, a word or phrase a line, with an optional weight after a tab. `lm` may be a class model, a word n-gram,
/// or a mixture or recipe of those. It does not change, and the two share their n-grams. Tokens are numbered anew.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_model_with_members(
    lm: *const lugha_model,
    name: *const c_char,
    text: *const c_char,
    length: usize,
    monitor: *const lugha_monitor,
    model: *mut *mut lugha_model,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract, and the lines are dropped once they are read.
    unsafe {
        lugha_model::create(model, error, || {
            let mut lms = [Arc::clone(required(lm, "lm")?.model())];
            let members = Members::read(lines_in(text, length, "the members")?)?;
            replace_members(&mut lms, arguments::text(name, "name")?, &members, &*Watch::new(monitor)?)?;
            let [filled] = lms;
            Ok(filled)
        })
    }
}
