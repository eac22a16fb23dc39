//! The real launch code on the kernels' own sources, with no GPU.

use std::sync::Arc;

use lugha::backend::cuda::Cuda;
use lugha::base::{ErrorKind, Monitor, Precision};
use lugha::engine::score::score_sentences;
use lugha::lm::ScorerOptions;
use lugha::search::seq2seq::{BeamSearch, Request};

use crate::common::assert_close;
use crate::emulator::{Emulator, Fault};
use crate::families::{self, FAMILIES, load, options, search, sentences};
use crate::{cases, speech, suite};

const PRECISIONS: [Precision; 3] = [Precision::F32, Precision::F16, Precision::Bf16];

fn emulated(precision: Precision) -> Cuda {
    Emulator::new(precision, None).backend()
}

#[test]
fn every_operation_equals_its_twin() {
    for precision in PRECISIONS {
        suite::check(&emulated(precision), cases::tolerance(precision).into());
    }
}

#[test]
fn tiles_and_chunks_equal_the_cpu() {
    for precision in PRECISIONS {
        cases::small(&emulated(precision)).unwrap();
    }
}

#[test]
fn every_family_searches_as_on_the_cpu() {
    for (index, family) in FAMILIES.into_iter().enumerate() {
        // The two half precisions differ only in their conversions, so the families take them in turns.
        for precision in [Precision::F32, PRECISIONS[1 + index % 2]] {
            families::check_search(family, emulated(precision), &[(2, 3)]);
        }
    }
}

#[test]
fn speech_networks_equal_the_cpu() {
    for (family, half) in speech::CTC_FAMILIES.into_iter().zip([Precision::F16, Precision::Bf16, Precision::F16]) {
        [Precision::F32, half]
            .into_iter()
            .for_each(|precision| speech::check_ctc(family, emulated(precision), &[1100, 90, 400]));
    }
    PRECISIONS.into_iter().for_each(|precision| speech::check_whisper("whisper-old", emulated(precision), 2));
}

#[test]
fn networks_obey_the_laws() {
    ["ffnn", "marian"].iter().for_each(|family| families::check_laws(family, emulated(Precision::F32)));
}

#[test]
fn a_fused_ngram_steers_as_on_the_cpu() {
    families::check_fusion(emulated(Precision::F32));
}

#[test]
fn graphs_equal_single_launches() {
    let (replayed, eager) = (Emulator::new(Precision::F16, None), Emulator::new(Precision::F16, None));
    families::check_replay("t5", replayed.backend(), eager.backend());
    assert!(replayed.counts().replays > 0 && eager.counts().replays == 0);
}

#[test]
fn a_spoilt_recording_falls_back_on_single_launches() {
    let spoilt = Emulator::new(Precision::F16, Some(Fault::SpoiltRecordings));
    families::check_replay("ffnn", spoilt.backend(), emulated(Precision::F16));
}

#[test]
fn a_warm_step_is_one_graph_with_no_allocation_and_only_winners_come_back() {
    let emulator = Emulator::new(Precision::F16, None);
    let model = families::with_ngram(&load("marian", emulator.backend()));
    let (given, mut beams) =
        (sentences(&model, 2).split_off(1), BeamSearch::new(Arc::clone(&model), &ScorerOptions::default()).unwrap());
    let mut counts_after = |steps| {
        let options = lugha::search::seq2seq::Options { min_length: steps, max_length: steps, ..options(1, 4) };
        search(&mut beams, &model, &given, &options);
        emulator.counts()
    };
    let [_, _, warm, short, long] = [9, 9, 9, 4, 9].map(&mut counts_after);
    assert_eq!(long.allocations, warm.allocations);
    assert_eq!(long.replays - short.replays, 9);
    // Beside its graph, a step has the head's four: gathering states, the product, and two for the winners.
    assert_eq!((long.launches - short.launches) - (short.launches - warm.launches), 5 * 4);
    assert!(long.downloaded - short.downloaded <= 9 * 4 * 8 * size_of::<lugha::lm::Candidate>());
}

#[test]
fn a_batch_too_large_for_the_card_is_split() {
    for family in ["gpt2", "marian"] {
        let run = |count: usize, capacity: usize| {
            let emulator = Emulator::new(Precision::F32, None);
            let model = load(family, emulator.backend());
            emulator.set_capacity(capacity);
            let given = sentences(&model, count);
            let scores = if family == "gpt2" {
                let slices: Vec<_> = given.iter().map(Vec::as_slice).collect();
                score_sentences(&model, &slices, &ScorerOptions::default()).unwrap().concat()
            } else {
                let mut beams = BeamSearch::new(Arc::clone(&model), &ScorerOptions::default()).unwrap();
                search(&mut beams, &model, &given, &options(count, 2)).iter().map(|best| best.score).collect()
            };
            (scores, emulator.counts())
        };
        let ((_, one), (expected, all)) = (run(1, usize::MAX), run(60, usize::MAX));
        let (actual, tight) = run(60, one.most_used + (all.most_used - one.most_used) / 4);
        assert!(tight.refusals > 0, "{family} met the limit");
        assert_eq!(actual.len(), expected.len());
        actual.iter().zip(expected).for_each(|(&actual, expected)| assert_close(actual, expected, 1e-4, family));
    }
}

#[test]
fn a_card_too_small_for_one_sentence_is_an_error_that_leaks_nothing() {
    let emulator = Emulator::new(Precision::F16, None);
    let model = load("marian", emulator.backend());
    let (given, mut beams) =
        (sentences(&model, 2), BeamSearch::new(Arc::clone(&model), &ScorerOptions::default()).unwrap());
    let expected = search(
        &mut BeamSearch::new(Arc::clone(&model), &ScorerOptions::default()).unwrap(),
        &model,
        &given,
        &options(2, 2),
    );
    // Each allocation in turn is the first to fail, until there is room for all.
    let requests = [Request { source: &given[1], ..Request::default() }];
    emulator.set_capacity(emulator.used());
    while let Err(error) = beams.search(&requests, &options(1, 2), &Monitor::default()) {
        assert_eq!(error.kind(), ErrorKind::OutOfMemory);
        emulator.set_capacity(emulator.counts().last_refused);
    }
    assert!(emulator.counts().refusals > 10);
    emulator.set_capacity(usize::MAX);
    assert_eq!(search(&mut beams, &model, &given, &options(2, 2)), expected);
    drop((beams, model));
    assert_eq!(emulator.used(), 0);
}

#[test]
fn int8_is_refused_by_name() {
    let error = Cuda::new(0, Some(Precision::Int8), false).err().unwrap();
    assert_eq!((error.kind(), error.to_string().contains("int8")), (ErrorKind::Unsupported, true));
}
