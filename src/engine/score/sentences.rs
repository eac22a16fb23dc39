//! Scores lists of tokenised sentences, in batches that fit the device.

use std::sync::Arc;

use crate::base::{Device, Error, ErrorKind, Result, Threads};
use crate::engine::adapt::is_look_up;
use crate::lm::{Context, Info, Model, Scorer, ScorerOptions, StateId};
use crate::text::Token;

/// The most host threads that feed one GPU.
const GPU_FEEDERS: usize = 4;

/// About the most tokens whose states are held at once. A GPU needs more to be kept busy.
pub fn batch_tokens(info: &Info) -> usize {
    if info.device == Device::Cpu { 4096 } else { 32768 }
}

pub fn check_length(info: &Info, tokens: usize) -> Result<()> {
    match info.max_length {
        Some(most) if tokens > most => {
            Err(Error::bad_input(format!("the text has {tokens} tokens, and the model takes at most {most}; split it")))
        }
        _ => Ok(()),
    }
}

/// Scores whole sentences in batches. Keep one for many calls: a network's scorer is costly to make.
pub struct SentenceScorer {
    threads: Threads,
    /// One, except on a GPU: there each thread has one, and prepares its batch while the card runs another's.
    workers: Vec<Worker>,
}

impl SentenceScorer {
    /// A scorer of sentences in the tokens of `model`.
    pub fn new(model: &Arc<dyn Model>, options: &ScorerOptions) -> Result<Self> {
        let count =
            if model.info().device == Device::Cpu { 1 } else { Threads::resolve(options.threads)?.min(GPU_FEEDERS) };
        let worker = |_| {
            Ok(Worker {
                model: Arc::clone(model),
                options: options.clone(),
                scorer: Arc::clone(model).scorer(options)?,
            })
        };
        Ok(Self { threads: Threads::new(count)?, workers: (0..count).map(worker).collect::<Result<_>>()? })
    }

    /// The model's.
    pub fn info(&self) -> &Info {
        self.workers[0].model.info()
    }

    /// For each sentence, the natural logarithm of each token's probability and then of the end's.
    pub fn score(&mut self, sentences: &[&[Token]]) -> Result<Vec<Vec<f32>>> {
        for (sentence, number) in sentences.iter().zip(1..) {
            check_length(self.info(), sentence.len()).map_err(|error| error.at(format_args!("sentence {number}")))?;
        }
        // A short list stays whole, so that its shared prefixes are computed once.
        let tokens: usize = sentences.iter().map(|sentence| sentence.len() + 1).sum();
        let shares = (tokens / (batch_tokens(self.info()) / 4)).clamp(1, self.workers.len());
        if shares > 1 {
            let jobs = sentences.chunks(sentences.len().div_ceil(shares)).zip(&mut self.workers).collect();
            let scored = self.threads.map(jobs, |(share, worker)| worker.score(share));
            match scored.into_iter().collect::<Result<Vec<_>>>() {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                    self.workers.truncate(1);
                    self.workers[0].renew()?;
                }
                outcome => return Ok(outcome?.into_iter().flatten().collect()),
            }
        }
        self.workers[0].score(sentences)
    }
}

struct Worker {
    model: Arc<dyn Model>,
    options: ScorerOptions,
    scorer: Box<dyn Scorer>,
}

impl Worker {
    /// A network's pools never shrink, so after running out of memory only a new scorer has room.
    fn renew(&mut self) -> Result<()> {
        Arc::clone(&self.model).scorer(&self.options).map(|scorer| self.scorer = scorer)
    }

    fn score(&mut self, sentences: &[&[Token]]) -> Result<Vec<Vec<f32>>> {
        let (mut scores, mut budget) = (Vec::with_capacity(sentences.len()), batch_tokens(self.model.info()));
        while scores.len() < sentences.len() {
            let (rest, mut size) = (&sentences[scores.len()..], 0);
            let fitting = rest.iter().take_while(|sentence| {
                size += sentence.len() + 1;
                size <= budget
            });
            let batch = &rest[..fitting.count().max(1)];
            match self.score_batch(batch) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory && batch.len() > 1 => {
                    self.renew()?;
                    budget = batch.iter().map(|sentence| sentence.len() + 1).sum::<usize>() / 2;
                }
                outcome => {
                    let released = self.scorer.retain(&[]);
                    scores.extend(outcome?);
                    released?;
                }
            }
        }
        Ok(scores)
    }

    /// Walks all sentences side by side, one position at a time.
    fn score_batch(&mut self, sentences: &[&[Token]]) -> Result<Vec<Vec<f32>>> {
        let (end, is_look_up) = (self.model.info().end, is_look_up(&*self.model));
        // Longest first, so that those still going are always a prefix.
        let mut by_length: Vec<usize> = (0..sentences.len()).collect();
        by_length.sort_by_key(|&index| std::cmp::Reverse(sentences[index].len()));
        let going =
            |position: usize| by_length.iter().copied().take_while(move |&index| sentences[index].len() >= position);
        let positions = 0..=sentences[by_length[0]].len();

        // One entry for each pair of a history and the token after it, by position and then by sentence.
        let mut from = vec![self.scorer.start(&Context::default())?; sentences.len()];
        let (mut tokens, mut flat) = (Vec::new(), Vec::new());
        for position in positions.clone() {
            let first = tokens.len();
            tokens.extend(going(position).map(|index| sentences[index].get(position).copied().unwrap_or(end)));
            flat.resize(tokens.len(), 0.0);
            let (ending, last) = (first + going(position + 1).count(), tokens.len());
            from.resize(last + ending - first, StateId::default());
            let (histories, next) = from.split_at_mut(last);
            if is_look_up {
                self.scorer.step(&histories[first..ending], &tokens[first..ending], &mut flat[first..ending], next)?;
                self.scorer.finish(&histories[ending..], &mut flat[ending..])?;
            } else {
                self.scorer.advance(&histories[first..ending], &tokens[first..ending], next)?;
            }
        }
        if !is_look_up {
            self.scorer.score(&from, &tokens, &mut flat)?;
        }
        if flat.iter().any(|score| score.is_nan()) {
            return Err(Error::bad_input("the model gave NaN for a score; check its file with `lugha info --verify`"));
        }
        let mut scores: Vec<Vec<f32>> =
            sentences.iter().map(|sentence| Vec::with_capacity(sentence.len() + 1)).collect();
        positions.flat_map(going).zip(flat).for_each(|(index, score)| scores[index].push(score));
        Ok(scores)
    }
}
