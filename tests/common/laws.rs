//! The laws of `lugha::lm`, checked on seeded random histories of any model.

use std::collections::HashMap;
use std::sync::Arc;

use lugha::lm::{Candidate, Context, Model, Rows, Scorer, ScorerOptions, StateId, Vector};
use lugha::text::Token;

use super::assert_close;

const HISTORIES: usize = 24;

struct Node {
    tokens: Vec<Token>,
    state: StateId,
    /// The row that a scorer which has seen nothing else gives for this history.
    row: Vec<f32>,
}

fn row(scorer: &mut dyn Scorer, state: StateId, width: usize) -> Vec<f32> {
    let mut rows = Rows::new(1, width);
    scorer.add_rows(&[state], 1.0, &mut rows).unwrap();
    rows.to_vec(0)
}

fn advance(scorer: &mut dyn Scorer, state: StateId, token: Token) -> StateId {
    let mut next = [StateId::default()];
    scorer.advance(&[state], &[token], &mut next).unwrap();
    next[0]
}

#[track_caller]
fn assert_rows_close(actual: &[f32], expected: &[f32], tolerance: f32, what: &str) {
    assert_eq!(actual.len(), expected.len());
    if let Some(token) =
        (0..actual.len()).find(|&t| !(actual[t] == expected[t] || (actual[t] - expected[t]).abs() <= tolerance))
    {
        panic!("{what}: token {token} has {}, expected {}", actual[token], expected[token]);
    }
}

/// Checks every law from the start of a sentence.
pub fn check(model: &Arc<dyn Model>, tolerance: f32) {
    check_in(model, &Context::default(), tolerance);
}

/// Checks every law from `context`, such as a translator's source.
pub fn check_in(model: &Arc<dyn Model>, context: &Context<'_>, tolerance: f32) {
    let info = model.info();
    let width = info.vocabulary().len();
    let fresh = || Arc::clone(model).scorer(&ScorerOptions::default()).unwrap();
    let alone = |tokens: &[Token]| {
        let mut scorer = fresh();
        let start = scorer.start(context).unwrap();
        let state = tokens.iter().fold(start, |state, &token| advance(&mut *scorer, state, token));
        row(&mut *scorer, state, width)
    };
    let mut random = fastrand::Rng::with_seed(7);
    let mut scorer = fresh();
    let scorer = &mut *scorer;

    // Law 1: grow a tree in random order, mixing likely tokens with arbitrary allowed ones.
    let mut nodes = vec![Node { tokens: Vec::new(), state: scorer.start(context).unwrap(), row: alone(&[]) }];
    for _ in 0..HISTORIES {
        let parent = &nodes[random.usize(nodes.len().saturating_sub(4)..nodes.len())];
        let mut allowed: Vec<Token> =
            (0..width as Token).filter(|&token| token != info.end && parent.row[token as usize].is_finite()).collect();
        if allowed.is_empty()
            || info.max_length.is_some_and(|most| context.prompt.len() + parent.tokens.len() + 2 > most)
        {
            continue;
        }
        if random.bool() {
            allowed.sort_by(|&a, &b| parent.row[b as usize].total_cmp(&parent.row[a as usize]));
            allowed.truncate(3);
        }
        let token = allowed[random.usize(..allowed.len())];
        let tokens = [&parent.tokens[..], &[token]].concat();
        let node = Node { state: advance(scorer, parent.state, token), row: alone(&tokens), tokens };
        nodes.push(node);
    }
    random.shuffle(&mut nodes);
    let states: Vec<StateId> = nodes.iter().map(|node| node.state).collect();

    // Laws 1 and 4: one shuffled batch gives what each history gives alone.
    let mut rows = Rows::new(nodes.len(), width);
    scorer.prepare(&states).unwrap();
    scorer.add_rows(&states, 1.0, &mut rows).unwrap();
    for (index, node) in nodes.iter().enumerate() {
        assert_rows_close(&rows.to_vec(index), &node.row, tolerance, "a row in a batch");
    }

    // Law 2.
    let mut seen = HashMap::new();
    for node in &nodes {
        assert_rows_close(&node.row, seen.entry(node.state).or_insert(&node.row), tolerance, "rows of equal states");
    }

    // Law 3, through `score`, `step` and `finish`.
    let mut scores = vec![0.0; nodes.len()];
    let mut next = states.clone();
    for round in 0..8 {
        let tokens: Vec<Token> = nodes.iter().map(|_| random.u32(..width as Token)).collect();
        if round % 2 == 0 {
            scorer.score(&states, &tokens, &mut scores).unwrap();
        } else {
            scorer.step(&states, &tokens, &mut scores, &mut next).unwrap();
        }
        for ((node, &token), &score) in nodes.iter().zip(&tokens).zip(&scores) {
            assert_close(score, node.row[token as usize], tolerance, &format!("token {token} after {:?}", node.tokens));
        }
    }
    scorer.finish(&states, &mut scores).unwrap();
    for (node, &score) in nodes.iter().zip(&scores) {
        assert_close(score, node.row[info.end as usize], tolerance, "finish");
    }

    // Law 5: a history given whole, as a prompt, continues as it does step by step.
    for node in nodes.iter().take(6) {
        let prompt = [context.prompt, &node.tokens].concat();
        let state = scorer.start(&Context { prompt: &prompt, ..*context }).unwrap();
        assert_rows_close(&row(scorer, state, width), &node.row, tolerance, "the row after a prompt");
    }

    // Law 6.
    for node in nodes.iter().filter(|_| info.normalised) {
        let sum: f64 = node.row.iter().map(|&score| f64::from(score).exp()).sum();
        assert_close(sum as f32, 1.0, tolerance.max(1e-4), "the sum of a row");
    }

    // Law 7.
    assert!(nodes.iter().flat_map(|node| &node.row).all(|score| !score.is_nan()), "a score is NaN");
    rows.reset(nodes.len(), width);
    scorer.add_rows(&states, 0.0, &mut rows).unwrap();
    assert!((0..nodes.len()).flat_map(|index| rows.to_vec(index)).all(|score| score == 0.0), "weight zero");
    assert!(scorer.score(&states[..1], &[width as Token], &mut scores[..1]).is_err(), "a token out of range");
    assert!(scorer.score(&[StateId(u32::MAX - 1)], &[0], &mut scores[..1]).is_err(), "a foreign state");

    check_best(scorer, &nodes, width, tolerance, &mut random);

    // Law 4: `retain` keeps what it is told to, even after the freed memory is used again.
    nodes.truncate(nodes.len().div_ceil(3));
    scorer.retain(&states[..nodes.len()]).unwrap();
    for node in &nodes {
        let Some(token) = (0..width as Token).find(|&t| t != info.end && node.row[t as usize].is_finite()) else {
            continue;
        };
        let state = advance(scorer, node.state, token);
        let expected = alone(&[&node.tokens[..], &[token]].concat());
        assert_rows_close(&row(scorer, state, width), &expected, tolerance, "a new row after retain");
    }
    for node in &nodes {
        assert_rows_close(&row(scorer, node.state, width), &node.row, tolerance, "an old row after retain");
    }
}

