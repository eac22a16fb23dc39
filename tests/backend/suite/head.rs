//! The suite's cases for the output head: scores, whole rows and winners.

use lugha::backend::{Activation, Backend, Linear, Pool, Queue};
use lugha::lm::{Candidate, Rows, Vector};

use super::rig::{Rig, singles};
use super::twin::{self, Table};

/// An output head, with the twin's log-probabilities for each slot of its pool.
struct Head<B: Backend> {
    layer: Linear<B>,
    twin: twin::Linear,
    pool: Pool,
    expected: Table,
}

impl<B: Backend> Head<B> {
    fn new(rig: &mut Rig<'_, B>, vocabulary: usize, bias: bool) -> Self {
        let (layer, twin) = rig.linear(vocabulary, 13, bias);
        let mut head = Self { layer, twin, pool: rig.queue.state_pool(13), expected: Vec::new() };
        head.keep(rig, &[2, 0, 3]);
        head
    }

    fn keep(&mut self, rig: &mut Rig<'_, B>, slots: &[u32]) {
        self.expected.resize(self.expected.len().max(*slots.iter().max().unwrap() as usize + 1), Vec::new());
        rig.queue.reserve(self.pool, self.expected.len()).unwrap();
        let table = rig.table(slots.len(), 13);
        let states = rig.filled(&table);
        rig.run_slots(slots, &|queue| queue.keep(states, self.pool));
        for (&slot, logits) in slots.iter().zip(self.twin.apply(&table, Activation::Identity)) {
            self.expected[slot as usize] = twin::log_softmax(&logits);
        }
    }
}

pub fn scores<B: Backend>(rig: &mut Rig<'_, B>) {
    for (vocabulary, bias) in [(1, false), (37, true), (1031, false)] {
        let mut head = Head::new(rig, vocabulary, bias);
        // The second round finds slot 3 overwritten, and slot 0 as it was, in a larger pool.
        for slots in [[3, 0, 3, 3, 2], [40, 3, 0, 0, 40]] {
            let tokens = [vocabulary - 1, 0, vocabulary / 2, vocabulary - 1, vocabulary / 3].map(|token| token as u32);
            let rows = slots.map(|slot| head.expected[slot as usize].clone());
            let mut actual = [f32::NAN; 5];
            rig.queue.score(&head.layer, head.pool, &slots, &tokens, &mut actual).unwrap();
            let expected: Vec<f64> = rows.iter().zip(tokens).map(|(row, token)| row[token as usize]).collect();
            rig.compare(&actual, &expected, &format!("scores among {vocabulary}"));

            let before = rig.numbers(5 * vocabulary);
            let mut actual = singles(&before);
            rig.queue.add_rows(&head.layer, head.pool, &slots, -0.5, &mut actual).unwrap();
            let expected: Vec<f64> = before.iter().zip(rows.concat()).map(|(sum, score)| sum - 0.5 * score).collect();
            rig.compare(&actual, &expected, &format!("rows of {vocabulary}"));
            head.keep(rig, &[40, 3]);
        }
        rig.queue.score(&head.layer, head.pool, &[], &[], &mut []).unwrap();
    }
}

/// Six rows: a bare one, one with each kind of part, and one with all. The fifth forbids all but two tokens.
fn mixed_rows<B: Backend>(rig: &mut Rig<'_, B>, vocabulary: usize, plain: bool) -> Rows {
    let (mut rows, last) = (Rows::new(6, vocabulary), vocabulary as u32 - 1);
    let dense = Vector::dense(singles(&rig.numbers(vocabulary)));
    let sparse = Vector::sparse(vec![last, 2, 5], vec![9.0, -30.0, 4.0]);
    for (row, kind) in [(1, 0), (2, 1), (3, 2), (5, 0), (5, 1), (5, 2)] {
        match kind {
            0 => rows.add_constant(row, -3.25),
            1 => [0.5, -1.25].into_iter().for_each(|weight| rows.add_vector(row, weight, &dense)),
            _ => [0.5, 0.25].into_iter().for_each(|weight| rows.add_vector(row, weight, &sparse)),
        }
    }
    (1..last).for_each(|token| rows.add_entry(4, token, f32::NEG_INFINITY));
    for (token, score) in [(1, 6.0), (1, 5.0), (last, f32::NEG_INFINITY), (last, 1.0), (5, 2.0)] {
        rows.add_entry(5, token, score);
    }
    if plain {
        rows.dense_mut().unwrap().copy_from_slice(&singles(&rig.numbers(6 * vocabulary)));
    }
    rows
}

