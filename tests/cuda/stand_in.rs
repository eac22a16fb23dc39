//! The calls to NVIDIA's driver and cuBLASLt, against a stand-in that holds them to the documented rules.

use std::os::unix::fs::symlink;
use std::process::Command;

use lugha::base::Precision;

use crate::common::checkout;
use crate::emulator::compile;

const TEXT: &str = "the river is wide\nthe fish\n";
const SCORE: &str = "score --lm gpt2 --per sentence";
const TRANSLATE: &str = "translate --model marian --beam 2 --min-length 8 --max-length 8 --n-best 2";

/// The standard output and standard error of `lugha` on [`TEXT`].
fn lugha(arguments: &str, variables: &[(&str, &str)]) -> [String; 2] {
    let (folder, library) = (tempfile::tempdir().unwrap(), compile("nvidia", Precision::F16, &["-shared", "-fPIC"]));
    ["libcuda.so", "libcublasLt.so"].iter().for_each(|name| symlink(&library, folder.path().join(name)).unwrap());
    std::fs::write(folder.path().join("text"), TEXT).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_lugha"));
    command.args(arguments.split(' ')).arg(folder.path().join("text")).current_dir(checkout("tests/neural/fixtures"));
    command.env("LD_LIBRARY_PATH", folder.path()).env_remove("LUGHA_CUDA_GRAPHS").envs(variables.iter().copied());
    let output = command.output().unwrap();
    [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
}

/// The output on the stand-in, and whether any graph was launched.
fn on_card(arguments: &str, variables: &[(&str, &str)]) -> (String, bool) {
    let [output, log] = lugha(&format!("{arguments} --device cuda"), variables);
    assert!(!output.is_empty() && log.ends_with(" graphs launched, 0 resources left\n"), "{log}");
    (output, !log.contains("stand-in: 0 graphs"))
}

#[test]
fn scores_equal_the_cpus() {
    let numbers = |text: &str| text.split_whitespace().map(|field| field.parse().unwrap()).collect::<Vec<f32>>();
    let (ours, cpu) = (numbers(&on_card(SCORE, &[]).0), numbers(&lugha(&format!("{SCORE} --precision f32"), &[])[0]));
    assert!(ours.len() == cpu.len() && ours.iter().zip(&cpu).all(|(a, b)| (a - b).abs() < 0.05), "{ours:?} {cpu:?}");
}

#[test]
fn graphs_change_nothing_and_are_left_out_beside_a_host_that_has_the_card() {
    let (alone, has_graphs) = on_card(TRANSLATE, &[]);
    assert!(has_graphs);
    assert_eq!(on_card(TRANSLATE, &[("LUGHA_CUDA_GRAPHS", "0")]), (alone.clone(), false));
    assert_eq!(on_card(TRANSLATE, &[("STAND_IN_BUSY", "1")]), (alone.clone(), false));
    assert_eq!(on_card(TRANSLATE, &[("STAND_IN_BUSY", "1"), ("LUGHA_CUDA_GRAPHS", "1")]), (alone, true));
}

#[test]
fn a_cublas_that_is_too_old_or_too_new_for_the_driver_is_named() {
    for (version, named) in [("11080", "is of CUDA 11.8"), ("13000", "is of CUDA 13.0")] {
        let [output, log] = lugha(&format!("{SCORE} --device cuda"), &[("STAND_IN_CUBLAS", version)]);
        assert!(output.is_empty() && log.contains(named) && log.contains("from 12.8 to 12.x"), "{log}");
    }
}
