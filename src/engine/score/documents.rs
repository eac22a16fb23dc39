//! Scores documents with a model that adapts: each sentence under what the earlier ones have shown.

use super::text::encode_block;
use super::{ScoredLine, SentenceScorer};
use crate::base::{Result, Threads};
use crate::engine::adapt::Session;
use crate::lm::{Info, ScorerOptions};
use crate::text::Block;

pub struct DocumentScorer {
    info: Info,
    options: ScorerOptions,
    /// At the start of every document, and in the one that the last block left unfinished.
    opening: Session,
    unfinished: Option<Session>,
}

impl DocumentScorer {
    pub fn new(session: Session, info: &Info, options: &ScorerOptions) -> Self {
        Self { info: info.clone(), options: options.clone(), opening: session, unfinished: None }
    }

    /// A file's end is that of a document.
    pub fn end_document(&mut self) {
        self.unfinished = None;
    }

    /// Documents share nothing, so each may have a thread.
    pub fn score(&mut self, block: &Block, name: &str, threads: &Threads) -> Result<Vec<ScoredLine>> {
        let mut lines = encode_block(&self.info, block, name)?;
        let mut unfinished = self.unfinished.take();
        let documents = lines.split_mut(|(line, _)| line.tokens.is_empty());
        let jobs = documents.map(|document| (document, unfinished.take())).collect();
        let score = |(document, session): (&mut [(ScoredLine, &str)], Option<Session>)| -> Result<_> {
            let mut session = session.unwrap_or_else(|| self.opening.clone());
            for (line, text) in document {
                let scores =
                    SentenceScorer::new(&session.clone().into_model()?, &self.options)?.score(&[line.sentence()])?;
                scores.into_iter().for_each(|scores| line.set_scores(scores, &self.info));
                session.observe(text).map_err(|error| error.at(format_args!("{name}:{}", line.number)))?;
            }
            Ok(session)
        };
        for session in threads.map(jobs, score) {
            self.unfinished = Some(session?);
        }
        Ok(lines.into_iter().map(|(line, _)| line).collect())
    }
}
