//! Training and cutting, against the peers' results in `data/`.

use lugha::text::Tokenizer;
use serde_json::{Value, json};

use crate::*;

fn split(segmenter: &Segmenter, line: &str) -> String {
    let mut pieces = String::new();
    segmenter.split_keeping_tabs(line, &mut pieces).unwrap();
    pieces
}

fn cut_lines(segmenter: &Segmenter) -> Vec<String> {
    expected()["lines"].as_array().unwrap().iter().map(|line| split(segmenter, line.as_str().unwrap())).collect()
}

fn parsed(file: impl Into<Vec<u8>>) -> Segmenter {
    Segmenter::parse(file.into()).unwrap()
}

#[test]
fn codes_are_learned_and_applied_as_subword_nmt_does() {
    let codes = peer_codes("codes");
    assert_eq!(String::from_utf8(trained(&licence(), Method::SubwordNmt, 200)).unwrap(), codes);
    let with_counts: String = codes.lines().skip(1).map(|line| format!("{line} 7\n")).collect();
    let from_windows = format!("\u{feff}{}", codes.trim_end().replace('\n', "\r\n"));
    for file in [codes, with_counts, from_windows] {
        assert_eq!(Value::from(cut_lines(&parsed(file))), expected()["codes"]["pieces"]);
    }
    assert_eq!(Value::from(cut_lines(&parsed(peer_codes("old codes")))), expected()["old codes"]["pieces"]);
}

#[test]
fn byte_level_training_gives_the_pieces_of_the_tokenizers_package() {
    let text = licence();
    let segmenter = parsed(trained(&text, Method::ByteBpe, 450));
    let mut pieces = cut_lines(&segmenter);
    pieces.extend(text.lines().filter(|line| !line.trim().is_empty()).take(40).map(|line| split(&segmenter, line)));
    assert_eq!(Value::from(pieces), expected()["byte-level"]);
    assert_eq!(segmenter.pieces().len(), 450);
}

#[test]
fn sentencepiece_models_are_applied_alike_and_trained_as_well() {
    for (name, method) in [("bpe", Method::SentencePieceBpe), ("unigram", Method::Unigram)] {
        let theirs = Segmenter::open(&common::checkout(&format!("tests/tokenizers/data/{name}.model"))).unwrap();
        assert_eq!(Value::from(cut_lines(&theirs)), expected()[name]["pieces"]);
        let ours = parsed(trained(&licence(), method, 300));
        assert_eq!(ours.numbered().unwrap().vocabulary().len(), 300);
        let count: usize = licence().lines().map(|line| split(&ours, line).split_whitespace().count()).sum();
        let ratio = count as f64 / expected()[name]["count"].as_f64().unwrap();
        assert!((0.98..1.02).contains(&ratio), "{name}: {ratio}");
    }
}

#[test]
fn training_does_not_depend_on_the_order_or_the_ends_of_lines() {
    let reversed = licence().lines().rev().collect::<Vec<_>>().join("\r\n");
    for method in METHODS {
        assert!(trained(&licence(), method, 350) == trained(&reversed, method, 350), "{method:?}");
    }
}

#[test]
fn decoding_gives_the_text_back() {
    let mut random = fastrand::Rng::with_seed(1);
    let awkward: String = (0..200).map(|_| awkward_line(&mut random) + "\n").collect();
    for segmenter in [licence(), awkward].iter().flat_map(|text| segmenters(text)) {
        for _ in 0..100 {
            let (line, mut pieces) = (awkward_line(&mut random), String::new());
            segmenter.split(&line, &mut pieces).unwrap();
            assert!(!pieces.split(' ').any(|name| name.contains('\t') || ["", "<s>", "</s>", "<UNK>"].contains(&name)));
            assert_eq!(segmenter.join(pieces.split(' ')).unwrap(), line, "{segmenter:?}: {pieces}");
        }
    }
    for segmenter in [Segmenter::characters(), parsed(trained(&licence(), Method::ByteBpe, 300))] {
        assert_eq!(segmenter.join(split(&segmenter, "  a ▁  b ").split(' ')).unwrap(), "  a ▁  b ");
    }
}

#[test]
fn text_that_a_json_tokeniser_would_lose_is_spelled_in_bytes() {
    let end = json!({"id": 3, "content": "<end>", "special": true, "single_word": false, "lstrip": false,
        "rstrip": false, "normalized": false});
    let file = json!({
        "added_tokens": [end],
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁"},
        "model": {"type": "BPE", "vocab": {"▁": 0, "a": 1, "▁a": 2}, "merges": [["▁", "a"]]},
    });
    let segmenter = parsed(file.to_string());
    assert_eq!(split(&segmenter, "aéa a<end>"), "▁a <0xC3> <0xA9> a ▁a <0x3C> <0x65> <0x6E> <0x64> <0x3E>");
}

#[test]
fn long_words_and_small_texts_are_trained_on() {
    let mut random = fastrand::Rng::with_seed(2);
    let long: String = (0..6000).map(|_| random.choice(['a', 'b', '世']).unwrap()).collect();
    for text in [long, "a".repeat(3000), "aa aa".into()] {
        for method in METHODS {
            let segmenter = parsed(trained(&text, method, 280));
            let pieces = split(&segmenter, &text);
            assert_eq!(segmenter.join(pieces.split(' ')).unwrap(), text);
            assert!(method == Method::Characters || pieces.split(' ').count() < text.chars().count(), "{method:?}");
        }
    }
}

#[test]
fn other_files_are_refused_by_name() {
    let model = trained(&licence(), Method::Unigram, 200);
    let cases: [(&[u8], &str); 6] = [
        (b"", "empty"),
        (b"some running text\n", "line 1"),
        (b"the 120\nof 80\n", "no merge makes"),
        ("#version: 0.2\nĠ t\n".as_bytes(), "tokenizer.json"),
        (b"{\"a\": 0, \"b\"", "valid tokeniser"),
        (&model[..model.len() / 2], "cut off"),
    ];
    for (file, words) in cases {
        let error = Segmenter::parse(file.into()).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
