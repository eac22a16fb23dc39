//! Hugging Face's `tokenizer.json`. The `tokenizers` crate encodes; what each token spells is worked out here,
//! because that crate decodes only whole sequences, to whole characters.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use tokenizers::models::bpe::BPE;
use tokenizers::normalizers::Precompiled;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::{Encoding, ModelWrapper, Tokenizer};

use super::{Format, Listing, Settings};
use crate::base::{Error, Result, catch_quietly};
use crate::text::segmenter::fallback_byte;
use crate::text::{Token, read_to_string};

pub fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::bad_input(format!("this is not a whole, valid tokeniser: {cause}"))
}

/// Makes an error of the panics with which the crate answers some malformed files.
fn guarded<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_quietly(call).unwrap_or_else(|_| Err(unreadable("one of its parts is malformed")))
}

/// Whether each table of replacements in the normaliser `step` can be read. The crate would reserve whatever size a
/// damaged one claims.
fn has_sound_tables(step: &Value) -> bool {
    const BASE64: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    if step["type"] != "Precompiled" && step.get("precompiled_charsmap").is_none() {
        return step["normalizers"].as_array().into_iter().flatten().all(has_sound_tables);
    }
    // The table opens with the size of its trie, in four bytes.
    let table = step["precompiled_charsmap"].as_str().unwrap_or_default();
    let digits = table.bytes().take(6).filter_map(|digit| memchr::memchr(digit, BASE64));
    let size = ((digits.fold(0, |bits, digit| bits << 6 | digit as u64) >> 4) as u32).swap_bytes();
    size as usize <= table.len() && serde_json::from_str::<Precompiled>(&step.to_string()).is_ok()
}

pub fn parse(json: &[u8]) -> Result<Tokenizer> {
    #[derive(Deserialize)]
    struct File {
        #[serde(default)]
        normalizer: Value,
    }
    // Broken syntax is the commonest fault, and deserves its line and column.
    let File { normalizer } = serde_json::from_slice(json).map_err(unreadable)?;
    if !has_sound_tables(&normalizer) {
        return Err(unreadable("its precompiled_charsmap is damaged"));
    }
    let mut tokenizer = guarded(|| Tokenizer::from_bytes(json).map_err(unreadable))?;
    // Training often leaves these switched on.
    tokenizer.with_padding(None).with_truncation(None).map_err(unreadable)?;
    if let ModelWrapper::BPE(model @ BPE { dropout: Some(_), .. }) = tokenizer.get_model() {
        let mut model = model.clone();
        model.dropout = None;
        tokenizer.with_model(model);
    }
    Ok(tokenizer)
}

fn untokenisable(cause: tokenizers::Error) -> Error {
    Error::bad_input(format!("the text cannot be tokenised: {cause}"))
}

pub fn encode(tokenizer: &Tokenizer, text: &str) -> Result<Encoding> {
    guarded(|| tokenizer.encode_fast(text, false).map_err(untokenisable))
}

pub fn encode_with_offsets(tokenizer: &Tokenizer, text: &str) -> Result<Encoding> {
    guarded(|| tokenizer.encode(text, false).map_err(untokenisable))
}

/// A step of a normaliser or a decoder.
pub fn replace(old: &str, new: &str) -> Value {
    json!({"type": "Replace", "pattern": {"String": old}, "content": new})
}

/// The `tokenizer.json` of a byte-level BPE.
pub fn from_merges(vocabulary: &Path, merges: &Path, special: &[&str]) -> Result<String> {
    let tokens = serde_json::from_str::<BTreeMap<String, Token>>(&read_to_string(vocabulary)?);
    let tokens = tokens.map_err(|cause| unreadable(cause).at(vocabulary.display()))?;
    let mut pairs = Vec::new();
    for (number, line) in (1..).zip(read_to_string(merges)?.lines()) {
        match line.split_ascii_whitespace().collect::<Vec<_>>()[..] {
            [] | ["#version:", ..] => {}
            [left, right] => pairs.push((left.to_owned(), right.to_owned())),
            _ => return Err(Error::bad_input(format!("{}:{number}: a merge is two pieces", merges.display()))),
        }
    }
    // Each piece longer than a byte is the work of one merge, so a list that breaks off can be told.
    let made: HashSet<String> = pairs.iter().map(|(left, right)| format!("{left}{right}")).collect();
    let is_unmade =
        |name: &&String| name.chars().nth(1).is_some() && !name.starts_with(['<', '[']) && !made.contains(*name);
    if let Some(name) = tokens.keys().filter(is_unmade).min() {
        return Err(Error::bad_input(format!("{}: no merge makes {name:?}; the file looks cut off", merges.display())));
    }
    // The crate's own writer takes time and memory for every number up to the highest.
    let added = |&name: &&str| {
        let id = tokens.get(name)?;
        Some(json!({
            "id": id, "content": name, "special": true,
            "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
        }))
    };
    let (added, bytes) =
        (Vec::from_iter(special.iter().filter_map(added)), ByteLevel::default().add_prefix_space(false));
    let model = json!({"type": "BPE", "vocab": tokens, "merges": pairs});
    Ok(json!({"added_tokens": added, "pre_tokenizer": bytes, "decoder": bytes, "model": model}).to_string())
}

/// The parts of the file that say what tokens spell.
#[derive(Deserialize)]
struct Outline {
    #[serde(default)]
    decoder: Value,
    #[serde(default)]
    pre_tokenizer: Value,
    model: ModelOutline,
}

#[derive(Deserialize)]
struct ModelOutline {
    unk_id: Option<Token>,
    unk_token: Option<String>,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
}

