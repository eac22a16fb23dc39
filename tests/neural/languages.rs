//! Language tags, task prefixes and the generation config.

use std::path::Path;
use std::sync::Arc;

use lugha::ErrorKind::InvalidArgument;
use lugha::lm::Model;
use lugha::neural::{EarlyStopping, Generation, Network};
use lugha::text::Token;
use serde_json::json;

use crate::support::{Scratch, assert_fails, expected, fixture, open_f32};

fn open(folder: &Path) -> Arc<Network> {
    Network::of(&open_f32(folder)).unwrap()
}

fn source(network: &Network, languages: [Option<&str>; 2], text: &str) -> lugha::Result<Vec<Token>> {
    let mut tokens = Vec::new();
    network.direction(languages[0], languages[1])?.encode_source(text, &mut tokens).map(|()| tokens)
}

#[test]
fn a_multilingual_model_never_guesses_a_language() {
    let folder = Scratch::of("nllb");
    // `transformers` writes this for any NLLB model.
    let nllb = open(folder.set("tokenizer_config.json", json!({"src_lang": "eng_Latn"})).path());
    assert_fails(
        nllb.direction(None, Some("zul_Latn")),
        InvalidArgument,
        &["needs a source", "deu_Latn, eng_Latn, zul_Latn"],
    );
    assert_fails(nllb.direction(Some("eng_Latn"), None), InvalidArgument, &["needs a target"]);
    assert_fails(nllb.direction(Some("eng_Latn"), Some("zu")), InvalidArgument, &["\"zu\"; it has zul_Latn"]);
    let case = &expected("nllb").cases[0];
    assert_eq!(source(&nllb, [Some("ENG_latn"), Some("zul_latn")], &case.source).unwrap(), case.source_tokens);
    assert_fails(open(&fixture("gpt2")).direction(None, None), InvalidArgument, &["not a translator"]);
}

#[test]
fn a_model_saved_for_one_direction_needs_no_languages() {
    let (folder, case) = (Scratch::of("nllb"), &expected("nllb").cases[0]);
    folder.set("tokenizer_config.json", json!({"src_lang": "eng_Latn", "legacy_behaviour": true}));
    let nllb = open(folder.set("generation_config.json", json!({"forced_bos_token_id": case.prompt[0]})).path());
    assert_eq!(nllb.direction(None, None).unwrap().target_prefix(), case.prompt);
    let german = nllb.info().vocabulary().token(b"deu_Latn").unwrap();
    assert_eq!(nllb.direction(None, Some("deu_Latn")).unwrap().target_prefix(), [german]);
    let mut tag_last = case.source_tokens.clone();
    tag_last.rotate_left(1);
    assert_eq!(source(&nllb, [None, None], &case.source).unwrap(), tag_last);
}

#[test]
fn marian_takes_its_tag_from_the_call_or_from_the_line() {
    let (marian, case) = (open(&fixture("marian-separate")), &expected("marian-separate").cases[0]);
    let tagged = format!(">>deu<< {}", case.source);
    assert_eq!(source(&marian, [None, None], &tagged).unwrap(), case.source_tokens);
    assert_eq!(source(&marian, [Some("en"), Some("nld")], &tagged).unwrap(), case.source_tokens);
    assert_fails(source(&marian, [None, None], &case.source), InvalidArgument, &["needs a target", "deu, nld"]);
    assert_fails(source(&marian, [None, None], ">>fra<< Rain"), InvalidArgument, &["\"fra\""]);

    let bilingual = open(&fixture("marian"));
    assert!(bilingual.direction(Some("en"), Some("de")).is_ok());
    assert_fails(bilingual.direction(None, Some("fr")), InvalidArgument, &["from en to de"]);
}

#[test]
fn t5_finds_its_task_by_the_languages() {
    let (t5, case) = (open(&fixture("t5")), &expected("t5").cases[0]);
    assert_eq!(t5.tasks(), [("translation_en_to_de", "German: "), ("translation_en_to_fr", "French: ")]);
    assert_eq!(source(&t5, [None, Some("de")], &case.source).unwrap(), case.source_tokens);
    assert_eq!(source(&t5, [None, None], &format!("German: {}", case.source)).unwrap(), case.source_tokens);
    assert_fails(t5.direction(Some("de"), Some("en")), InvalidArgument, &["translation_en_to_fr"]);
    assert_fails(t5.direction(Some("en"), None), InvalidArgument, &["no single task"]);
}

#[test]
fn the_generation_config_is_read() {
    let folder = Scratch::of("marian");
    let settings = json!({
        "min_length": 4, "length_penalty": 0.6, "early_stopping": "never", "no_repeat_ngram_size": 3,
        "repetition_penalty": 1.2, "bad_words_ids": [[0], [2], [7, 8]], "suppress_tokens": [9],
        "begin_suppress_tokens": [5], "renormalize_logits": true,
    });
    let expected = Generation {
        beams: Some(4),
        length_penalty: Some(0.6),
        max_new_tokens: Some(59),
        min_new_tokens: 3,
        no_repeat_ngram: 3,
        repetition_penalty: Some(1.2),
        early_stopping: Some(EarlyStopping::Never),
        banned: vec![vec![2], vec![7, 8], vec![9]],
        banned_first: vec![5],
        force_end: true,
        renormalize: true,
    };
    assert_eq!(*open(folder.set("generation_config.json", settings).path()).generation(), expected);
}

#[test]
fn the_name_of_the_end_token_does_not_end_a_source() {
    for name in ["t5", "mt5", "marian"] {
        let network = open(&fixture(name));
        let encode = |text| source(&network, [None, None], text).unwrap();
        let tokens = encode("the <s>old</s> river");
        assert_eq!(tokens.iter().position(|&token| token == network.info().end), Some(tokens.len() - 1), "{name}");
        assert_eq!(encode("the river </s>"), encode("the river"), "{name}");
    }
}
