//! `lugha corpus select`.

use std::collections::{HashMap, HashSet};

use lugha::text::terms;

use crate::common::command::Folder;
use crate::common::data;
use crate::{are_alike, lines_in, random_word};

fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    terms(text, |word| words.push(String::from_utf8(word.to_vec()).unwrap()));
    words.into_iter().filter(|word| word.contains(char::is_alphabetic)).collect()
}

/// The lines of `text` that `lexicon` covers, by comparing every word with every entry. Both limits are in percent.
fn brute_force<'a>(text: &'a str, lexicon: &str, share: usize, similarity: usize) -> Vec<&'a str> {
    let (entries, mut verdicts): (HashSet<_>, _) = (words(lexicon).into_iter().collect(), HashMap::new());
    let mut matches = |word: &String| {
        *verdicts.entry(word.clone()).or_insert_with(|| entries.iter().any(|entry| are_alike(word, entry, similarity)))
    };
    let mut is_covered = |words: Vec<String>| {
        !words.is_empty() && 100 * words.iter().filter(|word| matches(word)).count() >= share * words.len()
    };
    text.lines().filter(|line| is_covered(words(line))).collect()
}

#[test]
fn the_index_selects_what_brute_force_does() {
    let mut random = fastrand::Rng::with_seed(1);
    let lexicon: String = (0..300).map(|_| random_word(&mut random, 12) + "\n").collect();
    let text: String =
        (0..1500).map(|at| random_word(&mut random, 12) + if at % 5 == 4 { "\n" } else { " " }).collect();
    let folder = Folder::with(&[("lexicon.txt", &lexicon), ("text.txt", &text)]);
    for (share, similarity) in [(60, 80), (40, 100), (100, 66), (100, 60), (80, 75)] {
        let options = format!("--share {} --similarity {}", share as f64 / 100.0, similarity as f64 / 100.0);
        let (kept, expected) = (
            folder.run(&format!("corpus select text.txt --lexicon lexicon.txt {options}")),
            brute_force(&text, &lexicon, share, similarity),
        );
        assert!((1..300).contains(&expected.len()), "{options}: {}", expected.len());
        assert_eq!(kept.lines().collect::<Vec<_>>(), expected, "{options}");
    }
}

#[test]
fn translations_ids_and_columns_are_carried_along() {
    let folder = Folder::with(&[
        ("words.tsv", "Comorian\tFrench\nmwana (wana)\tenfant\nɓawa; nyumba\tmaison\n"),
        ("in.sw", "Mwana, nyumba 12!\nenfant maison\n\nbawa\nnyumbo wana\n"),
        ("in.en", "one\ntwo\n\nthree\nfour\n"),
        ("open.csv", "path,sentence\na.mp3,\"mwana\nb.mp3,mwana\n"),
        ("glosses.txt", "mwana,enfant\nmaji,eau\n"),
        ("text", "utt1 mwana\nmwana jambo\n"),
        ("clips.csv", "path,sentence\na.mp3,\"mwana, \"\"nyumba\"\"\"\nb.mp3,jambo\n"),
    ]);
    let command = |rest: &str| format!("corpus select --lexicon words.tsv --lexicon-column comorian {rest}");
    folder.run(&command("--parallel in.sw in.en -o out.sw -o out.en"));
    assert_eq!(
        [lines_in(&folder, "out.sw"), lines_in(&folder, "out.en")],
        [["Mwana, nyumba 12!", "nyumbo wana"], ["one", "four"]]
    );
    assert_eq!(folder.run(&command("in.sw --similarity 1 --ignore-accents")), "Mwana, nyumba 12!\nbawa\n");
    assert_eq!(folder.run(&command("text --ids")), "utt1 mwana\n");
    assert_eq!(folder.run(&command("clips.csv --column Sentence")), "path,sentence\na.mp3,\"mwana, \"\"nyumba\"\"\"\n");
    folder.refuses(&command("clips.csv --column text -o new.csv"), 1, "no column is headed \"text\"");
    folder.refuses(&command("clips.csv"), 2, "--column");
    folder.refuses(&command("in.sw --share 80"), 2, "0.8 for 80%");
    folder.refuses("corpus select in.sw --lexicon words.tsv -o new.csv", 1, "--lexicon-column");
    folder.refuses(&command("open.csv --column sentence -o new.csv"), 1, "open.csv:2: a quotation mark");
    folder.refuses("corpus select in.sw --lexicon glosses.txt", 1, "looks like a table");
    folder.refuses("corpus clean clips.csv -o new.csv", 2, "is a table");
    assert!(!folder.path("new.csv").exists());
}

#[test]
fn cross_entropy_difference_finds_the_target() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut sentences = |count: usize, words: [&str; 4]| -> Vec<String> {
        (0..count).map(|_| [(); 6].map(|()| words[random.usize(..4)]).join(" ")).collect()
    };
    let (sea, shop) = (["sail", "boat", "tide", "the"], ["sale", "coat", "till", "the"]);
    let (target, wanted, others) = (sentences(100, sea), sentences(20, sea), sentences(200, shop));
    let pool = [&others[..90], &wanted, &["...".into()], &others[90..]].concat().join("\n");
    let folder = Folder::with(&[("target.txt", &target.join("\n")), ("pool.txt", &pool)]);
    folder.run("ngram build target.txt -o target.lugha");
    folder.run("ngram build pool.txt --order 1 -o pool.lugha");
    for options in
        ["--lm-text target.txt", "--lm-text target.txt --top 20", "--lm target.lugha --general-lm pool.lugha --top 9%"]
    {
        folder.run(&format!("corpus select pool.txt {options} -o out.txt --scores scores.tsv"));
        assert_eq!(lines_in(&folder, "out.txt"), wanted, "{options}");
    }
    let bits = |lm: &str| {
        let totals = folder.run(&format!("score --per sentence pool.txt --lm {lm}.lugha"));
        -totals.split('\t').next().unwrap().parse::<f64>().unwrap() / 2_f64.log10() / (others[0].len() + 1) as f64
    };
    let first: f64 = lines_in(&folder, "scores.tsv")[0].split('\t').next().unwrap().parse().unwrap();
    assert!((first - (bits("target") - bits("pool"))).abs() < 1e-3);
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs LUGHA_TEST_DATA")]
fn swahili_is_selected_for_comorian_as_by_brute_force() {
    let read = |path: &str| std::fs::read_to_string(data(path)).unwrap();
    let table = read("lexicon/comorian-french/comorian-to-french.tsv");
    let entries: Vec<_> = table.lines().skip(1).map(|row| row.split('\t').next().unwrap()).collect();
    let sample = read("text/sw-news/voa-lacuna.txt").lines().step_by(20).collect::<Vec<_>>().join("\n");
    let folder = Folder::with(&[("lexicon.tsv", &table), ("sample.txt", &sample)]);
    let kept = folder.run("corpus select sample.txt --lexicon lexicon.tsv --lexicon-column comorian --share 0.35");
    let expected = brute_force(&sample, &entries.join("\n"), 35, 80);
    assert!((20..400).contains(&expected.len()), "{}", expected.len());
    assert_eq!(kept.lines().collect::<Vec<_>>(), expected);
}
