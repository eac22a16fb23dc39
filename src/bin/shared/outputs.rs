//! Finds what would go wrong with an output file before the long work starts.

use std::collections::HashSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use lugha::base::Prepared;

use super::terminal::Failure;

/// The folder that `output` goes in.
pub fn folder_of(output: &Path) -> &Path {
    output.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn refuse(output: &Path, why: impl Display) -> Result<(), Failure> {
    Err(Failure::Usage(format!("{} {why}", output.display())))
}

/// Whether `file` is named like a part of a network's folder.
fn is_part_of_network(file: &Path) -> bool {
    const ENDINGS: &str =
        ".safetensors .bin .model .spm .index.json config.json tokenizer.json vocab.json added_tokens.json merges.txt";
    ENDINGS.split(' ').any(|ending| file.as_os_str().as_encoded_bytes().ends_with(ending.as_bytes()))
}

/// Fails if `output` is one of the `inputs` or a part of one, or cannot be made.
pub fn check_place(output: &Path, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<(), Failure> {
    if output.is_dir() || output == "-" {
        return refuse(output, "is not a file; name one");
    }
    if output.exists() && !output.is_file() {
        return Ok(());
    }
    if let Ok(target) = output.canonicalize() {
        let folder = folder_of(output).canonicalize().ok().filter(|_| is_part_of_network(output));
        let is_read = |input: &Path| input.canonicalize().is_ok_and(|input| input == target || Some(input) == folder);
        if inputs.into_iter().any(|input| is_read(input.as_ref())) || is_read(Path::new("/dev/stdin")) {
            return refuse(output, "is both read and written; choose another output");
        }
    }
    let folder = folder_of(output);
    folder.metadata().map_err(|cause| lugha::Error::io(folder.display(), &cause))?;
    Ok(Prepared::of(output, "").map(drop)?)
}

/// As [`check_place`]. It also fails if `output` would replace a file whose name has none of the `endings`: that is how
/// text is lost to a forgotten name after `-o`.
pub fn check_output(
    output: &Path,
    endings: &[&str],
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<(), Failure> {
    check_place(output, inputs)?;
    let is_named = output.extension().is_some_and(|own| endings.iter().any(|ending| own.eq_ignore_ascii_case(ending)));
    if !is_named && output.metadata().is_ok_and(|old| old.is_file() && old.len() > 0) {
        return refuse(output, format_args!("exists; remove it, or end the output's name in .{}", endings[0]));
    }
    Ok(())
}

/// Fails if two of the `outputs` are one file.
pub fn check_distinct<'a>(outputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), Failure> {
    let mut seen = HashSet::new();
    for output in outputs.into_iter().filter(|output| output.is_file() || !output.exists()) {
        let in_folder = || folder_of(output).canonicalize().map(|at| at.join(output.file_name().unwrap_or_default()));
        if !seen.insert(output.canonicalize().or_else(|_| in_folder()).unwrap_or_else(|_| output.clone())) {
            return refuse(output, "is named for two outputs");
        }
    }
    Ok(())
}
