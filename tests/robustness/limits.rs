//! What lies past the limits of `docs/limits.md` is refused, under a cap on memory and on CPU time.

use std::fs;
use std::io::Write;

use super::{Folder, expect, workshop};

/// A small gzip file that holds `start`, and then `unit` again and again for `mebibytes`.
fn write_expanding(folder: &Folder, name: &str, start: &str, unit: &str, mebibytes: usize) {
    let compress = |text: &str| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    let rest = compress(&unit.repeat((1 << 20) / unit.len())).repeat(mebibytes);
    fs::write(folder.path(name), [compress(start), rest].concat()).unwrap();
}

#[track_caller]
fn expect_within(folder: &Folder, mebibytes: usize, command: &str, status: i32, words: &str) {
    expect(folder, &format!("ulimit -v {}; ulimit -t 30; lugha {command}", mebibytes << 10), status, words);
}

#[test]
fn huge_options_are_refused_or_cost_nothing() {
    let folder = workshop();
    for (command, status, words) in [
        ("ngram build text.txt -o out.lugha --order", 2, "1 to 64"),
        ("score --lm lm.lugha text.txt --threads", 2, "1024"),
        ("next --lm lm.lugha --threads 1 the --top", 0, ""),
        ("decode é1.npy --tokens tokens.txt --beam", 2, "1 to 100000"),
        ("decode é1.npy --tokens tokens.txt --n-best", 2, "1 to 100000"),
        ("transcribe --model wav2vec2 é1.wav --batch-size", 2, "1 to 1024"),
        ("translate --model marian text.txt --beam", 2, "1 to 1024"),
        ("translate --model marian text.txt --n-best", 2, "1 to 1024"),
        ("translate --model marian words.txt --threads 1 --beam 1 --max-length", 0, ""),
        ("rescore lattice.slf --n-best", 2, "100000"),
        ("topics train text.txt -o out.lugha --topics", 2, "1 to 10000"),
        ("topics show topics.lugha --words", 0, ""),
        ("classes induce text.txt -o out.tsv --classes", 2, "1 to 10000"),
        ("tokenizer train text.txt -o out.json --size", 1, "1 to 16777215"),
    ] {
        expect_within(&folder, 1000, &format!("{command} 4000000000"), status, words);
    }
}

#[test]
fn deep_and_wide_nesting_is_refused() {
    let folder = workshop();
    let members = |file: &str| (0..100).map(|class| format!("c{class} = '{file}'\n")).collect::<String>();
    for (name, text) in [
        ("deep.toml", format!("lm = {}", "[".repeat(100_000))),
        ("itself.toml", "lm = ['lm.lugha', 'itself.toml']".into()),
        ("wide.toml", format!("lm = 'lm.lugha'\n[members]\n{}", members("wider.toml"))),
        ("wider.toml", format!("lm = 'lm.lugha'\n[members]\n{}", members("recipe.toml"))),
        ("gpt2/config.json", "{\"a\":".repeat(100_000)),
    ] {
        fs::write(folder.path(name), text).unwrap();
    }
    for (command, words) in [
        ("score --lm deep.toml", "recursion"),
        ("score --lm itself.toml", "more than 4 deep"),
        ("score --lm wide.toml", "over 1000 files"),
        ("score --lm gpt2", "recursion"),
        ("tokenizer encode gpt2/config.json", "recursion"),
        ("decode é1.npy --tokens gpt2/config.json", "recursion"),
    ] {
        expect_within(&folder, 1000, command, 1, words);
    }
}

#[test]
fn a_small_file_that_expands_is_refused_and_aborts_nothing() {
    let folder = workshop();
    write_expanding(&folder, "line.gz", "a", "b", 4096);
    write_expanding(&folder, "long.gz", "a", "the tide", 9);
    write_expanding(&folder, "blank.gz", "a", "\n", 4096);
    write_expanding(&folder, "cell.gz", "a,b\n1,\"", "the tide", 4096);
    for (mebibytes, command, words) in [
        (300, "corpus clean line.gz", "line.gz:1: out of memory"),
        (300, "eval wer blank.gz text.txt", "out of memory"),
        (1000, "corpus clean text.txt --stop-words line.gz", "limit of 256 MiB"),
        (1000, "decode é1.npy --tokens tokens.txt --settings line.gz", "limit of 1 MiB"),
        (1000, "topics infer topics.lugha --column a cell.gz", "cell.gz:2: the row is longer than the limit of 64 MiB"),
        (1000, "score --threads 1 --lm gpt2 long.gz", "long.gz:1: a subword tokeniser takes up to 8 MiB"),
        (1000, "tokenizer encode --threads 1 pieces.codes long.gz", "up to 8 MiB"),
    ] {
        expect_within(&folder, mebibytes, command, 1, words);
    }
}

#[test]
fn a_file_that_makes_another_crate_panic_gets_only_its_error() {
    let model = r#"{"type": "BPE", "continuing_subword_prefix": "@@@", "vocab": {"a": 0, "b": 1}, "merges": ["a b"]}"#;
    let folder = Folder::with(&[("bad.json", &format!("{{\"model\": {model}}}")), ("text.txt", "ab")]);
    let printed = expect(&folder, "lugha tokenizer encode bad.json text.txt 2>&1", 1, "");
    assert_eq!(printed, "error: bad.json: this is not a whole, valid tokeniser: one of its parts is malformed\n");
}
