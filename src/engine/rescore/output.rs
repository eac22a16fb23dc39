//! Where rescored lattices go.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::formats::first_id;
use super::utterance::{Choices, Extras, Utterance};
use crate::base::{Error, Result, write_file, write_text_atomically};
use crate::search::lattice::Weights;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Kaldi { is_binary: bool },
    Slf,
}

impl Kind {
    /// `None` for an n-best list.
    pub fn of(utterance: &Utterance) -> Option<Self> {
        match &utterance.extras {
            Extras::Kaldi(extras) => Some(Self::Kaldi { is_binary: extras.is_binary }),
            Extras::Slf(_) => Some(Self::Slf),
            Extras::None | Extras::Moses(_) => None,
        }
    }
}

pub type Writer<'a> = dyn FnMut(&Utterance, &Choices, &Weights) -> Result<()> + 'a;

/// A file is replaced only if it starts with a lattice of the same `id`, and is not being read. Any other is there by a
/// slip, such as a forgotten name after `-o`.
fn check_replaceable(path: &Path, id: &str, inputs: &HashSet<PathBuf>) -> Result<()> {
    let is_filled = || path.metadata().is_ok_and(|old| old.is_file() && old.len() > 0);
    let why = match path.canonicalize() {
        Ok(target) if inputs.contains(&target) => "this file is both read and written",
        Ok(_) if is_filled() && first_id(path).as_deref() != Some(id) => {
            "this file exists and does not hold these lattices; remove it, or choose another output"
        }
        _ => return Ok(()),
    };
    Err(Error::invalid(why).at(path.display()))
}

/// Runs `work`, which hands lattices to the writer that it is given. All are of the kind of the `first`, which has that id.
pub fn write(
    place: Option<&Path>,
    first: Option<(Kind, String)>,
    inputs: &[PathBuf],
    work: impl FnOnce(&mut Writer<'_>) -> Result<()>,
) -> Result<()> {
    let Some(place) = place else { return work(&mut |_, _, _| Ok(())) };
    let Some((kind, id)) = first else {
        return Err(Error::invalid("an n-best list has no lattice to write; ask for its n best instead"));
    };
    let inputs = inputs.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let bytes_of = |utterance: &Utterance, choices: &Choices, weights: &Weights| match (&utterance.extras, choices) {
        _ if Kind::of(utterance) != Some(kind) => {
            Err(Error::invalid("the lattices are in unlike formats; write each format by itself").at(&utterance.id))
        }
        (Extras::Kaldi(extras), Choices::Lattice(lattice)) => Ok(extras.bytes(&utterance.id, lattice, weights)),
        (Extras::Slf(extras), Choices::Lattice(lattice)) => Ok(extras.text(lattice, weights).into_bytes()),
        _ => Ok(Vec::new()),
    };
    let failed = |cause| Error::io(place.display(), &cause);
    match kind {
        Kind::Kaldi { .. } => {
            check_replaceable(place, &id, &inputs)?;
            write_text_atomically(place, |out| {
                work(&mut |utterance, choices, weights| {
                    out.write_all(&bytes_of(utterance, choices, weights)?).map_err(failed)
                })
            })
        }
        Kind::Slf => {
            std::fs::create_dir_all(place).map_err(failed)?;
            let mut written = HashSet::new();
            work(&mut |utterance, choices, weights| {
                let path = place.join(format!("{}.slf", utterance.id));
                if !written.insert(path.clone()) {
                    return Err(Error::bad_input("two lattices have this name").at(path.display()));
                }
                check_replaceable(&path, &utterance.id, &inputs)?;
                write_file(&path, bytes_of(utterance, choices, weights)?)
            })
        }
    }
}
