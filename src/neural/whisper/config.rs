//! Whisper's control tokens and settings, from whichever of its files a folder has.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::{Error, Result};
use crate::neural::config::Config;
use crate::neural::shape::StackShape;
use crate::text::subwords::Subwords;
use crate::text::{Token, Tokenizer};

/// The English-only models have one token fewer than this.
const MULTILINGUAL_WIDTH: usize = 51_865;

/// What the features of every Whisper are made with, under their keys in `preprocessor_config.json`.
const FEATURES: [(&str, u32); 3] = [("sampling_rate", 16_000), ("hop_length", 160), ("n_fft", 400)];

/// Codes with the names that `transformers` takes for them, and saves in a fine-tuned model's settings.
const NAMES: &str = "\
    en english, zh chinese, de german, es spanish, ru russian, ko korean, fr french, ja japanese, pt portuguese, tr \
    turkish, pl polish, ca catalan, nl dutch, ar arabic, sv swedish, it italian, id indonesian, hi hindi, fi \
    finnish, vi vietnamese, he hebrew, uk ukrainian, el greek, ms malay, cs czech, ro romanian, da danish, hu \
    hungarian, ta tamil, no norwegian, th thai, ur urdu, hr croatian, bg bulgarian, lt lithuanian, la latin, mi \
    maori, ml malayalam, cy welsh, sk slovak, te telugu, fa persian, lv latvian, bn bengali, sr serbian, az \
    azerbaijani, sl slovenian, kn kannada, et estonian, mk macedonian, br breton, eu basque, is icelandic, hy \
    armenian, ne nepali, mn mongolian, bs bosnian, kk kazakh, sq albanian, sw swahili, gl galician, mr marathi, pa \
    punjabi, si sinhala, km khmer, sn shona, yo yoruba, so somali, af afrikaans, oc occitan, ka georgian, be \
    belarusian, tg tajik, sd sindhi, gu gujarati, am amharic, yi yiddish, lo lao, uz uzbek, fo faroese, ht haitian \
    creole, ps pashto, tk turkmen, nn nynorsk, mt maltese, sa sanskrit, lb luxembourgish, my myanmar, bo tibetan, tl \
    tagalog, mg malagasy, as assamese, tt tatar, haw hawaiian, ln lingala, ha hausa, ba bashkir, jw javanese, su \
    sundanese, yue cantonese, my burmese, ca valencian, nl flemish, ht haitian, lb letzeburgesch, ps pushto, pa \
    panjabi, ro moldavian, ro moldovan, si sinhalese, es castilian, zh mandarin";

/// What a search needs to know of a Whisper model. The end token is that of its [`crate::lm::Info`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WhisperConfig {
    /// The bins of a log-mel frame.
    pub mel_bins: usize,
    /// The encoder's positions. A window has twice as many frames.
    pub positions: usize,
    /// Samples in a second.
    pub sampling_rate: u32,
    /// Whether a language and a task follow the start of a transcript.
    pub multilingual: bool,
    /// Each language's code and token, in the order of the tokens; only English if the model is not multilingual.
    pub languages: Vec<(String, Token)>,
    /// `<|startoftranscript|>`.
    pub start_of_transcript: Token,
    /// `<|startofprev|>`.
    pub start_of_previous: Token,
    /// `<|transcribe|>`.
    pub transcribe: Token,
    /// `<|translate|>`.
    pub translate: Token,
    /// `<|notimestamps|>`.
    pub no_timestamps: Token,
    /// `<|nospeech|>`, once called `<|nocaptions|>`.
    pub no_speech: Token,
    /// The time zero. Every later token is one position later.
    pub first_timestamp: Token,
    /// Tokens that are never to be written, in order. The control tokens of a prompt are always among them.
    pub suppress: Vec<Token>,
    /// Tokens that are not to come first.
    pub begin_suppress: Vec<Token>,
    /// The code of the language that the checkpoint forces, if any.
    pub language: Option<String>,
    /// The task that the checkpoint forces, if any: `transcribe` or `translate`.
    pub task: Option<Token>,
    /// The layer and number of each of the decoder's heads that [`crate::lm::Scorer::align`] reports.
    pub alignment_heads: Vec<[usize; 2]>,
}

