//! KenLM's binary files, against what its `query` printed for them (see `kenlm/make`).

use std::f32::consts::LOG10_E;

use lugha::ErrorKind;
use lugha::base::{Bytes, LoadMode};
use lugha::compose::{bridge::WordCosts, fusion};
use lugha::engine::{OpenOptions, describe, open_bytes, open_ngram};
use lugha::lm::Lookup;
use lugha::lm::backoff::Backoff;
use lugha::ngram::{END, Layout, State, UNKNOWN};
use lugha::text::Token;

use crate::layout::{exercise, laid_out, walk};
use crate::twin::Twin;
use crate::*;

fn fixture(name: &str) -> PathBuf {
    common::checkout("tests/ngram/kenlm").join(name)
}

fn text() -> String {
    std::fs::read_to_string(fixture("text.txt")).unwrap()
}

fn opened(path: &Path) -> NgramModel {
    open_ngram(path, &OpenOptions::default(), &ArpaOptions::default()).unwrap()
}

fn from_bytes(bytes: &[u8]) -> Result<NgramModel> {
    NgramModel::from_kenlm(Bytes::from_owner(bytes.to_vec()))
}

/// Each file's name, and the log10 score of each word of the text.
fn files() -> Vec<(String, Vec<f32>)> {
    let table = std::fs::read_to_string(fixture("expected.tsv")).unwrap();
    let rows = table.lines().map(|line| line.split_once('\t').unwrap());
    let files: Vec<_> = rows
        .map(|(name, scores)| (name.into(), scores.split(' ').map(|score| score.parse().unwrap()).collect()))
        .collect();
    assert_eq!(files.len(), 15);
    files
}

/// The state before each word of `text` and before each line's end, with that word's token.
fn steps(model: &NgramModel, text: &str) -> Vec<(State, Token)> {
    let of_line = |line: &str| {
        let mut tokens = Vec::new();
        model.info().tokenizer.encode(line, &mut tokens).unwrap();
        tokens
            .into_iter()
            .chain([END])
            .scan(model.start(true), |state, token| Some((std::mem::replace(state, model.step(state, token).1), token)))
    };
    text.lines().flat_map(of_line).collect()
}

#[track_caller]
fn assert_scores(model: &NgramModel, text: &str, expected: &[f32], tolerance: f32, name: &str) {
    let (states, tokens): (Vec<_>, Vec<_>) = steps(model, text).into_iter().unzip();
    let (mut scores, mut next) = (vec![0.0; expected.len()], states.clone());
    model.step_batch(&states, &tokens, &mut scores, &mut next).unwrap();
    scores
        .iter()
        .zip(expected)
        .for_each(|(score, &expected)| common::assert_close(score * LOG10_E, expected, tolerance, name));
}

#[test]
fn every_kind_scores_as_query_does() {
    for (name, expected) in files() {
        let model = opened(&fixture(&name));
        assert_scores(&model, &text(), &expected, 1e-5, &name);
        assert!(model.layout().is_none() && !model.lists_successors());
        assert_eq!(["<unk>", "<s>", "</s>", "unheard"].map(|word| model.token(word.as_bytes())), [0, 1, 2, UNKNOWN]);
        assert_eq!(model.step(&model.start(true), Token::MAX), model.step(&model.start(true), UNKNOWN));
        assert_eq!(steps(&model, "<s> w1 w9 </s>"), steps(&model, "w1 w9"));
        let description = describe(&fixture(&name), true, &Monitor::default()).unwrap();
        assert_eq!((description.format, &description.metadata["layout"]), ("kenlm", &model.layout_name().into()));
    }
}

#[test]
fn every_source_and_load_mode_gives_the_same_scores() {
    for name in ["probing.bin", "trie-both.bin"] {
        let expected = totals(&open(&fixture(name)).unwrap(), lines(text()), 1);
        let check = |model: Result<Arc<dyn Model>>| assert_eq!(totals(&model.unwrap(), lines(text()), 2), expected);
        for load_mode in [LoadMode::Populate, LoadMode::Copy] {
            check(lugha::engine::open(&fixture(name), &OpenOptions { load_mode, ..OpenOptions::default() }));
        }
        // At an odd address, and with data appended.
        let bytes = std::fs::read(fixture(name)).unwrap();
        let archive = Bytes::from_owner([b"odd", &bytes[..], b"EIRT\0more"].concat());
        check(open_bytes(archive.slice(3..archive.len()).unwrap(), "archive", &OpenOptions::default()));
        let folder = tempfile::tempdir().unwrap();
        let packed = folder.path().join("model.bin.gz");
        lugha::base::write_text_atomically(&packed, |out| {
            out.write_all(&bytes).unwrap();
            Ok(())
        })
        .unwrap();
        check(open(&packed));
    }
}

#[test]
fn successors_and_back_offs_make_up_every_score() {
    for (name, _) in files() {
        let model = opened(&fixture(&name));
        for (state, _) in steps(&model, &text()) {
            let mut listed = vec![None; model.counts()[0] as usize];
            model.successors(&state, |token, score| assert!(listed[token as usize].replace(score).is_none()));
            for (listed, token) in listed.into_iter().zip(0..) {
                let backed_off =
                    || model.back_off(&state).map(|(weight, shorter)| weight + model.step(&shorter, token).0);
                common::assert_close(model.step(&state, token).0, listed.or_else(backed_off).unwrap(), 1e-4, &name);
            }
        }
    }
}

