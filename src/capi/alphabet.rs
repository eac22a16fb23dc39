//! The tokens of a CTC model, and the words that they may spell.

use std::ffi::c_char;

use super::arguments::{file_path, lines_in, optional_text, required, texts};
use super::error::{lugha_error, lugha_status};
use super::guard;
use super::model::{LUGHA_NO_TOKEN, lugha_token};
use super::options::{choice, init, read_options};
use crate::base::Result;
use crate::engine::decode::Lexicon;
use crate::text::Lines;
use crate::text::alphabet::{Alphabet, AlphabetOptions, Convention};

/// The tokens of a CTC model, one for each column of its output.
pub struct lugha_alphabet {
    pub(super) alphabet: Alphabet,
}

/// The words that a decoder may give, and their spellings in an alphabet's tokens.
pub struct lugha_lexicon {
    pub(super) lexicon: Lexicon,
}

/// How an alphabet's tokens mark the bounds of words.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum lugha_convention {
    /// Whichever their names suggest.
    LUGHA_CONVENTION_DEFAULT = 0,
    /// One token separates words: `t h e | e n d`.
    LUGHA_CONVENTION_CHARACTERS = 1,
    /// U+2581 opens a word.
    LUGHA_CONVENTION_SENTENCEPIECE = 2,
    /// Each character stands for a byte, as in GPT-2.
    LUGHA_CONVENTION_BYTE_LEVEL = 3,
    /// `##` continues a word: `the en ##d`.
    LUGHA_CONVENTION_WORDPIECE = 4,
    /// `@@` says that the word goes on: `the en@@ d`.
    LUGHA_CONVENTION_SUBWORD_NMT = 5,
    /// `</w>` closes a word: `the</w> en d</w>`.
    LUGHA_CONVENTION_END_OF_WORD = 6,
}

const CONVENTIONS: [Option<Convention>; 7] = [
    None,
    Some(Convention::Characters),
    Some(Convention::SentencePiece),
    Some(Convention::ByteLevel),
    Some(Convention::WordPiece),
    Some(Convention::SubwordNmt),
    Some(Convention::EndOfWord),
];

/// Overrides what an alphabet works out from its tokens' names. Each default is 0 or NULL.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct lugha_alphabet_options {
    /// Set by `lugha_alphabet_options_init`.
    pub size: usize,
    /// The blank, as `--blank` takes it: a name; a column such as "32", which may lie just past the
    /// listed tokens; or "insert:0" for an unlisted one before them.
    pub blank: *const c_char,
    /// The name of the token that separates words.
    pub separator: *const c_char,
    /// A `lugha_convention`.
    pub convention: u32,
    /// Names of tokens that spell nothing, besides those in angle or square brackets.
    pub control: *const *const c_char,
    /// Their number.
    pub control_count: usize,
}

unsafe fn alphabet_options(options: *const lugha_alphabet_options) -> Result<AlphabetOptions> {
    // SAFETY: the ABI's contract.
    unsafe {
        let given = read_options(options)?;
        Ok(AlphabetOptions {
            blank: optional_text(given.blank, "blank")?.map(str::parse).transpose()?,
            separator: optional_text(given.separator, "separator")?.map(String::from),
            convention: choice(given.convention, &CONVENTIONS, "lugha_convention")?,
            control: texts(given.control, given.control_count, "control")?.into_iter().map(String::from).collect(),
        })
    }
}

/// Sets the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_alphabet_options_init(options: *mut lugha_alphabet_options, size: usize) {
    // SAFETY: the ABI's contract.
    unsafe { init(options, size) }
}

/// Reads one token a line, Kaldi's "token id" lines, a `vocab.json` or a JSON array.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_alphabet_open(
    path: *const c_char,
    options: *const lugha_alphabet_options,
    alphabet: *mut *mut lugha_alphabet,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(alphabet, error, || {
            Ok(lugha_alphabet { alphabet: Alphabet::open(file_path(path, "path")?, &alphabet_options(options)?)? })
        })
    }
}

/// Makes an alphabet of `count` tokens' names, in the order of their columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_alphabet_new(
    tokens: *const *const c_char,
    count: usize,
    options: *const lugha_alphabet_options,
    alphabet: *mut *mut lugha_alphabet,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(alphabet, error, || {
            Ok(lugha_alphabet {
                alphabet: Alphabet::new(&texts(tokens, count, "tokens")?, &alphabet_options(options)?)?,
            })
        })
    }
}

/// The number of columns in a frame, the blank included.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_alphabet_columns(alphabet: *const lugha_alphabet) -> usize {
    // SAFETY: the ABI's contract.
    unsafe { alphabet.as_ref() }.map_or(0, |handle| handle.alphabet.len())
}

/// The blank's column.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_alphabet_blank(alphabet: *const lugha_alphabet) -> lugha_token {
    // SAFETY: the ABI's contract.
    unsafe { alphabet.as_ref() }.map_or(LUGHA_NO_TOKEN, |handle| handle.alphabet.blank())
}

/// Frees an alphabet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_alphabet_free(alphabet: *mut lugha_alphabet) {
    // SAFETY: the ABI's contract.
    unsafe { guard::free(alphabet) }
}

/// Reads a lexicon: on each line a word, alone or followed by the tokens that spell it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_lexicon_open(
    path: *const c_char,
    alphabet: *const lugha_alphabet,
    lexicon: *mut *mut lugha_lexicon,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract.
    unsafe {
        guard::create(lexicon, error, || {
            let lines = Lines::open(file_path(path, "path")?)?;
            Ok(lugha_lexicon { lexicon: Lexicon::read(lines, &required(alphabet, "alphabet")?.alphabet)? })
        })
    }
}

/// As `lugha_lexicon_open`, from `length` bytes of text in memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_lexicon_open_text(
    text: *const c_char,
    length: usize,
    alphabet: *const lugha_alphabet,
    lexicon: *mut *mut lugha_lexicon,
    error: *mut *mut lugha_error,
) -> lugha_status {
    // SAFETY: the ABI's contract, and reading drops the lines before it returns.
    unsafe {
        guard::create(lexicon, error, || {
            let lines = lines_in(text, length, "the lexicon")?;
            Ok(lugha_lexicon { lexicon: Lexicon::read(lines, &required(alphabet, "alphabet")?.alphabet)? })
        })
    }
}

/// Frees a lexicon.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lugha_lexicon_free(lexicon: *mut lugha_lexicon) {
    // SAFETY: the ABI's contract.
    unsafe { guard::free(lexicon) }
}
