//! Where each prefix's tokens lie in time, and the words that they make.
//!
//! A prefix sums all its alignments but remembers one: the heavier whenever two meet. Steps are never
//! changed once another follows them, so times cannot run backwards.

use super::NONE;
use super::plan::Plan;
use crate::text::Token;

/// A word, and the frames in which it was heard.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Word {
    /// The word, as the tokens or the lexicon write it.
    pub text: String,
    /// Its first frame, counted from the start of the utterance.
    pub start: u64,
    /// The frame after its last.
    pub end: u64,
    /// From 0 to 1: the product of the highest probability that the acoustic model gave each of its tokens.
    pub confidence: f32,
}

/// One token of a prefix.
#[derive(Clone, Copy)]
pub struct Step {
    pub token: Token,
    /// The lexicon's word that it ends, if any.
    pub word: Token,
    pub start: u32,
    pub end: u32,
    /// The token's highest probability in those frames.
    pub peak: f32,
    /// The step before it in the [`Trace`], if that is still there.
    pub previous: u32,
}

/// Turns steps into words.
#[derive(Clone, Default)]
pub struct Writer {
    pub words: Vec<Word>,
    /// The unfinished word's bytes, and its start, end and confidence.
    bytes: Vec<u8>,
    span: Option<(u32, u32, f32)>,
    last_end: u32,
}

impl Writer {
    /// A writer that goes on from here, without the finished words.
    pub fn fork(&self) -> Self {
        Self { words: Vec::new(), bytes: self.bytes.clone(), ..*self }
    }

    pub fn write(&mut self, plan: &Plan, step: &Step) {
        if step.token == NONE {
            return;
        }
        if let Some(lexicon) = &plan.lexicon {
            if step.token != plan.separator {
                self.hear(step);
            }
            if step.word != NONE {
                self.bytes.extend_from_slice(lexicon.word(step.word));
                self.close();
            }
            return;
        }
        for (index, letters) in plan.alphabet.spelling(step.token).split(|&byte| byte == b' ').enumerate() {
            if index > 0 {
                self.close();
            }
            if !letters.is_empty() {
                self.bytes.extend_from_slice(letters);
                self.hear(step);
            }
        }
        if !plan.spaced && std::str::from_utf8(&self.bytes).err().is_none_or(|cut| cut.error_len().is_some()) {
            self.close();
        }
    }

    fn hear(&mut self, step: &Step) {
        let (start, _, confidence) = self.span.unwrap_or((step.start, 0, 1.0));
        self.span = Some((start, step.end, confidence * step.peak));
    }

    /// Ends the unfinished word, if it has any text.
    pub fn close(&mut self) {
        if let Some((start, end, confidence)) = self.span.take().filter(|_| !self.bytes.is_empty()) {
            // One token may write parts of two words.
            let start = start.max(std::mem::replace(&mut self.last_end, end));
            let text = String::from_utf8_lossy(&self.bytes).into_owned();
            self.words.push(Word { text, start: start.into(), end: end.into(), confidence });
            self.bytes.clear();
        }
    }
}

/// The tree of steps that the beam's prefixes have taken, parents first.
#[derive(Default)]
pub struct Trace {
    steps: Vec<Step>,
    /// Scratch: one number for each step.
    marks: Vec<u32>,
}

impl Trace {
    pub fn clear(&mut self) {
        self.steps.clear();
    }

    #[inline]
    pub fn push(&mut self, step: Step) -> u32 {
        self.steps.push(step);
        self.steps.len() as u32 - 1
    }

    /// The steps before `last`, latest first, each with its number.
    pub fn before<'a>(&'a self, last: &Step) -> impl Iterator<Item = (u32, &'a Step)> + use<'a> {
        let at = |index: u32| Some((index, self.steps.get(index as usize)?));
        std::iter::successors(at(last.previous), move |(_, step)| at(step.previous))
    }

    /// Writes the steps up to and including `last`.
    pub fn write(&self, plan: &Plan, last: &Step, writer: &mut Writer) {
        let steps: Vec<&Step> = self.before(last).map(|(_, step)| step).collect();
        steps.into_iter().rev().chain([last]).for_each(|step| writer.write(plan, step));
    }

    /// Writes out the steps that all of `lasts` come after, and drops those that none does.
    pub fn collect(&mut self, plan: &Plan, lasts: &mut [&mut Step], writer: &mut Writer) {
        let Self { steps, marks } = self;
        // First each step's mark counts the prefixes that pass through it; then it is the step's new number.
        marks.clear();
        marks.resize(steps.len(), 0);
        lasts.iter().filter(|last| last.previous != NONE).for_each(|last| marks[last.previous as usize] += 1);
        for (index, step) in steps.iter().enumerate().rev().filter(|(_, step)| step.previous != NONE) {
            marks[step.previous as usize] += marks[index];
        }
        let moved = |marks: &[u32], index: u32| marks.get(index as usize).copied().unwrap_or(NONE);
        let mut kept = 0;
        for index in 0..steps.len() {
            let prefixes = std::mem::replace(&mut marks[index], NONE) as usize;
            if prefixes == lasts.len() {
                writer.write(plan, &steps[index]);
            } else if prefixes > 0 {
                steps[kept] = Step { previous: moved(marks, steps[index].previous), ..steps[index] };
                marks[index] = kept as u32;
                kept += 1;
            }
        }
        steps.truncate(kept);
        lasts.iter_mut().for_each(|last| last.previous = moved(marks, last.previous));
    }
}
