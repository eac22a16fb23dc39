//! The fuzz targets. Each reads a case as a user's files, and puts whatever opens to work. It may fail with an error,
//! but must not panic, hang, or ask for memory out of proportion to its input.

pub mod case;
mod checkpoints;
mod containers;
mod first_pass;
mod lists;
mod material;
mod memory;
pub mod mutate;
mod ngrams;
mod query;
mod recipes;
mod tokenizers;

use std::path::Path;
use std::sync::OnceLock;

use case::{Case, Sample};
use lugha::Result;

pub struct Target {
    pub name: &'static str,
    /// How many things it can do with what opens. A case picks one.
    pub jobs: usize,
    /// Makes the samples, given an empty folder.
    samples: fn(&Path) -> Vec<Sample>,
    /// Reads and uses a case, given an empty folder.
    read: fn(&Case<'_>, &Path) -> Result<()>,
}

pub static TARGETS: [Target; 10] = [
    containers::NGRAMS,
    containers::OTHERS,
    ngrams::ARPA,
    ngrams::KENLM,
    checkpoints::CHECKPOINTS,
    first_pass::LATTICES,
    first_pass::N_BEST,
    recipes::RECIPES,
    lists::LISTS,
    tokenizers::TOKENIZERS,
];

impl Target {
    pub fn named(name: &str) -> &'static Self {
        TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| {
            panic!("there is no target {name:?}, only {:?}", TARGETS.each_ref().map(|target| target.name))
        })
    }

    pub fn samples(&self) -> &'static [Sample] {
        static MADE: [OnceLock<Vec<Sample>>; TARGETS.len()] = [const { OnceLock::new() }; TARGETS.len()];
        let place = TARGETS.iter().position(|target| target.name == self.name).unwrap();
        MADE[place].get_or_init(|| (self.samples)(tempfile::tempdir().unwrap().path()))
    }

    pub fn run(&self, case: &Case<'_>) -> Result<()> {
        memory::limited(|| (self.read)(case, tempfile::tempdir().unwrap().path()))
    }
}
