//! The same output as `transformers` under equal settings; `references.py` records its side.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use lugha::base::Monitor;
use lugha::engine::translate::{Settings, Source, Translator};
use lugha::lm::Model;
use lugha::text::Token;
use serde_json::{Map, Value};

use crate::common::{assert_close, checkout};
use crate::engine::{fixture, open_f32};

#[derive(Debug, Default, serde::Deserialize)]
#[serde(default)]
struct Case {
    model: String,
    /// Additions to the model's generation config.
    generation: Map<String, Value>,
    settings: Settings,
    source: String,
    target_prefix: String,
    /// Greedy search reports no score.
    found: Vec<(Vec<Token>, Option<f32>)>,
    text: Option<String>,
}

fn cases(pretrained: bool) -> Vec<Case> {
    let text = fs::read_to_string(checkout("tests/translate/references.jsonl")).unwrap();
    let all = text.lines().map(|line| serde_json::from_str::<Case>(line).unwrap());
    let cases: Vec<_> = all.filter(|case| case.model.starts_with("hf:") == pretrained).collect();
    assert!(!cases.is_empty());
    cases
}

fn check(model: &Arc<dyn Model>, case: &Case) {
    let monitor = Monitor::default();
    let mut translator = Translator::new(&[Arc::clone(model)], None, &case.settings, 1, &monitor).unwrap();
    let source = Source { text: &case.source, target_prefix: &case.target_prefix };
    let found = translator.translate(&[source], &monitor).unwrap().remove(0);
    assert_eq!(found.len(), case.found.len(), "{case:?}");
    for (found, (tokens, score)) in found.iter().zip(&case.found) {
        assert_eq!(&found.tokens, tokens, "{case:?}");
        assert_close(found.score, score.unwrap_or(found.score), 1e-3, &format!("{case:?}"));
    }
    assert!(case.text.as_ref().is_none_or(|text| text.trim() == found[0].text), "{:?} for {case:?}", found[0].text);
}

#[test]
fn tiny_models_of_every_family() {
    for case in cases(false) {
        let folder = tempfile::tempdir().unwrap();
        for entry in fs::read_dir(fixture(&case.model)).unwrap().map(Result::unwrap) {
            fs::copy(entry.path(), folder.path().join(entry.file_name())).unwrap();
        }
        let config = folder.path().join("generation_config.json");
        let mut generation: Map<String, Value> = serde_json::from_slice(&fs::read(&config).unwrap()).unwrap();
        generation.extend(case.generation.clone());
        fs::write(config, Value::Object(generation).to_string()).unwrap();
        check(&open_f32(folder.path()), &case);
    }
}

#[test]
#[cfg_attr(not(test_models), ignore = "needs LUGHA_TEST_MODELS")]
fn pretrained_models() {
    for cases in cases(true).chunk_by(|a, b| a.model == b.model) {
        let model = open_f32(Path::new(&cases[0].model));
        cases.iter().for_each(|case| check(&model, case));
    }
}
