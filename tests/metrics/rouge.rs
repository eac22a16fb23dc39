//! ROUGE.

use lugha::metrics::Rouge;

use crate::common::checkout;

fn scores(reference: &str, hypothesis: &str) -> [[f64; 3]; 4] {
    let [reference, hypothesis] = [reference, hypothesis].map(|text| text.split('\n').collect::<Vec<_>>());
    Rouge::of(&reference, &hypothesis).unwrap().means().map(|mean| [mean.precision, mean.recall, mean.f])
}

#[test]
fn english_and_tied_subsequences_equal_rouge_score() {
    let file = std::fs::read_to_string(checkout("tests/metrics/data/rouge.json")).unwrap();
    let cases: Vec<(String, String, [[f64; 3]; 4])> = serde_json::from_str(&file).unwrap();
    assert!(cases.len() > 40);
    for (reference, hypothesis, expected) in cases {
        let found = scores(&reference, &hypothesis);
        let mut pairs = found.as_flattened().iter().zip(expected.as_flattened());
        assert!(pairs.all(|(found, wanted)| (found - 100.0 * wanted).abs() < 1e-5), "{reference:?} {hypothesis:?}");
    }
}

#[test]
fn every_script_has_words() {
    for (reference, hypothesis, recall) in [
        ("Кошка спит дома тихо", "кошка СПИТ", 50.0),
        ("हिन्दी एक भाषा है", "हिन्दी", 25.0),
        ("我喜欢猫。", "我喜欢狗", 75.0),
        ("กินข้าว", "ข้าว", 60.0),
        ("tša ọ̀rọ̀", "ts\u{30c}a oro", 50.0),
    ] {
        assert_eq!(scores(reference, reference).map(|score| score[2]), [100.0; 4], "{reference}");
        assert!((scores(reference, hypothesis)[0][1] - recall).abs() < 1e-9, "{reference}");
    }
    assert!(Rouge::of(&[&"a ".repeat(Rouge::MOST_WORDS + 1)], &["a"]).is_err());
}
