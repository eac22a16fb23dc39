//! Tiny networks of every family on CUDA, against the same on the CPU.

use std::sync::Arc;

use lugha::backend::Backend;
use lugha::backend::cpu::Cpu;
use lugha::backend::cuda::Cuda;
use lugha::base::{Input, Monitor, Precision};
use lugha::compose::bridge::WordCosts;
use lugha::compose::fusion::{adapt, log_linear};
use lugha::lm::{Context, Model, ScorerOptions};
use lugha::neural::{Checkpoint, Network};
use lugha::ngram::{EstimateOptions, estimate};
use lugha::search::seq2seq::{BeamSearch, Hypothesis, Options, Request};
use lugha::text::{Lines, Token};

use crate::common::{assert_close, checkout, laws};

pub const FAMILIES: [&str; 8] = ["ffnn", "gpt2", "llama", "t5", "mt5", "marian", "m2m100", "nllb"];

/// The largest error in a token's score. These networks' weights are large, and so are their errors.
pub fn tolerance(precision: Precision) -> f32 {
    match precision {
        Precision::F16 => 0.05,
        Precision::Bf16 => 0.4,
        _ => 1e-3,
    }
}

pub fn load<B: Backend>(family: &str, backend: B) -> Arc<dyn Model> {
    let (folder, monitor) = (checkout("tests/neural/fixtures").join(family), Monitor::default());
    Arc::new(Network::new(&Checkpoint::read(&folder, &monitor).unwrap(), backend, &monitor).unwrap())
}

fn on_cpu(family: &str) -> Arc<dyn Model> {
    load(family, Cpu::new(Precision::F32).unwrap())
}

/// Seeded sentences of unlike lengths, the first long enough for tiled attention.
pub fn sentences(model: &Arc<dyn Model>, count: usize) -> Vec<Vec<Token>> {
    let (mut random, width) = (fastrand::Rng::with_seed(5), model.info().vocabulary().len() as Token);
    let length = |index: usize| if index == 0 { 40 } else { 2 + index * 3 % 7 };
    (0..count).map(|index| (0..length(index)).map(|_| random.u32(4..width)).collect()).collect()
}

/// Translates `sentences`, or with a language model continues them.
pub fn search(
    search: &mut BeamSearch,
    model: &Arc<dyn Model>,
    sentences: &[Vec<Token>],
    options: &Options,
) -> Vec<Hypothesis> {
    let is_lm = Network::of(model).is_some_and(|network| !network.is_translator());
    let requests: Vec<_> = sentences
        .iter()
        .map(|tokens| {
            if is_lm {
                Request { prompt: tokens, ..Request::default() }
            } else {
                Request { source: tokens, ..Request::default() }
            }
        })
        .collect();
    search.search(&requests, options, &Monitor::default()).unwrap().into_iter().map(|list| list[0].clone()).collect()
}

fn search_once(model: &Arc<dyn Model>, sentences: &[Vec<Token>], options: &Options) -> Vec<Hypothesis> {
    search(&mut BeamSearch::new(Arc::clone(model), &ScorerOptions::default()).unwrap(), model, sentences, options)
}

pub fn options(batch_size: usize, beam: usize) -> Options {
    Options { batch_size, beam, min_length: 3, max_length: 6, ..Options::default() }
}

/// Beam search writes tokens with the scores that the CPU gives them and, in f32, the very tokens that it writes.
fn assert_same_search(gpu: &Arc<dyn Model>, cpu: &Arc<dyn Model>, precision: Precision, options: &Options, what: &str) {
    let given = sentences(cpu, options.batch_size + 1);
    let is_lm = Network::of(cpu).is_some_and(|network| !network.is_translator());
    let mut scorer = Arc::clone(cpu).scorer(&ScorerOptions::default()).unwrap();
    for ((actual, expected), given) in
        search_once(gpu, &given, options).iter().zip(search_once(cpu, &given, options)).zip(&given)
    {
        if precision == Precision::F32 {
            assert_eq!(actual.tokens, expected.tokens, "{what}");
        }
        let context = if is_lm {
            Context { prompt: given, ..Context::default() }
        } else {
            Context { source: given, ..Context::default() }
        };
        let (mut state, mut score) = ([scorer.start(&context).unwrap()], [0.0]);
        for (&token, &actual) in actual.tokens.iter().zip(&actual.token_scores) {
            scorer.step(&state.clone(), &[token], &mut score, &mut state).unwrap();
            assert_close(actual, score[0], tolerance(precision), &format!("{what} in {precision}"));
        }
    }
}

/// Searches with each of `sizes`, a batch and a beam.
pub fn check_search(family: &str, cuda: Cuda, sizes: &[(usize, usize)]) {
    let precision = cuda.precision();
    let (gpu, cpu) = (load(family, cuda), on_cpu(family));
    sizes.iter().for_each(|&(batch, beam)| assert_same_search(&gpu, &cpu, precision, &options(batch, beam), family));
}

pub fn check_laws(family: &str, cuda: Cuda) {
    let (tolerance, model) = (tolerance(cuda.precision()), load(family, cuda));
    laws::check_in(&model, &Context { source: &sentences(&model, 2)[1], ..Context::default() }, tolerance);
}

/// `translator` with a word trigram beside it.
pub fn with_ngram(translator: &Arc<dyn Model>) -> Arc<dyn Model> {
    const TEXT: &str = "Der Fluss ist breit\nWir gehen am Morgen zum Markt\nDie Kinder gehen am Abend zum Fluss\n";
    let lines = Input::new("text", TEXT.as_bytes()).map(Lines::new);
    let ngram =
        estimate([lines], &EstimateOptions { order: 3, ..EstimateOptions::default() }, &Monitor::default()).unwrap();
    let info = translator.info();
    let bridged = adapt(Arc::new(ngram), Arc::clone(&info.tokenizer), info.end, &WordCosts::default()).unwrap();
    log_linear(&[(Arc::clone(translator), 1.0), (bridged, 0.7)]).unwrap()
}

pub fn check_fusion(cuda: Cuda) {
    let (precision, plain) = (cuda.precision(), on_cpu("marian"));
    let (gpu, cpu) = (with_ngram(&load("marian", cuda)), with_ngram(&plain));
    assert_same_search(&gpu, &cpu, precision, &options(2, 3), "fusion");
    laws::check_in(&gpu, &Context { source: &sentences(&plain, 2)[1], ..Context::default() }, tolerance(precision));
    let tokens = |model| {
        search_once(model, &sentences(&plain, 3), &options(2, 3))
            .into_iter()
            .map(|best| best.tokens)
            .collect::<Vec<_>>()
    };
    assert_ne!(tokens(&gpu), tokens(&plain), "the n-gram changes the output");
}

/// Replayed graphs give the very bits that single launches give.
pub fn check_replay(family: &str, replayed: Cuda, eager: Cuda) {
    let [replayed, eager] = [replayed, eager.eager()].map(|cuda| load(family, cuda));
    let given = sentences(&eager, 4);
    assert_eq!(search_once(&replayed, &given, &options(2, 3)), search_once(&eager, &given, &options(2, 3)), "{family}");
}
