//! A text of two topics, and slow, obvious ways to probabilities.

use std::sync::{Arc, Mutex};

use lugha::base::Monitor;
use lugha::engine::adapt::{Adaptation, Session, TopicOptions};
use lugha::lm::{Context, Model, ScorerOptions};
use lugha::text::Token;
use lugha::topics::{Corpus, Split, TopicModel, TrainOptions, train};

use crate::ctc::lines;

pub const SEA: [&str; 12] =
    ["sail", "boat", "tide", "mast", "deck", "gull", "wave", "pier", "rope", "crew", "keel", "port"];
pub const SHOP: [&str; 12] =
    ["sale", "coat", "till", "cash", "price", "shelf", "queue", "bag", "coin", "stock", "bill", "clerk"];

/// Documents that are in turn about each of `topics`.
pub fn documents(topics: [&[&str]; 2], count: usize, seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut sentence = |words: &[&str]| {
        let [a, b, c] = [(); 3].map(|()| words[random.usize(..words.len())]);
        format!("the {a} and the {b} by a {c}\n")
    };
    (0..count).map(|document| (0..8).map(|_| sentence(topics[document % 2])).collect::<String>() + "\n").collect()
}

pub fn news() -> String {
    documents([&SEA, &SHOP], 40, 1)
}

pub fn topics_of(text: &str) -> TopicModel {
    let content = text.replace("the ", "").replace(" and ", " ").replace(" by a ", " ");
    let (mut corpus, monitor) = (Corpus::default(), Monitor::default());
    corpus.read(lines(&content), &Split::Blocks, &monitor).unwrap();
    train(corpus, None, &TrainOptions { topics: 2, iterations: 40, ..TrainOptions::default() }, &monitor).unwrap()
}

pub fn with_topics() -> Adaptation {
    Adaptation { topics: Some(TopicOptions::new(topics_of(&news()))), ..Adaptation::default() }
}

pub fn session(lm: &Arc<dyn Model>, adaptation: &Adaptation) -> Session {
    Session::new(Some(Arc::clone(lm)), adaptation, &Monitor::default()).unwrap()
}

pub fn model(session: &Session) -> Arc<dyn Model> {
    session.clone().into_model().unwrap()
}

/// The probability of every token after the words of `context`, by one look-up each.
pub fn row(model: &Arc<dyn Model>, context: &str) -> Vec<f64> {
    let (mut scorer, mut prompt) = (Arc::clone(model).scorer(&ScorerOptions::default()).unwrap(), Vec::new());
    model.info().tokenizer.encode(context, &mut prompt).unwrap();
    let state = scorer.start(&Context { prompt: &prompt, ..Context::default() }).unwrap();
    let tokens: Vec<Token> = (0..model.info().vocabulary().len() as Token).collect();
    let mut scores = vec![0.0; tokens.len()];
    scorer.score(&vec![state; tokens.len()], &tokens, &mut scores).unwrap();
    scores.into_iter().map(|score| f64::from(score).exp()).collect()
}

/// Zero for a word that the model lacks.
pub fn probability(model: &Arc<dyn Model>, context: &str, word: &str) -> f64 {
    model.info().vocabulary().token(word.as_bytes()).map_or(0.0, |token| row(model, context)[token as usize])
}

#[track_caller]
pub fn assert_near(actual: f64, expected: f64) {
    assert!((actual - expected).abs() <= 2e-5 * expected.abs(), "got {actual}, expected {expected}");
}

/// What `work` gives, and the warnings that it sends to the monitor.
pub fn warnings<T>(work: impl FnOnce(&Monitor) -> T) -> (T, String) {
    let heard = Arc::new(Mutex::new(String::new()));
    let log = Arc::clone(&heard);
    let outcome = work(&Monitor::default().with_log(move |_, message| log.lock().unwrap().push_str(message)));
    (outcome, heard.lock().unwrap().clone())
}
