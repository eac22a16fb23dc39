//! Checks that need an NVIDIA GPU. `tests/cuda/gpu-check` runs them; those named `small_*` also under compute-sanitizer.

use std::panic::{AssertUnwindSafe, catch_unwind};

use lugha::backend::cuda::{Cuda, cards};
use lugha::backend::{Backend, Queue};
use lugha::base::{ErrorKind, Precision};
use lugha::engine::score::score_sentences;
use lugha::lm::ScorerOptions;

use crate::cases::{self, Align, Attend, Head, Normalise, compare};
use crate::common::assert_close;
use crate::families::{self, FAMILIES};
use crate::{speech, suite};

fn backends() -> impl Iterator<Item = Cuda> {
    let bf16 = cards().unwrap()[0].has_bf16().then_some(Precision::Bf16);
    [Precision::F32, Precision::F16]
        .into_iter()
        .chain(bf16)
        .map(|precision| Cuda::new(0, Some(precision), false).unwrap())
}

/// Runs every check, so that one run on a borrowed card shows all that fail.
fn check_each<T>(items: impl IntoIterator<Item = T>, check: impl Fn(T)) {
    let failures: Vec<_> =
        items.into_iter().filter_map(|item| catch_unwind(AssertUnwindSafe(|| check(item))).err()).collect();
    assert!(failures.is_empty(), "{} checks failed, as printed above", failures.len());
}

#[test]
#[ignore = "needs a GPU"]
fn small_tiles_and_chunks_equal_the_cpu() {
    check_each(backends(), |cuda| cases::small(&cuda).unwrap());
}

#[test]
#[ignore = "needs a GPU"]
fn small_operations_equal_their_twins() {
    check_each(backends(), |cuda| {
        check_each(suite::cases::<Cuda>(), |(name, case)| {
            println!("{name} in {}", cuda.precision());
            case(&mut suite::rig::Rig::new(&cuda, cases::tolerance(cuda.precision()).into()));
        });
    });
}

#[test]
#[ignore = "needs a GPU"]
fn small_search_equals_the_cpu() {
    check_each(backends(), |cuda| families::check_search("t5", cuda, &[(2, 3)]));
}

#[test]
#[ignore = "needs a GPU"]
fn small_speech_networks_equal_the_cpu() {
    check_each(backends(), |cuda| speech::check_whisper("whisper-old", cuda, 2));
    check_each(backends(), |cuda| speech::check_ctc("mms", cuda, &[1100, 90, 400]));
}

#[test]
#[ignore = "needs a GPU"]
fn speech_networks_equal_the_cpu_on_whole_windows() {
    check_each([1, 13], |windows| check_each(backends(), |cuda| speech::check_whisper("whisper", cuda, windows)));
    check_each(speech::CTC_FAMILIES, |family| {
        check_each(backends(), |cuda| speech::check_ctc(family, cuda, &[480_000, 399, 16_000, 123_457]));
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_fused_search_equals_the_cpu() {
    check_each(backends(), families::check_fusion);
}

#[test]
#[ignore = "needs a GPU"]
fn every_family_equals_the_cpu_over_batches_and_beams() {
    check_each(FAMILIES, |family| {
        check_each(backends(), |cuda| {
            families::check_search(family, cuda, &[(1, 1), (1, 4), (7, 5), (64, 4), (3, 20)])
        });
    });
}

#[test]
#[ignore = "needs a GPU"]
fn every_family_obeys_the_laws() {
    check_each(FAMILIES, |family| check_each(backends(), |cuda| families::check_laws(family, cuda)));
}

#[test]
#[ignore = "needs a GPU"]
fn threads_that_share_a_card_give_one_threads_scores() {
    let model = families::load("gpt2", Cuda::new(0, Some(Precision::F32), false).unwrap());
    let given = families::sentences(&model, 20_000);
    let given: Vec<_> = given.iter().map(Vec::as_slice).collect();
    let [one, four] =
        [1, 4].map(|threads| score_sentences(&model, &given, &ScorerOptions { threads }).unwrap().concat());
    assert_eq!(one.len(), four.len());
    one.iter().zip(four).for_each(|(&one, four)| assert_close(four, one, 1e-4, "a score"));
}

#[test]
#[ignore = "needs a GPU"]
fn graphs_equal_single_launches() {
    check_each(FAMILIES, |family| {
        backends().zip(backends()).for_each(|(replayed, eager)| families::check_replay(family, replayed, eager));
    });
}

#[test]
#[ignore = "needs a GPU"]
fn attention_equals_the_cpu_at_full_size() {
    check_each(backends(), |cuda| {
        compare(&cuda, &Normalise { rows: 3000, width: 768 }).unwrap();
        compare(&cuda, &Align { rows: 448, len: 1500 }).unwrap();
        for lengths in [&[1][..], &[5, 9, 2], &[31; 64], &[1500], &[600, 1, 77, 129]] {
            for (heads, kv_heads, width) in [(8, 8, 64), (9, 3, 64), (4, 2, 128), (2, 2, 256), (3, 3, 20)] {
                for causal in [false, true] {
                    compare(&cuda, &Attend { lengths, causal, heads, kv_heads, width, relative: heads == 8 }).unwrap();
                }
            }
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn the_head_equals_the_cpu_over_batches_beams_and_vocabularies() {
    check_each(backends(), |cuda| {
        for vocabulary in [33, 4096, 32128, 58101, 256_206] {
            for (batch, beam) in [(1, 1), (1, 4), (7, 5), (3, 32), (64, 4), (130, 2)] {
                compare(&cuda, &Head { rows: batch * beam, vocabulary, k: 2 * beam }).unwrap();
            }
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn exhausted_memory_is_an_error_that_passes() {
    let cuda = Cuda::new(0, None, false).unwrap();
    let mut queue = cuda.queue(1).unwrap();
    let pool = queue.state_pool(1 << 20);
    assert_eq!(queue.reserve(pool, 1 << 20).unwrap_err().kind(), ErrorKind::OutOfMemory);
    queue.reserve(pool, 1).unwrap();
    cases::small(&cuda).unwrap();
}

#[test]
#[ignore = "needs a GPU"]
fn use_after_a_fork_is_an_error() {
    let cuda = Cuda::new(0, None, false).unwrap();
    let mut queue = cuda.queue(1).unwrap();
    let buffer = queue.buffer(2);
    queue.write(buffer, &[1.0, 2.0]).unwrap();
    // SAFETY: the child only calls the library, whose allocator survives a fork, and leaves by `_exit`.
    let child = unsafe { libc::fork() };
    if child == 0 {
        let errors = [queue.read(buffer).err(), cuda.vector(&[1.0]).err(), Cuda::new(0, None, false).err()];
        let refused =
            errors.iter().all(|error| error.as_ref().is_some_and(|error| error.to_string().contains("forked")));
        drop((queue, cuda));
        // SAFETY: it ends the child at once.
        unsafe { libc::_exit(i32::from(!refused)) };
    }
    let mut status = -1;
    // SAFETY: `status` is a live local.
    unsafe { libc::waitpid(child, &raw mut status, 0) };
    assert_eq!(status, 0);
    assert_eq!(queue.read(buffer).unwrap(), [1.0, 2.0]);
}
