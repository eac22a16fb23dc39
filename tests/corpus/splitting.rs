//! `lugha corpus split`.

use serde_json::json;

use crate::common::command::Folder;
use crate::lines_in;

fn parts(folder: &Folder, name: &str, ending: &str) -> [Vec<String>; 3] {
    ["train", "dev", "test"].map(|part| lines_in(folder, &format!("{name}/{part}.{ending}")))
}

#[test]
fn pairs_stay_whole_and_copies_together_by_the_seed() {
    let side = |name: &str| (0..200).map(|line| format!("{name} {}\n", line % 150)).collect::<String>();
    let folder = Folder::with(&[("all.en.txt", &side("en")), ("all.zu.txt", &side("zu"))]);
    let split = |options: &str| {
        folder.json(&format!("corpus split --parallel all.en.txt all.zu.txt --dev 15 --json {options}"))
    };
    assert_eq!(split("-o a"), json!({"unit": "lines", "train": 165, "dev": 15, "test": 20}));
    let _ = (split("-o b"), split("-o c --seed 2"), split("-o d --in-order"));
    let english = parts(&folder, "a", "en");
    assert!(english == parts(&folder, "b", "en") && english != parts(&folder, "c", "en"));
    assert_eq!(
        parts(&folder, "a", "zu"),
        english.clone().map(|part| part.iter().map(|line| line.replace("en", "zu")).collect::<Vec<_>>())
    );
    assert!(english.concat().iter().all(|line| english.iter().filter(|part| part.contains(line)).count() == 1));
    assert_eq!(parts(&folder, "d", "en").concat().join("\n") + "\n", side("en"));
    folder.refuses("corpus split --parallel all.en.txt all.zu.txt -o a", 2, "--overwrite");
    folder.refuses("corpus split all.en.txt -o e --dev 60% --test 0.4", 1, "too few");
    folder.refuses("corpus split all.en.txt -o e --dev 1.5", 2, "such as 10%");
}

#[test]
fn documents_stay_whole_across_files() {
    let documents: Vec<String> =
        (0..30).map(|at| (0..=at % 4).map(|line| format!("d{at} l{line}\n")).collect()).collect();
    let folder = Folder::with(&[
        ("a.txt", &documents[..20].join("\n\n")),
        ("b.txt", &documents[20..].join(" \n")),
        ("c.txt", "a\nb\n\nc"),
    ]);
    assert_eq!(
        folder.json("corpus split a.txt b.txt -o out --json"),
        json!({"unit": "documents", "train": 24, "dev": 3, "test": 3})
    );
    let texts = parts(&folder, "out", "txt").map(|lines| lines.join("\n"));
    let mut found: Vec<String> =
        texts.iter().flat_map(|text| text.split("\n\n")).map(|text| format!("{text}\n")).collect();
    found.sort_by_key(|document| documents.iter().position(|known| known == document));
    assert_eq!(found, documents);
    folder.refuses("corpus split c.txt -o few", 1, "--by lines");
    assert_eq!(folder.json("corpus split c.txt -o few --by lines --json")["train"], 1);
}
