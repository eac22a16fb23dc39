//! `lugha-train`, in short runs on a made-up language.
#![cfg(feature = "cli")]

#[path = "../common/mod.rs"]
mod common;
mod finetuning;
mod models;
mod refusals;
mod runs;
mod translators;

use common::command::Folder;

const FFNN: &str = "lugha-train ffnn train.txt --dev dev.txt --threads 1 --size 300 --embedding 16 --hidden 32 --layers 1 \
                    --batch-tokens 128 --warm-up 5 --learning-rate 0.02";
const TRANSFORMER: &str = "lugha-train transformer train.txt --dev dev.txt --threads 1 --size 300 --width 32 --heads 2 \
                           --layers 1 --batch-tokens 128 --warm-up 5 --learning-rate 0.02";

/// Sentences in which the verb agrees with the subject, as in Bantu languages.
fn sentences(count: usize, seed: u64) -> String {
    let random = &mut fastrand::Rng::with_seed(seed);
    let mut sentence = |_| {
        let (subject, prefix) =
            [("mtoto", "a"), ("watoto", "wa"), ("ng'ombe", "i"), ("kifaru", "ki")][random.usize(..4)];
        let (tense, verb) =
            (["na", "li", "ta"][random.usize(..3)], ["ona", "taka", "penda", "leta"][random.usize(..4)]);
        let object = ["maji", "chakula kizuri", "café", "mti mrefu sana"][random.usize(..4)];
        format!("{subject} {prefix}{tense}{verb} {object}\n")
    };
    (0..count).map(&mut sentence).collect()
}

fn folder() -> Folder {
    Folder::with(&[("train.txt", &sentences(300, 1)), ("dev.txt", &sentences(40, 2))])
}

/// The same sentences in English words, whose order differs.
fn glosses(count: usize, seed: u64) -> String {
    let gloss = |line: &str| {
        let (subject, rest) = line.split_once(' ').unwrap();
        let (verb, object) = rest.split_once(' ').unwrap();
        let pick = |word: &str, all: &[(&str, &'static str)]| all.iter().find(|(own, _)| word.contains(own)).unwrap().1;
        let stem = pick(verb, &[("ona", "see"), ("taka", "want"), ("penda", "like"), ("leta", "bring")]);
        let tense = verb.trim_start_matches(['w', 'k']).get(1..3).unwrap();
        format!(
            "{} {} {stem} {}\n",
            pick(tense, &[("na", "now"), ("li", "then"), ("ta", "soon")]),
            pick(subject, &[("mtoto", "children"), ("watoto", "people"), ("ng'ombe", "cows"), ("kifaru", "rhinos")]),
            pick(object, &[("maji", "water"), ("chakula", "good food"), ("caf", "coffee"), ("mti", "a tall tree")]),
        )
    };
    sentences(count, seed).lines().map(gloss).collect()
}

/// The training pairs, of which there are `count`, and the dev pairs, which are not among them.
fn parallel(count: usize) -> Folder {
    let (dev_sources, dev_targets, sources, targets) =
        (glosses(20, 2), sentences(20, 2), glosses(count, 1), sentences(count, 1));
    let unseen = |all: &str, dev: &str| -> String {
        all.split_inclusive('\n').filter(|line| !dev.split_inclusive('\n').any(|own| own == *line)).collect()
    };
    Folder::with(&[
        ("train.en", &unseen(&sources, &dev_sources)),
        ("train.sw", &unseen(&targets, &dev_targets)),
        ("dev.en", &dev_sources),
        ("dev.sw", &dev_targets),
    ])
}

/// `metric` of what `lugha translate` makes of the dev pairs with these `options`.
fn translated(folder: &Folder, options: &str, metric: &str) -> f64 {
    folder.run(&format!("translate dev.en -o found.txt {options}"));
    folder.json(&format!("eval {metric} dev.sw found.txt --json"))["score"].as_f64().unwrap()
}

fn bits(folder: &Folder, model: &str, text: &str) -> f64 {
    folder.json(&format!("score --lm {model} {text} --json"))["bits_per_character"].as_f64().unwrap()
}
