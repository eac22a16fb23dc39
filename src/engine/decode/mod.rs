//! Turns the output of a CTC acoustic model into words, with any language models.
//!
//! ```
//! use lugha::base::Monitor;
//! use lugha::engine::decode::{Decoder, Settings};
//! use lugha::text::alphabet::Alphabet;
//!
//! let alphabet = Alphabet::new(&["<blank>", "|", "h", "i"], &Default::default())?;
//! let decoder = Decoder::new(alphabet, &[], None, &Settings::default(), &Monitor::default())?;
//! let frames = [[0.1, 0.0, 0.9, 0.0], [0.8, 0.0, 0.1, 0.1], [0.2, 0.0, 0.0, 0.8]];
//! assert_eq!(decoder.decode(frames.as_flattened(), 4)?[0].text, "hi");
//! # Ok::<(), lugha::Error>(())
//! ```

mod batch;
mod lists;
mod recordings;
mod settings;
mod tune;

use std::sync::Arc;

pub use recordings::{Recording, find_recordings};
pub use settings::Settings;
pub use tune::{Tuned, tune};

use super::adapt::{Fitted, Part, Session, is_look_up};
use crate::base::{Device, Error, Monitor, Result};
use crate::compose::fusion::log_linear;
use crate::compose::phrases::Credit;
use crate::lm::{Model, ScorerOptions};
use crate::search::ctc::{Guide, Plan};
pub use crate::search::ctc::{Hypothesis, Lexicon, Partial, Search as Stream, Word};
use crate::text::alphabet::Alphabet;
use crate::text::{Token, Tokenizer};

/// Tokens, language models and settings, ready to decode with. Clones share it, and so may threads.
#[derive(Clone)]
pub struct Decoder {
    alphabet: Alphabet,
    lexicon: Option<Lexicon>,
    settings: Settings,
    /// One for each language model; with none, one for hot words and topics alone.
    fitted: Vec<Fitted>,
    plan: Arc<Plan>,
}

/// The tokens that language models are asked about, and the one that ends a sentence.
fn scored_tokens(alphabet: &Alphabet, lexicon: Option<&Lexicon>) -> (Arc<dyn Tokenizer>, Token) {
    match lexicon {
        Some(lexicon) => (lexicon.tokenizer(), lexicon.end()),
        None => (Arc::new(alphabet.clone()), alphabet.blank()),
    }
}

/// Whether the tokens write mostly Latin letters, whose words need spaces, and yet none writes one.
fn lacks_separator(alphabet: &Alphabet) -> bool {
    let spellings = || (0..alphabet.len() as Token).map(|token| alphabet.spelling(token));
    let latin = spellings().filter(|spelling| spelling.iter().any(u8::is_ascii_alphabetic)).count();
    2 * latin > alphabet.len() && !spellings().any(|spelling| spelling.contains(&b' '))
}

/// Whether its language model may be too slow to decode a whole set with again and again.
fn is_network(fitted: &Fitted) -> bool {
    fitted.session().lm().is_some_and(|lm| !is_look_up(&**lm))
}

/// The search's one model: the sum of all that `fitted` give for the next utterance.
fn guide(fitted: &mut [Fitted], settings: &Settings, has_lexicon: bool) -> Result<Option<Guide>> {
    let (mut parts, mut hot_words, mut unbounded, mut word_bonus) = (Vec::new(), Vec::new(), false, 0.0);
    let weights = settings.weights(fitted.len());
    for (fitted, weight) in fitted.iter_mut().zip(weights) {
        parts.extend(fitted.language_part(weight)?);
        hot_words.extend(fitted.hot_part(weight, Credit::InAdvance)?);
        if let Some(lm) = fitted.session().lm().filter(|_| weight > 0.0) {
            unbounded |= lm.info().context_length.is_none() && !is_look_up(&**lm);
            word_bonus = settings.word_bonus;
        }
    }
    let unigrams = has_lexicon.then(|| weighted_unigrams(&parts)).flatten();
    parts.append(&mut hot_words);
    let (model, weight) = match &parts[..] {
        [] => return Ok(None),
        [only] => only.clone(),
        _ => (log_linear(&parts)?, 1.0),
    };
    Ok(Some(Guide { model, weight, word_bonus, unbounded, unigrams }))
}

