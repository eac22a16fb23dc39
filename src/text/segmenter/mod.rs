//! Cuts text into named pieces, for models that are estimated over characters or subwords.
//!
//! No text is ever unknown. What a tokeniser or a model has no piece for is spelled in bytes, so every sentence is
//! charged in full, and bits per character can be compared between models.

mod codes;
mod tokens;

use std::borrow::Cow;
use std::io::{Cursor, Read};
use std::path::Path;
use std::sync::Arc;

#[cfg(feature = "subwords")]
pub(super) use codes::{CODES_HEADER, CONTINUES, WORD_END};

#[cfg(feature = "subwords")]
use super::subwords::{SentencePiece, Subwords};
use super::{Lines, Token, Tokenizer, Vocabulary, is_blank};
use crate::base::{Bytes, Container, Error, Input, LoadMode, Result};
use codes::Codes;

/// Stands for a space inside pieces.
pub(super) const SPACE: char = '\u{2581}';
/// The start of the names of a segmenter's sections.
const SECTION: &str = "segmenter";
const KIND_SECTION: &str = "segmenter.kind";
const DEFINITION_SECTION: &str = "segmenter.definition";
/// The size of the largest tokeniser file, in bytes.
const FILE_LIMIT: u64 = 1 << 28;

/// Fails if `text` is too long to cut into subwords at once, which takes up to 150 bytes for each of its own.
pub(super) fn check_length(text: &str) -> Result<()> {
    match text.len() > 8 << 20 {
        true => Err(Error::bad_input("a subword tokeniser takes up to 8 MiB at a time; put each sentence on a line")),
        false => Ok(()),
    }
}

enum Kind {
    Characters,
    Codes(Codes),
    #[cfg(feature = "subwords")]
    Subwords(Box<Subwords>),
}

