//! How a translator's authors meant it to be searched.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::config::Config;
use crate::base::{Monitor, Result};
use crate::text::Token;

/// Settings that would change a search's result, and that ours does not have.
const UNSUPPORTED: [&str; 12] = [
    "constraints",
    "diversity_penalty",
    "dola_layers",
    "encoder_no_repeat_ngram_size",
    "exponential_decay_length_penalty",
    "force_bos_token_to_be_generated",
    "force_words_ids",
    "penalty_alpha",
    "sequence_bias",
    "stop_strings",
    "token_healing",
    "watermarking_config",
];

/// The length that old versions of `transformers` wrote into every configuration that set none.
const UNSET_LENGTH: usize = 20;

/// When a beam search stops: the values of `early_stopping` in `transformers`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EarlyStopping {
    /// `true`: as soon as a beam's worth of hypotheses has ended.
    Always,
    /// `false`: when a better hypothesis is unlikely.
    Heuristic,
    /// `"never"`: when a better hypothesis is impossible.
    Never,
}

/// A model's generation config. A scorer applies none of it; that is for the search.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Generation {
    /// The width of the beam.
    pub beams: Option<usize>,
    /// The power of the length that a total is divided by.
    pub length_penalty: Option<f32>,
    /// The most tokens after the start token, counting forced ones and the end token.
    pub max_new_tokens: Option<usize>,
    /// How many tokens, counting forced ones, must come before the end token.
    pub min_new_tokens: usize,
    /// No run of this many tokens may occur twice; zero allows all.
    pub no_repeat_ngram: usize,
    /// The factor on the score of a token that has occurred.
    pub repetition_penalty: Option<f32>,
    /// When to stop.
    pub early_stopping: Option<EarlyStopping>,
    /// Sequences that may not occur.
    pub banned: Vec<Vec<Token>>,
    /// Tokens that may not come first.
    pub banned_first: Vec<Token>,
    /// Whether the last token within the length limit must be the end token.
    pub force_end: bool,
    /// Whether rows are normalised again once tokens have been forbidden.
    pub renormalize: bool,
}

impl Generation {
    /// Reads what a translator and Whisper have alike: the sequences that are banned or held back.
    fn read_bans(config: &Config, end: Token, width: usize, monitor: &Monitor) -> Result<Self> {
        config.refuse(&UNSUPPORTED)?;
        for key in ["num_beam_groups", "encoder_repetition_penalty", "guidance_scale"] {
            config.insist(key, 1.0)?;
        }
        // A search has one end, and would run past any other.
        if config.value("eos_token_id").and_then(Value::as_array).is_some_and(|ends| ends.iter().any(|id| *id != end)) {
            return Err(config.unsupported("eos_token_id"));
        }
        if config.get_or("do_sample", false)? {
            monitor.warn(format_args!("{}: do_sample is ignored: Lugha searches for the best output", config.place()));
        }
        let mut banned: Vec<Vec<Token>> = config.get_or("bad_words_ids", Vec::new())?;
        banned.retain(|sequence| !sequence.is_empty() && sequence[..] != [end]);
        check_banned(config, banned.iter().flatten(), width)?;
        Ok(Self {
            banned,
            no_repeat_ngram: config.get_or("no_repeat_ngram_size", 0)?,
            repetition_penalty: config.get("repetition_penalty")?,
            ..Self::default()
        })
    }

    /// Reads Whisper's. Its beam and lengths are the transcriber's, and its other tokens are in its own settings.
    pub(super) fn read_for_speech(config: &Config, end: Token, width: usize, monitor: &Monitor) -> Result<Self> {
        config.refuse(&["forced_bos_token_id", "min_length", "min_new_tokens"])?;
        Self::read_bans(config, end, width, monitor)
    }

    /// Reads a translator's `generation_config.json`, or the same keys in an older model's `config.json`.
    pub(super) fn read(config: &Config, end: Token, width: usize, monitor: &Monitor) -> Result<Self> {
        config.refuse(&["forced_decoder_ids"])?;
        let mut bans = Self::read_bans(config, end, width, monitor)?;
        let suppressed: Vec<Token> = config.get_or("suppress_tokens", Vec::new())?;
        let banned_first: Vec<Token> = config.get_or("begin_suppress_tokens", Vec::new())?;
        check_banned(config, suppressed.iter().chain(&banned_first), width)?;
        bans.banned.extend(suppressed.into_iter().map(|token| vec![token]));
        // These two count the start token.
        let max_length = config.get::<usize>("max_length")?.filter(|&length| length != UNSET_LENGTH);
        let min_length = config.get_or::<usize>("min_length", 0)?;
        Ok(Self {
            beams: config.get("num_beams")?,
            length_penalty: config.get("length_penalty")?,
            max_new_tokens: config.get("max_new_tokens")?.or(max_length.map(|length| length.saturating_sub(1))),
            min_new_tokens: config.get_or("min_new_tokens", min_length.saturating_sub(1))?,
            early_stopping: match config.value("early_stopping") {
                None => None,
                Some(Value::Bool(true)) => Some(EarlyStopping::Always),
                Some(Value::Bool(false)) => Some(EarlyStopping::Heuristic),
                Some(other) if other == "never" => Some(EarlyStopping::Never),
                Some(_) => return Err(config.unsupported("early_stopping")),
            },
            banned_first,
            force_end: config.token("forced_eos_token_id")?.is_some(),
            renormalize: config.get_or("renormalize_logits", false)?,
            ..bans
        })
    }
}

fn check_banned<'a>(config: &Config, mut tokens: impl Iterator<Item = &'a Token>, width: usize) -> Result<()> {
    tokens.find(|&&token| token as usize >= width).map_or(Ok(()), |token| {
        Err(config.invalid("a banned token", format_args!("{token} is outside the vocabulary of {width}")))
    })
}
