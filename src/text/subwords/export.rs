//! Writes any segmenter as a `tokenizer.json` with a network's numbers, for `transformers` to read.

use serde_json::{Map, Value, json};

use super::json::{replace, unreadable};
use super::segmented::MARKERS;
use super::{Encoder, SentencePiece, Subwords};
use crate::base::{Error, Result};
use crate::text::Token;
use crate::text::segmenter::{CONTINUES, SPACE, WORD_END, fallback_byte};

/// The unigram score of a token that text is never cut into.
const NEVER: f32 = -1e4;

fn bpe<'a>(merges: impl IntoIterator<Item = [&'a str; 2]>) -> Value {
    json!({"type": "BPE", "merges": merges.into_iter().collect::<Vec<_>>()})
}

/// For a model whose pieces have a symbol for the space.
fn spaced(normalizers: Vec<Value>, model: Value) -> Value {
    let mut decoders = vec![replace(&SPACE.to_string(), " "), json!({"type": "ByteFallback"}), json!({"type": "Fuse"})];
    if normalizers.iter().any(|step| step["type"] == "Prepend") {
        decoders.push(json!({"type": "Strip", "content": " ", "start": 1, "stop": 0}));
    }
    json!({
        "normalizer": {"type": "Sequence", "normalizers": normalizers},
        "decoder": {"type": "Sequence", "decoders": decoders},
        "model": model,
    })
}

fn from_sentencepiece(model: &SentencePiece, names: &[String]) -> Result<Value> {
    let mut scored: Vec<_> = names.iter().filter_map(|name| Some((name.as_str(), model.score(name)?))).collect();
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    // SentencePiece joins any two neighbours that make a piece, so each way to halve a piece is a merge.
    let merges =
        scored.iter().flat_map(|&(name, _)| name.char_indices().skip(1).map(|(at, _)| name.split_at(at).into()));
    let cutter = if model.merges { bpe(merges) } else { json!({"type": "Unigram", "vocab": scored}) };
    Ok(spaced(model.normalizer.steps()?, cutter))
}

/// Also gives `names` the form that they have in the file, where the ends of words are marked and the rest are not.
fn from_codes(merges: Vec<[&str; 2]>, names: &mut [String]) -> Value {
    for name in names[MARKERS.len()..].iter_mut().filter(|name| fallback_byte(name).is_none()) {
        *name = name.strip_suffix(CONTINUES).map_or_else(|| format!("{name}{WORD_END}"), String::from);
    }
    let mut model = bpe(merges);
    model["end_of_word_suffix"] = WORD_END.into();
    let decoders = json!([{"type": "ByteFallback"}, {"type": "BPEDecoder", "suffix": WORD_END}]);
    json!({
        "pre_tokenizer": {"type": "CharDelimiterSplit", "delimiter": " "},
        "decoder": {"type": "Sequence", "decoders": decoders},
        "model": model,
    })
}

fn from_json(definition: &[u8]) -> Result<Value> {
    let mut file: Value = serde_json::from_slice(definition).map_err(unreadable)?;
    if !file["model"]["merges"].is_array() && !file["model"]["vocab"].is_array() {
        return Err(Error::unsupported(
            "a tokenizer.json can spell unknown words in bytes only if it is BPE or unigram",
        ));
    }
    if file["decoder"].is_object() && file["decoder"]["type"] != "ByteLevel" {
        file["decoder"] = json!({"type": "Sequence", "decoders": [{"type": "ByteFallback"}, file["decoder"].take()]});
    }
    Ok(file)
}

/// Gives `model` these `names` in this order, and bytes for whatever else it meets.
fn renumber(model: &mut Value, names: &[String], numbers: Map<String, Value>) {
    model["byte_fallback"] = true.into();
    if let Some(scored) = model["vocab"].as_array() {
        let scores: Map<_, _> =
            scored.iter().filter_map(|entry| Some((entry[0].as_str()?.into(), entry[1].clone()))).collect();
        model["vocab"] = names.iter().map(|name| json!([name, scores.get(name).unwrap_or(&NEVER.into())])).collect();
        model["unk_id"] = Subwords::UNKNOWN.into();
        return;
    }
    let prefix = model["continuing_subword_prefix"].as_str().unwrap_or_default().to_owned();
    if let Some(merges) = model.get_mut("merges").and_then(Value::as_array_mut) {
        merges.retain(|merge| {
            let pair =
                merge.as_str().map_or_else(|| merge[0].as_str().zip(merge[1].as_str()), |old| old.split_once(' '));
            pair.is_some_and(|(left, right)| {
                let both = format!("{left}{}", right.strip_prefix(&prefix).unwrap_or(right));
                [left, right, &both].iter().all(|&name| numbers.contains_key(name))
            })
        });
    }
    (model["vocab"], model["unk_token"]) = (numbers.into(), MARKERS[Subwords::UNKNOWN as usize].into());
}

impl Subwords {
    /// The contents of a `tokenizer.json` that cuts and numbers text as this does. It adds `marker` to each text:
    /// [`Self::START`] before it, or [`Self::END`] after it. The tokeniser must have been made by [`Self::over`].
    pub fn to_json(&self, marker: Token) -> Result<String> {
        let Some(segmenter) = self.segmenter()? else {
            return Err(Error::invalid("this tokeniser already has a file of its own"));
        };
        let mut names: Vec<String> = self.vocabulary.iter().map(|name| String::from_utf8_lossy(name).into()).collect();
        let mut file = match (segmenter.codes(), segmenter.numbered().map(Self::encoder).transpose()?) {
            (Some(merges), _) => from_codes(merges?, &mut names),
            (_, Some(Encoder::SentencePiece(model))) => from_sentencepiece(model, &names)?,
            (_, Some(_)) => from_json(segmenter.definition())?,
            (None, None) => spaced(vec![replace(" ", &SPACE.to_string())], bpe([])),
        };
        let numbers: Map<_, _> = names.iter().cloned().zip((0..).map(|token: Token| token.into())).collect();

        let markers = MARKERS.map(|name| {
            json!({"content": name, "special": true, "normalized": false,
                   "single_word": false, "lstrip": false, "rstrip": false})
        });
        let own = file["added_tokens"].as_array().into_iter().flatten().filter(|token| token["special"] != true);
        let numbered = |mut token: Value| {
            token["id"] = numbers.get(token["content"].as_str()?)?.clone();
            Some(token)
        };
        file["added_tokens"] = markers.into_iter().chain(own.cloned()).filter_map(numbered).collect();
        renumber(&mut file["model"], &names, numbers);

        let normalizers: Vec<_> =
            [json!({"type": "NFC"}), file["normalizer"].take()].into_iter().filter(Value::is_object).collect();
        file["normalizer"] = json!({"type": "Sequence", "normalizers": normalizers});
        let name = &names[marker as usize];
        let marked = |id: &str| {
            let special = json!({"SpecialToken": {"id": name, "type_id": 0}});
            let text = json!({"Sequence": {"id": id, "type_id": 0}});
            if marker == Self::END { [text, special] } else { [special, text] }
        };
        let pair = [marked("A"), marked("B")].concat();
        file["post_processor"] = json!({
            "type": "TemplateProcessing",
            "single": marked("A"),
            "pair": pair,
            "special_tokens": {name: {"id": name, "ids": [marker], "tokens": [name]}},
        });
        (file["version"], file["padding"], file["truncation"]) = ("1.0".into(), Value::Null, Value::Null);
        if let Some(dropout) = file["model"].get_mut("dropout") {
            *dropout = Value::Null;
        }
        Ok(format!("{file}\n"))
    }
}
