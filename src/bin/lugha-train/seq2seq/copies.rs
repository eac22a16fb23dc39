//! Made-up pairs that teach a new translator to copy names and numbers.
//!
//! On little text a network learns each name by heart, and garbles those that it has not met. So words that both sides
//! of a pair have are dealt out again at random, where nothing but copying can predict them.

use std::collections::{BTreeSet, HashMap, HashSet};

use fastrand::Rng;

/// Shorter words are alike in two languages by chance, unless they are numbers.
const SHORTEST: usize = 3;

/// `line` in pieces: its words, and each character between them. A capital after a small letter starts a word, as
/// names take prefixes in the manner of isiZulu's "eGoli".
fn pieces(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let neighbours = line.chars().zip(line.char_indices().skip(1));
        let is_joined = |a: char, b: char| {
            (a.is_numeric() && b.is_numeric())
                || (a.is_alphabetic() && b.is_alphabetic() && !(a.is_lowercase() && b.is_uppercase()))
        };
        let end = neighbours.filter(|&(a, (_, b))| !is_joined(a, b)).map(|(_, (at, _))| at).next();
        let piece;
        (piece, line) = line.split_at(end.unwrap_or(line.len()));
        (!piece.is_empty()).then_some(piece)
    })
}

fn is_number(word: &str) -> bool {
    word.starts_with(char::is_numeric)
}

/// The words of `source` that `target` has too.
fn carried<'a>(source: &'a str, target: &str) -> Vec<&'a str> {
    let there: HashSet<_> = pieces(target).collect();
    pieces(source)
        .filter(|word| (is_number(word) || word.chars().count() >= SHORTEST) && there.contains(word))
        .collect()
}

/// The pairs that carry a word over.
#[derive(Default)]
pub struct Copies(Vec<[String; 2]>);

impl Copies {
    pub fn see(&mut self, pair: [&str; 2]) {
        if !carried(pair[0], pair[1]).is_empty() {
            self.0.push(pair.map(String::from));
        }
    }

    /// `count` pairs, or twice as many as carry a word over if that is fewer. By turns they are a list of such words on
    /// both sides, and a real pair with others in the place of its own.
    pub fn make(&self, count: usize) -> Vec<[String; 2]> {
        let all: BTreeSet<_> = self.0.iter().flat_map(|[source, target]| carried(source, target)).collect();
        let (numbers, names): (Vec<&str>, Vec<&str>) = all.iter().partition(|word| is_number(word));
        let (all, mut random) = (Vec::from_iter(all), Rng::with_seed(0));
        let mut real = Vec::from_iter(&self.0);
        random.shuffle(&mut real);
        let made = real.into_iter().flat_map(|pair| {
            let list: Vec<_> = (0..random.usize(2..=10)).map(|_| all[random.usize(..all.len())]).collect();
            let swaps: HashMap<_, _> = (carried(&pair[0], &pair[1]).into_iter())
                .map(|word| {
                    let alike = if is_number(word) { &numbers } else { &names };
                    (word, alike[random.usize(..alike.len())])
                })
                .collect();
            let swapped = pair.each_ref().map(|side| pieces(side).map(|one| *swaps.get(one).unwrap_or(&one)).collect());
            [[list.join(" "), list.join(" ")], swapped]
        });
        made.take(count).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_are_carried_over() {
        let found = carried("On 1 May 2015 a Durban bus left Umlazi", "Ngo-2015 a ibhasi laseDurban lashiya eMlazi");
        assert_eq!(found, ["2015", "Durban"]);
    }

    #[test]
    fn made_up_pairs_change_both_sides_alike() {
        let mut copies = Copies::default();
        copies.see(["Good day", "Sawubona"]);
        assert!(copies.make(10).is_empty());
        let towns = ["Durban", "Soweto", "Umlazi", "Ulundi", "Éshowe"];
        for (number, town) in towns.iter().enumerate() {
            copies.see([&format!("Bus {number}, to {town}."), &format!("Ibhasi {number}, eliya e{town}.")]);
        }
        assert_eq!(copies.make(3).len(), 3);
        let (made, mut moved) = (copies.make(99), 0);
        assert_eq!(made.len(), 10);
        for two in made.chunks(2) {
            assert_eq!(two[0][0], two[0][1]);
            let (number, town) = two[1][0]["Bus ".len()..].trim_end_matches('.').split_once(", to ").unwrap();
            assert_eq!(two[1][1], format!("Ibhasi {number}, eliya e{town}."));
            moved += usize::from(towns[number.parse::<usize>().unwrap()] != town);
        }
        assert!(moved > 0);
    }
}
