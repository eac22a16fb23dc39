//! N-grams over pieces.

use std::sync::Arc;

use lugha::compose::bridge::WordCosts;
use lugha::compose::fusion::adapt;
use lugha::engine::score::score_sentences;
use lugha::engine::{OpenOptions, open};
use lugha::lm::{Model, ScorerOptions};
use lugha::ngram::{EstimateOptions, UNKNOWN, estimate};
use lugha::text::alphabet::{Alphabet, AlphabetOptions};

use crate::common::{assert_close, encoded, laws};
use crate::*;

/// The model as it comes back from its file.
fn model(text: &str, segmenter: &Segmenter) -> Arc<dyn Model> {
    let options = EstimateOptions { order: 3, segmenter: Some(segmenter.clone()), ..EstimateOptions::default() };
    let folder = tempfile::tempdir().unwrap();
    let (path, monitor) = (folder.path().join("model.lugha"), Monitor::default());
    estimate([lines(text)], &options, &monitor).unwrap().save(&path, &monitor).unwrap();
    assert_eq!(&Segmenter::open(&path).unwrap(), segmenter);
    open(&path, &OpenOptions::default()).unwrap()
}

fn total(model: &Arc<dyn Model>, text: &str) -> f32 {
    let tokens = encoded(&*model.info().tokenizer, text);
    score_sentences(model, &[&tokens], &ScorerOptions::default()).unwrap()[0].iter().sum()
}

/// A model that sums to one, over tokens from which the text can be read back, gives no text more than its share.
#[test]
fn unseen_text_is_charged_in_full() {
    let mut random = fastrand::Rng::with_seed(3);
    for segmenter in segmenters(&licence()) {
        let model = model("the Work and the Licensor\nthe License\n", &segmenter);
        laws::check(&model, 1e-4);
        let tokenizer = &*model.info().tokenizer;
        for line in (0..50).map(|_| awkward_line(&mut random)) {
            let tokens = encoded(tokenizer, &line);
            assert!(!tokens.contains(&UNKNOWN) && total(&model, &line).is_finite(), "{segmenter:?}: {line}");
            assert_eq!(tokenizer.decode(&tokens).unwrap(), line);
        }
        assert!(total(&model, "世界世界") < total(&model, "世界") - 6.0 * 256_f32.ln());
        assert_eq!(encoded(tokenizer, "s\u{30c}oma"), encoded(tokenizer, "šoma"));
    }
}

/// The model lists the bytes of small letters and of punctuation, but has seen none.
#[test]
fn a_bridge_writes_text_as_the_model_saw_it() {
    let text = std::fs::read_to_string(common::checkout("examples/data/harbour.txt")).unwrap().to_uppercase();
    let names: Vec<String> =
        ["<pad>".into()].into_iter().chain("|,abcdefghijklmnopqrstuvwxyz".chars().map(String::from)).collect();
    let target = Arc::new(Alphabet::new(&names, &AlphabetOptions::default()).unwrap());
    for segmenter in segmenters(&text) {
        let model = model(&text, &segmenter);
        let bridge = adapt(Arc::clone(&model), target.clone(), target.blank(), &WordCosts::default()).unwrap();
        let expected = total(&model, "THE FERRY WILL SAIL");
        assert_close(total(&bridge, "the ferry, will sail"), expected, 1e-3, &format!("{segmenter:?}"));
    }
}
