//! Lists of tokens: their files, the blank, and what tokens spell.

use std::fs;

use lugha::Result;
use lugha::text::Tokenizer;
use lugha::text::alphabet::{Alphabet, AlphabetOptions, Convention};

fn open(text: &str) -> Result<Alphabet> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("tokens.txt"), text).unwrap();
    Alphabet::open(&folder.path().join("tokens.txt"), &AlphabetOptions::default())
}

fn listed(tokens: &str, blank: Option<&str>) -> Result<Alphabet> {
    let options = AlphabetOptions { blank: blank.map(str::parse).transpose()?, ..Default::default() };
    Alphabet::new(&tokens.split(' ').collect::<Vec<_>>(), &options)
}

/// What each column spells, with commas between.
fn spellings(alphabet: &Alphabet) -> String {
    let all: Vec<_> = (0..alphabet.len() as u32).map(|token| alphabet.spelling(token)).collect();
    String::from_utf8_lossy(&all.join(&b',')).into_owned()
}

#[test]
fn every_file_layout_gives_the_same_alphabet() {
    for text in [
        "<pad>\n|\na\n1\n",
        "\u{feff}<PAD>\r\n|\r\n\r\n \t\r\na \r\n1",
        "# One token a line\n<blank>\n \na\n1\n\n",
        "_\n<space>\na\n1\n",
        "[PAD]\n\u{2581}\na\n1\n",
        "<blk> 0\na 2\n\n|\t1\n1 3 \n#0 4\n#1 5\n",
        "<blk> 0\n  1\na 2\n1 3\n",
        "<eps> 0\n<blk> 1\n<SPACE> 2\na 3\n1 4\n",
        "| 1\na 2\n1 3\n",
        "<blank>\t0\n|\t-1.5\na\t-2\n1\t-3\n",
        "{\"a\": 2, \"1\": 3,\r\n \"|\": 1, \"[PAD]\": 0}",
        "[\n  \"\", \" \", \"a\", \"1\"]",
    ] {
        let alphabet = open(text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!(
            (&*spellings(&alphabet), alphabet.blank(), alphabet.separator()),
            (", ,a,1", 0, Some(1)),
            "{text:?}"
        );
    }
}

#[test]
fn a_vocab_json_gets_the_added_tokens_that_have_columns() {
    let folder = tempfile::tempdir().unwrap();
    let with = |name: &str, text: &str| {
        fs::write(folder.path().join(name), text).unwrap();
        Alphabet::open(&folder.path().join("vocab.json"), &AlphabetOptions::default())
    };
    let alone = with("vocab.json", r#"{"|": 0, "a": 1, "[PAD]": 2}"#).unwrap();
    assert!(alone.check_columns(5, "visit.npy").unwrap_err().to_string().contains("added_tokens.json"));
    let added = with("added_tokens.json", r#"{"ch": 4, "<s>": 3, "[PAD]": 2}"#).unwrap();
    assert_eq!((&*spellings(&added), added.blank()), (" ,a,,,ch", 2));
    assert_eq!(with("config.json", r#"{"vocab_size": 5}"#).unwrap().len(), 5);
    assert_eq!(with("config.json", r#"{"vocab_size": 3}"#).unwrap().len(), 3);
    assert!(with("added_tokens.json", "{").unwrap_err().to_string().contains("added_tokens.json: "));
}

#[test]
fn wrong_files_are_refused_with_the_cause() {
    for (text, cause) in [
        ("", "lists no tokens"),
        ("a\nb\n", "none is named like a blank; name it with --blank, or if the blank is not listed, pass --blank 2"),
        ("<pad>\na\nb\na\n", "\"a\" is listed twice, for columns 1 and 3"),
        ("<blk> 0\na 1\nb\nc 3\n", "tokens.txt:3: \"b\" has no id"),
        ("<blk> 0\na 1\nb 1\n", "\"a\" and \"b\" both have the id 1"),
        ("| 94802\nE 51860\n", "fairseq"),
        ("this is the training text\n", "tokens.txt:1: the line has several words"),
        ("{\"a\": 0, \"b\"", "not JSON"),
        ("{\"eng\": {\"a\": 0}}", "one for each language"),
        ("[[0.5, 0.5]]", "only strings"),
    ] {
        let message = open(text).unwrap_err().to_string();
        assert!(message.contains("tokens.txt") && message.contains(cause), "{message}");
    }
}

#[test]
fn the_blank_can_be_named_numbered_or_unlisted() {
    for (given, blank, expected) in
        [("*", 1, "a,,b"), ("1", 1, "a,,b"), ("3", 3, "a,*,b,"), ("insert:0", 0, ",a,*,b"), ("insert:3", 3, "a,*,b,")]
    {
        let alphabet = listed("a * b", Some(given)).unwrap();
        assert_eq!((alphabet.blank(), &*spellings(&alphabet)), (blank, expected));
    }
    for given in ["4", "insert:4", "insert:x", "c"] {
        assert!(listed("a * b", Some(given)).is_err());
    }
    assert_eq!(listed("<pad> a <blank>", None).unwrap().blank(), 2);
}

#[test]
fn a_wrong_column_count_gives_the_remedy() {
    let alphabet = listed("<pad> a b", None).unwrap();
    alphabet.check_columns(3, "visit.npy").unwrap();
    let message = alphabet.check_columns(4, "visit.npy").unwrap_err().to_string();
    let expected =
        "visit.npy has 4 columns but the token list lists 3 tokens; if the blank is not listed, pass --blank 3";
    assert!(message.starts_with(expected), "{message}");
    listed("<pad> a b", Some("3")).unwrap().check_columns(4, "visit.npy").unwrap();
}

#[test]
fn each_convention_is_found_and_spells_text() {
    for (tokens, convention, expected) in [
        ("<pad> <s> | t h e n d é Ġ", Convention::Characters, &[3, 4, 5, 2, 8, 6, 7][..]),
        ("<pad> <s> ▁the ▁ <0xC3> <0xA9> n nd |", Convention::SentencePiece, &[2, 3, 4, 5, 7]),
        ("<pad> <|endoftext|> the Ġthe ĠÃ © nd", Convention::ByteLevel, &[2, 4, 5, 6]),
        ("[PAD] [CLS] the én ##d #", Convention::WordPiece, &[2, 3, 4]),
        ("<pad> <s> the én@@ d én", Convention::SubwordNmt, &[2, 3, 4]),
        ("<pad> <s> the</w> én d</w> d", Convention::EndOfWord, &[2, 3, 4]),
    ] {
        let alphabet = listed(tokens, None).unwrap();
        let mut encoded = Vec::new();
        alphabet.encode(" the  énd", &mut encoded).unwrap();
        assert_eq!((alphabet.convention(), &encoded[..]), (convention, expected));
        assert_eq!(alphabet.decode(&[&[1, 0], expected, &[1]].concat()).unwrap(), "the énd");
    }
}

#[test]
fn characters_without_a_token_are_unknown_or_refused() {
    let mut encoded = Vec::new();
    listed("<pad> <unk> a", None).unwrap().encode("a éa", &mut encoded).unwrap();
    assert_eq!(encoded, [2, 1, 2]);
    let error = listed("<pad> a", None).unwrap().encode("aé", &mut encoded).unwrap_err();
    assert!(error.to_string().contains("spells \"é\""), "{error}");
}

#[test]
fn overrides_are_obeyed() {
    let options = AlphabetOptions {
        separator: Some("/".into()),
        convention: Some("characters".parse().unwrap()),
        control: vec!["SIL".into()],
        ..Default::default()
    };
    let alphabet = Alphabet::new(&["<pad>", "/", "|", "SIL", "##a"], &options).unwrap();
    assert_eq!(spellings(&alphabet), ", ,|,,##a");
    assert!(Alphabet::new(&["<pad>", "a"], &options).is_err());
}
