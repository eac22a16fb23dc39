//! A kill, a full disk, a closed pipe, and outputs that are also inputs.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use lugha::engine::{self, OpenOptions};
use lugha::lm::{Context, ScorerOptions};

use super::{Folder, expect, shell, workshop};

const WRITERS: [&str; 26] = [
    "ngram build text.txt -o out.lugha",
    "ngram build text.txt -o out.arpa.gz",
    "ngram build text.txt --classes classes.tsv -o out.lugha",
    "ngram count text.txt -o out.counts",
    "ngram convert lm.arpa -o out.lugha",
    "ngram mix lm.arpa lm.lugha --weights 1,1 -o out.arpa.xz",
    "ngram prune lm.lugha --threshold 0.01 -o out.arpa.zst",
    "ngram sweep text.txt --dev other.txt --kinds characters --orders 2 -o out.lugha",
    "convert marian -o out.lugha",
    "topics train text.txt --lines 1 --topics 2 --iterations 2 --min-count 1 -o out.lugha",
    "topics show topics.lugha --html out.html",
    "classes induce text.txt --method edit-distance --links out.links -o out.tsv",
    "classes graph férry --links links.tsv -o out.svg -o out.dot",
    "tokenizer train text.txt --size 260 -o out.json",
    "corpus clean --parallel text.txt other.txt -o out.a -o out.b.bz2 --removed out.removed",
    "corpus select text.txt --lexicon text.txt -o out.txt",
    "corpus split text.txt --dev 1 --test 1 --overwrite -o parts",
    "corpus distance table.tsv --svg out.svg",
    "translate --model marian --max-length 3 text.txt -o out.txt --report out.json",
    "transcribe --model wav2vec2 é1.wav --format txt,json --overwrite --output-dir said",
    "rescore --words symbols.txt kaldi.txt -o out.lat",
    "rescore lattice.slf -o lattices",
    "tune decode é1.npy --tokens tokens.txt --lm lm.lugha --references references.txt -o decode.toml",
    "tune transcribe é1.wav --model wav2vec2 --lm lm.lugha --beam 2 --references references.txt -o transcribe.toml",
    "tune rescore lattice.slf --lm lm.lugha --references references.txt -o rescore.toml",
    "tune translate words.txt --model marian --max-length 2 --references words.txt -o translate.toml",
];

const PRINTERS: [&str; 16] = [
    "score --lm lm.lugha text.txt",
    "next --lm lm.lugha the",
    "info lm.lugha",
    "devices",
    "decode é1.npy --tokens tokens.txt",
    "transcribe --model wav2vec2 é1.wav",
    "translate --model marian --max-length 3 text.txt",
    "rescore lattice.slf",
    "topics show topics.lugha",
    "topics infer topics.lugha text.txt",
    "classes graph férry --links links.tsv",
    "tokenizer encode pieces.codes text.txt",
    "corpus clean text.txt",
    "corpus select text.txt --lexicon text.txt",
    "corpus distance table.tsv",
    "eval wer references.txt references.txt",
];

/// Each file's inode, which replacing it changes, and its size and time, which writing to it does.
fn files_in(folder: &Path) -> BTreeMap<PathBuf, (u64, u64, i64)> {
    let mut all = BTreeMap::new();
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        match entry.metadata().unwrap() {
            found if found.is_dir() => all.extend(files_in(&entry.path())),
            found => _ = all.insert(entry.path(), (found.ino(), found.size(), found.mtime_nsec())),
        }
    }
    all
}

/// As [`expect`], for a `script` that must change no file and leave no new one.
#[track_caller]
fn expect_no_change(folder: &Folder, script: &str, status: i32, words: &str) {
    let before = files_in(&folder.path(""));
    expect(folder, script, status, words);
    assert_eq!(files_in(&folder.path("")), before, "{script}");
}

/// Under `ulimit -f`, a write kills the process or, if that signal is ignored, fails as on a full disk.
#[test]
fn a_kill_or_a_failed_write_leaves_the_old_files_and_no_others() {
    let folder = workshop();
    for command in WRITERS {
        expect(&folder, &format!("lugha {command}"), 0, "");
        expect_no_change(&folder, &format!("ulimit -c 0; ulimit -f 0; lugha {command}"), 128 + libc::SIGXFSZ, "");
        expect_no_change(&folder, &format!("trap '' XFSZ; ulimit -f 0; lugha {command}"), 1, "ile too large");
    }
}

