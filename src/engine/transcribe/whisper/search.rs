//! Beam search over Whisper's decoder and the language models.

use std::sync::Arc;

use super::decoder::Decoder;
use crate::base::{Monitor, Result};
use crate::compose::fusion::{WholeCharacters, log_linear};
use crate::engine::transcribe::Settings;
use crate::lm::{Model, ScorerOptions};
use crate::neural::WhisperConfig;
use crate::search::seq2seq::{BeamSearch, Hypothesis, Options, Request};
use crate::text::Token;

const BEAM: usize = 5;

/// What every search over one decoder has in common.
pub struct Searches {
    models: [(Arc<dyn Model>, f32); 2],
    options: Options,
    scorer_options: ScorerOptions,
}

impl Searches {
    pub fn new(decoder: &Decoder, config: &WhisperConfig, settings: &Settings, threads: usize) -> Result<Self> {
        let (tokenizer, end) = (&decoder.info().tokenizer, decoder.info().end);
        let mut text = Vec::new();
        let is_textless = |&token: &Token| {
            text.clear();
            tokenizer.spell(token, &mut text);
            text.is_empty()
        };
        let textless = (0..tokenizer.vocabulary().len() as Token).filter(is_textless);
        let banned = textless.chain(config.suppress.iter().copied()).filter(|&token| token != end);
        let options = Options {
            beam: settings.beam.unwrap_or(BEAM),
            batch_size: Settings::BATCH_LIMIT,
            length_penalty: settings.length_penalty.unwrap_or(1.0),
            banned: banned.map(|token| vec![token]).collect(),
            banned_first: config.begin_suppress.clone(),
            stop_loops: true,
            ..Options::default()
        };
        options.check()?;
        let characters = WholeCharacters::new(Arc::clone(tokenizer), end)?;
        let models = [(Arc::new(decoder.clone()) as Arc<dyn Model>, 1.0), (Arc::new(characters), 1.0)];
        Ok(Self { models, options, scorer_options: ScorerOptions { threads } })
    }

    /// The search with `lms` fused in, which are over Whisper's tokens and have their weights.
    pub fn with(&self, lms: &[(Arc<dyn Model>, f32)]) -> Result<Search> {
        let model = log_linear(&[&self.models, lms].concat())?;
        Ok(Search { beam: BeamSearch::new(model, &self.scorer_options)?, options: self.options.clone() })
    }
}

pub struct Search {
    beam: BeamSearch,
    options: Options,
}

impl Search {
    /// The best hypothesis of each window, given by its number and the most tokens that it may have.
    pub fn best(&mut self, windows: &[(Token, usize)], monitor: &Monitor) -> Result<Vec<Hypothesis>> {
        let requests: Vec<Request<'_>> = windows
            .iter()
            .map(|(number, most)| Request {
                source: std::slice::from_ref(number),
                max_length: Some(*most),
                ..Request::default()
            })
            .collect();
        // Progress is told in seconds of audio, not in windows.
        let found = self.beam.search(&requests, &self.options, &monitor.clone().with_progress(|_| {}))?;
        Ok(found.into_iter().map(|list| list.into_iter().next().unwrap_or_default()).collect())
    }
}
