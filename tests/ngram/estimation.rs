//! Kneser-Ney estimation, against its definition and KenLM's lmplz.

use std::sync::{Arc, Mutex};

use lugha::ErrorKind;
use lugha::base::{Cancellation, Monitor};
use lugha::lm::{Lookup, Model};
use lugha::ngram::{EstimateOptions, MAX_ORDER, UNKNOWN, estimate};
use lugha::text::{Lines, read_to_string};

use crate::twin::Twin;
use crate::*;

pub fn random_text(sentences: usize, longest: usize, words: usize, random: &mut fastrand::Rng) -> String {
    let mut text = String::new();
    for _ in 0..sentences {
        let sentence: Vec<String> = (0..random.usize(1..=longest))
            .map(|_| match (random.f64() * (words as f64).ln()).exp() as usize {
                7 => "<unk>".into(),
                // Lengths on both sides of those at which words are stored differently.
                word => format!("{}{word}", "x".repeat(word % 19)),
            })
            .collect();
        text += &(sentence.join(" ") + "\n");
    }
    text
}

#[test]
fn equals_the_definition() {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..60 {
        let order = [1, 2, 3, 4, 5, 7, 8, 20][round % 8];
        let text = random_text(random.usize(1..80), random.usize(1..25), random.usize(2..200), &mut random);
        let mut prune: Vec<u64> =
            (0..random.usize(..=order.min(3)) * (round % 3 / 2)).map(|_| random.u64(..3)).collect();
        prune.sort_unstable();
        let model = try_estimate(&text, &EstimateOptions { threads: 1 + round % 3, ..options(order, &prune) }).unwrap();
        Twin::parse(&arpa_text(&model)).assert_same(&Twin::estimate(&text, order, &prune), 1e-5);
    }
}

#[test]
fn equals_lmplz() {
    for (name, order, prune) in [("plain", 4, &[][..]), ("pruned", 4, &[0, 0, 1]), ("pruned-words", 3, &[1, 1, 2])] {
        let theirs = read_to_string(&common::checkout(&format!("tests/ngram/lmplz/{name}.arpa.gz"))).unwrap();
        let ours = arpa_text(&try_estimate(corpus(), &options(order, prune)).unwrap());
        Twin::parse(&ours).assert_same(&Twin::parse(&theirs), 1e-5);
    }
}

#[test]
fn estimated_models_obey_the_laws() {
    let characters: String = THREE_SENTENCES.chars().map(|c| format!("{} ", if c == ' ' { '_' } else { c })).collect();
    let cases = [(THREE_SENTENCES, 4, &[][..]), (&characters, 20, &[]), ("a", MAX_ORDER, &[]), (&corpus(), 1, &[1])];
    for (text, order, prune) in cases.into_iter().chain([(&corpus()[..], 5, &[0, 1, 2][..]), (&corpus(), 9, &[])]) {
        let model = shared(try_estimate(text, &options(order, prune)).unwrap());
        assert!(model.info().normalised);
        common::laws::check(&model, 1e-5);
    }
}

#[test]
fn says_when_it_falls_back_on_fixed_discounts() {
    let (monitor, log) = listener();
    estimate([Ok(lines(corpus()))], &options(3, &[]), &monitor).unwrap();
    assert_eq!(*log.lock().unwrap(), "");
    estimate([Ok(lines(THREE_SENTENCES))], &options(3, &[]), &monitor).unwrap();
    assert!(log.lock().unwrap().contains("discounts of order 1, 2, 3"), "{log:?}");
}

#[test]
fn threads_change_no_byte() {
    // Long enough for several blocks of text, and several parts in every later stage.
    let text = random_text(12_000, 25, 3000, &mut fastrand::Rng::with_seed(2));
    for (order, prune) in [(4, &[][..]), (8, &[0, 0, 0, 0, 0, 0, 1])] {
        let bytes = |threads| {
            saved(&try_estimate(&text, &EstimateOptions { threads, ..options(order, prune) }).unwrap(), "model.lugha")
        };
        assert!(bytes(1) == bytes(3));
    }
}

#[test]
fn text_as_people_save_it_gives_the_same_model() {
    let clean = estimated("café <unk> b\nb a\n", 3);
    for text in [
        "\u{feff}café <unk> b\r\nb a",
        "\n  café\t<unk>  b \n \t\n\nb a\n\n",
        "<s> café <unk> b </s>\n<s> b a\n",
        "<S> café <UNK> b </S>\n<S> b a </S>\n",
        "\u{feff}café <unk> b\r\n\u{feff}b a\r\n",
        "cafe\u{301} <UNK> b </s>\nb a\n",
    ] {
        assert!(same_contents(&estimated(text, 3), &clean), "{text:?}");
    }
    let parts = [Ok(lines("café <unk> b")), Ok(lines("")), Ok(lines("b a"))];
    assert!(same_contents(&estimate(parts, &options(3, &[]), &Monitor::default()).unwrap(), &clean));
    assert_eq!(clean.token("cafe\u{301}".as_bytes()), clean.token("café".as_bytes()));
    assert_eq!(estimated("a\u{a0}b\n", 1).counts(), [4], "a no-break space is part of a word");
}