impl Decoder {
    /// A decoder for frames over `alphabet`. Each of `lms` may be over words, over the same tokens or over
    /// other pieces. With a `lexicon`, only its words are written; without, any can be.
    pub fn new(
        alphabet: Alphabet,
        lms: &[Arc<dyn Model>],
        lexicon: Option<Lexicon>,
        settings: &Settings,
        monitor: &Monitor,
    ) -> Result<Self> {
        let fit = |(number, lm): (usize, Option<&Arc<dyn Model>>)| {
            monitor.check()?;
            let (tokens, end) = scored_tokens(&alphabet, lexicon.as_ref());
            Fitted::new(Session::of(lm.cloned()), tokens, end, &settings.word_costs(), monitor)
                .map_err(|error| if lms.len() > 1 { error.at(format_args!("language model {number}")) } else { error })
        };
        let fitted = (0..lms.len().max(1)).map(|index| fit((index + 1, lms.get(index)))).collect::<Result<_>>()?;
        if lexicon.is_none() && lacks_separator(&alphabet) {
            monitor.warn("no token writes a space, so words will run together; name the separator, or give a lexicon");
        }
        Self::assemble(alphabet, lexicon, fitted, settings)
    }

    /// The same decoder with other settings. It shares all that is costly to make.
    pub fn with_settings(&self, settings: &Settings) -> Result<Self> {
        let fitted =
            self.fitted.iter().map(|fitted| fitted.with_costs(&settings.word_costs())).collect::<Result<_>>()?;
        Self::assemble(self.alphabet.clone(), self.lexicon.clone(), fitted, settings)
    }

    /// The same decoder, adapted as `session` now stands. It shares all that is costly to make. The session
    /// must be of one of the decoder's language models, or of none if the decoder has none.
    pub fn with_session(&self, session: &Session, monitor: &Monitor) -> Result<Self> {
        let mut fitted = self.fitted.clone();
        let own = fitted.iter_mut().find(|fitted| fitted.suits(session));
        own.ok_or_else(|| Error::invalid("the session was made with another language model than the decoder's"))?
            .set_session(session.clone(), monitor)?;
        self.with_fitted(fitted)
    }

    /// Whether what is decoded changes its scores. A batch then adapts through its utterances in order,
    /// starting from the decoder as it stands. A stream never adapts.
    pub fn learns(&self) -> bool {
        self.fitted.iter().any(|fitted| fitted.session().learns())
    }

    /// The same decoder once its sessions have observed `text`.
    pub fn after(&self, text: &str) -> Result<Self> {
        let mut fitted = self.fitted.clone();
        fitted.iter_mut().try_for_each(|fitted| fitted.observe(text))?;
        self.with_fitted(fitted)
    }

    fn with_fitted(&self, fitted: Vec<Fitted>) -> Result<Self> {
        Self::assemble(self.alphabet.clone(), self.lexicon.clone(), fitted, &self.settings)
    }

    fn assemble(
        alphabet: Alphabet,
        lexicon: Option<Lexicon>,
        mut fitted: Vec<Fitted>,
        settings: &Settings,
    ) -> Result<Self> {
        settings.check(fitted.iter().filter(|fitted| fitted.bridged().is_some()).count())?;
        let guide = guide(&mut fitted, settings, lexicon.is_some())?;
        let plan = Arc::new(Plan::new(alphabet.clone(), lexicon.clone(), guide, settings.search_options())?);
        Ok(Self { alphabet, lexicon, settings: settings.clone(), fitted, plan })
    }

    /// Those of `fitted` that have a language model.
    fn lms(&self) -> &[Fitted] {
        if self.fitted[0].bridged().is_some() { &self.fitted } else { &[] }
    }

    /// The tokens.
    pub fn alphabet(&self) -> &Alphabet {
        &self.alphabet
    }

    /// The settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// A search that takes frames as they come. Keep it for the next utterance: a network's memory is in it.
    pub fn stream(&self, options: &ScorerOptions) -> Result<Stream> {
        Stream::new(Arc::clone(&self.plan), options)
    }

    /// Decodes one utterance of `[frames, columns]` logits, log-probabilities or probabilities. There are
    /// from one to `n_best` results, best first. It runs twice if the topics want a first pass.
    pub fn decode(&self, values: &[f32], columns: usize) -> Result<Vec<Hypothesis>> {
        if self.learns() {
            return Ok(self.decode_batch(&[values], columns, 1, &Monitor::default())?.remove(0));
        }
        let mut stream = self.stream(&ScorerOptions::default())?;
        stream.push(values, columns)?;
        stream.finish()
    }

    fn uses_accelerator(&self) -> bool {
        self.fitted.iter().filter_map(Fitted::bridged).any(|lm| lm.info().device != Device::Cpu)
    }
}

/// An estimate of each word's score: the unigrams of the models that have them, standing in for all.
fn weighted_unigrams(parts: &[Part]) -> Option<Vec<f32>> {
    let total: f32 = parts.iter().map(|(_, weight)| weight).sum();
    let known: Vec<_> = parts.iter().filter_map(|(model, weight)| Some((model.unigrams()?, *weight))).collect();
    let scale = total / known.iter().map(|(_, weight)| weight).sum::<f32>();
    let estimate = |word: usize| scale * known.iter().map(|(unigrams, weight)| weight * unigrams[word]).sum::<f32>();
    Some((0..known.first()?.0.len()).map(estimate).collect())
}
