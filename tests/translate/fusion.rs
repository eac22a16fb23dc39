//! Log-linear combination, the bridge between unlike pieces, and the choice of bridge.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use lugha::compose::bridge::{TokenBridge, WordBridge, WordCosts};
use lugha::compose::fusion::{PieceBridge, adapt, log_linear};
use lugha::lm::{Candidate, Context, Model, Rows, ScorerOptions};
use lugha::text::Token;

use crate::common::{assert_close, encoded, estimated_lm, laws};
use crate::toy::{END, Toy, alphabet};

const SUBWORDS: &str = "<pad> ▁ ▁a ▁b ▁ab ▁A ▁B a b ab A B . ▁a▁b b▁ <0xC3> <0xA9>";

fn named(model: &dyn Model, names: &str) -> Vec<Token> {
    names.split(' ').map(|name| model.info().vocabulary().token(name.as_bytes()).unwrap()).collect()
}

/// The score of a whole sentence, taken a step at a time with only the current state retained.
fn total(model: &Arc<dyn Model>, tokens: &[Token]) -> f32 {
    let mut scorer = Arc::clone(model).scorer(&ScorerOptions::default()).unwrap();
    let (mut state, mut score, mut total) = ([scorer.start(&Context::default()).unwrap()], [0.0], 0.0);
    for &token in tokens.iter().chain([&model.info().end]) {
        scorer.step(&{ state }, &[token], &mut score, &mut state).unwrap();
        scorer.retain(&state).unwrap();
        total += score[0];
    }
    total
}

fn bridge(lm: &Arc<Toy>, target: &str) -> Arc<dyn Model> {
    Arc::new(PieceBridge::new(lm.clone(), alphabet(target), END).unwrap())
}

#[test]
fn a_sum_obeys_the_laws_and_adds_up() {
    let toys: Vec<_> = (0..4).map(|seed| Arc::new(Toy::random(alphabet("a b c d e"), seed))).collect();
    for weights in [&[1.0][..], &[0.5], &[0.0], &[1.0, 0.3], &[0.0, 2.0], &[0.5, 0.25, 0.0, 2.0], &[0.2, 0.4, 0.6, 0.8]]
    {
        let parts: Vec<_> = toys.iter().zip(weights).map(|(toy, &weight)| (toy.clone() as _, weight)).collect();
        let sum = log_linear(&parts).unwrap();
        laws::check(&sum, 1e-4);
        let expected = toys.iter().zip(weights).map(|(toy, weight)| weight * toy.total(&[3, 1, 1, 5, END])).sum();
        assert_close(total(&sum, &[3, 1, 1, 5]), expected, 1e-4, "the total");
    }
}

#[test]
fn the_first_part_is_set_going_and_picks_the_winners() {
    let [network, lm, unused] = [1, 2, 3].map(|seed| Arc::new(Toy::random(alphabet("a b c"), seed)));
    let sum = log_linear(&[(network.clone(), 1.0), (unused.clone(), 0.0), (lm.clone(), 0.5)]).unwrap();
    let mut scorer = sum.scorer(&ScorerOptions::default()).unwrap();
    let start = scorer.start(&Context::default()).unwrap();
    scorer.best(&[start], 1.0, &mut Rows::new(1, 4), 2, &mut [Candidate::NONE; 2]).unwrap();
    assert_eq!(network.calls.lock().unwrap()[..2], ["prepare", "best"]);
    assert_eq!(*lm.calls.lock().unwrap(), ["add_rows"]);
    assert!(unused.calls.lock().unwrap().is_empty());
}

#[test]
fn unlike_tokens_and_bad_weights_are_refused() {
    let [ours, theirs] = ["a b", "b a"].map(|names| Arc::new(Toy::random(alphabet(names), 0)) as Arc<dyn Model>);
    let refusal = |parts: &[(Arc<dyn Model>, f32)]| log_linear(parts).err().unwrap().to_string();
    assert!(refusal(&[(ours.clone(), 1.0), (theirs, 1.0)]).contains("model 2 cannot be combined"));
    assert!(refusal(&[(ours.clone(), -1.0)]).contains("weight -1"));
    assert!(refusal(&[(ours, f32::NAN)]).contains("weight NaN"));
    assert!(refusal(&[]).contains("at least one"));
}

#[test]
fn piece_bridges_obey_the_laws() {
    let mut short = Toy::random(alphabet("<unk> | a b A B . é"), 1);
    short.info.max_length = Some(6);
    let forbidding = Toy::with_rows(alphabet("<unk> | a b"), |_, _| vec![-1.0, -5.0, -1.0, -2.0, f32::NEG_INFINITY]);
    for lm in [short, forbidding, Toy::random(alphabet("<unk> ▁ ▁a ▁b ▁A a b ba"), 2)].map(Arc::new) {
        for target in [SUBWORDS, "| A B '", "a@@ b@@ a b ab"] {
            laws::check(&bridge(&lm, target), 1e-4);
        }
    }
}

