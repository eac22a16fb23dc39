//! The scripts that complete the command line in a shell.

#![cfg(all(feature = "cli", unix))]

use std::process::Command;

const LUGHA: &str = env!("CARGO_BIN_EXE_lugha");

/// What bash offers for the last word of `line`, once it has read the script of `program`.
fn offers(program: &str, line: &str) -> String {
    let script = r#"eval "$("$0" completions bash)"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        [[ $(complete -p "$1") =~ -F\ ([^ ]+) ]]
        "${BASH_REMATCH[1]}" "$1" "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
        echo -n "${COMPREPLY[*]}""#;
    let output = Command::new("bash").args(["-c", script, program]).args(line.split(' ')).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn bash_completes_commands_options_and_values() {
    assert_eq!(offers(LUGHA, "lugha ngram co"), "count convert");
    assert_eq!(offers(LUGHA, "lugha tune decode --ref"), "--references");
    assert_eq!(offers(LUGHA, "lugha ngram build --layout c"), "compact");
}

#[test]
#[cfg(feature = "train")]
fn bash_completes_the_trainer() {
    let trainer = env!("CARGO_BIN_EXE_lugha-train");
    assert_eq!(offers(trainer, "lugha-train tra"), "transformer translator");
    assert_eq!(offers(trainer, "lugha-train finetune --lo"), "--lora");
}

#[test]
fn other_shells_get_their_own_script() {
    for (shell, mark) in [("zsh", "#compdef lugha"), ("fish", "complete -c lugha"), ("powershell", "Register-Argument")]
    {
        let output = Command::new(LUGHA).args(["completions", shell]).output().unwrap();
        let script = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.success() && script.contains(mark) && script.contains("hot-words"), "{shell}");
    }
}
