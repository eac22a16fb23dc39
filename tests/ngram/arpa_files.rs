//! ARPA files: their dialects, their faults, and what is written.

use lugha::engine::{OpenOptions, open_ngram};
use lugha::lm::Lookup;
use lugha::ngram::{END, UNKNOWN};

use crate::twin::Twin;
use crate::*;

fn plain() -> String {
    std::fs::read_to_string(case("plain.arpa")).unwrap()
}

/// The model at `path`, and the warnings about it.
fn read(path: &Path) -> Result<(NgramModel, String)> {
    let (monitor, log) = listener();
    let model = open_ngram(path, &OpenOptions { monitor, ..OpenOptions::default() }, &ArpaOptions::default())?;
    Ok((model, log.lock().unwrap().clone()))
}

#[test]
fn every_dialect_gives_its_listed_result() {
    let expected = std::fs::read_to_string(case("expected.tsv")).unwrap();
    let rows: Vec<Vec<&str>> = expected.lines().map(|line| line.split('\t').collect()).collect();
    assert_eq!(rows.len(), 27);
    for row in rows[1..].iter().filter(|row| row[1] != "error") {
        let (model, warnings) = read(&case(row[0])).unwrap();
        assert_eq!(warnings.lines().count(), usize::from(row[3].contains("warn")), "{}: {warnings}", row[0]);
        let again = from_arpa(arpa_text(&model)).unwrap();
        assert!(same_contents(&model, &again), "{} changes when written and read", row[0]);
        let model = shared(model);
        for column in [1, 2] {
            let total = totals(&model, lines(rows[0][column]), 1).log10;
            assert!((total - row[column].parse::<f64>().unwrap()).abs() < 1e-4, "{}: {total}", row[0]);
        }
        common::laws::check(&model, 1e-4);
    }
}

#[test]
fn faults_are_named() {
    assert_error(read(&case("truncated.arpa")), &["truncated.arpa", "cut off"]);
    assert_error(read(&case("decimal-comma.arpa")), &["decimal-comma.arpa:12: ", "\"-0,9\"", "decimal comma"]);
    assert_error(read(&case("not-a-number.arpa")), &["not-a-number.arpa:12: ", "not a number"]);
    assert_error(read(&case("word-not-in-unigrams.arpa")), &["word-not-in-unigrams.arpa:19: ", "\"q\""]);
    assert_error(read(&case("conflicting-duplicate.arpa")), &["\"c </s>\"", "twice"]);
    for (old, new, parts) in [
        ("\\data\\", "iARPA\n\\data\\", &["IRSTLM", "iARPA"][..]),
        ("\\data\\", "\nqARPA 3 256 256 256\n\\data\\", &["IRSTLM", "qARPA"]),
        ("\\data\\", "", &["neither", "ARPA"]),
        ("\n", "\r", &["carriage return"]),
        ("ngram 2=4", "ngram two=4", &["text:3: ", "ngram N=COUNT"]),
        ("-0.8\t</s>", "-0.8\t</s>\n-0.7\t</s>", &["text:10: ", "twice"]),
        ("-0.8\t</s>", "inf\t</s>", &["text:9: ", "\"inf\""]),
        ("c </s>", "c", &["text:18: ", "has 2"]),
        ("c </s>", "c </s> 0 0", &["text:18: ", "has 5"]),
        ("\\3-grams:", "\\1-grams:", &["text:20: ", "unigrams must come first"]),
        ("\\3-grams:", "\\65-grams:", &["text:20: ", "1 to 64"]),
    ] {
        assert_error(from_arpa(plain().replace(old, new)), parts);
    }
    assert_error(from_arpa(""), &["empty"]);
}

#[test]
fn a_file_cut_anywhere_says_so() {
    let text = plain();
    for len in "\\data\\".len()..text.trim_end().len() {
        assert_error(from_arpa(&text[..len]), &["cut off"]);
    }
    let compressed = std::fs::read(case("two-members.arpa.gz")).unwrap();
    (20..compressed.len()).for_each(|len| assert!(from_arpa(&compressed[..len]).is_err(), "{len} bytes"));
}

#[test]
fn harmless_oddities_change_nothing() {
    let clean = from_arpa(plain()).unwrap();
    for (old, new) in [
        ("-0.5\tc </s>", "-0.5\tc </s>\n-0.50\tc </s>\t-0"),
        ("-0.8\t</s>", "-0.8\t</s>\n\n-8e-1 </s>"),
        ("-0.5\tc </s>", "\\3-grams:\n\\2-grams:\n-0.5\tc </s>"),
        ("-99\t<s>", "0\t<s>"),
        ("s>", "S>"),
        ("\\end\\", "\\END\\\nnotes"),
        ("ngram 2=4", "ngram 2 = 18446744073709551615"),
    ] {
        assert!(same_contents(&from_arpa(plain().replace(old, new)).unwrap(), &clean), "{new}");
    }
}

