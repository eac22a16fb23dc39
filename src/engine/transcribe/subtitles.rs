//! Subtitles: a transcript cut into cues that can be read, as SubRip or WebVTT.

use std::fmt::Write;

use unicode_normalization::char::is_combining_mark;

use super::{Segment, Word, text_of};

/// The widest line, in Latin letters. A cue has up to two.
const LINE: usize = 42;
/// The longest that a cue is spoken for, and the shortest that it is shown for if the next leaves room, in seconds.
const LONGEST: f64 = 7.0;
const SHORTEST: f64 = 1.0;

/// A format of subtitles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subtitles {
    /// SubRip, or `.srt`.
    SubRip,
    /// WebVTT, or `.vtt`.
    WebVtt,
}

impl Subtitles {
    /// The whole file for `segments`. Cues do not overlap, and none spans two segments.
    pub fn of(self, segments: &[Segment]) -> String {
        let mut cues = Vec::new();
        segments.iter().filter(|segment| !segment.words.is_empty()).for_each(|segment| cut(&segment.words, &mut cues));
        let mut out = String::from(if self == Self::WebVtt { "WEBVTT\n\n" } else { "" });
        let milliseconds = |seconds: f64| (seconds * 1e3).round() as u64;
        let mut time = 0;
        for (index, words) in cues.iter().enumerate() {
            let next = cues.get(index + 1).map_or(words[words.len() - 1].end, |next| next[0].start);
            let end = words[words.len() - 1].end.max(next.min(words[0].start + SHORTEST));
            let start = milliseconds(words[0].start).max(time);
            time = milliseconds(end).max(start + 1);
            if self == Self::SubRip {
                let _ = writeln!(out, "{}", index + 1);
            }
            let _ = writeln!(out, "{} --> {}", self.clock(start), self.clock(time));
            let (first, second) = words.split_at(line_break(words));
            for line in [first, second].into_iter().filter(|line| !line.is_empty()) {
                let _ = writeln!(out, "{}", self.escape(&text_of(line).replace(char::is_control, " ")));
            }
            out.push('\n');
        }
        out
    }

    fn clock(self, time: u64) -> String {
        let point = if self == Self::SubRip { ',' } else { '.' };
        format!("{:02}:{:02}:{:02}{point}{:03}", time / 3_600_000, time / 60_000 % 60, time / 1000 % 60, time % 1000)
    }

    /// SubRip has no escapes, so an invisible word joiner keeps players from seeing a tag or a time.
    fn escape(self, text: &str) -> String {
        match self {
            Self::SubRip => text.replace('<', "<\u{2060}").replace('{', "{\u{2060}").replace("-->", "--\u{2060}>"),
            Self::WebVtt => text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        }
    }
}

/// The width of `words` on screen, where Han, kana and Hangul are twice as wide as other letters.
fn width(words: &[Word]) -> usize {
    let of = |character: char| match character {
        _ if is_combining_mark(character) => 0,
        '\u{2e80}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{ff01}'..='\u{ff60}' | '\u{20000}'.. => 2,
        _ => 1,
    };
    text_of(words).chars().map(of).sum()
}

/// The number of words on the first line: all if they fit, or else as many as make the two lines most alike.
fn line_break(words: &[Word]) -> usize {
    let wider = |&at: &usize| width(&words[..at]).max(width(&words[at..]));
    (1..words.len()).filter(|_| width(words) > LINE).min_by_key(wider).unwrap_or(words.len())
}

fn fits(words: &[Word]) -> bool {
    let is_brief = words[words.len() - 1].end - words[0].start <= LONGEST && width(words) <= 2 * LINE + 1;
    words.len() == 1
        || (is_brief && <[_; 2]>::from(words.split_at(line_break(words))).iter().all(|line| width(line) <= LINE))
}

/// Halves `words` until the parts fit, at a comma or a pause if there is one near the middle.
fn cut<'a>(words: &'a [Word], cues: &mut Vec<&'a [Word]>) {
    if fits(words) {
        return cues.push(words);
    }
    let merit = |at: usize| {
        let ends_clause = words[at - 1].text.ends_with([',', ';', ':', '—', '，', '、', '،']);
        let off_centre = (at as f64 / words.len() as f64 - 0.5).abs();
        f64::from(ends_clause) + (words[at].start - words[at - 1].end).min(1.0) - 4.0 * off_centre
    };
    let at = (1..words.len()).max_by(|&a, &b| merit(a).total_cmp(&merit(b))).unwrap_or(1);
    cut(&words[..at], cues);
    cut(&words[at..], cues);
}
