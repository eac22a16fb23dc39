//! `lugha-train translator`.

use super::*;

pub const TRANSLATOR: &str = "lugha-train translator --train train.en train.sw --dev dev.en dev.sw --threads 1 --size 70 \
                              --width 32 --heads 2 --layers 1 --batch-tokens 256 --warm-up 5 --learning-rate 0.02 \
                              --dropout 0 --max-length 40";

#[test]
#[cfg_attr(not(feature = "train"), ignore = "needs LIBTORCH")]
fn either_kind_of_bpe_learns_to_translate_and_reports_the_bleu_of_the_library() {
    let folder = parallel(400);
    for kind in ["sentencepiece-bpe", "subword-nmt"] {
        let report = folder.json(&format!("{TRANSLATOR} --kind {kind} --epochs 14 --restart -o mt.lugha --json"));
        let best = report["best"]["score"]["percent"].as_f64().unwrap();
        let scores =
            report["curve"].as_array().unwrap().iter().map(|point| point["score"]["percent"].as_f64().unwrap());
        assert!(best > 90.0 && best == scores.fold(0.0, f64::max), "{kind}: {report}");
        assert!((translated(&folder, "--model mt.lugha", "bleu") - best).abs() < 1e-6, "{kind}");
        let scored = |model: &str| folder.run(&format!("translate dev.en --model {model} --n-best 5"));
        assert_eq!(scored("mt.lugha"), scored("mt.lugha.hf"), "{kind}");
        assert!(String::from_utf8(folder.read("mt.lugha.svg")).unwrap().contains(&format!("Best: BLEU {best:.2}")));
        folder.run("ngram build train.sw --tokenizer mt.lugha --order 4 -o lm.lugha");
        assert!(translated(&folder, "--model mt.lugha --lm lm.lugha", "bleu") > 80.0, "{kind}");
    }
}

#[test]
#[cfg_attr(not(feature = "train"), ignore = "needs LIBTORCH")]
fn pairs_as_people_save_them_in_several_files_and_runs_give_the_same_model() {
    let (folder, command) = (parallel(200), TRANSLATOR.replace("--dropout 0", "--dropout 0.1"));
    folder.run(&format!("{command} --epochs 3 -o clean.lugha"));
    for side in ["en", "sw"] {
        let text = String::from_utf8(folder.read(&format!("train.{side}"))).unwrap();
        let lines: Vec<_> = text.lines().map(|line| line.replace('é', "e\u{301}")).collect();
        std::fs::write(folder.path(&format!("train.{side}")), format!("\u{feff}{}", lines[..50].join("\r\n\r\n")))
            .unwrap();
        std::fs::write(folder.path(&format!("more.{side}")), lines[50..].join("\n") + "\n\n").unwrap();
    }
    let command = command.replace("--size 70", "--tokenizer clean.lugha") + " --train more.en more.sw -o saved.lugha";
    folder.run(&format!("{command} --epochs 1.3"));
    folder.refuses(&format!("{command} --epochs 3 --label-smoothing 0"), 1, "another --label-smoothing");
    folder.refuses(&format!("{command} --epochs 3"), 0, "resuming");
    assert!(folder.read("clean.lugha") == folder.read("saved.lugha"));
}

#[test]
#[cfg_attr(not(feature = "train"), ignore = "needs LIBTORCH")]
fn pairs_that_cannot_be_used_are_counted_or_refused() {
    let folder = parallel(100);
    let write = |name: &str, text: &str| std::fs::write(folder.path(name), text).unwrap();
    write("odd.en", &format!("water\n\n{}\n", "x y ".repeat(50)));
    write("odd.sw", "\nmaji\nmaji\n");
    write("blank.txt", "\n");
    let run =
        |options: &str, status, words| folder.refuses(&format!("{TRANSLATOR} --minutes 0 {options}"), status, words);
    run("--train odd.en dev.sw -o mt.lugha", 1, "dev.sw has 20 lines but odd.en has 3");
    run("--train dev.en dev.sw -o mt.lugha", 1, "the dev pairs are also trained on");
    run("-o train.sw", 2, "both read and written");
    run("--decoder-layers 0 -o mt.lugha", 2, "--decoder-layers");
    let blank = TRANSLATOR.replace("dev.en dev.sw", "blank.txt blank.txt");
    folder.refuses(&format!("{blank} -o mt.lugha"), 1, "there are no dev pairs");
    folder.refuses(&format!("{} -o mt.lugha", TRANSLATOR.replace("--heads 2", "--heads 3")), 2, "--width 32 must be");
    assert_eq!(folder.path("").read_dir().unwrap().count(), 7);
    run("--train odd.en odd.sw -o mt.lugha", 0, "training pairs are left out, as they have a blank side");
    run("--train odd.en odd.sw -o mt.lugha", 0, "left out, as they have over 40 tokens on a side");
}
