//! The normalisation of transcripts.

use lugha::metrics::normalise;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use unicode_normalization::UnicodeNormalization;

#[test]
fn every_script_keeps_its_words() {
    for (text, expected) in [
        ("  “Well-known,” he said—twice…\u{a0}(5%)", "well known he said twice 5"),
        ("'Tis the boys' dog’s ngʼombe, o''clock", "tis the boys dog's ng'ombe o clock"),
        ("At 10:30, 1,000.5 came. 2. 3", "at 10:30 1,000.5 came 2 3"),
        ("<UNK> a<laughter>b [NOISE] [two words] 1 < 2 > 0", "a b two words 1 2 0"),
        ("STRASSE Straße ΟΔΟΣ οδος İzmir", "strasse strasse οδοσ οδοσ izmir"),
        ("हिन्दी में। தமிழ்!", "हिन्दी में தமிழ்"),
        ("O\u{323}\u{300}ro\u{300}\u{323}", "\u{1ecd}\u{300}r\u{1ecd}\u{300}"),
        ("مَرْحَبـًا، می\u{200c}روم؟", "مَرْحَبًا میروم"),
        ("你好，世界。ＡＢ１ ｶﾞ", "你好世界ab1 ガ"),
        ("ሰላም፡ዓለም። Hawaiʻi ǃXóõ", "ሰላም ዓለም hawaiʻi ǃxóõ"),
        ("co\u{ad}operate ﬁn col·legi Ինչպե՞ս", "cooperate fin collegi ինչպես"),
        ("... <sil>", ""),
    ] {
        assert_eq!(normalise(text), expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn case_and_composition_never_count(
        letters in prop::collection::vec(prop::sample::select("aIiİéßςΣǆ한कि्1 '’.,-<>[]\u{301}".chars().collect::<Vec<_>>()), 0..24),
    ) {
        let text: String = letters.into_iter().collect();
        let normal = normalise(&text);
        for other in [text.to_uppercase(), text.to_lowercase(), text.nfd().collect(), normal.clone()] {
            prop_assert_eq!(&normalise(&other), &normal);
        }
    }
}
