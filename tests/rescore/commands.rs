//! `lugha rescore` and `lugha tune rescore`.

use crate::common::command::{Folder, outcome};
use crate::common::data;
use crate::ctc::STORY;

const LIST: [(&str, &str); 6] = [
    ("story.txt", STORY),
    ("words.txt", "<eps> 0\nthe 1\ncat 2\ncut 3\n"),
    ("list", "a-b-1 1 3\nc-1\na-b-2 1 2\n"),
    ("ac_cost", "a-b-1 100\na-b-2 101\nc-1 5\n"),
    ("lm_cost", "a-b-1 9\na-b-2 9\nc-1 1\n"),
    ("right.txt", "a-b THE CAT\nc\n"),
];
const KALDI: &str = "list --words words.txt --acoustic-costs ac_cost --lm-costs lm_cost";

#[test]
fn a_kaldi_list_is_rescored_and_tuned() {
    let folder = Folder::with(&LIST);
    folder.run("ngram build story.txt -o lm.lugha");
    assert_eq!(folder.run(&format!("rescore {KALDI}")), "a-b the cut\nc\n");
    assert_eq!(folder.run(&format!("rescore --lm lm.lugha {KALDI} --n-best 5")), "a-b-1 the cat\na-b-2 the cut\nc-1\n");
    let tuned = folder
        .json(&format!("tune rescore --lm lm.lugha {KALDI} --lm-share 0 --references right.txt -o s.toml --json"));
    assert_eq!((tuned["wer_before"].as_f64(), tuned["wer"].as_f64()), (Some(50.0), Some(0.0)));
    assert_eq!(folder.run(&format!("rescore --lm lm.lugha {KALDI} --settings s.toml")), "a-b the cat\nc\n");
    folder.refuses(&format!("rescore {KALDI} --settings s.toml"), 1, "none is given");
    folder.refuses(&format!("rescore --lm lm.lugha --old-lm lm.lugha {KALDI} --settings s.toml"), 1, "tuned without");
    folder.refuses(&format!("rescore {KALDI} -o out"), 1, "no lattice to write");
    folder.refuses(&format!("rescore --lm lm.lugha {KALDI} --lm-share 2"), 2, "lm_share is 2");
    folder.refuses("rescore list --acoustic-costs ac_cost", 1, "words.txt");
}

#[test]
fn translations_stay_on_the_lines_of_their_sources() {
    let list =
        |numbers: &[u32]| numbers.iter().map(|n| format!("{n} ||| s{n} ||| F0= -1 ||| -1\n")).collect::<String>();
    let folder = Folder::with(&[("gaps", &list(&[1, 2, 4])), ("rest", &list(&[5])), ("far", &list(&[4_000_000_000]))]);
    let output = folder.command("rescore gaps rest gaps").output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), "\ns1\ns2\n\ns4\ns5\n\ns1\ns2\n\ns4\n");
    folder.refuses("rescore far", 1, "--json");
}

#[test]
fn only_the_chosen_words_count_towards_the_warning_of_another_language() {
    let lattice = |paka: u32, cat: u32| format!("one\n0 1 paka 0,{paka},\n0 1 cat 0,{cat},\n1\n\n");
    let folder = Folder::with(&[("story.txt", STORY), ("sw.lat", &lattice(0, 900)), ("en.lat", &lattice(900, 0))]);
    folder.run("ngram build story.txt -o lm.lugha");
    for (file, warns) in [("sw.lat", true), ("en.lat", false)] {
        let (status, _, messages) =
            outcome(folder.command(&format!("rescore --lm lm.lugha --n-best 2 {file}")).output());
        assert!(status == 0 && messages.contains("lacks 1 of the 1 words") == warns, "{file}: {messages}");
    }
}

