//! What is particular to the compact layout: its rounding and its size.

use lugha::lm::Lookup;
use lugha::lm::backoff::Backoff;
use lugha::ngram::Layout;
use lugha::text::Segmenter;

use crate::layout::{laid_out, walk};
use crate::twin::Twin;
use crate::*;

/// Sentences from a Markov chain over words with Zipf-like counts.
fn made_up(sentences: usize, seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let sentence = |_| {
        let mut word = 0;
        let next = |_| {
            word = if random.bool() { (word * 7 + random.u32(..2)) % 101 } else { (random.f64() * 8.0).exp() as u32 };
            format!("w{word}")
        };
        (0..12).map(next).collect::<Vec<_>>().join(" ") + "\n"
    };
    (0..sentences).map(sentence).collect()
}

#[test]
fn more_bits_cost_more_bytes_and_less_error() {
    let (exact, test) = (estimated(&made_up(6000, 1), 5), made_up(300, 2));
    let words: Vec<String> = test.split_whitespace().map(String::from).collect();
    let scores = |model: &NgramModel| {
        let (states, tokens) = walk(model, &words);
        states.iter().zip(tokens).map(|(state, token)| model.step(state, token).0).collect::<Vec<_>>()
    };
    let (expected, mut sizes) = (scores(&exact), Vec::new());
    for (bits, tolerance) in [(4, 1.5), (8, 0.1), (12, 0.005)] {
        let compact = laid_out(&exact, Layout::Compact { bits });
        assert_eq!((compact.layout(), compact.counts()), (Some(Layout::Compact { bits }), exact.counts()));
        for (score, &expected) in scores(&compact).into_iter().zip(&expected) {
            common::assert_close(score, expected, tolerance, &format!("a score with {bits} bits"));
        }
        sizes.push(saved(&compact, "a.lugha").len());
    }
    assert!(sizes.is_sorted_by(|a, b| a < b) && 4 * sizes[1] < saved(&exact, "a.lugha").len(), "{sizes:?}");
    // The model is large enough for several jobs.
    assert!(exact.counts().iter().sum::<u64>() > 150_000);
    let threaded = exact.with_layout(Layout::COMPACT, 3, &Monitor::default()).unwrap();
    assert!(same_contents(&threaded, &laid_out(&exact, Layout::COMPACT)));
}

#[test]
fn unigrams_zeros_and_forbidden_words_stay_exact_at_the_fewest_bits() {
    let mut random = fastrand::Rng::with_seed(3);
    let exact = from_arpa(Twin::random(4, 300, &mut random).to_arpa(&mut random)).unwrap();
    let [before, after] =
        [&exact, &laid_out(&exact, Layout::Compact { bits: 4 })].map(|model| Twin::parse(&arpa_text(model)));
    assert!(before.ngrams.keys().eq(after.ngrams.keys()));
    let mut rounded = 0;
    for ((ngram, before), after) in before.ngrams.iter().zip(after.ngrams.values()) {
        for (before, after) in [(before.0, after.0), (before.1, after.1)].into_iter().filter(|(a, b)| a != b) {
            assert!(ngram.len() > 1 && before.is_finite() && after.is_finite() && before * after > 0.0, "{ngram:?}");
            rounded += 1;
        }
    }
    assert!(rounded > 1000);
}

#[test]
fn a_word_that_follows_thousands_and_precedes_thousands_is_found() {
    // The ranks of "a b"'s successors need more than the 15 bits of a short key.
    let text: String = (0..40_000).map(|word| format!("a b w{word} a\n")).collect();
    let exact = estimated(&(text + "c b w39999\n"), 3);
    let compact = laid_out(&exact, Layout::COMPACT);
    for context in [["a", "b"], ["c", "b"]] {
        let [expected, listed] = [&exact, &compact].map(|model| {
            let state = context
                .iter()
                .fold(model.start(false), |state, word| model.step(&state, model.token(word.as_bytes())).1);
            let mut listed = Vec::new();
            model.successors(&state, |token, score| listed.push((token, score, model.step(&state, token).0)));
            listed.sort_by_key(|entry| entry.0);
            listed
        });
        assert!(listed.iter().map(|entry| entry.0).eq(expected.iter().map(|entry| entry.0)));
        for (&(_, score, stepped), expected) in listed.iter().zip(&expected) {
            assert!(score == stepped && (score - expected.1).abs() < 1e-3);
        }
    }
}

#[test]
fn impossible_widths_are_refused() {
    for bits in [0, 3, 17] {
        let outcome = estimated(THREE_SENTENCES, 2).with_layout(Layout::Compact { bits }, 1, &Monitor::default());
        assert_error(outcome, &["from 4 to 16 bits"]);
    }
}

#[test]
fn the_tokeniser_survives_a_change_of_layout() {
    let mut container = estimated("t h e ▁ c a t\n", 3).container().clone();
    Segmenter::characters().store(&mut container).unwrap();
    let compact = laid_out(&NgramModel::from_container(container).unwrap(), Layout::COMPACT);
    assert_eq!(compact.segmenter(), Some(&Segmenter::characters()));
    assert_eq!(totals(&shared(compact), lines("the cat\n"), 1).oov, 0);
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs LUGHA_TEST_DATA")]
fn real_text_keeps_its_perplexity() {
    let mut text = String::new();
    std::io::Read::read_to_string(&mut Input::open(&common::data("text/en-novels/test.txt.gz")).unwrap(), &mut text)
        .unwrap();
    let all: Vec<&str> = text.lines().collect();
    let (exact, test) = (estimated(&all[..10_000].join("\n"), 5), all[10_000..11_000].join("\n"));
    let [compact, exact] =
        [laid_out(&exact, Layout::COMPACT), exact].map(|model| totals(&shared(model), lines(&test), 1));
    assert!((compact.perplexity() / exact.perplexity() - 1.0).abs() < 0.005, "{compact:?} {exact:?}");
}
