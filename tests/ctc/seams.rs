//! What an unfinished word pays under a model with a large vocabulary of pieces.

use std::sync::Arc;

use lugha::compose::fusion::PieceBridge;
use lugha::engine::decode::Settings;
use lugha::lm::Model;
use lugha::text::Tokenizer;
use lugha::text::alphabet::{Alphabet, AlphabetOptions, Blank};

use crate::common::{assert_close, laws};
use crate::support::*;

/// A model over the words of the story and single letters, and `filler` more pieces that no text needs.
fn model(filler: usize) -> (Arc<dyn Model>, Alphabet) {
    let story = STORY.lines().map(|line| format!("▁{}\n", line.replace(' ', " ▁")));
    let single = ENGLISH.chars().map(|letter| format!("▁{letter} {letter}\n"));
    let text: String = story.chain(single).chain((0..filler).map(|number| format!("▁{number}\n"))).collect();
    let lm = lm(&text);
    let names: Vec<_> = lm.info().vocabulary().iter().map(String::from_utf8_lossy).collect();
    let blank = Some(Blank::Index(lm.info().end));
    let options = AlphabetOptions { blank, ..Default::default() };
    let pieces = Alphabet::new(&names, &options).unwrap();
    drop(names);
    (lm, pieces)
}

fn bridge(lm: &Arc<dyn Model>, pieces: &Alphabet, target: &Alphabet) -> Arc<dyn Model> {
    let (pieces, tokens) = (Arc::new(pieces.clone()), Arc::new(target.clone()));
    Arc::new(PieceBridge::with_tokenizer(Arc::clone(lm), pieces, tokens, target.blank()).unwrap())
}

#[test]
fn the_advance_on_seams_is_refunded() {
    let (lm, pieces) = model(3000);
    let mut random = fastrand::Rng::with_seed(1);
    for target in [english(), alphabet("▁ ▁the ▁c ▁a▁d at og t h e s▁")] {
        let bridge = bridge(&lm, &pieces, &target);
        laws::check(&bridge, 1e-3);
        for _ in 0..200 {
            let tokens: Vec<_> = (0..random.usize(1..20)).map(|_| random.u32(1..target.len() as u32)).collect();
            let (text, mut own) = (target.decode(&tokens).unwrap(), Vec::new());
            pieces.encode(&text, &mut own).unwrap();
            assert_close(total(&bridge, &tokens), total(&lm, &own), 1e-2, &text);
        }
    }
}

#[test]
fn a_narrow_beam_is_not_filled_by_words_that_never_end() {
    let settings = Settings { lm_weights: vec![1.0], beam: 3, ..Settings::default() };
    let decoder = decoder(&english(), &[model(20_000).0], &settings);
    assert_eq!(hear(&decoder, "mat[|_]dog[|_]log"), "mat dog log");
}