/// What stands between `<|` and `|>`.
fn inside(name: &str) -> Option<&str> {
    name.strip_prefix("<|")?.strip_suffix("|>")
}

impl WhisperConfig {
    /// Reads the settings of `folder`, whose `generation_config.json`, or else `config.json` again, is `search`.
    pub(in crate::neural) fn read(
        folder: &Path,
        [config, search]: [&Config; 2],
        [encoder, decoder]: [&StackShape; 2],
        tokenizer: &Subwords,
        end: Token,
    ) -> Result<Self> {
        let features = Config::of_features(folder)?;
        FEATURES.into_iter().try_for_each(|(key, usual)| features.insist(key, usual))?;
        features.refuse(&["dither", "padding_value"])?;
        let (vocabulary, width) = (tokenizer.vocabulary(), decoder.vocabulary);
        let find = |name: &str| vocabulary.token(format!("<|{name}|>").as_bytes());
        let control = |name: &str| {
            find(name).ok_or_else(|| Error::bad_input(format!("{}: the tokeniser lacks <|{name}|>", folder.display())))
        };
        let list = |key: &str| -> Result<Option<Vec<Token>>> {
            let listed = search.get::<Vec<i64>>(key)?.or(config.get(key)?);
            Ok(listed.map(|tokens| {
                tokens.into_iter().flat_map(Token::try_from).filter(|&token| (token as usize) < width).collect()
            }))
        };

        let multilingual = search.get_or("is_multilingual", width >= MULTILINGUAL_WIDTH)?;
        let added: BTreeMap<String, Token> = search.get_or("lang_to_id", BTreeMap::new())?;
        let languages = (0..).zip(vocabulary.iter()).filter_map(|(token, name)| {
            let name = std::str::from_utf8(name).ok()?;
            let code = inside(name).filter(|code| multilingual || *code == "en")?;
            let is_code = (2..=3).contains(&code.len()) && code.bytes().all(|byte| byte.is_ascii_lowercase());
            (is_code || added.contains_key(name)).then(|| (code.to_owned(), token))
        });
        let mut space = Vec::new();
        tokenizer.encode(" ", &mut space)?;
        let mut whisper = Self {
            mel_bins: config.size_or("num_mel_bins", 80)?,
            positions: encoder.positions,
            sampling_rate: FEATURES[0].1,
            multilingual,
            languages: languages.collect(),
            start_of_transcript: control("startoftranscript")?,
            start_of_previous: control("startofprev")?,
            transcribe: control("transcribe")?,
            translate: control("translate")?,
            no_timestamps: control("notimestamps")?,
            no_speech: find("nocaptions").map_or_else(|| control("nospeech"), Ok)?,
            first_timestamp: control("notimestamps")? + 1,
            suppress: list("suppress_tokens")?.unwrap_or_default(),
            begin_suppress: list("begin_suppress_tokens")?.unwrap_or([&space[..], &[end]].concat()),
            language: None,
            task: None,
            alignment_heads: search.get_or("alignment_heads", Vec::new())?,
        };
        whisper.suppress.extend(whisper.prompt_tokens().into_iter().chain(find("startoflm")));
        whisper.suppress.sort_unstable();
        whisper.suppress.dedup();
        // A distilled model may have kept its teacher's list.
        if !whisper.has_heads_of(decoder) {
            let layers = decoder.layers / 2..decoder.layers;
            whisper.alignment_heads =
                layers.flat_map(|layer| (0..decoder.heads).map(move |head| [layer, head])).collect();
        }
        if multilingual {
            whisper.read_forced(config, search)?;
        }
        Ok(whisper)
    }

