//! Beam search over Whisper's decoder and the language models.

use std::sync::Arc;

use foldhash::HashMap;
use unicode_normalization::char::is_combining_mark;

use super::decoder::Decoder;
use crate::base::{Monitor, Result};
use crate::compose::fusion::{WholeCharacters, log_linear};
use crate::engine::adapt::Part;
use crate::engine::transcribe::Settings;
use crate::lm::{Model, ScorerOptions};
use crate::neural::{Generation, WhisperConfig};
use crate::search::seq2seq::{BeamSearch, Hypothesis, Options, Request};
use crate::text::{Token, Tokenizer};

const BEAM: usize = 5;
/// A language model judges a word only once it ends, so rivals must live longer than Whisper alone would let them.
const STEERED_BEAM: usize = 12;
const STEERED_THRESHOLD: f32 = 5.0;
const END_THRESHOLD: f32 = 1.0;

/// Numbers the tokens by what they write, whatever its case. Mere punctuation gets zero.
fn letters(tokenizer: &dyn Tokenizer) -> Arc<[u32]> {
    let mut numbers = HashMap::default();
    let number = |token: Token| {
        let mut text = Vec::new();
        tokenizer.spell(token, &mut text);
        match str::from_utf8(&text) {
            Ok(text) if !text.contains(|c: char| c.is_alphanumeric() || is_combining_mark(c)) => 0,
            Ok(text) => *numbers.entry(text.to_lowercase()).or_insert(token + 1),
            Err(_) => token + 1,
        }
    };
    (0..tokenizer.vocabulary().len() as Token).map(number).collect()
}

/// What every search over one decoder has in common.
pub struct Searches {
    models: [Part; 2],
    options: Options,
    /// Beside a language model.
    steered: Options,
    scorer_options: ScorerOptions,
}

impl Searches {
    pub fn new(
        decoder: &Decoder,
        config: &WhisperConfig,
        generation: &Generation,
        settings: &Settings,
        threads: usize,
    ) -> Result<Self> {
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
            banned: banned.map(|token| vec![token]).chain(generation.banned.iter().cloned()).collect(),
            no_repeat_ngram: generation.no_repeat_ngram,
            repetition_penalty: generation.repetition_penalty.unwrap_or(1.0),
            banned_first: config.begin_suppress.clone(),
            stop_loops: true,
            beam_threshold: settings.beam_threshold.unwrap_or(f32::INFINITY),
            ..Options::default()
        };
        options.check()?;
        let steered = Options {
            beam: settings.beam.unwrap_or(STEERED_BEAM),
            beam_threshold: settings.beam_threshold.unwrap_or(STEERED_THRESHOLD),
            // A mean would reward commas, which cost nothing. The word bonus sees to the length.
            length_penalty: settings.length_penalty.unwrap_or(0.0),
            end_threshold: END_THRESHOLD,
            letters: Some(letters(&**tokenizer)),
            ..options.clone()
        };
        let characters = WholeCharacters::new(Arc::clone(tokenizer), end)?;
        let models = [(Arc::new(decoder.clone()) as Arc<dyn Model>, 1.0), (Arc::new(characters), 1.0)];
        Ok(Self { models, options, steered, scorer_options: ScorerOptions { threads } })
    }

    /// The search with `parts` fused in, which are over Whisper's tokens.
    pub fn with(&self, parts: &[Part], has_lm: bool) -> Result<Search> {
        let options = if has_lm { &self.steered } else { &self.options };
        let stage = |share: f32, options: &Options| {
            let scaled = parts.iter().map(|(model, weight)| (Arc::clone(model), share * weight));
            let model = log_linear(&self.models.iter().cloned().chain(scaled).collect::<Vec<_>>())?;
            Result::<_>::Ok(Stage { model, options: options.clone(), beam: None })
        };
        let greedy = Options { beam: 1, ..self.options.clone() };
        let stages = [stage(1.0, options)?, stage(0.5, options)?, stage(0.0, &self.options)?, stage(0.0, &greedy)?];
        Ok(Search { stages, is_steered: !parts.is_empty(), scorer_options: self.scorer_options.clone() })
    }
}

/// How much say the language models and hot words have.
#[derive(Clone, Copy)]
pub enum Steering {
    Full,
    Half,
    None,
    /// None, and no beam either.
    Greedy,
}

struct Stage {
    model: Arc<dyn Model>,
    options: Options,
    /// Made when it is first needed.
    beam: Option<BeamSearch>,
}

pub struct Search {
    /// By [`Steering`].
    stages: [Stage; 4],
    pub is_steered: bool,
    scorer_options: ScorerOptions,
}

impl Search {
    /// The best hypothesis of each window, given by its number and the most tokens that it may have.
    pub fn best(
        &mut self,
        steering: Steering,
        windows: &[(Token, usize)],
        monitor: &Monitor,
    ) -> Result<Vec<Hypothesis>> {
        if windows.is_empty() {
            return Ok(Vec::new());
        }
        let Stage { model, options, beam } = &mut self.stages[steering as usize];
        let beam = match beam {
            Some(beam) => beam,
            None => beam.insert(BeamSearch::new(Arc::clone(model), &self.scorer_options)?),
        };
        let requests: Vec<Request<'_>> = windows
            .iter()
            .map(|(number, most)| Request {
                source: std::slice::from_ref(number),
                max_length: Some(*most),
                ..Request::default()
            })
            .collect();
        // Progress is told in seconds of audio, not in windows.
        let found = beam.search(&requests, options, &monitor.clone().with_progress(|_| {}))?;
        Ok(found.into_iter().map(|list| list.into_iter().next().unwrap_or_default()).collect())
    }
}
