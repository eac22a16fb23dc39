//! Recipes, and the options of the commands that adapt.

use std::fs;
use std::path::Path;
use std::process::Command;

use lugha::base::Monitor;
use serde_json::Value;

use crate::common::checkout;
use crate::common::command::{Outcome, outcome};
use crate::ctc::{STORY, ngram};
use crate::support::{SEA, SHOP, documents, news, topics_of};

/// A folder with `models/`, which holds two language models and topics, and with `files`.
fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let (folder, monitor) = (tempfile::tempdir().unwrap(), Monitor::default());
    let path = |name: &str| folder.path().join(name);
    fs::create_dir(path("models")).unwrap();
    ngram(&news(), 3).save(&path("models/news.lugha"), &monitor).unwrap();
    ngram(&STORY.to_uppercase(), 2).save(&path("models/story.arpa"), &monitor).unwrap();
    topics_of(&news()).save(&path("models/topics.lugha"), &monitor).unwrap();
    fs::write(path("test.txt"), documents([&SEA, &SHOP], 4, 9)).unwrap();
    ["tokens.txt", "ferry.npy"]
        .iter()
        .for_each(|name| drop(fs::copy(checkout("examples/data").join(name), path(name))));
    files.iter().for_each(|(name, text)| fs::write(path(name), text).unwrap());
    folder
}

fn run(folder: &Path, arguments: &str) -> Outcome {
    outcome(Command::new(env!("CARGO_BIN_EXE_lugha")).current_dir(folder).args(arguments.split(' ')).output())
}

fn json(folder: &Path, arguments: &str) -> Value {
    let (status, out, err) = run(folder, &format!("{arguments} --json"));
    assert_eq!(status, 0, "{err}");
    serde_json::from_str(&out).unwrap()
}

#[test]
fn a_recipe_scores_as_the_options_do() {
    let recipe =
        "\u{feff}lm = 'news.lugha'\r\n[topics]\r\nmodel = 'topics.lugha'\r\npower = 1\r\n[cache]\r\nweight = 0.05";
    let folder = folder_with(&[("models/all.TOML", recipe)]);
    let perplexity =
        |lm: &str| json(folder.path(), &format!("score test.txt --lm models/{lm}"))["perplexity"].as_f64().unwrap();
    let topics = "news.lugha --topics models/topics.lugha --topic-power 1";
    assert!(perplexity(topics) < 0.9 * perplexity("news.lugha"));
    assert_eq!(perplexity("all.TOML"), perplexity(&format!("{topics} --cache --cache-weight 0.05")));
    assert_eq!(perplexity("all.TOML --cache --cache-weight 0"), perplexity(topics));
    // A file's end is that of a document.
    fs::write(folder.path().join("one.txt"), "the boat and the tide").unwrap();
    let (_, out, _) = run(folder.path(), "score one.txt one.txt --per sentence --lm models/all.TOML");
    assert!(matches!(out.lines().collect::<Vec<_>>()[..], [first, second] if first == second), "{out}");
}

#[test]
fn a_recipe_fits_its_weights_and_may_name_another() {
    let folder = folder_with(&[
        ("models/mix.toml", "lm = ['story.arpa', 'news.lugha']\ndev = '../test.txt'"),
        ("outer.toml", "lm = 'models/mix.toml'\nonline = true\n[hot_words]\nlist = 'names.txt'\nweight = 4"),
        ("names.txt", "barn"),
        ("one.toml", "lm = ['models/story.arpa', 'models/news.lugha']\nweights = [0, 2]"),
    ]);
    let one = &json(folder.path(), "info one.toml")["metadata"];
    assert!(one["models"][0] == "models/news.lugha" && one["weights"][0] == 1.0, "{one}");
    let described = json(folder.path(), "info outer.toml --verify");
    assert!(described["metadata"]["weights"][1].as_f64().unwrap() > 0.95 && described["metadata"]["learns"] == true);
    assert_eq!(json(folder.path(), "next the --lm models/mix.toml --top 30").as_array().unwrap().len(), 30);
    assert!(run(folder.path(), "score test.txt --lm outer.toml").2.contains("not renormalised"));
}

#[test]
fn decode_takes_hot_words_from_a_file_or_a_recipe() {
    let folder = folder_with(&[
        ("names.txt", "Ferry\nR2D2\n"),
        ("hot.toml", "lm = 'models/news.lugha'\nhot_words.list = 'names.txt'"),
    ]);
    let decode =
        |options: &str| run(folder.path(), format!("decode --tokens tokens.txt ferry.npy {options}").trim_end());
    assert!(decode("").1.contains("FAIRY"));
    for options in ["--hot-words names.txt", "--lm hot.toml", "--lm models/news.lugha --hot-words names.txt --cache"] {
        let (status, out, err) = decode(options);
        assert!(status == 0 && out.contains("FERRY") && err.matches("R2D2").count() == 1, "{options}: {out}{err}");
    }
    for options in [
        "--cache",
        "--first-pass",
        "--lm hot.toml --cache --cache-weight 1",
        "--hot-words names.txt --hot-word-weight NaN",
    ] {
        assert_eq!(decode(options).0, 2, "{options}");
    }
}

#[test]
fn a_bad_recipe_names_its_fault() {
    let folder = folder_with(&[("hot.toml", "lm = 'models/news.lugha'\n[cache]")]);
    for (recipe, words) in [
        ("", "missing field `lm`"),
        ("lm = 3", "bad.toml:1: `lm` must be a path"),
        ("lm = []", "lists 0 models"),
        ("lm = 'bad.toml'", "does one name itself"),
        ("lm = ['gone.arpa', 'bad.toml']", "error: bad.toml: recipes lie more than"),
        ("lm = ''", "paths is empty"),
        ("lm = 'models/news.lugha'\ncache = true", "the heading [cache]"),
        ("lm = 'models/news.lugha'\ntopics = 'models/topics.lugha'", "the heading [topics]"),
        ("lm = 'models/news.lugha'\nhot_words = ['ferry']", "the heading [hot_words]"),
        ("lm = 'gone.arpa'", "bad.toml: gone.arpa: no such file"),
        ("lm = 'models/topics.lugha'", "this is a topic model"),
        ("lm = 'models/news.lugha'\n\ncach = 1", "bad.toml:3: unknown field `cach`"),
        ("lm = 'models/news.lugha'\nweights = [1, 2]", "2 weights for 1 models"),
        ("lm = 'models/news.lugha'\nweights = [1]\ndev = 'test.txt'", "not both"),
        ("lm = 'models/news.lugha'\nonline = true", "need a mixture"),
        ("lm = 'models/news.lugha'\ncache.half_life = 0", "half-life is 0"),
        ("lm = ['hot.toml', 'models/story.arpa']", "model 1 of the mixture adapts"),
    ] {
        fs::write(folder.path().join("bad.toml"), recipe).unwrap();
        let (status, _, err) = run(folder.path(), "score test.txt --lm bad.toml");
        assert!(status == 1 && err.contains(words), "{recipe}: {err}");
    }
}

#[test]
#[cfg(feature = "neural")]
fn translate_overwrites_nothing_that_a_recipe_names() {
    let folder =
        folder_with(&[("names.txt", "Fluss"), ("hot.toml", "lm = 'models/news.lugha'\nhot_words.list = 'names.txt'")]);
    for options in ["--lm hot.toml", "--hot-words names.txt"] {
        let (status, _, err) = run(folder.path(), &format!("translate test.txt --model none -o names.txt {options}"));
        assert!(status == 2 && err.contains("both read and written"), "{err}");
    }
}
