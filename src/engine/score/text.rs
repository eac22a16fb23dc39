//! Scores the lines of a text, a block for each thread.

use std::sync::Arc;

use super::documents::DocumentScorer;
use super::sentences::{batch_tokens, check_length};
use super::{SentenceScorer, Totals, log10};
use crate::base::{Error, Monitor, Result, Threads};
use crate::engine::adapt::{Session, is_look_up};
use crate::lm::{Info, Model, ScorerOptions};
use crate::ngram::model_kind;
use crate::text::{Block, Lines, Token, Units, is_blank, nfc, without_markers, words};

/// One line of text and its scores. A blank line has no tokens, and counts for nothing.
#[derive(Clone, Debug, Default)]
pub struct ScoredLine {
    /// The line's number in its file, from 1.
    pub number: u64,
    /// Its tokens, and then the end token.
    pub tokens: Vec<Token>,
    /// The natural logarithm of each token's probability.
    pub scores: Vec<f32>,
    /// Its sums.
    pub totals: Totals,
}

impl ScoredLine {
    /// Its tokens without the end token.
    pub(super) fn sentence(&self) -> &[Token] {
        &self.tokens[..self.tokens.len().saturating_sub(1)]
    }

    pub(super) fn set_scores(&mut self, scores: Vec<f32>, info: &Info) {
        let totals = &mut self.totals;
        (totals.sentences, totals.tokens) = (1, scores.len() as u64);
        for (&token, &score) in self.tokens.iter().zip(&scores) {
            totals.log10 += log10(score);
            // Some networks use one token for both the end and the unknown.
            if info.is_unknown(token) && token != info.end {
                totals.oov += 1;
            } else {
                totals.log10_without_oov += log10(score);
            }
        }
        self.scores = scores;
    }
}

/// The characters that a model with these `units` predicts in `line`, with one for its end.
fn characters(line: &str, units: Units) -> u64 {
    let line = nfc(line);
    if units == Units::Pieces {
        return line.chars().count() as u64 + 1;
    }
    let words = words(line.as_bytes()).filter(|&word| !matches!(word, b"<s>" | b"</s>" | b"<S>" | b"</S>"));
    let with_separator = |word: &[u8]| word.iter().filter(|&&byte| byte & 0xc0 != 0x80).count() as u64 + 1;
    words.map(with_separator).sum::<u64>().max(1)
}

/// Scores text line for line, on several threads. A model that adapts does so through each document, which a
/// blank line or the end of a file ends.
pub struct TextScorer {
    threads: Threads,
    /// One for each thread. A network gets one, which has all the threads.
    scorers: Vec<SentenceScorer>,
    /// In their place, for a model that adapts.
    documents: Option<DocumentScorer>,
    /// The bytes of text that a scorer takes at a time: a few batches.
    block_size: usize,
}

impl TextScorer {
    /// A scorer that uses `options.threads` in the way that suits `model`.
    pub fn new(model: &Arc<dyn Model>, options: &ScorerOptions) -> Result<Self> {
        let (outer, inner) = if is_look_up(&**model) { (options.threads, 1) } else { (1, options.threads) };
        let (threads, mut options) = (Threads::new(outer)?, options.clone());
        options.threads = inner;
        let session = Some(Session::of(Some(Arc::clone(model)))).filter(Session::learns);
        let documents = session.map(|session| DocumentScorer::new(session, model.info(), &options));
        let count = if documents.is_some() { 0 } else { threads.count() };
        let scorers = (0..count).map(|_| SentenceScorer::new(model, &options)).collect::<Result<_>>()?;
        Ok(Self { threads, scorers, documents, block_size: 16 * batch_tokens(model.info()) })
    }

    /// Scores the next stretch of `lines`; `None` at their end.
    pub fn next_lines(&mut self, lines: &mut Lines, monitor: &Monitor) -> Result<Option<Vec<ScoredLine>>> {
        let mut scored = Vec::new();
        if let Some(documents) = &mut self.documents {
            match lines.next_block(self.block_size)? {
                Some(block) => scored = documents.score(&block, lines.name(), &self.threads)?,
                None => documents.end_document(),
            }
        }
        let blocks = std::iter::from_fn(|| lines.next_block(self.block_size).transpose()).take(self.scorers.len());
        let jobs: Vec<_> = blocks.collect::<Result<Vec<_>>>()?.into_iter().zip(&mut self.scorers).collect();
        let name = lines.name();
        for block in self.threads.map(jobs, |(block, scorer)| score_block(scorer, &block, name)) {
            scored.extend(block?);
        }
        let Some(last) = scored.last() else { return Ok(None) };
        monitor.progress("scoring lines", last.number, None)?;
        Ok(Some(scored))
    }
}

/// The lines of `block` with their tokens but no scores yet, each beside its text.
pub fn encode_block<'a>(info: &Info, block: &'a Block, name: &'a str) -> Result<Vec<(ScoredLine, &'a str)>> {
    if let (Some((1, _)), Some(kind)) = (block.lines().next(), model_kind(block)) {
        return Err(Error::bad_input(format!("this is {kind}, not text to score")).at(name));
    }
    let mut lines = Vec::new();
    for line in block.text_lines(name) {
        let (number, text) = line?;
        let mut line = ScoredLine { number, ..ScoredLine::default() };
        if !is_blank(text.as_bytes()) {
            let text = if info.tokenizer.units() == Units::Pieces { without_markers(text) } else { text };
            let encoded =
                info.tokenizer.encode(text, &mut line.tokens).and_then(|()| check_length(info, line.tokens.len()));
            encoded.map_err(|error| error.at(format_args!("{name}:{number}")))?;
            line.tokens.push(info.end);
            line.totals.characters = characters(text, info.tokenizer.units());
        }
        lines.push((line, text));
    }
    Ok(lines)
}

fn score_block(scorer: &mut SentenceScorer, block: &Block, name: &str) -> Result<Vec<ScoredLine>> {
    let mut lines: Vec<_> = encode_block(scorer.info(), block, name)?.into_iter().map(|(line, _)| line).collect();
    let sentences: Vec<_> = lines.iter().filter(|line| !line.tokens.is_empty()).map(ScoredLine::sentence).collect();
    let scores = scorer.score(&sentences)?;
    let filled = lines.iter_mut().filter(|line| !line.tokens.is_empty());
    filled.zip(scores).for_each(|(line, scores)| line.set_scores(scores, scorer.info()));
    Ok(lines)
}
