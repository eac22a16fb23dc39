//! Mixing n-gram models into one.

use std::collections::BTreeSet;

use lugha::ngram::{Layout, MixOptions, fit_mix_weights, mix};
use lugha::text::Segmenter;

use crate::estimation::random_text;
use crate::twin::{Ngram, Twin};
use crate::*;

fn mixed(models: &[&NgramModel], weights: &[f64]) -> Result<NgramModel> {
    mix(models, weights, &MixOptions::default(), &Monitor::default())
}

/// Adds up the whole vocabulary after every context that the model lists.
#[track_caller]
pub fn assert_normalised(twin: &Twin) {
    let words = twin.words();
    for context in twin.ngrams.keys().filter(|ngram| ngram.len() < twin.order).chain([&Vec::new()]) {
        let probability = |word: &String| 10_f64.powf(twin.score(&[&context[..], std::slice::from_ref(word)].concat()));
        let sum: f64 = words.iter().map(probability).sum();
        assert!((sum - 1.0).abs() < 1e-5, "{context:?} sums to {sum}");
    }
}

/// What `part` adds to a mixture for the last word of `ngram`.
fn probability(part: &Twin, ngram: &[String]) -> f64 {
    let knows = |word: &String| part.ngrams.contains_key(std::slice::from_ref(word));
    let own: Ngram = ngram.iter().map(|word| if knows(word) { word.clone() } else { "<unk>".into() }).collect();
    if knows(&ngram[ngram.len() - 1]) { 10_f64.powf(part.score(&own)) } else { 0.0 }
}

#[test]
fn listed_ngrams_get_the_exact_mixture_and_contexts_sum_to_one() {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..20 {
        let mut part = |_| {
            let text = random_text(random.usize(1..20), 8, random.usize(2..40), &mut random);
            let order = random.usize(1..=if round % 5 == 0 { 9 } else { 4 });
            (try_estimate(text, &options(order, &[0, 1][..order.min(round % 3)])).unwrap(), 0.1 + random.f64())
        };
        let (models, weights): (Vec<_>, Vec<_>) = (0..2 + round % 2).map(&mut part).unzip();
        let twins: Vec<Twin> = models.iter().map(|model| Twin::parse(&arpa_text(model))).collect();
        let model = mixed(&models.iter().collect::<Vec<_>>(), &weights).unwrap();
        let twin = Twin::parse(&arpa_text(&model));
        let union: BTreeSet<&Ngram> = twins.iter().flat_map(|twin| twin.ngrams.keys()).collect();
        assert!(twin.ngrams.keys().eq(union));
        for ngram in twin.ngrams.keys() {
            let sum: f64 = twins.iter().zip(&weights).map(|(part, weight)| weight * probability(part, ngram)).sum();
            let (actual, expected) = (10_f64.powf(twin.score(ngram)), sum / weights.iter().sum::<f64>());
            assert!((actual - expected).abs() <= 1e-5 * expected, "{ngram:?}: {actual}, expected {expected}");
        }
        assert_normalised(&twin);
        assert!(model.info().normalised);
    }
}

#[test]
fn unnormalised_and_quantised_parts_give_a_normalised_model() {
    let mut random = fastrand::Rng::with_seed(2);
    let quantised = EstimateOptions { layout: Layout::Compact { bits: 4 }, ..options(3, &[]) };
    let quantised = try_estimate(random_text(40, 8, 30, &mut random), &quantised).unwrap();
    for order in (1..=4).cycle().take(16) {
        let arbitrary = from_arpa(Twin::random(order, random.usize(1..12), &mut random).to_arpa(&mut random)).unwrap();
        for weights in [[1.0, 1.0], [1.0, 0.0]] {
            assert_normalised(&Twin::parse(&arpa_text(&mixed(&[&arbitrary, &quantised], &weights).unwrap())));
        }
    }
}

#[test]
fn a_weight_of_zero_and_threads_change_nothing() {
    let text = random_text(5000, 25, 6000, &mut fastrand::Rng::with_seed(3));
    let (large, small, other) = (estimated(&text, 3), estimated(&corpus(), 4), estimated(THREE_SENTENCES, 5));
    let expected = mixed(&[&large, &small], &[0.75, 0.25]).unwrap();
    let options = MixOptions { threads: 3, ..MixOptions::default() };
    let actual = mix(&[&other, &large, &small], &[0.0, 3.0, 1.0], &options, &Monitor::default()).unwrap();
    assert!(same_contents(&actual, &expected));
}

