//! Translates lines of text with one model or an ensemble, and any language model fused in.

mod defaults;
mod encoder;
mod sentences;
mod settings;
mod tune;

use std::sync::Arc;

pub use crate::search::seq2seq::{Request, Stopping};
pub use encoder::{Encoded, Source};
pub use settings::{LongInput, Settings};
pub use tune::{Tuned, tune};

use super::adapt::{Fitted, Part, Session};
use crate::base::{Error, Monitor, Result};
use crate::compose::fusion::log_linear;
use crate::lm::{Info, Model, ScorerOptions};
use crate::neural::Network;
use crate::search::seq2seq::{BeamSearch, Hypothesis, Options};
use crate::text::Token;
use encoder::Encoder;

/// One translation of one line. A blank line has one, which is empty.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Translation {
    /// The text, which has no line breaks.
    pub text: String,
    /// Its tokens, a target prefix included, without the language tag or the last end token.
    pub tokens: Vec<Token>,
    /// Each token's score, and then the end token's if there was one. Those of a target prefix are zero.
    pub token_scores: Vec<f32>,
    /// What translations are ranked by: `total`, normalised for length.
    pub score: f32,
    /// The sum of `token_scores`. Without a language model it is a natural log-probability.
    pub total: f64,
    /// Whether it stopped at the length limit, so that its end may be missing.
    pub truncated: bool,
}

/// Models, settings and working memory. Keep one for many calls: making it is what costs.
pub struct Translator {
    target: Info,
    encoder: Encoder,
    /// The translation models, with their weights.
    models: Vec<Part>,
    fitted: Fitted,
    /// The session as it was given, from which each document starts.
    opening: Session,
    lm_weight: f32,
    scorer_options: ScorerOptions,
    /// Over the models and whatever is fused with them. A session that learns needs a new one for each sentence.
    search: BeamSearch,
    options: Options,
    /// How many of the banned sequences are the models' own.
    own_bans: usize,
    /// Whether the settings or the model gave a length limit; if not, long sources get a higher one.
    fixed_limit: bool,
}

impl Translator {
    /// A translator that averages the scores of `models`, and adds those of `lm`.
    ///
    /// A model that is no [`Network`], such as a host's, is given as its source the text's tokens
    /// under its own tokeniser, and then its end token. `threads` is as in [`ScorerOptions`].
    pub fn new(
        models: &[Arc<dyn Model>],
        lm: Option<Arc<dyn Model>>,
        settings: &Settings,
        threads: usize,
        monitor: &Monitor,
    ) -> Result<Self> {
        settings.check()?;
        let first = models.first().ok_or_else(|| Error::invalid("translation needs a model"))?;
        let target = first.info().clone();
        let share = 1.0 / models.len() as f32;
        let encoder = Encoder::new(models, settings, monitor)?;
        if lm.as_ref().and_then(Network::of).is_some_and(|network| network.is_translator()) {
            return Err(Error::invalid(
                "the language model is a translator; for an ensemble, give it as another model",
            ));
        }
        if lm.is_none() && settings.lm_weight.is_some_and(|weight| weight != 0.0) {
            monitor.warn("the settings give a language model's weight, but there is no language model");
        }
        let (tokens, costs) = (Arc::clone(&target.tokenizer), settings.word_costs());
        let network = Network::of(first);
        let generation = network.as_ref().map(|network| network.generation());
        let options = defaults::options(settings, network.as_deref(), target.device);
        options.check()?;
        let models: Vec<Part> = models.iter().map(|model| (Arc::clone(model), share)).collect();
        let mut fitted = Fitted::new(Session::of(lm), tokens, target.end, &costs, monitor)?;
        let (lm_weight, scorer_options) =
            (settings.lm_weight.unwrap_or(Settings::LM_WEIGHT), ScorerOptions { threads });
        let parts = fitted.parts(lm_weight)?;
        let mut translator = Self {
            search: fused_search(&models, &parts, &scorer_options)?,
            models,
            opening: fitted.session().clone(),
            fitted,
            lm_weight,
            scorer_options,
            own_bans: options.banned.len(),
            fixed_limit: defaults::stated_limit(settings, generation).is_some(),
            target,
            encoder,
            options,
        };
        translator.ban_invisible(!parts.is_empty());
        Ok(translator)
    }

    /// Goes on from `session`, which must be of the translator's language model, or of none if it has none.
    /// A session that learns does so from each line's best translation, and is as it was given after a blank line.
    pub fn set_session(&mut self, session: Session, monitor: &Monitor) -> Result<()> {
        self.fitted.set_session(session.clone(), monitor)?;
        self.opening = session;
        let parts = self.fitted.parts(self.lm_weight)?;
        self.search = fused_search(&self.models, &parts, &self.scorer_options)?;
        self.ban_invisible(!parts.is_empty());
        Ok(())
    }

    /// The session as it stands.
    pub fn session(&self) -> &Session {
        self.fitted.session()
    }

    fn ban_invisible(&mut self, is_fused: bool) {
        self.options.banned.truncate(self.own_bans);
        if is_fused || self.session().learns() {
            let tokens = invisible(&self.target, Network::of(&self.models[0].0).is_some());
            self.options.banned.extend(tokens.into_iter().map(|token| vec![token]));
        }
    }

