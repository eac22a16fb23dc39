//! Finds a folder's tokenisers, among the several sets of files that families keep them in.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::config::{Config, read_json};
use super::families::Family;
use crate::base::{Error, ErrorKind, Result};
use crate::text::subwords::{Piece, SentencePiece, Subwords};
use crate::text::{Token, Tokenizer};

/// M2M100's languages. No file numbers their tags: they follow `vocab.json` in this order.
const M2M100_LANGUAGES: &str = "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd \
    gl gu ha he hi hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne nl no ns \
    oc or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz vi wo xh yi yo zh zu";
const WMT21_LANGUAGES: &str = "en ha is ja cs ru zh de";

/// fairseq's first four tokens, which Marian names alike.
const MARKERS: [&str; 4] = ["<s>", "<pad>", "</s>", "<unk>"];

type Pieces = BTreeMap<Token, Piece>;

/// The tokenisers of both sides; they are often one.
#[derive(Clone)]
pub struct Tokenizers {
    pub source: Arc<Subwords>,
    pub target: Arc<Subwords>,
}

/// The files that may define a family's tokeniser, in order of preference.
pub fn main_files(family: Family) -> &'static [&'static str] {
    match family {
        Family::FeedForward | Family::Llama => &["tokenizer.json", "tokenizer.model"],
        Family::Gpt2 | Family::Whisper => &["tokenizer.json", "merges.txt"],
        Family::Wav2Vec2 => &["vocab.json"],
        Family::T5 | Family::Mt5 => &["tokenizer.json", "spiece.model"],
        // One tokenizer.json cannot cut the two languages in two ways.
        Family::Marian => &["source.spm", "tokenizer.json"],
        Family::M2m100 => &["tokenizer.json", "sentencepiece.bpe.model"],
    }
}

/// The files that may go with one of [`main_files`].
#[cfg(feature = "hub")]
pub fn companion_files(main: &str) -> &'static [&'static str] {
    match main {
        "tokenizer.json" => &[],
        "merges.txt" => &["vocab.json", "added_tokens.json"],
        "source.spm" => &["target.spm", "vocab.json", "target_vocab.json", "added_tokens.json"],
        "sentencepiece.bpe.model" => &["vocab.json", "added_tokens.json", "special_tokens_map.json"],
        _ => &["added_tokens.json"],
    }
}

fn control(name: impl Into<String>) -> Piece {
    Piece { name: name.into(), control: true, whole: true }
}

fn append(pieces: &mut Pieces, names: impl Iterator<Item = String>) {
    let first = pieces.len() as Token;
    pieces.extend((first..).zip(names.map(control)));
}

/// Whether `name` asks a multilingual Marian model for a language, as `>>fra<<` does.
pub fn marian_tag(name: &str) -> Option<&str> {
    name.strip_prefix(">>")?.strip_suffix("<<").filter(|language| !language.is_empty())
}

fn read_vocabulary(path: &Path) -> Result<Pieces> {
    let pieces = read_json::<BTreeMap<String, Token>>(path)?.into_iter().map(|(name, token)| {
        let control = MARKERS.contains(&name.as_str()) || marian_tag(&name).is_some();
        (token, Piece { name, control, whole: control })
    });
    Ok(pieces.collect())
}

impl Tokenizers {
    /// Reads those of `folder`, whose `tokenizer_config.json` is `settings`, for networks of these vocabularies.
    pub fn read(folder: &Path, family: Family, settings: &Config, source_width: usize, width: usize) -> Result<Self> {
        let files = main_files(family);
        let Some(&main) = files.iter().find(|file| folder.join(file).exists()) else {
            let message = format!("{}: there is no tokeniser: neither {}", folder.display(), files.join(" nor "));
            return Err(Error::new(ErrorKind::NotFound, message));
        };
        let path = folder.join(main);
        let (splits_controls, prefix_space) =
            (settings.get_or("split_special_tokens", false)?, settings.get("add_prefix_space")?);
        let amend = |tokenizer: Subwords| {
            // Whisper's added tokens never occur in text.
            if family == Family::Whisper {
                return with_whisper_controls(tokenizer, folder, settings);
            }
            let mut added = Pieces::new();
            add_tokens(folder, settings, &mut added)?;
            let amended = tokenizer.amended(&added, prefix_space).map_err(|error| error.at(folder.display()))?;
            Ok(if splits_controls { amended.splitting_controls() } else { amended })
        };
        let read = |source: bool| {
            let width = Some(if source { source_width } else { width });
            match main {
                "tokenizer.json" => amend(Subwords::open(&path, width)?),
                "merges.txt" => {
                    amend(Subwords::from_merges(&folder.join("vocab.json"), &path, &["<|endoftext|>"], width)?)
                }
                _ => {
                    let path = if family == Family::Marian && !source { &folder.join("target.spm") } else { &path };
                    let model = SentencePiece::open(path)?;
                    let mut pieces = numbering(folder, family, settings, &model, source)?;
                    pieces.values_mut().for_each(|piece| piece.whole &= !(splits_controls && piece.control));
                    let tokenizer = Subwords::from_sentencepiece(model, &pieces, width)?;
                    // Only Llama's tokeniser overrules its SentencePiece model in this.
                    if family == Family::Llama {
                        settings.insist("add_prefix_space", opens_with_space(&tokenizer)?)?;
                    }
                    Ok(tokenizer)
                }
            }
        };
        let target = Arc::new(read(false)?);
        let differ = family != Family::Whisper && (main == "source.spm" || source_width != width);
        Ok(Self { source: if differ { Arc::new(read(true)?) } else { Arc::clone(&target) }, target })
    }
}

