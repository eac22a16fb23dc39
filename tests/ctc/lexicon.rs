//! Searches that are held to a list of words.

use lugha::base::Monitor;
use lugha::engine::decode::{Decoder, Lexicon, Settings};
use lugha::text::alphabet::Alphabet;

use crate::support::*;

fn held(alphabet: &Alphabet, entries: &str, text: Option<&str>, settings: &Settings) -> Decoder {
    let lms: Vec<_> = text.map(lm).into_iter().collect();
    Decoder::new(alphabet.clone(), &lms, Some(lexicon(entries, alphabet)), settings, &Monitor::default()).unwrap()
}

#[test]
fn only_listed_words_are_written() {
    let decoder = held(&english(), "the\nCat\nmat\nzebra\n", Some(STORY), &Settings::default());
    assert_eq!(hear(&decoder, "the kat zebra"), "the Cat zebra");
    assert_eq!(hear(&decoder, "the zeb"), "the", "an unfinished word is left out");
    assert_eq!(hear(&held(&english(), "cat\n", None, &Settings::default()), "[kc]at cut"), "cat cat");
}

#[test]
fn later_words_choose_among_homophones() {
    let phones = alphabet("DH EH R IH Z D AO G T UW");
    let entries = ";;; phones\nthere DH EH R\ntheir DH EH R\nis IH Z\ndog D AO G\ndog(2) D UW G # dialect\n";
    let text = "there is\ntheir dog\nthere is\ntheir dog\n";
    for text in [text.to_owned(), spaced_out(text)] {
        let decoder = held(&phones, entries, Some(&text), &Settings::default());
        assert_eq!(decode(&decoder, &say(&phones, "DH EH R IH Z"))[0].text, "there is");
        assert_eq!(decode(&decoder, &say(&phones, "DH EH R D UW G"))[0].text, "their dog");
    }
}

#[test]
fn a_spelling_may_have_more_homophones_than_the_beam_has_places() {
    let entries: String = (0..500).map(|number| format!("w{number}\tt o |\n")).collect();
    let text = (0..500).map(|number| format!("w{number}\n")).collect::<String>() + &"w437\n".repeat(5);
    let decoder = held(&english(), &entries, Some(&text), &Settings { beam: 10, ..Settings::default() });
    assert_eq!(hear(&decoder, "to"), "w437");
    let all = decoder.with_settings(&Settings { n_best: 600, token_threshold: 5.0, ..Settings::default() }).unwrap();
    assert_eq!(decode(&all, &spell(&english(), "to ")).len(), 500);
}

#[test]
fn a_plain_word_may_be_cut_into_subwords_in_any_way() {
    for (names, scripts) in [
        ("▁ ▁c ▁ca ▁cat a t at c ▁k", ["▁cat ▁k/▁c at", "▁ c a t ▁ca t"]),
        ("c@@ ca@@ a@@ k@@ t at cat", ["cat k@@/c@@ at", "c@@ a@@ t ca@@ t"]),
    ] {
        let decoder = held(&alphabet(names), "cat\n", Some(STORY), &Settings::default());
        for script in scripts {
            assert_eq!(decode(&decoder, &say(&alphabet(names), script))[0].text, "cat cat", "{script}");
        }
    }
}

#[test]
fn bad_lexicons_are_named() {
    let message = |entries: &str| Lexicon::read(lines(entries), &english()).unwrap_err().to_string();
    assert!(message("cat c a t\n\ndog d 0 g\n").starts_with("text:3: \"0\""));
    assert!(message("cat\ncafé\n").starts_with("text:2: the tokens cannot spell \"café\""));
    assert!(message("cat |\n").contains("separator alone"));
    assert!(message("\n").contains("no words"));
    let refusal = |alphabet, text| {
        let held = Some(lexicon("cat\ndog\n", &english()));
        Decoder::new(alphabet, &[lm(text)], held, &Settings::default(), &Monitor::default()).err().unwrap().to_string()
    };
    assert!(refusal(english(), "кот сидел на ковре\n").contains("almost no spelling"));
    assert!(refusal(letters("abc"), STORY).contains("other tokens"));
}
