//! The files in which toolkits list a CTC model's tokens.

use std::path::Path;

use foldhash::HashMap;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::base::{Error, Result};
use crate::text::{Lines, is_blank, read_to_string};

const SPACES: [char; 2] = [' ', '\t'];

/// The tokens that the file at `path` lists, in the order of their columns.
pub(super) fn read(path: &Path) -> Result<Vec<String>> {
    let lines = Lines::open(path)?.read_all()?;
    // A list may open with the token `[`, `{` or `[PAD]`, but then no quoted string follows at once.
    let start: String = lines.iter().flat_map(|line| line.chars()).filter(|c| !c.is_whitespace()).take(2).collect();
    let names = if matches!(&*start, "{\"" | "[\"" | "[[") {
        with_added_tokens(from_json(&lines.join("\n")).map_err(|error| error.at(path.display()))?, path)?
    } else {
        from_lines(&lines, path)?
    };
    let mut seen = HashMap::default();
    for (column, name) in names.iter().enumerate() {
        if let Some(first) = seen.insert(name, column) {
            let message = format!("the token {name:?} is listed twice, for columns {first} and {column}");
            return Err(Error::bad_input(message).at(path.display()));
        }
    }
    Ok(names)
}

/// A JSON array of tokens, or an object that maps each token to its id.
fn from_json(text: &str) -> Result<Vec<String>> {
    let value = serde_json::from_str(text).map_err(|cause| Error::bad_input(format!("this is not JSON: {cause}")))?;
    let Value::Object(entries) = value else {
        return serde_json::from_value(value).map_err(|_| Error::bad_input("the JSON array must hold only strings"));
    };
    let numbered = entries.into_iter().map(|(name, id)| match id {
        Value::Object(_) => Err(Error::bad_input(format!(
            "{name:?} holds an object, not a token's id; if there is one for each language, save yours as a file"
        ))),
        _ => match id.as_u64() {
            Some(id) => Ok((id, name)),
            None => Err(Error::bad_input(format!("the value of {name:?} is not a token's id; use a vocab.json"))),
        },
    });
    in_order(numbered.collect::<Result<_>>()?)
}

/// `names`, and after them what the `added_tokens.json` of a Hugging Face folder adds to its `vocab.json`.
/// Most fine-tuned models have columns for those tokens; `config.json` tells the ones that have not.
fn with_added_tokens(mut names: Vec<String>, path: &Path) -> Result<Vec<String>> {
    let (added, config) = (path.with_file_name("added_tokens.json"), path.with_file_name("config.json"));
    if !path.ends_with("vocab.json") || !added.is_file() {
        return Ok(names);
    }
    let columns = if config.is_file() { read_json::<Value>(&config)?["vocab_size"].as_u64() } else { None };
    let mut by_id: HashMap<u64, String> =
        read_json::<HashMap<String, u64>>(&added)?.into_iter().map(|(name, id)| (id, name)).collect();
    names.extend((names.len() as u64..columns.unwrap_or(u64::MAX)).map_while(|id| by_id.remove(&id)));
    Ok(names)
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_to_string(path)?).map_err(|cause| Error::bad_input(cause).at(path.display()))
}

/// One token a line, alone, with Kaldi's id or with SentencePiece's score. Blank lines mean nothing,
/// except that one space alone is a token.
fn from_lines(lines: &[String], path: &Path) -> Result<Vec<String>> {
    let numbered = (1..).zip(lines.iter().map(String::as_str));
    let lines: Vec<(usize, &str)> = numbered.filter(|&(_, line)| line == " " || !is_blank(line.as_bytes())).collect();
    let filled = || lines.iter().filter(|&&(_, line)| line != " ");
    let pairs: Vec<(&str, &str)> = filled().filter_map(|(_, line)| split_number(line)).collect();
    let refuse = |number: usize, message: String| Error::bad_input(message).at(format!("{}:{number}", path.display()));

    if pairs.len() * 2 <= lines.len() {
        // DeepSpeech's alphabets have comments.
        let tokens = lines.iter().filter(|(_, line)| !line.trim_end().starts_with("# "));
        return tokens
            .map(|&(number, line)| match line.trim_matches(SPACES) {
                "" => Ok(" ".to_owned()),
                name if name.contains(SPACES) => {
                    Err(refuse(number, "the line has several words; list one token a line, or `token id`".into()))
                }
                name => Ok(name.to_owned()),
            })
            .collect();
    }
    if let Some((number, line)) = filled().find(|(_, line)| split_number(line).is_none()) {
        return Err(refuse(*number, format!("{line:?} has no id after the token, though other lines have")));
    }
    if pairs.iter().any(|(_, score)| score.starts_with('-')) {
        return Ok(pairs.into_iter().map(|(name, _)| name.to_owned()).collect());
    }
    let numbered = filled().zip(pairs).map(|(&(number, _), (name, id))| match id.parse() {
        Ok(id) => Ok((id, name.to_owned())),
        Err(_) => Err(refuse(number, format!("{id:?} is not a token's id"))),
    });
    let mut names = in_order(numbered.collect::<Result<_>>()?).map_err(|error| error.at(path.display()))?;
    // The symbol table of a decoding graph adds epsilon and disambiguation symbols, which have no column.
    while names.last().is_some_and(|name| name.strip_prefix('#').is_some_and(|rest| rest.parse::<u32>().is_ok())) {
        names.pop();
    }
    if matches!(&names[..], [first, second, ..] if first == "<eps>" && matches!(&**second, "<blk>" | "<blank>")) {
        names.remove(0);
    }
    Ok(names)
}

/// Splits a line into a token, which may be a space, and the number after it.
fn split_number(line: &str) -> Option<(&str, &str)> {
    let (name, number) = line.trim_end_matches(SPACES).rsplit_once(SPACES)?;
    let name = name.trim_matches(SPACES);
    let is_number = number.parse::<f64>().is_ok_and(f64::is_finite);
    (is_number && !name.contains(SPACES)).then_some((if name.is_empty() { " " } else { name }, number))
}

/// Sorts tokens by id. A single missing id, at zero, belongs to a blank that is not listed.
fn in_order(mut numbered: Vec<(u64, String)>) -> Result<Vec<String>> {
    numbered.sort();
    if numbered.first().is_some_and(|first| first.0 == 1) {
        numbered.insert(0, (0, String::new()));
    }
    match (0..).zip(&numbered).find(|(column, (id, _))| id != column) {
        None => Ok(numbered.into_iter().map(|(_, name)| name).collect()),
        Some((column, (id, name))) if *id < column => {
            let other = &numbered[column as usize - 1].1;
            Err(Error::bad_input(format!("the tokens {other:?} and {name:?} both have the id {id}")))
        }
        Some((column, _)) => Err(Error::bad_input(format!(
            "no token has the id {column}; if the numbers are counts, as in a fairseq dictionary, \
             list the model's tokens one a line, special ones included"
        ))),
    }
}
