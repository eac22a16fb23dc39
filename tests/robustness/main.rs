//! Every command under faults, past its limits, and on files as people save them.
#![cfg(all(target_os = "linux", feature = "audio", feature = "cli", feature = "neural"))]

#[path = "../common/mod.rs"]
mod common;

mod faults;
mod limits;
mod saved_forms;

use std::fs;
use std::process::{Command, Output};

use common::command::Folder;

const TEXT: &str = "the férry will sail\nthe tide is high\nthe férry is late\nwe sail when the tide is high\n";
const TOKENS: &str = "<pad>\n|\nt\nh\ne\né\nf\nr\ny\na\ni\n";

const FILES: [(&str, &str); 22] = [
    ("text.txt", TEXT),
    ("other.txt", "the férry is high\nthe tide will sail\nwe sail late\nthe férry\n"),
    ("tokens.txt", TOKENS),
    (
        "vocab.json",
        "{\"<pad>\": 0, \"|\": 1, \"t\": 2, \"h\": 3, \"e\": 4, \"é\": 5,\n\"f\": 6, \"r\": 7, \"y\": 8, \"a\": 9, \"i\": 10}\n",
    ),
    ("words.txt", "the\nférry\n"),
    ("lexicon.txt", "férry f é r r y\nthe t h e\n"),
    ("hot.txt", "the férry\t2\n"),
    ("stop.txt", "férry\n# Articles\nthe\n"),
    ("classes.tsv", "férry\tvéhicle\ntide\tvéhicle\nhigh\tstate\nlate\tstate\n"),
    ("members.txt", "canoë\t3\nbig ship\n"),
    ("links.tsv", "férry\ttide\t0.5\ntide\tsail\t0.25\n"),
    ("references.txt", "é1 the férry\nb2 the tide\n"),
    ("recipe.toml", "lm = 'lm.lugha' # Révised\n[cache]\nweight = 0.2\n"),
    ("settings.toml", "# Révised\nword_bonus = 3.0\n"),
    ("table.csv", "téxte,id\nthe férry will sail,1\n\"the tide, high\",2\nzzz qqq,3\n"),
    ("table.tsv", "concept\tFrançais\tSwahili\nsea\tmér\tbahari\ntide\tmarée\tmaji\n"),
    (
        "lattice.slf",
        "UTTERANCE=é1\nN=3 L=3\nI=0\nI=1\nI=2\nJ=0 S=0 E=1 W=the\nJ=1 S=1 E=2 W=fairy\nJ=2 S=1 E=2 W=férry a=-1\n",
    ),
    ("kaldi.txt", "é1\n0 1 1 1,1,\n1 2 2 1,1,\n1 2 3 1,0.5,\n2\n"),
    ("symbols.txt", "<eps> 0\nthe 1\nférry 2\nfairy 3\n"),
    ("moses.txt", "0 ||| the fairy ||| TM0= -1 ||| -1\n0 ||| the férry ||| TM0= -1.1 ||| -1.1\n"),
    ("list.txt", "é1-1 the fairy\né1-2 the férry\n"),
    ("costs.txt", "é1-1 1\né1-2 1.5\n"),
];

/// A folder with [`FILES`], small models of each kind, `é1.npy` and `é1.wav`.
fn workshop() -> Folder {
    let folder = Folder::with(&FILES);
    for network in ["gpt2", "marian", "wav2vec2", "whisper-old"] {
        fs::create_dir(folder.path(network)).unwrap();
        for file in common::checkout("tests/neural/fixtures").join(network).read_dir().unwrap().map(Result::unwrap) {
            fs::copy(file.path(), folder.path(network).join(file.file_name())).unwrap();
        }
    }
    let spoken = "the|férry".chars().flat_map(|letter| [letter.into(), String::from("<pad>")]);
    let scores = spoken.flat_map(|said| TOKENS.lines().map(move |token| if token == said { 0.0_f32 } else { -4.0 }));
    let header = format!("{:<117}\n", "{'descr': '<f4', 'fortran_order': False, 'shape': (18, 11), }");
    let npy =
        b"\x93NUMPY\x01\x00\x76\x00".iter().copied().chain(header.bytes()).chain(scores.flat_map(f32::to_le_bytes));
    fs::write(folder.path("é1.npy"), npy.collect::<Vec<_>>()).unwrap();
    fs::write(folder.path("é1.wav"), common::wave(&common::signal(4000, 1), 16_000, 1)).unwrap();
    for command in [
        "ngram build text.txt -o lm.lugha",
        "ngram build text.txt --order 2 -o lm.arpa",
        "ngram build text.txt --classes classes.tsv -o classes.lugha",
        "topics train text.txt --lines 1 --topics 2 --iterations 2 --min-count 1 -o topics.lugha",
        "tokenizer train text.txt --size 10 -o pieces.codes",
    ] {
        folder.run(command);
    }
    folder
}

/// A shell in `folder`, in whose `script` `lugha` is the program.
fn shell(folder: &Folder, script: &str) -> Command {
    let mut command = Command::new("sh");
    command.arg("-c").arg(format!("lugha() {{ \"$0\" --quiet \"$@\"; }}; {script}")).arg(env!("CARGO_BIN_EXE_lugha"));
    command.current_dir(folder.path(""));
    command
}

/// Runs `script`, which must end with `status` and a message that holds `words`, and gives what it printed.
#[track_caller]
fn expect(folder: &Folder, script: &str, status: i32, words: &str) -> String {
    let Output { status: found, stdout, stderr } = shell(folder, script).output().unwrap();
    let messages = String::from_utf8_lossy(&stderr);
    assert!(found.code() == Some(status) && messages.contains(words), "{script}: {found}: {messages}");
    String::from_utf8(stdout).unwrap()
}
