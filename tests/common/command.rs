//! Runs the `lugha` command in a folder of its own.

use std::path::PathBuf;
use std::process::{Command, Output};

/// The exit status, standard output and standard error.
pub type Outcome = (i32, String, String);

pub fn outcome(output: std::io::Result<Output>) -> Outcome {
    let (output, text) = (output.unwrap(), |bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    /// A new folder with these files.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, text) in files {
            std::fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
            std::fs::write(folder.path(name), text).unwrap();
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// `lugha` with these arguments, or `lugha-train` if that is their first word.
    pub fn command(&self, arguments: &str) -> Command {
        let trainer = arguments.strip_prefix("lugha-train ").zip(option_env!("CARGO_BIN_EXE_lugha-train"));
        let (arguments, program) = trainer.unwrap_or((arguments, env!("CARGO_BIN_EXE_lugha")));
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).current_dir(&self.0);
        command
    }

    fn start(&self, arguments: &str) -> (Output, String) {
        let output = self.command(arguments).output().unwrap();
        let messages = String::from_utf8_lossy(&output.stderr).into_owned();
        (output, messages)
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        let (output, messages) = self.start(arguments);
        assert!(output.status.success(), "{arguments}: {messages}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(arguments)).unwrap()
    }

    /// Checks that a command ends with `status`, and a message that holds `words`.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, status: i32, words: &str) {
        let (output, messages) = self.start(arguments);
        assert!(output.status.code() == Some(status) && messages.contains(words), "{arguments}: {messages}");
    }
}
