//! Each reader takes each form in which people save a file, or says why not.

use std::fs;

use lugha::base::write_text_atomically;
use unicode_normalization::UnicodeNormalization;

use super::{Folder, expect, workshop};

/// A file, and a command that reads it as `{}` and prints what depends on all of it.
const READERS: [(&str, &str); 27] = [
    ("text.txt", "lugha ngram build {} -o /dev/stdout | cksum"),
    ("text.txt", "lugha score --lm lm.arpa {}"),
    ("text.txt", "lugha topics infer topics.lugha {}"),
    ("text.txt", "lugha corpus clean {}"),
    ("text.txt", "lugha translate --model marian --max-length 3 {}"),
    ("lm.arpa", "lugha score --lm {} other.txt"),
    ("words.txt", "lugha ngram build text.txt --vocabulary {} -o /dev/stdout | cksum"),
    ("tokens.txt", "lugha decode é1.npy --tokens {} --lm lm.lugha"),
    ("vocab.json", "lugha decode é1.npy --tokens {} --lm lm.lugha"),
    ("lexicon.txt", "lugha decode é1.npy --tokens tokens.txt --lm lm.arpa --json --lexicon {}"),
    ("hot.txt", "lugha decode é1.npy --tokens tokens.txt --json --hot-words {}"),
    ("settings.toml", "lugha decode é1.npy --tokens tokens.txt --lm lm.lugha --json --settings {}"),
    ("references.txt", "lugha eval wer {} references.txt"),
    ("stop.txt", "lugha corpus clean text.txt --stop-words {}"),
    ("classes.tsv", "lugha ngram build text.txt --classes {} -o /dev/stdout | cksum"),
    ("members.txt", "lugha next --lm classes.lugha --members véhicle={} the"),
    ("links.tsv", "lugha classes graph férry --links {}"),
    ("recipe.toml", "lugha score --lm {} text.txt"),
    ("table.csv", "lugha corpus select {} --column téxte --lexicon text.txt"),
    ("table.tsv", "lugha corpus distance {}"),
    ("lattice.slf", "lugha rescore --lm lm.arpa --json {}"),
    ("kaldi.txt", "lugha rescore --lm lm.lugha --json --words symbols.txt {}"),
    ("symbols.txt", "lugha rescore --lm lm.lugha --json --words {} kaldi.txt"),
    ("moses.txt", "lugha rescore --lm lm.lugha --json {}"),
    ("list.txt", "lugha rescore --lm lm.lugha --json --acoustic-costs costs.txt {}"),
    ("costs.txt", "lugha rescore --lm lm.lugha --json --acoustic-costs {} list.txt"),
    ("pieces.codes", "lugha tokenizer encode {} text.txt"),
];

/// Whose contents are bytes by definition: other accents make another model.
const EXACT: [&str; 2] = ["lm.arpa", "pieces.codes"];

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

/// The forms that change no character.
fn encodings(text: &str) -> [(&'static str, Vec<u8>); 4] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [
        ("UTF-16", utf16(&windows, u16::to_le_bytes)),
        ("big-endian, with no last line end", utf16(windows.trim_end(), u16::to_be_bytes)),
        ("marked, with CRLF", windows.into_bytes()),
        ("blank lines round it", format!("\n{text}\n\n").into_bytes()),
    ]
}

/// Its two halves, compressed one by one and joined, as by `cat` or a parallel compressor.
fn compressed(folder: &Folder, text: &str, ending: &str) -> Vec<u8> {
    let (name, (first, second)) = (format!("half.{ending}"), text.as_bytes().split_at(text.len() / 2));
    let compress = |half| {
        write_text_atomically(&folder.path(&name), |out| out.write_all(half).map_err(lugha::Error::invalid)).unwrap();
        folder.read(&name)
    };
    [first, second].map(compress).concat()
}

/// What `command` prints, apart from blank lines and the form of accents.
#[track_caller]
fn result(folder: &Folder, command: &str, name: &str) -> Vec<String> {
    let printed = expect(folder, &command.replace("{}", &format!("'{name}'")), 0, "");
    printed.lines().filter(|line| !line.is_empty()).map(|line| line.nfc().collect()).collect()
}

#[test]
fn every_reader_gives_the_clean_file_s_result() {
    let folder = workshop();
    for (index, (file, command)) in READERS.into_iter().enumerate() {
        let (text, clean) = (String::from_utf8(folder.read(file)).unwrap(), result(&folder, command, file));
        assert!(!clean.is_empty(), "{command}");
        let name = format!("Me\u{301}s données {}", file.to_uppercase());
        let ending = ["GZ", "xz", "bz2", "zst"][index % 4];
        let decomposed = (!EXACT.contains(&file)).then(|| ("decomposed", text.nfd().collect::<String>().into_bytes()));
        for (form, bytes) in
            encodings(&text).into_iter().chain(decomposed).chain([(ending, compressed(&folder, &text, ending))])
        {
            // A recipe is known by its last ending.
            let name = if form == ending && file != "recipe.toml" { format!("{name}.{ending}") } else { name.clone() };
            fs::write(folder.path(&name), bytes).unwrap();
            assert_eq!(result(&folder, command, &name), clean, "{command}: {form}");
        }
    }
}

