//! `lugha decode` and `lugha tune decode`.

use std::fs;
use std::process::Command;

use lugha::base::Monitor;
use lugha::engine::decode::Settings;
use serde_json::Value;
use tempfile::TempDir;

use crate::common::command::{Outcome, outcome};
use crate::support::*;

fn npy(values: &[f32], columns: usize) -> Vec<u8> {
    let shape = (values.len() / columns, columns);
    let header = format!("{:117}\n", format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {shape:?}, }}"));
    [&b"\x93NUMPY\x01\x00\x76\x00"[..], header.as_bytes(), bytemuck::cast_slice(values)].concat()
}

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        fs::create_dir(folder.0.path().join("set")).unwrap();
        folder.write("tokens.txt", format!("<blank> | {}", spaced_out(ENGLISH)).replace(' ', "\n"));
        folder.write("story.txt", STORY);
        for (id, text) in [("one", "the [kc]at sat"), ("two", "a [ld]og ran"), ("zero", "")] {
            folder.write(&format!("set/{id}.npy"), npy(&spell(&english(), text), english().len()));
        }
        folder
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn run(&self, arguments: &str) -> Outcome {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lugha"));
        outcome(command.args(arguments.split(' ')).args(["--tokens", "tokens.txt"]).current_dir(&self.0).output())
    }

    #[track_caller]
    fn output(&self, arguments: &str) -> String {
        let (status, out, errors) = self.run(arguments);
        assert_eq!(status, 0, "{errors}");
        out
    }

    #[track_caller]
    fn fails(&self, arguments: &str, expected_status: i32, cause: &str) {
        let (status, out, errors) = self.run(arguments);
        assert!(status == expected_status && out.is_empty() && errors.contains(cause), "{status}: {out}{errors}");
    }
}

#[test]
fn prints_kaldi_lines_json_and_ctm() {
    let folder = Folder::new();
    assert_eq!(folder.output("decode set"), "one the kat sat\ntwo a log ran\nzero\n");
    assert_eq!(folder.output("decode --lm-text story.txt set"), "one the cat sat\ntwo a dog ran\nzero\n");
    assert_eq!(folder.output("decode --n-best 2 set/two.npy"), "two-1 a log ran\ntwo-2 a dog ran\n");
    assert!(folder.output("decode --ctm 0.02 set/two.npy").contains("\ntwo 1 0.080 0.100 log 0.550\n"));
    let json: Value = serde_json::from_str(&folder.output("decode --json set/two.npy")).unwrap();
    let best = &json["hypotheses"][0];
    assert_eq!((&json["id"], &json["text"], &best["words"][1]["end"]), (&"two".into(), &"a log ran".into(), &9.into()));
    assert!((best["log10"].as_f64().unwrap() - 0.55f64.log10()).abs() < 1e-5);
}

#[test]
fn takes_several_models_and_a_lexicon() {
    let folder = Folder::new();
    for (name, text) in [("cats.arpa", STORY.to_owned()), ("kats.lugha", spaced_out(&STORY.replace('c', "k")))] {
        ngram(&text, 3).save(&folder.0.path().join(name), &Monitor::default()).unwrap();
    }
    let both = "decode set/one.npy --lm cats.arpa --lm kats.lugha --lm-weight";
    assert_eq!(folder.output(&format!("{both} 1,0.1")), "one the cat sat\n");
    assert_eq!(folder.output(&format!("{both} 0.02 --lm-weight 1")), "one the kat sat\n");
    folder.write("words.txt", "\u{feff}The\r\ncat\r\n\r\nsad s a t");
    assert_eq!(folder.output("decode set/one.npy --lexicon words.txt"), "one The cat sad\n");
}

#[test]
fn an_unrecognised_separator_is_pointed_out() {
    let folder = Folder::new();
    assert_eq!(folder.run("decode set/two.npy").2, "");
    folder.write("tokens.txt", format!("<blank> <gap> {}", spaced_out(ENGLISH)).replace(' ', "\n"));
    assert!(folder.run("decode set/two.npy").2.contains("words will run together"));
    assert_eq!(folder.run("decode set/two.npy --separator <gap>"), (0, "two a log ran\n".into(), String::new()));
}

#[test]
fn bad_input_is_named() {
    let (folder, width) = (Folder::new(), english().len());
    let good = npy(&spell(&english(), "a cat"), width);
    folder.write("wide.npy", npy(&vec![0.5; 60], 30));
    folder.fails("decode wide.npy", 1, "wide.npy has 30 columns but tokens.txt lists 29 tokens");
    folder.write("nan.npy", npy(&vec![f32::NAN; width], width));
    folder.fails("decode nan.npy", 1, "nan.npy: frame 0: column 0 is NaN");
    folder.write("cut.npy", &good[..good.len() - 9]);
    folder.fails("decode cut.npy", 1, "cut.npy: the file is cut off");
    for name in ["story.arpa", "story.lugha"] {
        ngram(STORY, 2).save(&folder.0.path().join(name), &Monitor::default()).unwrap();
        folder.fails(&format!("decode set --lm-text {name}"), 1, "model");
    }
    folder.write("russian.txt", "кот сидел на ковре\n");
    folder.fails("decode set --lm-text russian.txt", 1, "russian.txt: the language model shares almost no spelling");
    folder.write("one.npy", &good);
    folder.fails("decode set one.npy", 1, "would both have the id \"one\"");
    folder.write("typo.toml", "beam = 10\nbeem = 3\n");
    folder.fails("decode set --settings typo.toml", 1, "typo.toml:2: unknown field `beem`");
    folder.fails("decode set --beam 0", 2, "beam is 0");
    folder.fails("decode set --lm-weight 1", 2, "more weights (1) than language models (0)");

    let (status, out, errors) = folder.run("decode nan.npy one.npy cut.npy");
    assert_eq!((status, &*out), (1, "one a cat\n"));
    assert!(["nan.npy", "cut.npy", "2 of 3 files"].iter().all(|part| errors.contains(part)), "{errors}");
}

#[test]
fn tuning_finds_settings_that_decode_reads_back() {
    let folder = Folder::new();
    folder.write("right.txt", "one THE CAT SAT\ntwo A DOG RAN\nzero\n");
    let tune = "tune decode set --lm-text story.txt --lm-weight 0 --references right.txt -o tuned.toml";
    assert_eq!(folder.output(tune), "WER 33.33 before and 0.00 after tuning, on 6 words\n");
    assert!(Settings::read(&folder.0.path().join("tuned.toml")).unwrap().lm_weights[0] > 0.0);
    let decode = "decode set/one.npy --lm-text story.txt --settings tuned.toml";
    assert_eq!(folder.output(decode), "one the cat sat\n");
    assert_eq!(folder.output(&format!("{decode} --lm-weight 0")), "one the kat sat\n");
    assert_eq!(folder.output(tune), "WER 33.33 before and 0.00 after tuning, on 6 words\n", "settings are replaced");
    for input in ["right.txt", "story.txt", "set/one.npy"] {
        folder.fails(&tune.replace("tuned.toml", input), 2, "holds no settings");
    }
    folder.write("right.txt", "one THE CAT SAT\n");
    folder.fails(&tune.replace("tuned.toml", "nowhere/tuned.toml"), 1, "nowhere: no such");
    folder.fails(tune, 1, "right.txt: no line has the id \"two\"");
}
