//! Joining the scores of overlapping windows into one run of frames.
//!
//! Two windows may put the same letter in different frames, so a cut at a fixed place can write it twice or not at
//! all. The cut is made where both windows read the same tokens in the same frames.

use std::cmp::Reverse;

use super::windows::Window;
use crate::text::alphabet::Alphabet;

/// Tokens that agree on each side of a cut are counted up to this many.
const ENOUGH: usize = 4;
/// The logit of a token that is ruled out, beside a certain one's zero.
const NEVER: f32 = -100.0;

pub(super) struct Joiner {
    columns: usize,
    blank: usize,
    /// What a pause is written as: the separator, if there is one.
    pause: usize,
    /// A seam with this many frames of blanks is in a pause between words.
    long_pause: usize,
    /// The last window's scores for its closing seam.
    held: Vec<f32>,
}

impl Joiner {
    pub fn new(alphabet: &Alphabet, long_pause: usize) -> Self {
        let (blank, pause) = (alphabet.blank() as usize, alphabet.separator().unwrap_or(alphabet.blank()) as usize);
        Self { columns: alphabet.len(), blank, pause, long_pause, held: Vec::new() }
    }

    /// Forgets the recording so far.
    pub fn reset(&mut self) {
        self.held.clear();
    }

    /// Makes `frame` say for certain that no word is being spoken.
    pub fn write_pause(&self, frame: &mut [f32]) {
        frame.fill(NEVER);
        frame[self.pause] = 0.0;
    }

    /// Takes the `[frames, columns]` scores of the next window, and gives the frames that are now settled.
    pub fn join<'a>(&mut self, window: &Window, scores: &'a mut [f32]) -> &'a [f32] {
        let (columns, size) = (self.columns, scores.len());
        let at = |frame: usize| (frame * columns).min(size);
        let start = at(window.opening);
        let seam = &mut scores[start..size.min(start + self.held.len())];
        let (old, new) = (self.best_tokens(&self.held[..seam.len()]), self.best_tokens(seam));
        let cut = best_cut(&old, &new, self.blank);
        seam[..cut * columns].copy_from_slice(&self.held[..cut * columns]);
        // In a long pause, each window may have left the separator to the other.
        let is_blank = |&frame: &usize| old[frame] == self.blank && new[frame] == self.blank;
        let quiet = (0..cut).rev().take_while(is_blank).count() + (cut..old.len()).take_while(is_blank).count();
        if quiet >= self.long_pause && cut < old.len() && is_blank(&cut) {
            self.write_pause(&mut seam[cut * columns..][..columns]);
        }
        let closing = window.closing.as_ref().map_or(size..size, |seam| at(seam.start)..at(seam.end));
        self.held.clear();
        self.held.extend_from_slice(&scores[closing.clone()]);
        &scores[start..closing.start]
    }

    fn best_tokens(&self, scores: &[f32]) -> Vec<usize> {
        scores.chunks_exact(self.columns).map(best_token).collect()
    }
}

pub(super) fn best_token(frame: &[f32]) -> usize {
    (0..frame.len()).max_by(|&a, &b| frame[a].total_cmp(&frame[b])).unwrap_or(0)
}

/// The frame from which the `new` window's reading replaces the `old` one's: that with the most agreeing tokens on
/// both sides of it, then on either side, then the most agreeing frames, and then the nearest to the middle.
fn best_cut(old: &[usize], new: &[usize], blank: usize) -> usize {
    let agreement = |frames: &mut dyn Iterator<Item = usize>| {
        let agreed = frames.take_while(|&frame| old[frame] == new[frame]);
        let (tokens, frames) =
            agreed.fold((0, 0), |(tokens, frames), at| (tokens + usize::from(old[at] != blank), frames + 1));
        (tokens.min(ENOUGH), frames.min(ENOUGH))
    };
    let merit = |&cut: &usize| {
        let (left, right) = (agreement(&mut (0..cut).rev()), agreement(&mut (cut..old.len())));
        (left.0.min(right.0), left.0.max(right.0), left.1.min(right.1), Reverse(cut.abs_diff(old.len() / 2)))
    };
    (0..=old.len()).max_by_key(merit).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::{Joiner, Window};
    use crate::text::alphabet::Alphabet;

    const TOKENS: &str = "_|abcde";

    /// The text of two windows that share all their frames, each written as one token a frame.
    fn joined(old: &str, new: &str) -> String {
        let alphabet = Alphabet::new(&["<blank>", "|", "a", "b", "c", "d", "e"], &Default::default()).unwrap();
        let (mut joiner, mut read) = (Joiner::new(&alphabet, 8), Vec::new());
        for (frames, closing) in [(old, Some(0..old.len())), (new, None)] {
            let frame = |best| TOKENS.chars().map(move |token| f32::from(token == best));
            let mut scores: Vec<f32> = frames.chars().flat_map(frame).collect();
            let settled = joiner.join(&Window { samples: Vec::new(), opening: 0, closing }, &mut scores);
            read.extend(joiner.best_tokens(settled));
        }
        assert_eq!(read.len(), old.len());
        read.dedup();
        read.into_iter().filter(|&token| token > 0).map(|token| &TOKENS[token..=token]).collect()
    }

    #[test]
    fn a_letter_that_moves_across_the_middle_is_written_once() {
        for (old, new) in [("a_b_c___d_e_", "a_b____cd_e_"), ("a___c____e__", "a______c_e__")] {
            let text = old.replace('_', "");
            assert_eq!((joined(old, new), joined(new, old)), (text.clone(), text));
        }
    }

    #[test]
    fn a_long_pause_parts_words() {
        assert_eq!(joined("a____________|b", "a|____________b"), "a|b");
        assert_eq!(joined("_a___________|_", "_|___________b_"), "a|b");
    }
}
