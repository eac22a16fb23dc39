//! Sessions: what they learn, what leaves them alone, and how scoring and decoding go through them.

use std::sync::Arc;

use lugha::base::Monitor;
use lugha::engine::adapt::{Adaptation, CacheOptions, Fitted, HotWords, Session, TopicOptions, mix};
use lugha::engine::decode::{Decoder, Settings};
use lugha::engine::score::TextScorer;
use lugha::lm::{Model, ScorerOptions};
use lugha::text::Tokenizer;
use lugha::topics::{Corpus, Split, TrainOptions, train};

use crate::common::{assert_close, laws};
use crate::ctc::{decoder, english, hear, lexicon, lines, lm, score_text, spell};
use crate::support::*;

const AT_SEA: &str = "the boat and the tide by a mast";
const IN_SHOP: &str = "the cash and the till by a clerk";

fn with_both() -> Adaptation {
    Adaptation { cache: Some(CacheOptions::default()), ..with_topics() }
}

#[test]
fn topics_multiply_by_their_ratio_and_renormalise() {
    let (base, adaptation) = (lm(&news().to_uppercase()), with_topics());
    let mut session = session(&base, &adaptation);
    session.observe("The boat, the tide!").unwrap();
    laws::check(&model(&session), 2e-5);
    let topics = &adaptation.topics.unwrap().model;
    let factor = |word: &[u8]| {
        topics.token(word).map_or(1.0, |token| {
            let mut each = [0.0; 2];
            topics.probabilities(token, &mut each);
            let mixed = each[0] * session.topics()[0] + each[1] * session.topics()[1];
            f64::from(mixed / topics.unigrams()[token as usize]).powf(TopicOptions::POWER.into())
        })
    };
    assert!(factor(b"SAIL") > 1.2 && factor(b"SALE") < 0.8 && factor(b"THE") == 1.0);
    for context in ["", "THE", "THE SAIL AND THE"] {
        let products: Vec<f64> =
            row(&base, context).iter().zip(base.info().vocabulary().iter()).map(|(p, word)| p * factor(word)).collect();
        let sum: f64 = products.iter().sum();
        row(&model(&session), context).into_iter().zip(products).for_each(|(p, product)| assert_near(p, product / sum));
    }
}

#[test]
fn nothing_to_go_by_leaves_the_model_as_it_was() {
    let base = lm(&news());
    for text in ["", " \n", "zebra quux"] {
        let (mut following, mut fixed) = (session(&base, &with_both()), session(&base, &with_topics()));
        following.observe(text).unwrap();
        fixed.set_topic_text(text).unwrap();
        assert_eq!(
            [row(&model(&following), "the"), row(&model(&fixed), "the")],
            [row(&base, "the"), row(&base, "the")]
        );
    }
    // The two languages share a loan word.
    let (laut, toko) =
        (["kapal", "laut", "ombak", "layar", "jala", "ikan"], ["uang", "harga", "toko", "kasir", "tas", "beli"]);
    let topics = topics_of(&(documents([&laut, &toko], 40, 5) + &"boat kapal laut\n".repeat(6)));
    assert!(topics.token(b"boat").is_some());
    let foreign = Adaptation { topics: Some(TopicOptions::new(topics)), ..Adaptation::default() };
    let (mut session, heard) = warnings(|monitor| Session::new(Some(base.clone()), &foreign, monitor).unwrap());
    session.observe(AT_SEA).unwrap();
    assert!(heard.contains("another language") && row(&model(&session), "the") == row(&base, "the"), "{heard}");
    let mut alone = Session::new(None, &foreign, &Monitor::default()).unwrap();
    alone.observe(AT_SEA).unwrap();
    let mut fitted = Fitted::new(alone, Arc::new(english()), 0, &Default::default(), &Monitor::default()).unwrap();
    assert!(fitted.parts(1.0).unwrap().is_empty());
}

