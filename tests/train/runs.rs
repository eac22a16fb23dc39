//! Stopping, and going on.

use std::process::{Command, Stdio};
use std::time::Duration;

use super::*;

#[test]
#[cfg_attr(not(feature = "train"), ignore = "needs LIBTORCH")]
fn a_run_that_is_killed_again_and_again_ends_with_the_weights_of_an_unbroken_one() {
    for command in [FFNN, TRANSFORMER] {
        let folder = folder();
        let command = command.replace("--threads 1", "--threads 2")
            + " --epochs 40 --validate-every 35 --patience 999 --precision f32 --json";
        let whole = folder.json(&format!("{command} -o whole.lugha"));
        let steps = || {
            let path = folder.path("killed.lugha.checkpoint");
            let bytes = lugha::base::Bytes::open(&path, lugha::base::LoadMode::Copy).ok()?;
            lugha::base::Container::parse(&bytes).unwrap().metadata::<serde_json::Value>().unwrap()["steps"].as_u64()
        };
        for signal in ["-KILL", "-INT", "-KILL"] {
            let least = steps().unwrap_or(0) + 20;
            let mut run = folder.command(&format!("{command} -o killed.lugha --checkpoint-seconds 0"));
            let mut child = run.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            while steps().is_none_or(|steps| steps < least) {
                assert!(child.try_wait().unwrap().is_none());
                std::thread::sleep(Duration::from_millis(1));
            }
            assert!(
                Command::new("sh").args(["-c", &format!("kill {signal} {}", child.id())]).status().unwrap().success()
            );
            assert_eq!(child.wait().unwrap().code(), (signal == "-INT").then_some(1));
        }
        assert!(steps() < whole["steps"].as_u64() && !folder.path("killed.lugha").exists());
        folder.refuses(&format!("{command} -o killed.lugha --seed 2"), 1, "a run with another --seed");
        folder.refuses(&format!("{command} -o killed.lugha"), 0, "resuming from killed.lugha.checkpoint");
        assert!(folder.read("whole.lugha") == folder.read("killed.lugha"));
        folder.refuses(&format!("{command} -o killed.lugha --seed 2"), 1, "--restart discards it");
        folder.run(&format!("{command} -o killed.lugha --seed 2 --restart"));
        assert!(folder.read("whole.lugha") != folder.read("killed.lugha"));
    }
}

#[test]
#[cfg_attr(not(feature = "train"), ignore = "needs LIBTORCH")]
fn a_run_that_is_given_more_time_goes_on_as_if_it_had_not_stopped() {
    let folder = folder();
    let run = |options: &str| folder.json(&format!("{FFNN} --precision f32 --json {options}"));
    let (first, second) = (run("-o parts.lugha --minutes 0"), run("-o parts.lugha --epochs 2.3"));
    assert_eq!((&first["stop"], &first["steps"], &second["stop"]), (&"minutes".into(), &1.into(), &"epochs".into()));
    assert!(run("-o parts.lugha --epochs 5")["steps"] == run("-o whole.lugha --epochs 5")["steps"]);
    assert!(folder.read("parts.lugha") == folder.read("whole.lugha"));
    assert_eq!(run("-o parts.lugha --minutes 0 --restart")["steps"], 1);
}

#[test]
#[cfg_attr(not(feature = "train"), ignore = "needs LIBTORCH")]
fn training_stops_when_the_dev_text_gets_worse_and_keeps_the_best() {
    let folder = Folder::with(&[("train.txt", &sentences(6, 1)), ("dev.txt", &sentences(40, 2))]);
    let report = folder.json(&format!("{FFNN} --epochs 9999 --validate-every 5 --precision f32 -o lm.lugha --json"));
    let curve: Vec<_> =
        report["curve"].as_array().unwrap().iter().map(|point| point["dev"].as_f64().unwrap()).collect();
    let best = curve.iter().copied().fold(f64::MAX, f64::min);
    assert!(report["stop"] == "patience" && curve[curve.len() - 1] > best + 1e-3, "{report}");
    assert!((bits(&folder, "lm.lugha", "dev.txt") - best).abs() < 1e-4);
}

#[test]
#[cfg_attr(not(feature = "train"), ignore = "needs LIBTORCH")]
fn a_diverging_run_says_so_and_keeps_the_best_weights() {
    let folder = folder();
    // The rate rises through good values to far too much.
    let command =
        FFNN.replace("--warm-up 5 --learning-rate 0.02", "--optimizer sgd --clip 100 -o lm.lugha --precision f32");
    let rising = format!("{command} --warm-up 2000 --learning-rate 100 --validate-every 50 --patience 999");
    std::fs::write(folder.path("lm.lugha"), "an earlier model").unwrap();
    folder.refuses(&rising, 1, "lower --learning-rate; lm.diverged.lugha has the best weights");
    assert!(bits(&folder, "lm.diverged.lugha", "dev.txt") < 2.5);
    folder.refuses(&format!("{command} --warm-up 0 --learning-rate 1e9"), 1, "lower --learning-rate\n");
    assert_eq!(folder.read("lm.lugha"), b"an earlier model");
}
