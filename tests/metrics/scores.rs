//! The measures themselves.

use std::fs;

use lugha::metrics::{Bleu, Chrf, Errors, character_errors, word_errors};
use serde_json::Value;

use crate::common::checkout;

fn fixture(name: &str) -> String {
    fs::read_to_string(checkout("tests/metrics/data").join(name)).unwrap()
}

fn check(pairs: &[(&str, &str)], expected: &Value) {
    let each = || pairs.iter().copied();
    for (name, actual) in [
        ("bleu", each().map(|(wanted, found)| Bleu::of(wanted, found)).sum::<Bleu>().score()),
        ("chrf", each().map(|(wanted, found)| Chrf::of(wanted, found)).sum::<Chrf>().score()),
        ("word_errors", each().map(|(wanted, found)| word_errors(wanted, found)).sum::<Errors>().total() as f64),
        ("character_errors", each().map(|(wanted, found)| character_errors(wanted, found).total() as f64).sum()),
    ] {
        assert!((actual - expected[name].as_f64().unwrap()).abs() < 1e-9, "{name} is {actual}: {expected} {pairs:?}");
    }
}

#[test]
fn lines_and_corpus_equal_the_peers() {
    let (references, hypotheses) = (fixture("reference.txt"), fixture("hypothesis.txt"));
    let pairs: Vec<_> = references.lines().zip(hypotheses.lines()).collect();
    let expected: Value = serde_json::from_str(&fixture("expected.json")).unwrap();
    check(&pairs, &expected["corpus"]);
    for (index, pair) in pairs.iter().enumerate() {
        check(&[*pair], &expected["lines"][index]);
    }
}

/// Each (substitutions, deletions, insertions) that a best alignment has, from the whole grid.
fn best_alignments(reference: &[u8], hypothesis: &[u8]) -> Vec<[u64; 3]> {
    let mut grid = vec![vec![vec![[0; 3]]; hypothesis.len() + 1]; reference.len() + 1];
    for row in 0..=reference.len() {
        for column in usize::from(row == 0)..=hypothesis.len() {
            let mut ways = Vec::new();
            if row > 0 && column > 0 {
                let cost = u64::from(reference[row - 1] != hypothesis[column - 1]);
                ways.extend(grid[row - 1][column - 1].iter().map(|&[s, d, i]| [s + cost, d, i]));
            }
            if row > 0 {
                ways.extend(grid[row - 1][column].iter().map(|&[s, d, i]| [s, d + 1, i]));
            }
            if column > 0 {
                ways.extend(grid[row][column - 1].iter().map(|&[s, d, i]| [s, d, i + 1]));
            }
            let least = ways.iter().map(|way| way.iter().sum::<u64>()).min();
            ways.retain(|way| Some(way.iter().sum()) == least);
            ways.sort();
            ways.dedup();
            grid[row][column] = ways;
        }
    }
    grid[reference.len()][hypothesis.len()].clone()
}

#[test]
fn counts_are_those_of_a_best_alignment() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let symbols = random.u8(1..6);
        let [reference, hypothesis] =
            [(); 2].map(|()| (0..random.usize(..12)).map(|_| random.u8(..symbols)).collect::<Vec<_>>());
        let errors = Errors::between(&reference, &hypothesis);
        let counts = [errors.substitutions, errors.deletions, errors.insertions];
        assert!(best_alignments(&reference, &hypothesis).contains(&counts), "{reference:?} {hypothesis:?} {counts:?}");
    }
}

#[test]
fn long_lines_need_no_grid() {
    // The grid would have 10^12 cells.
    let reference: Vec<u32> = (0..1_000_000).collect();
    let kept = reference.iter().filter(|&word| word % 1000 != 7);
    let hypothesis: Vec<u32> = kept.map(|&word| if word % 1000 == 500 { u32::MAX } else { word }).collect();
    let expected = Errors { substitutions: 1000, deletions: 1000, insertions: 0, reference_length: 1_000_000 };
    assert_eq!(Errors::between(&reference, &hypothesis), expected);
    assert_eq!(Errors::between(&reference, &[]).deletions, 1_000_000);
    assert_eq!(Errors::between(&[3], &reference).insertions, 999_999);
}

#[test]
fn spacing_and_composition_are_no_errors() {
    assert_eq!(word_errors("caf\u{e9}  au\tlait ", " cafe\u{301} au lait").total(), 0);
    let errors = character_errors("caf\u{e9}  au\tlait ", " cafe\u{301} au lait");
    assert_eq!((errors.total(), errors.reference_length), (0, 12));
}