#[test]
fn quotations_in_the_topics_text_do_not_make_their_language_its_own() {
    let stop_words: Vec<String> = (0..100).map(|number| format!("yang{number}")).collect();
    let own = format!("kapal laut {}", stop_words.join(" "));
    let (mut corpus, monitor) = (Corpus::default(), Monitor::default());
    let text = format!("{own} {own} {own} {own}\nthe boat and the tide\nuang harga toko\n").repeat(10);
    corpus.read(lines(text.replace("kapal laut ", "")), &Split::Lines(1), &monitor).unwrap();
    corpus.read(lines("kapal laut\n".repeat(5)), &Split::Lines(1), &monitor).unwrap();
    let training = TrainOptions { topics: 2, iterations: 20, stop_words, ..TrainOptions::default() };
    let topics = TopicOptions::new(train(corpus, None, &training, &monitor).unwrap());
    let start = |text: Option<&str>| {
        let topics = Some(TopicOptions { text: text.map(String::from), ..topics.clone() });
        warnings(|monitor| Session::new(None, &Adaptation { topics, ..Adaptation::default() }, monitor).unwrap())
    };
    let adapts = |session: &Session| {
        let fitted = Fitted::new(session.clone(), Arc::new(english()), 0, &Default::default(), &monitor);
        fitted.unwrap().language_part(1.0).unwrap().is_some()
    };
    // However long one language has lasted, the session follows a change to the other.
    let mut session = start(None).0;
    for (text, times, is_own) in [(AT_SEA, 1, false), (AT_SEA, 500, false), (&own[..], 2, true), (AT_SEA, 50, false)] {
        (0..times).for_each(|_| session.observe(text).unwrap());
        assert_eq!(adapts(&session), is_own, "{text}, {times} times");
    }
    for (text, is_own) in [(AT_SEA, false), ("", false), (&own[..], true), ("harga, toko", true)] {
        let (session, heard) = start(Some(text));
        assert_eq!((adapts(&session), heard.is_empty()), (is_own, is_own), "{text}: {heard}");
    }
}

#[test]
fn topics_decay_can_be_set_and_are_the_session_s_own() {
    let base = lm(&news());
    let topics = with_topics().topics.map(|topics| TopicOptions { half_life: 3.0, ..topics });
    let mut first = session(&base, &Adaptation { topics, ..with_both() });
    let odds =
        |session: &Session| probability(&model(session), "the", "sail") / probability(&model(session), "the", "sale");
    let (second, plain) = (first.clone(), odds(&first));
    first.observe(&[AT_SEA; 4].join("\n")).unwrap();
    let (at_sea, snapshot) = (first.topics().to_vec(), model(&first));
    let before = row(&snapshot, "the");
    assert!(odds(&first) > 2.0 * plain && odds(&second) == plain);
    first.observe(&[IN_SHOP; 3].join("\n")).unwrap();
    assert!(odds(&first) < plain / 2.0 && row(&snapshot, "the") == before);
    laws::check(&model(&first), 2e-5);
    first.set_topics(Some(&at_sea)).unwrap();
    first.observe(IN_SHOP).unwrap();
    assert!(odds(&first) > 2.0 * plain);
    for bad in [&[1.0][..], &[0.0, 0.0], &[-1.0, 2.0], &[f32::NAN, 1.0]] {
        assert!(first.set_topics(Some(bad)).is_err() && odds(&first) > 2.0 * plain);
    }
    first.set_topics(Some(&[f32::MAX; 2])).unwrap();
    assert_eq!(first.topics(), [0.5; 2]);
    first.set_topics(None).unwrap();
    assert!(odds(&first) < plain / 2.0);
    first.reset();
    assert_eq!((row(&model(&first), "the"), first.topics()), (row(&base, "the"), second.topics()));
}

#[test]
fn online_weights_follow_the_text() {
    let models = [lm(&documents([&SEA, &SEA], 6, 2)), lm(&documents([&SHOP, &SHOP], 6, 3).to_uppercase())];
    let mixture: Arc<dyn Model> = Arc::new(mix(&models, None, None, &Monitor::default()).unwrap());
    let online = Adaptation { online: true, ..Adaptation::default() };
    let mut session = session(&mixture, &online);
    (0..10).for_each(|_| session.observe(IN_SHOP).unwrap());
    assert!(session.weights()[1] > 0.7, "{:?}", session.weights());
    let fixed: Arc<dyn Model> = Arc::new(mix(&models, Some(&session.weights()), None, &Monitor::default()).unwrap());
    assert_near(probability(&model(&session), "the", "cash"), probability(&fixed, "the", "cash"));
    session.reset();
    assert_eq!(session.weights(), [0.5, 0.5]);
    assert!(Session::new(Some(models[0].clone()), &online, &Monitor::default()).is_err());
}

