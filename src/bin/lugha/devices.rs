//! `lugha devices`.

use std::io::{self, Write};

use lugha::engine::{devices, gpus};
use serde_json::json;

use crate::common::{Failure, Terminal};

#[derive(clap::Args)]
pub struct Arguments {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments, terminal: &Terminal) -> Result<(), Failure> {
    if let Err(reason) = gpus() {
        terminal.monitor().note(format_args!("no GPU can be used: {reason}"));
    }
    let (devices, mut out) = (devices(), io::stdout().lock());
    if arguments.json {
        let objects =
            devices.iter().map(|it| json!({"device": it.device.to_string(), "name": it.name, "memory": it.memory}));
        return Ok(writeln!(out, "{}", serde_json::Value::from_iter(objects))?);
    }
    for info in devices {
        let memory = if info.memory > 0 { format!("\t{} MiB", info.memory >> 20) } else { String::new() };
        writeln!(out, "{}\t{}{memory}", info.device, info.name)?;
    }
    Ok(())
}
