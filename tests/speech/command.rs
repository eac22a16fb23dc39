//! `lugha transcribe` and `lugha tune transcribe`.

use std::fs::{self, File};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::common::checkout;
use crate::common::command::{Outcome, outcome};
use crate::support::{RATE, bursts, wave};

struct Folder(TempDir);

impl Folder {
    /// With `a.wav`, `talks/b c.WAV`, `talks/more/quiet.wav`, and files that are not audio.
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        fs::create_dir_all(folder.0.path().join("talks/more")).unwrap();
        folder.write("a.wav", wave(&bursts(4.0, &[0.5, 3.0]), RATE, 1));
        folder.write("talks/b c.WAV", wave(&bursts(2.0, &[1.0]), 8_000, 2));
        folder.write("talks/more/quiet.wav", wave(&[0.0; 8_000], RATE, 1));
        folder.write("talks/._b c.WAV", "attributes");
        folder.write("talks/a.txt", "THE HEN SAT\nTHE RAT ATE IT\n");
        folder
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// Runs `line` with `a.wav` on standard input; `TINY` stands for the model's option.
    fn lugha(&self, line: &str) -> Outcome {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lugha"));
        for argument in line.split(' ') {
            match argument {
                "TINY" => command.arg("--model").arg(checkout("tests/neural/fixtures/wav2vec2")).args(["--beam", "4"]),
                _ => command.arg(argument),
            };
        }
        outcome(command.current_dir(&self.0).stdin(File::open(self.0.path().join("a.wav")).unwrap()).output())
    }

    #[track_caller]
    fn succeeds(&self, line: &str) -> String {
        let (status, out, err) = self.lugha(line);
        assert_eq!(status, 0, "{err}");
        out
    }

    #[track_caller]
    fn refuses(&self, line: &str, expected: i32, cause: &str) {
        let (status, out, err) = self.lugha(line);
        assert!(status == expected && out.is_empty() && err.contains(cause), "{line}: {status} {out} {err}");
    }
}

#[test]
fn files_folders_and_standard_input_give_a_line_each() {
    let out = Folder::new().succeeds("transcribe TINY a.wav talks -");
    let lines: Vec<_> = out.lines().map(|line| line.split_once(' ').unwrap_or((line, ""))).collect();
    assert_eq!(lines.iter().map(|(id, _)| *id).collect::<Vec<_>>(), ["a", "b_c", "quiet", "stdin"]);
    assert!(!lines[0].1.is_empty() && lines[0].1 == lines[3].1 && out.contains("\nquiet\n"), "{out}");
}

#[test]
fn every_format_holds_the_same_words() {
    let folder = Folder::new();
    let object: Value = serde_json::from_str(&folder.succeeds("transcribe TINY --json a.wav")).unwrap();
    let (text, segments) = (object["text"].as_str().unwrap(), object["segments"].as_array().unwrap());
    assert_eq!((&object["id"], &object["seconds"], segments.len()), (&"a".into(), &4.0.into(), 2));
    assert!((2.6..3.5).contains(&segments[1]["words"][0]["start"].as_f64().unwrap()), "{object}");
    assert_eq!(folder.succeeds("transcribe TINY a.wav"), format!("a {text}\n"));

    assert_eq!(folder.succeeds("transcribe TINY --format txt,json,srt,vtt --output-dir out/new a.wav talks"), "");
    assert_eq!(folder.read("out/new/a.txt").lines().collect::<Vec<_>>().join(" "), text);
    assert_eq!(serde_json::from_str::<Value>(&folder.read("out/new/a.json")).unwrap(), object);
    assert_eq!(folder.read("out/new/a.srt"), folder.succeeds("transcribe TINY -f srt a.wav"));
    assert!(folder.read("out/new/a.srt").contains(segments[1]["text"].as_str().unwrap()));
    assert!(folder.read("out/new/b c.vtt").starts_with("WEBVTT\n\n00:00:0"));
    assert_eq!(fs::read_dir(folder.0.path().join("out/new")).unwrap().count(), 12);
}

