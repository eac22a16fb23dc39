//! Mixtures, reweighting and the cache, against sums over the vocabulary.

use std::sync::Arc;

use lugha::base::Monitor;
use lugha::compose::cache::{Cache, Recent};
use lugha::compose::mixture::Mixture;
use lugha::compose::reweight::Reweighted;
use lugha::engine::adapt::mix;
use lugha::engine::{OpenOptions, open};
use lugha::lm::{Model, mixture_weights};

use crate::common::{checkout, laws};
use crate::ctc::{STORY, lines, lm, ngram, score_text};
use crate::support::{SEA, SHOP, assert_near, documents, news, probability, row};

const CALLS: &str = "the price went up\nthe two calls went well\n";

fn mixed(models: &[Arc<dyn Model>], weights: &[f64]) -> Arc<dyn Model> {
    Arc::new(Mixture::new(models, weights).unwrap())
}

#[test]
fn unlike_word_lists_and_letter_case_mix() {
    let (story, calls) = (lm(&STORY.to_uppercase()), lm(CALLS));
    let mixture = mixed(&[story.clone(), calls.clone()], &[3.0, 1.0]);
    laws::check(&mixture, 1e-5);
    assert!(mixture.info().normalised);
    for context in ["", "the", "the two", "price went", "zebra"] {
        for word in ["the", "cat", "price", "went"] {
            let upper = probability(&story, &context.to_uppercase(), &word.to_uppercase());
            let expected = 0.75 * upper + 0.25 * probability(&calls, context, word);
            assert_near(probability(&mixture, context, &word.to_uppercase()), expected);
        }
    }
    assert_eq!(score_text(&mixture, "The price"), score_text(&mixture, "THE PRICE"));
}

#[test]
fn the_forms_of_a_cased_model_add_up() {
    let (cased, plain) = (lm("The cat saw the Dog\nThe Dog saw the cat\nMary saw May\nyou may\n"), lm(STORY));
    let mixture = mixed(&[cased.clone(), plain.clone()], &[0.5, 0.5]);
    laws::check(&mixture, 1e-5);
    let both = probability(&cased, "", "The") + probability(&cased, "", "the");
    assert_near(probability(&mixture, "", "the"), (both + probability(&plain, "", "the")) / 2.0);
    // At the start of a sentence the history takes "The", which is the likelier form there.
    let after = probability(&cased, "The", "Dog") + probability(&plain, "the", "dog");
    assert_near(probability(&mixture, "the", "dog"), after / 2.0);
}

#[test]
fn a_part_of_weight_zero_changes_nothing_and_bad_weights_are_refused() {
    let models = [lm(STORY), lm(CALLS)];
    assert_near(probability(&mixed(&models, &[1.0, 0.0]), "the", "cat"), probability(&models[0], "the", "cat"));
    for weights in [&[1.0][..], &[0.0, 0.0], &[-1.0, 2.0], &[f64::NAN, 1.0], &[f64::INFINITY, 1.0]] {
        assert!(Mixture::new(&models, weights).is_err(), "{weights:?}");
    }
    assert!(Mixture::new(&[], &[]).is_err());
}

#[test]
fn fitted_weights_are_the_likeliest() {
    assert_near(mixture_weights(&[1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 0.5, 0.0, 0.0], 2)[0], 0.75);
    let models = [lm(&documents([&SEA, &SEA], 6, 2)), lm(&documents([&SHOP, &SHOP], 6, 3).to_uppercase())];
    let dev = documents([&SEA, &SHOP], 3, 4);
    let weight = mix(&models, None, Some(lines(&dev)), &Monitor::default()).unwrap().weights()[0];
    let total = |weight: f64| -> f32 {
        let mixture = mixed(&models, &[weight, 1.0 - weight]);
        dev.lines().filter(|line| !line.is_empty()).map(|line| score_text(&mixture, line)).sum()
    };
    assert!(weight > 0.55 && total(weight) > total(weight - 0.03).max(total(weight + 0.03)), "{weight}");
    let refusal = mix(&models, None, Some(lines("zebra\n\n")), &Monitor::default()).err().unwrap();
    assert!(refusal.to_string().contains("know no word"), "{refusal}");
}

