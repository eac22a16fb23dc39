//! The emulator is only worth having if it notices mistakes, so these tests make some.

use std::fs;

use lugha::base::Precision;

use crate::cases;
use crate::common::checkout;
use crate::emulator::{Emulator, Fault};

fn is_noticed(fault: &Fault) -> bool {
    cases::small(&Emulator::new(Precision::F16, Some(fault.clone())).backend()).is_err()
}

#[test]
fn a_fault_that_changes_nothing_passes() {
    assert!(!is_noticed(&Fault::RemovedBarrier("common.cuh:1".into())));
}

#[test]
fn every_barrier_is_missed_when_removed() {
    let mut faults = Vec::new();
    for entry in fs::read_dir(checkout("kernels")).unwrap().map(Result::unwrap) {
        let source = fs::read_to_string(entry.path()).unwrap_or_default();
        let lines = (1..).zip(source.lines()).filter(|(_, line)| line.contains("__syncthreads()"));
        faults.extend(
            lines.map(|(number, _)| Fault::RemovedBarrier(format!("{}:{number}", entry.file_name().display()))),
        );
    }
    assert!(!faults.is_empty());
    faults.retain(|fault| !is_noticed(fault));
    assert!(faults.is_empty(), "not noticed: {faults:?}");
}

#[test]
fn swapped_arguments_are_noticed() {
    let swaps = [
        ("normalise", 0, 8),       // The stream and the pending bias.
        ("move", 28, 4),           // Width and stride.
        ("attend_rows", 64, 4),    // Heads and key heads.
        ("attend_tiles_64", 0, 8), // Queries and pool.
        ("shortlist", 24, 4),      // Width and stride of the logits.
        ("gather", 52, 4),         // First row and rows.
    ];
    for (kernel, offset, size) in swaps {
        let fault = Fault::SwappedArguments { kernel, offset, size };
        assert!(is_noticed(&fault), "not noticed: {fault:?}");
    }
}
