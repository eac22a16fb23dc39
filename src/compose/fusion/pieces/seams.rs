//! Guesses, without running the model, how many of its pieces an unfinished word will take.
//!
//! To a model with a large vocabulary, a word of one piece is cheap, and a misspelling or a run of glued
//! words is dear. A flat advance cannot tell them apart, so a beam would fill with words that never end.

/// With a vocabulary of at most this size, pieces are so short that the flat advance covers them.
const SMALL_VOCABULARY: f32 = 500.0;

pub(super) struct Seams {
    /// The model's pieces, sorted, in lower case and without spaces. Empty if seams are free.
    pieces: Vec<String>,
    /// The advance for each seam: the more pieces there are to choose from, the dearer each is.
    pub advance: f32,
}

fn folded(text: &[u8]) -> String {
    String::from_utf8_lossy(text.trim_ascii()).to_lowercase()
}

impl Seams {
    /// For a model whose tokens have these `spellings`.
    pub fn new(spellings: &[Box<[u8]>]) -> Self {
        let advance = (SMALL_VOCABULARY / spellings.len() as f32).ln();
        if advance >= 0.0 {
            return Self { pieces: Vec::new(), advance: 0.0 };
        }
        let mut pieces: Vec<String> = spellings.iter().map(|text| folded(text)).collect();
        pieces.sort_unstable();
        pieces.dedup();
        Self { pieces, advance }
    }

    /// How often a new piece must begin within `word`, if each runs for as long as it can.
    pub fn count(&self, word: &[u8]) -> u32 {
        if self.pieces.is_empty() {
            return 0;
        }
        let word = folded(word);
        let (mut seams, mut start) = (0, 0);
        for (at, letter) in word.char_indices() {
            if at > start && !self.begins_a_piece(&word[start..at + letter.len_utf8()]) {
                (seams, start) = (seams + 1, at);
            }
        }
        seams
    }

    fn begins_a_piece(&self, text: &str) -> bool {
        let first = self.pieces.partition_point(|piece| piece.as_str() < text);
        self.pieces.get(first).is_some_and(|piece| piece.starts_with(text))
    }
}
