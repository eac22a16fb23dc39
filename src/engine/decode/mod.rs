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
mod settings;
mod tune;

use std::any::Any;
use std::sync::Arc;

pub use batch::{Recording, find_recordings};
pub use settings::Settings;
pub use tune::{Tuned, tune};

use crate::base::{Device, Monitor, Result};
use crate::compose::bridge::WordBridge;
use crate::compose::fusion::{adapt, log_linear};
use crate::lm::{Model, ScorerOptions};
use crate::ngram::NgramModel;
use crate::search::ctc::{Guide, Plan};
pub use crate::search::ctc::{Hypothesis, Lexicon, Partial, Search as Stream, Word};
use crate::text::alphabet::Alphabet;
use crate::text::{Token, Tokenizer, Units};

/// Tokens, language models and settings, ready to decode with. Clones share it, and so may threads.
#[derive(Clone)]
pub struct Decoder {
    alphabet: Alphabet,
    lexicon: Option<Lexicon>,
    settings: Settings,
    lms: Vec<Fitted>,
    plan: Arc<Plan>,
}

/// A language model, and the same over the search's tokens.
#[derive(Clone)]
struct Fitted {
    lm: Arc<dyn Model>,
    bridged: Arc<dyn Model>,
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

impl Fitted {
    fn new(lm: &Arc<dyn Model>, (tokens, end): (Arc<dyn Tokenizer>, Token), settings: &Settings) -> Result<Self> {
        Ok(Self { lm: Arc::clone(lm), bridged: adapt(Arc::clone(lm), tokens, end, &settings.word_costs())? })
    }

    /// Whether it may be too slow to decode a whole set with again and again.
    fn is_network(&self) -> bool {
        !(&*self.lm as &dyn Any).is::<NgramModel>()
    }

    /// Whether the costs of unknown words apply to it, with or without a lexicon.
    fn is_over_words(&self) -> bool {
        self.lm.info().tokenizer.units() == Units::Words
    }

    fn word_bridge(&self) -> Option<&WordBridge> {
        (&*self.bridged as &dyn Any).downcast_ref()
    }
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
        let fit = |(number, lm)| {
            monitor.check()?;
            let fitted = Fitted::new(lm, scored_tokens(&alphabet, lexicon.as_ref()), settings);
            fitted
                .map_err(|error| if lms.len() > 1 { error.at(format_args!("language model {number}")) } else { error })
        };
        let lms = (1..).zip(lms).map(fit).collect::<Result<_>>()?;
        if lexicon.is_none() && lacks_separator(&alphabet) {
            monitor.warn("no token writes a space, so words will run together; name the separator, or give a lexicon");
        }
        Self::assemble(alphabet, lexicon, lms, settings)
    }

    /// The same decoder with other settings. It shares all that is costly to make.
    pub fn with_settings(&self, settings: &Settings) -> Result<Self> {
        let refit = |fitted: &Fitted| match fitted.word_bridge() {
            _ if settings.word_costs() == self.settings.word_costs() => Ok(fitted.clone()),
            Some(bridge) => {
                Ok(Fitted { bridged: Arc::new(bridge.with_costs(&settings.word_costs())?), ..fitted.clone() })
            }
            None if self.lexicon.is_none() || !fitted.is_over_words() => Ok(fitted.clone()),
            None => Fitted::new(&fitted.lm, scored_tokens(&self.alphabet, self.lexicon.as_ref()), settings),
        };
        let lms = self.lms.iter().map(refit).collect::<Result<_>>()?;
        Self::assemble(self.alphabet.clone(), self.lexicon.clone(), lms, settings)
    }

    fn assemble(alphabet: Alphabet, lexicon: Option<Lexicon>, lms: Vec<Fitted>, settings: &Settings) -> Result<Self> {
        settings.check(lms.len())?;
        let models = lms.iter().map(|fitted| Arc::clone(&fitted.bridged));
        let parts: Vec<_> = models.zip(settings.weights(lms.len())).filter(|&(_, weight)| weight > 0.0).collect();
        let combined = match &parts[..] {
            [] => None,
            [only] => Some(only.clone()),
            _ => Some((log_linear(&parts)?, 1.0)),
        };
        let unigrams = lexicon.as_ref().and_then(|_| weighted_unigrams(&parts));
        let mut weighted = lms.iter().zip(settings.weights(lms.len())).filter(|&(_, weight)| weight > 0.0);
        let unbounded = weighted.any(|(fitted, _)| fitted.lm.info().context_length.is_none());
        let word_bonus = settings.word_bonus;
        let guide = combined.map(|(model, weight)| Guide { model, weight, word_bonus, unbounded, unigrams });
        let plan = Arc::new(Plan::new(alphabet.clone(), lexicon.clone(), guide, settings.search_options())?);
        Ok(Self { alphabet, lexicon, settings: settings.clone(), lms, plan })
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
    /// from one to `n_best` results, best first.
    pub fn decode(&self, values: &[f32], columns: usize) -> Result<Vec<Hypothesis>> {
        let mut stream = self.stream(&ScorerOptions::default())?;
        stream.push(values, columns)?;
        stream.finish()
    }

    fn uses_accelerator(&self) -> bool {
        self.lms.iter().any(|fitted| fitted.lm.info().device != Device::Cpu)
    }
}

/// An estimate of each word's score: the unigrams of the models that have them, standing in for all.
fn weighted_unigrams(parts: &[(Arc<dyn Model>, f32)]) -> Option<Vec<f32>> {
    let total: f32 = parts.iter().map(|(_, weight)| weight).sum();
    let known: Vec<_> = parts.iter().filter_map(|(model, weight)| Some((model.unigrams()?, *weight))).collect();
    let scale = total / known.iter().map(|(_, weight)| weight).sum::<f32>();
    let estimate = |word: usize| scale * known.iter().map(|(unigrams, weight)| weight * unigrams[word]).sum::<f32>();
    Some((0..known.first()?.0.len()).map(estimate).collect())
}
