//! The targets, as libFuzzer calls them. `tests/fuzz/run` builds this without downloads; with them it is empty.
#![cfg(all(feature = "audio", feature = "corpus", feature = "neural", not(feature = "hub")))]

mod targets;

use std::sync::LazyLock;

use targets::case::Case;
use targets::{Target, mutate};

static TARGET: LazyLock<&Target> = LazyLock::new(|| Target::named(&std::env::var("LUGHA_FUZZ_TARGET").unwrap()));

unsafe extern "C" {
    /// libFuzzer's own changes, which know what the library has compared its input with.
    fn LLVMFuzzerMutate(data: *mut u8, size: usize, room: usize) -> usize;
}

/// A panic aborts here, which libFuzzer reports.
#[unsafe(no_mangle)]
unsafe extern "C" fn LLVMFuzzerTestOneInput(data: *const u8, size: usize) -> i32 {
    // SAFETY: libFuzzer gives that many bytes.
    if let Some(case) = Case::decode(unsafe { std::slice::from_raw_parts(data, size) }, TARGET.samples()) {
        let _ = TARGET.run(&case);
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn LLVMFuzzerCustomMutator(data: *mut u8, size: usize, room: usize, seed: u32) -> usize {
    // SAFETY: libFuzzer lends a buffer that holds both the input and the room.
    let buffer = unsafe { std::slice::from_raw_parts_mut(data, room.max(size)) };
    let mut random = fastrand::Rng::with_seed(seed.into());
    // One case in eight starts again from a sound sample, as most in the corpus are refused early.
    let case = Case::decode(&buffer[..size], TARGET.samples()).filter(|_| random.u8(..8) > 0);
    let mut case =
        case.unwrap_or_else(|| Case::new(random.choice(TARGET.samples()).unwrap(), random.usize(..TARGET.jobs)));
    if random.u8(..4) == 0 {
        case.job = random.usize(..TARGET.jobs);
    }
    let part = mutate::choose(&mut case, &mut random);
    if random.bool() {
        mutate::change(part, &mut random);
    } else {
        let len = part.len();
        part.resize(len + 64, 0);
        // SAFETY: the vector has the room that is stated.
        let len = unsafe { LLVMFuzzerMutate(part.as_mut_ptr(), len, part.len()) };
        part.truncate(len);
    }
    let bytes = case.encode();
    buffer[..room].get_mut(..bytes.len()).map_or(size.min(room), |out| {
        out.copy_from_slice(&bytes);
        bytes.len()
    })
}
