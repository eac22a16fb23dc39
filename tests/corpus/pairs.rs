//! `lugha corpus clean` on parallel text, and against test text.

use std::collections::HashSet;

use serde_json::json;

use crate::common::command::Folder;
use crate::common::data;
use crate::{are_alike, lines_in, random_word};

const CLEAN: &str = "corpus clean --parallel in.en in.sw -o out.en -o out.sw";

#[test]
fn sides_stay_aligned() {
    let pairs = [
        ("<p>Hello.</p><p>Come in.</p>", "Habari. Karibu."),
        ("Hello. Come in.", "Habari.  Karibu."),
        ("Hello. Come in.", "Hujambo. Karibu."),
        ("Yes", "Hii ni sentensi ndefu sana ambayo si tafsiri ya neno hilo moja"),
        ("Only English", ""),
        ("this was never translated", "this was never translated"),
        ("Dar es Salaam", "Dar es Salaam"),
        ("The weather is fine today, so we are going to the park", "今天天气很好，我们去公园"),
    ];
    let (english, swahili): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    let folder = Folder::with(&[("in.en", &english.join("\n")), ("in.sw", &(swahili.join("\r\n") + "\r\n\r\n"))]);
    let report = folder.json(&format!("{CLEAN} --json"));
    assert_eq!(report["rules"], json!({"markup": 4, "repeats": 1, "mismatched": 1, "empty": 1, "untranslated": 1}));
    assert_eq!(lines_in(&folder, "out.en"), [1, 2, 6, 7].map(|at| english[at]));
    assert_eq!(lines_in(&folder, "out.sw"), [0, 2, 6, 7].map(|at| swahili[at]));
    assert_eq!(folder.json(&format!("{CLEAN} --json --unique-sides"))["written"], 3);
}

#[test]
fn unequal_sides_are_refused_before_anything_is_written() {
    let folder = Folder::with(&[("in.en", "a\nb\n\nc\n"), ("in.sw", "a\nb\n")]);
    let select = "corpus select --parallel in.en in.sw --lexicon in.sw -o out.en -o out.sw";
    for command in
        [CLEAN, select, "corpus split --parallel in.sw in.en -o out", "corpus distance in.en in.sw --svg out.svg"]
    {
        folder.refuses(command, 1, "in.en has 4 lines but in.sw has 2");
    }
    folder.refuses("corpus clean --parallel in.en in.sw -o out.en", 2, "once for each");
    folder.refuses("corpus clean in.en in.sw -o out.en -o out.sw", 2, "add --parallel");
    folder.refuses(&format!("{CLEAN} --min-count 2"), 2, "spoil");
    assert_eq!(folder.path("").read_dir().unwrap().count(), 2);
}

#[test]
fn the_index_finds_the_near_copies_that_brute_force_does() {
    let mut random = fastrand::Rng::with_seed(2);
    let tests: Vec<String> = (0..40).map(|_| random_word(&mut random, 60)).collect();
    let mut changed = |line: &String| {
        let mut letters: Vec<char> = line.chars().collect();
        for _ in 0..random.usize(..9) {
            let start = random.usize(..letters.len());
            let end = start + usize::from(letters.len() > 1 && random.bool());
            letters.splice(start..end, random.bool().then_some('x'));
        }
        String::from_iter(letters)
    };
    let train: Vec<String> = tests.iter().cycle().take(400).map(&mut changed).collect();
    let folder = Folder::with(&[("train.txt", &train.join("\n")), ("test.txt", &tests.join("\n"))]);
    for percent in [75, 90, 100] {
        let similarity = percent as f64 / 100.0;
        let kept = folder
            .run(&format!("corpus clean train.txt --skip repeats --test test.txt --test-similarity {similarity}"));
        let expected: Vec<_> =
            train.iter().filter(|line| !tests.iter().any(|test| are_alike(line, test, percent))).collect();
        assert!((10..390).contains(&expected.len()));
        assert_eq!(kept.lines().collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_test_line_is_found_inside_a_paragraph_and_in_other_spellings() {
    let train =
        "It rained. The ferry was late today. We left.\nTHE BUS, was full\nOne. Two more.\nThe boat was not late.\n";
    let folder = Folder::with(&[
        ("train.txt", train),
        ("test.txt", "The ferry was late today.\nThe bus was full.\nOne. Two more.\nNew"),
    ]);
    let report = folder.json("corpus clean train.txt --test test.txt -o out.txt --json");
    assert_eq!(lines_in(&folder, "out.txt"), ["It rained.", "We left.", "The boat was not late."]);
    assert_eq!(
        report["tests"],
        json!([{"file": "test.txt", "lines": 4, "copied": 2, "distinct": 2, "nearly_copied": 1}])
    );
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs LUGHA_TEST_DATA")]
fn the_leaks_of_autshumato_are_found_with_planted_ones() {
    let read = |name: &str| std::fs::read_to_string(data("mt/en-nso").join(name)).unwrap();
    let (sources, targets) = (read("test.en"), read("test.nso"));
    let long = || sources.lines().zip(targets.lines()).filter(|(a, b)| a.len() > 60 && b.len() > 60).step_by(40);
    let planted: String =
        long().map(|(source, _)| format!("{} zq\n", source.trim().to_uppercase().replacen('E', "", 1))).collect();
    let padding: String =
        long().enumerate().map(|(at, _)| format!("phetolelo ye mpsha ye telele kudu ya nomoro {at}\n")).collect();
    let (english, sepedi) = (read("train.en") + &planted, read("train.nso") + &padding);
    let folder =
        Folder::with(&[("in.en", &english), ("in.sw", &sepedi), ("test.en", &sources), ("test.nso", &targets)]);
    let report = folder.json(&format!("{CLEAN} --test test.en --test test.nso --removed gone.tsv --json"));
    // Nine more lines than match byte for byte differ only in a byte-order mark.
    let (train, kept): (HashSet<_>, _) = (sepedi.lines().collect(), lines_in(&folder, "out.sw"));
    let leaks: Vec<_> = targets.lines().map(str::trim).filter(|line| train.contains(line)).collect();
    assert_eq!((leaks.len(), leaks.iter().collect::<HashSet<_>>().len()), (261, 8));
    assert!(kept.iter().all(|line| !leaks.contains(&&**line)));
    assert_eq!([&report["tests"][1]["copied"], &report["tests"][1]["distinct"]], [261 + 9, 8 + 2]);
    let caught =
        lines_in(&folder, "gone.tsv").iter().filter(|line| line.starts_with("near-") && line.contains(" zq\t")).count();
    assert!(caught > 10 && caught == planted.lines().count(), "{caught} of {}", planted.lines().count());
    assert_eq!(lines_in(&folder, "out.en").len(), kept.len());
}
