//! `lugha-train`, in short runs on a made-up language.
#![cfg(feature = "cli")]

#[path = "../common/mod.rs"]
mod common;
mod models;
mod refusals;
mod runs;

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

fn bits(folder: &Folder, model: &str, text: &str) -> f64 {
    folder.json(&format!("score --lm {model} {text} --json"))["bits_per_character"].as_f64().unwrap()
}