#[test]
fn bad_files_are_named_and_the_rest_are_done() {
    let folder = Folder::new();
    folder.write("voice.opus", fs::read(checkout("tests/speech/data/sweep.opus")).unwrap());
    folder.write("cut.wav", &wave(&bursts(4.0, &[0.5]), RATE, 1)[..64_000]);
    let (status, out, err) = folder.lugha("transcribe TINY voice.opus cut.wav a.wav lost.wav");
    assert_eq!((status, out), (1, folder.succeeds("transcribe TINY a.wav")));
    for cause in
        ["voice.opus: the Opus codec", "cut.wav: the file gives 2.0 s", "lost.wav: no such file", "3 of 4 files"]
    {
        assert!(err.contains(cause), "{err}");
    }
    let (status, out, err) = folder.lugha("transcribe TINY --salvage cut.wav");
    assert!(status == 0 && out.starts_with("cut ") && err.starts_with("warning: cut.wav"), "{out} {err}");
    folder.refuses("transcribe TINY --output-dir out cut.wav", 1, "--salvage");
    assert_eq!(fs::read_dir(folder.0.path().join("out")).unwrap().count(), 0);
    // The model is not looked for if there is nothing for it to do.
    folder.refuses("transcribe --model absent voice.opus", 1, "Opus");
}

#[test]
fn no_file_is_lost_to_an_output() {
    let folder = Folder::new();
    folder.write("talks/A.flac", fs::read(checkout("tests/speech/data/sweep.flac")).unwrap());
    folder.refuses("transcribe TINY --output-dir out a.wav talks", 1, "would be written to the same file");
    folder.refuses("transcribe TINY --output-dir talks a.wav", 2, "--overwrite");
    folder.refuses("transcribe TINY --output-dir talks --overwrite --lm-text talks/a.txt a.wav", 2, "is an input");
    folder.write("hot.toml", "lm = 'hens.lugha'\nhot_words.list = 'talks/a.txt'");
    folder.succeeds("ngram build talks/a.txt -o hens.lugha");
    folder.refuses("transcribe TINY --output-dir talks --overwrite --lm hot.toml a.wav", 2, "is an input");
    folder.refuses("transcribe TINY --format srt a.wav talks", 2, "--output-dir");
    folder.refuses("transcribe TINY --lm-weight 1 a.wav", 2, "more weights");
    folder.refuses("transcribe TINY - -", 2, "only once");
    assert!(folder.read("talks/a.txt").starts_with("THE HEN"));
    folder.succeeds("transcribe TINY --output-dir talks --overwrite a.wav");
    assert!(!folder.read("talks/a.txt").starts_with("THE HEN"));
    let (status, out, err) = folder.lugha("transcribe TINY a.wav ./a.wav");
    assert!(status == 0 && out.lines().count() == 2 && err.contains("same id"), "{err}");
}

#[test]
fn tuned_settings_give_the_error_rate_that_was_reported() {
    let folder = Folder::new();
    folder.write("said", "a The hen sat.\nb_c The rat!\nquiet\n");
    let tune = "tune transcribe TINY --lm-text talks/a.txt --references said --json a.wav talks -o";
    let report: Value = serde_json::from_str(&folder.succeeds(&format!("{tune} tuned.toml"))).unwrap();
    for (options, field) in [("--lm-text talks/a.txt --settings tuned.toml ", "wer"), ("", "wer_without_lm")] {
        folder.write("heard", folder.succeeds(&format!("transcribe TINY {options}a.wav talks")));
        let score: Value = serde_json::from_str(&folder.succeeds("eval wer --format kaldi --json said heard")).unwrap();
        assert_eq!(score["score"], report[field]);
    }
    folder.refuses(&format!("{tune} said"), 2, "holds no settings");
    folder.refuses("tune transcribe TINY --references said a.wav -o other.toml", 2, "nothing to tune");
    folder.refuses("transcribe TINY --settings tuned.toml a.wav", 1, "tuned.toml: there are more weights");
    folder.write("said", "a the hen\n");
    folder.refuses(&format!("{tune} tuned.toml"), 1, "no line has the id \"b_c\"");
}

#[test]
fn hot_words_reach_the_search() {
    let folder = Folder::new();
    folder.write("hot", "NOSE\t20\n");
    assert!(!folder.succeeds("transcribe TINY a.wav").contains("NOSE"));
    assert!(folder.succeeds("transcribe TINY --hot-words hot a.wav").contains("NOSE"));
}
