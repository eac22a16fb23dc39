//! Matching the lines of two files.

use std::sync::{Arc, Mutex};

use lugha::base::Monitor;
use lugha::metrics::{Layout, Transcripts, read_pairs};

use crate::common::named_lines;

/// The pairs as `reference=hypothesis`, then any warnings; or the error.
fn read(references: &str, hypotheses: &str, layout: Option<Layout>, only_present: bool) -> String {
    let log = Arc::new(Mutex::new(Vec::new()));
    let heard = Arc::clone(&log);
    let monitor = Monitor::default().with_log(move |_, message| heard.lock().unwrap().push(message.to_owned()));
    match read_pairs(named_lines("ref", references), named_lines("hyp", hypotheses), layout, only_present, &monitor) {
        Ok(pairs) => {
            let pairs = pairs.iter().map(|pair| format!("{}={}", pair.reference, pair.hypothesis));
            pairs.chain(log.lock().unwrap().clone()).collect::<Vec<_>>().join("|")
        }
        Err(error) => format!("error: {error}"),
    }
}

#[test]
fn clear_layouts_are_found() {
    for (references, hypotheses, expected) in [
        ("u1 a b\nu2 c\n", "u2\tc d\r\n\r\nu1", "a b=|c=c d"),
        ("\u{feff}19-198-0001 a\n", "19-198-0001 b\n", "a=b"),
        ("1 a\n2 b\n3 c\n", "3 c\n2 b\n1 x\n", "a=x|b=b|c=c"),
        ("visit GOOD DAY\n", "visit GOOD PAY\n", "GOOD DAY=GOOD PAY"),
        ("visit good day\n", "visit GOOD PAY\n", "good day=GOOD PAY"),
        ("the cat\nthe dog\n", "the cap\nthe dog\n\n\n", "the cat=the cap|the dog=the dog"),
        ("a cat\nmy dog\n", "the cat\n\n", "a cat=the cat|my dog="),
        ("a cat\nmy dog\n", "a cat\n\n", "a cat=a cat|my dog="),
        ("1984 was long\n", "1985 was long\n", "1984 was long=1985 was long"),
    ] {
        assert_eq!(read(references, hypotheses, None, false), expected);
    }
    let named: String = ('a'..='z').map(|name| format!("{name} text\n")).collect();
    assert_eq!(read(&named, &named, None, false), ["text=text"; 26].join("|"));
}

#[test]
fn doubts_and_mismatches_are_named() {
    for (references, hypotheses, expected) in [
        ("visit a b\n", "visit a c\n", "visit a b=visit a c|first words, such as \"visit\", are counted as words"),
        ("one a\ntwo b\n", "two b\none a\n", "error: cannot tell whether"),
        ("a b\nc d\n", "u1 a b\nu2 c d\n", "error: the lines of hyp seem to open with ids, but those of ref do not"),
        ("u1 a\nu2 b\n", "u1 a\n", "error: hyp lacks 1 of the 2 ids in ref, such as \"u2\""),
        ("u1 a\n", "", "error: hyp lacks 1 of the 1 ids"),
        ("u1 a\n", "u1 a\nu3 b\n", "error: hyp:2: the id \"u3\" is not in ref"),
        ("u1 a\n\nu1 b\n", "u1 a\n", "error: ref:3: the id \"u1\" is used twice"),
        ("a b\na c\n", "a b\n", "error: ref has 2 lines but hyp has 1"),
        ("a b (u1)\n", "a b (u1)\n", "error: the lines of ref end in ids"),
        ("\n", "a\n", "error: ref holds no text"),
    ] {
        let outcome = read(references, hypotheses, None, false);
        assert!(outcome.starts_with(expected), "{outcome}");
    }
}

#[test]
fn a_given_layout_is_obeyed() {
    assert_eq!(read("u1 a\n", "u1 b\n", Some(Layout::Plain), false), "u1 a=u1 b");
    assert_eq!(read("one a\ntwo b\n", "two c\n", Some(Layout::Kaldi), true), "b=c");
}

#[test]
fn transcripts_are_found_by_id() {
    let transcripts = Transcripts::read(named_lines("text", "b  two words \n\na\n")).unwrap();
    assert_eq!(transcripts.iter().collect::<Vec<_>>(), [("b", "two words"), ("a", "")]);
    assert_eq!((transcripts.get("b"), transcripts.get("c")), (Some("two words"), None));
}