/// `best` gives the winners of the weighted row plus every kind of part that `Rows` can hold.
fn check_best(scorer: &mut dyn Scorer, nodes: &[Node], width: usize, tolerance: f32, random: &mut fastrand::Rng) {
    const WEIGHT: f32 = 0.5;
    let states: Vec<StateId> = nodes.iter().map(|node| node.state).collect();
    let dense = Vector::dense((0..width).map(|_| -random.f32()).collect());
    let sparse = Vector::sparse(vec![width as Token - 1, 0], vec![3.0, -1.0]);
    for k in [1, 5] {
        let mut rows = Rows::new(nodes.len(), width);
        for index in 0..nodes.len() {
            rows.add_constant(index, random.f32());
            rows.add_vector(index, random.f32(), &dense);
            rows.add_vector(index, random.f32(), &sparse);
            rows.add_entry(index, random.u32(..width as Token), 2.0);
            rows.add_entry(index, random.u32(..width as Token), f32::NEG_INFINITY);
        }
        let totals: Vec<Vec<f32>> = (0..nodes.len())
            .map(|index| rows.to_vec(index).iter().zip(&nodes[index].row).map(|(a, b)| a + WEIGHT * b).collect())
            .collect();
        let mut winners = vec![Candidate::NONE; nodes.len() * k];
        scorer.best(&states, WEIGHT, &mut rows, k, &mut winners).unwrap();
        for (total, winners) in totals.iter().zip(winners.chunks(k)) {
            let mut sorted = total.clone();
            sorted.sort_by(|a, b| b.total_cmp(a));
            for (rank, (winner, &expected)) in winners.iter().zip(&sorted).enumerate() {
                assert_close(winner.score, expected, tolerance, "the score of a winner");
                if winner.score.is_finite() {
                    assert_close(total[winner.token as usize], expected, 2.0 * tolerance, "the token of a winner");
                    assert!(winners[..rank].iter().all(|other| other.token != winner.token), "a winner repeats");
                }
            }
        }
    }
}