    /// Searches for `requests`: side by side, or else one by one, learning from each.
    fn search(&mut self, requests: &[Request<'_>], monitor: &Monitor) -> Result<Vec<Vec<Hypothesis>>> {
        if !self.session().learns() {
            return self.search.search(requests, &self.options, monitor);
        }
        let (mut found, quiet) = (Vec::new(), monitor.clone().with_progress(|_| {}));
        for request in requests {
            let search = |parts: &[Part]| {
                Ok(fused_search(&self.models, parts, &self.scorer_options)?
                    .search(&[*request], &self.options, &quiet)?
                    .remove(0))
            };
            let text = |list: &Vec<Hypothesis>| {
                let best =
                    list.first().map(|best| self.target.tokenizer.decode(&[request.prompt, &best.tokens].concat()));
                best.and_then(Result::ok).unwrap_or_default()
            };
            found.push(self.fitted.run(self.lm_weight, search, text)?);
            monitor.progress("translating", found.len() as u64, Some(requests.len() as u64))?;
        }
        Ok(found)
    }

    /// The search's options, with every default filled in.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The best translations of each line, best first. An error names its line, counting from one.
    pub fn translate(&mut self, lines: &[Source<'_>], monitor: &Monitor) -> Result<Vec<Vec<Translation>>> {
        let encode = |(line, number)| self.encode(line).map_err(|error| error.at(format_args!("line {number}")));
        let encoded = lines.iter().zip(1u64..).map(encode).collect::<Result<Vec<_>>>()?;
        for (number, _) in (1u64..).zip(&encoded).filter(|(_, line)| line.has_unknown()) {
            monitor.warn(format_args!("line {number}: {}", Encoded::UNREADABLE));
        }
        self.translate_encoded(&encoded, monitor)
    }

    /// The first half of [`Self::translate`], which finds whatever is wrong with a line.
    pub fn encode(&mut self, line: &Source<'_>) -> Result<Encoded> {
        self.encoder.encode(line)
    }

    /// The second half of [`Self::translate`].
    pub fn translate_encoded(&mut self, lines: &[Encoded], monitor: &Monitor) -> Result<Vec<Vec<Translation>>> {
        if !self.session().learns() {
            return self.translate_together(lines, monitor);
        }
        let mut lists = Vec::new();
        for document in lines.split_inclusive(|line| line.sentences.is_empty()) {
            lists.extend(self.translate_together(document, monitor)?);
            if document.last().is_some_and(|line| line.sentences.is_empty()) {
                self.fitted.set_session(self.opening.clone(), monitor)?;
            }
        }
        Ok(lists)
    }

    fn translate_together(&mut self, lines: &[Encoded], monitor: &Monitor) -> Result<Vec<Vec<Translation>>> {
        let tag = &self.encoder.tag().to_vec()[..];
        let mut requests = Vec::new();
        for line in lines {
            for (index, source) in line.sentences.iter().enumerate() {
                // As in `transformers`, a tag counts towards the length unless it is part of a prompt.
                let (prompt, forced) =
                    if index == 0 && !line.prompt.is_empty() { (&line.prompt[..], &[][..]) } else { (&[][..], tag) };
                let max_length = (!self.fixed_limit).then(|| self.options.max_length.max(3 * source.len()));
                requests.push(Request { source, prompt, forced, max_length });
            }
        }
        let found = self.search(&requests, monitor)?;
        let mut lists = requests.iter().zip(found).map(|(request, list)| self.render(request.prompt, tag.len(), list));
        let (n_best, end) = (self.options.n_best, self.target.end);
        let join = |line: &Encoded| {
            Ok(sentences::join(lists.by_ref().take(line.sentences.len()).collect::<Result<_>>()?, n_best, end))
        };
        lines.iter().map(join).collect()
    }

    /// As [`Self::translate`], for sources that are token ids already. No marker, prefix or tag is added.
    pub fn translate_tokens(&mut self, requests: &[Request<'_>], monitor: &Monitor) -> Result<Vec<Vec<Translation>>> {
        let found = self.search(requests, monitor)?;
        found.into_iter().map(|list| self.render(&[], 0, list)).collect()
    }

    /// Puts `prompt` before each hypothesis, and leaves out the first `hidden` tokens of the two.
    fn render(&self, prompt: &[Token], hidden: usize, list: Vec<Hypothesis>) -> Result<Vec<Translation>> {
        if list.is_empty() {
            return Err(Error::bad_input("the models and the settings together forbid every translation of a line"));
        }
        let render = |Hypothesis { tokens, token_scores, score, total, truncated, .. }| {
            let tokens: Vec<Token> = prompt.iter().copied().chain(tokens).skip(hidden).collect();
            let token_scores = prompt.iter().map(|_| 0.0).chain(token_scores).skip(hidden).collect();
            let breaks_line =
                |c| matches!(c, '\0' | '\n'..='\r' | '\u{1c}'..='\u{1e}' | '\u{85}' | '\u{2028}' | '\u{2029}');
            let text = self.target.tokenizer.decode(&tokens)?.replace(breaks_line, " ");
            Ok(Translation { text, tokens, token_scores, score, total, truncated })
        };
        list.into_iter().map(render).collect()
    }
}

fn fused_search(models: &[Part], parts: &[Part], options: &ScorerOptions) -> Result<BeamSearch> {
    BeamSearch::new(log_linear(&[models, parts].concat())?, options)
}

/// The tokens that add no text. They cost nothing under a language model, so a fused search would
/// pad its output with them to raise its mean score. A host's model may need its control tokens.
fn invisible(target: &Info, control_tokens: bool) -> Vec<Token> {
    let is_invisible = |&token: &Token| {
        let mut text = Vec::new();
        target.tokenizer.spell(token, &mut text);
        token != target.end && (Some(token) == target.unknown || control_tokens && text.is_empty())
    };
    (0..target.vocabulary().len() as Token).filter(is_invisible).collect()
}
