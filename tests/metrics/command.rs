//! `lugha eval`.

use std::fs;
use std::process::{Command, Output};

use serde_json::Value;

use crate::common::checkout;

fn eval(arguments: &[&str], references: &str, hypotheses: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("ref"), references).unwrap();
    fs::write(folder.path().join("hyp"), hypotheses).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_lugha"));
    command.current_dir(&folder).arg("eval").args(arguments).args(["ref", "hyp"]).output().unwrap()
}

#[test]
fn json_holds_the_peers_figures() {
    let [references, hypotheses, expected] = ["reference.txt", "hypothesis.txt", "expected.json"]
        .map(|name| fs::read_to_string(checkout("tests/metrics/data").join(name)).unwrap());
    let expected: Value = serde_json::from_str(&expected).unwrap();
    for (metric, field, name) in [
        ("bleu", "score", "bleu"),
        ("chrf", "score", "chrf"),
        ("wer", "errors", "word_errors"),
        ("cer", "errors", "character_errors"),
    ] {
        let arguments = &[metric, "--json", "--exact"][..if field == "errors" { 3 } else { 2 }];
        let object: Value = serde_json::from_slice(&eval(arguments, &references, &hypotheses).stdout).unwrap();
        let difference = object[field].as_f64().unwrap() - expected["corpus"][name].as_f64().unwrap();
        assert!(difference.abs() < 1e-9, "{object}");
    }
}

#[test]
fn ids_are_not_counted_as_words() {
    let output = eval(&["wer"], "u1 a b c\nu2 d\n", "u2 d\nu1 a x\n");
    let expected = "WER 50.00% (2 errors in 4 words: 1 substituted, 1 deleted, 0 inserted; 1 of 2 sentences wrong)\n";
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
    assert!(output.stderr.is_empty());
}

#[test]
fn only_what_was_said_counts_by_default() {
    let output = eval(&["wer"], "U_1 <UNK> IT'S A WELL KNOWN PORT\n", "U_1 “It’s a well-known fort.”\n");
    assert!(output.stdout.starts_with(b"WER 20.00% (1 errors in 5 words") && output.stderr.is_empty(), "{output:?}");
    assert!(eval(&["cer"], "u1 你好世界\n", "u1 你好，世界。\n").stdout.starts_with(b"CER 0.00%"));
}

#[test]
fn another_letter_case_is_named_and_can_be_ignored() {
    let output = eval(&["wer", "--exact"], "u1 good day\n", "u1 GOOD DAY\n");
    assert!(output.stdout.starts_with(b"WER 100.00%"));
    assert!(String::from_utf8_lossy(&output.stderr).contains("--ignore-case"));
    let output = eval(&["wer", "--exact", "--ignore-case"], "u1 good day\n", "u1 GOOD DAY.\n");
    assert!(output.stdout.starts_with(b"WER 50.00%"));
}

#[test]
fn another_form_of_accents_is_no_error() {
    let chrf = |hypothesis| eval(&["chrf"], "caf\u{e9}\n", hypothesis).stdout;
    assert!(chrf("cafe\u{301}\n").starts_with(b"chrF 100.00") && !chrf("cafe\n").starts_with(b"chrF 100.00"));
}

#[test]
fn bad_input_gives_status_one_and_no_score() {
    let long = format!("u1 {}\n", "word ".repeat(200_000));
    for (metric, references, hypotheses, cause) in [
        ("bleu", "a\nb\n", "a\n", "ref has 2 lines but hyp has 1"),
        ("wer", "u1\n", "u1 a\n", "hold no words"),
        ("cer", &long, &long, "longer than the limit"),
    ] {
        let output = eval(&[metric], references, hypotheses);
        assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
    }
}

#[test]
fn rouge_is_a_mean_over_lines_with_marked_sentences() {
    let output = eval(&["rouge", "--json"], "a b <n> c d\n\nThe cat.\n", "c d <n> a b\r\n\r\nthe CAT");
    let object: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!([&object["score"], &object["rougeLsum"]["f"], &object["rouge1"]["recall"]], [75.0, 100.0, 100.0]);
    assert_eq!(eval(&["rouge"], "a\nb\n", "a\n").status.code(), Some(1));
}
