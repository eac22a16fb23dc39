//! Gives a pretrained model the characters that its tokeniser lacks. T5 has no š, ɓ or ŋ, and so could never write them.

use std::collections::BTreeSet;

use fastrand::Rng;
use lugha::Result;
use lugha::base::Monitor;
use lugha::engine::sweep::Text;
use lugha::text::Tokenizer;
use lugha::text::subwords::Subwords;
use serde_json::{Value, json};
use tch::{Device, Tensor};
use unicode_normalization::UnicodeNormalization;

use super::parallel::each_pair;
use super::pretrained::Pretrained;
use crate::weights::{Parameter, Role};

/// How many of the characters a note shows.
const SHOWN: usize = 40;

/// The characters of `texts` that are unknown to `tokenizer`.
fn missing(tokenizer: &Subwords, texts: &[Text]) -> Result<Vec<String>> {
    let (mut letters, mut missing) = (BTreeSet::new(), Vec::new());
    each_pair(texts, |sides| {
        letters.extend(sides.iter().flat_map(|side| side.chars()));
        Ok(())
    })?;
    // The tokeniser sees `ŉ` as `ʼn`, and so it is the apostrophe that it lacks.
    for letter in
        BTreeSet::from_iter(letters.into_iter().flat_map(|letter| std::iter::once(letter).nfkc().map(String::from)))
    {
        let mut tokens = Vec::new();
        tokenizer.encode(&letter, &mut tokens)?;
        if tokenizer.unknown().is_some_and(|unknown| tokens.contains(&unknown)) {
            missing.push(letter);
        }
    }
    Ok(missing)
}

/// `table` with `count` new rows after its first `kept`. They start near its mean, and so unlikely.
fn grown(table: &Tensor, kept: i64, count: usize) -> Tensor {
    let (old, width) = (table.narrow(0, 0, kept), table.size()[1] as usize);
    let spread = Role::Table(0.3 * old.std(true).double_value(&[]) as f32);
    let new = Parameter::new("", &[count, width], spread).initial(&mut Rng::with_seed(0), Device::Cpu);
    Tensor::cat(&[&old, &(new + old.mean_dim(0, true, None))], 0)
}

/// Adds a last token for each such character of `texts`, and gives their number. That takes a unigram `tokenizer.json`
/// with no tokens after its pieces, as T5 has. The rows that no token had give way.
pub fn add_missing(model: &mut Pretrained, texts: &[Text], monitor: &Monitor) -> Result<i64> {
    let Some(mut file) = model.json("tokenizer.json")? else { return Ok(0) };
    let tokenizer = Subwords::from_json(file.to_string(), None)?;
    let (kept, rows) = (tokenizer.vocabulary().len(), model.weights[model.names.table()].size()[0] as usize);
    let pieces = file["model"].get_mut("vocab").and_then(Value::as_array_mut);
    let Some(pieces) = pieces.filter(|pieces| pieces.len() == kept && kept <= rows) else { return Ok(0) };
    let missing = missing(&tokenizer, texts)?;
    if missing.is_empty() {
        return Ok(0);
    }
    let rarest = pieces.iter().filter_map(|piece| piece[1].as_f64()).fold(0.0, f64::min);
    pieces.extend(missing.iter().map(|letter| json!([letter, rarest])));
    model.export.files.insert("tokenizer.json", file.to_string().into());
    // It would still be the old tokeniser.
    model.export.files.remove("spiece.model");
    model.export.config["vocab_size"] = (kept + missing.len()).into();
    for name in [model.names.table(), model.names.head()] {
        model.weights.entry(name.into()).and_modify(|table| *table = grown(table, kept as i64, missing.len()));
    }
    let (shown, more) =
        (missing[..missing.len().min(SHOWN)].concat(), if missing.len() > SHOWN { " and more" } else { "" });
    monitor.note(format_args!("the model gets tokens for {} characters that it lacks: {shown:?}{more}", missing.len()));
    Ok(missing.len() as i64)
}
