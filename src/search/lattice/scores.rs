//! The parts of a path's score, and how they are weighed. All are natural logarithms.

/// What a link adds to a path, or the sums of a path.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scores {
    /// That of the acoustic or the translation model.
    pub acoustic: f64,
    /// The first pass's language score. In Kaldi it holds pronunciations and transitions too.
    pub first_pass: f64,
    /// The part of that which the new model may replace.
    pub old: f64,
    /// The new model's.
    pub new: f64,
    /// The number of words.
    pub words: u32,
    /// The number of those that the new model lacks.
    pub unknown: u32,
}

impl std::ops::AddAssign for Scores {
    fn add_assign(&mut self, other: Self) {
        self.acoustic += other.acoustic;
        self.first_pass += other.first_pass;
        self.old += other.old;
        self.new += other.new;
        self.words += other.words;
        self.unknown += other.unknown;
    }
}

/// How [`Scores`] make one number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Weights {
    /// That of the language score, beside the acoustic score's 1.
    pub lm_weight: f64,
    /// How much of the old model's score the new one's replaces, from 0 to 1.
    pub lm_share: f64,
    /// Added for each word.
    pub word_bonus: f64,
    /// Taken from the new model's score for each word that it lacks.
    pub unknown_penalty: f64,
}

/// A weight of zero changes nothing, even beside minus infinity.
fn weighted(weight: f64, score: f64) -> f64 {
    if weight == 0.0 { 0.0 } else { weight * score }
}

impl Weights {
    /// The language score after rescoring.
    pub fn language(&self, scores: &Scores) -> f64 {
        let new = scores.new - self.unknown_penalty * f64::from(scores.unknown);
        scores.first_pass + weighted(self.lm_share, new - scores.old)
    }

    /// What paths are ranked by.
    pub fn total(&self, scores: &Scores) -> f64 {
        scores.acoustic + weighted(self.lm_weight, self.language(scores)) + self.word_bonus * f64::from(scores.words)
    }
}
