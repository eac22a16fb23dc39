//! Class language models, against their definition, and in searches.

use std::sync::Arc;

use lugha::base::{Bytes, Monitor};
use lugha::classes::{InduceOptions, Members, induce};
use lugha::compose::fusion::adapt;
use lugha::engine::adapt::{Adaptation, CacheOptions, Session, mix};
use lugha::engine::classes::{ClassLm, estimate, replace_members, save};
use lugha::engine::decode::Settings;
use lugha::engine::{OpenOptions, open_bytes};
use lugha::lm::{Context, Model, ScorerOptions, Vector, expectation};
use lugha::ngram::EstimateOptions;

use crate::common::{assert_close, laws};
use crate::ctc::{decoder, english, hear, lm, score_text};
use crate::{classes, grammar, lines, text};

const CALLS: &str = "call <contact> now\nplease call <contact>\ncall home now\nmark the day\ntext <contact> today\n";
const CONTACTS: &str = "Mark\nMark Otieno\t2\nAnn Mary Otieno\n";

fn class_lm(sentences: &str, file: &str) -> ClassLm {
    let options = EstimateOptions { order: 3, ..EstimateOptions::default() };
    estimate([Ok(lines(sentences))], &classes(file), &options, &Monitor::default()).unwrap()
}

fn filled(lm: &Arc<dyn Model>, name: &str, list: &str) -> Arc<dyn Model> {
    let mut lms = [Arc::clone(lm)];
    replace_members(&mut lms, name, &Members::read(lines(list)).unwrap(), &Monitor::default()).unwrap();
    Arc::clone(&lms[0])
}

fn of_grammar(vocabulary: Option<Vec<String>>) -> Arc<dyn Model> {
    let (sentences, monitor) = (grammar(600, 1), Monitor::default());
    let found = induce(&text(&sentences), &InduceOptions { classes: Some(4), ..Default::default() }, &monitor).unwrap();
    let options = EstimateOptions { order: 3, vocabulary, ..EstimateOptions::default() };
    Arc::new(estimate([Ok(lines(&sentences))], &found, &options, &monitor).unwrap())
}

#[test]
fn a_sentence_scores_its_classes_times_their_members() {
    let sentences = "the cat ran\nthe dog sat\nthe cat sat\na cat ran to new york\nthe dog ran to kisumu\n";
    let file = "PET cat\nPET dog\nACT 0.8 ran\nACT 0.2 sat\nCITY new york\nCITY kisumu\n";
    let model: Arc<dyn Model> = Arc::new(class_lm(sentences, file));
    let by_classes = lm("the P A\nthe P A\nthe P A\na P A to C\nthe P A to C\n");
    // Counts are discounted by a half: 2.5 for the cat, and 1.5 for the dog.
    for (words, sequence, members) in
        [("the dog ran", "the P A", 0.375 * 0.8), ("a cat sat to kisumu", "a P A to C", 0.625 * 0.2 * 0.5_f32)]
    {
        assert_close(score_text(&model, words), score_text(&by_classes, sequence) + members.ln(), 1e-5, words);
    }
}

#[test]
fn the_readings_of_phrases_add_up() {
    let words = lm(CALLS);
    let model = filled(&words, "<contact>", CONTACTS);
    let by_words = |sentence: &str| f64::from(score_text(&words, sentence)).exp();
    // The three words that only phrases hold share half of the unknown word's probability.
    let stray = 1.0 / 6.0;
    let marks = by_words("call mark <unk> now") * stray + by_words("call <contact> <unk> now") * 0.25 * stray;
    for (sentence, expected) in [
        ("call mark now", by_words("call mark now") + 0.25 * by_words("call <contact> now")),
        ("call mark otieno now", 0.5 * by_words("call <contact> now") + marks),
        ("call ann now", by_words("call <unk> now") * stray),
        ("call home now", by_words("call home now")),
    ] {
        assert_close(score_text(&model, sentence), expected.ln() as f32, 1e-4, sentence);
    }
}

#[test]
fn every_kind_obeys_the_laws() {
    let listed: Arc<dyn Model> = Arc::new(class_lm(CALLS, "Bob\t<contact>\nnow\ttime\ntoday\ttime\nnow\tfiller\n"));
    let models = [
        of_grammar(None),
        filled(&lm(CALLS), "<contact>", CONTACTS),
        filled(&filled(&listed, "<contact>", CONTACTS), "time", "now\nright now\nnow now now\n"),
        filled(&listed, "<contact>", ""),
        Arc::new(mix(&[lm(&grammar(600, 1)), of_grammar(None), listed], None, None, &Monitor::default()).unwrap()),
    ];
    for model in models {
        assert!(model.info().normalised);
        laws::check(&model, 1e-4);
        let (mut random, width) = (fastrand::Rng::with_seed(1), model.info().vocabulary().len());
        let (mut scorer, factors) = (
            model.scorer(&ScorerOptions::default()).unwrap(),
            Vector::dense((0..width).map(|_| random.f32()).collect()),
        );
        for token in (3..width.min(20) as u32).map(|token| [token]) {
            let (from, mut sums) =
                ([scorer.start(&Context { prompt: &token, ..Context::default() }).unwrap()], [0.0; 2]);
            scorer.expect(&from, &factors, &mut sums[..1]).unwrap();
            expectation::sweep(&mut *scorer, &from, &factors, &mut sums[1..]).unwrap();
            assert_close(sums[0] as f32, sums[1] as f32, 1e-5, "an expectation");
        }
    }
    let (alphabet, monitor) = (Arc::new(english()), Default::default());
    laws::check(&adapt(of_grammar(None), alphabet, 0, &monitor).unwrap(), 1e-3);
}