#[test]
fn a_literal_unk_is_the_unknown_word() {
    let model = estimated("a <unk> b\na <unk> b\nc a\n", 3);
    let after_a = model.step(&model.start(true), model.token(b"a")).1;
    assert_eq!(model.token(b"unseen"), UNKNOWN);
    assert!(model.step(&after_a, UNKNOWN).0.exp() > 0.5);
}

#[test]
fn bad_text_is_named() {
    let model = estimated(THREE_SENTENCES, 2);
    let attempt = |text: &[u8]| try_estimate(text, &EstimateOptions::default());
    assert_error(attempt(b"\n \n"), &["text: ", "no sentences"]);
    assert_error(attempt(b"a\nb </s> <s> c\n"), &["text:2: ", "</s>"]);
    assert_error(attempt(b"a\n\ncaf\xe9\n"), &["text:3: ", "UTF-8"]);
    assert_error(attempt(&saved(&model, "model.lugha")), &[".lugha model", "not training text"]);
    assert_error(attempt(&saved(&model, "model.arpa.gz")), &["ARPA model", "not training text"]);
    assert_error(attempt(&std::fs::read(case("prose-before-data.arpa")).unwrap()), &["ARPA model"]);
    assert_error(attempt(b"mmap lm http://kheafield.com/code format version 5\n\0"), &["KenLM", "not training text"]);
    assert!(attempt(b"\\data\\\nis a word too\n").is_ok());
}

#[test]
fn bad_options_are_refused() {
    for (order, prune, part) in
        [(0, &[][..], "order"), (MAX_ORDER + 1, &[], "order"), (2, &[0, 0, 1], "3"), (3, &[1, 0], "fall")]
    {
        assert_error(try_estimate(THREE_SENTENCES, &options(order, prune)), &[part]);
    }
}

#[test]
fn reports_progress_and_stops_in_any_stage() {
    let stages = Arc::new(Mutex::new(Vec::new()));
    let sink = Arc::clone(&stages);
    let monitor =
        Monitor::default().with_progress(move |progress| sink.lock().unwrap().push(progress.stage.to_owned()));
    estimate([Ok(lines(corpus()))], &options(3, &[]), &monitor).unwrap();
    let mut stages = stages.lock().unwrap().clone();
    stages.dedup();
    assert_eq!(stages, ["reading words", "estimating", "laying out"]);
    for stage in stages {
        let flag = Cancellation::default();
        let monitor = Monitor::default().with_cancellation(flag.clone()).with_progress(move |progress| {
            if progress.stage == stage {
                flag.cancel();
            }
        });
        let error = estimate([Ok(lines(corpus()))], &options(3, &[]), &monitor).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Cancelled);
    }
}

fn five_gram(train: &str) -> NgramModel {
    let options = EstimateOptions { threads: 2, ..options(5, &[]) };
    estimate([Lines::open(&common::data(train))], &options, &Monitor::default()).unwrap()
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs LUGHA_TEST_DATA")]
fn the_novels_give_lmplzs_counts_and_perplexity() {
    let model = five_gram("text/en-novels/train.txt.gz");
    assert_eq!(model.counts(), [74_552, 1_833_768, 5_589_320, 8_164_813, 8_815_082]);
    let totals = totals(&shared(model), Lines::open(&common::data("text/en-novels/test.txt.gz")).unwrap(), 2);
    assert_eq!(totals.oov, 3123);
    assert!((totals.perplexity() - 194.91).abs() <= 0.02, "{}", totals.perplexity());
    assert!((totals.perplexity_without_oov() - 189.33).abs() <= 0.02, "{}", totals.perplexity_without_oov());
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs LUGHA_TEST_DATA")]
fn the_penn_treebank_gives_lmplzs_perplexity() {
    let model = five_gram("text/en-ptb/ptb.train.txt");
    assert!(model.info().normalised);
    let totals = totals(&shared(model), Lines::open(&common::data("text/en-ptb/ptb.test.txt")).unwrap(), 1);
    assert!((totals.perplexity() - 141.19).abs() <= 0.1, "{}", totals.perplexity());
}
