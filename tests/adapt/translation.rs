//! Adaptation over subwords, and in translation.

use std::sync::Arc;

use lugha::base::{Monitor, Precision};
use lugha::engine::adapt::{Adaptation, CacheOptions, HotWords, Session};
use lugha::engine::translate::{Settings, Source, Translator};
use lugha::engine::{OpenOptions, open};
use lugha::lm::Model;

use crate::common::{assert_close, checkout, laws};
use crate::ctc::{lm, score_text};
use crate::support::{model, news, session, with_topics};

#[allow(dead_code)]
#[path = "../translate/toy.rs"]
mod toy;

/// Copies its source, but writes "coat" a little more readily than "boat".
fn copier() -> Arc<dyn Model> {
    Arc::new(toy::Toy::with_rows(
        toy::alphabet("▁b ▁c oat ▁the ▁tide ▁mast ▁deck ▁keel"),
        |source, history| {
            let mut row = vec![-30.0; 9];
            match source.get(history.len()).copied().unwrap_or(toy::END) {
                1 => (row[1], row[2]) = (-0.8, -0.6),
                token => row[token as usize] = 0.0,
            }
            row
        },
    ))
}

fn translate(session: &Session, lines: &[&str]) -> Vec<String> {
    let (monitor, settings) =
        (Monitor::default(), Settings { lm_weight: session.lm().map(|_| 0.5), ..Settings::default() });
    let mut translator = Translator::new(&[copier()], session.lm().cloned(), &settings, 1, &monitor).unwrap();
    translator.set_session(session.clone(), &monitor).unwrap();
    let sources: Vec<Source<'_>> = lines.iter().map(|&line| line.into()).collect();
    translator.translate(&sources, &monitor).unwrap().into_iter().map(|mut list| list.swap_remove(0).text).collect()
}

#[test]
fn translation_adapts_through_each_document() {
    let base = lm(&(news() + "the coat\n"));
    let lines = ["the boat", "the tide mast deck keel tide mast deck keel", "the boat", "", "the boat"];
    assert_eq!(translate(&Session::of(Some(base.clone())), &lines)[2], "the coat");
    assert_eq!(translate(&session(&base, &with_topics()), &lines), ["the coat", lines[1], "the boat", "", "the coat"]);
}

#[test]
fn a_blank_line_keeps_the_topics_that_were_given() {
    let cache = Some(CacheOptions { weight: 0.001, ..CacheOptions::default() });
    let mut session = session(&lm(&(news() + "the coat\n")), &Adaptation { cache, ..with_topics() });
    session.set_topic_text("the boat tide mast deck keel tide mast deck keel").unwrap();
    assert_eq!(translate(&session, &["the boat", "", "the boat"]), ["the boat", "", "the boat"]);
}

#[test]
fn blank_text_leaves_the_cache_of_a_subword_model_empty() {
    let network = open(&checkout("tests/neural/fixtures/gpt2"), &OpenOptions::default()).unwrap();
    let mut session = session(&network, &Adaptation { cache: Some(CacheOptions::default()), ..Adaptation::default() });
    session.observe(" \n\t\n").unwrap();
    assert_close(score_text(&model(&session), "a boat"), score_text(&network, "a boat"), 1e-4, "the score");
}

#[test]
fn hot_words_steer_a_translation() {
    let mut session = Session::default();
    assert_eq!(translate(&session, &["the boat"]), ["the coat"]);
    session.set_hot_words(HotWords::new([("Boat", 1.0)]).unwrap());
    assert_eq!(translate(&session, &["the boat", "the tide"]), ["the boat", "the tide"]);
}

#[test]
fn a_subword_network_takes_the_topics_factors_unnormalised() {
    let options = OpenOptions { precision: Some(Precision::F32), ..OpenOptions::default() };
    let (network, adaptation) = (open(&checkout("tests/neural/fixtures/gpt2"), &options).unwrap(), with_topics());
    let mut session = session(&network, &adaptation);
    session.set_topics(Some(&[0.9, 0.1])).unwrap();
    let (adapted, topics) = (model(&session), adaptation.topics.unwrap());
    laws::check(&adapted, 1e-3);
    let mut ratios = vec![0.0; topics.model.vocabulary().len()];
    topics.model.ratios(&[0.9, 0.1], &mut ratios).unwrap();
    let log = |word: &str| topics.power * ratios[topics.model.token(word.as_bytes()).unwrap() as usize].ln();
    let gain = score_text(&adapted, "The Boat, a coat") - score_text(&network, "The Boat, a coat");
    assert_close(gain, log("boat") + log("coat"), 1e-3, "the gain");
    assert!(!adapted.info().normalised && gain.abs() > 0.1);
}

#[test]
fn a_strong_hot_word_does_not_start_a_loop() {
    let mut session = Session::default();
    session.set_hot_words(HotWords::new([("tide", 20.0)]).unwrap());
    assert_eq!(translate(&session, &["the tide deck"])[0].matches("tide").count(), 1);
}
