//! Random lattices, against scoring each of their paths as a sentence.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use fastrand::Rng;
use lugha::base::Monitor;
use lugha::engine::rescore::{Rescorer, Settings};
use lugha::lm::Model;

use crate::ctc::{STORY, lm, score_text};
use crate::{assert_ranked, files, rescore};

const WORDS: [&str; 9] = ["the", "cat", "dog", "sat", "on", "mat", "a", "zebra", "<eps>"];

/// From, to, word, language score and acoustic score. The last node is the end.
struct Graph(Vec<(usize, usize, &'static str, f64, f64)>, usize);

impl Graph {
    /// It has nodes that lead nowhere or cannot be reached, and its links are in no order.
    fn random(random: &mut Rng) -> Self {
        let last = random.usize(2..7);
        let mut ends = vec![(0, 1), (1, last)];
        for _ in 0..random.usize(..12) {
            let from = random.usize(..last);
            ends.push((from, random.usize(from + 1..=last)));
        }
        random.shuffle(&mut ends[1..]);
        let link =
            |(from, to)| (from, to, WORDS[random.usize(..WORDS.len())], -5.0 * random.f64(), -30.0 * random.f64());
        Self(ends.into_iter().map(link).collect(), last)
    }

    fn kaldi(&self) -> String {
        let arcs = self
            .0
            .iter()
            .map(|(from, to, word, lm, am)| format!("{} {} {word} {},{},1_2\n", 7 * from, 7 * to, -lm, -am));
        format!("one\n{}{}\n\n", arcs.collect::<String>(), 7 * self.1)
    }

    fn slf(&self) -> String {
        let mut text = format!("start=0 end={} N={} L={}\n", self.1, self.1 + 1, self.0.len());
        (0..=self.1).for_each(|node| writeln!(text, "I={node}").unwrap());
        for (number, (from, to, word, lm, am)) in self.0.iter().enumerate() {
            writeln!(text, "J={number} S={from} E={to} W={} l={lm} a={am}", word.replace("<eps>", "!NULL")).unwrap();
        }
        text
    }

    /// Each sentence with the best `total` of its text, language score and acoustic score, best first.
    fn ranked(&self, total: impl Fn(&str, f64, f64) -> f64) -> Vec<(String, f64)> {
        let (mut best, mut stack) = (BTreeMap::<String, f64>::new(), vec![(0, Vec::new(), 0.0, 0.0)]);
        while let Some((node, words, language, acoustic)) = stack.pop() {
            if node == self.1 {
                let score = total(&words.join(" "), language, acoustic);
                best.entry(words.join(" ")).and_modify(|old| *old = old.max(score)).or_insert(score);
            }
            for &(_, to, word, lm, am) in self.0.iter().filter(|link| link.0 == node) {
                let said = words.iter().copied().chain([word]).filter(|&word| word != "<eps>").collect();
                stack.push((to, said, language + lm, acoustic + am));
            }
        }
        let mut ranked = Vec::from_iter(best);
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }
}

const SETTINGS: Settings = Settings {
    lm_weight: Some(3.0),
    lm_share: Some(0.75),
    word_bonus: Some(2.0),
    unknown_penalty: None,
    histories: None,
    beam_threshold: None,
    with_old_lm: None,
};

fn interpolated(model: &Arc<dyn Model>) -> impl Fn(&str, f64, f64) -> f64 {
    |text, language, acoustic| {
        let new = f64::from(score_text(model, text));
        acoustic + 3.0 * (0.25 * language + 0.75 * new) + 2.0 * text.split_whitespace().count() as f64
    }
}

#[test]
fn an_ngram_is_exact_in_both_formats_and_in_the_lattices_that_are_written() {
    let (model, folder) = (lm(STORY), tempfile::tempdir().unwrap());
    let rescorer = Rescorer::new(Some(model.clone()), None, SETTINGS, 2).unwrap();
    for seed in 0..100 {
        let graph = Graph::random(&mut Rng::with_seed(seed));
        let expected = graph.ranked(interpolated(&model));
        for (text, output, written) in [(graph.kaldi(), "out.lat", "out.lat"), (graph.slf(), "out", "out/first.slf")] {
            let output = folder.path().join(output);
            let found = rescorer.rescore_files(files(text).unwrap(), 999, Some(&output), &Monitor::default()).unwrap();
            assert_ranked(&found[0], &expected);
            let again = std::fs::read(folder.path().join(written)).unwrap();
            assert_ranked(&rescore(again, None, Settings { lm_share: None, ..SETTINGS }, 999).unwrap()[0], &expected);
        }
    }
}

#[test]
fn the_old_model_is_taken_out_and_unknown_words_are_charged() {
    let (new, old) = (lm(STORY), lm("the zebra sat\na cat on a mat\n"));
    let settings = Settings { lm_weight: Some(1.0), unknown_penalty: Some(4.0), ..Settings::default() };
    let rescorer = Rescorer::new(Some(new.clone()), Some(old.clone()), settings, 1).unwrap();
    for seed in 0..50 {
        let graph = Graph::random(&mut Rng::with_seed(seed));
        let expected = graph.ranked(|text, language, acoustic| {
            let change = f64::from(score_text(&new, text) - score_text(&old, text));
            acoustic + language + change - 4.0 * text.matches("zebra").count() as f64
        });
        assert_ranked(
            &rescorer.rescore_files(files(graph.kaldi()).unwrap(), 999, None, &Monitor::default()).unwrap()[0],
            &expected,
        );
    }
}

#[test]
#[cfg(feature = "neural")]
fn a_network_is_exact_without_pruning_and_gives_true_scores_with_it() {
    let options = lugha::engine::OpenOptions { precision: Some(lugha::base::Precision::F32), ..Default::default() };
    let model = lugha::engine::open(&crate::common::checkout("tests/neural/fixtures/llama"), &options).unwrap();
    let mut misses = 0;
    for seed in 0..30 {
        let graph = Graph::random(&mut Rng::with_seed(seed));
        let expected = graph.ranked(interpolated(&model));
        let wide = Settings { histories: Some(999), beam_threshold: Some(1e5), ..SETTINGS };
        assert_ranked(&rescore(graph.kaldi(), Some(&model), wide, 999).unwrap()[0], &expected);
        for n_best in [1, 3] {
            let narrow = Settings { histories: Some(1), beam_threshold: Some(2.0), ..SETTINGS };
            let found = rescore(graph.kaldi(), Some(&model), narrow, n_best).unwrap().remove(0).hypotheses;
            for one in &found {
                assert!((one.lm - f64::from(score_text(&model, &one.text))).abs() < 2e-3, "{one:?}");
            }
            misses += usize::from(found[0].text != expected[0].0);
        }
    }
    assert!((1..45).contains(&misses), "pruning missed {misses} of 60");
}

#[test]
fn equal_paths_do_not_make_the_search_try_them_all() {
    let arcs: String =
        (0..2000).map(|node| format!("{node} {0} a 0.1,0.3,\n{node} {0} b 0.1,0.3,\n", node + 1)).collect();
    let found = rescore(format!("flat\n{arcs}2000\n"), None, Settings::default(), 5).unwrap();
    assert_eq!(found[0].hypotheses.len(), 5);
}

#[test]
fn words_are_read_in_the_models_letter_case_and_keep_their_own() {
    let model = lm(STORY);
    let found = rescore("one\n0 1 THE 1,0,\n1 2 CAT 1,0,\n2\n", Some(&model), Settings::default(), 1).unwrap();
    assert_ranked(&found[0], &[("THE CAT", 5.0 * (f64::from(score_text(&model, "the cat")) - 2.0))]);
}
