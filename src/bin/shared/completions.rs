//! The `completions` subcommand of both programs.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;

use super::terminal::Failure;

#[derive(clap::Args)]
pub struct Arguments {
    /// The shell that will read the script
    shell: Shell,
}

/// Prints the script that completes the command line of `Program`.
pub fn run<Program: CommandFactory>(Arguments { shell }: Arguments) -> Result<(), Failure> {
    let (mut command, mut script) = (Program::command(), Vec::new());
    let name = command.get_name().to_owned();
    // For a name with a hyphen, the generator's bash script completes nothing after a subcommand.
    let stand_in = if shell == Shell::Bash { name.replace('-', "_") } else { name.clone() };
    // It panics if a write fails, so it is not given standard output.
    clap_complete::generate(shell, &mut command, &stand_in, &mut script);
    let script = String::from_utf8_lossy(&script).replace(&format!(" {stand_in}\n"), &format!(" {name}\n"));
    Ok(io::stdout().write_all(script.as_bytes())?)
}
