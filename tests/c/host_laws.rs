//! A table of callbacks obeys the laws of every scorer, and gets back each state that it gave out.

use std::collections::HashMap;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::sync::{Arc, Mutex};

use lugha::ErrorKind;
use lugha::capi::error::lugha_status::LUGHA_OK;
use lugha::capi::host::{lugha_host_model, lugha_model_from_host};
use lugha::capi::model::lugha_model_free;
use lugha::lm::{Context, Model, ScorerOptions};

use crate::common::laws;

const WIDTH: usize = 6;

/// How often each state is out on loan. A state is the last two tokens, so histories merge.
type Loans = Mutex<HashMap<u64, usize>>;

fn loans<'a>(data: *mut c_void) -> std::sync::MutexGuard<'a, HashMap<u64, usize>> {
    unsafe { &*data.cast::<Loans>() }.lock().unwrap()
}

/// A seeded distribution in which one token is forbidden.
fn row(data: *mut c_void, state: u64) -> [f32; WIDTH] {
    assert!(loans(data)[&state] > 0, "a state is used after its release");
    let mut random = fastrand::Rng::with_seed(state);
    let mut weights = [(); WIDTH].map(|()| 0.1 + random.f32());
    weights[random.usize(..WIDTH)] = 0.0;
    weights.map(|weight| (weight / weights.iter().sum::<f32>()).ln())
}

fn lend(data: *mut c_void, state: u64) -> u64 {
    *loans(data).entry(state).or_default() += 1;
    state
}

unsafe extern "C" fn start(data: *mut c_void, _: bool, _: *const u32, source_count: usize, state: *mut u64) -> c_int {
    unsafe { *state = lend(data, u64::MAX - source_count as u64) };
    0
}

unsafe extern "C" fn advance(
    data: *mut c_void,
    from: *const u64,
    tokens: *const u32,
    count: usize,
    next: *mut u64,
) -> c_int {
    (0..count).for_each(|i| unsafe { *next.add(i) = lend(data, *from.add(i) << 32 | u64::from(*tokens.add(i))) });
    0
}

unsafe extern "C" fn score(
    data: *mut c_void,
    from: *const u64,
    tokens: *const u32,
    count: usize,
    out: *mut f32,
) -> c_int {
    (0..count).for_each(|i| unsafe { *out.add(i) = row(data, *from.add(i))[*tokens.add(i) as usize] });
    0
}

unsafe extern "C" fn rows(data: *mut c_void, from: *const u64, count: usize, out: *mut f32) -> c_int {
    let (from, out) = unsafe { (from_raw_parts(from, count), from_raw_parts_mut(out.cast::<[f32; WIDTH]>(), count)) };
    from.iter().zip(out).for_each(|(&state, out)| *out = row(data, state));
    0
}

unsafe extern "C" fn no_rows(_: *mut c_void, _: *const u64, _: usize, _: *mut f32) -> c_int {
    0
}

unsafe extern "C" fn release(data: *mut c_void, states: *const u64, count: usize) {
    for state in unsafe { from_raw_parts(states, count) } {
        *loans(data).get_mut(state).unwrap() -= 1;
    }
}

fn host_model(loans: &Loans, scoring: lugha_host_model) -> Arc<dyn Model> {
    let names = [c"</s>", c"|", c"a", c"b", c"c", c"d"].map(|name| name.as_ptr());
    let table = lugha_host_model {
        size: size_of::<lugha_host_model>(),
        user_data: std::ptr::from_ref(loans).cast_mut().cast(),
        tokens: names.as_ptr(),
        token_count: WIDTH,
        end: 0,
        normalised: 1,
        start: Some(start),
        advance: Some(advance),
        release: Some(release),
        ..scoring
    };
    let mut handle = null_mut();
    unsafe {
        assert_eq!(lugha_model_from_host(&table, &mut handle, null_mut()), LUGHA_OK);
        let model = Arc::clone((*handle).model());
        lugha_model_free(handle);
        model
    }
}

#[test]
fn host_models_obey_the_laws() {
    let none = lugha_host_model::default();
    for scoring in [
        lugha_host_model { score: Some(score), ..none },
        lugha_host_model { rows: Some(rows), ..none },
        lugha_host_model { score: Some(score), rows: Some(rows), concurrent: 1, ..none },
    ] {
        let loans = Loans::default();
        let model = host_model(&loans, scoring);
        laws::check(&model, 1e-6);
        laws::check_in(&model, &Context { source: &[9, 9], prompt: &[2], ..Context::default() }, 1e-6);
        let loans = loans.lock().unwrap();
        assert!(loans.len() > 10 && loans.values().all(|&count| count == 0), "{loans:?}");
    }
}

#[test]
fn a_score_left_unset_is_an_error() {
    let loans = Loans::default();
    let model = host_model(&loans, lugha_host_model { rows: Some(no_rows), ..Default::default() });
    let mut scorer = model.scorer(&ScorerOptions::default()).unwrap();
    let state = scorer.start(&Context::default()).unwrap();
    assert_eq!(scorer.finish(&[state], &mut [0.0]).unwrap_err().kind(), ErrorKind::Callback);
}
