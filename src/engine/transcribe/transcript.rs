//! What a recogniser hands back: timed words, grouped into segments.

use crate::base::Error;

/// A pause of this many seconds ends a segment.
const PAUSE: f64 = 1.0;
/// A segment of this many seconds ends at the next short pause, and one of twice as many at the next word.
const LONG: f64 = 15.0;
const SHORT_PAUSE: f64 = 0.25;

/// One word with its punctuation or, in a script without spaces, a character or a few.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Word {
    /// The word, with no spaces round it.
    pub text: String,
    /// Seconds from the start of the recording.
    pub start: f64,
    /// Seconds from the start of the recording.
    pub end: f64,
    /// From 0 to 1, by the acoustic model alone.
    pub confidence: f32,
    /// Whether it follows the word before it without a space.
    #[serde(skip)]
    pub attached: bool,
}

impl Word {
    /// Whether it seems to end a sentence. "Mr." and "J." do not.
    fn ends_sentence(&self) -> bool {
        let text = self.text.trim_end_matches(['"', '\'', '”', '’', '»', ')', '」']);
        let is_title = text.strip_suffix('.').is_some_and(|stem| {
            stem.starts_with(char::is_uppercase) && (stem.chars().count() == 1 || TITLES.contains(&stem))
        });
        !is_title && text.ends_with(['.', '?', '!', '。', '？', '！', '؟', '।', '።', '။'])
    }
}

const TITLES: [&str; 9] = ["Mr", "Mrs", "Ms", "Dr", "St", "Prof", "Sr", "Sra", "Bw"];

/// `words` as running text.
pub fn text_of<'a>(words: impl IntoIterator<Item = &'a Word>) -> String {
    let mut text = String::new();
    for word in words {
        if !(word.attached || text.is_empty()) {
            text.push(' ');
        }
        text.push_str(&word.text);
    }
    text
}

/// A sentence, or the words between two pauses. It has at least one word.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Segment {
    /// The words as running text, on one line.
    pub text: String,
    /// The start of the first word.
    pub start: f64,
    /// The end of the last word.
    pub end: f64,
    /// The mean of the words' confidences.
    pub confidence: f32,
    /// The words, in order. They do not overlap.
    pub words: Vec<Word>,
}

/// What is known of a recording once all of it has been heard.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Summary {
    /// Its length.
    pub seconds: f64,
    /// The code of the language that was given or detected, if any was.
    pub language: Option<String>,
    /// The probability of that language, if it was detected.
    pub language_probability: Option<f32>,
}

/// News of one recording: any number of segments, and then one of the other two.
#[derive(Debug)]
pub enum Event {
    /// The next segment. It is final.
    Segment(Segment),
    /// The recording is done.
    Done(Summary),
    /// The recording, or the rest of it, cannot be read. The others go on.
    Failed(Error),
}

/// All that was heard in one recording.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Transcript {
    /// Its length and language.
    #[serde(flatten)]
    pub summary: Summary,
    /// In order of time.
    pub segments: Vec<Segment>,
}

impl Transcript {
    /// All its words as running text, on one line.
    pub fn text(&self) -> String {
        text_of(self.segments.iter().flat_map(|segment| &segment.words))
    }
}

/// Groups a recording's words into segments as they come.
#[derive(Debug, Default)]
pub struct Segmenter {
    words: Vec<Word>,
    time: f64,
}

impl Segmenter {
    /// Takes the next word, moved so as not to overlap the last, and gives the segment before it if it opens one.
    pub fn push(&mut self, mut word: Word) -> Option<Segment> {
        word.start = word.start.max(self.time);
        word.end = word.end.max(word.start);
        self.time = word.end;
        let opens = self.words.first().zip(self.words.last()).is_some_and(|(first, last)| {
            let (pause, length) = (word.start - last.end, last.end - first.start);
            last.ends_sentence() || pause >= if length < LONG { PAUSE } else { SHORT_PAUSE } || length >= 2.0 * LONG
        });
        let closed = if opens { self.finish() } else { None };
        self.words.push(word);
        closed
    }

    /// The segment that is still open, if there is one.
    pub fn finish(&mut self) -> Option<Segment> {
        let words = std::mem::take(&mut self.words);
        Some(Segment {
            start: words.first()?.start,
            end: words.last()?.end,
            text: text_of(&words),
            confidence: words.iter().map(|word| word.confidence).sum::<f32>() / words.len() as f32,
            words,
        })
    }
}