#[test]
fn each_sentence_is_scored_from_the_earlier_ones_of_its_document() {
    // Long enough for a document to lie across two blocks.
    let (opening, text) = (session(&lm(&news()), &with_both()), documents([&SEA, &SHOP], 270, 6));
    let scored = |threads| {
        let (mut scorer, mut input) =
            (TextScorer::new(&model(&opening), &ScorerOptions { threads }).unwrap(), lines(&text));
        let blocks: Vec<_> =
            std::iter::from_fn(|| scorer.next_lines(&mut input, &Monitor::default()).unwrap()).collect();
        assert!(blocks.len() > 1);
        blocks.into_iter().flatten().map(|line| line.scores.iter().sum()).collect::<Vec<f32>>()
    };
    let (found, mut session) = (scored(1), opening.clone());
    assert_eq!((found.len(), &found), (text.lines().count(), &scored(3)));
    for (line, found) in text.lines().zip(found) {
        if line.is_empty() {
            session.reset();
        } else {
            assert_close(found, score_text(&model(&session), line), 1e-4, line);
            session.observe(line).unwrap();
        }
    }
}

fn hear_all(decoder: &Decoder, said: &[&str]) -> Vec<String> {
    let all: Vec<_> = said.iter().map(|text| spell(&english(), &text.replace(' ', "|"))).collect();
    let found = decoder.decode_batch(
        &all.iter().map(Vec::as_slice).collect::<Vec<_>>(),
        english().len(),
        2,
        &Monitor::default(),
    );
    found.unwrap().into_iter().map(|mut list| list.swap_remove(0).text).collect()
}

#[test]
fn decoding_adapts_through_its_inputs() {
    let (base, alphabet, monitor) = (lm(&news()), english(), Monitor::default());
    let words = lexicon(&[&SEA[..], &SHOP, &["the", "and", "by", "a"]].concat().join("\n"), &alphabet);
    for (lm, words) in [(Some(&base), None), (Some(&base), Some(words)), (None, None)] {
        let lms: Vec<_> = lm.into_iter().cloned().collect();
        let plain = Decoder::new(alphabet.clone(), &lms, words, &Settings::default(), &monitor).unwrap();
        let adapted =
            plain.with_session(&Session::new(lm.cloned(), &with_topics(), &monitor).unwrap(), &monitor).unwrap();
        assert_eq!(hear_all(&adapted, &[AT_SEA, AT_SEA, "the [cb]oat"])[2], "the boat");
        assert_eq!(hear_all(&adapted, &[IN_SHOP, IN_SHOP, "the [bc]oat"])[2], "the coat");
        assert_eq!(hear_all(&adapted, &["the [bc]oat"]), hear_all(&plain, &["the [bc]oat"]));
        assert_eq!(hear(&adapted.after(&[IN_SHOP; 2].join("\n")).unwrap(), "the|[bc]oat"), "the coat");
    }
}

#[test]
fn a_first_pass_gives_an_utterance_its_own_topics() {
    let topics = with_topics().topics.map(|topics| TopicOptions { first_pass: true, power: 1.0, ..topics });
    let session = Session::new(None, &Adaptation { topics, ..Adaptation::default() }, &Monitor::default()).unwrap();
    let (plain, said) = (decoder(&english(), &[], &Settings::default()), format!("{AT_SEA} {AT_SEA} [cb]oat"));
    assert!(hear_all(&plain, &[&said])[0].ends_with("coat"));
    let adapted = plain.with_session(&session, &Monitor::default()).unwrap();
    assert!(hear_all(&adapted, &[&said])[0].ends_with("boat"));
    let alone = adapted.decode(&spell(&english(), &said.replace(' ', "|")), english().len()).unwrap();
    assert!(alone[0].text.ends_with("boat"));
}

#[test]
fn a_refitted_bridge_scores_as_a_new_one() {
    let (base, alphabet) = (lm(&news()), english());
    let mut session = session(&base, &with_both());
    let mut fitted =
        Fitted::new(session.clone(), Arc::new(alphabet.clone()), 0, &Default::default(), &Monitor::default()).unwrap();
    fitted.observe(AT_SEA).unwrap();
    session.observe(AT_SEA).unwrap();
    let [(bridged, _)] = &fitted.parts(1.0).unwrap()[..] else { panic!("one part") };
    laws::check(bridged, 1e-4);
    assert!(bridged.info().vocabulary() == alphabet.vocabulary());
    assert_close(score_text(bridged, IN_SHOP), score_text(&model(&session), IN_SHOP), 1e-3, "the total");
    session.set_hot_words(HotWords::new([("till", 1.0)]).unwrap());
    laws::check(&model(&session), 1e-4);
    assert!(
        !model(&session).info().normalised
            && score_text(&model(&session), IN_SHOP) > score_text(bridged, IN_SHOP) + 1.0
    );
}
