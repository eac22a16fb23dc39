//! What holds in both layouts.

use std::collections::HashMap;
use std::sync::LazyLock;

use lugha::base::{Bytes, Container};
use lugha::lm::backoff::Backoff;
use lugha::lm::{Context, Lookup, Rows};
use lugha::ngram::{Layout, START, State, UNKNOWN};
use lugha::text::Token;

use crate::twin::{Ngram, Twin};
use crate::*;

/// With 16 bits, these small models have a code for each of their values.
const LAYOUTS: [Layout; 2] = [Layout::Fast, Layout::Compact { bits: 16 }];

pub fn laid_out(model: &NgramModel, layout: Layout) -> NgramModel {
    model.with_layout(layout, 1, &Monitor::default()).unwrap()
}

/// In each layout: both sides of the orders at which states hold only the longest context, with small and large
/// vocabularies, and one model whose contexts of two words have long lists.
fn models() -> impl Iterator<Item = (&'static Twin, Arc<NgramModel>)> {
    static MODELS: LazyLock<Vec<(Twin, [Arc<NgramModel>; 2])>> = LazyLock::new(|| {
        let mut random = fastrand::Rng::with_seed(4);
        let sizes = (1..=10).chain([20]).flat_map(|order| [(order, 2), (order, 300)]).chain([(4, 3000)]);
        let make = |(order, words)| {
            let twin = Twin::random(order, words, &mut random);
            let model = from_arpa(twin.to_arpa(&mut random)).unwrap();
            (twin, LAYOUTS.map(|layout| Arc::new(laid_out(&model, layout))))
        };
        sizes.map(make).collect()
    });
    MODELS.iter().flat_map(|(twin, models)| models.iter().map(move |model| (twin, Arc::clone(model))))
}

/// Listed n-grams end to end, with stray words between, so that every depth is reached and left.
fn random_words(twin: &Twin, random: &mut fastrand::Rng) -> Ngram {
    let (ngrams, words): (Vec<_>, _) = (twin.ngrams.keys().collect(), twin.words());
    let piece = |_| {
        [&ngrams[random.usize(..ngrams.len())][..], &words[random.usize(..words.len())..][..random.usize(..2)]].concat()
    };
    (0..150).flat_map(piece).collect()
}

/// The state before each of `words`, and the words' tokens.
pub fn walk(model: &NgramModel, words: &[String]) -> (Vec<State>, Vec<Token>) {
    let tokens: Vec<Token> = words.iter().map(|word| model.token(word.as_bytes())).collect();
    let states = tokens
        .iter()
        .scan(model.start(false), |state, &token| Some(std::mem::replace(state, model.step(state, token).1)));
    (states.collect(), tokens)
}

#[test]
fn steps_follow_the_back_off_rule_with_minimal_states() {
    let mut random = fastrand::Rng::with_seed(5);
    for (twin, model) in models() {
        let words = random_words(twin, &mut random);
        let (states, tokens) = walk(&model, &words);
        let (mut by_context, mut by_state) = (HashMap::new(), HashMap::new());
        for (index, (state, &token)) in states.iter().zip(&tokens).enumerate() {
            let expected = (twin.score(&words[..=index]) * std::f64::consts::LN_10) as f32;
            common::assert_close(model.step(state, token).0, expected, 1e-4, &format!("order {}", twin.order));
            let context = twin.context(&words[..index]);
            assert_eq!(*by_context.entry(context).or_insert(state), state, "one context has two states");
            assert_eq!(*by_state.entry(state).or_insert(context), context, "two contexts have one state");
            assert_eq!(context.is_empty(), *state == State::default());
        }
    }
}

#[test]
fn a_batch_equals_single_steps() {
    let mut random = fastrand::Rng::with_seed(6);
    for (twin, model) in models() {
        let (states, mut tokens) = walk(&model, &random_words(twin, &mut random));
        tokens[3] = Token::MAX;
        assert_eq!(model.step(&states[3], Token::MAX), model.step(&states[3], UNKNOWN));
        for len in (0..70).chain([states.len()]) {
            let (mut scores, mut next) = (vec![1.0; len], vec![model.start(true); len]);
            model.step_batch(&states[..len], &tokens[..len], &mut scores, &mut next).unwrap();
            (0..len)
                .for_each(|index| assert_eq!((scores[index], next[index]), model.step(&states[index], tokens[index])));
        }
        assert_error(model.step_batch(&states[..2], &tokens[..2], &mut [0.0], &mut [State::default(); 2]), &["batch"]);
    }
}

#[test]
fn successors_and_back_offs_make_up_every_score() {
    let mut random = fastrand::Rng::with_seed(7);
    for (twin, model) in models() {
        let words = random_words(twin, &mut random);
        for (index, state) in walk(&model, &words).0.iter().enumerate().step_by(11) {
            let mut listed = HashMap::new();
            model.successors(state, |token, score| assert!(listed.insert(token, score).is_none()));
            let context = twin.context(&words[..index]);
            let longer = twin.ngrams.keys().filter(|ngram| ngram.len() > context.len() && ngram.starts_with(context));
            let expected: std::collections::HashSet<Token> =
                longer.map(|ngram| model.token(ngram[context.len()].as_bytes())).collect();
            assert_eq!(expected, listed.keys().copied().collect());
            for token in 0..model.counts()[0] as Token {
                let backed_off =
                    || model.back_off(state).map(|(weight, shorter)| weight + model.step(&shorter, token).0);
                let score = listed.get(&token).copied().or_else(backed_off).unwrap();
                common::assert_close(model.step(state, token).0, score, 1e-4, "a score");
            }
        }
    }
}

