//! `lugha tokenizer`, and the commands that take a tokeniser.

use serde_json::Value;

use crate::common::command::Folder;
use crate::common::{checkout, data};
use crate::*;

#[test]
fn trains_encodes_and_decodes() {
    let text = "The Licensor šoma\n\nof the Work\n";
    let folder = Folder::with(&[("train", &licence()), ("text", text), ("known", "of the Work\n")]);
    let there_and_back = |tokenizer: &str, file: &str| {
        let pieces = folder.run(&format!("tokenizer encode {tokenizer} {file}"));
        std::fs::write(folder.path("pieces"), &pieces).unwrap();
        assert_eq!(folder.run(&format!("tokenizer decode {tokenizer} pieces")).as_bytes(), folder.read(file));
        pieces
    };
    for (name, last) in [("a.json", "Ġthe ĠWork"), ("a.codes", "the Work"), ("a.model", "▁the ▁Work")] {
        folder.run(&format!("tokenizer train train -o {name} --size 400"));
        let pieces = there_and_back(name, "text");
        assert!(pieces.contains("\n\n") && pieces.ends_with(&format!("f {last}\n")), "{pieces}");
    }
    assert_eq!(there_and_back("characters", "known"), "o f ▁ t h e ▁ W o r k\n");
    assert_eq!(there_and_back("a.model --ids", "known").split(' ').count(), 3);
    there_and_back("a.json --ids", "text");

    folder.refuses("tokenizer encode a.model --ids text", 0, "unknown token");
    folder.refuses("tokenizer decode a.json --ids text", 1, "text:1");
    folder.refuses("tokenizer encode a.codes --ids text", 2, "--ids");
    folder.refuses("tokenizer encode text a.json", 1, "no tokenizer.json");
    folder.refuses("tokenizer train train -o a.json --kind unigram", 2, ".model");
    folder.refuses("tokenizer train train -o a.json --size 100", 1, "256");
    folder.refuses("tokenizer train -o text train", 2, "text exists");
    folder.refuses("tokenizer train train -o a.codes.gz", 2, "compressed");
}

#[test]
fn decomposed_training_text_comes_back_from_numbers() {
    let folder = Folder::with(&[("text", "o\u{323}mo\u{323} mi\u{301}\no\u{323}mo\u{323} wa\n")]);
    for kind in ["unigram", "sentencepiece-bpe", "characters"] {
        folder.run(&format!("tokenizer train text -o a.model --kind {kind} --size 20"));
        std::fs::write(folder.path("ids"), folder.run("tokenizer encode a.model --ids text")).unwrap();
        assert_eq!(folder.run("tokenizer decode a.model --ids ids").as_bytes(), folder.read("text"), "{kind}");
    }
    folder.refuses("tokenizer encode a.model text", 0, "NFC");
}

#[test]
fn markers_around_lines_are_not_cut_into_pieces() {
    let wrapped = "<s> the Work </s>\n <S>\tthe <s> Licensor  </S> \nof the Work </s>\n";
    let folder = Folder::with(&[("bare", "the Work\nthe <s> Licensor\nof the Work\n"), ("wrapped", wrapped)]);
    let [bare, wrapped] = ["bare", "wrapped"].map(|text| {
        folder.run(&format!("tokenizer train {text} -o a.json --size 270"));
        folder.run(&format!("ngram build {text} --tokenizer a.json -o lm.lugha"));
        (folder.read("lm.lugha"), folder.json(&format!("score --lm lm.lugha {text} --json")))
    });
    assert!(bare == wrapped);
}

#[test]
fn a_model_over_pieces_decodes_speech() {
    let example = |name: &str| checkout("examples/data").join(name).display().to_string();
    let folder = Folder::with(&[("text", &std::fs::read_to_string(example("harbour.txt")).unwrap())]);
    std::fs::copy(example("tokens.txt"), folder.path("tokens.txt")).unwrap();
    std::fs::copy(example("ferry.npy"), folder.path("ferry.npy")).unwrap();
    assert!(folder.run("decode --tokens tokens.txt ferry.npy").contains("FAIRY"));
    for name in ["characters", "a.json", "a.codes", "a.model"] {
        if name != "characters" {
            folder.run(&format!("tokenizer train text -o {name} --size 300"));
        }
        folder.run(&format!("ngram build text --tokenizer {name} --order 5 -o lm.lugha"));
        let heard = folder.run("decode --tokens tokens.txt --lm lm.lugha ferry.npy");
        assert_eq!(heard, "ferry THE MORNING FERRY WILL SAIL WHEN THE TIDE IS HIGH\n", "{name}");
    }
}

#[test]
fn the_sweep_keeps_the_best_on_dev() {
    let text = licence();
    let lines: Vec<_> = text.lines().collect();
    let [train, dev, test] = [0..150, 150..180, 180..200].map(|range| lines[range].join("\n"));
    let folder = Folder::with(&[("train", &train), ("dev", &dev), ("test", &test), ("blank", "\n")]);
    let sweep = "ngram sweep train --dev dev --test test --kinds unigram,characters --sizes 100,200 --orders 1,4,2";
    let swept = folder.json(&format!("{sweep} -o best.lugha --json"));
    let (trials, bits) =
        (swept["trials"].as_array().unwrap(), |totals: &Value| totals["bits_per_character"].as_f64().unwrap());
    assert_eq!(trials.len(), 9);
    assert!(trials.iter().all(|trial| bits(&swept["best"]["dev"]) <= bits(&trial["dev"])));
    assert_eq!(folder.json("score --lm best.lugha test --json"), swept["best"]["test"]);
    folder.run("tokenizer train train -o a.model --size 200");
    folder.run("ngram build train --tokenizer a.model --order 2 -o lm.lugha");
    assert_eq!(folder.json("score --lm lm.lugha dev --json"), trials[5]["dev"]);
    assert!(folder.run(sweep).contains(&format!("{:.4}*", bits(&swept["best"]["dev"]))));

    folder.refuses("ngram sweep train --dev train --sizes 300", 1, "also training text");
    folder.refuses("ngram sweep train --dev blank --sizes 300", 1, "no sentences");
    folder.refuses("ngram sweep train --dev dev -o best.arpa", 2, "ARPA");
}

/// lmplz over the `tokenizers` package's pieces gives 1.687.
#[test]
#[cfg_attr(not(test_data), ignore = "needs LUGHA_TEST_DATA")]
fn isizulu_has_the_bits_per_character_of_kenlm() {
    let read = |part: &str| std::fs::read_to_string(data(&format!("text/zu-autshumato/{part}.txt"))).unwrap();
    let folder = Folder::with(&[("train", &read("train")), ("test", &read("test"))]);
    let swept = folder.json("ngram sweep train --dev test --sizes 500 --orders 5 --json");
    common::assert_close(swept["best"]["dev"]["bits_per_character"].as_f64().unwrap() as f32, 1.687, 0.005, "bits");
}
