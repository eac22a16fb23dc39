//! `lugha tokenizer`.

use crate::common::{Failure, Terminal};

#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(_arguments: Arguments, _terminal: &Terminal) -> Result<(), Failure> {
    Err(Failure::Usage("this command is not built yet".into()))
}