#[test]
fn unseen_words_are_placed_by_their_endings() {
    let alone = of_grammar(None);
    let mixed: Arc<dyn Model> =
        Arc::new(mix(&[lm(&grammar(600, 1)), alone.clone()], None, None, &Monitor::default()).unwrap());
    let listed = of_grammar(Some(vec!["quxtor".into(), "quxzes".into()]));
    assert!(
        listed.info().vocabulary().token(b"quxzes").is_some() && alone.info().vocabulary().token(b"quxzes").is_none()
    );
    for model in [alone, mixed, listed] {
        let (fitting, unfitting) = ("the quxtor quxzes the bavy bator", "the quxzes quxtor the bavy bator");
        assert!(score_text(&model, fitting) > score_text(&model, unfitting) + 5.0);
        let decoder = decoder(&english(), &[model], &Settings::default());
        assert_eq!(hear(&decoder, "the bator qux[tz][oe][rs] the bavy bator"), "the bator quxzes the bavy bator");
    }
}

#[test]
fn contacts_are_heard_and_replaced_through_mixtures_and_sessions() {
    let monitor = Monitor::default();
    let parts: [Arc<dyn Model>; 2] = [lm(CALLS), Arc::new(class_lm(CALLS, "Bob Smith\t<contact>\n"))];
    let mixed: Arc<dyn Model> = Arc::new(mix(&parts, None, None, &monitor).unwrap());
    let cached = Adaptation { cache: Some(CacheOptions::default()), ..Adaptation::default() };
    let adapting = Session::new(Some(mixed.clone()), &cached, &monitor).unwrap().into_model().unwrap();
    for model in parts.into_iter().chain([mixed, adapting]) {
        let heard = |model: &Arc<dyn Model>| {
            hear(
                &decoder(&english(), std::slice::from_ref(model), &Settings::default()),
                "call [ea]nn mar[iy] oti[ae]no now",
            )
        };
        let first = filled(&model, "<contact>", CONTACTS);
        let second = filled(&first, "<contact>", "ENN MARY OTIANO\n");
        assert_eq!([heard(&first), heard(&second)], ["call ann mary otieno now", "call enn mary otiano now"]);
        assert!([&b"otieno"[..], b"smith"].iter().all(|word| second.info().vocabulary().token(word).is_none()));
        assert_eq!(Session::of(Some(second)).learns(), Session::of(Some(model)).learns());
    }
    let missing = replace_members(&mut [lm(CALLS)], "<song>", &Members::default(), &monitor).unwrap_err();
    assert!(missing.to_string().contains("a class or a word \"<song>\""));
}

#[test]
fn a_file_holds_the_model_and_damage_is_harmless() {
    let members = Members::read(lines(CONTACTS)).unwrap();
    let model = class_lm(CALLS, "Bob\t<contact>\n").with_members("<contact>", &members).unwrap().unwrap();
    let (folder, options) = (tempfile::tempdir().unwrap(), OpenOptions::default());
    save(&model, &folder.path().join("model.lugha"), &options.monitor).unwrap();
    let (bytes, sentence) = (std::fs::read(folder.path().join("model.lugha")).unwrap(), "call ann mary otieno now");
    let opened = |bytes: &[u8]| open_bytes(Bytes::copy_of(bytes).unwrap(), "model", &options);
    assert_eq!(score_text(&opened(&bytes).unwrap(), sentence), score_text(&(Arc::new(model) as _), sentence));
    let (mut random, mut used) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..1000 {
        let mut damaged = bytes.clone();
        (0..4).for_each(|_| damaged[random.usize(bytes.len() / 3..bytes.len())] = random.u8(..));
        let Ok(model) = opened(&damaged) else { continue };
        let _ = (model.unigrams(), replace_members(&mut [model.clone()], "<contact>", &members, &options.monitor));
        let mut prompt = Vec::new();
        model.info().tokenizer.encode(sentence, &mut prompt).unwrap();
        prompt.truncate(random.usize(..5));
        let context = Context { prompt: &prompt, ..Context::default() };
        used += usize::from(lugha::engine::score::top_k(&model, &context, 3, &ScorerOptions::default()).is_ok());
    }
    assert!(used > 100, "{used}");
}

#[test]
fn slots_may_be_in_capitals_and_may_be_left_to_unknown_words() {
    let named = filled(&lm("call CONTACT now\n"), "CONTACT", "Mama\n");
    assert!(named.info().vocabulary().token(b"mama").is_some());
    let full = of_grammar(None);
    let emptied = filled(&full, "the", "");
    let gain = |model| score_text(model, "quxvy bator bazes") - score_text(model, "bavy bator bazes");
    assert!(gain(&emptied) > gain(&full) + 3.0);
}