    /// Finds the language and task that fine-tuning fixed.
    fn read_forced(&mut self, config: &Config, search: &Config) -> Result<()> {
        let forced = |file: &Config| -> Result<Vec<Token>> {
            let pairs: Vec<(usize, Option<Token>)> = file.get_or("forced_decoder_ids", Vec::new())?;
            Ok(pairs.into_iter().filter_map(|pair| pair.1).collect())
        };
        // The original models' config.json forces English, which their generation settings undo, and fine-tuning copies it.
        let english = self.find_language("en").map(|language| language.1);
        let mut tokens = if std::ptr::eq(config, search) { Vec::new() } else { forced(search)? };
        tokens.extend(forced(config)?.into_iter().filter(|&token| Some(token) != english));
        let language = match search.get::<String>("language")? {
            Some(name) => Some(self.find_language(&name).ok_or_else(|| search.unsupported("language"))?),
            None => tokens.iter().find_map(|&token| self.languages.iter().find(|language| language.1 == token)),
        };
        self.language = language.map(|language| language.0.clone());
        self.task = match search.get::<String>("task")?.as_deref() {
            Some("transcribe") => Some(self.transcribe),
            Some("translate") => Some(self.translate),
            Some(_) => return Err(search.unsupported("task")),
            None => tokens.into_iter().find(|token| [self.transcribe, self.translate].contains(token)),
        };
        Ok(())
    }

    /// The code and token of a language, given as `sw`, `<|sw|>` or `Swahili`, in any letter case.
    pub fn find_language(&self, name: &str) -> Option<&(String, Token)> {
        let name = inside(name).unwrap_or(name);
        let named = NAMES
            .split(", ")
            .filter_map(|entry| entry.split_once(' '))
            .find(|entry| entry.1.eq_ignore_ascii_case(name));
        let code = named.map_or(name, |entry| entry.0);
        self.languages.iter().find(|language| language.0.eq_ignore_ascii_case(code))
    }

    /// As [`Self::find_language`], and also for a name such as "sw-KE". The error lists the model's languages.
    pub fn require_language(&self, name: &str) -> Result<&(String, Token)> {
        let stem = name.trim().split(['-', '_']).next().unwrap_or_default();
        self.find_language(name).or_else(|| self.find_language(stem)).ok_or_else(|| {
            if !self.multilingual {
                return Error::invalid(format!("this model knows only English, not {name:?}"));
            }
            let mut codes: Vec<&str> = self.languages.iter().map(|(code, _)| code.as_str()).collect();
            codes.sort_unstable();
            Error::invalid(format!("the model has no language {name:?}; choose the closest of {}", codes.join(" ")))
        })
    }

    fn prompt_tokens(&self) -> [Token; 5] {
        [self.start_of_transcript, self.start_of_previous, self.transcribe, self.translate, self.no_speech]
    }

    fn has_heads_of(&self, decoder: &StackShape) -> bool {
        let exists = |&[layer, head]: &[usize; 2]| layer < decoder.layers && head < decoder.heads;
        (1..=decoder.layers.saturating_mul(decoder.heads)).contains(&self.alignment_heads.len())
            && self.alignment_heads.iter().all(exists)
    }

    /// Whether `decoder` has all the tokens and heads that are named here.
    pub(super) fn fits(&self, decoder: &StackShape) -> bool {
        let listed =
            self.suppress.iter().chain(&self.begin_suppress).chain(self.languages.iter().map(|language| &language.1));
        let mut tokens = listed.copied().chain(self.prompt_tokens()).chain(self.task).chain([self.no_timestamps]);
        tokens.all(|token| (token as usize) < decoder.vocabulary)
            && self.first_timestamp == self.no_timestamps.wrapping_add(1)
            && self.sampling_rate == FEATURES[0].1
            && self.has_heads_of(decoder)
    }
}
