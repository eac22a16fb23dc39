//! Places words that were never seen by their first and last letters, as the rare words that look like them lie.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::text::Edges;

/// A class takes unseen words only if it holds this many rare ones.
const OPEN_CLASS: usize = 5;
/// A shape needs this many rare words, or more where there would otherwise be over `MOST_SHAPES`.
const LEAST_WORDS: usize = 30;
const MOST_SHAPES: usize = 1000;
/// The classes that one shape is spread over.
const SPREAD: usize = 12;

/// For each shape, its likeliest classes and their shares.
pub struct Placing(HashMap<Edges, Vec<(u32, f64)>>);

impl Placing {
    /// Learns from `rare` words and their classes. Each pattern in turn takes the shapes that enough words still have.
    pub fn new<'a>(rare: impl Iterator<Item = (&'a str, u32)>) -> Self {
        let mut left: Vec<(Edges, u32)> = rare.map(|(word, class)| (Edges::of(word), class)).collect();
        let mut sizes = HashMap::<u32, usize>::default();
        left.iter().for_each(|&(_, class)| *sizes.entry(class).or_default() += 1);
        left.retain(|(_, class)| sizes[class] >= OPEN_CLASS);
        let (least, mut shapes) = (LEAST_WORDS.max(left.len() / MOST_SHAPES), HashMap::default());
        for pattern in Edges::PATTERNS {
            let mut groups = HashMap::<Edges, Vec<u32>>::default();
            for (shape, class) in left.iter().filter_map(|&(edges, class)| Some((edges.cut(pattern)?, class))) {
                groups.entry(shape).or_default().push(class);
            }
            groups.retain(|_, classes| classes.len() >= if pattern == (0, 0) { OPEN_CLASS } else { least });
            left.retain(|(edges, _)| !edges.cut(pattern).is_some_and(|shape| groups.contains_key(&shape)));
            shapes.extend(groups.into_iter().map(|(shape, classes)| (shape, shares(classes))));
        }
        Self(shapes)
    }

    /// The name of each shape's token and its classes, in the order of the names.
    pub fn shapes(&self) -> Vec<(String, &[(u32, f64)])> {
        let mut shapes: Vec<_> = self.0.iter().map(|(shape, classes)| (shape.name(), &classes[..])).collect();
        shapes.sort_by(|a, b| a.0.cmp(&b.0));
        shapes
    }

    /// The classes of an unseen `word`, if any shape fits it.
    pub fn classes(&self, word: &str) -> Option<&[(u32, f64)]> {
        let edges = Edges::of(word);
        Edges::PATTERNS.into_iter().find_map(|pattern| self.0.get(&edges.cut(pattern)?)).map(Vec::as_slice)
    }
}

fn shares(mut classes: Vec<u32>) -> Vec<(u32, f64)> {
    classes.sort_unstable();
    let mut runs: Vec<&[u32]> = classes.chunk_by(|a, b| a == b).collect();
    runs.sort_by_key(|run| Reverse(run.len()));
    runs.truncate(SPREAD);
    let total: usize = runs.iter().map(|run| run.len()).sum();
    runs.iter().map(|run| (run[0], run.len() as f64 / total as f64)).collect()
}
