//! A panic inside the library becomes a status, poisons its handle and prints nothing.

use std::ffi::CStr;
use std::process::Command;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use lugha::Result;
use lugha::base::Device;
use lugha::capi::error::lugha_status::{LUGHA_INTERNAL_ERROR, LUGHA_OK, LUGHA_POISONED};
use lugha::capi::error::{lugha_error_free, lugha_error_message};
use lugha::capi::model::{lugha_model, lugha_model_free};
use lugha::capi::scorer::{lugha_scorer_finish, lugha_scorer_free, lugha_scorer_new, lugha_scorer_start};
use lugha::lm::{Info, Lookup, LookupScorer, Model, Scorer, ScorerOptions};
use lugha::text::{Token, Vocabulary, WordTokenizer};

/// A model with a bug in every step.
struct Faulty(Info);

impl Lookup for Faulty {
    type State = ();

    fn start(&self, _: bool) {}

    fn step(&self, _: &(), token: Token) -> (f32, ()) {
        panic!("a bug at token {token}")
    }
}

impl Model for Faulty {
    fn info(&self) -> &Info {
        &self.0
    }

    fn scorer(self: Arc<Self>, _: &ScorerOptions) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(LookupScorer::new(self)))
    }
}

#[test]
fn a_panic_poisons_only_its_handle() {
    let tokenizer = Arc::new(WordTokenizer::new(Vocabulary::new(&["</s>"]).unwrap(), 0, false));
    let info = Info {
        tokenizer,
        end: 0,
        unknown: None,
        normalised: false,
        context_length: None,
        max_length: None,
        device: Device::Cpu,
    };
    let model = lugha_model::into_raw(Arc::new(Faulty(info)));
    for _ in 0..2 {
        let (mut scorer, mut error, mut state, mut score) = (null_mut(), null_mut(), 0, 0.0);
        unsafe {
            assert_eq!(lugha_scorer_new(model, null(), &mut scorer, null_mut()), LUGHA_OK);
            assert_eq!(lugha_scorer_start(scorer, null(), &mut state, null_mut()), LUGHA_OK);
            assert_eq!(lugha_scorer_finish(scorer, &state, 1, &mut score, &mut error), LUGHA_INTERNAL_ERROR);
            assert_eq!(CStr::from_ptr(lugha_error_message(error)), c"a fault in Lugha: a bug at token 0");
            assert_eq!(lugha_scorer_start(scorer, null(), &mut state, null_mut()), LUGHA_POISONED);
            lugha_error_free(error);
            lugha_scorer_free(scorer);
        }
    }
    unsafe { lugha_model_free(model) };
}

#[test]
fn a_panic_prints_nothing() {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command.args(["--exact", "faults::a_panic_poisons_only_its_handle", "--nocapture"]).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
}