#[test]
fn rows_equal_steps_even_where_tokens_are_forbidden() {
    let mut random = fastrand::Rng::with_seed(8);
    for (twin, model) in models() {
        let (states, tokens) = walk(&model, &random_words(twin, &mut random));
        let width = model.counts()[0] as usize;
        let mut scorer = Arc::clone(&model).scorer(&ScorerOptions::default()).unwrap();
        for (index, state) in states.iter().enumerate().step_by(7) {
            let id = scorer
                .start(&Context { sentence_start: false, prompt: &tokens[..index], ..Context::default() })
                .unwrap();
            let mut rows = Rows::new(2, width);
            scorer.add_rows(&[id, id], 0.5, &mut rows).unwrap();
            for (token, score) in (0..).zip(rows.to_vec(1)) {
                common::assert_close(score, 0.5 * model.step(state, token).0, 1e-4, "a row's entry");
            }
        }
    }
}

#[test]
fn a_layout_gives_back_the_n_grams_that_it_was_made_of() {
    let mut random = fastrand::Rng::with_seed(11);
    for (twin, model) in models() {
        let again = laid_out(&model, LAYOUTS[usize::from(model.layout() == Some(Layout::Fast))]);
        assert_eq!(again.counts(), model.counts());
        let words = random_words(twin, &mut random);
        let ((states, tokens), (others, _)) = (walk(&model, &words), walk(&again, &words));
        for ((state, other), token) in states.iter().zip(&others).zip(tokens) {
            common::assert_close(again.step(other, token).0, model.step(state, token).0, 1e-4, "a score");
        }
    }
}

#[test]
fn the_laws_hold() {
    for (order, layout) in [3, 9].into_iter().flat_map(|order| LAYOUTS.map(|layout| (order, layout))) {
        common::laws::check(&shared(laid_out(&estimated(&corpus(), order), layout)), 1e-4);
    }
}

#[test]
fn a_row_is_made_of_shared_parts() {
    let model = shared(estimated(&corpus(), 4));
    let (width, mut scorer) =
        (model.info().vocabulary().len(), Arc::clone(&model).scorer(&ScorerOptions::default()).unwrap());
    let start = scorer.start(&Context::default()).unwrap();
    let mut rows = Rows::new(2, width);
    scorer.add_rows(&[start, start], 1.0, &mut rows).unwrap();
    let ids = |row: usize| rows.terms(row).iter().map(|term| term.vector.id()).collect::<Vec<_>>();
    assert!(rows.dense(0).is_none() && rows.entries(0).is_empty() && ids(0).len() == 2 && ids(0) == ids(1));
    assert_eq!(rows.terms(0)[0].vector.values(), model.unigrams().unwrap());
    assert_eq!(rows.to_vec(0)[START as usize], f32::NEG_INFINITY);
}

/// Uses a model in every way, for answers that may be wrong but must come.
pub fn exercise(model: Arc<NgramModel>, states: &[State], random: &mut fastrand::Rng) {
    let width = model.info().vocabulary().len();
    let tokens: Vec<Token> = states.iter().map(|_| random.u32(..width as Token + 2)).collect();
    let (mut scores, mut next) = (vec![0.0; states.len()], states.to_vec());
    model.step_batch(states, &tokens, &mut scores, &mut next).unwrap();
    for (index, state) in states.iter().enumerate() {
        assert_eq!(model.step(state, tokens[index]).1, next[index]);
        model.successors(state, |token, _| assert!((token as usize) < width));
        let chain = std::iter::successors(Some(*state), |state| Some(model.back_off(state)?.1));
        assert!(chain.take(1 << 20).count() < 1 << 20);
    }
    let folder = tempfile::tempdir().unwrap();
    let _ = model.save(&folder.path().join("model.arpa"), &Monitor::default());
    let mut scorer = model.scorer(&ScorerOptions::default()).unwrap();
    for prompt in tokens.chunks(3) {
        if let Ok(state) = scorer.start(&Context { prompt, ..Context::default() }) {
            let mut rows = Rows::new(1, width);
            scorer.add_rows(&[state], 1.0, &mut rows).unwrap();
            assert_eq!(rows.to_vec(0).len(), width);
        }
    }
}

#[test]
fn arbitrary_states_are_safe() {
    let mut random = fastrand::Rng::with_seed(9);
    for (_, model) in models() {
        let state = |_| bytemuck::cast([0; 6].map(|_| random.u32(..) >> random.u32(..32)));
        exercise(model, &(0..200).map(state).collect::<Vec<State>>(), &mut random);
    }
}

#[test]
fn a_damaged_file_gives_an_error_or_wrong_numbers() {
    let mut random = fastrand::Rng::with_seed(10);
    let mut opened = 0;
    for (order, layout) in [1, 2, 4, 9].into_iter().flat_map(|order| [(order, Layout::Fast), (order, Layout::COMPACT)])
    {
        let model = laid_out(&estimated(&corpus()[..1500], order), layout);
        let states = walk(&model, &corpus().split_whitespace().take(60).map(String::from).collect::<Vec<_>>()).0;
        for _ in 0..40 {
            let mut container: Container = model.container().clone();
            let (name, bytes) = random.choice(model.container().sections().collect::<Vec<_>>()).unwrap();
            let mut bytes = bytes.to_vec();
            match random.u8(..5) {
                0 => bytes.truncate(random.usize(..=bytes.len()) / 64 * 64),
                1 => bytes.fill(random.u8(..) | 0x7f),
                _ => bytes.iter_mut().for_each(|byte| *byte ^= u8::from(random.u8(..20) == 0) << random.u8(..8)),
            }
            container.insert(name, Bytes::copy_of(&bytes).unwrap());
            if let Ok(damaged) = NgramModel::from_container(container) {
                exercise(Arc::new(damaged), &states, &mut random);
                opened += 1;
            }
        }
    }
    assert!(opened > 200);
}
