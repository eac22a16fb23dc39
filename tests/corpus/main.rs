//! Cleaning, splitting, selecting and comparing text.
#![cfg(feature = "cli")]

#[path = "../common/mod.rs"]
mod common;

mod cleaning;
mod distances;
mod pairs;
mod selecting;
mod splitting;

use common::command::Folder;

/// Levenshtein distance, from the whole grid.
fn edits(a: &str, b: &str) -> usize {
    let mut row: Vec<usize> = (0..=b.chars().count()).collect();
    for ours in a.chars() {
        let above = std::mem::take(&mut row);
        row.push(above[0] + 1);
        for (at, theirs) in b.chars().enumerate() {
            row.push((above[at] + usize::from(ours != theirs)).min(above[at + 1] + 1).min(row[at] + 1));
        }
    }
    row[row.len() - 1]
}

/// Whether `a` and `b` are at least so many `percent` alike.
fn are_alike(a: &str, b: &str, percent: usize) -> bool {
    let (ours, theirs) = (a.chars().count(), b.chars().count());
    let most = (100 - percent) * ours.max(theirs) / 100;
    ours.abs_diff(theirs) <= most && edits(a, b) <= most
}

/// A word of up to `longest` letters, of which two share their low byte.
fn random_word(random: &mut fastrand::Rng, longest: usize) -> String {
    (0..random.usize(1..=longest)).map(|_| ['a', 'b', 'š', 'ɓ'][random.usize(..4)]).collect()
}

fn lines_in(folder: &Folder, name: &str) -> Vec<String> {
    String::from_utf8(folder.read(name)).unwrap().lines().map(String::from).collect()
}
