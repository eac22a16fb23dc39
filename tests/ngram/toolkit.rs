//! `lugha ngram count`, `mix` and `prune`, and `build` within a budget.

use std::fs;

use crate::commands::{lugha, output};
use crate::estimation::random_text;
use crate::*;

fn names(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn counts_merge_and_models_mix_and_shrink() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &str, input: &str| output(folder.path(), &format!("ngram {arguments}"), input);
    let read = |name: &str| fs::read(folder.path().join(name)).unwrap();
    run("count --order 3 -o 1.counts", &corpus());
    run("count --order 3 -o 2.counts --memory 1.5MiB --temp .", THREE_SENTENCES);
    run("build --counts 2.counts 1.counts -o merged.lugha --vocabulary-size 50", "");
    run("build --order 3 -o whole.lugha --vocabulary-size 50", &(corpus() + THREE_SENTENCES));
    assert!(read("merged.lugha") == read("whole.lugha"));

    run("build --counts 2.counts -o small.arpa.gz --order 2 --vocabulary -", "the 1\ncat 2\nsat 3\n");
    let (status, _, messages) =
        lugha(folder.path(), "ngram mix whole.lugha small.arpa.gz --dev - -o mixed.lugha", b"the cat sat");
    assert!(status == 0 && messages.contains("the weights are 0."), "{messages}");
    run("mix whole.lugha small.arpa.gz --weights 7,3 -o mixed.arpa", "");
    for (name, extra) in [("p.lugha", ""), ("p.arpa", ""), ("c.lugha", " --layout compact")] {
        run(&format!("prune mixed.arpa --size 6kB -o {name}{extra}"), "");
        assert!((5700..=6000).contains(&read(name).len()), "{name}: {}", read(name).len());
    }

    run("prune c.lugha --threshold 1e-3 -o d.lugha", "");
    assert!(output(folder.path(), "info d.lugha", "").contains("compact"));

    run("build --tokenizer characters -o letters.lugha", THREE_SENTENCES);
    assert_eq!(output(folder.path(), "score --lm letters.lugha --per token", "a cat\n").lines().count(), 7);
}

#[test]
fn mistakes_give_a_status_and_leave_files_alone() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("text"), THREE_SENTENCES).unwrap();
    output(folder.path(), "ngram build text -o a.arpa", "");
    output(folder.path(), "ngram build text -o a.bin", "");
    output(folder.path(), "ngram count text -o a.counts", "");
    for (arguments, expected, part) in [
        ("build text -o b.lugha --memory 256", 2, "1M"),
        ("build text -o b.lugha --memory lots", 2, "256M"),
        ("build text -o b.lugha --temp nowhere", 1, "nowhere"),
        ("build text -o b.arpa --layout compact", 2, "ARPA"),
        ("build --vocabulary text -o text", 2, "both read and written"),
        ("build text --counts a.counts -o b.lugha", 2, "cannot be used with"),
        ("build a.counts -o b.lugha", 1, "--counts"),
        ("build --counts text -o b.lugha", 1, "lugha ngram count"),
        ("build --counts a.counts -o a.counts", 2, "both read and written"),
        ("count text -o b.arpa", 2, "neither ARPA"),
        ("count -o text", 2, "exists"),
        ("count text -o b.lugha", 2, "part1.counts"),
        ("count text -o a.bin", 2, "holds no counts"),
        ("build text -o a.counts", 2, "exists"),
        ("build text --prune 0 0 1 -o b.lugha", 2, "commas"),
        ("mix a.arpa a.bin --weights 0.7 0.3 -o b.lugha", 2, "commas"),
        ("mix a.arpa --weights 1 -o b.lugha", 2, "two models"),
        ("convert a.arpa --unknown-log10 -5 -o a.bin", 0, "ignored"),
        ("mix a.arpa a.arpa -o b.lugha", 2, "--weights"),
        ("mix a.arpa a.arpa --weights 1 -o b.lugha", 2, "1 weights for 2"),
        ("mix a.arpa a.counts --weights 1,1 -o b.lugha", 1, "a.counts"),
        ("mix a.arpa a.arpa --dev text -o text", 2, "both read and written"),
        ("prune a.arpa -o b.lugha", 2, "--threshold"),
        ("prune a.arpa --threshold nan -o b.lugha", 2, "1e-8"),
        ("prune a.arpa --size 20 -o b.lugha", 1, "words alone"),
    ] {
        let (status, _, messages) = lugha(folder.path(), &format!("ngram {arguments}"), b"");
        assert!(status == expected && messages.contains(part), "{arguments}: {status} {messages}");
    }
    assert_eq!(names(folder.path()), ["a.arpa", "a.bin", "a.counts", "text"]);
}

/// A limit on the size of files stands in for a full disk. Unless its signal is ignored, it kills in mid-write.
#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_or_a_kill_leaves_the_old_model_and_no_litter() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("text"), random_text(3000, 25, 3000, &mut fastrand::Rng::with_seed(1))).unwrap();
    fs::write(folder.path().join("m.lugha"), "old").unwrap();
    for (memory, part) in [("1M", "temporary files in "), ("1G", "m.lugha: ")] {
        for (trap, status) in [("trap '' XFSZ;", Some(1)), ("", None)] {
            let script =
                format!("ulimit -c 0; ulimit -f 100; {trap} exec \"$0\" ngram build text -o m.lugha --memory {memory}");
            let mut command = std::process::Command::new("sh");
            let outcome =
                command.args(["-c", &script, env!("CARGO_BIN_EXE_lugha")]).current_dir(&folder).output().unwrap();
            let messages = String::from_utf8(outcome.stderr).unwrap();
            assert!(
                outcome.status.code() == status && (status.is_none() || messages.contains(part)),
                "{script}: {messages}"
            );
            assert_eq!(names(folder.path()), ["m.lugha", "text"]);
            assert_eq!(fs::read(folder.path().join("m.lugha")).unwrap(), b"old");
        }
    }
}
