//! A network in the search.

use lugha::base::Monitor;
use lugha::engine::decode::{Settings, tune};
use lugha::engine::emissions::Emissions;
use lugha::engine::{OpenOptions, open};

use crate::common::checkout;
use crate::support::*;

#[test]
fn a_network_is_fused_and_streamed() {
    let network = open(&checkout("tests/neural/fixtures/gpt2"), &OpenOptions::default()).unwrap();
    let (lms, width) = ([lm(STORY), network], english().len());
    let values = spell(&english(), &"the [kc]at sat on the [mc]at ".repeat(8));
    let settings = Settings { lm_weights: vec![0.5, 0.05], beam: 6, ..Settings::default() };
    let fused = decoder(&english(), &lms, &settings);
    let whole = decode(&fused, &values).swap_remove(0);
    assert_eq!(whole.text, ["the cat sat on the mat"; 8].join(" "));
    let alone = decode(&decoder(&english(), &lms[..1], &Settings::default()), &values).swap_remove(0);
    assert!(whole.language < alone.language - 1.0 && (whole.acoustic - alone.acoustic).abs() < 1e-3);

    let mut stream = fused.stream(&Default::default()).unwrap();
    values.chunks(5 * width).for_each(|chunk| stream.push(chunk, width).unwrap());
    assert!(stream.partial().unwrap().stable >= 40, "old rivals are recombined, though no states merge");
    assert_eq!(stream.finish().unwrap()[0], whole);
}

#[test]
fn weights_tuned_on_lists_hold_in_the_search() {
    let network = open(&checkout("tests/neural/fixtures/gpt2"), &OpenOptions::default()).unwrap();
    let utterance = |text: &str| {
        let (values, columns) = (spell(&english(), text), english().len());
        Emissions { frames: values.len() / columns, columns, values }
    };
    let utterances = ["the [kc]at s[a_]t", "a [ld]og r[a_]n", "t[w_]o ca[t_]s", ""].map(utterance);
    let examples: Vec<_> = utterances.iter().zip(["the cat sat", "a dog ran", "two cats", ""]).collect();
    let settings = Settings { lm_weights: vec![0.0, 0.4], ..Settings::default() };
    let decoder = decoder(&english(), &[lm(STORY), network], &settings);
    let tuned = tune(&decoder, &examples, 1, &Monitor::default()).unwrap();
    assert!(tuned.before.total() > 0 && tuned.after.total() == 0, "{tuned:?}");
    let decoder = decoder.with_settings(&tuned.settings).unwrap();
    examples.iter().for_each(|(emissions, text)| assert_eq!(decode(&decoder, &emissions.values)[0].text, *text));
}

#[test]
#[cfg_attr(not(test_models), ignore = "needs LUGHA_TEST_MODELS")]
fn distilgpt2_chooses_between_words_in_upper_case() {
    let network = open("hf:distilbert/distilgpt2".as_ref(), &OpenOptions::default()).unwrap();
    let decoder = decoder(&letters(&ENGLISH.to_uppercase()), &[network], &Settings::default());
    assert_eq!(hear(&decoder, "SHE POURED A CUP OF [PT]EA"), "SHE POURED A CUP OF TEA");
}