fn opens_with_space(tokenizer: &Subwords) -> Result<bool> {
    let (mut tokens, mut text) = (Vec::new(), Vec::new());
    tokenizer.encode("a", &mut tokens)?;
    tokens.into_iter().for_each(|token| tokenizer.spell(token, &mut text));
    Ok(text.starts_with(b" "))
}

/// The network's number for each piece of a SentencePiece model.
fn numbering(folder: &Path, family: Family, settings: &Config, model: &SentencePiece, source: bool) -> Result<Pieces> {
    let vocabulary = folder.join("vocab.json");
    let mut pieces = model.pieces();
    pieces.values_mut().for_each(|piece| piece.whole = piece.control);
    match family {
        Family::Marian if !source && settings.get_or("separate_vocabs", false)? => {
            pieces = read_vocabulary(&folder.join("target_vocab.json"))?;
        }
        Family::Marian => pieces = read_vocabulary(&vocabulary)?,
        Family::M2m100 if vocabulary.exists() => {
            let languages = match settings.get::<String>("language_codes")?.as_deref() {
                None | Some("m2m100") => M2M100_LANGUAGES,
                Some("wmt21") => WMT21_LANGUAGES,
                Some(_) => return Err(settings.unsupported("language_codes")),
            };
            pieces = read_vocabulary(&vocabulary)?;
            append(&mut pieces, languages.split(' ').map(|language| format!("__{language}__")));
        }
        Family::M2m100 => {
            // NLLB: fairseq's four markers take the place of SentencePiece's three.
            pieces = (0..).zip(MARKERS.map(control).into_iter().chain(pieces.into_values().skip(3))).collect();
            let map = Config::read_if_present(&folder.join("special_tokens_map.json"))?.unwrap_or_default();
            let key = "additional_special_tokens";
            let tags = settings.value("extra_special_tokens").filter(|tags| tags.is_array());
            let tags = tags.or(settings.value(key)).or(map.value(key)).and_then(|tags| tags.as_array());
            if tags.is_none() && !settings.is_on("added_tokens_decoder") {
                let message = "no file lists the model's languages; add its tokenizer.json or special_tokens_map.json";
                return Err(Error::new(ErrorKind::NotFound, message).at(folder.display()));
            }
            let tags = tags.into_iter().flatten();
            append(&mut pieces, tags.filter_map(|tag| tag.as_str().or(tag["content"].as_str())).map(String::from));
        }
        Family::T5 | Family::Mt5 => {
            let sentinels = settings.get_or::<u16>("extra_ids", if family == Family::T5 { 100 } else { 0 })?;
            append(&mut pieces, (0..sentinels).rev().map(|number| format!("<extra_id_{number}>")));
        }
        Family::FeedForward | Family::Gpt2 | Family::Llama | Family::Whisper | Family::Wav2Vec2 => {}
    }
    // Where the sides have vocabularies of their own, the added tokens' numbers are the source's.
    if source || !settings.get_or("separate_vocabs", false)? {
        add_tokens(folder, settings, &mut pieces)?;
    }
    Ok(pieces)
}

/// Brings in the tokens that were added for fine-tuning. The older file says nothing of which are special.
pub fn add_tokens(folder: &Path, settings: &Config, pieces: &mut Pieces) -> Result<()> {
    let added = folder.join("added_tokens.json");
    for (name, token) in if added.exists() { read_json(&added)? } else { BTreeMap::<String, Token>::new() } {
        pieces.entry(token).or_insert(Piece { name, control: false, whole: true });
    }
    for (token, added) in settings.get_or("added_tokens_decoder", BTreeMap::<Token, AddedToken>::new())? {
        pieces.insert(token, Piece { name: added.content, control: added.special, whole: true });
    }
    Ok(())
}

/// Whisper's files do not call its timestamps special, and the older ones keep its control tokens apart from the rest.
fn with_whisper_controls(tokenizer: Subwords, folder: &Path, settings: &Config) -> Result<Subwords> {
    let is_control = |name: &[u8]| name.len() > 4 && name.starts_with(b"<|") && name.ends_with(b"|>");
    let mut added = Pieces::new();
    add_tokens(folder, settings, &mut added)?;
    added.values_mut().for_each(|piece| piece.control |= is_control(piece.name.as_bytes()));
    let own = (0..).zip(tokenizer.vocabulary().iter()).filter(|(_, name)| is_control(name));
    added.extend(own.map(|(token, name)| (token, control(String::from_utf8_lossy(name)))));
    tokenizer.with_added(&added)
}

#[derive(serde::Deserialize)]
struct AddedToken {
    content: String,
    #[serde(default)]
    special: bool,
}