#[test]
fn no_output_is_replaced_unless_all_can_be_written() {
    let folder = workshop();
    let links = "for name in full.tsv full.dot full.gz said/é1.json; do ln -s /dev/full $name; done";
    expect(&folder, &format!("mkdir said; echo old | tee old.tsv old.svg said/é1.txt; {links}"), 0, "");
    for command in [
        "classes induce text.txt --method edit-distance --links old.tsv -o full.tsv",
        "classes induce text.txt --method edit-distance --links full.tsv -o old.tsv",
        "classes graph férry --links links.tsv -o old.svg -o full.dot",
        "corpus clean --parallel text.txt other.txt -o full.gz -o old.tsv",
        "corpus clean --parallel text.txt other.txt -o old.tsv -o full.gz",
        "translate --model marian --max-length 3 text.txt -o old.tsv --report /dev/full",
        "transcribe --model wav2vec2 é1.wav --format txt,json --overwrite --output-dir said",
    ] {
        expect_no_change(&folder, &format!("lugha {command}"), 1, "o space left");
    }
}

/// Runs `command` with nobody to read what it prints. It must succeed in silence.
#[track_caller]
fn run_unread(folder: &Folder, command: &str) {
    let output = shell(folder, &format!("lugha {command}")).stdout(std::io::pipe().unwrap().1).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{command}: {output:?}");
}

#[test]
fn a_full_standard_output_is_an_error_and_a_closed_one_is_not() {
    let folder = workshop();
    for command in PRINTERS {
        expect(&folder, &format!("lugha {command} > /dev/full"), 1, "standard output: No space left");
        run_unread(&folder, command);
    }
}

#[test]
fn files_are_still_written_when_the_reader_of_the_results_has_gone() {
    let folder = workshop();
    for command in [
        "corpus clean text.txt text.txt --removed",
        "corpus select text.txt --lm lm.lugha --general-lm lm.arpa --top 2 --scores",
        "rescore --words symbols.txt kaldi.txt -o",
        "translate --model marian --max-length 3 text.txt --report",
    ] {
        run_unread(&folder, &format!("{command} out"));
        expect(&folder, "test -s out && rm out", 0, "");
    }
}

#[test]
fn no_input_is_lost_to_an_output() {
    let folder = workshop();
    expect(&folder, "ln -s text.txt link.txt", 0, "");
    for (command, status, words) in [
        ("ngram convert lm.lugha -o lm.lugha", 2, "both read and written"),
        ("corpus clean text.txt -o link.txt", 2, "both read and written"),
        ("translate --model marian -o text.txt < text.txt", 2, "both read and written"),
        ("translate --model marian text.txt -o marian/vocab.json", 2, "both read and written"),
        ("translate --model marian text.txt -o out --report out", 2, "two outputs"),
        ("translate --model marian text.txt -o out --report nowhere/out", 1, "no such file or folder"),
        ("tune translate --model marian --references text.txt -o other.txt < text.txt", 2, "holds no settings"),
        ("convert marian -o text.txt", 2, "exists"),
        ("rescore kaldi.txt --words symbols.txt -o kaldi.txt", 1, "both read and written"),
        ("tokenizer encode characters text.txt >> link.txt", 1, "both read and printed to"),
        ("score --lm lm.lugha --per token < text.txt >> text.txt", 1, "both read and printed to"),
    ] {
        expect_no_change(&folder, &format!("lugha {command}"), status, words);
    }
}

#[test]
fn a_stream_is_added_to_and_a_link_is_followed() {
    let folder = Folder::with(&[("a.txt", "one two\none two\n"), ("log", "old\n")]);
    let clean = "lugha corpus clean a.txt --removed";
    expect(
        &folder,
        &format!("{clean} /dev/stderr 2>> log; {clean} /dev/fd/3 3>> log; ln -s new link; {clean} link"),
        0,
        "",
    );
    let removed = folder.read("new");
    assert!(removed.ends_with(b"one two\n"));
    assert_eq!(folder.read("log"), [&b"old\n"[..], &removed, &removed].concat());
}

#[test]
fn replacing_a_mapped_model_harms_neither_process() {
    let folder = workshop();
    let open = || engine::open(&folder.path("lm.lugha"), &OpenOptions::default()).unwrap();
    let best = |model| {
        let winners = engine::score::top_k(model, &Context::default(), 5, &ScorerOptions::default()).unwrap();
        winners.iter().map(|winner| (winner.token, winner.score)).collect::<Vec<_>>()
    };
    let (read, unread) = (open(), open());
    let before = best(&read);
    folder.run("ngram build words.txt --order 1 -o lm.lugha");
    let new = open();
    assert_eq!([best(&read), best(&unread)], [before.clone(), before.clone()]);
    assert_ne!(best(&new), before);
}
