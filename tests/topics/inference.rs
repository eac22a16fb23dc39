//! The topics of new text, and the files of topic models.

use lugha::base::{Bytes, Container};
use lugha::topics::page;

use crate::common::assert_close;
use crate::*;

fn model() -> TopicModel {
    trained(&planted(200, 40, 7), &options(PLANTED, 40))
}

/// The same fixed point, dense and run to its end.
fn slow_mixture(model: &TopicModel, counts: &[(u32, f32)]) -> Vec<f32> {
    let (table, mut mixture) = (table(model), vec![1.0; model.topics()]);
    for _ in 0..200 {
        let mut sums = model.alpha().to_vec();
        for &(token, count) in counts {
            let row = &table[token as usize];
            (0..sums.len()).for_each(|topic| sums[topic] += count * row[topic] * mixture[topic] / dot(row, &mixture));
        }
        mixture = sums.iter().map(|sum| sum / sums.iter().sum::<f32>()).collect();
    }
    mixture
}

#[test]
fn mixtures_and_ratios_equal_their_dense_twins() {
    let (model, mut random) = (model(), fastrand::Rng::with_seed(1));
    let (table, words) = (table(&model), model.vocabulary().len());
    let mut ratios = vec![0.0; words];
    for _ in 0..30 {
        let mut counts: Vec<_> =
            (0..random.usize(1..40)).map(|_| (random.u32(..words as u32), 3.0 * random.f32())).collect();
        let mixture = model.infer(&counts).unwrap();
        mixture
            .iter()
            .zip(slow_mixture(&model, &counts))
            .for_each(|(&fast, slow)| assert_close(fast, slow, 3e-3, "a share"));
        random.shuffle(&mut counts);
        assert_eq!(model.infer(&counts).unwrap(), mixture);
        model.ratios(&mixture.iter().map(|share| 3.0 * share).collect::<Vec<_>>(), &mut ratios).unwrap();
        for (row, &ratio) in table.iter().zip(&ratios) {
            assert_close(ratio, dot(row, &mixture) / dot(row, model.shares()), 1e-4, "a ratio");
        }
    }
    model.ratios(model.shares(), &mut ratios).unwrap();
    ratios.iter().for_each(|&ratio| assert_close(ratio, 1.0, 1e-5, "the corpus's own ratio"));
    for wrong in [&[1.0; 2][..], &[0.0; PLANTED], &[f32::NAN; PLANTED], &[1.0, 1.0, 1.0, 1.0, 1.0, -1.0]] {
        assert!(model.ratios(wrong, &mut ratios).is_err());
    }
}

#[test]
fn no_known_word_gives_no_mixture() {
    let model = model();
    assert_eq!([model.infer_text(""), model.infer_text("habari <unk> za leo")], [None, None]);
    assert_eq!(model.infer(&[(0, 0.0), (1, -1.0), (2, f32::NAN), (u32::MAX, 1.0)]), None);
    for count in [f32::MIN_POSITIVE, f32::MAX] {
        assert_close(model.infer(&[(0, count), (0, count)]).unwrap().iter().sum(), 1.0, 1e-5, "a mixture");
    }
}

#[test]
fn words_are_found_however_they_are_written() {
    let text = "café don't straße istanbul οδός किताब anti anti virus unk s";
    let model = trained(&[text, text], &options(2, 1));
    let found = |word: &str| model.token(word.as_bytes()).map(|token| words(&model)[token as usize]);
    let forms = [
        ("CAFE\u{301},", "café"),
        ("“DON’T!”", "don't"),
        ("STRASSE", "strasse"),
        ("İstanbul", "istanbul"),
        ("ΟΔΌΣ.", "οδός"),
        ("किताब।", "किताब"),
        ("Anti-Virus", "virus"),
    ];
    forms.into_iter().for_each(|(written, listed)| assert_eq!(found(written), Some(listed)));
    assert_eq!(["<unk>", "</s>", "...", "", "cafe"].map(found), [None; 5]);
    assert_eq!(model.token(b"\xff"), None);
    assert_eq!(model.infer_text("Anti-virus\nCAFÉ."), model.infer_text("anti virus café"));
}

#[test]
fn damaged_files_give_errors_or_numbers() {
    let (file, mut random) = (saved(&model()), fastrand::Rng::with_seed(2));
    let open = |bytes: &[u8]| Container::parse(&Bytes::copy_of(bytes)?).and_then(TopicModel::from_container);
    assert_eq!(table(&open(&file).unwrap()), table(&model()));
    assert!(open(&file[..file.len() - 1]).is_err());
    let mut opened = 0;
    for _ in 0..300 {
        let mut damaged = file.clone();
        // Past the header, damage to which is refused at once.
        (0..20).for_each(|_| damaged[random.usize(2048..file.len())] = random.u8(..));
        let Ok(model) = open(&damaged) else { continue };
        opened += 1;
        let mut ratios = vec![0.0; model.vocabulary().len()];
        if model.infer_text(&planted(1, 30, 1)[0]).is_some_and(|mixture| model.ratios(&mixture, &mut ratios).is_ok()) {
            assert!(ratios.iter().all(|ratio| ratio.is_finite() && *ratio > 0.0));
        }
        assert_eq!(page(&model, "", 3).matches("<section>").count(), table(&model)[0].len());
    }
    assert!(opened > 100);
}
