//! The fuzz targets on seeded changes to their samples, and on past findings. `tests/fuzz/run` searches further.
#![cfg(all(feature = "audio", feature = "corpus", feature = "neural"))]

mod findings;
mod targets;

use std::panic::{AssertUnwindSafe, catch_unwind};

use lugha::ErrorKind;
use targets::case::Case;
use targets::{TARGETS, mutate};

/// The changed cases that each target is given.
const CASES: usize = 300;

/// Otherwise a target would never get past its parser.
#[test]
fn sound_samples_do_every_job() {
    for target in &TARGETS {
        for sample in target.samples() {
            for job in 0..target.jobs {
                // Some KenLM binaries cannot be listed.
                let is_expected =
                    |error: &lugha::Error| target.name == "kenlm" && error.kind() == ErrorKind::Unsupported;
                let error = target.run(&Case::new(sample, job)).err().filter(|error| !is_expected(error));
                assert!(error.is_none(), "{} {} {job}: {error:?}", target.name, sample.name);
            }
        }
    }
}

#[test]
fn changed_samples_work_or_give_an_error() {
    for target in &TARGETS {
        let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
        for sample in target.samples().iter().cycle().take(CASES) {
            let mut case = Case::new(sample, random.usize(..target.jobs));
            for _ in 0..random.usize(1..=3) {
                mutate::change(mutate::choose(&mut case, &mut random), &mut random);
            }
            let bytes = case.encode();
            let outcome =
                catch_unwind(AssertUnwindSafe(|| target.run(&Case::decode(&bytes, target.samples()).unwrap())));
            accepted +=
                usize::from(outcome.unwrap_or_else(|_| panic!("{}: {}", target.name, bytes.escape_ascii())).is_ok());
        }
        assert!((1..CASES).contains(&accepted), "{} accepts {accepted} of {CASES} cases", target.name);
    }
}
