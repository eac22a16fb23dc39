//! What is trained serves as any other language model.

use lugha::engine::{self, OpenOptions};

use super::*;

#[test]
#[cfg_attr(not(feature = "train"), ignore = "needs LIBTORCH")]
fn each_family_and_optimiser_learns_the_language_and_reports_what_the_library_scores() {
    let folder = folder();
    // Four choices of subject, verb and object, and three of tense.
    let entropy = 192_f64.log2() * 40.0 / sentences(40, 2).chars().count() as f64;
    let sgd = FFNN.replace("0.02", "2") + " --optimizer sgd --tied --activation tanh --clip 1";
    for command in [FFNN, &format!("{FFNN} --optimizer adamw"), &sgd, TRANSFORMER] {
        let report = folder.json(&format!("{command} --epochs 12 --restart --precision f32 -o lm.lugha --json"));
        let (dev, scored) = (report["best"]["dev"].as_f64().unwrap(), bits(&folder, "lm.lugha", "dev.txt"));
        assert!((dev - scored).abs() < 1e-4, "{command}: {dev} against {scored}");
        assert!((0.95 * entropy..1.4 * entropy).contains(&dev), "{command}: {dev} against {entropy}");
        common::laws::check(&engine::open(&folder.path("lm.lugha"), &OpenOptions::default()).unwrap(), 1e-3);
        let curve = String::from_utf8(folder.read("lm.lugha.svg")).unwrap();
        assert!(curve.contains(&format!("Best: {dev:.4} bits per character")) && !curve.contains("NaN"));
    }
}

#[test]
#[cfg_attr(not(feature = "train"), ignore = "needs LIBTORCH")]
fn any_tokeniser_gives_the_tokens_of_an_ngram_in_the_file_and_in_the_folder() {
    let folder = folder();
    std::fs::write(folder.path("odd.txt"), "watoto  wanapenda cafe\u{301}\n kifaru anataka maji \n").unwrap();
    std::fs::write(folder.path("new.txt"), "mtoto ɗ </s> 你 anaona\n").unwrap();
    std::fs::write(folder.path("mix.toml"), "lm = ['ngram.lugha', 'lm.lugha']\ndev = 'dev.txt'").unwrap();
    let kinds =
        [("byte-bpe", 280), ("subword-nmt", 30), ("sentencepiece-bpe", 60), ("unigram", 40), ("characters", 99)];
    for kind in kinds.map(Some).into_iter().chain([None]) {
        let tokenizer = kind.map_or("characters", |(kind, size)| {
            folder.run(&format!("tokenizer train train.txt --kind {kind} --size {size} -o {kind}.pieces"));
            format!("{kind}.pieces").leak()
        });
        let command = TRANSFORMER.replace("--size 300", &format!("--tokenizer {tokenizer}"));
        folder.run(&format!("{command} --epochs 1 --restart --precision f32 -o lm.lugha"));
        folder.run("ngram build train.txt --tokenizer lm.lugha --order 2 -o ngram.lugha");
        let tokens = |lm: &str, text: &str| -> Vec<String> {
            let scored = folder.run(&format!("score --lm {lm} {text} --per token"));
            scored.lines().filter_map(|line| line.split('\t').nth(1).map(String::from)).collect()
        };
        for text in ["dev.txt", "odd.txt", "new.txt"] {
            let own = tokens("lm.lugha", text);
            assert!(
                own == tokens("ngram.lugha", text) && own.len() > 5 && !own.contains(&"<unk>".into()),
                "{tokenizer}"
            );
        }
        for text in ["dev.txt", "odd.txt"] {
            let (file, hf) = (bits(&folder, "lm.lugha", text), bits(&folder, "lm.lugha.hf --precision f32", text));
            assert!((file - hf).abs() < 1e-5, "{tokenizer}, {text}: {file} against {hf}");
        }
        let [ngram, network, mixed] = ["ngram.lugha", "lm.lugha", "mix.toml"].map(|lm| bits(&folder, lm, "dev.txt"));
        assert!(mixed < ngram.min(network) + 1e-3, "{tokenizer}: {mixed} against {ngram} and {network}");
    }
}

#[test]
#[cfg_attr(not(feature = "train"), ignore = "needs LIBTORCH")]
fn the_sweep_keeps_the_model_that_is_best_on_the_dev_text() {
    let folder = folder();
    let command = FFNN.replace("ffnn", "sweep").replace("--size 300", "--sizes 256,300 --orders 2,5");
    let swept = folder.json(&format!("{command} --epochs 3 -o best.lugha --json"));
    let all =
        swept["trials"].as_array().unwrap().iter().map(|trial| trial["dev"]["bits_per_character"].as_f64().unwrap());
    assert_eq!((all.len(), &swept["best"]["size"], &swept["best"]["order"]), (4, &300.into(), &5.into()));
    assert!((bits(&folder, "best.lugha", "dev.txt") - all.fold(f64::MAX, f64::min)).abs() < 1e-6);
    // Each model is found again in another list, and a lower limit takes nothing from it.
    let again = folder.json(&format!("{} --epochs 0.1 -o best.lugha --json", command.replace("2,5", "5")));
    assert_eq!(again["best"], swept["best"]);
}

#[test]
#[cfg_attr(not(feature = "train"), ignore = "needs LIBTORCH")]
fn what_the_folder_or_the_model_cannot_follow_is_said() {
    let folder = folder();
    let words = common::checkout("tests/neural/fixtures/ffnn/tokenizer.json");
    std::fs::copy(words, folder.path("words.json")).unwrap();
    let command = |options: &str| TRANSFORMER.replace("--size 300", options) + " --minutes 0 --restart -o lm.lugha";
    folder.refuses(&command("--tokenizer words.json"), 0, "there will be no folder");
    assert!(!folder.path("lm.lugha.hf").exists());
    folder.refuses(&command("--size 256 --max-length 8"), 0, "340 lines pass --max-length 8");
    std::fs::write(folder.path("dev.txt"), "a \u{2581} b").unwrap();
    folder.refuses(&command("--tokenizer characters"), 0, "otherwise than the .lugha file");
}

#[test]
#[cfg_attr(not(feature = "train"), ignore = "needs LIBTORCH")]
fn text_as_people_save_it_gives_the_same_model() {
    let folder = folder();
    folder.run(&format!("{FFNN} --epochs 1 -o clean.lugha"));
    let saved = format!("\u{feff}{}", sentences(300, 1).trim_end().replace('\n', "\r\n\r\n").replace('é', "e\u{301}"));
    std::fs::write(folder.path("train.txt"), saved).unwrap();
    folder.run(&format!("{FFNN} --epochs 1 -o saved.lugha"));
    assert!(folder.read("clean.lugha") == folder.read("saved.lugha"));
}