pub fn winners<B: Backend>(rig: &mut Rig<'_, B>) {
    let slots = [3, 0, 2, 3, 0, 2];
    for (vocabulary, rounds) in [
        (7, &[(1, 1.0, false), (9, 1.0, true)][..]),
        (1031, &[(8, 1.0, false), (3, 0.25, true), (70, 2.0, false), (4, -1.0, false)]),
    ] {
        let head = Head::new(rig, vocabulary, true);
        for (round, &(k, weight, plain)) in rounds.iter().enumerate() {
            let rows = mixed_rows(rig, vocabulary, plain);
            if round % 2 == 0 {
                rig.queue.prepare(&head.layer, head.pool, &slots).unwrap();
            }
            let mut actual = vec![Candidate { token: 0, score: f32::NAN }; 6 * k];
            rig.queue.best(&head.layer, head.pool, &slots, weight, &rows, &mut actual).unwrap();
            for (row, winners) in actual.chunks(k).enumerate() {
                let parts = rows.to_vec(row).into_iter().zip(&head.expected[slots[row] as usize]);
                let totals: Vec<f64> = parts.map(|(part, own)| f64::from(part) + f64::from(weight) * own).collect();
                check_winners(rig, winners, &totals, &format!("the {k} best of {vocabulary} in row {row}"));
            }
        }
    }

    // Among equals, the lower token wins.
    let mut head = Head::new(rig, 600, false);
    head.layer.weight = rig.matrix(&vec![vec![0.0; 13]; 600]);
    head.keep(rig, &[1]);
    let (mut rows, mut actual) = (Rows::new(1, 600), [Candidate::NONE; 4]);
    rows.add_entry(0, 1, f32::NEG_INFINITY);
    rows.add_entry(0, 555, 1.0);
    rig.queue.best(&head.layer, head.pool, &[1], 1.0, &rows, &mut actual).unwrap();
    assert_eq!(actual.map(|winner| winner.token), [555, 0, 2, 3]);
}

/// Near ties may fall either way, so winners must have the best scores, and each its own token's score.
fn check_winners<B: Backend>(rig: &Rig<'_, B>, winners: &[Candidate], totals: &[f64], what: &str) {
    let scores: Vec<f32> = winners.iter().map(|winner| winner.score).collect();
    let mut best = totals.to_vec();
    best.sort_by(|a, b| b.total_cmp(a));
    best.resize(winners.len(), f64::NEG_INFINITY);
    rig.compare(&scores, &best, what);
    let own = winners.iter().map(|winner| totals.get(winner.token as usize).copied().unwrap_or(f64::NEG_INFINITY));
    rig.compare(&scores, &own.collect::<Vec<_>>(), what);
    assert!(scores.is_sorted_by(|a, b| a >= b), "{what} are out of order: {winners:?}");
    for (index, winner) in winners.iter().enumerate() {
        let fresh = winners[..index].iter().all(|earlier| earlier.token != winner.token);
        assert!(if winner.score.is_finite() { fresh } else { *winner == Candidate::NONE }, "{what}: {winners:?}");
    }
}

pub fn non_finite_logits<B: Backend>(rig: &mut Rig<'_, B>) {
    let refused = |rig: &mut Rig<'_, B>, head: &Head<B>, what: &str| {
        let Head { layer, pool, .. } = head;
        for result in [
            rig.queue.score(layer, *pool, &[0, 2], &[1, 1], &mut [0.0; 2]),
            rig.queue.add_rows(layer, *pool, &[0, 2], 1.0, &mut [0.0; 2 * 37]),
            rig.queue.best(layer, *pool, &[0, 2], 1.0, &Rows::new(2, 37), &mut [Candidate::NONE; 4]),
        ] {
            let message = result.expect_err(what).to_string();
            assert!(message.contains("non-finite"), "{what}: {message}");
        }
    };
    for (token, fault) in [(36, f64::NAN), (4, f64::INFINITY), (20, f64::NEG_INFINITY)] {
        let (mut head, mut bias) = (Head::new(rig, 37, false), rig.numbers(37));
        bias[token] = fault;
        head.layer.bias = Some(rig.vector(&bias));
        refused(rig, &head, &format!("a logit of {fault}"));
    }

    // A fault in one row must survive a ReLU, and leave the other rows and the queue usable.
    let (head, (layer, _), mut table) = (Head::new(rig, 37, true), rig.linear(13, 9, false), rig.table(1, 9));
    table[0][8] = f64::NAN;
    let (input, states) = (rig.filled(&table), rig.queue.buffer(13));
    rig.run_slots(&[2], &|queue| {
        queue.linear(input, &layer, Activation::Relu, states)?;
        queue.keep(states, head.pool)
    });
    refused(rig, &head, "a state of NaN");
    let mut score = [0.0];
    rig.queue.score(&head.layer, head.pool, &[0], &[5], &mut score).unwrap();
    rig.compare(&score, &head.expected[0][5..6], "a sound row after a fault");

    for fault in [f32::NAN, f32::INFINITY] {
        let mut rows = Rows::new(1, 37);
        rows.add_entry(0, 30, fault);
        let result = rig.queue.best(&head.layer, head.pool, &[0], 1.0, &rows, &mut [Candidate::NONE; 2]);
        assert!(result.is_err(), "an entry of {fault} was accepted");
    }
}
