//! Bad input gets a message, and costs no file.

use super::*;

#[test]
#[cfg_attr(not(feature = "train"), ignore = "needs LIBTORCH")]
fn bad_input_is_refused_before_anything_is_written() {
    let files =
        [("train.txt", "a b\n"), ("dev.txt", "b a\n"), ("blank.txt", "\n \n"), ("own.lugha.hf/config.json", "{}")];
    let folder = Folder::with(&files);
    std::fs::write(folder.path("latin.txt"), b"ok\ncaf\xe9\n").unwrap();
    for (arguments, status, words) in [
        ("ffnn train.txt --dev train.txt -o lm.lugha", 1, "the dev text is also training text"),
        ("ffnn train.txt --dev blank.txt -o lm.lugha", 1, "the dev text has no sentences"),
        ("ffnn blank.txt --dev dev.txt -o lm.lugha --tokenizer characters", 1, "the training text has no sentences"),
        ("ffnn train.txt --dev latin.txt -o lm.lugha", 1, "latin.txt:2: byte 4 is not UTF-8"),
        ("ffnn missing.txt --dev dev.txt -o lm.lugha", 1, "missing.txt: no such file"),
        ("ffnn train.txt --dev dev.txt -o dev.txt", 2, "both read and written"),
        ("ffnn train.txt --dev dev.txt -o blank.txt", 2, "blank.txt exists"),
        ("ffnn train.txt --dev dev.txt -o nowhere/lm.lugha", 1, "nowhere: no such file or folder"),
        ("ffnn train.txt --dev dev.txt -o lm.lugha --dropout 70", 2, "from 0 to under 1"),
        ("ffnn train.txt --dev dev.txt -o lm.lugha --device cuda:99", 1, "there is no"),
        ("ffnn train.txt --dev dev.txt -o lm.lugha --hidden 65536 --layers 64", 1, "GB of memory"),
        ("transformer train.txt --dev dev.txt -o lm.lugha --width 100", 2, "a multiple of twice --heads"),
        ("transformer train.txt --dev dev.txt -o own.lugha", 2, "own.lugha.hf exists"),
        ("ffnn - --dev - -o lm.lugha", 2, "only once"),
        ("sweep train.txt --dev dev.txt -o lm.lugha --orders 1", 2, "cannot have order 1"),
    ] {
        folder.refuses(&format!("lugha-train {arguments}"), status, words);
    }
    assert_eq!(folder.path("").read_dir().unwrap().count(), files.len() + 1);
}

#[test]
#[cfg_attr(not(feature = "train"), ignore = "needs LIBTORCH")]
fn a_damaged_checkpoint_is_not_trained_on() {
    let (folder, command) = (folder(), format!("{FFNN} --epochs 1 -o lm.lugha"));
    folder.run(&command);
    let (model, mut checkpoint) = (folder.read("lm.lugha"), folder.read("lm.lugha.checkpoint"));
    let middle = checkpoint.len() / 2;
    checkpoint[middle..middle + 100].fill(7);
    std::fs::write(folder.path("lm.lugha.checkpoint"), checkpoint).unwrap();
    folder.refuses(&command, 1, "fails its checksum; --restart discards it");
    folder.run(&format!("{command} --restart"));
    assert!(folder.read("lm.lugha") == model);
}

/// Under `ulimit -f`, with its signal ignored, a write fails as on a full disk.
#[test]
#[cfg_attr(not(feature = "train"), ignore = "needs LIBTORCH")]
fn a_full_disk_leaves_the_old_files_whole() {
    let (folder, command) = (folder(), format!("{TRANSFORMER} -o lm.lugha"));
    folder.run(&format!("{command} --epochs 1"));
    let files = || {
        let names = ["", ".checkpoint", ".svg", ".hf/model.safetensors", ".hf/config.json"];
        let counts = ["", "lm.lugha.hf"].map(|name| folder.path(name).read_dir().unwrap().count());
        (names.map(|ending| folder.read(&format!("lm.lugha{ending}"))), counts)
    };
    let before = files();
    for options in ["--epochs 2", "--epochs 1 --restart --seed 2"] {
        let trainer = folder.command(&format!("{command} {options}"));
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", "trap '' XFSZ; ulimit -f 0; exec \"$0\" \"$@\""]).arg(trainer.get_program());
        let (status, _, messages) =
            common::command::outcome(shell.args(trainer.get_args()).current_dir(folder.path("")).output());
        assert!(status == 1 && messages.contains("ile too large"), "{options}: {messages}");
        assert!(files() == before, "{options}");
    }
}
