//! The kinds of tokeniser, as the command line names them.

use lugha::text::subwords::Method;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Kind {
    /// BPE over bytes, as in GPT-2; the file is a tokenizer.json
    ByteBpe,
    /// BPE with @@, whose size counts merges; the file is subword-nmt's codes
    SubwordNmt,
    /// BPE with the space as a symbol; the file is a SentencePiece .model
    SentencepieceBpe,
    /// The unigram model; the file is a SentencePiece .model
    Unigram,
    /// Single characters; the file is a SentencePiece .model
    Characters,
}

impl Kind {
    /// The method, and the endings of its files' names.
    pub fn method(self) -> (Method, &'static [&'static str]) {
        match self {
            Self::ByteBpe => (Method::ByteBpe, &["json"]),
            Self::SubwordNmt => (Method::SubwordNmt, &["codes", "bpe"]),
            Self::SentencepieceBpe => (Method::SentencePieceBpe, &["model", "spm"]),
            Self::Unigram => (Method::Unigram, &["model", "spm"]),
            Self::Characters => (Method::Characters, &["model", "spm"]),
        }
    }
}
