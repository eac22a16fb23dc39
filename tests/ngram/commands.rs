//! `lugha ngram`, `score`, `next` and `info`.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::common::command::{Outcome, outcome};
use crate::*;

/// Runs `lugha` in `folder`, with `input` on standard input.
pub fn lugha(folder: &Path, arguments: &str, input: &[u8]) -> Outcome {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lugha"));
    command.args(arguments.split(' ')).current_dir(folder);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A command that fails early does not read its input.
    let _ = child.stdin.take().unwrap().write_all(input);
    outcome(child.wait_with_output())
}

#[track_caller]
pub fn output(folder: &Path, arguments: &str, input: &str) -> String {
    let (status, output, messages) = lugha(folder, arguments, input.as_bytes());
    assert_eq!(status, 0, "{messages}");
    output
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn builds_converts_and_describes() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &str, input: &str| output(folder.path(), arguments, input);
    run("ngram build --order 3 --prune 0,0,1 -o a.lugha", &corpus());
    run("ngram convert a.lugha -o b.arpa.gz", "");
    run("ngram convert b.arpa.gz -o c.lugha --layout fast --threads 1", "");
    let expected = try_estimate(corpus(), &options(3, &[0, 0, 1])).unwrap();
    for name in ["a.lugha", "b.arpa.gz", "c.lugha"] {
        assert_eq!(
            json(&run(&format!("info --verify --json {name}"), ""))["metadata"]["counts"],
            Value::from(expected.counts())
        );
        assert_eq!(run(&format!("score --lm {name}"), &corpus()), run("score --lm a.lugha --load copy", &corpus()));
    }
    assert!(run("info a.lugha", "").contains("ngram"));
}

#[test]
fn a_kenlm_trie_is_used_and_made_compact() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["trie.bin", "probing.bin"] {
        std::fs::copy(common::checkout("tests/ngram/kenlm").join(name), folder.path().join(name)).unwrap();
    }
    let run = |arguments: &str| output(folder.path(), arguments, "");
    run("ngram convert trie.bin -o a.lugha --layout compact --bits 12");
    let metadata = &json(&run("info --verify --json a.lugha"))["metadata"];
    assert_eq!((&metadata["layout"], &metadata["bits"]), (&"compact".into(), &12.into()));
    // The likeliest bigram of "w1" in source.arpa.gz.
    for name in ["trie.bin", "probing.bin", "a.lugha"] {
        let best = run(&format!("next --lm {name} --top 1 --mid-sentence w1"));
        assert!(best.starts_with("-0.99") && best.ends_with("w8\n"), "{best}");
    }
    let (status, _, messages) = lugha(folder.path(), "ngram convert probing.bin -o b.lugha", b"");
    assert!(status == 1 && messages.contains("only hashes") && !folder.path().join("b.lugha").exists(), "{messages}");
}

#[test]
fn scores_line_for_line() {
    let run = |arguments: &str, input: &str| output(&case(""), &format!("score --lm plain.arpa{arguments}"), input);
    assert_eq!(run(" --per sentence", "a b c\n\nc a zz"), "-0.970000\t4\t0\n\n-4.600000\t4\t1\n");
    assert_eq!(run(" --per token", "a\n"), "-0.200000\ta\n-1.250000\t</s>\n\n");
    assert_eq!(json(&run(" --per token --json", "zz\n"))["scores"][0]["token"], "<unk>");
    let totals = json(&run(" --json", "a b c\n\nc a zz"));
    for (key, expected) in [("sentences", 2.0), ("tokens", 8.0), ("oov", 1.0), ("log10", -5.57), ("perplexity", 4.9688)]
    {
        assert!((totals[key].as_f64().unwrap() - expected).abs() < 1e-3, "{key} in {totals}");
    }
    assert!(totals["perplexity_without_oov"].is_f64() && totals["bits_per_character"].is_f64());
    assert!(run("", "a b c").contains("log10 probability           -0.9700"));
}

#[test]
fn lists_the_next_words() {
    assert_eq!(output(&case(""), "next --lm plain.arpa --top 2 a", ""), "-0.100000\tb\n-1.050000\ta\n");
    assert_eq!(json(&output(&case(""), "next --lm plain.arpa --json --mid-sentence", ""))[0]["token"], "a");
}

#[test]
#[cfg(unix)]
fn takes_a_model_from_a_pipe() {
    let model = from_arpa(std::fs::read(case("plain.arpa")).unwrap()).unwrap();
    for name in ["a.lugha", "a.arpa.gz"] {
        let outcome = lugha(&case(""), "next --lm /dev/stdin --top 1 a", &saved(&model, name));
        assert_eq!(outcome, (0, "-0.100000\tb\n".into(), String::new()));
    }
}

#[test]
fn mistakes_give_a_status_and_leave_files_alone() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("text"), THREE_SENTENCES).unwrap();
    std::fs::copy(case("plain.arpa"), folder.path().join("a.arpa")).unwrap();
    for (arguments, expected, part) in [
        ("ngram build text -o ./text", 2, "both read and written"),
        ("ngram build -o text", 2, "no .lugha model"),
        ("ngram build text -o -", 2, "not a file"),
        ("ngram build text -o 5", 2, "--order 5"),
        ("ngram build text -o b.lugha --order 0", 2, "order"),
        ("ngram build text -o b.lugha --prune 2,1", 2, "fall"),
        ("ngram build text -o b.lugha.gz", 2, "only ARPA"),
        ("ngram build text -o nowhere/b.lugha", 1, "nowhere"),
        ("ngram build text missing -o b.lugha", 1, "missing"),
        ("ngram build a.arpa -o b.lugha", 1, "not training text"),
        ("ngram convert text -o b.lugha", 1, "lugha ngram build"),
        ("score --lm a.arpa", 1, "no sentences"),
        ("score --lm a.arpa a.arpa", 1, "ARPA model"),
        ("info text", 1, "neither"),
    ] {
        let (status, output, messages) = lugha(folder.path(), arguments, b"");
        assert!(status == expected && output.is_empty() && messages.contains(part), "{arguments}: {status} {messages}");
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
    assert_eq!(std::fs::read_to_string(folder.path().join("text")).unwrap(), THREE_SENTENCES);
}