#[test]
fn every_reader_refuses_an_encoding_that_it_would_have_to_guess() {
    let folder = workshop();
    for (file, command) in READERS.into_iter().filter(|(file, _)| !EXACT.contains(file)) {
        let (text, name) = (String::from_utf8(folder.read(file)).unwrap(), format!("guess-{file}"));
        let command = command.replace("{}", &name).replace(" | cksum", "");
        for bytes in [utf16(&text, u16::to_le_bytes), text.chars().map(|latin| latin as u8).collect()] {
            fs::write(folder.path(&name), bytes).unwrap();
            expect(&folder, &command, 1, "as UTF-8");
        }
    }
}

#[test]
fn a_network_s_text_files_may_have_been_through_an_editor() {
    let folder = workshop();
    for (network, command) in [
        ("gpt2", "lugha score --lm {} text.txt"),
        ("marian", "lugha translate --model {} --max-length 3 text.txt"),
        ("wav2vec2", "lugha transcribe --model {} é1.wav"),
        ("whisper-old", "lugha transcribe --model {} --beam 1 é1.wav"),
    ] {
        let (clean, name) = (result(&folder, command, network), format!("Mes modèles {network}"));
        fs::rename(folder.path(network), folder.path(&name)).unwrap();
        let files = folder.path(&name).read_dir().unwrap().map(|file| file.unwrap().path());
        let texts: Vec<_> = files
            .filter(|path| path.extension().is_some_and(|ending| ending == "json" || ending == "txt"))
            .map(|path| (encodings(&fs::read_to_string(&path).unwrap()), path))
            .collect();
        for form in 0..4 {
            texts.iter().for_each(|(forms, path)| fs::write(path, &forms[form].1).unwrap());
            assert_eq!(result(&folder, command, &name), clean, "{network}: {}", texts[0].0[form].0);
        }
    }
}

#[test]
fn a_recording_finds_its_reference_whatever_the_form_of_its_name() {
    let folder = workshop();
    let script = "mkdir 'my takes' && cp é1.npy 'my takes/e\u{301}1.NPY' && \
                  lugha tune decode 'my takes' --tokens tokens.txt --lm lm.lugha --references references.txt -o out.toml";
    assert!(expect(&folder, script, 0, "").contains("on 2 words"));
}

#[test]
fn text_may_open_like_bzip2_and_a_table_with_excel_s_hint() {
    let folder =
        Folder::with(&[("a.txt", "BZ01 one two\nBZh2 three\n"), ("a.csv", "sep=;\nconcept;a,b,c,d;e\nsea;ba;ba\n")]);
    assert_eq!(folder.json("eval wer a.txt a.txt --json")["reference_length"], 3);
    assert_eq!(folder.json("corpus distance a.csv --json")["languages"], serde_json::json!(["a,b,c,d", "e"]));
}

#[test]
fn a_line_may_be_longer_than_any_buffer() {
    let folder = Folder::with(&[("line.txt", &"the férry will sail ".repeat(60_000))]);
    folder.run("ngram build line.txt -o lm.arpa");
    assert_eq!(folder.json("score --lm lm.arpa line.txt --json")["tokens"], 240_001);
}

#[test]
fn one_odd_word_does_not_hide_the_composed_words_of_an_arpa_file() {
    let arpa =
        "\\data\\\nngram 1=5\n\n\\1-grams:\n-5\t<unk>\n-99\t<s>\n-1\t</s>\n-1\tcaf\u{e9}\n-1\te\u{301}\n\n\\end\\\n";
    let folder = Folder::with(&[("odd.arpa", arpa), ("text", "cafe\u{301} e\u{301}\n")]);
    assert_eq!(folder.json("score --lm odd.arpa --json text")["oov"], 0);
}

#[test]
fn a_short_first_line_is_read_without_waiting_for_more() {
    struct Waiting;
    impl std::io::Read for Waiting {
        fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
            Err(std::io::ErrorKind::TimedOut.into())
        }
    }
    let input = lugha::base::Input::new("pipe", std::io::Read::chain(&b"a\n"[..], Waiting)).unwrap();
    assert_eq!(lugha::text::Lines::new(input).next_text().unwrap(), Some("a"));
}