#[test]
fn fitted_weights_make_the_text_likeliest() {
    let corpus = corpus();
    let sentences: Vec<&str> = corpus.lines().collect();
    let models = [estimated(&sentences[..40].join("\n"), 3), estimated(&sentences[40..160].join("\n"), 2)];
    let dev = sentences[160..].join("\r\n\r\n") + " neither-knows-this";
    let weights = fit_mix_weights(&[&models[0], &models[1]], lines(&dev), &Monitor::default()).unwrap();
    let twins = models.map(|model| Twin::parse(&arpa_text(&model)));
    let mut events = Vec::new();
    for line in dev.lines().filter(|line| !line.is_empty()) {
        let words: Ngram = format!("<s> {line} </s>").split(' ').map(String::from).collect();
        events.extend((2..=words.len()).map(|end| twins.each_ref().map(|twin| probability(twin, &words[..end]))));
    }
    events.retain(|event| *event != [0.0; 2]);
    let fit = |first: f64| events.iter().map(|[a, b]| (first * a + (1.0 - first) * b).ln()).sum::<f64>();
    assert!((weights[0] + weights[1] - 1.0).abs() < 1e-9);
    assert!(fit(weights[0]) > fit(weights[0] - 0.002).max(fit(weights[0] + 0.002)), "{weights:?}");
}

#[test]
fn a_tokeniser_is_kept_and_must_be_shared() {
    let options = EstimateOptions { segmenter: Some(Segmenter::characters()), ..options(3, &[]) };
    let [first, second] = ["the cat", "a dog"].map(|text| try_estimate(text, &options).unwrap());
    let weights = fit_mix_weights(&[&first, &second], lines("that cat"), &Monitor::default()).unwrap();
    assert!(weights[0] > 0.8, "{weights:?}");
    let model = mixed(&[&first, &second], &weights).unwrap();
    assert!(model.segmenter() == options.segmenter.as_ref());
    common::laws::check(&shared(model), 1e-5);
    assert_error(mixed(&[&first, &estimated("a", 2)], &[1.0, 1.0]), &["models 1 and 2", "units"]);
}

#[test]
fn mistakes_are_named() {
    let (lower, upper) = (estimated(THREE_SENTENCES, 2), estimated(&THREE_SENTENCES.to_uppercase(), 2));
    assert_error(mixed(&[], &[]), &["no models"]);
    assert_error(mixed(&[&lower, &upper], &[1.0]), &["1 weights for 2"]);
    for weights in [[0.0, 0.0], [2.0, -1.0], [f64::NAN, 1.0], [f64::INFINITY, 1.0]] {
        assert_error(mixed(&[&lower, &upper], &weights), &["weights must"]);
    }
    for (dev, part) in [("", "no word"), ("zebra\n", "no word"), (&arpa_text(&lower)[..], "ARPA model")] {
        assert_error(fit_mix_weights(&[&lower, &upper], lines(dev), &Monitor::default()), &[part]);
    }
}

#[test]
fn unlike_letter_case_gives_a_warning() {
    let text = "the cat , the dog .\n1 , 2 , 3 .\n";
    for segmenter in [None, Some(Segmenter::characters())] {
        let model =
            |text: &str| try_estimate(text, &EstimateOptions { segmenter: segmenter.clone(), ..options(3, &[]) });
        for (other, warns) in [(&text.to_uppercase()[..], true), (THREE_SENTENCES, false)] {
            let (monitor, log) = listener();
            mix(&[&model(text).unwrap(), &model(other).unwrap()], &[1.0, 1.0], &MixOptions::default(), &monitor)
                .unwrap();
            assert_eq!(log.lock().unwrap().contains("letter case"), warns, "{segmenter:?}: {other}");
        }
    }
}

/// A bigram that sums to one without sentence markers.
pub const ENDLESS: &str =
    "\\data\\\n\\1-grams:\n-0.30103 the -0.30103\n-0.30103 cat\n\\2-grams:\n-0.1249387 the cat\n\\end\\\n";

#[test]
fn a_model_without_an_end_marker_gives_it_nothing() {
    let (endless, whole) = (from_arpa(ENDLESS).unwrap(), estimated(THREE_SENTENCES, 2));
    let probability =
        |model: &NgramModel, word: &str| 10_f64.powf(Twin::parse(&arpa_text(model)).score(&[word.into()]));
    let both = mixed(&[&endless, &whole], &[1.0, 1.0]).unwrap();
    assert_normalised(&Twin::parse(&arpa_text(&both)));
    for (word, own) in [("</s>", 0.0), ("the", 0.5)] {
        assert!((2.0 * probability(&both, word) - own - probability(&whole, word)).abs() < 1e-5, "{word}");
    }
    let alone = mixed(&[&endless, &whole], &[1.0, 0.0]).unwrap();
    Twin::parse(&arpa_text(&alone)).assert_same(&Twin::parse(&arpa_text(&endless)), 1e-4);
    // Free ends would give it nearly all the weight.
    let weights = fit_mix_weights(&[&endless, &whole], lines("the\ncat\n"), &Monitor::default()).unwrap();
    assert!(weights[0] < 0.5, "{weights:?}");
}
