//! Tokenisers' files: SentencePiece models, subword-nmt's codes and `tokenizer.json`.

use std::path::Path;

use lugha::Result;
use lugha::text::subwords::Subwords;
use lugha::text::{Segmenter, Tokenizer};

use super::Target;
use super::case::{Case, Sample};
use super::material::{CODES, file, lines};

pub const TOKENIZERS: Target = Target { name: "tokenizers", jobs: 3, samples, read };

fn samples(_: &Path) -> Vec<Sample> {
    let text = ("text", " the ferry\twill  sail, aaaa <s> ﬁn é語\u{2581} a@@".as_bytes());
    let files = [
        "tokenizers/data/bpe.model",
        "tokenizers/data/unigram.model",
        "neural/fixtures/marian/source.spm",
        "neural/fixtures/llama/tokenizer.model",
        "neural/fixtures/gpt2/tokenizer.json",
        "neural/fixtures/nllb/tokenizer.json",
        "neural/fixtures/t5/tokenizer.json",
    ];
    let files = files.map(|name| (name, file(Path::new("tests").join(name))));
    let codes = [("codes", CODES.into()), ("counted-codes", "t h 9\nth e</w> 7\na a 2\n".into())];
    files.iter().chain(&codes).map(|(name, bytes)| Sample::new(name, &[("definition", &bytes[..]), text])).collect()
}

fn read(case: &Case<'_>, _: &Path) -> Result<()> {
    let segmenter = Segmenter::parse(case.part("definition").unwrap().into())?;
    let text = &*String::from_utf8_lossy(case.part("text").unwrap());
    let round_trip = |tokenizer: &Subwords| {
        let mut tokens = Vec::new();
        tokenizer.encode(text, &mut tokens).and_then(|()| tokenizer.decode(&tokens)).map(drop)
    };
    match (case.job, segmenter.numbered()) {
        (0, Some(numbered)) => round_trip(numbered),
        (0 | 1, _) => {
            let mut pieces = String::new();
            segmenter.split(text, &mut pieces)?;
            segmenter.join(pieces.split(' ')).map(drop)
        }
        _ => {
            let numbered = Subwords::over(&segmenter, [lines(text)])?;
            round_trip(&numbered)?;
            numbered.to_json(Subwords::END).map(drop)
        }
    }
}
