//! The training instances of the two maximum-entropy models. An instance's class is its word.

use foldhash::HashMap;

use crate::classes::Text;
use crate::classes::lists::Lists;

/// A feature has weights for at most this many words. One that is commoner constrains next to nothing, and this
/// keeps the work for an instance from growing with the lexicon.
pub const MOST_WORDS: usize = 4096;
/// The longest substring, in characters. Of a word twice as long, only its two ends are read.
const LONGEST: usize = 16;
/// Above this many words of text, the contexts of the commonest words are sampled.
const MOST_CONTEXTS: u64 = 500_000;

/// Instances, in the order of their words.
pub struct Instances {
    /// The features of each, which are distinct.
    pub features: Lists<u32>,
    /// Word `w` has the instances from `firsts[w]` up to `firsts[w + 1]`.
    pub firsts: Vec<usize>,
    pub feature_count: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Beginning,
    Inside,
    End,
}

/// One instance for each word: its substrings that another word has in the same kind of place.
pub fn substrings(text: &Text) -> Instances {
    let (mut numbers, mut counts, mut all) = (HashMap::default(), Vec::<usize>::new(), Lists::default());
    for word in &text.words {
        let bounds: Vec<usize> = word.char_indices().map(|(at, _)| at).chain([word.len()]).collect();
        let (len, mut own) = (bounds.len() - 1, Vec::new());
        for start in (0..len).filter(|&start| start < LONGEST || len - start <= LONGEST) {
            for end in start + 1..=len.min(start + LONGEST) {
                let places =
                    [(Place::Beginning, start == 0), (Place::Inside, start > 0 && end < len), (Place::End, end == len)];
                for (place, _) in places.into_iter().filter(|place| place.1) {
                    let next = numbers.len() as u32;
                    own.push(*numbers.entry((place, &word[bounds[start]..bounds[end]])).or_insert(next));
                }
            }
        }
        own.sort_unstable();
        own.dedup();
        counts.resize(numbers.len(), 0);
        own.iter().for_each(|&feature| counts[feature as usize] += 1);
        all.push(own);
    }
    let mut features = Lists::default();
    for word in 0..all.len() {
        features
            .push(all[word].iter().copied().filter(|&feature| (2..=MOST_WORDS).contains(&counts[feature as usize])));
    }
    Instances { features, firsts: (0..=text.words.len()).collect(), feature_count: counts.len() }
}

/// One instance for each word of running text: the two words before it and the two after, within its sentence.
pub fn contexts(text: &Text) -> Instances {
    let taken = |most: u32| text.counts.iter().map(|&count| u64::from(count.min(most))).sum::<u64>();
    let mut most = text.counts[0];
    while most > 1 && taken(most) > MOST_CONTEXTS {
        most -= most.div_ceil(16);
    }
    let (boundary, mut seen, mut found) = (text.boundary(), vec![0; text.words.len()], Vec::new());
    for sentence in text.tokens.split(|&token| token == boundary) {
        for (at, &word) in sentence.iter().enumerate() {
            // Evenly through the text.
            let (count, seen) = (u64::from(text.counts[word as usize]), &mut seen[word as usize]);
            *seen += 1;
            if *seen * u64::from(most) / count > (*seen - 1) * u64::from(most) / count {
                let beside = |step| at.checked_add_signed(step).and_then(|at| sentence.get(at)).unwrap_or(&boundary);
                found.push((word, [4 * beside(-2), 4 * beside(-1) + 1, 4 * beside(1) + 2, 4 * beside(2) + 3]));
            }
        }
    }
    let (by_word, mut features) = (Lists::of(text.words.len(), found), Lists::default());
    by_word.items.into_iter().for_each(|context| features.push(context));
    let firsts = by_word.firsts.into_iter().map(|first| first as usize).collect();
    Instances { features, firsts, feature_count: 4 * (text.words.len() + 1) }
}
