//! `lugha topics`.

use crate::common::command::Folder;
use crate::*;

#[test]
fn trains_shows_and_infers() {
    let text = planted(200, 40, 8).join("\n\n");
    let folder = Folder::with(&[("text", &text), ("stop", "# t0w1\r\nT0W0 | t0w2\r\n")]);
    folder.run("topics train text -o a<b>.lugha --topics 6 --iterations 60 --stop-words stop");
    assert_eq!(folder.json("info a<b>.lugha --verify --json")["metadata"]["documents"], 196);

    let shown = folder.run("topics show a<b>.lugha --words 200");
    assert!(shown.contains("t0w1 ") && shown.contains("t0w2 ") && !shown.contains("t0w0"), "{shown}");
    let (topic, words) = (1, shown.lines().nth(1).unwrap().split('\t').nth(2).unwrap().to_uppercase());
    let words: Vec<_> = words.split(' ').take(3).collect();
    std::fs::write(folder.path("new"), format!("{}.\n\nnothing known\n", words.join(", "))).unwrap();
    let inferred = folder.run("topics infer a<b>.lugha new --top 1");
    assert!(inferred.starts_with(&format!("{topic}:0.")) && inferred.ends_with("\n\n"), "{inferred}");
    let mixture = folder.json("topics infer a<b>.lugha new --files --json");
    assert!(mixture["topics"][topic].as_f64().unwrap() > 0.7);
    assert_eq!(folder.json("topics show a<b>.lugha --json")["curve"][6]["iteration"], 60);

    folder.run("topics show a<b>.lugha --html page.html");
    let page = String::from_utf8(folder.read("page.html")).unwrap();
    assert_eq!((page.matches("<li ").count(), page.matches("<circle").count()), (60, 7));
    assert!(page.contains("<title>a&lt;b&gt;</title>") && !page.contains("http") && !page.contains("NaN"));
}

#[test]
fn every_form_of_the_documents_gives_one_model() {
    let documents = planted(5, 20, 9);
    let (blocks, lines) = (documents.join("\r\n\r\n"), documents.join("\n"));
    let table = format!("id,text\n{}", documents.iter().map(|text| format!("1,\"{text}\"\n")).collect::<String>());
    let mut files = vec![("blocks", &blocks[..]), ("lines", &lines), ("t.csv", &table), ("all/.hidden", "t9w9 t9w9")];
    files.extend(
        ["all/a", "all/b/a", "all/b/b", "all/c", "all/d"].into_iter().zip(documents.iter().map(String::as_str)),
    );
    let folder = Folder::with(&files);
    let model = |source: &str| {
        folder.run(&format!("topics train {source} -o model.lugha --topics 3 --iterations 5"));
        folder.read("model.lugha")
    };
    for source in ["lines --lines 1", "t.csv --column text", "all", "all/a all/b all/c all/d"] {
        assert!(model(source) == model("blocks"), "{source}");
    }
    assert!(folder.run("topics infer model.lugha all").starts_with("all/a\t"));
}

#[test]
fn mistakes_are_named_and_cost_no_file() {
    let folder = Folder::with(&[("a.txt", "a b\n\na b\n"), ("b.txt", "a b\na b\n")]);
    folder.refuses("topics train a.txt -o a.txt", 2, "both read and written");
    folder.refuses("topics train -o a.txt b.txt", 2, "a.txt exists");
    folder.refuses("topics train a.txt -o no/model.lugha", 1, "no such file");
    folder.refuses("topics train a.txt -o model.lugha --topics 0", 2, "from 1");
    folder.refuses("topics train b.txt -o model.lugha", 1, "--lines 1");
    folder.refuses("topics show a.txt", 1, "not a .lugha file");
    folder.run("ngram build a.txt -o ngram.lugha");
    folder.refuses("topics infer ngram.lugha a.txt", 1, "not a topic model");
    assert!(folder.read("a.txt") == b"a b\n\na b\n" && !folder.path("model.lugha").exists());
}
