//! The real launch code on the kernels' own sources, with no GPU.

use lugha::base::Precision;

use crate::cases;
use crate::emulator::Emulator;

const PRECISIONS: [Precision; 3] = [Precision::F32, Precision::F16, Precision::Bf16];

#[test]
fn tiles_and_chunks_equal_the_cpu() {
    for precision in PRECISIONS {
        cases::small(&Emulator::new(precision, None).backend()).unwrap();
    }
}