#[test]
fn however_a_text_is_cut_it_gets_the_models_own_score() {
    let lm = Arc::new(Toy::random(alphabet("<unk> ▁ ▁a ▁ba ▁B a b A B bb . é"), 3));
    let bridge = bridge(&lm, SUBWORDS);
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..300 {
        let words = ["<pad>", "▁", "▁a", "▁ab", "▁A", "▁B", "a", "b", "ab", "B", ".", "▁a▁b", "b▁", "<0xC3> <0xA9>"];
        let names: Vec<_> = (0..random.usize(1..12)).map(|_| random.choice(words).unwrap()).collect();
        let tokens = named(&*bridge, &names.join(" "));
        let text = bridge.info().tokenizer.decode(&tokens).unwrap();
        let expected = lm.total(&[encoded(&*lm.info.tokenizer, &text), vec![END]].concat());
        assert_close(total(&bridge, &tokens), expected, 1e-3, &text);
    }
}

#[test]
fn case_and_punctuation_follow_the_models_habit() {
    for (letters, read) in [("<unk> | a b", "ab a b"), ("<unk> | A B", "AB A B")] {
        let lm = Arc::new(Toy::random(alphabet(letters), 5));
        let bridge = bridge(&lm, SUBWORDS);
        let expected = lm.total(&[encoded(&*lm.info.tokenizer, read), vec![END]].concat());
        assert_close(total(&bridge, &named(&*bridge, "▁A b . ▁a ▁ . ▁B .")), expected, 1e-4, read);
    }

    // Upper-case letters say nothing of case or of stops, so a model that has both tries each way.
    let lm = Arc::new(Toy::with_rows(alphabet("▁ ▁a ▁A ▁b a b A B ."), |_, history| {
        let after_capital = if history.first() == Some(&3) { -1.0 } else { -7.0 };
        vec![-3.0, -9.0, -4.0, -2.0, after_capital, -9.0, -9.0, -9.0, -9.0, -0.5]
    }));
    let bridge = bridge(&lm, "| A B");
    let either = |a: f32, b: f32| (a.exp() + b.exp()).ln();
    assert_close(
        total(&bridge, &named(&*bridge, "A | B |")),
        either(-4.0, -2.0) - 1.0 + either(-3.0, -0.5),
        1e-4,
        "A B",
    );
}

#[test]
fn the_model_runs_once_a_batch_and_only_at_the_ends_of_words() {
    let lm = Arc::new(Toy::random(alphabet("| a b"), 6));
    let mut scorer = bridge(&lm, "| A B").scorer(&ScorerOptions::default()).unwrap();
    let mut states = [scorer.start(&Context::default()).unwrap(); 3];
    for tokens in [[2, 3, 3], [2, 2, 3], [3, 3, 2]] {
        scorer.step(&{ states }, &tokens, &mut [0.0; 3], &mut states).unwrap();
    }
    assert_eq!(lm.count("score"), 0);
    for _ in 0..2 {
        scorer.step(&states, &[1; 3], &mut [0.0; 3], &mut { states }).unwrap();
        scorer.retain(&states).unwrap();
        assert_eq!(lm.count("score"), 1);
    }
}

#[test]
fn text_may_outrun_the_model_in_flat_memory() {
    let mut lm = Toy::with_rows(alphabet("| a b"), |_, _| vec![-1.0; 4]);
    lm.info.max_length = Some(8);
    let lm = Arc::new(lm);
    let bridge = bridge(&lm, "| A B");
    assert_close(total(&bridge, &[2, 3, 1].repeat(500)), -1500.0, 0.1, "500 words");
    assert!(lm.most_states.load(Ordering::Relaxed) < 10);
    assert!(total(&bridge, &[2; 1000]) > -1020.0 && lm.most_states.load(Ordering::Relaxed) < 200);
}

#[test]
fn a_model_of_another_script_is_refused() {
    let lm = Arc::new(Toy::random(alphabet("<unk> | д а"), 7));
    let error = PieceBridge::new(lm, alphabet("| A B"), END).err().unwrap();
    assert!(error.to_string().contains("almost none"), "{error}");
}

#[test]
fn each_kind_of_model_gets_its_own_bridge() {
    let adapted =
        |lm: &Arc<dyn Model>, target| adapt(lm.clone(), alphabet(target), END, &WordCosts::default()).unwrap();
    let kind = |lm: &Arc<dyn Model>, target| -> Arc<dyn Any> { adapted(lm, target) };
    let pieces: Arc<dyn Model> = Arc::new(Toy::random(alphabet(SUBWORDS), 8));
    assert!(Arc::ptr_eq(&adapted(&pieces, SUBWORDS), &pieces));
    assert!(kind(&pieces, "| A B").is::<PieceBridge>());
    assert!(kind(&estimated_lm("aba bab\nbab baa abba\n"), SUBWORDS).is::<WordBridge>());
    assert!(kind(&estimated_lm("▁ab a ▁b\n▁a b b\n"), SUBWORDS).is::<TokenBridge>());

    let characters = estimated_lm("a b | b a\nb | a a b\n");
    assert!(kind(&characters, "| A B").is::<TokenBridge>());
    let bridge = adapted(&characters, SUBWORDS);
    laws::check(&bridge, 1e-4);
    let expected = total(&characters, &named(&*characters, "a b | b a b"));
    assert_close(total(&bridge, &named(&*bridge, "▁ab ▁B ab .")), expected, 1e-4, "subwords under a character model");
}