/// One step from a token's name to its spelling.
enum Rule {
    /// Each character stands for a byte, as in GPT-2.
    ByteLevel,
    /// `<0x0A>` is that byte.
    ByteFallback,
    Replace(String, String),
    /// A token starts a word, unless it has this prefix.
    Continuation(String),
    /// Every token is a word.
    Word,
}

/// Appends the rules of a decoder or, in a file that has none, those that a pre-tokeniser implies.
fn add_rules(step: &Value, decodes: bool, rules: &mut Vec<Rule>) -> Result<()> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    match (step["type"].as_str().unwrap_or_default(), decodes) {
        ("Sequence", _) => {
            let steps = step[if decodes { "decoders" } else { "pretokenizers" }].as_array();
            steps.into_iter().flatten().try_for_each(|step| add_rules(step, decodes, rules))?;
        }
        ("ByteLevel", _) => rules.push(Rule::ByteLevel),
        ("Metaspace", _) => rules.push(Rule::Replace(text(&step["replacement"]), " ".into())),
        (_, false) | ("Fuse" | "Strip", _) => {}
        ("ByteFallback", _) => rules.push(Rule::ByteFallback),
        ("WordPiece", _) => rules.push(Rule::Continuation(text(&step["prefix"]))),
        ("BPEDecoder", _) => rules.push(Rule::Replace(text(&step["suffix"]), " ".into())),
        ("Replace", _) if step["pattern"]["String"].is_string() => {
            rules.push(Rule::Replace(text(&step["pattern"]["String"]), text(&step["content"])));
        }
        _ => return Err(Error::unsupported(format!("the decoder {step} is not supported"))),
    }
    Ok(())
}

/// Fails if `rules` could make a spelling many times as long as its name. Their replacements multiply.
fn check_growth(rules: &[Rule]) -> Result<()> {
    const LIMIT: usize = 64;
    let growth = |rule: &Rule| match rule {
        Rule::Replace(old, new) if old.is_empty() => new.len() + 1,
        Rule::Replace(old, new) => new.len().div_ceil(old.len()).max(1),
        _ => 1,
    };
    if rules.iter().map(growth).fold(1, usize::saturating_mul) > LIMIT {
        return Err(Error::unsupported(format!("the decoder may make a token over {LIMIT} times as long")));
    }
    Ok(())
}

fn printable(byte: &u8) -> bool {
    matches!(byte, b'!'..=b'~' | 0xA1..=0xAC | 0xAE..=0xFF)
}

/// The letter that GPT-2 writes for `byte`: printable ones stand for themselves, and the rest follow U+00FF in order.
pub fn letter_of(byte: u8) -> char {
    let moved = || char::from_u32(256 + (0..byte).filter(|below| !printable(below)).count() as u32);
    if printable(&byte) { byte.into() } else { moved().unwrap_or_default() }
}

/// The reverse of [`letter_of`].
fn byte_of(letter: char) -> Option<u8> {
    match u8::try_from(letter) {
        Ok(byte) => Some(byte).filter(printable),
        Err(_) => (0..=255).filter(|byte| !printable(byte)).nth(letter as usize - 256),
    }
}

fn spelling(name: &str, rules: &[Rule]) -> Vec<u8> {
    let mut text = name.to_owned();
    for rule in rules {
        let bytes = match rule {
            Rule::ByteLevel => text.chars().map(byte_of).collect(),
            Rule::ByteFallback => fallback_byte(name).map(|byte| vec![byte]),
            _ => None,
        };
        text = match (bytes, rule) {
            (Some(bytes), _) => return bytes,
            (_, Rule::ByteLevel | Rule::ByteFallback) => text,
            (_, Rule::Replace(old, new)) => text.replace(old, new),
            (_, Rule::Continuation(prefix)) => {
                text.strip_prefix(prefix).map_or_else(|| format!(" {text}"), String::from)
            }
            (_, Rule::Word) => format!(" {text}"),
        };
    }
    text.into_bytes()
}

/// Lists the tokens of `tokenizer`, which was parsed from `json`.
pub fn describe(json: &str, tokenizer: &Tokenizer) -> Result<(Settings, Listing)> {
    let Outline { decoder, pre_tokenizer, model } = serde_json::from_str(json).map_err(unreadable)?;
    let mut rules = Vec::new();
    add_rules(if decoder.is_null() { &pre_tokenizer } else { &decoder }, !decoder.is_null(), &mut rules)?;
    if decoder.is_null() && rules.is_empty() {
        let affixes = [model.continuing_subword_prefix, model.end_of_word_suffix];
        rules.push(match affixes.map(|affix| affix.filter(|affix| !affix.is_empty())) {
            [Some(prefix), _] => Rule::Continuation(prefix),
            [_, Some(suffix)] => Rule::Replace(suffix, " ".into()),
            _ => Rule::Word,
        });
    }
    check_growth(&rules)?;
    let whole_words = matches!((tokenizer.get_model(), &rules[..]), (ModelWrapper::WordLevel(_), [Rule::Word]));
    let unknown = model.unk_id.or_else(|| tokenizer.token_to_id(&model.unk_token?));
    let mut listing = Listing::new();
    // Where two names have one number, every run must keep the same.
    let mut names: Vec<(String, Token)> = tokenizer.get_vocab(false).into_iter().collect();
    names.sort_unstable();
    for (name, token) in names {
        let spelling = spelling(&name, &rules);
        listing.insert(token, (name, spelling));
    }
    for (token, added) in tokenizer.get_added_tokens_decoder() {
        // An unknown word is still a word.
        let silent = added.special && !(whole_words && Some(token) == unknown);
        let spelling = if silent { Vec::new() } else { spelling(&added.content, &rules) };
        listing.insert(token, (added.content, spelling));
    }
    Ok((Settings { format: Format::Json, whole_words, unknown, splits_controls: false }, listing))
}
