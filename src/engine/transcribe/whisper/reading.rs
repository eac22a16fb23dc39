//! What was heard in one window: its timed words, and whether to trust them.

use super::levels::FRAME_RATE;
use super::prefix::Language;
use super::times::boundaries;
use super::windows::Window;
use super::words::words;
use crate::engine::transcribe::Word;
use crate::lm::Alignment;
use crate::search::seq2seq::Hypothesis;
use crate::text::Tokenizer;

/// No token is spoken for this many loud frames. If one has as many, speech was passed over.
const LONGEST_TOKEN: usize = 3 * FRAME_RATE / 2;
/// A pause of this many frames cannot be inside a word.
const LONGEST_CLOSURE: usize = FRAME_RATE / 2;
/// The letters in "Thank you for watching" and its kin, and those in a loud second of real speech.
const LONGEST_INVENTION: usize = 22;
const SPEAKING_PACE: std::ops::Range<usize> = 6..35;

/// What is wrong with a reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// The search fell into a loop, or ran out of room.
    Broken,
    /// Some sound has no words. It may be music, or speech that Whisper skipped.
    Gap,
}

#[derive(Default)]
pub struct Reading {
    pub words: Vec<Word>,
    pub doubt: Option<Doubt>,
    /// `None` if there is no speech.
    pub language: Option<Language>,
    /// Whether Whisper by itself finds the words, and their end, likely enough.
    is_likely: bool,
}

/// What the network makes of a hypothesis, with no language model.
pub struct Evidence {
    /// Each token's score, and then the end's.
    pub scores: Vec<f32>,
    /// The attention of the rows that predict them.
    pub alignment: Alignment,
    /// The probability that the window has no speech.
    pub no_speech: f32,
}

impl Evidence {
    fn mean(&self) -> f32 {
        self.scores.iter().sum::<f32>() / self.scores.len() as f32
    }

    /// Whether the words are Whisper's invention. It thinks some real speech is none, but is then sure of the words,
    /// and they account for the sound.
    fn is_invented(&self, is_doubtful: bool) -> bool {
        self.no_speech > 0.6 && self.mean() < if is_doubtful { -0.5 } else { -0.8 }
    }
}

/// The frames, within `first..end`, of the loudest run of sound that has no long pause.
fn spoken(window: &Window, first: usize, end: usize) -> (usize, usize) {
    let loud: Vec<usize> = window.levels.loud(first..end).collect();
    let longest = loud.chunk_by(|a, b| b - a < LONGEST_CLOSURE).max_by_key(|run| run.len());
    longest.map_or((first, end), |run| (run[0].saturating_sub(2).max(first), end.min(run[run.len() - 1] + 3)))
}

impl Reading {
    pub fn new(
        window: &Window,
        hypothesis: &Hypothesis,
        evidence: &Evidence,
        language: &Language,
        tokenizer: &dyn Tokenizer,
    ) -> Self {
        let frames = window.levels.len().min(evidence.alignment.frames);
        let mut spelt = words(tokenizer, &hypothesis.tokens);
        let letters = spelt.iter().flat_map(|word| word.text.chars()).filter(|c| c.is_alphanumeric()).count();
        if letters == 0 {
            return Self::default();
        }
        let bounds = boundaries(&evidence.alignment, evidence.scores.len(), frames);
        let has_gap = bounds.windows(2).any(|token| window.levels.loud(token[0]..token[1]).count() > LONGEST_TOKEN);
        let is_doubtful = has_gap || hypothesis.looped || window.levels.range() < 10.0;
        // In a language that it hardly knows, Whisper takes speech for none and is unsure of every word.
        let pace = letters * FRAME_RATE / window.levels.loud(0..frames).count().max(1);
        let keeps_pace = !is_doubtful && letters > LONGEST_INVENTION && SPEAKING_PACE.contains(&pace);
        if !keeps_pace && evidence.is_invented(is_doubtful) {
            return Self::default();
        }
        let words = spelt.drain(..).map(|word| {
            let (first, end) = spoken(window, bounds[word.tokens.start], bounds[word.tokens.end]);
            let confidence = evidence.scores[word.tokens].iter().sum::<f32>().exp();
            Word {
                text: word.text,
                start: window.time(first),
                end: window.time(end),
                confidence,
                attached: word.attached,
            }
        });
        // Whisper passes over a far speaker beside a near one, and hears both if it is given them apart.
        let has_gap =
            has_gap || bounds.windows(2).any(|token| window.levels.stirring(token[0]..token[1]) > LONGEST_TOKEN);
        let doubt =
            if hypothesis.looped || hypothesis.truncated { Some(Doubt::Broken) } else { has_gap.then_some(Doubt::Gap) };
        let is_likely = evidence.mean() > -0.6 && evidence.scores.last() > Some(&-1.0);
        Self { words: words.collect(), doubt, language: Some(language.clone()), is_likely }
    }

    /// Whether a language model cannot have led the search away from the speech.
    pub fn is_sure(&self) -> bool {
        self.is_likely && self.doubt.is_none()
    }

    /// Whether it says about as much as `plain`, which no language model steered. Numbers in words may make it longer.
    pub fn is_as_full_as(&self, plain: &Self) -> bool {
        let letters = |reading: &Self| {
            reading.words.iter().flat_map(|word| word.text.chars()).filter(|c| c.is_alphanumeric()).count() as f32
        };
        let (own, other) = (letters(self), letters(plain));
        let fits = other > 0.0 && self.doubt != Some(Doubt::Broken) && (0.8 * other..1.4 * other + 10.0).contains(&own);
        fits || plain.doubt == Some(Doubt::Broken)
    }
}
