//! The bundled example, through the command that opens the README.

use std::fs;
use std::process::Command;

use crate::common::checkout;

fn decode(arguments: &[&str]) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lugha"));
    command.current_dir(checkout("examples/data")).args(["decode", "--tokens", "tokens.txt"]).args(arguments);
    let output = command.arg("ferry.npy").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_language_model_mends_a_word() {
    let reference = fs::read_to_string(checkout("examples/data/reference.txt")).unwrap();
    assert_eq!(decode(&[]), reference.replace("FERRY", "FAIRY"));
    assert_eq!(decode(&["--lm-text", "harbour.txt"]), reference);
}

#[test]
fn the_text_does_not_hold_the_answer() {
    let [reference, text] = ["reference.txt", "harbour.txt"]
        .map(|name| fs::read_to_string(checkout("examples/data").join(name)).unwrap().to_lowercase());
    assert!(!text.contains(reference.split_once(' ').unwrap().1.trim()));
}
