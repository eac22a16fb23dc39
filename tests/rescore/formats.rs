//! Each format's own forms, and its faults.

use lugha::engine::rescore::Settings;

use crate::ctc::{STORY, lm, score_text};
use crate::{assert_ranked, rescore};

const SLF: &str = "\
# words on nodes, long names, and logarithms to the base 10
VERSION=1.0
UTTERANCE=data/mfc/talk.mfc
base=10 lmscale=2 wdpenalty=-1 acscale=0.5
NODES=5 LINKS=5
I=0 t=0.00 W=!SENT_START
I=1 t=0.50 WORD=caf\\303\\251
I=2 t=0.50 W='em
I=3 t=0.70 W=\"it's\"
I=4 t=0.90 W=[NOISE]
J=0 START=0 END=1 acoustic=-4 language=-1
J=1 S=0 E=2 a=-2 l=-2 r=-1
J=2 S=1 E=3
J=3 S=2 E=3
J=4 S=3 E=4
";
const KALDI: &str = "one \n0\t1\ta\t1,10,3_4\n0\t1\t7\tb\t2,5\n1\t2\tc\n2\t0.5,1,\n\nnone \n\n";
const MOSES: &str = "0 ||| a b ||| F0= -1 ||| -1.5 ||| 0-0 1-1\n0||| c ||| F0= -2 ||| -0.5\n1 |||  ||| F0= 0 ||| 0\n";

fn plain(bytes: impl Into<Vec<u8>>) -> lugha::Result<Vec<lugha::engine::rescore::Rescored>> {
    rescore(bytes, None, Settings::default(), 9)
}

#[test]
fn slf_has_its_header_scales_and_escapes() {
    let found = plain(SLF.repeat(2)).unwrap();
    assert_eq!((found.len(), &*found[1].id), (2, "talk"));
    assert_ranked(&found[1], &[("café it's", -6.0 * 10_f64.ln()), ("'em it's", -8.0 * 10_f64.ln())]);
}

#[test]
fn kaldi_has_both_kinds_of_arc_and_empty_lattices() {
    let found = plain(KALDI).unwrap();
    assert_ranked(&found[0], &[("a c", -26.0), ("b c", -31.0)]);
    assert_eq!((&*found[1].id, found[1].hypotheses.len()), ("none", 0));
}

#[test]
fn numerals_among_words_are_words() {
    assert_ranked(&plain("one\n0 1 gate\n1 2 2\n2 3 0\n3 4 <eps>\n4\n").unwrap()[0], &[("gate 2 0", 0.0)]);
}

#[test]
fn the_new_score_is_normalised_as_marians_total_is() {
    let (model, text) = (lm(STORY), "the cat sat on the mat");
    let found =
        rescore(format!("0 ||| {text} ||| 0-0 1-1 ||| F0= -3.5 ||| -0.5\n"), Some(&model), Settings::default(), 1)
            .unwrap();
    let new = score_text(&model, text);
    assert_ranked(&found[0], &[(text, (-3.5 + 0.1 * f64::from(new)) / 7.0)]);
    let line = found[0].hypotheses[0].moses_line.as_ref().unwrap();
    assert!(line.contains(&format!("mat ||| 0-0 1-1 ||| F0= -3.5 Lugha0= {:.4}", new.to_string())), "{line}");
}

#[test]
fn moses_keeps_its_other_fields() {
    let found = plain(MOSES).unwrap();
    assert_ranked(&found[0], &[("c", -0.5), ("a b", -1.5)]);
    assert_eq!(found[0].hypotheses[1].moses_line.as_deref(), Some("0 ||| a b ||| F0= -1 ||| -1.5 ||| 0-0 1-1"));
    assert_ranked(&found[1], &[("", 0.0)]);
}

#[test]
fn the_old_model_of_a_moses_list_is_replaced_at_its_own_weight() {
    let (model, random) = (lm(STORY), &mut fastrand::Rng::with_seed(1));
    let (mut list, mut expected) = (String::new(), Vec::new());
    for text in STORY.lines() {
        let [old, a, b] = [(); 3].map(|()| -40.0 * random.f64());
        // The 100 is what Moses charges for an unknown source word, and lists no feature for.
        let rest = 0.2 * a - 0.7 * b - 100.0;
        list += &format!("0 ||| {text} ||| LM0= {old} TranslationModel0= {a} {b} Fixed0= 1 ||| {}\n", rest + 0.4 * old);
        expected.push((text, rest + 0.4 * f64::from(score_text(&model, text))));
    }
    expected.sort_by(|a, b| b.1.total_cmp(&a.1));
    let settings = Settings { lm_share: Some(1.0), ..Settings::default() };
    assert_ranked(&rescore(list, Some(&model), settings, 9).unwrap()[0], &expected);
}

#[test]
fn files_are_read_as_people_save_them() {
    for clean in [SLF, KALDI, MOSES] {
        let wide = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let forms = [
            clean.replace('\n', "\r\n"),
            format!("\u{feff}{clean}"),
            clean.trim_end().into(),
            format!("\n{clean}\n\n"),
        ];
        for form in forms.map(String::into_bytes).into_iter().chain([wide]) {
            assert_eq!(plain(form).unwrap(), plain(clean).unwrap());
        }
    }
}

#[test]
fn faults_are_named() {
    for (file, words) in [
        (SLF.replace("J=4 S=3 E=4\n", ""), "cut off"),
        (SLF.replace("S=3 E=4", "S=3 E=9"), "line 15: there is no node 9"),
        (SLF.replace("a=-2", "a=-2,5"), "decimal comma"),
        (SLF.replace("base=10", "base=0"), "logarithms"),
        (SLF.replace("I=2", "I=1"), "first:8: node 1 is defined twice"),
        (KALDI.replace("1\t2\tc", "1 0 c\n1 2 c"), "cycle"),
        (KALDI.replace("1,10", "NaN,10"), "first:2: an arc has the costs NaN"),
        (KALDI.replace("2\t0.5,1,\n", ""), "cut off"),
        ("one\n0 1 57 1,1,\n1\n".into(), "words.txt"),
        (format!("{MOSES}{MOSES}"), "first:4: sentence 0 follows sentence 1"),
        (MOSES.replace(" ||| -0.5", ""), "first:2: a line must be"),
        ("talk-1 some words\n".into(), "acoustic costs"),
        (String::new(), "is empty"),
        (SLF.replace('\n', "\r"), "carriage return"),
    ] {
        let message = plain(file).unwrap_err().to_string();
        assert!(message.contains(words), "{message:?} lacks {words:?}");
    }
}

#[test]
fn damaged_files_never_panic() {
    let (model, mut random, mut refused) = (lm(STORY), fastrand::Rng::with_seed(2), 0);
    for clean in [SLF, KALDI, MOSES].repeat(300) {
        let mut bytes = clean.as_bytes().to_vec();
        for _ in 0..random.usize(1..4) {
            bytes[random.usize(..clean.len())] = clean.as_bytes()[random.usize(..clean.len())];
        }
        refused += usize::from(rescore(bytes, Some(&model), Settings::default(), 3).is_err());
    }
    assert!((100..800).contains(&refused), "{refused}");
}
