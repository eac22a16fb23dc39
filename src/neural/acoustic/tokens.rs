//! The tokens of a wav2vec2 folder, of which MMS has a list for each language.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::{Error, Result};
use crate::neural::config::{Config, read_json};
use crate::neural::tokenizers::add_tokens;
use crate::text::Token;
use crate::text::alphabet::{Alphabet, AlphabetOptions, Blank};

/// How many languages a message lists.
const LISTED: usize = 40;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tokens {
    /// One for each column.
    pub names: Vec<String>,
    blank: Option<Token>,
    separator: Option<String>,
    /// The language that was chosen, if there is a list for each.
    pub language: Option<String>,
    /// Whether the model's own weights are for those tokens, so that it needs no adapter's file.
    #[serde(skip)]
    pub is_default: bool,
    #[serde(skip)]
    numbered: BTreeMap<Token, String>,
}

/// A token that `tokenizer_config.json` names, plainly or in an object.
fn named<'a>(settings: &'a Config, key: &str) -> Option<&'a str> {
    settings.value(key).and_then(|token| token.as_str().or(token["content"].as_str()))
}

/// The one of `languages` that is meant by `asked`, in any letter case.
fn choose<'a>(languages: impl Iterator<Item = &'a String> + Clone, asked: Option<&str>) -> Result<&'a String> {
    languages.clone().find(|name| asked.is_some_and(|asked| name.eq_ignore_ascii_case(asked))).ok_or_else(|| {
        let problem = match asked {
            Some(asked) => format!("this model has no language {asked:?}"),
            None => "this model is multilingual, so it needs a language".to_owned(),
        };
        // Someone who wrote "sw" for "swh" wants to see that, not a thousand codes.
        let start: String = asked.unwrap_or_default().to_ascii_lowercase().chars().take(2).collect();
        let all: Vec<&str> = languages.map(String::as_str).collect();
        let near: Vec<&str> = all.iter().copied().filter(|name| name.starts_with(&start)).collect();
        let shown = if near.is_empty() { &all } else { &near };
        Error::invalid(format!("{problem}; its {} include {}", all.len(), shown[..shown.len().min(LISTED)].join(", ")))
    })
}

impl Tokens {
    /// Reads those of `folder`. `language` matters only if it has a list for each. [`Self::fit`] comes next.
    pub fn read(folder: &Path, language: Option<&str>) -> Result<Self> {
        let settings = Config::read_if_present(&folder.join("tokenizer_config.json"))?.unwrap_or_default();
        let path = folder.join("vocab.json");
        let mut listed: serde_json::Map<String, Value> = read_json(&path)?;
        let (mut chosen, mut is_default) = (None, true);
        if listed.values().next().is_some_and(Value::is_object) {
            let only = listed.keys().next().filter(|_| listed.len() == 1).cloned();
            let default = only.or(settings.get("target_lang")?);
            let language = choose(listed.keys(), language.or(default.as_deref()))?.clone();
            listed = listed[&language].as_object().cloned().unwrap_or_default();
            (is_default, chosen) = (default.as_ref() == Some(&language), Some(language));
        }
        let mut added = BTreeMap::new();
        if is_default {
            add_tokens(folder, &settings, &mut added)?;
        }
        let mut numbered: BTreeMap<Token, String> =
            added.into_iter().map(|(token, piece)| (token, piece.name)).collect();
        for (name, token) in listed {
            let not_an_id =
                |_| Error::bad_input(format!("{}: the value of {name:?} is not a token's id", path.display()));
            numbered.insert(Token::deserialize(token).map_err(not_an_id)?, name);
        }
        let find = |key: &str| numbered.iter().find(|entry| Some(&**entry.1) == named(&settings, key));
        let [blank, separator] = ["pad_token", "word_delimiter_token"].map(|key| find(key).map(|entry| *entry.0));
        settings.insist("replace_word_delimiter_char", " ".to_owned())?;
        if settings.get_or("do_lower_case", false)? {
            let count = |numbered: &BTreeMap<Token, String>| numbered.values().collect::<BTreeSet<_>>().len();
            let distinct = count(&numbered);
            numbered.values_mut().for_each(|name| *name = name.to_lowercase());
            if count(&numbered) < distinct {
                return Err(settings.unsupported("do_lower_case"));
            }
        }
        let separator = separator.map(|token| numbered[&token].clone());
        Ok(Self { names: Vec::new(), blank, separator, language: chosen, is_default, numbered })
    }

    /// Names each of the head's `columns`. The blank is the tokeniser's padding, or else that of `config`.
    pub fn fit(&mut self, columns: usize, config: &Config) -> Result<()> {
        let mut numbered = std::mem::take(&mut self.numbered);
        // Tokenisers add two sentence markers that the head may lack, and heads may be padded a little.
        if numbered.len().abs_diff(columns) > 4 + columns / 4 {
            let message = format!("vocab.json lists {} tokens, but the network has {columns} outputs", numbered.len());
            return Err(Error::bad_input(message).at(config.place()));
        }
        let name = |token| numbered.remove(&token).unwrap_or_else(|| format!("<unused{token}>"));
        self.names = (0..columns as Token).map(name).collect();
        self.blank = self.blank.or(config.token("pad_token_id")?).filter(|&blank| (blank as usize) < columns);
        Ok(())
    }

    pub fn alphabet(&self) -> Result<Alphabet> {
        let options = AlphabetOptions {
            blank: self.blank.map(Blank::Index),
            separator: self.separator.clone(),
            ..AlphabetOptions::default()
        };
        let alphabet = Alphabet::new(&self.names, &options)?;
        match alphabet.len() == self.names.len() {
            true => Ok(alphabet),
            false => Err(Error::bad_input("the blank is not among the network's outputs")),
        }
    }
}
