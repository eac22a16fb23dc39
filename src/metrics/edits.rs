//! Word and character error rates: the fewest edits that turn a reference into a hypothesis.

use std::iter::Sum;
use std::ops::{Add, AddAssign};

use crate::text::{nfc, words};

/// The edits of one best alignment, or the sum of many. Alignments that tie may split the total differently.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Errors {
    /// Units of the reference that the hypothesis replaces.
    pub substitutions: u64,
    /// Units of the reference that the hypothesis leaves out.
    pub deletions: u64,
    /// Units that the hypothesis adds.
    pub insertions: u64,
    /// Units in the reference.
    pub reference_length: u64,
}

/// Compares the words of two sentences, in Unicode NFC. Letter case and punctuation count.
pub fn word_errors(reference: &str, hypothesis: &str) -> Errors {
    let (reference, hypothesis) = (nfc(reference), nfc(hypothesis));
    Errors::between(&words(reference.as_bytes()).collect::<Vec<_>>(), &words(hypothesis.as_bytes()).collect::<Vec<_>>())
}

/// Compares the characters of two sentences, in Unicode NFC, with one space between words.
pub fn character_errors(reference: &str, hypothesis: &str) -> Errors {
    let characters = |text| {
        let text = words(nfc(text).as_bytes()).collect::<Vec<_>>().join(&b' ');
        String::from_utf8_lossy(&text).chars().collect::<Vec<_>>()
    };
    Errors::between(&characters(reference), &characters(hypothesis))
}

/// The furthest point that some number of edits reaches on one diagonal of the alignment grid.
#[derive(Clone, Copy)]
struct Reach {
    /// Units of the reference used.
    row: isize,
    substitutions: isize,
}

impl Errors {
    /// Aligns two sequences by Ukkonen's furthest-reaching paths. Memory is linear, and time is
    /// about their length plus the square of the number of edits.
    pub fn between<T: PartialEq>(reference: &[T], hypothesis: &[T]) -> Self {
        const NOWHERE: Reach = Reach { row: isize::MIN / 2, substitutions: 0 };
        let (rows, columns) = (reference.len() as isize, hypothesis.len() as isize);
        // A diagonal is numbered column - row, which is also insertions - deletions.
        let goal = columns - rows;
        let slot = |diagonal: isize| (diagonal + rows + 1) as usize;
        let mut reach = vec![NOWHERE; slot(columns + 2)];
        reach[slot(0)] = Reach { row: -1, substitutions: -1 };
        let mut edits = 0;
        while reach[slot(goal)].row < rows {
            // No best alignment has more edits than the longer side has units, which rules out far diagonals.
            let spare = rows.max(columns) - edits;
            let (first, last) = ((-edits).max(-rows).max(goal - spare), edits.min(columns).min(goal + spare));
            let mut inserted = reach[slot(first - 1)];
            for diagonal in first..=last {
                let (old, above) = (reach[slot(diagonal)], reach[slot(diagonal + 1)]);
                let deleted = Reach { row: above.row + 1, ..above };
                let substituted = Reach { row: old.row + 1, substitutions: old.substitutions + 1 };
                let end = rows.min(columns - diagonal);
                let moves = [substituted, deleted, inserted].into_iter().filter(|step| step.row <= end);
                let mut best = moves.fold(old, |best, step| if step.row > best.row { step } else { best });
                if best.row >= 0 {
                    let ahead =
                        reference[best.row as usize..].iter().zip(&hypothesis[(best.row + diagonal) as usize..]);
                    best.row += ahead.take_while(|(left, right)| left == right).count() as isize;
                }
                reach[slot(diagonal)] = best;
                inserted = old;
            }
            edits += 1;
        }
        let substitutions = reach[slot(goal)].substitutions;
        let gaps = edits - 1 - substitutions;
        Self {
            substitutions: substitutions as u64,
            deletions: ((gaps - goal) / 2) as u64,
            insertions: ((gaps + goal) / 2) as u64,
            reference_length: rows as u64,
        }
    }

    /// All edits.
    pub fn total(&self) -> u64 {
        self.substitutions + self.deletions + self.insertions
    }

    /// Edits for each hundred units of the reference; an empty reference counts as one unit.
    pub fn percent(&self) -> f64 {
        100.0 * self.total() as f64 / self.reference_length.max(1) as f64
    }
}

impl Add for Errors {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            substitutions: self.substitutions + other.substitutions,
            deletions: self.deletions + other.deletions,
            insertions: self.insertions + other.insertions,
            reference_length: self.reference_length + other.reference_length,
        }
    }
}

impl AddAssign for Errors {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Errors {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}