#[test]
fn both_spellings_of_unk_stay_apart_with_a_warning() {
    let (monitor, log) = listener();
    let model = read_arpa(lines(plain().replace('c', "<UNK>")), &ArpaOptions::default(), &monitor).unwrap();
    assert_ne!(model.token(b"<UNK>"), UNKNOWN);
    assert!(log.lock().unwrap().contains("both <unk> and <UNK>"));
}

#[test]
fn words_are_bytes_and_their_position_decides() {
    let text = b"\\data\\\n\\1-grams:\n-1 -0.5 -0.25\n-2 #a\n-3 \\end\\\n-4 caf\xe9\n-5 a\xc2\xa0b\n\\2-grams:\n-0.75 -0.5 \\end\\\n\\end\\";
    let (monitor, log) = listener();
    let options = ArpaOptions { unknown_log10: Some(-7.0), ..ArpaOptions::default() };
    let model = read_arpa(lines(text), &options, &monitor).unwrap();
    assert!(["no <s>", "no </s>"].iter().all(|part| log.lock().unwrap().contains(part)), "{log:?}");
    let state = model.step(&model.start(true), model.token(b"-0.5")).1;
    let tokens = [&b"\\end\\"[..], b"#a", b"caf\xe9", "a\u{a0}b".as_bytes()].map(|word| model.token(word));
    for (token, expected) in tokens.into_iter().chain([UNKNOWN, END]).zip([-0.75, -2.25, -4.25, -5.25, -7.25, -0.25]) {
        common::assert_close(model.step(&state, token).0 * std::f32::consts::LOG10_E, expected, 1e-5, "a score");
    }
}

#[test]
fn writes_the_strict_form_with_every_context() {
    let expected = "\\data\\\nngram 1=6\nngram 2=4\nngram 3=2\n\n\\1-grams:\n-1.5\t<unk>\t0\n-99\t<s>\t-0.4\n-0.8\t</s>\t0\n\
        -0.6\ta\t-0.3\n-0.7\tb\t-0.2\n-0.9\tc\t-0.1\n\n\\2-grams:\n-1\t<s> a\t0\n-0.3\ta b\t-0.25\n-0.4\tb c\t-0.05\n\
        -0.5\tc </s>\t0\n\n\\3-grams:\n-0.1\t<s> a b\n-0.12\ta b c\n\n\\end\\\n";
    assert_eq!(arpa_text(&read(&case("pruned-context.arpa")).unwrap().0), expected);
}

#[test]
fn a_model_survives_arpa_to_the_bit() {
    for (order, name) in [(1, "a.arpa"), (3, "a.ARPA.gz"), (4, "a.lm.bz2"), (6, "a.arpa.xz"), (15, "a.arpa.zst")] {
        let model = estimated(&corpus(), order);
        let again = from_arpa(saved(&model, name)).unwrap();
        assert!(same_contents(&model, &again) && again.info().normalised, "{name}");
    }
    assert!(!from_arpa(plain()).unwrap().info().normalised);
    assert_error(NgramModel::check_output(Path::new("a.lugha.gz")), &["only ARPA"]);
}

#[test]
fn threads_and_line_order_change_nothing() {
    let mut random = fastrand::Rng::with_seed(3);
    let twin = Twin::random(12, 2000, &mut random);
    let text = twin.to_arpa(&mut random);
    assert!(text.len() > 2 << 20, "it spans several blocks");
    let threaded = read_arpa(lines(&text), &ArpaOptions { threads: 3, ..ArpaOptions::default() }, &Monitor::default());
    let model = from_arpa(&text).unwrap();
    assert!(same_contents(&threaded.unwrap(), &model));
    let other = from_arpa(twin.to_arpa(&mut random)).unwrap();
    Twin::parse(&arpa_text(&other).replace("-inf", "-999"))
        .assert_same(&Twin::parse(&arpa_text(&model).replace("-inf", "-999")), 0.0);
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs LUGHA_TEST_DATA")]
fn real_files_load_or_are_named_for_what_they_are() {
    let wrong = [
        ("105.lm.gz", "cut off"),
        ("106.lm.gz", "cut off"),
        ("107.lm.gz", ":29: a 2-gram has 3 fields"),
        ("not-enough-ngrams.arpa", "cut off"),
        ("too-many-ngrams.arpa", "cut off"),
    ];
    let list = |folder: PathBuf| std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<PathBuf> = list(common::data("arpa")).flat_map(list).collect();
    assert!(paths.len() >= 24);
    for path in paths {
        match wrong.iter().find(|(name, _)| path.ends_with(name)) {
            Some((_, part)) => assert_error(read(&path), &[part]),
            None => {
                let model = read(&path).unwrap().0;
                assert!(same_contents(&from_arpa(arpa_text(&model)).unwrap(), &model), "{}", path.display());
                common::laws::check(&shared(model), 1e-3);
            }
        }
    }
}
