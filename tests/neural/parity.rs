//! In f32, every family gives the tokens, log-probabilities and beam output of `transformers`.

use std::path::Path;
use std::sync::Arc;

use lugha::base::{Monitor, Precision};
use lugha::lm::{Model, ScorerOptions};
use lugha::neural::Network;
use lugha::search::seq2seq::{BeamSearch, Options, Request, Stopping};

use crate::common::{assert_close, laws};
use crate::support::{
    Expected, FIXTURES, expected, fixture, largest_difference, open_f32, read_json, scores, try_open,
};

pub fn check(name: &str, model: &Arc<dyn Model>, expected: &Expected) {
    let (network, info) = (Network::of(model).unwrap(), model.info());
    let generation = network.generation();
    let options = Options {
        beam: 3,
        max_length: 12,
        length_penalty: 1.0,
        stopping: Stopping::Heuristic,
        banned: generation.banned.clone(),
        force_end: generation.force_end,
        ..Options::default()
    };
    let mut search = BeamSearch::new(Arc::clone(model), &ScorerOptions::default()).unwrap();
    let mut worst = 0.0;
    for case in &expected.cases {
        let mut tokens = Vec::new();
        info.tokenizer.encode(&case.text, &mut tokens).unwrap();
        assert_eq!(tokens, case.tokens, "{name}: the tokens of {:?}", case.text);
        assert_eq!(network.is_translator(), !case.source.is_empty());
        if network.is_translator() {
            let [source, target] = expected.languages.each_ref().map(Option::as_deref);
            let (direction, mut tokens) = (network.direction(source, target).unwrap(), Vec::new());
            direction.encode_source(&case.source, &mut tokens).unwrap();
            assert_eq!(tokens, case.source_tokens, "{name}: the tokens of {:?}", case.source);
            assert_eq!(direction.target_prefix(), case.prompt, "{name}");
        }
        worst = largest_difference(&scores(model, case), &case.scores).max(worst);
        assert!(worst < 1e-3, "{name}: a log-probability in {:?} is off by {worst}", case.text);

        let Some(score) = case.search_score else { continue };
        let request = Request { source: &case.source_tokens, prompt: &case.search_prompt, ..Request::default() };
        let best = &search.search(&[request], &options, &Monitor::default()).unwrap()[0][0];
        let tokens = case.search_tokens.strip_suffix(&[info.end]).unwrap_or(&case.search_tokens);
        assert_eq!(best.tokens, tokens, "{name}: the beam's output for {:?}", case.text);
        assert_close(best.score, score, 1e-3, name);
    }
    println!("{name}: log-probabilities differ by at most {worst:.1e}");
}

#[test]
fn tiny_models_match_transformers() {
    for name in FIXTURES {
        check(name, &open_f32(&fixture(name)), &expected(name));
    }
}

#[test]
fn every_family_obeys_the_laws() {
    for name in FIXTURES {
        for precision in [Precision::F32, Precision::Int8] {
            let model = try_open(&fixture(name), Some(precision)).unwrap();
            laws::check_in(&model, &expected(name).cases[0].context(), 1e-4);
        }
    }
}

fn check_pretrained(name: &str) {
    let expected: Expected = read_json(&fixture("pretrained").join(format!("{name}.json")));
    let model = open_f32(Path::new(&format!("hf:{}", expected.name.as_ref().unwrap())));
    check(name, &model, &expected);
    for case in &expected.cases {
        assert_eq!(model.info().tokenizer.decode(&case.tokens).unwrap(), case.text);
    }
}

#[test]
#[cfg_attr(not(all(test_models, feature = "hub")), ignore = "needs LUGHA_TEST_MODELS")]
fn pretrained_language_models_match_transformers() {
    check_pretrained("distilgpt2");
    check_pretrained("smollm2");
}

#[test]
#[cfg_attr(not(all(test_models, feature = "hub")), ignore = "needs LUGHA_TEST_MODELS")]
fn pretrained_translators_match_transformers() {
    check_pretrained("t5-small");
    check_pretrained("flan-t5-small");
}