#[test]
fn the_laws_hold() {
    for name in ["probing.bin", "probing-no-strings.bin", "trie-short-pointers.bin"] {
        let model = open(&fixture(name)).unwrap();
        assert!(model.info().normalised);
        common::laws::check(&model, 1e-4);
    }
    assert!(!open(&fixture("trie-unmarked.bin")).unwrap().info().normalised);
}

#[test]
fn a_trie_converts_to_the_model_that_it_was_built_from() {
    let source = Twin::parse(&arpa_text(&opened(&fixture("source.arpa.gz"))));
    for name in ["trie.bin", "trie-short-pointers.bin"] {
        Twin::parse(&arpa_text(&opened(&fixture(name)))).assert_same(&source, 1e-6);
    }
    for (name, expected) in files().iter().filter(|(name, _)| name.starts_with("trie") && !name.contains("no-strings"))
    {
        let model = opened(&fixture(name));
        let fast = NgramModel::from_container(
            lugha::base::Container::parse(&Bytes::from_owner(saved(&model, "a.lugha"))).unwrap(),
        );
        assert_scores(&fast.unwrap(), &text(), expected, 1e-5, name);
        assert_scores(&laid_out(&model, Layout::Compact { bits: 16 }), &text(), expected, 1e-4, name);
    }
}

#[test]
fn what_a_file_does_not_hold_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    for (name, reason) in [("probing.bin", "only hashes"), ("trie-no-strings.bin", "without -v")] {
        for output in ["a.arpa", "a.lugha"] {
            let outcome = opened(&fixture(name)).save(&folder.path().join(output), &Monitor::default());
            assert_eq!(outcome.as_ref().unwrap_err().kind(), ErrorKind::Unsupported);
            assert_error(outcome, &[reason, "ARPA file"]);
        }
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
    let target = Arc::clone(&estimated(THREE_SENTENCES, 2).info().tokenizer);
    let bridged = |name| fusion::adapt(open(&fixture(name)).unwrap(), Arc::clone(&target), END, &WordCosts::default());
    assert_error(bridged("probing-no-strings.bin"), &["lacks its words' strings"]);
    assert!(bridged("probing.bin").is_ok());
}

#[test]
fn a_cut_off_or_foreign_file_gives_an_error() {
    for (name, _) in files() {
        let bytes = std::fs::read(fixture(&name)).unwrap();
        for len in (33..bytes.len()).step_by(37).chain(bytes.len() - 20..bytes.len()) {
            assert_error(from_bytes(&bytes[..len]), &["cut off"]);
        }
    }
    let bytes = std::fs::read(fixture("trie-quantised.bin")).unwrap();
    let changed =
        |offset: usize, new: &[u8]| from_bytes(&[&bytes[..offset], new, &bytes[offset + new.len()..]].concat());
    assert_error(changed(49, b"4"), &["format version 4", "ARPA"]);
    assert_error(changed(34, b"incomplete\n"), &["did not finish"]);
    assert_error(changed(60, &1_f32.to_be_bytes()), &["byte order"]);
    assert_error(changed(96, &[9]), &["unknown type 9"]);
    assert_error(changed(116, &[0]), &["words are not where"]);
    assert_error(changed(116, &[0xff; 8]), &["cut off"]);
    assert_error(changed(bytes.len() - 2, b"?").unwrap().verify(&Monitor::default()), &["has no hash"]);
}

#[test]
fn a_damaged_file_gives_an_error_or_wrong_numbers() {
    let mut random = fastrand::Rng::with_seed(12);
    let words: Vec<String> = text().split_whitespace().take(20).map(String::from).collect();
    let (mut usable, mut unsound) = (0, 0);
    for (name, _) in files() {
        let mut states = walk(&opened(&fixture(&name)), &words).0;
        states.extend((0..10).map(|_| bytemuck::cast::<_, State>([0; 6].map(|_| random.u32(..) >> random.u32(..32)))));
        for round in 0..30 {
            let mut bytes = std::fs::read(fixture(&name)).unwrap();
            let (start, end) = (random.usize(160..bytes.len() - 500), bytes.len() - 500);
            match round % 3 {
                0 => bytes[random.usize(88..160)] ^= 1 << random.u8(..8),
                1 => bytes[start..end].fill(random.u8(..) | 0x7f),
                _ => bytes[start..end]
                    .iter_mut()
                    .for_each(|byte| *byte ^= u8::from(random.u8(..20) == 0) << random.u8(..8)),
            }
            if let Ok(damaged) = from_bytes(&bytes) {
                unsound += usize::from(damaged.verify(&Monitor::default()).is_err());
                exercise(Arc::new(damaged), &states, &mut random);
                usable += 1;
            }
        }
    }
    assert!(usable > 200 && unsound > 50, "{usable} {unsound}");
}

/// The expected scores are those that `query` prints.
#[test]
#[cfg_attr(not(test_data), ignore = "needs LUGHA_TEST_DATA")]
fn published_files_score_as_query_does() {
    let cases: [(&str, &str, &[f32]); 2] = [
        ("ctc-test-lm.binary", "ten seconds ten hours", &[-0.18987952, -0.18987952, -0.83614326, -1.20412, -0.5351132]),
        (
            "toy_data-lm.binary",
            "but is that enough money zebra",
            &[-2.3269656, -0.296958, -0.12357713, -0.12357713, -2.0259356, -2.595811, -1.2765563],
        ),
    ];
    for (name, text, expected) in cases {
        assert_scores(&opened(&common::data("kenlm-binary/openseq2seq").join(name)), text, expected, 1e-5, name);
    }
}