/// A stretch of a line.
pub(super) enum Cut<'a> {
    /// The name of a piece.
    Piece(&'a str),
    /// Text that no piece stands for.
    Text(&'a str),
}

/// A way to cut text: into characters, or as a tokeniser's file says. Clones share it.
#[derive(Clone)]
pub struct Segmenter(Arc<Kind>);

/// The byte that a piece such as `<0x0A>` stands for.
pub(super) fn fallback_byte(name: &str) -> Option<u8> {
    let digits = name.strip_prefix("<0x")?.strip_suffix('>').filter(|digits| digits.len() == 2)?;
    u8::from_str_radix(digits, 16).ok()
}

/// Whether `name` can be a word of an n-gram model, and of a line of pieces.
fn is_usable(name: &str) -> bool {
    let is_marker =
        name.starts_with('<') && ["<s>", "</s>", "<unk>"].iter().any(|marker| name.eq_ignore_ascii_case(marker));
    !is_marker && !name.is_empty() && !name.contains([' ', '\t', '\n', '\r', '\0'])
}

#[cfg(not(feature = "subwords"))]
fn no_subwords() -> Error {
    Error::unsupported("this build of Lugha cannot read that kind of tokeniser; build it with the `subwords` feature")
}

impl Segmenter {
    /// Each character is a piece, and `▁` is the space.
    pub fn characters() -> Self {
        Self(Arc::new(Kind::Characters))
    }

    /// Reads a file that [`Self::parse`] takes, or the tokeniser in a `.lugha` n-gram or network.
    /// The path `characters` stands for [`Self::characters`].
    pub fn open(path: &Path) -> Result<Self> {
        if path == "characters" {
            return Ok(Self::characters());
        }
        let mapped = path.is_file().then(|| Bytes::open(path, LoadMode::Map)).transpose()?;
        let opened = if let Some(model) = mapped.filter(|bytes| Container::has_magic(bytes)) {
            Container::parse(&model).and_then(|container| Self::of_model(&container))
        } else {
            let mut bytes = Vec::new();
            let read = Input::open(path)?.take(FILE_LIMIT + 1).read_to_end(&mut bytes);
            read.map_err(|cause| Error::io(path.display(), &cause))?;
            Self::parse(bytes)
        };
        opened.map_err(|error| error.at(path.display()))
    }

    fn of_model(container: &Container) -> Result<Self> {
        #[cfg(feature = "subwords")]
        if let Ok(own) = Subwords::load(container, "tokenizer") {
            return Self::from_definition(own.definition());
        }
        Self::load(container)?.ok_or_else(|| Error::bad_input("this model was not built with --tokenizer"))
    }

    /// Takes the contents of a `tokenizer.json`, a SentencePiece model or subword-nmt's codes, and tells which it is.
    pub fn parse(file: Vec<u8>) -> Result<Self> {
        if file.len() as u64 > FILE_LIMIT {
            return Err(Error::bad_input("this is larger than the limit of 256 MiB on a tokeniser"));
        }
        // A SentencePiece model opens with a piece, and that with its name.
        if let [0x0a, _, 0x0a, ..] = file[..]
            && file.iter().take(64).any(|&byte| byte == 0x15 || byte == 0x18)
        {
            #[cfg(feature = "subwords")]
            return Ok(Self(Arc::new(Kind::Subwords(
                Subwords::from_model(SentencePiece::parse(Bytes::from_owner(file))?, None)?.into(),
            ))));
            #[cfg(not(feature = "subwords"))]
            return Err(no_subwords());
        }
        let mut text = String::new();
        let read = Lines::new(Input::new("", Cursor::new(file))?).into_reader().read_to_string(&mut text);
        read.map_err(|_| Error::bad_input("this is no tokenizer.json, SentencePiece model or file of BPE codes"))?;
        if text.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"')) {
            #[cfg(feature = "subwords")]
            return Ok(Self(Arc::new(Kind::Subwords(Subwords::from_json_dropping_nothing(&text)?.into()))));
            #[cfg(not(feature = "subwords"))]
            return Err(no_subwords());
        }
        let codes = Codes::new(Bytes::from_owner(text));
        codes.merges()?;
        Ok(Self(Arc::new(Kind::Codes(codes))))
    }

    /// Adds the segmenter's sections to `container`.
    #[doc(hidden)]
    pub fn store(&self, container: &mut Container) -> Result<()> {
        container.insert(KIND_SECTION, Bytes::from_owner(self.kind()));
        match &*self.0 {
            Kind::Characters => {}
            Kind::Codes(codes) => container.insert(DEFINITION_SECTION, codes.text.clone()),
            #[cfg(feature = "subwords")]
            Kind::Subwords(subwords) => subwords.store(container, SECTION)?,
        }
        Ok(())
    }

    /// Reads in place what [`Self::store`] wrote, if it did.
    #[doc(hidden)]
    pub fn load(container: &Container) -> Result<Option<Self>> {
        let Ok(kind) = container.section(KIND_SECTION) else { return Ok(None) };
        let kind = match &kind[..] {
            b"characters" => Kind::Characters,
            b"codes" => Kind::Codes(Codes::new(container.section(DEFINITION_SECTION)?.clone())),
            #[cfg(feature = "subwords")]
            b"subwords" => Kind::Subwords(Subwords::load(container, SECTION)?.into()),
            #[cfg(not(feature = "subwords"))]
            b"subwords" => return Err(no_subwords()),
            _ => return Err(Error::unsupported(format!("the model's {SECTION} is of an unknown kind; upgrade Lugha"))),
        };
        Ok(Some(Self(Arc::new(kind))))
    }

    fn kind(&self) -> &'static str {
        match &*self.0 {
            Kind::Characters => "characters",
            Kind::Codes(_) => "codes",
            #[cfg(feature = "subwords")]
            Kind::Subwords(_) => "subwords",
        }
    }

    /// What [`Self::parse`] took; empty for characters.
    pub(super) fn definition(&self) -> &[u8] {
        match &*self.0 {
            Kind::Characters => &[],
            Kind::Codes(codes) => &codes.text,
            #[cfg(feature = "subwords")]
            Kind::Subwords(subwords) => subwords.definition(),
        }
    }

    /// The reverse of [`Self::definition`].
    #[cfg(feature = "subwords")]
    pub(super) fn from_definition(definition: &[u8]) -> Result<Self> {
        if definition.is_empty() { Ok(Self::characters()) } else { Self::parse(definition.to_vec()) }
    }

    /// The merges in their order, if these are subword-nmt's codes.
    #[cfg(feature = "subwords")]
    pub(super) fn codes(&self) -> Option<Result<Vec<[&str; 2]>>> {
        let Kind::Codes(codes) = &*self.0 else { return None };
        Some(codes.merges().and_then(|merges| merges.listed()))
    }

    /// The tokeniser with the numbers that its own file gives the pieces. Characters and codes have none.
    #[cfg(feature = "subwords")]
    pub fn numbered(&self) -> Option<&Subwords> {
        match &*self.0 {
            Kind::Characters | Kind::Codes(_) => None,
            Kind::Subwords(subwords) => Some(subwords),
        }
    }

    /// The names that a model must list even if its text never shows them: the tokeniser's pieces, and the bytes.
    pub fn pieces(&self) -> Vec<String> {
        let mut names = match &*self.0 {
            Kind::Characters => Vec::new(),
            // Damaged codes fail as soon as they cut a line.
            Kind::Codes(codes) => codes.merges().map(|merges| merges.pieces()).unwrap_or_default(),
            #[cfg(feature = "subwords")]
            Kind::Subwords(subwords) => subwords.text_pieces(),
        };
        names.retain(|name| is_usable(name));
        names.extend((0..=u8::MAX).map(|byte| self.byte_piece(byte).into_owned()));
        names.sort_unstable();
        names.dedup();
        names
    }

    fn byte_piece(&self, byte: u8) -> Cow<'_, str> {
        #[cfg(feature = "subwords")]
        if let Kind::Subwords(subwords) = &*self.0
            && let Some(name) = subwords.byte_piece(byte)
        {
            return name.into();
        }
        format!("<0x{byte:02X}>").into()
    }

    /// Shows `visit` the name of each piece of `line`. Unless `tabs` are allowed in names, they are given as bytes.
    fn cut(&self, line: &str, tabs: bool, visit: &mut dyn FnMut(&str)) -> Result<()> {
        let mut take = |cut: Cut<'_>| match cut {
            Cut::Piece(name) if is_usable(name) || (tabs && name.contains('\t') && !name.contains(' ')) => visit(name),
            Cut::Piece(name) => self.spelling(name).iter().for_each(|&byte| visit(&self.byte_piece(byte))),
            Cut::Text(text) => text.bytes().for_each(|byte| visit(&self.byte_piece(byte))),
        };
        match &*self.0 {
            Kind::Characters => {
                for letter in line.chars() {
                    let mut buffer = [0; 4];
                    let name = if letter == ' ' { SPACE } else { letter }.encode_utf8(&mut buffer);
                    take(if letter == SPACE { Cut::Text(name) } else { Cut::Piece(name) });
                }
                Ok(())
            }
            Kind::Codes(codes) => check_length(line).and(codes.merges()).map(|merges| merges.cut(line, &mut take)),
            #[cfg(feature = "subwords")]
            Kind::Subwords(subwords) => check_length(line).and_then(|()| subwords.cut(line, &mut take)),
        }
    }

    /// The bytes that the piece called `name` adds to running text.
    pub(super) fn spelling<'a>(&'a self, name: &str) -> Cow<'a, [u8]> {
        match (fallback_byte(name), &*self.0) {
            (Some(byte), _) => vec![byte].into(),
            (_, Kind::Codes(_)) => codes::spelling(name).into_bytes().into(),
            #[cfg(feature = "subwords")]
            (_, Kind::Subwords(subwords)) if subwords.spelling_of(name).is_some() => {
                subwords.spelling_of(name).unwrap_or_default().into()
            }
            _ => name.replace(SPACE, " ").into_bytes().into(),
        }
    }

    /// Replaces `out` with the names of the pieces of `line`, parted by spaces. A blank line has none.
    pub fn split(&self, line: &str, out: &mut String) -> Result<()> {
        self.write(line, false, out)
    }

    /// As [`Self::split`], but a tab stays in its piece, as subword-nmt and SentencePiece leave it. That will not do
    /// for an n-gram model, whose words a tab would part.
    pub fn split_keeping_tabs(&self, line: &str, out: &mut String) -> Result<()> {
        self.write(line, true, out)
    }

    fn write(&self, line: &str, tabs: bool, out: &mut String) -> Result<()> {
        out.clear();
        if !is_blank(line.as_bytes()) {
            self.cut(line, tabs, &mut |name| out.extend([name, " "]))?;
            out.pop();
        }
        Ok(())
    }

    /// The text of the pieces with these `names`: the reverse of [`Self::split`].
    pub fn join<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<String> {
        let bytes: Vec<u8> = names.into_iter().flat_map(|name| self.spelling(name).into_owned()).collect();
        let text = String::from_utf8_lossy(&bytes);
        // Some tokenisers put a space before the first word, or after the last.
        let mut probe = Vec::new();
        self.cut("a", false, &mut |name| probe.extend_from_slice(&self.spelling(name)))?;
        let text = text.strip_prefix(' ').filter(|_| probe.starts_with(b" ")).unwrap_or(&text);
        Ok(text.strip_suffix(' ').filter(|_| probe.ends_with(b" ")).unwrap_or(text).into())
    }

    /// The tokeniser of a model that was estimated over these pieces and has this `vocabulary`. It puts text in NFC.
    /// `unknown` is given only for a byte that the vocabulary lacks.
    pub fn tokenizer(&self, vocabulary: Vocabulary, unknown: Token) -> Arc<dyn Tokenizer> {
        Arc::new(tokens::PieceTokenizer { segmenter: self.clone(), vocabulary, unknown })
    }
}

impl PartialEq for Segmenter {
    fn eq(&self, other: &Self) -> bool {
        self.kind() == other.kind() && self.definition() == other.definition()
    }
}

impl std::fmt::Debug for Segmenter {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "Segmenter({})", self.kind())
    }
}