/// Reweights `base` at random, twice so that the model's kept sums must be renewed, and compares with a sweep.
fn check_reweighting(base: &Arc<dyn Model>, contexts: &[&str], tolerance: f32) {
    for seed in 0..2 {
        let mut random = fastrand::Rng::with_seed(seed);
        let logs: Vec<f32> = base.info().vocabulary().iter().map(|_| 8.0 * random.f32() - 4.0).collect();
        let reweighted: Arc<dyn Model> = Arc::new(Reweighted::new(base.clone(), logs.clone()).unwrap());
        laws::check(&reweighted, tolerance);
        for context in contexts {
            let products: Vec<f64> =
                row(base, context).iter().zip(&logs).map(|(p, &log)| p * f64::from(log).exp()).collect();
            let sum: f64 = products.iter().sum();
            row(&reweighted, context).into_iter().zip(products).for_each(|(p, product)| assert_near(p, product / sum));
        }
    }
}

#[test]
fn reweighted_rows_equal_a_sweep() {
    let contexts = ["", "the", "the sail and the", "by a", "zebra", "the cat"];
    for order in [1, 2, 4, 9] {
        check_reweighting(&(Arc::new(ngram(&news(), order)) as Arc<dyn Model>), &contexts, 2e-5);
    }
    check_reweighting(&mixed(&[lm(&news()), lm(&STORY.to_uppercase())], &[0.6, 0.4]), &contexts, 2e-5);
    for name in ["pruned-suffix", "pruned-context", "positive-backoff", "closed-vocabulary"] {
        let base = open(&checkout(&format!("tests/ngram/arpa/{name}.arpa")), &OpenOptions::default()).unwrap();
        check_reweighting(&base, &["", "a", "a b", "b c"], 2e-5);
    }
    let compact = ngram(&news(), 3).with_layout(lugha::ngram::Layout::COMPACT, 1, &Monitor::default()).unwrap();
    check_reweighting(&(Arc::new(compact) as Arc<dyn Model>), &contexts, 2e-5);
    assert!(Reweighted::new(lm(STORY), vec![0.0]).is_err());
}

#[test]
#[cfg(feature = "neural")]
fn networks_mix_and_are_reweighted() {
    let options = OpenOptions { precision: Some(lugha::base::Precision::F32), ..OpenOptions::default() };
    let network = open(&checkout("tests/neural/fixtures/gpt2"), &options).unwrap();
    check_reweighting(&network, &["The river"], 1e-3);
    let mut recent = Recent::new(10.0);
    recent.extend(&[5, 6, 7, 5, network.info().end]);
    laws::check(&mixed(&[network.clone(), Arc::new(Cache::new(network.info(), &recent).unwrap())], &[0.8, 0.2]), 1e-3);
    let refusal = Mixture::new(&[network, lm(STORY)], &[0.5, 0.5]).err().unwrap();
    assert!(refusal.to_string().contains("same subwords"), "{refusal}");
}

#[test]
fn the_cache_counts_recent_words_more() {
    let (base, mut recent, mut tokens) = (lm(STORY), Recent::new(2.0), Vec::new());
    assert!(Cache::new(base.info(), &recent).is_none());
    base.info().tokenizer.encode("cat zebra dog mat", &mut tokens).unwrap();
    recent.extend(&tokens);
    let cache: Arc<dyn Model> = Arc::new(Cache::new(base.info(), &recent).unwrap());
    laws::check(&cache, 1e-5);
    let alone = |word| probability(&cache, "barn", word);
    assert_near(alone("mat") / alone("cat"), 1.5f64.exp2());
    assert!(alone("<unk>") == 0.0 && probability(&cache, "dog", "mat") > alone("mat"));
    recent.extend(&[tokens[2]; 12]);
    assert_eq!(probability(&(Arc::new(Cache::new(base.info(), &recent).unwrap()) as _), "", "mat"), 0.0);
}
