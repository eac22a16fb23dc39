//! `lugha translate` and `lugha tune translate`.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::Value;

use crate::common::command::{Outcome, outcome};
use crate::engine::{LINES, fixture};

/// `lugha` in `folder`, with `arguments` and then the tiny Marian model.
fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lugha"));
    command.current_dir(folder).args(arguments.split(' ')).args(["--max-length", "10", "--threads", "1", "--model"]);
    command.arg(fixture("marian"));
    command
}

fn run(folder: &Path, arguments: &str) -> Outcome {
    outcome(command(folder, arguments).output())
}

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

#[test]
fn lines_stay_aligned_in_every_format() {
    let folder = folder_with(&[
        ("in", "Rain\n\nThe river\n"),
        ("saved", "\u{feff}Rain\r\n \r\nThe river"),
        ("starts", "\n\nDer\n"),
    ]);
    let folder = folder.path();
    let (status, plain, warnings) = run(folder, "translate in");
    let lines: Vec<&str> = plain.lines().collect();
    assert!(status == 0 && matches!(lines[..], [first, "", last] if !first.is_empty() && !last.is_empty()), "{plain}");
    assert!(warnings.contains("in:3: the translation stopped at the length limit"), "{warnings}");
    assert_eq!(run(folder, "translate saved in").1, plain.repeat(2));

    let listed = run(folder, "translate in --n-best 2").1;
    let fields: Vec<Vec<&str>> = listed.lines().map(|line| line.split('\t').collect()).collect();
    assert_eq!(fields.iter().map(|fields| fields[0]).collect::<String>(), "11233");
    assert_eq!([fields[0][2], fields[2][2], fields[3][2]], lines[..]);

    assert_eq!(run(folder, "translate in --json --n-best 2 -o out --report report").1, "");
    let read = |name| fs::read_to_string(folder.join(name)).unwrap();
    let objects: Vec<Value> = read("out").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(objects.iter().map(|object| object["text"].as_str().unwrap()).collect::<Vec<_>>(), lines);
    let best = &objects[0]["translations"][0];
    let sum: f64 = best["token_log10"].as_array().unwrap().iter().map(|score| score.as_f64().unwrap()).sum();
    assert!(sum < 0.0 && (sum - best["log10"].as_f64().unwrap()).abs() < 1e-4);
    let tokens: usize = objects.iter().map(|object| object["translations"][0]["ids"].as_array().unwrap().len()).sum();
    assert_eq!(serde_json::from_str::<Value>(&read("report")).unwrap()["target_tokens"], tokens);

    let started = run(folder, "translate in --target-prefixes starts").1;
    assert!(
        matches!(started.lines().collect::<Vec<_>>()[..], [first, "", last] if first == lines[0] && last.starts_with("Der"))
    );
}

#[test]
fn characters_that_the_model_cannot_read_draw_a_warning() {
    let folder = folder_with(&[("in", &format!("the river\n{}", "the 雨\n".repeat(12)))]);
    let (status, _, warnings) = run(folder.path(), "translate in");
    assert!(status == 0 && warnings.contains("in:2: the model cannot read"), "{warnings}");
    assert!(
        !warnings.contains("in:1: the model cannot") && warnings.contains("12 lines have characters"),
        "{warnings}"
    );
}

#[test]
fn many_lines_keep_their_order() {
    let text = LINES.join("\n") + "\n";
    let folder = folder_with(&[("few", &text), ("many", &text.repeat(30))]);
    assert_eq!(run(folder.path(), "translate many --batch-size 2").1, run(folder.path(), "translate few").1.repeat(30));
}

#[test]
fn a_pipe_gets_each_answer_before_its_next_line() {
    let mut command = command(&std::env::temp_dir(), "translate -q");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    let (sender, answers) = mpsc::channel();
    std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
    for line in ["Hi", "", "The river"] {
        writeln!(input, "{line}").unwrap();
        assert_eq!(answers.recv_timeout(Duration::from_secs(60)).unwrap().is_empty(), line.is_empty());
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn faults_are_named_and_leave_the_output_alone() {
    let long = format!("Rain\n{}\n", "rain ".repeat(500));
    let folder = folder_with(&[("in", "Rain\nRain\n"), ("long", &long), ("one", "Der\n"), ("out", "old")]);
    for (arguments, expected, cause) in [
        ("translate long -o out", 1, "long:2: a sentence is longer"),
        ("translate in missing -o out", 1, "missing: no such file"),
        ("translate in --target-prefixes one -o out", 1, "in:2: the file of target prefixes ends"),
        ("translate one --target-prefixes in -o out", 1, "in:2: this target prefix has no source"),
        ("translate in --to fr -o out", 1, "no language tags"),
        ("translate out -o out", 2, "both read and written"),
        ("translate in -o out --report out", 2, "named for two outputs"),
        ("translate in --beam 2 --n-best 3", 2, "n-best"),
        ("translate in --lm-weight 0.5", 2, "--lm"),
        ("tune translate in --references one -o new", 1, "in has 2 lines but one has 1"),
        ("tune translate in --references in -o out", 2, "holds no settings"),
        ("tune translate in --references in -o missing/settings", 1, "missing"),
    ] {
        let (status, output, error) = run(folder.path(), arguments);
        assert!(status == expected && output.is_empty() && error.contains(cause), "{arguments}: {status}, {error}");
        assert_eq!(fs::read_to_string(folder.path().join("out")).unwrap(), "old");
    }
}

#[test]
fn tuned_settings_give_the_tuned_output() {
    let folder = folder_with(&[("in", &LINES.join("\n"))]);
    let folder = folder.path();
    let forced = run(folder, "translate in --no-repeat-ngram 1").1;
    fs::write(folder.join("references"), &forced).unwrap();
    let (status, _, notes) = run(folder, "tune translate in --references references --no-repeat-ngram 1 -o settings");
    assert!(status == 0 && notes.contains("length_penalty 1.4"), "{notes}");
    assert_eq!(run(folder, "translate in --settings settings").1, forced);
    assert_eq!(run(folder, "translate in --settings settings --no-repeat-ngram 0").1, run(folder, "translate in").1);
    assert_ne!(run(folder, "translate in").1, forced);
}
