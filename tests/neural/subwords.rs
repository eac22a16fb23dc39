//! Tokenisers cut text as their makers' do, and spell it back.

use lugha::ErrorKind;
use lugha::text::subwords::Subwords;
use lugha::text::{Tokenizer, Units};
use serde_json::{Value, json};

use crate::common::encoded;
use crate::support::{FIXTURES, Scratch, assert_fails, encode, expected, fixture, open_f32, read_json};

#[test]
fn awkward_text_is_cut_as_sentencepiece_cuts_it() {
    let reference: Value = read_json(&fixture("pieces.json"));
    for case in reference["cases"].as_array().unwrap() {
        let tokenizer = Subwords::open(&fixture(case["model"].as_str().unwrap()), None).unwrap();
        assert_eq!(json!(encoded(&tokenizer, case["text"].as_str().unwrap())), case["tokens"], "{case}");
    }
}

#[test]
fn targets_are_spelled_back_without_markers() {
    for name in FIXTURES.into_iter().filter(|name| !name.starts_with("ffnn")) {
        let model = open_f32(&fixture(name));
        for case in expected(name).cases {
            let tokens = [&case.prompt[..], &case.tokens, &[model.info().end]].concat();
            assert_eq!(model.info().tokenizer.decode(&tokens).unwrap(), case.text, "{name}");
            assert_eq!(model.info().tokenizer.units(), Units::Pieces);
        }
    }
    let model = open_f32(&fixture("ffnn"));
    let tokenizer = &model.info().tokenizer;
    assert_eq!(tokenizer.units(), Units::Words);
    assert_eq!(tokenizer.decode(&encode(&model, "<s> the zebra walk </s>")).unwrap(), "the <unk> walk");
    // Opening and encoding have left rayon's global pool alone.
    assert!(rayon::ThreadPoolBuilder::new().num_threads(1).build_global().is_ok());
}

#[test]
fn byte_pieces_spell_any_text() {
    let mut random = fastrand::Rng::with_seed(11);
    for (file, before) in [("gpt2/tokenizer.json", ""), ("llama/tokenizer.model", " ")] {
        let tokenizer = Subwords::open(&fixture(file), None).unwrap();
        for _ in 0..200 {
            let letter = |random: &mut fastrand::Rng| {
                let last = ['~', '\u{2ff}', char::MAX][random.usize(..3)];
                random.char('\0'..=last)
            };
            let text: String = (0..random.usize(1..30)).map(|_| letter(&mut random)).collect();
            let mut spelled = Vec::new();
            encoded(&tokenizer, &text).into_iter().for_each(|token| tokenizer.spell(token, &mut spelled));
            assert_eq!(String::from_utf8(spelled).unwrap(), format!("{before}{text}"), "{file}");
        }
    }
}

#[test]
fn other_kinds_of_tokenizer_json_are_spelled() {
    let word_piece = json!({
        "type": "WordPiece", "unk_token": "?", "continuing_subword_prefix": "##", "max_input_chars_per_word": 9,
        "vocab": {"?": 0, "a": 1, "##b": 2, "b": 3},
    });
    let suffixed = json!({"type": "BPE", "end_of_word_suffix": "</w>", "merges": [], "vocab": {"a": 0, "b</w>": 1}});
    for (model, decoder) in [
        (&word_piece, json!({"type": "WordPiece", "prefix": "##", "cleanup": false})),
        (&word_piece, Value::Null),
        (&suffixed, json!({"type": "BPEDecoder", "suffix": "</w>"})),
        (&suffixed, Value::Null),
    ] {
        let file = json!({"model": model, "decoder": decoder, "pre_tokenizer": {"type": "WhitespaceSplit"}});
        let tokenizer = Subwords::from_json(file.to_string(), None).unwrap();
        assert_eq!(tokenizer.decode(&encoded(&tokenizer, "ab b ab")).unwrap(), "ab b ab", "{file}");
    }
    // Llama's, with dropout left on.
    let steps = json!([{"type": "Replace", "pattern": {"String": "▁"}, "content": " "}, {"type": "ByteFallback"}, {"type": "Fuse"}]);
    let vocabulary = json!({"<0xC3>": 0, "<0xA4>": 1, "▁": 2, "a": 3, "▁a": 4});
    let model = json!({"type": "BPE", "dropout": 1.0, "byte_fallback": true, "vocab": vocabulary, "merges": ["▁ a"]});
    let file = json!({"model": model, "decoder": {"type": "Sequence", "decoders": steps}});
    let tokenizer = Subwords::from_json(file.to_string(), None).unwrap();
    assert_eq!(encoded(&tokenizer, "ä▁a"), [0, 1, 4]);
    assert_eq!(tokenizer.decode(&[0, 1, 4]).unwrap(), "ä a");

    let malformed = json!({"model": model, "normalizer": {"type": "Precompiled", "precompiled_charsmap": null}});
    assert_fails(Subwords::from_json(malformed.to_string(), None), ErrorKind::BadInput, &["valid tokeniser"]);
}

#[test]
fn the_vocabulary_is_as_wide_as_the_head() {
    let path = fixture("gpt2/tokenizer.json");
    let padded = Subwords::open(&path, Some(400)).unwrap();
    assert_eq!((padded.vocabulary().len(), padded.vocabulary().token(b"<unused 399>")), (400, Some(399)));
    assert_eq!(padded.decode(&[399]).unwrap(), "");
    let cut = Subwords::open(&path, Some(257)).unwrap();
    assert_eq!((cut.vocabulary().len(), encoded(&cut, "x").len()), (257, 1));
    assert_fails(cut.encode("x the", &mut Vec::new()), ErrorKind::BadInput, &["\"Ġthe\"", "no embedding"]);
}

#[test]
fn added_tokens_are_found_whole() {
    let folder = Scratch::of("m2m100");
    folder.set("added_tokens.json", json!({"ŋ": 205}));
    let added = json!({"added_tokens_decoder": {"206": {"content": "__luo__", "special": true}}});
    let model = open_f32(folder.set("tokenizer_config.json", added).path());
    let tokens = encode(&model, "__luo__ŋ the");
    assert_eq!(tokens, [&[206, 205], &encode(&model, "the")[..]].concat());
    assert_eq!(model.info().tokenizer.decode(&tokens).unwrap(), "ŋ the");
}

#[test]
fn nllb_numbers_a_sentencepiece_model_as_fairseq_does() {
    let folder = Scratch::of("m2m100");
    folder
        .remove("vocab.json")
        .set("special_tokens_map.json", json!({"additional_special_tokens": ["ace_Arab", "zul_Latn"]}));
    let (model, text) = (open_f32(folder.path()), "the river");
    let own = encoded(&Subwords::open(&folder.path().join("sentencepiece.bpe.model"), None).unwrap(), text);
    assert_eq!(encode(&model, text), own.iter().map(|token| token + 1).collect::<Vec<_>>());
    assert_eq!((model.info().unknown, model.info().vocabulary().token(b"zul_Latn")), (Some(3), Some(102)));
}