#[test]
fn nothing_is_lost_to_an_output() {
    let lattice = "one\n0 1 cat 1,2,3\n1\n\n";
    let folder =
        Folder::with(&[("in.lat", lattice), ("old.lat", lattice), ("bad.lat", "two\n0 x\n"), ("notes", "mine\n")]);
    folder.refuses("rescore in.lat -o in.lat", 1, "both read and written");
    folder.refuses("rescore in.lat -o notes", 1, "does not hold these lattices");
    std::fs::write(folder.path("next.lat"), lattice.replace("one", "two")).unwrap();
    folder.refuses("rescore -o in.lat next.lat", 1, "does not hold these lattices");
    assert_eq!(folder.command("rescore in.lat bad.lat").output().unwrap().stdout, b"one cat\n");
    assert_eq!(folder.run("rescore in.lat --silent cat"), "one\n");
    folder.refuses("tune rescore in.lat in.lat --references notes -o s.toml", 1, "two utterances have the id");
    folder.refuses("rescore in.lat bad.lat -o old.lat", 1, "bad.lat:2");
    assert_eq!([folder.read("in.lat"), folder.read("old.lat")], [lattice.as_bytes(); 2]);
    folder.run("rescore in.lat -o old.lat");
    assert_eq!(folder.read("old.lat"), b"one \n0\t1\tcat\t1,2,3\n1\t0,0,\n\n");
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs LUGHA_TEST_DATA")]
fn kaldis_own_error_rates_are_reproduced_and_its_archives_are_written_again() {
    let (folder, at) = (Folder::with(&[]), data("lattices/kaldi-swahili").display().to_string());
    let rescore = |rest: &str| folder.run(&format!("rescore --words {at}/words.txt {rest}"));
    let references = std::fs::read_to_string(format!("{at}/reference.txt")).unwrap();
    for line in std::fs::read_to_string(format!("{at}/kaldi-wer-of-lat2-by-lm-weight.txt")).unwrap().lines() {
        let fields: Vec<_> = line.split_whitespace().collect();
        let errors = |found: &str| {
            let (id, text) = found.split_once(' ').unwrap_or((found, ""));
            let right = references.lines().find_map(|line| line.strip_prefix(id)?.strip_prefix(' ')).unwrap();
            lugha::metrics::word_errors(right, text).total()
        };
        let found = rescore(&format!("{at}/lat.2.gz --lm-weight {}", fields[0]));
        assert_eq!(found.lines().map(errors).sum::<u64>().to_string(), fields[4], "{line}");
    }
    let binary = rescore(&format!("{at}/lat.1.gz --n-best 3 -o again.gz"));
    assert_eq!(rescore("again.gz --n-best 3"), binary);
    assert!(binary.starts_with(&rescore(&format!("{at}/first10.lat.txt --n-best 3"))));
    rescore(&format!("{at}/lat.1.gz -o whole"));
    std::fs::write(folder.path("cut"), &folder.read("whole")[..5000]).unwrap();
    folder.refuses(&format!("rescore --words {at}/words.txt cut"), 1, "cut off");
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs LUGHA_TEST_DATA")]
fn a_model_of_the_right_text_improves_real_lattices_and_lists() {
    let (sphinx, moses) = (data("lattices/pocketsphinx"), data("nbest/moses-scorer"));
    let right = std::fs::read_to_string(sphinx.join("reference.txt")).unwrap();
    let text: String = right.split_inclusive('\n').map(|line| line.split_once(' ').unwrap().1).collect();
    let (folder, sphinx, moses) = (Folder::with(&[("spoken.txt", &text)]), sphinx.display(), moses.display());
    folder.run("ngram build spoken.txt -o spoken.lugha");
    let tuned = folder
        .json(&format!("tune rescore --lm spoken.lugha {sphinx} --references {sphinx}/reference.txt -o a.toml --json"));
    assert!(tuned["wer"].as_f64().unwrap() < tuned["wer_before"].as_f64().unwrap() - 10.0, "{tuned}");
    folder.run(&format!("ngram build {moses}/reference.txt -o written.lugha"));
    let output = folder.command(&format!("rescore --lm written.lugha {moses}/nbest.out")).output().unwrap();
    assert_eq!(
        (output.stdout.split(|&byte| byte == b'\n').count(), &*String::from_utf8_lossy(&output.stderr)),
        (101, "")
    );
    let tuned = folder.json(&format!(
        "tune rescore --lm written.lugha {moses}/nbest.out --references {moses}/reference.txt -o b.toml --json"
    ));
    assert!(tuned["bleu"].as_f64().unwrap() > tuned["bleu_before"].as_f64().unwrap() + 1.0, "{tuned}");
}
