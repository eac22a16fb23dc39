//! A prior for the exchange algorithm: words of one class tend to start and end alike.
//!
//! A word that occurs once or twice has too few neighbours to show its class, and would go wherever they happen to
//! fit. So each class also has a Dirichlet-multinomial model of its distinct words' first and last letters, and
//! a word is likelier in a class that has many. This counts once for each word, so for common ones the neighbours decide.

use foldhash::HashMap;

use crate::base::{Result, try_filled};
use crate::text::Edges;

/// The first and last letters that are modelled.
const PATTERNS: [(usize, usize); 3] = [(2, 0), (0, 2), (1, 0)];
/// The most kinds of edge that are told apart, for each pattern. Rarer ones count as one.
const KINDS: usize = 512;
/// The count that every class starts with for each kind.
const PRIOR_COUNT: f64 = 0.2;
/// How much a word's edges count beside its neighbours, and how strongly it is drawn to classes of many words.
/// Both were chosen on held-out Dholuo.
const EDGES: f64 = 0.7;
const OPENNESS: f64 = 1.3;

pub struct Spelling {
    classes: usize,
    /// For each word, its rows of `counts`.
    rows: Vec<[u16; PATTERNS.len()]>,
    /// `[kinds, classes]`: the words of each class with each edge.
    counts: Vec<u32>,
    sizes: Vec<u32>,
    /// By a count, and by a class's size: their terms in a word's log-probability, times the weight.
    by_count: Vec<f32>,
    by_size: Vec<f32>,
}

impl Spelling {
    /// The prior of `words`, which start in `classes` of so many as `count`. A `weight` of 0 turns it off.
    pub fn new(words: &[String], classes: &[u32], count: usize, weight: f64) -> Result<Self> {
        let (edges, mut rows) =
            (words.iter().map(|word| Edges::of(word)).collect::<Vec<_>>(), vec![[0; PATTERNS.len()]; words.len()]);
        let mut kinds = [0; PATTERNS.len()];
        for (at, pattern) in PATTERNS.into_iter().enumerate() {
            let mut numbers = HashMap::default();
            for (row, edges) in rows.iter_mut().zip(&edges) {
                let next = numbers.len().min(KINDS - 1);
                row[at] = (at * KINDS + *numbers.entry(edges.cut(pattern)).or_insert(next)) as u16;
            }
            kinds[at] = numbers.len().min(KINDS);
        }
        let by_count = (0..=words.len()).map(|n| (weight * EDGES * (n as f64 + PRIOR_COUNT).ln()) as f32).collect();
        let by_size = |n: f64| {
            let shares: f64 = kinds.iter().map(|&kinds| (n + PRIOR_COUNT * kinds as f64).ln()).sum();
            (weight * (OPENNESS * (n + 1.0).ln() - EDGES * shares)) as f32
        };
        let by_size = (0..=words.len()).map(|n| by_size(n as f64)).collect();
        let counts = try_filled(0, PATTERNS.len() * KINDS * count)?;
        let mut prior = Self { classes: count, rows, counts, sizes: vec![0; count], by_count, by_size };
        (0..words.len()).for_each(|word| prior.add(word, classes[word], 1));
        Ok(prior)
    }

    /// Adds `word` to `class`, or with a `sign` of -1 takes it out.
    pub fn add(&mut self, word: usize, class: u32, sign: i32) {
        let places = self.rows[word].map(|row| usize::from(row) * self.classes + class as usize);
        places.into_iter().for_each(|place| self.counts[place] = self.counts[place].wrapping_add_signed(sign));
        self.sizes[class as usize] = self.sizes[class as usize].wrapping_add_signed(sign);
    }

    /// What the prior gains if `word`, which is in no class, joins `class`.
    #[inline]
    pub fn gain(&self, word: usize, class: u32) -> f64 {
        let count = |row: u16| self.counts[usize::from(row) * self.classes + class as usize];
        let edges: f32 = self.rows[word].iter().map(|&row| self.by_count[count(row) as usize]).sum();
        (edges + self.by_size[self.sizes[class as usize] as usize]).into()
    }
}
