//! `lugha corpus distance`, and the edit distances behind it.

use lugha::text::near::{NearWords, edits_within};

use crate::common::command::Folder;
use crate::{edits, random_word};

#[test]
fn bounded_and_indexed_distances_equal_the_whole_grid() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut words: Vec<String> =
        (0..150).map(|_| random_word(&mut random, 9)).chain(["a".repeat(100), "a".repeat(98)]).collect();
    words.sort();
    words.dedup();
    let (index, letters) =
        (NearWords::new(words.iter().map(String::as_str)), |word: &str| word.chars().collect::<Vec<_>>());
    for (word, most) in words.iter().zip((0..6).cycle()) {
        let near = |other: &String| Some(edits(word, other)).filter(|&edits| edits <= most);
        assert!(
            words.iter().all(|other| edits_within(&letters(word), &letters(other), most) == near(other)),
            "{word} {most}"
        );
        let expected: Vec<_> = (0..).zip(&words).filter_map(|(at, other)| Some((at, near(other)?))).collect();
        assert_eq!(
            index.within(&letters(word), most).map(|found| (found.word, found.edits)).collect::<Vec<_>>(),
            expected
        );
    }
}

#[test]
fn every_layout_gives_the_mean_over_shared_concepts() {
    let long = "Variety\tConcept\tForm\nsw\tchild\tmwana\nzdj\tChild\tmwána\nsw\tegg\tyai\nzdj\tegg\tdzundzu\nzdj\tegg\t(ma)djwai\n\
                sw\tdie\t-fa\nzdj\tdie\tFa\nsw\tdew\tumande\nx\tsun\tjua\n";
    let wide = "\u{feff}gloss;sw;zdj;x\r\nchild;mwana;mwa\u{301}na;\r\negg;yai;\"dzundzu; djwai\";\r\n\r\ndie;fa;fa;-\r\ndew;umande;?;NA\r\nsun;;;jua";
    let lists = [
        ("sw.txt", "mwana\nyai\nfa\numande\n\n"),
        ("zdj.txt", "mwána\ndjwai, dzundzu\nfa\n\n\n"),
        ("x.txt", "\n\n\n\njua\n"),
    ];
    let folder = Folder::with(
        &[&[("long.tsv", long), ("wide.csv", wide), ("lacking.tsv", "variety\tconcept\tsound\n")], &lists[..]].concat(),
    );
    // One edit in five letters, three in five, and none.
    for files in ["long.tsv", "wide.csv", "sw.txt zdj.txt x.txt"] {
        let expected = "language\tsw\tzdj\tx\nsw\t0.00\t26.67\t\nzdj\t26.67\t0.00\t\nx\t\t\t0.00\n";
        assert_eq!(folder.run(&format!("corpus distance {files}")), expected, "{files}");
    }
    let chosen = folder.json("corpus distance long.tsv --languages ZD,sw --ignore-accents --json");
    assert_eq!(
        [&chosen["distances"][0][1], &chosen["shared"][0][1]].map(|at| at.as_f64().unwrap().round()),
        [20.0, 3.0]
    );
    folder.refuses("corpus distance long.tsv --languages sw,zulu", 1, "no language; there are sw, zdj, x");
    folder.refuses("corpus distance lacking.tsv --svg map.svg", 1, "--form-column");
    folder.refuses("corpus distance long.tsv --form-column ipa --svg map.svg", 1, "no column is headed \"ipa\"");
    folder.refuses("corpus distance sw.txt --svg map.svg", 1, "--concept-column");
    assert!(!folder.path("map.svg").exists());
}

#[test]
fn the_heat_map_keeps_names_as_text() {
    let folder = Folder::with(&[("lists.tsv", "concept\t<a>&\tb\none\tmoja\tmoya\n")]);
    folder.run("corpus distance lists.tsv --svg map.svg");
    let svg = String::from_utf8(folder.read("map.svg")).unwrap();
    assert!(svg.contains(">&lt;a&gt;&amp;<") && !svg.contains("<a>") && svg.matches(">25.0<").count() == 2);
}
