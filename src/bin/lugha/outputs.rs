//! Finds what would go wrong with an output file before the long work starts.

use std::path::Path;

use crate::common::Failure;

/// Fails if `output` is one of the `inputs`, cannot be made, or would replace a file whose name has none of the
/// `endings`: that is how text is lost to a forgotten name after `-o`.
pub fn check_output(
    output: &Path,
    endings: &[&str],
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<(), Failure> {
    let refuse = |why: String| Err(Failure::Usage(format!("{} {why}", output.display())));
    if output.is_dir() || output == "-" {
        return refuse(format!("is not a file; name one that ends in .{}", endings[0]));
    }
    let Ok(target) = output.canonicalize() else {
        let folder = output.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        return Ok(folder.metadata().map(drop).map_err(|cause| lugha::Error::io(folder.display(), &cause))?);
    };
    if inputs.into_iter().any(|input| input.as_ref().canonicalize().is_ok_and(|input| input == target)) {
        return refuse("is both read and written; choose another output".into());
    }
    let is_named = output.extension().is_some_and(|own| endings.iter().any(|ending| own.eq_ignore_ascii_case(ending)));
    if !is_named && target.metadata().is_ok_and(|old| old.is_file() && old.len() > 0) {
        return refuse(format!("exists; remove it, or end the output's name in .{}", endings[0]));
    }
    Ok(())
}
