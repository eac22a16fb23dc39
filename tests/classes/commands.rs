//! `lugha classes`, `ngram build --classes` and `--members`.

use crate::common::command::Folder;
use crate::common::data;
use crate::grammar;

fn perplexity(folder: &Folder, arguments: &str) -> f64 {
    folder.json(&format!("score --json --lm {arguments}"))["perplexity_without_oov"].as_f64().unwrap()
}

/// The perplexities of `test.txt` under the word 3-gram of `train.txt`, and under its mixture with a class model.
fn plain_and_mixed(folder: &Folder) -> (f64, f64) {
    std::fs::write(folder.path("mixed.toml"), "lm = ['words.lugha', 'classes.lugha']").unwrap();
    folder.run("classes induce train.txt -o classes.tsv");
    folder.run("ngram build train.txt --order 3 -o words.lugha");
    folder.run("ngram build train.txt --order 3 --classes classes.tsv -o classes.lugha");
    (perplexity(folder, "words.lugha test.txt"), perplexity(folder, "mixed.toml test.txt"))
}

#[test]
fn text_becomes_classes_a_model_and_a_picture() {
    let folder =
        Folder::with(&[("train.txt", &grammar(200, 1)), ("test.txt", &grammar(50, 2)), ("other.tsv", "x\t1\n")]);
    let (plain, mixed) = plain_and_mixed(&folder);
    assert!(mixed < plain, "{mixed} against {plain}");
    let unknown = |lm: &str| folder.json(&format!("score --json test.txt --lm {lm}"))["oov"].as_u64().unwrap();
    assert!(unknown("words.lugha") > 0 && ["classes.lugha", "mixed.toml"].map(unknown) == [unknown("words.lugha"); 2]);
    assert_eq!(folder.json("info classes.lugha --verify --json")["kind"], "classes");

    folder.run("classes induce train.txt --method morphological --links links.tsv -o shapes.tsv");
    folder.run("classes graph bator --links links.tsv -o word.svg -o word.dot");
    assert_eq!(folder.run("classes graph bator train.txt").as_bytes(), folder.read("word.svg"));
    assert!(folder.read("word.dot").starts_with(b"graph words {"));

    folder.refuses("classes induce train.txt -o test.txt", 2, "exists");
    folder.refuses("classes induce train.txt -o a.tsv --links b.tsv", 2, "link words");
    folder.refuses("classes induce train.txt -o a.tsv --classes 0", 2, "use 1 to");
    folder.refuses("classes graph batorr train.txt", 1, "there are bator");
    folder.refuses("ngram build train.txt --classes classes.tsv -o a.arpa", 2, "ARPA cannot hold classes");
    folder.refuses("ngram build train.txt --classes other.tsv -o a.lugha", 1, "no class occurs");
    assert!(["a.tsv", "a.arpa", "a.lugha"].iter().all(|name| !folder.path(name).exists()));
}

#[test]
fn members_come_from_an_option_or_a_recipe() {
    let folder = Folder::with(&[
        ("calls.txt", "call <contact> now\nplease call <contact>\n"),
        ("names.txt", "\u{feff}Achieng Otieno\r\n\r\nBob"),
        ("said.txt", "call achieng otieno now\n"),
        ("phone.toml", "lm = 'calls.lugha'\n[members]\n'<contact>' = 'names.txt'\n"),
    ]);
    folder.run("ngram build calls.txt -o calls.lugha");
    let scored = folder.json("score said.txt --json --lm calls.lugha --members <contact>=names.txt");
    assert_eq!((&scored["oov"], &scored), (&0.into(), &folder.json("score said.txt --json --lm phone.toml")));
    folder.refuses("score said.txt --lm calls.lugha --members <song>=names.txt", 1, "<song>");
    folder.refuses("score said.txt --lm calls.lugha --members names.txt", 2, "name the class and the file");
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs LUGHA_TEST_DATA")]
fn default_classes_take_a_tenth_off_the_perplexity_of_dholuo() {
    let [train, test] =
        ["train", "test"].map(|part| std::fs::read_to_string(data(&format!("text/luo-news/{part}.txt"))).unwrap());
    let (plain, mixed) = plain_and_mixed(&Folder::with(&[("train.txt", &train), ("test.txt", &test)]));
    assert!((plain - 176.7).abs() < 0.1 && mixed < 0.9 * plain, "{mixed} against {plain}");
}
