//! `lugha convert`.

use std::path::PathBuf;

use lugha::base::Precision;

use crate::common::{Failure, Terminal};
use crate::outputs::check_output;

#[derive(clap::Args)]
pub struct Arguments {
    /// A Hugging Face folder, hf:NAME, or a network's .lugha file
    model: PathBuf,
    /// The .lugha file to write
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Number format of the weights: int8 or f32 for the CPU; f16, bf16 or f32 for CUDA
    #[arg(long, default_value = "int8")]
    precision: Precision,
    /// For MMS, the language whose adapter goes into the file, such as swh
    #[arg(short, long)]
    language: Option<String>,
}

pub fn run(Arguments { model, output, precision, language }: Arguments, terminal: &Terminal) -> Result<(), Failure> {
    check_output(&output, &["lugha"], [&model])?;
    Ok(lugha::engine::network::convert_language(
        &model,
        language.as_deref(),
        &output,
        Some(precision),
        terminal.monitor(),
    )?)
}
