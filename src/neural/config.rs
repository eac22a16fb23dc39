//! The JSON settings files of a Hugging Face folder, read with errors that name the file and the key.

use std::fmt::Display;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::shape::SIZE_LIMIT;
use crate::backend::Activation;
use crate::base::{Error, ErrorKind, Result};
use crate::text::{Token, read_to_string};

/// Reads a whole JSON file.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_to_string(path)?).map_err(|cause| {
        let hint = if cause.is_eof() { "; the file looks cut off" } else { "" };
        Error::bad_input(format!("{}: {cause}{hint}", path.display()))
    })
}

/// One JSON object. A key that is null counts as absent.
#[derive(Clone, Debug, Default)]
pub struct Config {
    place: String,
    values: Map<String, Value>,
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self { place: path.display().to_string(), values: read_json(path)? })
    }

    pub fn read_if_present(path: &Path) -> Result<Option<Self>> {
        path.exists().then(|| Self::read(path)).transpose()
    }

    /// The `config.json` of a model's folder.
    pub fn of_model(folder: &Path) -> Result<Self> {
        Self::read_if_present(&folder.join("config.json"))?.ok_or_else(|| {
            let problem =
                if folder.is_dir() { "this is not a model's folder: it has no config.json" } else { "no such folder" };
            Error::new(ErrorKind::NotFound, problem).at(folder.display())
        })
    }

    /// The settings of a speech model's features, which `transformers` 5 keeps within the processor's file.
    pub fn of_features(folder: &Path) -> Result<Self> {
        let processor = Self::read_if_present(&folder.join("processor_config.json"))?.unwrap_or_default();
        match processor.child("feature_extractor")? {
            Some(features) => Ok(features),
            None => Ok(Self::read_if_present(&folder.join("preprocessor_config.json"))?.unwrap_or_default()),
        }
    }

    /// A copy in which each alias that is present sets its key, and the object `defaults` gives the keys that are not
    /// even null.
    pub fn completed<'a>(&self, aliases: impl Iterator<Item = (&'a str, &'a str)>, defaults: Value) -> Self {
        let mut values = if let Value::Object(values) = defaults { values } else { Map::new() };
        values.extend(self.values.clone());
        values.extend(aliases.filter_map(|(alias, key)| Some((key.to_owned(), self.value(alias)?.clone()))));
        Self { place: self.place.clone(), values }
    }

    /// What to call this object in messages.
    pub fn place(&self) -> &str {
        &self.place
    }

    pub fn value(&self, key: &str) -> Option<&Value> {
        self.values.get(key).filter(|value| !value.is_null())
    }

    /// The object under `key`.
    pub fn child(&self, key: &str) -> Result<Option<Self>> {
        Ok(self.get(key)?.map(|values| Self { place: format!("{}: {key}", self.place), values }))
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.value(key).map(|value| T::deserialize(value).map_err(|cause| self.invalid(key, cause))).transpose()
    }

    pub fn get_or<T: DeserializeOwned>(&self, key: &str, default: T) -> Result<T> {
        Ok(self.get(key)?.unwrap_or(default))
    }

    pub fn require<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.get(key)?.ok_or_else(|| self.invalid(key, "this setting is missing"))
    }

    /// A dimension.
    pub fn size(&self, key: &str) -> Result<usize> {
        self.checked_size(key, self.require(key)?)
    }

    pub fn size_or(&self, key: &str, default: usize) -> Result<usize> {
        self.checked_size(key, self.get_or(key, default)?)
    }

    pub fn checked_size(&self, key: &str, size: usize) -> Result<usize> {
        match size {
            1..=SIZE_LIMIT => Ok(size),
            _ => Err(self.invalid(key, format_args!("{size} is not between 1 and {SIZE_LIMIT}"))),
        }
    }

    /// The number of heads under `key`, and the width of each when they share `width`.
    pub fn heads(&self, key: &str, width: usize) -> Result<(usize, usize)> {
        match self.size(key)? {
            heads if width.is_multiple_of(heads) => Ok((heads, width / heads)),
            heads => Err(self.invalid(key, format_args!("{heads} heads do not divide the width of {width}"))),
        }
    }

    /// A token's id, or the first of a list of them.
    pub fn token(&self, key: &str) -> Result<Option<Token>> {
        match self.value(key) {
            Some(Value::Array(_)) => Ok(self.require::<Vec<Token>>(key)?.first().copied()),
            _ => self.get(key),
        }
    }

    pub fn activation(&self, key: &str, default: &str) -> Result<Activation> {
        activation(&self.get_or(key, default.to_owned())?).ok_or_else(|| self.unsupported(key))
    }

    /// Whether `key` holds anything but false, zero or an empty list or object.
    pub fn is_on(&self, key: &str) -> bool {
        self.value(key).is_some_and(|value| match value {
            Value::Array(items) => !items.is_empty(),
            Value::Object(items) => !items.is_empty(),
            other => other.as_bool() != Some(false) && other.as_f64() != Some(0.0),
        })
    }

    /// Fails if any of `keys` is switched on.
    pub fn refuse(&self, keys: &[&str]) -> Result<()> {
        keys.iter().find(|key| self.is_on(key)).map_or(Ok(()), |key| Err(self.unsupported(key)))
    }

    /// Fails if `key` holds anything but `usual`.
    pub fn insist<T: DeserializeOwned + PartialEq>(&self, key: &str, usual: T) -> Result<()> {
        if self.get::<T>(key)?.is_none_or(|value| value == usual) { Ok(()) } else { Err(self.unsupported(key)) }
    }

    pub fn invalid(&self, key: &str, why: impl Display) -> Error {
        Error::bad_input(format!("{}: {key}: {why}", self.place))
    }

    pub fn unsupported(&self, key: &str) -> Error {
        let value = self.value(key).unwrap_or(&Value::Null).to_string();
        Error::unsupported(format!("{}: the setting {key} = {value:.200} is not supported", self.place))
    }
}

/// The activation that `transformers` calls `name`.
pub fn activation(name: &str) -> Option<Activation> {
    Some(match name {
        "linear" => Activation::Identity,
        "relu" => Activation::Relu,
        "gelu" | "gelu_python" => Activation::Gelu,
        "gelu_new" | "gelu_fast" | "gelu_accurate" | "gelu_pytorch_tanh" => Activation::GeluTanh,
        "silu" | "swish" => Activation::Silu,
        "tanh" => Activation::Tanh,
        _ => return None,
    })
}
